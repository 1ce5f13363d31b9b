//! The connections of a process: each made once, when a plan first needs it.

use std::collections::HashMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::join_all;
use tokio::sync::OnceCell;

use super::config::Config;
use super::source::{Connection, Kind, Link, Source, SourceId, Tool};
use super::{Function, Need, PlanTools, ToolError, collection};
use crate::env::Env;
use crate::lock;
use crate::plan::outline::Outline;

/// How long a server may take to start and list its tools. `npx` may have to fetch it first.
const MAX_START: Duration = Duration::from_secs(60);

/// What a toolbox is made from.
#[derive(Debug)]
pub(crate) struct ToolSettings {
    /// The file to read in place of `tools.json`.
    pub(crate) file: Option<PathBuf>,
    pub(crate) functions: Vec<Function>,
    /// The folder that resources are relative to.
    pub(crate) resources: PathBuf,
    pub(crate) env: Env,
    /// For the whole of one call.
    pub(crate) timeout: Duration,
}

/// Shared by every plan and run of a runtime.
#[derive(Clone)]
pub(crate) struct Toolbox(Arc<Shared>);

struct Shared {
    settings: ToolSettings,
    functions: Vec<Arc<Tool>>,
    config: OnceCell<Config>,
    /// A connection that could not be made leaves its cell empty, for a later plan to try again.
    connections: Mutex<HashMap<SourceId, Arc<OnceCell<Connected>>>>,
}

struct Connected {
    link: Option<Arc<dyn Link>>,
    tools: Vec<Arc<Tool>>,
}

impl Toolbox {
    /// Reads and starts nothing.
    pub(crate) fn new(mut settings: ToolSettings) -> Self {
        let mut functions: Vec<Arc<Tool>> = Vec::new();
        for function in std::mem::take(&mut settings.functions) {
            functions.retain(|earlier| earlier.function.name != function.name);
            functions.push(Arc::new(Tool { source: None, function }));
        }
        let (config, connections) = Default::default();
        Self(Arc::new(Shared { settings, functions, config, connections }))
    }

    /// Connects what the plan needs and finds every tool that it names. There is a need for each session.
    pub(crate) async fn prepare(
        &self,
        outline: &'static Outline,
        needs: &[Need],
    ) -> Result<PlanTools, ToolError> {
        PlanTools::resolve(self, outline, needs).await
    }

    /// For a run that reads resources and calls no tool.
    pub(crate) fn offline(&self, outline: &'static Outline) -> PlanTools {
        PlanTools::offline(self, outline)
    }

    /// Ends every connection, giving servers a moment to finish.
    pub(crate) async fn shutdown(&self) {
        let cells: Vec<_> = lock(&self.0.connections).values().cloned().collect();
        join_all(cells.iter().filter_map(|cell| Some(cell.get()?.link.as_ref()?.close()))).await;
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
        self.0.config.get_or_try_init(|| async { Config::load(file.as_deref(), env.clone()) }).await
    }

    /// The tools of a server or collection.
    pub(super) async fn tools_of(&self, id: &SourceId) -> Result<Vec<Arc<Tool>>, ToolError> {
        let cell = Arc::clone(lock(&self.0.connections).entry(id.clone()).or_default());
        Ok(cell.get_or_try_init(|| self.connect(id)).await?.tools.clone())
    }

    async fn connect(&self, id: &SourceId) -> Result<Connected, ToolError> {
        let entry = self.config().await?.entry(id)?;
        let patience = self.settings().timeout.min(MAX_START);
        let Connection { functions, link } = match id.kind {
            Kind::Mcp => connect_mcp(id, &entry, patience).await?,
            Kind::Collection => collection::connect(id, &entry, patience).await?,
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
