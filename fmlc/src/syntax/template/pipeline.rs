//! From the concrete tree of a pipeline to `Expr`.

use super::{Action as Node, Rule};
use crate::diagnostic::{Code, Diagnostic};
use crate::syntax::ast::Name;
use crate::syntax::expr::{Binding, Expr, ExprKind};
use crate::syntax::literal::{self, Dialect, Escaped, Invalid};
use crate::syntax::{MAX_NESTING, Span, Spanned, Text, limits};

type Lowered<T = Expr> = Result<T, Diagnostic>;

pub(super) struct Lowering<'a> {
    pub text: &'a Text,
    pub errors: &'a mut Vec<Diagnostic>,
}

impl Lowering<'_> {
    pub fn name(&self, node: &Node) -> Name {
        Spanned { value: node.text(&self.text.value).to_owned(), span: self.text.place(node.span) }
    }

    /// The quoted name in a `define`, `block` or `template`.
    pub fn template_name(&mut self, action: &Node) -> Name {
        let string = action.child(Rule::string);
        let value = string.map(|string| self.string(string)).transpose();
        let value = value.map_err(|error| self.errors.push(error)).ok().flatten();
        Spanned {
            value: value.unwrap_or_default(),
            span: self.text.place(string.unwrap_or(action).span),
        }
    }

    /// The variables that an action binds, even if the rest of it is broken.
    pub fn bindings(&self, action: &Node) -> Vec<Binding> {
        let Some(bindings) = action.child(Rule::pipeline).unwrap_or(action).child(Rule::bindings)
        else {
            return Vec::new();
        };
        let declares = bindings.child(Rule::declare).is_some();
        bindings
            .all(Rule::variable)
            .map(|name| Binding { name: self.name(name), declares })
            .collect()
    }

    /// An action's pipeline without its bindings, or `Invalid`.
    pub fn unbound(&mut self, action: &Node) -> Expr {
        let pipeline = action.child(Rule::pipeline);
        let value = pipeline.map(|pipeline| self.commands(pipeline).and_then(limits::within_depth));
        let value = value.and_then(|value| value.map_err(|error| self.errors.push(error)).ok());
        value.unwrap_or(Spanned { value: ExprKind::Invalid, span: self.text.place(action.span) })
    }

    /// An action's pipeline with its binding, if it has one.
    pub fn subject(&mut self, action: &Node) -> Expr {
        let value = self.unbound(action);
        let span = value.span;
        self.bind(action, value).unwrap_or_else(|error| {
            self.errors.push(error);
            Spanned { value: ExprKind::Invalid, span }
        })
    }

    fn bind(&self, holder: &Node, value: Expr) -> Lowered {
        let mut bindings = self.bindings(holder).into_iter();
        match (bindings.next(), bindings.next()) {
            (None, _) => Ok(value),
            (Some(binding), None) => {
                let span = binding.name.span.to(value.span);
                Ok(Spanned { value: ExprKind::Bind(binding, Box::new(value)), span })
            }
            (_, Some(second)) => {
                let help = "bind one variable, as in `$x := .value`";
                Err(error(second.name.span, "only `range` binds two variables", help))
            }
        }
    }

    fn commands(&self, pipeline: &Node) -> Lowered {
        let span = self.text.place(pipeline.span);
        if pipeline.children.len() > MAX_NESTING {
            return Err(limits::too_deep(span));
        }
        let mut piped = None;
        for command in pipeline.all(Rule::command) {
            piped = Some(self.command(command, piped)?);
        }
        piped.ok_or_else(|| error(span, "this action has no value", "write one"))
    }

    fn command(&self, command: &Node, piped: Option<Expr>) -> Lowered {
        let written = self.text.place(command.span);
        let span = piped.as_ref().map_or(written, |piped| piped.span.to(written));
        let mut operands = command.children.iter().map(|operand| self.operand(operand));
        let head = operands.next().ok_or_else(|| error(span, "this is empty", "remove it"))??;
        let is_piped = piped.is_some();
        let arguments = operands.chain(piped.map(Ok)).collect::<Lowered<Vec<_>>>()?;
        let first = command.children.first().and_then(|operand| operand.children.last());
        let value = match (first.map(|first| first.rule), head.value) {
            (_, value) if arguments.is_empty() => value,
            (Some(Rule::word), ExprKind::Call(function, _)) => ExprKind::Call(function, arguments),
            (Some(Rule::field), ExprKind::Field(of, method)) => {
                ExprKind::Method(of, method, arguments)
            }
            _ if is_piped => {
                let help = "a `|` is followed by a function, as in `{{ .params.tags | json }}`";
                return Err(error(head.span, "a value cannot be piped into this", help));
            }
            _ => {
                let help = "the function comes first, as in `{{ eq .params.n 1 }}`";
                return Err(error(head.span, "this is not a function, but has arguments", help));
            }
        };
        Ok(Spanned { value, span })
    }

    fn operand(&self, operand: &Node) -> Lowered {
        let whole = self.text.place(operand.span);
        let Some(first) =
            operand.children.first().filter(|_| operand.children.len() <= MAX_NESTING)
        else {
            return Err(limits::too_deep(whole));
        };
        let mut of = self.term(first)?;
        for field in operand.all(Rule::field) {
            if matches!(first.rule, Rule::number | Rule::string | Rule::character | Rule::dot) {
                let message = format!("`{}` cannot have a field", first.text(&self.text.value));
                return Err(error(
                    whole,
                    &message,
                    "write a path with single dots, as in `.params.topic`",
                ));
            }
            let span = self.text.locate(field.span.start + 1, field.span.end);
            let name = Spanned { value: field.text(&self.text.value)[1..].to_owned(), span };
            of = Spanned { span: of.span.to(span), value: ExprKind::Field(Box::new(of), name) };
        }
        Ok(of)
    }

    /// What an operand's fields are read from.
    fn term(&self, term: &Node) -> Lowered {
        let (written, mut span) = (term.text(&self.text.value), self.text.place(term.span));
        let value = match (term.rule, written) {
            (Rule::field | Rule::dot, _) => {
                span = self.text.locate(term.span.start, term.span.start + 1);
                ExprKind::Dot
            }
            (Rule::variable, _) => ExprKind::Name(written.to_owned()),
            (Rule::string, _) => ExprKind::String(self.string(term)?),
            (Rule::number, _) => literal::number(written, Dialect::Go)
                .map_err(|invalid| bad_literal(span, invalid))?,
            (Rule::character, _) => ExprKind::Int(character(written, span)?.into()),
            (Rule::group, _) => {
                let pipeline = term.child(Rule::pipeline).unwrap_or(term);
                self.bind(term, self.commands(pipeline)?)?.value
            }
            (_, "nil" | "null") => ExprKind::Null,
            (_, "true") => ExprKind::Bool(true),
            (_, "false") => ExprKind::Bool(false),
            _ => ExprKind::Call(self.name(term), Vec::new()),
        };
        Ok(Spanned { value, span })
    }

    fn string(&self, node: &Node) -> Lowered<String> {
        literal::string(node.text(&self.text.value), Dialect::Go)
            .map_err(|invalid| bad_literal(self.text.place(node.span), invalid))
    }
}

/// The code of `'a'`.
fn character(written: &str, span: Span) -> Lowered<u32> {
    let inside = &written[1..written.len() - 1];
    let first = match inside.chars().next() {
        Some('\\') => literal::escape(inside, Dialect::Go),
        first => first.map(|c| (Escaped::Char(c), c.len_utf8())),
    };
    match first.filter(|(_, length)| *length == inside.len()) {
        Some((Escaped::Char(c), _)) => Ok(c.into()),
        Some((Escaped::Byte(byte), _)) => Ok(byte.into()),
        None => {
            let message = "in a template, single quotes hold one character";
            Err(error(span, message, &format!("write a string as \"{inside}\"")))
        }
    }
}

fn bad_literal(span: Span, invalid: Invalid) -> Diagnostic {
    error(span, &invalid.message, invalid.help)
}

fn error(span: Span, message: &str, help: &str) -> Diagnostic {
    Diagnostic::new(Code::TemplateSyntax, span, message).help(help)
}
