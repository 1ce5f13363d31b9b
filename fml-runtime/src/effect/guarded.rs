//! A call that must be approved, or that may be made only once.

use std::time::SystemTime;

use serde_json::{Value, json};

use super::question::{Asker, ask};
use super::sequence::{Deadline, before};
use super::{Receipt, Site, fingerprint, journaled};
use crate::error::{Error, ErrorKind, Result, Severity};
use crate::journal::{Journal, Ledger, Sharers, hash, timestamp};
use crate::record::payload::CallRequest;
use crate::record::{self, EffectKind, Entry, Pending, PendingKind};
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

/// A `once` key, which covers the tool too.
struct Key {
    hash: String,
    /// In a store, where every run of the plan notes its use.
    shared: Option<Journal>,
}

/// What is known of a `once` key.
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
        let key = self.key().await?;
        let output = self.send(key.as_ref(), receipt).await;
        if let Some(shared) = key.and_then(|key| key.shared) {
            shared.close().await;
        }
        let Some(output) = output? else {
            let shown = Some(Shown { text: DECLINED.to_owned(), images: Vec::new() });
            return Ok(Output { value: Value::Null, shown });
        };
        let finishing = self.site.tools().finish(&self.call.tool, self.name, output);
        let finished = before(self.deadline, finishing).await;
        if finished.is_err() && self.guard.once.is_none() {
            // The tool has acted, so its approval must not serve the next run.
            let (line, at, ticket) =
                (self.site.run.line(), self.site.address(), receipt.ticket.clone());
            let kind = EffectKind::Outcome;
            self.ledger.record(record::Effect { kind, line, at, ticket, ..<_>::default() })?;
        }
        finished
    }

    /// In a store, this waits for any other run that is making the call.
    async fn key(&self) -> Result<Option<Key>> {
        let Some(key) = self.guard.key() else { return Ok(None) };
        let (run, hash) = (self.site.run, hash(&(self.call.tool.to_string(), key)));
        let plan = run.outer.plan.unwrap_or(run.outline.name);
        let opening = before(self.deadline, self.ledger.journal.of_key(plan, &hash));
        let shared =
            run.stop.run_until_cancelled(opening).await.ok_or_else(Error::interrupted)??;
        Ok(Some(Key { hash, shared }))
    }

    /// `None` if it is declined.
    async fn send(&self, key: Option<&Key>, receipt: &mut Receipt) -> Result<Option<Output>> {
        let sent = match key.map_or(Ok(History::Sendable(0)), |key| self.history(key))? {
            History::Done(output) => return Ok(Some(output)),
            History::Sendable(sent) => sent,
        };
        if !self.is_approved(key.map(|key| key.hash.as_str()), receipt)? {
            return Ok(None);
        }
        let (tools, ReadyCall { tool, arguments }) = (self.site.tools(), &self.call);
        let sending = before(self.deadline, tools.send(tool, self.name, arguments.clone()));
        match key {
            Some(key) => self.send_once(key, sent, sending).await.map(Some),
            None => sending.await.map(Some),
        }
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

    fn history(&self, key: &Key) -> Result<History> {
        let journal = key.shared.as_ref().unwrap_or(&self.ledger.journal);
        let Some((sent, latest)) = journal.once(&key.hash)? else {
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
        key: &Key,
        sent: u32,
        sending: impl Future<Output = Result<Output>>,
    ) -> Result<Output> {
        // A writer that has been replaced must not leave an intent that another run would ask about.
        self.ledger.journal.confirm().await?;
        self.note(key, None)?;
        self.ledger.journal.sync()?;
        for journal in key.shared.iter().chain([&*self.ledger.journal]) {
            journal.confirm().await?;
        }
        match sending.await {
            Ok(output) => self.note(key, Some(&output)).map(|()| output),
            // The run ends as the tool asks, and the next one asks what came of the call.
            Err(error) if error.failure().severity == Some(Severity::Run) => Err(error),
            // The question is new, so it has no answer yet.
            Err(error) => Err(self.ask_outcome(key, sent + 1, Some(&error)).err().unwrap_or(error)),
        }
    }

    fn ask_outcome(&self, key: &Key, sent: u32, error: Option<&Error>) -> Result<History> {
        let expected = self.expected.filter(|_| !self.site.tools().reshapes(&self.call.tool));
        let question = self.question(PendingKind::Outcome, outcome_schema(expected));
        let question = Pending { error: error.map(|it| it.message().to_owned()), ..question };
        let (_, mut answer) = ask(self.ledger, self.site, question, Asker::Key(&key.hash, sent))?;
        let Some(result) = answer.get_mut("result") else { return Ok(History::Sendable(sent)) };
        let output = Output::from(result.take());
        self.note(key, Some(&output)).map(|()| History::Done(output))
    }

    fn question(&self, kind: PendingKind, schema: Value) -> Pending {
        let (tool, arguments) = (self.call.tool.to_string(), self.call.arguments.clone());
        Pending { tool: Some(tool), arguments: Some(arguments), ..Pending::new(kind, schema) }
    }

    /// Writes the outcome, or with none the intent.
    fn note(&self, key: &Key, output: Option<&Output>) -> Result<()> {
        let (site, secrets) = (self.site, &self.site.run.secrets);
        let (name, arguments) = (self.call.tool.to_string().into(), self.masked_arguments());
        let request =
            CallRequest { name, arguments: std::borrow::Cow::Owned(arguments), ..<_>::default() };
        let (result, unmasked) = output.map(|it| journaled::store(it, secrets)).unwrap_or_default();
        let entry = || record::Effect {
            kind: if output.is_some() { EffectKind::Outcome } else { EffectKind::Intent },
            line: site.run.line(),
            at: site.address(),
            hash: self.arguments_hash(),
            started: Some(timestamp(SystemTime::now())),
            once: Some(key.hash.clone()),
            request: journaled::raw(&request),
            result: result.clone(),
            unmasked: unmasked.clone(),
            ..record::Effect::default()
        };
        key.shared.iter().try_for_each(|shared| shared.note(&Entry::Effect(entry())))?;
        self.ledger.record(entry()).map(drop)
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
        hash(&fingerprint::in_key_order(&self.call.arguments))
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
