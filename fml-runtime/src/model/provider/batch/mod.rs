//! The providers' batch APIs. Each says how a batch is written and read; `transport` sends it.

mod anthropic;
mod gemini;
mod openai;
mod transport;

use serde_json::Value;

pub(crate) use self::transport::{BatchApi, Results};
use crate::model::schema::Dialect;

/// What a batch has for one of its requests.
#[derive(Clone)]
pub(crate) enum Outcome {
    /// What a request by itself would have got: the status and the body.
    Reply(u16, Value),
    /// It was not run, for this reason, and can be sent again.
    Unrun(&'static str),
    /// The batch was refused or cancelled, and sending it again is for the user to decide.
    Withdrawn(String),
}

/// The most that one batch may hold.
#[derive(Clone, Copy)]
pub(in crate::model) struct Limits {
    pub(in crate::model) requests: usize,
    pub(in crate::model) bytes: usize,
    pub(in crate::model) mixes_models: bool,
}

/// A path below an API's root, and a query.
#[derive(Default)]
struct Location {
    path: String,
    query: Vec<(&'static str, String)>,
    /// The address that the server gave for it, which is used if it is that server's own.
    given: Option<String>,
}

enum State {
    UnderWay,
    Over(End),
}

/// Where the results of a batch are.
struct End {
    files: Vec<Location>,
    inline: Vec<Value>,
    /// For each request that has none.
    rest: Outcome,
}

/// One page of an account's batches, newest first.
struct Page {
    /// Those that may be the one that is looked for.
    candidates: Vec<String>,
    next: Option<String>,
}

trait Protocol: Sync {
    fn limits(&self) -> Limits;

    /// The path of a request by itself, split into the API's root and the rest.
    fn split<'a>(&self, path: &'a str) -> Option<(&'a str, &'a str)>;

    /// One request of a batch.
    fn entry(&self, id: &str, body: &str) -> String;

    /// Where the entries go as a file first, if they do.
    fn upload(&self) -> Option<Location> {
        None
    }

    /// The request that creates a batch. `input` is the file's id, or else the entries with commas.
    fn create(&self, single_path: &str, name: &str, input: &str) -> (Location, String);

    /// The field of a batch that holds its id.
    fn id_field(&self) -> &'static str {
        "id"
    }

    fn batch(&self, id: &str) -> Location;

    /// `None` if this is not a batch at all.
    fn state(&self, id: &str, batch: Value) -> Option<State>;

    /// One result, with the id of its request.
    fn result(&self, line: Value) -> Option<(String, Outcome)>;

    fn list(&self, cursor: Option<String>) -> Location;

    /// Looks for the batch of this name and size.
    fn page(&self, page: &Value, name: &str, requests: usize) -> Option<Page>;

    /// Whether a batch keeps its name. If not, only its results tell whose it is.
    fn keeps_names(&self) -> bool {
        true
    }
}

const EXPIRED: Outcome = Outcome::Unrun("its batch expired");
const MISSING: Outcome = Outcome::Unrun("its batch has no result for it");

fn cancelled() -> Outcome {
    Outcome::Withdrawn("its batch was cancelled".to_owned())
}

fn failed(why: &str) -> Outcome {
    Outcome::Withdrawn(format!("its batch failed: {why}"))
}

fn protocol(dialect: Dialect) -> Option<&'static dyn Protocol> {
    match dialect {
        Dialect::OpenAi => Some(&openai::OpenAi),
        Dialect::Anthropic => Some(&anthropic::Anthropic),
        Dialect::Gemini => Some(&gemini::Gemini),
        Dialect::Compatible | Dialect::Ollama => None,
    }
}

impl Location {
    fn at(path: impl Into<String>) -> Self {
        Self { path: path.into(), ..Self::default() }
    }

    fn with(mut self, name: &'static str, value: Option<impl Into<String>>) -> Self {
        self.query.extend(value.map(|value| (name, value.into())));
        self
    }
}
