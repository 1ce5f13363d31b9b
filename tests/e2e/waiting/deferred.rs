//! `--deferred`, against scripted batch APIs.

use std::collections::HashSet;
use std::process::Stdio;
use std::sync::Mutex;

use fml_tests::Folder;
use fml_tests::model_server::{Api, BatchFaults, ModelServer, Reply, Seen};
use serde_json::{Value, json};
use tokio::process::Command;

use crate::support::{Finish, plan};

const APIS: [Api; 3] = [Api::Responses, Api::Anthropic, Api::Gemini];

struct Job {
    server: ModelServer,
    folder: Folder,
    api: Api,
}

/// A word's score is the number in it.
fn rate(seen: &Seen) -> Reply {
    match seen.user[0].strip_prefix("Rate w").and_then(|it| it.split('.').next()) {
        Some(number) => Reply::json(json!({ "score": number.parse::<u64>().unwrap() })),
        None => Reply::text("done"),
    }
}

fn words(count: usize) -> Value {
    (0..count).map(|number| format!("w{number}")).collect()
}

fn scores(count: usize) -> Value {
    (0..count).map(|score| json!({ "score": score })).collect()
}

impl Job {
    async fn new(api: Api, script: impl Fn(&Seen) -> Reply + Send + Sync + 'static) -> Self {
        Self { server: ModelServer::start(script).await, folder: Folder::new(), api }
    }

    fn command(&self) -> Command {
        let mut command = plan(&self.folder, "waiting/rank");
        command.envs(self.server.env()).env("FML_MODEL", self.api.model());
        command.args(["--deferred", "--journal=j"]);
        command
    }

    fn ranking(&self, count: usize) -> Command {
        let mut command = self.command();
        command.arg(format!("--words={}", words(count)));
        command
    }

    fn sizes(&self) -> Vec<usize> {
        self.server.batches().iter().map(|batch| batch.prompts.len()).collect()
    }

    /// Runs with these faults until there are so many batches, and kills the process.
    async fn kill_at(&self, count: usize, batches: usize, faults: BatchFaults) {
        self.server.set_batch_faults(faults);
        let mut child = self.ranking(count).stderr(Stdio::null()).spawn().unwrap();
        self.server.wait_for_batch(batches, !faults.stalls).await;
        child.kill().await.unwrap();
        self.server.set_batch_faults(BatchFaults::default());
    }
}

#[tokio::test]
async fn what_can_be_asked_now_is_one_batch_at_half_the_price() {
    for api in APIS {
        let job = Job::new(api, rate).await;
        let price = format!("--price={}=1000000/1000000", api.model());
        let output = job.ranking(40).args([&price, "--usage=u"]).finish().await.json();
        assert_eq!((&output["rate"], job.sizes()), (&scores(40), vec![41, 1]));
        let usage: Value = serde_json::from_str(&job.folder.read("u")).unwrap();
        let tokens = ["input_tokens", "output_tokens"].map(|it| usage[it].as_f64().unwrap());
        assert_eq!(
            (usage["cost"].as_f64(), &usage["requests"]),
            (Some((tokens[0] + tokens[1]) / 2.0), &json!(42))
        );
        assert_eq!(job.ranking(40).finish().await.json(), output);
        assert_eq!(job.server.count(), 42);
    }
}

#[tokio::test]
async fn the_lines_of_a_batch_share_the_providers_batches() {
    let job = Job::new(Api::Anthropic, rate).await;
    let lines = [2, 3, 2].map(|count| json!({ "words": words(count) }).to_string());
    job.folder.write("lines", lines.join("\n"));
    let outcome = job.command().args(["--batch=lines", "--events"]).finish().await;
    let events =
        outcome.exits(0).stdout.lines().map(|it| serde_json::from_str::<Value>(it).unwrap());
    let outputs = events
        .filter(|it| it["event"] != "progress")
        .map(|it| it["data"]["output"]["rate"].clone());
    assert_eq!((outputs.count(), job.sizes()), (3, vec![10, 3]));
    let again = job.command().arg("--batch=lines").finish().await;
    assert_eq!((again.exits(0).stdout.lines().count(), job.server.count()), (3, 13));
}

#[tokio::test]
async fn only_what_failed_expired_or_is_invalid_is_sent_again() {
    for api in APIS {
        let asked = Mutex::new(HashSet::new());
        let job =
            Job::new(api, move |seen| match asked.lock().unwrap().insert(seen.user[0].clone()) {
                true if seen.prompt.contains("Rate w1") => Reply::error(500, "oops"),
                true if seen.prompt.contains("Rate w2") => Reply::error(408, "expired"),
                true if seen.prompt.contains("Rate w3") => Reply::text("three"),
                _ => rate(seen),
            })
            .await;
        assert_eq!(
            (&job.ranking(5).finish().await.json()["rate"], job.sizes()),
            (&scores(5), vec![6, 3, 1])
        );
    }
}

#[tokio::test]
async fn a_rejected_request_falls_back_or_fails_and_loses_no_other_answer() {
    let rejects = |seen: &Seen| seen.api == Api::Responses && seen.prompt.contains("Rate w0");
    let script =
        move |seen: &Seen| if rejects(seen) { Reply::error(400, "not that") } else { rate(seen) };
    let job = Job::new(Api::Responses, script).await;
    job.ranking(30).finish().await.fails(1).says("not that");
    job.ranking(30).finish().await.fails(1).says("not that");
    assert_eq!(job.sizes(), [31, 1]);

    let job = Job::new(Api::Responses, script).await;
    let output = job.ranking(3).arg("--model=openai/test,anthropic/test").finish().await.json();
    assert_eq!((&output["rate"], job.sizes()), (&scores(3), vec![4, 1, 1]));
}

#[tokio::test]
async fn a_thousand_items_with_invalid_replies_take_the_fewest_batches_through_kills() {
    for api in APIS {
        let is_invalid = |seen: &Seen| seen.turns == 0 && seen.prompt.contains("99.");
        let job = Job::new(
            api,
            move |seen| if is_invalid(seen) { Reply::text("many") } else { rate(seen) },
        )
        .await;
        job.kill_at(1000, 1, BatchFaults { holds: true, ..BatchFaults::default() }).await;
        job.kill_at(1000, 2, BatchFaults::default()).await;
        assert_eq!(
            (&job.ranking(1000).finish().await.json()["rate"], job.sizes()),
            (&scores(1000), vec![1001, 10, 1])
        );
    }
}

#[tokio::test]
async fn a_batch_whose_creation_was_not_confirmed_is_found() {
    for api in APIS {
        let job = Job::new(api, rate).await;
        job.kill_at(3, 1, BatchFaults { stalls: true, ..BatchFaults::default() }).await;
        job.server.set_batch_faults(BatchFaults { false_failures: 1, ..BatchFaults::default() });
        assert_eq!(
            (&job.ranking(3).finish().await.json()["rate"], job.sizes()),
            (&scores(3), vec![4, 1])
        );
    }
}

#[tokio::test]
async fn a_batch_that_cannot_be_looked_for_is_not_bought_again_in_silence() {
    let job = Job::new(Api::Responses, rate).await;
    job.kill_at(3, 1, BatchFaults { stalls: true, ..BatchFaults::default() }).await;
    job.server.set_batch_faults(BatchFaults { has_no_list: true, ..BatchFaults::default() });
    job.ranking(3).finish().await.fails(1).says("may have been created");
    assert_eq!(job.sizes(), [4]);
    job.ranking(3).finish().await.exits(0);
}

#[tokio::test]
async fn a_cancelled_batch_is_sent_again_only_by_the_next_run() {
    for api in APIS {
        let job = Job::new(api, rate).await;
        job.server.set_batch_faults(BatchFaults { cancels: true, ..BatchFaults::default() });
        job.ranking(3).finish().await.fails(1).says("cancelled");
        assert_eq!(job.sizes(), [4]);
        job.server.set_batch_faults(BatchFaults::default());
        assert_eq!(job.ranking(3).finish().await.json()["rate"], scores(3));
    }
}

#[tokio::test]
async fn a_batch_is_split_by_size_and_by_model() {
    let job = Job::new(Api::Gemini, |_| Reply::json(json!({ "score": 1 }))).await;
    job.folder.write("p", json!({ "words": vec!["w".repeat(7_000_000); 3] }).to_string());
    job.command().arg("--params=p").finish().await.exits(0);
    assert_eq!(job.sizes(), [2, 2, 1]);
    for (api, sizes) in [(Api::Responses, &[1, 2, 1][..]), (Api::Anthropic, &[3, 1])] {
        let job = Job::new(api, rate).await;
        let other = api.model().replace("test", "other");
        job.ranking(2).arg(format!("--model=title={other}")).finish().await.exits(0);
        assert_eq!(job.sizes(), sizes);
    }
}

#[tokio::test]
async fn nothing_is_sent_past_a_budget_without_a_journal_or_to_other_providers() {
    let job = Job::new(Api::Responses, rate).await;
    job.ranking(100)
        .arg("--token-budget=50")
        .finish()
        .await
        .fails(1)
        .says("no room for the next batch");
    job.ranking(1).arg("--model=ollama/test").finish().await.fails(2).says("no batch API");
    job.ranking(1).env("OPENAI_API_KEY", "wrong").finish().await.fails(1).says("OPENAI_API_KEY");
    let bare = || {
        let mut command = plan(&job.folder, "waiting/rank");
        command.envs(job.server.env()).args(["--deferred", r#"--words=["w1"]"#]);
        command
    };
    bare().finish().await.fails(2).says("--journal");
    bare().arg("--dry-run").finish().await.exits(0);
    assert_eq!(job.server.count(), 0);
}
