//! What each value depends on.
//!
//! A journal treats a call with constant arguments apart, since its request does not say whose it
//! is. A dry run makes no call, so it goes on where an expression fails for want of a result.

use std::collections::HashMap;

use proc_macro2::TokenStream;
use quote::quote;

use super::Function;
use super::code::{Code, Form};
use crate::syntax::Span;
use crate::typed::{Input, Local, ToolCall};

/// A value that reads several has the greatest of theirs.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::generate) enum Dependence {
    /// Literals and the clock.
    #[default]
    Constant,
    /// Parameters, answers, resources and items.
    Data,
    /// The result of a call.
    Call,
}

#[derive(Default)]
pub(super) struct Dependences {
    pub locals: HashMap<Local, Dependence>,
    /// Of top-level vars, and of the answers that a call gives or can skip.
    pub inputs: HashMap<Input, Dependence>,
    /// Of all the inputs that have been read.
    pub of_inputs: Dependence,
    /// Of what the body returns.
    pub of_answer: Dependence,
    /// Of the expression that is being written.
    current: Dependence,
}

impl Dependences {
    pub fn read_local(&mut self, local: Local) {
        self.current = self.current.max(self.locals.get(&local).copied().unwrap_or_default());
    }

    pub fn read_input(&mut self, input: &Input) {
        let read = self.inputs.get(input).copied().unwrap_or(match input {
            Input::Kept(..) => Dependence::Call,
            Input::Params | Input::Answer(_) => Dependence::Data,
            Input::Global(_) => Dependence::Constant,
        });
        (self.current, self.of_inputs) = (self.current.max(read), self.of_inputs.max(read));
    }

    pub fn raise(&mut self, local: Local, dependence: Dependence) {
        let known = self.locals.entry(local).or_default();
        *known = dependence.max(*known);
    }
}

impl Function<'_> {
    /// Those of the top level's vars, as sessions read them.
    pub fn exported_dependences(&self) -> HashMap<Input, Dependence> {
        let exports = self.context.plan.prelude.exports.iter().enumerate();
        exports
            .filter_map(|(place, local)| {
                Some((Input::Global(place), *self.dependences.locals.get(local)?))
            })
            .collect()
    }

    /// What the result of a call or a `run` depends on.
    pub(super) fn dependence_of(&self, call: &ToolCall) -> Dependence {
        let plan = call.plan.and_then(|file| self.context.project.plan(file));
        if plan.is_none_or(|plan| plan.makes_calls) { Dependence::Call } else { Dependence::Data }
    }

    /// Writes an expression, and tells what it depends on.
    pub(super) fn tracking<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> (T, Dependence) {
        let outer = std::mem::take(&mut self.dependences.current);
        let written = write(self);
        let own = self.dependences.current;
        self.dependences.current = own.max(outer);
        (written, own)
    }

    /// Writes an expression from which the local gets its value.
    pub(super) fn flowing_into<T>(
        &mut self,
        local: Local,
        write: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let (written, dependence) = self.tracking(write);
        self.dependences.raise(local, dependence);
        written
    }

    /// A call that can fail on what its arguments, which have just been written, got from a tool.
    pub(super) fn recoverable(&mut self, form: Form, call: TokenStream, span: Span) -> Code {
        let call = self.recovering(self.dependences.current, call, span);
        self.fallible(form, call, span)
    }

    /// The `Result`, with a dry run's recovery around it if it depends on a call.
    pub(super) fn recovering(
        &mut self,
        dependence: Dependence,
        result: TokenStream,
        span: Span,
    ) -> TokenStream {
        if dependence < Dependence::Call {
            return result;
        }
        let (warnings, line) = (self.warnings(), self.line(span));
        quote!(#warnings.recover(#result, #line))
    }

    /// Says, in a dry run, that a session does nothing for want of a call's result.
    pub(super) fn not_shown(&mut self, span: Span) -> TokenStream {
        let (warnings, line) = (self.warnings(), self.line(span));
        quote! { #warnings.session_not_shown(#line); }
    }
}
