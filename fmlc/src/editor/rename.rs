//! Renaming, which is checked by compiling the result.

use std::collections::HashMap;
use std::io;

use crate::check::{Analysis, SymbolKind, analyze_with};
use crate::diagnostic::Code;
use crate::loader::{Files, Loader};
use crate::sources::{FileId, Sources};
use crate::syntax::Span;

/// The places to write `name`, for the thing named at the offset `at`; or why that cannot be done.
/// `analysis` is that of the plan in `files` together with those at the paths `others`.
pub fn rename(
    files: Files,
    others: &[String],
    analysis: &Analysis,
    at: usize,
    name: &str,
) -> Result<Vec<Span>, String> {
    let named = analysis.index.at(at).filter(|it| it.1.kind != SymbolKind::File);
    let (_, symbol) = named.ok_or("there is nothing to rename here")?;
    let definition =
        symbol.definition.ok_or_else(|| format!("the plan does not declare `{}`", symbol.name))?;
    let is_syntax = |code| matches!(code, Code::Syntax | Code::TemplateSyntax | Code::ExprSyntax);
    if let Some(error) = analysis.diagnostics.iter().find(|it| is_syntax(it.code)) {
        let file = &analysis.sources[analysis.sources.locate(error.span).0].name;
        return Err(format!(
            "fix the syntax errors first: those of `{file}` may hide a use of this name"
        ));
    }
    if name.is_empty() || name.contains(['"', '\'', '`', '\\', '\n', '\r']) {
        return Err("the new name must not be empty, or hold a quote or a backslash".to_owned());
    }

    let places = analysis.index.uses(definition);
    let (texts, new_places) = replaced(&analysis.sources, &places, name);
    let paths = analysis.sources.files().iter().map(|file| file.path.as_str());
    let edited = Edited { texts: paths.zip(&texts).collect(), others: files.loader };
    let after = analyze_with(&texts[0], Files { loader: &edited, ..files }, others);
    let errors =
        |analysis: &Analysis| analysis.diagnostics.iter().filter(|it| it.is_error()).count();
    if errors(&after) > errors(analysis) {
        let is_old = |message: &str| analysis.diagnostics.iter().any(|old| old.message == message);
        let new = after.diagnostics.iter().find(|it| it.is_error() && !is_old(&it.message));
        let cause = new.map(|error| format!(": {}", error.message)).unwrap_or_default();
        return Err(format!("the name `{name}` would break the plan{cause}"));
    }
    let first = new_places.first().and_then(|place| after.index.at(place.start)?.1.definition);
    if first.map(|definition| after.index.uses(definition)) != Some(new_places) {
        return Err(format!("`{name}` already means something else here"));
    }
    Ok(places)
}

/// The text of each file with `name` at the places, and where those are then.
fn replaced(sources: &Sources, places: &[Span], name: &str) -> (Vec<String>, Vec<Span>) {
    let mut texts: Vec<String> =
        (0..sources.files().len()).map(|file| sources.text_of(FileId(file)).to_owned()).collect();
    for (file, place) in places.iter().rev().map(|&place| sources.locate(place)) {
        if texts[file.0].get(place.start..place.end).is_some() {
            texts[file.0].replace_range(place.start..place.end, name);
        }
    }
    let (mut added, mut removed) = (0, 0);
    let moved = |place: &Span| {
        let start = (place.start + added).saturating_sub(removed);
        (added, removed) = (added + name.len(), removed + place.end - place.start);
        Span::new(start, start + name.len())
    };
    (texts, places.iter().map(moved).collect())
}

/// Loads the files as they would be.
struct Edited<'a> {
    texts: HashMap<&'a str, &'a String>,
    others: &'a dyn Loader,
}

impl Loader for Edited<'_> {
    fn load(&self, path: &str) -> io::Result<Option<Vec<u8>>> {
        self.texts
            .get(path)
            .map_or_else(|| self.others.load(path), |text| Ok(Some(text.as_bytes().into())))
    }

    fn identity(&self, path: &str) -> Option<String> {
        self.others.identity(path)
    }
}
