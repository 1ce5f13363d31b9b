//! The two bodies of a test. They read JSON, so a test adds no type to its plan.

use proc_macro2::TokenStream;
use quote::quote;

use super::Function;
use super::code::{Code, Form, Precedence};
use super::dependence::Dependence;
use crate::generate::Context;
use crate::syntax::Span;
use crate::typed::{Argument, Body, Expr, Kind, Test, Type};

impl<'f> Function<'f> {
    /// The statements that give a test's inputs, and read `run` and `subject`.
    pub fn test_inputs(context: &'f Context<'f>, test: &'f Test) -> TokenStream {
        let mut function = Self::in_test(context, &test.preparation);
        let statements = function.statements();
        let or_fail = function.or_fail(test.span);
        let inputs = function.value(&test.inputs).then(Form::Value, quote!(.to_any() #or_fail));
        let now = function.reads_clock.then(|| quote! { let now = run.now(); });
        let warnings = function.warns.then(|| quote! { let warnings = run.warnings(); });
        quote! { #now #warnings #statements let inputs = #inputs; Ok(inputs) }
    }

    /// The statements that check a run, and add to `failures`; and whether they read the clock.
    pub fn test_checks(context: &'f Context<'f>, test: &'f Test) -> (TokenStream, bool) {
        let mut function = Self::in_test(context, &test.checks);
        (function.prelude(), function.reads_clock)
    }

    fn in_test(context: &'f Context<'f>, body: &'f Body) -> Self {
        let mut function = Self::new(context, body, None);
        function.names.add_all(["subject", "failures"]);
        for (local, place) in [
            (Test::CASE, quote!(subject.case)),
            (Test::PARAMS, quote!(subject.params)),
            (Test::CONTEXT, quote!(subject.context)),
            (Test::OUTPUT, quote!(subject.output)),
        ] {
            function.locals.insert(local, Code::new(Form::Place(Type::Any), place));
            function.dependences.raise(local, Dependence::Data);
        }
        function
    }

    /// The operands are evaluated again for a failure. One that a guard had covered may fail then,
    /// and is left out.
    pub(super) fn assertion(&mut self, condition: &Expr, span: Span) -> TokenStream {
        let fails = self.test(condition, false).operand(Precedence::Or);
        let text = |span: Span| self.context.sources.text().get(span.start..span.end);
        let source = format!("assert {}", text(span).unwrap_or_default());
        let mut operands = Vec::new();
        add_operands(condition, &mut operands);
        let operands: Vec<_> =
            operands.iter().filter_map(|it| Some((text(it.span)?, it))).collect();
        let values = operands.into_iter().map(|(text, operand)| {
            let or_fail = self.or_fail(operand.span);
            let value = self.value(operand).then(Form::Value, quote!(.to_any() #or_fail));
            quote!(.with(#text, || { let value = #value; Ok(value) }))
        });
        let (values, line): (Vec<_>, _) = (values.collect(), self.line(span));
        quote! { if #fails { failures.push(fml::FailedAssertion::new(#line, #source) #(#values)*); } }
    }
}

/// The values that a condition rests on, but for literals, which its source shows.
fn add_operands<'e>(condition: &'e Expr, operands: &mut Vec<&'e Expr>) {
    let mut add = |value: &'e Expr| operands.extend(value.constant().is_none().then_some(value));
    match &condition.kind {
        Kind::Not(inner) | Kind::Condition(inner) => add_operands(inner, operands),
        Kind::And(parts) | Kind::Or(parts) => {
            parts.iter().for_each(|it| add_operands(it, operands))
        }
        Kind::Equal(left, right) | Kind::Compare(_, _, left, right) => {
            add(left);
            add(right);
        }
        Kind::Matches(text, _) => add(text),
        Kind::Call(call) if call.is_test => {
            for argument in &call.arguments {
                if let Argument::Required(value) = argument {
                    add(value);
                }
            }
        }
        // A verdict's neighbours, such as its reason, say more than `false` does.
        Kind::Field(of, _) if of.kind != Kind::Local(Test::CASE) => add(of),
        _ => add(condition),
    }
}
