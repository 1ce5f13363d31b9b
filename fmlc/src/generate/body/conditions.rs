//! Conditions, as Rust's own operators where the operands are typed.

use proc_macro2::TokenStream;
use quote::quote;

use super::Function;
use super::code::{Code, Form, Precedence};
use super::expression::module;
use crate::syntax::Span;
use crate::typed::{Expr, Kind, Language, Order, Type};

impl Function<'_> {
    /// A bool that holds when the condition has this truth.
    pub(super) fn test(&mut self, condition: &Expr, truth: bool) -> Code {
        match &condition.kind {
            Kind::Not(inner) => self.test(inner, !truth),
            Kind::And(operands) => self.junction(operands, truth, truth),
            Kind::Or(operands) => self.junction(operands, truth, !truth),
            Kind::Truthy(inner) | Kind::Condition(inner) if is_test(inner) => {
                self.test(inner, truth)
            }
            Kind::Truthy(value) => truthy(self.expression(value), truth),
            Kind::Condition(value) => match self.expression(value).copied() {
                plain if plain.form == Form::Bool => plain.is(truth),
                other => {
                    let or_fail = self.or_fail(condition.span);
                    self.watched(other)
                        .receiver()
                        .then(Form::Bool, quote!(.condition() #or_fail))
                        .is(truth)
                }
            },
            Kind::Equal(left, right) => self.equal(left, right, truth),
            Kind::Compare(order, language, left, right) => {
                self.compare(*order, *language, [left, right], truth, condition.span)
            }
            _ => truthy(self.expression(condition), truth),
        }
    }

    fn junction(&mut self, operands: &[Expr], truth: bool, needs_all: bool) -> Code {
        if let [only] = operands {
            return self.test(only, truth);
        }
        let level = if needs_all { Precedence::And } else { Precedence::Or };
        let operands = operands.iter().map(|it| self.test(it, truth).operand(level));
        let tokens = if needs_all { quote!(#(#operands)&&*) } else { quote!(#(#operands)||*) };
        Code::at(level, Form::Bool, tokens)
    }

    fn equal(&mut self, left: &Expr, right: &Expr, truth: bool) -> Code {
        if right.kind == Kind::Null {
            return is_null(self.expression(left), truth);
        }
        let left = match self.against_zero(left, right) {
            LeftOperand::Empty(is_empty) => return is_empty.is(truth),
            LeftOperand::Other(left) => left,
        };
        let operator = if truth { quote!(==) } else { quote!(!=) };
        if let (Some(Type::Enum(id)), Some(spelling)) = (left.data(), right.literal())
            && let Some(member) = self.context.member(*id, spelling)
        {
            return comparison(left.place(), operator, Code::new(Form::Value, member));
        }
        let (left, right) = (left.copied(), self.expression(right).copied());
        let is_scalar = matches!(left.form, Form::Bool | Form::Int | Form::Float);
        match (left.as_str(), right.as_str()) {
            (Some(left), Some(right)) => comparison(left, operator, right),
            _ if is_scalar && left.form == right.form => comparison(left, operator, right),
            _ => comparison(left.value(), operator, right.value()),
        }
    }

    fn compare(
        &mut self,
        order: Order,
        language: Language,
        [left, right]: [&Expr; 2],
        truth: bool,
        span: Span,
    ) -> Code {
        let left = match order {
            Order::Greater => match self.against_zero(left, right) {
                LeftOperand::Empty(is_empty) => return is_empty.is(!truth),
                LeftOperand::Other(left) => left,
            },
            _ => self.expression(left),
        };
        let (left, right) = (left.copied(), self.expression(right).copied());
        let (function, operator, opposite) = match order {
            Order::Less => (quote!(less), quote!(<), quote!(>=)),
            Order::LessOrEqual => (quote!(less_or_equal), quote!(<=), quote!(>)),
            Order::Greater => (quote!(greater), quote!(>), quote!(<=)),
            Order::GreaterOrEqual => (quote!(greater_or_equal), quote!(>=), quote!(<)),
        };
        match (&left.form, &right.form) {
            (Form::Int, Form::Int) => {
                comparison(left, if truth { operator } else { opposite }, right)
            }
            (Form::Float, Form::Float) => comparison(left, operator, right).is(truth),
            _ => {
                let (left, right) = (self.watched(left).value(), self.watched(right).value());
                let module = module(language);
                self.fallible(Form::Bool, quote!(#module::#function(#left, #right)), span).is(truth)
            }
        }
    }

    /// Recognises a comparison of a typed list's length with 0.
    fn against_zero(&mut self, left: &Expr, right: &Expr) -> LeftOperand {
        let (Kind::Length(language, of), Kind::Int(0)) = (&left.kind, &right.kind) else {
            return LeftOperand::Other(self.expression(left));
        };
        match self.expression(of) {
            list if matches!(list.data(), Some(Type::List(_))) => {
                LeftOperand::Empty(list.then(Form::Bool, quote!(.is_empty())))
            }
            other => LeftOperand::Other(self.length(*language, other, left.span)),
        }
    }
}

enum LeftOperand {
    /// Whether the list is empty.
    Empty(Code),
    /// The left operand as it is.
    Other(Code),
}

fn is_test(expr: &Expr) -> bool {
    use Kind::{And, Compare, Condition, Equal, Not, Or, Truthy};
    matches!(
        expr.kind,
        Truthy(_) | Condition(_) | Not(_) | And(_) | Or(_) | Equal(..) | Compare(..)
    )
}

fn comparison(left: Code, operator: TokenStream, right: Code) -> Code {
    let (left, right) = (left.operand(Precedence::Prefix), right.operand(Precedence::Prefix));
    Code::at(Precedence::Comparison, Form::Bool, quote!(#left #operator #right))
}

fn truthy(value: Code, truth: bool) -> Code {
    let value = value.copied();
    match (&value.form, value.data()) {
        (Form::Bool, _) => value.is(truth),
        (Form::Str | Form::Text, _) | (_, Some(Type::String | Type::List(_))) => {
            value.then(Form::Bool, quote!(.is_empty())).is(!truth)
        }
        _ => value.receiver().then(Form::Bool, quote!(.truthy())).is(truth),
    }
}

fn is_null(value: Code, truth: bool) -> Code {
    let present = match (&value.form, value.data()) {
        (Form::OptionRef(present), _) => Some(present),
        (_, Some(Type::Optional(present))) => Some(&**present),
        _ => None,
    };
    match present {
        // An `any` that is there may be null itself.
        None | Some(Type::Any) => value.receiver().then(Form::Bool, quote!(.is_null())).is(truth),
        Some(_) => {
            value.then(Form::Bool, if truth { quote!(.is_none()) } else { quote!(.is_some()) })
        }
    }
}
