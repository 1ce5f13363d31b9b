//! A better tip for a flag that the command does not know, and that a plan's binary may.

use clap::builder::StyledStr;
use clap::error::{ContextKind, ContextValue, ErrorKind};

/// clap's own tip is to put `--` first, which would make the flag the name of the plan.
pub fn for_unknown_flag(mut error: clap::Error) -> clap::Error {
    let flag = match (error.kind(), error.get(ContextKind::InvalidArg)) {
        (ErrorKind::UnknownArgument, Some(ContextValue::String(flag))) => flag.clone(),
        _ => return error,
    };
    if !flag.starts_with('-') {
        return error;
    }
    error.remove(ContextKind::Suggested);
    let subcommand =
        std::env::args_os().skip(1).find(|it| !it.as_encoded_bytes().starts_with(b"-"));
    let tip = match subcommand.as_deref().and_then(|name| name.to_str()) {
        Some("run") => {
            format!("if it is for the run, put it after the plan: `fmlc run PLAN {flag}`")
        }
        _ if error.get(ContextKind::SuggestedArg).is_some() => return error,
        Some("build") => "if it is for a run, give it to the binary once that is built".to_owned(),
        _ => format!("if it is for a run, use `fmlc run PLAN {flag}`"),
    };
    error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![StyledStr::from(tip)]));
    error
}
