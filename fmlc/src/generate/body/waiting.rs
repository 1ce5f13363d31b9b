//! A call's `approve` and `once`.

use std::collections::HashSet;

use proc_macro2::TokenStream;
use quote::quote;

use super::Function;
use super::code::{Code, Form};
use crate::typed::{Expr, Statement, ToolCall, Type};

impl Function<'_> {
    /// The call's `arguments`, with what must hold before it is made.
    pub(super) fn with_guards(&mut self, call: &ToolCall, arguments: TokenStream) -> TokenStream {
        if call.approve.is_none() && call.once.is_none() {
            return arguments;
        }
        let approve = call.approve.as_ref().map_or(quote!(false), |it| self.approval(it));
        let once = call.once.as_ref().map_or(quote!(None), |key| {
            let or_fail = self.or_fail(key.span);
            let key = self.value(key).then(Form::Value, quote!(.to_any() #or_fail));
            quote!(Some(#key))
        });
        quote!(fml::guarded(#arguments, #approve, #once))
    }

    /// A value that is ordered or taken as a condition. Within an `approve`, a null here is noted.
    pub(super) fn watched(&self, value: Code) -> Code {
        if self.approval_reads.is_none() {
            return value;
        }
        let value = value.value();
        Code::new(Form::Value, quote!(approval.watch(#value)))
    }

    /// The `set`s that the condition rests on are evaluated again, for the nulls that they met.
    fn approval(&mut self, condition: &Expr) -> TokenStream {
        self.approval_reads = Some(HashSet::new());
        let holds = self.test(condition, true);
        let mut sets = Vec::new();
        for statement in self.body.statements.iter().rev() {
            if let Statement::Set(local, value) = statement
                && value.ty == Type::Bool
                && self.approval_reads.as_ref().is_some_and(|reads| reads.contains(local))
            {
                sets.push(self.expression(value));
            }
        }
        self.approval_reads = None;
        quote!({
            let approval = &fml::Approval::default();
            #(let _ = #sets;)*
            approval.is_needed(#holds)
        })
    }
}
