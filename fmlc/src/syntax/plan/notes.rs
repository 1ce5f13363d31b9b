//! Which comments describe or annotate what.

use std::ops::Range;

use super::annotation::{self, Line};
use super::lower::Lowering;
use super::{BLANK, Node, Rule, is_filler, line_ends, starts_line};
use crate::diagnostic::{Code, Diagnostic};
use crate::syntax::ast::Notes;

impl<'a> Lowering<'a> {
    /// The notes on a field, parameter, component, schema or session.
    pub fn notes(&mut self, node: &Node) -> Notes {
        let mut notes = Notes::default();
        let above = self.above(node.span.start);
        // A blank line cuts a description off, while an annotation is for whatever follows.
        let apart = above.clone().rev().find(|&number| {
            let next = self.comments.get(number + 1).map_or(usize::MAX, |next| next.start);
            line_ends(&self.source[self.comments[number].end..next.min(node.span.start)]) > 1
        });
        let direct = apart.map_or(above.start, |number| number + 1);
        self.read(above.start..direct, &mut notes);
        let leading = self.read(direct..above.end, &mut notes);

        let ty = node.child(Rule::type_of).filter(|ty| ty.child(Rule::bar).is_none());
        let braces = ty.and_then(|ty| ty.child(Rule::fields));
        let braces = braces.or(node.child(Rule::statements)).or(node.child(Rule::signature));
        let opening = braces.and_then(|braces| self.trailing(braces.span.start + 1));
        let closing = self.trailing(node.span.end).filter(|_| node.rule != Rule::session);
        let [opening, closing] = [opening, closing]
            .map(|comment| comment.and_then(|number| self.read(number..number + 1, &mut notes)));
        notes.description = opening.or(closing).or(leading);
        notes
    }

    /// The notes after the `{` of a union's member.
    pub fn opening_notes(&mut self, member: &Node) -> Notes {
        let mut notes = Notes::default();
        if let Some(number) =
            self.trailing(member.span.start + 1).filter(|_| member.rule == Rule::fields)
        {
            notes.description = self.read(number..number + 1, &mut notes);
        }
        notes
    }

    /// Warns of annotations that stand above nothing which takes one.
    pub fn report_stray_annotations(&mut self) {
        for number in (0..self.comments.len()).filter(|&number| !self.claimed[number]) {
            let line = self.line(number);
            let Some((key, _)) = annotation::key(line) else { continue };
            let message = format!("`@{}` annotates nothing, and is ignored", key.value);
            let help = "put it directly above a field, parameter, schema or session";
            self.errors
                .push(Diagnostic::new(Code::UnknownAnnotation, key.span, message).help(help));
        }
    }

    /// The comment lines that have only white space between them and the offset `at`.
    fn above(&self, mut at: usize) -> Range<usize> {
        let end = self.comments.partition_point(|comment| comment.start < at);
        let lines = self.comments[..end].iter().rev().take_while(|comment| {
            let touches = self.source[comment.end..at].chars().rev().all(is_filler);
            at = comment.start;
            touches && starts_line(self.source, comment.start)
        });
        end - lines.count()..end
    }

    /// The comment that directly follows the offset `at` on its line.
    fn trailing(&self, at: usize) -> Option<usize> {
        let rest = self.source[at..].trim_start_matches([' ', '\t', ',']);
        let start = self.source.len() - rest.len();
        self.comments.binary_search_by_key(&start, |comment| comment.start).ok()
    }

    fn line(&self, number: usize) -> Line<'a> {
        let span = self.comments[number];
        let text =
            self.source[span.start..span.end].trim_start_matches('#').trim_start_matches(BLANK);
        Line { at: span.end - text.len(), text: text.trim_end() }
    }

    /// Adds the annotations among these comments to `notes`, and gives the rest as prose.
    fn read(&mut self, comments: Range<usize>, notes: &mut Notes) -> Option<String> {
        self.claimed[comments.clone()].fill(true);
        let lines: Vec<Line> = comments.map(|number| self.line(number)).collect();
        let (mut rest, mut prose) = (lines.as_slice(), Vec::new());
        while let Some(&line) = rest.split_off_first() {
            match annotation::read(line, &mut rest) {
                Some(Ok(annotation)) => notes.annotations.push(annotation),
                Some(Err(error)) => self.errors.push(error),
                None => {
                    notes.mentions.extend(annotation::mention(line).map(|(word, _)| word));
                    prose.push(line.text);
                }
            }
        }
        Some(prose.join("\n").trim().to_owned()).filter(|prose| !prose.is_empty())
    }
}
