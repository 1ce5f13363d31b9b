//! The names in `/openapi.json`, which code generators turn into classes.

use fml_tests::Folder;
use fml_tests::model_server::{ModelServer, Reply};
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::support::plan;

#[tokio::test]
async fn every_schema_has_an_identifier_of_its_own() {
    let (folder, model) = (Folder::new(), ModelServer::replying([Reply::text("")]).await);
    let mut command = plan(&folder, "models/clash");
    let mut child = command.args(["--serve", "127.0.0.1:0"]).envs(model.env()).spawn().unwrap();
    let mut stderr = BufReader::new(child.stderr.take().unwrap()).lines();
    let line = stderr.next_line().await.unwrap().unwrap();
    let url = line.split_whitespace().find(|word| word.starts_with("http://")).unwrap();
    #[allow(deprecated)]
    drop(rustls::crypto::ring::default_provider().install_default());
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let text = client.get(format!("{url}/openapi.json")).send().await.unwrap().text().await;
    let document: Value = serde_json::from_str(&text.unwrap()).unwrap();

    let schemas = document["components"]["schemas"].as_object().unwrap();
    assert!(schemas.keys().all(|name| name.chars().all(char::is_alphanumeric)), "{schemas:?}");
    assert_eq!(schemas["FmlProblem"]["required"][0], "b");
    let error = &document["paths"]["/run"]["post"]["responses"]["default"]["content"];
    let error = error["application/json"]["schema"]["$ref"].as_str().unwrap();
    assert_eq!(document.pointer(&error[1..]).unwrap()["required"][0], "error");
}
