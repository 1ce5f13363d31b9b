//! A session as an `async fn` whose arguments are the values that it reads.

use std::collections::HashSet;

use proc_macro2::TokenStream;
use quote::quote;

use super::Function;
use super::code::{Code, Form, Precedence};
use crate::typed::{FanOut, Input, Session, Type};

/// The parts of a session's function.
pub(in crate::generate) struct Signature {
    pub arguments: Vec<TokenStream>,
    /// Parallel to `arguments`.
    pub inputs: Vec<Input>,
    pub body: TokenStream,
    /// Whether it reads the clock.
    pub clock: bool,
}

impl Function<'_> {
    /// The session of this number, as called from the top level. `read` is what later ones read.
    pub fn session(&self, number: usize, read: &HashSet<Input>) -> Signature {
        let session = &self.context.plan.sessions[number];
        let mut function = Function::new(self.context, &session.body, Some(self));
        function.reply = session.answer.as_ref().map(|answer| answer.reply.clone());
        let is_read = |key: &str| read.contains(&Input::Kept(number, key.into()));
        let gates = session.gates.iter().map(|gate| {
            let is_closed = function.test(gate, false).operand(Precedence::Or);
            quote! { if #is_closed { return step.skip(); } }
        });
        let gates: TokenStream = gates.collect();
        let work = match &session.fan_out {
            Some(fan_out) => function.fan_out(session, fan_out, is_read),
            None => {
                let run = function.one_run(session.skippable, is_read);
                quote! { let mut chat = step.chat(); #run }
            }
        };
        let now = function.reads_clock.then(|| quote! { let now = step.now(); });
        Signature {
            arguments: function.inputs.values().map(|input| self.argument_for(input)).collect(),
            inputs: function.inputs.into_keys().collect(),
            body: quote! { #now #gates #work },
            clock: function.reads_clock,
        }
    }

    fn argument_for(&self, input: &Code) -> TokenStream {
        let data = |ty| self.context.rust_type(ty);
        let ty = match &input.form {
            Form::Place(ty) | Form::Ref(ty) => {
                let ty = data(ty);
                quote!(&#ty)
            }
            Form::OptionRef(ty) => {
                let ty = data(ty);
                quote!(Option<&#ty>)
            }
            Form::Bool => quote!(bool),
            Form::Int => quote!(i64),
            Form::Float => quote!(f64),
            Form::Str | Form::Text | Form::Display => quote!(&str),
            Form::Value | Form::ValueVar => quote!(&fml::Value<'_>),
        };
        quote!(#input: #ty)
    }

    /// One run of the body. If it can be skipped, it gives an `Option`, but never one in another.
    fn one_run(&mut self, skippable: bool, is_read: impl Fn(&str) -> bool) -> TokenStream {
        let statements = self.statements(is_read);
        match &self.reply {
            Some(reply) if skippable && !reply.is_optional() => quote! { #statements.map(Some) },
            Some(_) => statements,
            None if skippable => quote! { #statements Ok(Some(())) },
            None => quote! { #statements Ok(()) },
        }
    }

    fn fan_out(
        &mut self,
        session: &Session,
        fan_out: &FanOut,
        is_read: impl Fn(&str) -> bool,
    ) -> TokenStream {
        let list = self.expression(&fan_out.items).unwrapped().borrowed();
        let (binding, items, form) = match &list.form {
            Form::Ref(Type::List(element)) => {
                (None, quote!(#list), Form::Ref(Type::clone(element)))
            }
            Form::OptionRef(Type::List(element)) => {
                let items = list.then(Form::Value, quote!(.map(Vec::as_slice).unwrap_or_default()));
                (
                    Some(quote! { let items = #items; }),
                    quote!(items),
                    Form::Ref(Type::clone(element)),
                )
            }
            _ => {
                let (list, or_fail) = (list.value(), self.or_fail(fan_out.items.span));
                (
                    Some(quote! { let items = fml::items(#list) #or_fail; }),
                    quote!(&items),
                    Form::ValueVar,
                )
            }
        };
        self.declare(fan_out.element, form);
        let index = self.declare(fan_out.index, Form::Int);
        let skips_items = session.settings.skip_on_error;
        let run = self.one_run(skips_items, is_read);
        let index =
            self.used.contains(&fan_out.index).then(|| quote! { let #index = chat.index(); });
        let element = self.pattern(fan_out.element);
        let each = if skips_items { quote!(each_or_skip) } else { quote!(each) };
        let some = session.skippable.then(|| quote!(.map(Some)));
        quote! {
            #binding
            let results = step.#each(#items, |mut chat, #element| async move { #index #run });
            results.await #some
        }
    }
}
