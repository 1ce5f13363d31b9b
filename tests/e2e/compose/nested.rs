//! `run` and `return`.

use fml_runtime::Runtime;
use fml_tests::Folder;
use fml_tests::model_server::{ModelServer, Reply};
use serde_json::json;

use crate::support::{Finish, plan};

fml_macros::include_fml!(mod plans = ["../examples/plans/research.fml", "../examples/plans/steps/dig.fml"]);

async fn replying(last: &str) -> ModelServer {
    ModelServer::replying(["one", "two", last].map(Reply::text)).await
}

#[tokio::test]
async fn an_inner_plan_has_its_own_system_and_defaults() {
    let server = replying("the sum").await;
    assert_eq!(
        plan(&Folder::new(), "compose/nested").envs(server.env()).finish().await.json(),
        json!([2, 1])
    );
    let requests = server.requests();
    assert_eq!(
        Vec::from_iter(requests.iter().map(|it| it.system.as_str())),
        ["Inner.", "Inner.", "Outer."]
    );
    assert_eq!(server.prompts()[..2], ["Say hi, dry.", "Say one, warm."]);
    assert!(requests[2].user[0].contains(r#"{"say":"two"}"#), "{:?}", requests[2].user);
}

#[tokio::test]
async fn bounds_hold_for_arguments_and_for_what_is_returned() {
    let (server, folder) = (replying("far too long to be returned").await, Folder::new());
    plan(&folder, "compose/nested")
        .envs(server.env())
        .arg("--word=")
        .finish()
        .await
        .says("`text` must have at least 1 character");
    assert_eq!(server.count(), 0);
    plan(&folder, "compose/nested")
        .envs(server.env())
        .finish()
        .await
        .fails(1)
        .says("nested.fml:13")
        .says("`length` must be at most 20");
}

#[tokio::test]
async fn given_outputs_feed_the_return_and_outlast_its_failure() {
    let given = |length| json!({"first": {"say": "a"}, "shown": "b", "lengths": [{"length": length, "text": "c"}]});
    let run = async |length| {
        let runtime = Runtime::builder().isolated().given(given(length)).build().unwrap();
        fml_tests::plans::compose::nested::run(&runtime, Default::default()).await
    };
    assert_eq!(run(7).await.unwrap(), [2]);
    let error = run(0).await.unwrap_err();
    assert_eq!(json!(error.outputs()), given(0));
}

#[tokio::test]
async fn plans_of_one_macro_share_their_types() {
    let runtime = Runtime::builder().dry_run(true).build().unwrap();
    let mut found: Vec<plans::research::Finding> =
        plans::dig::run(&runtime, plans::dig::Params::new("Why?")).await.unwrap();
    let mut output =
        plans::research::run(&runtime, plans::research::Params::new("bees")).await.unwrap();
    found.append(&mut output.sources[0].sure);
    assert_eq!(
        Vec::from_iter(found.iter().map(|it| it.confidence)),
        [plans::dig::FindingConfidence::High; 2]
    );
}
