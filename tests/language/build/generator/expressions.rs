//! Expressions of a wanted type.

use serde_json::{Value, json};

use super::types::{SCALARS, Type};
use super::{Generator, Place};

impl Generator {
    pub(super) fn any_expression(&mut self, depth: usize) -> String {
        let ty = self.pick(&SCALARS);
        match self.rng.usize(..4) {
            0 => self.expression(&ty.list(), depth),
            1 => self.expression(&Type::Any, depth),
            _ => self.expression(&ty, depth),
        }
    }

    /// Never null, unless the type is `any`. It needs no parentheses to be an operand.
    pub(super) fn expression(&mut self, ty: &Type, depth: usize) -> String {
        let Some(depth) = depth.checked_sub(1).filter(|_| !self.one_in(6)) else {
            return self.leaf(ty);
        };
        match self.rng.usize(..8) {
            0 => self.fill("(<bool> ? <T> : <T>)", ty, depth),
            1 => {
                let (name, bound) = (self.variable(), self.pick(&SCALARS));
                let value = self.expression(&bound, depth);
                let rest = self.with(Place::variable(&name, bound), |it| it.expression(ty, depth));
                format!("(let {name} = {value}; {rest})")
            }
            2 | 3 => self.over_list(ty, depth),
            4 if let Some((tag, word, field)) = self.narrowing() => {
                // A test of the same tag further in may rule the field out, so it is read at once.
                let (name, value) = (self.variable(), field.expr.clone());
                let held =
                    Place { may_be_null: field.may_be_null, ..Place::variable(&name, field.ty) };
                let then = self.with(held, |it| it.expression(ty, depth));
                format!(
                    "({} == {word} ? (let {name} = {value}; {then}) : {})",
                    tag.expr,
                    self.expression(ty, depth)
                )
            }
            _ => {
                let form = self.pick(forms(ty));
                self.fill(form, ty, depth)
            }
        }
    }

    fn leaf(&mut self, ty: &Type) -> String {
        let place = self.place(|it| *ty == Type::Any || it.ty.serves_as(ty));
        let literal = match ty {
            Type::Float => self.pick(&["0.5", "3.14", "(-2.0)", "1e40"]).to_owned(),
            _ => format!("({})", self.value(ty, 1)),
        };
        match place.filter(|_| !self.one_in(5)) {
            Some(place) if place.may_be_null && *ty != Type::Any => {
                format!("({} ?? {literal})", place.expr)
            }
            // An enum is compared only with its members, unless it is made a string.
            Some(Place { expr, ty: Type::Enum(_), .. }) if *ty != Type::Any => {
                format!("string({expr})")
            }
            Some(place) => place.expr,
            None => literal,
        }
    }

    /// A form with each `<type>` replaced. `<T>` is the wanted type, and `<E>` its element.
    fn fill(&mut self, form: &str, ty: &Type, depth: usize) -> String {
        let mut parts = form.split('<');
        let mut filled = parts.next().unwrap_or_default().to_owned();
        let scalar = self.pick(&SCALARS);
        for part in parts {
            let Some((hole, rest)) = part.split_once('>').filter(|_| !part.starts_with([' ', '=']))
            else {
                filled += &format!("<{part}");
                continue;
            };
            let wanted = match hole {
                "T" => ty.clone(),
                "E" => ty.element().cloned().unwrap_or(Type::Any),
                "scalar" => scalar.clone(),
                "scalars" => scalar.clone().list(),
                "strings" => Type::String.list(),
                "string" => Type::String,
                "int" => Type::Int,
                "float" => Type::Float,
                "bool" => Type::Bool,
                "same" => {
                    filled += &(self.comparison() + rest);
                    continue;
                }
                _ => Type::Any,
            };
            filled += &(self.expression(&wanted, depth) + rest);
        }
        filled
    }

    /// A comparison of data as it stands, which may be null.
    fn comparison(&mut self) -> String {
        let Some(left) = self.place(|_| true) else { return "true".into() };
        let right = match &left.ty {
            _ if self.one_in(4) => "nil".to_owned(),
            Type::Enum(members) if self.rng.bool() => json!(self.pick(members)).to_string(),
            ty => self.place(|it| it.ty == *ty).map_or("nil".into(), |it| it.expr),
        };
        let has_order = matches!(left.ty, Type::Int | Type::Float | Type::String);
        let operator = self.pick(&["==", "!=", "<", ">="][..if has_order { 4 } else { 2 }]);
        format!("{} {operator} {right}", left.expr)
    }

    /// The tag of a union in scope, one of its values, and a field that this leaves.
    pub(super) fn narrowing(&mut self) -> Option<(Place, Value, Place)> {
        let place = self.place(|it| matches!(it.ty, Type::Union(_)))?;
        let Type::Union(members) = &place.ty else { return None };
        let member = self.pick(members);
        let fields = self.fields(&member);
        let [tag, field] = [fields[0].clone(), self.pick(&fields[1..])]
            .map(|it| place.field(&it.name, it.ty, it.optional));
        Some((tag, json!(self.tag(&member)), field))
    }

    /// A predicate over some list that is in scope.
    fn over_list(&mut self, ty: &Type, depth: usize) -> String {
        let place = self.place(|it| it.ty.element().is_some());
        let element = place.as_ref().and_then(|it| it.ty.element().cloned()).unwrap_or(Type::Int);
        let list = match place {
            Some(place) if place.may_be_null => format!("{} ?? []", place.expr),
            Some(place) => place.expr,
            None => "1..3".into(),
        };
        let (function, wanted) = match ty {
            Type::Bool => (self.pick(&["all", "any", "one", "none"]), ty),
            Type::Int => ("count", &Type::Bool),
            Type::List(element) => ("map", &**element),
            _ => ("reduce", ty),
        };
        let name = self.variable();
        let body = self.with(Place::variable(&name, element), |it| it.expression(wanted, depth));
        let initial =
            if function == "reduce" { format!(", {}", self.leaf(ty)) } else { String::new() };
        format!("{function}({list}, let {name} = #; {body}{initial})")
    }
}

fn forms(ty: &Type) -> &'static [&'static str] {
    match ty {
        Type::Bool => &[
            "(<same>)",
            "(<same>)",
            "(!(<same>))",
            "(<bool> && <bool>)",
            "(<bool> or not <bool>)",
            "(<scalar> == <scalar>)",
            "(<scalar> != <scalar>)",
            "(<int> < <int>)",
            "(<float> <= <float>)",
            "(<int> > <float>)",
            "(<string> >= <string>)",
            "(len(<scalars>) > 0)",
            "(len(<string>) == 0)",
            "(<scalar> in <scalars>)",
            "(<string> contains <string>)",
            "(<string> matches '^[a-z]')",
            "(<any> == nil)",
        ],
        Type::Int => &[
            "(<int> + <int>)",
            "(<int> % 7 * 3)",
            "(-<int>)",
            "len(<string>)",
            "len(<scalars>)",
            "max(<int>, <int>)",
            "(findIndex(<scalars>, #index > 0) ?? -1)",
            "(date('2024-03-01') + duration('1h')).Day()",
        ],
        Type::Float => &["(<float> - <int>)", "(<int> / 4)", "round(<float>)", "float(<int>)"],
        Type::String => &[
            "(<string> + <string>)",
            "upper(<string>)",
            "string(<scalar>)",
            "type(<any>)",
            "toJSON(<any>)",
            "join(<strings>, <string>)",
            "(first(<strings>) ?? <string>)",
            "({k: <string>, n: <any>}.k)",
        ],
        Type::List(_) => &[
            "[<E>, <E>]",
            "<T>[1:]",
            "concat(<T>, <T>)",
            "(<T> | uniq() | reverse())",
            "filter(<T>, <bool>)",
            "sortBy(<T>, <int>)",
        ],
        _ => &[
            "<scalar>",
            "[<any>, <scalars>]",
            "({a: <any>, 'b c': <scalar>})",
            "(<any> ?? <scalar>)",
        ],
    }
}
