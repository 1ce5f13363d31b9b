//! What is settled for a plan before its first request: models, tools and files.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use super::warnings::Place;
use super::{Event, EventKind, Scope, call_check, notes, question};
use crate::error::{Error, Result};
use crate::model::{HOW_TO_CHOOSE, ModelNames, Route, SessionPrefixes, ToolSpec, WITHOUT_PDFS};
use crate::outline::{CallSite, Outline, Reply, Session};
use crate::record::Address;
use crate::suggest::nearest;
use crate::tool::{Needs, OfferNeeds, Toolset};

/// Shared by the runs of one plan in one scope.
pub(crate) struct Setup {
    pub(super) outline: &'static Outline,
    /// In the order of the outline.
    pub sessions: Vec<SessionSetup>,
    pub(super) tools: Toolset,
    /// Each place in the plan is warned of once, however many runs and items reach it.
    pub(super) warned: Mutex<HashSet<Place>>,
}

#[derive(Default)]
pub(crate) struct SessionSetup {
    /// `None` if no model will be asked.
    pub(super) route: Option<Route>,
    /// The models whose answers in a journal count as this session's; `None` for any.
    pub(super) models: Option<ModelNames>,
    pub(super) openings: SessionPrefixes,
    pub tools: Arc<[ToolSpec]>,
    /// Whether the provider's own web search is asked for.
    pub search: bool,
}

impl Setup {
    /// `runs` says for each session whether it will, and `calls` are those that may be made.
    /// `within` is the path of the session that runs the plan, if one does.
    pub(crate) async fn new(
        scope: &Scope,
        outline: &'static Outline,
        within: Option<&str>,
        runs: &[bool],
        calls: &[&CallSite],
    ) -> Result<Self> {
        // The runner of tests has checked the names, and no test waits.
        let is_test = scope.settings.is_test();
        if within.is_none() && !is_test {
            warn_of_unknown_sessions(scope, outline);
        }
        if !is_test {
            question::check_journal(&scope.responder, outline, runs, calls)?;
        }
        let at = |session: &Session| Address::of(session.name, None);
        let mut sessions = Vec::with_capacity(outline.sessions.len());
        for (session, runs) in outline.sessions.iter().zip(runs) {
            sessions.push(match session.reply {
                Reply::Text | Reply::Json(_) if *runs && !session.by_person => {
                    SessionSetup::new(scope, within, session)
                        .map_err(|error| error.at(at(session)))?
                }
                _ => SessionSetup::default(),
            });
        }
        let tools = match scope.responder.is_live() {
            #[cfg(feature = "test")]
            is_live if let Some(stubbing) = scope.settings.stubbing => {
                Toolset::for_test(
                    &scope.toolbox,
                    needs(outline, &sessions, runs),
                    stubbing,
                    is_live,
                )
                .await?
            }
            true => Toolset::resolve(&scope.toolbox, needs(outline, &sessions, runs)).await?,
            false => Toolset::offline(&scope.toolbox, outline.transformers),
        };
        tools.warnings.iter().for_each(|message| warn(scope, outline, message));
        for call in calls {
            let session = call.session.and_then(|number| outline.sessions.get(number));
            let warnings = call_check::check(call, &tools).await.map_err(|error| {
                error.at_line(call.line).at(session.map(at).unwrap_or_default())
            })?;
            for warning in warnings {
                warn(scope, outline, &format!("{}:{}: {warning}", outline.file, call.line));
            }
        }
        for (number, session) in outline.sessions.iter().enumerate().filter(|(n, _)| runs[*n]) {
            sessions[number].tools =
                notes::offer(scope, within.map(|_| outline.name), session, tools.offered(number))?;
            for path in session.resources.iter().filter(|_| !scope.responder.is_replay()) {
                let check = tools.caller(SystemTime::now()).check_resource(path, false).await;
                check.map_err(|error| Error::from(error).at(at(session)))?;
            }
        }
        if within.is_none() && !is_test {
            notes::note_plan(&scope.responder, outline)?;
        }
        Ok(Self { outline, sessions, tools, warned: Mutex::default() })
    }
}

impl SessionSetup {
    fn new(scope: &Scope, within: Option<&str>, session: &Session) -> Result<Self> {
        let settings = &scope.settings;
        let own = match within {
            Some(within) => settings.choice_within(&format!("{within}/{}", session.name)),
            None => settings.session_models.get_key_value(session.name),
        };
        let chosen = own.map(|(_, names)| names).or(settings.model.as_ref()).cloned();
        if scope.responder.is_replay() {
            return Ok(Self { models: chosen, ..Self::default() });
        }
        let variable = || scope.env.get("FML_MODEL").filter(|names| !names.trim().is_empty());
        let names = (chosen.or_else(|| session.model.map(ModelNames::parse)))
            .or_else(|| Some(ModelNames::parse(&variable()?)));
        if !scope.responder.is_live() {
            return Ok(Self { models: names, ..Self::default() });
        }
        let names = names
            .ok_or_else(|| Error::configuration("no model is chosen").with_hint(HOW_TO_CHOOSE))?;
        let route = scope.client.route(&names)?;
        #[cfg(feature = "cli")]
        if scope.settings.defers {
            route.check_batches()?;
        }
        if let Some(pdf) = session.resources.iter().find(|it| it.to_lowercase().ends_with(".pdf"))
            && !route.reads_pdfs()
        {
            let error = Error::configuration(format!("{route} takes no PDF, and `{pdf}` is one"));
            return Err(error.with_hint(WITHOUT_PDFS));
        }
        let search = session.search && route.searches(!session.uses.is_empty());
        Ok(Self { route: Some(route), models: Some(names), search, ..Self::default() })
    }
}

/// An offer for each session, so that they have the same numbers.
fn needs(outline: &'static Outline, setups: &[SessionSetup], runs: &[bool]) -> Needs {
    let (mut calls, mut offers) = (Vec::new(), Vec::new());
    for ((session, setup), &runs) in outline.sessions.iter().zip(setups).zip(runs) {
        calls.extend(session.calls.iter().filter(|_| runs));
        offers.push(OfferNeeds {
            session: session.name,
            uses: if runs { session.uses } else { &[] },
            approvals: if runs { session.approvals } else { &[] },
            search: session.search && setup.route.is_some() && !setup.search,
        });
    }
    calls.extend(outline.calls);
    let Outline { requires, transformers, .. } = *outline;
    Needs { requires, calls, offers, transformers, is_complete: !runs.contains(&false) }
}

/// It is no error, since the name may be meant for another plan that the scope runs.
fn warn_of_unknown_sessions(scope: &Scope, outline: &Outline) {
    for name in scope.settings.session_models.keys() {
        let Some(others) = outline.alternatives_to(name) else { continue };
        let near = nearest(name, others.iter().map(String::as_str));
        let near = near.map(|near| format!("; did you mean `{near}`?"));
        let (plan, near) = (outline.name, near.unwrap_or_default());
        let message =
            &format!("a model is chosen for `{name}`, which is no session of {plan}{near}");
        warn(scope, outline, message);
    }
}

/// A warning from before any run.
fn warn(scope: &Scope, outline: &Outline, message: &str) {
    tracing::warn!("{message}");
    let (plan, address, kind) = (outline.name, &Address::default(), EventKind::Warning { message });
    let event = Event { plan, run: None, line: None, address, session: None, item: None, kind };
    scope.settings.listeners.iter().for_each(|listener| (listener.hear)(&event));
}
