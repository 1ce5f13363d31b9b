//! What plans run on: models, tools, limits and the journal.

mod builder;
mod given;
mod setup;

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex};

use tokio::sync::OnceCell;

pub use self::builder::Builder;
use self::builder::Choices;
pub(crate) use self::given::Given;
pub(crate) use self::setup::{SessionSetup, Setup};
use crate::effect::Mode;
use crate::env::Env;
use crate::error::Result;
use crate::lock;
use crate::model::Client;
use crate::plan::Signature;
use crate::tool::Toolbox;

/// What plans run on. It is cheap to clone, and the runs that share one also share its
/// connections, concurrency limit and token budget.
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
pub struct Runtime(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub choices: Choices,
    pub env: Env,
    pub client: Client,
    pub mode: Mode,
    toolbox: Toolbox,
    /// By the address of the plan. One that could not be set up is tried again by its next run.
    setups: Mutex<HashMap<usize, Arc<OnceCell<Arc<Setup>>>>>,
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

    /// Closes the connections to tools, and gives their servers a moment to finish. Dropping the
    /// last clone ends them too, without that moment.
    pub async fn shutdown(&self) {
        self.0.toolbox.shutdown().await;
    }

    /// Finds the plan's models and tools, once.
    pub(crate) async fn setup(&self, plan: &'static Signature) -> Result<Arc<Setup>> {
        let address = std::ptr::from_ref(plan).addr();
        let cell = Arc::clone(lock(&self.0.setups).entry(address).or_default());
        let make = || async { Box::pin(Setup::new(&self.0, plan)).await.map(Arc::new) };
        cell.get_or_try_init(make).await.cloned()
    }
}

impl fmt::Debug for Runtime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Runtime").finish_non_exhaustive()
    }
}
