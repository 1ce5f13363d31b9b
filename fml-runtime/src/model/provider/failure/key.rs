//! Whether a 401 or 403 is about the key or about one request. Gateways and firewalls refuse single
//! prompts with the statuses that providers use for a bad key, and a bad key ends a whole batch.

use tokio::sync::watch;

/// Refusals in a row after which the key is blamed, whatever they say.
const MAX_REFUSALS: u32 = 20;

/// How the requests with one key have fared.
#[derive(Default)]
pub(in crate::model::provider) struct KeyRecord(watch::Sender<State>);

#[derive(Default)]
struct State {
    /// Requests are numbered from 1, as they are sent.
    sent: u64,
    /// The highest number that was accepted; 0 if the key has not worked yet.
    accepted: u64,
    in_flight: usize,
    /// Since a request was last accepted.
    refusals: u32,
}

/// A request in flight.
pub(in crate::model::provider) struct Ticket<'a> {
    record: &'a KeyRecord,
    number: u64,
}

/// What a refusal says of its cause.
#[derive(Clone, Copy)]
pub(in crate::model::provider) enum Refusal {
    /// It blames the key.
    OfKey,
    /// A 403 of the API.
    Forbidden,
    /// A 403 that is not JSON, and so comes from something in front of the API.
    Blocked,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::model::provider) enum Blame {
    Key,
    Request,
    /// A retry will tell.
    Undecided,
}

impl KeyRecord {
    pub(in crate::model::provider) fn ticket(&self) -> Ticket<'_> {
        let mut number = 0;
        self.0.send_modify(|state| {
            state.sent += 1;
            state.in_flight += 1;
            number = state.sent;
        });
        Ticket { record: self, number }
    }

    /// Waits for the requests in flight, and tells whether one of them was accepted.
    async fn another_is_accepted(&self) -> bool {
        let mut state = self.0.subscribe();
        let accepted = state.borrow().accepted;
        let is_accepted = |state: &State| state.refusals == 0 || state.accepted > accepted;
        let settled = state.wait_for(|state| is_accepted(state) || state.in_flight == 0).await;
        settled.is_ok_and(|state| is_accepted(&state))
    }
}

impl Ticket<'_> {
    pub(in crate::model::provider) fn accepted(self) {
        self.record.0.send_modify(|state| {
            state.accepted = state.accepted.max(self.number);
            state.refusals = 0;
        });
    }

    /// `refused_at` is kept between the attempts at one turn.
    pub(in crate::model::provider) async fn refused(
        self,
        refusal: Refusal,
        refused_at: &mut Option<u64>,
    ) -> Blame {
        let record = self.record;
        record.0.send_modify(|state| state.refusals = state.refusals.saturating_add(1));
        drop(self);
        let State { sent, accepted, refusals, .. } = *record.0.borrow();
        let is_suspect = match refusal {
            Refusal::OfKey if accepted == 0 => return Blame::Key,
            Refusal::OfKey => {
                return match refused_at.replace(sent) {
                    None if refusals < MAX_REFUSALS => Blame::Undecided,
                    // A request that was sent after the first refusal has been accepted.
                    Some(first) if accepted > first => Blame::Request,
                    _ => Blame::Key,
                };
            }
            Refusal::Forbidden => accepted == 0 || refusals >= MAX_REFUSALS,
            Refusal::Blocked => refusals >= MAX_REFUSALS,
        };
        if is_suspect && !record.another_is_accepted().await { Blame::Key } else { Blame::Request }
    }
}

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        self.record.0.send_modify(|state| state.in_flight -= 1);
    }
}
