//! Reasoning that a server has left in the text of a reply.

/// What models put around their reasoning.
pub(super) const TAGS: [(&str, &str); 11] = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    REASONING,
    ("<seed:think>", "</seed:think>"),
    ("<budget:thinking>", "</budget:thinking>"),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
    ("<|channel>thought", "<channel|>"),
    ("<|channel|>analysis", "<|channel|>final<|message|>"),
];

/// Prompts ask for this one too, as a section of the answer.
const REASONING: (&str, &str) = ("<reasoning>", "</reasoning>");

/// The text after any reasoning that it starts with. Reasoning that never ends leaves nothing.
/// `is_in_prompt` tells whether the prompt holds some text.
pub(in crate::model) fn without_reasoning(text: &str, is_in_prompt: impl Fn(&str) -> bool) -> &str {
    let mut rest = after_unopened(text).unwrap_or(text);
    while let Some(tags) = TAGS.iter().find(|(open, _)| rest.trim_start().starts_with(open)) {
        if *tags == REASONING && is_in_prompt(tags.0) {
            break;
        }
        rest = rest.split_once(tags.1).map_or("", |(_, after)| after.trim_start());
    }
    rest
}

/// Some chat templates open the reasoning themselves, so that the reply has only its end, on a line
/// of its own.
fn after_unopened(text: &str) -> Option<&str> {
    let (before, after) = text.split_once("</think>")?;
    let is_alone = (before.is_empty() || before.ends_with('\n')) && after.starts_with(['\n', '\r']);
    let is_quoted = before.contains("<think>") || before.matches("```").count() % 2 == 1;
    (is_alone && !is_quoted).then(|| after.trim_start())
}

/// Whether a text that is still growing is blank, or may turn out to start with reasoning.
pub(super) fn may_open_reasoning(text: &str) -> bool {
    let text = text.trim_start();
    TAGS.iter().any(|(open, _)| text.len() < open.len() && open.starts_with(text))
}
