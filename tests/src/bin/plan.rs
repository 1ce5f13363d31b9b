//! Every test plan's program in one binary, so that they share one link. `TEST_PLAN` picks one.
//! `TEST_SUITES`, a comma list, picks plans whose tests are to run.

use std::process::ExitCode;

fn main() -> ExitCode {
    if let Ok(names) = std::env::var("TEST_SUITES") {
        let find = |name| fml_tests::plans::SUITES.iter().find(|it| it.0 == name).map(|it| it.1);
        let Some(suites) = names.split(',').map(find).collect::<Option<Vec<_>>>() else {
            eprintln!("one of {names} has no tests");
            return ExitCode::from(101);
        };
        return fml_runtime::generated::run_tests(&suites);
    }
    let chosen = std::env::var("TEST_PLAN").unwrap_or_default();
    let Some((_, start)) = fml_tests::plans::ALL.iter().find(|(name, _)| *name == chosen) else {
        eprintln!("there is no tests/plans/{chosen}.fml");
        return ExitCode::from(101);
    };
    start()
}
