//! The stdio transport: a message on each line, among whatever else the server prints.

use std::collections::HashSet;
use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rmcp::model::{ClientJsonRpcMessage, ClientNotification, JsonRpcMessage, ServerJsonRpcMessage};
use rmcp::service::RoleClient;
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader, Empty};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::{SetOnce, mpsc};

use super::message;
use crate::lock;
use crate::tool::MAX_RESULT_BYTES;

/// How long a call still waits after a line that may have been its answer, or only a log of it.
const GRACE: Duration = Duration::from_secs(2);
/// How much of each end of a line past the limit is kept, to find its id.
const END_BYTES: usize = 128;

/// The numbers of the requests that have no answer yet.
type Waiting = Arc<Mutex<HashSet<i64>>>;

pub(super) struct Pipes {
    writer: AsyncRwTransport<RoleClient, Empty, ChildStdin>,
    inbox: mpsc::Receiver<ServerJsonRpcMessage>,
    waiting: Waiting,
}

impl Pipes {
    /// `lost` is set when the server closes its stdout.
    pub(super) fn new(stdin: ChildStdin, stdout: ChildStdout, lost: Arc<SetOnce<()>>) -> Self {
        let ((outbox, inbox), waiting) = (mpsc::channel(1), Waiting::default());
        let reader = Reader { stdout: BufReader::new(stdout), outbox, waiting: waiting.clone() };
        tokio::spawn(async move {
            reader.run().await;
            _ = lost.set(());
        });
        Self { writer: AsyncRwTransport::new(tokio::io::empty(), stdin), inbox, waiting }
    }
}

impl Transport<RoleClient> for Pipes {
    type Error = io::Error;

    fn send(
        &mut self,
        item: ClientJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        match &item {
            JsonRpcMessage::Request(request) => {
                lock(&self.waiting).extend(message::number(&request.id));
            }
            JsonRpcMessage::Notification(it) => {
                if let ClientNotification::CancelledNotification(cancelled) = &it.notification
                    && let Some(id) = cancelled.params.request_id.as_ref().and_then(message::number)
                {
                    lock(&self.waiting).remove(&id);
                }
            }
            _ => {}
        }
        self.writer.send(item)
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        let message = self.inbox.recv().await?;
        if let Some(id) = message::answered(&message) {
            lock(&self.waiting).remove(&id);
        }
        Some(message)
    }

    async fn close(&mut self) -> io::Result<()> {
        self.writer.close().await
    }
}

struct Reader {
    stdout: BufReader<ChildStdout>,
    outbox: mpsc::Sender<ServerJsonRpcMessage>,
    waiting: Waiting,
}

impl Reader {
    async fn run(mut self) -> Option<()> {
        loop {
            let (line, is_whole) = self.next_line().await?;
            if let Some(message) = self.interpret(String::from_utf8_lossy(&line).trim(), is_whole) {
                self.outbox.send(message).await.ok()?;
            }
        }
    }

    /// A line and true, or the two ends of one past the limit and false.
    async fn next_line(&mut self) -> Option<(Vec<u8>, bool)> {
        let (mut line, mut is_whole) = (Vec::new(), true);
        loop {
            let mut limited = (&mut self.stdout).take(MAX_RESULT_BYTES as u64);
            let length = limited.read_until(b'\n', &mut line).await.ok()?;
            if line.ends_with(b"\n") {
                return Some((line, is_whole));
            }
            // Or else the server ended in the middle of it.
            (length == MAX_RESULT_BYTES).then_some(())?;
            line.drain(END_BYTES..line.len() - END_BYTES);
            is_whole = false;
        }
    }

    fn interpret(&self, line: &str, is_whole: bool) -> Option<ServerJsonRpcMessage> {
        let cause = match is_whole.then(|| message::read(line)) {
            Some(Ok(message)) => {
                message::complaint(&message)
                    .inspect(|complaint| self.fail_unless_answered(None, complaint));
                return Some(message);
            }
            Some(Err(error)) => error.to_string(),
            None => "it is too large".to_owned(),
        };
        message::is_meant_as_answer(line).then_some(())?;
        match message::id_in(line) {
            Some(id) if !is_whole => return Some(message::oversized(id)),
            Some(id) if line.starts_with('{') => return Some(message::unreadable(id, cause)),
            id => self.fail_unless_answered(id, &cause),
        }
        None
    }

    /// Fails a request, or with `None` each that waits now, unless it is answered soon.
    fn fail_unless_answered(&self, id: Option<i64>, cause: &str) {
        let is_meant = |it: &&i64| id.is_none_or(|id| id == **it);
        let ids: Vec<i64> = lock(&self.waiting).iter().filter(is_meant).copied().collect();
        let (outbox, waiting, cause) =
            (self.outbox.downgrade(), self.waiting.clone(), cause.to_owned());
        tokio::spawn(async move {
            tokio::time::sleep(GRACE).await;
            for id in ids.into_iter().filter(|id| lock(&waiting).contains(id)) {
                outbox.upgrade()?.send(message::unreadable(id, &cause)).await.ok()?;
            }
            Some(())
        });
    }
}
