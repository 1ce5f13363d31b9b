//! What an error from a server means. Proxies pass one provider's errors through another's
//! protocol, so every shape is understood from every provider.

use std::time::{Duration, SystemTime};

use reqwest::header::HeaderMap;
use serde_json::Value;

use super::Provider;
use super::reading::{items, text};
use crate::model::ModelErrorKind::{
    Configuration, ContextOverflow, Credentials, Quota, RateLimited, Refused, Rejected, Unavailable,
};
use crate::model::{ModelError, ModelErrorKind};

const SPENT: [&str; 7] = [
    "insufficient_quota",
    "credit_balance_exhausted",
    "spend_limit_exceeded",
    "spend_limit_reached",
    "usage_limit_exceeded",
    "billing_error",
    "perday",
];
const OVERFLOW: [&str; 9] = [
    "context_length_exceeded",
    "exceed_context_size",
    "context length",
    "context size",
    "context window",
    "context limit",
    "prompt is too long",
    "prompt too long",
    "input token count",
];

/// An error as a server reported it.
pub(super) struct Failure {
    /// That of the response, or the one that the body gives in a response of status 200.
    pub(super) status: u16,
    pub(super) message: String,
    /// Its codes and types, in lower case.
    codes: String,
    /// Its message, in lower case.
    words: String,
    retry_after: Option<Duration>,
    should_retry: Option<bool>,
}

impl Failure {
    /// The error in a response, if it holds one. `reply` is null if `body` is not JSON.
    pub(super) fn find(
        status: u16,
        headers: &HeaderMap,
        reply: &Value,
        body: &[u8],
    ) -> Option<Self> {
        let reply = items(reply).first().unwrap_or(reply);
        let reported = [&reply["error"], &reply["choices"][0]["error"]]
            .into_iter()
            .find(|error| error.is_object() || !text(error).is_empty());
        let succeeded = (200..300).contains(&status);
        if succeeded && reported.is_none() && reply["object"] != "error" {
            return None;
        }
        let error = reported.unwrap_or(reply);
        let said = [error, &error["message"], &error["detail"]].into_iter().find_map(Value::as_str);
        let mut message = said.map_or_else(|| String::from_utf8_lossy(body).into(), str::to_owned);
        if let Some(upstream) = error["metadata"]["raw"].as_str() {
            message = format!("{message}: {upstream}");
        }
        let details = items(&error["details"]);
        let quotas = details.iter().flat_map(|detail| items(&detail["violations"]));
        let codes =
            [&error["type"], &error["code"], &error["status"], &error["details"]["error_code"]]
                .into_iter()
                .chain(details.iter().map(|detail| &detail["reason"]))
                .chain(quotas.map(|quota| &quota["quotaId"]));
        let codes = codes.map(text).collect::<Vec<_>>().join(" ").to_lowercase();
        let delay = details.iter().find_map(|detail| text(&detail["retryDelay"]).strip_suffix('s'));
        Some(Self {
            status: if succeeded { inner_status(error, &codes) } else { status },
            words: message.to_lowercase(),
            message,
            codes,
            retry_after: retry_after(headers).or_else(|| seconds(delay?, 1.0)),
            should_retry: header(headers, "x-should-retry").and_then(|flag| flag.parse().ok()),
        })
    }

    pub(super) fn mentions(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.words.contains(phrase) || self.codes.contains(phrase))
    }

    fn kind(&self) -> ModelErrorKind {
        let coded = |codes: &[&str]| codes.iter().any(|code| self.codes.contains(code));
        match self.status {
            _ if coded(&SPENT) || self.mentions(&["credit balance is too low"]) => Quota,
            402 if self.retry_after.is_some() => RateLimited,
            402 => Quota,
            // One request that is larger than a minute's allowance never gets through.
            429 if self.words.starts_with("request too large") => Rejected,
            429 => RateLimited,
            401 => Credentials,
            _ if self.mentions(&["api_key_invalid", "api key not valid"]) => Credentials,
            _ if self.mentions(&OVERFLOW) => ContextOverflow,
            _ if coded(&["content_filter", "_policy"]) => Refused,
            403 if self.mentions(&["moderation", "flagged"]) => Refused,
            403 => Credentials,
            300..=399 | 404 | 405 => Configuration,
            408 | 409 | 500.. => Unavailable,
            _ => Rejected,
        }
    }

    /// `message` is the server's, made fit to show.
    pub(super) fn into_error(self, provider: &Provider, place: &str, message: &str) -> ModelError {
        let (kind, status) = (self.kind(), self.status);
        let what = match kind {
            RateLimited => "rate limited".to_owned(),
            Credentials => "the API key was refused".to_owned(),
            Quota => "the account's quota or credit is spent".to_owned(),
            ContextOverflow => "the conversation does not fit the model's context".to_owned(),
            Refused => "a content filter refused the prompt".to_owned(),
            Configuration if status < 400 => format!("{place} redirects, which is not followed"),
            Configuration => format!("no such model or address at {place}"),
            Unavailable => "the server failed".to_owned(),
            _ => "the request was rejected".to_owned(),
        };
        let colon = if message.is_empty() { "" } else { ": " };
        let mut error = ModelError::new(kind, format!("{what} (HTTP {status}){colon}{message}"));
        if let Some(hint) = hint(kind, provider) {
            error = error.with_hint(hint);
        }
        if let Some(wait) = self.retry_after {
            error = error.with_retry_after(wait);
        }
        match self.should_retry {
            Some(passing) => error.passing(passing),
            None => error,
        }
    }
}

pub(super) fn hint(kind: ModelErrorKind, provider: &Provider) -> Option<String> {
    Some(match kind {
        RateLimited => "lower --concurrency or raise --retries".to_owned(),
        Unavailable => "try again later, raise --retries or add a fallback to --model".to_owned(),
        Credentials => format!("check {}", provider.key_variable),
        Quota => "add credit or wait for the quota to renew".to_owned(),
        Configuration => format!("check the model's name and {}", provider.url_variable),
        ContextOverflow if provider.name == "ollama" => {
            "raise num_ctx, in the Modelfile or with OLLAMA_CONTEXT_LENGTH on the server".to_owned()
        }
        ContextOverflow => "send less, or choose a model with a larger context".to_owned(),
        _ => return None,
    })
}

/// The status that an error would have had, if it had not come under 200.
fn inner_status(error: &Value, codes: &str) -> u16 {
    let given = error["code"].as_u64().and_then(|code| u16::try_from(code).ok());
    given.filter(|status| (400..600).contains(status)).unwrap_or(match codes {
        _ if codes.contains("rate_limit") => 429,
        _ if codes.contains("authentication") || codes.contains("invalid_api_key") => 401,
        _ if ["invalid", "policy", "image", "mismatch"].iter().any(|c| codes.contains(c)) => 400,
        _ => 500,
    })
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let precise = header(headers, "retry-after-ms").and_then(|wait| seconds(wait, 0.001));
    precise.or_else(|| {
        let wait = header(headers, "retry-after")?;
        let date = || httpdate::parse_http_date(wait).ok();
        seconds(wait, 1.0).or_else(|| date()?.duration_since(SystemTime::now()).ok())
    })
}

fn seconds(number: &str, scale: f64) -> Option<Duration> {
    Duration::try_from_secs_f64(number.parse::<f64>().ok()? * scale).ok()
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok().map(str::trim)
}
