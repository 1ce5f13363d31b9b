//! What sets a transformer off.

use fml_tests::Folder;
use fml_tests::model_server::{ModelServer, Reply};
use serde_json::json;

use super::with_tools;
use crate::support::{Finish, plan};

fn furnished() -> Folder {
    let folder = with_tools(&json!({ "collections": { "fs": {} } }));
    for path in ["a.csv", "data/b.csv", "data/c.csv.txt"] {
        folder.write(path, "1,2");
    }
    folder
}

async fn repeater() -> ModelServer {
    ModelServer::start(|seen| Reply::text(seen.prompt.lines().last().unwrap())).await
}

#[tokio::test]
async fn a_star_matches_any_part_of_a_path_or_a_name() {
    let (folder, model) = (furnished(), repeater().await);
    for (path, value) in [("data//b.csv", r#"["1","2"]"#), ("data/c.csv.txt", r#""1,2""#)] {
        let mut command = plan(&folder, "tools/triggers");
        let output = command.envs(model.env()).args(["--path", path]).finish().await.json();
        assert_eq!(output["read"], format!(r#"[["1","2"]] {value} ["b.csv","c.csv.txt"]"#));
    }
}

#[tokio::test]
async fn a_trigger_that_fits_no_tool_is_a_warning() {
    let (folder, model) = (furnished(), repeater().await);
    let outcome = plan(&folder, "tools/triggers").envs(model.env()).arg("--quiet").finish().await;
    outcome.exits(0).says("`idle` waits for `crm:customers`").says("`idle too` waits for `crm_*`");
    assert_eq!(outcome.stderr.matches("warning").count(), 2, "{}", outcome.stderr);
}

#[tokio::test]
async fn the_file_that_keys_are_read_from_is_no_resource() {
    let (folder, model) = (furnished(), repeater().await);
    folder.write(".env", "CRM_KEY=open-sesame");
    let outcome =
        plan(&folder, "tools/triggers").envs(model.env()).arg("--path=.env").finish().await;
    assert_eq!((outcome.says("keys are read from it").stdout.len(), model.count()), (0, 0));
}
