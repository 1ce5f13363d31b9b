//! The effects of a test's run: stubs answer its calls, nobody is asked, and a repeat asks anew.

use std::sync::OnceLock;
use std::time::SystemTime;

use serde_json::{Map, Value};

use super::tool::{Call, Callee};
use super::{Receipt, Responder, RunContext, Scope, Setup, Site, notes, perform};
use crate::error::{Error, ErrorKind, Result, Severity};
use crate::journal::hash;
use crate::outline::{CallSite, Outline};
use crate::schema::{Rules, conform, document};
use crate::tool::{Output, Stubs};

/// What one run has for being a test's.
pub(crate) struct Trial {
    pub stubs: Stubs,
    /// From 0.
    pub repeat: u32,
    /// The plan's `context`, once it has run.
    pub context: OnceLock<Map<String, Value>>,
    /// The first request that a replay did not have.
    pub miss: OnceLock<Error>,
}

impl Trial {
    /// Whatever a stub has a part in goes past the journal. So no real run can reuse it, and an
    /// edit to it is seen.
    pub(super) async fn call(
        &self,
        site: Site<'_>,
        mut call: Call<'_>,
        receipt: &mut Receipt,
    ) -> Result<Output> {
        if site.is_stopping() {
            return Err(Error::interrupted());
        }
        let is_dry = matches!(site.run.scope.responder, Responder::Dry);
        if let Callee::Script(code) = call.callee {
            return match self.stubs.results.get(call.name) {
                Some(result) => Ok(result.clone().into()),
                None if !is_dry && code.contains("runFunction") => call.make(site, receipt).await,
                None => perform(site, call.step, call, receipt).await,
            };
        }
        let offer = site.session.filter(|_| matches!(call.callee, Callee::Offered));
        let tool = site.tools().tool(offer, call.name).await;
        match tool {
            Some(tool) if self.stubs.of(&tool).is_some() => {
                let guard = &mut call.arguments.guard;
                guard.needs_approval = false;
                // A null key still fails the call.
                guard.once.take_if(|key| !key.is_null());
                call.make(site, receipt).await
            }
            // A model that makes up a name is told so, as ever.
            None if offer.is_some() && !self.stubs.is_live => call.make(site, receipt).await,
            _ if is_dry => perform(site, call.step, call, receipt).await,
            _ if !self.stubs.is_live => Err(self.stubs.refusal(call.name).into()),
            _ if call.arguments.guard.needs_approval => Err(cannot_wait(
                format!("`{}` needs an approval, and a test asks nobody", call.name),
                "stub it: approvals count as given for a stubbed tool",
            )),
            Some(tool) if self.hides_stubs(site) && site.tools().calls_others(&tool) => {
                call.make(site, receipt).await
            }
            _ => perform(site, call.step, call, receipt).await,
        }
    }

    /// Whether there are stubs to keep out of the journal. A replay writes nothing, and has no tools.
    fn hides_stubs(&self, site: Site<'_>) -> bool {
        !site.run.scope.responder.is_replay() && !self.stubs.results.is_empty()
    }

    /// What the result of a run that ended as waiting stands for.
    pub(crate) fn unless_missed(&self, error: Error) -> Error {
        self.miss.get().filter(|_| error.is_waiting()).cloned().unwrap_or(error)
    }
}

/// The first repeat has the hash of an ordinary run, and so can use its answers.
pub(super) fn hash_in_repeat(site: Site<'_>, request: String) -> String {
    match site.run.options.trial.as_ref().map_or(0, |trial| trial.repeat) {
        0 => request,
        repeat => hash(&(request, repeat)),
    }
}

/// A failure elsewhere may be why the recording lacks a request. So the rest of the run goes on, as
/// if this part waited, and the miss counts only if nothing else fails.
pub(super) fn postpone_miss(site: Site<'_>, miss: Error) -> Error {
    let Some(trial) = &site.run.options.trial else { return miss };
    trial.miss.get_or_init(|| site.publish(miss));
    Error::waiting()
}

pub(super) fn no_person() -> Error {
    cannot_wait(
        "a person answers this session, and a test asks nobody".to_owned(),
        "give the answer with `given { NAME = … }`",
    )
}

fn cannot_wait(message: String, hint: &str) -> Error {
    Error::new(ErrorKind::Configuration, message).with_hint(hint).with_severity(Severity::Run)
}

impl RunContext {
    /// Keeps the `context` of the plan that is under test, if this is its run.
    pub(crate) fn keep_for_test(&self, context: impl FnOnce() -> Map<String, Value>) {
        if let Some(trial) = self.options.trial.as_ref().filter(|_| self.outer.plan.is_none()) {
            trial.context.get_or_init(context);
        }
    }
}

impl Scope {
    /// Tells the journal which plan the runs from here on are of.
    pub(crate) fn note_plan(&self, outline: &Outline) -> Result<()> {
        notes::note_plan(&self.responder, outline)
    }
}

impl Setup {
    pub(crate) fn outline(&self) -> &'static Outline {
        self.outline
    }

    /// Refuses a stub that this call could not take for its result.
    pub(crate) async fn check_stub(&self, call: &CallSite, stubs: &Stubs) -> Result<()> {
        let tools = self.tools.caller(SystemTime::now());
        let Some((tool, schema)) = tools.tool(None, call.tool).await.zip(call.result) else {
            return Ok(());
        };
        let Some(stub) = stubs.of(&tool).filter(|_| !tools.reshapes(&tool)) else { return Ok(()) };
        conform(&document(schema), &mut stub.clone(), Rules::Result).map_err(|why| {
            let (tool, file, line) = (call.tool, self.outline.file, call.line);
            Error::configuration(format!(
                "the stub of `{tool}` does not fit the call at {file}:{line}: {why}"
            ))
        })
    }
}
