//! From a builder's settings to a scope.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use super::builder::Own;
use super::{Builder, Runtime, Shared};
use crate::effect::{Responder, Scope};
use crate::env::{ANSWER_TOKEN_VARIABLE, Env, SEAL_KEY_VARIABLE, SERVE_TOKEN_VARIABLE};
use crate::error::{Error, Result};
use crate::journal::{Journal, Mode};
use crate::model::{self, Client, credential_variables};
use crate::secret::Secrets;
use crate::tool::{ToolSettings, Toolbox};

pub(super) fn build(Builder { inherited, mut own, parent }: Builder) -> Result<Runtime> {
    let (timeout, retries, settings) = (inherited.timeout, inherited.retries, &inherited.settings);
    if own.concurrency == Some(0)
        || timeout.is_some_and(|it| it.is_zero())
        || settings.max_tokens == Some(0)
    {
        return Err(Error::configuration("concurrency, timeout and max_tokens must be above 0"));
    }
    let rates = inherited.prices.iter().flat_map(|price| [price.input, price.output]);
    if !rates.chain(own.budgets.dollars).all(|dollars| dollars.is_finite() && dollars >= 0.0) {
        return Err(Error::configuration("a price and max_cost must be numbers, and not below 0"));
    }
    if settings.generation.temperature.is_some_and(|it| !(0.0..=2.0).contains(&it)) {
        return Err(Error::configuration("the temperature must be from 0 to 2"));
    }
    let parent = parent.as_ref().map(|parent| &*parent.0.scope);
    let env = env(parent, own.is_isolated, std::mem::take(&mut own.variables))?;
    let responder = responder(inherited.dry_run, &own)?;
    let Own { concurrency, budgets, models, functions, .. } = own;
    let limits = model::Settings { concurrency, timeout, retries, budgets };
    let tools = ToolSettings {
        file: inherited.tools_file.clone(),
        functions,
        resources: inherited.resources.clone(),
        env: env.clone(),
        context: inherited.context.clone(),
        timeout: timeout.unwrap_or(model::DEFAULT_TIMEOUT),
    };
    let scope = Arc::new(Scope {
        settings: settings.clone(),
        client: Client::new(
            limits,
            env.clone(),
            models,
            inherited.prices.clone(),
            parent.map(|it| &it.client),
        ),
        toolbox: Toolbox::new(tools, parent.map(|it| &it.toolbox)),
        stop: parent.map(|it| it.stop.child_token()).unwrap_or_default(),
        keys: keys(&env),
        env,
        responder,
    });
    // Requests that wait for a place have passed the journal's own check already.
    scope.responder.journal().inspect(|journal| journal.cancel_when_lost(scope.stop.clone()));
    Ok(Runtime(Arc::new(Shared { scope, inherited, plans: Default::default() })))
}

fn env(parent: Option<&Scope>, is_isolated: bool, mut own: HashMap<String, String>) -> Result<Env> {
    let outer = match (parent, is_isolated) {
        (None, false) => Env::with_file(Path::new(".env")).map_err(Error::configuration)?,
        (None, true) => Env::default(),
        (Some(parent), false) => parent.env.clone(),
        (Some(parent), true) => parent.env.isolated(),
    };
    // A key goes only to the address that it was given for.
    for (address, key) in credential_variables() {
        let new = own.get(address).cloned().or_else(|| outer.get(address));
        if parent.is_some_and(|parent| parent.env.get(address) != new) {
            own.entry(key.to_owned()).or_default();
        }
    }
    Ok(outer.with_overrides(own))
}

/// A stand-in such as `not-needed` is left out: an entry that holds a marker opens only with its value.
fn keys(env: &Env) -> Secrets {
    let is_real =
        |key: &String| key.len() >= 20 || key.len() >= 8 && key.contains(char::is_numeric);
    let (mut keys, mut seen) = (Secrets::default(), HashSet::new());
    let own = [SERVE_TOKEN_VARIABLE, ANSWER_TOKEN_VARIABLE, SEAL_KEY_VARIABLE, "TEMPORAL_API_KEY"];
    for name in credential_variables().map(|(_, key)| key).chain(own) {
        if let Some(key) = env.get(name).filter(|key| is_real(key) && seen.insert(key.clone())) {
            let key = key.trim();
            keys.add(name, &model::bearer_token(key).unwrap_or(key).into());
        }
    }
    keys
}

fn responder(dry_run: bool, own @ Own { journal, refresh, .. }: &Own) -> Result<Responder> {
    if let Some(opened) = &own.opened {
        return match dry_run || journal.is_some() {
            true => Err(Error::configuration("a run in a store cannot be dry, or have a file too")),
            false => Ok(Responder::Journal { journal: Arc::clone(opened), refresh: *refresh }),
        };
    }
    match (dry_run, journal) {
        (true, Some(_)) => Err(Error::configuration("a dry run cannot have a journal")),
        (_, None | Some((_, Mode::Replay))) if *refresh => {
            Err(Error::configuration("only a journal that is recorded can be refreshed"))
        }
        (true, None) => Ok(Responder::Dry),
        #[cfg(feature = "cli")]
        (false, None) if own.remembers => {
            Ok(Responder::Journal { journal: Arc::new(Journal::in_memory()?), refresh: false })
        }
        (false, None) => Ok(Responder::Live),
        (false, Some((file, mode))) => {
            let journal = Arc::new(Journal::open(file, *mode)?);
            Ok(Responder::Journal { journal, refresh: *refresh })
        }
    }
}
