//! Fields, elements and slices. A part of null is null.

use super::requirements::ArgType;
use super::{Body, Bound, Operand};
use crate::check::Symbol;
use crate::check::unify::unify_all;
use crate::diagnostic::{Code, Diagnostic};
use crate::syntax::Span;
use crate::syntax::ast::Name;
use crate::syntax::expr as syntax;
use crate::typed::{Argument, Builtin, Expr, Kind, Type};

impl Body<'_, '_> {
    pub(super) fn field(&mut self, of: Operand, name: &Name, span: Span) -> Operand {
        match of {
            Operand::Scope(scope, _) => self.member(scope, name, span),
            Operand::Value(of) => {
                let value = self.field_of_value(of, name, span);
                Operand::Value(self.narrowed(value))
            }
        }
    }

    pub(super) fn field_of_value(&mut self, of: Expr, name: &Name, span: Span) -> Expr {
        let ty = match of.ty.non_null().clone() {
            Type::Invalid => return Expr::invalid(span),
            Type::Struct(_) | Type::Object(_) => return self.declared_field(of, name, span),
            Type::Union(id, members) => return self.union_field(of, (id, &members), name, span),
            Type::Time | Type::Duration if self.in_template() => {
                return self.method(of, name, Vec::new(), span);
            }
            Type::Any | Type::Never => {
                self.expect_cell(&of, &Type::Any);
                Type::Any.optional_if(of.ty.is_optional())
            }
            Type::Map(key, value) => {
                self.check_member(&key, &Expr::string(&name.value, name.span));
                Type::clone(&value).optional()
            }
            _ => return self.no_fields(&of, name),
        };
        let expected = self.expected_field(&of, name);
        Expr::call(
            Builtin::Field,
            vec![Argument::Required(of), Argument::Name(name.value.clone())],
            ty,
            span,
        )
        .expecting_field(expected)
    }

    /// The name, if it is a field of an `any` that the plan counts on. `a.b?.c` does not count on `b`.
    fn expected_field<'n>(&self, of: &Expr, name: &'n Name) -> Option<&'n Name> {
        let is_optional =
            self.checker.report.rest(name.span.end).trim_start_matches(']').starts_with("?.");
        (*of.ty.non_null() == Type::Any && !is_optional).then_some(name)
    }

    pub(super) fn declared_field(&mut self, of: Expr, name: &Name, span: Span) -> Expr {
        let is_params = *of.ty.non_null() == Type::Struct(self.checker.params);
        let place = |body: &Self| {
            body.checker.types.fields(&of.ty)?.iter().position(|it| it.name == name.value)
        };
        if is_params && self.declared.implicit_parameters && place(self).is_none() {
            self.imply_parameter(name);
        }
        let symbol = if is_params { Symbol::parameter } else { Symbol::field };
        let place = place(self);
        let types = &self.checker.types;
        let Some(field) = place.and_then(|place| types.fields(&of.ty)?.get(place)) else {
            if (is_params && self.declared.broken.parameters) || self.hidden_by_dot(&of, name) {
                return Expr::invalid(span);
            }
            let (message, plural) = match is_params {
                true => (format!("there is no parameter `{}`", name.value), "parameters"),
                false => (format!("{} has no field `{}`", self.owner(&of), name.value), "fields"),
            };
            return self.unknown(Code::UnknownField, name, message, plural, |body| {
                let types = &body.checker.types;
                types
                    .fields(&of.ty)
                    .into_iter()
                    .flatten()
                    .map(|field| symbol(types, field))
                    .collect()
            });
        };
        self.checker.report.mention(name, || symbol(types, field));
        self.checker.used_fields.add_field(types, &of.ty, &name.value);
        let ty = field.ty.clone().optional_if(of.ty.is_optional());
        Expr::new(Kind::Field(Box::new(of), name.value.clone()), ty, span)
    }

    fn is_dot(&self, value: &Expr) -> bool {
        matches!((&value.kind, self.frame.dot), (Kind::Local(read), Some(Bound::Local(dot))) if *read == dot)
    }

    pub(super) fn owner(&self, value: &Expr) -> String {
        if self.is_dot(value) && !self.checker.report.text(value.span).starts_with('$') {
            return "the current element".into();
        }
        self.quote(value.span)
    }

    /// Reports `.params` inside a `range` or `with`, and tells whether it did.
    pub(super) fn hidden_by_dot(&mut self, of: &Expr, name: &Name) -> bool {
        let word = name.value.as_str();
        if !(self.is_dot(of)
            && (matches!(word, "params" | "context" | "vars" | "it" | "index" | "components")
                || self.late_names().contains(&word)))
        {
            return false;
        }
        let message = format!("`.` is the current element here, and has no field `{word}`");
        let meant = if self.in_template() { format!("$.{word}") } else { word.to_owned() };
        let span = Span::new(name.span.end.saturating_sub(word.len() + 1), name.span.end);
        let diagnostic = Diagnostic::new(Code::UnknownField, name.span, message);
        self.checker.report.push(
            diagnostic.help(format!("write `{meant}` to reach the plan's scope")).fix(span, meant),
        );
        true
    }

    fn no_fields(&mut self, of: &Expr, name: &Name) -> Expr {
        if self.hidden_by_dot(of, name) {
            return Expr::invalid(name.span);
        }
        let word = name.value.as_str();
        let help = match (of.ty.non_null(), self.in_template()) {
            _ if matches!(word, "length" | "len" | "size" | "count")
                && of.ty.element().is_some() =>
            {
                "its length is given by the function `len`".to_owned()
            }
            (Type::List(_), true) => format!(
                "go through it with `{{{{ range LIST }}}}{{{{ .{word} }}}}{{{{ end }}}}`, or take one with `(index LIST 0).{word}`"
            ),
            (Type::List(_), false) => format!(
                "take it from each element with `map(LIST, .{word})`, or from one with `LIST[0].{word}`"
            ),
            (Type::Time | Type::Duration, _) => {
                format!("a method is called with parentheses: `.{word}()`")
            }
            _ => "only an object has fields; a session with no schema gives a `string`".to_owned(),
        };
        let message =
            format!("{} is `{}`, which has no field `{word}`", self.owner(of), self.show(&of.ty));
        self.refuse(Code::UnknownField, name.span, message, help)
    }

    /// `of[key]`, or one step of a template's `index`.
    pub(super) fn index(&mut self, of: Operand, key: Expr, span: Span) -> Operand {
        let is_keyed = match &of {
            Operand::Scope(..) => true,
            Operand::Value(of) => of.ty.is_object(),
        };
        if let Some(name) = key.literal().filter(|_| is_keyed) {
            return self.field(of, &Name { value: name.into(), span: key.span }, span);
        }
        let of = self.value_of(of);
        self.expect_cell(&of, &Type::Any);
        let (ty, takes) = match of.ty.non_null() {
            Type::Invalid => return Operand::Value(Expr::invalid(span)),
            Type::Any | Type::Never => (Type::Any, ArgType::Anything),
            Type::List(element) => (Type::clone(element), ArgType::Int),
            Type::String | Type::Enum(_) => (Type::Any, ArgType::Int),
            Type::Map(_, value) => (Type::clone(value).optional(), ArgType::Anything),
            Type::Struct(_) | Type::Union(..) | Type::Object(_) => {
                let may_miss = !self.always_names_a_field(&key, &of.ty);
                (self.common_field_type(&of.ty).optional_if(may_miss), ArgType::Text)
            }
            _ => {
                return Operand::Value(self.mismatch(
                    &of,
                    "only a list, a string or an object has elements",
                    "remove the index",
                ));
            }
        };
        self.require(&key, takes, "this index");
        let ty = ty.optional_if(of.ty.is_optional());
        let name = key.literal().map(|name| Name { value: name.into(), span: key.span });
        let expected = name.as_ref().and_then(|name| self.expected_field(&of, name));
        let value = match self.in_template() {
            true => Expr::call(
                Builtin::GoIndex,
                vec![Argument::Required(of), Argument::Rest(vec![key])],
                ty,
                span,
            ),
            false => Expr::call(
                Builtin::Index,
                vec![Argument::Required(of), Argument::Required(key)],
                ty,
                span,
            ),
        };
        Operand::Value(self.narrowed(value.expecting_field(expected)))
    }

    /// Whether the key is an enum, each member of which is a field that is never null.
    fn always_names_a_field(&self, key: &Expr, of: &Type) -> bool {
        let types = &self.checker.types;
        let (Type::Enum(id), Some(fields)) = (&key.ty, types.fields(of)) else { return false };
        let is_field =
            |name: &String| fields.iter().any(|it| it.name == *name && !it.ty.is_optional());
        types[*id].members.iter().all(|(member, _)| is_field(member))
    }

    /// The type of an object's values, leaving out the absent ones.
    pub(super) fn common_field_type(&self, ty: &Type) -> Type {
        match (ty.non_null(), self.checker.types.fields(ty)) {
            (Type::Map(_, value), _) => Type::clone(value),
            (Type::Struct(_) | Type::Union(..), Some(fields)) => {
                unify_all(fields.iter().map(|field| field.ty.non_null()))
            }
            (_, Some(fields)) => unify_all(fields.iter().map(|field| &field.ty)),
            _ => Type::Any,
        }
    }

    pub(super) fn slice(
        &mut self,
        of: &syntax::Expr,
        bounds: [Option<&syntax::Expr>; 2],
        span: Span,
    ) -> Expr {
        let of = self.expression(of);
        self.require(&of, ArgType::Sequence, "a slice");
        let ty = sliced(&of.ty);
        let mut arguments = vec![Argument::Required(of)];
        for bound in bounds {
            let bound = bound.map(|it| self.expression(it));
            if let Some(bound) = &bound {
                self.require(bound, ArgType::Int, "a slice's bound");
            }
            arguments.push(Argument::Optional(bound));
        }
        Expr::call(Builtin::Slice, arguments, ty, span)
    }
}

/// The type of a part of a list or string.
pub(super) fn sliced(ty: &Type) -> Type {
    if ty.is_text() { Type::String } else { ty.non_null().clone() }
}
