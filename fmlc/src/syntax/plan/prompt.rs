//! The text of a `+` or `-` prompt.

use super::{BLANK, Node, Rule, line_ends};
use crate::syntax::Text;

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
pub(crate) fn indent(line: &str) -> usize {
    line.chars().take_while(|c| BLANK.contains(c)).fold(0, advance)
}

/// The lines after the marker's own that are not blank.
pub(crate) fn continuation<'a>(prompt: &Node, source: &'a str) -> Vec<Line<'a>> {
    let lines = || prompt.all(Rule::next_line).filter(|line| !line.text(source).trim().is_empty());
    let shared = lines().map(|line| indent(line.text(source))).min().unwrap_or_default();
    let mut end = prompt.child(Rule::marker).map_or(prompt.span.start, |marker| marker.span.end);
    let lines = lines().map(|line| {
        let (mut column, mut text) = (0, line.text(source).chars());
        while column < shared {
            column = text.next().map_or(shared, |blank| advance(column, blank));
        }
        let gap = &source[std::mem::replace(&mut end, line.span.end)..line.span.start];
        Line {
            blank_lines_before: line_ends(gap).saturating_sub(1),
            padding: column - shared,
            text: text.as_str().trim_end(),
            at: line.span.end - text.as_str().len(),
        }
    });
    lines.collect()
}

pub(crate) fn text(prompt: &Node, source: &str) -> Text {
    let marker = prompt.child(Rule::marker).map_or(prompt.span, |marker| marker.span);
    let first = prompt.child(Rule::first_line).map(|line| Line {
        blank_lines_before: 0,
        padding: 0,
        text: line.text(source).trim_end(),
        at: line.span.start,
    });
    let first = first.filter(|line| !line.text.is_empty());
    let mut text = Text::new(marker, marker.end);
    for mut line in first.into_iter().chain(continuation(prompt, source)) {
        let end = line.at + line.text.len();
        if text.value.is_empty() {
            line.text = line.text.trim_start();
        } else {
            let gap = "\n".repeat(line.blank_lines_before + 1) + &" ".repeat(line.padding);
            text.push(&gap, text.span.end);
        }
        text.push(line.text, end - line.text.len());
        text.span.end = end;
    }
    text
}
