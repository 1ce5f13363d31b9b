//! Model names, addresses and keys, as people type them.

use fml_tests::Folder;
use fml_tests::model_server::{Api, KEY, ModelServer, Reply};
use tokio::net::TcpSocket;

use super::{assert_says, builder, say};
use crate::support::{Finish, plan};

#[tokio::test]
async fn a_wrong_setting_is_exit_2_before_any_request() {
    let (folder, server) = (Folder::new(), ModelServer::replying([Reply::text("hi")]).await);
    for (model, variable, value, words) in [
        ("antropic/x", "UNUSED", "", "did you mean `anthropic/x`"),
        ("gpt-6", "UNUSED", "", "does not name its provider"),
        ("openai/", "UNUSED", "", "no model"),
        ("openai/x", "OPENAI_API_KEY", " ", "OPENAI_API_KEY is not set"),
        ("ollama/x,gemini/x", "GEMINI_API_KEY", "", "GEMINI_API_KEY is not set"),
        ("anthropic/x", "ANTHROPIC_API_KEY", "hunter2\u{200b}", "a character that no key has"),
        ("openai-compat/x", "FML_BASE_URL", "", "FML_BASE_URL is not set"),
        (
            "openai-compat/x",
            "FML_BASE_URL",
            &server.url().replace("http://127.0.0.1", "localhost"),
            "http://",
        ),
        ("openai-compat/x", "FML_BASE_URL", "http://me:hunter2@127.0.0.1:port", "not a valid URL"),
    ] {
        let mut command = plan(&folder, "models/say");
        let outcome =
            command.envs(server.env()).env(variable, value).args(["--model", model]).finish().await;
        assert!(!outcome.fails(2).says(words).stderr.contains("hunter2"));
    }
    assert_eq!(server.count(), 0);
}

#[tokio::test]
async fn a_setting_that_only_the_server_can_fault_is_exit_1() {
    for status in [401, 404] {
        let (folder, server) =
            (Folder::new(), ModelServer::replying([Reply::error(status, "no")]).await);
        plan(&folder, "models/say").envs(server.env()).finish().await.fails(1).says("check ");
    }
}

#[tokio::test]
async fn addresses_and_keys_are_taken_as_they_are_usually_written() {
    let server = ModelServer::replying([Reply::text("hi")]).await;
    let url = server.url();
    for (api, variable, value) in [
        (Api::Chat, "FML_BASE_URL", format!(" {url}/v1/\n")),
        (Api::Chat, "FML_BASE_URL", format!("{url}/v1/chat/completions?api-version=1")),
        (Api::Anthropic, "ANTHROPIC_BASE_URL", format!("{url}/v1")),
        (Api::Anthropic, "ANTHROPIC_API_KEY", format!("{KEY}\r\n")),
        (Api::Gemini, "GEMINI_BASE_URL", format!("{url}/v1beta/")),
        (Api::Ollama, "OLLAMA_HOST", url.replace("http://", "")),
        (Api::Ollama, "OLLAMA_HOST", url.replace("http://127.0.0.1", "")),
    ] {
        assert_eq!(
            say(builder(&server, api).env(variable, &value)).await.unwrap(),
            "hi",
            "{value}"
        );
    }
    say(builder(&server, Api::Chat).model_name("openai-compat/org/name:8b").env("FML_API_KEY", ""))
        .await
        .unwrap();
    let last = server.requests().pop().unwrap();
    assert_eq!((last.model.as_str(), last.header("authorization")), ("org/name:8b", ""));
}

#[tokio::test]
async fn plain_http_needs_no_certificates() {
    let (folder, server) = (Folder::new(), ModelServer::replying([Reply::text("hi")]).await);
    let none =
        [("SSL_CERT_FILE", folder.write("none.pem", "")), ("SSL_CERT_DIR", folder.path().into())];
    let mut command = plan(&folder, "models/say");
    assert_eq!(command.envs(server.env()).envs(none).finish().await.json()["say"], "hi");
}

#[tokio::test]
async fn a_server_that_is_not_running_is_named_without_its_password() {
    // Bound and not listening, so that the port is ours and refuses.
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let address = socket.local_addr().unwrap();
    let runtime = fml_runtime::Runtime::builder().model_name("openai-compat/x").retries(0);
    let error = say(runtime.env("FML_BASE_URL", format!("http://me:hunter2@{address}/v1")))
        .await
        .unwrap_err();
    assert_says(&error, &format!("cannot connect to http://{address}/v1/chat/completions"));
    assert!(!format!("{error:?}").contains("hunter2"));
}
