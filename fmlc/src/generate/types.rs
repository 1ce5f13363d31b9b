//! A struct for each object in a schema, and an enum for each choice and each union.

use std::collections::HashSet;

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};

use super::type_names::Named;
use super::{Context, constants, docs, names};
use crate::typed::{EnumId, Field, Keywords, Origin, StructId, Type, TypeId, UnionId, types_in};

impl Context<'_> {
    /// The Rust type of something that a schema declares.
    pub(super) fn rust_type(&self, ty: &Type) -> TokenStream {
        match ty {
            Type::Bool => quote!(bool),
            Type::Int => quote!(i64),
            Type::Float => quote!(f64),
            Type::String => quote!(String),
            _ if let Some(id) = ty.id() => self.type_path(id),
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

    /// What this module calls a declared type.
    pub(super) fn type_path(&self, id: TypeId) -> TokenStream {
        let Named { file, name, .. } = self.names.of(id);
        match self.names.in_file(self.file).imported.get(&id) {
            Some(local) => local.to_token_stream(),
            None if *self.types.origin(id) == Origin::File => quote!(fml::File),
            None if *file == self.file => name.to_token_stream(),
            None => {
                let module = self.path_to(*file);
                quote!(#module::#name)
            }
        }
    }

    pub(super) fn fields(&self, id: StructId) -> &[Ident] {
        &self.names.of(TypeId::Struct(id)).parts
    }

    /// The path of a union's variant.
    pub(super) fn variant(&self, id: UnionId, member: StructId) -> Option<TokenStream> {
        let place = self.types[id].members.iter().position(|it| *it == member)?;
        let (name, variant) =
            (self.type_path(TypeId::Union(id)), &self.names.of(TypeId::Union(id)).parts[place]);
        Some(quote!(#name::#variant))
    }

    /// The types that the plan imports, each with its name here.
    fn imports(&self) -> impl Iterator<Item = (TypeId, &Ident)> {
        let all = self
            .module
            .imports
            .iter()
            .flat_map(|file| types_in(&self.project.modules[file.0].shared));
        all.filter_map(|id| Some((id, self.names.in_file(self.file).imported.get(&id)?)))
    }

    pub(super) fn imported_types(&self) -> TokenStream {
        let imports = self.imports().map(|(id, local)| {
            let Named { file, name, .. } = self.names.of(id);
            let (module, rename) =
                (self.path_to(*file), (local != name).then(|| quote!(as #local)));
            quote! { pub use #module::#name #rename; }
        });
        imports.collect()
    }

    /// The path of the member that is spelt so.
    pub(super) fn member(&self, id: EnumId, spelling: &str) -> Option<TokenStream> {
        let place = self.types[id].members.iter().position(|it| it.0 == spelling)?;
        let (name, member) =
            (self.type_path(TypeId::Enum(id)), &self.names.of(TypeId::Enum(id)).parts[place]);
        Some(quote!(#name::#member))
    }

    /// The names of the module's types but `Params` and `Output`, and the definitions of its own
    /// but for `Params` and the object of all sessions.
    pub(super) fn schema_types(&self) -> (Vec<&Ident>, TokenStream) {
        let types = self.types;
        // The lock also gives types to arguments and unused fields, which need no Rust.
        let results = self.plan.calls().filter_map(|(_, call)| call.result_type.as_ref());
        let mut pending: Vec<&Type> = results.filter(|it| it.is_locked).map(|it| &it.ty).collect();
        let mut locked = HashSet::new();
        while let Some(ty) = pending.pop() {
            let ty = ty.innermost();
            if ty.id().is_some_and(|id| locked.insert(id)) {
                pending.extend(types.fields(ty).into_iter().flatten().map(|field| &field.ty));
            }
        }
        let mut names: Vec<_> = self.imports().map(|(_, name)| name).collect();
        let mut definitions = TokenStream::new();
        for id in types_in(&self.module.types) {
            match types.origin(id) {
                Origin::Params | Origin::File => continue,
                Origin::Lock(_) if !locked.contains(&id) => continue,
                Origin::Output if self.plan.epilogue.is_none() => continue,
                Origin::Output => {}
                _ => names.push(&self.names.of(id).name),
            }
            definitions.extend(match id {
                TypeId::Struct(id) => self.structure(id),
                TypeId::Enum(id) => self.enumeration(id),
                TypeId::Union(id) => self.union(id),
            });
        }
        (names, definitions)
    }

    /// The members hold their tags, so to serde it is untagged; `union!` reads it by its tag.
    fn union(&self, id: UnionId) -> TokenStream {
        let (declared, Named { name, parts: variants, .. }) =
            (&self.types[id], self.names.of(TypeId::Union(id)));
        let Some((key, tags)) = &declared.tag else { return TokenStream::new() };
        let Named { name: tags, parts: words, .. } = self.names.of(TypeId::Enum(*tags));
        let head = attributes(
            quote!(Debug, Clone, PartialEq, fml::Serialize, fml::JsonSchema),
            &declared.keywords,
        );
        let members = declared.members.iter().map(|&member| self.type_path(TypeId::Struct(member)));
        quote! {
        #head
        #[serde(untagged)]
        pub enum #name { #(#variants(#members),)* }
        fml::union!(#name by #key as #tags { #(#variants = #words),* });
        }
    }

    fn structure(&self, id: StructId) -> TokenStream {
        let (declared, name) = (&self.types[id], self.type_path(TypeId::Struct(id)));
        let fields = declared.fields.iter().zip(self.fields(id));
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
        let (name, fields) = (self.type_path(TypeId::Struct(id)), self.fields(id));
        let keys = self.types[id].fields.iter().map(|field| &field.name);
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
            (true, held) if field.ty.is_optional() => quote!(Option<Box<#held>>),
            (true, held) => quote!(Box<#held>),
            (false, _) => self.rust_type(&field.ty),
        };
        quote! { #doc #serde #description #keywords pub #name: #ty }
    }

    fn enumeration(&self, id: EnumId) -> TokenStream {
        let (declared, Named { name, parts: members, .. }) =
            (&self.types[id], self.names.of(TypeId::Enum(id)));
        let head = head(quote!(Debug, Copy, Eq, Hash,), &declared.keywords);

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
    attributes(
        quote!(#derives Clone, PartialEq, fml::Serialize, fml::Deserialize, fml::JsonSchema),
        keywords,
    )
}

fn attributes(derives: TokenStream, keywords: &Keywords) -> TokenStream {
    let (doc, description) = docs::description(keywords.description.as_deref());
    let keywords = schema_keywords(keywords);
    quote! {
        #doc
        #[derive(#derives)]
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
