//! What the runtime must know of a plan before it starts: names, settings and needs.
//!
//! The wiring is not here: that is the generated code. Generated literals end in `..DEFAULT`, so
//! that they spell out only what a plan uses.

use std::fmt;
use std::time::Duration;

use indexmap::IndexSet;

use crate::sort::sort_by;

pub use crate::record::Reasoning;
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
    /// Each top-level `run`, in order.
    pub plans: &'static [Inner],
    /// Whether a top-level `return` is the output, in place of the object of all sessions.
    pub returns: bool,
    /// The schema of that object, if it is not the output's.
    pub sessions_output: Option<SchemaFn>,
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
        plans: &[],
        returns: false,
        sessions_output: None,
    };

    /// Each `run`, with the name that its plan's sessions are under: that of its session, or at the
    /// top level the plan's own. Its session's number and its own come first.
    pub(crate) fn inner_plans(
        &self,
    ) -> impl Iterator<Item = ((Option<usize>, usize), &'static str, &'static Inner)> {
        let top = self.plans.iter().enumerate();
        let in_sessions = self.sessions.iter().enumerate().flat_map(|(session, outline)| {
            let plans = outline.plans.iter().enumerate();
            plans.map(move |(number, inner)| ((Some(session), number), outline.name, inner))
        });
        top.map(|(number, inner)| ((None, number), inner.plan.outline().name, inner))
            .chain(in_sessions)
    }

    /// Whether it, or a plan that it runs, may stop for a person.
    #[cfg(feature = "cli")]
    pub(crate) fn can_wait(&'static self) -> bool {
        let (mut ahead, mut seen) = (vec![self], std::collections::HashSet::new());
        while let Some(plan) = ahead.pop() {
            if plan.sessions.iter().any(Session::can_wait)
                || plan.call_sites.iter().any(|it| it.approve || it.once)
            {
                return true;
            }
            let inner = plan.inner_plans().map(|(.., inner)| inner.plan.outline());
            ahead.extend(inner.filter(|plan| seen.insert(std::ptr::from_ref(*plan))));
        }
        false
    }

    /// `None` if a path such as `findings/read` leads to a session, or to a top-level `run`. Else it
    /// is the paths that there are at the place where this one goes wrong.
    pub(crate) fn alternatives_to(&self, path: &str) -> Option<Vec<String>> {
        let (mut plans, mut rest) = (vec![self], path);
        loop {
            let runs = || plans.iter().flat_map(|plan| plan.inner_plans());
            let sessions = plans.iter().flat_map(|plan| plan.sessions).map(|session| session.name);
            let names: IndexSet<_> = sessions.chain(runs().map(|(_, name, _)| name)).collect();
            if names.contains(rest) {
                return None;
            }
            let past = |name: &str| rest.strip_prefix(name)?.strip_prefix('/');
            let Some((outer, inside)) = runs().find_map(|(_, name, _)| Some((name, past(name)?)))
            else {
                let good = &path[..path.len() - rest.len()];
                return Some(names.iter().map(|name| format!("{good}{name}")).collect());
            };
            let mut next: Vec<_> =
                runs().filter(|it| it.1 == outer).map(|it| it.2.plan.outline()).collect();
            // A plan that is reached in many ways is looked at once.
            sort_by(&mut next, |a, b| std::ptr::from_ref(*a).cmp(&std::ptr::from_ref(*b)));
            next.dedup_by_key(|plan| std::ptr::from_ref(*plan));
            (plans, rest) = (next, inside);
        }
    }
}

/// One `run`.
pub struct Inner {
    /// What it runs.
    pub plan: &'static dyn InnerPlan,
    /// The parameters that it gives.
    pub arguments: &'static [&'static str],
    /// The key of the output that its result is.
    pub output: Option<&'static str>,
}

/// A plan of any types, as one that runs it knows it before the start.
pub trait InnerPlan: Sync {
    /// Its own.
    fn outline(&self) -> &'static Outline;
    /// The schema of its parameters.
    fn params_schema(&self) -> SchemaFn;
}

impl fmt::Debug for Inner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Inner").field(&self.plan.outline().name).finish()
    }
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
    /// Whether it has an `approve`.
    pub approve: bool,
    /// Whether it has a `once`.
    pub once: bool,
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
        approve: false,
        once: false,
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
    /// `@temperature`.
    pub temperature: Option<f64>,
    /// `@top_p`.
    pub top_p: Option<f64>,
    /// `@seed`.
    pub seed: Option<i64>,
    /// `@reasoning`.
    pub reasoning: Option<Reasoning>,
    /// `@stream`.
    pub stream: bool,
    /// `@on_error = skip`.
    pub skip_on_error: bool,
    /// Whether it has an `iterate`.
    pub iterates: bool,
    /// Whether it has an `until`.
    pub loops: bool,
    /// Each of its `run`s, in order.
    pub plans: &'static [Inner],
    /// Whether it reads no run-time data, so that its model's calls say nothing of whose they are.
    pub is_constant: bool,
    /// `by="person"`.
    pub by_person: bool,
    /// Each `use` with `approve = […]`, with those names for its allowlist.
    pub approvals: &'static [ToolUse],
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
    /// Whether it may stop for a person, its calls aside.
    pub(crate) fn can_wait(&self) -> bool {
        self.by_person || !self.approvals.is_empty()
    }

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
        temperature: None,
        top_p: None,
        seed: None,
        reasoning: None,
        stream: false,
        skip_on_error: false,
        iterates: false,
        loops: false,
        plans: &[],
        is_constant: false,
        by_person: false,
        approvals: &[],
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
