//! Diagnostics as text for people and as JSON for programs.

use std::collections::BTreeMap;
use std::ops::Range;

use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Origin, Snippet};
use serde_json::json;

use crate::diagnostic::{Diagnostic, Lines};
use crate::sources::{FileId, SourceFile, Sources};
use crate::syntax::Span;

/// An excerpt has at most this many bytes on each side of its span, however long the line is.
const MARGIN: usize = 1000;
/// Places with no more bytes than this between them are shown together.
const NEAR: usize = 4000;
/// Of a span that is longer than this, only the start is underlined.
const LONGEST_SPAN: usize = 400;

/// A stretch of the text, and what is marked in it.
#[derive(Default)]
struct Excerpt<'a> {
    shown: Range<usize>,
    annotations: Vec<Annotation<'a>>,
    is_primary: bool,
}

/// Renders diagnostics, each in a time that does not depend on the size of the files.
pub struct Renderer<'a> {
    /// In the order of their offsets. Never empty.
    pages: Vec<Page<'a>>,
}

/// One file.
struct Page<'a> {
    file: String,
    text: &'a str,
    /// The offset of its first byte.
    start: usize,
    lines: Lines<'a>,
}

/// A place in one file, with its label unless it is the diagnostic's own.
type Mark<'d> = (Span, Option<&'d str>);

impl<'a> Renderer<'a> {
    /// A renderer for `text`, which is called `file`.
    pub fn new(file: &str, text: &'a str) -> Self {
        Self { pages: vec![Page { file: file.into(), text, start: 0, lines: Lines::new(text) }] }
    }

    /// A renderer for several files, each of which is called what `cite` makes of it.
    pub fn for_sources(sources: &'a Sources, cite: impl Fn(&SourceFile) -> String) -> Self {
        let pages = sources.files().iter().enumerate().map(|(place, file)| {
            let text = sources.text_of(FileId(place));
            Page { file: cite(file), text, start: file.span.start, lines: Lines::new(text) }
        });
        Self { pages: pages.collect() }
    }

    /// The message, place, excerpt and help.
    pub fn plain(&self, diagnostic: &Diagnostic) -> String {
        annotate_snippets::Renderer::plain().render(&[self.group(diagnostic)])
    }

    /// The same with a terminal's colours.
    pub fn coloured(&self, diagnostic: &Diagnostic) -> String {
        annotate_snippets::Renderer::styled().render(&[self.group(diagnostic)])
    }

    /// One line of JSON.
    pub fn json(&self, diagnostic: &Diagnostic) -> String {
        let related = diagnostic.related.iter().map(|(span, message)| {
            let (file, line, column) = self.position(*span);
            json!({ "message": message, "file": file, "line": line, "column": column })
        });
        let (file, line, column) = self.position(diagnostic.span);
        let object = json!({
            "severity": if diagnostic.is_error() { "error" } else { "warning" },
            "code": diagnostic.code.id(),
            "message": diagnostic.message,
            "help": diagnostic.help,
            "file": file,
            "line": line,
            "column": column,
            "related": related.collect::<Vec<_>>(),
        });
        object.to_string()
    }

    /// The number of the span's page, and the span within it.
    fn locate(&self, span: Span) -> (usize, Span) {
        let number = self.pages.partition_point(|page| page.start <= span.start) - 1;
        let start = self.pages[number].start;
        (number, Span::new(span.start - start, span.end.saturating_sub(start)))
    }

    fn position(&self, span: Span) -> (&str, usize, usize) {
        let (number, span) = self.locate(span);
        let page = &self.pages[number];
        let (line, column) = page.position(span.start);
        (&page.file, line, column)
    }

    fn group<'d>(&'d self, diagnostic: &'d Diagnostic) -> Group<'d> {
        let level = if diagnostic.is_error() { Level::ERROR } else { Level::WARNING };
        let title = level.primary_title(&diagnostic.message).id(diagnostic.code.id());
        let (own, span) = self.locate(diagnostic.span);
        let mut others = BTreeMap::<usize, Vec<Mark>>::new();
        for (span, label) in &diagnostic.related {
            let (number, span) = self.locate(*span);
            others.entry(number).or_default().push((span, Some(label)));
        }
        let mut marks = others.remove(&own).unwrap_or_default();
        marks.push((span, None));
        let pages = [(own, marks)].into_iter().chain(others);
        let group = pages.fold(Group::with_title(title), |group, (number, marks)| {
            self.pages[number].show(group, marks)
        });
        group.elements(diagnostic.help.iter().map(|help| Level::HELP.message(help)))
    }
}

impl Page<'_> {
    fn position(&self, offset: usize) -> (usize, usize) {
        (self.lines.line(offset), self.lines.column(offset))
    }

    /// Adds the excerpts of this file.
    fn show<'d>(&'d self, mut group: Group<'d>, marks: Vec<Mark<'d>>) -> Group<'d> {
        let first = marks.last().map_or(0, |mark| mark.0.start);
        for (place, Excerpt { shown, annotations, .. }) in
            self.excerpts(marks).into_iter().enumerate()
        {
            let (line, column) = self.position(shown.start);
            let snippet = Snippet::source(&self.text[shown]).line_start(line);
            let snippet = snippet.annotations(annotations);
            // The library counts columns from the excerpt's start, which may be inside a line.
            if column == 1 {
                group = group.element(snippet.path(&self.file));
                continue;
            }
            if place == 0 {
                let (line, column) = self.position(first);
                group = group.element(Origin::path(&self.file).line(line).char_column(column));
            }
            group = group.element(snippet);
        }
        group
    }

    /// The diagnostic's own place comes first. Places that are near share an excerpt.
    fn excerpts<'d>(&self, mut marks: Vec<Mark<'d>>) -> Vec<Excerpt<'d>> {
        marks.sort();

        let mut excerpts: Vec<Excerpt> = Vec::new();
        for (span, label) in marks {
            let underlined = self.underlined(span);
            let shown = self.shown(&underlined);
            let near = excerpts.pop_if(|last| shown.start <= last.shown.end + NEAR);
            let mut excerpt =
                near.unwrap_or(Excerpt { shown: shown.clone(), ..Excerpt::default() });
            excerpt.shown.end = excerpt.shown.end.max(shown.end);
            excerpt.is_primary |= label.is_none();
            let kind =
                if label.is_some() { AnnotationKind::Context } else { AnnotationKind::Primary };
            let start = excerpt.shown.start;
            let within = underlined.start - start..underlined.end - start;
            excerpt.annotations.push(kind.span(within).label(label));
            excerpts.push(excerpt);
        }
        excerpts.sort_by_key(|excerpt| !excerpt.is_primary);
        excerpts
    }

    fn underlined(&self, span: Span) -> Range<usize> {
        let first_line = self.lines.around(span.start);
        let start = self.lines.clamp(span.start).min(first_line.end);
        let end = match span.end.saturating_sub(start) {
            ..=LONGEST_SPAN => self.lines.clamp(span.end).max(start),
            _ => self.lines.clamp(start + LONGEST_SPAN).min(first_line.end),
        };
        start..start + self.text[start..end].trim_end_matches(['\r', '\n']).len()
    }

    fn shown(&self, underlined: &Range<usize>) -> Range<usize> {
        let start = self.lines.clamp(underlined.start.saturating_sub(MARGIN));
        let end = self.lines.clamp(underlined.end + MARGIN);
        start.max(self.lines.around(underlined.start).start)
            ..end.min(self.lines.around(underlined.end).end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnostic::Code;

    fn at(text: &str, word: &str) -> Span {
        let start = text.rfind(word).unwrap();
        Span::new(start, start + word.len())
    }

    #[test]
    fn shows_both_places_and_the_help() {
        let text = "\u{feff}set é = 1\r\n\r\n\r\nset é = 2\r\n";
        let diagnostic = Diagnostic::new(Code::Duplicate, at(text, "é"), "`é` is set twice")
            .related(Span::new(7, 9), "first set here")
            .help("rename one");
        insta::assert_snapshot!(Renderer::new("a.fml", text).plain(&diagnostic), @"
        error[E0201]: `é` is set twice
         --> a.fml:4:5
          |
        1 | set é = 1
          |     - first set here
        ...
        4 | set é = 2
          |     ^
          |
          = help: rename one
        ");
    }

    #[test]
    fn counts_columns_in_characters_on_a_huge_line_and_shows_only_part_of_it() {
        let text = format!("\u{feff}{}here{}", "é".repeat(500_000), "x".repeat(500_000));
        let diagnostic = Diagnostic::new(Code::Syntax, at(&text, "here"), "odd");
        let rendered = Renderer::new("a.fml", &text).plain(&diagnostic);
        assert!(rendered.contains("a.fml:1:500001") && rendered.contains("here"), "{rendered}");
        assert!(rendered.len() < 1000);
    }

    #[test]
    fn renders_any_span_of_any_text() {
        let pieces = ["a", "é", "🦀", "\n", "\r\n", "\r", "\t", " ", "\u{feff}", "\u{301}", "\0"];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..1000 {
            let mut text = String::new();
            for _ in 0..random.usize(..8) {
                let times = if random.bool() { 1 } else { random.usize(..1500) };
                text += &random.choice(pieces).unwrap().repeat(times);
            }
            let mut span =
                || Span::new(random.usize(..text.len() + 3), random.usize(..text.len() + 3));
            let diagnostic = Diagnostic::new(Code::Syntax, span(), "odd").related(span(), "too");
            assert!(Renderer::new("a.fml", &text).plain(&diagnostic).contains("a.fml:"));
        }
    }
}
