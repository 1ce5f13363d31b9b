//! Answers Chat Completions on loopback, as cheaply as it can, since it shares the client's cores.
//!
//! A prompt that holds `id=7 wait=100` is answered with that id after that many milliseconds.
//! A stream has its first pieces at once, and the rest after that time.
//! The server prints its base URL, then runs until it is ended. See [`limit`] for its arguments.

mod limit;

use std::sync::Arc;
use std::time::Duration;
use std::{env, io};

use axum::Router;
use axum::body::Body;
use axum::extract::DefaultBodyLimit;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::middleware::from_fn_with_state;
use axum::response::IntoResponse;
use axum::routing::{get, post};
use axum::serve::ListenerExt;
use futures_util::{StreamExt, stream};
use tokio::net::TcpListener;

use self::limit::Limit;

#[tokio::main(flavor = "current_thread")]
async fn main() -> io::Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    println!("http://{}/v1", listener.local_addr()?);
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    let mut routes = Router::new().route("/v1/chat/completions", post(complete));
    if let Some(limit) = Limit::parse(&Vec::from_iter(env::args().skip(1)))?.map(Arc::new) {
        routes = (routes.layer(from_fn_with_state(Arc::clone(&limit), limit::enforce)))
            .route("/v1/refused", get(async move || limit.refused().to_string()));
    }
    axum::serve(listener, routes.layer(DefaultBodyLimit::disable())).await
}

async fn complete(request: String) -> Result<impl IntoResponse, StatusCode> {
    let (id, wait) = (number_after("id=", &request)?, number_after("wait=", &request)?);
    if request.contains(r#""stream":true"#) {
        return Ok(([(CONTENT_TYPE, "text/event-stream")], events(id, wait)));
    }
    if wait > 0 {
        tokio::time::sleep(Duration::from_millis(wait)).await;
    }
    let reply = format!(
        r#"{{"id":"bench","object":"chat.completion","created":0,"model":"bench","choices":[{{"index":0,"finish_reason":"stop","message":{{"role":"assistant","content":"{{\"id\":{id},\"label\":\"billing\",\"reason\":\"It asks about an invoice.\"}}"}}}}],"usage":{{"prompt_tokens":20,"completion_tokens":20,"total_tokens":40}}}}"#
    );
    Ok(([(CONTENT_TYPE, "application/json")], reply.into()))
}

/// The same answer, a token to an event.
fn events(id: u64, wait: u64) -> Body {
    const FIRST_EVENTS: usize = 5;
    let chunk = |rest: &str| {
        format!(
            "data: {{\"id\":\"bench\",\"object\":\"chat.completion.chunk\",\"created\":0,\"model\":\"bench\",{rest}}}\n\n"
        )
    };
    let tokens = format!(
        r#"{{\"|id|\":|{id}|,\"|label|\":\"|billing|\",\"|reason|\":\"|It| asks| about| an| invoice|.\"|}}"#
    );
    let piece = |token| {
        chunk(&format!(
            r#""choices":[{{"index":0,"finish_reason":null,"delta":{{"content":"{token}"}}}}]"#
        ))
    };
    let mut events: Vec<_> = tokens.split('|').map(piece).collect();
    events.extend([
        chunk(r#""choices":[{"index":0,"finish_reason":"stop","delta":{}}]"#),
        chunk(
            r#""choices":[],"usage":{"prompt_tokens":20,"completion_tokens":20,"total_tokens":40}"#,
        ),
        "data: [DONE]\n\n".to_owned(),
    ]);
    Body::from_stream(stream::iter(events).enumerate().then(move |(number, event)| async move {
        if number == FIRST_EVENTS && wait > 0 {
            tokio::time::sleep(Duration::from_millis(wait)).await;
        }
        io::Result::Ok(event)
    }))
}

fn number_after(key: &str, request: &str) -> Result<u64, StatusCode> {
    let (_, rest) = request.rsplit_once(key).ok_or(StatusCode::BAD_REQUEST)?;
    let digits = rest.split(|next: char| !next.is_ascii_digit()).next().unwrap_or_default();
    digits.parse().map_err(|_| StatusCode::BAD_REQUEST)
}
