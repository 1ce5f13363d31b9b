//! Settings that restrict something, written where they would have no effect.
//!
//! The file is shared with other programs, whose keys are welcome. But whoever wrote `enabled: false`
//! or `excludeTools` relies on it, so it must not pass for one of those.

use std::collections::HashSet;
use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::Entry;
use crate::suggest::nearest;
use crate::tool::ToolError;

/// The collections' own restrictions.
const GUARDS: [&str; 2] = ["allow_hosts", "root"];
/// How the words start that forbid something.
const FORBIDDING: [&str; 12] = [
    "blacklist",
    "block",
    "denied",
    "deny",
    "disabl",
    "disallow",
    "exclu",
    "forbid",
    "only",
    "readonly",
    "restrict",
    "sandbox",
];
/// The same for those that forbid all that they do not name.
const ALLOWING: [&str; 8] =
    ["active", "allow", "enable", "filter", "includ", "permi", "root", "whitelist"];
/// These spare a desktop client's user a question, and forbid nothing.
const GRANTING: [&str; 2] = ["always", "auto"];

impl Entry<'_> {
    /// Refuses the keys that are not `known`, if they nearly are, or if they restrict something.
    pub(in crate::tool) fn check_foreign_keys(&self, known: &[&str]) -> Result<(), ToolError> {
        for key in self.keys().filter(|key| !known.contains(key)) {
            if nearest(key, known.iter().copied()).is_some() {
                return Err(self.fault(key, "is not a setting").with_near_miss(key, known));
            }
            self.refuse_guards(key)?;
            if self.written(key).is_some_and(|value| restricts(key, value)) {
                return Err(self.ignored(key));
            }
        }
        Ok(())
    }

    /// Refuses a collection's restriction at any depth under `key`.
    pub(in crate::tool) fn refuse_guards(&self, key: &str) -> Result<(), ToolError> {
        if self.written(key).is_some() && nearest(key, GUARDS.into_iter()).is_some() {
            return Err(self.ignored(key));
        }
        let Ok(inner) = self.object(key) else { return Ok(()) };
        inner.keys().try_for_each(|key| inner.refuse_guards(key))
    }

    fn ignored(&self, key: &str) -> ToolError {
        self.fault(key, "restricts something, and would be ignored here").with_hint(
            "remove it. `\"disabled\": true` turns an entry off, an `allowlist` on the plan's `use` \
             picks tools, and `allow_hosts` and `root` go under a collection's `params`",
        )
    }
}

fn restricts(key: &str, value: &Value) -> bool {
    let words = words(key);
    let has =
        |starts: &[&str]| words.iter().any(|word| starts.iter().any(|it| word.starts_with(it)));
    match value {
        Value::Number(_) => false,
        _ if has(&GRANTING) => false,
        _ if has(&FORBIDDING) => ![json!(false), json!(""), json!([]), json!({})].contains(value),
        _ if has(&ALLOWING) || words == ["tools"] => {
            ![json!(true), json!("*"), json!(["*"]), json!({})].contains(value)
        }
        _ => false,
    }
}

/// The words of a key in any style, in lower case.
fn words(key: &str) -> Vec<String> {
    let (mut spaced, mut previous) = (String::new(), ' ');
    for next in key.chars() {
        spaced.extend((next.is_uppercase() && previous.is_lowercase()).then_some(' '));
        spaced.push(if next.is_alphanumeric() { next } else { ' ' });
        previous = next;
    }
    spaced.split_whitespace().map(str::to_lowercase).collect()
}

/// A key that stands twice in one object of `json`, of which only the last would count.
pub(super) fn repeated_key(json: &str) -> Option<String> {
    let (Fields(fields), mut seen) = (serde_json::from_str(json).ok()?, HashSet::new());
    fields.into_iter().find_map(|(key, value)| {
        // A key such as `//` is how a comment is written.
        let is_repeated = key.starts_with(char::is_alphabetic) && !seen.insert(key.clone());
        if is_repeated { Some(key) } else { repeated_key(value.get()) }
    })
}

/// An object as it is written.
struct Fields<'a>(Vec<(String, &'a RawValue)>);

impl<'de> Deserialize<'de> for Fields<'de> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_map(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Fields<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut fields: A) -> Result<Self, A::Error> {
        while let Some(field) = fields.next_entry()? {
            self.0.push(field);
        }
        Ok(self)
    }
}
