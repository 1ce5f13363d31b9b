//! Backslashes that a model forgot to double. `"\frac"` is valid JSON, for a form feed and `rac`.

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

/// The first of LaTeX's commands that this JSON text has lost to an escape.
pub(super) fn lost_command(json: &str) -> Option<&'static str> {
    escapes(json).find_map(|(before, after)| {
        let is_letter = |c: char| c.is_ascii_alphabetic();
        let word = &after[..after.find(|c| !is_letter(c)).unwrap_or(after.len())];
        COMMANDS.split(' ').find(|command| match command.strip_suffix(|c| !is_letter(c)) {
            Some(_) => after.starts_with(command),
            // A line of code may well start with `eq`.
            None => word == *command && (word != "neq" || before.ends_with(' ')),
        })
    })
}

/// What to tell the model about an escape that starts `text`.
pub(super) fn complaint(text: &str) -> String {
    format!(
        "in JSON, `\\{text}` starts with a control character. Write a backslash twice, as in \
         `\\\\{text}`; if the control character is meant, write it as a `\\u` escape"
    )
}
