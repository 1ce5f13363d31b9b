//! Where in a run something happens.

use std::borrow::Cow;
use std::fmt;

use serde::{Deserialize, Serialize};

/// The path from a plan's top level, outermost first. It is empty at the top level, and has one
/// more segment for each session, of the plan or of one that it runs, on the way.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Address(pub Vec<Segment>);

/// A session, and which run of its body.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Segment {
    pub session: Cow<'static, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub item: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub round: Option<u32>,
}

impl Address {
    /// A session of the outermost plan, or an item of one.
    pub(crate) fn of(session: impl Into<Cow<'static, str>>, item: Option<usize>) -> Self {
        Self(vec![Segment { session: session.into(), item, round: None }])
    }

    pub(crate) fn is_top(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether a session's name and an item say all of it.
    pub(crate) fn is_flat(&self) -> bool {
        matches!(self.0[..], [] | [Segment { round: None, .. }])
    }

    /// The sessions alone, as in `findings/read`; `None` at the top level.
    pub(crate) fn sessions(&self) -> Option<Cow<'_, str>> {
        let names = self.0.iter().map(|segment| Cow::Borrowed(&*segment.session));
        names.reduce(|outer, inner| format!("{outer}/{inner}").into())
    }

    /// The item of the innermost session.
    pub(crate) fn item(&self) -> Option<usize> {
        self.0.last()?.item
    }
}

/// As in `findings[2]/read`, or with `#` as in "session `findings`, item 2, session `read`".
impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_top() {
            return f.write_str("top level");
        }
        let is_prose = f.alternate();
        for (depth, Segment { session, item, round }) in self.0.iter().enumerate() {
            if is_prose {
                write!(f, "{}session `{session}`", if depth > 0 { ", " } else { "" })?;
                item.iter().try_for_each(|item| write!(f, ", item {item}"))?;
                round.iter().try_for_each(|round| write!(f, ", round {round}"))?;
            } else {
                write!(f, "{}{session}", if depth > 0 { "/" } else { "" })?;
                item.iter().try_for_each(|item| write!(f, "[{item}]"))?;
                round.iter().try_for_each(|round| write!(f, "(round {round})"))?;
            }
        }
        Ok(())
    }
}
