use std::time::{Duration, UNIX_EPOCH};

use serde_json::{Value, json};

use super::Script;
use crate::tool::ToolError;

/// With one tool, `echo`.
async fn run(source: &'static str, input: Value, timeout: Duration) -> Result<Value, ToolError> {
    let call = |name: String, arguments| async move {
        match name.as_str() {
            "echo" => Ok(arguments),
            _ => Err(ToolError::configuration("no such tool").with_hint("try echo")),
        }
    };
    let began = UNIX_EPOCH + Duration::from_secs(1_700_000_000);
    Script { source, input, began, timeout }.run(call).await
}

const AMPLE: Duration = Duration::from_secs(120);

#[tokio::test]
async fn the_last_expression_is_the_result() {
    let input = json!({ "n": 2, "id": 9_007_199_254_740_993_i64, "text": "żółw \u{0} `${n}`" });
    for (source, expected) in [
        ("args", input.clone()),
        ("total = args.n * 1.5; total // a comment", json!(3)),
        ("{ n: args.n }", json!({ "n": 2 })),
        ("{ let n = 4; n }", json!(4)),
        ("console.log('unseen')", json!(null)),
        ("args.id + 1n", json!(9_007_199_254_740_994_i64)),
        ("[new Set([1, 1]), new Map([['a', 1]])]", json!([[1], { "a": 1 }])),
        ("(async () => await runFunction('echo', { a: 1 }))()", json!({ "a": 1 })),
        ("try { runFunction('other') } catch (error) { error.message }", json!("no such tool")),
        ("now()", json!("2023-11-14T22:13:20Z")),
        ("dateFormat(dateAdd(now(), '2w'), 'DateOnly')", json!("2023-11-28")),
        ("dateFormat(new Date(0), '15:04')", json!("00:00")),
        ("[typeof require, typeof fetch, typeof std, typeof os]", json!(vec!["undefined"; 4])),
    ] {
        assert_eq!(run(source, input.clone(), AMPLE).await.unwrap(), expected, "{source}");
    }
}

#[tokio::test]
async fn a_fault_is_named() {
    for (source, message) in [
        ("1;\nargs.a.b", "at line 2 of its code, TypeError"),
        ("1 +* 2", "SyntaxError"),
        ("return 1", "leave out `return`"),
        ("throw { code: 4 }", "it threw {\"code\":4}"),
        ("[0 / 0]", "JSON cannot hold NaN"),
        ("const ring = []; ring.push(ring); ring", "circular"),
        ("new Promise(() => {})", "never settles"),
        ("dateAdd('soon', '1d')", "needs a time"),
        ("runFunction('other')", "try echo"),
        ("(function down() { down() })()", "stack"),
        ("new ArrayBuffer(600e6)", "limit of 512 MiB"),
        ("'x'.repeat(34e6)", "limit of 32 MiB"),
    ] {
        let error = run(source, json!({}), AMPLE).await.unwrap_err();
        let said = crate::Error::from(error).to_string();
        assert!(said.contains(message), "{source}: {said}");
    }
}

#[tokio::test]
async fn an_endless_script_times_out() {
    for source in ["for (;;) try { for (;;); } catch {}", "for (;;) runFunction('echo')"] {
        let error = run(source, json!({}), Duration::from_millis(200)).await.unwrap_err();
        assert_eq!(error.message(), "it timed out after 200ms");
    }
}
