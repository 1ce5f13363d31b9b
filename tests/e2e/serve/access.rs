//! Who may start a run.

use fml_tests::Folder;

use super::{Service, answer, params};
use crate::support::{Finish, plan};

#[tokio::test]
async fn an_address_that_cannot_be_served_is_refused() {
    let folder = Folder::new();
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    for (address, message) in [
        ("0.0.0.0:0", "FML_SERVE_TOKEN is not set"),
        (":0", "FML_SERVE_TOKEN is not set"),
        ("localhost", "cannot listen on `localhost`"),
        (&taken.local_addr().unwrap().port().to_string(), "in use"),
    ] {
        let mut command = plan(&folder, "serve/greet");
        command.args(["--dry-run", "--serve", address]).env("FML_SERVE_TOKEN", " ");
        command.finish().await.fails(2).says(message);
    }
}

#[tokio::test]
async fn with_a_token_only_health_is_open() {
    let service = Service::start(&[("FML_SERVE_TOKEN", "open-sesame")]).await;
    let run = || service.post(params("Ada"));
    for request in [run(), run().bearer_auth("open"), service.get("/openapi.json")] {
        assert_eq!(answer(request).await.0, 401);
    }
    assert_eq!((answer(service.get("/health")).await.0, service.model.count()), (200, 0));
    let by_name = run().header("host", "plans.example.com");
    assert_eq!(answer(by_name.bearer_auth("open-sesame")).await.0, 200);
}

#[tokio::test]
async fn a_page_from_another_origin_cannot_start_a_run() {
    let service = Service::start(&[]).await;
    let from = |origin: &str| service.post(params("Ada")).header("origin", origin);
    for request in [
        from("https://example.com"),
        from("http://127.0.0.1:1"),
        from("null"),
        from("http://example.com").header("host", "example.com"),
    ] {
        assert_eq!(answer(request).await.0, 403);
    }
    assert_eq!(service.model.count(), 0);
    assert_eq!(answer(from(&service.url)).await.0, 200);
}
