//! The outline and the colours, and what the protocol calls each kind of name.

use fmlc::check::SymbolKind as Kind;
use fmlc::editor::{self, Entry, Highlight};
use lsp_types::{
    CompletionItemKind, DocumentSymbol, DocumentSymbolParams, DocumentSymbolResponse, Position,
    SemanticToken, SemanticTokens, SemanticTokensParams, SemanticTokensResult, SymbolKind,
};

use super::document::Document;
use super::requests::Reply;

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

/// As a semantic token, as a completion, and in the outline.
fn kinds(kind: Kind) -> (&'static str, CompletionItemKind, SymbolKind) {
    use CompletionItemKind as Item;
    match kind {
        Kind::Scope => ("namespace", Item::MODULE, SymbolKind::NAMESPACE),
        Kind::Parameter => ("parameter", Item::PROPERTY, SymbolKind::PROPERTY),
        Kind::Session => ("class", Item::CLASS, SymbolKind::CLASS),
        Kind::Variable => ("variable", Item::VARIABLE, SymbolKind::VARIABLE),
        Kind::Field => ("property", Item::FIELD, SymbolKind::FIELD),
        Kind::EnumMember => ("enumMember", Item::ENUM_MEMBER, SymbolKind::ENUM_MEMBER),
        Kind::Component => ("type", Item::STRUCT, SymbolKind::STRUCT),
        Kind::Function => ("function", Item::FUNCTION, SymbolKind::FUNCTION),
        Kind::File => ("string", Item::FILE, SymbolKind::FILE),
        Kind::Keyword => ("keyword", Item::KEYWORD, SymbolKind::KEY),
    }
}

pub fn completion_kind(kind: Kind) -> CompletionItemKind {
    kinds(kind).1
}

pub fn outline(document: &Document, _: DocumentSymbolParams) -> Reply<DocumentSymbolResponse> {
    Ok(Some(DocumentSymbolResponse::Nested(nested(document, editor::outline(&document.text)))))
}

fn nested(document: &Document, entries: Vec<Entry>) -> Vec<DocumentSymbol> {
    // The protocol forbids a blank name.
    let named = entries.into_iter().filter(|entry| !entry.name.value.trim().is_empty());
    #[allow(deprecated)]
    let symbols = named.map(|entry| DocumentSymbol {
        name: entry.name.value,
        kind: kinds(entry.kind).2,
        range: document.range(entry.span),
        selection_range: document.range(entry.name.span),
        children: Some(nested(document, entry.children)),
        detail: None,
        tags: None,
        deprecated: None,
    });
    symbols.collect()
}

pub fn tokens(document: &Document, _: SemanticTokensParams) -> Reply<SemanticTokensResult> {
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
        Some(SemanticToken {
            delta_line: range.start.line - last.line,
            delta_start: range.start.character - margin,
            length: range.end.character - range.start.character,
            token_type,
            token_modifiers_bitset: 0,
        })
    });
    Ok(Some(SemanticTokens { result_id: None, data: data.collect() }.into()))
}
