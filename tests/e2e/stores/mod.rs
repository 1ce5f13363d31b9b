//! `--store`. Each test has a folder, or with `FML_TEST_STORES` a new database of that server.

mod command_line;
mod library;
mod serving;

use std::time::Duration;

use fml_tests::{Folder, Outcome};
use serde_json::{Value, json};
use tokio::process::{Child, Command};

use crate::journal::World;
use crate::support::{Finish, plan};

/// A [`World`] with an empty store.
pub struct Stored {
    pub world: World,
    pub store: String,
}

impl Stored {
    pub async fn new() -> Self {
        let world = World::new().await;
        Self { store: new_store(&world.folder).await, world }
    }

    fn program(&self, name: &str) -> Command {
        let mut command = plan(&self.world.folder, name);
        command.envs(self.world.model.env()).args(["--store", &self.store]);
        command
    }

    fn paying(&self, id: &str, invoices: &[(&str, i64)]) -> Command {
        let mut command = self.program("waiting/pay");
        command.args(["--run-id", id]).arg(format!("--url={}", self.world.url));
        command.args(["--invoices", &self.invoices(invoices)["invoices"].to_string()]);
        command
    }

    pub async fn pay(&self, id: &str, invoices: &[(&str, i64)], flags: &[&str]) -> Outcome {
        self.paying(id, invoices).args(flags).finish().await
    }

    /// The parameters of `waiting/pay`.
    pub fn invoices(&self, invoices: &[(&str, i64)]) -> Value {
        let invoices =
            invoices.iter().map(|(number, total)| json!({ "number": number, "total": total }));
        json!({ "url": self.world.url, "invoices": invoices.collect::<Vec<_>>() })
    }

    pub fn payments(&self) -> usize {
        self.world.since(0).iter().filter(|request| request.starts_with("POST")).count()
    }
}

pub async fn new_store(folder: &Folder) -> String {
    let Ok(server) = std::env::var("FML_TEST_STORES") else {
        return folder.path().join("store").display().to_string();
    };
    let name = format!("store_{}", fastrand::u64(..));
    let mut psql = Command::new("psql");
    psql.args(["-q", &format!("{server}/postgres"), "-c", &format!("CREATE DATABASE {name}")]);
    Outcome::from(psql.output().await.unwrap()).exits(0);
    format!("{server}/{name}")
}

pub fn lines(outcome: &Outcome) -> Vec<Value> {
    outcome.exits(0).stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

pub async fn signal(child: &Child, name: &str) {
    let id = child.id().unwrap().to_string();
    let status = Command::new("sh").args(["-c", "kill -s $0 $1", name, &id]).status().await;
    assert!(status.unwrap().success());
}

/// Fails, and does not hang, if it never holds.
pub async fn eventually(holds: impl AsyncFn() -> bool) {
    let waiting = async {
        while !holds().await {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(180), waiting).await.expect("it never happened");
}
