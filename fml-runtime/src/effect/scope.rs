//! What one caller's runs have in common: keys, models, limits, listeners and who answers.

use std::sync::Arc;

use indexmap::IndexMap;
use tokio_util::sync::CancellationToken;

use super::Listener;
use crate::env::Env;
use crate::error::Audience;
use crate::journal::{Journal, Mode};
use crate::model::{Client, Generation, ModelNames};
use crate::secret::Secrets;
use crate::tool::Toolbox;

pub(crate) struct Scope {
    pub settings: Settings,
    pub env: Env,
    /// Those in `env`, which every run masks as it does its secrets.
    pub keys: Secrets,
    pub client: Client,
    pub toolbox: Toolbox,
    pub responder: Responder,
    /// Once it is cancelled nothing new starts, here or in a scope within.
    pub stop: CancellationToken,
}

/// The settings that runs read.
#[derive(Clone)]
pub(crate) struct Settings {
    pub model: Option<ModelNames>,
    pub session_models: IndexMap<String, ModelNames>,
    pub max_tokens: Option<u32>,
    pub generation: Generation,
    pub reasks: u32,
    /// Whether model requests go through batch APIs.
    #[cfg(feature = "cli")]
    pub defers: bool,
    pub listeners: Vec<Listener>,
    pub audience: Audience,
    /// Present if its runs are a test's.
    #[cfg(feature = "test")]
    pub stubbing: Option<crate::tool::Stubbing>,
}

/// Who answers a scope's effects.
#[derive(Clone)]
pub(crate) enum Responder {
    Live,
    Dry,
    /// The journal, and then the world unless it is a replay.
    Journal {
        journal: Arc<Journal>,
        /// Whether the calls that can be repeated are.
        refresh: bool,
    },
}

impl Settings {
    pub(super) fn is_test(&self) -> bool {
        #[cfg(feature = "test")]
        return self.stubbing.is_some();
        #[cfg(not(feature = "test"))]
        false
    }

    /// The model that is chosen for the session at this path, or else for the nearest around it.
    pub(crate) fn choice_within(&self, path: &str) -> Option<(&String, &ModelNames)> {
        let mut outwards = std::iter::successors(Some(path), |it| Some(it.rsplit_once('/')?.0));
        outwards.find_map(|path| self.session_models.get_key_value(path))
    }
}

impl Responder {
    /// Whether models and tools may be reached.
    pub(super) fn is_live(&self) -> bool {
        !matches!(self, Self::Dry) && !self.is_replay()
    }

    pub(super) fn is_replay(&self) -> bool {
        self.journal().is_some_and(|journal| journal.mode == Mode::Replay)
    }

    pub(crate) fn journal(&self) -> Option<&Arc<Journal>> {
        if let Self::Journal { journal, .. } = self { Some(journal) } else { None }
    }
}

#[cfg(feature = "cli")]
impl Scope {
    /// Waits until the disk has all of the journal.
    pub(crate) fn sync(&self) -> crate::error::Result<()> {
        self.responder.journal().map_or(Ok(()), |journal| journal.sync())
    }

    /// Whether it helps to know a batch's lines before any begins.
    pub(crate) fn expects_lines(&self) -> bool {
        self.responder.journal().is_some_and(|it| crate::journal::Batch::has_earlier_lines(it))
    }

    /// Says that a line with these parameters is to come.
    pub(crate) fn expect_line(
        &self,
        batch: &crate::journal::Batch,
        schema: &serde_json::Value,
        params: &serde_json::Value,
    ) {
        if let Some(journal) = self.responder.journal() {
            batch.expect(journal, super::fingerprint::of_params(schema, params));
        }
    }
}
