//! `run`, and the function that joins the sessions in dependency order.

use std::collections::BTreeMap;

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::body::{Function, Signature};
use super::constants::count;
use super::{Context, docs};
use crate::typed::{Destination, Input, Session, Type};

/// The slot of each call result that outlasts its body, by session and key.
type ResultSlots<'p> = BTreeMap<(Option<usize>, &'p Destination), Ident>;

impl Context<'_> {
    /// The items of the `sessions` module.
    pub(super) fn wiring(&self) -> TokenStream {
        let sessions = &self.plan.sessions;
        let mut top = Function::top_level(self);
        let names = top.names.add_all(sessions.iter().map(|session| session.name.as_str()));
        let result_slots = self.name_result_slots(&mut top);
        let prelude = top.prelude();

        let mut dependences = top.exported_dependences();
        let mut readers: BTreeMap<Input, Vec<usize>> = BTreeMap::new();
        let mut reads_clock = top.reads_clock;
        let (mut functions, mut starts, mut constant) = (Vec::new(), Vec::new(), Vec::new());
        for (number, (name, session)) in names.iter().zip(sessions).enumerate() {
            let Signature { arguments, inputs, body, clock, is_constant } =
                top.session(number, &mut dependences);
            let (doc, ty) = (session_doc(session), self.slot_type(session));
            functions.push(quote! {
                #doc
                async fn #name(step: fml::Step<'_>, #(#arguments),*) -> fml::Result<#ty> { #body }
            });
            let mut values: Vec<_> = inputs
                .iter()
                .map(|it| self.session_argument(it, &names, &result_slots, &mut top))
                .collect();
            let filled = session
                .body
                .calls()
                .filter_map(|it| result_slots.get(&(Some(number), it.kept.as_ref()?)));
            values.extend(filled.map(|slot| quote!(&ready.#slot)));
            starts.push(start(number, session, &names, &values));
            inputs.into_iter().for_each(|input| readers.entry(input).or_default().push(number));
            reads_clock |= clock;
            constant.push(is_constant);
        }
        let (end, ending) = match &self.plan.epilogue {
            Some((body, _)) => {
                let Signature { arguments, inputs, body, clock, .. } =
                    top.epilogue(body, dependences);
                let values: Vec<_> = inputs
                    .iter()
                    .map(|it| self.session_argument(it, &names, &result_slots, &mut top))
                    .collect();
                inputs
                    .into_iter()
                    .for_each(|input| readers.entry(input).or_default().push(sessions.len()));
                reads_clock |= clock;
                let answers = self.answers(&self.names.in_file(self.file).answers);
                let ending = quote! {
                #[doc = " The plan's `return`."]
                fn output(run: &fml::Run, #(#arguments),*) -> fml::Result<Output> { #body }
                #answers
                };
                (quote! { sessions.join_with(|| output(run, #(#values),*)).await }, ending)
            }
            None => {
                let (slots, output) =
                    (&self.names.in_file(self.file).slots, self.take_output(&names, &result_slots));
                let ending = quote! {
                impl #slots {
                fn take_output(&mut self) -> fml::Result<Output> { #output }
                }
                };
                (quote! { sessions.join().await?; slots.take_output() }, ending)
            }
        };
        let results = result_slots
            .iter()
            .map(|(&place, slot)| self.register_result(place, slot, &readers, &mut top));
        let results: Vec<_> = results.collect();
        let result_types = result_slots
            .keys()
            .map(|(session, key)| self.rust_type(&self.kept_type(*session, key)));
        let result_names = result_slots.values();

        let slots = &self.names.in_file(self.file).slots;
        let slot_types = sessions.iter().map(|session| self.slot_type(session));
        let visibility = if self.is_root { quote!(pub(super)) } else { quote!(pub(crate)) };
        let outline = self.outline(reads_clock, &constant);
        quote! {
            #[doc = " Runs the plan. Dropping the future cancels the run."]
            pub async fn run(
                runtime: &::fml_runtime::Runtime,
                params: Params,
            ) -> Result<Output, ::fml_runtime::Error> {
                PLAN.run(runtime, params).await
            }

            #[doc = " Finds the plan's models, tools and files, as a run does before its first request."]
            pub async fn check(runtime: &::fml_runtime::Runtime) -> Result<(), ::fml_runtime::Error> {
                PLAN.check(runtime).await
            }

            async fn plan(run: &fml::Run, params: &Params) -> fml::Result<Output> {
                #prelude
                let mut slots = Box::<#slots>::default();
                let ready = &*slots;
                let mut sessions = run.schedule();
                #(#results)*
                #(#starts)*
                #end
            }

            #(#functions)*

            #[doc = " Where each session leaves its answer for those after it."]
            #[derive(Default)]
            struct #slots { #(#names: fml::Slot<#slot_types>,)* #(#result_names: fml::Slot<#result_types>,)* }

            #ending

            #visibility static PLAN: fml::Plan<Params, Output> =
                fml::Plan::new(&OUTLINE, |run, params| Box::pin(plan(run, params)));

            #outline
        }
    }

    fn name_result_slots(&self, top: &mut Function) -> ResultSlots<'_> {
        let slots = self.plan.calls().filter_map(|(session, call)| {
            let owner = session.map_or("", |number| &self.plan.sessions[number].name);
            let name = &self.plan.body(session).locals[call.result.0];
            Some(((session, call.kept.as_ref()?), top.names.add(&format!("{owner} {name} slot"))))
        });
        slots.collect()
    }

    /// The type in the slot of a call's result.
    pub(super) fn kept_type(&self, session: Option<usize>, key: &Destination) -> Type {
        let owner = session.map(|number| &self.plan.sessions[number]);
        self.kept.get(&(session, key)).map_or(Type::Any, |call| call.kept_type(owner))
    }

    /// Tells the scheduler of a result's slot, for `--given` and for the outputs of a failed run.
    fn register_result(
        &self,
        (session, key): (Option<usize>, &Destination),
        slot: &Ident,
        readers: &BTreeMap<Input, Vec<usize>>,
        top: &mut Function,
    ) -> TokenStream {
        let name = key.name();
        let Some(number) = session else {
            let result = self.kept.get(&(None, key)).map(|call| top.read(call.result));
            return quote! { ready.#slot.fill(#result.clone()); sessions.add_output(#name, &ready.#slot); };
        };
        if key.as_output().is_some() {
            return quote! { sessions.add_output(#name, &ready.#slot); };
        }
        let readers = readers.get(&Input::Kept(number, key.clone())).into_iter().flatten();
        let (number, readers) = (count(number), readers.copied().map(count));
        quote! { sessions.add_var(#number, #name, &ready.#slot, &[#(#readers),*]); }
    }

    /// The value that `plan` passes for one argument of a session.
    fn session_argument(
        &self,
        input: &Input,
        names: &[Ident],
        result_slots: &ResultSlots,
        top: &mut Function,
    ) -> TokenStream {
        match input {
            Input::Answer(number) => {
                let slot = &names[*number];
                quote!(ready.#slot.get()?)
            }
            Input::Kept(number, key) => {
                let slot = result_slots.get(&(Some(*number), key));
                match (self.plan.sessions[*number].skippable, self.kept_type(Some(*number), key)) {
                    (false, _) => quote!(ready.#slot.get()?),
                    (true, Type::Optional(_)) => {
                        quote!(ready.#slot.get().ok().and_then(Option::as_ref))
                    }
                    (true, _) => quote!(ready.#slot.get().ok()),
                }
            }
            Input::Params | Input::Global(_) => top.input(input).tokens(),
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
    fn take_output(&self, names: &[Ident], result_slots: &ResultSlots) -> TokenStream {
        let (mut takes, mut fields) = (Vec::new(), Vec::new());
        for (output, field) in self.plan.outputs.iter().zip(&self.output_fields) {
            let key = Destination::output(&output.key);
            let result = result_slots.get(&(output.session, &key)).filter(|_| output.from_call);
            let Some(slot) = result.or(output.session.map(|number| &names[number])) else {
                continue;
            };
            // The slot of a skipped session's call stays empty.
            let may_be_empty = output.from_call
                && output.session.is_some_and(|it| self.plan.sessions[it].skippable);
            takes.push(match may_be_empty {
                true if self.kept_type(output.session, &key).is_optional() => {
                    quote!(let #slot = self.#slot.take().ok().flatten();)
                }
                true => quote!(let #slot = self.#slot.take().ok();),
                false => quote!(let #slot = self.#slot.take()?;),
            });
            fields.push(if slot == field { quote!(#field) } else { quote!(#field: #slot) });
        }
        quote! { #(#takes)* Ok(Output { #(#fields),* }) }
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
    let repeat = session.repeat.as_ref().map(|it| {
        format!("Repeats until `{}`, for at most `{}` rounds.", it.source[0], it.source[1])
    });
    let paragraphs: Vec<String> =
        session.description.iter().cloned().chain(fan_out).chain(repeat).collect();
    docs::doc(&paragraphs.join("\n\n"))
}
