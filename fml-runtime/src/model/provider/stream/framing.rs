//! From a stream's bytes to its events.

use std::borrow::Cow;
use std::num::NonZeroUsize;

use serde::de::IgnoredAny;
use sse_core::{SseDecoder, SseEvent};

use crate::model::provider::MAX_REPLY_BYTES;

/// What an event with no name is called.
const UNNAMED: &str = "message";

pub(in crate::model::provider) enum Framing {
    ServerSentEvents(SseDecoder),
    /// An object on each line, and the start of the next.
    Lines(Vec<u8>),
}

/// An event is larger than any reply may be.
pub(in crate::model::provider) struct TooLarge;

impl Framing {
    /// How a body with this first line is framed; `None` if it is no stream. Proxies get the media
    /// type wrong both ways, so that is not asked.
    pub(in crate::model::provider) fn of(line: &[u8], may_be_lines: bool) -> Option<Self> {
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
        let starts = ["data:", "event:", "id:", "retry:", ":"];
        if line.is_empty() || starts.iter().any(|it| line.starts_with(it.as_bytes())) {
            let limit = NonZeroUsize::new(MAX_REPLY_BYTES)?;
            return Some(Self::ServerSentEvents(SseDecoder::with_limit(limit)));
        }
        let is_lines = may_be_lines
            && serde_json::from_str::<IgnoredAny>(&String::from_utf8_lossy(line)).is_ok();
        is_lines.then(|| Self::Lines(Vec::new()))
    }

    /// The name and the data of the next event that ends in `bytes`, which it moves past.
    pub(in crate::model::provider) fn next(
        &mut self,
        bytes: &mut &[u8],
    ) -> Result<Option<(Cow<'static, str>, String)>, TooLarge> {
        match self {
            Self::ServerSentEvents(decoder) => loop {
                match decoder.next(bytes).transpose().map_err(|_| TooLarge)? {
                    Some(SseEvent::Message(it)) => return Ok(Some((it.event, it.data))),
                    Some(SseEvent::Retry(_)) => {}
                    None => return Ok(None),
                }
            },
            Self::Lines(line) => {
                let end = bytes.iter().position(|byte| *byte == b'\n');
                let (taken, rest) = bytes.split_at(end.map_or(bytes.len(), |end| end + 1));
                line.extend_from_slice(taken);
                *bytes = rest;
                if line.len() > MAX_REPLY_BYTES {
                    return Err(TooLarge);
                }
                let whole = end.map(|_| std::mem::take(line));
                Ok(whole.map(|it| (UNNAMED.into(), String::from_utf8_lossy(&it).into_owned())))
            }
        }
    }
}
