//! One run of a body, step by step.

use std::collections::HashMap;
use std::collections::hash_map::Entry::{Occupied, Vacant};

use indicatif::HumanBytes;
use maud::{Markup, html};
use serde_json::Value;

use super::entry::{Entry, Failure, Kind};
use super::run::{Body, Span};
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
    let first_request = body.steps.iter().find(|step| step.kind == Kind::Model);
    let is_told =
        body.steps.last().is_some_and(|step| step.error.is_some() && step.kind != Kind::Tool);
    html! {
        div.conversation id=(anchor) {
            @if first_request.is_some_and(|step| step.step > Some(0)) {
                p.quiet { "The start of this conversation was reused from an earlier run." }
            }
            @for step in &body.steps {
                @match step.kind {
                    Kind::Model => (exchange(step, texts)),
                    _ => (call(step, texts)),
                }
                @if let Some(failure) = &step.error { (failed(failure, texts)) }
            }
            @if let Some(failure) = body.failure.as_ref().filter(|_| !is_told) { (failed(failure, texts)) }
        }
    }
}

/// Tool results are left out of the prompt: they are steps of their own.
fn exchange<'a>(step: &'a Entry, texts: &mut Texts<'a>) -> Markup {
    let list = |value: &'a Value| value.as_array().into_iter().flatten();
    let said = step.result["text"].as_str().unwrap_or_default();
    let facts = [
        step.model.clone().unwrap_or_default(),
        Span::of(step).map(|span| duration(span.length())).unwrap_or_default(),
        tokens(step.usage.unwrap_or_default()),
        step.retries.map(|count| counted(count.into(), "retry", "retries")).unwrap_or_default(),
    ];
    html! {
        @if let Some(system) = step.request["system"].as_str() {
            div.step { h3 { "System" } (texts.show(system)) }
        }
        @for parts in list(&step.request["messages"]).filter_map(|message| message.get("user")) {
            div.step {
                h3 { "Prompt" }
                @for part in list(parts) { (shown_part(part, texts)) }
            }
        }
        div.step.reply {
            h3 { "Reply" @for fact in facts.iter().filter(|fact| !fact.is_empty()) { span { (fact) } } }
            @if !said.is_empty() { (texts.show(said)) }
            @for call in list(&step.result["calls"]) {
                pre { "→ " b { (text(&call["name"])) } " " (clipped(text(&call["arguments"]))) }
            }
        }
    }
}

fn shown_part<'a>(part: &'a Value, texts: &mut Texts<'a>) -> Markup {
    match part.get("pdf").or(part.get("image")) {
        Some(file) => {
            html! { p.quiet { (text(&file["name"])) " (" (text(&file["media_type"])) ")" } }
        }
        None => texts.show(text(&part["text"])),
    }
}

fn call<'a>(step: &'a Entry, texts: &mut Texts<'a>) -> Markup {
    let (title, subject) = match step.kind {
        Kind::File => ("Resource", &step.request["path"]),
        Kind::Script => ("Script", &step.request["name"]),
        Kind::Tool => ("Tool", &step.request["name"]),
        _ => ("Call", &step.request["name"]),
    };
    html! {
        div.step.call {
            h3 {
                (title) span { (text(subject)) }
                @if let Some(span) = Span::of(step) { span { (duration(span.length())) } }
            }
            @if let Some(arguments) = step.request.get("arguments") { pre.quiet { (clipped(&arguments.to_string())) } }
            // A file for the model is in the prompt.
            @if step.error.is_none() && step.request["for"] != "model" { (texts.show_value(&step.result)) }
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

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
