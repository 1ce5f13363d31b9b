//! Anthropic's message batches.

use serde_json::Value;

use super::{EXPIRED, End, Limits, Location, MISSING, Outcome, Page, Protocol, State, cancelled};
use crate::model::provider::completion::text;

const BATCHES: &str = "messages/batches";

pub(super) struct Anthropic;

impl Protocol for Anthropic {
    fn limits(&self) -> Limits {
        Limits { requests: 100_000, bytes: 256_000_000, mixes_models: true }
    }

    fn split<'a>(&self, path: &'a str) -> Option<(&'a str, &'a str)> {
        path.rsplit_once('/')
    }

    fn entry(&self, id: &str, body: &str) -> String {
        format!(r#"{{"custom_id":"{id}","params":{body}}}"#)
    }

    fn create(&self, _: &str, _: &str, entries: &str) -> (Location, String) {
        (Location::at(BATCHES), format!(r#"{{"requests":[{entries}]}}"#))
    }

    fn batch(&self, id: &str) -> Location {
        Location::at(format!("{BATCHES}/{id}"))
    }

    fn state(&self, id: &str, batch: Value) -> Option<State> {
        if batch["processing_status"].as_str()? != "ended" {
            return Some(State::UnderWay);
        }
        let given = batch["results_url"].as_str().map(str::to_owned);
        let results = Location { given, ..Location::at(format!("{BATCHES}/{id}/results")) };
        Some(State::Over(End { files: vec![results], inline: Vec::new(), rest: MISSING }))
    }

    fn result(&self, mut line: Value) -> Option<(String, Outcome)> {
        let id = line["custom_id"].as_str()?.to_owned();
        let outcome = match line["result"]["type"].as_str()? {
            "succeeded" => Outcome::Reply(200, line["result"]["message"].take()),
            "errored" => {
                let error = line["result"]["error"].take();
                Outcome::Reply(status(text(&error["error"]["type"])), error)
            }
            "canceled" => cancelled(),
            "expired" => EXPIRED,
            _ => return None,
        };
        Some((id, outcome))
    }

    fn list(&self, cursor: Option<String>) -> Location {
        Location::at(BATCHES).with("limit", Some("100")).with("after_id", cursor)
    }

    fn page(&self, page: &Value, _: &str, requests: usize) -> Option<Page> {
        let (id, batches) =
            (|batch: &Value| text(&batch["id"]).to_owned(), page["data"].as_array()?);
        let has_size = |batch: &&Value| {
            let counts = batch["request_counts"].as_object().into_iter().flatten();
            counts.filter_map(|(_, it)| it.as_u64()).fold(0, u64::saturating_add) == requests as u64
        };
        let next = batches.last().filter(|_| page["has_more"] == true).map(id);
        Some(Page { candidates: batches.iter().filter(has_size).map(id).collect(), next })
    }

    fn keeps_names(&self) -> bool {
        false
    }
}

/// The status that goes with a type of error.
fn status(kind: &str) -> u16 {
    match kind {
        "invalid_request_error" => 400,
        "authentication_error" => 401,
        "billing_error" => 402,
        "permission_error" => 403,
        "not_found_error" => 404,
        "request_too_large" => 413,
        "rate_limit_error" => 429,
        _ => 500,
    }
}
