//! The release's journals replay and resume, with the output that they had and nothing paid again.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use fml_tests::{Folder, Outcome};
use serde_json::{Value, json};

use crate::scenarios::{self, LINES, Scenario};
use crate::world::{Trouble, World, finish, furnished, offline};

pub fn kept(name: &str, extension: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("journals").join(name).with_extension(extension)
}

pub fn recorded(name: &str) -> Value {
    serde_json::from_slice(&fs::read(kept(name, "json")).unwrap()).unwrap()
}

/// The exit code and the documents on stdout, with no wording of an error.
fn summary(outcome: &Outcome) -> Value {
    let documents = serde_json::Deserializer::from_str(&outcome.stdout).into_iter::<Value>();
    let mut documents: Vec<_> = documents.map(Result::unwrap).collect();
    for error in documents.iter_mut().filter_map(|line| line.get_mut("error")) {
        *error = json!({ "kind": error["kind"], "session": error["session"] });
    }
    json!({ "exit": outcome.code, "stdout": documents })
}

impl Scenario {
    /// Adds the batch's lines and a copy of the journal.
    fn copy_to(&self, folder: Folder) -> Folder {
        folder.write("lines.jsonl", LINES);
        folder.write("j", fs::read(kept(self.name, "jsonl")).unwrap());
        folder
    }

    async fn replay(&self, folder: &Folder) -> Outcome {
        finish(offline(folder, self.plan).args(&self.flags).args(["--replay", "j"])).await
    }

    async fn resume(&self, folder: &Folder, world: &World) -> Outcome {
        finish(world.program(folder, self.plan).args(&self.flags).args(["--journal", "j"])).await
    }

    #[track_caller]
    fn assert_gave(&self, outcome: &Outcome, way: &str) {
        let Self { name, .. } = self;
        assert_eq!(summary(outcome), recorded(name)[way], "{name}: {}", outcome.stderr);
    }

    /// Asserts that the world was asked for what the journal lacks, and no more.
    #[track_caller]
    fn assert_paid_for_the_rest(&self, world: &World) {
        for (made, lacking) in [(world.model.prompts(), self.requests), (world.calls(), self.calls)]
        {
            let was_made = |part: &&str| made.iter().any(|it| it.contains(part));
            let is_exact = made.len() == lacking.len() && lacking.iter().all(was_made);
            assert!(is_exact, "{}: wanted {lacking:?}, and got {made:#?}", self.name);
        }
    }
}

#[tokio::test]
async fn each_replays_with_no_server_or_resource_and_is_left_as_it_was() {
    for scenario in scenarios::all() {
        let folder = scenario.copy_to(Folder::new());
        let before = folder.read("j");
        scenario.assert_gave(&scenario.replay(&folder).await, "replay");
        assert!(folder.read("j") == before, "{} was changed", scenario.name);
    }
}

#[tokio::test]
async fn each_resumes_and_pays_only_for_what_it_lacks() {
    for scenario in scenarios::all() {
        let (folder, world) = (scenario.copy_to(furnished()), World::new().await);
        for _ in 0..2 {
            scenario.assert_gave(&scenario.resume(&folder, &world).await, "resume");
            scenario.assert_paid_for_the_rest(&world);
        }
        let writes = scenario.name == "scripts_killed";
        assert_eq!(folder.has("written.txt"), writes, "{}", scenario.name);
        scenario.assert_gave(&scenario.replay(&folder).await, "resume");
    }
}

fn named(name: &str) -> Scenario {
    scenarios::all().into_iter().find(|scenario| scenario.name == name).unwrap()
}

#[tokio::test]
async fn the_answers_of_an_earlier_run_are_still_there_after_a_later_one() {
    let (mut scenario, world) = (named("resumed"), World::new().await);
    let folder = scenario.copy_to(furnished());
    scenario.resume(&folder, &world).await.exits(0);
    scenario.flags.extend(["--ending", "!"]);
    assert_eq!(scenario.resume(&folder, &world).await.json()["sum"], "answer-3-0");
    scenario.assert_paid_for_the_rest(&world);
}

#[tokio::test]
async fn a_changed_parameter_costs_only_the_requests_that_it_changes() {
    let (mut scenario, world) = (named("equal_items"), World::new().await);
    scenario.flags.extend(["--ending", "?"]);
    scenario.requests = &["Sum of"];
    let output = scenario.resume(&scenario.copy_to(furnished()), &world).await.json();
    scenario.assert_paid_for_the_rest(&world);
    let mut expected = recorded(scenario.name)["resume"]["stdout"][0].take();
    expected["sum"] = "fresh answer".into();
    assert_eq!(output, expected);
}

#[tokio::test]
async fn a_line_added_to_a_batch_is_the_only_one_paid_for() {
    let (scenario, world) = (named("batch"), World::new().await);
    let scenario =
        Scenario { requests: &["Label d.", "Repeat fresh"], calls: &["rate", "order"], ..scenario };
    let folder = scenario.copy_to(furnished());
    folder.write("lines.jsonl", format!("{LINES}{{\"title\": \"d\"}}\n"));
    let mut resumed = summary(&scenario.resume(&folder, &world).await);
    scenario.assert_paid_for_the_rest(&world);
    let added = resumed["stdout"].as_array_mut().unwrap().pop().unwrap();
    assert_eq!(added["output"]["label"], "fresh answer");
    assert_eq!(resumed, recorded("batch")["resume"]);
}

#[tokio::test]
async fn an_edited_resource_is_noticed() {
    let (scenario, world) = (named("scripts"), World::new().await);
    let scenario = Scenario { requests: &["Sum up"], ..scenario };
    let folder = scenario.copy_to(furnished());
    folder.write("terms.pdf", "%PDF-1.7\n%%EOF\n");
    assert_eq!(scenario.resume(&folder, &world).await.json()["summary"], "fresh answer");
    scenario.assert_paid_for_the_rest(&world);
}

#[tokio::test]
async fn one_that_is_torn_or_was_saved_on_windows_resumes() {
    let (scenario, world) = (named("agent_compat"), World::new().await);
    let whole = scenario.copy_to(Folder::new()).read("j");
    let from_windows = format!("\u{feff}{}", whole.replace('\n', "\r\n\r\n"));
    for text in [format!("{whole}{{\"type\":\"mod"), from_windows] {
        let folder = furnished();
        folder.write("j", text);
        scenario.assert_gave(&scenario.resume(&folder, &world).await, "resume");
        scenario.assert_paid_for_the_rest(&world);
    }
}

#[tokio::test]
async fn a_secret_stays_out_of_it_and_another_value_does_not_match() {
    let (scenario, world) = (named("secrets"), World::new().await);
    let folder = scenario.copy_to(furnished());
    scenario.resume(&folder, &world).await.exits(0);
    for secret in ["Zk9&<x>", "open & sesame", "47110815"] {
        assert!(!folder.read("j").contains(secret), "{secret}");
    }
    let mut other = offline(&folder, "secrets");
    other.args(&scenario.flags).args(["--replay", "j", "--token", "another"]);
    finish(&mut other).await.fails(1);
}

#[tokio::test]
#[ignore = "writes the journals that are missing; run it at a release"]
async fn record() {
    for scenario in scenarios::all().iter().filter(|it| !kept(it.name, "jsonl").exists()) {
        let (folder, mut last) = (furnished(), Value::Null);
        folder.write("lines.jsonl", LINES);
        for (run, &(trouble, more)) in scenario.history.iter().enumerate() {
            let world = World::numbered(run, trouble).await;
            let mut program = world.program(&folder, scenario.plan);
            program.args(&scenario.flags).args(more).args(["--journal", "j"]);
            if let Trouble::Hangs(_) = trouble {
                let mut child = program.spawn().unwrap();
                tokio::time::sleep(Duration::from_secs(3)).await;
                child.kill().await.unwrap();
            } else {
                last = summary(&finish(&mut program).await);
            }
        }
        fs::write(kept(scenario.name, "jsonl"), folder.read("j")).unwrap();

        let folder = scenario.copy_to(furnished());
        let replay = summary(&scenario.replay(&folder).await);
        let resume = summary(&scenario.resume(&folder, &World::new().await).await);
        assert!(!scenario.is_finished() || replay == last && resume == last, "{}", scenario.name);
        let outcomes = json!({ "replay": replay, "resume": resume });
        fs::write(kept(scenario.name, "json"), format!("{outcomes:#}\n")).unwrap();
    }
}
