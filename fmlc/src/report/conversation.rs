//! One run of a body, step by step.

use std::collections::HashMap;
use std::collections::hash_map::Entry::{Occupied, Vacant};

use indicatif::HumanBytes;
use maud::{Markup, html};
use serde_json::Value;

use super::record::payload::{Message, ModelRequest, Part, Reply};
use super::record::{EffectKind, Failure, Generation};
use super::run::Body;
use super::step::{Content, Step};
use super::units::{counted, duration, tokens};

/// In bytes. A longer text keeps its start and its end.
const LONGEST_TEXT: usize = 40_000;
/// In bytes. A longer text, such as the context of every item, is on the page once.
const LONGEST_REPEAT: usize = 1_000;

/// The long texts that are on the page so far, each with its number.
#[derive(Default)]
pub struct Texts<'a>(HashMap<&'a str, usize>);

impl<'a> Texts<'a> {
    fn show(&mut self, text: &'a str) -> Markup {
        if text.len() <= LONGEST_REPEAT {
            return html! { pre { (text) } };
        }
        let next = self.0.len();
        match self.0.entry(text) {
            Vacant(new) => html! { pre id={ "t" (new.insert(next)) } { (clipped(text)) } },
            Occupied(known) => html! {
                pre { (format!("{text:.200}")) "… " a href={ "#t" (known.get()) } { "see the whole text" } }
            },
        }
    }

    fn show_value(&mut self, value: &'a Value) -> Markup {
        match value {
            Value::String(text) => self.show(text),
            other => html! { pre { (clipped(&format!("{other:#}"))) } },
        }
    }
}

fn clipped(text: &str) -> Markup {
    if text.len() <= LONGEST_TEXT {
        return html! { (text) };
    }
    let head = text.floor_char_boundary(LONGEST_TEXT / 2);
    let tail = text.floor_char_boundary(text.len() - LONGEST_TEXT / 2);
    html! {
        (&text[..head])
        mark { " [" (HumanBytes((tail - head) as u64)) " left out; the journal has it all] " }
        (&text[tail..])
    }
}

pub fn render<'a>(anchor: &str, body: &'a Body, texts: &mut Texts<'a>) -> Markup {
    let first_request = body.steps.iter().find(|step| step.kind() == EffectKind::Model);
    let is_told = body
        .steps
        .last()
        .is_some_and(|step| step.error.is_some() && step.kind() != EffectKind::Tool);
    html! {
        div.conversation id=(anchor) {
            @if first_request.is_some_and(|step| step.entry.step > 0) {
                p.quiet { "The start of this conversation was reused from an earlier run." }
            }
            @for step in &body.steps {
                @match &step.content {
                    Content::Exchange(request, reply) => (exchange(step, request, reply, texts)),
                    Content::Call { subject, arguments, result } => {
                        (call(step, subject, arguments.as_ref(), result.as_ref(), texts))
                    }
                }
                @if let Some(failure) = &step.error { (failed(failure, texts)) }
            }
            @if let Some(failure) = body.failure.as_ref().filter(|_| !is_told) { (failed(failure, texts)) }
        }
    }
}

/// Tool results are left out of the prompt: they are steps of their own.
fn exchange<'a>(
    Step { entry, span, .. }: &Step,
    request: &'a ModelRequest,
    reply: &'a Reply,
    texts: &mut Texts<'a>,
) -> Markup {
    let facts = [
        entry.model.clone().unwrap_or_default(),
        settings(&request.settings),
        span.map(|span| duration(span.length())).unwrap_or_default(),
        tokens(entry.usage.unwrap_or_default(), entry.cost.into()),
        entry.retries.map(|count| counted(count.into(), "retry", "retries")).unwrap_or_default(),
    ];
    html! {
        @if let Some(system) = &request.system {
            div.step { h3 { "System" } (texts.show(system)) }
        }
        @for message in &request.messages {
            @if let Message::User(parts) = message {
                div.step {
                    h3 { "Prompt" }
                    @for part in parts { (shown_part(part, texts)) }
                }
            }
        }
        div.step.reply {
            h3 { "Reply" @for fact in facts.iter().filter(|fact| !fact.is_empty()) { span { (fact) } } }
            @if !reply.text.is_empty() { (texts.show(&reply.text)) }
            @for call in &reply.calls {
                pre { "→ " b { (call.name) } " " (clipped(&call.arguments)) }
            }
        }
    }
}

fn shown_part<'a>(part: &'a Part, texts: &mut Texts<'a>) -> Markup {
    match part {
        Part::Text(text) => texts.show(text),
        Part::Pdf(file) | Part::Image(file) => {
            html! { p.quiet { (file.name) " (" (file.media_type) ")" } }
        }
    }
}

fn call<'a>(
    step: &Step,
    subject: &str,
    arguments: Option<&Value>,
    result: Option<&'a Value>,
    texts: &mut Texts<'a>,
) -> Markup {
    let title = match step.kind() {
        EffectKind::File => "Resource",
        EffectKind::Script => "Script",
        EffectKind::Tool => "Tool",
        _ => "Call",
    };
    html! {
        div.step.call {
            h3 {
                (title) span { (subject) }
                @if let Some(span) = step.span { span { (duration(span.length())) } }
            }
            @if let Some(arguments) = arguments { pre.quiet { (clipped(&arguments.to_string())) } }
            @if let Some(result) = result { (texts.show_value(result.get("fml_value").unwrap_or(result))) }
        }
    }
}

fn failed<'a>(failure: &'a Failure, texts: &mut Texts<'a>) -> Markup {
    html! {
        div.step.failed {
            h3 { "Failed" }
            (texts.show(&failure.message))
            @if let Some(reply) = &failure.reply { p.quiet { "The reply was:" } (texts.show(reply)) }
            @if let Some(hint) = &failure.hint { p.quiet { "Help: " (hint) } }
        }
    }
}

/// As in `temperature 0.2, seed 7`.
fn settings(generation: &Generation) -> String {
    let fields = serde_json::to_value(generation).unwrap_or_default();
    let each =
        fields.as_object().into_iter().flatten().map(|(name, value)| format!("{name} {value}"));
    each.collect::<Vec<_>>().join(", ").replace('"', "")
}
