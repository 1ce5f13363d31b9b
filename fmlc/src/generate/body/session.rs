//! A session as an `async fn` whose arguments are the values that it reads.

use std::collections::HashMap;

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::Function;
use super::code::{Code, Form, Precedence};
use super::dependence::Dependence;
use crate::typed::{Body, FanOut, Input, Session, Statement, ToolCall, Type};

/// The parts of a session's function.
pub(in crate::generate) struct Signature {
    pub arguments: Vec<TokenStream>,
    /// The first of `arguments`. The others are the slots of its kept results, in the calls' order.
    pub inputs: Vec<Input>,
    pub body: TokenStream,
    /// Whether it reads the clock.
    pub clock: bool,
    /// Whether its body reads no run-time data from outside itself.
    pub is_constant: bool,
}

/// A call whose result outlasts the session, and the argument that is its slot.
type Kept<'p> = (&'p ToolCall, Ident);

impl Function<'_> {
    /// The session of this number, as called from the top level. Its answer is added to `dependences`
    /// if a call decides whether, or how often, it runs.
    pub fn session(
        &self,
        number: usize,
        dependences: &mut HashMap<Input, Dependence>,
    ) -> Signature {
        let session = &self.context.plan.sessions[number];
        let mut function = Function::new(self.context, &session.body, Some(self));
        function.reply = session.answer.as_ref().and_then(|it| Some(it.reply.as_ref()?.ty.clone()));
        function.binds_answer = session.repeat.is_some()
            || matches!(session.body.statements.last(), Some(Statement::Return(_)));
        function.dependences.inputs = std::mem::take(dependences);
        let kept = session.body.calls().filter(|call| call.kept.is_some());
        let kept: Vec<Kept> = kept
            .map(|call| {
                (call, function.names.add(&format!("{} slot", session.body.locals[call.result.0])))
            })
            .collect();

        let mut gates = TokenStream::new();
        for gate in &session.gates {
            let (is_closed, dependence) =
                function.tracking(|it| it.test(gate, false).operand(Precedence::Or));
            let is_from_call = dependence == Dependence::Call;
            let note = is_from_call.then(|| function.not_shown(gate.span));
            function
                .dependences
                .inputs
                .extend(is_from_call.then_some((Input::Answer(number), dependence)));
            gates.extend(quote! { if #is_closed { #note return step.skip(); } });
        }
        // A gate puts nothing into a request.
        function.dependences.of_inputs = Dependence::Constant;
        let work = match &session.fan_out {
            Some(fan_out) => function.fan_out(number, fan_out, &kept),
            None => {
                let run = function.one_run(
                    session,
                    session.skippable,
                    &kept,
                    |_, slot, result| quote! { #slot.fill(#result); },
                );
                quote! { let mut chat = step.chat(); #run }
            }
        };
        *dependences = std::mem::take(&mut function.dependences.inputs);
        if function.dependences.of_answer == Dependence::Call {
            dependences.insert(Input::Answer(number), Dependence::Call);
        }

        let now = function.reads_clock.then(|| quote! { let now = step.now(); });
        let warnings = function.warns.then(|| quote! { let warnings = step.warnings(); });
        let slots = kept.iter().map(|(call, slot)| {
            let ty = self.context.rust_type(&call.kept_type(Some(session)));
            quote!(#slot: &fml::Slot<#ty>)
        });
        Signature {
            arguments: function
                .inputs
                .values()
                .map(|input| self.argument_for(input))
                .chain(slots)
                .collect(),
            inputs: function.inputs.into_keys().collect(),
            body: quote! { #now #warnings #gates #work },
            clock: function.reads_clock,
            is_constant: session.fan_out.is_none()
                && function.dependences.of_inputs == Dependence::Constant,
        }
    }

    /// The top-level `return`, as called from the top level.
    pub fn epilogue(&self, body: &Body, dependences: HashMap<Input, Dependence>) -> Signature {
        let mut function = Function::new(self.context, body, Some(self));
        function.dependences.inputs = dependences;
        let statements = function.statements();
        let now = function.reads_clock.then(|| quote! { let now = run.now(); });
        let warnings = function.warns.then(|| quote! { let warnings = run.warnings(); });
        Signature {
            arguments: function.inputs.values().map(|input| self.argument_for(input)).collect(),
            inputs: function.inputs.into_keys().collect(),
            body: quote! { #now #warnings #statements Ok(answer) },
            clock: function.reads_clock,
            is_constant: false,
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
            Form::View(ty) => {
                let ty = data(ty);
                quote!(&fml::View<'_, #ty>)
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
    /// `keep` writes the statement that stores a result once the run has succeeded.
    fn one_run(
        &mut self,
        session: &Session,
        skippable: bool,
        kept: &[Kept],
        keep: impl Fn(&ToolCall, &Ident, TokenStream) -> TokenStream,
    ) -> TokenStream {
        let keeps = |this: &mut Self| -> TokenStream {
            let keep = |(call, place): &Kept| {
                let result = this.read(call.result);
                keep(call, place, quote!(#result.clone()))
            };
            kept.iter().map(keep).collect()
        };
        if let Some(answer) = session.answer.as_ref().filter(|_| self.binds_answer) {
            let result = if skippable && !answer.element.is_optional() {
                quote!(Ok(Some(answer)))
            } else {
                quote!(Ok(answer))
            };
            if let Some(repeat) = &session.repeat {
                return self.repeat(repeat, &answer.element, |this| (keeps(this), result));
            }
            let (statements, keeps) = (self.statements(), keeps(self));
            return quote! { #statements #keeps #result };
        }
        let (statements, keeps) = (self.statements(), keeps(self));
        let on_answer = (!kept.is_empty()).then(|| quote!(.inspect(|_| { #keeps })));
        match &self.reply {
            Some(reply) if skippable && !reply.is_optional() => {
                quote! { #statements #on_answer.map(Some) }
            }
            Some(_) => quote! { #statements #on_answer },
            None if skippable => quote! { #statements #keeps Ok(Some(())) },
            None => quote! { #statements #keeps Ok(()) },
        }
    }

    fn fan_out(&mut self, number: usize, fan_out: &FanOut, kept: &[Kept]) -> TokenStream {
        let session = &self.context.plan.sessions[number];
        let (list, dependence) =
            self.tracking(|this| this.expression(&fan_out.items).unwrapped().borrowed());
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
        self.dependences.raise(fan_out.element, dependence.max(Dependence::Data));
        self.dependences.raise(fan_out.index, Dependence::Data);
        let note = (dependence == Dependence::Call).then(|| {
            self.dependences.inputs.insert(Input::Answer(number), dependence);
            let note = self.not_shown(fan_out.items.span);
            quote! { if <[_]>::is_empty(#items) { #note } }
        });
        let per_item: Vec<Kept> = kept
            .iter()
            .map(|(call, _)| {
                (*call, self.names.add(&format!("each {}", session.body.locals[call.result.0])))
            })
            .collect();
        let run = self.one_run(session, skips_items, &per_item, |call, list, result| {
            match skips_items && call.result_type.as_ref().is_some_and(|it| !it.ty.is_optional()) {
                true => quote! { #list.put(&chat, Some(#result)); },
                false => quote! { #list.put(&chat, #result); },
            }
        });
        let index =
            self.used.contains(&fan_out.index).then(|| quote! { let #index = chat.index(); });
        let element = self.pattern(fan_out.element);
        let each = if skips_items { quote!(each_or_skip) } else { quote!(each) };
        let lists = per_item.iter().map(|(_, list)| list);
        let fills = kept.iter().zip(lists.clone()).map(|((call, slot), list)| {
            let take =
                if skips_items { quote!(take_padded(results.len())) } else { quote!(take()) };
            let into_any = call.result_type.is_none().then(|| quote!(.into()));
            quote! { #slot.fill(#list.#take #into_any); }
        });
        let on_results = (!kept.is_empty()).then(|| quote!(.inspect(|results| { #(#fills)* })));
        let some = session.skippable.then(|| quote!(.map(Some)));
        quote! {
            #binding
            #note
            #(let #lists = &fml::PerItem::default();)*
            let results = step.#each(#items, |mut chat, #element| async move { #index #run });
            results.await #on_results #some
        }
    }
}
