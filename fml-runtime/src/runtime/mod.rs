//! What plans run on. It wires the floors below it together.

mod builder;
#[cfg(feature = "cli")]
mod json;
#[cfg(any(feature = "cli", feature = "tools"))]
pub(crate) mod lister;
mod partials;
mod start;
#[cfg(feature = "test")]
mod test;
mod wiring;

use std::collections::HashMap;
use std::fmt;
use std::path::Path;
use std::sync::{Arc, Mutex};

use tokio::sync::OnceCell;

pub use self::builder::Builder;
use self::builder::Inherited;
#[cfg(feature = "cli")]
pub(crate) use self::json::JsonPlan;
pub use self::partials::Partials;
use crate::effect::{Event, EventKind, Scope};
use crate::error::{Error, ErrorKind, Result};
use crate::model::{ProviderModel, Spending};
use crate::plan::Prepared;
use crate::record::{Address, Pending};
use crate::secret::Secrets;
use crate::store::Storage;

/// What plans run on. It is cheap to clone, and the runs that share one also share its
/// connections, concurrency limit and token budget. To keep callers apart, give each a
/// [`scope`](Self::scope).
///
/// ```
/// use fml_runtime::Runtime;
/// use fml_runtime::model::{Request, Response};
///
/// let runtime = Runtime::builder()
///     .model(|request: &Request| Ok(Response::text(request.prompt())))
///     .concurrency(4)
///     .build()?;
/// # Ok::<(), fml_runtime::Error>(())
/// ```
#[derive(Clone)]
pub struct Runtime(Arc<Shared>);

struct Shared {
    scope: Arc<Scope>,
    /// What the builder of a scope within this one starts from.
    inherited: Inherited,
    /// By the address of the plan. One that could not be set up is tried again by its next run.
    plans: Mutex<HashMap<usize, Arc<OnceCell<Arc<Prepared>>>>>,
}

impl Runtime {
    /// A runtime with default settings, whose model is the one that `FML_MODEL` names.
    ///
    /// # Errors
    /// If there is a `.env` file that cannot be read.
    pub fn from_env() -> Result<Self> {
        Self::builder().build()
    }

    /// Starts from the settings of [`from_env`](Self::from_env).
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// Starts a runtime for one caller, from the settings of this one. It shares this one's
    /// connections and tool servers, and its concurrency and budget count towards this one's.
    ///
    /// It never inherits a journal. If it sets a provider's address, it does not inherit the key.
    ///
    /// ```
    /// # let (runtime, key) = (fml_runtime::Runtime::builder().isolated().build()?, "key");
    /// let tenant = runtime.scope().env("OPENAI_API_KEY", key).token_budget(50_000).build()?;
    /// # Ok::<(), fml_runtime::Error>(())
    /// ```
    pub fn scope(&self) -> Builder {
        Builder::within(self)
    }

    /// The tokens and dollars that its runs, and those of the scopes within it, have used so far.
    pub fn usage(&self) -> Spending {
        self.0.scope.client.spending()
    }

    /// Lets nothing new start, here or in a scope within, from now on. Requests and calls that are
    /// in flight finish, and are counted and journaled. Each run then ends as
    /// [`Interrupted`](crate::ErrorKind::Interrupted), with the outputs that it had finished.
    pub fn stop(&self) {
        self.0.scope.stop.cancel();
    }

    /// The questions that its journal's last run stopped at, and that have no answer yet.
    ///
    /// # Errors
    /// If the journal cannot be read.
    pub fn pending(&self) -> Result<Vec<Pending>> {
        self.0.scope.pending()
    }

    /// Journals the answer to the question with this [`id`](Pending::id). The next run goes on from
    /// there. The same answer again changes nothing. A [store](crate::store) has it once
    /// [`shutdown`](Self::shutdown) has returned.
    ///
    /// # Errors
    /// Of the kind [`Parameters`](crate::ErrorKind::Parameters), if there is no such question, the
    /// answer does not fit its schema, or it has another answer already.
    pub fn answer(&self, id: &str, answer: impl serde::Serialize) -> Result<()> {
        let unfit =
            |error| Error::new(ErrorKind::Parameters, format!("the answer is no JSON: {error}"));
        let answers = vec![(id.to_owned(), serde_json::to_value(answer).map_err(unfit)?)];
        self.0.scope.answer(answers).map_err(|error| self.publish(error))
    }

    /// The built-in model `provider/name`, with this runtime's key and connections, for a model of
    /// your own to wrap.
    ///
    /// # Errors
    /// If there is no such provider, or its address or key is wrong or missing.
    pub fn provider(&self, name: &str) -> Result<ProviderModel> {
        self.0.scope.client.provider(name).map_err(|error| self.publish(error.into()))
    }

    /// Connects to a store, and makes it if there is none: a folder, or with the feature `postgres`
    /// a `postgres://` URL. [`Builder::open`] then opens a run in it.
    ///
    /// # Errors
    /// If it cannot be reached or written, or is of a newer version.
    pub async fn storage(&self, location: impl AsRef<Path>) -> Result<Storage> {
        self.connect(location.as_ref(), true).await
    }

    pub(crate) async fn connect(&self, location: &Path, creates: bool) -> Result<Storage> {
        let (scope, address) = (&self.0.scope, Address::default());
        let listeners = scope.settings.listeners.clone();
        let warn = move |message: &str| {
            let (address, kind) = (&address, EventKind::Warning { message });
            let event =
                Event { plan: "", run: None, line: None, address, session: None, item: None, kind };
            listeners.iter().for_each(|listener| (listener.hear)(&event));
        };
        Ok(Storage::connect(location, &scope.env, creates).await?.with_warnings(warn))
    }

    /// Writes what is left of a run in a store, and lets another writer in.
    ///
    /// Closes its connections to tools, and gives their servers a moment to finish. Dropping the
    /// last clone and scope ends them too, without that moment. A scope leaves open those that it
    /// shares.
    pub async fn shutdown(&self) {
        if let Some(journal) = self.0.scope.responder.journal() {
            journal.close().await;
        }
        self.0.scope.toolbox.shutdown().await;
    }

    /// For an error outside any run.
    fn publish(&self, error: Error) -> Error {
        error.published("", &Secrets::default(), self.0.scope.settings.audience)
    }
}

impl fmt::Debug for Runtime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Runtime").finish_non_exhaustive()
    }
}
