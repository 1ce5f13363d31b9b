//! A journal that is a log of a store.

use std::sync::Arc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::line::encode;
use super::memory::MemoryBacking;
use super::{Journal, Mode, hash};
use crate::error::{Error, ErrorKind, Result};
use crate::record::stored::{Opening, RUN_PREFIX, SLICE_INFIX};
use crate::record::{Entry, HEADER};
use crate::store::{Lease, Storage, Writer};

/// In bytes.
const MAX_ID: usize = 255;

/// Which journal of a store.
#[derive(Clone)]
pub(crate) struct Place {
    pub storage: Storage,
    /// The run's id.
    pub id: String,
    pub log: String,
}

/// What a journal has of its store while it is the writer.
pub(super) struct Link {
    place: Place,
    writer: Arc<Writer>,
}

impl Place {
    /// The store is given only a hash of the id.
    pub(crate) fn of_run(storage: &Storage, id: &str) -> Result<Self> {
        check_run_id(id)?;
        let log = format!("{RUN_PREFIX}{}", hash(&id));
        Ok(Self { storage: storage.clone(), id: id.to_owned(), log })
    }

    /// A batch on workers has a journal for each slice of its lines.
    #[cfg_attr(not(feature = "temporal"), allow(dead_code))]
    pub(crate) fn of_slice(&self, number: usize) -> Self {
        Self { log: format!("{}{SLICE_INFIX}{number:04}", self.log), ..self.clone() }
    }

    /// As it is now, to be read only; `None` if there is none.
    #[cfg(feature = "cli")]
    pub(crate) async fn read(&self) -> Result<Option<Journal>> {
        let parts = self.storage.read(&self.log, 0..u64::MAX).await;
        (!parts.is_empty()).then(|| self.load(&parts, None, false)).transpose()
    }

    /// Its parts as they are now, unless they are damaged or of a newer version.
    #[cfg(feature = "temporal")]
    pub(crate) async fn read_checked_parts(&self) -> Result<Vec<Vec<u8>>> {
        let parts = self.storage.read(&self.log, 0..u64::MAX).await;
        self.load(&parts, None, false).map(|_| parts)
    }

    /// Becomes its one writer; `None` if another still is after `max_wait`. A run that `continues`
    /// takes up one that waited.
    pub(crate) async fn open(
        &self,
        continues: bool,
        max_wait: Duration,
    ) -> Result<Option<Journal>> {
        let Some(lease) = Lease::take(&self.storage, &self.log, max_wait).await else {
            return Ok(None);
        };
        let parts = self.storage.read(&self.log, 0..u64::MAX).await;
        let opening = Opening { id: self.id.clone(), writer: lease.holder.clone(), continues };
        let header = if parts.is_empty() { HEADER.as_bytes() } else { &[] };
        let preamble = [header, &encode(&Entry::Open(opening)).unwrap_or_default()].concat();
        let writer = Arc::new(Writer::start(lease, parts.len() as u64, preamble));
        self.load(&parts, Some(writer), continues).map(Some)
    }

    /// The same, waiting only for as long as a writer that has died can keep others out.
    pub(crate) async fn open_or_refuse(&self) -> Result<Journal> {
        self.open(false, self.storage.max_wait).await?.ok_or_else(|| self.in_use())
    }

    /// The same, however long it takes.
    pub(crate) async fn open_in_turn(&self, continues: bool) -> Result<Journal> {
        self.open(continues, Duration::MAX).await?.ok_or_else(|| self.in_use())
    }

    pub(crate) fn in_use(&self) -> Error {
        Error::new(ErrorKind::Journal, format!("the run `{}` is in use by another writer", self.id))
            .with_hint("wait for that one to end, or give this run another id")
    }

    fn load(
        &self,
        parts: &[Vec<u8>],
        writer: Option<Arc<Writer>>,
        continues: bool,
    ) -> Result<Journal> {
        let name = format!("the run `{}`", self.id);
        let mode = if writer.is_some() { Mode::Record } else { Mode::Replay };
        let backing = MemoryBacking::new(name.clone(), parts.concat(), writer.clone());
        let mut journal = Journal::load(name, Box::new(backing), mode)?;
        if continues {
            journal.loaded = crate::lock(&journal.state).index.last_start;
        }
        Ok(Journal { link: writer.map(|writer| Link { place: self.clone(), writer }), ..journal })
    }
}

pub(crate) fn check_run_id(id: &str) -> Result<()> {
    match id.trim().is_empty() || id.len() > MAX_ID || id.contains(char::is_control) {
        true => Err(Error::new(
            ErrorKind::Parameters,
            format!("a run's id must be 1 to {MAX_ID} bytes of text, with no control characters"),
        )),
        false => Ok(()),
    }
}

/// For a journal that is not in a store, these do nothing.
impl Journal {
    /// Waits until the store has every entry.
    pub(crate) async fn commit(&self) -> Result<()> {
        match &self.link {
            Some(link) if !Box::pin(link.writer.commit()).await => Err(self.taken_over()),
            _ => Ok(()),
        }
    }

    /// The same, and fails if another writer may have begun. It comes before anything that costs.
    pub(crate) async fn confirm(&self) -> Result<()> {
        match &self.link {
            Some(link) if !Box::pin(link.writer.confirm()).await => Err(self.taken_over()),
            _ => Ok(()),
        }
    }

    /// Writes what is left, and lets another writer in.
    pub(crate) async fn close(&self) {
        if let Some(link) = &self.link {
            link.writer.close().await;
        }
    }

    /// Cancels `stop` when another writer has taken the journal.
    pub(crate) fn cancel_when_lost(&self, stop: CancellationToken) {
        self.link.iter().for_each(|link| link.writer.cancel_when_lost(stop.clone()));
    }

    /// The journal that all runs of a plan share for a `once` key, as soon as none of them is using it.
    pub(crate) async fn of_key(&self, plan: &str, key: &str) -> Result<Option<Self>> {
        let Some(Link { place, .. }) = &self.link else { return Ok(None) };
        let place = Place { log: format!("once-{}", hash(&(plan, key))), ..place.clone() };
        place.open_in_turn(false).await.map(Some)
    }

    fn taken_over(&self) -> Error {
        let message = format!("{} has been taken over by another writer, or removed", self.name);
        Error::new(ErrorKind::Journal, message)
    }
}

#[cfg(feature = "cli")]
impl Journal {
    /// What the run was last asked for.
    pub(crate) fn request(&self) -> Result<Option<crate::record::stored::RunRequest>> {
        match self.entry(|index| index.request)? {
            Some(Entry::Request(request)) => Ok(Some(request)),
            _ => Ok(None),
        }
    }

    /// How it ended, unless a writer has come since.
    #[cfg(feature = "serve")]
    pub(crate) fn end(&self) -> Result<Option<crate::record::stored::RunEnd>> {
        match self.entry(|index| index.end)? {
            Some(Entry::End(end)) => Ok(Some(end)),
            _ => Ok(None),
        }
    }
}
