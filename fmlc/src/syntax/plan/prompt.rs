//! The text of a `+` or `-` prompt.

use super::{BLANK, Node, Rule, line_ends};
use crate::syntax::{Span, Text};

const TAB_STOP: usize = 4;

/// A line of a prompt after the marker's own, without the indent that all of those share.
pub(crate) struct Line<'a> {
    pub blank_lines_before: usize,
    /// The spaces that are left of a tab which the shared indent ends inside.
    pub padding: usize,
    pub text: &'a str,
    /// Where `text` starts.
    at: usize,
}

fn advance(column: usize, blank: char) -> usize {
    if blank == '\t' { (column / TAB_STOP + 1) * TAB_STOP } else { column + 1 }
}

/// The width of the white space that `line` starts with.
pub(super) fn indent(line: &str) -> usize {
    line.chars().take_while(|c| BLANK.contains(c)).fold(0, advance)
}

pub(crate) fn continuation<'a>(prompt: &Node, source: &'a str) -> Vec<Line<'a>> {
    let shared = prompt.all(Rule::next_line).map(|line| indent(line.text(source))).min();
    let shared = shared.unwrap_or_default();
    let pairs = prompt.children.iter().zip(prompt.children.iter().skip(1));
    let lines = pairs.filter(|(_, line)| line.rule == Rule::next_line).map(|(previous, line)| {
        let (mut column, mut text) = (0, line.text(source).chars());
        while column < shared {
            column = text.next().map_or(shared, |blank| advance(column, blank));
        }
        let gap = &source[previous.span.end..line.span.start];
        Line {
            blank_lines_before: line_ends(gap).saturating_sub(1),
            padding: column - shared,
            text: text.as_str().trim_end(),
            at: line.span.end - text.as_str().len(),
        }
    });
    lines.collect()
}

pub(super) fn text(prompt: &Node, source: &str) -> Text {
    let marker = prompt.child(Rule::marker).map_or(prompt.span, |marker| marker.span);
    let first = prompt.child(Rule::first_line).map(|line| Line {
        blank_lines_before: 0,
        padding: 0,
        text: line.text(source).trim_end(),
        at: line.span.start,
    });
    let mut text = Text::new(marker, marker.end);
    let mut breaks = 0;
    for mut line in first.into_iter().chain(continuation(prompt, source)) {
        breaks += line.blank_lines_before + 1;
        if line.text.is_empty() {
            continue;
        }
        let end = line.at + line.text.len();
        if text.value.is_empty() {
            line.text = line.text.trim_start();
        } else {
            text.push(&("\n".repeat(breaks) + &" ".repeat(line.padding)), text.span.end);
        }
        text.push(line.text, end - line.text.len());
        text.span = Span::new(marker.start, end);
        breaks = 0;
    }
    text
}
