//! The types of each call's arguments and result: from its own `schema`, else from a `tool`
//! block, else from the lock.

use std::collections::HashMap;

use super::annotations::{self, Place};
use super::locked_types::{Role, lower};
use super::schemas::{Schemas, attach};
use super::tool_names::{Locked, ToolNames};
use super::{Declared, is_output};
use crate::check::{Checker, Symbol, SymbolKind};
use crate::diagnostic::Code;
use crate::lock::Lock;
use crate::syntax::Span;
use crate::syntax::ast::{self, Name};
use crate::typed::{Keywords, Origin, ResultType, ToolBlock, Transformer, Trigger, Type};

#[derive(Default)]
pub(in crate::check) struct Signatures {
    pub blocks: Vec<ToolBlock>,
    /// By the span of the call.
    calls: HashMap<Span, Signature>,
    /// By the span of a stub's name.
    stubs: HashMap<Span, Stubbed>,
}

/// What a stub stands in for.
#[derive(Clone, Default)]
pub(in crate::check) struct Stubbed {
    /// As the tool's signature has it.
    pub result: Option<ResultType>,
    /// The spans of the calls that get the stub as it is, with no transformer between.
    pub calls: Vec<Span>,
}

/// What is absent is `any`.
#[derive(Clone, Default)]
pub(in crate::check) struct Signature {
    pub arguments: Option<Type>,
    pub result: Option<ResultType>,
}

impl Signatures {
    pub fn of(&self, call: &ast::Call) -> Signature {
        let mut signature = self.calls.get(&call.span).cloned().unwrap_or_default();
        // A call that is declined gives null.
        let may_be_declined = call.guards.iter().any(|guard| guard.key.value == "approve");
        if let Some(result) = &mut signature.result {
            result.ty = result.ty.clone().optional_if(may_be_declined);
        }
        signature
    }

    pub fn of_stub(&self, name: &Name) -> Stubbed {
        self.stubs.get(&name.span).cloned().unwrap_or_default()
    }

    pub fn result_of(&self, call: &ast::Call) -> Type {
        self.of(call).result.map_or(Type::Any, |result| result.ty)
    }
}

/// What is known of the tool that one name means.
#[derive(Clone, Default)]
struct Resolved {
    signature: Signature,
    description: Option<String>,
    /// The name in its `tool` block, if that is spelt the same.
    definition: Option<Span>,
    is_known: bool,
}

struct Resolver<'a> {
    names: ToolNames<'a>,
    blocks: Vec<(&'a ast::Tool, Signature)>,
    transformers: &'a [Transformer],
    /// By the tool's unique name, so that all its spellings share their types.
    locked: HashMap<String, Signature>,
    resolved: HashMap<&'a str, Resolved>,
    /// Whether a name that resolves to nothing is an error.
    is_closed: bool,
}

pub(super) fn declare<'a>(
    checker: &mut Checker,
    schemas: &mut Schemas<'a>,
    file: &'a ast::File,
    declared: &Declared,
    blocks: Vec<(&'a ast::Tool, Signature)>,
    lock: Option<&Lock>,
) -> Signatures {
    let names = ToolNames::new(checker, file, lock);
    let is_closed = names.is_complete && !declared.broken.tools && !declared.broken.requires;
    let transformers = &declared.transformers;
    let mut resolver = Resolver {
        names,
        blocks: Vec::new(),
        transformers,
        locked: HashMap::new(),
        resolved: HashMap::new(),
        is_closed,
    };
    let mut signatures = Signatures::default();
    let written: Vec<&ast::Tool> = blocks.iter().map(|it| it.0).collect();
    for (block, signature) in blocks {
        signatures.blocks.push(ToolBlock {
            name: block.name.value.clone(),
            description: block.notes.description.clone(),
            arguments: signature.arguments.clone().unwrap_or(Type::Any),
            result: signature.result.as_ref().map_or(Type::Any, |result| result.ty.clone()),
        });
        resolver.blocks.push((block, signature));
    }
    for name in written.iter().map(|block| &block.name) {
        resolver.resolve(checker, name);
        checker.report.unresolved(name, || resolver.names.completions(&name.value));
    }
    for call in file.calls() {
        let mut signature = match call.body.code.is_empty() && !call.name.value.is_empty() {
            true => resolver.signature_of_call(checker, call),
            false => Signature::default(),
        };
        let name = call.destination.as_ref().map_or(&call.name, |it| &it.name);
        if let Some(own) = read_schema(checker, schemas, &call.schemas, "`schema`", &name.value) {
            signature.result = Some(own);
        }
        signature.result.take_if(|result| result.ty == Type::Any);
        if let Some(result) =
            signature.result.as_ref().filter(|_| call.destination.as_ref().is_some_and(is_output))
        {
            checker.used_fields.add_whole(&checker.types, &result.ty);
        }
        signatures.calls.insert(call.span, signature);
    }
    for run in file.runs() {
        let ty = declared.runs.get(&run.span).map_or(Type::Invalid, |inner| inner.output.clone());
        let result = ResultType { ty, keywords: Keywords::default(), is_locked: false };
        signatures.calls.insert(run.span, Signature { arguments: None, result: Some(result) });
    }
    for statement in file.tests().flat_map(|test| &test.body) {
        if let ast::TestStatement::Stub(ast::Entry { key, .. }) = statement {
            signatures.stubs.insert(key.span, resolver.stubbed(checker, file, key));
        }
    }
    resolver.check_function_names(checker, file);
    signatures
}

pub(super) fn read_block<'a>(
    checker: &mut Checker,
    schemas: &mut Schemas<'a>,
    block: &'a ast::Tool,
) -> Signature {
    let name = &block.name.value;
    if name.is_empty() {
        checker.report.add(
            Code::BadTool,
            block.name.span,
            "this block names no tool",
            "write its name between the quotes",
        );
    }
    for annotation in
        block.notes.annotations.iter().filter(|it| !annotations::is_extension(&it.key))
    {
        let message =
            format!("`@{}` means nothing on a `tool` block, and is ignored", annotation.key.value);
        let help = "put it directly above a field, `arguments` or `schema`";
        checker.report.add(Code::UnknownAnnotation, annotation.key.span, message, help);
    }
    let arguments = read_schema(
        checker,
        schemas,
        &block.arguments,
        "`arguments`",
        &format!("{name} arguments"),
    );
    let arguments = arguments.zip(block.arguments.first()).map(|(read, written)| match read.ty {
        Type::Struct(_) | Type::Any | Type::Invalid => read.ty,
        _ => {
            let help = "give each a name, as in `arguments { id: int }`";
            checker.report.add(
                Code::BadTool,
                written.ty.span,
                "a tool's arguments are an object",
                help,
            );
            Type::Invalid
        }
    });
    let result =
        read_schema(checker, schemas, &block.schemas, "`schema`", &format!("{name} result"));
    Signature { arguments, result }
}

/// The one `schema` or `arguments` of a block or a call.
fn read_schema<'a>(
    checker: &mut Checker,
    schemas: &mut Schemas<'a>,
    written: &'a [ast::Schema],
    keyword: &str,
    name: &str,
) -> Option<ResultType> {
    let (first, others) = written.split_first()?;
    for other in others {
        checker.report.duplicate(keyword, first.span, other.span, "merge them into one");
    }
    let ty = schemas.read(checker, &first.ty, Origin::Signature(name.into()));
    let mut keywords = annotations::keywords(checker, &first.notes, &ty, Place::Schema);
    schemas.inherit(&first.ty, &mut keywords);
    let keywords = attach(checker, &first.ty, &ty, keywords);
    let is_nullable = first.nullable && ty != Type::Any;
    Some(ResultType { ty: ty.optional_if(is_nullable), keywords, is_locked: false })
}

impl<'a> Resolver<'a> {
    fn signature_of_call(&mut self, checker: &mut Checker, call: &'a ast::Call) -> Signature {
        let name = &call.name;
        let Resolved { mut signature, is_known, .. } = self.resolve(checker, name);
        if !is_known {
            let blocks: Vec<&str> = self.blocks.iter().map(|it| it.0.name.value.as_str()).collect();
            checker.report.unresolved(name, || {
                let declared = blocks
                    .iter()
                    .chain(&self.names.functions)
                    .filter(|_| !name.value.contains(':'));
                let declared = declared.map(|&name| Symbol::new(SymbolKind::Function, name));
                declared.chain(self.names.completions(&name.value)).collect()
            });
            if self.is_closed {
                self.names.report_unknown(checker, name, &blocks);
                signature.result = Some(ResultType {
                    ty: Type::Invalid,
                    keywords: Keywords::default(),
                    is_locked: false,
                });
            }
        }
        signature.arguments.take_if(|_| self.is_transformed(name, Trigger::FunctionInput));
        signature.result.take_if(|_| self.is_transformed(name, Trigger::FunctionOutput));
        signature
    }

    fn is_transformed(&self, name: &Name, trigger: Trigger) -> bool {
        let locked = self.names.find(&name.value);
        self.transformers.iter().filter(|it| it.trigger == trigger).any(|it| match locked[..] {
            [tool] if tool.is_called(&it.subject) => true,
            _ => self.names.are_same(&name.value, &it.subject),
        })
    }

    fn stubbed(&mut self, checker: &mut Checker, file: &'a ast::File, name: &'a Name) -> Stubbed {
        let Resolved { signature, is_known, .. } = self.resolve(checker, name);
        if !is_known {
            let called = file.calls().map(|it| Symbol::new(SymbolKind::Function, &it.name.value));
            checker
                .report
                .unresolved(name, || called.chain(self.names.completions(&name.value)).collect());
        }
        let gets_it = |call: &&ast::Call| {
            self.names.are_same(&call.name.value, &name.value)
                && !self.is_transformed(&call.name, Trigger::FunctionOutput)
        };
        let calls = file.calls().filter(gets_it).map(|call| call.span).collect();
        // A lock is held against a stub only as far as the plan's calls rely on it.
        Stubbed { result: signature.result.filter(|it| !it.is_locked), calls }
    }

    /// Also tells an editor what the name is.
    fn resolve(&mut self, checker: &mut Checker, name: &'a Name) -> Resolved {
        let resolved = match self.resolved.get(name.value.as_str()) {
            Some(known) => known.clone(),
            None => self.look_up(checker, &name.value),
        };
        self.resolved.insert(&name.value, resolved.clone());
        if resolved.is_known {
            let (types, Signature { arguments, result }) = (&checker.types, &resolved.signature);
            checker.report.mention(name, || {
                let [arguments, result] = [arguments.as_ref(), result.as_ref().map(|it| &it.ty)]
                    .map(|ty| types.show(ty.unwrap_or(&Type::Any)));
                Symbol::new(SymbolKind::Function, &name.value)
                    .detailed(format!("{}({arguments}) -> {result}", name.value))
                    .described(&resolved.description)
                    .at(resolved.definition)
            });
        }
        resolved
    }

    fn look_up(&mut self, checker: &mut Checker, name: &str) -> Resolved {
        let mut resolved =
            Resolved { is_known: self.names.functions.contains(name), ..Resolved::default() };
        if let [tool] = self.names.find(name)[..] {
            let signature =
                self.locked.entry(tool.unique_name()).or_insert_with(|| read_locked(checker, tool));
            resolved = Resolved {
                signature: signature.clone(),
                description: tool.description(),
                definition: None,
                is_known: true,
            };
        }
        let exact = self.blocks.iter().find(|(block, _)| block.name.value == name);
        // A Rust function has one spelling.
        let respelt = || {
            self.blocks.iter().find(|(block, _)| {
                let declared = block.name.value.as_str();
                !self.names.functions.contains(declared) && self.names.are_same(name, declared)
            })
        };
        if let Some((block, own)) = exact.or_else(respelt) {
            resolved.signature.arguments = own.arguments.clone().or(resolved.signature.arguments);
            resolved.signature.result = own.result.clone().or(resolved.signature.result);
            resolved.description = block.notes.description.clone().or(resolved.description);
            resolved.definition = exact.map(|_| block.name.span);
            resolved.is_known = true;
        }
        resolved
    }

    /// Resolves the names after `function` and in triggers. A transformer for a tool that is never
    /// called is harmless, so only a near miss is an error.
    fn check_function_names(&mut self, checker: &mut Checker, file: &'a ast::File) {
        let functions = file.tool_uses().filter(|it| it.kind == ast::ToolKind::Function);
        for name in functions.filter_map(|it| it.name.as_ref()) {
            self.resolve(checker, name);
        }
        for item in &file.items {
            let ast::Item::Transformer(transformer) = item else { continue };
            for entry in
                transformer.body.entries.iter().filter(|it| it.key.value.starts_with("onFunction"))
            {
                let ast::ValueKind::String(text) = &entry.value.value else { continue };
                let name = Name { value: text.value.clone(), span: entry.value.span };
                checker.report.unresolved(&name, || self.names.completions(&name.value));
                let is_known = self.resolved.get(name.value.as_str()).is_some_and(|it| it.is_known)
                    || !self.names.find(&name.value).is_empty();
                if self.is_closed && !is_known && self.names.near_miss(&name.value).is_some() {
                    self.names.report_unknown(checker, &name, &[]);
                }
            }
        }
    }
}

fn read_locked(checker: &mut Checker, Locked { tool, .. }: Locked) -> Signature {
    let mut read = |schema, role, word| {
        lower(&mut checker.types, schema, role, &format!("{} {word}", tool.name))
    };
    let arguments = read(&tool.arguments, Role::Arguments, "arguments");
    let result = tool.result.as_ref().map(|schema| read(schema, Role::Result, "result"));
    let result = result.map(|ty| ResultType { ty, keywords: Keywords::default(), is_locked: true });
    Signature { arguments: Some(arguments), result }
}
