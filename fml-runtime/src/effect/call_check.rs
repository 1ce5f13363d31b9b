//! Compares a call with its live tool, before the plan's first request.

use serde_json::Value;

use crate::error::{Error, Result};
use crate::outline::CallSite;
use crate::schema::{argument_conflicts, document, result_conflicts};
use crate::tool::{Signature, Toolset};

const RELOCK: &str =
    "if the tool has changed, run `fmlc lock` or correct its `tool` block, and fix the call";

/// An error for what breaks the plan, and else the warnings.
pub(super) async fn check(call: &CallSite, tools: &Toolset) -> Result<Vec<String>> {
    let Some(live) = tools.signature(call.tool).await else { return Ok(Vec::new()) };
    Ok([check_arguments(call, &live)?, check_result(call, &live)?].into_iter().flatten().collect())
}

fn check_arguments(call: &CallSite, live: &Signature) -> Result<Option<String>> {
    let sent: Value = serde_json::from_str(call.arguments).unwrap_or_default();
    let found = argument_conflicts(&sent, &live.arguments);
    // A function that takes any JSON lists nothing, and so may a server that does.
    let lists_nothing = live.arguments["properties"].as_object().is_none_or(|it| it.is_empty());
    let takes_anything = lists_nothing && live.is_rust;
    let is_rejected = !found.certain.is_empty();
    let is_unlisted = !found.unlisted.is_empty() && !takes_anything;
    let causes = [(is_rejected, found.certain), (is_unlisted, found.unlisted)];
    let causes: Vec<String> = causes.iter().filter(|it| it.0).map(|it| it.1.to_string()).collect();
    if causes.is_empty() {
        return Ok(None);
    }
    let message =
        format!("the arguments do not fit the tool `{}`: {}", call.tool, causes.join("; "));
    match (live.transforms_input, call.typed_arguments) {
        (true, _) => Ok(Some(format!("{message} (unless its transformer fixes that)"))),
        (false, true) if is_rejected || !lists_nothing => {
            Err(Error::configuration(message).with_hint(RELOCK))
        }
        (false, false) if is_rejected && !call.conditional => Err(Error::configuration(message)
            .with_hint("fix the call; after `fmlc lock`, the compiler finds such mistakes")),
        _ => Ok(Some(message)),
    }
}

fn check_result(call: &CallSite, live: &Signature) -> Result<Option<String>> {
    let (Some(expected), Some(given), false) = (call.result, &live.result, live.transforms_output)
    else {
        return Ok(None);
    };
    let found = result_conflicts(&document(expected), given, call.locked_result);
    let message = |cause| {
        format!("the result of the tool `{}` is not what the plan expects: {cause}", call.tool)
    };
    if !found.certain.is_empty() {
        return Err(Error::configuration(message(found.certain)).with_hint(RELOCK));
    }
    Ok((!found.unlisted.is_empty()).then(|| message(found.unlisted)))
}
