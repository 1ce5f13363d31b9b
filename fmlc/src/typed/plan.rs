//! The plan: its parameters, its sessions in dependency order, and what each does.

use std::time::Duration;

use super::{Expr, Keywords, Local, StructId, Test, Type};
use crate::lock::Lock;
use crate::sources::FileId;
use crate::syntax::Span;
use crate::syntax::ast::ToolKind;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Plan {
    /// The struct whose fields are the parameters.
    pub params: StructId,
    /// Parallel to those fields.
    pub parameters: Vec<Parameter>,
    pub prelude: Prelude,
    /// In dependency order. A session's number is its place here.
    pub sessions: Vec<Session>,
    /// In source order.
    pub outputs: Vec<Output>,
    /// A top-level `return`, and the type that it gives.
    pub epilogue: Option<(Body, Type)>,
    /// The object of all sessions as a type, for a plan that another runs and that has no `return`.
    pub output: Option<StructId>,
    pub requires: Vec<ToolUse>,
    pub tools: Vec<ToolBlock>,
    pub transformers: Vec<Transformer>,
    /// Whether it, or a plan that it runs, calls a tool or a script.
    pub makes_calls: bool,
    /// Tests describe tools to a model from it.
    pub lock: Option<Lock>,
    pub tests: Vec<Test>,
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
#[allow(clippy::large_enum_variant, reason = "a plan has few statements")]
pub enum Statement {
    Set(Local, Expr),
    System(Expr),
    /// Makes sure, before any request, that the session of this number will find its resource.
    CheckResource(usize, Expr),
    /// Read into the variable, or else shown to the model.
    Resource(Expr, Option<Local>),
    /// The same for a value of the type `file`, or a list of them.
    File(Expr, Option<Local>),
    Call(ToolCall),
    Context(Expr),
    PrePrompt(Expr),
    Prompt(Prompt),
    Return(Return),
    /// A test's `assert`, and the place of its `$(…)`.
    Assert(Expr, Span),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Return {
    pub value: Expr,
    /// Declared or inferred. It has a Rust type, as that of `value` need not.
    pub ty: Type,
    /// What a `schema` says beyond the type. Absent where the type is inferred.
    pub keywords: Option<Keywords>,
}

/// A `call` or a `run`.
#[derive(Debug, Clone, PartialEq)]
pub struct ToolCall {
    pub name: String,
    /// The plan that runs in place of a tool.
    pub plan: Option<FileId>,
    /// JavaScript that runs in place of a tool.
    pub code: Option<String>,
    pub arguments: Expr,
    /// Whether the arguments were checked against a signature.
    pub has_typed_arguments: bool,
    /// The condition under which a person must allow it.
    pub approve: Option<Expr>,
    /// The key for which it is made only once.
    pub once: Option<Expr>,
    pub result: Local,
    /// Absent if a tool's result is `any`.
    pub result_type: Option<ResultType>,
    pub shown: bool,
    /// Where its result goes, if a later session or the output reads it.
    pub kept: Option<Destination>,
    pub span: Span,
}

/// Where a value goes.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Destination {
    /// A `set`, `-> name` or `-> vars:name`.
    Var(String),
    /// `-> context:name`.
    Output(String),
}

#[derive(Debug, Clone, PartialEq)]
pub struct ResultType {
    pub ty: Type,
    /// What its schema says beyond its type.
    pub keywords: Keywords,
    /// Whether it comes from the lock file, and not from the plan's author.
    pub is_locked: bool,
}

/// A `tool` block, for the Rust function that implements it. What it leaves out is `any`.
#[derive(Debug, Clone, PartialEq)]
pub struct ToolBlock {
    pub name: String,
    pub description: Option<String>,
    pub arguments: Type,
    pub result: Type,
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
    pub repeat: Option<Loop>,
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

/// `until` and `rounds`.
#[derive(Debug, Clone, PartialEq)]
pub struct Loop {
    pub rounds: Expr,
    pub until: Expr,
    /// The `set`s that only `until` reads.
    pub sets: Vec<Statement>,
    pub previous: Local,
    pub iteration: Local,
    pub answer: Local,
    /// `until` and `rounds` as written.
    pub source: [String; 2],
}

#[derive(Debug, Clone, PartialEq)]
pub struct Reply {
    pub ty: Type,
    /// What its schema says beyond its type. Absent where the session has no schema.
    pub schema: Option<Keywords>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Answer {
    /// What the model is asked for. Absent for a session that only returns.
    pub reply: Option<Reply>,
    /// What one run of the body gives.
    pub element: Type,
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
    /// `by="person"`.
    pub by_person: bool,
    /// Where `@stream` is written.
    pub stream: Option<Span>,
    pub temperature: Option<f64>,
    pub top_p: Option<f64>,
    pub seed: Option<i64>,
    pub reasoning: Option<Reasoning>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Reasoning {
    None,
    Low,
    Medium,
    High,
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
    /// The tools whose calls a person must allow.
    pub approve: Vec<String>,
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
    pub fn calls(&self) -> impl Iterator<Item = &ToolCall> {
        self.statements.iter().filter_map(|statement| match statement {
            Statement::Call(call) => Some(call),
            _ => None,
        })
    }

    /// The tools that its calls name.
    pub fn tools(&self) -> impl Iterator<Item = &str> {
        self.calls().filter(|call| call.is_tool()).map(|call| call.name.as_str())
    }

    /// The plan of each `run`.
    pub fn plans(&self) -> impl Iterator<Item = FileId> {
        self.calls().filter_map(|call| call.plan)
    }
}

impl ToolCall {
    pub fn is_tool(&self) -> bool {
        self.code.is_none() && self.plan.is_none()
    }

    pub fn ty(&self) -> Type {
        self.result_type.as_ref().map_or(Type::Any, |it| it.ty.clone())
    }

    /// The Rust type in which its result outlasts `session`. Untyped results stay one `any`, even as a list.
    pub fn kept_type(&self, session: Option<&Session>) -> Type {
        match session.filter(|it| it.fan_out.is_some() && self.result_type.is_some()) {
            Some(session) => self.ty().optional_if(session.settings.skip_on_error).list(),
            None => self.ty(),
        }
    }
}

impl Plan {
    /// The body of a session, or with `None` that of the top level.
    pub fn body(&self, session: Option<usize>) -> &Body {
        session.map_or(&self.prelude.body, |number| &self.sessions[number].body)
    }

    /// The type of one key of the object of all sessions.
    pub fn output_type(&self, output: &Output) -> Type {
        let session = output.session.map(|number| &self.sessions[number]);
        let ty = match session.filter(|_| !output.from_call).and_then(|it| it.answer.as_ref()) {
            Some(answer) => answer.output.clone(),
            None => {
                let key = Some(Destination::output(&output.key));
                let call = self.body(output.session).calls().find(|call| call.kept == key);
                call.map_or(Type::Any, |call| call.kept_type(session))
            }
        };
        ty.optional_if(session.is_some_and(|session| session.skippable))
    }

    /// Every call, with the number of its session.
    pub fn calls(&self) -> impl Iterator<Item = (Option<usize>, &ToolCall)> {
        let owners = [None].into_iter().chain((0..self.sessions.len()).map(Some));
        owners.flat_map(|owner| self.body(owner).calls().map(move |call| (owner, call)))
    }
}

impl Destination {
    pub fn var(name: &str) -> Self {
        Self::Var(name.into())
    }

    pub fn output(name: &str) -> Self {
        Self::Output(name.into())
    }

    pub fn name(&self) -> &str {
        let (Self::Var(name) | Self::Output(name)) = self;
        name
    }

    pub fn as_output(&self) -> Option<&str> {
        matches!(self, Self::Output(_)).then(|| self.name())
    }
}
