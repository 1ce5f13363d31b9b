//! Rate limits, and the sharing of limits between runs. The runtime's own tests try many more servers.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use fml_runtime::Runtime;
use fml_runtime::model::{Model, ModelError, ModelErrorKind, Request, Response};
use fml_tests::Folder;
use fml_tests::model_server::{Api, ModelServer, Reply};
use fml_tests::plans::models::fan;
use serde_json::json;
use tokio::time::{Instant, sleep};

use super::builder;
use crate::support::{Finish, plan};

const LATENCY: Duration = Duration::from_millis(200);

/// Takes `LATENCY`. With a `gap`, it accepts a request in each, and five at once.
struct Provider {
    gap: Option<Duration>,
    /// When its allowance will be whole again.
    whole_at: Mutex<Instant>,
    /// The number that each accepted request asked about.
    accepted: Mutex<Vec<i64>>,
    refused: Mutex<usize>,
}

impl Provider {
    fn new(gap: Option<Duration>) -> Arc<Self> {
        let (accepted, refused) = Default::default();
        Arc::new(Self { gap, whole_at: Mutex::new(Instant::now()), accepted, refused })
    }

    fn has_room(&self) -> bool {
        let (Some(gap), now) = (self.gap, Instant::now()) else { return true };
        let mut whole_at = self.whole_at.lock().unwrap();
        let has_room = *whole_at <= now + 4 * gap;
        if has_room {
            *whole_at = now.max(*whole_at) + gap;
        }
        has_room
    }
}

impl Model for Provider {
    async fn respond(&self, request: &Request) -> Result<Response, ModelError> {
        if !self.has_room() {
            *self.refused.lock().unwrap() += 1;
            return Err(ModelError::new(ModelErrorKind::RateLimited, "slow down"));
        }
        let number = request.prompt().trim_start_matches("Double ").lines().next().unwrap();
        self.accepted.lock().unwrap().push(number.parse().unwrap());
        sleep(LATENCY).await;
        Ok(Response::text(r#"{"twice": 0}"#))
    }
}

/// Starts a fan-out of `count` items that all ask about `number`. It gives the time that it took.
fn start(runtime: &Runtime, number: i64, count: usize) -> tokio::task::JoinHandle<Duration> {
    let (runtime, began) = (runtime.clone(), Instant::now());
    tokio::spawn(async move {
        fan::run(&runtime, fan::Params::new(vec![number; count])).await.unwrap();
        began.elapsed()
    })
}

#[tokio::test(start_paused = true)]
async fn a_fan_out_runs_at_a_limit_that_it_was_not_told() {
    let provider = Provider::new(Some(Duration::from_millis(25)));
    let runtime = Runtime::builder().model(Arc::clone(&provider)).concurrency(32).build().unwrap();
    let seconds = start(&runtime, 0, 800).await.unwrap().as_secs_f64();
    let refused = *provider.refused.lock().unwrap();
    assert!(seconds < 22.0 && refused < 80, "{seconds} s, {refused} refused");
}

#[tokio::test(start_paused = true)]
async fn a_small_run_does_not_wait_for_large_ones() {
    for gap in [None, Some(Duration::from_millis(25))] {
        let runtime = Runtime::builder().model(Provider::new(gap)).build().unwrap();
        let large = Vec::from_iter((0..40).map(|_| start(&runtime, 0, 100)));
        sleep(Duration::from_millis(3050)).await;
        let took = start(&runtime, 1, 1).await.unwrap();
        assert!(took < 3 * LATENCY, "{took:?}");
        large.iter().for_each(|run| run.abort());
    }
}

#[tokio::test(start_paused = true)]
async fn a_scope_gets_its_share_however_many_runs_another_has() {
    let provider = Provider::new(None);
    let runtime = Runtime::builder().model(Arc::clone(&provider)).concurrency(4).build().unwrap();
    let [busy, quiet] = [(); 2].map(|()| runtime.scope().build().unwrap());
    let _others = Vec::from_iter((1..=3).map(|number| start(&busy, number, 100)));
    start(&quiet, 0, 60).await.unwrap();
    let accepted = provider.accepted.lock().unwrap();
    let counts = [0, 1, 2, 3].map(|run| accepted.iter().filter(|it| **it == run).count());
    assert!(counts[1..].iter().all(|count| (16..=28).contains(count)), "{counts:?}");
}

#[tokio::test]
async fn the_earlier_lines_of_a_batch_go_first() {
    let reply = Reply::json(json!({"twice": 0})).after(Duration::from_millis(30));
    let server = ModelServer::replying([reply]).await;
    let lines = [1, 2, 3, 4].map(|line| format!("{}\n", json!({"numbers": vec![line; 8]})));
    let folder = Folder::new();
    let mut run = plan(&folder, "models/fan");
    run.envs(server.env()).args(["--batch=-", "--concurrency=4"]);
    assert_eq!(run.finish_with(lines.concat()).await.stdout.lines().count(), 4);
    // In the order of arrival, the first line would end with the twentieth request.
    let prompts = server.prompts();
    let last = prompts.iter().rposition(|prompt| prompt.contains("Double 1")).unwrap();
    assert!(last < 14, "{prompts:?}");
}

#[tokio::test]
async fn nothing_goes_to_a_model_whose_headers_say_that_it_has_no_room() {
    let openai = [
        ("x-ratelimit-limit-requests", "100"),
        ("x-ratelimit-remaining-requests", "0"),
        ("x-ratelimit-reset-requests", "1m0s"),
    ];
    let anthropic = [
        ("anthropic-ratelimit-input-tokens-limit", "1000"),
        ("anthropic-ratelimit-input-tokens-remaining", "0"),
    ];
    let gap = async |api, headers: &[(&'static str, &str)]| {
        let reply = Reply::json(json!({"twice": 0}));
        let reply = headers.iter().fold(reply, |reply, (name, value)| reply.header(name, value));
        let server = ModelServer::replying([reply]).await;
        let runtime = builder(&server, api).concurrency(1).build().unwrap();
        start(&runtime, 0, 2).await.unwrap();
        let requests = server.requests();
        requests[1].arrived - requests[0].arrived
    };
    let gaps = tokio::join!(gap(Api::Responses, &openai), gap(Api::Anthropic, &anthropic));
    assert!(gaps.0.min(gaps.1) > Duration::from_millis(300), "{gaps:?}");
}

#[tokio::test]
async fn a_rate_limit_pauses_one_model() {
    let server = ModelServer::start(|seen| match seen.model.as_str() {
        "limited" => Reply::error(429, "slow down").header("retry-after", 100),
        _ => Reply::text("done"),
    })
    .await;
    let models = "openai-compat/limited,openai-compat/free";
    let answer = super::say(builder(&server, Api::Chat).retries(0).model_name(models));
    assert_eq!(
        tokio::time::timeout(Duration::from_secs(60), answer).await.unwrap().unwrap(),
        "done"
    );
}
