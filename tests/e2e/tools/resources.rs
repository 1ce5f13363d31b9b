//! Resources, and the transformers that read them.

use fml_runtime::model::{Message, Part};
use fml_runtime::{Error, ErrorKind};
use fml_tests::Folder;
use fml_tests::model_server::{Api, ModelServer, Reply};
use fml_tests::plans::tools::resources;
use serde_json::{Value, json};

use super::scripted;
use crate::support::{Finish, plan};

fn stocked() -> Folder {
    let folder = Folder::new();
    folder.write("stock.csv", "sku,left\nA,2\nB,\n");
    folder.write("note.txt", "\u{feff}a note");
    folder
}

/// The plan's rows, and what its model is shown for `file`.
async fn read(folder: &Folder, file: &str) -> Result<(Value, Part), Error> {
    let (builder, requests) = scripted(folder, Vec::new());
    let mut params = resources::Params::new();
    params.file = file.to_owned();
    let output = resources::run(&builder.build()?, params).await;
    let requests = requests.lock().unwrap();
    assert_eq!(requests.len(), usize::from(output.is_ok()));
    let rows = output?.rows;
    let [Message::User(parts)] = &requests[0].messages[..] else { panic!("{requests:?}") };
    Ok((rows, parts[parts.len() - 2].clone()))
}

#[tokio::test]
async fn a_file_is_shown_as_what_its_bytes_say_it_is() {
    let folder = stocked();
    let (_, text) = read(&folder, "note.txt").await.unwrap();
    assert!(text.as_text().unwrap().contains(">\na note\n<"), "{text:?}");
    for (name, bytes, media_type) in [
        ("scan", &b"%PDF-1.7\n\xff"[..], "application/pdf"),
        ("a.png", b"\x89PNG\r\n", "image/png"),
        ("renamed.png", b"\xff\xd8\xff\xe0", "image/jpeg"),
        ("a.GIF", b"GIF89a", "image/gif"),
        ("a.webp", b"RIFF\0\0\0\0WEBP", "image/webp"),
    ] {
        folder.write(name, bytes);
        let (_, Part::Pdf(file) | Part::Image(file)) = read(&folder, name).await.unwrap() else {
            panic!("{name} went as text");
        };
        assert_eq!((&*file.media_type, &*file.data), (media_type, bytes));
    }
}

#[tokio::test]
async fn every_provider_is_sent_a_pdf_and_an_image_in_its_own_form() {
    let folder = stocked();
    folder.write("a.pdf", "%PDF-1.7");
    folder.write("a.png", b"\x89PNG\r\n");
    for api in Api::ALL {
        for (file, media_type) in [("a.pdf", "application/pdf"), ("a.png", "image/png")] {
            let server = ModelServer::replying([Reply::text("a scan")]).await;
            let mut command = plan(&folder, "tools/resources");
            command.envs(server.env()).args(["--model", api.model(), "--file", file]);
            let outcome = command.finish().await;
            if (api, file) == (Api::Ollama, "a.pdf") {
                assert_eq!((outcome.says("PDF").stdout.as_str(), server.count()), ("", 0));
            } else {
                assert_eq!(outcome.json()["read"], "a scan");
                // Ollama is not told an image's type.
                let media_type = if api == Api::Ollama { "image" } else { media_type };
                assert_eq!(server.requests()[0].files, [media_type], "{api:?}");
            }
        }
    }
}

#[tokio::test]
async fn the_invoice_example_sends_back_figures_that_do_not_add_up() {
    let invoice = |total: f64| {
        let lines =
            [90.0, 34.5].map(|amount| json!({ "item": "x", "quantity": 1, "amount": amount }));
        let head = json!({ "supplier": "s", "number": "1", "currency": "EUR", "lines": lines, "tax": 24.9, "total": total });
        Reply::json(head)
    };
    let server = ModelServer::replying([invoice(194.4), invoice(149.4)]).await;
    let plans = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/plans");
    let folder = Folder::new();
    let mut command = plan(&folder, "examples/invoice");
    let output = command.envs(server.env()).args(["--resources", plans]).finish().await.json();
    assert_eq!((&output["invoice"]["total"], server.count()), (&json!(149.4), 2));
    assert!(server.requests()[0].mentions("Envelopes, box of 500"));
}

#[tokio::test]
async fn csv_as_a_spreadsheet_saves_it_gives_the_clean_rows() {
    let folder = stocked();
    let clean = json!([{ "sku": "A", "left": 2 }, { "sku": "B", "left": null }]);
    assert_eq!(read(&folder, "note.txt").await.unwrap().0, clean);
    folder.write("stock.csv", "\u{feff}sku;left\r\n\r\n\"A\";2;\r\n;\r\nB");
    assert_eq!(read(&folder, "note.txt").await.unwrap().0, clean);

    folder.write("stock.csv", "sku,left\nA,2,5\n");
    let error = read(&folder, "note.txt").await.unwrap_err().to_string();
    assert!(
        error.contains("`stock.csv`") && error.contains("line 2 of the CSV has 3 cells"),
        "{error}"
    );
}

#[tokio::test]
async fn a_file_that_cannot_be_shown_is_named_before_any_request() {
    let (folder, elsewhere) = (stocked(), Folder::new());
    let outside = elsewhere.write("private.txt", "private");
    let climb = format!("../{}/private.txt", elsewhere.path().file_name().unwrap().display());
    folder.write("latin.txt", b"caf\xe9");
    folder.write("page.pdf", "<html>");
    std::fs::File::create(folder.path().join("huge.txt")).unwrap().set_len(33 << 20).unwrap();
    let mut cases = vec![
        ("notes.txt", "did you mean `note.txt`?"),
        ("latin.txt", "line 1 is not UTF-8"),
        ("page.pdf", "does not start as a .pdf file does"),
        ("huge.txt", "limit of 32 MiB"),
        (".", "it is not a file"),
        (outside.to_str().unwrap(), "is outside"),
        (&climb, "is outside"),
    ];
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(&outside, folder.path().join("link.txt")).unwrap();
        cases.push(("link.txt", "is outside"));
    }
    for (file, message) in cases {
        let error = read(&folder, file).await.unwrap_err();
        assert!(error.to_string().contains(message), "{file}: {error}");
        assert_eq!(error.kind(), ErrorKind::Configuration, "{file}");
    }
}
