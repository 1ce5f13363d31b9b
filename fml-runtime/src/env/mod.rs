//! Environment variables: the process's own, then those of a `.env` file.

mod dotenv;

use std::collections::HashMap;
use std::fmt;
use std::io::ErrorKind;
use std::path::Path;
use std::sync::Arc;

/// Holds the bearer token that callers of `--serve` must send.
pub(crate) const SERVE_TOKEN_VARIABLE: &str = "FML_SERVE_TOKEN";
/// Holds the bearer token that alone may answer a served run's questions.
pub(crate) const ANSWER_TOKEN_VARIABLE: &str = "FML_ANSWER_TOKEN";
/// Holds the key under which a run's `@secret` parameters are kept while it waits.
pub(crate) const SEAL_KEY_VARIABLE: &str = "FML_SEAL_KEY";
/// libpq's defaults for TLS, which count though no address names them.
pub(crate) const POSTGRES_TLS_VARIABLES: [&str; 4] =
    ["PGSSLMODE", "PGSSLROOTCERT", "PGSSLCERT", "PGSSLKEY"];

/// Where settings and keys are looked up. The process's environment is read and never changed.
#[derive(Clone, Default)]
pub(crate) struct Env {
    /// Set by the program; these win.
    overrides: Arc<HashMap<String, String>>,
    file: Arc<HashMap<String, String>>,
    /// Where `file` was read from. It stays private in a scope that is isolated from it.
    file_path: Option<Arc<Path>>,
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
        let variables = dotenv::parse(&text, of_process).map_err(|line| {
            // The line itself is not shown: it probably holds a key.
            let file = file.display();
            format!(
                "{file}:{line}: expected NAME=value, with any quote closed and nothing after it"
            )
        })?;
        let file_path = std::path::absolute(file).ok().filter(|_| !text.is_empty()).map(Arc::from);
        Ok(Self { file: Arc::new(variables), file_path, reads_process: true, ..Self::default() })
    }

    /// Only what the program has set.
    pub(crate) fn isolated(&self) -> Self {
        Self { file: Arc::default(), reads_process: false, ..self.clone() }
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
        self.first_of(&[name])
    }

    /// For a setting that has several spellings. Where it is set counts before how it is spelt.
    pub(crate) fn first_of(&self, names: &[&str]) -> Option<String> {
        let in_map = |map: &HashMap<_, String>| names.iter().find_map(|it| map.get(*it)).cloned();
        let in_process =
            || names.iter().filter(|_| self.reads_process).find_map(|it| of_process(it));
        in_map(&self.overrides).or_else(in_process).or_else(|| in_map(&self.file))
    }

    /// The name of every variable that is set.
    #[cfg(any(feature = "serve", feature = "temporal"))]
    pub(crate) fn names(&self) -> impl Iterator<Item = String> {
        let process = std::env::vars_os().filter(|_| self.reads_process);
        let own = self.overrides.keys().chain(self.file.keys()).cloned();
        own.chain(process.filter_map(|(name, _)| name.into_string().ok()))
    }

    pub(crate) fn file_path(&self) -> Option<&Path> {
        self.file_path.as_deref()
    }
}

fn of_process(name: &str) -> Option<String> {
    std::env::var(name).ok()
}

impl fmt::Debug for Env {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Env").finish_non_exhaustive()
    }
}
