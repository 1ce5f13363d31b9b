//! Resolves `after`, refuses cycles, and puts the sessions in dependency order.

use std::collections::HashMap;

use super::Session;
use crate::check::Checker;
use crate::check::cycles::{components, is_cycle};
use crate::diagnostic::{Code, Diagnostic};
use crate::syntax::ast::Name;

/// The sessions that one comes after, directly or through others.
#[derive(Clone, Default)]
pub(in crate::check) struct Ancestors {
    bits: Vec<u64>,
    /// Whether a mistake may hide more of them, or some of what they provide.
    pub incomplete: bool,
}

impl Ancestors {
    pub fn contains(&self, session: usize) -> bool {
        self.bits.get(session / 64).is_some_and(|word| word >> (session % 64) & 1 == 1)
    }

    fn add(&mut self, session: usize, its_own: Option<&Self>) {
        self.bits.resize(self.bits.len().max(session / 64 + 1), 0);
        self.bits[session / 64] |= 1 << (session % 64);
        if let Some(more) = its_own {
            self.bits.resize(self.bits.len().max(more.bits.len()), 0);
            self.bits.iter_mut().zip(&more.bits).for_each(|(word, more)| *word |= more);
            self.incomplete |= more.incomplete;
        }
    }
}

/// Takes sessions in source order. With `some_unnamed`, an unknown name may be a broken block's.
pub(super) fn sort<'a>(
    checker: &mut Checker,
    mut sessions: Vec<Session<'a>>,
    some_unnamed: bool,
) -> (Vec<Session<'a>>, Vec<Ancestors>) {
    let edges = resolve(checker, &mut sessions, some_unnamed);
    let groups = components(&edges);
    for group in groups.iter().filter(|group| is_cycle(group, &edges)) {
        refuse_cycle(checker, &sessions, &edges, group);
        group.iter().for_each(|&member| sessions[member].incomplete = true);
    }
    let mut numbers = vec![0; sessions.len()];
    for (number, &place) in groups.iter().flatten().enumerate() {
        numbers[place] = number;
    }
    for (session, edges) in sessions.iter_mut().zip(&edges) {
        session.after = edges.iter().map(|&place| numbers[place]).collect();
        session.after.sort_unstable();
        session.after.dedup();
    }
    let mut numbered: Vec<_> = numbers.into_iter().zip(sessions).collect();
    numbered.sort_by_key(|&(number, _)| number);
    let sessions: Vec<_> = numbered.into_iter().map(|(_, session)| session).collect();

    let mut all: Vec<Ancestors> = Vec::new();
    for session in &sessions {
        let mut ancestors = Ancestors { bits: Vec::new(), incomplete: session.incomplete };
        session.after.iter().for_each(|&earlier| ancestors.add(earlier, all.get(earlier)));
        all.push(ancestors);
    }
    (sessions, all)
}

/// For each session, the places of its `after` sessions.
fn resolve(checker: &mut Checker, sessions: &mut [Session], some_unnamed: bool) -> Vec<Vec<usize>> {
    let places: HashMap<&str, usize> = sessions
        .iter()
        .enumerate()
        .map(|(place, session)| (session.name.value.as_str(), place))
        .collect();
    let mut edges = Vec::new();
    for place in 0..sessions.len() {
        let mut own = Vec::new();
        for name in &sessions[place].after_names {
            match places.get(name.value.as_str()) {
                Some(&earlier) => {
                    let session = &sessions[earlier];
                    checker.report.mention(name, || session.symbol(&checker.types, session.name));
                    own.push(earlier);
                }
                None if some_unnamed => {}
                None => unknown(checker, name, sessions, place),
            }
        }
        sessions[place].incomplete |= own.len() < sessions[place].after_names.len();
        edges.push(own);
    }
    edges
}

fn unknown(checker: &mut Checker, name: &Name, sessions: &[Session], asker: usize) {
    let message = format!("there is no session `{}`", name.value);
    let diagnostic = Diagnostic::new(Code::UnknownSession, name.span, &message);
    if let Some(session) = sessions.iter().find(|session| session.key.value == name.value) {
        let meant = &session.name.value;
        let diagnostic = checker
            .report
            .replace(diagnostic, name, meant)
            .related(session.key.span, "this is a target");
        checker.report.push(diagnostic.help(format!(
            "`after` takes a session's name, never its target: write `after=\"{meant}\"`"
        )));
    } else if name.value.contains(',') || name.value.starts_with('[') {
        checker.report.push(
            diagnostic.help("give each session an `after` of its own: `after=\"a\", after=\"b\"`"),
        );
    } else {
        let others = sessions.iter().enumerate().filter(|&(place, _)| place != asker);
        let choices =
            || others.map(|(_, session)| session.symbol(&checker.types, session.name)).collect();
        checker.report.unknown(Code::UnknownSession, name, message, "other sessions", choices);
    }
}

fn refuse_cycle(
    checker: &mut Checker,
    sessions: &[Session],
    edges: &[Vec<usize>],
    group: &[usize],
) {
    // Every member has an edge into the group, so the walk must revisit a node.
    let mut walk: Vec<usize> = Vec::new();
    let mut next = group.iter().min().copied();
    while let Some(place) = next.filter(|place| !walk.contains(place)) {
        walk.push(place);
        next = edges[place].iter().copied().find(|earlier| group.contains(earlier));
    }
    let cycle: Vec<&Session> = walk
        .iter()
        .skip_while(|&&place| Some(place) != next)
        .map(|&place| &sessions[place])
        .collect();
    let mut links =
        cycle.iter().zip(cycle.iter().cycle().skip(1)).filter_map(|(session, earlier)| {
            let link = session.after_names.iter().find(|name| name.value == earlier.name.value)?;
            Some((link.span, format!("`{}` waits for `{}`", session.name.value, link.value)))
        });
    let Some((span, first)) = links.next() else { return };
    let related: Vec<_> = links.take(20).collect();
    let chain: Vec<&str> =
        [first.as_str()].into_iter().chain(related.iter().map(|link| link.1.as_str())).collect();
    let message = format!("a cycle of `after` can never start: {}", chain.join(", "));
    let diagnostic =
        Diagnostic::new(Code::Cycle, span, message).help("remove one `after` of the cycle");
    checker.report.push(Diagnostic { related, ..diagnostic });
}
