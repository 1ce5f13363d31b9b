//! `--refresh`, and the notice of reused calls.

use serde_json::{Value, json};

use super::World;
use crate::support::Finish;

#[tokio::test]
async fn refresh_makes_read_only_and_idempotent_calls_again_and_no_others() {
    let world = World::new().await;
    let run = async |flags: &[&str]| {
        world
            .program("refresh")
            .args(["--url", &world.url, "--journal=j"])
            .args(flags)
            .finish()
            .await
    };
    world.folder.write("data/a", "");
    let first = run(&[]).await;
    assert!(!first.stderr.contains("--refresh"), "{first:?}");
    world.folder.write("data/b", "");
    std::fs::remove_file(world.folder.path().join("out.txt")).unwrap();

    let (count, stale) = (world.count(), run(&[]).await);
    stale.says("reused 6 calls (both, dice, fs_ls, fs_write, http_fetch)").says("--refresh");
    assert_eq!((stale.json(), world.count()), (first.json(), count));

    let (old, new) = (first.json(), run(&["--refresh"]).await.json());
    assert_eq!(new["listed"].as_array().unwrap().len(), 2);
    assert!(world.folder.has("out.txt"));
    let made = world.since(count);
    assert!(
        matches!(&made[..], [a, b, sum] if a == "GET " && b == a && sum.starts_with("Sum")),
        "{made:?}"
    );
    let unchanged = |it: &Value| json!([it["posted"], it["scripted"][1], it["dice"]]);
    assert_eq!(unchanged(&new), unchanged(&old));
    assert_ne!(new["scripted"][0], old["scripted"][0]);
    assert_eq!(run(&[]).await.json(), new);
}

#[tokio::test]
async fn refresh_needs_a_journal_and_takes_no_flag_from_a_parameter() {
    let world = World::new().await;
    for other in ["--quiet", "--replay=j"] {
        world.program("refresh").args(["--url=x", "--refresh", other]).finish().await.fails(2);
    }
    let list = async |flags: &[&str]| {
        let mut command = world.program("named_refresh");
        let listed =
            command.args(["--refresh=data", "--journal=j"]).args(flags).finish().await.json();
        listed["listed"].as_array().unwrap().len()
    };
    world.folder.write("data/a", "");
    assert_eq!(list(&[]).await, 1);
    world.folder.write("data/b", "");
    assert_eq!((list(&[]).await, list(&["--fml-refresh"]).await), (1, 2));
}

#[tokio::test]
async fn a_new_round_takes_no_result_of_a_finished_script_and_none_that_was_refreshed_away() {
    let world = World::new().await;
    let run = async |flags: &[&str]| {
        let mut command = world.program("poll");
        command.args(["--journal=j", "--url", &world.url]).args(flags).finish().await
    };
    run(&[]).await.exits(3);
    run(&["--refresh"]).await.exits(3);
    let pending = world.program("poll").args(["--journal=j", "--pending"]).finish().await.json();
    let before = world.count();
    run(&[&format!("--answer={}=false", pending["id"].as_str().unwrap())]).await.exits(3);
    assert_eq!(world.since(before), ["POST ", "GET "]);
}

#[tokio::test]
async fn a_command_refreshes_a_call_once_however_many_passes_it_takes() {
    use fml_tests::model_server::{Api, ModelServer, Reply};

    let world = World::new().await;
    let stamp = world.folder.path().join("stamp.txt");
    let model = ModelServer::start(move |_| {
        std::fs::remove_file(&stamp).unwrap();
        Reply::text("said")
    });
    let model = model.await;
    for text in ["--text=a", "--text=b"] {
        let mut command = world.program("stamp");
        command.envs(model.env()).env("FML_MODEL", Api::Anthropic.model());
        command.args(["--journal=j", "--deferred", "--refresh", text]).finish().await.exits(0);
        assert!(!world.folder.path().join("stamp.txt").exists(), "{text}");
    }
}
