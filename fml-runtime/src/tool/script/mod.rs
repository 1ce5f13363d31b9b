//! `code(…)`: JavaScript, with no way out but `runFunction`.
//!
//! `runFunction` blocks, so each script has a thread of its own and hands its calls back to the
//! future that waits for it.

mod engine;
mod host;
#[cfg(test)]
mod tests;

use std::sync::mpsc::SyncSender;
use std::thread;
use std::time::{Duration, SystemTime};

use serde_json::Value;
use tokio::sync::mpsc;

use super::ToolError;

/// One run of a script.
pub(super) struct Script {
    pub(super) source: &'static str,
    /// Its `args`.
    pub(super) input: Value,
    /// What `now()` gives.
    pub(super) began: SystemTime,
    /// For the script and the calls that it makes.
    pub(super) timeout: Duration,
}

/// From a script's thread.
enum Message {
    Call { name: String, arguments: Value, reply: SyncSender<Result<Value, ToolError>> },
    Ended(Result<Value, ToolError>),
}

impl Script {
    /// Dropping the future stops the script.
    pub(super) async fn run<Fut: Future<Output = Result<Value, ToolError>>>(
        self,
        call: impl Fn(String, Value) -> Fut,
    ) -> Result<Value, ToolError> {
        let timeout = self.timeout;
        let (sender, mut messages) = mpsc::unbounded_channel();
        let work = move || drop(sender.send(Message::Ended(engine::evaluate(self, &sender))));
        thread::Builder::new()
            .stack_size(engine::THREAD_STACK_BYTES)
            .spawn(work)
            .map_err(|error| ToolError::failed(format!("it could not start: {error}")))?;
        let attending = async {
            loop {
                match messages.recv().await {
                    Some(Message::Call { name, arguments, reply }) => {
                        match call(name, arguments).await {
                            Err(error) if error.severity().is_some() => return Err(error),
                            result => drop(reply.send(result)),
                        }
                    }
                    Some(Message::Ended(result)) => return result,
                    None => return Err(ToolError::failed("it ended without a result")),
                }
            }
        };
        let late = |_| ToolError::failed(format!("it timed out after {timeout:?}"));
        tokio::time::timeout(timeout, attending).await.map_err(late)?
    }
}
