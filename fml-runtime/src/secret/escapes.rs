//! Finding a text under any escapes: those of JSON, Go and JavaScript, of URLs, and of HTML.
//!
//! An encoder may escape any character, and its output may be encoded again. So the spellings are
//! not listed: the escapes are undone, one layer at a time, and each layer is searched.

use std::ops::Range;

/// What the layers over one text may cost together: four of JSON, or two of any kind.
const BUDGET: u8 = 4;

/// A way of escaping.
struct Scheme {
    /// What each escape starts with.
    mark: char,
    /// The character that the text after a mark stands for, and how many bytes it takes.
    read: fn(&str) -> Option<(char, usize)>,
    cost: u8,
}

const SCHEMES: [Scheme; 3] = [
    Scheme { mark: '\\', read: backslash, cost: 1 },
    Scheme { mark: '%', read: percent, cost: 2 },
    Scheme { mark: '&', read: entity, cost: 2 },
];

/// What is looked for.
pub(super) trait Needles {
    type Found;

    /// Where they stand in `text` letter for letter.
    fn find(&self, text: &str) -> Vec<(Range<usize>, Self::Found)>;

    /// Whether one of them may hold this character.
    fn may_hold(&self, character: char) -> bool;
}

/// Where the needles stand in `text`, escaped or not, in no order.
pub(super) fn find<N: Needles>(needles: &N, text: &str) -> Vec<(Range<usize>, N::Found)> {
    find_within(needles, text, BUDGET)
}

fn find_within<N: Needles>(needles: &N, text: &str, budget: u8) -> Vec<(Range<usize>, N::Found)> {
    let mut found = needles.find(text);
    for scheme in SCHEMES.iter().filter(|scheme| scheme.cost <= budget) {
        let matters = |(_, c): (_, char)| "\\%&#;".contains(c) || needles.may_hold(c);
        if scheme.escapes(text).any(matters) {
            let layer = Layer::new(scheme, text);
            let inner = find_within(needles, &layer.text, budget - scheme.cost).into_iter();
            found.extend(inner.map(|(at, it)| (layer.origin(at.start)..layer.origin(at.end), it)));
        }
    }
    found
}

impl Scheme {
    fn escapes(&self, text: &str) -> impl Iterator<Item = (Range<usize>, char)> {
        let mut done = 0;
        text.match_indices(self.mark).filter_map(move |(at, _)| {
            let (character, length) = (at >= done).then(|| (self.read)(&text[at + 1..]))??;
            done = at + 1 + length;
            Some((at..done, character))
        })
    }
}

/// A text with one scheme's escapes undone.
struct Layer {
    text: String,
    /// Where each escape ends, here and in the original.
    ends: Vec<(usize, usize)>,
}

impl Layer {
    fn new(scheme: &Scheme, original: &str) -> Self {
        let (mut text, mut ends, mut done) = (String::new(), Vec::new(), 0);
        for (escape, character) in scheme.escapes(original) {
            text.push_str(&original[done..escape.start]);
            text.push(character);
            done = escape.end;
            ends.push((text.len(), done));
        }
        Self { text: text + &original[done..], ends }
    }

    fn origin(&self, at: usize) -> usize {
        let passed = &self.ends[..self.ends.partition_point(|(end, _)| *end <= at)];
        passed.last().map_or(at, |(here, there)| there + (at - here))
    }
}

/// The character that a backslash and this letter stand for.
pub(crate) fn control_character(letter: char) -> Option<char> {
    "abtnvfr".find(letter).map(|index| char::from(7 + index as u8))
}

fn backslash(text: &str) -> Option<(char, usize)> {
    let coded = |digits: usize| Some((char::from_u32(hex(text, 1..1 + digits)?)?, 1 + digits));
    let pair = || {
        let (high, low) = (hex(text, 1..5)?, text.get(5..6).filter(|it| *it == "\\"));
        let units = [high, low.and(hex(text, 7..11))?].map(|unit| unit as u16);
        Some((char::decode_utf16(units).next()?.ok()?, 11))
    };
    match text.chars().next()? {
        'x' => coded(2),
        'u' => coded(4).or_else(pair),
        // With four digits, it is JSON that was put in upper case.
        'U' => coded(8).or_else(|| coded(4)).or_else(pair),
        sign if sign.is_ascii_punctuation() => Some((sign, 1)),
        letter => Some((control_character(letter)?, 1)),
    }
}

fn percent(text: &str) -> Option<(char, usize)> {
    let mut bytes = [0; 4];
    for (index, at) in [0, 3, 6, 9].into_iter().enumerate() {
        bytes[index] = hex(text, at..at + 2)? as u8;
        if let Ok(character) = str::from_utf8(&bytes[..=index]) {
            return Some((character.chars().next()?, at + 2));
        }
        text.get(at + 2..at + 3).filter(|next| *next == "%")?;
    }
    None
}

fn entity(text: &str) -> Option<(char, usize)> {
    let length = text.bytes().take(10).position(|byte| byte == b';')?;
    let character = match text[..length].to_ascii_lowercase().as_str() {
        "amp" => '&',
        "lt" => '<',
        "gt" => '>',
        "quot" => '"',
        "apos" => '\'',
        name if name.starts_with("#x") => char::from_u32(hex(name, 2..length)?)?,
        name => char::from_u32(name.strip_prefix('#')?.parse().ok()?)?,
    };
    Some((character, length + 1))
}

fn hex(text: &str, digits: Range<usize>) -> Option<u32> {
    u32::from_str_radix(text.get(digits).filter(|it| !it.starts_with('+'))?, 16).ok()
}
