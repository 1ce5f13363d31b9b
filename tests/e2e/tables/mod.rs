//! Tables in and out, files as parameters, and what a run costs.

mod batch;
mod caching;
mod cost;
mod example;
mod files;
mod reading;

use fml_tests::Folder;
use fml_tests::model_server::ModelServer;
use tokio::process::Command;

/// The program of `plans/tables/{name}.fml`, with `server` as its model.
fn program(folder: &Folder, name: &str, server: &ModelServer) -> Command {
    let mut command = crate::support::plan(folder, &format!("tables/{name}"));
    command.envs(server.env());
    command
}
