//! What an `import` takes from a file: its components and `tool` blocks.

use std::collections::HashMap;

use super::Broken;
use super::schemas::{Component, Schemas};
use super::signatures::{Signature, read_block};
use crate::check::{Checker, Symbol, SymbolKind};
use crate::syntax::Text;
use crate::syntax::ast::{self, Item, Name};

/// What one file declares itself.
#[derive(Default)]
pub(in crate::check) struct Shared<'a> {
    schemas: Vec<Component<'a>>,
    prompts: Vec<(&'a Name, &'a Text)>,
    tools: Vec<(&'a ast::Tool, Signature)>,
    /// Whether a mistake may hide more.
    is_incomplete: bool,
}

/// What a file can name: its own, and that of the files that it imports.
pub(in crate::check) struct Visible<'a> {
    pub(super) schemas: Schemas<'a>,
    pub(super) prompts: Vec<(&'a Name, &'a Text)>,
    pub(super) tools: Vec<(&'a ast::Tool, Signature)>,
    pub(super) broken: Broken,
}

/// `is_whole` says whether every `import` of the file has been found.
pub(in crate::check) fn shared<'a>(
    checker: &mut Checker,
    file: &'a ast::File,
    imported: &[&Shared<'a>],
    is_whole: bool,
) -> (Shared<'a>, Visible<'a>) {
    let (mut broken, mut own) = (Broken::default(), Shared::default());
    for item in &file.items {
        match item {
            Item::Broken(block) => broken.note(block),
            Item::Component(ast::Component::Prompt { name, text }) => {
                // A component that nothing uses has no scope to be checked in, but must still parse.
                checker.report.diagnostics.extend(crate::syntax::template(text).1);
                let symbol = Symbol::new(SymbolKind::Component, &name.value).at(name.span);
                checker.report.mention(name, || symbol.described(&Some(text.value.clone())));
                own.prompts.push((name, text));
            }
            _ => {}
        }
    }
    if !is_whole || imported.iter().any(|it| it.is_incomplete) {
        (broken.components, broken.tools) = (true, true);
    }
    own.is_incomplete = broken.components || broken.tools;

    let theirs = imported.iter().flat_map(|it| &it.schemas).cloned();
    let (mut schemas, components) = Schemas::new(checker, theirs, file, broken.components);
    own.schemas = components;
    own.tools = file.tools().map(|it| (it, read_block(checker, &mut schemas, it))).collect();

    let files = || imported.iter().copied().chain([&own]);
    let prompts =
        distinct(checker, "the prompt component", files().flat_map(|it| &it.prompts), |it| it.0);
    let tools = distinct(checker, "the tool", files().flat_map(|it| &it.tools), |it| &it.0.name);
    (own, Visible { schemas, prompts, tools, broken })
}

/// The items whose name no earlier one has; the others are reported.
fn distinct<'n, 'i, T: Clone + 'i>(
    checker: &mut Checker,
    what: &str,
    items: impl Iterator<Item = &'i T>,
    name: impl Fn(&T) -> &'n Name,
) -> Vec<T> {
    let mut seen = HashMap::new();
    let is_first = |item: &&T| {
        let Name { value, span } = name(item);
        let first = *seen.entry(value).or_insert(*span);
        if first != *span {
            checker.report.duplicate(
                &format!("{what} `{value}`"),
                first,
                *span,
                "rename or remove one",
            );
        }
        first == *span
    };
    items.filter(is_first).cloned().collect()
}
