//! Triages the inboxes of several teams at once, with a plan that is compiled into the program.
//!
//! `cargo run -p fml-example -- --dry-run` needs no model. Without the flag, set `FML_MODEL`.

use std::error::Error;

use fml_runtime::Runtime;

fml_macros::include_fml!("plans/triage.fml");

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let dry_run = std::env::args().any(|argument| argument == "--dry-run");
    let runtime = Runtime::builder().dry_run(dry_run).build()?;
    for report in reports(&runtime, &["billing", "shipping"]).await? {
        println!("{report}");
    }
    Ok(())
}

/// The runs share the runtime's connections and its limit on requests in flight.
async fn reports(runtime: &Runtime, teams: &[&'static str]) -> Result<Vec<String>, Box<dyn Error>> {
    let spawn = |&team: &&'static str| {
        let runtime = runtime.clone();
        tokio::spawn(async move { triage::run(&runtime, triage::Params::new(team)).await })
    };
    let runs: Vec<_> = teams.iter().map(spawn).collect();
    let mut reports = Vec::new();
    for (team, run) in teams.iter().zip(runs) {
        reports.push(report(team, &run.await??));
    }
    Ok(reports)
}

fn report(team: &str, output: &triage::Output) -> String {
    let mut lines = vec![format!("{team}: {}", output.digest.summary)];
    lines.extend(output.classify.iter().map(|ticket| match ticket.urgency {
        triage::ClassifyUrgency::High => format!("  ! {}", ticket.title),
        triage::ClassifyUrgency::Low => format!("    {}", ticket.title),
    }));
    // A session with an `expect` may be skipped, so its output is an `Option`.
    if let Some(escalate) = &output.escalate {
        lines.push(format!("  paged: {}", escalate.page));
    }
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn each_team_gets_a_report_with_its_urgent_tickets_paged() {
        let runtime = Runtime::builder().dry_run(true).build().unwrap();
        let reports = reports(&runtime, &["billing", "shipping"]).await.unwrap();
        assert!(reports[0].starts_with("billing: ") && reports[1].starts_with("shipping: "));
        assert!(reports[0].contains("\n  ! ") && reports[0].contains("\n  paged: "), "{reports:?}");
    }
}
