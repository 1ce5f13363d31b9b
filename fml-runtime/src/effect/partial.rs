//! Publishing the answer of a `@stream` session as it grows.

use std::convert::Infallible;
use std::time::Duration;

use serde_json::Value;
use tokio::time::Instant;

use super::{EventKind, Site};
use crate::model::{PartialReader, Request, TextSink, Unfinished};
use crate::secret::Secrets;

/// So that no second holds more than 20, counting the whole answer, which does not wait.
const INTERVAL: Duration = Duration::from_millis(53);
/// A long answer or a slow listener gets fewer, so that they take at most this part of the time.
const TIME_SHARE: u32 = 10;

/// For one conversation.
pub(super) struct Publisher {
    latest: Option<Value>,
    next_turn: Instant,
}

impl Publisher {
    /// `None` unless the session streams and someone listens.
    pub(super) fn new(site: Site<'_>) -> Option<Box<Self>> {
        let is_wanted = site.outline().is_some_and(|it| it.stream) && site.tells_partials();
        is_wanted.then(|| Box::new(Self { latest: None, next_turn: Instant::now() }))
    }

    /// Publishes what comes into the sink, until it is dropped.
    pub(super) async fn follow(
        &mut self,
        site: Site<'_>,
        request: &Request,
        sink: &TextSink,
    ) -> Infallible {
        let mut reader = PartialReader::new(request);
        loop {
            sink.grown().await;
            if Instant::now() < self.next_turn {
                tokio::time::sleep_until(self.next_turn).await;
            }
            let began = Instant::now();
            let is_news =
                sink.read(|draft| reader.read(draft)).is_some_and(|it| self.publish(site, it));
            let rest = began.elapsed().saturating_mul(TIME_SHARE);
            // The first to show is not held back by those that had nothing to show.
            self.next_turn = began
                + if is_news || rest > INTERVAL / 10 { rest.max(INTERVAL) } else { Duration::ZERO };
        }
    }

    /// False if there was nothing new in it.
    pub(super) fn publish(
        &mut self,
        site: Site<'_>,
        Unfinished { mut value, ends_in_text }: Unfinished,
    ) -> bool {
        let secrets = &site.run.secrets;
        if !secrets.is_empty() && !hide(&mut value, ends_in_text, secrets)
            || self.latest.as_ref() == Some(&value)
        {
            return false;
        }
        site.emit(EventKind::Partial { value: self.latest.insert(value) });
        true
    }
}

/// Masks secrets, and says whether the value may be shown. A number that is one is left out, since
/// a marker would not have its type.
fn hide(value: &mut Value, is_open: bool, secrets: &Secrets) -> bool {
    match value {
        Value::String(text) => {
            *text = secrets.mask(if is_open { secrets.settled(text) } else { text }).into_owned();
        }
        Value::Number(number) => return !secrets.occur_in(&number.to_string()),
        Value::Array(items) => {
            let mut left = items.len();
            items.retain_mut(|item| {
                left -= 1;
                hide(item, is_open && left == 0, secrets)
            });
        }
        Value::Object(fields) => {
            let mut left = fields.len();
            fields.retain(|name, field| {
                left -= 1;
                !secrets.occur_in(name) && hide(field, is_open && left == 0, secrets)
            });
        }
        Value::Null | Value::Bool(_) => {}
    }
    true
}
