//! `--serve` with `--store`.

use fml_tests::model_server::{ModelServer, Reply};
use reqwest::{Client, RequestBuilder};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Child;

use super::{Stored, eventually};
use crate::serve::{answer, client};
use crate::support::Finish;

struct Replica {
    child: Child,
    url: String,
    client: Client,
}

impl Replica {
    async fn start(stored: &Stored, name: &str, env: &[(&str, impl AsRef<str>)]) -> Self {
        let mut command = stored.program(name);
        command.arg("--serve=127.0.0.1:0").envs(env.iter().map(|(name, it)| (name, it.as_ref())));
        let mut child = command.spawn().unwrap();
        let mut lines = BufReader::new(child.stderr.take().unwrap()).lines();
        let line = lines.next_line().await.unwrap().unwrap();
        Self {
            url: line.strip_prefix("listening on ").expect(&line).to_owned(),
            child,
            client: client(),
        }
    }

    fn get(&self, path: &str) -> RequestBuilder {
        self.client.get(format!("{}{path}", self.url))
    }

    fn post(&self, path: &str, body: &Value) -> RequestBuilder {
        let request = self.client.post(format!("{}{path}", self.url));
        request.header("content-type", "application/json").body(body.to_string())
    }

    fn run(&self, key: &str, params: &Value) -> RequestBuilder {
        self.post("/run", params).header("idempotency-key", key)
    }
}

const PLAIN: &[(&str, &str)] = &[];

#[tokio::test]
async fn a_key_gives_one_output_on_every_replica_and_is_paid_for_once() {
    let stored = Stored::new().await;
    let start = || Replica::start(&stored, "fleet/label", PLAIN);
    let ((one, other), params) = (tokio::join!(start(), start()), json!({ "text": "a" }));
    let calls = [&one, &other, &one, &other].map(|it| answer(it.run("a/b c", &params)));
    let replies = futures_util::future::join_all(calls).await;
    assert!(replies.iter().all(|it| *it == replies[0] && it.0 == 200), "{replies:?}");
    assert_eq!(answer(other.run("\"a/b c\"", &params)).await, replies[0]);
    assert_eq!(answer(other.get("/runs/a%2Fb%20c")).await, replies[0]);
    assert_eq!(answer(other.run("a/b c", &json!({ "text": "b" }))).await.0, 409);
    let mut local = stored.program("fleet/label");
    local.args(["--run-id=a/b c", "--text=b"]).finish().await.fails(2).says("other parameters");
    assert_eq!((answer(one.get("/runs/a%2Fb%20c")).await.0, stored.world.count()), (200, 2));

    assert_eq!(answer(one.run("wrong", &json!({}))).await.0, 400);
    assert_eq!(answer(one.run(&"x".repeat(256), &params)).await.0, 400);
    assert_eq!(answer(one.get("/runs/wrong")).await.0, 404);
    let anonymous = one.post("/run", &params).send().await.unwrap();
    let (status, output) =
        answer(other.get(anonymous.headers()["location"].to_str().unwrap())).await;
    assert_eq!((status, output == replies[0].1), (200, false));
}

#[tokio::test]
async fn a_run_that_was_cut_off_goes_on_elsewhere_and_one_whose_caller_left_just_goes_on() {
    let (stored, params) = (Stored::new().await, json!({ "text": "a" }));
    let model = ModelServer::start(|seen| match seen.number {
        1 => Reply::never(),
        3 => Reply::text("late").until(|all| all.iter().any(|seen| seen.prompt.contains("other"))),
        _ => Reply::text("ok"),
    })
    .await;
    let mut doomed = Replica::start(&stored, "fleet/label", &model.env()).await;
    let other = Replica::start(&stored, "fleet/label", &model.env()).await;
    tokio::spawn(doomed.run("cut", &params).send());
    model.wait_for(|all| all.len() == 2).await;
    assert_eq!(answer(other.get("/runs/cut")).await, (202, json!({ "id": "cut", "pending": [] })));
    doomed.child.kill().await.unwrap();
    eventually(async || answer(other.get("/runs/cut")).await.0 == 200).await;
    assert_eq!(model.prompts(), ["Label a", "Check ok", "Check ok"]);

    let leaving = tokio::spawn(other.run("left", &params).send());
    model.wait_for(|all| all.len() == 4).await;
    leaving.abort();
    assert_eq!(answer(other.run("other", &json!({ "text": "other" }))).await.0, 200);
    model.wait_for(|all| all.iter().any(|seen| seen.prompt == "Check late")).await;
}

#[tokio::test]
async fn a_failure_is_told_and_the_same_key_tries_only_that_again() {
    let (stored, params) = (Stored::new().await, json!({ "text": "a" }));
    let model =
        ModelServer::replying([Reply::text("a"), Reply::error(400, "no"), Reply::text("b")]).await;
    let replica = Replica::start(&stored, "fleet/label", &model.env()).await;
    let failure = answer(replica.run("r", &params)).await;
    assert_eq!((failure.0, &failure.1["outputs"]), (502, &json!({ "label": "a" })));
    assert_eq!(answer(replica.get("/runs/r")).await, failure);
    assert_eq!(
        answer(replica.run("r", &params)).await,
        (200, json!({ "label": "a", "check": "b" }))
    );
}

#[tokio::test]
async fn only_the_answer_token_approves() {
    let stored = Stored::new().await;
    let tokens = [("FML_SERVE_TOKEN", "caller"), ("FML_ANSWER_TOKEN", "approver")];
    let start = || Replica::start(&stored, "waiting/pay", &tokens);
    let ((one, other), params) = (tokio::join!(start(), start()), stored.invoices(&[("A", 2000)]));
    assert_eq!(answer(one.run("r", &params).bearer_auth("approver")).await.0, 403);
    let (status, waiting) = answer(one.run("r", &params).bearer_auth("caller")).await;
    assert_eq!(
        (status, &waiting["id"], &waiting["pending"][0]["kind"]),
        (202, &json!("r"), &json!("approval"))
    );
    assert_eq!(answer(other.get("/runs/r")).await.0, 401);
    assert_eq!(answer(other.get("/runs/r").bearer_auth("approver")).await.1, waiting);
    let events = one.run("r", &params).bearer_auth("caller").header("accept", "text/event-stream");
    assert!(events.send().await.unwrap().text().await.unwrap().contains("event: waiting"));

    let id = waiting["pending"][0]["id"].as_str().unwrap();
    let give = async |token, answers| {
        answer(other.post("/runs/r/answers", &answers).bearer_auth(token)).await
    };
    assert_eq!(give("caller", json!({ id: true })).await.0, 403);
    assert_eq!(give("nobody", json!({ id: true })).await.0, 401);
    for wrong in
        [json!({ id: "yes" }), json!({ id: true, "other": true }), json!([true]), json!({})]
    {
        assert_eq!(give("approver", wrong).await.0, 400);
    }
    assert_eq!(stored.payments(), 0);
    let done = give("approver", json!({ id: true })).await;
    assert_eq!((done.0, give("approver", json!({ id: true })).await), (200, done));
    assert_eq!((give("approver", json!({ id: false })).await.0, stored.payments()), (400, 1));

    let document = answer(one.get("/openapi.json").bearer_auth("caller")).await.1;
    assert_eq!(
        document["paths"]["/runs/{id}/answers"]["post"]["security"],
        json!([{ "answerToken": [] }])
    );
    assert!(document["paths"]["/runs/{id}"]["get"]["responses"]["202"].is_object());
    for (name, value) in
        [("FML_ANSWER_TOKEN", "caller"), ("FML_ANSWER_TOKEN", ""), ("FML_ANSWERS_TOKEN", "x")]
    {
        let mut command = stored.program("waiting/pay");
        command.arg("--serve=127.0.0.1:0").envs([tokens[0], (name, value)]);
        command.finish().await.fails(2).says("FML_ANSWER_TOKEN");
    }
}

const SECRET: &str = "tiger-lily-42";

#[tokio::test]
async fn a_secret_reaches_another_replica_and_is_never_in_the_store() {
    let mut stored = Stored::new().await;
    stored.store = "store".to_owned();
    let start = || Replica::start(&stored, "fleet/note", PLAIN);
    let (one, other) = tokio::join!(start(), start());
    let waiting = answer(one.run("r", &json!({ "text": "a", "token": SECRET }))).await.1;
    let answers = json!({ waiting["pending"][0]["id"].as_str().unwrap(): true });
    let rotated =
        Replica::start(&stored, "fleet/note", &[("FML_SEAL_KEY", "another key, long enough")])
            .await;
    let refusal = answer(rotated.post("/runs/r/answers", &answers)).await;
    assert!(refusal.1.to_string().contains("sealed under another key"), "{refusal:?}");
    let done = answer(other.post("/runs/r/answers", &answers)).await;
    assert!(done.1["note"].as_str().unwrap().contains(SECRET));
    assert_eq!(answer(one.get("/runs/r")).await, done);
    let mut grep = tokio::process::Command::new("grep");
    let found =
        grep.args(["-r", SECRET, "store"]).current_dir(stored.world.folder.path()).status().await;
    assert_eq!(found.unwrap().code(), Some(1));
}

/// A store must open in every later release, so this one is never recorded again.
#[tokio::test]
async fn a_store_of_version_1_keeps_its_runs_its_secrets_and_its_once_keys() {
    let mut stored = Stored::new().await;
    stored.store = "store".to_owned();
    let sample = concat!(env!("CARGO_MANIFEST_DIR"), "/journals/store.v1");
    let mut copy = tokio::process::Command::new("cp");
    assert!(
        copy.args(["-R", sample])
            .arg(stored.world.folder.path().join("store"))
            .status()
            .await
            .unwrap()
            .success()
    );
    let replica = Replica::start(&stored, "fleet/note", PLAIN).await;
    let waiting = answer(replica.get("/runs/waits")).await.1;
    let answers = json!({ waiting["pending"][0]["id"].as_str().unwrap(): true });
    assert_eq!(answer(replica.post("/runs/waits/answers", &answers)).await.0, 200);
    assert_eq!(answer(replica.get("/runs/done")).await.1["note"], format!("Signed with {SECRET}"));
    assert_eq!(stored.world.since(0), [format!("Sign {SECRET} for 1 bytes")]);
    stored.pay("new", &[("A", 5)], &[]).await.fails(1).says("with other arguments");
}
