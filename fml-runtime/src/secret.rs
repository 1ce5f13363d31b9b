//! Keeping the values of `@secret` parameters out of what is shown or stored.
//!
//! A value is replaced with a marker such as `[secret:token]`. That can be undone by a run with the
//! same values, which is how a journal holds a reply that repeats one.

use std::borrow::Cow;
use std::cmp::Reverse;

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Number, Value};

/// What `urlquery` escapes, but for the space.
const QUERY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// An error page can be long.
const EXCERPT_CHARACTERS: usize = 600;

/// The secrets of one run.
#[derive(Default)]
pub(crate) struct Secrets {
    /// Each spelling of each secret, and its marker.
    texts: Vec<[String; 2]>,
    /// The same for numbers in JSON.
    numbers: Vec<(Number, String)>,
}

impl Secrets {
    pub(crate) fn is_empty(&self) -> bool {
        self.texts.is_empty()
    }

    /// Adds every string and number in `value`.
    pub(crate) fn add(&mut self, name: &str, value: &Value) {
        match value {
            Value::String(text) => self.add_text(name, text),
            Value::Number(number) => {
                self.numbers.push((number.clone(), format!("[secret:{name}|number]")));
                self.add_text(name, &number.to_string());
                // A whole float prints without its `.0`.
                if let Some(float) = number.as_f64().filter(|_| number.is_f64()) {
                    self.add_spelling(float.to_string(), format!("[secret:{name}|plain]"));
                }
            }
            Value::Array(items) => {
                items
                    .iter()
                    .enumerate()
                    .for_each(|(i, item)| self.add(&format!("{name}.{i}"), item));
            }
            Value::Object(fields) => {
                fields.iter().for_each(|(key, field)| self.add(&format!("{name}.{key}"), field));
            }
            Value::Null | Value::Bool(_) => {}
        }
    }

    /// Adds a text, and the spellings that JSON and the common template functions give it.
    fn add_text(&mut self, name: &str, text: &str) {
        let escaped = |text: &str| {
            let quoted = Value::from(text).to_string();
            quoted[1..quoted.len() - 1].to_owned()
        };
        let spellings = [
            ("", text.to_owned()),
            ("|json", escaped(text)),
            ("|json|json", escaped(&escaped(text))),
            ("|trim", text.trim().to_owned()),
            ("|words", one_line(text)),
            ("|upper", text.to_uppercase()),
            ("|lower", text.to_lowercase()),
            ("|urlquery", utf8_percent_encode(text, QUERY).to_string().replace("%20", "+")),
            ("|toBase64", BASE64_STANDARD.encode(text)),
        ];
        for (form, spelling) in spellings {
            self.add_spelling(spelling, format!("[secret:{name}{form}]"));
        }
    }

    fn add_spelling(&mut self, spelling: String, marker: String) {
        if spelling.is_empty()
            || self.texts.iter().rev().take(9).any(|[known, _]| *known == spelling)
        {
            return;
        }
        if self.texts.is_empty() {
            // Text that only looks like a marker must come back as it was.
            self.texts.push(["[secret:".to_owned(), "[secret:]".to_owned()]);
        }
        self.texts.push([spelling, marker]);
    }

    pub(crate) fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.replace(text, 0)
    }

    pub(crate) fn occur_in(&self, text: &str) -> bool {
        // The first pair only escapes text that looks like a marker.
        self.texts.iter().skip(1).any(|[spelling, _]| text.contains(spelling))
    }

    /// Masks every string, key and number in `value`.
    pub(crate) fn mask_json(&self, value: &mut Value) {
        self.replace_json(value, 0);
    }

    /// Undoes [`Self::mask_json`].
    pub(crate) fn unmask_json(&self, value: &mut Value) {
        self.replace_json(value, 1);
    }

    /// Swaps side `from` of each pair for the other, in one pass, the longest match first.
    fn replace<'a>(&self, text: &'a str, from: usize) -> Cow<'a, str> {
        let mut ahead: Vec<_> =
            self.texts.iter().filter_map(|pair| Some((text.find(&pair[from])?, pair))).collect();
        if ahead.is_empty() {
            return Cow::Borrowed(text);
        }
        let (mut result, mut done) = (String::with_capacity(text.len()), 0);
        while let Some(&(at, pair)) =
            ahead.iter().min_by_key(|(at, pair)| (*at, Reverse(pair[from].len())))
        {
            result.extend([&text[done..at], &pair[1 - from]]);
            done = at + pair[from].len();
            ahead.retain_mut(|(at, pair)| {
                *at >= done
                    || text[done..].find(&pair[from]).map(|next| *at = done + next).is_some()
            });
        }
        Cow::Owned(result + &text[done..])
    }

    fn replace_json(&self, value: &mut Value, from: usize) {
        match value {
            _ if self.is_empty() => {}
            Value::Number(number) if from == 0 => {
                if let Some((_, marker)) = self.numbers.iter().find(|(secret, _)| secret == number)
                {
                    *value = Value::from(marker.as_str());
                }
            }
            Value::String(text) => match self.numbers.iter().find(|(_, marker)| marker == text) {
                Some((number, _)) if from == 1 => *value = Value::Number(number.clone()),
                _ => *text = self.replace(text, from).into_owned(),
            },
            Value::Array(items) => items.iter_mut().for_each(|item| self.replace_json(item, from)),
            Value::Object(fields) => {
                for (key, mut field) in std::mem::take(fields) {
                    self.replace_json(&mut field, from);
                    fields.insert(self.replace(&key, from).into_owned(), field);
                }
            }
            _ => {}
        }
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
}
