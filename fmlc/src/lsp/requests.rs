//! The requests about one place in a plan, and those that edit it.

use fmlc::check::{Analysis, Symbol, SymbolKind, analyze_with};
use fmlc::diagnostic::Diagnostic;
use fmlc::editor;
use fmlc::sources::FileId;
use fmlc::syntax::Span;
use lsp_server::ErrorCode;
use lsp_types::{
    self as lsp, CodeAction, CodeActionKind, CodeActionParams, CodeActionResponse, CompletionItem,
    CompletionParams, CompletionResponse, DiagnosticRelatedInformation, DiagnosticSeverity,
    DocumentFormattingParams, Documentation, GotoDefinitionParams, GotoDefinitionResponse, Hover,
    HoverContents, HoverParams, Location, MarkupContent, MarkupKind, NumberOrString,
    PrepareRenameResponse, ReferenceParams, RenameParams, TextDocumentPositionParams, TextEdit,
    WorkspaceEdit,
};

use super::document::Document;
use super::server::RequestError;
use super::symbols;

pub type Reply<T> = Result<Option<T>, RequestError>;

/// Writes `text` at each of the places.
fn edit(places: Vec<Location>, text: &str) -> WorkspaceEdit {
    let files = places.chunk_by(|a, b| a.uri == b.uri).map(|places| {
        (
            places[0].uri.clone(),
            places.iter().map(|it| TextEdit::new(it.range, text.into())).collect(),
        )
    });
    WorkspaceEdit::new(files.collect())
}

/// The document's analysis, with that of every plan that may use what is declared at `definition`.
fn with_users(document: &Document, definition: Span) -> (Vec<String>, Analysis) {
    let users = document.users_of(definition);
    let analysis = analyze_with(&document.text, document.files(), &users);
    (users, analysis)
}

fn named<'a>(
    document: &'a Document,
    place: &TextDocumentPositionParams,
) -> Option<&'a (Span, Symbol)> {
    document.analysis().index.at(document.offset(place.position))
}

/// A diagnostic of another file is shown on the place in this one that it names. An error that
/// names none is shown on the `import` or `run` that leads to it.
pub fn diagnostic(document: &Document, diagnostic: &Diagnostic) -> Option<lsp::Diagnostic> {
    let sources = &document.analysis().sources;
    let mut related = diagnostic.related.clone();
    let (span, prefix) = match sources.locate(diagnostic.span).0 {
        FileId(0) => (diagnostic.span, String::new()),
        file => {
            let own = related.iter().map(|it| it.0).find(|it| sources.locate(*it).0 == FileId(0));
            related.insert(0, (diagnostic.span, "it is here".into()));
            let entry = || diagnostic.is_error().then(|| sources.entry_to(diagnostic.span));
            (own.or_else(entry)?, format!("in `{}`: ", sources[file].name))
        }
    };
    let related = related.into_iter().filter_map(|(span, message)| {
        Some(DiagnosticRelatedInformation {
            location: document.locations(sources, [span]).pop()?,
            message,
        })
    });
    let help = diagnostic.help.as_ref().map(|help| format!("\nhelp: {help}")).unwrap_or_default();
    let severity =
        if diagnostic.is_error() { DiagnosticSeverity::ERROR } else { DiagnosticSeverity::WARNING };
    Some(lsp::Diagnostic {
        range: document.range(span),
        severity: Some(severity),
        code: Some(NumberOrString::String(diagnostic.code.id().to_owned())),
        source: Some("fmlc".to_owned()),
        message: prefix + &diagnostic.message + &help,
        related_information: Some(related.collect()),
        ..lsp::Diagnostic::default()
    })
}

pub fn completion(document: &Document, params: CompletionParams) -> Reply<CompletionResponse> {
    let at = document.offset(params.text_document_position.position);
    let items = editor::complete(&document.text, document.files(), at).into_iter().enumerate().map(
        |(rank, it)| CompletionItem {
            label: it.symbol.name,
            kind: Some(symbols::completion_kind(it.symbol.kind)),
            detail: it.symbol.detail,
            documentation: it.symbol.description.map(Documentation::String),
            filter_text: Some(it.filter),
            sort_text: Some(format!("{rank:06}")),
            text_edit: Some(TextEdit::new(document.range(it.span), it.text).into()),
            ..CompletionItem::default()
        },
    );
    Ok(Some(CompletionResponse::Array(items.collect())))
}

pub fn hover(document: &Document, params: HoverParams) -> Reply<Hover> {
    Ok(named(document, &params.text_document_position_params).map(|(span, symbol)| {
        let heading = match (&symbol.detail, symbol.kind) {
            (Some(signature), SymbolKind::Function) => signature.clone(),
            (Some(ty), _) => format!("{}: {ty}", symbol.name),
            (None, _) => symbol.name.clone(),
        };
        // Plain text, since a description is the author's and is not Markdown.
        let value = [Some(heading), symbol.description.clone()].into_iter().flatten();
        let value = value.collect::<Vec<_>>().join("\n\n");
        Hover {
            contents: HoverContents::Markup(MarkupContent { kind: MarkupKind::PlainText, value }),
            range: Some(document.range(*span)),
        }
    }))
}

pub fn definition(
    document: &Document,
    params: GotoDefinitionParams,
) -> Reply<GotoDefinitionResponse> {
    let named = named(document, &params.text_document_position_params);
    let definition = named.and_then(|(_, symbol)| symbol.definition);
    Ok(document.locations(&document.analysis().sources, definition).pop().map(Into::into))
}

pub fn references(document: &Document, params: ReferenceParams) -> Reply<Vec<Location>> {
    let named = named(document, &params.text_document_position);
    Ok(named.and_then(|(_, symbol)| symbol.definition).map(|definition| {
        let (_, analysis) = with_users(document, definition);
        let uses = analysis.index.uses(definition).into_iter();
        let is_wanted =
            |span: &Span| params.context.include_declaration || definition.to(*span) != definition;
        document.locations(&analysis.sources, uses.filter(is_wanted))
    }))
}

pub fn prepare_rename(
    document: &Document,
    params: TextDocumentPositionParams,
) -> Reply<PrepareRenameResponse> {
    let declared = named(document, &params)
        .filter(|(_, symbol)| symbol.definition.is_some() && symbol.kind != SymbolKind::File);
    Ok(declared.map(|(span, _)| PrepareRenameResponse::Range(document.range(*span))))
}

pub fn rename(document: &Document, params: RenameParams) -> Reply<WorkspaceEdit> {
    let at = document.offset(params.text_document_position.position);
    let definition = document.analysis().index.at(at).and_then(|(_, symbol)| symbol.definition);
    let (users, analysis) = with_users(document, definition.unwrap_or_default());
    let places = editor::rename(document.files(), &users, &analysis, at, &params.new_name)
        .map_err(|reason| (ErrorCode::RequestFailed, reason))?;
    Ok(Some(edit(document.locations(&analysis.sources, places), &params.new_name)))
}

pub fn fixes(document: &Document, params: CodeActionParams) -> Reply<CodeActionResponse> {
    let (start, end) = (document.offset(params.range.start), document.offset(params.range.end));
    let is_wanted =
        params.context.only.is_none_or(|kinds| kinds.contains(&CodeActionKind::QUICKFIX));
    let all = document.analysis().diagnostics.iter();
    let here = all.filter(|it| is_wanted && it.span.start <= end && start <= it.span.end);
    let actions = here.filter_map(|it| {
        let (span, text) = *it.fix.clone()?;
        let title = match document.text.get(span.start..span.end)? {
            "" => format!("Add `{}`", text.trim_start_matches([',', ' '])),
            old if text.is_empty() => format!("Remove `{old}`"),
            old => format!("Change `{old}` to `{text}`"),
        };
        let action = CodeAction {
            title,
            kind: Some(CodeActionKind::QUICKFIX),
            diagnostics: Some(Vec::from_iter(diagnostic(document, it))),
            edit: Some(edit(
                vec![Location::new(document.uri.clone(), document.range(span))],
                &text,
            )),
            is_preferred: Some(true),
            ..CodeAction::default()
        };
        Some(action.into())
    });
    Ok(Some(actions.collect()))
}

/// A plan that does not parse gets no edit; its diagnostics say why.
pub fn formatting(document: &Document, _: DocumentFormattingParams) -> Reply<Vec<TextEdit>> {
    let whole = document.range(Span::new(0, document.text.len()));
    Ok(fmlc::format::format(&document.text)
        .ok()
        .map(|text| Vec::from_iter((text != document.text).then(|| TextEdit::new(whole, text)))))
}
