//! A scripted model server on loopback. It speaks all five providers' protocols, records what it is
//! sent, and rejects what the real services are known to reject.
//!
//! ```text
//! let server = ModelServer::start(|seen| match seen.prompt.as_str() {
//!     "List the tickets." => Reply::json(json!(["a", "b"])),
//!     // Holds each answer back until both items are in flight.
//!     _ => Reply::text("done").until(|all| all.len() == 3),
//! })
//! .await;
//! plan(&folder, "area/name").envs(server.env()).finish().await;
//! assert_eq!(server.most_at_once(), 2);
//! ```

mod anthropic;
mod batches;
mod chat;
mod events;
mod gemini;
mod ollama;
mod reply;
mod responses;
mod rules;
mod seen;

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, Method, Uri};
use axum::response::Response;
use axum::serve::ListenerExt;
use serde_json::json;
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::task::JoinHandle;

pub use self::batches::{Batch, BatchFaults};
pub use self::events::overloaded;
pub use self::reply::Reply;
pub use self::seen::{Api, Seen, ToolOutput};

/// The key that the server takes.
pub const KEY: &str = "sk-test-4f9a2c7e1b";

/// A test fails, and does not hang, if what it waits for takes longer than this.
const PATIENCE: Duration = Duration::from_secs(60);

/// Stops when it is dropped, and then fails the test if a request broke its protocol's rules.
pub struct ModelServer {
    url: String,
    shared: Arc<Shared>,
    task: JoinHandle<()>,
}

struct Shared {
    script: Box<dyn Fn(&Seen) -> Reply + Send + Sync>,
    log: watch::Sender<Log>,
    batches: watch::Sender<batches::Store>,
}

#[derive(Default)]
struct Log {
    requests: Vec<Seen>,
    in_flight: usize,
    most_at_once: usize,
    faults: Vec<String>,
}

impl ModelServer {
    /// Answers each request as `script` says.
    pub async fn start(script: impl Fn(&Seen) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (log, batches) = Default::default();
        let shared = Arc::new(Shared { script: Box::new(script), log, batches });
        let router = axum::Router::new()
            .fallback(answer)
            .layer(DefaultBodyLimit::disable())
            .with_state(Arc::clone(&shared));
        let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
        let task = tokio::spawn(async { axum::serve(listener, router).await.unwrap() });
        Self { url, shared, task }
    }

    /// Gives these replies in turn, and the last one again after that.
    pub async fn replying(replies: impl IntoIterator<Item = Reply>) -> Self {
        let replies: Vec<_> = replies.into_iter().collect();
        Self::start(move |seen| replies[seen.number.min(replies.len() - 1)].clone()).await
    }

    /// Its address, with no path.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Variables that point every provider here, and choose the model `openai-compat/test`.
    pub fn env(&self) -> Vec<(&'static str, String)> {
        let addresses = [
            ("FML_BASE_URL", "/v1"),
            ("OPENAI_BASE_URL", "/v1"),
            ("ANTHROPIC_BASE_URL", ""),
            ("GEMINI_BASE_URL", ""),
            ("OLLAMA_HOST", ""),
        ];
        let keys = [
            "FML_API_KEY",
            "OPENAI_API_KEY",
            "ANTHROPIC_API_KEY",
            "GEMINI_API_KEY",
            "OLLAMA_API_KEY",
        ];
        (addresses.into_iter().map(|(name, path)| (name, format!("{}{path}", self.url))))
            .chain(keys.map(|name| (name, KEY.to_owned())))
            .chain([("FML_MODEL", "openai-compat/test".to_owned())])
            .collect()
    }

    /// The requests so far, in order of arrival.
    pub fn requests(&self) -> Vec<Seen> {
        self.shared.log.borrow().requests.clone()
    }

    /// How many requests have arrived.
    pub fn count(&self) -> usize {
        self.shared.log.borrow().requests.len()
    }

    /// The latest prompt of each request, in order of arrival.
    pub fn prompts(&self) -> Vec<String> {
        self.shared.log.borrow().requests.iter().map(|seen| seen.prompt.clone()).collect()
    }

    /// The first request whose latest prompt holds `text`.
    #[track_caller]
    pub fn request(&self, text: &str) -> Seen {
        let found = self.requests().into_iter().find(|seen| seen.prompt.contains(text));
        found.unwrap_or_else(|| panic!("no prompt holds {text:?}: {:#?}", self.prompts()))
    }

    /// The most requests that were in flight at one time.
    pub fn most_at_once(&self) -> usize {
        self.shared.log.borrow().most_at_once
    }

    /// Waits until `condition` holds of the requests so far.
    pub async fn wait_for(&self, condition: impl Fn(&[Seen]) -> bool) {
        assert!(
            self.shared.wait_for(condition).await,
            "the requests never came: {:#?}",
            self.prompts()
        );
    }
}

impl Drop for ModelServer {
    fn drop(&mut self) {
        self.task.abort();
        let faults = self.shared.log.borrow().faults.clone();
        assert!(faults.is_empty() || std::thread::panicking(), "the model server saw: {faults:#?}");
    }
}

impl Shared {
    async fn wait_for(&self, condition: impl Fn(&[Seen]) -> bool) -> bool {
        let mut log = self.log.subscribe();
        tokio::time::timeout(PATIENCE, log.wait_for(|log| condition(&log.requests))).await.is_ok()
    }

    /// Reads a request, and records it.
    fn see(&self, uri: &Uri, headers: HeaderMap, body: &[u8]) -> Result<Seen, String> {
        let mut seen = Seen::read(uri, headers, body)?;
        self.log.send_modify(|log| {
            seen.number = log.requests.len();
            log.requests.push(seen.clone());
        });
        Ok(seen)
    }

    fn refuse(&self, fault: String) -> Response {
        let body = json!({"error": {"type": "invalid_request_error", "message": fault}});
        if !fault.ends_with(anthropic::STALE) {
            self.log.send_modify(|log| log.faults.push(fault));
        }
        reply::respond(400, &[], body.to_string().into())
    }
}

/// Counts a request as in flight until it is answered or its client leaves.
struct InFlight<'a>(&'a Shared, usize);

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        self.0.log.send_modify(|log| {
            log.in_flight -= 1;
            log.requests[self.1].ended = Some(Instant::now());
        });
    }
}

async fn answer(
    State(shared): State<Arc<Shared>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    if batches::serves(&uri) {
        return batches::answer(&shared, method, uri, headers, body).await;
    }
    let seen = match shared.see(&uri, headers, &body) {
        Ok(seen) => seen,
        Err(fault) => return shared.refuse(fault),
    };
    shared.log.send_modify(|log| {
        log.in_flight += 1;
        log.most_at_once = log.most_at_once.max(log.in_flight);
    });
    let _in_flight = InFlight(&shared, seen.number);
    let reply = (shared.script)(&seen);
    if let Some(condition) = &reply.until
        && !shared.wait_for(&**condition).await
    {
        return shared.refuse(format!("the answer to {:?} was held for good", seen.prompt));
    }
    if !reply.delay.is_zero() {
        tokio::time::sleep(reply.delay).await;
    }
    reply.into_response(&seen)
}
