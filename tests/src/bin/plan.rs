//! Every test plan's program in one binary, so that they share one link. `TEST_PLAN` picks one.

use std::process::ExitCode;

fn main() -> ExitCode {
    let chosen = std::env::var("TEST_PLAN").unwrap_or_default();
    let Some((_, start)) = fml_tests::plans::ALL.iter().find(|(name, _)| *name == chosen) else {
        eprintln!("there is no tests/plans/{chosen}.fml");
        return ExitCode::from(101);
    };
    start()
}
