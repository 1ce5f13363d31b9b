//! A server that is a child process: its start, its stderr and its end.

use std::collections::VecDeque;
use std::path::Path;
use std::pin::pin;
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::{Either, select};
use tokio::io::AsyncReadExt;
use tokio::process::{Child, ChildStderr, Command};
use tokio::sync::{Notify, SetOnce};
use tokio::time::timeout;

use super::failure::Fault;
use super::pipes::Pipes;
use super::process_group::ProcessGroup;
use crate::env::SERVE_TOKEN_VARIABLE;
use crate::model::key_variables;
use crate::tool::ToolError;
use crate::tool::config::{Entry, names_a_key};
use crate::{lock, net};

const STDERR_BYTES: usize = 16 << 10;
const STDERR_LINES: usize = 12;
/// How long each way of asking a process to end is given.
const GRACE: Duration = Duration::from_secs(1);
/// How long after a process's end its pipes are still read. A child of its own may hold them open.
const LINGER: Duration = Duration::from_millis(300);

/// The settings of a stdio server.
pub(super) struct Launch {
    program: String,
    /// With no variable filled in.
    shown: String,
    args: Vec<String>,
    env: Vec<(String, String)>,
    cwd: Option<String>,
}

impl Launch {
    pub(super) fn read(program: String, entry: &Entry) -> Result<Self, ToolError> {
        let cwd = entry.text("cwd")?;
        if cwd.as_ref().is_some_and(|cwd| !Path::new(cwd).is_dir()) {
            return Err(entry.fault("cwd", "is not a folder"));
        }
        // Those of `.env` too, or a server behind the same proxy would reach nothing.
        let setting = |name: &str| Some((name.to_owned(), entry.env.get(name)?));
        let mut env: Vec<_> = net::variables().filter_map(setting).collect();
        for (name, value) in entry.pairs("env")? {
            if names_a_key(name) {
                entry.secrets.add(&value);
            }
            env.push((name.to_owned(), value));
        }
        let shown = entry.written("command").map(ToString::to_string).unwrap_or_default();
        Ok(Self { program, shown, args: entry.list("args")?, env, cwd })
    }

    /// `lost` is set when the process can take no more calls.
    pub(super) fn spawn(&self, lost: &Arc<SetOnce<()>>) -> Result<(Process, Pipes), Fault> {
        let mut command = Command::new(&self.program);
        // A server gets our keys only if its `env` passes them on.
        for key in key_variables().chain([SERVE_TOKEN_VARIABLE]) {
            command.env_remove(key);
        }
        command.args(&self.args).envs(self.env.iter().cloned());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        if let Some(cwd) = &self.cwd {
            command.current_dir(cwd);
        }
        let process_group = ProcessGroup::guard(&mut command);
        command.kill_on_drop(process_group.is_none());
        let mut child = command.spawn().map_err(|error| {
            Fault::broken(format!("the command {} failed: {error}", self.shown))
        })?;
        let (Some(stdin), Some(stdout), Some(stderr)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(Fault::broken("its pipes could not be opened"));
        };
        let state = Arc::<State>::default();
        tokio::spawn(Arc::clone(&state).attend(child, stderr, Arc::clone(lost)));
        Ok((Process { state, process_group }, Pipes::new(stdin, stdout, Arc::clone(lost))))
    }
}

/// A running server.
pub(super) struct Process {
    state: Arc<State>,
    process_group: Option<ProcessGroup>,
}

#[derive(Default)]
struct State {
    /// The end of what it has written there.
    stderr: Mutex<VecDeque<u8>>,
    /// How it ended.
    ending: SetOnce<String>,
    kill: Notify,
}

impl State {
    async fn attend(
        self: Arc<Self>,
        mut child: Child,
        stderr: ChildStderr,
        lost: Arc<SetOnce<()>>,
    ) {
        let reading = tokio::spawn(Arc::clone(&self).keep_tail(stderr));
        select(pin!(child.wait()), pin!(self.kill.notified())).await;
        _ = lost.set(());
        // This does nothing to a process that has been waited for.
        drop(child.start_kill());
        let status = child.wait().await.map_or_else(|it| it.to_string(), |it| it.to_string());
        drop(timeout(LINGER, reading).await);
        drop(self.ending.set(format!("the server ended ({status})")));
    }

    /// Reads all of stderr, since a full pipe would stall the server.
    async fn keep_tail(self: Arc<Self>, mut stderr: ChildStderr) {
        let mut chunk = [0; 4096];
        while let Ok(length @ 1..) = stderr.read(&mut chunk).await {
            let mut tail = lock(&self.stderr);
            tail.extend(&chunk[..length]);
            let excess = tail.len().saturating_sub(STDERR_BYTES);
            tail.drain(..excess);
        }
    }
}

impl Process {
    /// Runs a request, and says how the process ended if that is why there is no answer.
    pub(super) async fn watch<T>(
        &self,
        request: impl Future<Output = Result<T, Fault>>,
    ) -> Result<T, Fault> {
        let ending = &self.state.ending;
        if let Some(ending) = ending.get() {
            return Err(Fault::hangup(ending).unsent());
        }
        let answer = match select(pin!(request), pin!(ending.wait())).await {
            Either::Left((answer, _)) => answer,
            Either::Right((ending, request)) => {
                timeout(LINGER, request).await.unwrap_or_else(|_| Err(Fault::hangup(ending)))
            }
        };
        match answer {
            Err(fault) if fault.is_hangup => {
                let ending = timeout(GRACE, ending.wait()).await.cloned();
                Err(Fault { message: ending.unwrap_or(fault.message), ..fault })
            }
            answer => answer,
        }
    }

    /// The last lines of its stderr, to follow a message.
    pub(super) fn stderr_tail(&self) -> String {
        let mut tail = lock(&self.state.stderr);
        let text = String::from_utf8_lossy(tail.make_contiguous());
        let lines: Vec<&str> = text.lines().filter(|line| !line.trim().is_empty()).collect();
        match &lines[lines.len().saturating_sub(STDERR_LINES)..] {
            [] => String::new(),
            last => format!("; its stderr ends with:\n    {}", last.join("\n    ")),
        }
    }

    /// Once its stdin is closed: waits, then sends SIGTERM, then SIGKILL.
    pub(super) async fn end(&self) {
        let has_ended = async || timeout(GRACE, self.state.ending.wait()).await.is_ok();
        if let Some(process_group) = &self.process_group {
            if !has_ended().await {
                process_group.terminate().await;
                has_ended().await;
            }
            drop(timeout(GRACE, process_group.kill()).await);
        } else {
            has_ended().await;
        }
        self.state.kill.notify_one();
        has_ended().await;
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // A `ProcessGroup` does this more gently, when it is dropped in turn.
        if self.process_group.is_none() {
            self.state.kill.notify_one();
        }
    }
}
