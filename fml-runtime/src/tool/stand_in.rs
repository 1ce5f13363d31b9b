//! Tools with nothing behind them, so that a test needs no server.

use std::future::ready;
use std::sync::Arc;

use futures_util::FutureExt;
use serde_json::{Value, json};

use super::declaration::{ToolSource, Trigger};
use super::source::{Kind, Source, SourceId, Tool};
use super::toolset::source_id;
use super::{Function, Needs, Stubbing};
use crate::schema::{SchemaFn, document};

/// How the functions of the built-in collections start.
const COLLECTION_TYPES: [&str; 3] = ["fs", "http", "postgres"];

/// What the compiler knows of a tool.
#[allow(missing_docs)]
pub enum KnownTool {
    /// From a lock file. `arguments` is a JSON Schema.
    Locked {
        source: ToolSource,
        name: &'static str,
        description: &'static str,
        arguments: &'static str,
    },
    /// From a `tool` block.
    Declared { name: &'static str, description: &'static str, arguments: SchemaFn },
}

/// A tool for each name that a plan or its test has for one.
pub(super) struct StandIns {
    pub tools: Vec<Arc<Tool>>,
    /// Those that the plan names.
    pub sources: Vec<SourceId>,
}

impl StandIns {
    pub(super) fn new(needs: &Needs, Stubbing { known, stubbed, .. }: Stubbing) -> Self {
        let uses =
            || needs.offers.iter().flat_map(|offer| offer.uses.iter().chain(offer.approvals));
        let named = || needs.requires.iter().chain(uses().map(|usage| &usage.source));
        let mut all = Self { tools: Vec::new(), sources: named().filter_map(source_id).collect() };
        let mut names: Vec<(&str, Option<SourceId>)> = Vec::new();
        for usage in uses() {
            let listed = usage.allowlist.into_iter().flatten();
            names.extend(listed.map(|name| (*name, source_id(&usage.source))));
        }
        let functions = named().filter_map(|source| match source {
            ToolSource::Function(name) => Some(*name),
            _ => None,
        });
        names.extend(functions.chain(needs.calls.iter().copied()).map(|name| (name, None)));
        // A stub that nothing above names can only be for a model to call.
        let open = uses().filter(|it| it.allowlist.is_none()).find_map(|it| source_id(&it.source));
        names.extend(stubbed.iter().map(|name| (*name, open.clone())));
        names.extend(needs.transformers.iter().filter_map(|it| match it.trigger {
            Trigger::FunctionInput(name) | Trigger::FunctionOutput(name) if !name.contains('*') => {
                Some((name, None))
            }
            _ => None,
        }));

        for tool in known {
            if let KnownTool::Locked { source, name, description, arguments } = tool
                && let Some(id) = source_id(source)
                && !all.has(&format!("{}:{name}", id.name))
            {
                let arguments = serde_json::from_str(arguments).unwrap_or_default();
                all.add(Some(id), name, description, arguments);
            }
        }
        // The fuller names first, so that the shorter ones find their tools.
        names.sort_by_key(|(name, _)| {
            (!is_built_in(name), !name.contains(':'), all.split(name).is_none())
        });
        for (name, source) in names {
            all.add_unless_known(name, source, known);
        }
        all
    }

    fn add_unless_known(&mut self, name: &str, source: Option<SourceId>, known: &[KnownTool]) {
        if self.has(name) {
            return;
        }
        let (source, function) = self.split(name).map_or((source, name), |(id, it)| (Some(id), it));
        let means_it = |written: &str| match &source {
            Some(id) => id.fit(function, written).is_some(),
            None => written == function,
        };
        let declared = known.iter().find_map(|tool| match tool {
            KnownTool::Declared { name, description, arguments } if means_it(name) => {
                Some((*description, document(*arguments)))
            }
            _ => None,
        });
        let (description, arguments) = declared.unwrap_or_default();
        self.add(source, function, description, arguments);
    }

    fn has(&self, name: &str) -> bool {
        self.tools.iter().any(|tool| tool.fit(name).is_some())
    }

    /// The source that a name shows, and its function there.
    fn split<'n>(&self, name: &'n str) -> Option<(SourceId, &'n str)> {
        let named = |source: &str| self.sources.iter().find(|id| id.name == source).cloned();
        if let Some((source, function)) = name.split_once(':') {
            return Some((named(source).unwrap_or(SourceId::new(Kind::Mcp, source)), function));
        }
        if is_built_in(name) {
            let collections = || self.sources.iter().filter(|id| id.kind == Kind::Collection);
            let own = collections().find(|id| name.starts_with(&id.name));
            if let Some(id) = own.or(collections().next()) {
                return Some((id.clone(), name));
            }
        }
        name.match_indices('_').find_map(|(at, _)| Some((named(&name[..at])?, &name[at + 1..])))
    }

    fn add(&mut self, source: Option<SourceId>, name: &str, description: &str, arguments: Value) {
        let is_described = arguments.get("properties").is_some();
        let arguments =
            if is_described { arguments } else { json!({ "additionalProperties": true }) };
        let refuse = |_, _| ready(Err("it is not stubbed".into())).boxed();
        let mut function =
            Function::untyped(name.into(), description.into(), arguments, Arc::new(refuse));
        function.is_stand_in = true;
        let source = source.map(|id| Arc::new(Source { id, link: None, secrets: <_>::default() }));
        self.tools.push(Arc::new(Tool { source, function }));
    }
}

fn is_built_in(name: &str) -> bool {
    name.split_once('_').is_some_and(|(kind, _)| COLLECTION_TYPES.contains(&kind))
}
