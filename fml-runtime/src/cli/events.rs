//! `--events`: the run as lines of JSON on stdout. A thread of their own writes them, so that a
//! slow reader does not hold the run up.

use std::io::{self, BufWriter, Write};
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, JoinHandle, Thread};
use std::time::Duration;

use serde_json::json;
use serde_json::value::RawValue;

use crate::effect::{Entry, Feed, Listener};
use crate::error::{Error, ErrorKind, Result};
use crate::record::Pending;

/// Outputs cannot be dropped, so past this a batch waits for its reader, as it does without events.
const MAX_BACKLOG_BYTES: usize = 16 << 20;
/// Waking the writer for each event costs more than the event. So after this many wakes it pauses
/// between writes, and takes what has gathered.
const PROMPT_WRITES: usize = 32;
const PAUSE: Duration = Duration::from_millis(5);

pub(super) struct Events {
    feed: Feed,
    writer: JoinHandle<io::Result<()>>,
}

impl Events {
    pub(super) fn start() -> Result<Self> {
        let feed = Feed::default();
        let read = feed.clone();
        let writer =
            thread::Builder::new().spawn(move || write(&read).inspect_err(|_| read.close()));
        Ok(Self { feed, writer: writer.map_err(|error| unwritten(&error))? })
    }

    pub(super) fn listener(&self) -> Listener {
        self.feed.listener(true)
    }

    pub(super) fn output(&self, json: &RawValue) {
        self.feed.push("output", json.get().to_owned());
    }

    pub(super) fn error(&self, error: &Error) {
        self.feed.push("error", json!({ "error": error, "outputs": error.outputs() }).to_string());
    }

    pub(super) fn waiting(&self, pending: &[Pending]) {
        self.feed.push("waiting", json!({ "pending": pending }).to_string());
    }

    pub(super) fn line_ended(&self, number: u64, result: &Result<Box<RawValue>>) {
        match result {
            Ok(json) => {
                self.feed.push("output", format!("{{\"line\":{number},\"output\":{json}}}"))
            }
            Err(error) => {
                let data = json!({ "line": number, "error": error, "outputs": error.outputs() });
                self.feed.push("error", data.to_string());
            }
        }
        while self.feed.backlog() > MAX_BACKLOG_BYTES {
            thread::sleep(Duration::from_millis(10));
        }
    }

    /// Waits until every line is written.
    pub(super) fn finish(self) -> Result<()> {
        self.feed.close();
        let written = self.writer.join().unwrap_or_else(|_| Err(io::ErrorKind::Other.into()));
        written.map_err(|error| unwritten(&error))
    }
}

fn write(feed: &Feed) -> io::Result<()> {
    let waker = Waker::from(Arc::new(Unpark(thread::current())));
    let (mut stdout, mut writes) = (BufWriter::new(io::stdout()), 0);
    loop {
        match feed.poll_next(&Context::from_waker(&waker)) {
            Poll::Ready(Some(Entry { name, data })) => {
                writeln!(stdout, "{{\"event\":\"{name}\",\"data\":{data}}}")?;
            }
            Poll::Ready(None) => return stdout.flush(),
            Poll::Pending => {
                stdout.flush()?;
                writes += 1;
                if writes > PROMPT_WRITES {
                    thread::sleep(PAUSE);
                }
                thread::park();
            }
        }
    }
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

fn unwritten(error: &io::Error) -> Error {
    Error::new(ErrorKind::Io, format!("cannot write the events to stdout: {error}"))
}
