//! From typed plans to the items of one Rust module.
//!
//! Nothing here can fail: whatever the checker accepts, rustc must accept.

mod body;
mod call_sites;
mod constants;
mod docs;
mod interface;
mod module;
pub mod names;
mod outline;
mod partial;
mod suite;
mod tools;
mod type_names;
mod types;
mod wiring;

use std::collections::HashMap;

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use self::names::{Namespace, module_names};
use self::type_names::TypeNames;
use crate::diagnostic::Lines;
use crate::sources::{FileId, Sources};
use crate::syntax::Span;
use crate::typed::{Destination, Module, Plan, Project, ToolCall, Types};

/// How the files become modules.
#[derive(Clone, Copy)]
pub(crate) enum Layout<'a> {
    /// The first file gives the items themselves, and each other one a module among them.
    /// The tests of the first, if it has any, give a `SUITE`.
    Plan { name: &'a str, main: bool },
    /// Each file gives a module.
    Group,
}

/// What every part of the generator reads, while it writes the module of one file.
struct Context<'p> {
    project: &'p Project,
    types: &'p Types,
    names: &'p TypeNames,
    /// By file.
    modules: &'p [Ident],
    sources: &'p Sources,
    file: FileId,
    module: &'p Module,
    /// Whether the other files' modules are within this one, and not beside it.
    is_root: bool,
    /// The plan's name.
    name: &'p str,
    /// Empty for a file that is only imported.
    plan: &'p Plan,
    lines: Lines<'p>,
    /// Parallel to the plan's outputs.
    output_fields: Vec<Ident>,
    /// The calls whose results have slots, by session and key.
    kept: HashMap<(Option<usize>, &'p Destination), &'p ToolCall>,
}

pub(crate) fn generate(project: &Project, sources: &Sources, layout: Layout) -> TokenStream {
    let root = match layout {
        Layout::Plan { name, .. } => Some(name),
        Layout::Group => None,
    };
    let (names, no_plan) = (TypeNames::new(project), Plan::default());
    let modules = module_names(project, sources, root.is_some());
    let files = project.modules.iter().enumerate().map(|(place, module)| {
        let (file, plan) = (FileId(place), module.plan.as_ref().unwrap_or(&no_plan));
        let root = root.filter(|_| place == 0);
        let context = Context {
            project,
            types: &project.types,
            names: &names,
            modules: &modules,
            sources,
            file,
            module,
            is_root: root.is_some(),
            name: root.unwrap_or(sources[file].stem()),
            plan,
            lines: Lines::new(sources.text_of(file)),
            output_fields: Namespace::values(&[])
                .add_all(plan.outputs.iter().map(|it| it.key.as_str())),
            kept: plan
                .calls()
                .filter_map(|(session, call)| Some(((session, call.kept.as_ref()?), call)))
                .collect(),
        };
        match layout {
            Layout::Plan { main, .. } if context.is_root => context.root_items(main),
            _ => context.nested_module(),
        }
    });
    files.collect()
}

impl Context<'_> {
    /// The path of another file's module, from within a part of this one.
    fn path_to(&self, file: FileId) -> TokenStream {
        let module = &self.modules[file.0];
        if self.is_root { quote!(super::#module) } else { quote!(super::super::#module) }
    }

    /// The `fml::Plan` of a file that this plan runs.
    fn inner_plan(&self, file: FileId) -> TokenStream {
        let module = self.path_to(file);
        quote!(&#module::sessions::PLAN)
    }

    /// The span's offset in this file. An imported prompt component has none.
    fn offset(&self, span: Span) -> Option<usize> {
        let own = self.sources[self.file].span;
        (own.start..=own.end).contains(&span.start).then(|| span.start - own.start)
    }

    fn line(&self, span: Span) -> usize {
        self.lines.line(self.offset(span).unwrap_or_default())
    }

    /// Makes a missing feature of the runtime a clear error.
    fn needs(&self) -> TokenStream {
        // Tools may all be Rust functions, so a missing back end is found at start-up instead.
        let is_back_end = |it: &str| matches!(it, "tools" | "fs" | "http" | "mcp" | "postgres");
        let features =
            self.project.features.iter().filter(|it| !is_back_end(it) && self.file.0 == 0);
        let features = features.map(|feature| format_ident!("{feature}"));
        quote! { #(fml::needs!(#features);)* }
    }
}
