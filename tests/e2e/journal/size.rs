//! What a journal and an output file leave on the disk.

use serde_json::json;
use tokio::io::AsyncWriteExt;

use super::World;
use crate::support::Finish;

#[tokio::test]
async fn text_that_items_share_is_stored_once() {
    let mut random = fastrand::Rng::with_seed(1);
    let prose: String =
        (0..90_000).map(|_| random.choice(['a', 'é', ' ', '"', 'z']).unwrap()).collect();
    for document in [prose, "One line, over and over.\n".repeat(4_000)] {
        let world = World::new().await;
        world.folder.write("document.txt", &document);
        world.folder.write("params.json", json!({ "document": document, "count": 20 }).to_string());
        let run = async |flag| {
            world.program("shared").args(["--params=params.json", flag]).finish().await.json()
        };
        let first = run("--journal=j").await;
        // It is in 80 entries.
        let (size, once) = (world.journal_size(), json!(document).to_string().len() as u64);
        assert!(size < 4 * once, "{size} bytes for a text of {once}");
        assert_eq!((run("--journal=j").await, run("--replay=j").await), (first.clone(), first));
        assert!(world.count() == 60 && world.journal_size() < size + 2_000);
    }
}

#[tokio::test]
async fn deleting_the_line_of_a_text_loses_only_the_results_that_hold_it() {
    let world = World::new().await;
    world.folder.write("document.txt", "word ".repeat(1_000));
    let flags = ["--document=short", "--count=2"];
    let first = world.program("shared").args(flags).arg("--journal=j").finish().await.json();
    let journal = world.folder.read("j");
    let kept: Vec<_> = journal.lines().filter(|it| !it.starts_with(r#"{"type":"text""#)).collect();
    world.folder.write("j", kept.join("\n"));
    world
        .program("shared")
        .args(flags)
        .arg("--replay=j")
        .finish()
        .await
        .fails(1)
        .says("document.txt");
    for flag in ["--journal=j", "--replay=j"] {
        assert_eq!(world.program("shared").args(flags).arg(flag).finish().await.json(), first);
    }
}

#[tokio::test]
async fn a_finished_batch_hardly_grows() {
    let world = World::new().await;
    let lines: String = (0..100).map(|n| format!("{{\"invoices\": [\"{}\"]}}\n", n % 60)).collect();
    let mut sizes = Vec::new();
    for _ in 0..3 {
        let mut command = world.program("pay");
        command
            .args(["--url", &world.url, "--batch=-", "--journal=j"])
            .finish_with(&lines)
            .await
            .exits(0);
        sizes.push(world.journal_size());
    }
    assert!(sizes[2] < sizes[0] + 500, "{sizes:?}");
}

#[tokio::test]
async fn a_success_clears_what_killed_and_failed_batches_left_beside_its_output() {
    let world = World::new().await;
    let batch = || {
        let mut command = world.program("pay");
        command.args(["--url", &world.url, "--batch=-", "--output=out/lines"]);
        command
    };
    let names = || -> Vec<_> {
        let entries = std::fs::read_dir(world.folder.path().join("out")).unwrap();
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
    };
    let line = "{\"invoices\": [\"A\"]}\n";
    world.folder.write("out/lines", "old");
    batch().finish_with("{}").await.fails(1);

    // Its input stays open, so it goes on until it is killed.
    let mut running = batch().spawn().unwrap();
    running.stdin.as_mut().unwrap().write_all(line.as_bytes()).await.unwrap();
    while world.count() < 4 || names().len() < 3 {
        tokio::time::sleep(std::time::Duration::from_millis(10)).await;
    }
    batch().finish_with(line).await.exits(0);
    assert_eq!(names().len(), 2, "the draft of a batch that is running must stay");
    running.kill().await.unwrap();
    batch().finish_with(line).await.exits(0);
    assert_eq!(names(), ["lines"]);
}
