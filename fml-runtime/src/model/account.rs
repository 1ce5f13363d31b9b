//! What one scope may spend, and has spent. It counts towards each scope around it too.

use std::sync::{Arc, Mutex};

use tokio::sync::{Semaphore, SemaphorePermit};

use super::{ModelError, ModelErrorKind, Usage};
use crate::lock;

pub(super) struct Account {
    parent: Option<Arc<Self>>,
    /// Requests in flight, if it has a limit of its own.
    places: Option<Semaphore>,
    token_budget: Option<u64>,
    usage: Mutex<Usage>,
}

impl Account {
    pub(super) fn new(
        parent: Option<Arc<Self>>,
        concurrency: Option<usize>,
        token_budget: Option<u64>,
    ) -> Self {
        let places = concurrency.map(Semaphore::new);
        Self { parent, places, token_budget, usage: Mutex::default() }
    }

    pub(super) fn usage(&self) -> Usage {
        *lock(&self.usage)
    }

    pub(super) fn charge(&self, usage: Usage) {
        self.outwards().for_each(|account| *lock(&account.usage) += usage);
    }

    /// Fails once its token budget, or one around it, is spent.
    pub(super) fn check_budget(&self) -> Result<(), ModelError> {
        for account in self.outwards() {
            let Some(budget) = account.token_budget else { continue };
            let spent = account.usage().total();
            if spent >= budget {
                // What other callers have used is not this one's business.
                let message = match std::ptr::eq(account, self) {
                    true => {
                        format!("the token budget of {budget} is spent: {spent} tokens were used")
                    }
                    false => "the token budget that this scope shares is spent".to_owned(),
                };
                let error = ModelError::new(ModelErrorKind::Budget, message);
                return Err(error.with_hint("raise --token-budget"));
            }
        }
        Ok(())
    }

    /// Waits for a place under each limit, innermost first, so that a scope which is full holds no
    /// place that others could use.
    pub(super) async fn enter(&self) -> Vec<SemaphorePermit<'_>> {
        let (mut permits, mut next) = (Vec::new(), Some(self));
        while let Some(account) = next {
            if let Some(places) = &account.places {
                // It is never closed.
                permits.extend(places.acquire().await.ok());
            }
            next = account.parent.as_deref();
        }
        permits
    }

    fn outwards(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |account| account.parent.as_deref())
    }
}
