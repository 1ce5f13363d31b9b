//! Finding a tool by any of its names, starting no more servers than that takes.

use std::sync::Arc;

use futures_util::future::{join_all, try_join_all};
use tokio::time::Instant;

use super::outage::MAX_WAIT;
use super::source::{Fit, Kind, SourceId, Tool};
use super::{ToolError, Toolbox, collection};
use crate::error::tool::listing;
use crate::resource::matches_name;
use crate::suggest::nearest;

/// The tools that one plan can see.
pub(super) struct Catalog {
    toolbox: Toolbox,
    /// Whether a search may connect more: not if the plan says what it requires.
    may_grow: bool,
    tools: Vec<Arc<Tool>>,
    connected: Vec<SourceId>,
    /// What a search tried in vain. That matters only if the tool is nowhere else.
    unreachable: Vec<(SourceId, ToolError)>,
    /// When those are worth another try.
    retry_at: Instant,
}

impl Catalog {
    /// The Rust functions.
    pub(super) fn new(toolbox: &Toolbox, may_grow: bool) -> Self {
        let (toolbox, tools) = (toolbox.clone(), toolbox.functions().to_vec());
        let (connected, unreachable) = Default::default();
        Self { toolbox, may_grow, tools, connected, unreachable, retry_at: Instant::now() }
    }

    /// The tools of one source, or with `None` the Rust functions.
    pub(super) fn tools_of(&self, id: Option<&SourceId>) -> Vec<Arc<Tool>> {
        let is_from = |tool: &&Arc<Tool>| tool.source.as_ref().map(|source| &source.id) == id;
        self.tools.iter().filter(is_from).cloned().collect()
    }

    /// Takes these tools as they are, and never connects these sources.
    #[cfg(feature = "test")]
    pub(super) fn stand_in(&mut self, tools: Vec<Arc<Tool>>, sources: Vec<SourceId>) {
        self.tools.extend(tools);
        self.connected.extend(sources);
    }

    /// Connects sources side by side; each must answer.
    pub(super) async fn connect(&mut self, ids: Vec<SourceId>) -> Result<(), ToolError> {
        let ids = self.untried(ids);
        let tools = try_join_all(ids.iter().map(|id| self.toolbox.tools_of(id))).await?;
        self.tools.extend(tools.into_iter().flatten());
        self.connected.extend(ids);
        Ok(())
    }

    /// Connects what it takes to find `names`, if the plan leaves that open.
    pub(super) async fn search(&mut self, names: &[&str]) -> Result<(), ToolError> {
        if self.may_grow { self.search_anywhere(names).await } else { Ok(()) }
    }

    /// Tries the sources that the names point to, and only then the other servers.
    pub(super) async fn search_anywhere(&mut self, names: &[&str]) -> Result<(), ToolError> {
        let toolbox = self.toolbox.clone();
        if self.retry_at <= Instant::now() {
            self.unreachable.clear();
        }
        for every_server in [false, true] {
            let is_missing = |name: &&str| self.tools.iter().all(|tool| tool.fit(name).is_none());
            let missing: Vec<&str> = names.iter().copied().filter(is_missing).collect();
            if missing.is_empty() {
                break;
            }
            let config = toolbox.config().await?;
            let sources: Vec<SourceId> = config.sources().collect();
            let mut wanted = Vec::new();
            for name in missing {
                let is_certain = |id: &SourceId| prefixes(id, name, ':');
                let fit = |id: &SourceId| match id.kind {
                    Kind::Collection => collection::fit(id, &config.entry(id).ok()?, name),
                    Kind::Mcp if every_server && !sources.iter().any(is_certain) => Some(Fit::Full),
                    Kind::Mcp => prefixes(id, name, '_').then_some(Fit::Full),
                };
                let fit = |id: &SourceId| if is_certain(id) { Some(Fit::Full) } else { fit(id) };
                let best = sources.iter().filter_map(fit).max();
                wanted
                    .extend(sources.iter().filter(|id| best.is_some() && fit(id) == best).cloned());
            }
            let wanted = self.untried(wanted);
            let results = join_all(wanted.iter().map(|id| toolbox.tools_of(id))).await;
            for (id, result) in wanted.into_iter().zip(results) {
                match result {
                    Ok(tools) => {
                        self.tools.extend(tools);
                        self.connected.push(id);
                    }
                    Err(error) => {
                        self.unreachable.push((id, error));
                        self.retry_at = Instant::now() + MAX_WAIT;
                    }
                }
            }
        }
        Ok(())
    }

    fn untried(&self, ids: Vec<SourceId>) -> Vec<SourceId> {
        let mut untried = Vec::new();
        for id in ids {
            let failed = self.unreachable.iter().any(|(failed, _)| *failed == id);
            if !failed && !self.connected.contains(&id) && !untried.contains(&id) {
                untried.push(id);
            }
        }
        untried
    }

    /// Whether a search tried some source in vain.
    #[cfg(any(feature = "cli", feature = "tools"))]
    pub(super) fn has_unreachable(&self) -> bool {
        !self.unreachable.is_empty()
    }

    /// The one tool that `name` fits best.
    pub(super) async fn find(&self, name: &str) -> Result<Arc<Tool>, ToolError> {
        match best_fit(&self.tools, name)? {
            Some(tool) => Ok(tool),
            None => Err(self.missing(name).await),
        }
    }

    /// Whether a trigger is for one of the tools, or for one that a script could yet come upon.
    pub(super) async fn may_match_trigger(&self, subject: &str) -> bool {
        if self.tools.iter().any(|tool| tool.matches_trigger(subject)) {
            return true;
        }
        let (true, Ok(config)) = (self.may_grow, self.toolbox.config().await) else { return false };
        let is_named = |id: &SourceId| prefixes(id, subject, ':') || prefixes(id, subject, '_');
        config.sources().filter(|id| !self.connected.contains(id)).any(|id| match id.kind {
            _ if is_named(&id) => true,
            Kind::Mcp => !subject.contains(':'),
            Kind::Collection => config.entry(&id).is_ok_and(|entry| {
                collection::functions(&id, &entry).iter().any(|it| matches_name(subject, it))
            }),
        })
    }

    /// The tool that `name` nearly names, if it names none.
    pub(super) fn near_miss(&self, name: &str) -> Option<String> {
        self.tools.iter().all(|tool| tool.fit(name).is_none()).then_some(())?;
        nearest(name, spellings(&self.tools, name).iter().map(String::as_str)).map(str::to_owned)
    }

    async fn missing(&self, name: &str) -> ToolError {
        let named = |id: &SourceId| prefixes(id, name, ':') || prefixes(id, name, '_');
        let failure = self.unreachable.iter().min_by_key(|(id, _)| !named(id));
        if let Some((_, error)) = failure {
            return error.clone().within(format_args!("looking for the tool `{name}`"));
        }
        let error = ToolError::configuration(format!("there is no tool `{name}`"));
        let config = match self.toolbox.config().await {
            Ok(config) => config,
            Err(error) => return error,
        };
        let mut spellings = spellings(&self.tools, name);
        for id in config.sources().filter(|id| !self.connected.contains(id)) {
            let functions = match (id.kind, config.entry(&id)) {
                (Kind::Collection, Ok(entry)) => collection::functions(&id, &entry),
                _ => &[],
            };
            if self.may_grow {
                spellings.extend(functions.iter().map(|function| id.qualify(function)));
            } else if named(&id) || functions.contains(&name) {
                return error.with_hint(format!("the plan must `require` {id} to call it"));
            }
        }
        let hint = format!(
            "add its server or collection to {}{}, or give a Rust function to the runtime's builder",
            config.file,
            if self.may_grow { "" } else { " and `require` it" }
        );
        error.with_hint(hint).with_choices(name, &spellings)
    }
}

fn prefixes(id: &SourceId, name: &str, glue: char) -> bool {
    name.strip_prefix(id.name.as_str()).is_some_and(|rest| rest.starts_with(glue))
}

/// The tool that `name` fits better than any other.
pub(super) fn best_fit(tools: &[Arc<Tool>], name: &str) -> Result<Option<Arc<Tool>>, ToolError> {
    let Some(best) = tools.iter().filter_map(|tool| tool.fit(name)).max() else { return Ok(None) };
    let fitting: Vec<_> = tools.iter().filter(|tool| tool.fit(name) == Some(best)).collect();
    match fitting.as_slice() {
        [tool] => Ok(Some(Arc::clone(tool))),
        _ => Err(ToolError::configuration(format!("`{name}` fits more than one tool"))
            .with_hint(format!("write one of {}", listing(fitting.iter())))),
    }
}

/// A name for each tool, in the form that is nearest to `name`.
pub(super) fn spellings(tools: &[Arc<Tool>], name: &str) -> Vec<String> {
    let spelling = |tool: &Arc<Tool>| {
        let forms = [tool.to_string(), tool.full_name(), tool.function.name.clone()];
        nearest(name, forms.iter().map(String::as_str)).unwrap_or(&forms[0]).to_owned()
    };
    tools.iter().map(spelling).collect()
}
