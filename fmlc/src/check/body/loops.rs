//! `until` and `rounds`.

use super::requirements::ArgType;
use super::{Body, Phase};
use crate::check::declare::Session;
use crate::diagnostic::Code;
use crate::typed::{Expr, Kind, Loop, Type};

impl Body<'_, '_> {
    /// Checks `rounds`, and lets the body read `previous` and `iteration`.
    pub(super) fn begin_loop(&mut self, session: &Session) -> Option<Expr> {
        self.phase = Phase::Header("rounds");
        let rounds = session.parts.rounds.map(|text| self.bare_expression(text, "rounds"));
        if let Some(rounds) = &rounds
            && self.require(rounds, ArgType::Int, "`rounds`")
            && matches!(rounds.kind, Kind::Int(..=0))
        {
            self.report(
                Code::BadLoop,
                rounds.span,
                "`rounds` must be at least 1",
                "the body runs once before `until` is read; `expect` skips a session",
            );
        }
        if session.loops() {
            let answer = session.answer.as_ref().map_or(Type::Invalid, |it| it.element.clone());
            self.round = Some((
                self.local("previous", answer.optional()),
                self.local("iteration", Type::Int),
            ));
        }
        rounds
    }

    /// Checks `until`, once one run of the body has given an answer of this type.
    pub(super) fn end_loop(
        &mut self,
        session: &Session,
        rounds: Option<Expr>,
        ty: Type,
    ) -> Option<Loop> {
        let ((previous, iteration), text) = self.round.zip(session.parts.until)?;
        let answer = self.local("answer", ty);
        (self.answer, self.phase) = (Some(answer), Phase::Preparation);
        let first_set = self.statements.len();
        let until = self.bare_expression(text, "until");
        let until = self.condition(until, "`until`");
        let sets = self.statements.split_off(first_set);
        let source = [text, session.parts.rounds?].map(|it| it.value.trim().to_owned());
        Some(Loop { rounds: rounds?, until, sets, previous, iteration, answer, source })
    }
}
