//! Collects diagnostics, and builds the ones that every part of the checker needs.

use std::collections::{HashMap, HashSet};

use super::index::{Index, Symbol};
use crate::diagnostic::{Code, Diagnostic, nearest};
use crate::syntax::Span;
use crate::syntax::ast::Name;

/// Past this many diagnostics, finding near misses would take time quadratic in the plan.
const MAX_SUGGESTIONS: usize = 500;

pub(super) struct Report<'a> {
    source: &'a str,
    pub diagnostics: Vec<Diagnostic>,
    /// Kept only for an editor.
    pub index: Option<Index>,
    /// Text that one diagnostic has already explained.
    explained: Option<Span>,
}

impl<'a> Report<'a> {
    pub fn new(source: &'a str, diagnostics: Vec<Diagnostic>, index: Option<Index>) -> Self {
        Self { source, diagnostics, index, explained: None }
    }

    pub fn text(&self, span: Span) -> &'a str {
        self.source.get(span.start..span.end).unwrap_or_default()
    }

    /// The source from here to the end.
    pub fn rest(&self, start: usize) -> &'a str {
        self.source.get(start..).unwrap_or_default()
    }

    /// The source of `span` in backticks, or "this value" if it is too long to quote.
    pub fn quote(&self, span: Span) -> String {
        let text = self.text(span).trim();
        if text.is_empty() || text.len() > 60 || text.contains('\n') {
            return "this value".into();
        }
        format!("`{text}`")
    }

    pub fn push(&mut self, diagnostic: Diagnostic) {
        let start = diagnostic.span.start;
        if !self.explained.is_some_and(|span| span.start < start && start < span.end) {
            self.diagnostics.push(diagnostic);
        }
    }

    pub fn add(
        &mut self,
        code: Code,
        span: Span,
        message: impl Into<String>,
        help: impl Into<String>,
    ) {
        self.push(Diagnostic::new(code, span, message).help(help));
    }

    /// Reports this, and nothing more about the rest of its span.
    pub fn push_final(&mut self, diagnostic: Diagnostic) {
        let span = diagnostic.span;
        self.push(diagnostic);
        self.explained = Some(span);
    }

    pub fn duplicate(&mut self, what: &str, first: Span, second: Span, help: &str) {
        let diagnostic = Diagnostic::new(Code::Duplicate, second, format!("{what} is given twice"));
        self.push(diagnostic.related(first, "first given here").help(help));
    }

    /// Takes back the diagnostics with this code at these places.
    pub fn retract(&mut self, code: Code, places: &[Span]) {
        self.diagnostics.retain(|it| it.code != code || !places.contains(&it.span));
    }

    /// The items whose key no earlier one has; the others are reported.
    pub fn distinct<'i, T>(&mut self, items: &'i [T], key: impl Fn(&T) -> &Name) -> Vec<&'i T> {
        let mut seen = HashMap::new();
        let mut is_first = |name: &'i Name| match seen.insert(&name.value, name.span) {
            Some(first) => {
                self.duplicate(&format!("`{}`", name.value), first, name.span, "remove one");
                false
            }
            None => true,
        };
        items.iter().filter(|item| is_first(key(item))).collect()
    }

    /// Whether it is still worth looking for what a name may have meant.
    pub fn suggests(&self) -> bool {
        self.diagnostics.len() < MAX_SUGGESTIONS
    }

    /// Reports a key that `owner` does not take.
    pub fn unknown_key(&mut self, key: &Name, owner: &str, keys: &[&str]) {
        let message = format!("{owner} takes no `{}`", key.value);
        self.unknown(Code::BadArgument, key, message, "choices", || {
            Symbol::keywords(keys.iter().copied())
        });
    }

    /// Reports a name that is none of `choices`, with the near miss and the real ones.
    pub fn unknown(
        &mut self,
        code: Code,
        name: &Name,
        message: String,
        plural: &str,
        choices: impl FnOnce() -> Vec<Symbol>,
    ) {
        let choices = self.suggests().then(choices);
        self.unknown_among(Diagnostic::new(code, name.span, message), name, plural, choices);
    }

    /// Not generic, so that it is compiled once.
    fn unknown_among(
        &mut self,
        mut diagnostic: Diagnostic,
        name: &Name,
        plural: &str,
        choices: Option<Vec<Symbol>>,
    ) {
        if let Some(choices) = choices {
            let names = || choices.iter().map(|choice| choice.name.as_str());
            diagnostic = match nearest(&name.value, names()) {
                Some(near) => {
                    self.replace(diagnostic, name, near).help(format!("did you mean `{near}`?"))
                }
                None if choices.is_empty() => {
                    diagnostic.help(format!("there are no {plural} here"))
                }
                None => diagnostic.help(format!("the {plural} are {}", listing(names()))),
            };
            self.unresolved(name, || choices);
        }
        self.push(diagnostic);
    }

    /// Adds the edit that puts `replacement` in place of the name, inside any quotes.
    pub fn replace(&self, diagnostic: Diagnostic, name: &Name, replacement: &str) -> Diagnostic {
        match self.bare(name) {
            Some(span) => diagnostic.fix(span, replacement),
            None => diagnostic,
        }
    }

    /// Where the name stands without its quotes or sigil, if it is written with no escape.
    fn bare(&self, name: &Name) -> Option<Span> {
        let text = self.text(name.span);
        let is_whole_word = |&at: &usize| {
            !text[..at].ends_with(char::is_alphanumeric)
                && !text[at + name.value.len()..].starts_with(char::is_alphanumeric)
        };
        let mut places = text.rmatch_indices(&name.value).map(|(at, _)| at);
        let start = name.span.start + places.find(is_whole_word)?;
        Some(Span::new(start, start + name.value.len()))
    }

    pub fn mention(&mut self, name: &Name, symbol: impl FnOnce() -> Symbol) {
        let span = self.index.as_ref().and_then(|_| self.bare(name));
        if let (Some(index), Some(span)) = (&mut self.index, span) {
            index.mentions.push((span, symbol()));
        }
    }

    pub fn unresolved(&mut self, name: &Name, choices: impl FnOnce() -> Vec<Symbol>) {
        if let Some(index) = &mut self.index {
            index.unresolved.push((name.span, choices()));
        }
    }

    /// The state that `roll_back` returns to.
    pub fn checkpoint(&self) -> [usize; 3] {
        let (mentions, unresolved) =
            self.index.as_ref().map_or((0, 0), |it| (it.mentions.len(), it.unresolved.len()));
        [self.diagnostics.len(), mentions, unresolved]
    }

    /// Drops what was recorded about `text` since the checkpoint, so that it can be checked again.
    pub fn roll_back(&mut self, [diagnostics, mentions, unresolved]: [usize; 3], text: Span) {
        fn remove<T>(all: &mut Vec<T>, from: usize, unwanted: impl Fn(&T) -> bool) {
            all.extract_if(from.min(all.len()).., |it| unwanted(it)).for_each(drop);
        }
        let inside = |span: Span| text.to(span) == text;
        // A limit and an implied parameter are reported only once.
        remove(&mut self.diagnostics, diagnostics, |it| {
            inside(it.span) && !matches!(it.code, Code::TooLarge | Code::UndeclaredParameter)
        });
        if let Some(index) = &mut self.index {
            remove(&mut index.mentions, mentions, |it| inside(it.0));
            remove(&mut index.unresolved, unresolved, |it| inside(it.0));
        }
    }

    /// The diagnostics in source order. Text that is checked more than once is reported once.
    pub fn finish(mut self) -> (Vec<Diagnostic>, Index) {
        let mut seen = HashSet::new();
        self.diagnostics.retain(|it| seen.insert((it.span, it.message.clone())));
        self.diagnostics.sort_by_key(|diagnostic| diagnostic.span.start);
        (self.diagnostics, self.index.unwrap_or_default())
    }
}

/// Names in backticks, as many as a line of help can take.
pub(super) fn listing<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let mut names = names.into_iter();
    let shown: Vec<String> = names.by_ref().take(20).map(|name| format!("`{name}`")).collect();
    match names.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
