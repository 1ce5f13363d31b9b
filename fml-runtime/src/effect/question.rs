//! Asking a person. Until the journal has the answer, the effect's answer is "not yet".

use std::time::SystemTime;

use serde_json::{Value, json};

use super::difference::missing;
use super::{EventKind, Responder, Scope, Site, journaled};
use crate::error::{Error, ErrorKind, Result};
use crate::journal::{Journal, Ledger, Mode, Sharers, digest, hash, timestamp};
use crate::lock;
use crate::outline::{CallSite, Outline};
use crate::record::{self, Address, EffectKind, Entry, Pending, PendingKind, Wait};
use crate::schema::{Rules, conform_part, placeholder};

/// Whose question it is.
pub(super) enum Asker<'a> {
    /// Each run of a body has its own, as with a request. A `once` key tells equal ones apart.
    Owner(Sharers, Option<&'a str>),
    /// It is about the call with this key, once it has been sent so often, whoever meets it.
    Key(&'a str, u32),
}

/// The id of the question and its answer.
pub(super) fn ask(
    ledger: &Ledger,
    site: Site<'_>,
    question: Pending,
    asker: Asker<'_>,
) -> Result<(String, Value)> {
    let (journal, line, at) = (&ledger.journal, site.run.line(), site.address());
    let Pending { kind, schema, prompt, tool, arguments, .. } = &question;
    let key = if let Asker::Owner(_, key) = asker { key } else { None };
    let hash = hash(&(kind, schema, prompt, tool, arguments, key));
    let mut entry = record::Effect { kind: EffectKind::Question, line, at, hash, ..<_>::default() };
    entry.owner = Some(ledger.owner(&entry, site.elements()));
    let (id, is_new) = match asker {
        Asker::Owner(sharers, _) => match ledger.claim(&entry, sharers, &|it, _| it.ticket)? {
            Some(id) => (id, false),
            None => (journal.new_id(&entry), true),
        },
        Asker::Key(key, sent) => {
            let id = String::from(digest(&(key, sent)));
            let is_new = journal.question(&id)?.is_none();
            (id, is_new)
        }
    };
    if let Some(answer) = journal.answer_to(&id).filter(|_| !is_new) {
        return Ok((id, answer));
    }
    if journal.mode == Mode::Replay {
        return Err(missing(journal, site, &entry, &Value::Null));
    }
    let at = entry.at.clone();
    let mut question = masked(site, Pending { id: id.clone(), ..question }).asked_at(line, &at);
    if is_new {
        (entry.request, entry.ticket) = (journaled::raw(&question), Some(id.clone()));
        entry.started = Some(timestamp(SystemTime::now()));
        ledger.record(entry)?;
    } else if question.kind == PendingKind::Outcome {
        question.error = journal.question(&id)?.and_then(|first| first.error);
    }
    journal.note(&Entry::Wait(Wait { id: Some(id), line, at }))?;
    site.emit(EventKind::Waiting { pending: &question });
    lock(&site.run.pending).entry(question.id.clone()).or_insert(question);
    Err(Error::waiting())
}

fn masked(site: Site<'_>, mut question: Pending) -> Pending {
    let secrets = &site.run.secrets;
    for text in [&mut question.prompt, &mut question.error].into_iter().flatten() {
        *text = secrets.mask(text).into_owned();
    }
    question.arguments.iter_mut().for_each(|arguments| secrets.mask_json(arguments));
    question
}

impl Site<'_> {
    /// A person's answer, which fits the schema or else is text; and whether it is to be checked.
    pub(crate) fn ask_person(
        self,
        prompt: String,
        schema: Option<&Value>,
    ) -> Result<(Value, bool)> {
        if self.is_stopping() {
            return Err(Error::interrupted());
        }
        #[cfg(feature = "test")]
        if self.run.options.trial.is_some() && !matches!(self.run.scope.responder, Responder::Dry) {
            return Err(super::trial::no_person());
        }
        let schema = schema.cloned().unwrap_or_else(|| json!({ "type": "string" }));
        let Some(ledger) = &self.run.ledger else {
            return Ok((placeholder(&schema, self.outline().map_or("", |it| it.name)), false));
        };
        let question =
            Pending { prompt: Some(prompt), ..Pending::new(PendingKind::Person, schema) };
        Ok((ask(ledger, self, question, Asker::Owner(Sharers::AnyRun, None))?.1, true))
    }
}

/// Refuses a plan that would have nowhere to keep its questions or its `once` keys.
pub(super) fn check_journal(
    responder: &Responder,
    outline: &Outline,
    runs: &[bool],
    calls: &[&CallSite],
) -> Result<()> {
    let (has_journal, is_durable) = match responder {
        Responder::Dry => return Ok(()),
        Responder::Live => (false, false),
        Responder::Journal { journal, .. } => (true, journal.is_durable),
    };
    let sessions = outline.sessions.iter().zip(runs).filter(|(_, runs)| **runs);
    let asking = sessions.map(|(session, _)| session).find(|session| session.can_wait());
    let refuse = |why: &str| {
        Error::configuration(format!("{why}, which takes a journal"))
            .with_hint("name a file with --journal, or a store with --store")
    };
    match calls.iter().find(|call| call.once && !is_durable || call.approve && !has_journal) {
        Some(call) if call.once => {
            Err(refuse(&format!("`{}` is to be called only once", call.tool)).at_line(call.line))
        }
        Some(call) => {
            Err(refuse(&format!("`{}` may wait for an approval", call.tool)).at_line(call.line))
        }
        None => match asking.filter(|_| !has_journal) {
            Some(session) => {
                Err(refuse("it may wait for a person").at(Address::of(session.name, None)))
            }
            None => Ok(()),
        },
    }
}

impl Scope {
    pub(crate) fn pending(&self) -> Result<Vec<Pending>> {
        self.responder.journal().map_or(Ok(Vec::new()), |journal| journal.pending())
    }

    pub(crate) fn answer(&self, answers: Vec<(String, Value)>) -> Result<()> {
        let journal = self.responder.journal().filter(|journal| journal.mode == Mode::Record);
        let journal = journal
            .ok_or_else(|| Error::configuration("an answer needs a journal that is recorded"))?;
        add_answers(journal, answers)
    }
}

/// Journals all of these answers, or if one is wrong, none.
pub(crate) fn add_answers(journal: &Journal, mut answers: Vec<(String, Value)>) -> Result<()> {
    answers.iter_mut().try_for_each(|(id, value)| check(journal, id, value))?;
    journal.add_answers(|known| new_answers(answers, known))
}

/// Fails as [`add_answers`] would, and writes nothing.
#[cfg(feature = "temporal")]
pub(crate) fn check_answers(journal: &Journal, mut answers: Vec<(String, Value)>) -> Result<()> {
    answers.iter_mut().try_for_each(|(id, value)| check(journal, id, value))?;
    new_answers(answers, &|id| journal.answer_to(id)).map(drop)
}

fn new_answers(
    answers: Vec<(String, Value)>,
    known: &dyn Fn(&str) -> Option<Value>,
) -> Result<Vec<(String, Value)>> {
    let mut new = indexmap::IndexMap::new();
    for (id, value) in answers {
        let earlier =
            known(&id).unwrap_or_else(|| new.entry(id.clone()).or_insert(value.clone()).clone());
        if earlier != value {
            let message =
                format!("`{id}` has the answer {earlier} already, which cannot be changed");
            return Err(Error::new(ErrorKind::Parameters, message));
        }
    }
    Ok(new.into_iter().collect())
}

fn check(journal: &Journal, id: &str, answer: &mut Value) -> Result<()> {
    let refuse = |message| Error::new(ErrorKind::Parameters, message);
    let Some(Pending { schema, kind, .. }) = journal.question(id)? else {
        let message = format!("{} has no question `{id}`", journal.name);
        return Err(refuse(message).with_hint("--pending lists what is waited for"));
    };
    conform_part(&schema, &schema, "answer", answer, Rules::Input).map_err(|why| {
        let hint = match kind {
            PendingKind::Approval => "answer true or false",
            PendingKind::Person => "--pending shows its schema",
            PendingKind::Outcome => r#"answer "retry", or {"result": …} with what the call gave"#,
        };
        refuse(format!("`{id}` cannot have this answer: {why}")).with_hint(hint)
    })
}
