//! Finding the answer in a reply: repairs that lose nothing, and otherwise a re-ask.

use fml_runtime::ErrorKind;
use fml_tests::model_server::{Api, ModelServer, Reply};
use fml_tests::plans::models::{note, primes};
use serde_json::{Value, json};

use super::{assert_says, builder};

const GOOD: &str = r#"{"title":"Tides","count":3,"tags":["sea"],"level":"low"}"#;
const SECOND: &str = r#"{"title":"Second","count":0,"tags":[],"level":"high"}"#;

/// What comes of a first reply: its value, `"reask"` or `"fail"`.
async fn outcome(api: Api, first: Reply) -> Value {
    let server = ModelServer::replying([first, Reply::text(SECOND)]).await;
    let runtime = builder(&server, api).build().unwrap();
    match (note::run(&runtime, note::Params::new()).await, server.count()) {
        (Ok(output), 1) => json!(output.note),
        (Ok(output), 2) if output.note.title == "Second" => json!("reask"),
        (Err(_), 1) => json!("fail"),
        (other, count) => panic!("{other:?} after {count} requests"),
    }
}

#[tokio::test]
async fn the_conformance_cases_hold_on_every_provider() {
    for line in include_str!("replies.jsonl").lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        for api in Api::ALL {
            let reply = Reply::text(case["reply"].as_str().unwrap());
            let reply = match case["finish"].as_str() {
                Some("length") => reply.truncated(),
                // Ollama has no filter.
                Some(_) if api == Api::Ollama => continue,
                Some(_) => reply.filtered(),
                None => reply,
            };
            let expected = case.get("value").unwrap_or(&case["then"]);
            assert_eq!(&outcome(api, reply).await, expected, "{} on {api:?}", case["name"]);
        }
    }
}

#[tokio::test]
async fn what_surrounds_the_answer_is_passed_over() {
    let draft = GOOD.replace('3', "1");
    for reply in [
        format!("\u{feff}{GOOD}"),
        format!("```\r\n{GOOD}\r\n```\r\n"),
        format!("Here:\n```json\n{GOOD}\n```\nIt's as in [1] and [the docs], for {{name}}."),
        format!("{GOOD}\nAgain: {GOOD}"),
        format!("maybe {draft}</think>\n{GOOD}"),
        format!("<thinking>{draft}</thinking>{GOOD}"),
        format!("<think>{draft}</think><think>{{ hm</think>{GOOD}"),
        format!("Since 2 < 3, use {{}} or this: {GOOD}"),
        format!("<answer>{GOOD}</answer>"),
        "{'title': 'Tides', 'count': 3, /* n */ 'tags': ['sea'], 'level': 'low', 'note': None}"
            .into(),
        GOOD.replace("\"count\":3", "\"count\":3,\"count\":3"),
        GOOD.replace('3', "3e0"),
    ] {
        assert_eq!(outcome(Api::Chat, Reply::text(&reply)).await.to_string(), GOOD, "{reply}");
    }
}

#[tokio::test]
async fn a_citation_or_a_check_box_is_never_taken_for_a_list() {
    const REASKED: &[i64] = &[7];
    for (reply, expected) in [
        ("Here they are: [2, 3, 5].", &[2, 3, 5][..]),
        ("As [1] has it:\r\n```json\r\n[2, 3, 5]\r\n```\r\n[1] Euclid", &[2, 3, 5]),
        ("There are none.\n[]", &[]),
        ("They are [2, 3, 5].\n\n[1] Euclid", REASKED),
        ("They are 2, 3 and 5. Source: [1]", REASKED),
        ("They are [2, 3, 5].\nSources: [1, 2]", REASKED),
        ("[ ] two\n[ ] three", REASKED),
    ] {
        let server = ModelServer::replying([Reply::text(reply), Reply::json(json!(REASKED))]).await;
        let runtime = builder(&server, Api::Chat).build().unwrap();
        let output = primes::run(&runtime, primes::Params::new()).await.unwrap();
        assert_eq!(output.primes, expected, "{reply}");
    }
}

#[tokio::test]
async fn text_within_a_string_is_left_as_it_is() {
    for title in ["<think>x</think>", "a </think> b", "// not a comment", "it's, ]", "{\"a\": 1,}"]
    {
        let reply = format!("Sure: {}", GOOD.replace("\"Tides\"", &json!(title).to_string()));
        assert_eq!(outcome(Api::Chat, Reply::text(reply)).await["title"], title);
    }
    let raw_break = GOOD.replace("Tides", "two\nlines");
    assert_eq!(outcome(Api::Chat, Reply::text(raw_break)).await["title"], "two\nlines");
}

#[tokio::test]
async fn nothing_is_guessed() {
    for reply in [
        GOOD.trim_end_matches('}').to_owned(),
        format!("<think>it could be {GOOD}"),
        format!("[{GOOD}, {SECOND}]"),
        format!("{{\"wrong\": {GOOD}}}"),
        format!("{GOOD}\nNo, rather: {{\"title\": \"Tides\", \"count\": 4"),
        format!("{GOOD}\nCorrection: {{\"count\": 4}}"),
        GOOD.replace("\"count\":3", "\"count\":3,\"count\":4"),
        GOOD.replace('3', "1 2"),
        GOOD.replace('3', "NaN"),
        GOOD.replace('3', "9223372036854775808"),
        GOOD.replace('3', "\"3 or 4\""),
        GOOD.replace("\"sea\"", "\"sea\", ..."),
        GOOD.replace("Tides", "the \"high\" tide"),
        r#"["Tides", 3, ["sea"], "low"]"#.to_owned(),
        "null".to_owned(),
        "[".repeat(100_000),
        "{\"a\":".repeat(100_000),
    ] {
        assert_eq!(outcome(Api::Chat, Reply::text(&reply)).await, "reask", "{reply:.200}");
    }
}

#[tokio::test]
async fn a_reask_names_the_fault_and_the_last_error_holds_the_reply() {
    for api in Api::ALL {
        let wrong = Reply::text(GOOD.replace('3', "3.5"));
        let server = ModelServer::replying([wrong, Reply::text("Happy to help!")]).await;
        let runtime = builder(&server, api).build().unwrap();
        let error = note::run(&runtime, note::Params::new()).await.unwrap_err();
        assert_eq!(
            (error.kind(), error.reply()),
            (ErrorKind::InvalidReply, Some("Happy to help!"))
        );
        assert_says(&error, api.model());
        let requests = server.requests();
        assert_eq!(requests.len(), 3);
        assert!(requests[1].prompt.contains("count") && requests[1].prompt.contains("integer"));
        // A server that ignores the schema has had it in words by now, and only once.
        let described = requests[2].user.iter().filter(|text| text.contains("JSON Schema"));
        assert_eq!(described.count(), 1, "{api:?}");
    }
}
