//! Go templates: text, and the nesting of the actions in it.

mod errors;
mod pipeline;

use std::mem::take;

use self::pipeline::Lowering;
use super::ast::Name;
use super::concrete::{self, Failure, Grammar};
use super::expr::{Binding, Branch, Expr, Node, Template};
use super::{MAX_NESTING, Span, Text, limits};
use crate::diagnostic::{Code, Diagnostic};
use crate::on_large_stack;

#[derive(pest_derive::Parser)]
#[grammar = "syntax/template/grammar.pest"]
pub(crate) struct Parser;

impl Grammar for Rule {
    type Parser = Parser;

    fn nests(self) -> bool {
        self == Self::pipeline
    }
}

type Action = concrete::Node<Rule>;

/// What `{{-` and `-}}` remove.
const SPACE: [char; 4] = [' ', '\t', '\r', '\n'];

/// Parses a template. An action with a syntax error is `Invalid`, and the others are kept.
pub fn template(text: &Text) -> (Template, Vec<Diagnostic>) {
    let mut reader =
        Reader { text, template: Template::default(), open: Vec::new(), errors: Vec::new() };
    if !text.value.contains("{{") {
        reader.plain(0, text.value.len(), false, false);
    } else if let Err(limit) = on_large_stack(|| reader.read()) {
        reader.errors.push(limit);
        reader.template = Template::default();
    }
    (reader.template, reader.errors)
}

/// An action whose `end` has not been read yet.
struct Open {
    kind: Kind,
    keyword: Name,
    /// Opened by `else if` or `else with`, and so ended together with the one before.
    chained: bool,
    /// The nodes before its `else`, once that has been read.
    body: Option<Vec<Node>>,
    nodes: Vec<Node>,
}

enum Kind {
    If(Expr),
    With(Expr),
    Range(Vec<Binding>, Expr),
    Define(Name),
    Block(Name, Expr),
}

struct Reader<'a> {
    text: &'a Text,
    template: Template,
    open: Vec<Open>,
    errors: Vec<Diagnostic>,
}

impl Reader<'_> {
    /// Fails only on a limit.
    fn read(&mut self) -> Result<(), Diagnostic> {
        let source = self.text.value.as_str();
        let (mut at, mut trim) = (0, false);
        while let Some(start) = source[at..].find("{{").map(|found| at + found) {
            let place = self.text.locate(start, start + 2);
            if self.errors.len() >= limits::MAX_ERRORS {
                return Err(limits::too_many_errors(place));
            }
            let (end, action) = match concrete::parse(Rule::action, source, start) {
                Ok(tree) => (tree.root.span.end, Some(tree.root)),
                Err(Failure::TooDeep { .. }) => return Err(limits::too_deep(place)),
                Err(Failure::Unexpected { at, expected }) => {
                    let error = errors::explain(source, start, at, &expected);
                    self.errors.push(self.text.place_error(error));
                    let head = concrete::parse(Rule::head, source, start).ok();
                    (errors::end_of_broken(source, start, at), head.map(|tree| tree.root))
                }
            };
            let child = |rule| action.as_ref().and_then(|action| action.child(rule));
            self.plain(at, start, trim, child(Rule::trim_left).is_some());
            trim = child(Rule::close).is_some_and(|close| close.text(source) != "}}");
            at = end;
            action.iter().for_each(|action| self.action(action));
            if self.open.len() > MAX_NESTING {
                return Err(limits::too_deep(place));
            }
        }
        self.plain(at, source.len(), trim, false);
        self.end_all();
        Ok(())
    }

    fn plain(&mut self, start: usize, end: usize, trim_start: bool, trim_end: bool) {
        let whole = &self.text.value[start..end];
        let rest = if trim_start { whole.trim_start_matches(SPACE) } else { whole };
        let text = if trim_end { rest.trim_end_matches(SPACE) } else { rest };
        if !text.is_empty() {
            self.push(Node::Text { text: text.to_owned(), offset: end - rest.len() });
        }
    }

    fn push(&mut self, node: Node) {
        self.open.last_mut().map_or(&mut self.template.nodes, |open| &mut open.nodes).push(node);
    }

    fn error(&mut self, span: Span, message: String, help: &str) {
        self.errors.push(Diagnostic::new(Code::TemplateSyntax, span, message).help(help));
    }

    fn lowering(&mut self) -> Lowering<'_> {
        Lowering { text: self.text, errors: &mut self.errors }
    }

    /// Takes in an action, or the head of a broken one.
    fn action(&mut self, action: &Action) {
        let mut words = action.children.iter().filter(|child| child.rule != Rule::trim_left);
        let Some(first) = words.next() else {
            let invalid = self.lowering().subject(action);
            return self.push(Node::Action(invalid));
        };
        let span = self.text.place(first.span);
        let node = match first.rule {
            Rule::comment => return,
            Rule::end_word => return self.end(span),
            Rule::else_word => return self.otherwise(action, span, words.next()),
            Rule::break_word => Node::Break(span),
            Rule::continue_word => Node::Continue(span),
            Rule::pipeline | Rule::bindings => Node::Action(self.lowering().subject(action)),
            Rule::template_word => {
                let mut lowering = self.lowering();
                let argument = action.child(Rule::pipeline).map(|_| lowering.subject(action));
                Node::Include(lowering.template_name(action), argument)
            }
            _ => return self.begin(action, first, false),
        };
        self.push(node);
    }

    fn begin(&mut self, action: &Action, word: &Action, chained: bool) {
        let mut lowering = self.lowering();
        let keyword = lowering.name(word);
        let kind = match word.rule {
            Rule::if_word => Kind::If(lowering.subject(action)),
            Rule::with_word => Kind::With(lowering.subject(action)),
            Rule::range_word => Kind::Range(lowering.bindings(action), lowering.unbound(action)),
            Rule::block_word => {
                Kind::Block(lowering.template_name(action), lowering.subject(action))
            }
            _ => Kind::Define(lowering.template_name(action)),
        };
        if let (Kind::Define(_), Some(outer)) = (&kind, self.open.last()) {
            let message = format!("a `define` cannot stand inside `{}`", outer.keyword.value);
            self.error(keyword.span, message, "move it to the top level of the template");
        }
        self.open.push(Open { kind, keyword, chained, body: None, nodes: Vec::new() });
    }

    fn otherwise(&mut self, action: &Action, span: Span, next: Option<&Action>) {
        let open = self.open.last_mut();
        let Some(open) =
            open.filter(|open| !matches!(open.kind, Kind::Define(_) | Kind::Block(..)))
        else {
            let message = "this `else` belongs to no `if`, `with` or `range`".to_owned();
            return self.error(span, message, "remove it, or the `{{ end }}` before it");
        };
        let outer = open.keyword.value.clone();
        if open.body.is_some() {
            let message = format!("this `{outer}` already has an `else`");
            return self.error(span, message, "put the plain `{{ else }}` last, and only once");
        }
        open.body = Some(take(&mut open.nodes));
        let is_opener = |word: &&Action| {
            matches!(word.rule, Rule::if_word | Rule::with_word | Rule::range_word)
        };
        let Some(word) = next.filter(is_opener) else { return };
        let inner = word.text(&self.text.value);
        if inner != outer || word.rule == Rule::range_word {
            let help =
                format!("write `{{{{ else }}}}{{{{ {inner} … }}}}`, with an `end` of its own");
            self.error(span, format!("`else {inner}` cannot continue `{outer}`"), &help);
        }
        self.begin(action, word, true);
    }

    fn end(&mut self, span: Span) {
        if self.open.is_empty() && self.errors.is_empty() {
            let message = "this `end` has no `if`, `with`, `range` or `define` to end".to_owned();
            self.error(span, message, "remove it");
        }
        while self.close().is_some_and(|(_, chained)| chained) {}
    }

    fn end_all(&mut self) {
        // A broken action may well have been the missing `end`.
        let report = self.errors.is_empty();
        while let Some((keyword, chained)) = self.close() {
            if report && !chained {
                let message = format!("this `{}` is never ended", keyword.value);
                self.error(keyword.span, message, "add `{{ end }}` where it should stop");
            }
        }
    }

    /// Ends the innermost open action, and gives its keyword and whether it was chained.
    fn close(&mut self) -> Option<(Name, bool)> {
        let Open { kind, keyword, chained, body, nodes } = self.open.pop()?;
        let (body, otherwise) = match body {
            Some(body) => (body, nodes),
            None => (nodes, Vec::new()),
        };
        match kind {
            Kind::If(subject) => self.push(Node::If(Branch { subject, body, otherwise })),
            Kind::With(subject) => self.push(Node::With(Branch { subject, body, otherwise })),
            Kind::Range(bindings, subject) => {
                self.push(Node::Range(bindings, Branch { subject, body, otherwise }));
            }
            Kind::Define(name) => self.template.defines.push((name, body)),
            Kind::Block(name, argument) => {
                self.template.defines.push((name.clone(), body));
                self.push(Node::Include(name, Some(argument)));
            }
        }
        Some((keyword, chained))
    }
}
