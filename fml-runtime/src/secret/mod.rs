//! Keeping `@secret` parameters, providers' keys and tools' tokens out of what is shown or stored.
//!
//! A value is replaced with a marker such as `[secret:token]`. That can be undone by a run with the
//! same values, which is how a journal holds a reply that repeats one.

mod escapes;
mod spellings;
mod unfinished;

use std::borrow::Cow;
use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;

use serde_json::{Number, Value};

use self::escapes::Needles;
pub(crate) use self::escapes::control_character;
use self::spellings::Secret;
use crate::sort::sort_by;

/// An error page can be long.
const EXCERPT_CHARACTERS: usize = 600;
/// A shorter key is a flag, a port or a stand-in, and masking it would garble messages.
const MIN_KEY_BYTES: usize = 6;
/// How a marker starts, and what stands for text that only looks so.
const OPENING: &str = "[secret:";
const ESCAPED_OPENING: &str = "[secret:]";

/// Values that are masked.
#[derive(Clone, Default)]
pub(crate) struct Secrets {
    texts: Vec<Arc<Secret>>,
    /// Numbers in JSON, and their markers.
    numbers: Vec<(Number, String)>,
}

impl Secrets {
    pub(crate) fn is_empty(&self) -> bool {
        self.texts.is_empty()
    }

    /// Adds every string and number in `value`.
    pub(crate) fn add(&mut self, name: &str, value: &Value) {
        let secret = |text: &str| Secret::new(format!("secret:{name}"), text);
        match value {
            Value::String(text) if !text.is_empty() => self.texts.push(secret(text).into()),
            Value::Number(number) => {
                self.numbers.push((number.clone(), format!("[secret:{name}|number]")));
                let secret = secret(&number.to_string());
                self.texts.push(Arc::new(match number.as_f64().filter(|_| number.is_f64()) {
                    // A whole float prints without its `.0`.
                    Some(float) => secret.with_spelling("|plain", float.to_string()),
                    None => secret,
                }));
            }
            Value::Array(items) => {
                for (index, item) in items.iter().enumerate() {
                    self.add(&format!("{name}.{index}"), item);
                }
            }
            Value::Object(fields) => {
                fields.iter().for_each(|(key, field)| self.add(&format!("{name}.{key}"), field));
            }
            Value::Null | Value::Bool(_) | Value::String(_) => {}
        }
    }

    /// Adds each line of a key, to be shown as `[label]` and never put back.
    pub(crate) fn add_key(&mut self, label: &str, key: &str) {
        let lines = key.lines().map(str::trim).filter(|line| line.len() >= MIN_KEY_BYTES);
        self.texts.extend(lines.map(|line| Secret::new(label.to_owned(), line).unnamed().into()));
    }

    pub(crate) fn extend(&mut self, more: &Self) {
        self.texts.extend_from_slice(&more.texts);
        self.numbers.extend_from_slice(&more.numbers);
    }

    pub(crate) fn occur_in(&self, text: &str) -> bool {
        !self.places(text).is_empty()
    }

    /// A text to be shown.
    pub(crate) fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let places = self.places(text).into_iter();
        replace(text, places.map(|(at, secret)| (at.clone(), secret.marker(&text[at]))).collect())
    }

    /// Masks every string, key and number in `value`, to be stored.
    pub(crate) fn mask_json(&self, value: &mut Value) {
        if self.is_empty() {
            return;
        }
        let scalar = |value: &Value| match value {
            Value::Number(number) => (self.numbers.iter())
                .find_map(|(secret, marker)| (secret == number).then(|| marker.as_str().into())),
            _ => None,
        };
        rewrite(value, &scalar, &|text| self.mask_exactly(text));
    }

    /// Undoes [`Self::mask_json`].
    pub(crate) fn unmask_json(&self, value: &mut Value) {
        let scalar = |value: &Value| {
            let (number, _) = self.numbers.iter().find(|(_, marker)| value == marker)?;
            Some(Value::Number(number.clone()))
        };
        rewrite(value, &scalar, &|text| self.unmask(text));
    }

    fn mask_exactly<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let places = self.places(text).into_iter();
        let markers = places.map(|(at, secret)| (at.clone(), secret.exact_marker(&text[at])));
        let openings = text.match_indices(OPENING);
        let openings = openings.map(|(at, it)| (at..at + it.len(), ESCAPED_OPENING.to_owned()));
        replace(text, markers.chain(openings).collect())
    }

    fn unmask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let read = |(at, _)| {
            let rest = &text[at..];
            let spellings = self.texts.iter().filter_map(|secret| secret.read_marker(rest));
            let opening = || (OPENING.to_owned(), ESCAPED_OPENING.len());
            let longest = spellings.min_by_key(|(_, length)| Reverse(*length));
            let (spelling, length) =
                longest.or_else(|| rest.starts_with(ESCAPED_OPENING).then(opening))?;
            Some((at..at + length, spelling))
        };
        replace(text, text.match_indices(OPENING).filter_map(read).collect())
    }

    fn places(&self, text: &str) -> Vec<(Range<usize>, &Secret)> {
        if self.is_empty() { Vec::new() } else { escapes::find(&self, text) }
    }
}

impl<'s> Needles for &'s Secrets {
    type Found = &'s Secret;

    fn find(&self, text: &str) -> Vec<(Range<usize>, &'s Secret)> {
        let mut found = Vec::new();
        for secret in &self.texts {
            // `contains` is much quicker than a search for places.
            for needle in secret.needles.iter().filter(|needle| text.contains(needle.as_str())) {
                let places = text.match_indices(needle.as_str());
                found.extend(places.map(|(at, _)| (at..at + needle.len(), &**secret)));
            }
        }
        found
    }

    fn may_hold(&self, character: char) -> bool {
        character.is_alphanumeric()
            || " +/=".contains(character)
            || self.texts.iter().any(|secret| secret.text.contains(character))
    }
}

/// Makes the edits that do not overlap an earlier one. Of two that start together, the longer wins.
fn replace(text: &str, mut edits: Vec<(Range<usize>, String)>) -> Cow<'_, str> {
    if edits.is_empty() {
        return Cow::Borrowed(text);
    }
    sort_by(&mut edits, |(a, _), (b, _)| a.start.cmp(&b.start).then(b.end.cmp(&a.end)));
    let (mut result, mut done) = (String::with_capacity(text.len()), 0);
    for (at, new) in edits {
        if at.start >= done {
            result.extend([&text[done..at.start], &new]);
            done = at.end;
        }
    }
    Cow::Owned(result + &text[done..])
}

/// Replaces each value that `scalar` has another for, and edits the other strings and the keys.
fn rewrite(
    value: &mut Value,
    scalar: &dyn Fn(&Value) -> Option<Value>,
    edit: &dyn Fn(&str) -> Cow<'_, str>,
) {
    let edit_in_place = |text: &mut String| {
        if let Cow::Owned(edited) = edit(text) {
            *text = edited;
        }
    };
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| rewrite(item, scalar, edit)),
        Value::Object(fields) => {
            for (mut key, mut field) in std::mem::take(fields) {
                edit_in_place(&mut key);
                rewrite(&mut field, scalar, edit);
                fields.insert(key, field);
            }
        }
        _ if let Some(other) = scalar(value) => *value = other,
        Value::String(text) => edit_in_place(text),
        _ => {}
    }
}

/// The start of what a server said, on one line and with nothing that drives a terminal. It is cut
/// between words, since a piece of a secret would not be recognised.
pub(crate) fn excerpt(said: &str) -> String {
    let said = one_line(said);
    let Some((end, _)) = said.char_indices().nth(EXCERPT_CHARACTERS) else { return said };
    format!("{}…", said[..end].trim_end_matches(|c| !" \"'<>".contains(c)))
}

fn one_line(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{Secrets, excerpt};

    #[test]
    fn an_excerpt_leaves_no_piece_of_a_secret() {
        let mut secrets = Secrets::default();
        secrets.add("keys", &json!(["Zq7/Zq8+Zq9", "Zq1\nZq2"]));
        for padding in 570..600 {
            let said = format!("Zq1\nZq2 {} Zq7/Zq8+Zq9 is wrong", "x".repeat(padding));
            assert!(!secrets.mask(&excerpt(&said)).contains('Z'), "{padding}");
        }
    }

    #[test]
    fn masking_hides_each_spelling_and_can_be_undone() {
        let mut secrets = Secrets::default();
        secrets.add("login", &json!({"word": "p\"w d", "pin": 4711}));
        let original = json!({
            "text": "p\"w d, P\"W D, p%22w+d, 4711, [secret:login.word]",
            "p\"w d": [4711, r#"{"a":"p\"w d"}"#],
        });
        let mut value = original.clone();
        secrets.mask_json(&mut value);
        let masked = value.to_string().to_lowercase();
        assert!(!["w d", "w+d", "4711"].iter().any(|part| masked.contains(part)), "{masked}");
        secrets.unmask_json(&mut value);
        assert_eq!(value, original);
    }

    #[test]
    fn any_mix_of_escapes_is_masked_and_comes_back() {
        let pieces = ["\\", "\\\\", "%", "%c3", "&", "&#", "u00", "\"", "é", "😀", " ", "[secret:"];
        let encoders: [fn(char) -> String; 3] = [
            |c| c.encode_utf16(&mut [0; 2]).iter().map(|it| format!("\\u{it:04x}")).collect(),
            |c| c.to_string().bytes().map(|it| format!("%{it:02X}")).collect(),
            |c| format!("&#{};", u32::from(c)),
        ];
        let mut random = fastrand::Rng::with_seed(12);
        for _ in 0..2000 {
            let mut noise = || (0..3).map(|_| random.choice(pieces).unwrap()).collect::<String>();
            let (before, secret, after) = (noise(), format!("Zq{}Zq", noise()), noise());
            let mut spelling = secret.clone();
            for _ in 0..random.usize(..3) {
                let encode = random.choice(encoders).unwrap();
                let spell = |c: char| match "\\%&".contains(c) || random.u8(..4) == 0 {
                    true => encode(c),
                    false => c.into(),
                };
                spelling = spelling.chars().map(spell).collect();
            }
            let mut secrets = Secrets::default();
            secrets.add("it", &json!(secret));
            let original = json!(format!("{before}; {spelling}; {after}"));
            let shown = secrets.mask(original.as_str().unwrap());
            assert!(shown.starts_with(&format!("{before}; [secret:it")), "{original}");
            assert!(shown.ends_with(&format!("]; {after}")), "{original}");
            let mut value = original.clone();
            secrets.mask_json(&mut value);
            secrets.unmask_json(&mut value);
            assert_eq!(value, original);
        }
    }
}
