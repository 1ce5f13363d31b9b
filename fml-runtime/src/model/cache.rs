//! Which part of a request is worth writing to a provider's prompt cache.
//!
//! A write costs more than plain input, and can be read only once the request that makes it is
//! under way. So the first requests of a session are compared, the end of what they share is
//! marked, and one goes ahead of the others.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::time::Instant;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::{Message, Part, Request, size};
use crate::lock;

/// No provider caches less.
const MIN_TOKENS: usize = 1024;
/// How long the first request waits to be compared with others.
const GATHERING: Duration = Duration::from_millis(25);
/// By now the first request's prompt has been read, though its reply may be far from whole.
const HEAD_START: Duration = Duration::from_secs(10);
/// The shortest life of a cache entry.
const LIFETIME: Duration = Duration::from_secs(300);
/// A longer line may be divided at a space.
const LONG_LINE: usize = 256;
const MAX_GROUPS: usize = 256;

/// What other requests start with too. It stays the same for a whole conversation.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Caching {
    /// Whether that includes the system text.
    pub(super) system: bool,
    /// Where in the first message it ends.
    pub(super) end: Option<Breakpoint>,
    /// Its hash.
    pub(super) key: Option<u64>,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Breakpoint {
    /// Among the parts that are not blank.
    pub(super) part: usize,
    /// In bytes of its text; `None` for its end.
    pub(super) offset: Option<usize>,
}

/// A place where a shared start could end.
#[derive(Clone, Copy)]
struct Boundary {
    /// `None` ahead of the messages.
    at: Option<Breakpoint>,
    /// Of all that comes before it.
    hash: u64,
    tokens: usize,
}

/// Which requests may start as a given one does.
#[derive(Clone, Copy)]
pub(crate) struct Peers {
    /// Those of its session under this key, such as the items of one run.
    pub group: Option<u64>,
    /// Whether others may have its system text.
    pub share_system: bool,
}

/// The starts of one session's conversations.
#[derive(Default)]
pub(crate) struct SessionPrefixes(Mutex<VecDeque<(u64, Arc<Mutex<Group>>)>>);

struct Group {
    /// What all members have in common.
    shared: Vec<Boundary>,
    members: usize,
    gathered: Instant,
    last_used: Instant,
    /// Cancelled once the request that went ahead is over.
    written: Option<CancellationToken>,
}

impl SessionPrefixes {
    /// Settles the request's [`Caching`], and waits until there is something to read. The request
    /// that is to write it is given a guard, to be dropped with its answer.
    pub(crate) async fn join(&self, request: &Request, peers: Peers) -> Option<DropGuard> {
        // A model's reasoning is bound to the layout of its first turn. The estimate may be half.
        if request.messages.len() > 1 || request.estimated_tokens() < MIN_TOKENS as u64 / 2 {
            return None;
        }
        let system = peers.share_system || request.may_call_tools();
        let alone = Caching { system, ..Caching::default() };
        let Some(key) = peers.group else { return request.caching.set(alone).ok().and(None) };
        let group = self.enter(key, boundaries(request));
        let gathered = lock(&group).gathered;
        tokio::time::sleep_until(gathered).await;

        let written = {
            let mut group = lock(&group);
            let last = group.shared.last().copied().filter(|_| group.members > 1);
            let Some(last) = last.filter(|last| last.tokens >= MIN_TOKENS / 2) else {
                return request.caching.set(alone).ok().and(None);
            };
            request.caching.get_or_init(|| Caching {
                system: true,
                end: last.at,
                key: Some(last.hash),
            });
            match &group.written {
                _ if last.tokens < MIN_TOKENS => return None,
                Some(written) => written.clone(),
                None => {
                    return Some(
                        group.written.insert(CancellationToken::new()).clone().drop_guard(),
                    );
                }
            }
        };
        if tokio::time::timeout(HEAD_START, written.cancelled()).await.is_err() {
            written.cancel();
        }
        None
    }

    fn enter(&self, key: u64, own: Vec<Boundary>) -> Arc<Mutex<Group>> {
        let (now, mut groups) = (Instant::now(), lock(&self.0));
        groups.retain(|(_, group)| now - lock(group).last_used < LIFETIME);
        if let Some((_, found)) = groups.iter().find(|(known, _)| *known == key) {
            let mut group = lock(found);
            let common =
                group.shared.iter().zip(&own).take_while(|(a, b)| a.hash == b.hash).count();
            group.shared.truncate(common);
            (group.members, group.last_used) = (group.members + 1, now);
            return Arc::clone(found);
        }
        let group = Group {
            shared: own,
            members: 1,
            gathered: now + GATHERING,
            last_used: now,
            written: None,
        };
        let group = Arc::new(Mutex::new(group));
        groups.truncate(MAX_GROUPS - 1);
        groups.push_front((key, Arc::clone(&group)));
        group
    }
}

/// After the system text, each part of the first message, and each line of a text.
fn boundaries(request: &Request) -> Vec<Boundary> {
    let (mut hasher, mut tokens) = (DefaultHasher::new(), size::of_preamble(request));
    request.system.hash(&mut hasher);
    let mut all = vec![Boundary { at: None, hash: hasher.finish(), tokens }];
    let Some(Message::User(parts)) = request.messages.first() else { return all };
    let is_sent = |part: &&Part| part.as_text().is_none_or(|text| !text.trim().is_empty());
    for (part, content) in parts.iter().filter(is_sent).enumerate() {
        let mut add = |hasher: &DefaultHasher, offset, tokens| {
            all.push(Boundary {
                at: Some(Breakpoint { part, offset }),
                hash: hasher.finish(),
                tokens,
            });
        };
        match content {
            Part::Pdf(file) | Part::Image(file) => (&file.name, &*file.data).hash(&mut hasher),
            Part::Text(text) => {
                // Providers refuse a block that is blank, so neither side may be.
                let (first, last) = (text.len() - text.trim_start().len(), text.trim_end().len());
                let mut start = 0;
                for (at, space) in text[..last].match_indices(['\n', ' ']) {
                    if at > first && (space == "\n" || at - start >= LONG_LINE) {
                        text[start..=at].hash(&mut hasher);
                        start = at + 1;
                        add(&hasher, Some(start), tokens + size::of_text(&text[..start]));
                    }
                }
                (&text[start..], part).hash(&mut hasher);
            }
        }
        tokens += size::of_part(content);
        add(&hasher, None, tokens);
    }
    all
}
