//! The functions that a script calls out to, and its clock.

use std::cell::{Cell, RefCell};
use std::sync::mpsc::sync_channel;
use std::time::{Duration, Instant, SystemTime};

use serde_json::{Value, json};
use tokio::sync::mpsc::UnboundedSender;

use super::Message;
use crate::tool::ToolError;
use crate::tool::json::replace_lone_surrogates;
use crate::value::{Data, Fault, expr};

/// How long a script may run, not counting its waits for tools.
pub(super) const MAX_COMPUTING: Duration = Duration::from_secs(10);

pub(super) struct Host {
    began: SystemTime,
    to: UnboundedSender<Message>,
    deadline: Cell<Instant>,
    /// Why the latest `runFunction` to fail did.
    failure: RefCell<Option<ToolError>>,
}

impl Host {
    pub(super) fn new(began: SystemTime, to: UnboundedSender<Message>) -> Self {
        let deadline = Cell::new(Instant::now() + MAX_COMPUTING);
        Self { began, to, deadline, failure: RefCell::default() }
    }

    /// Its time is up, or nobody waits for it any more.
    pub(super) fn must_stop(&self) -> bool {
        self.to.is_closed() || Instant::now() > self.deadline.get()
    }

    /// From a JSON list of arguments to a JSON result, or to the message of an exception.
    pub(super) fn answer(&self, function: &str, arguments: &str) -> Result<String, String> {
        let arguments: Vec<Value> = serde_json::from_str(&replace_lone_surrogates(arguments))
            .map_err(|error| format!("the arguments of {function} cannot be JSON: {error}"))?;
        let result = match function {
            "runFunction" => self.run_function(arguments)?,
            _ => self.date(function, &arguments).map_err(|fault| fault.message().to_owned())?,
        };
        Ok(result.to_string())
    }

    /// If `error` is a tool's failure that the script did not catch, gives it that one's hint.
    pub(super) fn blame(&self, error: ToolError) -> ToolError {
        match self.failure.take() {
            Some(failure) if error.message().ends_with(failure.message()) => failure,
            _ => error,
        }
    }

    fn run_function(&self, arguments: Vec<Value>) -> Result<Value, String> {
        let mut given = arguments.into_iter();
        let Some(Value::String(name)) = given.next() else {
            return Err("runFunction takes a tool's name, then an object of arguments".to_owned());
        };
        let arguments = given.next().filter(|it| !it.is_null()).unwrap_or_else(|| json!({}));
        let (reply, replies) = sync_channel(1);
        let asked = Instant::now();
        drop(self.to.send(Message::Call { name, arguments, reply }));
        let result = replies.recv().map_err(|_| "the run has ended")?;
        self.deadline.set(self.deadline.get() + asked.elapsed());
        result.map_err(|failure| self.failure.borrow_mut().insert(failure).to_string())
    }

    fn date(&self, function: &str, arguments: &[Value]) -> Result<Value, Fault> {
        let required = |index: usize| arguments.get(index).unwrap_or(&Value::Null).value();
        let optional = |index: usize| Some(required(index)).filter(|value| !value.is_null());
        let result = match function {
            "dateFormat" => expr::date_format(required(0), required(1), optional(2)),
            "dateAdd" => expr::date_add(required(0), required(1)),
            _ => expr::now(self.began.into(), optional(0)),
        };
        result?.to_any()
    }
}
