//! A struct for each object in a schema, and an enum for each choice.

use std::collections::HashSet;

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};

use super::{Context, constants, docs, names};
use crate::typed::{EnumId, Field, Keywords, Origin, PARAMS, StructId, Type};

impl Context<'_> {
    /// The Rust type of something that a schema declares.
    pub(super) fn rust_type(&self, ty: &Type) -> TokenStream {
        match ty {
            Type::Bool => quote!(bool),
            Type::Int => quote!(i64),
            Type::Float => quote!(f64),
            Type::String => quote!(String),
            Type::Enum(id) => self.names.of_enum(*id).to_token_stream(),
            Type::Struct(id) => self.names.of_struct(*id).to_token_stream(),
            Type::List(element) => {
                let element = self.rust_type(element);
                quote!(Vec<#element>)
            }
            Type::Optional(present) => {
                let present = self.rust_type(present);
                quote!(Option<#present>)
            }
            _ => quote!(fml::Any),
        }
    }

    /// The path of the member that is spelt so.
    pub(super) fn member(&self, id: EnumId, spelling: &str) -> Option<TokenStream> {
        let place = self.plan.types[id].members.iter().position(|it| it.0 == spelling)?;
        let (name, member) = (self.names.of_enum(id), &self.names.members(id)[place]);
        Some(quote!(#name::#member))
    }

    /// The names of the types but `Output`, and the definitions of all of those but `Params`.
    pub(super) fn schema_types(&self) -> (Vec<&Ident>, TokenStream) {
        let types = &self.plan.types;
        // The lock also gives types to arguments and unused fields, which need no Rust.
        let (mut structs, mut enums) = (HashSet::new(), HashSet::new());
        let mut pending: Vec<&Type> = self
            .plan
            .calls()
            .filter_map(|(_, call)| Some(&call.result_type.as_ref()?.ty))
            .collect();
        while let Some(ty) = pending.pop() {
            match ty.innermost() {
                Type::Struct(id) if structs.insert(*id) => {
                    pending.extend(types[*id].fields.iter().map(|field| &field.ty))
                }
                Type::Enum(id) => drop(enums.insert(*id)),
                _ => {}
            }
        }
        let is_written = |origin: &Origin| !matches!(origin, Origin::Lock(_));
        let (mut names, mut definitions) = (vec![self.names.of_struct(PARAMS)], TokenStream::new());
        for id in (1..types.structs.len())
            .map(StructId)
            .filter(|id| is_written(&types[*id].origin) || structs.contains(id))
        {
            names.push(self.names.of_struct(id));
            definitions.extend(self.structure(id));
        }
        for id in (0..types.enums.len())
            .map(EnumId)
            .filter(|id| is_written(&types[*id].origin) || enums.contains(id))
        {
            names.push(self.names.of_enum(id));
            definitions.extend(self.enumeration(id));
        }
        (names, definitions)
    }

    fn structure(&self, id: StructId) -> TokenStream {
        let (declared, name) = (&self.plan.types[id], self.names.of_struct(id));
        let fields = declared.fields.iter().zip(self.names.fields(id));
        let fields = fields.map(|(field, name)| self.field(field, name, None));
        let (head, record) = (head(quote!(Debug,), &declared.keywords), self.record(id));
        quote! {
            #head
            pub struct #name { #(#fields,)* }
            #record
        }
    }

    /// Lets templates and expressions see the struct as a dynamic value.
    pub(super) fn record(&self, id: StructId) -> TokenStream {
        let (name, fields) = (self.names.of_struct(id), self.names.fields(id));
        let keys = self.plan.types[id].fields.iter().map(|field| &field.name);
        quote! { fml::record!(#name { #(#fields = #keys),* }); }
    }

    /// `more` is one more of serde's options.
    pub(super) fn field(
        &self,
        field: &Field,
        name: &Ident,
        more: Option<TokenStream>,
    ) -> TokenStream {
        let absent = field.ty.is_optional().then(left_out_when_none);
        let serde = serde_options(name, &field.name, absent.into_iter().chain(more));
        let (doc, description) = docs::description(field.keywords.description.as_deref());
        let keywords = schema_keywords(&field.keywords);
        let ty = match (field.recursive, self.rust_type(field.ty.non_null())) {
            (true, held) => quote!(Option<Box<#held>>),
            (false, _) => self.rust_type(&field.ty),
        };
        quote! { #doc #serde #description #keywords pub #name: #ty }
    }

    fn enumeration(&self, id: EnumId) -> TokenStream {
        let (declared, name) = (&self.plan.types[id], self.names.of_enum(id));
        let head = head(quote!(Debug, Copy, Eq, Hash,), &declared.keywords);
        let members = self.names.members(id);
        let spellings: Vec<&String> = declared.members.iter().map(|it| &it.0).collect();
        let renames = members.iter().zip(&spellings).map(|(it, key)| serde_options(it, key, []));
        quote! {
            #head
            pub enum #name { #(#renames #members,)* }
            fml::members!(#name { #(#members = #spellings),* });
        }
    }
}

/// The attributes of a type, with these derives beside those that every type has.
pub(super) fn head(derives: TokenStream, keywords: &Keywords) -> TokenStream {
    let (doc, description) = docs::description(keywords.description.as_deref());
    let keywords = schema_keywords(keywords);
    quote! {
        #doc
        #[derive(#derives Clone, PartialEq, fml::Serialize, fml::Deserialize, fml::JsonSchema)]
        #[serde(crate = "fml::serde")]
        #[schemars(crate = "fml::schemars")]
        #description
        #keywords
    }
}

pub(super) fn left_out_when_none() -> TokenStream {
    quote!(skip_serializing_if = "Option::is_none")
}

/// `#[serde(…)]` for what the plan calls `key`, if it needs any.
pub(super) fn serde_options(
    name: &Ident,
    key: &str,
    more: impl IntoIterator<Item = TokenStream>,
) -> Option<TokenStream> {
    let rename = (names::unraw(name) != key).then(|| quote!(rename = #key));
    let options: Vec<TokenStream> = rename.into_iter().chain(more).collect();
    (!options.is_empty()).then(|| quote!(#[serde(#(#options),*)]))
}

fn schema_keywords(keywords: &Keywords) -> TokenStream {
    let (keys, values) = (keywords.own.keys(), keywords.own.values().map(constants::json));
    let own = (!keywords.own.is_empty()).then(|| quote!(#[schemars(extend(#(#keys = #values),*))]));
    let (keys, values) = (keywords.items.keys(), keywords.items.values().map(constants::json));
    quote! { #own #(#[schemars(transform = fml::for_items(#keys, #values))])* }
}
