//! Makes sure that a server, and whatever it starts, does not outlive this process.
//!
//! No code of ours runs after SIGKILL. So each server joins a process group led by a shell, which
//! reads a pipe from us and ends its group when the pipe closes. Being in its own group also
//! keeps a terminal's Ctrl-C from the server, whose calls in flight can then finish.

use std::process::Stdio;

use tokio::io::AsyncWriteExt;
use tokio::process::{Child, Command};
use tokio::sync::Mutex;

/// Sends its own group each signal that it is told to.
const SCRIPT: &str = r#"trap '' TERM
while read -r signal; do kill -s "$signal" 0; done
kill -s TERM 0; sleep 1; kill -s KILL 0"#;

pub(super) struct ProcessGroup(Mutex<Child>);

impl ProcessGroup {
    /// Puts `server` in a new group. `None` where there is no shell or no such groups.
    pub(super) fn guard(server: &mut Command) -> Option<Self> {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", SCRIPT]).stdin(Stdio::piped());
        shell.stdout(Stdio::null()).stderr(Stdio::null());
        let shell = join_group(&mut shell, 0)?.spawn().ok()?;
        join_group(server, shell.id()?.try_into().ok()?)?;
        Some(Self(Mutex::new(shell)))
    }

    pub(super) async fn terminate(&self) {
        self.signal("TERM\n").await;
    }

    /// Ends the whole group, and its leader with it.
    pub(super) async fn kill(&self) {
        self.signal("KILL\n").await;
        drop(self.0.lock().await.wait().await);
    }

    async fn signal(&self, line: &str) {
        if let Some(pipe) = &mut self.0.lock().await.stdin {
            // It fails only if the group has been ended already.
            drop(pipe.write_all(line.as_bytes()).await);
        }
    }
}

/// Group 0 is a new one.
#[cfg(unix)]
fn join_group(command: &mut Command, group: i32) -> Option<&mut Command> {
    Some(command.process_group(group))
}

#[cfg(not(unix))]
fn join_group(_: &mut Command, _: i32) -> Option<&mut Command> {
    None
}
