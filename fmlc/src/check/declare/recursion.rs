//! Recursive types: infinite ones, the fields to box, and the limits on depth and size.

use std::cmp::Reverse;

use crate::check::cycles::{components, is_cycle};
use crate::check::{Checker, limits};
use crate::diagnostic::Code;
use crate::syntax::Span;
use crate::typed::{Field, Type, Types};

pub(in crate::check) fn check(checker: &mut Checker) {
    refuse_infinite(checker);
    mark_recursive(&mut checker.types);
    limit_depth(checker);
    limit_fields(checker);
}

/// How many lists the type has around its innermost element.
pub(in crate::check) fn lists(ty: &Type) -> usize {
    ty.element().map_or(0, |element| 1 + lists(element))
}

pub(in crate::check) fn too_deep(checker: &mut Checker, span: Span) {
    let message =
        format!("this type nests objects and lists more than {} deep", limits::TYPE_DEPTH);
    checker.report.add(
        Code::TooLarge,
        span,
        message,
        "flatten it, or declare its deepest part as `any`",
    );
}

/// The type's node in the graph of types, which has the structs and then the unions.
fn node(types: &Types, ty: &Type) -> Option<usize> {
    match ty {
        Type::Struct(id) => Some(id.0),
        Type::Union(id, _) => Some(types.structs.len() + id.0),
        _ => None,
    }
}

/// The fields of a node. A union has none.
fn fields(types: &Types, node: usize) -> &[Field] {
    types.structs.get(node).map_or(&[], |holder| &holder.fields)
}

/// For each struct, the nodes that `part` finds in its fields' types; for each union, its members.
fn edges(types: &Types, part: fn(&Type) -> &Type) -> Vec<Vec<usize>> {
    let held =
        |fields: &[Field]| fields.iter().filter_map(|it| node(types, part(&it.ty))).collect();
    let unions = types.unions.iter().map(|it| it.members.iter().map(|member| member.0).collect());
    types.structs.iter().map(|holder| held(&holder.fields)).chain(unions).collect()
}

/// For each node, the place of its group.
fn group_numbers(groups: &[Vec<usize>]) -> Vec<usize> {
    let mut numbers = vec![0; groups.iter().map(Vec::len).sum()];
    for (number, group) in groups.iter().enumerate() {
        group.iter().for_each(|&member| numbers[member] = number);
    }
    numbers
}

/// Leaves only the edges of the types that have no finite value. A struct has one if all that it
/// holds do, and a union if one of its members does.
fn without_finite(mut edges: Vec<Vec<usize>>, structs: usize) -> Vec<Vec<usize>> {
    let mut holders = vec![Vec::new(); edges.len()];
    let mut missing = Vec::new();
    for (holder, held) in edges.iter().enumerate() {
        held.iter().for_each(|&held| holders[held].push(holder));
        missing.push(if holder < structs { held.len() } else { held.len().min(1) });
    }
    let mut finite: Vec<usize> = (0..edges.len()).filter(|&it| missing[it] == 0).collect();
    while let Some(held) = finite.pop() {
        edges[held].clear();
        for &holder in &holders[held] {
            finite.extend((missing[holder] == 1).then_some(holder));
            missing[holder] = missing[holder].saturating_sub(1);
        }
    }
    edges
}

fn refuse_infinite(checker: &mut Checker) {
    let types = &checker.types;
    let edges = without_finite(edges(types, |ty| ty), types.structs.len());
    for group in components(&edges).iter().filter(|group| is_cycle(group, &edges)) {
        let target = group.iter().find(|&&it| it >= types.structs.len()).or(group.first());
        let mut fields = group.iter().rev().flat_map(|&member| fields(types, member));
        let Some(field) = fields.find(|field| node(types, &field.ty).as_ref() == target) else {
            continue;
        };
        let (name, ty) = (&field.name, types.show(&field.ty));
        let list = types.show(&field.ty.clone().list());
        checker.report.add(
            Code::InfiniteType,
            field.span.unwrap_or_default(),
            format!("`{ty}` must always hold another `{ty}`, so no value of it can end"),
            format!("make the field optional, `{name}?: {ty}`, or a list, `{name}: {list}`"),
        );
    }
}

/// Every cycle of a finite type passes a field that is optional or a union.
fn mark_recursive(types: &mut Types) {
    let groups = group_numbers(&components(&edges(types, Type::non_null)));
    for number in 0..types.structs.len() {
        for place in 0..types.structs[number].fields.len() {
            let ty = &types.structs[number].fields[place].ty;
            let closes =
                node(types, ty.non_null()).is_some_and(|held| groups[held] == groups[number]);
            types.structs[number].fields[place].recursive =
                closes && !matches!(ty, Type::Struct(_));
        }
    }
}

/// A group of mutually recursive types counts as a path through each of them once. Of the structs
/// that lead on only through a union, such a path has one for each union, and one more.
fn limit_depth(checker: &mut Checker) {
    let types = &checker.types;
    let edges = edges(types, Type::innermost);
    let groups = components(&edges);
    let numbers = group_numbers(&groups);
    let is_union = |node: usize| node >= types.structs.len();
    let mut depths: Vec<usize> = Vec::new();
    for (number, group) in groups.iter().enumerate() {
        let (mut within, mut below, mut span) = (0, 0, None);
        let mut before_unions = Vec::new();
        for &member in group {
            let mut step = 0;
            for field in fields(types, member) {
                let held = node(types, field.ty.innermost()).map(|held| numbers[held]);
                let depth = lists(&field.ty) + held.and_then(|held| depths.get(held)).unwrap_or(&0);
                if held == Some(number) {
                    step = step.max(depth + usize::from(field.recursive));
                } else if depth >= below {
                    (below, span) = (depth, field.span);
                }
                span = span.or(field.span);
            }
            if is_union(member) {
                let held = edges[member].iter().filter_map(|&held| depths.get(numbers[held]));
                below = held.fold(below, |below, &depth| below.max(depth));
                span = span.or(edges[member]
                    .iter()
                    .flat_map(|&it| fields(types, it))
                    .find_map(|it| it.span));
                within += 1;
            } else if edges[member].iter().all(|&held| numbers[held] != number || is_union(held)) {
                before_unions.push(1 + step);
            } else {
                within += 1 + step;
            }
        }
        before_unions.sort_by_key(|&steps| Reverse(steps));
        let unions = group.iter().filter(|&&member| is_union(member)).count();
        within += before_unions.iter().take(unions + 1).sum::<usize>();
        if within + below > limits::TYPE_DEPTH {
            return too_deep(checker, span.unwrap_or_default());
        }
        depths.push(within + below);
    }
}

/// Components that each hold the last one twice double in size.
fn limit_fields(checker: &mut Checker) {
    let types = &checker.types;
    let mut edges = edges(types, Type::non_null);
    for (holder, held) in types.structs.iter().zip(&mut edges) {
        let inline = holder.fields.iter().filter(|field| !field.recursive);
        *held = inline.filter_map(|field| node(types, field.ty.non_null())).collect();
    }
    let mut counts = vec![0; edges.len()];
    // A type comes after those that it holds, but for recursive ones, which are boxed.
    for member in components(&edges).into_iter().flatten() {
        if member >= types.structs.len() {
            counts[member] = edges[member].iter().map(|&held| counts[held]).max().unwrap_or(0);
        }
        for field in fields(types, member) {
            let held = node(types, field.ty.non_null()).filter(|_| !field.recursive);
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
