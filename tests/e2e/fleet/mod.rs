//! Workers on a real Temporal server. `.ci/services` builds their program and runs these.

mod batches;
mod failures;
mod history;
mod waiting;

use std::env;
use std::process::Stdio;

use fml_tests::model_server::ModelServer;
use fml_tests::{Folder, Outcome};
use serde_json::Value;
use tokio::process::{Child, Command};

use crate::stores::eventually;
use crate::support::{Finish, program};

/// A Temporal server of its own, and a store.
struct Fleet<'a> {
    folder: &'a Folder,
    store: &'a str,
    port: u16,
    server: Child,
}

fn setting(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("{name} is not set; run .ci/services"))
}

fn free_port() -> u16 {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

impl<'a> Fleet<'a> {
    async fn start(folder: &'a Folder, store: &'a str) -> Self {
        let port = free_port();
        let fleet = Self { folder, store, port, server: start_server(folder, port) };
        fleet.until_healthy().await;
        fleet
    }

    async fn restart_server(&mut self) {
        self.server.kill().await.unwrap();
        self.server = start_server(self.folder, self.port);
        self.until_healthy().await;
    }

    async fn until_healthy(&self) {
        eventually(async || self.temporal(&["workflow", "count"]).await.code == Some(0)).await;
    }

    /// Temporal's own command.
    async fn temporal(&self, words: &[&str]) -> Outcome {
        let mut command = program(self.folder, &setting("FML_TEST_TEMPORAL"));
        command
            .env("HOME", self.folder.path())
            .args(words)
            .arg(format!("--address=127.0.0.1:{}", self.port));
        command.arg("--output=json").finish().await
    }

    async fn workflow(&self, verb: &str, id: &str, flags: &[&str]) -> Value {
        self.temporal(&[&["workflow", verb, "--workflow-id", id], flags].concat()).await.json()
    }

    /// It has no store and no key.
    fn client(&self, plan: &str) -> Command {
        let mut command = program(self.folder, &setting("FML_TEST_FLEET"));
        command.env("TEST_PLAN", plan).arg(format!("--temporal=127.0.0.1:{}", self.port));
        command
    }

    /// What it prints goes with the test's own output.
    fn worker(&self, plan: &str, model: &ModelServer, flags: &[&str]) -> Child {
        let mut command = self.client(plan);
        command.envs(model.env()).args(["--worker", "--store", self.store]).args(flags);
        command.stdout(Stdio::null()).stderr(Stdio::inherit()).spawn().unwrap()
    }
}

fn start_server(folder: &Folder, port: u16) -> Child {
    let mut command = program(folder, &setting("FML_TEST_TEMPORAL"));
    command.env("HOME", folder.path()).args([
        "server",
        "start-dev",
        "--headless",
        "--ip=127.0.0.1",
    ]);
    command.args([
        "--db-filename=temporal.db",
        "--sqlite-pragma=synchronous=OFF",
        &format!("--port={port}"),
    ]);
    // So that every run that waits also continues as new.
    command.arg("--dynamic-config-value=limit.historyCount.suggestContinueAsNew=16");
    command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
}

async fn ended(child: Child) -> Outcome {
    let ending =
        tokio::time::timeout(std::time::Duration::from_secs(600), child.wait_with_output());
    ending.await.expect("the program hangs").unwrap().into()
}
