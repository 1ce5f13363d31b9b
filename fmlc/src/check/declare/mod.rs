//! The first pass: what each block declares, before any template or expression is looked at.

mod annotations;
mod answers;
mod constants;
mod enums;
mod generation;
mod locked_types;
mod order;
mod parameters;
mod recursion;
mod schemas;
mod sessions;
mod settings;
mod shared;
mod signatures;
mod test_header;
mod tool_names;
mod tools;
mod unions;

use std::collections::HashMap;

pub(super) use constants::validation_error;
pub(super) use locked_types::OPEN;
pub(super) use order::Ancestors;
pub(super) use recursion::{check as check_recursion, lists, too_deep};
pub(super) use sessions::{Parts, Session};
pub(super) use shared::{Shared, shared};
pub(super) use signatures::Signatures;
pub(super) use test_header::TestHeader;
pub(super) use unions::add_tag;

use super::files::Interface;
use super::{Checker, limits};
use crate::diagnostic::Code;
use crate::lock::Lock;
use crate::syntax::ast::{self, Item, Name};
use crate::syntax::{Span, Text};
use crate::typed::{self, ToolUse, Transformer};

/// What the blocks of a plan offer each other.
#[derive(Default)]
pub(super) struct Declared<'a> {
    pub system: Option<&'a Text>,
    pub sets: Vec<&'a ast::Set>,
    pub calls: Vec<&'a ast::Call>,
    pub returns: Option<&'a ast::Return>,
    /// By the span of the `run`. One whose plan has a mistake is not here.
    pub runs: HashMap<Span, Interface>,
    pub prompts: Vec<(&'a Name, &'a Text)>,
    pub prompt_places: HashMap<&'a str, usize>,
    /// In dependency order.
    pub sessions: Vec<Session<'a>>,
    pub session_numbers: HashMap<&'a str, usize>,
    /// For each session, those that it comes after, directly or through others.
    pub ancestors: Vec<Ancestors>,
    /// In source order.
    pub outputs: Vec<Output>,
    pub output_places: HashMap<String, usize>,
    /// For each name, the sessions whose calls put a result in `vars` under it.
    pub call_vars: HashMap<&'a str, Vec<(usize, Span)>>,
    pub requires: Vec<ToolUse>,
    pub transformers: Vec<Transformer>,
    pub signatures: Signatures,
    /// The calls whose results outlast their session, by its number and the result's key.
    pub kept_calls: HashMap<(usize, typed::Destination), &'a ast::Call>,
    /// Whether each `params.x` declares itself, because the plan declares no parameter.
    pub implicit_parameters: bool,
    pub broken: Broken,
}

pub(super) struct Output {
    pub typed: typed::Output,
    pub span: Span,
}

/// The kinds of name that an unparsed block may declare, for which "unknown" errors are suppressed.
#[derive(Default, Clone, Copy)]
pub(super) struct Broken {
    pub parameters: bool,
    pub components: bool,
    pub sessions: bool,
    pub vars: bool,
    pub requires: bool,
    pub tools: bool,
}

impl Broken {
    fn note(&mut self, block: &ast::Broken) {
        match block.keyword.as_str() {
            "parameter" => self.parameters |= block.name.is_none(),
            "session" => self.sessions |= block.name.is_none(),
            "components" | "schema" | "prompt" => self.components = true,
            "set" | "call" | "run" => self.vars = true,
            "import" => (self.components, self.tools) = (true, true),
            "require" => self.requires = true,
            "system" | "return" | "test" => {}
            "tool" | "transformer" => self.tools = true,
            _ => {
                *self = Self {
                    parameters: true,
                    components: true,
                    sessions: true,
                    vars: true,
                    requires: true,
                    tools: true,
                };
            }
        }
    }
}

pub(super) fn declare<'a>(
    checker: &mut Checker<'a>,
    file: &'a ast::File,
    visible: shared::Visible<'a>,
    runs: HashMap<Span, Interface>,
    lock: Option<&Lock>,
) -> Declared<'a> {
    let shared::Visible { mut schemas, prompts, tools, broken } = visible;
    let prompt_places =
        prompts.iter().enumerate().map(|(place, it)| (it.0.value.as_str(), place)).collect();
    let mut declared = Declared { prompts, prompt_places, runs, broken, ..Declared::default() };
    checker.params = checker.types.add_struct(typed::Origin::Params);
    for item in &file.items {
        declared.add(checker, item);
    }
    tools::check_resource_triggers(checker, file);

    declared.implicit_parameters =
        !parameters::declare(checker, &mut schemas, file) && !declared.broken.parameters;
    let mut sessions = sessions::declare(checker, &mut schemas, file, &declared);
    declared.signatures = signatures::declare(checker, &mut schemas, file, &declared, tools, lock);

    if let Some(excess) = sessions.get(limits::SESSIONS) {
        let message = format!("a plan may have at most {} sessions", limits::SESSIONS);
        let help = "use `iterate` for work that repeats, or split the plan";
        checker.report.add(Code::TooLarge, excess.name.span, message, help);
        sessions.clear();
    }
    (declared.sessions, declared.ancestors) =
        order::sort(checker, sessions, declared.broken.sessions);
    declared.name_results(checker);
    declared
}

impl<'a> Declared<'a> {
    fn add(&mut self, checker: &mut Checker, item: &'a Item) {
        match item {
            Item::System(text) => match self.system {
                Some(first) => checker.report.duplicate(
                    "`system`",
                    first.span,
                    text.span,
                    "join the two texts",
                ),
                None => self.system = Some(text),
            },
            Item::Set(set) => self.sets.push(set),
            Item::Call(call) => self.calls.push(call),
            Item::Require(require) => self.requires.extend(tools::require(checker, require)),
            Item::Transformer(transformer) => {
                self.transformers.extend(tools::transformer(checker, transformer));
            }
            Item::Return(written) => match self.returns {
                Some(first) => checker.report.duplicate(
                    "`return`",
                    first.span,
                    written.span,
                    "a plan has one output; remove the other",
                ),
                None => self.returns = Some(written),
            },
            Item::Parameter(_)
            | Item::Component(_)
            | Item::Session(_)
            | Item::Tool(_)
            | Item::Import(_)
            | Item::Test(_)
            | Item::Broken(_) => {}
        }
    }

    pub fn has_work(&self) -> bool {
        !self.sessions.is_empty() || !self.calls.is_empty() || self.returns.is_some()
    }

    /// Records the keys of the output, and the vars that calls leave for later sessions.
    fn name_results(&mut self, checker: &mut Checker) {
        let mut outputs = Vec::new();
        let mut add = |key: &Name, session, from_call| {
            let typed = typed::Output { key: key.value.clone(), session, from_call };
            outputs.push(Output { typed, span: key.span });
        };
        for destination in self.calls.iter().filter_map(|call| call.destination.as_ref()) {
            if is_output(destination) {
                add(&destination.name, None, true);
            }
        }
        for (number, session) in self.sessions.iter().enumerate() {
            self.session_numbers.insert(&session.name.value, number);
            if session.answer.is_some() {
                add(&session.key, Some(number), false);
            }
            for call in &session.parts.calls {
                let Some(destination) = &call.destination else { continue };
                self.kept_calls.entry((number, key_of(destination))).or_insert(call);
                let name = &destination.name;
                if is_output(destination) {
                    add(name, Some(number), true);
                } else {
                    self.call_vars.entry(&name.value).or_default().push((number, name.span));
                }
            }
        }
        outputs.sort_by_key(|output| output.span);
        for output in outputs {
            let key = &output.typed.key;
            if let Some(&first) = self.output_places.get(key) {
                let what = format!("the output key `{key}`");
                let help = "give each session and each `-> context:` a key of its own, with `target` if need be";
                checker.report.duplicate(&what, self.outputs[first].span, output.span, help);
            } else {
                self.output_places.insert(key.clone(), self.outputs.len());
                self.outputs.push(output);
            }
        }
    }
}

/// Whether this is `-> context:name`.
pub(super) fn is_output(destination: &ast::Destination) -> bool {
    destination.scope.as_ref().is_some_and(|scope| scope.value == "context")
}

/// The key of a call's or a resource's result.
pub(super) fn key_of(destination: &ast::Destination) -> typed::Destination {
    let name = &destination.name.value;
    if is_output(destination) {
        typed::Destination::output(name)
    } else {
        typed::Destination::var(name)
    }
}
