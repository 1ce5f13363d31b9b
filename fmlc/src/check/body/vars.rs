//! `vars`: a body's own `set`s, resources and calls, then earlier sessions' calls, then the top level's.

use std::collections::BTreeSet;

use super::{Body, Phase};
use crate::check::{Symbol, SymbolKind};
use crate::diagnostic::{Code, Diagnostic};
use crate::syntax::Span;
use crate::syntax::ast::{self, Name};
use crate::typed::{Destination, Expr, Input, Kind, Local, Statement, Type};

/// One of a body's own names.
#[derive(Clone, Copy)]
pub(super) struct Var<'a> {
    pub name: &'a Name,
    pub state: State<'a>,
}

#[derive(Clone, Copy)]
pub(super) enum State<'a> {
    /// A `set`, which is evaluated just before the first statement that needs it.
    Unread(&'a ast::Value),
    Evaluating,
    /// A call or resource that has not run yet.
    Later,
    Ready(Local),
}

/// A name of the top level, as sessions see it.
pub(super) struct Global {
    /// In `Prelude::exports`.
    pub place: usize,
    pub ty: Type,
    pub span: Span,
}

impl<'a> Body<'_, 'a> {
    pub(super) fn declare_var(&mut self, key: Destination, name: &'a Name, state: State<'a>) {
        match self.vars.get(&key) {
            // Two output keys of one name have been reported as such.
            Some(_) if key != Destination::var(&name.value) => {}
            Some(first) => {
                let (first, second) =
                    (first.name.span.min(name.span), first.name.span.max(name.span));
                self.checker.report.duplicate(
                    &format!("`vars.{}`", name.value),
                    first,
                    second,
                    "rename one",
                );
            }
            None => drop(self.vars.insert(key, Var { name, state })),
        }
    }

    /// Lets later statements read the result of a call or resource.
    pub(super) fn provide(&mut self, key: &Destination, name: &Name, local: Local) {
        self.mention_var(name, name.span, &self.locals[local.0].ty.clone());
        if let Some(var) = self.vars.get_mut(key) {
            var.state = State::Ready(local);
        }
    }

    fn mention_var(&mut self, name: &Name, declaration: Span, ty: &Type) {
        let types = &self.checker.types;
        let symbol = || {
            Symbol::new(SymbolKind::Variable, &name.value).detailed(types.show(ty)).at(declaration)
        };
        self.checker.report.mention(name, symbol);
    }

    pub(super) fn var(&mut self, name: &Name, span: Span) -> Expr {
        let key = Destination::var(&name.value);
        let nearest = if self.vars.contains_key(&key) {
            Vec::new()
        } else {
            self.latest_providers(&name.value)
        };
        match nearest.as_slice() {
            [] => self.own_or_global(&key, name, span).unwrap_or_else(|| self.unknown_var(name)),
            &[(session, declaration)] => {
                let value = self.kept(session, key, span);
                self.mention_var(name, declaration, &value.ty);
                value
            }
            [(a, first), (b, second), ..] => {
                let [a, b] = [a, b].map(|&session| &self.declared.sessions[session].name.value);
                let message = format!(
                    "`vars.{}` comes from both `{a}` and `{b}`, and neither is after the other",
                    name.value
                );
                let diagnostic = Diagnostic::new(Code::AmbiguousVar, name.span, message)
                    .related(*first, "one is here")
                    .related(*second, "the other is here");
                self.checker
                    .report
                    .push(diagnostic.help("rename one, or put one session `after` the other"));
                Expr::invalid(span)
            }
        }
    }

    /// The latest ancestors that define this var. Two means that it is ambiguous.
    fn latest_providers(&self, name: &str) -> Vec<(usize, Span)> {
        let all = self.declared.call_vars.get(name).into_iter().flatten();
        let mut earlier = all.rev().filter(|(session, _)| self.follows(Some(*session))).copied();
        let Some(last) = earlier.next() else { return Vec::new() };
        let rival =
            earlier.find(|&(it, _)| it != last.0 && !self.declared.ancestors[last.0].contains(it));
        rival.into_iter().chain([last]).collect()
    }

    pub(super) fn own_or_global(
        &mut self,
        key: &Destination,
        name: &Name,
        span: Span,
    ) -> Option<Expr> {
        let (value, declaration) = match self.vars.get(key) {
            Some(&var) => (self.own(key, var, name, span), var.name.span),
            None => {
                let global = self.earlier.globals.get(key)?;
                let value =
                    Expr::new(Kind::Input(Input::Global(global.place)), global.ty.clone(), span);
                let declaration = global.span;
                (self.narrowed(value), declaration)
            }
        };
        if name.span != declaration {
            self.mention_var(name, declaration, &value.ty);
        }
        Some(value)
    }

    fn own(&mut self, key: &Destination, var: Var<'a>, name: &Name, span: Span) -> Expr {
        let word = &name.value;
        let (message, help): (_, &str) = match (var.state, self.phase) {
            (State::Ready(local), _) => return self.read(local, span),
            (State::Unread(value), _) => return self.evaluate(key, var, value, span),
            (State::Evaluating, _) => {
                (format!("`{word}` needs its own value"), "give the new value another name")
            }
            (State::Later, _) if self.test.is_some() => (
                format!("`{word}` is needed before its `run`"),
                "a test's `params`, `given` and stubs come first, then the plan, and then its `run`s and `assert`s in the order written",
            ),
            (State::Later, Phase::Header(header)) => (
                format!(
                    "`{header}` is evaluated before the session's own calls and resources, so `{word}` has no value yet"
                ),
                &fetch_earlier(word),
            ),
            (State::Later, _) => (
                format!("`{word}` is needed before it is fetched"),
                "resources are read first, then calls run in the order written; \
                 move the one that gives it up, or rename it if an earlier session's var is meant",
            ),
        };
        let diagnostic = Diagnostic::new(Code::NotYetAvailable, name.span, message);
        self.checker.report.push(diagnostic.related(var.name.span, "it is given here").help(help));
        Expr::invalid(span)
    }

    /// Checks a `set` as if it stood alone, since it may be read again under other guards.
    fn evaluate(
        &mut self,
        key: &Destination,
        var: Var<'a>,
        written: &'a ast::Value,
        span: Span,
    ) -> Expr {
        self.vars.insert(key.clone(), Var { state: State::Evaluating, ..var });
        let in_header = matches!(self.phase, Phase::Header(_));
        let local_facts =
            self.facts.split_off(if in_header { self.facts.len() } else { self.body_facts });
        let phase = self.phase;
        self.phase = if in_header { phase } else { Phase::Preparation };
        if in_header {
            self.count_inserted(written.span);
        }
        let value = self.value(written, false);
        self.phase = phase;
        self.facts.extend(local_facts);
        if in_header {
            self.vars.insert(key.clone(), var);
            return Expr { span, ..value };
        }
        let local = self.local_for(&var.name.value, &value);
        self.statements.push(Statement::Set(local, value));
        self.provide(key, var.name, local);
        self.read(local, span)
    }

    pub(super) fn has_var(&self, name: &str) -> bool {
        let key = Destination::var(name);
        self.vars.contains_key(&key)
            || self.earlier.globals.contains_key(&key)
            || self.declared.call_vars.contains_key(name)
    }

    /// The vars that can be read here.
    pub(super) fn var_symbols(&self) -> Vec<Symbol> {
        let keys = self.vars.keys().chain(self.earlier.globals.keys());
        let mut names: BTreeSet<&str> =
            keys.filter(|key| key.as_output().is_none()).map(Destination::name).collect();
        names.extend(self.declared.call_vars.keys());
        let declaration = |name: &str| match self.vars.get(&Destination::var(name)) {
            Some(var) => {
                matches!(var.state, State::Unread(_) | State::Ready(_)).then_some(var.name.span)
            }
            None => match self.latest_providers(name).as_slice() {
                [] => self.earlier.globals.get(&Destination::var(name)).map(|global| global.span),
                [(_, span)] => Some(*span),
                _ => None,
            },
        };
        let symbol = |name| Some(Symbol::new(SymbolKind::Variable, name).at(declaration(name)?));
        let mut symbols: Vec<Symbol> = names.into_iter().filter_map(symbol).collect();
        symbols.sort_by_key(|symbol| symbol.definition);
        symbols
    }

    fn unknown_var(&mut self, name: &Name) -> Expr {
        let (declared, word) = (self.declared, name.value.as_str());
        if self.test.is_some() {
            let message = format!("the test has no var `{word}`");
            return self.unknown(Code::UnknownName, name, message, "vars", Self::var_symbols);
        }
        if let Some(&(session, declaration)) =
            declared.call_vars.get(word).and_then(|all| all.first())
        {
            return self.missing_after(name, session, declaration);
        }
        if declared.broken.vars || declared.broken.sessions || self.follows_broken_session() {
            return Expr::invalid(name.span);
        }
        let message = format!("`vars` has no `{word}`");
        if let Some(variable) = word.strip_prefix("FRAGS_") {
            let help = format!(
                "the environment is read through parameters: declare one under the line `# @env = FRAGS_{variable}`"
            );
            return self.refuse(Code::Unsupported, name.span, message, help);
        }
        let private = self.checker.report.suggests().then(|| self.private_var(word)).flatten();
        let diagnostic = Diagnostic::new(Code::UnknownName, name.span, &message);
        let diagnostic = match private {
            Some((span, help)) => {
                diagnostic.related(span, "this is private to its session").help(help)
            }
            None if declared.output_places.contains_key(word) => {
                diagnostic.help(format!("did you mean `context.{word}`?"))
            }
            None => {
                return self.unknown(Code::UnknownName, name, message, "vars", Self::var_symbols);
            }
        };
        self.checker.report.push(diagnostic);
        Expr::invalid(name.span)
    }

    /// Where another session gives this name to a `set` or a resource, and how to have it here.
    fn private_var(&self, word: &str) -> Option<(Span, String)> {
        self.declared.sessions.iter().find_map(|session| {
            if let Some(set) = session.parts.sets.iter().find(|set| set.name.value == word) {
                let help = "a session's `set`s are its own; repeat it here, or move it to the top \
                            level if it reads nothing of its session";
                return Some((set.name.span, help.to_owned()));
            }
            let (resource, destination) = session.parts.resources.iter().find_map(|resource| {
                Some((resource, resource.destination.as_ref().filter(|it| it.name.value == word)?))
            })?;
            let help = match (self.session, self.phase) {
                (None, _) | (_, Phase::Header(_)) => fetch_earlier(word),
                _ => format!(
                    "a session's resources are its own; read the file here too: `resource {} -> {word}`",
                    match &resource.source {
ast::ResourceSource::Path(path) => format!("{:?}", path.value),
ast::ResourceSource::File(file) => format!("$({})", file.value),
}
                ),
            };
            Some((destination.name.span, help))
        })
    }
}

/// Advice for a value that is needed before a session's body runs.
fn fetch_earlier(word: &str) -> String {
    format!(
        "fetch it with a `call` at the top level, or in a session that this one comes `after`; \
         for a file, `call(\"fs_read\") -> vars:{word} {{ path = … }}` gives `vars.{word}.content`"
    )
}
