//! What is settled for a plan before its first request: models, tools, schemas and files.

use std::sync::Arc;
use std::time::SystemTime;

use super::Shared;
use super::given::Given;
use crate::effect;
use crate::error::{Error, Result};
use crate::model::{HOW_TO_CHOOSE, ReplySchema, Route, ToolSpec, WITHOUT_PDFS};
use crate::plan::Signature;
use crate::plan::outline::{Reply, Session};
use crate::schema::{document, remove_extensions};
use crate::tool::{Need, PlanTools};

/// Shared by the runs of one plan on one runtime.
pub(crate) struct Setup {
    /// In the order of the outline.
    pub sessions: Vec<SessionSetup>,
    pub tools: PlanTools,
    pub given: Arc<Given>,
}

#[derive(Default)]
pub(crate) struct SessionSetup {
    /// `None` if no model will be asked.
    pub route: Option<Route>,
    /// The models whose answers in a journal count as this session's; `None` for any.
    pub models: Option<String>,
    pub schema: Option<Arc<ReplySchema>>,
    pub tools: Arc<[ToolSpec]>,
    /// Whether the provider's own web search is asked for.
    pub search: bool,
}

impl Setup {
    pub(super) async fn new(runtime: &Shared, plan: &'static Signature) -> Result<Self> {
        let outline = plan.outline;
        let given = runtime.choices.given.as_ref().map(|given| Given::check(plan, given));
        let given = given.transpose()?.unwrap_or_default();
        let runs = |number| !given.covers(number);

        let mut sessions = Vec::with_capacity(outline.sessions.len());
        let mut needs = Vec::with_capacity(outline.sessions.len());
        for (number, session) in outline.sessions.iter().enumerate() {
            let setup = match session.reply {
                Reply::Text | Reply::Json(_) if runs(number) => {
                    SessionSetup::new(runtime, session)?
                }
                _ => SessionSetup::default(),
            };
            needs.push(match session.search && setup.route.is_some() && !setup.search {
                _ if !runs(number) => Need::Nothing,
                true => Need::NamedAndSearch,
                false => Need::Named,
            });
            sessions.push(setup);
        }
        let tools = match runtime.mode.is_live() {
            true => runtime.toolbox.prepare(outline, &needs).await?,
            false => runtime.toolbox.offline(outline),
        };
        for (number, session) in outline.sessions.iter().enumerate().filter(|(n, _)| runs(*n)) {
            sessions[number].tools = effect::offer(&runtime.mode, session, tools.offered(number))?;
            for path in session.resources.iter().filter(|_| !runtime.mode.is_replay()) {
                let check = tools.for_run(SystemTime::now()).check_resource(path, false).await;
                check.map_err(|error| Error::from(error).within(session.name, None))?;
            }
        }
        effect::note_plan(&runtime.mode, outline)?;
        Ok(Self { sessions, tools, given: Arc::new(given) })
    }
}

impl SessionSetup {
    fn new(runtime: &Shared, session: &Session) -> Result<Self> {
        let mut setup = Self::default();
        if let Reply::Json(make) = session.reply {
            let mut schema = document(make);
            remove_extensions(&mut schema);
            setup.schema = Some(Arc::new(ReplySchema::new(schema)));
        }
        let choices = &runtime.choices;
        setup.models = choices.session_models.get(session.name).or(choices.model.as_ref()).cloned();
        if !runtime.mode.is_live() {
            return Ok(setup);
        }
        let names = (setup.models.or_else(|| session.model.map(str::to_owned)))
            .or_else(|| runtime.env.get("FML_MODEL").filter(|names| !names.trim().is_empty()))
            .ok_or_else(|| Error::configuration("no model is chosen").with_hint(HOW_TO_CHOOSE));
        let route = names.and_then(|names| Ok(runtime.client.route(&names)?));
        let route = route.map_err(|error| error.within(session.name, None))?;
        if let Some(pdf) = session.resources.iter().find(|it| it.to_lowercase().ends_with(".pdf"))
            && !route.reads_pdfs()
        {
            let error = Error::configuration(format!("{route} takes no PDF, and `{pdf}` is one"));
            return Err(error.with_hint(WITHOUT_PDFS).within(session.name, None));
        }
        setup.search = session.search && route.searches(!session.uses.is_empty());
        (setup.models, setup.route) = (Some(route.to_string()), Some(route));
        Ok(setup)
    }
}
