//! `run`, and the function that joins the sessions in dependency order.

use std::collections::HashSet;

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::body::{Function, Signature};
use super::constants::count;
use super::{Context, docs};
use crate::typed::{Input, Output, Session};

impl Context<'_> {
    /// The items of the `sessions` module.
    pub(super) fn wiring(&self) -> TokenStream {
        let sessions = &self.plan.sessions;
        let mut top = Function::top_level(self);
        let names = top.names.add_all(sessions.iter().map(|session| session.name.as_str()));
        let prelude = top.prelude();

        // Last first, so that a session knows which of its call results a later one reads.
        let mut read = HashSet::new();
        let mut reads_clock = top.reads_clock;
        let (mut functions, mut starts) = (Vec::new(), Vec::new());
        for number in (0..sessions.len()).rev() {
            let Signature { arguments, inputs, body, clock } = top.session(number, &read);
            let (name, session) = (&names[number], &sessions[number]);
            let (doc, ty) = (session_doc(session), self.slot_type(session));
            functions.push(quote! {
                #doc
                async fn #name(step: fml::Step<'_>, #(#arguments),*) -> fml::Result<#ty> { #body }
            });
            let values: Vec<_> = inputs.iter().map(|it| supply(it, &names, &mut top)).collect();
            starts.push(start(number, session, &names, &values));
            read.extend(inputs);
            reads_clock |= clock;
        }
        functions.reverse();
        starts.reverse();

        let slots = &self.names.slots;
        let slot_types = sessions.iter().map(|session| self.slot_type(session));
        let fields = &self.output_fields;
        let outputs = self.plan.outputs.iter().map(|output| self.collect(output, &names));
        let outline = self.outline(reads_clock);
        quote! {
            #[doc = " Runs the plan. Dropping the future cancels the run."]
            pub async fn run(
                runtime: &::fml_runtime::Runtime,
                params: Params,
            ) -> Result<Output, ::fml_runtime::Error> {
                PLAN.run(runtime, params).await
            }

            async fn plan(run: &fml::Run, params: &Params) -> fml::Result<Output> {
                #prelude
                let slots = Box::<#slots>::default();
                let ready = &*slots;
                let sessions = Vec::from([#(#starts),*]);
                run.join(sessions).await?;
                Ok(Output { #(#fields: #outputs),* })
            }

            #(#functions)*

            #[doc = " Where each session leaves its answer for those after it."]
            #[derive(Default)]
            struct #slots { #(#names: fml::Slot<#slot_types>,)* }

            pub(super) static PLAN: fml::Plan<Params, Output> =
                fml::Plan::new(&OUTLINE, |run, params| Box::pin(plan(run, params)));

            #outline
        }
    }

    fn slot_type(&self, session: &Session) -> TokenStream {
        if let Some(answer) = &session.answer {
            return self.rust_type(&answer.output.clone().optional_if(session.skippable));
        }
        let done = match (&session.fan_out, session.settings.skip_on_error) {
            (Some(_), true) => quote!(Vec<Option<()>>),
            (Some(_), false) => quote!(Vec<()>),
            (None, _) => quote!(()),
        };
        if session.skippable { quote!(Option<#done>) } else { done }
    }

    /// The value of one field of `Output`.
    fn collect(&self, output: &Output, names: &[Ident]) -> TokenStream {
        let key = &output.key;
        match output.session {
            Some(number) if !output.from_call => {
                let slot = &names[number];
                quote!(slots.#slot.take()?)
            }
            Some(number) if self.plan.sessions[number].skippable => {
                quote!(run.output_if_kept(#key))
            }
            _ => quote!(run.output(#key)),
        }
    }
}

/// The value that `plan` passes for one argument of a session.
fn supply(input: &Input, names: &[Ident], top: &mut Function) -> TokenStream {
    match input {
        Input::Answer(number) => {
            let slot = &names[*number];
            quote!(ready.#slot.get()?)
        }
        Input::Kept(number, key) => {
            let number = count(*number);
            quote!(run.kept(#number, #key))
        }
        Input::Params | Input::Global(_) => top.input(input).tokens(),
    }
}

/// The future that waits for a session's `after`s and then runs it.
fn start(number: usize, session: &Session, names: &[Ident], values: &[TokenStream]) -> TokenStream {
    let (name, number) = (&names[number], count(number));
    let after = session.after.iter().map(|&earlier| &names[earlier]);
    let method = if session.skippable { quote!(session_or_skip) } else { quote!(session) };
    quote! {
        run.#method(#number, &ready.#name, &[#(&ready.#after),*], |step| async move {
            #name(step, #(#values),*).await
        })
    }
}

fn session_doc(session: &Session) -> TokenStream {
    let fan_out = session.fan_out.as_ref();
    let fan_out = fan_out.map(|it| format!("Runs once for each of `{}`.", it.source.trim()));
    let paragraphs: Vec<String> = session.description.iter().cloned().chain(fan_out).collect();
    docs::doc(&paragraphs.join("\n\n"))
}
