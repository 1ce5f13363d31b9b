//! The paths in `import` and `run`, which have `/` between folders on every system.

use crate::diagnostic::{Code, Diagnostic};
use crate::syntax::ast::Name;

/// The path that `written` means in the file at `holder`.
pub(super) fn resolve(holder: &str, written: &Name) -> Result<String, Diagnostic> {
    let path = written.value.as_str();
    let (message, help) = if path.trim().is_empty() {
        ("this path is empty", "name a file between the quotes")
    } else if path.contains("{{") || path.contains("$(") {
        (
            "this path must be literal, since the file is compiled in",
            "to choose between plans, run each in a session with an `expect`",
        )
    } else if path.starts_with(['/', '\\']) || path.get(1..2) == Some(":") {
        ("this path is absolute", "write it relative to the file that holds it")
    } else if path.contains('\\') {
        ("this path has a backslash", "write `/` between folders, on every system")
    } else {
        let folder = holder.rfind('/').map_or("", |end| &holder[..=end]);
        return Ok(format!("{folder}{path}"));
    };
    Err(Diagnostic::new(Code::BadPath, written.span, message).help(help))
}

/// The path without `./` and `folder/../`.
pub fn tidy(path: &str) -> String {
    let mut parts: Vec<&str> = Vec::new();
    for (place, part) in path.split('/').enumerate() {
        match part {
            "." | "" if place > 0 || part == "." => {}
            ".." if parts.last().is_some_and(|last| !matches!(*last, ".." | "")) => {
                parts.truncate(parts.len() - 1)
            }
            _ => parts.push(part),
        }
    }
    if parts.is_empty() { ".".into() } else { parts.join("/") }
}
