//! Unions on the wire. The server itself rejects a form that its provider would.

use fml_runtime::Runtime;
use fml_tests::model_server::{Api, ModelServer, Reply};
use fml_tests::plans::compose::unions::{self, Pet, PetDog, PetKind, Term};
use serde_json::{Value, json};

fn answers() -> Value {
    let (cat, one) = (json!({"kind": "cat", "lives": 9}), json!({"op": "number", "value": 1}));
    json!({"pet": {"kind": "dog"}, "home": {"pets": [cat, {"kind": "dog", "breed": "pug"}], "best": cat}, "term": {"left": one, "right": one, "op": "+"}})
}

/// The first reply for `pet` is `first`.
async fn run(api: Api, first: Value) -> (ModelServer, unions::Output) {
    let server = ModelServer::start(move |seen| match seen.user[0].lines().next().unwrap() {
        "pet" if seen.turns == 0 => Reply::json(first.clone()),
        name => Reply::json(answers()[name].take()),
    })
    .await;
    let builder = Runtime::builder().model_name(api.model());
    let runtime =
        server.env().into_iter().fold(builder, |builder, (name, value)| builder.env(name, value));
    let output = unions::run(&runtime.build().unwrap(), unions::Params::new()).await.unwrap();
    (server, output)
}

#[tokio::test]
async fn every_provider_is_given_the_members_to_enforce() {
    for api in Api::ALL {
        let (server, output) = run(api, json!({"kind": "DOG", "breed": null})).await;
        assert_eq!((json!(output), server.count()), (answers(), 3), "{api:?}");
        assert!(
            matches!(output.pet, Pet::Dog(PetDog { breed: None, .. }))
                && *output.pet.tag() == PetKind::Dog
        );
        for seen in server.requests().iter().filter(|it| !it.user[0].starts_with("term")) {
            let schema = seen.schema.as_ref().unwrap().to_string();
            assert!(
                ["anyOf", r#""enum":["cat"]"#, r#""enum":["dog"]"#]
                    .iter()
                    .all(|it| schema.contains(it)),
                "{api:?}: {schema}"
            );
            assert_ne!(seen.body["response_format"]["json_schema"]["strict"], false);
        }
    }
}

#[tokio::test]
async fn a_wrong_reply_is_told_about_the_member_that_it_meant() {
    for (reply, complaint) in [
        (json!({"kind": "cat", "breed": "pug"}), "`lives` is missing (where `kind` is \"cat\")"),
        (json!({"kind": "fish"}), "`kind` must be one of \"cat\", \"dog\", but is \"fish\""),
        (json!({"lives": 1}), "`kind` is missing, and must be one of \"cat\", \"dog\""),
    ] {
        let (server, _) = run(Api::Chat, reply).await;
        let again = server.requests().into_iter().find(|it| it.turns == 1).unwrap().prompt;
        assert!(again.contains(complaint) && !again.contains("breed"), "{again}");
    }
}

#[tokio::test]
async fn a_dry_run_gives_each_member_and_ends_a_recursive_one() {
    let runtime = Runtime::builder().dry_run(true).build().unwrap();
    let output = unions::run(&runtime, unions::Params::new()).await.unwrap();
    assert!(matches!(output.home.pets[..], [Pet::Cat(_), Pet::Dog(_)]));
    assert!(matches!(output.term, Some(Term::Sum(sum)) if matches!(*sum.left, Term::Number(_))));
}
