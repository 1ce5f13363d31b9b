//! One secret: the spellings that it is looked for in, and the marker that stands for each.

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use ring::hmac::{self, HMAC_SHA256};

use super::one_line;
use crate::sort::sort_by;

/// What `urlquery` escapes, but for the space.
const QUERY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
/// In base64 or hexadecimal, a shorter text would be found where it is not.
const MIN_ENCODED_BYTES: usize = 6;

pub(super) struct Secret {
    pub text: String,
    /// Its marker, without the brackets.
    label: String,
    /// What is looked for, under any escapes.
    pub needles: Vec<String>,
    /// The spellings that have a name, and their markers. Journals hold these, so they never change.
    named: Vec<(String, String)>,
}

impl Secret {
    pub(super) fn new(label: String, text: &str) -> Self {
        let escaped = |text: &str| {
            let quoted = serde_json::Value::from(text).to_string();
            quoted[1..quoted.len() - 1].to_owned()
        };
        let named = [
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
        let named = named.map(|(form, spelling)| (spelling, format!("[{label}{form}]"))).to_vec();
        let mut needles: Vec<_> = named.iter().map(|(spelling, _)| spelling.clone()).collect();
        needles.push(text.replace(' ', "+"));
        if text.len() >= MIN_ENCODED_BYTES {
            let hex: String = text.bytes().map(|byte| format!("{byte:02x}")).collect();
            needles.extend([hex.to_uppercase(), hex]);
            needles.extend([0, 1, 2].map(|offset| within_base64(text, offset)));
        }
        needles.retain(|needle| !needle.is_empty());
        sort_by(&mut needles, Ord::cmp);
        needles.dedup();
        Self { text: text.to_owned(), label, needles, named }
    }

    pub(super) fn with_spelling(mut self, form: &str, spelling: String) -> Self {
        self.needles.push(spelling.clone());
        self.named.push((spelling, format!("[{}{form}]", self.label)));
        self
    }

    /// One marker for all its spellings.
    pub(super) fn unnamed(self) -> Self {
        Self { named: Vec::new(), ..self }
    }

    /// What is shown in place of `spelling`.
    pub(super) fn marker(&self, spelling: &str) -> String {
        self.named_marker(spelling).unwrap_or_else(|| format!("[{}]", self.label))
    }

    /// A marker from which [`Self::read_marker`] gets `spelling` back. One that has no name is
    /// encrypted under the secret, since saying which characters were escaped would give some away.
    pub(super) fn exact_marker(&self, spelling: &str) -> String {
        let sealed = || Some(format!("[{}|sealed:{}]", self.label, self.seal(spelling)?));
        self.named_marker(spelling).or_else(sealed).unwrap_or_else(|| self.marker(spelling))
    }

    /// The spelling for the marker that `text` starts with, and that marker's length.
    pub(super) fn read_marker(&self, text: &str) -> Option<(String, usize)> {
        let rest = text.strip_prefix('[')?.strip_prefix(&self.label)?;
        if let Some(rest) = rest.strip_prefix("|sealed:") {
            let (sealed, after) = rest.split_once(']')?;
            return Some((self.open(sealed)?, text.len() - after.len()));
        }
        let (spelling, marker) = self.named.iter().find(|(_, marker)| text.starts_with(marker))?;
        Some((spelling.clone(), marker.len()))
    }

    fn named_marker(&self, spelling: &str) -> Option<String> {
        self.named.iter().find(|(named, _)| named == spelling).map(|(_, marker)| marker.clone())
    }

    /// The nonce comes from the spelling, so that equal texts are masked alike.
    fn seal(&self, spelling: &str) -> Option<String> {
        let nonce: [u8; NONCE_LEN] = *self.derive("nonce", spelling).as_ref().first_chunk()?;
        let (mut bytes, unique) =
            (spelling.as_bytes().to_vec(), Nonce::assume_unique_for_key(nonce));
        self.key()?.seal_in_place_append_tag(unique, Aad::empty(), &mut bytes).ok()?;
        Some(BASE64_URL_SAFE_NO_PAD.encode([&nonce[..], &bytes].concat()))
    }

    fn open(&self, sealed: &str) -> Option<String> {
        let mut bytes = BASE64_URL_SAFE_NO_PAD.decode(sealed).ok()?;
        let (nonce, bytes) = bytes.split_first_chunk_mut()?;
        let nonce = Nonce::assume_unique_for_key(*nonce);
        String::from_utf8(self.key()?.open_in_place(nonce, Aad::empty(), bytes).ok()?.to_vec()).ok()
    }

    fn key(&self) -> Option<LessSafeKey> {
        let key = UnboundKey::new(&CHACHA20_POLY1305, self.derive("key", "").as_ref());
        key.ok().map(LessSafeKey::new)
    }

    fn derive(&self, purpose: &str, input: &str) -> hmac::Tag {
        let key = hmac::Key::new(HMAC_SHA256, self.text.as_bytes());
        hmac::sign(&key, [purpose, input].concat().as_bytes())
    }
}

/// The characters that depend on `text` alone, where it stands `offset` bytes into a longer text
/// that is put in base64, as a password does in a `Basic` header.
fn within_base64(text: &str, offset: usize) -> String {
    let encoded = BASE64_STANDARD.encode(" ".repeat(offset) + text);
    encoded[(offset * 8).div_ceil(6)..(offset + text.len()) * 8 / 6].to_owned()
}
