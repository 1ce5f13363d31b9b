//! A session that a person answers.

use std::sync::Arc;

use serde_json::Value;

use super::conversation::{Check, unmet_assertion};
use crate::effect::Site;
use crate::error::Result;
use crate::model::{Message, Part, ReplySchema, Request};

/// An answer that fails `check` cannot be taken back, so it leads to a new question.
pub(super) fn ask(
    site: Site<'_>,
    request: &Request,
    schema: Option<&Arc<ReplySchema>>,
    check: Option<&Check<'_>>,
) -> Result<Value> {
    let parts = request.messages.iter().flat_map(|message| match message {
        Message::User(parts) => parts.as_slice(),
        _ => &[],
    });
    let question = parts.filter_map(Part::as_text).collect::<Vec<_>>().join("\n\n");
    let mut prompt = question.clone();
    loop {
        let (answer, is_checked) = site.ask_person(prompt, schema.map(|it| it.whole()))?;
        let check = check.filter(|_| is_checked);
        match check.map(|check| unmet_assertion(check, &answer)).transpose()?.flatten() {
            None => return Ok(answer),
            Some(problem) => {
                prompt = format!("{question}\n\n{answer} was not accepted: {problem}.")
            }
        }
    }
}
