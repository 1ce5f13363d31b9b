//! Cuts a file into its blocks, and finds the next one after a syntax error.

use super::{
    BLANK, LINE_ENDS, Node, Rule, errors, indent_at, is_filler, line_start, prompt, starts_line,
    values,
};
use crate::diagnostic::Diagnostic;
use crate::syntax::ast::Broken;
use crate::syntax::concrete::{self, Failure};
use crate::syntax::{MAX_FILE_BYTES, Span, Spanned, limits};

/// The words that start a block.
pub(crate) const KEYWORDS: [&str; 13] = [
    "session",
    "parameter",
    "set",
    "require",
    "call",
    "system",
    "transformer",
    "components",
    "tool",
    "import",
    "run",
    "return",
    "test",
];

/// The words that start a statement in a session.
pub(crate) const STATEMENTS: [&str; 8] =
    ["schema", "context", "use", "call", "set", "resource", "run", "return"];

/// The words that start a statement in a test.
pub(crate) const TEST_STATEMENTS: [&str; 6] = ["params", "given", "stub", "assert", "run", "set"];

/// A file as concrete trees.
#[derive(Default)]
pub(crate) struct Document {
    pub blocks: Vec<Result<Node, Broken>>,
    /// In source order, without those of broken blocks.
    pub comments: Vec<Span>,
    pub errors: Vec<Diagnostic>,
}

impl Document {
    #[cfg(feature = "cli")]
    pub fn read(source: &str) -> Self {
        Self::read_from(source, 0)
    }

    /// Reads the file that starts at the offset `start`.
    pub fn read_from(source: &str, start: usize) -> Self {
        let mut document = Self::default();
        if source.len() - start > MAX_FILE_BYTES {
            document.give_up(limits::too_large(source.len() - start, start));
            return document;
        }
        let mut at = source.len() - source[start..].trim_start_matches('\u{feff}').len();
        while let Some(start) = document.skip_to_block(source, at) {
            if document.errors.len() >= limits::MAX_ERRORS {
                document.give_up(limits::too_many_errors(Span::new(start, start)));
                break;
            }
            at = match concrete::parse(Rule::block, source, start) {
                Ok(tree) => {
                    let end = tree.root.span.end;
                    document.comments.extend(tree.comments);
                    document.blocks.push(Ok(tree.root));
                    end
                }
                Err(failure) => document.recover(source, start, failure),
            };
        }
        document
    }

    /// Passes over white space, commas and comments.
    fn skip_to_block(&mut self, source: &str, mut at: usize) -> Option<usize> {
        loop {
            at += source[at..].find(|c| !is_filler(c))?;
            if !source[at..].starts_with('#') {
                return Some(at);
            }
            let end = source[at..].find(LINE_ENDS).map_or(source.len(), |length| at + length);
            self.comments.push(Span::new(at, end));
            at = end;
        }
    }

    fn give_up(&mut self, error: Diagnostic) {
        self.blocks.push(Err(unread(error.span)));
        self.errors.push(error);
    }

    /// Reports the block at `start`, and gives the place to read on from.
    fn recover(&mut self, source: &str, start: usize, failure: Failure<Rule>) -> usize {
        let heading = concrete::parse(Rule::heading, source, start).ok().map(|tree| tree.root);
        let part = |rule| heading.as_ref().and_then(|heading| heading.child(rule));
        let keyword = part(Rule::word).map_or("", |word| word.text(source));
        let (at, error) = match failure {
            Failure::TooDeep { at } => (at, limits::too_deep(Span::new(at, at))),
            Failure::Unexpected { at, expected } => {
                let heading = heading.as_ref().map_or(Span::new(start, start), |it| it.span);
                (at, errors::explain(source, heading, at, &expected))
            }
        };
        self.errors.push(error);

        let has_statements = matches!(keyword, "session" | "test");
        let span = Span::new(start, next_block(source, start, at, has_statements));
        let name = part(Rule::string).map(|string| Spanned {
            value: values::decode(source, string.span).0.value,
            span: string.span,
        });
        self.blocks.push(Err(Broken { keyword: keyword.to_owned(), name, span }));
        let skipped = &source[start + keyword.len()..span.end];
        if ["session(", "parameter(", "components {"].iter().any(|it| skipped.contains(it)) {
            self.blocks.push(Err(unread(span)));
        }
        span.end
    }
}

/// Text that may hold blocks of any kind.
fn unread(span: Span) -> Broken {
    Broken { keyword: String::new(), name: None, span }
}

/// The keyword, if `line` starts as a block does.
pub(super) fn block_keyword(line: &str) -> Option<&'static str> {
    KEYWORDS.into_iter().find(|keyword| {
        line.strip_prefix(keyword).is_some_and(|rest| match *keyword {
            "set" | "require" | "import" | "return" => rest.starts_with(BLANK),
            "components" => rest.trim_start().starts_with('{'),
            _ => rest.trim_start().starts_with('('),
        })
    })
}

/// Where the block after the one at `start`, which broke at `at`, most likely begins. Brackets
/// cannot be trusted here, so this goes by indents.
fn next_block(source: &str, start: usize, at: usize, has_statements: bool) -> usize {
    let margin = indent_at(source, start);
    let mut offset = line_start(source, at);
    let mut after_close = false;
    for line in source[offset..].split_inclusive(LINE_ENDS) {
        let code = line.trim_start_matches(BLANK);
        let here = offset + line.len() - code.len();
        let is_outer = prompt::indent(line) <= margin;
        let is_next = match block_keyword(code) {
            None => false,
            // The body of a session or a test has these too, and need not be indented.
            Some("set" | "call" | "run" | "return") => is_outer && (after_close || !has_statements),
            Some(_) => is_outer,
        };
        if is_next && here > start {
            // A line that starts with `#` inside a string may hold the start of this very block.
            let above = Some(comments_above(source, here)).filter(|&above| above > start);
            return above.unwrap_or(here).max(at.min(here));
        }
        if !code.trim().is_empty() && !code.starts_with('#') {
            after_close = is_outer && code.starts_with('}');
        }
        offset += line.len();
    }
    source.len()
}

/// The start of the comment lines directly above the line of `at`, which belong to its block.
fn comments_above(source: &str, mut at: usize) -> usize {
    loop {
        let above = source[..at].trim_end();
        let line = above.rsplit(LINE_ENDS).next().unwrap_or_default().trim_start_matches(BLANK);
        let start = above.len() - line.len();
        if !(line.starts_with('#') && starts_line(source, start)) {
            return at;
        }
        at = start;
    }
}
