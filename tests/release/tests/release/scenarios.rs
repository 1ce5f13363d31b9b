//! How each journal came to be, and what it lacks.

use crate::world::Trouble::{self, Hangs, Rambles, Rejects, Stumbles};

pub struct Scenario {
    pub name: &'static str,
    pub plan: &'static str,
    pub flags: Vec<&'static str>,
    /// The runs that wrote it, each with its further flags. One that hangs is killed.
    pub history: Vec<(Trouble, &'static [&'static str])>,
    /// A part of each request that a resumed run must make.
    pub requests: &'static [&'static str],
    /// The same for calls.
    pub calls: &'static [&'static str],
}

/// What `--batch` reads: equal lines, blank lines and one with no parameter.
pub const LINES: &str = r#"{"title": "a"}

{"title": "b"}
{"title": "a"}
{}

{"title": "a"}
{"title": "c"}
"#;

/// A part of any request: here, of one that may start afresh or ask again.
const ANY: &str = "";
const WELL: Trouble = Trouble::None;

impl Scenario {
    fn new(name: &'static str, plan: &'static str, flags: &[&'static str], end: Trouble) -> Self {
        let (flags, history) = (flags.to_vec(), vec![(end, &[][..])]);
        Self { name, plan, flags, history, requests: &[], calls: &[] }
    }

    fn lacking(self, requests: &'static [&'static str], calls: &'static [&'static str]) -> Self {
        Self { requests, calls, ..self }
    }

    pub fn is_finished(&self) -> bool {
        self.requests.is_empty() && self.calls.is_empty()
    }
}

pub fn all() -> Vec<Scenario> {
    let agent = |name, model, end| {
        Scenario::new(name, "agent", &["--customer", "Ada", "--model", model], end)
    };
    let fan_out =
        |name, end| Scenario::new(name, "fan_out", &["--items", r#"["a","b","a","c","a"]"#], end);
    let batch = |name, end| Scenario::new(name, "ticket", &["--batch", "lines.jsonl"], end);
    let login = ["--login", r#"{"word": " Zk9 open & sesame ", "pin": 47110815}"#];
    vec![
        agent("agent_anthropic", "anthropic/test", WELL),
        agent("agent_compat", "openai-compat/test", WELL),
        agent("agent_gemini", "gemini/gemini-3-test", WELL),
        agent("agent_ollama", "ollama/test", WELL),
        agent("agent_openai", "openai/test", WELL),
        agent("agent_killed", "anthropic/test", Hangs("Advise."))
            .lacking(&["Advise.", "Write to the customer"], &[]),
        Scenario::new("scripts", "scripts", &[], WELL),
        Scenario::new("scripts_killed", "scripts", &[], Hangs(r#""C""#))
            .lacking(&["Sum up"], &[r#"order {"sku":"C"}"#, "broken", "stock", "rate"]),
        Scenario::new("secrets", "secrets", &login, WELL),
        fan_out("equal_items", WELL),
        fan_out("reasked", Stumbles("Item a.")),
        fan_out("skipped_item", Rejects("Extra y.")).lacking(&["Extra y."], &[]),
        fan_out("failed_request", Rejects("Sum of")).lacking(&["Sum of"], &[]),
        fan_out("failed_call", Rejects("echo")).lacking(&["Sum of"], &["echo"]),
        fan_out("killed", Hangs("Item c."))
            .lacking(&["Item c.", "Extra x.", "Extra y.", "Sum of"], &["echo"]),
        Scenario::new("invalid_answers", "fan_out", &["--items", "b"], Rambles("Item b."))
            .lacking(&[ANY, "Extra x.", "Extra y.", "Sum of"], &["echo"]),
        Scenario {
            history: vec![
                (Hangs("Item c."), &[]),
                (Rejects("Sum of"), &[]),
                (WELL, &[]),
                (WELL, &["--ending", "!"]),
                (WELL, &[]),
            ],
            ..fan_out("resumed", WELL)
        },
        batch("batch", WELL),
        batch("batch_failed", Rejects("Label b.")).lacking(&["Label b.", "Repeat fresh"], &[]),
        Scenario {
            history: vec![(Hangs("Label b."), &[]), (WELL, &[]), (WELL, &[])],
            ..batch("batch_resumed", WELL)
        },
    ]
}
