//! Typed results, and typed Rust functions.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use fml_runtime::{Builder, ErrorKind};
use fml_tests::Folder;
use fml_tests::plans::typed::account::{self, AccountArguments, AccountResult, Params};
use fml_tests::plans::{corrected, typed};
use serde_json::{Value, json};

use super::Seen;

/// An account with a field that the signature lacks. That of 13 has a field of the wrong type.
fn loosely(builder: Builder) -> Builder {
    builder.tool("account", "", |arguments: Value| async move {
        let fraud = if arguments["id"] == 13 { json!("false") } else { json!(false) };
        Ok(json!({ "name": format!("n{}", arguments["id"]), "fraud": fraud, "names": "extra" }))
    })
}

#[tokio::test]
async fn a_typed_function_may_give_its_result_or_a_result_of_it() {
    async fn plain(AccountArguments { id, .. }: AccountArguments) -> AccountResult {
        AccountResult { name: format!("n{id}"), fraud: true }
    }
    let fallible = account::tools::account(|arguments| async move {
        Ok(AccountResult { name: format!("n{}", u8::try_from(arguments.id)?), fraud: true })
    });
    for tool in [account::tools::account(plain), fallible] {
        let runtime = Seen::default().builder().add_tool(tool).build().unwrap();
        let output = account::run(&runtime, Params::new()).await.unwrap();
        assert_eq!(output.first, AccountResult { name: "n1".into(), fraud: true });
        assert_eq!(output.flagged.unwrap().name, "n2");
        assert_eq!(output.names[0].as_ref().unwrap().name, "n1");
    }
}

#[tokio::test]
async fn a_value_has_the_declared_fields_and_the_model_is_shown_all() {
    let seen = Seen::default();
    let runtime = loosely(seen.builder()).build().unwrap();
    let output = account::run(&runtime, Params { ids: vec![4, 13, 5] }).await.unwrap();
    assert_eq!(json!(output.names), json!([{ "name": "n4" }, null, { "name": "n5" }]));
    assert_eq!(output.flagged, None);
    let prompts = seen.prompts();
    assert!(prompts.contains(r#"{"name":"n3","fraud":false,"names":"extra"}"#), "{prompts}");
    let values = r#"{"name":"n3","fraud":false} [{"name":"n4","fraud":false},null,{"name":"n5","fraud":false}] null"#;
    assert!(prompts.ends_with(values), "{prompts}");
    seen.assert_warned(&[]);
}

#[tokio::test]
async fn a_wrong_field_fails_the_call_and_the_run_keeps_its_other_results() {
    let runtime = loosely(Seen::default().builder()).build().unwrap();
    let error = account::run(&runtime, Params { ids: vec![13] }).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Tool);
    let said = error.to_string();
    assert!(
        said.contains("account.fml:13")
            && said.contains("`account`")
            && said.contains("`fraud` must be true or false"),
        "{said}"
    );
    assert_eq!(json!(error.outputs()), json!({ "first": { "name": "n1", "fraud": false } }));
}

#[tokio::test]
async fn fixing_a_signature_repeats_no_call() {
    let (folder, calls) = (Folder::new(), Arc::new(AtomicUsize::new(0)));
    let runtime = || {
        let calls = Arc::clone(&calls);
        let builder = Seen::default().builder().journal(folder.path().join("run.jsonl"));
        let account = move |_: Value| {
            calls.fetch_add(1, Ordering::SeqCst);
            async { Ok(json!({ "name": "Ada" })) }
        };
        builder.tool("account", "", account).build().unwrap()
    };
    typed::lookup::run(&runtime(), typed::lookup::Params::new()).await.unwrap_err();
    let output =
        corrected::lookup::run(&runtime(), corrected::lookup::Params::new()).await.unwrap();
    assert_eq!((output.account.name.as_str(), calls.load(Ordering::SeqCst)), ("Ada", 1));
}

#[tokio::test]
async fn a_dry_run_fills_results_with_placeholders() {
    let seen = Seen::default();
    let runtime = seen.builder().dry_run(true).build().unwrap();
    let output = account::run(&runtime, Params::new()).await.unwrap();
    assert_eq!(output.flagged, Some(AccountResult { name: "<account.name>".into(), fraud: true }));
    seen.assert_warned(&[]);
}

#[tokio::test]
async fn given_results_keep_their_types_but_cannot_stand_in_for_typed_vars() {
    let seen = Seen::default();
    let run = async |given: Value| {
        account::run(&loosely(seen.builder()).given(given).build().unwrap(), Params::new()).await
    };
    let error = run(json!({ "names": [] })).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Configuration);
    assert!(error.message().contains("`vars.accounts`") && seen.prompts().is_empty(), "{error}");
    assert!(
        run(json!({ "first": { "name": 1 } })).await.unwrap_err().message().contains("first.name")
    );

    let account = json!({ "name": "Given", "fraud": false });
    let given = json!({ "first": account, "names": [null], "flagged": account, "tell": "t" });
    assert_eq!(json!(run(given.clone()).await.unwrap()), given);
}
