//! What the runtime must know of a plan before it starts: names, settings and needs.
//!
//! The wiring is not here: that is the generated code. Generated literals end in `..DEFAULT`, so
//! that Rust emitted by one release compiles against a later runtime with more fields.

use std::time::Duration;

pub use crate::schema::SchemaFn;
pub use crate::tool::declaration::*;

/// A compiled plan, as a static.
#[derive(Debug)]
pub struct Outline {
    /// The plan's file name without its extension.
    pub name: &'static str,
    /// The plan's file name, for messages that cite a line.
    pub file: &'static str,
    /// In source order. Types, defaults and descriptions are in the schema of `Params`.
    pub parameters: &'static [Parameter],
    /// In dependency order. A session's position here is its number everywhere else.
    pub sessions: &'static [Session],
    /// The keys of the output, in source order.
    pub outputs: &'static [OutputKey],
    /// Every `require`.
    pub requires: &'static [ToolSource],
    /// The tools that top-level calls name.
    pub calls: &'static [&'static str],
    /// Every call of a tool, for the checks at the start.
    pub call_sites: &'static [CallSite],
    /// In source order.
    pub transformers: &'static [Transformer],
    /// Whether anything in it calls `now`, so that a journal must hold the time.
    pub reads_clock: bool,
}

impl Outline {
    /// A plan of nothing.
    pub const DEFAULT: Self = Self {
        name: "",
        file: "",
        parameters: &[],
        sessions: &[],
        outputs: &[],
        requires: &[],
        calls: &[],
        call_sites: &[],
        transformers: &[],
        reads_clock: false,
    };
}

/// What a parameter's schema does not say.
#[derive(Debug)]
pub struct Parameter {
    /// As the plan spells it.
    pub name: &'static str,
    /// `@env`. Such a parameter is an `Option` in `Params` until the run fills it in.
    pub env: Option<&'static str>,
    /// Whether an `@env` parameter has no default, which its schema cannot say.
    pub required: bool,
    /// `@secret`.
    pub secret: bool,
}

impl Parameter {
    /// A parameter with no annotations.
    pub const DEFAULT: Self = Self { name: "", env: None, required: false, secret: false };
}

/// One key of the plan's output.
#[derive(Debug)]
pub struct OutputKey {
    /// The target, the session's name, or the `x` of `-> context:x`.
    pub key: &'static str,
    /// The session that gives it; `None` for a top-level call.
    pub session: Option<usize>,
    /// Whether it is a call's result rather than the session's answer.
    pub from_call: bool,
}

impl OutputKey {
    /// A key that holds an answer.
    pub const DEFAULT: Self = Self { key: "", session: None, from_call: false };
}

/// One `call` of a tool.
#[derive(Debug)]
pub struct CallSite {
    /// As the plan spells it.
    pub tool: &'static str,
    /// `None` at the top level.
    pub session: Option<usize>,
    /// In the plan, from 1.
    pub line: u32,
    /// Whether a run can succeed without it: its session iterates or can be skipped.
    pub conditional: bool,
    /// The `x` of `-> context:x`.
    pub output: Option<&'static str>,
    /// A JSON Schema of what it sends, with `const` for each literal.
    pub arguments: &'static str,
    /// Whether the compiler checked its arguments against a signature.
    pub typed_arguments: bool,
    /// The type of its result, unless that is `any`.
    pub result: Option<SchemaFn>,
    /// Whether that type comes from a lock file.
    pub locked_result: bool,
}

impl CallSite {
    /// A top-level call of which nothing is known.
    pub const DEFAULT: Self = Self {
        tool: "",
        session: None,
        line: 0,
        conditional: false,
        output: None,
        arguments: "{}",
        typed_arguments: false,
        result: None,
        locked_result: false,
    };
}

/// A session's settings and needs.
#[derive(Debug)]
pub struct Session {
    /// As the plan spells it.
    pub name: &'static str,
    /// The numbers of its own `after` sessions, for progress and reports.
    pub after: &'static [usize],
    /// What one run of the body is asked for.
    pub reply: Reply,
    /// `@model`.
    pub model: Option<&'static str>,
    /// `@concurrency`.
    pub concurrency: Option<usize>,
    /// `@timeout`, for each run of the body.
    pub timeout: Option<Duration>,
    /// `@max_tokens`.
    pub max_tokens: Option<u32>,
    /// `@max_turns`.
    pub max_turns: Option<u32>,
    /// `@on_error = skip`.
    pub skip_on_error: bool,
    /// Whether it has an `iterate`.
    pub iterates: bool,
    /// Whether it reads no run-time data, so that its model's calls say nothing of whose they are.
    pub is_constant: bool,
    /// Every `use` but `use search`.
    pub uses: &'static [ToolUse],
    /// `use search`.
    pub search: bool,
    /// The tools that its calls name; a call with `code(…)` names none.
    pub calls: &'static [&'static str],
    /// The resources whose paths the plan spells out in full.
    pub resources: &'static [&'static str],
}

impl Session {
    /// A session that asks for text and needs nothing.
    pub const DEFAULT: Self = Self {
        name: "",
        after: &[],
        reply: Reply::Text,
        model: None,
        concurrency: None,
        timeout: None,
        max_tokens: None,
        max_turns: None,
        skip_on_error: false,
        iterates: false,
        is_constant: false,
        uses: &[],
        search: false,
        calls: &[],
        resources: &[],
    };
}

/// What a session's `-` prompt asks for.
#[derive(Debug, Clone, Copy)]
pub enum Reply {
    /// A session of calls alone asks no model.
    Nothing,
    /// With no schema, the reply is the answer.
    Text,
    /// JSON that fits this schema.
    Json(SchemaFn),
}
