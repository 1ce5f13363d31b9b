//! `Params` and `Output`: what a caller gives and gets.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use super::types::{head, left_out_when_none, serde_options};
use super::{Context, docs, names};
use crate::typed::{Field, Keywords, Origin, Output, Parameter, Type};

/// One parameter, with its Rust name.
struct Entry<'p> {
    name: &'p Ident,
    field: &'p Field,
    parameter: &'p Parameter,
}

impl Entry<'_> {
    /// The function that makes its default. With `@env`, the run picks between the two.
    fn default_function(&self) -> Option<Ident> {
        let applies = self.parameter.default.is_some() && self.parameter.env.is_none();
        applies.then(|| format_ident!("default_{}", names::unraw(self.name)))
    }
}

impl Context<'_> {
    pub(super) fn params(&self) -> TokenStream {
        let fields = self.types[self.plan.params].fields.iter().zip(self.fields(self.plan.params));
        let entries: Vec<Entry> = (fields.zip(&self.plan.parameters))
            .map(|((field, name), parameter)| Entry { name, field, parameter })
            .collect();
        let debug = entries.iter().any(|it| it.parameter.secret).then(|| hiding_debug(&entries));
        let derives = if debug.is_some() { quote!() } else { quote!(Debug,) };
        let head = head(derives, &described("The plan's parameters."));
        let fields = entries.iter().map(|entry| self.parameter(entry));
        let (record, constructor) = (self.record(self.plan.params), self.constructor(&entries));
        quote! {
            #head
            pub struct Params { #(#fields,)* }
            #record
            #constructor
            #debug
        }
    }

    fn parameter(&self, entry: &Entry) -> TokenStream {
        let mut field = entry.field.clone();
        if entry.parameter.env.is_some() {
            field.ty = field.ty.optional();
            let default = entry.parameter.default.clone();
            field.keywords.own.extend(default.map(|value| ("default".into(), value)));
        }
        let default = entry.default_function().map(|function| format!("Params::{function}"));
        self.field(&field, entry.name, default.map(|path| quote!(default = #path)))
    }

    fn constructor(&self, entries: &[Entry]) -> TokenStream {
        let (mut arguments, mut fields, mut defaults) = (Vec::new(), Vec::new(), Vec::new());
        for entry @ Entry { name, field, parameter } in entries {
            let ty = self.rust_type(&field.ty);
            fields.push(match (entry.default_function(), &parameter.default) {
                (Some(function), Some(default)) => {
                    let value = self.constant(default, &field.ty);
                    defaults.push(quote! { fn #function() -> #ty { #value } });
                    quote!(#name: Self::#function())
                }
                _ if parameter.env.is_some() => quote!(#name: None),
                _ if field.ty == Type::String => {
                    arguments.push(quote!(#name: impl Into<String>));
                    quote!(#name: #name.into())
                }
                _ => {
                    arguments.push(quote!(#name: #ty));
                    quote!(#name)
                }
            });
        }
        let default = (arguments.is_empty())
            .then(|| quote! { impl Default for Params { fn default() -> Self { Self::new() } } });
        quote! {
            impl Params {
                #[doc = " Takes the required parameters. The others start at their defaults."]
                pub fn new(#(#arguments),*) -> Self {
                    Self { #(#fields),* }
                }
                #(#defaults)*
            }
            #default
        }
    }

    pub(super) fn output(&self) -> TokenStream {
        let Some((_, ty)) = &self.plan.epilogue else {
            let (definition, record) = (
                self.answers(&format_ident!("Output")),
                self.plan.output.map(|id| self.record(id)),
            );
            return quote! { #definition #record };
        };
        let is_defined = ty.id().is_some_and(|id| {
            *self.types.origin(id) == Origin::Output && self.names.of(id).file == self.file
        });
        let ty = self.rust_type(ty);
        match is_defined {
            true => TokenStream::new(),
            false => quote! {
            #[doc = " What the plan gives."]
            pub type Output = #ty;
            },
        }
    }

    /// The object of all sessions, as a struct of this name.
    pub(super) fn answers(&self, name: &Ident) -> TokenStream {
        let head = head(quote!(Debug,), &described("What the plan gives."));
        let outputs = self.plan.outputs.iter().zip(&self.output_fields);
        let fields = outputs.map(|(output, name)| self.output_field(output, name));
        quote! {
            #head
            pub struct #name { #(#fields,)* }
        }
    }

    fn output_field(&self, output: &Output, name: &Ident) -> TokenStream {
        let session = output.session.map(|number| &self.plan.sessions[number]);
        let skippable = session.is_some_and(|session| session.skippable);
        let answering = session.filter(|_| !output.from_call);
        let ty = self.rust_type(&self.plan.output_type(output));
        let (doc, description) =
            docs::description(answering.and_then(|it| it.description.as_deref()));
        let serde = serde_options(name, &output.key, skippable.then(left_out_when_none));
        quote! { #doc #serde #description pub #name: #ty }
    }
}

fn described(text: &str) -> Keywords {
    Keywords { description: Some(text.into()), ..Keywords::default() }
}

/// A `Debug` that keeps `@secret` parameters out of logs.
fn hiding_debug(entries: &[Entry]) -> TokenStream {
    let fields = entries.iter().map(|Entry { name, parameter, .. }| {
        let label = names::unraw(name);
        let value = if parameter.secret { quote!("[secret]") } else { quote!(self.#name) };
        quote! { fields.field(#label, &#value); }
    });
    quote! {
        impl ::std::fmt::Debug for Params {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                let mut fields = f.debug_struct("Params");
                #(#fields)*
                fields.finish()
            }
        }
    }
}
