//! The floor that compiled plans are measured against: no retries, limits or checks.
//!
//! Usage: `by-hand one`, `by-hand chains`, `by-hand items COUNT WAIT` or `by-hand streamed COUNT WAIT`.

use std::env;
use std::error::Error;
use std::time::{Duration, Instant};

use futures_util::future::try_join_all;
use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

struct Model {
    client: reqwest::Client,
    url: reqwest::Url,
    format: Value,
}

impl Model {
    fn new() -> Result<Self> {
        #[allow(deprecated, reason = "it is the provider that compiled plans use")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let schema = json!({
            "type": "object",
            "properties": {
                "id": { "type": "integer" },
                "label": { "type": "string", "enum": ["billing", "bug", "other"] },
                "reason": { "type": "string" },
            },
            "required": ["id", "label", "reason"],
            "additionalProperties": false,
        });
        Ok(Self {
            // The system's certificates take longer to load than the rest of a run.
            client: reqwest::Client::builder().tls_certs_only([]).build()?,
            url: format!("{}/chat/completions", env::var("FML_BASE_URL")?).parse()?,
            format: json!({
                "type": "json_schema",
                "json_schema": { "name": "verdict", "strict": true, "schema": schema },
            }),
        })
    }

    async fn post(&self, id: u64, wait: u64, streams: bool) -> Result<reqwest::Response> {
        let prompt = format!("Classify the ticket. id={id} wait={wait}");
        let mut body = json!({
            "model": "bench",
            "messages": [{ "role": "user", "content": prompt }],
            "response_format": self.format,
        });
        if streams {
            (body["stream"], body["stream_options"]) =
                (true.into(), json!({ "include_usage": true }));
        }
        let request = self.client.post(self.url.clone()).header("content-type", "application/json");
        Ok(request.body(body.to_string()).send().await?)
    }

    async fn classify(&self, id: u64, wait: u64) -> Result<Value> {
        let reply = self.post(id, wait, false).await?.bytes().await?;
        let reply: Value = serde_json::from_slice(&reply)?;
        let content = reply["choices"][0]["message"]["content"].as_str();
        Ok(serde_json::from_str(content.unwrap_or_default())?)
    }

    /// Prints the text so far, unparsed, at most 20 times a second, and then the whole answer.
    async fn classify_streamed(&self, id: u64, wait: u64) -> Result<Value> {
        let print = |value: &Value| {
            let line = json!({ "event": "partial", "data": { "item": id - 1, "value": value } })
                .to_string();
            println!("{line}");
        };
        let mut response = self.post(id, wait, true).await?;
        let (mut unread, mut text, mut next_turn) = (Vec::new(), String::new(), Instant::now());
        while let Some(bytes) = response.chunk().await? {
            unread.extend_from_slice(&bytes);
            let whole = unread.iter().rposition(|byte| *byte == b'\n').map_or(0, |at| at + 1);
            for data in
                str::from_utf8(&unread[..whole])?.lines().filter_map(|it| it.strip_prefix("data: "))
            {
                let chunk: Value = serde_json::from_str(data).unwrap_or_default();
                text += chunk["choices"][0]["delta"]["content"].as_str().unwrap_or_default();
            }
            unread.drain(..whole);
            if !text.is_empty() && Instant::now() >= next_turn {
                print(&text.as_str().into());
                next_turn = Instant::now() + Duration::from_millis(50);
            }
        }
        Ok(serde_json::from_str(&text).inspect(print)?)
    }

    /// Four steps in turn, of which the one at `slow` is slow.
    async fn chain(&self, slow: u64) -> Result<Vec<Value>> {
        let (mut id, mut verdicts) = (slow * 4, Vec::new());
        for step in 0..4 {
            let verdict = self.classify(id + 1, if step == slow { 400 } else { 50 }).await?;
            id = verdict["id"].as_u64().unwrap_or_default();
            verdicts.push(verdict);
        }
        Ok(verdicts)
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let model = Model::new()?;
    let arguments: Vec<String> = env::args().skip(1).collect();
    let verdicts = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["one"] => vec![model.classify(1, 0).await?],
        ["chains"] => try_join_all((0..4).map(|slow| model.chain(slow))).await?.concat(),
        ["items", count, wait] => {
            let wait = wait.parse()?;
            let calls = stream::iter(1..=count.parse()?).map(|id| model.classify(id, wait));
            calls.buffered(64).try_collect().await?
        }
        ["streamed", count, wait] => {
            let wait = wait.parse()?;
            let calls =
                stream::iter(1..=count.parse()?).map(|id| model.classify_streamed(id, wait));
            let verdicts: Vec<_> = calls.buffered(64).try_collect().await?;
            let line = json!({ "event": "output", "data": verdicts }).to_string();
            println!("{line}");
            return Ok(());
        }
        _ => {
            return Err(
                "usage: by-hand one | chains | items COUNT WAIT | streamed COUNT WAIT".into()
            );
        }
    };
    println!("{}", Value::from(verdicts));
    Ok(())
}
