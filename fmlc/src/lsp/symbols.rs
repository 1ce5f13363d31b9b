//! The outline and the colours, and what the protocol calls each kind of name.

use fmlc::check::SymbolKind as Kind;
use fmlc::editor::{self, Entry, Highlight};
use serde_json::{Value, json};

use super::document::Document;
use super::protocol::{Position, Reply};

pub const TOKEN_TYPES: [&str; 14] = [
    "comment",
    "decorator",
    "string",
    "number",
    "operator",
    "namespace",
    "parameter",
    "class",
    "variable",
    "property",
    "enumMember",
    "type",
    "function",
    "keyword",
];

/// As a semantic token, a `CompletionItemKind` and a `SymbolKind`.
fn kinds(kind: Kind) -> (&'static str, u8, u8) {
    match kind {
        Kind::Scope => ("namespace", 9, 3),
        Kind::Parameter => ("parameter", 10, 7),
        Kind::Session => ("class", 7, 5),
        Kind::Variable => ("variable", 6, 13),
        Kind::Field => ("property", 5, 8),
        Kind::EnumMember => ("enumMember", 20, 22),
        Kind::Component => ("type", 22, 23),
        Kind::Function => ("function", 3, 12),
        Kind::File => ("string", 17, 1),
        Kind::Keyword => ("keyword", 14, 20),
    }
}

pub fn completion_kind(kind: Kind) -> u8 {
    kinds(kind).1
}

pub fn outline(document: &Document, _: &Value) -> Reply {
    Ok(nested(document, editor::outline(&document.text)))
}

fn nested(document: &Document, entries: Vec<Entry>) -> Value {
    // The protocol forbids a blank name.
    let named = entries.into_iter().filter(|entry| !entry.name.value.trim().is_empty());
    let symbols = named.map(|entry| {
        let mut symbol = json!({
            "name": entry.name.value,
            "kind": kinds(entry.kind).2,
            "range": document.range(entry.span).to_json(),
            "selectionRange": document.range(entry.name.span).to_json(),
        });
        symbol["children"] = nested(document, entry.children);
        symbol
    });
    symbols.collect()
}

pub fn tokens(document: &Document, _: &Value) -> Reply {
    let mut previous = Position::default();
    let highlights = editor::highlight(&document.text, &document.analysis().index);
    let data = highlights.into_iter().filter_map(|(span, highlight)| {
        let name = match highlight {
            Highlight::Comment => "comment",
            Highlight::Annotation => "decorator",
            Highlight::String => "string",
            Highlight::Number => "number",
            Highlight::Operator => "operator",
            Highlight::Name(kind) => kinds(kind).0,
        };
        let token_type = TOKEN_TYPES.iter().position(|&it| it == name)? as u32;
        let range = document.range(span);
        let last = std::mem::replace(&mut previous, range.start);
        let margin = if last.line == range.start.line { last.character } else { 0 };
        let (lines, start) = (range.start.line - last.line, range.start.character - margin);
        let (length, modifiers) = (range.end.character - range.start.character, 0);
        Some([lines, start, length, token_type, modifiers])
    });
    Ok(json!({ "data": Vec::from_iter(data.flatten()) }))
}
