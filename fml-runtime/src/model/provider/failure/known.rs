//! The one table of servers' error codes and wordings, and what each means for a run.
//!
//! Proxies pass one provider's errors through another's protocol, so every row holds for every
//! provider. `tests/e2e/models/errors.jsonl` has a sample of each row, and names who sends it.

use std::ops::RangeInclusive;

use self::Feature::{
    CacheOptions, EncryptedReasoning, HistoryWithoutTools, JsonMode, MaxTokens, Schema,
    StaleReasoning, ToolImages,
};
use self::Meaning::{
    BadKey, BadOutput, Filtered, Forbidden, NoSuchModel, NoTools, OtherApi, Quota,
    QuotaUnlessShortWait, RateLimited, Redirect, Rejected, TooLong, Unavailable, Unsupported,
};
use self::Sign::{Always, Code, Number, Starts, Words};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::model::provider) enum Meaning {
    // About the account: every request would meet it.
    Quota,
    /// A rate limit if the server asks for a short wait, and otherwise a spent quota.
    QuotaUnlessShortWait,
    BadKey,
    /// Either the key or this one request. The key's record decides.
    Forbidden,

    // About the model, or the server that runs it.
    NoSuchModel,
    Redirect,
    OtherApi,
    NoTools,
    /// The request can be sent again without this.
    Unsupported(Feature),

    // About this request. The first three are transient.
    RateLimited,
    Unavailable,
    /// The server could not use what its own model wrote.
    BadOutput,
    TooLong,
    Filtered,
    Rejected,
}

/// A part of a request that some servers refuse.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::model::provider) enum Feature {
    Schema,
    JsonMode,
    /// `max_tokens`, where `max_completion_tokens` is wanted.
    MaxTokens,
    /// Earlier calls, in a request that lists no tools.
    HistoryWithoutTools,
    EncryptedReasoning,
    /// OpenAI's fields for its prompt cache.
    CacheOptions,
    /// Earlier reasoning, whose signature no longer holds.
    StaleReasoning,
    ToolImages,
}

/// How an error is recognised. Texts are in lower case.
#[derive(Debug)]
pub(super) enum Sign {
    /// One of its codes or types holds this.
    Code(&'static str),
    /// Its code is one of these numbers.
    Number(RangeInclusive<u32>),
    /// Its message, codes or parameter hold all of these.
    Words(&'static [&'static str]),
    /// Its message starts so.
    Starts(&'static str),
    Always,
}

type Statuses = RangeInclusive<u16>;

const ANY: Statuses = 0..=u16::MAX;
const INVALID: Statuses = 400..=422;
/// Local servers and proxies also report a request that they cannot take as 500 or 501.
const INVALID_OR_500: Statuses = 400..=501;

/// The first row that fits decides. An error that fits none is [`Rejected`].
pub(super) static KNOWN: &[(Statuses, Sign, Meaning)] = &[
    (ANY, Code("insufficient_quota"), Quota),
    (ANY, Code("billing_hard_limit"), Quota),
    (ANY, Code("billing_error"), Quota),
    (ANY, Code("credit_balance_exhausted"), Quota),
    (ANY, Code("spend_limit_exceeded"), Quota),
    (ANY, Code("spend_limit_reached"), Quota),
    (ANY, Code("usage_limit_exceeded"), Quota),
    (ANY, Code("usage_limit_reached"), Quota),
    (ANY, Code("exceeded_current_quota"), Quota),
    (ANY, Code("servicequotaexceeded"), Quota),
    (ANY, Code("budget_exceeded"), Quota),
    (ANY, Code("perday"), Quota),
    (ANY, Number(1113..=1113), Quota),
    (ANY, Number(1308..=1311), Quota),
    (ANY, Number(1313..=1321), Quota),
    // These come before any wording, since their messages may quote the model.
    (ANY, Code("tool_use_failed"), BadOutput),
    (ANY, Code("json_validate_failed"), BadOutput),
    (ANY, Code("output_parse_failed"), BadOutput),
    (ANY, Words(&["model produced invalid"]), BadOutput),
    (ANY, Words(&["credit balance is too low"]), Quota),
    (ANY, Words(&["reached your specified", "usage limits"]), Quota),
    (ANY, Words(&["failed_precondition", "billing"]), Quota),
    (ANY, Words(&["insufficient balance"]), Quota),
    (ANY, Words(&["used all available credits"]), Quota),
    (403..=403, Words(&["key limit exceeded"]), Quota),
    (402..=402, Always, QuotaUnlessShortWait),
    // One request that is larger than a minute's allowance never gets through.
    (ANY, Starts("request too large"), Rejected),
    (429..=429, Words(&["per day"]), QuotaUnlessShortWait),
    (429..=429, Words(&["per-day"]), QuotaUnlessShortWait),
    (ANY, Code("rate_limit"), RateLimited),
    (ANY, Code("throttling"), RateLimited),
    (429..=429, Always, RateLimited),
    (ANY, Code("invalid_api_key"), BadKey),
    (ANY, Code("api_key_invalid"), BadKey),
    (ANY, Code("authentication"), BadKey),
    (ANY, Words(&["api key not valid"]), BadKey),
    (ANY, Words(&["incorrect api key"]), BadKey),
    (ANY, Words(&["security token included in the request"]), BadKey),
    (401..=401, Always, BadKey),
    (ANY, Code("model_not_found"), NoSuchModel),
    (ANY, Code("deploymentnotfound"), NoSuchModel),
    (ANY, Code("model_decommissioned"), NoSuchModel),
    (ANY, Code("model_not_supported"), NoSuchModel),
    (ANY, Code("invalid_model"), NoSuchModel),
    (INVALID, Words(&["invalid model name"]), NoSuchModel),
    (INVALID, Words(&["not a valid model"]), NoSuchModel),
    (ANY, Code("context_length_exceeded"), TooLong),
    (ANY, Code("exceed_context_size"), TooLong),
    (ANY, Number(1261..=1261), TooLong),
    (ANY, Words(&["context length"]), TooLong),
    (ANY, Words(&["context size"]), TooLong),
    (ANY, Words(&["context window"]), TooLong),
    (ANY, Words(&["context limit"]), TooLong),
    (ANY, Words(&["prompt is too long"]), TooLong),
    (ANY, Words(&["prompt too long"]), TooLong),
    (ANY, Words(&["input is too long"]), TooLong),
    (ANY, Words(&["input token count"]), TooLong),
    (ANY, Words(&["input tokens exceed"]), TooLong),
    (ANY, Words(&["too many input tokens"]), TooLong),
    (ANY, Words(&["maximum number of tokens allowed"]), TooLong),
    (ANY, Words(&["reduce the length of the messages"]), TooLong),
    (ANY, Words(&["current length is", "while limit is"]), TooLong),
    (ANY, Words(&["tokens + `max_new_tokens`"]), TooLong),
    (ANY, Code("content_filter"), Filtered),
    (ANY, Code("_policy"), Filtered),
    (ANY, Number(1301..=1301), Filtered),
    (ANY, Words(&["violating our usage policy"]), Filtered),
    (ANY, Words(&["safety system"]), Filtered),
    (ANY, Words(&["content filtering policy"]), Filtered),
    (403..=403, Words(&["moderation"]), Filtered),
    (403..=403, Words(&["flagged"]), Filtered),
    (403..=403, Always, Forbidden),
    (408..=409, Always, Unavailable),
    (INVALID, Words(&["tools", "/v1/responses"]), OtherApi),
    (INVALID, Words(&["does not support tools"]), NoTools),
    (INVALID, Words(&["no endpoints", "tool use"]), NoTools),
    (INVALID, Words(&["--enable-auto-tool-choice"]), NoTools),
    (INVALID_OR_500, Words(&["requires --jinja"]), NoTools),
    // A tool's schema, which the rows below would take for the reply's.
    (INVALID, Words(&["schema for function"]), Rejected),
    (INVALID, Words(&["input_schema"]), Rejected),
    (INVALID_OR_500, Words(&["max_completion_tokens"]), Unsupported(MaxTokens)),
    (INVALID, Words(&["prompt_cache_"]), Unsupported(CacheOptions)),
    (INVALID, Words(&["signature", "thinking"]), Unsupported(StaleReasoning)),
    (INVALID, Code("invalid_encrypted_content"), Unsupported(StaleReasoning)),
    (INVALID, Words(&["encrypted content"]), Unsupported(EncryptedReasoning)),
    (INVALID, Words(&["encrypted_content"]), Unsupported(EncryptedReasoning)),
    (INVALID_OR_500, Words(&["without `tools"]), Unsupported(HistoryWithoutTools)),
    (INVALID_OR_500, Words(&["without tools"]), Unsupported(HistoryWithoutTools)),
    (INVALID_OR_500, Words(&["toolconfig", "must be defined"]), Unsupported(HistoryWithoutTools)),
    (INVALID, Words(&["tools", "must define"]), Unsupported(HistoryWithoutTools)),
    (INVALID, Words(&["tools", "must be"]), Unsupported(HistoryWithoutTools)),
    (INVALID, Words(&["tools", "required"]), Unsupported(HistoryWithoutTools)),
    (INVALID_OR_500, Words(&["image input"]), Unsupported(ToolImages)),
    (INVALID_OR_500, Words(&["image", "not support"]), Unsupported(ToolImages)),
    (INVALID_OR_500, Words(&["multimodal"]), Unsupported(ToolImages)),
    (INVALID, Words(&["role 'user' after role 'tool'"]), Unsupported(ToolImages)),
    (INVALID, Words(&["json mode"]), Unsupported(JsonMode)),
    (INVALID_OR_500, Words(&["grammar"]), Unsupported(Schema)),
    (INVALID_OR_500, Words(&["schema"]), Unsupported(Schema)),
    (INVALID_OR_500, Words(&["response_format"]), Unsupported(Schema)),
    (INVALID, Words(&["response format"]), Unsupported(Schema)),
    (INVALID, Words(&["text.format"]), Unsupported(Schema)),
    (INVALID, Words(&["output_config"]), Unsupported(Schema)),
    (INVALID, Words(&["structured output"]), Unsupported(Schema)),
    (INVALID, Words(&["too many states"]), Unsupported(Schema)),
    (INVALID, Words(&["include"]), Unsupported(EncryptedReasoning)),
    // It names no field, and the schema's is the likeliest to be new to a server.
    (INVALID, Starts("extra inputs are not permitted"), Unsupported(Schema)),
    (300..=399, Always, Redirect),
    (404..=405, Always, NoSuchModel),
    (500..=u16::MAX, Always, Unavailable),
];

#[cfg(test)]
mod tests {
    use reqwest::header::HeaderMap;
    use serde_json::Value;

    use super::super::Failure;
    use super::KNOWN;

    #[test]
    fn every_row_decides_a_sample() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/e2e/models/errors.jsonl");
        let mut unused: Vec<_> = KNOWN.iter().collect();
        for line in std::fs::read_to_string(path).unwrap().lines() {
            let sample: Value = serde_json::from_str(line).unwrap();
            let (status, body) = (sample["status"].as_u64().unwrap() as u16, &sample["body"]);
            let failure = Failure::find(status, &HeaderMap::new(), body, b"").unwrap();
            let row = KNOWN.iter().find(|(statuses, sign, _)| failure.fits(statuses, sign));
            unused.retain(|other| row.is_none_or(|row| !std::ptr::eq(row, *other)));
        }
        assert!(unused.is_empty(), "{unused:#?}");
    }
}
