//! `return`, in a session and at the top level.

use std::collections::HashMap;

use super::arguments::Receiver;
use super::{Body, Earlier, Phase};
use crate::check::declare::{Declared, Session};
use crate::check::{Checker, SymbolKind};
use crate::diagnostic::{Code, Diagnostic};
use crate::syntax::Span;
use crate::syntax::ast;
use crate::typed::{self, Origin, Return, Statement, Type};

/// Checks a session, and works out the type of its answer if a `return` gives that.
///
/// `previous` has that very type. So the body is first checked with an `Invalid` one, which spreads
/// to whatever depends on it, and then again with the type that came out.
pub(super) fn check_session<'a>(
    checker: &mut Checker<'a>,
    declared: &mut Declared<'a>,
    earlier: &mut Earlier,
    number: usize,
) -> typed::Session {
    let checkpoint = checker.report.checkpoint();
    earlier.reads_previous = false;
    let mut session = Body::new(checker, declared, earlier, Some(number)).session(number);
    let own = &declared.sessions[number];
    let Some(written) = own.parts.returns.filter(|_| own.infers_answer()) else { return session };
    let found = returned(&mut session.body).map_or(Type::Invalid, |it| it.value.ty.clone());
    let has_errors = |checker: &Checker| {
        checker.report.diagnostics.iter().skip(checkpoint[0]).any(Diagnostic::is_error)
    };
    if has_invalid(&found) {
        if earlier.reads_previous && !has_errors(checker) {
            refuse_circular(checker, own, written);
        }
        return session;
    }
    if earlier.reads_previous {
        checker.report.roll_back(checkpoint, Span::new(0, usize::MAX));
    }
    let origin = Origin::Session(own.key.value.clone());
    let ty = checker.declare_inferred(&found, origin, Some(&written.value), written.span);
    let reply = own.answer.as_ref().and_then(|answer| answer.reply.clone());
    declared.sessions[number].set_answer(reply, ty.clone());
    if earlier.reads_previous {
        earlier.guarded.pop();
        session = Body::new(checker, declared, earlier, Some(number)).session(number);
        if returned(&mut session.body).is_some_and(|it| it.value.ty != found)
            && !has_errors(checker)
        {
            refuse_circular(checker, &declared.sessions[number], written);
        }
    }
    returned(&mut session.body).into_iter().for_each(|it| it.ty = ty.clone());
    typed::Session { answer: declared.sessions[number].answer.clone(), ..session }
}

fn returned(body: &mut typed::Body) -> Option<&mut Return> {
    match body.statements.last_mut()? {
        Statement::Return(returned) => Some(returned),
        _ => None,
    }
}

fn has_invalid(ty: &Type) -> bool {
    match ty {
        Type::Invalid => true,
        Type::List(inner) | Type::Optional(inner) => has_invalid(inner),
        Type::Map(key, value) => has_invalid(key) || has_invalid(value),
        Type::Object(fields) => fields.iter().any(|field| has_invalid(&field.ty)),
        _ => false,
    }
}

fn refuse_circular(checker: &mut Checker, session: &Session, written: &ast::Return) {
    let help = match session.parts.prompts.is_empty() {
        true => "add a `schema` that gives the type of what is returned",
        false => {
            "here `schema` describes `reply`, so fix the type of what comes from `previous` with `int(…)`, `float(…)` or `string(…)`; \
            or move the prompt to a plan that this session runs, and give this one a `schema`"
        }
    };
    let message =
        "the type of this `return` depends on `previous`, which is what it returned before";
    checker.report.add(Code::CircularReturn, written.span, message, help);
}

/// Tells an editor the types that were not known when the sessions' names were first mentioned.
pub(super) fn show_inferred_types(checker: &mut Checker, declared: &Declared) {
    let Some(index) = &mut checker.report.index else { return };
    let inferred = declared.sessions.iter().filter(|session| session.infers_answer());
    let sessions: HashMap<_, _> =
        inferred.flat_map(|it| [(Some(it.name.span), it), (Some(it.key.span), it)]).collect();
    for (_, symbol) in index.mentions.iter_mut().filter(|it| it.1.kind == SymbolKind::Session) {
        if let Some(session) = sessions.get(&symbol.definition) {
            symbol.detail = session.symbol(&checker.types, session.name).detail;
        }
    }
}

impl Body<'_, '_> {
    /// Adds the session's `return`, if it has one, and gives the type of one run of the body.
    pub(super) fn returns(&mut self, session: &Session) -> Type {
        let ty = session.answer.as_ref().map_or(Type::Invalid, |it| it.element.clone());
        let Some(written) = session.parts.returns else { return ty };
        self.phase = Phase::Preparation;
        let value = self.value(&written.value, false);
        let keywords = session.returned.as_ref().map(|it| it.1.clone());
        if let Some(keywords) = &keywords {
            self.check_value(Receiver::Schema, &written.value, &value, &ty, keywords);
        }
        // Until it is declared, an inferred type is as good as the one that it is inferred from.
        let ty = if ty == Type::Invalid && session.infers_answer() { value.ty.clone() } else { ty };
        self.statements.push(Statement::Return(Return { value, ty: ty.clone(), keywords }));
        ty
    }

    /// The top-level `return`.
    pub(super) fn epilogue(mut self, written: &ast::Return) -> (typed::Body, Type) {
        self.is_last = true;
        let value = self.value(&written.value, false);
        let origin = match &value.ty {
            Type::List(_) => Origin::Session("output item".into()),
            Type::Optional(_) => Origin::Session("output value".into()),
            _ => Origin::Output,
        };
        let ty =
            self.checker.declare_inferred(&value.ty, origin, Some(&written.value), written.span);
        self.statements.push(Statement::Return(Return { value, ty: ty.clone(), keywords: None }));
        (self.finish(), ty)
    }

    /// Whether `previous` stands for a type that is still being inferred.
    pub(super) fn is_inferring(&self) -> bool {
        self.round.is_some_and(|(previous, _)| self.locals[previous.0].ty == Type::Invalid)
    }
}
