//! What the checker learns about names, for an editor.

use std::collections::BTreeSet;

use crate::syntax::Span;
use crate::typed::{Field, Types};

/// The names of one plan.
#[derive(Debug, Clone, Default)]
pub struct Index {
    /// Every name that resolved, declarations included, and where it stands, without any quotes.
    pub mentions: Vec<(Span, Symbol)>,
    /// Every name that did not resolve, and what could stand there.
    pub unresolved: Vec<(Span, Vec<Symbol>)>,
}

impl Index {
    /// The name that holds or ends at the offset `at`.
    pub fn at(&self, at: usize) -> Option<&(Span, Symbol)> {
        self.mentions.iter().find(|(span, _)| span.start <= at && at <= span.end)
    }

    /// Every mention, in source order, of what is declared at `definition`. Fields that are read
    /// by one mention, as those of a union's members are, count as one thing.
    pub fn uses(&self, definition: Span) -> Vec<Span> {
        let (mut definitions, mut uses) = (BTreeSet::from([definition]), BTreeSet::new());
        loop {
            let known = uses.len();
            let declared =
                || self.mentions.iter().filter_map(|(span, it)| Some((*span, it.definition?)));
            uses.extend(declared().filter(|it| definitions.contains(&it.1)).map(|it| it.0));
            definitions.extend(declared().filter(|it| uses.contains(&it.0)).map(|it| it.1));
            if uses.len() == known {
                return uses.into_iter().collect();
            }
        }
    }
}

/// Something that a name can refer to.
#[derive(Debug, Clone, PartialEq)]
pub struct Symbol {
    /// As the plan spells it.
    pub name: String,
    /// What it is.
    pub kind: SymbolKind,
    /// Its type or signature, as a plan would spell it.
    pub detail: Option<String>,
    /// Its description.
    pub description: Option<String>,
    /// The name in its declaration, with any quotes.
    pub definition: Option<Span>,
}

/// What a name refers to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum SymbolKind {
    Scope,
    Parameter,
    Session,
    Variable,
    Field,
    EnumMember,
    Component,
    Function,
    Keyword,
    File,
}

impl Symbol {
    pub(crate) fn new(kind: SymbolKind, name: impl Into<String>) -> Self {
        Self { name: name.into(), kind, detail: None, description: None, definition: None }
    }

    pub(super) fn keywords<'a>(names: impl IntoIterator<Item = &'a str>) -> Vec<Self> {
        names.into_iter().map(|name| Self::new(SymbolKind::Keyword, name)).collect()
    }

    pub(super) fn at(mut self, definition: impl Into<Option<Span>>) -> Self {
        self.definition = definition.into();
        self
    }

    pub(super) fn detailed(mut self, detail: impl Into<String>) -> Self {
        self.detail = Some(detail.into());
        self
    }

    pub(super) fn described(mut self, description: &Option<String>) -> Self {
        self.description.clone_from(description);
        self
    }

    pub(super) fn field(types: &Types, field: &Field) -> Self {
        Self::new(SymbolKind::Field, &field.name)
            .detailed(types.show(&field.ty))
            .described(&field.keywords.description)
            .at(field.span)
    }

    pub(super) fn parameter(types: &Types, field: &Field) -> Self {
        Self { kind: SymbolKind::Parameter, ..Self::field(types, field) }
    }
}
