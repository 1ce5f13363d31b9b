//! The part of JSON Schema that each provider takes.

use serde_json::Value;

/// A grammar expands a bound to that many repetitions, and too many fail the whole request.
const MAX_REPETITIONS: u64 = 100;

const FORMATS: [&str; 9] =
    ["date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::model) enum Dialect {
    /// What both OpenAI's strict mode and a grammar take, since the server may be either.
    Compatible,
    OpenAi,
    Anthropic,
    Gemini,
    /// A grammar.
    Ollama,
}

impl Dialect {
    pub(super) const COUNT: usize = Self::Ollama as usize + 1;

    pub(super) fn needs_object_root(self) -> bool {
        !matches!(self, Self::Gemini | Self::Ollama)
    }

    /// Whether the server may only constrain sampling by the schema, unseen by the model.
    pub(in crate::model) fn is_grammar(self) -> bool {
        matches!(self, Self::Compatible | Self::Ollama)
    }

    /// Whether a keyword of a reply's schema may be sent with this value.
    pub(super) fn takes(self, keyword: &str, value: &Value) -> bool {
        use Dialect::{Anthropic, Gemini, Ollama};
        match keyword {
            "type" | "title" | "description" | "enum" | "const" | "anyOf" | "$ref" | "$defs" => {
                true
            }
            "properties" | "required" | "additionalProperties" | "items" => true,
            _ if self.is_grammar() && breaks_grammar(keyword, value) => false,
            "minimum" | "maximum" | "maxItems" => self != Anthropic,
            "exclusiveMinimum" | "exclusiveMaximum" => !matches!(self, Anthropic | Gemini),
            "minItems" => self != Anthropic || value.as_u64().is_some_and(|least| least <= 1),
            "minLength" | "maxLength" => self == Ollama,
            "pattern" => self != Gemini && value.as_str().is_some_and(is_portable),
            "format" => FORMATS.iter().any(|f| value == f) || (self == Anthropic && value == "uri"),
            _ => false,
        }
    }
}

/// Whether a server that turns schemas into grammars may refuse the request over this keyword.
pub(super) fn breaks_grammar(keyword: &str, value: &Value) -> bool {
    match keyword {
        "minLength" | "maxLength" | "minItems" | "maxItems" => {
            value.as_u64().is_none_or(|count| count > MAX_REPETITIONS)
        }
        "pattern" => {
            let body = value.as_str().and_then(|p| p.strip_prefix('^')?.strip_suffix('$'));
            // A grammar writes what a pattern matches straight into the JSON text, so a pattern
            // that can match a quote or a backslash would let the model break out of the string.
            body.is_none_or(|body| !is_portable(body) || body.contains(['\\', '.', '"', '^', '$']))
        }
        _ => false,
    }
}

/// Whether every regex engine reads the pattern as ours does.
pub(super) fn is_portable(pattern: &str) -> bool {
    let mut characters = pattern.chars();
    while let Some(next) = characters.next() {
        if next == '\\' && !characters.next().is_some_and(|c| r"dws.\+*?()|[]{}^$/".contains(c)) {
            return false;
        }
    }
    let mut counts = (pattern.split('{').skip(1))
        .flat_map(|rest| rest.split(['}', ',']).take(2))
        .filter_map(|count| count.parse::<u64>().ok());
    // JavaScript alone reads `[\w-.]` as a class and two characters.
    let has_open_range = [r"\d-", r"\w-", r"\s-"].iter().any(|start| {
        pattern.match_indices(start).any(|(at, _)| {
            let (before, after) = (&pattern[..at], &pattern[at + start.len()..]);
            before.rfind('[') > before.rfind(']') && !after.starts_with(']')
        })
    });
    pattern.is_ascii()
        && !has_open_range
        && !["[]", "[^]"].iter().any(|class| pattern.contains(class))
        && !["(?", "[:", "&&", "--", "*?", "+?", "??", "}?"].iter().any(|s| pattern.contains(s))
        && counts.all(|count| count <= MAX_REPETITIONS)
}
