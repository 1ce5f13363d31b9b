//! Every plan's program in one binary, so that they share one link. `TEST_PLAN` picks one.

use std::process::ExitCode;

type Start = fn() -> ExitCode;

include!(concat!(env!("OUT_DIR"), "/programs.rs"));

fn main() -> ExitCode {
    let chosen = std::env::var("TEST_PLAN").unwrap_or_default();
    let Some((_, start)) = PROGRAMS.iter().find(|(name, _)| *name == chosen) else {
        eprintln!("there is no program `{chosen}`");
        return ExitCode::from(101);
    };
    start()
}
