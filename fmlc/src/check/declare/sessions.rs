//! Gathers the blocks of each session, and works out what it answers.

use std::collections::HashMap;

use super::schemas::Schemas;
use super::{Declared, settings, tools};
use crate::check::{Checker, Symbol, SymbolKind};
use crate::diagnostic::Code;
use crate::syntax::ast::{self, Item, Name, Statement};
use crate::syntax::{Span, Spanned, Text};
use crate::typed::{Answer, Keywords, Settings, ToolUse, Type};

/// The blocks of one name, merged. Its templates and expressions are still text.
pub(in crate::check) struct Session<'a> {
    pub name: &'a Name,
    /// Its target, or else its name.
    pub key: Name,
    pub description: Option<String>,
    pub after_names: Vec<Name>,
    pub after: Vec<usize>,
    pub settings: Settings,
    pub uses: Vec<ToolUse>,
    pub answer: Option<Answer>,
    /// The `schema` of a session that only returns.
    pub returned: Option<(Type, Keywords)>,
    pub parts: Parts<'a>,
    /// Whether a mistake may hide some of what it comes after or provides.
    pub incomplete: bool,
    /// Whether one of its blocks has a syntax error.
    pub broken: bool,
}

#[derive(Default)]
pub(in crate::check) struct Parts<'a> {
    pub expects: Vec<&'a Text>,
    pub iterate: Option<&'a Text>,
    pub until: Option<&'a Text>,
    pub rounds: Option<&'a Text>,
    pub returns: Option<&'a ast::Return>,
    pub asserts: Vec<&'a Text>,
    pub sets: Vec<&'a ast::Set>,
    pub resources: Vec<&'a ast::Resource>,
    pub calls: Vec<&'a ast::Call>,
    pub context: Option<&'a Spanned<ast::Context>>,
    pub pre_prompts: Vec<&'a Text>,
    pub prompts: Vec<&'a Text>,
    pub schemas: Vec<&'a ast::Schema>,
    pub(super) target: Option<&'a Text>,
    by: Option<&'a Text>,
    uses: Vec<&'a ast::ToolUse>,
}

/// The sessions, in source order.
pub(super) fn declare<'a>(
    checker: &mut Checker,
    schemas: &mut Schemas<'a>,
    file: &'a ast::File,
    declared: &Declared,
) -> Vec<Session<'a>> {
    let mut places = HashMap::new();
    let mut groups: Vec<(&Name, Vec<Option<&ast::Session>>)> = Vec::new();
    for item in &file.items {
        let (name, block) = match item {
            Item::Session(block) => (&block.name, Some(block)),
            Item::Broken(ast::Broken { keyword, name: Some(name), .. }) if keyword == "session" => {
                (name, None)
            }
            _ => continue,
        };
        let place = *places.entry(&name.value).or_insert(groups.len());
        match groups.get_mut(place) {
            Some((_, blocks)) => blocks.push(block),
            None => groups.push((name, vec![block])),
        }
    }
    let sessions = groups.into_iter().map(|(name, blocks)| {
        let mut session = Session::merge(checker, name, &blocks);
        session.check_tools(checker, declared);
        session.declare_answer(checker, schemas);
        session.check_loop(checker);
        session.check_person(checker);
        for block in blocks.into_iter().flatten() {
            checker.report.mention(&block.name, || session.symbol(&checker.types, name));
        }
        if session.parts.target.is_some() {
            checker.report.mention(&session.key, || session.symbol(&checker.types, &session.key));
        }
        session
    });
    sessions.collect()
}

fn name_of(text: &Text) -> Name {
    Name { value: text.value.clone(), span: text.span }
}

/// Fills a place that takes one value.
fn once<'a, T>(
    checker: &mut Checker,
    place: &mut Option<&'a T>,
    value: &'a T,
    what: &str,
    span: fn(&T) -> Span,
) {
    match place {
        Some(first) => checker.report.duplicate(
            what,
            span(first),
            span(value),
            "a session takes one; remove the other",
        ),
        None => *place = Some(value),
    }
}

impl<'a> Session<'a> {
    /// Whether it has `until` or `rounds`.
    pub fn loops(&self) -> bool {
        self.parts.until.is_some() || self.parts.rounds.is_some()
    }

    /// Whether it can end with no output.
    pub fn skippable(&self) -> bool {
        !self.parts.expects.is_empty()
            || (self.settings.skip_on_error && self.parts.iterate.is_none())
    }

    /// The session under `name`, which is its own or its target.
    pub fn symbol(&self, types: &crate::typed::Types, name: &Name) -> Symbol {
        let symbol = Symbol::new(SymbolKind::Session, &name.value)
            .at(name.span)
            .described(&self.description);
        match &self.answer {
            Some(answer) => {
                symbol.detailed(types.show(&answer.output.clone().optional_if(self.skippable())))
            }
            None => symbol,
        }
    }

    /// A block of `None` has a syntax error.
    fn merge(checker: &mut Checker, name: &'a Name, blocks: &[Option<&'a ast::Session>]) -> Self {
        let notes = || blocks.iter().flatten().map(|block| &block.notes);
        let (settings, asserts) = settings::read(checker, notes());
        let mut session = Self {
            name,
            key: name.clone(),
            description: notes().find_map(|notes| notes.description.clone()),
            after_names: Vec::new(),
            after: Vec::new(),
            settings,
            uses: Vec::new(),
            answer: None,
            returned: None,
            parts: Parts { asserts, ..Parts::default() },
            incomplete: blocks.contains(&None),
            broken: blocks.contains(&None),
        };
        for block in blocks.iter().flatten() {
            block.arguments.iter().for_each(|argument| session.add_argument(checker, argument));
            block.body.iter().for_each(|statement| session.add_statement(checker, statement));
        }
        if let Some(at) = session
            .settings
            .stream
            .filter(|_| session.parts.prompts.is_empty() && !session.incomplete)
        {
            super::generation::warn_of_idle_stream(checker, at);
        }
        session.key = session.parts.target.map_or(session.key, name_of);
        if let Some(empty) = [name, &session.key].into_iter().find(|it| it.value.is_empty()) {
            checker.report.add(
                Code::BadArgument,
                empty.span,
                "this name is empty",
                "write one between the quotes",
            );
        }
        session
    }

    fn add_argument(&mut self, checker: &mut Checker, argument: &'a ast::SessionArgument) {
        let ast::SessionArgument { key, value } = argument;
        match key.value.as_str() {
            "after" => self.after_names.push(name_of(value)),
            "expect" => self.parts.expects.push(value),
            "iterate" => once(checker, &mut self.parts.iterate, value, "`iterate`", |it| it.span),
            "until" => once(checker, &mut self.parts.until, value, "`until`", |it| it.span),
            "rounds" => once(checker, &mut self.parts.rounds, value, "`rounds`", |it| it.span),
            "target" => once(checker, &mut self.parts.target, value, "`target`", |it| it.span),
            "by" => once(checker, &mut self.parts.by, value, "`by`", |it| it.span),
            "before" => {
                let help = format!(
                    "write `after=\"{}\"` on the session `{}` instead",
                    self.name.value, value.value
                );
                checker.report.add(
                    Code::BadArgument,
                    key.span,
                    "a session takes no `before`",
                    help,
                );
            }
            setting if settings::all_keys().any(|key| key == setting) => {
                let message = format!("`{setting}` is an annotation, not an argument");
                let help = format!("write `# @{setting} = {}` above the session", value.value);
                checker.report.add(Code::BadArgument, key.span, message, help);
            }
            _ => {
                checker.report.unknown_key(
                    key,
                    "a session",
                    &["after", "expect", "iterate", "target", "until", "rounds", "by"],
                );
                self.incomplete = true;
            }
        }
    }

    fn add_statement(&mut self, checker: &mut Checker, statement: &'a Statement) {
        let parts = &mut self.parts;
        match statement {
            Statement::Use(usage) => parts.uses.push(usage),
            Statement::Resource(resource) => parts.resources.push(resource),
            Statement::Set(set) => parts.sets.push(set),
            Statement::Call(call) => parts.calls.push(call),
            Statement::Context(context) => {
                once(checker, &mut parts.context, context, "`context`", |it| it.span)
            }
            Statement::PrePrompt(text) => parts.pre_prompts.push(text),
            Statement::Prompt(text) => parts.prompts.push(text),
            Statement::Schema(schema) => parts.schemas.push(schema),
            Statement::Return(written) => {
                once(checker, &mut parts.returns, written, "`return`", |it| it.span)
            }
        }
    }

    fn check_loop(&self, checker: &mut Checker) {
        let (text, message, help) = match (self.parts.until, self.parts.rounds) {
            _ if self.incomplete => return,
            (Some(until), None) => (
                until,
                "`until` needs `rounds`, so that the loop is sure to end",
                "add the most that may run, as in `rounds=3`",
            ),
            (None, Some(rounds)) => (
                rounds,
                "`rounds` needs `until`",
                "add the condition that ends the loop, or `until=\"false\"` to run every round",
            ),
            (Some(until), _) if self.answer.is_none() => (
                until,
                "`until` reads the answer, and a session of calls alone has none",
                "give it one with `return`, as in `return $(vars.result)`",
            ),
            _ => return,
        };
        checker.report.add(Code::BadLoop, text.span, message, help);
    }

    fn check_person(&mut self, checker: &mut Checker) {
        let Parts { by: Some(by), pre_prompts, prompts, uses, .. } = &self.parts else { return };
        self.settings.by_person = true;
        let for_model = uses.first().map(|it| it.span).or(pre_prompts.first().map(|it| it.span));
        let (span, message, help) = match for_model {
            _ if by.value.trim() != "person" => (
                by.span,
                "`by` takes only `person`",
                "write `by=\"person\"`; a model is chosen with `# @model = …` above the session",
            ),
            Some(span) => (
                span,
                "a session that a person answers has no `use` and no `+` prompt",
                "move this to a session before it, and show its answer with `context`",
            ),
            None if prompts.is_empty() && !self.incomplete => (
                by.span,
                "this session asks the person nothing",
                "add the question as a `-` prompt",
            ),
            None => return,
        };
        checker.report.add(Code::BadArgument, span, message, help);
    }

    fn check_tools(&mut self, checker: &mut Checker, declared: &Declared) {
        for written in &self.parts.uses {
            self.uses.extend(tools::usage(checker, written));
            if !declared.broken.requires {
                tools::check_required(checker, written, &declared.requires);
            }
        }
        if let Some(first) = self.parts.uses.first()
            && self.parts.pre_prompts.is_empty()
            && self.parts.prompts.len() <= 1
            && !self.incomplete
            && self.parts.by.is_none()
        {
            checker.report.add(
                Code::UnusedTools,
                first.span,
                "the model can never call these tools, because the session has no `+` prompt",
                "tools are off for the `-` prompt, and a `call` needs no `use`; ask for the tool's work in a `+` prompt",
            );
        }
    }
}
