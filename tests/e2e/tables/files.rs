//! Parameters of the type `file`.

use std::process::Stdio;

use fml_runtime::model::{Message, Part, Request, Response};
use fml_runtime::{ErrorKind, File, Runtime};
use fml_tests::Folder;
use fml_tests::model_server::{ModelServer, Reply};
use fml_tests::plans::tables::documents;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};

use super::program;
use crate::support::Finish;

async fn echo() -> ModelServer {
    ModelServer::start(|seen| Reply::text(format!("{:?} {}", seen.files, seen.prompt))).await
}

fn shown(name: &str, text: &str) -> String {
    format!("[] <resource name=\"{name}\">\n{text}\n</resource>\n\nRead {{\"name\":\"{name}\"}}")
}

#[tokio::test]
async fn a_folder_gives_its_files_in_name_order() {
    let (folder, server) = (Folder::new(), echo().await);
    for (name, contents) in [
        ("b.pdf", "%PDF-1.7"),
        ("a.csv", "x,y"),
        (".hidden", "\0"),
        ("in/c.txt", ""),
        ("skip.txt", ""),
    ] {
        folder.write(&format!("docs/{name}"), contents);
    }
    folder.write("1", "one");
    let mut run = program(&folder, "documents", &server);
    let output = run.args(["--docs=docs", "--docs=1", "--model=openai/m"]).finish().await.json();
    let pdf = "[\"application/pdf\"] <resource name=\"b.pdf\"/>\n\nRead {\"name\":\"b.pdf\"}";
    assert_eq!(output["read"], json!([shown("a.csv", "x,y"), pdf, shown("1", "one")]));
}

#[tokio::test]
async fn a_file_is_read_when_its_item_runs() {
    let folder = Folder::new();
    let [_, later] = ["a", "b"].map(|name| folder.write(&format!("docs/{name}"), "old"));
    let server = ModelServer::start(move |seen| {
        std::fs::write(&later, "new").unwrap();
        Reply::text(format!("[] {}", seen.prompt))
    })
    .await;
    let output = program(&folder, "documents", &server)
        .args(["--docs=docs", "--concurrency=1"])
        .finish()
        .await;
    assert_eq!(output.json()["read"], json!([shown("a", "old"), shown("b", "new")]));
}

#[tokio::test]
async fn a_journal_knows_a_file_by_its_content_wherever_it_lies() {
    let (folder, server) = (Folder::new(), echo().await);
    for (name, text) in
        [("x/a.pdf", "%PDF-a"), ("x/b.pdf", "%PDF-b"), ("y/a.pdf", "%PDF-a"), ("y/b.pdf", "%PDF-c")]
    {
        folder.write(name, text);
    }
    for (arguments, total) in [
        (["--docs=x", "--journal=j"], 2),
        (["--docs=y", "--journal=j"], 3),
        (["--docs=x", "--replay=j"], 3),
    ] {
        program(&folder, "documents", &server)
            .args(arguments)
            .arg("--model=openai/m")
            .finish()
            .await
            .exits(0);
        assert_eq!(server.count(), total);
    }
}

#[tokio::test]
async fn a_bad_file_is_refused_before_any_request() {
    let (folder, server) = (Folder::new(), echo().await);
    folder.write("good.txt", "fine");
    folder.write("fake.pdf", "<html>");
    folder.write("late.txt", [&[b'x'; 5000][..], b"\ncaf\xe9"].concat());
    std::fs::File::create(folder.path().join("huge.txt")).unwrap().set_len(33 << 20).unwrap();
    for (path, message) in [
        ("gone.txt", "the parameter `docs`: cannot read gone.txt"),
        ("fake.pdf", "does not start as a .pdf"),
        ("late.txt", "line 2 is not UTF-8"),
        ("huge.txt", "larger than the limit of 32 MiB"),
        ("{\"name\": \"a\", \"data\": \"good.txt\"}", "not base64"),
    ] {
        program(&folder, "documents", &server)
            .args(["--docs=good.txt", "--docs", path])
            .finish()
            .await
            .fails(2)
            .says(message);
    }
    program(&folder, "letter", &server)
        .arg("--letter=.")
        .finish()
        .await
        .fails(2)
        .says("it is a folder");
    assert_eq!(server.count(), 0);
}

#[tokio::test]
async fn a_path_comes_from_a_variable_or_a_batch_and_its_file_reaches_an_inner_plan() {
    let (folder, server) = (Folder::new(), echo().await);
    folder.write("in/a.txt", "Dear Ada");
    let expected =
        json!({"name": "a.txt", "text": "Dear Ada", "inner": shown("a.txt", "Dear Ada")});
    let run = || program(&folder, "letter", &server);
    assert_eq!(run().env("LETTER", "in/a.txt").finish().await.json(), expected);
    assert_eq!(
        run().arg("--batch=-").finish_with("{\"letter\": \"in/a.txt\"}").await.json()["output"],
        expected
    );
    folder.write("all.csv", "Letter\nin/a.txt\n");
    assert_eq!(run().arg("--batch=all.csv").finish().await.json()["output"], expected);
    folder.write("all.csv", "Letter\nin/a.txt\nin/b.txt\n");
    run().arg("--batch=all.csv").finish().await.fails(2).says("row 3").says("in/b.txt");
}

#[tokio::test]
async fn in_rust_a_file_is_made_from_bytes() {
    let model = |request: &Request| match &request.messages[..] {
        [Message::User(parts)] if let [_, Part::Pdf(file), _] = &parts[..] => {
            Ok(Response::text(format!("{} {}", file.name, file.data.len())))
        }
        other => panic!("{other:?}"),
    };
    let runtime = Runtime::builder().isolated().model(model).build().unwrap();
    let run = async |file| documents::run(&runtime, documents::Params::new(vec![file])).await;
    assert_eq!(run(File::new("../up/a.pdf", b"%PDF-1.7")).await.unwrap().read, ["a.pdf 8"]);
    assert_eq!(run(File::new("a.png", "text")).await.unwrap_err().kind(), ErrorKind::Parameters);
}

#[tokio::test]
async fn a_served_plan_takes_an_upload_and_never_a_path() {
    let (folder, server) = (Folder::new(), echo().await);
    let path = folder.write("private.txt", "private");
    let mut command = program(&folder, "documents", &server);
    let mut child = command.arg("--serve=127.0.0.1:0").stdin(Stdio::null()).spawn().unwrap();
    let mut log = BufReader::new(child.stderr.take().unwrap()).lines();
    let line = log.next_line().await.unwrap().unwrap();
    let address = line.split_whitespace().find(|it| it.starts_with("http://")).unwrap();
    let url = format!("{}/run", address.trim_end_matches("/run").trim_end_matches('/'));
    #[allow(deprecated)]
    drop(rustls::crypto::ring::default_provider().install_default());
    let post = async |docs: Value| {
        let request =
            reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap().post(&url);
        let body = json!({ "docs": docs }).to_string();
        request.header("content-type", "application/json").body(body).send().await.unwrap()
    };
    let named = |data: String| json!([{"name": path, "data": data}]);
    for docs in
        [json!(path), json!([path]), json!([{"name": path}]), named(format!("@{}", path.display()))]
    {
        assert!(post(docs).await.status().is_client_error());
    }
    let output = post(named("aGk=".into())).await.text().await.unwrap();
    assert_eq!(output.trim(), json!({"read": [shown("private.txt", "hi")]}).to_string());
    assert_eq!(server.count(), 1);
}
