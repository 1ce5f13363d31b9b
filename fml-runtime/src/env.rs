//! Environment variables: the process's own, then those of a `.env` file.

use std::collections::HashMap;
use std::fmt;
use std::io::ErrorKind;
use std::path::Path;
use std::sync::Arc;

/// Holds the bearer token that callers of `--serve` must send.
#[cfg(any(feature = "mcp", feature = "serve"))]
pub(crate) const SERVE_TOKEN_VARIABLE: &str = "FML_SERVE_TOKEN";

/// Where settings and keys are looked up. The process's environment is read and never changed.
#[derive(Clone, Default)]
pub(crate) struct Env {
    /// Set by the program; these win.
    overrides: Arc<HashMap<String, String>>,
    file: Arc<HashMap<String, String>>,
    reads_process: bool,
}

impl Env {
    /// The process's environment over `file`, if there is such a file.
    pub(crate) fn with_file(file: &Path) -> Result<Self, String> {
        let text = match std::fs::read_to_string(file) {
            Ok(text) => text,
            // A folder called `.env` is usually a Python virtual environment.
            Err(error) if error.kind() == ErrorKind::NotFound || file.is_dir() => String::new(),
            Err(error) => return Err(format!("cannot read {}: {error}", file.display())),
        };
        let variables = parse(&text).map_err(|line| {
            // The line itself is not shown: it probably holds a key.
            format!(
                "{}:{line}: expected NAME=value, with quotes around a value that has spaces",
                file.display()
            )
        })?;
        Ok(Self { file: Arc::new(variables), reads_process: true, ..Self::default() })
    }

    /// Only what the program has set.
    pub(crate) fn isolated(&self) -> Self {
        Self { overrides: Arc::clone(&self.overrides), ..Self::default() }
    }

    pub(crate) fn is_isolated(&self) -> bool {
        !self.reads_process
    }

    pub(crate) fn with_overrides(mut self, overrides: HashMap<String, String>) -> Self {
        if !overrides.is_empty() {
            Arc::make_mut(&mut self.overrides).extend(overrides);
        }
        self
    }

    pub(crate) fn get(&self, name: &str) -> Option<String> {
        (self.overrides.get(name).cloned())
            .or_else(|| std::env::var(name).ok().filter(|_| self.reads_process))
            .or_else(|| self.file.get(name).cloned())
    }
}

/// The variables of a `.env` file, or the number of its first bad line.
fn parse(text: &str) -> Result<HashMap<String, String>, usize> {
    let text = text.trim_start_matches('\u{feff}');
    dotenvy::from_read_iter(text.as_bytes()).collect::<Result<_, _>>().map_err(|error| {
        let dotenvy::Error::LineParse(piece, _) = error else { return 1 };
        let piece = piece.lines().next().unwrap_or_default().trim();
        let is_bad = |line: &str| !line.trim_start().starts_with('#') && line.contains(piece);
        text.lines().position(is_bad).unwrap_or(0) + 1
    })
}

impl fmt::Debug for Env {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Env").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn reads_a_file_saved_on_windows() {
        let variables = parse("\u{feff}A=1\r\n\r\n# note\r\nexport B=\"x y\"\r\n").unwrap();
        assert_eq!((variables["A"].as_str(), variables["B"].as_str()), ("1", "x y"));
    }

    #[test]
    fn finds_the_bad_line() {
        assert_eq!(parse("A=1\n\nB=two words\n"), Err(3));
        assert_eq!(parse("A=1\nB=\"open\nC=3\n"), Err(2));
    }
}
