//! Parameters as flags, files and variables.

use fml_tests::model_server::{ModelServer, Reply};
use fml_tests::{Folder, Outcome};
use serde_json::{Value, json};

use super::program;
use crate::support::{Finish, plan};

/// The model repeats its prompt, which is the parameters as JSON.
async fn echo() -> ModelServer {
    ModelServer::start(|seen| Reply::text(&seen.prompt)).await
}

fn params(outcome: &Outcome) -> Value {
    serde_json::from_str(outcome.json()["echo"].as_str().unwrap()).unwrap()
}

#[tokio::test]
async fn defaults_apply() {
    let server = echo().await;
    let outcome =
        program(&Folder::new(), "parameters", &server).args(["--topic", "42"]).finish().await;
    let expected = json!({
        "topic": "42", "max_results": 12, "ratio": 0.5, "loud": false, "tone": "dry", "tags": [],
        "place": {"city": "Oslo"}, "model": "T", "region": "eu",
    });
    assert_eq!(params(&outcome), expected);
}

#[tokio::test]
async fn each_parameter_is_a_typed_flag() {
    let (server, folder) = (echo().await, Folder::new());
    let mut run = program(&folder, "parameters", &server);
    run.args([
        "--topic",
        "- a list",
        "--max-results=7",
        "--ratio",
        "-1.5",
        "--loud",
        "--tone",
        "warm",
    ]);
    run.args(["--tags", "a,b", "-p", "tags=7", "--tags", r#"["c","d"]"#, "-p", "model=x=y"]);
    run.args(["--place", r#"{"city":"Rome"}"#]).env("REGION", "us");
    let expected = json!({
        "topic": "- a list", "max_results": 7, "ratio": -1.5, "loud": true, "tone": "warm",
        "tags": ["a,b", "7", "c", "d"], "place": {"city": "Rome"}, "model": "x=y", "region": "us",
    });
    assert_eq!(params(&run.finish().await), expected);
}

#[tokio::test]
async fn flags_win_over_the_file_and_the_file_over_variables() {
    let (server, folder) = (echo().await, Folder::new());
    let text = "\u{feff}{\r\n\"topic\": \"file\", \"loud\": true, \"max_results\": 3.0, \"region\": \"ap\"}\r\n";
    folder.write("p.json", text);
    for source in ["p.json", "-"] {
        let mut run = program(&folder, "parameters", &server);
        run.args(["--loud=false", "--params", source]).env("REGION", "us");
        let params = params(&run.finish_with(text).await);
        let found = ["topic", "loud", "max_results", "region"].map(|name| params[name].clone());
        assert_eq!(found, [json!("file"), json!(false), json!(3), json!("ap")]);
    }
}

#[tokio::test]
async fn a_bad_parameter_is_refused_before_any_request() {
    let (server, folder) = (echo().await, Folder::new());
    folder.write("typo.json", r#"{"max_result": 2}"#);
    folder.write("broken.json", "{\n'topic': 1}");
    let cases: [(&[&str], _); 12] = [
        (&["--max-results", "many"], "`max_results` must be an integer, but is \"many\""),
        (&["--max-results", "0"], "`max_results` must be at least 1"),
        (&["--ratio", "NaN"], "`ratio` must be a number"),
        (&["--tone", "wet"], "must be one of \"dry\", \"warm\""),
        (&["--tags", "[a,b]"], "`tags` must be a list"),
        (&["--place", "{}"], "`place.city` is missing"),
        (&["--tone", "--dry-run"], "`tone` has no value before `--dry-run`"),
        (&["--topik", "x"], "--topic"),
        (&["-p", "colour=red"], "there is no parameter `colour`"),
        (&["--params", "typo.json"], "did you mean `max_results`?"),
        (&["--params", "broken.json"], "broken.json is not JSON: key must be a string at line 2"),
        (&["--params", "absent.json"], "absent.json cannot be read"),
    ];
    for (flags, message) in cases {
        let mut run = program(&folder, "parameters", &server);
        run.args(["--topic", "x"]).args(flags).finish().await.fails(2).says(message);
    }
    program(&folder, "parameters", &server).finish().await.fails(2).says("`topic` is missing");
    program(&folder, "calls", &server).finish().await.fails(2).says("set SHOP_TOKEN");
    assert_eq!(server.count(), 0);
}

#[tokio::test]
async fn help_and_schema_describe_the_parameters_and_need_nothing() {
    let folder = Folder::new();
    let help = plan(&folder, "run/parameters").arg("--help").finish().await;
    for text in
        ["--max-results <INT>", "What to write about [required]", "-p model=<TEXT>", "dry|warm"]
    {
        assert!(help.exits(0).stdout.contains(text), "{text}: {}", help.stdout);
    }
    let schema = plan(&folder, "run/parameters").arg("--schema").finish().await.json();
    assert_eq!(schema["params"]["required"], json!(["topic"]));
    assert_eq!(schema["params"]["properties"]["max_results"]["minimum"], 1);
    assert_eq!(schema["output"]["properties"]["echo"]["type"], "string");
}
