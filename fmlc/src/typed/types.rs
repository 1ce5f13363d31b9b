//! Types, and the table of the structs and enums that a plan declares.

use std::ops::{Index, IndexMut};
use std::rc::Rc;

use serde_json::{Map, Value};

use crate::syntax::Span;

#[derive(Debug, Clone, PartialEq)]
pub enum Type {
    /// An error that has been reported. It is compatible with every type, so errors do not cascade.
    Invalid,
    /// Checked at run time.
    Any,
    /// The element of `[]`. `null` is an optional `Never`.
    Never,
    Bool,
    Int,
    Float,
    String,
    Time,
    Duration,
    Enum(EnumId),
    Struct(StructId),
    List(Rc<Type>),
    /// Keys and values, where only the run knows which keys there are.
    Map(Rc<Type>, Rc<Type>),
    /// An object that an expression builds. It has no Rust struct.
    Object(Rc<[Field]>),
    /// May be null. Never nested.
    Optional(Rc<Type>),
}

impl Type {
    pub fn null() -> Self {
        Self::Never.optional()
    }

    pub fn list(self) -> Self {
        Self::List(Rc::new(self))
    }

    pub fn optional(self) -> Self {
        match self {
            Self::Optional(_) | Self::Invalid => self,
            _ => Self::Optional(Rc::new(self)),
        }
    }

    pub fn optional_if(self, may_be_null: bool) -> Self {
        if may_be_null { self.optional() } else { self }
    }

    pub fn is_optional(&self) -> bool {
        matches!(self, Self::Optional(_))
    }

    /// The type when it is not null.
    pub fn non_null(&self) -> &Self {
        match self {
            Self::Optional(inner) => inner,
            _ => self,
        }
    }

    /// The elements' type, if this is a list.
    pub fn element(&self) -> Option<&Self> {
        match self.non_null() {
            Self::List(element) => Some(element),
            _ => None,
        }
    }

    /// The type under any number of lists.
    pub fn innermost(&self) -> &Self {
        self.element().map_or(self.non_null(), Self::innermost)
    }

    /// Whether it is `any`, empty or invalid, so that no use of it is a type error.
    pub fn is_dynamic(&self) -> bool {
        matches!(self.non_null(), Self::Any | Self::Never | Self::Invalid)
    }

    pub fn is_number(&self) -> bool {
        matches!(self.non_null(), Self::Int | Self::Float)
    }

    pub fn is_text(&self) -> bool {
        matches!(self.non_null(), Self::String | Self::Enum(_))
    }

    pub fn is_object(&self) -> bool {
        matches!(self.non_null(), Self::Struct(_) | Self::Object(_) | Self::Map(..))
    }

    pub fn is_structure(&self) -> bool {
        self.is_object() || self.element().is_some()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct StructId(pub usize);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct EnumId(pub usize);

/// Where a type was declared, which gives it its name.
#[derive(Debug, Clone, PartialEq)]
pub enum Origin {
    Params,
    Component(String),
    /// The session's output key.
    Session(String),
    Field(StructId, String),
    /// In a `tool` block or a call's `schema`, with the words to name it by.
    Signature(String),
    /// Anywhere in a schema of the lock file, with the words to name it by.
    Lock(String),
}

/// What a description and annotations add to a JSON Schema.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Keywords {
    pub description: Option<String>,
    pub own: Map<String, Value>,
    /// For the innermost elements of a list.
    pub items: Map<String, Value>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Struct {
    pub origin: Origin,
    pub keywords: Keywords,
    pub fields: Vec<Field>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Field {
    pub name: String,
    pub ty: Type,
    /// Where it is declared.
    pub span: Option<Span>,
    pub keywords: Keywords,
    /// Whether it makes its struct recursive, so that Rust needs a `Box`.
    pub recursive: bool,
}

impl Field {
    pub fn new(name: impl Into<String>, ty: Type, span: Option<Span>) -> Self {
        Self { name: name.into(), ty, span, keywords: Keywords::default(), recursive: false }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Enum {
    pub origin: Origin,
    pub keywords: Keywords,
    pub members: Vec<(String, Span)>,
}

/// Every declared struct and enum. A nested one comes after its parent.
#[derive(Debug, Clone, PartialEq)]
pub struct Types {
    pub structs: Vec<Struct>,
    pub enums: Vec<Enum>,
}

/// The struct whose fields are the parameters.
pub const PARAMS: StructId = StructId(0);

impl Default for Types {
    fn default() -> Self {
        let params =
            Struct { origin: Origin::Params, keywords: Keywords::default(), fields: Vec::new() };
        Self { structs: vec![params], enums: Vec::new() }
    }
}

impl Types {
    /// Whether some enum has this value.
    pub fn has_member(&self, word: &str) -> bool {
        self.enums.iter().flat_map(|each| &each.members).any(|(member, _)| member == word)
    }

    /// The fields of a struct or of an object that an expression builds.
    pub fn fields<'a>(&'a self, ty: &'a Type) -> Option<&'a [Field]> {
        match ty.non_null() {
            Type::Struct(id) => Some(&self[*id].fields),
            Type::Object(fields) => Some(fields),
            _ => None,
        }
    }

    /// The type as a plan would spell it, shortened for a message.
    pub fn show(&self, ty: &Type) -> String {
        self.show_nested(ty, true)
    }

    fn show_nested(&self, ty: &Type, outermost: bool) -> String {
        match ty {
            Type::Invalid | Type::Any | Type::Never => "any".into(),
            Type::Bool => "bool".into(),
            Type::Int => "int".into(),
            Type::Float => "float".into(),
            Type::String => "string".into(),
            Type::Time => "time".into(),
            Type::Duration => "duration".into(),
            Type::Enum(id) => shorten(self[*id].members.iter().map(|(name, _)| name.clone()), "|"),
            Type::List(element) => format!("{}[]", self.show_nested(element, outermost)),
            Type::Map(_, value) => format!("{{ …: {} }}", self.show_nested(value, false)),
            Type::Optional(inner) if **inner == Type::Never => "null".into(),
            Type::Optional(inner) => format!("{}?", self.show_nested(inner, outermost)),
            Type::Struct(id) => match &self[*id].origin {
                Origin::Component(name) => format!("${name}"),
                _ => self.show_fields(&self[*id].fields, outermost),
            },
            Type::Object(fields) => self.show_fields(fields, outermost),
        }
    }

    fn show_fields(&self, fields: &[Field], outermost: bool) -> String {
        if !outermost {
            return "{…}".into();
        }
        let fields = fields.iter().map(|field| {
            let mark = if field.ty.is_optional() { "?" } else { "" };
            format!("{}{mark}: {}", field.name, self.show_nested(field.ty.non_null(), false))
        });
        format!("{{ {} }}", shorten(fields, ", "))
    }
}

fn shorten(mut parts: impl Iterator<Item = String>, separator: &str) -> String {
    let mut shown: Vec<String> = parts.by_ref().take(8).collect();
    shown.extend(parts.next().map(|_| "…".into()));
    shown.join(separator)
}

impl Index<StructId> for Types {
    type Output = Struct;

    fn index(&self, id: StructId) -> &Struct {
        &self.structs[id.0]
    }
}

impl IndexMut<StructId> for Types {
    fn index_mut(&mut self, id: StructId) -> &mut Struct {
        &mut self.structs[id.0]
    }
}

impl Index<EnumId> for Types {
    type Output = Enum;

    fn index(&self, id: EnumId) -> &Enum {
        &self.enums[id.0]
    }
}
