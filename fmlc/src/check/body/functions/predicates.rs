//! Expr's built-ins that run an expression for each element.

use std::rc::Rc;

use super::Signature;
use crate::check::body::requirements::ArgType;
use crate::check::body::{Body, Bound};
use crate::check::unify::{bounded, ordered, unify};
use crate::syntax::Span;
use crate::syntax::ast::Name;
use crate::syntax::expr::{self as syntax, ExprKind};
use crate::typed::{Argument, Builtin, Expr, Predicate, Type};

pub(super) const ALL: &[(Builtin, &str)] = &[
    (Builtin::All, "all(list, condition)"),
    (Builtin::Any, "any(list, condition)"),
    (Builtin::One, "one(list, condition)"),
    (Builtin::None, "none(list, condition)"),
    (Builtin::Filter, "filter(list, condition)"),
    (Builtin::Find, "find(list, condition)"),
    (Builtin::FindIndex, "findIndex(list, condition)"),
    (Builtin::FindLast, "findLast(list, condition)"),
    (Builtin::FindLastIndex, "findLastIndex(list, condition)"),
    (Builtin::Count, "count(list, condition?)"),
    (Builtin::Map, "map(list, value)"),
    (Builtin::Sum, "sum(list, value?)"),
    (Builtin::GroupBy, "groupBy(list, key)"),
    (Builtin::SortBy, "sortBy(list, key, order?)"),
    (Builtin::Reduce, "reduce(list, next, initial?)"),
];

impl Body<'_, '_> {
    /// The call, if it is one of these.
    pub(super) fn with_predicate(
        &mut self,
        name: &Name,
        arguments: &[syntax::Expr],
        span: Span,
    ) -> Option<Expr> {
        let word = name.value.as_str();
        let &(function, signature) = ALL.iter().find(|it| Signature(it.1).name() == word)?;
        let (list, rest) =
            arguments.split_first().filter(|(_, rest)| word != "sum" || !rest.is_empty())?;
        let user = format!("`{word}`");
        let list = self.expression(list);
        let element = match self.require(&list, ArgType::List, &user) && list.ty != Type::Invalid {
            true => list.ty.element().cloned().unwrap_or(Type::Any),
            false => Type::Invalid,
        };
        let last = rest.get(1).map(|it| self.expression(it));
        let accumulator = (word == "reduce").then(|| match &last {
            Some(initial) if initial.ty.is_structure() || initial.ty.is_dynamic() => Type::Any,
            Some(initial) => initial.ty.clone(),
            None => element.clone(),
        });
        let itself = syntax::Expr { value: ExprKind::Dot, span: list.span };
        let condition_of = signature.contains("condition").then_some(user.as_str());
        let predicate = self.predicate(
            rest.first().unwrap_or(&itself),
            &element,
            accumulator.clone(),
            condition_of,
        );

        let body = &predicate.body;
        let ty = match word {
            "all" | "any" | "one" | "none" => Type::Bool,
            "filter" => self.filtered(predicate.element, body).list(),
            "find" | "findLast" => self.filtered(predicate.element, body).optional(),
            "findIndex" | "findLastIndex" => Type::Int.optional(),
            "count" => Type::Int,
            "reduce" => unify(&accumulator.unwrap_or(Type::Any), &body.ty),
            "groupBy" if body.ty.is_structure() => {
                let rule = "`groupBy` takes a key that is no list or object";
                self.mismatch(body, rule, "group by one field, as in `groupBy(LIST, .field)`").ty
            }
            "groupBy" => Type::Map(Rc::new(body.ty.clone()), Rc::new(element.clone().list())),
            "sortBy" => {
                self.require_non_null(body, &user);
                if !ordered(&body.ty) {
                    self.mismatch(
                        body,
                        "`sortBy` takes a key that has an order",
                        "sort by a number, a string or a time",
                    );
                }
                if let Some(order) =
                    last.as_ref().filter(|order| self.require(order, ArgType::Text, &user))
                {
                    self.check_order(order);
                }
                element.clone().list()
            }
            _ => body.ty.clone().list(),
        };
        let is_fixed = self.is_inferring()
            && matches!(ty.non_null(), Type::Bool | Type::Int)
            && word != "reduce";
        let ty = if element == Type::Invalid && !is_fixed { Type::Invalid } else { bounded(ty) };
        let mut arguments = vec![Argument::Required(list), Argument::Predicate(predicate)];
        arguments.extend(matches!(word, "reduce" | "sortBy").then_some(Argument::Optional(last)));

        Some(match word {
            "all" | "any" | "one" | "none" => Expr::call_test(function, arguments, span),
            "sum" => self.builtin(name, vec![Expr::call(Builtin::Map, arguments, ty, span)], span),
            _ => self.narrowed(Expr::call(function, arguments, ty, span)),
        })
    }

    fn predicate(
        &mut self,
        written: &syntax::Expr,
        element: &Type,
        accumulator: Option<Type>,
        condition_of: Option<&str>,
    ) -> Predicate {
        let element = self.local("element", element.clone());
        let index = self.local("position", Type::Int);
        let accumulator = accumulator.map(|ty| self.local("accumulator", ty));
        let body = self.in_block(|body| {
            body.frame.dot = Some(Bound::Local(element));
            for (name, local) in [("#index", Some(index)), ("#acc", accumulator)] {
                let name = Name { value: name.into(), span: written.span };
                body.frame.names.extend(local.map(|local| (name, Bound::Local(local))));
            }
            let value = body.expression(written);
            match condition_of {
                Some(user) => body.condition(value, user),
                None => value,
            }
        });
        Predicate { accumulator, element, index, body }
    }
}
