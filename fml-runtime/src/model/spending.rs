//! What a runtime's requests have come to.

use std::ops::Deref;

use super::Usage;

/// Tokens and their cost. It has the fields and methods of its [`tokens`](Self::tokens) too.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Spending {
    /// Of every request that was paid for.
    pub tokens: Usage,
    /// An estimate in dollars; `None` if a model with no price was asked.
    pub cost: Option<f64>,
    /// What the answers that came from a journal would have cost, likewise.
    pub saved: Option<f64>,
}

impl Deref for Spending {
    type Target = Usage;

    fn deref(&self) -> &Usage {
        &self.tokens
    }
}
