//! From the type of an expression to one that has a name in Rust and a JSON Schema.

use super::declare::{add_tag, lists, too_deep};
use super::{Checker, Symbol, limits};
use crate::syntax::Span;
use crate::syntax::ast::{Value, ValueKind};
use crate::typed::{Field, Keywords, Origin, Type, Union, UnionId};

impl Checker<'_> {
    /// The type that a value of `ty` has once it is JSON. `written` is that value, if the plan
    /// spells it out, and `span` is the `return`.
    pub(super) fn declare_inferred(
        &mut self,
        ty: &Type,
        origin: Origin,
        written: Option<&Value>,
        span: Span,
    ) -> Type {
        match ty {
            Type::Never | Type::Map(..) => Type::Any,
            Type::Time => Type::String,
            Type::Duration => Type::Int,
            Type::Optional(inner) => self.declare_inferred(inner, origin, written, span).optional(),
            Type::List(_) if lists(ty) > limits::TYPE_DEPTH => {
                too_deep(self, span);
                Type::Invalid
            }
            Type::List(element) => self.declare_inferred(element, origin, None, span).list(),
            Type::Union(_, members) if members.len() == 1 => Type::Struct(members[0]),
            Type::Union(id, members) if members.len() < self.types[*id].members.len() => {
                let (narrow, tag) = (UnionId(self.types.unions.len()), self.types[*id].tag.clone());
                self.types.unions.push(Union {
                    origin,
                    keywords: Keywords::default(),
                    members: members.clone(),
                    tag: None,
                });
                tag.into_iter().for_each(|(name, _)| {
                    add_tag(&mut self.types, narrow, name);
                });
                Type::Union(narrow, members.clone())
            }
            Type::Union(id, _) => Type::Union(*id, self.types[*id].members.clone()),
            // `Params` has the caller's view of `@env`, and hides secrets only from `Debug`.
            Type::Struct(id) if *id == self.params => {
                let fields = self.types[*id].fields.clone();
                self.declare_fields(&fields, origin, None, span)
            }
            Type::Object(fields) => self.declare_fields(fields, origin, written, span),
            _ => ty.clone(),
        }
    }

    fn declare_fields(
        &mut self,
        fields: &[Field],
        origin: Origin,
        written: Option<&Value>,
        span: Span,
    ) -> Type {
        let id = self.types.add_struct(origin);
        let entries = match written.map(|it| &it.value) {
            Some(ValueKind::Object(entries)) => entries.as_slice(),
            _ => &[],
        };
        for (place, field) in fields.iter().enumerate() {
            let entry = entries.get(place).filter(|it| it.key.value == field.name);
            let origin = Origin::Field(id, field.name.clone());
            let ty = self.declare_inferred(&field.ty, origin, entry.map(|it| &it.value), span);
            let place = entry.map(|it| it.key.span).or(field.span);
            let field = Field { ty, span: place, ..field.clone() };
            entry
                .iter()
                .for_each(|it| self.report.mention(&it.key, || Symbol::field(&self.types, &field)));
            self.types[id].fields.push(field);
        }
        Type::Struct(id)
    }
}
