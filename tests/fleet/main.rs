//! Those plans' programs in one binary, with the feature `temporal`. `TEST_PLAN` picks one.

use std::process::ExitCode;

type Main = fn() -> ExitCode;

include!(concat!(env!("OUT_DIR"), "/plans.rs"));

fn main() -> ExitCode {
    let chosen = std::env::var("TEST_PLAN").unwrap_or_default();
    ALL.iter().find(|(name, _)| *name == chosen).map_or(ExitCode::from(101), |(_, main)| main())
}
