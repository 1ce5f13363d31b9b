//! Certificates and proxies, from the environment and from `.env`.

use std::sync::Arc;

use axum::Router;
use axum::http::Uri;
use fml_tests::Folder;
use fml_tests::model_server::{ModelServer, Reply};
use rustls::ServerConfig;
use rustls::pki_types::PrivatePkcs8KeyDer;
use serde_json::{Value, json};
use tokio::io::copy_bidirectional;
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;

use super::messages::parrot_router;
use super::{calling, listen, results, shop, with_tools};
use crate::support::{Finish, plan};

/// Puts TLS in front of `server`, with a certificate that it writes to `certs/ca.pem`.
async fn with_tls(server: &str, folder: &Folder) -> String {
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    folder.write("certs/ca.pem", made.cert.pem());
    let key = PrivatePkcs8KeyDer::from(made.signing_key.serialize_der());
    #[allow(deprecated)]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let config =
        ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let config = config.unwrap().with_no_client_auth();
    let config = config.with_single_cert(vec![made.cert.der().clone()], key.into()).unwrap();
    let (acceptor, server) = (TlsAcceptor::from(Arc::new(config)), server.to_owned());
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("https://{}", listener.local_addr().unwrap());
    tokio::spawn(async move {
        while let Ok((socket, _)) = listener.accept().await {
            let Ok(mut near) = acceptor.accept(socket).await else { continue };
            let mut far = TcpStream::connect(&server).await.unwrap();
            tokio::spawn(async move { copy_bidirectional(&mut near, &mut far).await });
        }
    });
    url
}

async fn site() -> String {
    listen(parrot_router().fallback(|| async { "direct" })).await
}

async fn proxy() -> String {
    listen(Router::new().fallback(|uri: Uri| async move { format!("proxied {uri}") })).await
}

fn fetch(url: &str) -> Value {
    json!(["http_fetch", { "method": "GET", "url": url }])
}

fn with_http() -> Folder {
    with_tools(&json!({ "collections": { "http": {} } }))
}

#[tokio::test]
async fn tools_trust_the_certificates_that_dotenv_names() {
    let folder = Folder::new();
    let url = with_tls(&site().await, &folder).await;
    let servers = json!({ "shop": { "url": format!("{url}/json") } });
    folder.write(
        "tools.json",
        json!({ "collections": { "http": {} }, "mcpServers": servers }).to_string(),
    );
    for dotenv in ["SSL_CERT_FILE=certs/ca.pem", "SSL_CERT_DIR=certs"] {
        folder.write(".env", dotenv);
        let found = results(&folder, json!([fetch(&url), ["shop:say"]])).await;
        assert_eq!(found, json!([{ "data": "direct" }, "well"]), "{dotenv}");
    }
    folder.write(".env", "SSL_CERT_FILE=absent.pem");
    calling(&folder, &json!([fetch(&url)])).finish().await.fails(1).says("SSL_CERT_FILE");
}

#[tokio::test]
async fn providers_trust_the_certificates_that_dotenv_names() {
    let (folder, model) = (Folder::new(), ModelServer::replying([Reply::text("hi")]).await);
    let url = with_tls(&model.url()["http://".len()..], &folder).await;
    let mut command = plan(&folder, "serve/greet");
    command.envs(model.env()).env("FML_BASE_URL", format!("{url}/v1"));
    command.args(["--people=[]", "--retries=0"]).finish().await.fails(1);
    folder.write(".env", "SSL_CERT_FILE=certs/ca.pem");
    command.finish().await.exits(0);
}

#[tokio::test]
async fn a_proxy_is_used_unless_the_host_is_excepted() {
    let (folder, url, proxy) = (with_http(), format!("http://{}/", site().await), proxy().await);
    let proxied = format!("proxied {url}");
    for (dotenv, expected) in [
        (format!("HTTP_PROXY=http://{proxy}"), &*proxied),
        (format!("http_proxy={proxy}"), &proxied),
        (format!("ALL_PROXY=http://{proxy}"), &proxied),
        (format!("HTTPS_PROXY=http://{proxy}"), "direct"),
        (format!("HTTP_PROXY=http://{proxy}\nno_proxy=localhost, 127.0.0.1"), "direct"),
    ] {
        folder.write(".env", &dotenv);
        assert_eq!(results(&folder, json!([fetch(&url)])).await[0]["data"], expected, "{dotenv}");
    }
    folder.write(".env", "HTTP_PROXY=http://me:hunter22@[");
    let outcome = calling(&folder, &json!([fetch(&url)])).finish().await;
    assert!(!outcome.fails(1).says("HTTP_PROXY").stderr.contains("hunter22"));
}

#[tokio::test]
async fn a_proxy_may_speak_https() {
    let (folder, url) = (with_http(), format!("http://{}/", site().await));
    let proxy = with_tls(&proxy().await, &folder).await;
    let mut command = calling(&folder, &json!([fetch(&url)]));
    let outcome =
        command.env("HTTP_PROXY", proxy).env("SSL_CERT_FILE", "certs/ca.pem").finish().await;
    assert_eq!(outcome.json()["results"][0]["data"], format!("proxied {url}"));
}

#[tokio::test]
async fn a_server_inherits_the_network_settings_of_dotenv_and_no_others() {
    let folder = Folder::new();
    folder.write("tools.json", json!({ "mcpServers": { "shop": shop(&folder, &[]) } }).to_string());
    folder.write(".env", "NO_PROXY=localhost\nCRM_KEY=open-sesame");
    let calls = ["NO_PROXY", "CRM_KEY"].map(|name| json!(["variable", { "name": name }]));
    assert_eq!(results(&folder, json!(calls)).await, json!(["localhost", ""]));
}
