//! A text that is still growing may end in the first half of a secret.

use std::ops::Range;

use super::Secrets;
use super::escapes::{self, Needles};
use crate::sort::sort_by;

/// No escape is longer.
const LONGEST_ESCAPE: usize = 12;

impl Secrets {
    /// The text without any end of it that could turn out to be part of a secret.
    pub(crate) fn settled<'a>(&self, text: &'a str) -> &'a str {
        if self.is_empty() {
            return text;
        }
        // It may also end in the middle of an escape within a secret.
        let recent = text.len().saturating_sub(LONGEST_ESCAPE);
        let marks =
            text.rmatch_indices(['\\', '%', '&']).map(|(at, _)| at).take_while(|at| *at >= recent);
        let ends = marks.chain([text.len()]);
        let starts = ends.flat_map(|end| escapes::find(&Beginnings(self), &text[..end]));
        let mut end = starts.map(|(at, ())| at.start).min().unwrap_or(text.len());
        // Cutting a whole one would leave its start to be seen.
        let mut whole: Vec<_> = self.places(text).into_iter().map(|(at, _)| at).collect();
        sort_by(&mut whole, |a, b| b.end.cmp(&a.end));
        for at in whole {
            if at.contains(&end) {
                end = at.start;
            }
        }
        &text[..end]
    }
}

/// Finds the starts of secrets at the end of a text.
struct Beginnings<'a>(&'a Secrets);

impl Needles for Beginnings<'_> {
    type Found = ();

    fn find(&self, text: &str) -> Vec<(Range<usize>, ())> {
        let longest = |needle: &String| {
            let mut starts = (text.len() + 1).saturating_sub(needle.len())..text.len();
            starts.find(|at| text.get(*at..).is_some_and(|end| needle.starts_with(end)))
        };
        let needles = self.0.texts.iter().flat_map(|secret| &secret.needles);
        needles.filter_map(longest).map(|start| (start..text.len(), ())).collect()
    }

    fn may_hold(&self, character: char) -> bool {
        Needles::may_hold(&self.0, character)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::Secrets;

    #[test]
    fn no_start_of_a_text_shows_any_of_a_secret() {
        let mut secrets = Secrets::default();
        secrets.add("it", &json!(["Zq7/é Zq8Z", "ZqZq"]));
        for spelling in ["Zq7/é Zq8Z", "Zq7%2F%C3%A9+Zq8Z", r"Zq7\/\u00e9 Zq8Z", "ZqZq"] {
            let text = format!("it is {spelling}; so.");
            for end in (6..=text.len()).filter(|end| text.is_char_boundary(*end)) {
                let shown = secrets.mask(secrets.settled(&text[..end]));
                assert!(shown.starts_with("it is ") && !shown.contains('Z'), "{shown} at {end}");
            }
            assert_eq!(secrets.settled(&text), text);
        }
    }
}
