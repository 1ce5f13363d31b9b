//! Plans: first a concrete tree for each block, which the formatter reads too, and then `ast`.

mod annotation;
pub(crate) mod blocks;
mod errors;
mod lower;
mod notes;
pub(crate) mod prompt;
mod types;
pub(crate) mod values;

pub(crate) use blocks::Document;

use super::ast::{File, Item};
use super::concrete::{self, Grammar};
use crate::diagnostic::Diagnostic;
use crate::on_large_stack;

#[derive(pest_derive::Parser)]
#[grammar = "syntax/plan/grammar.pest"]
pub(crate) struct Parser;

impl Grammar for Rule {
    type Parser = Parser;

    fn nests(self) -> bool {
        use Rule::*;
        matches!(self, fields | grouped | list | object | literal_list | literal_object)
    }

    fn is_trivia(self) -> bool {
        self == Self::COMMENT
    }
}

pub(crate) type Node = concrete::Node<Rule>;

pub(crate) const BLANK: [char; 2] = [' ', '\t'];
pub(crate) const LINE_ENDS: [char; 2] = ['\n', '\r'];

/// Parses a plan. A block with a syntax error is `Broken`, and the others are kept.
pub fn parse(source: &str) -> (File, Vec<Diagnostic>) {
    parse_from(source, 0)
}

/// Parses the plan that starts at the offset `start`, after the end of a line.
pub(crate) fn parse_from(source: &str, start: usize) -> (File, Vec<Diagnostic>) {
    on_large_stack(|| {
        let Document { blocks, comments, errors } = Document::read_from(source, start);
        let mut lowering = lower::Lowering::new(source, &comments, errors);
        let mut file = File::default();
        let is_whole = blocks.iter().all(Result::is_ok);
        for block in blocks {
            match block {
                Ok(block) => lowering.block(&block, &mut file.items),
                Err(broken) => file.items.push(Item::Broken(broken)),
            }
        }
        if is_whole {
            lowering.report_stray_annotations();
        }
        (file, lowering.errors)
    })
}

/// Commas between items are optional, so they count as white space.
fn is_filler(c: char) -> bool {
    matches!(c, ' ' | '\t' | '\r' | '\n' | ',')
}

/// Whether only an indent stands before the offset `at` on its line.
pub(crate) fn starts_line(source: &str, at: usize) -> bool {
    let before = source[..at].trim_end_matches([' ', '\t', ',']);
    before.ends_with(LINE_ENDS) || matches!(before, "" | "\u{feff}")
}

pub(crate) fn line_start(source: &str, at: usize) -> usize {
    source[..at].rfind(LINE_ENDS).map_or(0, |end| end + 1)
}

/// The indent of the line that holds the offset `at`.
fn indent_at(source: &str, at: usize) -> usize {
    prompt::indent(&source[line_start(source, at)..])
}

/// How many lines end in `text`, whichever way they end.
pub(crate) fn line_ends(text: &str) -> usize {
    text.matches(LINE_ENDS).count() - text.matches("\r\n").count()
}
