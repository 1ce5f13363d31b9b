//! The Gemini API's batches, sent inline.

use serde_json::{Value, json};

use super::{
    EXPIRED, End, Limits, Location, MISSING, Outcome, Page, Protocol, State, cancelled, failed,
};
use crate::model::provider::completion::{items, text};

pub(super) struct Gemini;

impl Protocol for Gemini {
    fn limits(&self) -> Limits {
        Limits { requests: usize::MAX, bytes: 20_000_000, mixes_models: false }
    }

    fn split<'a>(&self, path: &'a str) -> Option<(&'a str, &'a str)> {
        let (slash, _) = path.rmatch_indices('/').nth(1)?;
        Some((&path[..slash], &path[slash + 1..]))
    }

    fn entry(&self, id: &str, body: &str) -> String {
        format!(r#"{{"request":{body},"metadata":{{"key":"{id}"}}}}"#)
    }

    fn create(&self, single_path: &str, name: &str, entries: &str) -> (Location, String) {
        let model = single_path.trim_end_matches(":generateContent");
        let input = format!(r#""inputConfig":{{"requests":{{"requests":[{entries}]}}}}"#);
        let body = format!(r#"{{"batch":{{"displayName":"{name}",{input}}}}}"#);
        (Location::at(format!("{model}:batchGenerateContent")), body)
    }

    fn id_field(&self) -> &'static str {
        "name"
    }

    fn batch(&self, id: &str) -> Location {
        Location::at(id)
    }

    fn state(&self, _: &str, mut batch: Value) -> Option<State> {
        let rest = match batch["metadata"]["state"].as_str()?.rsplit('_').next()? {
            "SUCCEEDED" => MISSING,
            "EXPIRED" => EXPIRED,
            "CANCELLED" => cancelled(),
            "FAILED" => failed(text(&batch["error"]["message"])),
            _ => return Some(State::UnderWay),
        };
        let file = batch["metadata"]["output"]["responsesFile"].as_str();
        let file =
            file.map(|name| Location::at(format!("{name}:download")).with("alt", Some("media")));
        let inline = batch.pointer_mut("/metadata/output/inlinedResponses/inlinedResponses");
        let inline = inline.and_then(Value::as_array_mut).map(std::mem::take).unwrap_or_default();
        Some(State::Over(End { files: file.into_iter().collect(), inline, rest }))
    }

    fn result(&self, mut line: Value) -> Option<(String, Outcome)> {
        let id = line["key"].as_str().or(line["metadata"]["key"].as_str())?.to_owned();
        let outcome = match &line["error"] {
            Value::Null => Outcome::Reply(200, line["response"].take()),
            error => Outcome::Reply(status(&error["code"]), json!({ "error": error })),
        };
        Some((id, outcome))
    }

    fn list(&self, cursor: Option<String>) -> Location {
        Location::at("batches").with("pageSize", Some("100")).with("pageToken", cursor)
    }

    fn page(&self, page: &Value, name: &str, _: usize) -> Option<Page> {
        // An empty list is left out.
        page.as_object()?;
        let named =
            items(&page["operations"]).iter().filter(|it| it["metadata"]["displayName"] == name);
        let next = page["nextPageToken"].as_str().filter(|it| !it.is_empty()).map(str::to_owned);
        Some(Page { candidates: named.map(|it| text(&it["name"]).to_owned()).collect(), next })
    }
}

/// The HTTP status that goes with a gRPC code.
fn status(code: &Value) -> u16 {
    match code.as_u64() {
        Some(3 | 9 | 11) => 400,
        Some(5) => 404,
        Some(7) => 403,
        Some(8) => 429,
        Some(16) => 401,
        Some(status @ 400..600) => status as u16,
        _ => 500,
    }
}
