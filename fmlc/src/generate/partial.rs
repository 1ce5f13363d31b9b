//! The module `partial`: the answers of `@stream` sessions as they grow, with every field optional.

use std::collections::{HashMap, HashSet};

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};

use super::names::Namespace;
use super::types::{left_out_when_none, serde_options};
use super::{Context, docs};
use crate::typed::{Session, StructId, Type, TypeId, UnionId};

/// Each declared type that a streamed answer holds, and its name here.
type Names = HashMap<TypeId, Ident>;

impl Context<'_> {
    /// The module's items; `None` if no session streams.
    pub(super) fn partial_answers(&self) -> Option<TokenStream> {
        let streamed: Vec<_> = self.plan.sessions.iter().filter_map(streamed_reply).collect();
        if streamed.is_empty() {
            return None;
        }
        let mut namespace = Namespace::types();
        let held = self.partial_names(streamed.iter().map(|it| it.1), &mut namespace);
        let names: Names = held.iter().cloned().collect();
        let definitions = held.iter().map(|(id, name)| match *id {
            TypeId::Struct(id) => self.partial_struct(id, name, &names),
            TypeId::Union(id) => self.partial_union(id, name, &names),
            TypeId::Enum(_) => {
                let whole = self.type_path(*id);
                let is_local = *name == whole.to_string();
                if is_local {
                    quote!(use super::types::#name;)
                } else {
                    quote!(use #whole as #name;)
                }
            }
        });
        let (update, head) = (namespace.add("Update"), head());
        let variants = Namespace::variants().add_all(streamed.iter().map(|it| &*it.0.name));
        let variants = streamed.iter().zip(variants).map(|((session, reply), variant)| {
            let item = session.fan_out.as_ref().map(|_| quote!(item: usize,));
            let (rename, ty) =
                (serde_options(&variant, &session.name, []), partial_type(reply, &names));
            quote! { #rename #variant { #item value: #ty } }
        });
        Some(quote! {
            #[doc = " Runs the plan as `run` does, and gives the answers of its `@stream` sessions as they grow."]
            pub fn stream(
                runtime: &::fml_runtime::Runtime,
                params: Params,
            ) -> (
                impl ::std::future::Future<Output = Result<Output, ::fml_runtime::Error>> + ::std::marker::Send + use<>,
                ::fml_runtime::Partials<#update>,
            ) {
                super::sessions::PLAN.stream(runtime, params)
            }

            #[doc = " All of one answer so far. A retry or a re-ask starts it again."]
            #head
            #[serde(tag = "session")]
            pub enum #update { #(#variants,)* }

            #(#definitions)*
        })
    }

    /// A type keeps the name that it has when it is whole.
    fn partial_names<'t>(
        &'t self,
        roots: impl Iterator<Item = &'t Type>,
        namespace: &mut Namespace,
    ) -> Vec<(TypeId, Ident)> {
        let mut pending: Vec<_> = roots.filter_map(|ty| ty.innermost().id()).collect();
        let (mut whole, mut seen) = (Vec::new(), HashSet::new());
        pending.reverse();
        while let Some(id) = pending.pop() {
            if !seen.insert(id) {
                continue;
            }
            let imported = self.names.in_file(self.file).imported.get(&id);
            whole.push((id, imported.unwrap_or(&self.names.of(id).name)));
            match id {
                TypeId::Struct(id) => {
                    pending.extend(
                        self.types[id].fields.iter().rev().filter_map(|it| it.ty.innermost().id()),
                    );
                }
                TypeId::Union(id) => {
                    pending.extend(self.types[id].members.iter().rev().copied().map(TypeId::Struct))
                }
                TypeId::Enum(_) => {}
            }
        }
        // What this file has in scope is named first, so that nothing else can hide it.
        whole.sort_by_cached_key(|(id, name)| self.type_path(*id).to_string() != name.to_string());
        whole.into_iter().map(|(id, name)| (id, namespace.claim(name.to_string()))).collect()
    }

    fn partial_struct(&self, id: StructId, name: &Ident, names: &Names) -> TokenStream {
        let fields = self.types[id].fields.iter().zip(self.fields(id)).map(|(field, name)| {
            let doc = docs::doc(field.keywords.description.as_deref().unwrap_or_default());
            let serde = serde_options(name, &field.name, [left_out_when_none()]);
            let ty = partial_type(field.ty.non_null(), names);
            let ty = if field.recursive { quote!(Box<#ty>) } else { ty };
            quote! { #doc #serde pub #name: Option<#ty> }
        });
        let head = head();
        quote! {
            #[derive(Default)]
            #head
            pub struct #name { #(#fields,)* }
        }
    }

    /// A member is published only with its tag, which no other member can read.
    fn partial_union(&self, id: UnionId, name: &Ident, names: &Names) -> TokenStream {
        let (variants, head) = (&self.names.of(TypeId::Union(id)).parts, head());
        let members =
            self.types[id].members.iter().map(|it| partial_type(&Type::Struct(*it), names));
        quote! {
            #head
            #[serde(untagged)]
            pub enum #name { #(#variants(#members),)* }
        }
    }
}

fn streamed_reply(session: &Session) -> Option<(&Session, &Type)> {
    let reply = session.answer.as_ref()?.reply.as_ref()?;
    session.settings.stream.map(|_| (session, &reply.ty))
}

fn head() -> TokenStream {
    quote! {
        #[derive(Debug, Clone, PartialEq, fml::Serialize, fml::Deserialize)]
        #[serde(crate = "fml::serde")]
    }
}

fn partial_type(ty: &Type, names: &Names) -> TokenStream {
    match ty {
        Type::Bool => quote!(bool),
        Type::Int => quote!(i64),
        Type::Float => quote!(f64),
        Type::String => quote!(String),
        _ if let Some(name) = ty.id().and_then(|id| names.get(&id)) => name.to_token_stream(),
        Type::List(element) => {
            let element = partial_type(element, names);
            quote!(Vec<#element>)
        }
        Type::Optional(present) => {
            let present = partial_type(present, names);
            quote!(Option<#present>)
        }
        _ => quote!(fml::Any),
    }
}
