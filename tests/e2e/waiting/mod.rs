//! Approvals, people's answers and calls that are made once.

mod approvals;
mod deferred;
mod library;
mod once;

use fml_tests::Outcome;
use serde_json::{Value, json};
use tokio::process::Command;

use crate::journal::World;
use crate::support::{Finish, plan};

impl World {
    fn waiting(&self, name: &str) -> Command {
        let mut command = plan(&self.folder, &format!("waiting/{name}"));
        command.envs(self.model.env());
        command
    }

    fn paying(&self, invoices: &Value, flags: &[&str]) -> Command {
        let mut command = self.waiting("pay");
        command.args(["--url", &self.url, "--invoices", &invoices.to_string()]).args(flags);
        command
    }

    /// With the journal `j`, and these answers.
    async fn pay(&self, invoices: &Value, answers: &[(&Value, Value)]) -> Outcome {
        self.paying(invoices, &["--journal=j"]).args(answers.iter().map(answer)).finish().await
    }

    async fn pending(&self) -> Vec<Value> {
        let outcome = self.waiting("pay").args(["--pending", "--journal=j"]).finish().await;
        outcome.exits(0).stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    fn payments(&self) -> Vec<String> {
        self.since(0).into_iter().filter(|request| request.starts_with("POST")).collect()
    }
}

fn answer((question, value): &(&Value, Value)) -> String {
    format!("--answer={}={value}", question["id"].as_str().unwrap())
}

fn invoice(number: &str, total: i64) -> Value {
    json!({ "number": number, "total": total })
}

/// Journals must open in every later release, so this file is never recorded again.
#[tokio::test]
async fn a_stored_journal_keeps_its_questions_its_payment_and_its_batch() {
    let world = World::new().await;
    world.folder.write("j", include_str!("../../journals/waiting.v2.jsonl"));
    // The address in the journal is no server of this test's.
    world.folder.write(
        "tools.json",
        r#"{"collections": {"http": {"params": {"allow_hosts": ["a.invalid"]}}}}"#,
    );
    let question = world.pending().await.remove(0);
    let invoices = json!([invoice("A", 2000), invoice("B", 3000)]);
    let mut command = world.waiting("pay");
    command.args([
        "--journal=j",
        "--deferred",
        "--model=openai/test",
        "--url=http://127.0.0.1:8431/",
    ]);
    command.arg(format!("--invoices={invoices}")).arg(answer(&(&question, json!(false))));
    assert_eq!(command.finish().await.json()["receipts"], json!([7, null]));
    assert_eq!(world.model.prompts(), ["After [7,null]"]);
}
