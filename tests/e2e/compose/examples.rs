//! The examples that compose, from end to end.

use fml_tests::Folder;
use fml_tests::model_server::{ModelServer, Reply};
use serde_json::json;

use crate::support::{Finish, plan};

#[tokio::test]
async fn research_fans_out_within_a_fan_out() {
    let server = ModelServer::start(|seen| match seen.prompt.lines().find(|it| !it.starts_with(['<', '[']) && !it.is_empty()).unwrap() {
it if it.starts_with("List") => Reply::json(json!({"questions": ["Q1", "Q2"]})),
it if it.starts_with("Name") => Reply::json(json!({"value": ["near", "far"]})),
it if it.starts_with("What") => Reply::json(json!({"claim": &it[21..23], "confidence": if it.contains("near") { "high" } else { "low" }})),
_ => Reply::text("Done."),
}).await;
    let output = plan(&Folder::new(), "examples/research")
        .envs(server.env())
        .args(["--topic=bees", "--model=findings/read=openai-compat/small"])
        .finish()
        .await
        .json();
    let source = |question| json!({"question": question, "sure": [{"claim": question, "confidence": "high"}]});
    assert_eq!(output, json!({"report": "Done.", "sources": [source("Q1"), source("Q2")]}));
    assert_eq!(
        (server.count(), server.requests().iter().filter(|it| it.model == "small").count()),
        (8, 4)
    );
}

#[tokio::test]
async fn revise_hands_the_critique_to_the_next_round() {
    let judge = |pass| Reply::json(json!({"notes": "Shorter.", "pass": pass}));
    let server = ModelServer::replying([
        Reply::text("One."),
        judge(false),
        Reply::text("Two."),
        judge(true),
    ])
    .await;
    let output = plan(&Folder::new(), "examples/revise")
        .envs(server.env())
        .arg("--topic=bees")
        .finish()
        .await
        .json();
    assert_eq!(output, json!({"essay": "Two.", "passed": true}));
    assert_eq!(server.prompts()[2], "Write a paragraph on bees. Improve on: One. Notes: Shorter.");
}

#[tokio::test]
async fn documents_are_told_apart_by_their_tag() {
    let documents = [
        json!({"kind": "invoice", "number": "A", "total": 4.5}),
        json!({"kind": "invoice", "number": "B", "total": 2.5}),
        json!({"kind": "credit", "number": "C", "original": "A"}),
    ];
    let replies = documents.clone();
    let server = ModelServer::start(move |seen| {
        let number = (0..3).find(|it| seen.mentions(&format!("document: {it}"))).unwrap();
        Reply::json(json!({"value": replies[number]}))
    })
    .await;
    let output = plan(&Folder::new(), "examples/documents")
        .envs(server.env())
        .args(["--texts", r#"["0","1","2"]"#])
        .finish()
        .await
        .json();
    assert_eq!(
        output,
        json!({"docs": documents, "balance": {"open": [documents[1]], "owed": 2.5}})
    );
}

#[tokio::test]
async fn each_runs_dry() {
    for (name, flags) in
        [("research", &["--topic=t"][..]), ("revise", &["--topic=t"]), ("documents", &[])]
    {
        plan(&Folder::new(), &format!("examples/{name}"))
            .args(flags)
            .arg("--dry-run")
            .finish()
            .await
            .exits(0);
    }
}
