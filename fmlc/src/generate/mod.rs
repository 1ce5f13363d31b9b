//! From a typed plan to the items of one Rust module.
//!
//! Nothing here can fail: whatever the checker accepts, rustc must accept.

mod body;
mod call_sites;
mod constants;
mod docs;
mod interface;
pub mod names;
mod outline;
mod tools;
mod types;
mod wiring;

use std::collections::HashMap;

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use self::names::{Namespace, TypeNames};
use crate::compile::Options;
use crate::diagnostic::Lines;
use crate::typed::{Destination, Plan, ToolCall};

/// What every part of the generator reads.
struct Context<'p> {
    plan: &'p Plan,
    options: &'p Options<'p>,
    lines: Lines<'p>,
    names: TypeNames,
    /// Parallel to the plan's outputs.
    output_fields: Vec<Ident>,
    /// The calls whose results have slots, by session and key.
    kept: HashMap<(Option<usize>, &'p Destination), &'p ToolCall>,
}

pub(crate) fn generate(plan: &Plan, source: &str, options: &Options) -> TokenStream {
    let keys = plan.outputs.iter().map(|output| output.key.as_str());
    let context = Context {
        plan,
        options,
        lines: Lines::new(source),
        names: TypeNames::new(plan),
        output_fields: Namespace::values(&[]).add_all(keys),
        kept: plan
            .calls()
            .filter_map(|(session, call)| Some(((session, call.kept.as_ref()?), call)))
            .collect(),
    };
    let (type_names, schemas) = context.schema_types();
    let (params, output, sessions) = (context.params(), context.output(), context.wiring());
    let (aliases, tools) = (context.argument_aliases(), context.tool_constructors());
    // Tools may all be Rust functions, so a missing back end is found at start-up instead.
    let features = plan.features.iter().filter(|&&it| it != "tools");
    let features = features.map(|feature| format_ident!("{feature}"));
    let main = (options.main)
        .then(|| quote! { fn main() -> ::std::process::ExitCode { sessions::PLAN.main() } });
    let prelude = quote! {
        use ::fml_runtime::generated as fml;
        use ::std::prelude::v1::*;
    };
    // A legal plan can trip any lint, such as with `3.14` or a parameter that nothing reads.
    let allow = quote! {
        #[allow(unused, unreachable_pub, unused_qualifications, unused_results)]
        #[allow(missing_docs, missing_copy_implementations, nonstandard_style, rustdoc::all)]
        #[allow(clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction)]
    };
    let tools = tools.map(|functions| {
        quote! {
            #[doc = " Turns Rust functions into the tools that the plan's `tool` blocks declare."]
            #allow
            pub mod tools {
                #prelude
                use super::types::*;

                #functions
            }
        }
    });
    quote! {
        #[allow(unused_imports, unreachable_pub)]
        pub use self::{sessions::{check, run}, types::*};
        #main

        #allow
        mod sessions {
            #prelude
            use self::fml::{At as _, Data as _};
            use super::types::{Output, #(#type_names),*};
            #(fml::needs!(#features);)*
            #sessions
        }

        #allow
        mod types {
            #prelude
            #params
            #output
            #schemas
            #aliases
        }

        #tools
    }
}
