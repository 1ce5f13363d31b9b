//! The `tools` module: a typed constructor for each `tool` block.

use std::collections::BTreeSet;

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};

use super::names::Namespace;
use super::{Context, docs};
use crate::typed::Type;

impl Context<'_> {
    /// `NameArguments`, for the blocks whose arguments are a component or `any`.
    pub(super) fn argument_aliases(&self) -> TokenStream {
        let aliases =
            self.plan.tools.iter().zip(&self.names.in_file(self.file).aliases).filter_map(
                |(tool, alias)| {
                    let (alias, ty) = (alias.as_ref()?, self.rust_type(&tool.arguments));
                    Some(quote! { pub type #alias = #ty; })
                },
            );
        aliases.collect()
    }

    /// The module's functions, if the plan has any block.
    pub(super) fn tool_constructors(&self) -> Option<TokenStream> {
        let tools = &self.plan.tools;
        let functions = Namespace::values(&[]).add_all(tools.iter().map(|tool| tool.name.as_str()));
        let constructors =
            tools.iter().zip(functions).zip(&self.names.in_file(self.file).aliases).map(
                |((tool, function), alias)| {
                    let arguments = alias
                        .as_ref()
                        .map_or(self.rust_type(&tool.arguments), ToTokens::to_token_stream);
                    let (name, result) = (&tool.name, self.rust_type(&tool.result));
                    let description = tool.description.as_deref().unwrap_or_default();
                    let doc = docs::doc(description);
                    // Full paths, because a plan may have a type called `Fn` or `Send`.
                    quote! {
                        #doc
                        pub fn #function<Call_: fml::ToolFuture<#result>>(
                            function: impl ::std::ops::Fn(#arguments) -> Call_
                                + ::std::marker::Send + ::std::marker::Sync + 'static,
                        ) -> ::fml_runtime::Tool {
                            fml::typed_tool(#name, #description, function)
                        }
                    }
                },
            );
        let imports = self.signature_types();
        (!tools.is_empty()).then(|| quote! { use super::types::{#(#imports),*}; #(#constructors)* })
    }

    /// The plan's types that the blocks name. They are imported by name, because one called
    /// `Iterator` would be ambiguous between two globs.
    fn signature_types(&self) -> BTreeSet<Ident> {
        let types = self.plan.tools.iter().flat_map(|tool| [&tool.arguments, &tool.result]);
        let builtin = [Type::Bool, Type::Int, Type::Float, Type::String];
        let declared = types.map(Type::innermost).filter(|ty| !builtin.contains(ty));
        declared.filter_map(|ty| syn::parse2(self.rust_type(ty)).ok()).collect()
    }
}
