//! The operand types that operators and functions accept, and the errors for others.

use super::Body;
use crate::check::report::listing;
use crate::check::unify::{comparable, ordered};
use crate::check::{Symbol, SymbolKind};
use crate::diagnostic::{Code, Diagnostic, nearest};
use crate::syntax::Span;
use crate::syntax::ast::Name;
use crate::typed::{Expr, Kind, Type};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum ArgType {
    /// The only one that accepts null.
    Anything,
    Value,
    Text,
    Int,
    Number,
    /// A number, or a string that spells one.
    Numeral,
    List,
    Texts,
    /// A list of numbers or durations.
    Summable,
    /// A number, or lists of them.
    Numbers,
    /// A list of what has an order.
    Sortable,
    Object,
    Sequence,
    Time,
    Duration,
    /// A time zone, or its name.
    Zone,
}

impl ArgType {
    pub fn admits(self, ty: &Type) -> bool {
        let elements =
            |test: fn(&Type) -> bool| ty.element().is_some_and(|it| it.is_dynamic() || test(it));
        ty.is_dynamic()
            || match self {
                Self::Anything | Self::Value => true,
                Self::Text | Self::Zone => ty.is_text(),
                Self::Int => *ty.non_null() == Type::Int,
                Self::Number => ty.is_number(),
                Self::Numeral => ty.is_number() || ty.is_text(),
                Self::List => ty.element().is_some(),
                Self::Texts => elements(Type::is_text),
                Self::Summable => elements(|it| it.is_number() || *it.non_null() == Type::Duration),
                Self::Numbers => ty.innermost().is_number() || ty.innermost().is_dynamic(),
                Self::Sortable => elements(ordered),
                Self::Object => ty.is_object(),
                Self::Sequence => ty.is_text() || ty.element().is_some(),
                Self::Time => ty.is_text() || ty.is_number() || *ty.non_null() == Type::Time,
                Self::Duration => {
                    ty.is_text() || matches!(ty.non_null(), Type::Duration | Type::Int)
                }
            }
    }

    pub fn describe(self) -> &'static str {
        match self {
            Self::Anything | Self::Value => "a value",
            Self::Text => "a string",
            Self::Int => "an int",
            Self::Number => "a number",
            Self::Numeral => "a number or a string",
            Self::List => "a list",
            Self::Texts => "a list of strings",
            Self::Summable => "a list of numbers",
            Self::Numbers => "numbers",
            Self::Sortable => "a list of numbers, strings or times",
            Self::Object => "an object",
            Self::Sequence => "a list or a string",
            Self::Time => "a time",
            Self::Duration => "a duration",
            Self::Zone => "a time zone",
        }
    }

    fn help(self, ty: &Type) -> &'static str {
        match self {
            Self::Text if !ty.is_structure() => "`string` turns a value into its text",
            Self::Int | Self::Number if ty.is_number() || ty.is_text() => {
                "`int` and `float` convert a number or a string"
            }
            Self::Texts if ty.element().is_some() => {
                "in an expression, `map(LIST, string(#))` or `map(LIST, .field)` gives strings"
            }
            Self::Summable | Self::Numbers | Self::Sortable if ty.element().is_some() => {
                "pick a field first, as in `map(LIST, .field)`"
            }
            _ if ty.is_object() => "name one of its fields",
            _ => "pass a value of that type",
        }
    }
}

impl Body<'_, '_> {
    /// Checks an operand of `user`, a function or operator. Returns whether it fits.
    pub(super) fn require(&mut self, value: &Expr, takes: ArgType, user: &str) -> bool {
        self.expect_cell_as(value, takes);
        if !takes.admits(&value.ty) {
            self.mismatch(
                value,
                &format!("{user} takes {}", takes.describe()),
                takes.help(&value.ty),
            );
            return false;
        }
        if takes != ArgType::Anything {
            self.require_non_null(value, user);
        }
        let reads_elements = matches!(
            takes,
            ArgType::Texts | ArgType::Summable | ArgType::Numbers | ArgType::Sortable
        );
        if reads_elements && value.ty.element().is_some_and(Type::is_optional) {
            let message =
                format!("{} may hold nulls, on which {user} fails", self.quote(value.span));
            self.report(
                Code::MaybeNull,
                value.span,
                message,
                "leave them out with `filter(LIST, # != null)`",
            );
        }
        true
    }

    pub(super) fn require_non_null(&mut self, value: &Expr, user: &str) {
        self.warn_of_null(value, &format!("on which {user} fails"));
    }

    pub(super) fn warn_of_null(&mut self, value: &Expr, outcome: &str) {
        if !value.ty.is_optional() {
            return;
        }
        let quoted = self.quote(value.span);
        let source =
            quoted.strip_prefix('`').and_then(|it| it.strip_suffix('`')).unwrap_or("VALUE");
        let help = match self.in_template() {
            true => format!(
                "guard it with `{{{{ if {source} }}}}…{{{{ end }}}}` or an `expect`, or give a fallback with `or`"
            ),
            false => format!("guard it with `{source} != null`, or give a fallback with `??`"),
        };
        self.report(Code::MaybeNull, value.span, format!("{quoted} may be null, {outcome}"), help);
    }

    pub(super) fn mismatch(&mut self, value: &Expr, rule: &str, help: &str) -> Expr {
        let message =
            format!("{rule}, and {} is `{}`", self.quote(value.span), self.show(&value.ty));
        self.refuse(Code::Mismatch, value.span, message, help)
    }

    /// The value as Expr's condition.
    pub(super) fn condition(&mut self, value: Expr, user: &str) -> Expr {
        self.expect_cell(&value, &Type::Bool);
        if value.ty == Type::Bool
            && matches!(
                value.kind,
                Kind::Not(_) | Kind::And(_) | Kind::Or(_) | Kind::Equal(..) | Kind::Compare(..)
            )
        {
            return value;
        }
        if !value.ty.is_dynamic() && *value.ty.non_null() != Type::Bool {
            let help = match value.ty.non_null() {
                _ if value.ty.is_optional() => "to ask whether it is there, add `!= null`",
                Type::Int | Type::Float => "compare it, as in `VALUE > 0`",
                Type::String | Type::List(_) => {
                    "to ask whether it has anything in it, write `len(VALUE) > 0`"
                }
                _ => "compare it with `==` or `!=`",
            };
            return self.mismatch(&value, &format!("{user} takes a `bool`"), help);
        }
        let span = value.span;
        Expr::test(Kind::Condition(Box::new(value)), span)
    }

    /// Refuses two values that can never be equal.
    pub(super) fn check_comparable(&mut self, a: &Expr, b: &Expr, span: Span) {
        self.match_cells(a, b);
        self.check_member(&a.ty, b);
        self.check_member(&b.ty, a);
        if !comparable(&a.ty, &b.ty) {
            self.incompatible("compare", a, b, span);
        }
    }

    /// Refuses an operation on two types.
    pub(super) fn incompatible(&mut self, verb: &str, a: &Expr, b: &Expr, span: Span) {
        let [a_type, b_type] = [a, b].map(|it| self.show(it.ty.non_null()));
        let help = match [a, b].map(|it| it.ty.non_null()) {
            [Type::Time, other] | [other, Type::Time] if other.is_text() => {
                "`date` reads a time from a string, and `duration` a duration"
            }
            [text, other] | [other, text] if text.is_text() && other.is_number() => {
                "write a number without quotes; `int`, `float` and `string` convert between the two"
            }
            [Type::List(_), Type::List(_)] if verb == "add" => "`concat` joins lists",
            [Type::List(_), _] | [_, Type::List(_)] => {
                "`len` gives a list's length, and `in` looks for an element"
            }
            _ => "give both sides the same type",
        };
        let mut diagnostic = Diagnostic::new(
            Code::Mismatch,
            span,
            format!("cannot {verb} `{a_type}` and `{b_type}`"),
        );
        diagnostic.related =
            vec![(a.span, format!("this is `{a_type}`")), (b.span, format!("this is `{b_type}`"))];
        self.checker.report.push(diagnostic.help(help));
    }

    /// Checks that string literals are members of the enum that they are compared with.
    pub(super) fn check_member(&mut self, ty: &Type, literal: &Expr) {
        let (id, text) = match (ty.non_null(), &literal.kind) {
            (Type::List(element), Kind::List(items)) => {
                return items.iter().for_each(|it| self.check_member(element, it));
            }
            (Type::Enum(id), Kind::String(text)) => (*id, text),
            _ => return,
        };
        let name = Name { value: text.clone(), span: literal.span };
        let members = &self.checker.types[id].members;
        let symbol = |(name, span): &(String, Span)| {
            // A member from the lock has no place in the plan.
            Symbol::new(SymbolKind::EnumMember, name)
                .at(Some(*span).filter(|it| *it != Span::default()))
        };
        if let Some(member) = members.iter().find(|member| member.0 == *text) {
            return self.checker.report.mention(&name, || symbol(member));
        }
        let names = || members.iter().map(|member| member.0.as_str());
        let mut diagnostic = Diagnostic::new(
            Code::NotInEnum,
            literal.span,
            format!("`{text}` is not one of {}", listing(names())),
        );
        let declared = members.first().filter(|first| first.1 != Span::default());
        diagnostic
            .related
            .extend(declared.map(|first| (first.1, "the values are declared here".into())));
        let report = &mut self.checker.report;
        report.unresolved(&name, || members.iter().map(symbol).collect());
        report.push(match nearest(text, names()) {
            Some(near) => {
                report.replace(diagnostic, &name, near).help(format!("did you mean `{near}`?"))
            }
            None => diagnostic.help("use one of those, or add this one to the enum"),
        });
    }
}
