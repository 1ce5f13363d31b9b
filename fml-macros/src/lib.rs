//! Embeds an FML plan in a Rust crate as a typed module.

use std::env;
use std::path::{Path, PathBuf};

use fmlc::plan_file::PlanFile;
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::parse::{Parse, ParseStream};
use syn::{Attribute, Ident, LitStr, Token, Visibility};

/// Compiles a plan to a module with `Params`, `Output`, a type for each schema, and `run`.
///
/// The path is relative to the crate's `Cargo.toml`. The module is public and named after the
/// file, in snake case, unless the second form says otherwise:
///
/// ```text
/// include_fml!("plans/triage.fml");
/// include_fml!(pub(crate) mod t = "plans/triage.fml");
/// ```
///
/// The crate must also depend on `fml-runtime`. A mistake in the plan is a build error, a warning
/// is a warning, and editing the plan or its lock rebuilds the crate.
#[proc_macro]
pub fn include_fml(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let Input { module, path } = syn::parse_macro_input!(input as Input);
    let folder = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default());
    let relative = PathBuf::from(path.value());
    let module = module.unwrap_or_else(|| {
        let mut name =
            fmlc::module_name(&relative.file_stem().unwrap_or_default().to_string_lossy());
        name.set_span(path.span());
        quote! { pub mod #name }
    });
    let items = match PlanFile::read_in(&folder, &relative) {
        Ok(plan) => items(&plan, &folder, &path),
        Err(cause) => error(&path, &format!("{cause}\nThe path is relative to Cargo.toml.")),
    };
    let origin = format!("Compiled from `{}`.", path.value().escape_debug());
    quote! { #module { #![doc = ""] #![doc = #origin] #items } }.into()
}

struct Input {
    /// All that goes before the module's braces, if the caller wrote it.
    module: Option<TokenStream>,
    path: LitStr,
}

impl Parse for Input {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let mut module = None;
        if !input.peek(LitStr) {
            let attributes = input.call(Attribute::parse_outer)?;
            let visibility: Visibility = input.parse()?;
            if input.parse::<Option<Token![mod]>>()?.is_none() {
                return Err(input.error("expected `\"plan.fml\"` or `pub mod name = \"plan.fml\"`"));
            }
            let name: Ident = input.parse()?;
            input.parse::<Token![=]>()?;
            module = Some(quote! { #(#attributes)* #visibility mod #name });
        }
        let path = input.parse()?;
        input.parse::<Option<Token![,]>>()?;
        Ok(Self { module, path })
    }
}

/// The plan's items, or its errors. rustc reports no name as missing from a module that holds a
/// `compile_error!`, so the plan's mistakes are all that the user sees.
fn items(plan: &PlanFile, folder: &Path, path: &LitStr) -> TokenStream {
    let compilation = plan.compile(false);
    let mut items = compilation.program.map(|program| program.tokens).unwrap_or_default();
    let rendered = plan.render(&compilation.diagnostics, |renderer, each| renderer.plain(each));
    for (diagnostic, text) in compilation.diagnostics.iter().zip(rendered) {
        items.extend(match diagnostic.is_error() {
            // rustc says "error" itself.
            true => error(path, text.trim_start_matches("error")),
            false => warning(path, &text),
        });
    }
    // Makes cargo watch the files.
    let others = plan.dependencies().into_iter().filter_map(|(path, bytes)| bytes.and(Some(path)));
    let files = others.chain([folder.join(&plan.path)]).map(|it| it.to_string_lossy().into_owned());
    quote! { #items #(const _: &[u8] = ::std::include_bytes!(#files);)* }
}

fn error(path: &LitStr, text: &str) -> TokenStream {
    quote_spanned! { path.span() => ::std::compile_error!(#text); }
}

/// On stable Rust, a macro can warn only by using something deprecated.
fn warning(path: &LitStr, text: &str) -> TokenStream {
    let note = format!("\n{text}");
    quote_spanned! { path.span() =>
        const _: () = {
            #[deprecated(note = #note)]
            const PLAN_WARNING: () = ();
            PLAN_WARNING
        };
    }
}
