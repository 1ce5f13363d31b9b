//! An error from a server: read out of any provider's shape, looked up, and put in words.

pub(super) mod key;
pub(super) mod known;
pub(super) mod quirks;

use std::ops::RangeInclusive;
use std::time::{Duration, SystemTime};

use reqwest::header::HeaderMap;
use serde_json::Value;

use self::key::{Blame, Refusal};
use self::known::{Feature, KNOWN, Meaning, Sign};
use super::Provider;
use super::completion::{items, text};
use crate::model::ModelError;
use crate::model::ModelErrorKind::{
    Configuration, ContextOverflow, Credentials, Malformed, Quota, RateLimited, Refused, Rejected,
    Unavailable,
};

/// The longest wait that is a rate limit's and not a quota's.
const SHORT_WAIT: Duration = Duration::from_secs(120);

/// An error as a server reported it.
pub(super) struct Failure {
    /// The response's status, or the one that the body gives in a response of status 200.
    status: u16,
    pub(super) message: String,
    /// Its codes and types, in lower case.
    codes: String,
    /// Its code, if that is a number.
    number: Option<u32>,
    /// Its message, parameter and codes, in lower case.
    words: String,
    is_json: bool,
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
        let mut message = (said.map(str::to_owned).or_else(|| validation_errors(error)))
            .unwrap_or_else(|| String::from_utf8_lossy(body).into());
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
            words: format!("{message} {} {codes}", text(&error["param"])).to_lowercase(),
            number: error["code"].to_string().trim_matches('"').parse().ok(),
            is_json: reply.is_object(),
            message,
            codes,
            retry_after: retry_after(headers).or_else(|| seconds(delay?, 1.0)),
            should_retry: header(headers, "x-should-retry").and_then(|flag| flag.parse().ok()),
        })
    }

    fn fits(&self, statuses: &RangeInclusive<u16>, sign: &Sign) -> bool {
        statuses.contains(&self.status)
            && match sign {
                Sign::Code(code) => self.codes.contains(code),
                Sign::Number(numbers) => self.number.is_some_and(|it| numbers.contains(&it)),
                Sign::Words(all) => all.iter().all(|words| self.words.contains(words)),
                Sign::Starts(words) => self.words.starts_with(words),
                Sign::Always => true,
            }
    }

    fn meanings(&self) -> impl Iterator<Item = Meaning> {
        KNOWN.iter().filter(|(statuses, sign, _)| self.fits(statuses, sign)).map(|row| row.2)
    }

    pub(super) fn meaning(&self) -> Meaning {
        self.meanings().next().unwrap_or(Meaning::Rejected)
    }

    /// The parts of a request that it may be about, the likeliest first.
    pub(super) fn features(&self) -> impl Iterator<Item = Feature> {
        self.meanings().map_while(|meaning| match meaning {
            Meaning::Unsupported(feature) => Some(feature),
            _ => None,
        })
    }

    /// Whether it rejects the request, and has one of these words as a whole word.
    pub(super) fn names(&self, names: &[&str]) -> bool {
        let mut words = self.words.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let is_rejection = match self.meaning() {
            Meaning::Rejected | Meaning::OtherApi => true,
            Meaning::Unsupported(Feature::EncryptedReasoning) => !self.words.contains("encrypted"),
            Meaning::Unsupported(feature) => feature != Feature::StaleReasoning,
            _ => false,
        };
        is_rejection && words.any(|word| names.contains(&word))
    }

    /// `None` unless it may be about the key.
    pub(super) fn refusal(&self) -> Option<Refusal> {
        match self.meaning() {
            Meaning::BadKey => Some(Refusal::OfKey),
            Meaning::Forbidden if self.is_json => Some(Refusal::Forbidden),
            Meaning::Forbidden => Some(Refusal::Blocked),
            _ => None,
        }
    }

    /// `message` is the server's, made fit to show. `blame` is that of a [`refusal`](Self::refusal).
    pub(super) fn into_error(
        self,
        provider: &Provider,
        place: &str,
        message: &str,
        blame: Option<Blame>,
    ) -> ModelError {
        let Provider { key_variable: key, url_variable: url, .. } = provider;
        let is_short = self.retry_after.is_some_and(|wait| wait <= SHORT_WAIT);
        let meaning = match self.meaning() {
            Meaning::QuotaUnlessShortWait if is_short => Meaning::RateLimited,
            // No schema was sent, or the request would have been sent again without it.
            Meaning::Unsupported(Feature::Schema) if self.status >= 500 => Meaning::Unavailable,
            meaning => meaning,
        };
        let (kind, what, hint): (_, &str, &str) = match meaning {
            Meaning::Quota | Meaning::QuotaUnlessShortWait => (
                Quota,
                "the account's quota or credit is spent",
                "add credit or wait for the quota to renew",
            ),
            Meaning::BadKey | Meaning::Forbidden if blame == Some(Blame::Key) => {
                (Credentials, "the API key was refused", &format!("check {key}"))
            }
            Meaning::BadKey | Meaning::Forbidden => (
                Rejected,
                "the request was rejected",
                &format!("a gateway may have blocked it; if every request fails so, check {key}"),
            ),
            Meaning::NoSuchModel => (
                Configuration,
                &format!("no such model or address at {place}"),
                &format!("check the model's name and {url}"),
            ),
            Meaning::Redirect => (
                Configuration,
                &format!("{place} redirects, which is not followed"),
                &format!("check the model's name and {url}"),
            ),
            Meaning::OtherApi => (
                Configuration,
                "this model takes tools only through the Responses API",
                "name it `openai/NAME`, with OPENAI_API_KEY and, for Azure, OPENAI_BASE_URL",
            ),
            Meaning::NoTools => (
                Configuration,
                "the model cannot call tools on this server",
                "turn on the server's tool calling, or choose another model",
            ),
            Meaning::RateLimited => {
                (RateLimited, "rate limited", "lower --concurrency or raise --retries")
            }
            Meaning::Unavailable => (
                Unavailable,
                "the server failed",
                "try again later, raise --retries or add a fallback to --model",
            ),
            Meaning::BadOutput => (
                Malformed,
                "the server could not use what the model wrote",
                "raise --retries, or try another model",
            ),
            Meaning::TooLong => (
                ContextOverflow,
                "the conversation does not fit the model's context",
                context_hint(provider),
            ),
            Meaning::Filtered => (Refused, "a content filter refused the prompt", ""),
            Meaning::Rejected | Meaning::Unsupported(_) => {
                (Rejected, "the request was rejected", "")
            }
        };
        let (status, colon) = (self.status, if message.is_empty() { "" } else { ": " });
        let mut error = ModelError::new(kind, format!("{what} (HTTP {status}){colon}{message}"));
        if !hint.is_empty() {
            error = error.with_hint(hint);
        }
        if let Some(wait) = self.retry_after {
            error = error.with_retry_after(wait);
        }
        // A server may advise against repeating a request that its model could yet get right.
        let is_worth_a_retry = blame == Some(Blame::Undecided) || meaning == Meaning::BadOutput;
        match is_worth_a_retry.then_some(true).or(self.should_retry) {
            Some(transient) => error.transient(transient),
            None => error,
        }
    }
}

/// For a conversation that does not fit the model's context.
pub(super) fn context_hint(provider: &Provider) -> &'static str {
    match provider.name {
        "ollama" => "raise num_ctx, in the Modelfile or with OLLAMA_CONTEXT_LENGTH on the server",
        _ => "send less, or choose a model with a larger context",
    }
}

/// FastAPI's list of what is wrong and where, without the parts of the request that it repeats.
fn validation_errors(error: &Value) -> Option<String> {
    let all = error["detail"].as_array().or(error["message"]["detail"].as_array())?;
    let describe = |each: &Value| {
        let steps = items(&each["loc"]).iter().map(|step| step.to_string().replace('"', ""));
        Some(format!("{}: {}", steps.collect::<Vec<_>>().join("."), each["msg"].as_str()?))
    };
    Some(all.iter().map(describe).collect::<Option<Vec<_>>>()?.join("; "))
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
