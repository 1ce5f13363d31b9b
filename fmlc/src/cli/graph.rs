//! `fmlc graph`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::{Args, ValueEnum};
use fmlc::check::Analysis;
use fmlc::plan_file::PlanFile;

use crate::graph;
use crate::output;

/// Print a plan's sessions and their order as a diagram
#[derive(Args)]
pub struct Graph {
    /// The plan to draw
    plan: PathBuf,
    /// The diagram's language
    #[arg(long, value_enum, default_value_t = Format::Mermaid)]
    format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// A Mermaid flowchart
    Mermaid,
    /// For Graphviz
    Dot,
}

impl Graph {
    pub fn execute(self) -> Result<ExitCode> {
        let file = PlanFile::read(&self.plan)?;
        let Analysis { diagnostics, project, sources, .. } = file.check();
        let graph = project.map(|project| graph::Graph::new(&sources, &project));
        output::diagnostics(&file, &diagnostics);
        let Some(graph) = graph else {
            bail!("`{}` has {}", file.path.display(), output::tally(&diagnostics));
        };
        output::print(match self.format {
            Format::Mermaid => graph.mermaid(),
            Format::Dot => graph.dot(),
        })?;
        Ok(ExitCode::SUCCESS)
    }
}
