//! The requests about one place in a plan, and those that edit it.

use fmlc::check::{Analysis, Symbol, SymbolKind, analyze_with};
use fmlc::diagnostic::Diagnostic;
use fmlc::editor;
use fmlc::sources::FileId;
use fmlc::syntax::Span;
use lsp_server::ErrorCode;
use serde_json::{Map, Value, json};

use super::document::Document;
use super::protocol::{Location, Position, Reply, RequestError, required};
use super::symbols;

const ERROR: u8 = 1;
const WARNING: u8 = 2;

/// Writes `text` at each of the places.
fn edit(places: &[Location], text: &str) -> Value {
    let files = places.chunk_by(|a, b| a.uri == b.uri).map(|places| {
        (places[0].uri.clone(), places.iter().map(|it| it.range.replaced_by(text)).collect())
    });
    json!({ "changes": Map::from_iter(files) })
}

/// The document's analysis, with that of every plan that may use what is declared at `definition`.
fn with_users(document: &Document, definition: Span) -> (Vec<String>, Analysis) {
    let users = document.users_of(definition);
    let analysis = analyze_with(&document.text, document.files(), &users);
    (users, analysis)
}

/// The offset of the request's position.
fn cursor(document: &Document, params: &Value) -> Result<usize, RequestError> {
    Ok(document.offset(Position::read(&params["position"])?))
}

fn named(document: &Document, at: usize) -> Option<&(Span, Symbol)> {
    document.analysis().index.at(at)
}

fn definition_at(document: &Document, at: usize) -> Option<Span> {
    named(document, at)?.1.definition
}

/// A diagnostic of another file is shown on the place in this one that it names. An error that
/// names none is shown on the `import` or `run` that leads to it.
pub fn diagnostic(document: &Document, diagnostic: &Diagnostic) -> Option<Value> {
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
        let location = document.locations(sources, [span]).pop()?.into_json();
        Some(json!({ "location": location, "message": message }))
    });
    let help = diagnostic.help.as_ref().map(|help| format!("\nhelp: {help}")).unwrap_or_default();
    Some(json!({
        "range": document.range(span).to_json(),
        "severity": if diagnostic.is_error() { ERROR } else { WARNING },
        "code": diagnostic.code.id(),
        "source": "fmlc",
        "message": prefix + &diagnostic.message + &help,
        "relatedInformation": Value::from_iter(related),
    }))
}

pub fn completion(document: &Document, params: &Value) -> Reply {
    let choices = editor::complete(&document.text, document.files(), cursor(document, params)?);
    let items = choices.into_iter().enumerate().map(|(rank, it)| {
        let mut item = json!({
            "label": it.symbol.name,
            "kind": symbols::completion_kind(it.symbol.kind),
            "filterText": it.filter,
            "sortText": format!("{rank:06}"),
            "textEdit": document.range(it.span).replaced_by(&it.text),
        });
        for (name, text) in [("detail", it.symbol.detail), ("documentation", it.symbol.description)]
        {
            if let Some(text) = text {
                item[name] = text.into();
            }
        }
        item
    });
    Ok(items.collect())
}

pub fn hover(document: &Document, params: &Value) -> Reply {
    let Some((span, symbol)) = named(document, cursor(document, params)?) else {
        return Ok(Value::Null);
    };
    let heading = match (&symbol.detail, symbol.kind) {
        (Some(signature), SymbolKind::Function) => signature.clone(),
        (Some(ty), _) => format!("{}: {ty}", symbol.name),
        (None, _) => symbol.name.clone(),
    };
    // Plain text, since a description is the author's and is not Markdown.
    let value = [Some(heading), symbol.description.clone()].into_iter().flatten();
    let value = value.collect::<Vec<_>>().join("\n\n");
    let range = document.range(*span).to_json();
    Ok(json!({ "contents": { "kind": "plaintext", "value": value }, "range": range }))
}

pub fn definition(document: &Document, params: &Value) -> Reply {
    let definition = definition_at(document, cursor(document, params)?);
    let location = document.locations(&document.analysis().sources, definition).pop();
    Ok(location.map(Location::into_json).into())
}

pub fn references(document: &Document, params: &Value) -> Reply {
    let Some(definition) = definition_at(document, cursor(document, params)?) else {
        return Ok(Value::Null);
    };
    let (_, analysis) = with_users(document, definition);
    let uses = analysis.index.uses(definition).into_iter();
    let wants_declaration = params["context"]["includeDeclaration"] == true;
    let is_wanted = |span: &Span| wants_declaration || definition.to(*span) != definition;
    let locations = document.locations(&analysis.sources, uses.filter(is_wanted));
    Ok(locations.into_iter().map(Location::into_json).collect())
}

pub fn prepare_rename(document: &Document, params: &Value) -> Reply {
    let declared = named(document, cursor(document, params)?)
        .filter(|(_, symbol)| symbol.definition.is_some() && symbol.kind != SymbolKind::File);
    Ok(declared.map(|(span, _)| document.range(*span).to_json()).into())
}

pub fn rename(document: &Document, params: &Value) -> Reply {
    let (at, name) = (cursor(document, params)?, required(params["newName"].as_str(), "newName")?);
    let (users, analysis) = with_users(document, definition_at(document, at).unwrap_or_default());
    let places = editor::rename(document.files(), &users, &analysis, at, name)
        .map_err(|reason| (ErrorCode::RequestFailed, reason))?;
    Ok(edit(&document.locations(&analysis.sources, places), name))
}

pub fn fixes(document: &Document, params: &Value) -> Reply {
    let offset = |end: &str| Position::read(&params["range"][end]).map(|it| document.offset(it));
    let (start, end) = (offset("start")?, offset("end")?);
    let kinds = params["context"]["only"].as_array();
    let is_wanted = kinds.is_none_or(|kinds| kinds.iter().any(|kind| kind == "quickfix"));
    let all = document.analysis().diagnostics.iter();
    let here = all.filter(|it| is_wanted && it.span.start <= end && start <= it.span.end);
    let actions = here.filter_map(|it| {
        let (span, text) = *it.fix.clone()?;
        let title = match document.text.get(span.start..span.end)? {
            "" => format!("Add `{}`", text.trim_start_matches([',', ' '])),
            old if text.is_empty() => format!("Remove `{old}`"),
            old => format!("Change `{old}` to `{text}`"),
        };
        let place = Location { uri: document.uri.clone(), range: document.range(span) };
        Some(json!({
            "title": title,
            "kind": "quickfix",
            "diagnostics": Value::from_iter(diagnostic(document, it)),
            "edit": edit(&[place], &text),
            "isPreferred": true,
        }))
    });
    Ok(actions.collect())
}

/// A plan that does not parse gets no edit; its diagnostics say why.
pub fn formatting(document: &Document, _: &Value) -> Reply {
    let Ok(text) = fmlc::format::format(&document.text) else { return Ok(Value::Null) };
    let whole = document.range(Span::new(0, document.text.len()));
    Ok(Value::from_iter((text != document.text).then(|| whole.replaced_by(&text))))
}
