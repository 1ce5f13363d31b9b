//! Writes out a layout, and puts each comment back between the tokens that it stood between.

use super::layout::{Gap, Group, Piece, Style};
use crate::syntax::Span;
use crate::syntax::plan::{Node, Rule, line_ends, prompt, starts_line};

const LINE_WIDTH: usize = 100;
/// Room for what may follow a group on its line, such as ` {` or `[]`.
const TAIL: usize = 2;
/// After a prompt, fewer spaces than this would make a comment part of the text.
const BEFORE_COMMENT: usize = 2;

pub(super) fn print(source: &str, comments: &[Span], pieces: &[Piece]) -> String {
    let mut printer =
        Printer { source, comments, lines: Vec::new(), indent: 0, gap: Gap::Line, read_to: 0 };
    printer.pieces(pieces);
    printer.comments_before(source.len());

    let mut text = String::new();
    let are_aligned = |a: &Line, b: &Line| {
        a.comment.is_some()
            && b.comment.is_some()
            && prompt::indent(&a.code) == prompt::indent(&b.code)
    };
    for run in printer.lines.chunk_by(are_aligned) {
        let column = run.iter().map(|line| line.width).max().unwrap_or_default() + BEFORE_COMMENT;
        for line in run {
            text += &line.code;
            if let Some(comment) = line.comment {
                text += &" "
                    .repeat(column.min(LINE_WIDTH).saturating_sub(line.width).max(BEFORE_COMMENT));
                text += comment;
            }
            text.push('\n');
        }
    }
    text
}

#[derive(Default)]
struct Line<'a> {
    code: String,
    /// Of `code`, in characters.
    width: usize,
    comment: Option<&'a str>,
}

struct Printer<'a> {
    source: &'a str,
    /// Those still to print.
    comments: &'a [Span],
    lines: Vec<Line<'a>>,
    indent: usize,
    /// What is due before the next token.
    gap: Gap,
    /// The end, in the source, of what was printed last.
    read_to: usize,
}

impl<'a> Printer<'a> {
    fn pieces(&mut self, pieces: &[Piece]) {
        for piece in pieces {
            match piece {
                Piece::Token(text, span) => self.token(text, *span),
                Piece::Gap(gap) => self.leave(*gap),
                Piece::Prompt(node) => self.prompt(node),
                Piece::Group(group) => self.group(group),
            }
        }
    }

    fn group(&mut self, group: &Group) {
        let Group { style, open, items, close, .. } = group;
        self.token(open.0, open.1);
        let has_comment = self.comments.first().is_some_and(|it| it.start < close.1.start);
        let column = self.lines.last().map_or(0, |line| line.width);
        let fits = group.width.is_some_and(|width| column + width + TAIL <= LINE_WIDTH + 1);
        let is_flat = !has_comment && (fits || items.is_empty());
        let (edge, between) = match (is_flat, style) {
            (true, Style::Block) if !items.is_empty() => (Gap::Space, Gap::Space),
            (true, _) => (Gap::Nothing, Gap::Space),
            (false, Style::Arguments) => (Gap::Nothing, Gap::Line),
            (false, _) => (Gap::Line, Gap::LineOrBlank),
        };
        self.indent += group.indent;
        for (number, item) in items.iter().enumerate() {
            self.leave(if number == 0 { edge } else { between });
            self.pieces(item);
            let has_comma = match (is_flat, style) {
                (false, Style::Block) => false,
                (false, Style::Value) => true,
                _ => number + 1 < items.len(),
            };
            if has_comma {
                self.write(",", Span::new(self.read_to, self.read_to));
            }
        }
        if !is_flat && *style != Style::Arguments && !items.is_empty() {
            self.leave(between);
        }
        self.comments_before(close.1.start);
        self.indent -= group.indent;
        self.gap = self.gap.max(edge).min(Gap::Line);
        self.write(close.0, close.1);
    }

    fn prompt(&mut self, node: &Node) {
        let [marker, first, ..] = node.children.as_slice() else { return };
        self.token(marker.text(self.source), marker.span);
        let text = first.text(self.source).trim();
        if !text.is_empty() {
            self.append(" ");
            self.append(text);
        }
        let own_line = node.child(Rule::next_line).map_or(node.span.end, |next| next.span.start);
        self.comments_before(own_line);
        for line in prompt::continuation(node, self.source) {
            (0..line.blank_lines_before).for_each(|_| self.new_line(0));
            self.new_line(self.indent + "- ".len() + line.padding);
            self.append(line.text);
        }
        self.read_to = self.read_to.max(node.span.end);
    }

    fn leave(&mut self, gap: Gap) {
        self.gap = self.gap.max(gap);
    }

    fn token(&mut self, text: &str, span: Span) {
        self.comments_before(span.start);
        self.write(text, span);
    }

    fn comments_before(&mut self, at: usize) {
        while let Some(&span) = self.comments.first().filter(|comment| comment.start < at) {
            self.comments.split_off_first();
            let written: &'a str = &self.source[span.start..span.end];
            let text = written.trim_end();
            match self.lines.last_mut().filter(|_| !starts_line(self.source, span.start)) {
                Some(line) => {
                    // After a prompt, a `#` needs its space to be a comment.
                    let follows_prompt = line.code.trim_start().starts_with(['-', '+']);
                    line.comment = Some(match text {
                        "#" if follows_prompt => "# ",
                        _ => text,
                    });
                    self.read_to = span.end;
                    self.leave(Gap::Line);
                }
                None => {
                    self.leave(Gap::Line);
                    self.write(text, span);
                    self.gap = Gap::LineOrBlank;
                }
            }
        }
    }

    /// Writes the gap that is due, and then `text`, which stands for `span`.
    fn write(&mut self, text: &str, span: Span) {
        let had_blank =
            || line_ends(self.source.get(self.read_to..span.start).unwrap_or_default()) > 1;
        let blank = self.gap == Gap::Blank || (self.gap == Gap::LineOrBlank && had_blank());
        if blank && !self.lines.is_empty() {
            self.new_line(0);
        }
        match self.gap {
            Gap::Nothing => {}
            Gap::Space => self.append(" "),
            _ => self.new_line(self.indent),
        }
        // The lines of a string or a script are its content, and keep their indents.
        for (number, line) in text.replace("\r\n", "\n").split(['\n', '\r']).enumerate() {
            if number > 0 {
                self.new_line(0);
            }
            self.append(line);
        }
        (self.gap, self.read_to) = (Gap::Nothing, span.end);
    }

    fn new_line(&mut self, indent: usize) {
        self.lines.push(Line { code: " ".repeat(indent), width: indent, comment: None });
    }

    fn append(&mut self, text: &str) {
        if let Some(line) = self.lines.last_mut() {
            line.code += text;
            line.width += text.chars().count();
        }
    }
}
