//! Renaming, which is checked by compiling the result.

use crate::check::{Analysis, analyze};
use crate::diagnostic::Code;
use crate::loader::Files;
use crate::syntax::Span;

/// The places to write `name`, for the thing named at the offset `at`; or why that cannot be done.
pub fn rename(
    source: &str,
    files: Files,
    analysis: &Analysis,
    at: usize,
    name: &str,
) -> Result<Vec<Span>, String> {
    let (_, symbol) = analysis.index.at(at).ok_or("there is nothing to rename here")?;
    let definition =
        symbol.definition.ok_or_else(|| format!("the plan does not declare `{}`", symbol.name))?;
    let is_syntax = |code| matches!(code, Code::Syntax | Code::TemplateSyntax | Code::ExprSyntax);
    if analysis.diagnostics.iter().any(|it| is_syntax(it.code)) {
        return Err("fix the syntax errors first: they may hide a use of this name".to_owned());
    }
    if name.is_empty() || name.contains(['"', '\'', '`', '\\', '\n', '\r']) {
        return Err("the new name must not be empty, or hold a quote or a backslash".to_owned());
    }

    let places = analysis.index.uses(definition);
    let (mut renamed, mut new_places, mut end) = (String::new(), Vec::new(), 0);
    for place in &places {
        renamed += source.get(end..place.start).unwrap_or_default();
        new_places.push(Span::new(renamed.len(), renamed.len() + name.len()));
        renamed += name;
        end = place.end;
    }
    renamed += source.get(end..).unwrap_or_default();

    let after = analyze(&renamed, files);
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
