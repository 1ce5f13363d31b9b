//! The results that a test gives in place of its tools.

use std::sync::Arc;

use serde_json::{Map, Value};

use super::catalog::Catalog;
use super::source::Tool;
use super::stand_in::StandIns;
use super::{Caller, KnownTool, Needs, Output, ToolError, Toolbox, Toolset};
use crate::suggest::nearest;

/// What is the same for all the cases of a test.
#[derive(Clone, Copy)]
pub(crate) struct Stubbing {
    pub known: &'static [KnownTool],
    pub stubbed: &'static [&'static str],
    /// `tools=live`.
    pub is_live: bool,
}

/// Those of one case.
#[derive(Clone)]
pub(crate) struct Stubs {
    /// By the tool's name, as the test spells it.
    pub results: Arc<Map<String, Value>>,
    /// Whether the other tools may be called.
    pub is_live: bool,
}

impl Stubs {
    pub(crate) fn of(&self, tool: &Tool) -> Option<&Value> {
        let fitting = self.results.iter().filter_map(|(name, it)| Some((tool.fit(name)?, it)));
        fitting.max_by_key(|(fit, _)| *fit).map(|(_, result)| result)
    }

    /// `None` if the tool itself is to answer.
    pub(super) fn answer(&self, tool: &Tool, name: &str) -> Option<Result<Output, ToolError>> {
        match self.of(tool) {
            Some(result) => Some(Ok(result.clone().into())),
            None => (!self.is_live).then(|| Err(self.refusal(name))),
        }
    }

    /// It ends the run, so that no model, script or `@on_error` can hide it.
    pub(crate) fn refusal(&self, name: &str) -> ToolError {
        let hint = match nearest(name, self.results.keys().map(String::as_str)) {
            Some(near) => format!("is the stub of `{near}` meant for it?"),
            None => {
                format!("add `stub({name:?}, RESULT)` to the test, or `tools=live` after its name")
            }
        };
        let message = format!("`{name}` is called, and the test has no stub for it");
        ToolError::failed(message).with_hint(hint).into_abort()
    }
}

impl Toolset {
    /// With stand-ins for all tools, or under `tools=live` for the stubbed ones that are nowhere.
    /// A dry run and a replay may not connect.
    pub(crate) async fn for_test(
        toolbox: &Toolbox,
        mut needs: Needs,
        stubbing: Stubbing,
        may_connect: bool,
    ) -> Result<Self, ToolError> {
        let StandIns { mut tools, mut sources } = StandIns::new(&needs, stubbing);
        let is_live = stubbing.is_live && may_connect;
        let mut catalog = Catalog::new(toolbox, is_live && needs.requires.is_empty());
        if is_live {
            let is_stubbed = |tool: &Tool| stubbing.stubbed.iter().any(|it| tool.fit(it).is_some());
            tools.retain(|tool| is_stubbed(tool));
            let configured: Vec<_> = toolbox.config().await?.sources().collect();
            let is_replaced = |id: &_| {
                let mut stubbed = tools.iter().flat_map(|tool| &tool.source);
                !configured.contains(id) && stubbed.any(|source| source.id == *id)
            };
            let real;
            (sources, real) = sources.into_iter().partition(is_replaced);
            catalog.connect(real).await?;
            catalog.search(stubbing.stubbed).await?;
            for name in stubbing.stubbed {
                match catalog.find(name).await {
                    Ok(_) => tools.retain(|tool| tool.fit(name).is_none()),
                    Err(_) if needs.calls.contains(name) => {}
                    Err(_) => refuse_misspelt(&catalog, name, stubbing).await?,
                }
            }
        } else {
            needs.is_complete = false;
            needs.offers.iter_mut().for_each(|offer| offer.search = false);
        }
        catalog.stand_in(tools, sources);
        Self::resolve_in(catalog, toolbox, needs).await
    }
}

/// A stub that misses its tool would let the real one be called.
async fn refuse_misspelt(
    catalog: &Catalog,
    stub: &str,
    stubbing: Stubbing,
) -> Result<(), ToolError> {
    let Some(near) = catalog.near_miss(stub) else { return Ok(()) };
    let Ok(tool) = catalog.find(&near).await else { return Ok(()) };
    if stubbing.stubbed.iter().any(|name| tool.fit(name).is_some()) {
        return Ok(());
    }
    let message = format!("there is no tool `{stub}` to stub, and `{near}` would really be called");
    Err(ToolError::configuration(message).with_hint(format!("did you mean `{near}`?")))
}

impl<'a> Caller<'a> {
    pub(crate) fn with_stubs(mut self, stubs: Option<&'a Stubs>) -> Self {
        self.stubs = stubs;
        self
    }
}
