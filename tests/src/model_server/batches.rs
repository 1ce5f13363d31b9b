//! The batch APIs. Each request of a batch is answered by the script, as if it had come by itself.
//! A reply with the status 408 stands for a request that expired. Results come in reverse order.

use axum::body::Bytes;
use axum::http::{HeaderMap, Method, Uri};
use axum::response::Response;
use serde_json::{Value, json};

use super::{Api, KEY, ModelServer, Shared, reply};

/// A batch that was created.
#[derive(Debug, Clone)]
pub struct Batch {
    /// The latest prompt of each request.
    pub prompts: Vec<String>,
    api: Api,
    name: Value,
    /// Each request's id, with the status and body of its reply.
    results: Vec<(String, u16, Value)>,
    polls: usize,
}

/// How the batch APIs misbehave.
#[derive(Debug, Clone, Copy, Default)]
pub struct BatchFaults {
    /// No batch ends.
    pub holds: bool,
    /// A batch is created, and its creation never answered.
    pub stalls: bool,
    /// This many creations from now fail with a 500, though the batch is created.
    pub false_failures: usize,
    /// Batches cannot be listed.
    pub has_no_list: bool,
    /// Every batch ends as cancelled.
    pub cancels: bool,
}

#[derive(Default)]
pub(super) struct Store {
    files: Vec<String>,
    batches: Vec<Batch>,
    faults: BatchFaults,
}

impl ModelServer {
    /// The batches so far, oldest first.
    pub fn batches(&self) -> Vec<Batch> {
        self.shared.batches.borrow().batches.clone()
    }

    /// Holds from now on.
    pub fn set_batch_faults(&self, faults: BatchFaults) {
        self.shared.batches.send_modify(|store| store.faults = faults);
    }

    /// Waits until there are this many batches, and the last has been polled if `is_polled`.
    pub async fn wait_for_batch(&self, count: usize, is_polled: bool) {
        let mut store = self.shared.batches.subscribe();
        let has_come =
            |it: &Store| it.batches.get(count - 1).is_some_and(|it| it.polls > 0 || !is_polled);
        tokio::time::timeout(super::PATIENCE, store.wait_for(has_come)).await.unwrap().unwrap();
    }
}

pub(super) fn serves(uri: &Uri) -> bool {
    ["/batches", "/files", ":batchGenerateContent"].iter().any(|it| uri.path().contains(it))
}

pub(super) async fn answer(
    shared: &Shared,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let (api, header, key) = match uri.path() {
        path if path.starts_with("/v1beta") => (Api::Gemini, "x-goog-api-key", KEY.to_owned()),
        path if path.starts_with("/v1/messages") => (Api::Anthropic, "x-api-key", KEY.to_owned()),
        _ => (Api::Responses, "authorization", format!("Bearer {KEY}")),
    };
    if headers.get(header).is_none_or(|it| *it != key) {
        return reply::respond(
            401,
            &[],
            json!({"error": {"message": "invalid api key"}}).to_string().into(),
        );
    }
    let outcome = match (method, uri.path()) {
        (Method::POST, "/v1/files") => {
            upload(shared, &headers, &body).map(|it| (200, it.to_string()))
        }
        (Method::POST, path) => create(shared, api, path, &headers, &body).await,
        (_, path) => {
            Ok(read(shared, api, path, &headers).map_or((404, "{}".into()), |it| (200, it)))
        }
    };
    match outcome {
        Ok((status, body)) => {
            reply::respond(status, &[("content-type", "application/json".into())], body.into())
        }
        Err(fault) => shared.refuse(fault),
    }
}

fn upload(shared: &Shared, headers: &HeaderMap, body: &[u8]) -> Result<Value, String> {
    let media_type = headers["content-type"].to_str().unwrap();
    let boundary = media_type.strip_prefix("multipart/form-data; boundary=").ok_or("not a form")?;
    let form = format!("\r\n{}", String::from_utf8_lossy(body));
    let form =
        form.strip_suffix(&format!("\r\n--{boundary}--\r\n")).ok_or("the form has no end")?;
    let parts: Vec<_> = form
        .split(&format!("\r\n--{boundary}\r\n"))
        .filter_map(|it| it.split_once("\r\n\r\n"))
        .collect();
    let part = |mark: &str| parts.iter().find(|(head, _)| head.contains(mark)).map(|it| it.1);
    let file =
        part("name=\"file\"; filename=").filter(|_| part("name=\"purpose\"") == Some("batch"));
    let file = file.ok_or("no file for a batch")?;
    shared.batches.send_modify(|store| store.files.push(file.to_owned()));
    Ok(
        json!({"id": format!("file-in{}", shared.batches.borrow().files.len() - 1), "object": "file", "purpose": "batch"}),
    )
}

async fn create(
    shared: &Shared,
    api: Api,
    path: &str,
    headers: &HeaderMap,
    body: &[u8],
) -> Result<(u16, String), String> {
    let (size, body): (_, Value) =
        (body.len(), serde_json::from_slice(body).map_err(|it| it.to_string())?);
    let list = |entries: &Value| entries.as_array().cloned().ok_or("no requests");
    let (entries, name, single, pointers) = match api {
        Api::Anthropic => (
            list(&body["requests"])?,
            &Value::Null,
            "/v1/messages".into(),
            ["/custom_id", "/params"],
        ),
        Api::Gemini if size > 20_000_000 => return Err("an inline batch holds 20 MB".into()),
        Api::Gemini => {
            let (batch, single) = (&body["batch"], path.replace(":batchG", ":g"));
            (
                list(&batch["inputConfig"]["requests"]["requests"])?,
                &batch["displayName"],
                single,
                ["/metadata/key", "/request"],
            )
        }
        _ => {
            let file = body["input_file_id"]
                .as_str()
                .and_then(number)
                .filter(|_| body["completion_window"] == "24h");
            let file = shared.batches.borrow().files[file.ok_or("no file or window")?].clone();
            let entries: Vec<Value> =
                file.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
            let is_alike = |it: &Value| {
                it["method"] == "POST"
                    && it["url"] == body["endpoint"]
                    && it["body"]["model"] == entries[0]["body"]["model"]
            };
            entries
                .iter()
                .all(is_alike)
                .then_some(())
                .ok_or("a batch has one endpoint and one model")?;
            (
                entries,
                &body["metadata"]["fml_batch"],
                body["endpoint"].as_str().unwrap().into(),
                ["/custom_id", "/body"],
            )
        }
    };
    let mut batch =
        Batch { prompts: Vec::new(), api, name: name.clone(), results: Vec::new(), polls: 0 };
    let mut ids = std::collections::HashSet::new();
    for entry in &entries {
        let [id, request] = pointers.map(|it| entry.pointer(it).unwrap_or_default());
        let is_fit = |id: &&str| {
            id.len() <= 64 && id.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
        };
        let id = id
            .as_str()
            .filter(is_fit)
            .filter(|id| ids.insert(*id))
            .ok_or("a bad or repeated id")?;
        let seen = shared.see(
            &single.parse().unwrap(),
            headers.clone(),
            request.to_string().as_bytes(),
        )?;
        (!seen.streams).then_some(()).ok_or("a batch cannot stream")?;
        let response = (shared.script)(&seen).into_response(&seen);
        let (status, body) = (response.status().as_u16(), response.into_body());
        let body = axum::body::to_bytes(body, usize::MAX).await.unwrap();
        batch.results.push((id.to_owned(), status, serde_json::from_slice(&body).unwrap()));
        batch.prompts.push(seen.prompt);
    }
    batch.results.reverse();
    let (mut faults, mut shown) = Default::default();
    shared.batches.send_modify(|store| {
        (faults, shown) = (store.faults, batch.show(store.batches.len(), store.faults, headers));
        store.faults.false_failures = store.faults.false_failures.saturating_sub(1);
        store.batches.push(batch);
    });
    match faults {
        BatchFaults { stalls: true, .. } => std::future::pending().await,
        BatchFaults { false_failures: 1.., .. } => {
            Ok((500, json!({"error": {"message": "oops"}}).to_string()))
        }
        _ => Ok((200, Value::to_string(&shown))),
    }
}

fn read(shared: &Shared, api: Api, path: &str, headers: &HeaderMap) -> Option<String> {
    let mut answer = None;
    shared.batches.send_modify(|Store { batches, faults, .. }| {
        let id = path.trim_end_matches("/results").trim_end_matches("/content");
        if path.ends_with("/batches") {
            let own = batches.iter().enumerate().rev().filter(|(_, it)| it.api == api);
            let all: Vec<_> = own.map(|(number, it)| it.show(number, *faults, headers)).collect();
            let field = if api == Api::Gemini { "operations" } else { "data" };
            answer =
                (!faults.has_no_list).then(|| json!({ field: all, "has_more": false }).to_string());
        } else if let Some((number, batch)) =
            number(id).and_then(|it| Some((it, batches.get_mut(it)?)))
        {
            answer = Some(match id == path {
                true => {
                    batch.polls += usize::from(!faults.holds || batch.polls == 0);
                    batch.show(number, *faults, headers).to_string()
                }
                false => {
                    let is_wanted = |status| {
                        api != Api::Responses
                            || id.contains("-out") == (status == 200 && !faults.cancels)
                    };
                    let wanted = batch.results.iter().filter(|it| is_wanted(it.1));
                    wanted.map(|it| format!("{}\n", result(api, it, *faults))).collect()
                }
            });
        }
    });
    answer
}

/// That at the end of an id.
fn number(id: &str) -> Option<usize> {
    id.rsplit(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

impl Batch {
    /// It ends at its second poll.
    fn show(&self, number: usize, faults: BatchFaults, headers: &HeaderMap) -> Value {
        let (is_over, count) = (self.polls > 1 && !faults.holds, self.results.len());
        match self.api {
            Api::Anthropic => {
                let (id, host) = (format!("msgbatch_{number}"), headers["host"].to_str().unwrap());
                json!({
                    "id": id,
                    "type": "message_batch",
                    "processing_status": if is_over { "ended" } else { "in_progress" },
                    "request_counts": { if is_over { "succeeded" } else { "processing" }: count },
                    "results_url": is_over.then(|| format!("http://{host}/v1/messages/batches/{id}/results")),
                })
            }
            Api::Gemini => {
                let state = match is_over {
                    true if faults.cancels => "BATCH_STATE_CANCELLED",
                    true => "BATCH_STATE_SUCCEEDED",
                    false => "BATCH_STATE_RUNNING",
                };
                let listed =
                    self.results.iter().filter(|it| is_over && it.1 != 408 && !faults.cancels);
                let inline: Vec<_> = listed.map(|it| result(self.api, it, faults)).collect();
                let output =
                    is_over.then(|| json!({ "inlinedResponses": { "inlinedResponses": inline } }));
                json!({ "name": format!("batches/b{number}"), "metadata": { "state": state, "displayName": self.name, "output": output } })
            }
            _ => json!({
                "id": format!("batch_{number}"),
                "object": "batch",
                "status": match is_over {
                    true if faults.cancels => "cancelled",
                    true => "completed",
                    false => "in_progress",
                },
                "metadata": { "fml_batch": self.name },
                "output_file_id": is_over.then(|| format!("file-out{number}")),
                "error_file_id": is_over.then(|| format!("file-err{number}")),
            }),
        }
    }
}

fn result(api: Api, (id, status, body): &(String, u16, Value), faults: BatchFaults) -> Value {
    let (is_bad_request, message) = (*status == 400, &body["error"]["message"]);
    match (api, status) {
        (Api::Anthropic, _) => json!({ "custom_id": id, "result": match status {
            _ if faults.cancels => json!({ "type": "canceled" }),
            200 => json!({ "type": "succeeded", "message": body }),
            408 => json!({ "type": "expired" }),
            _ => {
                let kind = if is_bad_request { "invalid_request_error" } else { "api_error" };
                json!({ "type": "errored", "error": { "type": "error", "error": { "type": kind, "message": message } } })
            }
        }}),
        (Api::Gemini, 200) => json!({ "metadata": { "key": id }, "response": body }),
        (Api::Gemini, _) => {
            json!({ "metadata": { "key": id }, "error": { "code": if is_bad_request { 3 } else { 13 }, "message": message } })
        }
        _ if faults.cancels => {
            json!({ "custom_id": id, "response": null, "error": { "code": "batch_cancelled" } })
        }
        (_, 408) => {
            json!({ "custom_id": id, "response": null, "error": { "code": "batch_expired" } })
        }
        _ => {
            json!({ "custom_id": id, "response": { "status_code": status, "body": body }, "error": null })
        }
    }
}
