//! Unions: their members, and the field that tells those apart.

use std::collections::{HashMap, HashSet};

use crate::check::{Checker, limits};
use crate::diagnostic::{Code, Diagnostic};
use crate::syntax::Span;
use crate::syntax::ast::Member;
use crate::typed::{Enum, EnumId, Keywords, Origin, StructId, Type, Types, UnionId};

/// Where a union and each of its members stand.
pub(super) struct Written {
    pub span: Span,
    pub members: Vec<(StructId, Span)>,
}

/// The structs among these types, with those of any union in its place. `None` after an error.
pub(super) fn members(
    checker: &mut Checker,
    alternatives: Vec<(Type, Span)>,
) -> Option<Vec<(StructId, Span)>> {
    let (mut members, mut seen, mut is_valid) = (Vec::new(), HashMap::new(), true);
    for (ty, span) in alternatives {
        let ids = match &ty {
            Type::Struct(id) => std::slice::from_ref(id),
            Type::Union(_, ids) => ids,
            Type::Invalid => &[][..],
            _ => {
                let help = match checker.report.text(span) {
                    "null" => {
                        "for a value that may be null, mark its field with `?`, or write `schema?`"
                    }
                    _ => "wrap it in one, as in `{ kind: \"text\", text: string }`, or use `any`",
                };
                let message = format!(
                    "a union's members are objects, and {} is none",
                    checker.report.quote(span)
                );
                checker.report.add(Code::BadUnion, span, message, help);
                &[]
            }
        };
        is_valid &= !ids.is_empty();
        for &id in ids {
            match seen.insert(id, span) {
                Some(first) => {
                    let what = format!("the member `{}`", checker.types.show(&Type::Struct(id)));
                    checker.report.duplicate(&what, first, span, "remove one");
                    return None;
                }
                None => members.push((id, span)),
            }
        }
        if members.len() > limits::MEMBERS {
            let message = format!("a union may have at most {} members", limits::MEMBERS);
            checker.report.add(
                Code::TooLarge,
                span,
                message,
                "merge members that have the same fields",
            );
            return None;
        }
    }
    is_valid.then_some(members)
}

/// The tag is the first field that every member fixes to a string of its own.
pub(super) fn find_tag(checker: &mut Checker, id: UnionId, written: &Written) {
    let types = &checker.types;
    let ids = || written.members.iter().map(|member| member.0);
    let fields = || ids().flat_map(|member| &types[member].fields);
    let is_tag = |name: &&String| {
        let mut seen = HashSet::new();
        ids().all(|member| types.fixed(member, name).is_some_and(|it| seen.insert(&it.0)))
    };
    let first = ids().take(1).flat_map(|member| &types[member].fields);
    match first.map(|field| &field.name).find(is_tag).cloned() {
        Some(name) => {
            let tags = add_tag(&mut checker.types, id, name);
            // A tag such as "number" is meant as a word.
            let words: Vec<Span> = checker.types[tags].members.iter().map(|it| it.1).collect();
            checker.report.retract(Code::QuotedType, &words);
        }
        None if fields().any(|field| field.ty == Type::Invalid) => {}
        None => checker.report.push(no_tag(types, written)),
    }
}

/// Makes the field of this name the union's tag, and gives the enum of its values.
pub(in crate::check) fn add_tag(types: &mut Types, id: UnionId, name: String) -> EnumId {
    let members =
        types[id].members.iter().filter_map(|&it| types.fixed(it, &name).cloned()).collect();
    let tags = EnumId(types.enums.len());
    types.enums.push(Enum { origin: Origin::Tag(id), keywords: Keywords::default(), members });
    types.unions[id.0].tag = Some((name, tags));
    tags
}

/// Says what is wrong with the field that comes nearest to being a tag, or else how to add one.
fn no_tag(types: &Types, Written { span, members }: &Written) -> Diagnostic {
    let mut error = Diagnostic::new(
        Code::BadUnion,
        *span,
        "the members of this union have no field that tells them apart",
    );
    let mut counts: Vec<(&str, usize)> = Vec::new();
    for (member, _) in members {
        let fixed = types[*member]
            .fields
            .iter()
            .take(limits::MEMBERS)
            .filter(|it| types.fixed(*member, &it.name).is_some());
        for field in fixed {
            match counts.iter().position(|it| it.0 == field.name) {
                Some(place) => counts[place].1 += 1,
                None if counts.len() < limits::MEMBERS => counts.push((&field.name, 1)),
                None => {}
            }
        }
    }
    let name = counts.iter().rev().max_by_key(|it| it.1).map_or("kind", |it| it.0);
    let (mut seen, mut examples) = (HashSet::new(), Vec::new());
    for (number, &(member, place)) in members.iter().enumerate() {
        let field = types.field(member, name);
        let problem = match (types.fixed(member, name), field) {
            (Some((word, _)), _) if seen.insert(word) => continue,
            (Some((word, _)), _) => format!("an earlier member's `{name}` is \"{word}\" too"),
            (_, Some(field)) if field.ty.is_optional() => format!("`{name}` may be absent"),
            (_, Some(field)) => {
                format!("`{name}` is `{}`, not one fixed string", types.show(&field.ty))
            }
            (_, None) => format!("this has no `{name}`"),
        };
        error.related.push((field.and_then(|it| it.span).unwrap_or(place), problem));
        examples.push(match &types[member].origin {
            Origin::Component(component) => {
                format!("`{name}: \"{}\"` in `${component}`", component.to_lowercase())
            }
            _ => format!("`{name}: \"form{0}\"` in member {0}", number + 1),
        });
        if examples.len() == 4 {
            break;
        }
    }
    error.help(format!(
        "give each member the same field, with a fixed string of its own: write {}",
        examples.join(" and ")
    ))
}

/// Warns of `Invoice|Credit`, which is an enum of two words.
pub(super) fn warn_of_missing_dollars(
    checker: &mut Checker,
    words: &[Member],
    is_component: impl Fn(&str) -> bool,
) {
    let [first, .., last] = words else { return };
    if words.iter().all(|word| !word.quoted && is_component(&word.name.value)) {
        let span = first.name.span.to(last.name.span);
        let union =
            words.iter().map(|it| format!("${}", it.name.value)).collect::<Vec<_>>().join(" | ");
        let message = "without `$`, this is an enum of words, not a union of the components";
        let help = format!("write `{union}`, or put the words in quotes if they are meant");
        checker.report.push(
            Diagnostic::new(Code::UnionWithoutDollar, span, message).help(help).fix(span, union),
        );
    }
}
