//! Completion. A placeholder name is inserted at the cursor, the block is closed if need be,
//! and the checker lists the valid names for the unresolved placeholder.

use super::cursor_context::{CursorContext, Language};
use crate::check::{Symbol, SymbolKind, analyze};
use crate::loader::Files;
use crate::on_large_stack;
use crate::syntax::Span;
use crate::syntax::plan::blocks::{KEYWORDS, STATEMENTS, TEST_STATEMENTS};
use crate::syntax::plan::{Document, line_start, starts_line};

const PLACEHOLDER: &str = "fmlcCursor0";

const ACTIONS: [&str; 10] =
    ["if", "else", "end", "range", "with", "break", "continue", "define", "block", "template"];

/// Something that could be written at the cursor.
#[derive(Debug)]
pub struct Completion {
    /// What it is.
    pub symbol: Symbol,
    /// What it replaces.
    pub span: Span,
    /// How it is written there.
    pub text: String,
    /// What to match the replaced text against.
    pub filter: String,
}

/// What could be written at the offset `at`.
pub fn complete(source: &str, files: Files, at: usize) -> Vec<Completion> {
    on_large_stack(|| Cursor::new(source, files, source.floor_char_boundary(at)).completions())
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

struct Cursor<'a> {
    /// The source before the word at the cursor, and after it.
    before: &'a str,
    after: &'a str,
    word: Span,
    /// The source after the block.
    later_blocks: &'a str,
    in_session: bool,
    in_tool: bool,
    in_test: bool,
    files: Files<'a>,
    context: CursorContext,
}

impl<'a> Cursor<'a> {
    fn new(source: &'a str, files: Files<'a>, at: usize) -> Self {
        // In a name between quotes, a dash is no operator.
        let dashed = |c| is_word(c) || c == '-';
        let is_quoted = source[..at].trim_end_matches(dashed).ends_with(['"', '\'', '`']);
        let is_part = |c| if is_quoted { dashed(c) } else { is_word(c) };
        let before = source[..at].trim_end_matches(is_part);
        let after = source[at..].trim_start_matches(is_part);

        let marked = [before, PLACEHOLDER, after].concat();
        let mut blocks = Document::read(&marked)
            .blocks
            .into_iter()
            .map(|block| block.map_or_else(|broken| broken.span, |whole| whole.span));
        let block = blocks.find(|block| (block.start..block.end).contains(&before.len()));
        let start = block.map_or(line_start(before, before.len()), |block| block.start);
        let later = block.map_or(after.len(), |block| (marked.len() - block.end).min(after.len()));
        Self {
            before,
            after,
            word: Span::new(before.len(), source.len() - after.len()),
            later_blocks: &after[after.len() - later..],
            in_session: before[start..].starts_with("session"),
            in_tool: before[start..].starts_with("tool"),
            in_test: before[start..].starts_with("test"),
            files,
            context: CursorContext::new(&marked[start..before.len() + PLACEHOLDER.len()]),
        }
    }

    fn completions(&self) -> Vec<Completion> {
        let keywords = self.keywords().iter().map(|&word| Symbol::new(SymbolKind::Keyword, word));
        let mut all: Vec<_> = keywords.map(|symbol| self.completion(symbol, "", "")).collect();
        if !all.is_empty() && self.context.language == Language::Plan {
            return all;
        }
        for &(prefix, suffix) in self.shapes() {
            let symbols = self.ask(&[prefix, PLACEHOLDER, suffix].concat()).into_iter();
            let closing = if prefix == suffix { suffix } else { "" };
            all.extend(symbols.map(|symbol| self.completion(symbol, prefix, closing)));
        }
        let mut seen = std::collections::HashSet::new();
        all.retain(|completion| seen.insert(completion.text.clone()));
        all
    }

    fn keywords(&self) -> &'static [&'static str] {
        let first_on_line = starts_line(self.before, self.before.len());
        let previous = self.before.split_whitespace().next_back().unwrap_or_default();
        match (self.context.language, self.context.open.as_str()) {
            (Language::Template, _) if previous.ends_with("{{") || previous == "{{-" => &ACTIONS,
            (Language::Plan, "") if first_on_line => &KEYWORDS,
            (Language::Plan, "}") if first_on_line && self.in_session => &STATEMENTS,
            (Language::Plan, "}") if first_on_line && self.in_tool => &["arguments", "schema"],
            (Language::Plan, "}") if first_on_line && self.in_test => &TEST_STATEMENTS,
            (Language::Plan, "") if previous == "require" => &["mcp", "collection", "function"],
            (Language::Plan, "}") if previous == "use" => {
                &["mcp", "collection", "function", "search"]
            }
            _ => &[],
        }
    }

    /// What to put around the placeholder, once for each kind of name that could stand here.
    fn shapes(&self) -> &'static [(&'static str, &'static str)] {
        match (self.context.language, self.before.chars().next_back()) {
            (Language::Prose, _) => &[],
            (Language::Expr, Some('.' | '"')) => &[("", ""), ("", "()")],
            (Language::Annotation, _) | (_, Some('.' | '$' | '"' | '\'' | '`')) => &[("", "")],
            (Language::Expr, _) => &[("'", "'"), ("", ""), ("", "()")],
            (Language::Template, _) => &[(".", ""), ("$", ""), ("", "")],
            (Language::Plan, _) => &[("", ""), ("$", ""), ("", "=\"\"")],
        }
    }

    /// What the checker would accept in place of the placeholder in `probe`.
    fn ask(&self, probe: &str) -> Vec<Symbol> {
        let has_body = self.in_session || self.in_test;
        let body = if has_body && self.context.open.starts_with(')') { "{}" } else { "" };
        // A stub does not parse without its value.
        let closers = match self.context.open.as_str() {
            "})\"" if self.before.ends_with("stub(\"") => "\", null)}".to_owned(),
            _ => self.context.all_closers(),
        };
        let endings = [
            self.after.to_owned(),
            [&self.context.inner, self.after].concat(),
            [&closers, body, "\n", self.later_blocks].concat(),
        ];
        // Past any sigil, and inside the placeholder.
        let at = self.before.len() + PLACEHOLDER.len() / 2;
        let found = endings.iter().find_map(|ending| {
            let repaired = without_broken_blocks([self.before, probe, ending].concat(), at)?;
            let mut unresolved = analyze(&repaired, self.files).index.unresolved.into_iter();
            unresolved.find(|(span, _)| (span.start..span.end).contains(&at))
        });
        found.map(|(_, symbols)| symbols).unwrap_or_default()
    }

    fn completion(&self, symbol: Symbol, prefix: &str, suffix: &str) -> Completion {
        let name = symbol.name.as_str();
        let is_plain = name.chars().all(is_word) && !name.starts_with(char::is_numeric);
        let (replaced, text) = if prefix == "." && !is_plain {
            ("", self.keyed(".", name))
        } else if let Some(of) = self.before.strip_suffix('.').filter(|_| !is_plain) {
            let start = match self.context.language {
                Language::Template => of.trim_end_matches(|c| is_word(c) || c == '.' || c == '$'),
                _ => of,
            };
            (&self.before[start.len()..], self.keyed(&of[start.len()..], name))
        } else if name.starts_with('$') {
            (if self.before.ends_with('$') { "$" } else { "" }, name.to_owned())
        } else {
            ("", [prefix, name, suffix].concat())
        };
        let span = Span::new(self.word.start - replaced.len(), self.word.end);
        let filter = [replaced, name.trim_start_matches('$')].concat();
        Completion { symbol, span, text, filter }
    }

    /// How to read a field whose name cannot follow a dot.
    fn keyed(&self, path: &str, name: &str) -> String {
        let quote = if self.context.open.ends_with('"') { '`' } else { '"' };
        let path = if path.is_empty() { "." } else { path };
        match self.context.language {
            Language::Template => format!("(index {path} {quote}{name}{quote})"),
            _ => format!("['{}']", name.replace('\'', "\\'")),
        }
    }
}

/// The checker says nothing of names that a broken block might declare, so those blocks are made
/// blank. Gives `None` if the one at the offset `at` is among them.
fn without_broken_blocks(mut source: String, at: usize) -> Option<String> {
    for broken in Document::read(&source).blocks.into_iter().filter_map(Result::err) {
        let range = broken.span.start..broken.span.end;
        if range.contains(&at) {
            return None;
        }
        source.replace_range(range.clone(), &"\n".repeat(range.len()));
    }
    Some(source)
}
