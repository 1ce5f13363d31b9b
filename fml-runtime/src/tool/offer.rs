//! The tools that one session shows its model.

use std::collections::HashSet;
use std::sync::Arc;

use super::ToolError;
use super::source::Tool;
use crate::model::ToolSpec;

/// The longest tool name that every provider takes.
pub(crate) const MAX_NAME: usize = 64;

/// Tools under names that every provider takes, no two alike.
#[derive(Default)]
pub(super) struct Offer {
    pub(super) specs: Arc<[ToolSpec]>,
    /// In the order of `specs`.
    tools: Vec<Arc<Tool>>,
    /// Those whose calls must be approved.
    guarded: Vec<Arc<Tool>>,
}

impl Offer {
    pub(super) fn new(mut tools: Vec<Arc<Tool>>, guarded: Vec<Arc<Tool>>) -> Self {
        let mut seen = HashSet::new();
        tools.retain(|tool| seen.insert(Arc::as_ptr(tool)));
        let names = distinct_names(&tools.iter().map(|tool| tool.full_name()).collect::<Vec<_>>());
        let spec = |(tool, name): (&Arc<Tool>, String)| ToolSpec {
            name,
            description: tool.function.description.clone(),
            schema: tool.function.schema.clone(),
        };
        Self { specs: tools.iter().zip(names).map(spec).collect(), tools, guarded }
    }

    pub(super) fn needs_approval(&self, name: &str) -> bool {
        !self.guarded.is_empty()
            && self.get(name).is_ok_and(|tool| self.guarded.iter().any(|it| Arc::ptr_eq(it, tool)))
    }

    /// The tool that the model was shown as `name`. No other is ever run for it.
    pub(super) fn get(&self, name: &str) -> Result<&Arc<Tool>, ToolError> {
        let mut offered = self.specs.iter().zip(&self.tools);
        offered.find(|(spec, _)| spec.name == name).map(|(_, tool)| tool).ok_or_else(|| {
            let names: Vec<&str> = self.specs.iter().map(|spec| spec.name.as_str()).collect();
            ToolError::failed(format!("there is no tool `{name}`")).with_choices(name, &names)
        })
    }
}

/// A name that needs no change keeps it; the others are numbered where they would clash.
fn distinct_names(names: &[String]) -> Vec<String> {
    let mut taken = HashSet::new();
    let keeps = |name: &String| allowed(name) == *name && taken.insert(name.clone());
    let kept: Vec<bool> = names.iter().map(keeps).collect();
    let distinct = |(name, kept): (&String, bool)| {
        let stem = allowed(name);
        let (mut name, mut number) = (stem.clone(), 1);
        while !kept && !taken.insert(name.clone()) {
            number += 1;
            let suffix = format!("_{number}");
            name = stem.chars().take(MAX_NAME - suffix.len()).chain(suffix.chars()).collect();
        }
        name
    };
    names.iter().zip(kept).map(distinct).collect()
}

fn allowed(name: &str) -> String {
    let lead = if name.starts_with(|c: char| c.is_ascii_alphabetic()) { "" } else { "t_" };
    let safe = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
    lead.chars().chain(name.chars().map(safe)).take(MAX_NAME).collect()
}

#[cfg(test)]
mod tests {
    use super::distinct_names;

    #[test]
    fn names_suit_every_provider_and_never_clash() {
        let long = "x".repeat(70);
        let names = ["a.b", "a_b", "a b", "3d_é", &long, &long].map(str::to_owned);
        let (cut, numbered) = ("x".repeat(64), "x".repeat(62) + "_2");
        assert_eq!(distinct_names(&names), ["a_b_2", "a_b", "a_b_3", "t_3d__", &cut, &numbered]);
    }
}
