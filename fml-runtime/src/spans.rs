//! The `tracing` spans of a run, with the attributes of OpenTelemetry's GenAI conventions.
//!
//! No span holds a prompt, a reply, an argument or an error's message.

use tracing::field::Empty;
use tracing::{Span, info_span};

use crate::error::Error;
use crate::model::{Request, Usage};

pub(crate) fn run(plan: &str, line: Option<u64>) -> Span {
    info_span!(
        "run",
        otel.name = format_args!("invoke_workflow {plan}"),
        gen_ai.operation.name = "invoke_workflow",
        gen_ai.workflow.name = plan,
        fml.line = line,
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
    info_span!("item", fml.item = index, error.type = Empty, otel.status_code = Empty)
}

/// One request with its retries. `models` is a comma list, whose first is the one asked for.
pub(crate) fn request(models: &str, request: &Request) -> Span {
    let first = models.split(',').next().unwrap_or_default();
    let (provider, model) = first.split_once('/').unwrap_or((first, first));
    info_span!(
        "chat",
        otel.name = format_args!("chat {model}"),
        otel.kind = "client",
        gen_ai.operation.name = "chat",
        gen_ai.provider.name = provider,
        gen_ai.request.model = model,
        gen_ai.request.max_tokens = request.max_tokens.map(i64::from),
        gen_ai.output.type = if request.schema().is_some() { "json" } else { "text" },
        gen_ai.response.model = Empty,
        gen_ai.usage.input_tokens = Empty,
        gen_ai.usage.output_tokens = Empty,
        error.type = Empty,
        otel.status_code = Empty,
    )
}

pub(crate) fn answered(span: &Span, model: Option<&str>, usage: Usage) {
    // OpenTelemetry has no unsigned numbers.
    let count = |tokens: u64| i64::try_from(tokens).unwrap_or(i64::MAX);
    span.record("gen_ai.response.model", model.map(|it| it.split_once('/').map_or(it, |it| it.1)));
    span.record("gen_ai.usage.input_tokens", count(usage.input_tokens));
    span.record("gen_ai.usage.output_tokens", count(usage.output_tokens));
}

pub(crate) fn call(name: &str) -> Span {
    info_span!(
        "execute_tool",
        otel.name = format_args!("execute_tool {name}"),
        gen_ai.operation.name = "execute_tool",
        gen_ai.tool.name = name,
        error.type = Empty,
        otel.status_code = Empty,
    )
}

pub(crate) fn failed(span: &Span, error: &Error) {
    span.record("error.type", format_args!("{:?}", error.kind()));
    span.record("otel.status_code", "ERROR");
}
