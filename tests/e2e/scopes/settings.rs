//! What a scope inherits, and what stays its own.

use std::collections::HashSet;

use fml_runtime::model::{Model, ModelError, ProviderModel, Request, Response};
use fml_runtime::{ErrorKind, Runtime};
use fml_tests::Folder;
use fml_tests::model_server::{KEY, ModelServer, Reply};
use fml_tests::plans::models::say as say_plan;
use fml_tests::plans::run::{calls as shop_plan, fan_out};
use fml_tests::plans::tools::calls;
use serde_json::{Value, json};

use super::{listen, of_kind, on, say};

#[tokio::test]
async fn a_key_is_not_inherited_for_another_address() {
    let own = ModelServer::replying([Reply::text("own")]).await;
    let other = ModelServer::replying([Reply::text("other")]).await;
    let runtime = on(&own).build().unwrap();
    let at = |variable: &str, server: &ModelServer| {
        runtime.scope().env(variable, format!("{}/v1", server.url()))
    };

    assert_eq!(say(&at("FML_BASE_URL", &other).build().unwrap()).await.unwrap(), "other");
    assert!(!other.requests()[0].headers.contains_key("authorization"));
    let keyless = at("OPENAI_BASE_URL", &other).model_name("openai/x").build().unwrap();
    let error = say_plan::check(&keyless.scope().build().unwrap()).await.unwrap_err();
    assert!(error.message().contains("OPENAI_API_KEY is not set"), "{error}");

    assert_eq!(say(&at("FML_BASE_URL", &own).build().unwrap()).await.unwrap(), "own");
    assert_eq!(own.requests()[0].header("authorization"), format!("Bearer {KEY}"));
}

#[tokio::test]
async fn a_scope_has_no_journal_but_its_own_and_its_parent_hears_it() {
    let (server, folder) = (ModelServer::replying([Reply::text("hi")]).await, Folder::new());
    let (builder, all) = listen(on(&server).journal(folder.path().join("j")));
    let runtime = builder.build().unwrap();
    let (builder, own) = listen(runtime.scope());
    let scope = builder.build().unwrap();
    for runtime in [&runtime, &runtime, &scope, &scope] {
        say(runtime).await.unwrap();
    }
    let runs = |events| {
        of_kind(events, "reply")
            .iter()
            .map(|it| it["run"].as_u64().unwrap())
            .collect::<HashSet<_>>()
    };
    assert_eq!((server.count(), runs(&all).len(), runs(&own).len()), (3, 4, 2));
}

#[tokio::test]
async fn scopes_share_a_tool_server_unless_they_set_one_of_its_variables() {
    let folder = Folder::new();
    let (log, command) = (folder.path().join("shop.log"), env!("CARGO_BIN_EXE_shop"));
    let entry = json!({ "command": command, "args": [log], "env": { "WHO": "${WHO}" } });
    let file = folder.write("tools.json", json!({ "mcpServers": { "shop": entry } }).to_string());
    let runtime =
        Runtime::builder().isolated().tools_file(file).env("WHO", "everyone").build().unwrap();
    let who = async |scope: &Runtime| {
        let params = json!({ "calls": [["shop:variable", { "name": "WHO" }]] });
        let output = calls::run(scope, serde_json::from_value(params).unwrap()).await.unwrap();
        scope.shutdown().await;
        json!(output)["results"][0].clone()
    };
    let with = |name: &str, value: &str| runtime.scope().env(name, value).build().unwrap();
    assert_eq!(who(&with("WHO", "ada")).await, "ada");
    assert_eq!(who(&with("FML_API_KEY", "one")).await, "everyone");
    assert_eq!(who(&with("FML_API_KEY", "two")).await, "everyone");
    assert_eq!(folder.read("shop.log").matches("start").count(), 2);
    runtime.shutdown().await;
}

#[tokio::test]
async fn an_isolated_runtime_sees_no_variable_of_the_process() {
    let folder = Folder::new();
    let entry =
        json!({ "collections": { "fs": { "params": { "root": "${CARGO_MANIFEST_DIR}" } } } });
    let builder = || Runtime::builder().tools_file(folder.write("tools.json", entry.to_string()));
    let list = async |runtime: Runtime| -> Value {
        let params = json!({ "calls": [["fs_ls", { "path": "src" }]] });
        json!(calls::run(&runtime, serde_json::from_value(params).unwrap()).await.unwrap())
    };
    let open = builder().build().unwrap();
    assert!(list(open.clone()).await.to_string().contains("lib.rs"));
    for isolated in [builder().isolated(), open.scope().isolated()] {
        let listed = list(isolated.build().unwrap()).await.to_string();
        assert!(listed.contains("CARGO_MANIFEST_DIR, which is not set"), "{listed}");
    }
}

#[tokio::test]
async fn check_finds_what_a_run_would_and_sends_nothing() {
    let server = ModelServer::replying([Reply::never()]).await;
    fan_out::check(&on(&server).build().unwrap()).await.unwrap();
    let error = shop_plan::check(&on(&server).build().unwrap()).await.unwrap_err();
    assert!(
        error.kind() == ErrorKind::Configuration && error.message().contains("no tool"),
        "{error}"
    );
    let error = fan_out::check(&Runtime::builder().isolated().build().unwrap()).await.unwrap_err();
    assert!(error.hint().unwrap().starts_with("call `Builder::model_name`"), "{error}");
    assert_eq!(server.count(), 0);
}

#[tokio::test]
async fn a_model_for_no_session_is_one_warning_with_the_near_miss() {
    let server = ModelServer::replying([Reply::text("hi")]).await;
    let (builder, events) = listen(on(&server).session_model_name("eahc", "openai/x"));
    let runtime = builder.build().unwrap();
    for _ in 0..2 {
        fan_out::run(&runtime, fan_out::Params::new(Vec::new())).await.unwrap();
    }
    let [warning] = &of_kind(&events, "warning")[..] else { panic!("{events:?}") };
    assert!(warning["message"].as_str().unwrap().ends_with("did you mean `each`?"), "{warning}");
}

struct Signing(ProviderModel);

impl Model for Signing {
    async fn respond(&self, request: &Request) -> Result<Response, ModelError> {
        let mut response = self.0.respond(request).await?;
        response.turn.text += &format!(" ({})", request.session());
        Ok(response)
    }
}

#[tokio::test]
async fn a_built_in_provider_can_be_wrapped() {
    let server = ModelServer::replying([Reply::error(503, "busy"), Reply::text("hi")]).await;
    let runtime = on(&server).build().unwrap();
    let model = Signing(runtime.provider("anthropic/test").unwrap());
    assert_eq!(say(&runtime.scope().model(model).build().unwrap()).await.unwrap(), "hi (say)");
    assert_eq!((server.count(), runtime.usage().total()), (2, 15));
    assert_eq!(runtime.provider("antropic/test").unwrap_err().kind(), ErrorKind::Configuration);
}
