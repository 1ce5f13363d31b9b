//! What one scope may spend, and has spent. It counts towards each scope around it too.

use std::sync::{Arc, Mutex};

use super::queue::{Claim, FairSemaphore, Permit};
use super::{ModelError, ModelErrorKind, Spending, Usage};
use crate::lock;
use crate::record::Cost;

/// Once either is spent, nothing new starts.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Budgets {
    pub tokens: Option<u64>,
    pub dollars: Option<f64>,
}

pub(super) struct Account {
    parent: Option<Arc<Self>>,
    /// Requests in flight, if it has a limit of its own.
    places: Option<FairSemaphore>,
    budgets: Budgets,
    totals: Mutex<Totals>,
}

#[derive(Clone, Copy, Default)]
struct Totals {
    tokens: Usage,
    cost: Cost,
    saved: Cost,
}

impl Account {
    pub(super) fn new(
        parent: Option<Arc<Self>>,
        concurrency: Option<usize>,
        budgets: Budgets,
    ) -> Self {
        let places = concurrency.map(FairSemaphore::new);
        Self { parent, places, budgets, totals: Mutex::default() }
    }

    pub(super) fn spending(&self) -> Spending {
        let Totals { tokens, cost, saved } = *lock(&self.totals);
        Spending { tokens, cost: cost.dollars(), saved: saved.dollars() }
    }

    pub(super) fn charge(&self, usage: Usage, cost: Cost) {
        for account in self.outwards() {
            let mut totals = lock(&account.totals);
            totals.tokens += usage;
            totals.cost += cost;
        }
    }

    pub(super) fn note_saving(&self, saved: Cost) {
        self.outwards().for_each(|account| lock(&account.totals).saved += saved);
    }

    /// Whether what it spends counts towards a budget in dollars.
    pub(super) fn limits_cost(&self) -> bool {
        self.outwards().any(|account| account.budgets.dollars.is_some())
    }

    /// Fails once a budget of its own, or one around it, is spent.
    pub(super) fn check_budget(&self) -> Result<(), ModelError> {
        for account in self.outwards() {
            let Totals { tokens, cost, .. } = *lock(&account.totals);
            let (name, figures, hint) = match account.budgets {
                Budgets { tokens: Some(budget), .. } if tokens.total() >= budget => {
                    let figures =
                        format!("of {budget} is spent: {} tokens were used", tokens.total());
                    ("token budget", figures, "raise --token-budget")
                }
                Budgets { dollars: Some(budget), .. } if cost.known_dollars() >= budget => {
                    let figures =
                        format!("of {} is spent: the cost is {cost}", Cost::from(Some(budget)));
                    ("budget", figures, "raise --max-cost")
                }
                _ => continue,
            };
            // What other callers have used is not this one's business.
            let message = match std::ptr::eq(account, self) {
                true => format!("the {name} {figures}"),
                false => format!("the {name} that this scope shares is spent"),
            };
            return Err(ModelError::new(ModelErrorKind::Budget, message).with_hint(hint));
        }
        Ok(())
    }

    /// Whether each budget has room for this much more.
    #[cfg(feature = "cli")]
    pub(super) fn affords(&self, tokens: u64, dollars: f64) -> bool {
        self.outwards().all(|account| {
            let (totals, budgets) = (*lock(&account.totals), account.budgets);
            budgets
                .tokens
                .is_none_or(|budget| totals.tokens.total().saturating_add(tokens) <= budget)
                && budgets
                    .dollars
                    .is_none_or(|budget| totals.cost.known_dollars() + dollars <= budget)
        })
    }

    /// Waits for a place under each limit, innermost first, so that a scope which is full holds no
    /// place that others could use.
    pub(super) async fn enter(&self, claim: Claim) -> Vec<Permit<'_>> {
        let (mut permits, mut next) = (Vec::new(), Some(self));
        while let Some(account) = next {
            if let Some(places) = &account.places {
                permits.push(places.acquire(claim).await);
            }
            next = account.parent.as_deref();
        }
        permits
    }

    fn outwards(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |account| account.parent.as_deref())
    }
}
