//! A call that must be approved, or that may be made only once.

use std::time::SystemTime;

use serde_json::{Value, json};

use super::question::{Asker, ask};
use super::sequence::{Deadline, before};
use super::{Receipt, Site, fingerprint, journaled};
use crate::error::{Error, ErrorKind, Result, Severity};
use crate::journal::{Ledger, Sharers, hash, timestamp};
use crate::record::payload::CallRequest;
use crate::record::{self, EffectKind, Pending, PendingKind};
use crate::tool::{Output, ReadyCall, Shown};

const DECLINED: &str = "A person declined this call, so it was not made.";

/// What stands between a call and its tool.
#[derive(Default)]
pub(super) struct Guard {
    pub needs_approval: bool,
    pub once: Option<Value>,
}

pub(super) struct GuardedCall<'a> {
    pub ledger: &'a Ledger,
    pub site: Site<'a>,
    /// As it was written.
    pub name: &'a str,
    pub call: ReadyCall,
    pub guard: Guard,
    pub sharers: Sharers,
    /// The schema of its result, if that has a type.
    pub expected: Option<&'a Value>,
    pub deadline: Option<Deadline>,
}

/// What the journal knows of a `once` key.
enum History {
    Done(Output),
    /// It may be sent, after this many times before.
    Sendable(u32),
}

impl Guard {
    pub(super) fn is_open(&self) -> bool {
        !self.needs_approval && self.once.is_none()
    }

    /// The hash of its key.
    pub(super) fn key(&self) -> Option<String> {
        self.once.as_ref().map(|key| hash(&fingerprint::canonical(key)))
    }
}

impl GuardedCall<'_> {
    pub(super) async fn make(self, receipt: &mut Receipt) -> Result<Output> {
        let (tools, ReadyCall { tool, arguments }) = (self.site.tools(), &self.call);
        let key = self.guard.key().map(|key| hash(&(tool.to_string(), key)));
        let history = key.as_deref().map_or(Ok(History::Sendable(0)), |key| self.history(key))?;
        let output = match history {
            History::Done(output) => output,
            History::Sendable(_) if !self.is_approved(key.as_deref(), receipt)? => {
                let shown = Some(Shown { text: DECLINED.to_owned(), images: Vec::new() });
                return Ok(Output { value: Value::Null, shown });
            }
            History::Sendable(sent) => {
                let sending = before(self.deadline, tools.send(tool, self.name, arguments.clone()));
                match &key {
                    Some(key) => self.send_once(key, sent, sending).await?,
                    None => sending.await?,
                }
            }
        };
        before(self.deadline, tools.finish(tool, self.name, output)).await
    }

    fn is_approved(&self, key: Option<&str>, receipt: &mut Receipt) -> Result<bool> {
        if !self.guard.needs_approval {
            return Ok(true);
        }
        let question = self.question(PendingKind::Approval, json!({ "type": "boolean" }));
        let (id, answer) = ask(self.ledger, self.site, question, Asker::Owner(self.sharers, key))?;
        receipt.ticket = Some(id);
        Ok(answer == true)
    }

    fn history(&self, key: &str) -> Result<History> {
        let Some((sent, latest)) = self.ledger.journal.once(key)? else {
            return Ok(History::Sendable(0));
        };
        if !latest.hash.is_empty() && latest.hash != self.arguments_hash() {
            return Err(self.conflict(&latest));
        }
        let outcome = (latest.kind == EffectKind::Outcome)
            .then(|| journaled::restore(&latest, &self.site.run.secrets));
        match outcome.flatten().and_then(|it| serde_json::from_value(it.ok()?).ok()) {
            Some(output) => Ok(History::Done(output)),
            None => self.ask_outcome(key, sent, None),
        }
    }

    async fn send_once(
        &self,
        key: &str,
        sent: u32,
        sending: impl Future<Output = Result<Output>>,
    ) -> Result<Output> {
        self.note(key, None)?;
        self.ledger.journal.sync()?;
        match sending.await {
            Ok(output) => self.note(key, Some(&output)).map(|()| output),
            // The run ends as the tool asks, and the next one asks what came of the call.
            Err(error) if error.failure().severity == Some(Severity::Run) => Err(error),
            // The question is new, so it has no answer yet.
            Err(error) => Err(self.ask_outcome(key, sent + 1, Some(&error)).err().unwrap_or(error)),
        }
    }

    fn ask_outcome(&self, key: &str, sent: u32, error: Option<&Error>) -> Result<History> {
        let expected = self.expected.filter(|_| !self.site.tools().reshapes(&self.call.tool));
        let question = self.question(PendingKind::Outcome, outcome_schema(expected));
        let question = Pending { error: error.map(|it| it.message().to_owned()), ..question };
        let (_, mut answer) = ask(self.ledger, self.site, question, Asker::Key(key, sent))?;
        let Some(result) = answer.get_mut("result") else { return Ok(History::Sendable(sent)) };
        let output = Output::from(result.take());
        self.note(key, Some(&output)).map(|()| History::Done(output))
    }

    fn question(&self, kind: PendingKind, schema: Value) -> Pending {
        let (tool, arguments) = (self.call.tool.to_string(), self.call.arguments.clone());
        Pending { tool: Some(tool), arguments: Some(arguments), ..Pending::new(kind, schema) }
    }

    /// Writes the outcome, or with none the intent.
    fn note(&self, key: &str, output: Option<&Output>) -> Result<()> {
        let (site, secrets) = (self.site, &self.site.run.secrets);
        let (name, arguments) = (self.call.tool.to_string().into(), self.masked_arguments());
        let request =
            CallRequest { name, arguments: std::borrow::Cow::Owned(arguments), ..<_>::default() };
        let (result, unmasked) = output.map(|it| journaled::store(it, secrets)).unwrap_or_default();
        let entry = record::Effect {
            kind: if output.is_some() { EffectKind::Outcome } else { EffectKind::Intent },
            line: site.run.line(),
            at: site.address(),
            hash: self.arguments_hash(),
            started: Some(timestamp(SystemTime::now())),
            once: Some(key.to_owned()),
            request: journaled::raw(&request),
            result,
            unmasked,
            ..record::Effect::default()
        };
        self.ledger.record(entry).map(drop)
    }

    fn conflict(&self, earlier: &record::Effect) -> Error {
        let CallRequest { arguments: then, .. } = earlier.request().unwrap_or_default();
        let (name, key) = (self.name, self.guard.once.as_ref().unwrap_or(&Value::Null));
        let message = format!(
            "`{name}` has been called for the `once` key {key}, with other arguments\n  then: {then}\n  now:  {}",
            self.call.arguments
        );
        Error::new(ErrorKind::Tool, message)
            .with_hint("if this is another call, give it another key")
    }

    fn arguments_hash(&self) -> String {
        let mut arguments = self.call.arguments.clone();
        arguments.sort_all_objects();
        hash(&arguments)
    }

    fn masked_arguments(&self) -> Value {
        let mut arguments = self.call.arguments.clone();
        self.site.run.secrets.mask_json(&mut arguments);
        arguments
    }
}

fn outcome_schema(result: Option<&Value>) -> Value {
    let mut result = result.cloned().unwrap_or_else(|| json!({}));
    let definitions = result.as_object_mut().and_then(|schema| schema.shift_remove("$defs"));
    let done = json!({
        "type": "object",
        "properties": { "result": result },
        "required": ["result"],
        "additionalProperties": false,
    });
    let mut schema = json!({ "anyOf": [{ "type": "string", "enum": ["retry"] }, done] });
    if let Some(definitions) = definitions {
        schema["$defs"] = definitions;
    }
    schema
}
