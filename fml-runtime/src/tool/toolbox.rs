//! The connections of a scope: each made once, when it is first needed.

use std::collections::HashMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::{BoxFuture, join_all};
use tokio::sync::OnceCell;

use super::config::Config;
use super::source::{Connection, Kind, Link, Source, SourceId, Tool};
use super::{Function, ToolContext, ToolError, collection};
use crate::env::Env;
use crate::{lock, net};

/// How long a server may take to start and list its tools. `npx` may have to fetch it first.
const MAX_START: Duration = Duration::from_secs(60);

/// What a toolbox is made from.
pub(crate) struct ToolSettings {
    /// The file to read in place of `tools.json`.
    pub(crate) file: Option<PathBuf>,
    pub(crate) functions: Vec<Function>,
    /// The folder that resources are relative to.
    pub(crate) resources: PathBuf,
    pub(crate) env: Env,
    pub(crate) context: ToolContext,
    /// For the whole of one call.
    pub(crate) timeout: Duration,
}

/// Shared by every plan and run of a scope.
#[derive(Clone)]
pub(crate) struct Toolbox(Arc<Shared>);

struct Shared {
    settings: ToolSettings,
    /// The toolbox of the scope around this one, if the two have one file of tools.
    parent: Option<Toolbox>,
    functions: Vec<Arc<Tool>>,
    config: OnceCell<Config>,
    /// A connection that could not be made leaves its cell empty, for a later plan to try again.
    connections: Mutex<HashMap<SourceId, Arc<OnceCell<Connected>>>>,
}

struct Connected {
    link: Option<Arc<dyn Link>>,
    tools: Vec<Arc<Tool>>,
}

impl ToolSettings {
    /// What decides which file is read.
    fn source(&self) -> (Option<&PathBuf>, bool) {
        (self.file.as_ref(), self.file.is_none() && self.env.is_isolated())
    }
}

impl Toolbox {
    /// Reads and starts nothing. It has the functions of `parent` besides its own.
    pub(crate) fn new(mut settings: ToolSettings, parent: Option<&Self>) -> Self {
        let mut functions = parent.map(|parent| parent.functions().to_vec()).unwrap_or_default();
        for function in std::mem::take(&mut settings.functions) {
            functions.retain(|earlier| earlier.function.name != function.name);
            functions.push(Arc::new(Tool { source: None, function }));
        }
        let parent =
            parent.filter(|parent| parent.settings().source() == settings.source()).cloned();
        let (config, connections) = Default::default();
        Self(Arc::new(Shared { settings, parent, functions, config, connections }))
    }

    /// Ends the connections that are its own, giving servers a moment to finish.
    pub(crate) async fn shutdown(&self) {
        let cells: Vec<_> = lock(&self.0.connections).values().cloned().collect();
        join_all(cells.iter().filter_map(|cell| Some(cell.get()?.link.as_ref()?.close()))).await;
    }

    /// The names of its servers and databases that cannot be reached now.
    #[cfg(feature = "serve")]
    pub(crate) async fn down(&self) -> Vec<String> {
        let cells: Vec<_> = lock(&self.0.connections).clone().into_iter().collect();
        let checks = cells.into_iter().map(|(id, cell)| async move {
            cell.get()?.link.as_ref()?.is_down().await.then_some(id.name)
        });
        let mut names: Vec<_> = join_all(checks).await.into_iter().flatten().collect();
        names.sort();
        names
    }

    pub(super) fn settings(&self) -> &ToolSettings {
        &self.0.settings
    }

    /// The Rust functions.
    pub(super) fn functions(&self) -> &[Arc<Tool>] {
        &self.0.functions
    }

    pub(super) async fn config(&self) -> Result<&Config, ToolError> {
        let ToolSettings { file, env, .. } = self.settings();
        let load = || async {
            match &self.0.parent {
                Some(parent) => Ok(parent.config_boxed().await?.with_env(env.clone())),
                None => Config::load(file.as_deref(), env.clone()).map_err(ToolError::of_the_file),
            }
        };
        self.0.config.get_or_try_init(load).await
    }

    fn config_boxed(&self) -> BoxFuture<'_, Result<&Config, ToolError>> {
        Box::pin(self.config())
    }

    /// The tools of a server or collection.
    pub(super) async fn tools_of(&self, id: &SourceId) -> Result<Vec<Arc<Tool>>, ToolError> {
        let owner = self.owner_of(id).await?;
        let cell = Arc::clone(lock(&owner.0.connections).entry(id.clone()).or_default());
        Ok(cell.get_or_try_init(|| owner.connect(id)).await?.tools.clone())
    }

    /// The outermost scope whose connection is as good as one's own. A scope that gives one of the
    /// entry's variables another value, such as a token, does not share it, nor does one that
    /// sets its own proxy or certificates.
    async fn owner_of(&self, id: &SourceId) -> Result<&Self, ToolError> {
        let (variables, mut owner) = (self.config().await?.variables(id), self);
        let value = |toolbox: &Self, name: &str| toolbox.settings().env.get(name);
        while let Some(parent) = &owner.0.parent
            && variables.iter().all(|name| value(self, name) == value(parent, name))
            && net::variables()
                .chain(crate::env::POSTGRES_TLS_VARIABLES)
                .all(|name| value(self, name).is_none_or(|own| Some(own) == value(parent, name)))
        {
            owner = parent;
        }
        Ok(owner)
    }

    async fn connect(&self, id: &SourceId) -> Result<Connected, ToolError> {
        let config = self.config().await?;
        let entry = config.entry(id)?;
        let max_wait = self.settings().timeout.min(MAX_START);
        let Connection { functions, link } = match id.kind {
            Kind::Mcp => connect_mcp(id, &entry, max_wait).await?,
            Kind::Collection => collection::connect(id, &entry, config, max_wait).await?,
        };
        let source =
            Arc::new(Source { id: id.clone(), link: link.clone(), secrets: entry.secrets });
        let tool = |function| Arc::new(Tool { source: Some(Arc::clone(&source)), function });
        Ok(Connected { link, tools: functions.into_iter().map(tool).collect() })
    }
}

#[cfg(feature = "mcp")]
use super::mcp::connect as connect_mcp;

#[cfg(not(feature = "mcp"))]
async fn connect_mcp(
    id: &SourceId,
    _: &super::config::Entry<'_>,
    _: Duration,
) -> Result<Connection, ToolError> {
    Err(ToolError::feature_off(&id.to_string(), "mcp"))
}

impl fmt::Debug for Toolbox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Toolbox").finish_non_exhaustive()
    }
}
