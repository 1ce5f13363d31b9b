//! The null analysis: what a condition proves, and which types that narrows.
//!
//! It decides only what is warned of. Generated code handles null wherever Rust's types allow it.

use super::Body;
use crate::typed::{Argument, Call, Expr, Input, Kind, Local, Order, Type};

/// An access path. If its value is not null, neither is that of any prefix.
pub(super) type Path = Vec<Step>;

#[derive(Clone, PartialEq)]
pub(super) enum Step {
    /// Not null if the session ran.
    Session(usize),
    Input(Input),
    Local(Local),
    /// A computed value, identified by its source text.
    Source(String),
    Field(String),
    /// Not null if the list has an element.
    Element,
    /// Not null if one of these is not.
    OneOf(Vec<Path>),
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
                    let own = Step::Source(source.split_whitespace().collect());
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

    /// The value, typed as never null if a guard covers it.
    pub(super) fn narrowed(&self, mut value: Expr) -> Expr {
        if value.ty.is_optional() && self.is_covered(&value) {
            value.ty = value.ty.non_null().clone();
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
        const KEEP_SOME: [&str; 5] =
            ["expr::map", "expr::reverse", "expr::sort", "expr::sort_by", "expr::uniq"];
        if let Kind::Call(call) = &list.kind
            && let Some(Argument::Required(source)) = call.arguments.first()
            && KEEP_SOME.contains(&call.function.as_str())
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
        let facts = facts.iter().filter_map(|fact| fact.strip_prefix(&[Step::Local(element)]));
        facts.fold(self.locals[element.0].ty.clone(), |ty, steps| self.non_null_along(&ty, steps))
    }

    fn non_null_along(&self, ty: &Type, steps: &[Step]) -> Type {
        if let ([Step::Field(name), rest @ ..], Some(fields)) =
            (steps, self.checker.types.fields(ty))
            && let Some(place) = fields.iter().position(|field| field.name == *name)
            && let narrow = self.non_null_along(&fields[place].ty, rest)
            && narrow != fields[place].ty
        {
            let mut fields = fields.to_vec();
            fields[place].ty = narrow;
            return Type::Object(fields.into());
        }
        ty.non_null().clone()
    }

    /// The paths that cannot be null when `value` evaluates to `truth`.
    fn proves(&self, value: &Expr, truth: bool) -> Vec<Path> {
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
        match (call.function.as_str(), call.arguments.as_slice()) {
            ("expr::is_in", [Argument::Required(member), Argument::Required(whole)]) => {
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
            ("go::eq", [Argument::Required(value), Argument::Rest(others)]) => {
                let each = others.iter().map(|other| self.equality(value, other, true));
                each.reduce(|a, b| common(&a, &b)).unwrap_or_default()
            }
            (_, [Argument::Required(first), ..]) => self.paths(first),
            _ => Vec::new(),
        }
    }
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
    a.iter().map(|path| path[..longest(path)].to_vec()).filter(|path| !path.is_empty()).collect()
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
