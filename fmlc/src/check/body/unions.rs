//! Reading a union: its fields, and the members that a test of its tag leaves.

use std::collections::HashSet;
use std::rc::Rc;

use super::Body;
use super::guards::{Path, Step};
use crate::check::Symbol;
use crate::check::unify::unify;
use crate::diagnostic::{Code, Diagnostic};
use crate::syntax::Span;
use crate::syntax::ast::Name;
use crate::typed::{Argument, Builtin, Expr, Field, Kind, StructId, Type, Types, UnionId};

impl Body<'_, '_> {
    pub(super) fn union_field(
        &mut self,
        of: Expr,
        (id, members): (UnionId, &[StructId]),
        name: &Name,
        span: Span,
    ) -> Expr {
        let types = &self.checker.types;
        let Some((tag, tags)) = &types[id].tag else { return Expr::invalid(span) };
        let fields: Vec<&Field> =
            members.iter().filter_map(|&it| types.field(it, &name.value)).collect();
        let Some(common) =
            fields.iter().map(|it| it.ty.clone()).reduce(|a, b| common_type(types, a, &b))
        else {
            return self.no_member_has(&of, id, members, name);
        };
        let ty = match *tag == name.value {
            true => Type::Enum(*tags),
            false => common.optional_if(fields.len() < members.len()),
        };
        for field in fields {
            self.checker
                .report
                .mention(name, || Symbol::field(types, field).detailed(types.show(&ty)));
        }
        let ty = ty.optional_if(of.ty.is_optional());
        Expr::new(Kind::Field(Box::new(of), name.value.clone()), ty, span)
    }

    fn no_member_has(&mut self, of: &Expr, id: UnionId, members: &[StructId], name: &Name) -> Expr {
        if self.hidden_by_dot(of, name) {
            return Expr::invalid(name.span);
        }
        let (types, word) = (&self.checker.types, &name.value);
        let (owner, ty) = (self.owner(of), self.show(of.ty.non_null()));
        let excluded = types[id].members.iter().find_map(|&it| Some((it, types.field(it, word)?)));
        if let Some(((member, field), (tag, _))) = excluded.zip(types[id].tag.as_ref()) {
            let value = types.tag_of(id, member).unwrap_or_default();
            let message = format!("{owner} can only be `{ty}` here, which has no field `{word}`");
            let mut error = Diagnostic::new(Code::UnknownField, name.span, message);
            error
                .related
                .extend(field.span.map(|it| (it, "a member that is ruled out has it".into())));
            self.checker
                .report
                .push(error.help(format!("read it where `{tag}` can be \"{value}\"")));
            return Expr::invalid(name.span);
        }
        let message = format!("{owner} is `{ty}`, and no member has a field `{word}`");
        self.unknown(Code::UnknownField, name, message, "fields", |body| {
            let (types, mut seen) = (&body.checker.types, HashSet::new());
            let fields = members.iter().flat_map(|&member| &types[member].fields);
            fields.filter(|it| seen.insert(&it.name)).map(|it| Symbol::field(types, it)).collect()
        })
    }

    /// What `test` says of an enum's value when it has this truth.
    pub(super) fn enum_fact(&self, test: &Expr, truth: bool) -> Option<Path> {
        let (value, words) = match &test.kind {
            Kind::Equal(a, b) if b.literal().is_some() => (&**a, std::slice::from_ref(&**b)),
            Kind::Equal(a, b) => (&**b, std::slice::from_ref(&**a)),
            Kind::Call(call) => match (call.function, call.arguments.as_slice()) {
                (Builtin::GoEq, [Argument::Required(value), Argument::Rest(words)])
                | (
                    Builtin::IsIn,
                    [
                        Argument::Required(value),
                        Argument::Required(Expr { kind: Kind::List(words), .. }),
                    ],
                ) => (value, words.as_slice()),
                _ => return None,
            },
            _ => return None,
        };
        let Type::Enum(id) = value.ty.non_null() else { return None };
        let words: Vec<&str> = words.iter().map(Expr::literal).collect::<Option<_>>()?;
        let all = self.checker.types[*id].members.iter().map(|member| &member.0);
        let left = all.filter(|word| words.contains(&word.as_str()) == truth).cloned().collect();
        Some(vec![Step::Among(self.path(value)?, left)])
    }

    /// The type of the value at `path`, without the members whose tags the facts rule out.
    pub(super) fn remaining(&self, ty: &Type, path: &[Step], facts: &[Path]) -> Type {
        let types = &self.checker.types;
        let Type::Union(id, all) = ty.non_null() else { return ty.clone() };
        let Some((tag, _)) = &types[*id].tag else { return ty.clone() };
        let tag = [path, &[Step::Field(tag.clone())]].concat();
        let mut members = all.clone();
        for words in
            facts.iter().filter_map(|fact| among(fact).filter(|it| *it.0 == tag).map(|it| it.1))
        {
            let allows = |member: &StructId| {
                types.tag_of(*id, *member).is_some_and(|it| words.iter().any(|word| word == it))
            };
            // Where tests contradict each other nothing runs, and the innermost says what was meant.
            let left = [&members, &types[*id].members]
                .map(|it| it.iter().copied().filter(allows).collect::<Rc<[_]>>());
            members = left.into_iter().find(|it| !it.is_empty()).unwrap_or(members);
        }
        Type::Union(*id, members).optional_if(ty.is_optional())
    }
}

/// The path and the words, if this is a fact about an enum.
pub(super) fn among(fact: &[Step]) -> Option<(&Path, &[String])> {
    match fact {
        [Step::Among(path, words)] => Some((path, words)),
        _ => None,
    }
}

/// What two sets of facts say of enums, if one of them holds.
pub(super) fn among_either(a: &[Path], b: &[Path]) -> Vec<Path> {
    let allowed = |facts: &[Path], path: &Path| {
        let all = facts.iter().filter_map(|it| among(it)).filter(|it| it.0 == path);
        all.map(|it| it.1.to_vec()).reduce(|mut left, words| {
            left.retain(|word| words.contains(word));
            left
        })
    };
    let mut paths: Vec<&Path> = Vec::new();
    for (path, _) in a.iter().filter_map(|it| among(it)) {
        if !paths.contains(&path) {
            paths.push(path);
        }
    }
    let either = |path: &Path| {
        let mut words = [allowed(a, path)?, allowed(b, path)?].concat();
        words.sort();
        words.dedup();
        Some(vec![Step::Among(path.clone(), words)])
    };
    paths.into_iter().filter_map(either).collect()
}

/// The type of a field that two members have. Each may spell out a type of the same shape.
fn common_type(types: &Types, a: Type, b: &Type) -> Type {
    match same_shape(types, a.non_null(), b.non_null(), &mut HashSet::new()) {
        true => a.optional_if(b.is_optional()),
        false => unify(&a, b),
    }
}

fn same_shape(
    types: &Types,
    a: &Type,
    b: &Type,
    assumed: &mut HashSet<(StructId, StructId)>,
) -> bool {
    match (a, b) {
        _ if a == b => true,
        (Type::List(a), Type::List(b)) | (Type::Optional(a), Type::Optional(b)) => {
            same_shape(types, a, b, assumed)
        }
        (Type::Enum(a), Type::Enum(b)) => {
            let words =
                |id: usize| types.enums[id].members.iter().map(|it| &it.0).collect::<HashSet<_>>();
            words(a.0) == words(b.0)
        }
        (Type::Struct(a), Type::Struct(b)) => {
            !assumed.insert((*a, *b))
                || types[*a].fields.len() == types[*b].fields.len()
                    && types[*a].fields.iter().all(|field| {
                        types.field(*b, &field.name).is_some_and(|other| {
                            crate::with_more_stack(|| {
                                same_shape(types, &field.ty, &other.ty, assumed)
                            })
                        })
                    })
        }
        _ => false,
    }
}
