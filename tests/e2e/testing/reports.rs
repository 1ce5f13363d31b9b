//! `--report` and `--junit`.

use fml_tests::Folder;
use fml_tests::model_server::ModelServer;

use super::{CASES, assert_holds, label, labeller, tests};
use crate::support::Finish;

const FILES: [&str; 3] = ["--report=out.html", "--junit=out.xml", "--usage=usage.json"];

#[tokio::test]
async fn the_page_has_failures_first_and_what_users_wrote_stays_text() {
    let (server, folder) = (ModelServer::start(labeller).await, Folder::new());
    folder.write("cases.csv", format!("{CASES}<script>]]>\u{1b}[2J,bug\n"));
    let outcome = label(&folder, "", &server).args(FILES).finish().await;
    assert!(!outcome.exits(1).stdout.contains('\u{1b}'));

    let page = folder.read("out.html");
    assert_holds(&page, &["Label: &lt;script&gt;", "Reply of openai-compat/test", "Grade: "]);
    assert!(!page.contains("<script"));
    let place = |text| page.find(text).unwrap();
    assert!(place("row 5") < place("row 6") && place("row 6") < place("row 2"));

    let xml = folder.read("out.xml");
    let shown = [
        "<testsuite name=\"label.fml\" tests=\"2\" failures=\"1\" errors=\"0\"",
        "<testcase name=\"labelled\" classname=\"label.fml\" file=\"label.fml\" line=\"12\"",
        "<failure message=\"3 of 5 passed",
        "&lt;script&gt;]]&gt;",
    ];
    assert_holds(&xml, &shown);
    assert!(!xml.contains('\u{1b}'));
    assert_holds(&folder.read("usage.json"), &[&format!("\"requests\":{}", server.count())]);
}

#[tokio::test]
async fn no_secret_is_shown() {
    let folder = Folder::new();
    folder.write("secret.csv", "token,note\ns3cr3t-from-a-cell,see s3cr3t-from-a-cell\n,default\n");
    let outcome = tests(&folder, "cells", "secret").args(FILES).arg("--journal=j").finish().await;
    assert_holds(&outcome.exits(1).stdout, &["output.token = \"[secret:token]\""]);
    let files = ["out.html", "out.xml", "j"].map(|name| folder.read(name));
    for text in files.iter().chain([&outcome.stdout, &outcome.stderr]) {
        assert!(!text.contains("s3cr3t") && !text.contains("hunter2"), "{text}");
    }
}
