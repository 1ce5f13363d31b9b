//! The plan: its parameters, its sessions in dependency order, and what each does.

use std::collections::BTreeSet;
use std::time::Duration;

use super::{Expr, Keywords, Local, Type, Types};
use crate::syntax::ast::ToolKind;

#[derive(Debug, Clone, PartialEq)]
pub struct Plan {
    pub types: Types,
    /// Parallel to the fields of the `PARAMS` struct.
    pub parameters: Vec<Parameter>,
    pub prelude: Prelude,
    /// In dependency order. A session's number is its place here.
    pub sessions: Vec<Session>,
    /// In source order.
    pub outputs: Vec<Output>,
    pub requires: Vec<ToolUse>,
    pub transformers: Vec<Transformer>,
    /// The runtime's cargo features that the plan needs.
    pub features: BTreeSet<&'static str>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Parameter {
    /// Known to fit the type.
    pub default: Option<serde_json::Value>,
    pub env: Option<String>,
    pub secret: bool,
}

/// What runs once, before every session.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Prelude {
    pub body: Body,
    /// The variables that sessions may read.
    pub exports: Vec<Local>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Body {
    /// What the plan calls each `Local`.
    pub locals: Vec<String>,
    /// In the order in which they run.
    pub statements: Vec<Statement>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Statement {
    Set(Local, Expr),
    System(Expr),
    /// Makes sure, before any request, that the session of this number will find its resource.
    CheckResource(usize, Expr),
    /// Read into the variable, or else shown to the model.
    Resource(Expr, Option<Local>),
    Call(ToolCall),
    Context(Expr),
    PrePrompt(Expr),
    Prompt(Prompt),
}

#[derive(Debug, Clone, PartialEq)]
pub struct ToolCall {
    pub name: String,
    /// JavaScript that runs in place of a tool.
    pub code: Option<String>,
    pub arguments: Expr,
    pub result: Local,
    pub shown: bool,
    /// The key under which later sessions and the output find the result.
    pub kept: Option<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Prompt {
    pub text: Expr,
    pub reply: Local,
    /// Each `@assert`, with its source.
    pub asserts: Vec<(Expr, String)>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Session {
    pub name: String,
    pub description: Option<String>,
    /// The numbers of its own `after` sessions.
    pub after: Vec<usize>,
    pub settings: Settings,
    /// Every `expect`; all must hold.
    pub gates: Vec<Expr>,
    pub fan_out: Option<FanOut>,
    pub uses: Vec<ToolUse>,
    pub body: Body,
    /// Absent for a session of calls alone.
    pub answer: Option<Answer>,
    /// Whether it can end with no output.
    pub skippable: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct FanOut {
    pub items: Expr,
    pub element: Local,
    pub index: Local,
    /// The `iterate` as written.
    pub source: String,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Answer {
    /// What one run of the body asks the model for.
    pub reply: Type,
    /// What the reply's schema says beyond its type. Absent where the session has no schema.
    pub schema: Option<Keywords>,
    /// What the session gives when it is not skipped.
    pub output: Type,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Settings {
    pub model: Option<String>,
    pub concurrency: Option<u32>,
    pub timeout: Option<Duration>,
    pub max_tokens: Option<u32>,
    pub max_turns: Option<u32>,
    pub skip_on_error: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Output {
    pub key: String,
    /// The number of the session that gives it; absent for a top-level call.
    pub session: Option<usize>,
    /// Whether it is a call's result rather than the session's answer.
    pub from_call: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct ToolUse {
    pub kind: ToolKind,
    /// Empty for `search`.
    pub name: String,
    pub allowlist: Option<Vec<String>>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Transformer {
    pub name: String,
    pub trigger: Trigger,
    /// The tool or resource that it fires on.
    pub subject: String,
    pub parser: Option<Parser>,
    pub jmespath: Option<String>,
    pub code: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Trigger {
    FunctionInput,
    FunctionOutput,
    Resource,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Parser {
    Json,
    Csv,
}

impl Body {
    /// The tools that its calls name.
    pub fn tools(&self) -> impl Iterator<Item = &str> {
        self.statements.iter().filter_map(|statement| match statement {
            Statement::Call(call) if call.code.is_none() => Some(call.name.as_str()),
            _ => None,
        })
    }
}

/// The key under which the result of `-> context:name` is kept.
pub fn output_key(name: &str) -> String {
    format!("context:{name}")
}

/// The key under which the result of `-> name` or `-> vars:name` is kept.
pub fn var_key(name: &str) -> String {
    format!("vars:{name}")
}

/// The name in a key that `output_key` made.
pub fn output_name(key: &str) -> Option<&str> {
    key.strip_prefix("context:")
}
