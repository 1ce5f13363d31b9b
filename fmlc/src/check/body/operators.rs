//! Expr's operators, and the comparisons that templates share with them.

use super::requirements::ArgType;
use super::{Body, Operand};
use crate::check::unify::{comparable, ordered, unify};
use crate::syntax::ast::Name;
use crate::syntax::expr::{self as syntax, Binary, Unary};
use crate::syntax::{Span, Spanned};
use crate::typed::{Argument, Builtin, Expr, Kind, Order, Type};

impl Body<'_, '_> {
    pub(super) fn unary(&mut self, operator: Unary, operand: &syntax::Expr, span: Span) -> Expr {
        let operand = self.expression(operand);
        let (function, user) = match (operator, &operand.kind) {
            (Unary::Not, _) => return Expr { span, ..self.condition(operand, "`not`").negated() },
            (Unary::Negate, &Kind::Int(n)) if n != i64::MIN => {
                return Expr { kind: Kind::Int(-n), span, ..operand };
            }
            (Unary::Negate, &Kind::Float(n)) => {
                return Expr { kind: Kind::Float(-n), span, ..operand };
            }
            (Unary::Negate, _) => (Builtin::Negate, "`-`"),
            (Unary::Plus, _) => (Builtin::Plus, "`+`"),
        };
        let takes = if *operand.ty.non_null() == Type::Duration {
            ArgType::Duration
        } else {
            ArgType::Number
        };
        self.require(&operand, takes, user);
        let ty = operand.ty.non_null().clone();
        Expr::call(function, vec![Argument::Required(operand)], ty, span)
    }

    pub(super) fn binary(
        &mut self,
        operator: &Spanned<Binary>,
        left: &syntax::Expr,
        right: &syntax::Expr,
        span: Span,
    ) -> Expr {
        let user = self.quote(operator.span);
        let left = self.expression(left);
        match operator.value {
            Binary::And | Binary::Or => {
                return self.logical(operator.value == Binary::And, left, right, &user, span);
            }
            Binary::In => return self.membership(left, right, span),
            _ => {}
        }
        let right = self.expression(right);
        let (function, takes) = match operator.value {
            Binary::Coalesce => {
                self.match_cells(&left, &right);
                let ty = unify(left.ty.non_null(), &right.ty);
                let kind = Kind::Coalesce(Box::new(left.tested()), Box::new(right));
                return self.narrowed(Expr::new(kind, ty, span));
            }
            Binary::Equal => return self.equal(left, right, span),
            Binary::NotEqual => return self.equal(left, right, span).negated(),
            Binary::Less => return self.compare(Order::Less, left, right, span),
            Binary::LessOrEqual => return self.compare(Order::LessOrEqual, left, right, span),
            Binary::Greater => return self.compare(Order::Greater, left, right, span),
            Binary::GreaterOrEqual => {
                return self.compare(Order::GreaterOrEqual, left, right, span);
            }
            Binary::Matches => (Builtin::Matches, ArgType::Text),
            Binary::Contains if left.ty.element().is_some() => {
                return self.mismatch(
                    &left,
                    "`contains` takes a string",
                    "to look in a list, write `ELEMENT in LIST`",
                );
            }
            Binary::Contains => (Builtin::Contains, ArgType::Text),
            Binary::StartsWith => (Builtin::StartsWith, ArgType::Text),
            Binary::EndsWith => (Builtin::EndsWith, ArgType::Text),
            Binary::Range => (Builtin::Range, ArgType::Int),
            Binary::Remainder => (Builtin::Remainder, ArgType::Int),
            Binary::Divide => (Builtin::Divide, ArgType::Number),
            Binary::Power => (Builtin::Power, ArgType::Number),
            Binary::Add => (Builtin::Add, ArgType::Value),
            Binary::Subtract => (Builtin::Subtract, ArgType::Value),
            _ => (Builtin::Multiply, ArgType::Value),
        };
        if takes == ArgType::Value {
            self.combine_cells(&left, &right, operator.value == Binary::Add);
        }
        self.require(&left, takes, &user);
        self.require(&right, takes, &user);
        if operator.value == Binary::Matches {
            self.checker.features.insert("regex");
            if let Some(pattern) = right.literal() {
                self.checker.check_regex(pattern, right.span);
                return Expr::test(Kind::Matches(Box::new(left), pattern.into()), span);
            }
        }
        let ty = match (operator.value, takes) {
            (_, ArgType::Text) => {
                return Expr::call_test(
                    function,
                    vec![Argument::Required(left), Argument::Required(right)],
                    span,
                );
            }
            (Binary::Range, _) => Type::Int.list(),
            (_, ArgType::Int) => Type::Int,
            (_, ArgType::Number) => Type::Float,
            (operator, _) => arithmetic(operator, left.ty.non_null(), right.ty.non_null())
                .unwrap_or_else(|| {
                    self.incompatible(function.path().1, &left, &right, span);
                    Type::Invalid
                }),
        };
        Expr::call(function, vec![Argument::Required(left), Argument::Required(right)], ty, span)
    }

    fn logical(
        &mut self,
        is_and: bool,
        left: Expr,
        right: &syntax::Expr,
        user: &str,
        span: Span,
    ) -> Expr {
        let left = self.condition(left, user);
        let right = self.in_block(|body| {
            body.assume(&left, is_and);
            let right = body.expression(right);
            body.condition(right, user)
        });
        let mut operands = match left.kind {
            Kind::And(operands) if is_and => operands,
            Kind::Or(operands) if !is_and => operands,
            _ => vec![left],
        };
        operands.push(right);
        Expr::test(if is_and { Kind::And(operands) } else { Kind::Or(operands) }, span)
    }

    pub(super) fn equal(&mut self, left: Expr, right: Expr, span: Span) -> Expr {
        self.check_comparable(&left, &right, span);
        let tests_for_null = left.kind == Kind::Null || right.kind == Kind::Null;
        let [left, right] = [left, right].map(|it| if tests_for_null { it.tested() } else { it });
        Expr::test(Kind::Equal(Box::new(left), Box::new(right)), span)
    }

    pub(super) fn compare(&mut self, order: Order, left: Expr, right: Expr, span: Span) -> Expr {
        self.combine_cells(&left, &right, true);
        if let Some(unordered) = [&left, &right].into_iter().find(|it| !ordered(&it.ty)) {
            let help = if unordered.ty.element().is_some() {
                "compare its length, which `len` gives"
            } else {
                "compare it for equality, or compare one of its fields"
            };
            self.mismatch(
                unordered,
                "only numbers, strings, times and durations have an order",
                help,
            );
        } else if !comparable(&left.ty, &right.ty) {
            self.incompatible("compare", &left, &right, span);
        }
        Expr::test(Kind::Compare(order, self.frame.language, Box::new(left), Box::new(right)), span)
    }

    fn membership(&mut self, member: Expr, whole: &syntax::Expr, span: Span) -> Expr {
        let key = member.literal().map(|key| Name { value: key.into(), span: member.span });
        let whole = match (self.operand(whole), &key) {
            // A skipped session is null in its scope, and has no key in the output.
            (scope @ Operand::Scope(..), Some(key)) => {
                let value = self.field(scope, key, span);
                let value = self.value_of(value);
                return self.equal(value, Expr::null(span), span).negated();
            }
            (whole, _) => self.value_of(whole),
        };
        self.expect_cell(&whole, &member.ty.non_null().clone().list());
        match (whole.ty.non_null(), &key) {
            (Type::List(element), _) => {
                if let Kind::List(items) = &whole.kind {
                    items.iter().for_each(|item| self.check_member(&member.ty, item));
                }
                self.check_comparable(
                    &member,
                    &Expr::new(Kind::Null, Type::clone(element), whole.span),
                    span,
                );
            }
            (Type::Struct(_), Some(key)) => drop(self.declared_field(
                Expr::new(Kind::Null, whole.ty.clone(), whole.span),
                key,
                span,
            )),
            (Type::Union(id, _), Some(key)) => {
                let all = self.checker.types[*id].members.clone();
                self.union_field(
                    Expr::new(Kind::Null, whole.ty.clone(), whole.span),
                    (*id, &all),
                    key,
                    span,
                );
            }
            (Type::Map(keys, _), _) => self.check_member(keys, &member),
            (Type::Struct(_) | Type::Union(..) | Type::Object(_), _)
                if !member.ty.is_text() && !member.ty.is_dynamic() =>
            {
                self.mismatch(
                    &member,
                    "an object's keys are strings",
                    "`in` asks whether an object has a field",
                );
            }
            (ty, _) if ty.is_dynamic() || ty.is_object() => {}
            _ => drop(self.mismatch(
                &whole,
                "`in` looks in a list or an object",
                "to look in a string, write `TEXT contains PART`",
            )),
        }
        Expr::call_test(
            Builtin::IsIn,
            vec![Argument::Required(member), Argument::Required(whole)],
            span,
        )
    }
}

/// The type of a sum, difference or product, if there is one.
fn arithmetic(operator: Binary, left: &Type, right: &Type) -> Option<Type> {
    use Type::{Duration, Time};
    let could_serve = |ty: &Type| {
        ty.is_dynamic()
            || ty.is_number()
            || matches!(ty, Time | Duration)
            || (operator == Binary::Add && ty.is_text())
    };
    Some(match (operator, left, right) {
        (_, Type::Invalid, _) | (_, _, Type::Invalid) => Type::Invalid,
        _ if !could_serve(left) || !could_serve(right) => return None,
        _ if left.is_number() && right.is_number() => unify(left, right),
        _ if [left, right].iter().all(|it| it.is_text() || it.is_dynamic())
            && (left.is_text() || right.is_text()) =>
        {
            Type::String
        }
        _ if left.is_dynamic() || right.is_dynamic() => Type::Any,
        (Binary::Add | Binary::Subtract, Time, Duration) | (Binary::Add, Duration, Time) => Time,
        (Binary::Add | Binary::Subtract, Duration, Duration) | (Binary::Subtract, Time, Time) => {
            Duration
        }
        (Binary::Multiply, Duration, number) | (Binary::Multiply, number, Duration)
            if number.is_number() =>
        {
            Duration
        }
        _ => return None,
    })
}
