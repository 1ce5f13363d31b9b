//! Every public item, with its exact signature and its traits. Most of this only has to compile.

use std::fmt::{Debug, Display};
use std::future::Ready;
use std::ops::AddAssign;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use fml_runtime::model::{
    File, Message, Model, ModelError, ModelErrorKind, Part, Request, Response, ToolCall,
    ToolResult, ToolSpec, Turn, Usage,
};
use fml_runtime::serde_json::{Map, Value, json};
use fml_runtime::{Builder, Error, ErrorKind, Event, EventKind, Runtime, SessionState};
use fmlc::BuildError;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Every auto trait.
pub trait Auto: Send + Sync + Unpin + UnwindSafe + RefUnwindSafe {}
impl<T: Send + Sync + Unpin + UnwindSafe + RefUnwindSafe> Auto for T {}

/// `implement!(A, B: Trait + Other)` compiles if each type has each trait.
macro_rules! implement {
    ($($type:ty),+: $($bounds:tt)+) => {
        const _: () = {
            const fn check<T: $($bounds)+>() {}
            $(check::<$type>();)+
        };
    };
}
pub(crate) use implement;

implement!(Runtime: Clone + Debug + Send + Sync + Unpin);
implement!(Builder: Default + Debug + Send + Sync + Unpin);
implement!(Error: std::error::Error + Clone + Serialize + From<ModelError> + Auto);
implement!(ErrorKind: Debug + Copy + Eq + Serialize + DeserializeOwned + Auto);
implement!(Event<'static>, EventKind<'static>: Debug + Copy + Serialize + Auto);
implement!(SessionState: Debug + Copy + Eq + Serialize + Auto);
implement!(ModelError: std::error::Error + Clone + PartialEq + Auto);
implement!(ModelErrorKind: Debug + Copy + Eq + Auto);
implement!(
    Message, Part, File, Turn, ToolCall, ToolResult, ToolSpec:
    Debug + Clone + PartialEq + Serialize + DeserializeOwned + Auto
);
implement!(Turn: Default);
implement!(Request: Debug + Clone + Default + Auto);
implement!(Response: Debug + Clone + Default + PartialEq + Auto);
implement!(Usage: Debug + Copy + Default + Eq + AddAssign + Serialize + DeserializeOwned + Auto);
implement!(BuildError: std::error::Error + Debug + Display + Auto);
implement!(Answerer: Model);

type Answerer = fn(&Request) -> Result<Response, ModelError>;
type Setter<T> = fn(Builder, T) -> Builder;
type Answer = Ready<Result<u8, Box<dyn std::error::Error + Send + Sync>>>;
type Function = fn(()) -> Answer;
type Text<T> = fn(&T) -> Option<&str>;

const _: fn() -> Result<Runtime, Error> = Runtime::from_env;
const _: fn() -> Builder = Runtime::builder;
const _: fn(Builder) -> Result<Runtime, Error> = Builder::build;
const _: Setter<Answerer> = Builder::model;
const _: fn(Builder, &'static str, Answerer) -> Builder = Builder::named_model;
const _: (Setter<&str>, Setter<String>) = (Builder::model_name, Builder::model_name);
const _: [fn(Builder, &'static str, String) -> Builder; 2] =
    [Builder::session_model_name, Builder::env];
const _: fn(Builder, &'static str, String, Function) -> Builder = Builder::tool::<(), u8, Answer>;
const _: [Setter<&Path>; 4] =
    [Builder::tools_file, Builder::resources, Builder::journal, Builder::replay];
const _: [Setter<String>; 4] =
    [Builder::tools_file, Builder::resources, Builder::journal, Builder::replay];
const _: Setter<usize> = Builder::concurrency;
const _: Setter<Duration> = Builder::timeout;
const _: [Setter<u32>; 3] = [Builder::max_tokens, Builder::retries, Builder::reasks];
const _: Setter<u64> = Builder::token_budget;
const _: Setter<fn(&Event<'_>)> = Builder::on_event;
const _: Setter<bool> = Builder::dry_run;
const _: (Setter<Value>, Setter<Map<String, Value>>) = (Builder::given, Builder::given);

const _: fn(&Error) -> ErrorKind = Error::kind;
const _: fn(&Error) -> &str = Error::message;
const _: [Text<Error>; 4] = [Error::session, Error::model, Error::hint, Error::reply];
const _: fn(&Error) -> Option<usize> = Error::item;
const _: fn(&Error) -> &Map<String, Value> = Error::outputs;

const _: fn(ModelErrorKind, &'static str) -> ModelError = ModelError::new;
const _: fn(ModelError, Duration) -> ModelError = ModelError::with_retry_after;
const _: fn(ModelError, String) -> ModelError = ModelError::with_hint;
const _: fn(ModelError, Usage) -> ModelError = ModelError::with_usage;
const _: fn(&ModelError) -> ModelErrorKind = ModelError::kind;
const _: fn(&ModelError) -> Usage = ModelError::usage;
const _: [Text<ModelError>; 3] = [ModelError::model, ModelError::hint, ModelError::reply];

const _: fn(&Request) -> &str = Request::prompt;
const _: fn(&Request) -> bool = Request::may_call_tools;
const _: fn(&Request) -> Option<&Value> = Request::schema;
const _: fn(String) -> Response = Response::text;
const _: fn([ToolCall; 1]) -> Response = Response::calls;
const _: fn(Response, Usage) -> Response = Response::with_usage;
const _: fn(&'static str, String) -> ToolCall = ToolCall::new;
const _: Text<Part> = Part::as_text;
const _: fn(u64, u64) -> Usage = Usage::new;
const _: fn(&Usage) -> u64 = Usage::total;

const _: fn(PathBuf) -> Result<PathBuf, BuildError> = fmlc::build_plan;

const _: fn(Vec<Part>) -> Message = Message::User;
const _: fn(Turn) -> Message = Message::Assistant;
const _: fn(Vec<ToolResult>) -> Message = Message::ToolResults;
const _: fn(String) -> Part = Part::Text;
const _: [fn(File) -> Part; 2] = [Part::Pdf, Part::Image];

/// The runtime's JSON is serde_json's.
const _: fn(serde_json::Value) -> Value = |value| value;

const _: fn(&Runtime) = |runtime| {
    fn is_send(_: impl Future<Output = ()> + Send) {}
    is_send(runtime.shutdown());
};

/// `fields!(Type { name: Field })` compiles if each is public, of that type, and can be moved out.
macro_rules! fields {
    ($type:ty { $($name:ident: $field:ty),+ $(,)? }) => {
        $(const _: fn($type) -> $field = |it| it.$name;)+
    };
}

fields!(Request {
    system: Arc<str>,
    messages: Vec<Message>,
    tools: Arc<[ToolSpec]>,
    search: bool,
    max_tokens: Option<u32>,
});
fields!(Response { turn: Turn, usage: Usage });
fields!(Turn { text: String, calls: Vec<ToolCall> });
fields!(File { name: String, media_type: String, data: Arc<[u8]> });
fields!(ToolCall { id: String, name: String, arguments: String });
fields!(ToolResult { id: String, name: String, content: String, is_error: bool });
fields!(ToolSpec { name: String, description: String, schema: Value });
fields!(Usage {
    input_tokens: u64,
    output_tokens: u64,
    cache_read_tokens: u64,
    cache_write_tokens: u64,
    reasoning_tokens: u64,
});
fields!(Event<'static> {
    session: Option<&'static str>,
    item: Option<usize>,
    kind: EventKind<'static>,
});

/// An event's texts live as long as the event, and a longer-lived one will do for a shorter.
const _: for<'a> fn(Event<'static>, &'a ()) -> Event<'a> = |event, _| event;

const _: fn(EventKind<'static>) = |kind| match kind {
    EventKind::SessionStarted { .. } => {}
    EventKind::SessionEnded { state, error, .. } => {
        let _: (SessionState, Option<&'static Error>) = (state, error);
    }
    EventKind::ItemsListed { count, .. } => {
        let _: usize = count;
    }
    EventKind::ItemEnded { error, skipped, .. } => {
        let _: (Option<&'static Error>, bool) = (error, skipped);
    }
    EventKind::System { text, .. }
    | EventKind::Prompt { text, .. }
    | EventKind::Retry { message: text, .. }
    | EventKind::Reask { problem: text, .. }
    | EventKind::Warning { message: text, .. } => {
        let _: &'static str = text;
    }
    EventKind::Reply { model: name, text, reused: flag, .. }
    | EventKind::ToolResult { name, text, failed: flag, .. } => {
        let _: (&'static str, &'static str, bool) = (name, text, flag);
    }
    EventKind::Spent { usage, .. } => {
        let _: Usage = usage;
    }
    EventKind::ToolCall { name, arguments, .. } => {
        let _: [&'static str; 2] = [name, arguments];
    }
    _ => {}
};

#[test]
fn kinds_and_states_keep_their_names_in_json() {
    use ErrorKind::*;
    let kinds = [
        (Parameters, "parameters"),
        (Configuration, "configuration"),
        (Credentials, "credentials"),
        (Budget, "budget"),
        (Model, "model"),
        (Truncated, "truncated"),
        (Refused, "refused"),
        (InvalidReply, "invalid_reply"),
        (TurnLimit, "turn_limit"),
        (Timeout, "timeout"),
        (Tool, "tool"),
        (Evaluation, "evaluation"),
        (Journal, "journal"),
        (Replay, "replay"),
        (Io, "io"),
        (Interrupted, "interrupted"),
    ];
    for (kind, name) in kinds {
        assert_eq!(json!(kind), name);
        assert_eq!(serde_json::from_value::<ErrorKind>(name.into()).unwrap(), kind);
    }
    use SessionState::*;
    assert_eq!(
        json!([Finished, Skipped, Given, Failed, Stopped]),
        json!(["finished", "skipped", "given", "failed", "stopped"])
    );
}

#[test]
fn a_stored_conversation_reads_and_writes_as_it_did() {
    fn assert_kept<T: Serialize + DeserializeOwned>(stored: Value) {
        assert_eq!(json!(serde_json::from_value::<T>(stored.clone()).unwrap()), stored);
    }
    let file = json!({ "name": "a", "media_type": "image/png", "data": "AQID" });
    let call = json!({ "id": "1", "name": "stock", "arguments": "{}" });
    let result = json!({ "id": "1", "name": "stock", "content": "3" });
    let failure = json!({ "id": "2", "name": "stock", "content": "no", "is_error": true });
    assert_kept::<Vec<Message>>(json!([
        { "user": [{ "image": file }, { "pdf": file }, { "text": "Look." }] },
        { "assistant": { "text": "", "calls": [call] } },
        { "tool_results": [result, failure] },
        { "assistant": { "text": "Three." } },
    ]));
    assert_kept::<ToolSpec>(json!({ "name": "stock", "description": "", "schema": {} }));
    assert_kept::<Usage>(json!({
        "input_tokens": 5,
        "output_tokens": 4,
        "cache_read_tokens": 3,
        "cache_write_tokens": 2,
        "reasoning_tokens": 1,
    }));
}

#[test]
fn a_build_error_outside_a_build_script_names_its_cause() {
    let error = fmlc::build_plan("plans/missing.fml").unwrap_err().to_string();
    assert!(error.contains("OUT_DIR") || error.contains("missing.fml"), "{error}");
}
