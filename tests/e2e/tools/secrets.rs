//! Secrets and keys stay out of journals and stderr, however they are spelt.

use fml_tests::Folder;
use fml_tests::model_server::{KEY, ModelServer, Reply};
use serde_json::json;

use super::{asking, calling, relay, with_collection, with_shop};
use crate::support::{Finish, plan};

const SECRET: &str = "Zq7&Zq8</é😀 \"Zq9";

/// As PHP, .NET, a form and a web page would give it back, and with every character escaped.
fn foreign_spellings(secret: &str) -> String {
    let escape = |c: char| -> String {
        c.encode_utf16(&mut [0; 2]).iter().map(|it| format!("\\u{it:04X}")).collect()
    };
    let with = |is_escaped: fn(char) -> bool, escape: &dyn Fn(char) -> String| -> String {
        secret.chars().map(|c| if is_escaped(c) { escape(c) } else { c.into() }).collect()
    };
    let is_sign = |c: char| !c.is_ascii_alphanumeric();
    let percent = |c: char| c.to_string().bytes().map(|it| format!("%{it:02x}")).collect();
    [
        with(|c| !c.is_ascii(), &|c| escape(c).to_lowercase()).replace('/', "\\/"),
        with(is_sign, &escape),
        with(is_sign, &percent),
        with(is_sign, &|c| format!("&#x{:x};", c as u32)),
        with(|_| true, &escape),
    ]
    .join(" ")
}

#[track_caller]
fn assert_clean(text: &str, pieces: &[&str]) {
    for piece in pieces {
        assert!(!text.to_lowercase().contains(&piece.to_lowercase()), "{piece} is in {text}");
    }
}

#[tokio::test]
async fn a_secret_is_masked_in_every_spelling_and_put_back() {
    let repeat = |seen: &fml_tests::model_server::Seen| {
        Reply::text(format!("{} {}", seen.prompt, foreign_spellings(SECRET)))
    };
    let (folder, model) = (Folder::new(), ModelServer::start(repeat).await);
    let run = async |way| {
        let mut command = plan(&folder, "tools/spells");
        command.envs(model.env()).args([way, "--verbose", "--token", SECRET]).finish().await
    };
    let first = run("--journal=j").await;
    // The last four are parts of it in hexadecimal, in escapes, and in base64 at two offsets.
    let pieces = ["Zq7", "Zq8", "Zq9", "5a7137", "u005A", "WnE3JlpxOD", "pacTcmWnE4"];
    assert_clean(&(folder.read("j") + &first.stderr), &pieces);
    assert!(pieces.iter().all(|piece| first.stdout.contains(piece)), "{}", first.stdout);
    for way in ["--journal=j", "--replay=j"] {
        assert_eq!(run(way).await.json(), first.json());
    }
    assert_eq!(model.count(), 2);
}

#[tokio::test]
async fn a_providers_key_is_masked_in_an_error_however_it_is_spelt() {
    let body = format!("no such key: {}", foreign_spellings(KEY));
    let (folder, model) = (Folder::new(), ModelServer::replying([Reply::raw(400, body)]).await);
    let mut command = plan(&folder, "tools/spells");
    let outcome = command.envs(model.env()).args(["--journal=j", "--token=unused"]).finish().await;
    outcome.fails(1).says("no such key");
    assert_clean(&(folder.read("j") + &outcome.stderr), &["4f9a2c7e1b", "u0034"]);
}

#[tokio::test]
async fn a_providers_key_that_a_tool_gives_is_kept_out_of_the_journal() {
    let (folder, model) = (with_collection("fs", json!({})), relay().await);
    folder.write("backup", format!("key: {KEY}"));
    for _ in 0..2 {
        let mut command = asking(&folder, &model, "db_fs_read", json!({ "path": "backup" }));
        let outcome = command.args(["--journal=j", "--verbose"]).finish().await;
        assert_clean(&(folder.read("j") + &outcome.exits(0).stderr), &[KEY]);
    }
    assert_eq!(model.count(), 3);
}

#[tokio::test]
async fn a_value_from_the_tools_file_is_hidden_in_an_error_however_it_is_spelt() {
    let folder = with_shop(&["parrot"]);
    let tools = folder.read("tools.json").replace(r#""args""#, r#""env":{"A":"${CRM}"},"args""#);
    folder.write("tools.json", tools);
    let content = json!([{ "type": "text", "text": foreign_spellings(SECRET) }]);
    let calls = json!([super::saying(json!({ "isError": true, "content": content }))]);
    let output = calling(&folder, &calls).env("CRM", SECRET).finish().await.json();
    assert_eq!(
        output["results"][0]["failed"],
        format!("the tool `say` failed:{}", " [hidden]".repeat(5))
    );
}
