//! Asks live tools for their signatures.
//!
//! The command does not link the runtime, so a small program that does is built once, in the cache.
//! It finds tools by the very code that a run does.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, anyhow, ensure};
use fmlc::lock::Lock;
use fmlc::syntax::ast::{File, Item, ToolKind};
use serde_json::{Value, json};

use crate::build::{BackEnds, Cache, Project};

/// The lock of each plan, or why it has none.
pub fn list<'a>(
    tools_file: Option<&Path>,
    plans: impl Iterator<Item = &'a File>,
) -> Result<Vec<Result<Lock>>> {
    let plans: Vec<Value> = plans.map(wanted).collect();
    if plans.is_empty() {
        return Ok(Vec::new());
    }
    let request = json!({ "tools_file": serde_json::to_value(tools_file)?, "plans": plans });
    let project = Project::lister().with_only(&BackEnds::named_in(tools_file));
    let program = Cache::locate()?.helper(&project)?;
    let lister = Command::new(&program).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    let mut lister = lister.with_context(|| format!("cannot start `{}`", program.display()))?;
    lister.stdin.take().context("it has no stdin")?.write_all(request.to_string().as_bytes())?;
    let output = lister.wait_with_output()?;
    ensure!(output.status.success(), "the tools could not be listed ({})", output.status);
    let answers: Vec<Value> = serde_json::from_slice(&output.stdout)?;
    let lock = |answer: &Value| match answer["error"].as_str() {
        Some(error) => Err(anyhow!("{error}")),
        None => Lock::parse(answer["tools"].to_string().as_bytes())
            .map_err(|cause| anyhow!("the list of tools {cause}")),
    };
    Ok(answers.iter().map(lock).collect())
}

/// What the plan says of tools, as the runtime's `Wanted`.
fn wanted(file: &File) -> Value {
    let named = |kind| {
        let uses = file.tool_uses().filter(|usage| usage.kind == kind);
        Vec::from_iter(uses.filter_map(|usage| Some(&usage.name.as_ref()?.value)))
    };
    let calls = file.calls().filter(|call| call.body.code.is_empty());
    json!({
        "servers": named(ToolKind::Mcp),
        "collections": named(ToolKind::Collection),
        "functions": named(ToolKind::Function),
        "calls": Vec::from_iter(calls.map(|call| &call.name.value)),
        "declared": Vec::from_iter(file.tools().map(|block| &block.name.value)),
        "has_require": file.items.iter().any(|item| matches!(item, Item::Require(_))),
    })
}
