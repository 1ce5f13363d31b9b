//! What an error keeps of its cause.

use std::error::Error as _;
use std::time::Duration;
use std::{fmt, io};

use fml_runtime::model::{ModelError, ModelErrorKind};
use fml_runtime::{Abort, Builder, Error, ErrorKind, Runtime};
use fml_tests::Folder;
use fml_tests::model_server::{ModelServer, Reply};
use fml_tests::plans::run::guarded;
use serde_json::{Value, json};

use super::{on, say};

#[derive(Debug, PartialEq)]
struct Forbidden(u32);

impl fmt::Display for Forbidden {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "rule {} forbids it", self.0)
    }
}

impl std::error::Error for Forbidden {}

type Cause = Box<dyn std::error::Error + Send + Sync>;

async fn fail(builder: Builder, way: &str, cause: fn(Value) -> Cause) -> Error {
    let builder =
        builder.tool("open", "", move |arguments| async move { Err::<(), _>(cause(arguments)) });
    guarded::run(&builder.build().unwrap(), guarded::Params::new(way)).await.unwrap_err()
}

#[tokio::test]
async fn a_models_error_is_the_source_and_the_hint_names_no_flag() {
    let server = ModelServer::replying([Reply::error(429, "slow").header("retry-after", 7)]).await;
    let error = say(&on(&server).retries(0).build().unwrap()).await.unwrap_err();
    let cause = error.source().unwrap().downcast_ref::<ModelError>().unwrap();
    assert_eq!(cause.kind(), ModelErrorKind::RateLimited);
    assert_eq!(cause.retry_after(), Some(Duration::from_secs(7)));
    let text = error.to_string();
    assert!(text.contains("`Builder::retries`") && !text.contains("--"), "{text}");
}

#[tokio::test]
async fn a_tools_error_can_be_downcast() {
    let server = ModelServer::replying([Reply::never()]).await;
    let error = fail(on(&server), "call", |_| Forbidden(3).into()).await;
    assert_eq!(error.source().unwrap().downcast_ref(), Some(&Forbidden(3)));
}

#[tokio::test]
async fn no_source_shows_a_secret() {
    let server = ModelServer::replying([Reply::error(401, "hunter22 is no key")]).await;
    let from_tool = fail(on(&server), "call", |it| io::Error::other(it.to_string()).into()).await;
    let from_model = fail(on(&server), "model", |_| Forbidden(3).into()).await;
    assert!(from_tool.source().is_none() && from_model.source().is_some());
    for error in [from_tool, from_model] {
        let text = format!("{error} {:?}", error.source());
        assert!(text.contains("[secret:password]") && !text.contains("hunter"), "{text}");
    }
}

#[tokio::test]
async fn an_abort_passes_models_scripts_and_on_error_and_is_not_kept_as_a_result() {
    let server = ModelServer::replying([Reply::call("open", json!({}))]).await;
    for way in ["call", "script", "model"] {
        let folder = Folder::new();
        let journal = folder.path().join("j");
        for rule in [1, 2] {
            let cause: fn(Value) -> Cause = match rule {
                1 => |_| Abort::new(Forbidden(1)).into(),
                _ => |_| Abort::new(Forbidden(2)).into(),
            };
            let error = fail(on(&server).journal(&journal), way, cause).await;
            assert_eq!(error.kind(), ErrorKind::Tool);
            assert_eq!(error.source().unwrap().downcast_ref(), Some(&Forbidden(rule)), "{way}");
        }
        let replayed = fail(Runtime::builder().replay(&journal), way, |_| "unused".into()).await;
        assert!(replayed.message().contains("rule 2"), "{replayed}");
    }
    assert_eq!(server.count(), 1);
}
