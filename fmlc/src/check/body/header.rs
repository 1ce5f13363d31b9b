//! A session's `expect` and `iterate`, which run before its body.

use super::guards::Step;
use super::{Body, Phase};
use crate::syntax::Text;
use crate::typed::{Expr, FanOut, Type};

impl Body<'_, '_> {
    pub(super) fn gates(&mut self, expects: &[&Text]) -> Vec<Expr> {
        self.phase = Phase::Header("expect");
        self.assume_same_gates_ran(expects);
        let gate = |text: &&Text| {
            let value = self.bare_expression(text, "expect");
            let gate = self.condition(value, "`expect`");
            self.assume(&gate, true);
            gate
        };
        expects.iter().map(gate).collect()
    }

    /// An earlier session must have run if this one repeats all of its `expect`s.
    fn assume_same_gates_ran(&mut self, expects: &[&Text]) {
        let is_ours =
            |text: &&Text| expects.iter().any(|own| own.value.trim() == text.value.trim());
        let earlier = self.declared.sessions.iter().enumerate().take_while(|_| !expects.is_empty());
        for (number, other) in earlier {
            let theirs = &other.parts.expects;
            let fails_quietly = other.settings.skip_on_error && other.parts.iterate.is_none();
            if self.follows(Some(number))
                && !theirs.is_empty()
                && !fails_quietly
                && theirs.iter().all(is_ours)
            {
                self.facts.push(vec![Step::Session(number)]);
            }
        }
    }

    pub(super) fn fan_out(&mut self, text: &Text) -> FanOut {
        self.phase = Phase::Header("iterate");
        let items = self.bare_expression(text, "iterate");
        let ty = match items.ty.non_null() {
            Type::List(element) if **element == Type::Never => Type::Any,
            Type::List(element) => Type::clone(element),
            Type::Any | Type::Never => Type::Any,
            Type::Invalid => Type::Invalid,
            _ => {
                self.mismatch(
                    &items,
                    "`iterate` takes a list",
                    "name a list, or a range such as `1..3`",
                )
                .ty
            }
        };
        self.assume(&items, true);
        let (element, index) = (self.local("it", ty), self.local("index", Type::Int));
        self.item = Some((element, index));
        FanOut { items, element, index, source: text.value.clone() }
    }
}
