//! `until` and `rounds`.

use std::collections::HashSet;

use fml_tests::Folder;
use fml_tests::model_server::{ModelServer, Reply, Seen};
use serde_json::json;

use crate::support::{Finish, plan};

fn two(_: &Seen) -> Reply {
    Reply::json(json!({"value": 2}))
}

#[tokio::test]
async fn each_item_loops_until_its_condition_holds_or_the_rounds_have_run() {
    let (server, folder) = (ModelServer::start(two).await, Folder::new());
    let output = plan(&folder, "compose/loops")
        .envs(server.env())
        .args(["--goals=[1,4,99]", "--most=3"])
        .finish()
        .await
        .json();
    assert_eq!(
        output["count"],
        json!([{"total": 2, "rounds": 1}, {"total": 4, "rounds": 2}, {"total": 6, "rounds": 3}])
    );
    assert_eq!((server.count(), server.request("Item 2, round 2, after 4.").turns), (6, 0));

    plan(&folder, "compose/loops")
        .envs(server.env())
        .args(["--goals=[1]", "--most=0"])
        .finish()
        .await
        .fails(1)
        .says("loops.fml:4")
        .says("rounds");
    assert_eq!(server.count(), 6);
}

#[tokio::test]
async fn a_run_killed_inside_a_loop_inside_a_fan_out_resumes() {
    let flags = ["--goals=[10,10,10]", "--journal=j", "--quiet"];
    let folder = Folder::new();
    let first =
        ModelServer::start(
            |seen| if seen.mentions("round 3") { Reply::never() } else { two(seen) },
        )
        .await;
    let mut child = plan(&folder, "compose/loops").envs(first.env()).args(flags).spawn().unwrap();
    first.wait_for(|all| all.len() == 3 * 4).await;
    child.kill().await.unwrap();

    let second = ModelServer::start(two).await;
    let output =
        plan(&folder, "compose/loops").envs(second.env()).args(flags).finish().await.json();
    assert_eq!(output["count"], json!(vec![json!({"total": 10, "rounds": 5}); 3]));
    let rounds: HashSet<_> = second.prompts().iter().map(|it| it[8..15].to_owned()).collect();
    assert_eq!(
        (second.count(), rounds),
        (3 * 2, HashSet::from(["round 3".into(), "round 4".into()]))
    );
}
