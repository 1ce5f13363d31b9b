//! OpenAI's batches, whose requests and results are files.

use serde_json::{Value, json};

use super::{
    EXPIRED, End, Limits, Location, MISSING, Outcome, Page, Protocol, State, cancelled, failed,
};
use crate::model::provider::completion::{items, text};

const ENDPOINT: &str = "/v1/responses";

pub(super) struct OpenAi;

impl Protocol for OpenAi {
    fn limits(&self) -> Limits {
        Limits { requests: 50_000, bytes: 200_000_000, mixes_models: false }
    }

    fn split<'a>(&self, path: &'a str) -> Option<(&'a str, &'a str)> {
        path.rsplit_once('/')
    }

    fn entry(&self, id: &str, body: &str) -> String {
        format!(r#"{{"custom_id":"{id}","method":"POST","url":"{ENDPOINT}","body":{body}}}"#)
    }

    fn upload(&self) -> Option<Location> {
        Some(Location::at("files"))
    }

    fn create(&self, _: &str, name: &str, file: &str) -> (Location, String) {
        let body = json!({
            "input_file_id": file,
            "endpoint": ENDPOINT,
            "completion_window": "24h",
            "metadata": { "fml_batch": name },
        });
        (Location::at("batches"), body.to_string())
    }

    fn batch(&self, id: &str) -> Location {
        Location::at(format!("batches/{id}"))
    }

    fn state(&self, _: &str, batch: Value) -> Option<State> {
        let rest = match batch["status"].as_str()? {
            "completed" => MISSING,
            "expired" => EXPIRED,
            "cancelled" => cancelled(),
            "failed" => failed(text(&batch["errors"]["data"][0]["message"])),
            _ => return Some(State::UnderWay),
        };
        let ids = ["output_file_id", "error_file_id"].map(|field| text(&batch[field]));
        let files = ids.iter().filter(|id| !id.is_empty());
        let files = files.map(|id| Location::at(format!("files/{id}/content"))).collect();
        Some(State::Over(End { files, inline: Vec::new(), rest }))
    }

    fn result(&self, mut line: Value) -> Option<(String, Outcome)> {
        let id = line["custom_id"].as_str()?.to_owned();
        let status = line["response"]["status_code"].as_u64().and_then(|it| it.try_into().ok());
        let outcome = match (status, text(&line["error"]["code"])) {
            (_, "batch_expired") => EXPIRED,
            (_, "batch_cancelled") => cancelled(),
            (Some(status), _) => Outcome::Reply(status, line["response"]["body"].take()),
            (None, _) => Outcome::Reply(500, json!({ "error": line["error"] })),
        };
        Some((id, outcome))
    }

    fn list(&self, cursor: Option<String>) -> Location {
        Location::at("batches").with("limit", Some("100")).with("after", cursor)
    }

    fn page(&self, page: &Value, name: &str, _: usize) -> Option<Page> {
        let id = |batch: &Value| text(&batch["id"]).to_owned();
        let named =
            page["data"].as_array()?.iter().filter(|it| it["metadata"]["fml_batch"] == name);
        let next = items(&page["data"]).last().filter(|_| page["has_more"] == true).map(id);
        Some(Page { candidates: named.map(id).collect(), next })
    }
}
