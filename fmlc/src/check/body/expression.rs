//! Expr expressions and template pipelines, which are one tree.

use std::rc::Rc;

use super::scopes::Scope;
use super::{Body, Bound, Frame, Operand, values};
use crate::check::unify::{bounded, unify, unify_all};
use crate::check::{Symbol, SymbolKind};
use crate::diagnostic::Code;
use crate::syntax::ast::Name;
use crate::syntax::expr::{self as syntax, ExprKind};
use crate::syntax::{Span, Text};
use crate::typed::{Argument, Builtin, Expr, Kind, Language, Type};

impl Body<'_, '_> {
    /// The Expr that stands in `place`, such as `expect`.
    pub(super) fn bare_expression(&mut self, text: &Text, place: &str) -> Expr {
        let (tree, diagnostics) = crate::syntax::expression(text);
        let looks_wrapped = !diagnostics.is_empty() || text.value.trim_start().starts_with("$(");
        if let Some(wrapper) = self.wrapper_error(text, place).filter(|_| looks_wrapped) {
            self.checker.report.push(wrapper);
            return Expr::invalid(text.span);
        }
        self.checker.report.diagnostics.extend(diagnostics);
        self.in_frame(Frame::new(Language::Expr), |body| body.expression(&tree))
    }

    pub(super) fn expression(&mut self, written: &syntax::Expr) -> Expr {
        let operand = self.operand(written);
        self.value_of(operand)
    }

    pub(super) fn expressions(&mut self, written: &[syntax::Expr]) -> Vec<Expr> {
        written.iter().map(|it| self.expression(it)).collect()
    }

    pub(super) fn value_of(&mut self, operand: Operand) -> Expr {
        match operand {
            Operand::Scope(scope, span) => self.whole(scope, span),
            Operand::Value(value) => {
                self.checker.used_fields.add_whole(&self.checker.types, &value.ty);
                value
            }
        }
    }

    pub(super) fn operand(&mut self, written: &syntax::Expr) -> Operand {
        let checked = self.nested(written.span, |body| body.operand_within_limits(written));
        checked.unwrap_or_else(|| Operand::Value(Expr::invalid(written.span)))
    }

    fn operand_within_limits(&mut self, written: &syntax::Expr) -> Operand {
        let span = written.span;
        Operand::Value(match &written.value {
            ExprKind::Invalid => Expr::invalid(span),
            ExprKind::Null => Expr::null(span),
            ExprKind::Bool(truth) => Expr::test(Kind::Bool(*truth), span),
            ExprKind::Int(number) => Expr::new(Kind::Int(*number), Type::Int, span),
            ExprKind::Float(number) => Expr::new(Kind::Float(*number), Type::Float, span),
            ExprKind::String(text) => Expr::string(text, span),
            ExprKind::List(items) => values::list(self.expressions(items), span),
            ExprKind::Object(pairs) => self.object_literal(pairs, span),
            ExprKind::Name(name) => return self.name(&Name { value: name.clone(), span }),
            ExprKind::Dot => return self.dot(span),
            ExprKind::Field(of, name) => {
                let of = self.operand(of);
                return self.field(of, name, span);
            }
            ExprKind::Index(of, key) => {
                let (of, key) = (self.operand(of), self.expression(key));
                return self.index(of, key, span);
            }
            ExprKind::Slice(of, from, to) => self.slice(of, [from.as_deref(), to.as_deref()], span),
            ExprKind::Call(name, arguments) => return self.function(name, arguments, span),
            ExprKind::Method(of, name, arguments) => {
                let (of, arguments) = (self.expression(of), self.expressions(arguments));
                self.method(of, name, arguments, span)
            }
            ExprKind::Unary(operator, operand) => self.unary(*operator, operand, span),
            ExprKind::Binary(operator, left, right) => self.binary(operator, left, right, span),
            ExprKind::If(condition, then, otherwise) => {
                self.choice(condition, then, otherwise, span)
            }
            ExprKind::Let(name, value, rest) => self.binding(name, value, rest, span),
            ExprKind::Bind(binding, value) => {
                let value = self.operand(value);
                return self.bind(binding, value);
            }
        })
    }

    /// The innermost variable of this name, and its declaration.
    pub(super) fn lookup(&mut self, name: &Name) -> Option<(Span, Bound)> {
        let (declaration, bound) =
            self.frame.names.iter().rev().find(|(it, _)| it.value == name.value)?;
        let (declaration, bound) = (declaration.span, *bound);
        self.mention_variable(name, declaration, bound);
        Some((declaration, bound))
    }

    pub(super) fn declare(&mut self, name: &Name, bound: Bound) {
        self.mention_variable(name, name.span, bound);
        self.frame.names.push((name.clone(), bound));
    }

    fn mention_variable(&mut self, name: &Name, declaration: Span, bound: Bound) {
        let is_given = name.value.len() < 2 && !name.value.starts_with(char::is_alphabetic)
            || name.value.starts_with('#');
        if let (Bound::Local(local), false) = (bound, is_given) {
            let (types, ty) = (&self.checker.types, &self.locals[local.0].ty);
            let symbol = || {
                Symbol::new(SymbolKind::Variable, &name.value)
                    .detailed(types.show(ty))
                    .at(declaration)
            };
            self.checker.report.mention(name, symbol);
        }
    }

    fn name(&mut self, name: &Name) -> Operand {
        match self.lookup(name) {
            Some((_, bound)) => self.bound(bound, name.span),
            None if self.in_template() => Operand::Value(self.unknown_variable(name)),
            None if name.value == "$env" => Operand::Scope(Scope::Root, name.span),
            None if name.value.starts_with('#') => {
                let help = "`#index` stands inside a predicate, as in `map(list, #index)`, and `#acc` inside `reduce`";
                Operand::Value(self.refuse(
                    Code::UnknownName,
                    name.span,
                    format!("there is no `{}` here", name.value),
                    help,
                ))
            }
            None => self.member(Scope::Root, name, name.span),
        }
    }

    pub(super) fn unknown_variable(&mut self, name: &Name) -> Expr {
        let message = format!(
            "there is no variable `{0}`; `{{{{ {0} := VALUE }}}}` declares one",
            name.value
        );
        self.unknown(Code::UnknownName, name, message, "variables", |body| {
            body.frame
                .names
                .iter()
                .map(|(name, _)| Symbol::new(SymbolKind::Variable, &name.value))
                .collect()
        })
    }

    fn dot(&mut self, span: Span) -> Operand {
        match self.frame.dot {
            Some(bound) => self.bound(bound, span),
            None => Operand::Value(self.refuse(
                Code::WrongLanguage,
                span,
                "a leading `.` or `#` means the current element, and this is not inside a predicate",
                "in an expression, names start without a dot: `params.topic`, `it.title`",
            )),
        }
    }

    fn object_literal(&mut self, pairs: &[(syntax::Expr, syntax::Expr)], span: Span) -> Expr {
        let pairs: Vec<_> = pairs
            .iter()
            .map(|(key, value)| (self.expression(key), self.expression(value)))
            .collect();
        let names = pairs
            .iter()
            .map(|(key, _)| Some(Name { value: key.literal()?.into(), span: key.span }));
        if let Some(names) = names.collect::<Option<Vec<Name>>>() {
            self.checker.report.distinct(&names, |name| name);
            return self.object(
                names
                    .into_iter()
                    .zip(pairs)
                    .map(|(name, (_, value))| (name.value, value))
                    .collect(),
                span,
            );
        }
        let values = unify_all(pairs.iter().map(|(_, value)| &value.ty));
        let ty = bounded(Type::Map(Rc::new(Type::String), Rc::new(values)));
        Expr::call(Builtin::Object, vec![Argument::Pairs(pairs)], ty, span)
    }

    fn choice(
        &mut self,
        condition: &syntax::Expr,
        then: &syntax::Expr,
        otherwise: &syntax::Expr,
        span: Span,
    ) -> Expr {
        let condition = self.expression(condition);
        let condition = self.condition(condition, "a choice");
        let [then, otherwise] = [(then, true), (otherwise, false)].map(|(branch, truth)| {
            self.in_block(|body| {
                body.assume(&condition, truth);
                body.expression(branch)
            })
        });
        let ty = unify(&then.ty, &otherwise.ty);
        Expr::new(Kind::If(Box::new(condition), Box::new(then), Box::new(otherwise)), ty, span)
    }

    fn binding(
        &mut self,
        name: &Name,
        value: &syntax::Expr,
        rest: &syntax::Expr,
        span: Span,
    ) -> Expr {
        let value = self.expression(value);
        let local = self.local_for(&name.value, &value);
        let rest = self.in_block(|body| {
            body.declare(name, Bound::Local(local));
            body.expression(rest)
        });
        let ty = rest.ty.clone();
        Expr::new(Kind::Let(local, Box::new(value), Box::new(rest)), ty, span)
    }
}
