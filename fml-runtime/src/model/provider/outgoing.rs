//! A request as one model is to be sent it, and the pieces that several providers write alike.

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::completion::Completion;
use super::failure::quirks::Quirks;
use super::json::{Json, object};
use crate::model::cache::Breakpoint;
use crate::model::schema::{Dialect, Form, arguments_schema};
use crate::model::{File, Part, Request, ToolCall, ToolResult, ToolSpec, Turn};

/// Stands in for a blank message, which providers refuse. Leaving the message out would not do,
/// since some chat templates need the roles to alternate.
pub(super) const BLANK: &str = "(empty)";

pub(super) struct Outgoing<'a> {
    pub(super) request: &'a Request,
    /// As `provider/name`.
    pub(super) full_name: &'a str,
    pub(super) model: &'a str,
    pub(super) dialect: Dialect,
    pub(super) is_vertex: bool,
    pub(super) quirks: Quirks,
    /// The turn so far, if the provider broke it off to be continued.
    pub(super) unfinished: Option<&'a Completion>,
}

/// One piece of a user's message.
pub(super) enum Piece<'a> {
    Text(Cow<'a, str>),
    Pdf(&'a File),
    Image(&'a File),
}

impl<'a> Outgoing<'a> {
    pub(super) fn system(&self) -> Option<&'a str> {
        Some(&*self.request.system).filter(|system| !system.trim().is_empty())
    }

    /// The schema to send, and whether it is strict.
    pub(super) fn schema(&self) -> Option<(Json<'a>, bool)> {
        let form = self.form().filter(|_| !self.quirks.no_schema)?;
        Some((form.wire.as_deref()?.into(), form.strict))
    }

    fn form(&self) -> Option<&'a Form> {
        Some(self.request.reply_schema()?.form(self.dialect))
    }

    /// The schema in words, if the message at `position` is to carry it. That is the final prompt
    /// where the model would not see the schema otherwise. Elsewhere it is the first re-ask, since
    /// a server that gave an invalid answer may be ignoring the schema.
    fn instruction(&self, position: usize) -> Option<&'a str> {
        let (form, prompt) = (self.form()?, self.request.conclusion.as_ref()?.prompt);
        let unseen = self.dialect.is_grammar() || self.quirks.no_schema || form.wire.is_none();
        (position == if unseen { prompt } else { prompt + 2 }).then_some(&form.instruction)
    }

    /// The user's message at `position`: never empty, and with no blank text.
    pub(super) fn pieces(&self, position: usize, parts: &'a [Part]) -> Vec<Piece<'a>> {
        let mut pieces: Vec<_> = (parts.iter())
            .filter_map(|part| match part {
                Part::Text(text) if text.trim().is_empty() => None,
                Part::Text(text) => Some(Piece::Text(text.into())),
                Part::Pdf(file) => Some(Piece::Pdf(file)),
                Part::Image(file) => Some(Piece::Image(file)),
            })
            .collect();
        match (self.instruction(position), pieces.last_mut()) {
            (Some(more), Some(Piece::Text(text))) => *text = [&**text, more].join("\n\n").into(),
            (Some(more), _) => pieces.push(Piece::Text(more.into())),
            (None, None) => pieces.push(Piece::Text(BLANK.into())),
            (None, Some(_)) => {}
        }
        pieces
    }

    /// The same, and which of them ends what other requests start with too.
    pub(super) fn cached_pieces(
        &self,
        position: usize,
        parts: &'a [Part],
    ) -> (Vec<Piece<'a>>, Option<usize>) {
        let mut pieces = self.pieces(position, parts);
        let end = self.request.caching.get().and_then(|it| it.end).filter(|_| position == 0);
        if let Some(Breakpoint { part, offset: Some(offset) }) = end
            && let Some(Piece::Text(text)) = pieces.get_mut(part)
            && text.is_char_boundary(offset)
        {
            let rest = text.to_mut().split_off(offset);
            pieces.insert(part + 1, Piece::Text(rest.into()));
        }
        (pieces, end.map(|end| end.part))
    }

    /// The turn as it arrived, if it came from this very model.
    pub(super) fn native(&self, turn: &'a Turn) -> Option<&'a Value> {
        let native = turn.native.as_ref().filter(|_| !self.quirks.no_earlier_reasoning)?;
        (native.model == self.full_name).then_some(&native.content)
    }

    pub(super) fn tools(&self) -> impl Iterator<Item = (&'a ToolSpec, Value)> {
        self.request.tools.iter().map(|tool| (tool, arguments_schema(&tool.schema, self.dialect)))
    }

    /// A result's text, and the images to show with it. Any other image becomes a note.
    pub(super) fn output(&self, result: &'a ToolResult) -> (Cow<'a, str>, Vec<&'a File>) {
        let is_shown = |image: &&File| match image.media_type.as_str() {
            // Anthropic takes only text in a failed result.
            _ if self.quirks.no_tool_images || result.is_error => false,
            "image/gif" => self.dialect != Dialect::Gemini,
            other => matches!(other, "image/png" | "image/jpeg" | "image/webp"),
        };
        let (shown, others): (Vec<_>, Vec<_>) = result.images.iter().partition(is_shown);
        let mut text = Cow::from(&result.content);
        for File { media_type, data, .. } in others {
            let (gap, bytes) = (if text.is_empty() { "" } else { "\n" }, data.len());
            *text.to_mut() += &format!(
                "{gap}[an image ({media_type}, {bytes} bytes) that cannot be shown to you]"
            );
        }
        (text, shown)
    }

    /// The same, for providers that have no flag for a failure and take no empty result.
    pub(super) fn unflagged_output(&self, result: &'a ToolResult) -> (Cow<'a, str>, Vec<&'a File>) {
        match self.output(result) {
            (text, images) if result.is_error => (format!("Error: {text}").into(), images),
            (text, images) if text.is_empty() && !images.is_empty() => {
                ("See the image.".into(), images)
            }
            output => output,
        }
    }

    /// A user's message with the images of these results, for APIs whose results hold only text.
    pub(super) fn images_after(&self, results: &'a [ToolResult]) -> Option<Vec<Piece<'a>>> {
        let mut pieces = Vec::new();
        for result in results.iter().filter(|result| !result.images.is_empty()) {
            for image in self.output(result).1 {
                let caption =
                    format!("An image from the tool `{}` (call {}):", result.name, result.id);
                pieces.extend([Piece::Text(caption.into()), Piece::Image(image)]);
            }
        }
        (!pieces.is_empty()).then_some(pieces)
    }

    /// The tools in the shape of Chat Completions.
    pub(super) fn chat_tools(&self) -> Json<'a> {
        Json::some(self.tools().map(|(tool, schema)| {
            let function =
                object! {"name": &tool.name, "description": &tool.description, "parameters": schema};
            object! {"type": "function", "function": function}
        }))
    }
}

/// The text of a model's turn; `None` if it has only calls.
pub(super) fn said(turn: &Turn) -> Option<&str> {
    match turn.text.trim() {
        "" => turn.calls.is_empty().then_some(BLANK),
        _ => Some(&turn.text),
    }
}

/// Whether a turn has neither text nor calls.
pub(super) fn is_blank(turn: &Turn) -> bool {
    turn.text.trim().is_empty() && turn.calls.is_empty()
}

/// The texts among the pieces, as one.
pub(super) fn joined<'a>(pieces: impl IntoIterator<Item = Piece<'a>>) -> Cow<'a, str> {
    let mut texts: Vec<_> = (pieces.into_iter())
        .filter_map(|piece| if let Piece::Text(text) = piece { Some(text) } else { None })
        .collect();
    if texts.len() == 1 { texts.remove(0) } else { texts.join("\n\n").into() }
}

pub(super) fn all_text(pieces: &[Piece<'_>]) -> bool {
    pieces.iter().all(|piece| matches!(piece, Piece::Text(_)))
}

pub(super) fn base64(file: &File) -> String {
    BASE64_STANDARD.encode(&file.data)
}

pub(super) fn data_url(file: &File) -> String {
    let mut url = format!("data:{};base64,", file.media_type);
    BASE64_STANDARD.encode_string(&file.data, &mut url);
    url
}

/// A call's arguments for a history that takes only an object. The call's result says what was
/// wrong with any others.
pub(super) fn arguments_object(call: &ToolCall) -> Value {
    call.parse_arguments().ok().filter(Value::is_object).unwrap_or_else(|| json!({}))
}
