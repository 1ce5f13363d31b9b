//! `run`, and the function that joins the sessions in dependency order.

use std::collections::HashSet;

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::body::{Function, Signature};
use super::constants::count;
use super::{Context, docs};
use crate::typed::{Input, Session};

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
            let values: Vec<_> =
                inputs.iter().map(|it| session_argument(it, &names, &mut top)).collect();
            starts.push(start(number, session, &names, &values));
            read.extend(inputs);
            reads_clock |= clock;
        }
        functions.reverse();
        starts.reverse();

        let slots = &self.names.slots;
        let slot_types = sessions.iter().map(|session| self.slot_type(session));
        let output = self.take_output(&names);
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
                let mut slots = Box::<#slots>::default();
                let ready = &*slots;
                let mut sessions = run.schedule();
                #(#starts)*
                sessions.join().await?;
                slots.take_output(run)
            }

            #(#functions)*

            #[doc = " Where each session leaves its answer for those after it."]
            #[derive(Default)]
            struct #slots { #(#names: fml::Slot<#slot_types>,)* }

            impl #slots {
                fn take_output(&mut self, run: &fml::Run) -> fml::Result<Output> { #output }
            }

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

    /// Builds `Output` from the slots. Each `?` has a statement of its own: with hundreds of them
    /// in one expression, an optimised build takes many minutes.
    fn take_output(&self, names: &[Ident]) -> TokenStream {
        let (mut takes, mut fields) = (Vec::new(), Vec::new());
        for (output, field) in self.plan.outputs.iter().zip(&self.output_fields) {
            let key = &output.key;
            fields.push(match output.session {
                Some(number) if !output.from_call => {
                    let slot = &names[number];
                    takes.push(quote!(let #slot = self.#slot.take()?;));
                    if slot == field { quote!(#field) } else { quote!(#field: #slot) }
                }
                Some(number) if self.plan.sessions[number].skippable => {
                    quote!(#field: run.output_if_kept(#key))
                }
                _ => quote!(#field: run.output(#key)),
            });
        }
        quote! {
            #(#takes)*
            Ok(Output { #(#fields),* })
        }
    }
}

/// The value that `plan` passes for one argument of a session.
fn session_argument(input: &Input, names: &[Ident], top: &mut Function) -> TokenStream {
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

/// Schedules a session to run once its `after`s are over.
fn start(number: usize, session: &Session, names: &[Ident], values: &[TokenStream]) -> TokenStream {
    let (name, number) = (&names[number], count(number));
    let after = session.after.iter().map(|&earlier| &names[earlier]);
    let method = if session.skippable { quote!(add_skippable) } else { quote!(add) };
    quote! {
        sessions.#method(#number, &ready.#name, &[#(&ready.#after),*], |step| async move {
            #name(step, #(#values),*).await
        });
    }
}

fn session_doc(session: &Session) -> TokenStream {
    let fan_out = session.fan_out.as_ref();
    let fan_out = fan_out.map(|it| format!("Runs once for each of `{}`.", it.source.trim()));
    let paragraphs: Vec<String> = session.description.iter().cloned().chain(fan_out).collect();
    docs::doc(&paragraphs.join("\n\n"))
}
