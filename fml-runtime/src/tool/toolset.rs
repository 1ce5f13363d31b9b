//! `require`s, `use`s and calls, each resolved to its tool before the first model request.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::SystemTime;

use tokio::sync::Mutex;

use super::catalog::{Catalog, best_fit, spellings};
use super::declaration::{ToolSource, ToolUse, Transformer, Trigger};
use super::offer::Offer;
use super::source::{Kind, SourceId, Tool};
use super::{Caller, ToolError, Toolbox, transform};
use crate::model::ToolSpec;

/// The tools to be found.
pub(crate) struct Needs {
    pub requires: &'static [ToolSource],
    /// The names that are called.
    pub calls: Vec<&'static str>,
    /// Each list of tools that is shown to a model.
    pub offers: Vec<OfferNeeds>,
    pub transformers: &'static [Transformer],
    /// Whether nothing was left out, so that a name which is not here is nowhere.
    pub is_complete: bool,
}

pub(crate) struct OfferNeeds {
    /// For messages.
    pub session: &'static str,
    pub uses: &'static [ToolUse],
    /// Those among them whose calls must be approved.
    pub approvals: &'static [ToolUse],
    /// Whether the `search` of `tools.json` is among them.
    pub search: bool,
}

/// The tools that meet some [`Needs`].
pub(crate) struct Toolset {
    pub(super) toolbox: Toolbox,
    pub(super) transformers: &'static [Transformer],
    calls: HashMap<&'static str, Arc<Tool>>,
    /// In the order of the needs.
    pub(super) offers: Vec<Offer>,
    /// For the names that scripts come up with as they run; `None` if no tool may be called.
    catalog: Option<Mutex<Catalog>>,
    /// What is probably not as the plan's author meant it.
    pub(crate) warnings: Vec<String>,
}

impl Toolset {
    /// For reading resources, with no tool to call.
    pub(crate) fn offline(toolbox: &Toolbox, transformers: &'static [Transformer]) -> Self {
        let (calls, offers, catalog, warnings) = Default::default();
        Self { toolbox: toolbox.clone(), transformers, calls, offers, catalog, warnings }
    }

    /// Connects what is needed, and finds every tool that is named.
    pub(crate) async fn resolve(toolbox: &Toolbox, needs: Needs) -> Result<Self, ToolError> {
        Self::resolve_in(Catalog::new(toolbox, needs.requires.is_empty()), toolbox, needs).await
    }

    /// The same, starting from what the catalog holds.
    pub(super) async fn resolve_in(
        mut catalog: Catalog,
        toolbox: &Toolbox,
        needs: Needs,
    ) -> Result<Self, ToolError> {
        let Needs { requires, calls: called, transformers, .. } = needs;
        transformers.iter().try_for_each(transform::check_features)?;
        if toolbox.settings().file.is_some() {
            toolbox.config().await?;
        }
        let uses = needs.offers.iter().flat_map(|offer| offer.uses);
        let named: Vec<ToolSource> =
            requires.iter().copied().chain(uses.map(|usage| usage.source)).collect();
        catalog.connect(named.iter().filter_map(source_id).collect()).await?;

        let functions: Vec<&str> = named.iter().filter_map(function_name).collect();
        catalog.search_anywhere(&functions).await?;
        catalog.search(&called).await?;
        let mut calls = HashMap::new();
        for name in called.into_iter().chain(functions) {
            calls.insert(name, catalog.find(name).await?);
        }

        let mut offers = Vec::new();
        for OfferNeeds { session, uses, approvals, search } in needs.offers {
            let within = |error: ToolError| error.within(format_args!("session `{session}`"));
            let mut tools = Vec::new();
            for usage in uses {
                tools.extend(used(&catalog, usage, "the allowlist").await.map_err(within)?);
            }
            if search {
                tools.push(search_tool(toolbox, &mut catalog).await.map_err(within)?);
            }
            let mut guarded = Vec::new();
            for usage in approvals {
                guarded.extend(used(&catalog, usage, "`approve`").await.map_err(within)?);
            }
            if let Some(absent) =
                guarded.iter().find(|it| !tools.iter().any(|tool| Arc::ptr_eq(tool, it)))
            {
                let error = ToolError::configuration(format!(
                    "`approve` has `{absent}`, which is not offered"
                ));
                return Err(within(
                    error.with_hint("add it to the allowlist, or take it out of `approve`"),
                ));
            }
            offers.push(Offer::new(tools, guarded));
        }
        let mut warnings = Vec::new();
        if needs.is_complete {
            for transformer in transformers {
                warnings.extend(check_trigger(&mut catalog, transformer).await?);
            }
        }
        let catalog = Some(Mutex::new(catalog));
        Ok(Self { toolbox: toolbox.clone(), transformers, calls, offers, catalog, warnings })
    }

    /// What a model is shown for the offer of this number.
    pub(crate) fn offered(&self, offer: usize) -> Arc<[ToolSpec]> {
        self.offers.get(offer).map(|offer| Arc::clone(&offer.specs)).unwrap_or_default()
    }

    /// `now` is what its scripts take for the time.
    pub(crate) fn caller(&self, now: SystemTime) -> Caller<'_> {
        Caller::new(self, now)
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
        catalog.find(name).await.map_err(ToolError::midway)
    }
}

/// A transformer that cannot fire gets a warning. One that is misspelt is an error, since it would
/// let through what it was meant to change.
async fn check_trigger(
    catalog: &mut Catalog,
    transformer: &Transformer,
) -> Result<Option<String>, ToolError> {
    let (Trigger::FunctionInput(name) | Trigger::FunctionOutput(name)) = transformer.trigger else {
        return Ok(None);
    };
    let near_miss = |catalog: &Catalog| catalog.near_miss(name).filter(|_| !name.contains('*'));
    if near_miss(catalog).is_some() {
        catalog.search(&[name]).await?;
    }
    let waits = format!("the transformer `{}` waits for `{name}`", transformer.name);
    match near_miss(catalog) {
        Some(near) => Err(ToolError::configuration(format!("{waits}, which is no tool"))
            .with_hint(format!("did you mean `{near}`?"))),
        None if catalog.may_match_trigger(name).await => Ok(None),
        None => Ok(Some(format!("{waits}, which is none of the plan's tools, so it never runs"))),
    }
}

pub(super) fn source_id(source: &ToolSource) -> Option<SourceId> {
    match source {
        ToolSource::Mcp(name) => Some(SourceId::new(Kind::Mcp, name)),
        ToolSource::Collection(name) => Some(SourceId::new(Kind::Collection, name)),
        ToolSource::Function(_) => None,
    }
}

fn function_name(source: &ToolSource) -> Option<&'static str> {
    if let ToolSource::Function(name) = source { Some(name) } else { None }
}

/// The tools of one `use`. `list` is what its names are called in messages.
async fn used(catalog: &Catalog, usage: &ToolUse, list: &str) -> Result<Vec<Arc<Tool>>, ToolError> {
    let tools = match function_name(&usage.source) {
        Some(name) => vec![catalog.find(name).await?],
        None => catalog.tools_of(source_id(&usage.source).as_ref()),
    };
    let (ToolSource::Mcp(source) | ToolSource::Collection(source) | ToolSource::Function(source)) =
        usage.source;
    let allowed = |name: &&str| match best_fit(&tools, &format!("{source}:{name}"))? {
        Some(tool) => Ok(tool),
        None => best_fit(&tools, name)?.ok_or_else(|| {
            let message = format!("{list} has `{name}`, which `{source}` does not offer");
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
