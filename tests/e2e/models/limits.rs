//! Patterns, integers and texts at the edge of what the runtime holds.

use fml_tests::Folder;
use fml_tests::model_server::{Api, ModelServer, Reply};
use fml_tests::plans::models::{limits, lookup};
use serde_json::{Value, json};

use super::{assert_says, builder};
use crate::support::{Finish, plan};

const BIG: &str = "123456789012345678901234567890";

#[tokio::test]
async fn a_long_run_of_word_characters_is_a_pattern_like_any_other() {
    let server = ModelServer::replying([Reply::json(json!({"data": 1}))]).await;
    let runtime = builder(&server, Api::Chat).build().unwrap();
    limits::run(&runtime, limits::Params::new("żółw_7")).await.unwrap();
    for wrong in ["two words".to_owned(), "a".repeat(256)] {
        let error = limits::run(&runtime, limits::Params::new(wrong)).await.unwrap_err();
        assert_says(&error, "must match");
    }
}

#[tokio::test]
async fn a_reply_with_an_integer_that_would_be_rounded_is_asked_for_again() {
    let again = json!({"data": "again"});
    for (reply, expected) in [
        (format!(r#"{{"data": {BIG}}}"#), again.clone()),
        ("Here: {data: [{id: -9223372036854775809}]}".to_owned(), again.clone()),
        (r#"{"data": 99999999999999999999}"#.to_owned(), again),
        (
            r#"{"data": [18446744073709551615, 6.02e23]}"#.into(),
            json!({"data": [u64::MAX, 6.02e23]}),
        ),
        (format!(r#"{{"data": "\" {BIG}"}}"#), json!({"data": format!("\" {BIG}")})),
        (
            format!(r#"{{"data": 1, "size": {BIG}}}"#),
            json!({"data": 1, "size": 1.2345678901234568e29}),
        ),
    ] {
        let second = Reply::json(json!({"data": "again"}));
        let server = ModelServer::replying([Reply::text(&reply), second]).await;
        let runtime = builder(&server, Api::Chat).build().unwrap();
        let output = limits::run(&runtime, limits::Params::new("a")).await.unwrap();
        assert_eq!(json!(output.read), expected, "{reply}");
    }
}

#[tokio::test]
async fn from_json_refuses_an_integer_that_would_be_rounded() {
    let (folder, server) = (Folder::new(), ModelServer::replying([Reply::text("")]).await);
    let mut run = plan(&folder, "models/limits");
    run.envs(server.env()).args(["--name=a", "--text", &format!("[{BIG}]")]);
    run.finish().await.fails(1).says("64 bits");
}

#[tokio::test]
async fn a_tool_gets_every_digit_of_an_integer() {
    let arguments = format!(r#"{{"id": {BIG}}}"#);
    let message = format!(
        r#"{{"tool_calls": [{{"function": {{"name": "lookup", "arguments": {arguments}}}}}]}}"#
    );
    let as_object = Reply::raw(200, format!(r#"{{"choices": [{{"message": {message}}}]}}"#));
    for call in [Reply::call("lookup", json!(arguments)), as_object] {
        let replies = [call, Reply::text("ok"), Reply::json(json!({"price": 1}))];
        let server = ModelServer::replying(replies).await;
        let runtime = builder(&server, Api::Chat).tool("lookup", "", |it: Value| async { Ok(it) });
        lookup::run(&runtime.build().unwrap(), lookup::Params::new()).await.unwrap();
        assert!(server.requests()[1].results[0].content.contains(BIG));
    }
}

#[tokio::test]
async fn the_largest_object_fits_the_stack() {
    let outcome = plan(&Folder::new(), "models/wide").arg("--dry-run").finish().await;
    assert!(outcome.json().pointer(&format!("/wide{}", "/b".repeat(10))).is_some());
}

#[tokio::test]
async fn sets_that_multiply_each_other_stop_at_the_limit() {
    let folder = Folder::new();
    let run = async |length| {
        let seed = "x".repeat(length);
        plan(&folder, "models/doubling").args(["--dry-run", "--seed", &seed]).finish().await
    };
    run(1).await.exits(0).says("1048576");
    run(260).await.fails(1).says("doubling.fml:13").says("256 MiB");
}

#[tokio::test]
async fn a_parameter_with_a_big_integer_is_exact_or_an_error() {
    let (folder, extra) = (Folder::new(), format!(r#"{{"id": {BIG}}}"#));
    let mut flag = plan(&folder, "models/limits");
    let outcome = flag.args(["--dry-run", "--name=a", "--extra", &extra]).finish().await;
    outcome.exits(0).says(&format!(r#"{{"id":"{BIG}"}}"#));
    let mut file = plan(&folder, "models/limits");
    file.args(["--dry-run", "--name=a", "--params=-"]);
    file.finish_with(format!(r#"{{"extra": {extra}}}"#)).await.fails(2).says("64 bits");
}
