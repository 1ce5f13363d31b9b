//! `context`: the outputs of the sessions that a body comes after.

use super::Body;
use super::guards::Step;
use crate::check::declare::Output;
use crate::check::{Symbol, SymbolKind};
use crate::diagnostic::{Code, Diagnostic};
use crate::syntax::Span;
use crate::syntax::ast::Name;
use crate::typed::{Destination, Expr, Input, Kind, Type};

impl Body<'_, '_> {
    /// Whether this body comes after that session, directly or through others.
    pub(super) fn follows(&self, session: Option<usize>) -> bool {
        self.is_last
            || self
                .session
                .zip(session)
                .is_some_and(|(own, other)| self.declared.ancestors[own].contains(other))
    }

    /// Whether an earlier error may hide some of this session's ancestors.
    pub(super) fn ancestors_are_unknown(&self) -> bool {
        self.session.is_some_and(|own| self.declared.ancestors[own].incomplete)
    }

    pub(super) fn context_member(&mut self, name: &Name, span: Span) -> Expr {
        let declared = self.declared;
        let Some(output) =
            declared.output_places.get(&name.value).map(|&place| &declared.outputs[place])
        else {
            return self.unknown_output(name);
        };
        let symbol = self.checker.report.index.is_some().then(|| self.output_symbol(output));
        symbol.into_iter().for_each(|symbol| self.checker.report.mention(name, || symbol));
        if let Some(near) = self.own_or_global(&Destination::output(&name.value), name, span) {
            return near;
        }
        match output.typed.session {
            Some(session) if !self.follows(Some(session)) => {
                self.missing_after(name, session, output.span)
            }
            _ => self.output(output, span),
        }
    }

    fn output_symbol(&self, output: &Output) -> Symbol {
        match output.typed.session.filter(|_| !output.typed.from_call) {
            Some(number) => {
                let session = &self.declared.sessions[number];
                session.symbol(&self.checker.types, &session.key)
            }
            None => {
                let key = Destination::output(&output.typed.key);
                let ty = match output.typed.session {
                    Some(number) => self.kept_type(number, &key),
                    None => self.earlier.globals.get(&key).map_or(Type::Any, |it| it.ty.clone()),
                };
                Symbol::new(SymbolKind::Variable, &output.typed.key)
                    .detailed(self.show(&ty))
                    .at(output.span)
            }
        }
    }

    /// What an earlier session put in the plan's output.
    pub(super) fn output(&mut self, output: &Output, span: Span) -> Expr {
        let Some(number) = output.typed.session else {
            let name = Name { value: output.typed.key.clone(), span: output.span };
            let value = self.own_or_global(&Destination::output(&name.value), &name, span);
            return value.unwrap_or_else(|| Expr::invalid(span));
        };
        match &self.declared.sessions[number].answer {
            Some(answer) if !output.typed.from_call => {
                self.result_of(number, Input::Answer(number), answer.output.clone(), span)
            }
            _ => self.kept(number, Destination::output(&output.typed.key), span),
        }
    }

    /// The result of one of an earlier session's calls.
    pub(super) fn kept(&mut self, session: usize, key: Destination, span: Span) -> Expr {
        let ty = self.kept_type(session, &key);
        self.earlier.read_results.insert((session, key.clone()));
        self.result_of(session, Input::Kept(session, key), ty, span)
    }

    fn kept_type(&self, number: usize, key: &Destination) -> Type {
        let (declared, session) = (self.declared, &self.declared.sessions[number]);
        let call = declared.kept_calls.get(&(number, key.clone()));
        match call.map_or(Type::Any, |call| declared.signatures.result_of(call)) {
            ty if session.parts.iterate.is_none() => ty,
            Type::Invalid => Type::Invalid,
            Type::Any => Type::Any.list(),
            ty => ty.optional_if(session.settings.skip_on_error).list(),
        }
    }

    fn result_of(&self, session: usize, input: Input, ty: Type, span: Span) -> Expr {
        let skipped =
            self.declared.sessions[session].skippable() && !self.knows(&[Step::Session(session)]);
        self.narrowed(Expr::new(Kind::Input(input), ty.optional_if(skipped), span))
    }

    pub(super) fn missing_after(
        &mut self,
        name: &Name,
        provider: usize,
        declaration: Span,
    ) -> Expr {
        let (word, other) = (&name.value, &self.declared.sessions[provider].name.value);
        let (message, help) = match self.session {
            Some(own) if own == provider => (
                format!("`{word}` is this session's own answer, which does not exist yet"),
                match self.declared.sessions[own].loops() {
true => "`until` reads it as `answer`, and the next round as `previous`",
false => "read it in a session that comes `after` this one, or as `reply` in an `@assert`",
}.to_owned(),
            ),
            _ if self.ancestors_are_unknown() => return Expr::invalid(name.span),
            Some(own) if self.declared.ancestors[provider].contains(own) => (
                format!("`{word}` comes from `{other}`, which runs after this session"),
                "turn the `after` around, or read it in a later session".to_owned(),
            ),
            Some(_) => (
                format!(
                    "`{word}` comes from `{other}`, and this session does not wait for that one"
                ),
                format!("add `after={other:?}` to this session's arguments"),
            ),
            None => (
                format!(
                    "`{word}` comes from `{other}`, and the top level runs before every session"
                ),
                format!("move this into a session with `after={other:?}`"),
            ),
        };
        let mut diagnostic = Diagnostic::new(Code::MissingAfter, name.span, message)
            .related(declaration, "it is given here");
        if let Some(own) = self
            .session
            .filter(|&own| own != provider && !self.declared.ancestors[provider].contains(own))
        {
            let end = self.declared.sessions[own].name.span.end;
            diagnostic = diagnostic.fix(Span::new(end, end), format!(", after={other:?}"));
        }
        self.checker.report.push(diagnostic.help(help));
        Expr::invalid(name.span)
    }

    fn unknown_output(&mut self, name: &Name) -> Expr {
        let declared = self.declared;
        let message = format!("`context` has no `{}`", name.value);
        let diagnostic = Diagnostic::new(Code::UnknownName, name.span, &message);
        let diagnostic = match declared
            .session_numbers
            .get(name.value.as_str())
            .map(|&it| &declared.sessions[it])
        {
            Some(session) if session.answer.is_none() => {
                diagnostic.related(session.name.span, "this session asks no model").help(
                    "a session of calls alone has no output; give it a `return`, or read its calls' results from `vars`",
                )
            }
            Some(session) if session.key.value == name.value => return Expr::invalid(name.span),
            Some(session) => self
                .checker
                .report
                .replace(diagnostic, name, &session.key.value)
                .related(session.key.span, "the session's output goes under this target")
                .help(format!("did you mean `{}`?", session.key.value)),
            None if declared.broken.sessions || declared.broken.vars => {
                return Expr::invalid(name.span);
            }
            None if self.follows_broken_session() => return Expr::invalid(name.span),
            None if self.has_var(&name.value) => {
                diagnostic.help(format!("did you mean `vars.{}`?", name.value))
            }
            None => {
                return self.unknown(
                    Code::UnknownName,
                    name,
                    message,
                    "outputs that it holds",
                    |body| {
                        let visible = |it: &&Output| {
                            it.typed.session.is_none() || body.follows(it.typed.session)
                        };
                        let foreign = |it: &&Output| it.typed.session != body.session;
                        let any_visible = declared.outputs.iter().any(|it| visible(&it));
                        let outputs = declared
                            .outputs
                            .iter()
                            .filter(|it| if any_visible { visible(it) } else { foreign(it) });
                        outputs.map(|output| body.output_symbol(output)).collect()
                    },
                );
            }
        };
        self.checker.report.push(diagnostic);
        Expr::invalid(name.span)
    }

    /// Whether this session, or one that it comes after, has a block that did not parse.
    pub(super) fn follows_broken_session(&self) -> bool {
        let mut sessions = self.declared.sessions.iter().enumerate();
        self.ancestors_are_unknown()
            && sessions.any(|(number, it)| {
                it.broken && (self.session == Some(number) || self.follows(Some(number)))
            })
    }
}
