//! What a condition proves about nulls and tags, and which types that narrows.
//!
//! It decides only what is reported and inferred. Generated code handles null wherever Rust's types allow it.

use std::rc::Rc;

use super::Body;
use super::unions::{among, among_either};
use crate::typed::{
    Argument, Builtin, Call, Expr, Field, Input, Kind, Local, Order, StructId, Type,
};

/// An access path. If its value is not null, neither is that of any prefix.
pub(super) type Path = Vec<Step>;

#[derive(Clone, PartialEq)]
pub(super) enum Step {
    /// Not null if the session ran.
    Session(usize),
    Input(Input),
    Local(Local),
    /// A computed value, identified by its source text and the variables that it reads.
    Source(String, Vec<Local>),
    Field(String),
    /// Not null if the list has an element.
    Element,
    /// Not null if one of these is not.
    OneOf(Vec<Path>),
    /// A fact of its own kind: the enum at this path is null, or one of these words.
    Among(Path, Vec<String>),
}

impl Body<'_, '_> {
    pub(super) fn path(&self, value: &Expr) -> Option<Path> {
        Some(match &value.kind {
            Kind::Input(input @ (Input::Answer(session) | Input::Kept(session, _))) => {
                vec![Step::Session(*session), Step::Input(input.clone())]
            }
            Kind::Input(input) => vec![Step::Input(input.clone())],
            Kind::Local(local) => {
                self.locals[local.0].alias.clone().unwrap_or_else(|| vec![Step::Local(*local)])
            }
            Kind::Field(of, name) => [self.path(of)?, vec![Step::Field(name.clone())]].concat(),
            Kind::Call(call) => match call.arguments.as_slice() {
                [Argument::Required(of), Argument::Name(name)] => {
                    [self.path(of)?, vec![Step::Field(name.clone())]].concat()
                }
                arguments => {
                    let source = self.checker.report.text(value.span).trim_matches(['(', ')', ' ']);
                    let own = Step::Source(without_spaces(source), value.free_locals());
                    match arguments.first() {
                        Some(Argument::Required(of)) => {
                            [self.path(of).unwrap_or_default(), vec![own]].concat()
                        }
                        _ => vec![own],
                    }
                }
            },
            _ => return None,
        })
    }

    pub(super) fn knows(&self, path: &[Step]) -> bool {
        self.facts.iter().any(|fact| fact.starts_with(path))
    }

    /// The value, typed as never null if a guard covers it, and without the members that one rules out.
    pub(super) fn narrowed(&self, mut value: Expr) -> Expr {
        if value.ty.is_optional() && self.is_covered(&value) {
            value.ty = value.ty.non_null().clone();
        }
        if let Type::Union(..) = value.ty.non_null()
            && let Some(path) = self.path(&value)
        {
            value.ty = self.remaining(&value.ty, &path, &self.facts);
        }
        value
    }

    fn is_covered(&self, value: &Expr) -> bool {
        if let Some(path) = self.path(value) {
            return self.knows(&path);
        }
        let tried: Vec<Path> = alternatives(value).iter().filter_map(|it| self.path(it)).collect();
        let is_tried = |known: &Path| tried.iter().any(|path| known.starts_with(path));
        self.facts
            .iter()
            .any(|it| matches!(&it[..], [Step::OneOf(all)] if all.iter().all(is_tried)))
    }

    /// Whether a guard shows that the list has an element.
    pub(super) fn is_non_empty(&self, list: &Expr) -> bool {
        const KEEP_SOME: [Builtin; 5] =
            [Builtin::Map, Builtin::Reverse, Builtin::Sort, Builtin::SortBy, Builtin::Uniq];
        if let Kind::Call(call) = &list.kind
            && let Some(Argument::Required(source)) = call.arguments.first()
            && KEEP_SOME.contains(&call.function)
            && self.is_non_empty(source)
        {
            return true;
        }
        self.element_paths(list).iter().any(|path| self.knows(path))
    }

    fn element_paths(&self, list: &Expr) -> Vec<Path> {
        let path = self.path(list).filter(|_| list.ty.element().is_some());
        path.map(|path| [path, vec![Step::Element]].concat()).into_iter().collect()
    }

    /// Records what is not null when `value` evaluates to `truth`.
    pub(super) fn assume(&mut self, value: &Expr, truth: bool) {
        for fact in self.proves(value, truth) {
            if let Some(Step::Session(ran)) = fact.first()
                && !self.knows(&fact[..1])
            {
                self.facts.extend(self.earlier.guarded.get(*ran).into_iter().flatten().cloned());
            }
            if !self.knows(&fact) {
                self.facts.push(fact);
            }
        }
    }

    /// The type of the elements for which `condition` holds.
    pub(super) fn filtered(&self, element: Local, condition: &Expr) -> Type {
        let facts = self.proves(condition, true);
        self.narrowed_within(&self.locals[element.0].ty, &mut vec![Step::Local(element)], &facts)
    }

    /// The type of the value at `path`, with the facts about it and about its fields applied.
    fn narrowed_within(&self, ty: &Type, path: &mut Path, facts: &[Path]) -> Type {
        let types = &self.checker.types;
        let is_present = |path: &[Step]| facts.iter().any(|fact| fact.starts_with(path));
        let is_tested = |fact: &Path| among(fact).map_or(fact, |it| it.0).starts_with(path);
        if !facts.iter().any(is_tested) {
            return ty.clone();
        }
        let may_be_null = ty.is_optional() && !is_present(path);
        let mut ty = self.remaining(ty.non_null(), path, facts);
        if let Type::Union(id, members) = &ty {
            let present =
                facts.iter().filter_map(|fact| match fact.strip_prefix(path.as_slice())? {
                    [Step::Field(name), ..] => Some(name),
                    _ => None,
                });
            let has_all = |member: &StructId| {
                present.clone().all(|name| types.field(*member, name).is_some())
            };
            let left: Rc<[_]> = members.iter().copied().filter(has_all).collect();
            if !left.is_empty() {
                ty = Type::Union(*id, left);
            }
        }
        if let Some(fields) = types.fields(&ty) {
            let narrow = |field: &Field| {
                path.push(Step::Field(field.name.clone()));
                let ty = self.narrowed_within(&field.ty, path, facts);
                path.pop();
                Field { ty, ..field.clone() }
            };
            let narrow: Rc<[Field]> = fields.iter().map(narrow).collect();
            if *narrow != *fields {
                ty = Type::Object(narrow);
            }
        }
        ty.optional_if(may_be_null)
    }

    /// What holds when `value` evaluates to `truth`.
    fn proves(&self, value: &Expr, truth: bool) -> Vec<Path> {
        let mut facts = self.proves_present(value, truth);
        facts.extend(self.enum_fact(value, truth));
        facts
    }

    /// The paths that cannot be null when `value` evaluates to `truth`.
    fn proves_present(&self, value: &Expr, truth: bool) -> Vec<Path> {
        let each = |operands: &[Expr]| {
            operands.iter().map(|it| self.proves(it, truth)).collect::<Vec<_>>()
        };
        match &value.kind {
            Kind::Truthy(inner) | Kind::Condition(inner) | Kind::Let(_, _, inner) => {
                self.proves(inner, truth)
            }
            Kind::Not(inner) => self.proves(inner, !truth),
            Kind::And(operands) | Kind::First(false, operands) if truth => each(operands).concat(),
            Kind::Or(operands) | Kind::First(true, operands) if !truth => each(operands).concat(),
            Kind::And(operands) | Kind::Or(operands) | Kind::First(_, operands) => {
                let each = each(operands);
                let one_of: Option<Vec<Path>> = each.iter().map(|it| it.first().cloned()).collect();
                let mut shared = each.into_iter().reduce(|a, b| common(&a, &b)).unwrap_or_default();
                shared.extend(one_of.map(|paths| vec![Step::OneOf(paths)]));
                shared
            }
            Kind::Equal(a, b) => [self.equality(a, b, truth), self.equality(b, a, truth)].concat(),
            Kind::Compare(order, _, a, b) => self.comparison(*order, a, b, truth),
            _ if !truth => Vec::new(),
            Kind::Length(_, inner) => self.proves(inner, true),
            Kind::Coalesce(inner, fallback) if is_empty(fallback) => self.proves(inner, true),
            Kind::Call(call) if call.is_test => self.test(call),
            _ => [self.paths(value), self.element_paths(value)].concat(),
        }
    }

    fn paths(&self, value: &Expr) -> Vec<Path> {
        self.path(value).into_iter().collect()
    }

    fn equality(&self, value: &Expr, other: &Expr, equal: bool) -> Vec<Path> {
        match (&value.kind, &other.kind) {
            (_, Kind::Null) if !equal => self.paths(value),
            (Kind::Length(..), Kind::Int(length)) if equal != (*length == 0) => {
                self.proves(value, true)
            }
            (Kind::Coalesce(inner, fallback), _) if !equal && fallback.kind == other.kind => {
                self.paths(inner)
            }
            _ if equal && !other.ty.is_optional() && !other.ty.is_dynamic() => self.paths(value),
            _ => Vec::new(),
        }
    }

    fn comparison(&self, order: Order, a: &Expr, b: &Expr, truth: bool) -> Vec<Path> {
        let holds = |a: i64, b: i64| match order {
            Order::Less => a < b,
            Order::LessOrEqual => a <= b,
            Order::Greater => a > b,
            Order::GreaterOrEqual => a >= b,
        };
        // These give zero for null, so a result that excludes zero excludes null.
        let zero_for_null = |it: &Expr| matches!(it.kind, Kind::Length(..) | Kind::Coalesce(..));
        match (&a.kind, &b.kind) {
            (_, Kind::Int(bound)) if zero_for_null(a) && holds(0, *bound) != truth => {
                self.proves(a, true)
            }
            (Kind::Int(bound), _) if zero_for_null(b) && holds(*bound, 0) != truth => {
                self.proves(b, true)
            }
            _ if truth => [self.paths(a), self.paths(b)].concat(),
            _ => Vec::new(),
        }
    }

    /// The paths that cannot be null when a runtime predicate is true.
    fn test(&self, call: &Call) -> Vec<Path> {
        match (call.function, call.arguments.as_slice()) {
            (Builtin::IsIn, [Argument::Required(member), Argument::Required(whole)]) => {
                let mut whole_path = self.path(whole);
                if let (Some(path), Some(key), true) =
                    (&mut whole_path, member.literal(), whole.ty.is_object())
                {
                    path.push(Step::Field(key.into()));
                }
                let never_null =
                    whole.ty.element().is_some_and(|it| !it.is_optional() && !it.is_dynamic());
                whole_path.into_iter().chain(self.path(member).filter(|_| never_null)).collect()
            }
            (Builtin::GoEq, [Argument::Required(value), Argument::Rest(others)]) => {
                let each = others.iter().map(|other| self.equality(value, other, true));
                each.reduce(|a, b| common(&a, &b)).unwrap_or_default()
            }
            (_, [Argument::Required(first), ..]) => self.paths(first),
            _ => Vec::new(),
        }
    }
}

/// Spaces within quotes stay.
fn without_spaces(source: &str) -> String {
    let (mut quote, mut is_escaped) = (None, false);
    let is_kept = |&c: &char| {
        match quote {
            None => quote = matches!(c, '"' | '\'' | '`').then_some(c),
            Some(open) if c == open && !is_escaped => quote = None,
            Some(open) => is_escaped = c == '\\' && open != '`' && !is_escaped,
        }
        quote.is_some() || !c.is_whitespace()
    };
    source.chars().filter(is_kept).collect()
}

/// The variables that a fact is about.
pub(super) fn locals_of(fact: &[Step]) -> Vec<Local> {
    let of_step = |step: &Step| match step {
        Step::Local(local) => vec![*local],
        Step::Source(_, locals) => locals.clone(),
        Step::OneOf(paths) => paths.iter().flat_map(|path| locals_of(path)).collect(),
        Step::Among(path, _) => locals_of(path),
        Step::Session(_) | Step::Input(_) | Step::Field(_) | Step::Element => Vec::new(),
    };
    fact.iter().flat_map(of_step).collect()
}

/// The values that `a ?? b` or `or a b` tries in turn.
fn alternatives(value: &Expr) -> Vec<&Expr> {
    match &value.kind {
        Kind::Coalesce(a, b) => [alternatives(a), alternatives(b)].concat(),
        // `or` passes over an empty value too, so a guard against null covers only objects.
        Kind::First(true, all) if value.ty.is_object() => all.iter().collect(),
        _ => vec![value],
    }
}

/// The facts that both sets imply.
fn common(a: &[Path], b: &[Path]) -> Vec<Path> {
    let shared = |a: &Path, b: &Path| a.iter().zip(b).take_while(|(a, b)| a == b).count();
    let longest = |path: &Path| b.iter().map(|other| shared(path, other)).max().unwrap_or(0);
    let present =
        a.iter().filter(|fact| among(fact).is_none()).map(|path| path[..longest(path)].to_vec());
    present.filter(|path| !path.is_empty()).chain(among_either(a, b)).collect()
}

fn is_empty(literal: &Expr) -> bool {
    match &literal.kind {
        Kind::Null | Kind::Bool(false) | Kind::Int(0) => true,
        Kind::String(text) => text.is_empty(),
        Kind::List(items) => items.is_empty(),
        Kind::Object(fields) => fields.is_empty(),
        _ => false,
    }
}
