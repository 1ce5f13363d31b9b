//! JSON as other programs write it.

use std::borrow::Cow;

use serde_json::Value;

use crate::value::quote_big_integers;

/// A tool's result. An integer past 64 bits becomes a string of its digits.
pub(super) fn parse(text: &str) -> serde_json::Result<Value> {
    serde_json::from_str(&quote_big_integers(&replace_lone_surrogates(text)))
}

/// JavaScript and Python write `\ud83d` for half of an emoji that was cut in two. It becomes U+FFFD.
pub(super) fn replace_lone_surrogates(json: &str) -> Cow<'_, str> {
    const ESCAPE: usize = r"\u0000".len();
    let unit =
        |at: usize| u16::from_str_radix(json.get(at..at + ESCAPE)?.strip_prefix(r"\u")?, 16).ok();
    let (mut result, mut done) = (Cow::Borrowed(json), 0);
    for (at, _) in json.match_indices('\\') {
        if at < done {
            continue;
        }
        done = at + 2;
        match (unit(at), unit(at + ESCAPE)) {
            (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => done = at + 2 * ESCAPE,
            (Some(0xd800..0xe000), _) => result.to_mut().replace_range(at..at + ESCAPE, r"\ufffd"),
            _ => {}
        }
    }
    result
}
