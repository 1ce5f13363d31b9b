//! Backslashes that a model forgot to double. `"\frac"` is valid JSON, for a form feed and `rac`.

use crate::model::Request;

/// LaTeX's commands that start with one of JSON's escapes, and whose rest starts no common word.
const COMMANDS: &str = "bar begin beta binom boxed bullet forall frac nabla neq notin rangle rceil \
    rfloor rho right rightarrow tan( tanh tau_ tau$ text{ textbf textit textrm tfrac theta tilde \
    times triangle";

/// What follows each backslash of this JSON text, with the text before it.
fn escapes(json: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut from = 0;
    std::iter::from_fn(move || {
        let at = from + json[from..].find('\\')?;
        let after = &json[at + 1..];
        from = at + 1 + usize::from(after.starts_with('\\'));
        Some((&json[..at], after))
    })
}

/// The commands of LaTeX that this JSON text has lost to an escape.
pub(super) fn commands(json: &str) -> impl Iterator<Item = &'static str> {
    escapes(json).filter_map(|(before, after)| {
        let is_letter = |c: char| c.is_ascii_alphabetic();
        let word = &after[..after.find(|c| !is_letter(c)).unwrap_or(after.len())];
        COMMANDS.split(' ').find(|command| match command.strip_suffix(|c| !is_letter(c)) {
            Some(_) => after.starts_with(command),
            // A line of code may well start with `eq`.
            None => word == *command && (word != "neq" || before.ends_with(' ')),
        })
    })
}

/// Fails if this JSON text has a control character that is more likely a backslash and a letter,
/// and that the model cannot have copied from the request.
pub(super) fn check(json: &str, request: &Request) -> Result<(), String> {
    let is_rare = |text: &str| text.starts_with(['b', 'f']);
    if let Some((_, after)) = escapes(json).find(|(_, after)| is_rare(after))
        && !request.texts().any(has_rare_control)
    {
        return Err(complaint(&after[..1]));
    }
    let is_copied = |command: &str| {
        let decoded = serde_json::from_str::<String>(&format!("\"\\{command}\""));
        decoded.is_ok_and(|decoded| request.texts().any(|text| text.contains(&decoded)))
    };
    match commands(json).find(|command| !is_rare(command)) {
        Some(command) if !is_copied(command) => Err(complaint(command)),
        _ => Ok(()),
    }
}

/// Whether a text has a form feed or a backspace. A tool's result has them as JSON writes them.
fn has_rare_control(text: &str) -> bool {
    text.contains(['\u{c}', '\u{8}'])
        || escapes(text).any(|(_, after)| match after.strip_prefix('f') {
            Some(rest) => !rest.starts_with(|c: char| c.is_ascii_lowercase()),
            None => after.starts_with("u000c") || after.starts_with("u0008"),
        })
}

/// What to tell the model about an escape that starts `text`.
pub(super) fn complaint(text: &str) -> String {
    format!(
        "in JSON, `\\{text}` starts with a control character. Write a backslash twice, as in \
         `\\\\{text}`; if the control character is meant, write it as a `\\u` escape"
    )
}
