//! The parts of one file's module: `sessions`, `types`, `tools` and `partial`.

use proc_macro2::TokenStream;
use quote::quote;

use super::{Context, docs};

/// A legal plan can trip any lint, such as with `3.14` or a parameter that nothing reads.
fn allow() -> TokenStream {
    quote! {
        #[allow(unused, unreachable_pub, unused_qualifications, unused_results)]
        #[allow(missing_docs, missing_copy_implementations, nonstandard_style, rustdoc::all)]
        #[allow(clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction)]
    }
}

fn prelude() -> TokenStream {
    quote! {
        use ::fml_runtime::generated as fml;
        use ::std::prelude::v1::*;
    }
}

impl Context<'_> {
    /// The items of the plan that was asked for.
    pub(super) fn root_items(&self, main: bool) -> TokenStream {
        let main = main
            .then(|| quote! { fn main() -> ::std::process::ExitCode { sessions::PLAN.main() } });
        let parts = self.parts(&allow(), None);
        let tests = self.suite().map(|items| {
            let (allow, prelude) = (allow(), prelude());
            // No name from a plan starts with `_` and a letter.
            quote! {
                #[allow(unused_imports, unreachable_pub)]
                pub use self::_tests::SUITE;

                #allow
                mod _tests { #prelude #items }
            }
        });
        quote! {
            #[allow(unused_imports, unreachable_pub)]
            pub use self::{sessions::{check, run}, types::*};
            #main
            #parts
            #tests
        }
    }

    /// The module of any other file. Those who import it export its types.
    pub(super) fn nested_module(&self) -> TokenStream {
        let (name, allow, prelude) = (&self.modules[self.file.0], allow(), prelude());
        let doc = docs::doc(&format!("Compiled from `{}`.", self.sources[self.file].name));
        if self.module.plan.is_none() {
            let (_, schemas) = self.schema_types();
            return quote! { #doc #allow mod #name { pub use self::types::*; mod types { #prelude #schemas } } };
        }
        let parts = self.parts(&quote!(), Some(quote!(pub(super))));
        quote! {
            #doc
            #allow
            pub mod #name {
                pub use self::{sessions::{check, run}, types::*};
                #parts
            }
        }
    }

    fn parts(&self, allow: &TokenStream, visibility: Option<TokenStream>) -> TokenStream {
        let (type_names, schemas) = self.schema_types();
        let (params, output, sessions) = (self.params(), self.output(), self.wiring());
        let (aliases, imports) = (self.argument_aliases(), self.imported_types());
        let (prelude, needs) = (prelude(), self.needs());
        let tools = self.tool_constructors().map(|functions| {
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
        let partial = self.partial_answers().map(|items| {
            quote! {
                #[allow(unused_imports, unreachable_pub)]
                pub use self::partial::stream;

                #[doc = " The answers of the `@stream` sessions as they grow, with every field optional."]
                #allow
                pub mod partial {
                    #prelude
                    use super::types::{Output, Params};
                    #items
                }
            }
        });
        quote! {
            #allow
            #visibility mod sessions {
                #prelude
                use self::fml::{At as _, Data as _};
                use super::types::{Output, Params, #(#type_names),*};
                #needs
                #sessions
            }

            #allow
            mod types {
                #prelude
                #imports
                #params
                #output
                #schemas
                #aliases
            }

            #tools
            #partial
        }
    }
}
