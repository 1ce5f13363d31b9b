//! The floor that compiled plans are measured against: no retries, limits or checks.
//!
//! Usage: `by-hand one`, `by-hand chains` or `by-hand items COUNT WAIT`.

use std::env;
use std::error::Error;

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

    async fn classify(&self, id: u64, wait: u64) -> Result<Value> {
        let prompt = format!("Classify the ticket. id={id} wait={wait}");
        let body = json!({
            "model": "bench",
            "messages": [{ "role": "user", "content": prompt }],
            "response_format": self.format,
        });
        let request = self.client.post(self.url.clone()).header("content-type", "application/json");
        let reply = request.body(body.to_string()).send().await?.bytes().await?;
        let reply: Value = serde_json::from_slice(&reply)?;
        let content = reply["choices"][0]["message"]["content"].as_str();
        Ok(serde_json::from_str(content.unwrap_or_default())?)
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
        _ => return Err("usage: by-hand one | chains | items COUNT WAIT".into()),
    };
    println!("{}", Value::from(verdicts));
    Ok(())
}
