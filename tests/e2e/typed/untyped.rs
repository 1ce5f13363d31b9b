//! Results that are `any`.

use fml_tests::plans::typed::untyped::{Params, run};
use serde_json::{Value, json};

use super::Seen;

#[tokio::test]
async fn a_missing_field_gets_one_warning_unless_the_plan_tests_for_it() {
    let seen = Seen::default();
    let page = |_: Value| async {
        Ok(json!({ "title": "t", "text": "x", "nothing": null, "links": ["l"] }))
    };
    let runtime = seen.builder().tool("page", "", page).build().unwrap();
    for _ in 0..2 {
        assert_eq!(run(&runtime, Params::new()).await.unwrap().pages.len(), 3);
    }
    seen.assert_warned(&[
        "untyped.fml:9: the object has no field `txet`, so that is null; its fields are `title`, `text`, `nothing`, `links`",
        "untyped.fml:13: the object has no field `is_fraud`",
    ]);
}

#[tokio::test]
async fn a_dry_run_goes_on_past_a_null_result_and_says_what_it_cannot_show() {
    let seen = Seen::default();
    run(&seen.builder().dry_run(true).build().unwrap(), Params::new()).await.unwrap();
    assert!(seen.prompts().contains("The first link is"));
    seen.assert_warned(&[
        "untyped.fml:4: ",
        "untyped.fml:13: ",
        "untyped.fml:17: ",
        "untyped.fml:22: ",
    ]);
}

#[tokio::test]
async fn a_real_run_still_fails_on_null() {
    let builder = Seen::default().builder().tool("page", "", |_: Value| async { Ok(()) });
    let error = run(&builder.build().unwrap(), Params::new()).await.unwrap_err();
    assert!(error.to_string().contains("untyped.fml:4: `upper` needs a string"), "{error}");
}
