//! Recursive types: infinite ones, the fields to box, and the limits on depth and size.

use crate::check::cycles::{components, is_cycle};
use crate::check::{Checker, limits};
use crate::diagnostic::Code;
use crate::syntax::Span;
use crate::typed::{Field, Type, Types};

pub(super) fn check(checker: &mut Checker) {
    refuse_infinite(checker);
    mark_recursive(&mut checker.types);
    limit_depth(checker);
    limit_fields(checker);
}

/// How many lists the type has around its innermost element.
pub(super) fn lists(ty: &Type) -> usize {
    ty.element().map_or(0, |element| 1 + lists(element))
}

pub(super) fn too_deep(checker: &mut Checker, span: Span) {
    let message =
        format!("this type nests objects and lists more than {} deep", limits::TYPE_DEPTH);
    checker.report.add(
        Code::TooLarge,
        span,
        message,
        "flatten it, or declare its deepest part as `any`",
    );
}

fn struct_of(ty: &Type) -> Option<usize> {
    match ty {
        Type::Struct(id) => Some(id.0),
        _ => None,
    }
}

/// For each struct, the structs that `part` finds in its fields' types.
fn edges(types: &Types, part: fn(&Type) -> &Type) -> Vec<Vec<usize>> {
    let targets =
        |fields: &[Field]| fields.iter().filter_map(|it| struct_of(part(&it.ty))).collect();
    types.structs.iter().map(|holder| targets(&holder.fields)).collect()
}

/// For each struct, the place of its group.
fn group_numbers(groups: &[Vec<usize>]) -> Vec<usize> {
    let mut numbers = vec![0; groups.iter().map(Vec::len).sum()];
    for (number, group) in groups.iter().enumerate() {
        group.iter().for_each(|&member| numbers[member] = number);
    }
    numbers
}

fn refuse_infinite(checker: &mut Checker) {
    let edges = edges(&checker.types, |ty| ty);
    for group in components(&edges).iter().filter(|group| is_cycle(group, &edges)) {
        let fields = group.iter().rev().flat_map(|&member| &checker.types.structs[member].fields);
        let closes = |field: &&Field| struct_of(&field.ty).as_ref() == group.first();
        let Some(field) = fields.into_iter().find(closes) else { continue };
        let (name, ty) = (&field.name, checker.types.show(&field.ty));
        checker.report.add(
            Code::InfiniteType,
            field.span.unwrap_or_default(),
            format!("`{ty}` must always hold another `{ty}`, so no value of it can end"),
            format!("make the field optional, `{name}?: {ty}`, or a list, `{name}: {ty}[]`"),
        );
    }
}

fn mark_recursive(types: &mut Types) {
    let groups = group_numbers(&components(&edges(types, Type::non_null)));
    for (number, holder) in types.structs.iter_mut().enumerate() {
        for field in holder.fields.iter_mut().filter(|field| field.ty.is_optional()) {
            field.recursive =
                struct_of(field.ty.non_null()).is_some_and(|held| groups[held] == groups[number]);
        }
    }
}

/// A group of mutually recursive structs counts as a path through each of them once.
fn limit_depth(checker: &mut Checker) {
    let groups = components(&edges(&checker.types, Type::innermost));
    let numbers = group_numbers(&groups);
    let mut depths: Vec<usize> = Vec::new();
    for (number, group) in groups.iter().enumerate() {
        let (mut within, mut below, mut span) = (0, 0, None);
        for &member in group {
            let mut step = 0;
            for field in &checker.types.structs[member].fields {
                let held = struct_of(field.ty.innermost()).map(|held| numbers[held]);
                let depth = lists(&field.ty) + held.and_then(|held| depths.get(held)).unwrap_or(&0);
                if held == Some(number) {
                    step = step.max(depth + usize::from(field.recursive));
                } else if depth >= below {
                    (below, span) = (depth, field.span);
                }
                span = span.or(field.span);
            }
            within += 1 + step;
        }
        if within + below > limits::TYPE_DEPTH {
            return too_deep(checker, span.unwrap_or_default());
        }
        depths.push(within + below);
    }
}

/// Components that each hold the last one twice double in size.
fn limit_fields(checker: &mut Checker) {
    let mut counts = vec![0; checker.types.structs.len()];
    // A struct comes after those that it holds, but for recursive ones, which are boxed.
    for member in components(&edges(&checker.types, Type::non_null)).into_iter().flatten() {
        for field in &checker.types.structs[member].fields {
            let held = struct_of(field.ty.non_null()).filter(|_| !field.recursive);
            let own = if *field.ty.non_null() == Type::Any { 3 } else { 1 };
            counts[member] += own + held.map_or(0, |held| counts[held]);
            // An object that is merely wide is no larger than the plan's text.
            if held.is_some() && counts[member] > limits::FIELDS {
                let message = format!(
                    "with its components filled in, this object has more than {} fields",
                    limits::FIELDS
                );
                let help = "hold its large parts in lists, or declare them as `any`";
                let span = field.span.unwrap_or_default();
                return checker.report.add(Code::TooLarge, span, message, help);
            }
        }
    }
}
