//! What an error means for the run: it is about this request, this model or this account.

use std::time::{Duration, Instant};

use fml_runtime::ErrorKind::{Budget, Configuration, Credentials, Model, Refused};
use fml_tests::Folder;
use fml_tests::model_server::{Api, ModelServer, Reply, Seen};
use fml_tests::plans::models::note;
use serde_json::{Value, json};

use super::{builder, say};
use crate::support::{Finish, plan};

/// What comes of a first response of `sample`, in the words of `errors.jsonl`.
async fn outcome(sample: &Value) -> String {
    let body = sample["body"].as_str().map_or_else(|| sample["body"].to_string(), str::to_owned);
    let mut first = Reply::raw(sample["status"].as_u64().unwrap() as u16, body);
    if let Some(seconds) = sample.get("retry_after") {
        first = first.header("retry-after", seconds);
    }
    let good = Reply::json(json!({"title": "t", "count": 1, "tags": [], "level": "low"}));
    let server = ModelServer::replying([first, good]).await;
    let runtime = builder(&server, Api::Chat).build().unwrap();
    let Err(error) = note::run(&runtime, note::Params::new()).await else {
        let has_schema = server.requests()[1].schema.is_some();
        return if has_schema { "retry" } else { "no schema" }.to_owned();
    };
    let says = |words| error.to_string().contains(words);
    let class = match error.kind() {
        Budget => "quota",
        Credentials => "key",
        Configuration if says("no such model") => "no model",
        Configuration if says("redirects") => "redirect",
        Configuration if says("openai/NAME") => "other API",
        Configuration if says("cannot call tools") => "no tools",
        Refused => "filtered",
        Model if says("does not fit the model's context") => "too long",
        Model if says("was rejected") => "rejected",
        _ => return error.to_string(),
    };
    class.to_owned()
}

/// A test of the runtime shows that these samples reach every row of its table.
#[tokio::test]
async fn each_known_error_has_its_meaning() {
    let samples = include_str!("errors.jsonl").lines().map(async |line| {
        let sample: Value = serde_json::from_str(line).unwrap();
        let outcome = outcome(&sample).await;
        (outcome != sample["then"]).then(|| format!("{line} gave {outcome}"))
    });
    let wrong: Vec<_> =
        futures_util::future::join_all(samples).await.into_iter().flatten().collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[tokio::test]
async fn retry_after_is_a_floor_under_the_back_off() {
    for (name, wait) in [("retry-after", "0"), ("retry-after-ms", "1")] {
        let start = std::sync::OnceLock::new();
        let server = ModelServer::start(move |_| match start.get_or_init(Instant::now).elapsed() {
            time if time < Duration::from_secs(1) => Reply::error(429, "busy").header(name, wait),
            _ => Reply::text("done"),
        })
        .await;
        assert_eq!(say(builder(&server, Api::Chat)).await.unwrap(), "done");
    }
}

/// The kind of each line's error, in a batch of 60 lines whose requests `refusal` may refuse.
async fn batch(
    concurrency: &str,
    refusal: impl Fn(usize, &Seen) -> Option<Reply> + Send + Sync + 'static,
) -> (Vec<(usize, String)>, usize) {
    let server = ModelServer::start(move |seen| {
        let answer = Reply::json(json!({"note": "ok"})).after(Duration::from_millis(20));
        refusal(seen.prompt.parse().unwrap(), seen).unwrap_or(answer)
    })
    .await;
    let input: String = (0..60).map(|line| format!("{{\"text\": \"{line}\"}}\n")).collect();
    let folder = Folder::new();
    let mut run = plan(&folder, "models/echo");
    run.envs(server.env()).args(["--batch=-", "--concurrency", concurrency]);
    let output = run.finish_with(input).await.stdout;
    assert_eq!(output.lines().count(), 60);
    let failed = output.lines().enumerate().filter_map(|(number, line)| {
        let line: Value = serde_json::from_str(line).unwrap();
        Some((number, line["error"]["kind"].as_str()?.to_owned()))
    });
    (failed.collect(), server.count())
}

#[tokio::test]
async fn a_refusal_of_one_prompt_fails_only_its_line() {
    let page = || Reply::raw(403, "<html>Request blocked</html>");
    let forbidden = || Reply::error(403, "Forbidden");
    let cases = [("1", 30, forbidden()), ("8", 0, forbidden()), ("1", 0, page()), ("8", 9, page())];
    for (concurrency, blocked, reply) in cases {
        let refusal = move |line, _: &Seen| (line == blocked).then(|| reply.clone());
        assert_eq!(batch(concurrency, refusal).await, (vec![(blocked, "model".to_owned())], 60));
    }
}

#[tokio::test]
async fn a_key_that_has_worked_is_not_blamed_for_one_401() {
    let once = |_, seen: &Seen| (seen.number == 30).then(|| Reply::error(401, "Unauthorized"));
    assert_eq!(batch("1", once).await, (vec![], 61));
    let always = |line, _: &Seen| (line == 10).then(|| Reply::error(401, "Unauthorized"));
    assert_eq!(batch("8", always).await, (vec![(10, "model".to_owned())], 61));
}

#[tokio::test]
async fn a_key_that_stops_working_ends_the_batch() {
    for (status, most_requests) in [(401, 7), (403, 25)] {
        let revoked = move |line, _: &Seen| (line >= 5).then(|| Reply::error(status, "No"));
        let (failed, requests) = batch("1", revoked).await;
        assert_eq!((failed.len(), &*failed[54].1, requests), (55, "credentials", most_requests));
    }
    let (failed, requests) = batch("8", |_, _| Some(Reply::error(403, "No"))).await;
    assert!(failed.iter().all(|(_, kind)| kind == "credentials") && requests <= 16, "{failed:?}");
}
