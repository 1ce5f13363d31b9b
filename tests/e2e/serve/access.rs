//! Who may start a run.

use std::time::Duration;

use fml_tests::Folder;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::{Service, answer, params, release};
use crate::support::{Finish, plan};

#[tokio::test]
async fn an_address_that_cannot_be_served_is_refused() {
    let folder = Folder::new();
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    for (address, message) in [
        ("0.0.0.0:0", "FML_SERVE_TOKEN is not set"),
        (":0", "FML_SERVE_TOKEN is not set"),
        ("localhost", "cannot listen on `localhost`"),
        (&taken.local_addr().unwrap().port().to_string(), "in use"),
    ] {
        let mut command = plan(&folder, "serve/greet");
        command.args(["--dry-run", "--serve", address]);
        command.finish().await.fails(2).says(message);
    }
}

#[tokio::test]
async fn with_a_token_only_health_is_open() {
    let service = Service::start(&[("FML_SERVE_TOKEN", "open-sesame")]).await;
    let run = || service.post(params("Ada"));
    for request in [run(), run().bearer_auth("open"), service.get("/openapi.json")] {
        assert_eq!(answer(request).await.0, 401);
    }
    assert_eq!((answer(service.get("/health")).await.0, service.model.count()), (200, 0));
    let by_name = run().header("host", "plans.example.com");
    assert_eq!(answer(by_name.bearer_auth("open-sesame")).await.0, 200);
}

#[tokio::test]
async fn a_page_from_another_origin_cannot_start_a_run() {
    let service = Service::start(&[]).await;
    let from = |origin: &str| service.post(params("Ada")).header("origin", origin);
    for request in [
        from("https://example.com"),
        from("http://127.0.0.1:1"),
        from("null"),
        from("http://example.com").header("host", "example.com"),
    ] {
        assert_eq!(answer(request).await.0, 403);
    }
    assert_eq!(service.model.count(), 0);
    assert_eq!(answer(from(&service.url)).await.0, 200);
}

#[tokio::test]
async fn a_token_that_is_empty_or_misnamed_is_refused() {
    let folder = Folder::new();
    for (dotenv, message) in [
        ("FML_SERVE_TOKEN=", "FML_SERVE_TOKEN is empty"),
        ("FML_SERVE_TOKEN=' '", "FML_SERVE_TOKEN is empty"),
        ("FML_SERVE_TOKEN=${ABSENT}", "FML_SERVE_TOKEN is empty"),
        ("FML_SERVER_TOKEN=open-sesame", "did you mean FML_SERVE_TOKEN?"),
        ("fml_serve_token=open-sesame", "did you mean FML_SERVE_TOKEN?"),
        ("FML_SERVE_TOKEN: open-sesame", ".env:1"),
        ("FML_SERVE_TOKEN:open-sesame", ".env:1"),
    ] {
        folder.write(".env", dotenv);
        let mut command = plan(&folder, "serve/greet");
        let finishing = command.args(["--dry-run", "--serve", "127.0.0.1:0"]).finish();
        let outcome = timeout(Duration::from_secs(30), finishing).await.expect(dotenv);
        assert!(!outcome.fails(2).says(message).stderr.contains("sesame"));
    }
}

#[tokio::test]
async fn connections_that_are_idle_or_half_sent_are_closed() {
    let service = Service::start(&[]).await;
    let sent = ["", "POST /run HTTP/1.1\r\nHo", "GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n"];
    let mut sockets = Vec::new();
    for text in sent {
        let mut socket = TcpStream::connect(&service.url["http://".len()..]).await.unwrap();
        socket.write_all(text.as_bytes()).await.unwrap();
        sockets.push(socket);
    }
    // A run that takes longer than that is not cut off.
    let held = tokio::spawn(answer(service.post(params("Held"))));
    for (mut socket, text) in sockets.into_iter().zip(sent) {
        let closed = timeout(Duration::from_secs(40), socket.read_to_end(&mut Vec::new())).await;
        closed.expect(text).unwrap();
    }
    tokio::time::sleep(Duration::from_millis(500)).await;
    release(&service.model).await;
    assert_eq!(held.await.unwrap().0, 200);
}
