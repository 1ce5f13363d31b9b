//! A plan's `require`s, `use`s and calls, resolved before its first model request.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::SystemTime;

use tokio::sync::Mutex;

use super::catalog::{Catalog, best_fit, spellings};
use super::offer::Offer;
use super::source::{Kind, SourceId, Tool};
use super::{RunTools, ToolError, Toolbox, transform};
use crate::model::ToolSpec;
use crate::plan::outline::{Outline, ToolSource, ToolUse, Transformer, Trigger};

/// The tools of one plan, shared by its runs.
pub(crate) struct PlanTools {
    pub(super) toolbox: Toolbox,
    pub(super) outline: &'static Outline,
    calls: HashMap<&'static str, Arc<Tool>>,
    /// One for each session.
    pub(super) offers: Vec<Offer>,
    /// For the names that scripts come up with as they run; `None` if no tool may be called.
    catalog: Option<Mutex<Catalog>>,
}

/// What a session needs of the tools.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Need {
    /// It does not run.
    Nothing,
    /// Those that it names.
    Named,
    /// Those, and the `search` of `tools.json`.
    NamedAndSearch,
}

impl PlanTools {
    pub(super) fn offline(toolbox: &Toolbox, outline: &'static Outline) -> Self {
        let (calls, offers, catalog) = Default::default();
        Self { toolbox: toolbox.clone(), outline, calls, offers, catalog }
    }

    pub(super) async fn resolve(
        toolbox: &Toolbox,
        outline: &'static Outline,
        needs: &[Need],
    ) -> Result<Self, ToolError> {
        outline.transformers.iter().try_for_each(transform::check_features)?;
        if toolbox.settings().file.is_some() {
            toolbox.config().await?;
        }
        let sessions = || outline.sessions.iter().zip(needs);
        let running = || sessions().filter(|(_, need)| **need != Need::Nothing).map(|(it, _)| it);
        let uses = running().flat_map(|session| session.uses);
        let named: Vec<ToolSource> =
            outline.requires.iter().copied().chain(uses.map(|usage| usage.source)).collect();
        let mut catalog = Catalog::new(toolbox, outline.requires.is_empty());
        catalog.connect(named.iter().filter_map(source_id).collect()).await?;

        let functions: Vec<&str> = named.iter().filter_map(function_name).collect();
        catalog.search_anywhere(&functions).await?;
        let called = running().flat_map(|session| session.calls).chain(outline.calls);
        let called: Vec<&'static str> = called.copied().collect();
        catalog.search(&called).await?;
        let mut calls = HashMap::new();
        for name in called.into_iter().chain(functions) {
            calls.insert(name, catalog.find(name).await?);
        }

        let mut offers = Vec::new();
        for (session, need) in sessions() {
            let within =
                |error: ToolError| error.within(format_args!("session `{}`", session.name));
            let mut tools = Vec::new();
            for usage in session.uses.iter().filter(|_| *need != Need::Nothing) {
                tools.extend(used(&catalog, usage).await.map_err(within)?);
            }
            if *need == Need::NamedAndSearch {
                tools.push(search_tool(toolbox, &mut catalog).await.map_err(within)?);
            }
            offers.push(Offer::new(tools));
        }
        // Only then are all the tools that the plan names in the catalog.
        if !needs.contains(&Need::Nothing) {
            for transformer in outline.transformers {
                check_trigger(&mut catalog, transformer).await?;
            }
        }
        let catalog = Some(Mutex::new(catalog));
        Ok(Self { toolbox: toolbox.clone(), outline, calls, offers, catalog })
    }

    /// What the session shows its model.
    pub(crate) fn offered(&self, session: usize) -> Arc<[ToolSpec]> {
        self.offers.get(session).map(|offer| Arc::clone(&offer.specs)).unwrap_or_default()
    }

    /// For a run that began at this time.
    pub(crate) fn for_run(&self, began: SystemTime) -> RunTools<'_> {
        RunTools::new(self, began)
    }

    /// The tool that a call or a script names.
    pub(super) async fn find(&self, name: &str) -> Result<Arc<Tool>, ToolError> {
        if let Some(tool) = self.calls.get(name) {
            return Ok(Arc::clone(tool));
        }
        let offline =
            || ToolError::failed(format!("`{name}` is not called: this run has no tools"));
        let mut catalog = self.catalog.as_ref().ok_or_else(offline)?.lock().await;
        catalog.search(&[name]).await?;
        catalog.find(name).await
    }
}

/// A transformer for a tool that the plan never calls is harmless, but a misspelt one would let
/// through what it was meant to change.
async fn check_trigger(catalog: &mut Catalog, transformer: &Transformer) -> Result<(), ToolError> {
    let (Trigger::FunctionInput(name) | Trigger::FunctionOutput(name)) = transformer.trigger else {
        return Ok(());
    };
    if catalog.near_miss(name).is_some() {
        catalog.search(&[name]).await?;
    }
    let Some(near) = catalog.near_miss(name) else { return Ok(()) };
    let message =
        format!("the transformer `{}` waits for `{name}`, which is no tool", transformer.name);
    Err(ToolError::configuration(message).with_hint(format!("did you mean `{near}`?")))
}

fn source_id(source: &ToolSource) -> Option<SourceId> {
    match source {
        ToolSource::Mcp(name) => Some(SourceId::new(Kind::Mcp, name)),
        ToolSource::Collection(name) => Some(SourceId::new(Kind::Collection, name)),
        ToolSource::Function(_) => None,
    }
}

fn function_name(source: &ToolSource) -> Option<&'static str> {
    if let ToolSource::Function(name) = source { Some(name) } else { None }
}

/// The tools of one `use`.
async fn used(catalog: &Catalog, usage: &ToolUse) -> Result<Vec<Arc<Tool>>, ToolError> {
    let tools = match function_name(&usage.source) {
        Some(name) => vec![catalog.find(name).await?],
        None => catalog.tools_of(source_id(&usage.source).as_ref()),
    };
    let (ToolSource::Mcp(source) | ToolSource::Collection(source) | ToolSource::Function(source)) =
        usage.source;
    let allowed = |name: &&str| match best_fit(&tools, &format!("{source}:{name}"))? {
        Some(tool) => Ok(tool),
        None => best_fit(&tools, name)?.ok_or_else(|| {
            let message = format!("the allowlist has `{name}`, which `{source}` does not offer");
            ToolError::configuration(message).with_choices(name, &spellings(&tools, name))
        }),
    };
    match usage.allowlist {
        Some(names) => names.iter().map(allowed).collect(),
        None => Ok(tools),
    }
}

async fn search_tool(toolbox: &Toolbox, catalog: &mut Catalog) -> Result<Arc<Tool>, ToolError> {
    let config = toolbox.config().await?;
    let Some(name) = config.search()? else {
        let message = "`use search` needs a web search, and the session's model cannot do its own";
        return Err(ToolError::configuration(message).with_hint(format!(
            "name a tool in {}, as in \"search\": \"docs:web_search\", or use a provider that searches",
            config.file
        )));
    };
    catalog.search_anywhere(&[&name]).await?;
    let within = |error: ToolError| error.within(format_args!("`search` in {}", config.file));
    catalog.find(&name).await.map_err(within)
}
