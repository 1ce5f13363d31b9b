//! Types, their spelling, and values of them.

use serde_json::{Value, json};

use super::{Generator, words};

#[derive(Clone, PartialEq)]
pub enum Type {
    String,
    Int,
    Float,
    Bool,
    Any,
    Enum(Vec<String>),
    List(Box<Type>),
    Object(Vec<Field>),
    Component(usize),
    /// Objects that start with the same two fields, of which the first is the tag.
    Union(Vec<Type>),
}

#[derive(Clone, PartialEq)]
pub struct Field {
    pub name: String,
    pub ty: Type,
    pub optional: bool,
}

pub const SCALARS: [Type; 4] = [Type::String, Type::Int, Type::Float, Type::Bool];

impl Type {
    pub fn list(self) -> Self {
        Self::List(Box::new(self))
    }

    pub fn element(&self) -> Option<&Self> {
        if let Self::List(element) = self { Some(element) } else { None }
    }

    /// The type as JSON, which the test checks outputs against without the product's own schemas.
    pub fn describe(&self) -> Value {
        match self {
            Self::String => json!("string"),
            Self::Int => json!("int"),
            Self::Float => json!("float"),
            Self::Bool => json!("bool"),
            Self::Any => json!("any"),
            Self::Enum(members) => json!({ "members": members }),
            Self::List(element) => json!({ "element": element.describe() }),
            Self::Union(members) => {
                json!({ "either": members.iter().map(Self::describe).collect::<Value>() })
            }
            Self::Component(place) => json!({ "component": place }),
            Self::Object(fields) => {
                let field = |it: &Field| {
                    (it.name.clone(), json!({ "type": it.ty.describe(), "optional": it.optional }))
                };
                json!({ "fields": fields.iter().map(field).collect::<Value>() })
            }
        }
    }

    /// Whether it can stand where the other is wanted.
    pub fn serves_as(&self, wanted: &Self) -> bool {
        self == wanted || matches!((self, wanted), (Self::Enum(_), Self::String))
    }
}

/// The parameters of `cases/scope.fml`.
pub fn of_scope() -> Type {
    use Type::{Any, Bool, Float, Int, String};
    fn object<const N: usize>(fields: [(&str, Type); N]) -> Type {
        let field = |(name, ty): (&str, Type)| Field {
            name: name.trim_end_matches('?').into(),
            ty,
            optional: name.ends_with('?'),
        };
        Type::Object(fields.map(field).into())
    }
    let one_of = |members: &str| Type::Enum(members.split('|').map(Into::into).collect());
    let ticket =
        [("id", Int), ("open", Bool), ("owner?", String), ("priority", one_of("low|high"))];
    object([
        ("empty", String),
        ("uni", String),
        ("n", Int),
        ("zero", Int),
        ("ratio", Float),
        ("whole", Float),
        ("flag", Bool),
        ("off", Bool),
        ("tier", one_of("free|pro|enterprise")),
        ("tags", String.list()),
        ("nothing", String.list()),
        ("scores", Float.list()),
        ("grid", Int.list().list()),
        ("user", object([("age", Int), ("name", String), ("nick?", String)])),
        ("tickets", object(ticket).list()),
        ("blob", Any),
    ])
}

impl Generator {
    /// A type that holds only the first `known` components, but for in lists and optional fields.
    pub(super) fn ty(&mut self, depth: usize, known: usize) -> Type {
        match self.rng.usize(..if depth == 0 { 7 } else { 13 }) {
            4 => Type::Any,
            5 => {
                let count = self.rng.usize(2..5);
                Type::Enum(self.names(count, |_| true))
            }
            6 if known > 0 => Type::Component(self.rng.usize(..known)),
            7 | 8 => self.ty(depth - 1, self.components.len()).list(),
            // A lock, which is written with no components in scope, has no unions.
            12 if !self.components.is_empty() => self.union(depth, known),
            9.. => self.object(depth, known),
            _ => self.pick(&SCALARS),
        }
    }

    pub(super) fn object(&mut self, depth: usize, known: usize) -> Type {
        let count = self.rng.usize(1..5);
        let names = self.names(count, |_| true);
        let field = |name| {
            let optional = self.one_in(3);
            let ty = self.ty(depth - 1, if optional { self.components.len() } else { known });
            Field { name, ty, optional }
        };
        Type::Object(names.into_iter().map(field).collect())
    }

    fn union(&mut self, depth: usize, known: usize) -> Type {
        let count = self.rng.usize(2..4);
        let (names, shared) = (self.names(2, |_| true), self.ty(0, known));
        // Alone in quotes, these would spell a type.
        let tags = self.names(count, |it| {
            !["string", "int", "float", "bool", "any"].contains(&it) && !it.contains(['$', '|'])
        });
        let member = |tag| {
            let field = |name: &String, ty| Field { name: name.clone(), ty, optional: false };
            let mut fields =
                vec![field(&names[0], Type::Enum(vec![tag])), field(&names[1], shared.clone())];
            let own = self.object(depth, known);
            fields.extend(self.fields(&own).into_iter().filter(|it| !names.contains(&it.name)));
            Type::Object(fields)
        };
        Type::Union(tags.into_iter().map(member).collect())
    }

    /// Of a union, those that can be read with no test of the tag.
    pub(super) fn fields(&self, ty: &Type) -> Vec<Field> {
        match ty {
            Type::Union(members) => {
                let mut fields = self.fields(&members[0])[..2].to_vec();
                fields[0].ty = Type::Enum(members.iter().map(|it| self.tag(it)).collect());
                fields
            }
            Type::Object(fields) => fields.clone(),
            Type::Component(place) => self.fields(&self.components[*place].1),
            _ => Vec::new(),
        }
    }

    /// The value of a member's tag.
    pub(super) fn tag(&self, member: &Type) -> String {
        let Type::Enum(words) = self.fields(member).swap_remove(0).ty else { return String::new() };
        words.concat()
    }

    pub(super) fn spell(&mut self, ty: &Type) -> String {
        match ty {
            Type::String => "string".into(),
            Type::Int => "int".into(),
            Type::Float => "float".into(),
            Type::Bool => "bool".into(),
            Type::Any => "any".into(),
            Type::Enum(members) => {
                members.iter().map(|it| json!(it).to_string()).collect::<Vec<_>>().join("|")
            }
            Type::List(element) => self.spell(element) + "[]",
            Type::Union(members) => format!(
                "({})",
                members.iter().map(|it| self.spell(it)).collect::<Vec<_>>().join(" | ")
            ),
            Type::Component(place) => format!("${}", self.components[*place].0),
            Type::Object(fields) => {
                let fields: String = fields.iter().map(|field| self.spell_field(field)).collect();
                format!("{{\n{fields}}}")
            }
        }
    }

    fn spell_field(&mut self, Field { name, ty, optional }: &Field) -> String {
        let key = if words::is_identifier(name) { name.clone() } else { json!(name).to_string() };
        let mark = if *optional { "?" } else { "" };
        format!("{}{key}{mark}: {}\n", self.notes(ty), self.spell(ty))
    }

    /// Comment lines for something of this type, with no bound that a value from here could break.
    pub(super) fn notes(&mut self, ty: &Type) -> String {
        match (self.rng.usize(..6), ty) {
            (0, _) => format!("# {}\n#     {}\n", self.text(), self.text()),
            (1, Type::Int | Type::Float) => "# @min = -5000000000\n# @max = 1e12\n".into(),
            (1, Type::String) => "# @maxLength = 999\n# @pattern = (?s).*\n".into(),
            (1, Type::List(_)) => "# @maxItems = 99\n".into(),
            (2, _) => format!("# @x-note = {{ a = [1, 2.5, null], b = {} }}\n", json!(self.text())),
            _ => String::new(),
        }
    }

    pub(super) fn value(&mut self, ty: &Type, depth: usize) -> Value {
        match ty {
            Type::String => json!(self.text()),
            Type::Int => json!(self.pick(&[0, 1, -7, 3_000_000_000_i64])),
            Type::Float => json!(self.pick(&[0.0, 2.75, -2.0, 1e-9])),
            Type::Bool => json!(self.rng.bool()),
            Type::Any => self.pick(&[json!(1), json!("a"), json!([]), json!({ "k": [null, {}] })]),
            Type::Enum(members) => json!(self.pick(members)),
            Type::List(element) => {
                let count = self.rng.usize(..=depth.min(2));
                (0..count).map(|_| self.value(element, depth - 1)).collect()
            }
            Type::Union(members) => {
                let member = self.pick(members);
                self.value(&member, depth)
            }
            Type::Object(_) | Type::Component(_) => {
                let mut fields = self.fields(ty);
                fields.retain(|field| !field.optional || (depth > 0 && self.rng.bool()));
                let depth = depth.saturating_sub(1);
                fields.into_iter().map(|it| (it.name, self.value(&it.ty, depth))).collect()
            }
        }
    }
}
