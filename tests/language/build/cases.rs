//! Puts all the templates and expressions in one plan, and notes where each went.

use std::error::Error;
use std::fs;
use std::ops::Range;

use fmlc::plan_file::{Disk, PlanFile};
use serde_json::{Value, json};

use crate::{generator, program};

const FILES: [&str; 4] =
    ["templates.jsonl", "templates.own.jsonl", "exprs.jsonl", "exprs.own.jsonl"];

/// rustc is quickest with neither very many functions nor very long ones.
const CASES_IN_A_SESSION: usize = 12;

pub struct Suite {
    pub plan: String,
    /// The cases, each with what it was `refused` for, or its `session` and its `place` in that.
    pub manifest: Value,
}

pub fn suite(is_typed: bool, seeds: Range<u64>) -> Result<Suite, Box<dyn Error>> {
    let mut cases: Vec<Value> = Vec::new();
    for file in FILES {
        for line in fs::read_to_string(format!("cases/{file}"))?.lines() {
            cases.push(serde_json::from_str(line)?);
        }
    }
    cases.extend(seeds.flat_map(generator::cases));
    let scope = scope(is_typed)?;
    let (mut sessions, mut shared) = (vec![Vec::new()], 0);
    for case in &mut cases {
        let value = value(case);
        let bytes = format!("{scope}{}", session(0, &[&value])).into();
        if let Err(errors) =
            program(&PlanFile { path: "case.fml".into(), bytes, disk: Disk::default() })
        {
            case["refused"] = errors.into();
            continue;
        }
        // A case that fails would take the others of its session with it.
        let is_alone = case.get("error").is_some();
        let mut number = shared;
        if is_alone || sessions[shared].len() == CASES_IN_A_SESSION {
            number = sessions.len();
            sessions.push(Vec::new());
            shared = if is_alone { shared } else { number };
        }
        (case["session"], case["place"]) = (json!(number), json!(sessions[number].len()));
        sessions[number].push(value);
    }
    let sessions = sessions.iter().enumerate().map(|(number, values)| session(number, values));
    Ok(Suite { plan: scope + &sessions.collect::<String>(), manifest: cases.into() })
}

fn scope(is_typed: bool) -> Result<String, Box<dyn Error>> {
    let declare = |line: &str| match line.split_once("type=") {
        Some((start, _)) if !is_typed => format!("{start}type=any)\n"),
        _ => format!("{line}\n"),
    };
    let scope: String = fs::read_to_string("cases/scope.fml")?.lines().map(declare).collect();
    Ok(scope + "parameter(\"session\", type=int)\n")
}

/// The case as the value of a `set`.
fn value(case: &Value) -> String {
    match case["expr"].as_str() {
        Some(expr) => format!("$({expr}\n)"),
        None => case["template"].to_string(),
    }
}

/// A session that runs only when it is asked for, and puts its values in the output.
fn session(number: usize, values: &[impl AsRef<str>]) -> String {
    let values: Vec<&str> = values.iter().map(AsRef::as_ref).collect();
    format!(
        "session(\"cases{number}\", expect=\"params.session == {number}\") {{\n\
         set values = [\n{}\n]\n\
         call(\"echo\") -> context:results{number} {{ values = $(vars.values) }}\n}}\n",
        values.join(",\n")
    )
}
