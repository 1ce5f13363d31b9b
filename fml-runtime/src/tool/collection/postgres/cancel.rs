//! Cancelling a query, through a pooler too.
//!
//! tokio-postgres closes the connection of a cancel request at once, and PgBouncer then drops the
//! request. libpq waits for the other end to close it, and so does this.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_util::TryFutureExt;
use futures_util::future::MapOk;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio_postgres::Client;
use tokio_postgres::tls::{ChannelBinding, MakeTlsConnect, TlsConnect, TlsStream};

use crate::postgres::Address;
use crate::tool::function::Failure;

pub(super) async fn cancel(client: &Client, address: &Address) -> Result<(), Failure> {
    let (token, mut tls) = (client.cancel_token(), address.tls.clone());
    // Among several hosts, only tokio-postgres knows which one it chose.
    let Some((host, port)) = address.only_host() else { return Ok(token.cancel_query(tls).await?) };
    let socket = Lingering(TcpStream::connect((host, port)).await?);
    let tls = MakeTlsConnect::<Lingering<TcpStream>>::make_tls_connect(&mut tls, host)?;
    Ok(token.cancel_query_raw(socket, Lingering(tls)).await?)
}

/// A stream whose shutdown waits for the other end's; or what makes one with TLS.
struct Lingering<T>(T);

impl<S: AsyncRead + AsyncWrite + Unpin> AsyncWrite for Lingering<S> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(cx, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(cx)
    }

    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        // A cancel request has no answer, so whatever comes is the end.
        drop(ready!(self.poll_read(cx, &mut ReadBuf::new(&mut [0]))));
        Poll::Ready(Ok(()))
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Lingering<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        into: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_read(cx, into)
    }
}

impl<S: TlsStream + Unpin> TlsStream for Lingering<S> {
    fn channel_binding(&self) -> ChannelBinding {
        self.0.channel_binding()
    }
}

impl<S, T: TlsConnect<S>> TlsConnect<S> for Lingering<T> {
    type Stream = Lingering<T::Stream>;
    type Error = T::Error;
    type Future = MapOk<T::Future, fn(T::Stream) -> Self::Stream>;

    fn connect(self, stream: S) -> Self::Future {
        self.0.connect(stream).map_ok(Lingering)
    }
}
