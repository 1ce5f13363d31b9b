//! The settings of a [`Runtime`].

use std::any::Any;
use std::collections::HashMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Runtime, wiring};
use crate::effect::{Event, Listener, Settings};
use crate::error::{Audience, Result};
use crate::journal::{Journal, Mode, Place};
use crate::model::{Budgets, Generation, Model, ModelNames, OwnModel, OwnPrice, Reasoning};
use crate::store::Storage;
use crate::tool::{Function, Tool, ToolContext};

/// What the model given to [`Builder::model`] is called in messages and journals.
const OWN_MODEL: &str = "custom";

/// Sets up a [`Runtime`], or a [scope](Runtime::scope) within one. The settings that a compiled
/// plan has flags for have the same names and defaults.
#[must_use]
pub struct Builder {
    pub(super) inherited: Inherited,
    pub(super) own: Own,
    pub(super) parent: Option<Runtime>,
}

/// The settings that a scope starts with a copy of.
#[derive(Clone)]
pub(super) struct Inherited {
    pub settings: Settings,
    pub timeout: Option<Duration>,
    pub retries: u32,
    pub prices: Vec<OwnPrice>,
    pub tools_file: Option<PathBuf>,
    pub resources: PathBuf,
    pub context: ToolContext,
    pub given: Option<Arc<Value>>,
    pub dry_run: bool,
}

/// The settings that add to those of the scope around, or are for one scope alone.
#[derive(Default)]
pub(super) struct Own {
    pub concurrency: Option<usize>,
    pub budgets: Budgets,
    pub models: Vec<(String, OwnModel)>,
    pub functions: Vec<Function>,
    pub variables: HashMap<String, String>,
    pub is_isolated: bool,
    pub journal: Option<(PathBuf, Mode)>,
    /// One that is open already, as one in a store is.
    pub opened: Option<Arc<Journal>>,
    pub refresh: bool,
    /// Whether a journal in memory stands in for a missing one.
    #[cfg(feature = "cli")]
    pub remembers: bool,
}

impl Default for Builder {
    fn default() -> Self {
        let settings = Settings {
            model: None,
            session_models: IndexMap::new(),
            max_tokens: None,
            generation: Generation::default(),
            reasks: 2,
            #[cfg(feature = "cli")]
            defers: false,
            listeners: Vec::new(),
            audience: Audience::Library,
            #[cfg(feature = "test")]
            stubbing: None,
        };
        let inherited = Inherited {
            settings,
            timeout: None,
            retries: 4,
            prices: Vec::new(),
            tools_file: None,
            resources: PathBuf::from("."),
            context: ToolContext::default(),
            given: None,
            dry_run: false,
        };
        Self { inherited, own: Own::default(), parent: None }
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
        self.own.models.push((name.into(), OwnModel::new(model)));
        self
    }

    /// Chooses the model of every session, as `provider/name`; a comma list gives fallbacks. It
    /// wins over `@model` and `FML_MODEL`.
    pub fn model_name(mut self, names: impl Into<String>) -> Self {
        self.inherited.settings.model = Some(ModelNames::parse(&names.into()));
        self
    }

    /// Chooses the model of one session, and of the plans that it runs; `findings/read` names a
    /// session of such a plan. It wins over every other choice. A plan that has no such
    /// session gives a warning.
    pub fn session_model_name(
        mut self,
        session: impl Into<String>,
        names: impl Into<String>,
    ) -> Self {
        self.inherited
            .settings
            .session_models
            .insert(session.into(), ModelNames::parse(&names.into()));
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
        self.own.functions.push(Function::new(name, description, function));
        self
    }

    /// The same for a function that needs to know whose run it is: it gets what the calling scope
    /// was given with [`context`](Self::context).
    ///
    /// ```
    /// use fml_runtime::{Runtime, ToolContext};
    ///
    /// struct User(String);
    ///
    /// let whoami = |context: ToolContext, (): ()| async move {
    ///     Ok(context.get::<User>().map(|user| user.0.clone()))
    /// };
    /// let runtime = Runtime::builder().tool_with("whoami", "Who is asking", whoami).build()?;
    /// let ada = runtime.scope().context(User("Ada".into())).build()?;
    /// # Ok::<(), fml_runtime::Error>(())
    /// ```
    pub fn tool_with<A, R, F>(
        mut self,
        name: impl Into<String>,
        description: impl Into<String>,
        function: impl Fn(ToolContext, A) -> F + Send + Sync + 'static,
    ) -> Self
    where
        A: DeserializeOwned + JsonSchema,
        R: Serialize,
        F: Future<Output = Result<R, Box<dyn std::error::Error + Send + Sync>>> + Send + 'static,
    {
        self.own.functions.push(Function::with_context(name, description, function));
        self
    }

    /// Adds a Rust function with the signature of one of a plan's `tool` blocks, as the plan's module
    /// `tools` wraps it: `add_tool(refund::tools::account(look_up))`.
    pub fn add_tool(mut self, tool: Tool) -> Self {
        self.own.functions.push(tool.0);
        self
    }

    /// Gives a value to the functions of [`tool_with`](Self::tool_with), which find it by its type.
    pub fn context(mut self, value: impl Any + Send + Sync) -> Self {
        self.inherited.context = self.inherited.context.with(value);
        self
    }

    /// The file of MCP servers and collections. The default is `tools.json`, if there is one.
    pub fn tools_file(mut self, file: impl Into<PathBuf>) -> Self {
        self.inherited.tools_file = Some(file.into());
        self
    }

    /// The folder that resources are relative to. The default is the working directory.
    pub fn resources(mut self, folder: impl Into<PathBuf>) -> Self {
        self.inherited.resources = folder.into();
        self
    }

    /// The most model requests in flight, over all runs. The default is 16. A scope is held to its
    /// own limit and to that of the runtime around it.
    pub fn concurrency(mut self, requests: usize) -> Self {
        self.own.concurrency = Some(requests);
        self
    }

    /// How long one model request or tool call may take. The default is ten minutes, or two hours for a
    /// streamed reply that keeps growing.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.inherited.timeout = Some(timeout);
        self
    }

    /// The most tokens in one reply, for sessions with no `@max_tokens`.
    pub fn max_tokens(mut self, tokens: u32) -> Self {
        self.inherited.settings.max_tokens = Some(tokens);
        self
    }

    /// From 0 to 2, for sessions with no `@temperature`.
    pub fn temperature(mut self, temperature: f64) -> Self {
        // Adding 0 makes one number of -0 and 0, for the journal's match.
        self.inherited.settings.generation.temperature = Some(temperature + 0.0);
        self
    }

    /// For sessions with no `@seed`.
    pub fn seed(mut self, seed: i64) -> Self {
        self.inherited.settings.generation.seed = Some(seed);
        self
    }

    /// For sessions with no `@reasoning`.
    pub fn reasoning(mut self, effort: Reasoning) -> Self {
        self.inherited.settings.generation.reasoning = Some(effort);
        self
    }

    /// How often a request is made again after a transient fault. The default is 4.
    pub fn retries(mut self, retries: u32) -> Self {
        self.inherited.retries = retries;
        self
    }

    /// How often a prompt is asked again after an invalid answer. The default is 2.
    pub fn reasks(mut self, reasks: u32) -> Self {
        self.inherited.settings.reasks = reasks;
        self
    }

    /// Once this many tokens are spent, over all runs, nothing new starts. What a scope spends
    /// also counts against the budget of the runtime around it.
    pub fn token_budget(mut self, tokens: u64) -> Self {
        self.own.budgets.tokens = Some(tokens);
        self
    }

    /// The same in dollars. A plan that would ask a model with no [`price`](Self::price) is then
    /// refused before it starts.
    pub fn max_cost(mut self, dollars: f64) -> Self {
        self.own.budgets.dollars = Some(dollars);
        self
    }

    /// Adds or overrides a model's price, in dollars for a million tokens in and out. Cached tokens
    /// count as any others.
    pub fn price(mut self, model: impl Into<String>, input: f64, output: f64) -> Self {
        self.inherited.prices.push(OwnPrice { model: model.into(), input, output });
        self
    }

    /// Adds a listener. It is called on the task that runs the plan, so it should return quickly.
    /// It hears the scopes within this runtime too.
    pub fn on_event(mut self, listener: impl Fn(&Event<'_>) + Send + Sync + 'static) -> Self {
        self.inherited.settings.listeners.push(Listener::everything(listener));
        self
    }

    /// Records every request and call in a file, and reuses the answers that it holds already.
    pub fn journal(mut self, file: impl Into<PathBuf>) -> Self {
        self.own.journal = Some((file.into(), Mode::Record));
        self
    }

    /// Makes read-only and idempotent calls again, though the journal has their results.
    pub fn refresh(mut self, refresh: bool) -> Self {
        self.own.refresh = refresh;
        self
    }

    /// Answers from a journal alone, with no key, network or tool server.
    pub fn replay(mut self, file: impl Into<PathBuf>) -> Self {
        self.own.journal = Some((file.into(), Mode::Replay));
        self
    }

    /// Asks no model and calls no tool: answers are evident placeholders, and so are typed
    /// results. Other calls give null.
    pub fn dry_run(mut self, dry_run: bool) -> Self {
        self.inherited.dry_run = dry_run;
        self
    }

    /// A JSON object of outputs by key, such as [`Error::outputs`](crate::Error::outputs). Those sessions do not run.
    pub fn given(mut self, outputs: impl Into<Value>) -> Self {
        self.inherited.given = Some(Arc::new(outputs.into()));
        self
    }

    /// Sets a variable for this runtime and its scopes, over the process's environment and `.env`.
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.own.variables.insert(name.into(), value.into());
        self
    }

    /// Reads no `.env`, no `tools.json` and no variable of the process: only what builders are
    /// given counts. It holds for the scopes within too.
    pub fn isolated(mut self) -> Self {
        self.own.is_isolated = true;
        self
    }

    /// Reads `.env` and opens the journal. Models and tools are looked up by a plan's `check` or its
    /// first run, before any request.
    ///
    /// # Errors
    /// If a setting is out of range, or `.env` or the journal cannot be used.
    pub fn build(self) -> Result<Runtime> {
        wiring::build(self)
    }

    /// Builds it with the journal of the run `id` in a store, which is made if there is none. It is
    /// that run's one writer until [`Runtime::shutdown`], or until it is dropped.
    ///
    /// # Errors
    /// As for [`build`](Self::build), and if another writer has the run.
    pub async fn open(self, storage: &Storage, id: &str) -> Result<Runtime> {
        self.build_on(Arc::new(Place::of_run(storage, id)?.open_or_refuse().await?))
    }

    pub(crate) fn build_on(mut self, journal: Arc<Journal>) -> Result<Runtime> {
        self.own.opened = Some(journal);
        self.build()
    }

    pub(super) fn within(parent: &Runtime) -> Self {
        let inherited = parent.0.inherited.clone();
        Self { inherited, own: Own::default(), parent: Some(parent.clone()) }
    }

    /// Has model requests wait for [`Scope::exchange_batches`](crate::effect::Scope).
    #[cfg(feature = "cli")]
    pub(crate) fn deferred(mut self, defers: bool) -> Self {
        self.inherited.settings.defers = defers;
        self
    }

    /// For a run that gets its answers before the process ends, and so can do without a file.
    #[cfg(feature = "cli")]
    pub(crate) fn remember_without_journal(mut self, remembers: bool) -> Self {
        self.own.remembers = remembers;
        self
    }

    /// For a compiled plan's own program, whose hints name flags.
    #[cfg(feature = "cli")]
    pub(crate) fn for_command_line(mut self, listeners: impl Iterator<Item = Listener>) -> Self {
        self.inherited.settings.audience = Audience::CommandLine;
        self.inherited.settings.listeners.extend(listeners);
        self
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder").finish_non_exhaustive()
    }
}
