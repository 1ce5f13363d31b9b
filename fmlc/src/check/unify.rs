//! How types combine and compare.

use std::rc::Rc;

use crate::typed::{Field, Type};

/// The least common supertype, which is `any` for unrelated types.
pub(super) fn unify(a: &Type, b: &Type) -> Type {
    let common = match (a.non_null(), b.non_null()) {
        (Type::Invalid, _) | (_, Type::Invalid) => Type::Invalid,
        (Type::Never, other) | (other, Type::Never) => other.clone(),
        (Type::List(a), Type::List(b)) => unify(a, b).list(),
        (Type::Map(a_key, a), Type::Map(b_key, b)) => {
            Type::Map(Rc::new(unify(a_key, b_key)), Rc::new(unify(a, b)))
        }
        (Type::Object(a), Type::Object(b)) => unify_fields(a, b).unwrap_or(Type::Any),
        (a, b) if a == b => a.clone(),
        (Type::Union(id, a), Type::Union(other, b)) if id == other => {
            let mut members: Vec<_> = a.iter().chain(b.iter()).copied().collect();
            members.sort_by_key(|member| member.0);
            members.dedup();
            Type::Union(*id, members.into())
        }
        (wide, narrow) if includes(wide, narrow) => wide.clone(),
        (narrow, wide) if includes(wide, narrow) => wide.clone(),
        (a, b) if a.is_number() && b.is_number() => Type::Float,
        (a, b) if a.is_text() && b.is_text() => Type::String,
        _ => Type::Any,
    };
    common.optional_if(a.is_optional() || b.is_optional())
}

pub(super) fn unify_all<'a>(types: impl IntoIterator<Item = &'a Type>) -> Type {
    types.into_iter().fold(Type::Never, |common, ty| unify(&common, ty))
}

/// Whether `wide` is a union that has every member of `narrow`.
fn includes(wide: &Type, narrow: &Type) -> bool {
    match (wide, narrow) {
        (Type::Union(_, all), Type::Struct(member)) => all.contains(member),
        (Type::Union(_, all), Type::Union(_, members)) => members.iter().all(|it| all.contains(it)),
        _ => false,
    }
}

fn unify_fields(a: &[Field], b: &[Field]) -> Option<Type> {
    if a.len() != b.len() {
        return None;
    }
    let fields = a.iter().enumerate().map(|(place, field)| {
        let (before, from_here) = b.split_at(place);
        let other = from_here.iter().chain(before).find(|other| other.name == field.name)?;
        Some(Field { ty: unify(&field.ty, &other.ty), ..field.clone() })
    });
    fields.collect::<Option<_>>().map(Type::Object)
}

/// Whether a value of one could ever equal a value of the other.
pub(super) fn comparable(a: &Type, b: &Type) -> bool {
    a.is_dynamic()
        || b.is_dynamic()
        || (a.is_number() && b.is_number())
        || (a.is_text() && b.is_text())
        || (a.is_object() && b.is_object())
        || (a.element().is_some() && b.element().is_some())
        || a.non_null() == b.non_null()
}

/// Whether values of this type have an order.
pub(super) fn ordered(ty: &Type) -> bool {
    ty.is_dynamic()
        || ty.is_number()
        || ty.is_text()
        || matches!(ty.non_null(), Type::Time | Type::Duration)
}

/// The type, or `any` if it is huge: each `let` can double a type, which makes traversals exponential.
pub(super) fn bounded(ty: Type) -> Type {
    fn fits(ty: &Type, depth: usize, remaining: &mut usize) -> bool {
        let Some((depth, left)) = depth.checked_sub(1).zip(remaining.checked_sub(1)) else {
            return false;
        };
        *remaining = left;
        match ty {
            Type::List(inner) | Type::Optional(inner) => fits(inner, depth, remaining),
            Type::Map(key, value) => fits(key, depth, remaining) && fits(value, depth, remaining),
            Type::Object(fields) => fields.iter().all(|field| fits(&field.ty, depth, remaining)),
            _ => true,
        }
    }
    if fits(&ty, 100, &mut 2_000) { ty } else { Type::Any }
}
