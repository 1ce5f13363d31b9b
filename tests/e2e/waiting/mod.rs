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
