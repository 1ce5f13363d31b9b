//! Accepting connections, and closing those whose callers have gone quiet. `axum::serve` keeps
//! them for good, until no file descriptor is left for anyone else.

use std::pin::pin;
use std::time::Duration;

use axum::Router;
use axum::serve::Listener;
use futures_util::future::{Either, select};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::{GracefulShutdown, Watcher};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio_io_timeout::TimeoutWriter;

/// How long a connection may take to send the headers of its next request.
const MAX_IDLE: Duration = Duration::from_secs(10);
/// How long a caller may leave its response unread.
const MAX_STALL: Duration = Duration::from_secs(60);

/// Serves until `drain` is over, and then until the requests in progress are answered.
pub(super) async fn serve(mut listener: TcpListener, router: Router, drain: impl Future) {
    let (connections, mut drain) = (GracefulShutdown::new(), pin!(drain));
    loop {
        // axum's `accept` outlasts errors, such as a lack of descriptors.
        let accepting = pin!(Listener::accept(&mut listener));
        let Either::Right(((stream, _), _)) = select(&mut drain, accepting).await else { break };
        drop(stream.set_nodelay(true));
        tokio::spawn(attend(stream, router.clone(), connections.watcher()));
    }
    drop(listener);
    connections.shutdown().await;
}

async fn attend(stream: impl AsyncRead + AsyncWrite + 'static, router: Router, watcher: Watcher) {
    let mut stream = TimeoutWriter::new(stream);
    stream.set_timeout(Some(MAX_STALL));
    let connection = (http1::Builder::new().timer(TokioTimer::new()).header_read_timeout(MAX_IDLE))
        .serve_connection(TokioIo::new(Box::pin(stream)), TowerToHyperService::new(router));
    // How a caller's connection ended is no news to the service.
    drop(watcher.watch(connection).await);
}

#[cfg(test)]
mod tests {
    use tokio::io::AsyncWriteExt;

    use super::{GracefulShutdown, MAX_STALL, Router, attend};

    #[tokio::test(start_paused = true)]
    async fn a_caller_that_reads_nothing_is_dropped() {
        let ((mut caller, stream), connections) = (tokio::io::duplex(64), GracefulShutdown::new());
        caller.write_all(b"GET / HTTP/1.1\r\n\r\n").await.unwrap();
        let router = Router::new().fallback(|| async { vec![0_u8; 1 << 20] });
        let attending = attend(stream, router, connections.watcher());
        tokio::time::timeout(2 * MAX_STALL, attending).await.unwrap();
    }
}
