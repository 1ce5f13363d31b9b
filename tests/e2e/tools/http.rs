//! The `http` collection.

use std::io::Read;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::extract::RawQuery;
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::Redirect;
use axum::routing::{any, get};
use axum::{Json, Router};
use flate2::Compression;
use flate2::read::{GzEncoder, ZlibEncoder};
use fml_tests::Folder;
use serde_json::{Value, json};

use super::{assert_failed, listen, results, with_tools};

/// A site's address, and how many requests its `/echo` has had.
async fn site() -> (String, Arc<AtomicUsize>) {
    let visits = Arc::<AtomicUsize>::default();
    let counted = Arc::clone(&visits);
    let echo = move |method: Method, headers: HeaderMap, body: String| async move {
        counted.fetch_add(1, Ordering::SeqCst);
        let header = |name: &str| headers.get(name).map(|value| value.to_str().unwrap());
        Json(json!([method.as_str(), header("x-key"), header("content-type"), body]))
    };
    let router = Router::new()
        .route("/echo", any(echo))
        .route("/text", get(|| async { "plain" }))
        .route(
            "/latin",
            get(|| async { ([("content-type", "text/html; charset=latin1")], b"caf\xe9") }),
        )
        .route("/gone", get(|| async { (StatusCode::GONE, "moved away") }))
        .route("/flood", get(|| async { vec![b'x'; 33 << 20] }))
        .route("/ring", get(|| async { Redirect::to("/ring") }))
        .route("/303", any(|RawQuery(to)| async move { Redirect::to(&to.unwrap()) }))
        .route("/307", any(|RawQuery(to)| async move { Redirect::temporary(&to.unwrap()) }));
    (listen(router).await, visits)
}

fn allowing(hosts: Value) -> Folder {
    with_tools(&json!({ "collections": { "http": { "params": { "allow_hosts": hosts } } } }))
}

fn fetch(address: &str, path: &str) -> Value {
    json!(["http_fetch", { "method": "GET", "url": format!("http://{address}{path}") }])
}

fn post(address: &str, path: &str) -> Value {
    let url = format!("http://{address}{path}");
    json!(["http_fetch", { "method": "post", "url": url, "headers": { "X-Key": "k" }, "body": [1] }])
}

#[tokio::test]
async fn a_response_is_json_or_text_or_a_failure() {
    let (site, _) = site().await;
    let mut calls = vec![post(&site, "/echo")];
    calls.extend(["/text", "/gone", "/flood", "/ring", "/latin"].map(|path| fetch(&site, path)));
    let found = results(&allowing(Value::Null), json!(calls)).await;
    assert_eq!(found[0], json!(["POST", "k", "application/json", "[1]"]));
    assert_eq!(found[1], json!({ "data": "plain" }));
    assert_failed(&found[2], "HTTP 410 Gone moved away");
    assert_failed(&found[3], "limit of 32 MiB");
    assert_failed(&found[4], "redirected more than 10 times");
    assert_eq!(found[5], json!({ "data": "café" }));
}

#[tokio::test]
async fn a_redirect_takes_no_key_to_another_origin() {
    let ((site, _), (other, _)) = (site().await, site().await);
    let paths = ["/307?/echo", "/303?/echo", &format!("/307?http://{other}/echo")];
    let found =
        results(&allowing(json!([site, other])), json!(paths.map(|it| post(&site, it)))).await;
    assert_eq!(found[0], json!(["POST", "k", "application/json", "[1]"]));
    assert_eq!(found[1], json!(["GET", "k", null, ""]));
    assert_eq!(found[2], json!(["POST", null, "application/json", "[1]"]));
}

#[tokio::test]
async fn allow_hosts_holds_on_every_redirect() {
    let ((site, _), (other, visits)) = (site().await, site().await);
    let calls = json!([
        fetch(&site, "/303?/text"),
        fetch(&other, "/echo"),
        fetch(&site, &format!("/303?/307?http://{other}/echo")),
    ]);
    let found = results(&allowing(json!(format!("api.example.com, {site}"))), calls.clone()).await;
    assert_eq!(found[0]["data"], "plain");
    assert_failed(&found[1], "is not among the collection's `allow_hosts`");
    assert_failed(&found[2], "it was redirected, and");
    assert_failed(&results(&allowing(json!("")), calls).await[0], "`allow_hosts`");
    assert_eq!(visits.load(Ordering::SeqCst), 0);
}

#[tokio::test]
async fn a_request_says_how_long_its_body_is() {
    let length = |headers: HeaderMap| async move {
        Json(headers.get("content-length").map(|value| value.to_str().unwrap().to_owned()))
    };
    let site = listen(Router::new().fallback(length)).await;
    let cases = [
        (json!({ "method": "POST" }), json!("0")),
        (json!({ "method": "PUT", "body": "" }), json!("0")),
        (json!({ "method": "PATCH", "body": null }), json!("0")),
        (json!({ "method": "POST", "body": "é", "headers": { "Content-Length": 1 } }), json!("2")),
        (json!({ "method": "GET" }), json!(null)),
    ];
    let (calls, expected): (Vec<_>, Vec<_>) = (cases.into_iter())
        .map(|(mut arguments, length)| {
            arguments["url"] = format!("http://{site}").into();
            (json!(["http_fetch", arguments]), length)
        })
        .unzip();
    assert_eq!(results(&allowing(Value::Null), json!(calls)).await, json!(expected));
}

#[tokio::test]
async fn a_compressed_response_is_unpacked_up_to_the_limit() {
    fn bytes(mut reader: impl Read) -> Vec<u8> {
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes).unwrap();
        bytes
    }
    let gzip = |text: &[u8]| bytes(GzEncoder::new(text, Compression::fast()));
    let cases = [
        ("gzip", gzip(b"[1]"), Ok(json!([1]))),
        ("X-Gzip", [gzip(b"[1"), gzip(b"]")].concat(), Ok(json!([1]))),
        ("deflate", bytes(ZlibEncoder::new(&b"[1]"[..], Compression::fast())), Ok(json!([1]))),
        ("gzip, identity, gzip", gzip(&gzip(b"[1]")), Ok(json!([1]))),
        // Each is one block that is stored as it is.
        ("br", b"\x0b\x01\x80[1]\x03".to_vec(), Ok(json!([1]))),
        ("zstd", b"\x28\xb5\x2f\xfd\x20\x03\x19\0\0[1]".to_vec(), Ok(json!([1]))),
        ("gzip", Vec::new(), Ok(json!({ "data": "" }))),
        ("utf-8", br#"["\ud83d"]"#.to_vec(), Ok(json!(["\u{fffd}"]))),
        ("gzip", gzip(b"[1]")[..12].to_vec(), Err("cannot be unpacked")),
        ("gzip", gzip(&[b' '; 1 << 20]).repeat(33), Err("limit of 32 MiB")),
    ];
    let (mut router, mut paths) = (Router::new(), Vec::new());
    for (encoding, body, _) in cases.clone() {
        paths.push(format!("/{}", paths.len()));
        let answer = move || async move { ([("content-encoding", encoding)], body) };
        router = router.route(&paths[paths.len() - 1], get(answer));
    }
    let site = listen(router).await;
    let calls = paths.iter().map(|path| fetch(&site, path)).collect();
    let found = results(&allowing(Value::Null), calls).await;
    for (index, (encoding, _, expected)) in cases.into_iter().enumerate() {
        match expected {
            Ok(value) => assert_eq!(found[index], value, "{encoding}"),
            Err(message) => assert_failed(&found[index], message),
        }
    }
}
