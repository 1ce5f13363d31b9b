//! Temperature, top-p, seed and reasoning effort.

use fml_runtime::model::{Reasoning, Request, Response};
use fml_runtime::{Builder, Runtime};
use fml_tests::Folder;
use fml_tests::model_server::{Api, ModelServer, Reply};
use fml_tests::plans::models::say;
use fml_tests::plans::streams::tuned;
use serde_json::{Map, Value, json};

use super::{Heard, builder};
use crate::support::{Finish, plan};

const FIELDS: [&str; 10] = [
    "temperature",
    "top_p",
    "seed",
    "reasoning",
    "reasoning_effort",
    "thinking",
    "think",
    "output_config",
    "options",
    "generationConfig",
];

fn settings_in(body: &Value) -> Value {
    FIELDS
        .iter()
        .filter_map(|it| Some((it.to_string(), body.get(it)?.clone())))
        .collect::<Map<_, _>>()
        .into()
}

/// The names of the settings that were warned of.
fn dropped(heard: &Heard) -> String {
    let name = |warning: &String| {
        warning.split(['`', ' ']).skip_while(|it| !it.is_empty()).nth(1).unwrap().to_owned()
    };
    heard.warnings().iter().map(name).collect::<Vec<_>>().join(" ")
}

#[tokio::test]
async fn each_model_is_sent_what_it_takes_and_the_rest_is_warned_of_once() {
    for (model, sent, warned) in [
        (
            "openai-compat/test",
            json!({"temperature": 0.25, "top_p": 0.5, "seed": 7, "reasoning_effort": "none"}),
            "",
        ),
        (
            "ollama/test",
            json!({"think": false, "options": {"temperature": 0.25, "top_p": 0.5, "seed": 7}}),
            "",
        ),
        ("openai/gpt-4.1", json!({"temperature": 0.25, "top_p": 0.5}), "seed"),
        (
            "openai/gpt-5.5",
            json!({"temperature": 0.25, "top_p": 0.5, "reasoning": {"effort": "none"}}),
            "seed",
        ),
        ("openai/gpt-5-mini", json!({}), "top_p temperature seed reasoning"),
        ("anthropic/claude-haiku-4-5-20251001", json!({"temperature": 0.25}), "top_p seed"),
        ("anthropic/claude-opus-4-7", json!({}), "top_p temperature seed"),
        (
            "anthropic/claude-sonnet-5",
            json!({"thinking": {"type": "disabled"}}),
            "top_p temperature seed",
        ),
        (
            "anthropic/claude-sonnet-5-5",
            json!({"thinking": {"type": "between_tools"}}),
            "top_p temperature seed",
        ),
        ("anthropic/claude-opus-5-6", json!({}), "top_p temperature seed reasoning"),
        (
            "gemini/gemini-2.5-flash",
            json!({"generationConfig": {"temperature": 0.25, "topP": 0.5, "seed": 7, "thinkingConfig": {"thinkingBudget": 0}}}),
            "",
        ),
        (
            "gemini/gemini-3.1-pro",
            json!({"generationConfig": {"temperature": 0.25, "topP": 0.5, "seed": 7}}),
            "reasoning",
        ),
    ] {
        let (server, heard) = (ModelServer::replying([Reply::text("ok")]).await, Heard::default());
        let runtime = heard.listen(builder(&server, Api::Chat)).model_name(model).build().unwrap();
        tuned::run(&runtime, tuned::Params::new()).await.unwrap();
        assert_eq!(
            (settings_in(&server.request("Tuned").body), &*dropped(&heard)),
            (sent, warned),
            "{model}"
        );
        assert_eq!(settings_in(&server.request("Plain").body), json!({}));
    }
}

#[tokio::test]
async fn an_effort_takes_each_models_own_form() {
    for (model, sent) in [
        ("openai/gpt-5.2", json!({"reasoning": {"effort": "high"}})),
        ("openai/gpt-4o", json!({"temperature": 0.5})),
        (
            "anthropic/claude-sonnet-4-5",
            json!({"thinking": {"type": "enabled", "budget_tokens": 12288}}),
        ),
        (
            "anthropic/us.anthropic.claude-opus-4-6-v1",
            json!({"thinking": {"type": "adaptive"}, "output_config": {"effort": "high"}}),
        ),
        ("anthropic/claude-fable-5", json!({"output_config": {"effort": "high"}})),
        (
            "gemini/gemini-3-flash",
            json!({"generationConfig": {"temperature": 0.5, "thinkingConfig": {"thinkingLevel": "HIGH"}}}),
        ),
        ("ollama/test", json!({"think": "high", "options": {"temperature": 0.5}})),
    ] {
        let server = ModelServer::replying([Reply::text("ok")]).await;
        let runtime = builder(&server, Api::Chat)
            .model_name(model)
            .temperature(0.5)
            .reasoning(Reasoning::High);
        say::run(&runtime.build().unwrap(), say::Params::new()).await.unwrap();
        assert_eq!(settings_in(&server.requests()[0].body), sent, "{model}");
    }
}

#[tokio::test]
async fn a_setting_that_is_refused_is_dropped_and_another_value_is_still_sent() {
    let server = ModelServer::start(|seen| match seen.body["temperature"].as_f64() {
        Some(0.25) => Reply::error(
            400,
            "Unsupported value: 'temperature' does not support 0.25 with reasoning.",
        ),
        _ if seen.body.get("seed").is_some() => {
            Reply::error(422, "body.seed: Extra inputs are not permitted")
        }
        _ => Reply::text("ok"),
    })
    .await;
    let heard = Heard::default();
    let runtime =
        heard.listen(builder(&server, Api::Chat)).temperature(1.0).retries(0).build().unwrap();
    tuned::run(&runtime, tuned::Params::new()).await.unwrap();
    let before = server.count();
    tuned::run(&runtime, tuned::Params::new()).await.unwrap();
    let sent: Vec<_> = server.requests()[before..].iter().map(|it| settings_in(&it.body)).collect();
    let kept = json!({"top_p": 0.5, "reasoning_effort": "none"});
    assert_eq!(sent, [kept.clone(), kept.clone(), kept, json!({"temperature": 1.0})]);
    assert_eq!(dropped(&heard), "temperature seed");
}

#[tokio::test]
async fn flags_are_defaults_and_make_way_for_parameters() {
    let (folder, server) = (Folder::new(), ModelServer::replying([Reply::text("ok")]).await);
    let flags = ["--temperature", "1.5", "--fml-seed", "-3", "--reasoning=low"];
    plan(&folder, "streams/tuned").envs(server.env()).args(flags).finish().await.exits(0);
    assert_eq!(server.request("Tuned").body["temperature"], 0.25);
    assert_eq!(
        settings_in(&server.request("Plain").body),
        json!({"temperature": 1.5, "seed": -3, "reasoning_effort": "low"})
    );

    let flags = ["--seed=oak", "--events=2", "--fml-seed=5", "--fml-events"];
    let outcome = plan(&folder, "streams/flags").envs(server.env()).args(flags).finish().await;
    assert!(
        outcome.exits(0).stdout.ends_with("{\"event\":\"output\",\"data\":{\"grow\":\"ok\"}}\n")
    );
    assert_eq!(server.request("Grow oak 2 times").body["seed"], 5);

    for (flag, hint) in [
        ("--temperature=2.5", "0 to 2"),
        ("--temperature=NaN", "0 to 2"),
        ("--reasoning=max", "medium"),
        ("--seed=1.5", "--seed"),
    ] {
        plan(&folder, "streams/tuned").arg(flag).finish().await.fails(2).says(hint);
    }
    assert!(Runtime::builder().temperature(-1.0).build().is_err());
}

#[tokio::test]
async fn settings_are_part_of_a_journals_match() {
    let journal = Folder::new();
    let journal = journal.path().join("journal.jsonl");
    let run = async |builder: Builder| {
        let model =
            |request: &Request| Ok(Response::text(format!("{:?}", request.generation.seed)));
        let runtime = builder.isolated().model(model).build().unwrap();
        say::run(&runtime, say::Params::new()).await.map(|it| it.say)
    };
    assert_eq!(run(Runtime::builder().journal(&journal)).await.unwrap(), "None");
    assert_eq!(run(Runtime::builder().journal(&journal).seed(1)).await.unwrap(), "Some(1)");
    assert_eq!(run(Runtime::builder().replay(&journal).seed(1)).await.unwrap(), "Some(1)");
    assert_eq!(run(Runtime::builder().replay(&journal)).await.unwrap(), "None");
    let error = run(Runtime::builder().replay(&journal).seed(2)).await.unwrap_err().to_string();
    assert!(error.contains("in the settings") && error.contains("{\"seed\":2}"), "{error}");
}
