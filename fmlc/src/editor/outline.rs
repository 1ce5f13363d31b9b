//! What a plan declares, as a tree.

use crate::check::SymbolKind;
use crate::on_large_stack;
use crate::syntax::ast::{Call, Component, Item, Name, Statement, Type, TypeKind};
use crate::syntax::{self, Span};

/// One declaration.
#[derive(Debug)]
pub struct Entry {
    /// Its name.
    pub name: Name,
    /// What it is.
    pub kind: SymbolKind,
    /// All of it, with the name.
    pub span: Span,
    /// What is declared inside it.
    pub children: Vec<Entry>,
}

/// The declarations of a plan, those of broken blocks included.
pub fn outline(source: &str) -> Vec<Entry> {
    on_large_stack(|| syntax::parse(source).0.items.iter().filter_map(item).collect())
}

fn entry(name: &Name, kind: SymbolKind, span: Span, children: Vec<Entry>) -> Entry {
    Entry { name: name.clone(), kind, span: name.span.to(span), children }
}

fn item(item: &Item) -> Option<Entry> {
    let leaf = |name, kind, span| entry(name, kind, span, Vec::new());
    Some(match item {
        Item::System(_) | Item::Require(_) | Item::Import(_) | Item::Return(_) => return None,
        Item::Parameter(it) => leaf(&it.name, SymbolKind::Parameter, it.span),
        Item::Set(it) => leaf(&it.name, SymbolKind::Variable, it.value.span),
        Item::Call(it) => call(it),
        Item::Tool(it) => {
            let types = it.arguments.iter().chain(&it.schemas);
            entry(
                &it.name,
                SymbolKind::Function,
                it.span,
                types.flat_map(|it| fields(&it.ty)).collect(),
            )
        }
        Item::Test(it) => {
            entry(&it.name, SymbolKind::Function, it.span, it.runs().map(call).collect())
        }
        Item::Transformer(it) => leaf(&it.name, SymbolKind::Function, it.name.span),
        Item::Component(Component::Prompt { name, text }) => {
            leaf(name, SymbolKind::Component, text.span)
        }
        Item::Component(Component::Schema { name, ty, .. }) => {
            entry(name, SymbolKind::Component, ty.span, fields(ty))
        }
        Item::Session(it) => entry(
            &it.name,
            SymbolKind::Session,
            it.span,
            it.body.iter().flat_map(statement).collect(),
        ),
        Item::Broken(it) => match it.keyword.as_str() {
            "session" => leaf(it.name.as_ref()?, SymbolKind::Session, it.span),
            "tool" | "test" => leaf(it.name.as_ref()?, SymbolKind::Function, it.span),
            "parameter" => leaf(it.name.as_ref()?, SymbolKind::Parameter, it.span),
            _ => return None,
        },
    })
}

fn call(call: &Call) -> Entry {
    let children = call.schemas.iter().flat_map(|it| fields(&it.ty)).collect();
    match &call.destination {
        Some(destination) => entry(&destination.name, SymbolKind::Variable, call.span, children),
        None => entry(&call.name, SymbolKind::Function, call.span, children),
    }
}

fn statement(statement: &Statement) -> Vec<Entry> {
    match statement {
        Statement::Set(it) => {
            vec![entry(&it.name, SymbolKind::Variable, it.value.span, Vec::new())]
        }
        Statement::Call(it) => vec![call(it)],
        Statement::Schema(it) => fields(&it.ty),
        _ => Vec::new(),
    }
}

fn fields(ty: &Type) -> Vec<Entry> {
    match &ty.value {
        TypeKind::List(element) => fields(element),
        TypeKind::Union(members) => members.iter().flat_map(|it| fields(&it.ty)).collect(),
        TypeKind::Object(all) => all
            .iter()
            .map(|it| entry(&it.name, SymbolKind::Field, it.ty.span, fields(&it.ty)))
            .collect(),
        _ => Vec::new(),
    }
}
