//! A plan that is ready to run in one scope, with every plan that it runs.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use serde_json::Value;

use super::Signature;
use super::given::Given;
use super::inner::secrets_known_at_start;
use crate::effect::{Scope, Setup};
use crate::error::Result;
use crate::outline::{CallSite, Outline};
use crate::secret::Secrets;

pub(crate) struct Prepared {
    pub(super) setup: Arc<Setup>,
    pub(super) given: Arc<Given>,
    /// By the number of the session, and that of the `run` in it.
    pub(super) inner: HashMap<(Option<usize>, usize), Arc<Self>>,
    /// Whether it, or any plan inside it, does.
    pub(super) reads_clock: bool,
    /// Those that inner plans take from variables and defaults. Only the outermost has any.
    pub(crate) secrets: Secrets,
}

/// Prepares each plan once, however many paths lead to it, unless they choose other models.
struct Preparer<'a> {
    scope: &'a Scope,
    known: HashMap<(usize, Choices), Arc<Prepared>>,
    secrets: Secrets,
}

/// What decides the models at a path.
#[derive(PartialEq, Eq, Hash)]
enum Choices {
    /// Something inside has a model chosen for it.
    Path(String),
    /// All inside have the model that is chosen for this session around them, if any is.
    Inherited(Option<String>),
}

impl Prepared {
    pub(crate) async fn new(
        scope: &Scope,
        plan: &'static Signature,
        given: Option<&Value>,
    ) -> Result<Arc<Self>> {
        let given = given.map(|given| Given::check(plan, given)).transpose()?.unwrap_or_default();
        let mut preparer = Preparer { scope, known: HashMap::new(), secrets: Secrets::default() };
        let prepared = preparer.prepare(plan.outline, None, given).await?;
        Ok(Arc::new(Self { secrets: preparer.secrets, ..prepared }))
    }
}

impl Preparer<'_> {
    fn prepare<'p>(
        &'p mut self,
        outline: &'static Outline,
        within: Option<&'p str>,
        given: Given,
    ) -> BoxFuture<'p, Result<Prepared>> {
        Box::pin(async move {
            let (mut inner, mut reads_clock) = (HashMap::new(), outline.reads_clock);
            let runs: Vec<_> = (0..outline.sessions.len()).map(|it| !given.covers(it)).collect();
            let statements: Vec<_> = outline.inner_plans().collect();
            for (place, name, statement) in statements {
                if given.replaces(place.0, statement.output) {
                    continue;
                }
                let path = within.map_or_else(|| name.to_owned(), |it| format!("{it}/{name}"));
                let plan = statement.plan.outline();
                let prepared = match secrets_known_at_start(statement, &self.scope.env) {
                    Ok(secrets) => {
                        self.secrets.extend(&secrets);
                        self.prepare_once(plan, path).await
                    }
                    Err(error) => Err(error),
                };
                let prepared = prepared.map_err(|error| error.inside(name, plan.file))?;
                reads_clock |= prepared.reads_clock;
                inner.insert(place, prepared);
            }
            let is_made = |call: &&CallSite| !given.replaces(call.session, call.output);
            let calls: Vec<_> = outline.call_sites.iter().filter(is_made).collect();
            let setup = Arc::new(Setup::new(self.scope, outline, within, &runs, &calls).await?);
            let (given, secrets) = (Arc::new(given), Secrets::default());
            Ok(Prepared { setup, given, inner, reads_clock, secrets })
        })
    }

    async fn prepare_once(
        &mut self,
        plan: &'static Outline,
        path: String,
    ) -> Result<Arc<Prepared>> {
        let settings = &self.scope.settings;
        let is_inside =
            |name: &String| name.strip_prefix(&path).is_some_and(|it| it.starts_with('/'));
        let choices = match settings.session_models.keys().any(is_inside) {
            true => Choices::Path(path.clone()),
            false => Choices::Inherited(settings.choice_within(&path).map(|it| it.0.clone())),
        };
        let key = (std::ptr::from_ref(plan).addr(), choices);
        if let Some(known) = self.known.get(&key) {
            return Ok(Arc::clone(known));
        }
        let prepared = Arc::new(self.prepare(plan, Some(&path), Given::default()).await?);
        self.known.insert(key, Arc::clone(&prepared));
        Ok(prepared)
    }
}
