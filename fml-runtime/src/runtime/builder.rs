//! The settings of a [`Runtime`].

use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Runtime, Shared};
use crate::effect::Mode;
use crate::env::Env;
use crate::error::{Error, Result};
use crate::event::{Event, Listener};
use crate::journal::{self, Journal};
use crate::model::{Client, Model, OwnModel, Settings};
use crate::tool::{Function, ToolSettings, Toolbox};

/// What the model given to [`Builder::model`] is called in messages and journals.
const OWN_MODEL: &str = "custom";

/// Sets up a [`Runtime`]. The settings that a compiled plan has flags for have the same names and
/// defaults.
#[must_use]
pub struct Builder {
    pub(crate) choices: Choices,
    timeout: Duration,
    retries: u32,
    token_budget: Option<u64>,
    models: Vec<(String, OwnModel)>,
    functions: Vec<Function>,
    tools_file: Option<PathBuf>,
    resources: PathBuf,
    variables: HashMap<String, String>,
    journal: Option<(PathBuf, journal::Mode)>,
    dry_run: bool,
}

/// The settings that runs read.
pub(crate) struct Choices {
    pub model: Option<String>,
    pub session_models: HashMap<String, String>,
    pub concurrency: usize,
    pub max_tokens: Option<u32>,
    pub reasks: u32,
    pub given: Option<Value>,
    pub listeners: Vec<Listener>,
}

impl Default for Builder {
    fn default() -> Self {
        Self {
            choices: Choices {
                model: None,
                session_models: HashMap::new(),
                concurrency: 16,
                max_tokens: None,
                reasks: 2,
                given: None,
                listeners: Vec::new(),
            },
            timeout: Duration::from_secs(600),
            retries: 4,
            token_budget: None,
            models: Vec::new(),
            functions: Vec::new(),
            tools_file: None,
            resources: PathBuf::from("."),
            variables: HashMap::new(),
            journal: None,
            dry_run: false,
        }
    }
}

impl Builder {
    /// Has a model of your own answer every session, whatever `@model` and `FML_MODEL` say. Only
    /// [`session_model_name`](Self::session_model_name) wins over it.
    pub fn model(self, model: impl Model) -> Self {
        self.named_model(OWN_MODEL, model).model_name(OWN_MODEL)
    }

    /// Gives a model of your own a name, such as `mine/fast`, which then works wherever
    /// `provider/name` does. `@model` takes only names with a `/`.
    pub fn named_model(mut self, name: impl Into<String>, model: impl Model) -> Self {
        self.models.push((name.into(), OwnModel::new(model)));
        self
    }

    /// Chooses the model of every session, as `provider/name`; a comma list gives fallbacks. It
    /// wins over `@model` and `FML_MODEL`.
    pub fn model_name(mut self, names: impl Into<String>) -> Self {
        self.choices.model = Some(names.into());
        self
    }

    /// Chooses the model of one session. It wins over every other choice.
    pub fn session_model_name(
        mut self,
        session: impl Into<String>,
        names: impl Into<String>,
    ) -> Self {
        self.choices.session_models.insert(session.into(), names.into());
        self
    }

    /// Adds a Rust function for `call` and `use function`. Its argument's schema, doc comments
    /// included, is what a model is shown and what each call is checked against.
    ///
    /// ```
    /// #[derive(serde::Deserialize, schemars::JsonSchema)]
    /// struct Lookup {
    ///     /// The product's code.
    ///     sku: String,
    /// }
    ///
    /// let builder = fml_runtime::Runtime::builder().tool(
    ///     "stock",
    ///     "How many of a product are in stock",
    ///     |Lookup { sku }| async move { Ok(sku.len()) },
    /// );
    /// ```
    pub fn tool<A, R, F>(
        mut self,
        name: impl Into<String>,
        description: impl Into<String>,
        function: impl Fn(A) -> F + Send + Sync + 'static,
    ) -> Self
    where
        A: DeserializeOwned + JsonSchema,
        R: Serialize,
        F: Future<Output = Result<R, Box<dyn std::error::Error + Send + Sync>>> + Send + 'static,
    {
        self.functions.push(Function::new(name, description, function));
        self
    }

    /// The file of MCP servers and collections. The default is `tools.json`, if there is one.
    pub fn tools_file(self, file: impl Into<PathBuf>) -> Self {
        Self { tools_file: Some(file.into()), ..self }
    }

    /// The folder that resources are relative to. The default is the working directory.
    pub fn resources(self, folder: impl Into<PathBuf>) -> Self {
        Self { resources: folder.into(), ..self }
    }

    /// The most model requests in flight, over all runs. The default is 16.
    pub fn concurrency(mut self, requests: usize) -> Self {
        self.choices.concurrency = requests;
        self
    }

    /// How long one model request or tool call may take. The default is ten minutes.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// The most tokens in one reply, for sessions with no `@max_tokens`.
    pub fn max_tokens(mut self, tokens: u32) -> Self {
        self.choices.max_tokens = Some(tokens);
        self
    }

    /// How often a request is made again after a passing fault. The default is 4.
    pub fn retries(self, retries: u32) -> Self {
        Self { retries, ..self }
    }

    /// How often a prompt is asked again after an invalid answer. The default is 2.
    pub fn reasks(mut self, reasks: u32) -> Self {
        self.choices.reasks = reasks;
        self
    }

    /// Once this many tokens are spent, over all runs, nothing new starts.
    pub fn token_budget(self, tokens: u64) -> Self {
        Self { token_budget: Some(tokens), ..self }
    }

    /// Adds a listener. It is called on the task that runs the plan, so it should return quickly.
    pub fn on_event(mut self, listener: impl Fn(&Event<'_>) + Send + Sync + 'static) -> Self {
        self.choices.listeners.push(Listener::everything(listener));
        self
    }

    /// Records every request and call in a file, and reuses the answers that it holds already.
    pub fn journal(self, file: impl Into<PathBuf>) -> Self {
        Self { journal: Some((file.into(), journal::Mode::Record)), ..self }
    }

    /// Answers from a journal alone, with no key, network or tool server.
    pub fn replay(self, file: impl Into<PathBuf>) -> Self {
        Self { journal: Some((file.into(), journal::Mode::Replay)), ..self }
    }

    /// Asks no model and calls no tool: answers are evident placeholders, and calls give null.
    pub fn dry_run(self, dry_run: bool) -> Self {
        Self { dry_run, ..self }
    }

    /// A JSON object of outputs by key, such as [`Error::outputs`]. Those sessions do not run.
    pub fn given(mut self, outputs: impl Into<Value>) -> Self {
        self.choices.given = Some(outputs.into());
        self
    }

    /// Sets a variable for this runtime alone, over the process's environment and `.env`.
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.variables.insert(name.into(), value.into());
        self
    }

    /// Reads `.env` and opens the journal. Models and tools are looked up by a plan's first run,
    /// before its first request.
    ///
    /// # Errors
    /// If a setting is out of range, or `.env` or the journal cannot be used.
    pub fn build(self) -> Result<Runtime> {
        let Self { choices, timeout, retries, token_budget, resources, functions, .. } = self;
        let concurrency = choices.concurrency;
        if concurrency == 0 || timeout.is_zero() || choices.max_tokens == Some(0) {
            return Err(Error::configuration(
                "concurrency, timeout and max_tokens must be above 0",
            ));
        }
        let env = Env::with_file(Path::new(".env")).map_err(Error::configuration)?;
        let env = env.with_overrides(self.variables);
        let mode = match (self.dry_run, self.journal) {
            (false, None) => Mode::Live,
            (true, None) => Mode::Dry,
            (false, Some((file, mode))) => Mode::Journal(Journal::open(&file, mode)?),
            (true, Some(_)) => return Err(Error::configuration("a dry run cannot have a journal")),
        };
        let settings = Settings { concurrency, timeout, retries, token_budget };
        let client = Client::new(settings, env.clone(), self.models);
        let file = self.tools_file;
        let toolbox =
            Toolbox::new(ToolSettings { file, functions, resources, env: env.clone(), timeout });
        Ok(Runtime(Arc::new(Shared {
            choices,
            env,
            client,
            mode,
            toolbox,
            setups: <_>::default(),
        })))
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder").finish_non_exhaustive()
    }
}
