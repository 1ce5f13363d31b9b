//! The `tracing` spans of a run, with the attributes of OpenTelemetry's GenAI conventions.
//!
//! No span holds a prompt, a reply, an argument or an error's message.

use tracing::field::Empty;
use tracing::{Span, info_span};

use super::Site;
use crate::error::Error;
use crate::model::{Request, Usage};

pub(crate) fn run(plan: &str, line: Option<u64>) -> Span {
    info_span!(
        "run",
        otel.name = format_args!("invoke_workflow {plan}"),
        gen_ai.operation.name = "invoke_workflow",
        gen_ai.workflow.name = plan,
        fml.line = line.map(signed),
        error.type = Empty,
        otel.status_code = Empty,
    )
}

pub(crate) fn session(name: &str) -> Span {
    info_span!(
        "session",
        otel.name = format_args!("session {name}"),
        fml.session = name,
        error.type = Empty,
        otel.status_code = Empty,
    )
}

pub(crate) fn item(index: usize) -> Span {
    info_span!("item", fml.item = signed(index), error.type = Empty, otel.status_code = Empty)
}

/// One request with its retries. `first` is the model that is asked before any fallback.
pub(crate) fn request(site: Site<'_>, first: &str, request: &Request) -> Span {
    let (provider, model) = first.split_once('/').unwrap_or((first, first));
    info_span!(
        "chat",
        otel.name = format_args!("chat {model}"),
        otel.kind = "client",
        gen_ai.operation.name = "chat",
        gen_ai.provider.name = if provider == "gemini" { "gcp.gemini" } else { provider },
        fml.path = %site.address(),
        gen_ai.request.model = model,
        gen_ai.request.max_tokens = request.max_tokens.map(i64::from),
        gen_ai.request.temperature = request.generation.temperature,
        gen_ai.request.top_p = request.generation.top_p,
        gen_ai.request.seed = request.generation.seed,
        gen_ai.output.type = if request.schema().is_some() { "json" } else { "text" },
        gen_ai.response.model = Empty,
        gen_ai.usage.input_tokens = Empty,
        gen_ai.usage.cache_read.input_tokens = Empty,
        gen_ai.usage.cache_creation.input_tokens = Empty,
        gen_ai.usage.output_tokens = Empty,
        gen_ai.usage.reasoning.output_tokens = Empty,
        error.type = Empty,
        otel.status_code = Empty,
    )
}

pub(crate) fn answered(span: &Span, model: Option<&str>, usage: Usage) {
    if span.is_disabled() {
        return;
    }
    span.record("gen_ai.response.model", model.map(|it| it.split_once('/').map_or(it, |it| it.1)));
    span.record("gen_ai.usage.input_tokens", signed(usage.input_tokens));
    span.record("gen_ai.usage.cache_read.input_tokens", signed(usage.cache_read_tokens));
    span.record("gen_ai.usage.cache_creation.input_tokens", signed(usage.cache_write_tokens));
    span.record("gen_ai.usage.output_tokens", signed(usage.output_tokens));
    span.record("gen_ai.usage.reasoning.output_tokens", signed(usage.reasoning_tokens));
}

pub(crate) fn call(site: Site<'_>, name: &str) -> Span {
    info_span!(
        "execute_tool",
        otel.name = format_args!("execute_tool {name}"),
        gen_ai.operation.name = "execute_tool",
        gen_ai.tool.name = name,
        fml.path = %site.address(),
        error.type = Empty,
        otel.status_code = Empty,
    )
}

pub(crate) fn failed(span: &Span, error: &Error) {
    if error.is_waiting() {
        return;
    }
    span.record("error.type", serde_json::json!(error.kind()).as_str());
    span.record("otel.status_code", "ERROR");
}

/// OpenTelemetry has no unsigned numbers.
fn signed(number: impl TryInto<i64>) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}
