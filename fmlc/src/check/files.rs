//! Checks each file once, after those that it imports or runs.

use std::collections::{HashMap, HashSet};

use super::declare::{self, Declared, Shared};
use super::{Checker, Purpose, Symbol, SymbolKind, body};
use crate::diagnostic::{Code, Diagnostic};
use crate::loader::{Files, Loader};
use crate::lock::Lock;
use crate::sources::{FileId, Loaded};
use crate::syntax::Span;
use crate::syntax::ast::{self, Item};
use crate::typed::{Field, Module, Origin, Plan, StructId, ToolCall, Type};

/// What a `run` needs to know of the plan that it names.
#[derive(Clone)]
pub(super) struct Interface {
    pub file: FileId,
    /// The parameters as a caller gives them: optional if they have a default or an `@env`.
    pub arguments: Vec<Field>,
    pub output: Type,
    pub makes_calls: bool,
}

pub(super) fn check<'a>(
    checker: &mut Checker<'a>,
    loaded: &'a Loaded,
    loader: &dyn Loader,
    purpose: Purpose,
) -> Vec<Module> {
    let inner = loaded.inner_plans();
    let unparsed: HashSet<FileId> =
        errors_since(checker, 0).map(|error| loaded.sources.locate(error.span).0).collect();
    let mut modules = vec![Module::default(); loaded.trees.len()];
    let mut shared: Vec<Shared> = loaded.trees.iter().map(|_| Shared::default()).collect();
    let mut interfaces = HashMap::new();
    for &file in &loaded.order {
        let (tree, source) = (&loaded.trees[file.0], &loaded.sources[file]);
        mention_paths(checker, loaded, tree);
        checker.has_require = tree.items.iter().any(|item| matches!(item, Item::Require(_)));
        let (start, reported) = (checker.types.count(), checker.report.diagnostics.len());
        let imports = loaded.imports(file);
        let is_whole = tree.imports().all(|path| loaded.targets.contains_key(&path.span));
        let imported: Vec<_> = imports.iter().map(|it| &shared[it.0]).collect();
        let (own, visible) = declare::shared(checker, tree, &imported, is_whole);
        let shared_types = start..checker.types.count();
        shared[file.0] = own;

        let is_inner = inner.contains(&file);
        let plan = (is_inner || loaded.roots.contains(&file)).then(|| {
            let lock = Lock::load(Files { plan: &source.path, loader }, source.start());
            let lock = lock.unwrap_or_else(|error| {
                checker.report.push(error);
                None
            });
            let runs = tree.runs().filter_map(|run| {
                let interface: &Interface = interfaces.get(loaded.targets.get(&run.name.span)?)?;
                Some((run.span, interface.clone()))
            });
            let declared = declare::declare(checker, tree, visible, runs.collect(), lock.as_ref());
            let is_valid = |checker: &Checker| {
                !unparsed.contains(&file) && errors_since(checker, reported).next().is_none()
            };
            if !declared.has_work()
                && is_valid(checker)
                && (is_inner || purpose == Purpose::Compile || !is_library(tree))
            {
                report_no_sessions(checker, loaded, file);
            }
            let spans: Vec<Span> = declared.outputs.iter().map(|output| output.span).collect();
            let mut plan = Plan { lock, ..check_bodies(checker, declared, tree) };
            if is_inner && is_valid(checker) {
                interfaces.insert(file, interface(checker, file, &mut plan, &spans));
            }
            plan
        });
        modules[file.0] =
            Module { types: start..checker.types.count(), shared: shared_types, imports, plan };
    }
    modules
}

fn errors_since<'c>(checker: &'c Checker, reported: usize) -> impl Iterator<Item = &'c Diagnostic> {
    checker.report.diagnostics.iter().skip(reported).filter(|it| it.is_error())
}

fn mention_paths(checker: &mut Checker, loaded: &Loaded, tree: &ast::File) {
    for path in tree.imports().chain(tree.runs().map(|run| &run.name)) {
        if let Some(&file) = loaded.targets.get(&path.span) {
            let file = &loaded.sources[file];
            checker
                .report
                .mention(path, || Symbol::new(SymbolKind::File, &file.name).at(file.start()));
        }
    }
}

/// Whether the file holds only what an `import` takes from it.
fn is_library(tree: &ast::File) -> bool {
    let is_shared =
        |item: &Item| matches!(item, Item::Component(_) | Item::Tool(_) | Item::Import(_));
    !tree.items.is_empty() && tree.items.iter().all(is_shared)
}

fn report_no_sessions(checker: &mut Checker, loaded: &Loaded, file: FileId) {
    let source = &loaded.sources[file];
    let mut runs = loaded.trees.iter().flat_map(ast::File::runs).map(|run| run.name.span);
    match runs.find(|path| loaded.targets.get(path) == Some(&file)) {
        Some(path) => {
            let message = format!("`{}` has no session, so there is nothing to run", source.name);
            checker.report.add(
                Code::NoSessions,
                path,
                message,
                "`import` takes a file's components and `tool` blocks",
            );
        }
        None => checker.report.add(
            Code::NoSessions,
            source.start(),
            "the plan has no session",
            "add `session(\"name\") { … }`, with a prompt on a line that starts with `-`",
        ),
    }
}

fn check_bodies<'a>(
    checker: &mut Checker<'a>,
    mut declared: Declared<'a>,
    tree: &'a ast::File,
) -> Plan {
    let (prelude, sessions, epilogue) = body::check(checker, &mut declared);
    let mut plan = Plan {
        params: checker.params,
        parameters: std::mem::take(&mut checker.parameters),
        prelude,
        sessions,
        outputs: declared.outputs.iter().map(|output| output.typed.clone()).collect(),
        epilogue,
        output: None,
        requires: std::mem::take(&mut declared.requires),
        tools: std::mem::take(&mut declared.signatures.blocks),
        transformers: std::mem::take(&mut declared.transformers),
        makes_calls: false,
        lock: None,
        tests: Vec::new(),
    };
    let is_or_makes_call = |call: &ToolCall| {
        call.plan.is_none() || declared.runs.get(&call.span).is_some_and(|it| it.makes_calls)
    };
    let makes_calls = plan.calls().any(|(_, call)| is_or_makes_call(call));
    plan.makes_calls = makes_calls;
    plan.tests = body::check_tests(checker, &mut declared, &plan, tree);
    plan
}

/// `spans` are those of the keys of the plan's outputs.
fn interface(checker: &mut Checker, file: FileId, plan: &mut Plan, spans: &[Span]) -> Interface {
    let arguments =
        checker.types[plan.params].fields.iter().zip(&plan.parameters).map(|(field, parameter)| {
            let may_be_absent = parameter.default.is_some() || parameter.env.is_some();
            Field { ty: field.ty.clone().optional_if(may_be_absent), ..field.clone() }
        });
    let arguments = arguments.collect();
    let output = match &plan.epilogue {
        Some((_, ty)) => ty.clone(),
        None => {
            let id = output_struct(checker, plan, spans);
            plan.output = Some(id);
            Type::Struct(id)
        }
    };
    Interface { file, arguments, output, makes_calls: plan.makes_calls }
}

fn output_struct(checker: &mut Checker, plan: &Plan, spans: &[Span]) -> StructId {
    let id = checker.types.add_struct(Origin::Output);
    for (output, span) in plan.outputs.iter().zip(spans) {
        let mut field = Field::new(&output.key, plan.output_type(output), Some(*span));
        let session = output.session.filter(|_| !output.from_call);
        field.keywords.description = session.and_then(|it| plan.sessions[it].description.clone());
        checker.types[id].fields.push(field);
    }
    id
}
