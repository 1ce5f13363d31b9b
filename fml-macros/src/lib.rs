//! Embeds an FML plan in a Rust crate as a typed module.

use std::collections::HashSet;
use std::env;
use std::path::{Path, PathBuf};

use fmlc::compile::Compilation;
use fmlc::plan_file::PlanFile;
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::parse::{Parse, ParseStream};
use syn::{Attribute, Ident, LitStr, Token, Visibility, token};

/// Compiles a plan to a module with `Params`, `Output`, a type for each schema, and `run`.
///
/// The path is relative to the crate's `Cargo.toml`. The module is public and named after the
/// file, in snake case, unless the second form says otherwise:
///
/// ```text
/// include_fml!("plans/triage.fml");
/// include_fml!(pub(crate) mod t = "plans/triage.fml");
/// include_fml!(mod plans = ["plans/a.fml", "plans/b.fml"]);
/// ```
///
/// The third form gives `plans::a` and `plans::b`, which share the types that they import.
///
/// The crate must also depend on `fml-runtime`. A mistake in the plan is a build error, a warning
/// is a warning, and editing any file or lock that a plan reaches rebuilds the crate.
#[proc_macro]
pub fn include_fml(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let Input { module, path, others } = syn::parse_macro_input!(input as Input);
    let folder = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default());
    let relative = PathBuf::from(path.value());
    let module = module.unwrap_or_else(|| {
        let mut name =
            fmlc::module_name(&relative.file_stem().unwrap_or_default().to_string_lossy());
        name.set_span(path.span());
        quote! { pub mod #name }
    });
    let others: Option<Vec<String>> = others.map(|all| all.iter().map(LitStr::value).collect());
    let plan = match &others {
        Some(others) => PlanFile::read_group(&folder, &path.value(), others),
        None => PlanFile::read_in(&folder, &relative),
    };
    let items = match plan {
        Ok(plan) if others.is_some() => items(&plan, plan.compile_group(), &folder, &path),
        Ok(plan) => items(&plan, plan.compile(false), &folder, &path),
        Err(cause) => error(&path, &format!("{cause}\nThe path is relative to Cargo.toml.")),
    };
    let paths = [path.value()].into_iter().chain(others.into_iter().flatten());
    let paths: Vec<_> = paths.map(|path| path.escape_debug().to_string()).collect();
    let origin = format!("Compiled from `{}`.", paths.join("`, `"));
    quote! { #module { #![doc = ""] #![doc = #origin] #items } }.into()
}

struct Input {
    /// All that goes before the module's braces, if the caller wrote it.
    module: Option<TokenStream>,
    path: LitStr,
    /// The paths after the first, if the caller wrote a list.
    others: Option<Vec<LitStr>>,
}

impl Parse for Input {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let mut module = None;
        if !input.peek(LitStr) {
            let attributes = input.call(Attribute::parse_outer)?;
            let visibility: Visibility = input.parse()?;
            if input.parse::<Option<Token![mod]>>()?.is_none() {
                return Err(input.error("expected `\"plan.fml\"`, `pub mod name = \"plan.fml\"` or `pub mod name = [\"a.fml\", \"b.fml\"]`"));
            }
            let name: Ident = input.parse()?;
            input.parse::<Token![=]>()?;
            module = Some(quote! { #(#attributes)* #visibility mod #name });
        }
        let (path, others) = match input.peek(token::Bracket) {
            true => plans(input).map(|(first, others)| (first, Some(others)))?,
            false => (input.parse()?, None),
        };
        input.parse::<Option<Token![,]>>()?;
        Ok(Self { module, path, others })
    }
}

/// `["a.fml", "b.fml"]`, as the first and the rest.
fn plans(input: ParseStream) -> syn::Result<(LitStr, Vec<LitStr>)> {
    let list;
    syn::bracketed!(list in input);
    let paths = list.parse_terminated(<LitStr as Parse>::parse, Token![,])?;
    let mut names = HashSet::new();
    for path in &paths {
        let name = fmlc::module_name(
            &Path::new(&path.value()).file_stem().unwrap_or_default().to_string_lossy(),
        );
        if !names.insert(name.clone()) {
            return Err(syn::Error::new(
                path.span(),
                format!("two of these plans would be the module `{name}`; rename one"),
            ));
        }
    }
    let mut paths = paths.into_iter();
    let first = paths.next().ok_or_else(|| list.error("expected the path of a plan"))?;
    Ok((first, paths.collect()))
}

/// The plan's items, or its errors. rustc reports no name as missing from a module that holds a
/// `compile_error!`, so the plan's mistakes are all that the user sees.
fn items(plan: &PlanFile, compilation: Compilation, folder: &Path, path: &LitStr) -> TokenStream {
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
