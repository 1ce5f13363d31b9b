//! Rough counts of tokens, before any model has counted them.

use super::{Message, Part, Request};

/// About right for English and JSON. Other languages take more tokens.
const BYTES_IN_A_TOKEN: usize = 4;
const TOKENS_IN_A_SCHEMA: usize = 50;
const TOKENS_IN_AN_IMAGE: usize = 1200;
/// A page is sent as its text and a picture of it.
const TOKENS_IN_A_PAGE: usize = 2000;
const BYTES_IN_A_PAGE: usize = 100_000;

pub(super) fn of_text(text: &str) -> usize {
    of_bytes(text.len())
}

pub(super) fn of_bytes(bytes: usize) -> usize {
    bytes.div_ceil(BYTES_IN_A_TOKEN)
}

pub(super) fn of_part(part: &Part) -> usize {
    match part {
        Part::Text(text) => of_text(text),
        Part::Image(_) => TOKENS_IN_AN_IMAGE,
        Part::Pdf(file) => TOKENS_IN_A_PAGE * file.data.len().div_ceil(BYTES_IN_A_PAGE),
    }
}

/// Of what comes ahead of the messages.
pub(super) fn of_preamble(request: &Request) -> usize {
    let tools =
        request.tools.iter().map(|it| of_text(&it.description) + of_text(&it.schema.to_string()));
    of_text(&request.system) + tools.sum::<usize>()
}

impl Request {
    pub(crate) fn estimated_tokens(&self) -> u64 {
        let schema = self.schema().map_or(0, |schema| of_text(&schema.to_string()));
        (of_preamble(self) + schema + self.tokens_in_messages()) as u64
    }

    /// A rougher count, which costs nothing to make.
    pub(super) fn size(&self) -> usize {
        let schemas = self.tools.len() + usize::from(self.schema().is_some());
        of_text(&self.system) + schemas * TOKENS_IN_A_SCHEMA + self.tokens_in_messages() + 1
    }

    fn tokens_in_messages(&self) -> usize {
        let messages = self.messages.iter().map(|message| match message {
            Message::User(parts) => parts.iter().map(of_part).sum(),
            Message::Assistant(turn) => of_text(&turn.text),
            Message::ToolResults(results) => results.iter().map(|it| of_text(&it.content)).sum(),
        });
        messages.sum()
    }
}
