//! Types, and the table of the structs, enums and unions that plans declare.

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
    /// With the members that the value can be, which a test of the tag narrows.
    Union(UnionId, Rc<[StructId]>),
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

    /// The declared type that this is, if it is one.
    pub fn id(&self) -> Option<TypeId> {
        match self {
            Self::Struct(id) => Some(TypeId::Struct(*id)),
            Self::Enum(id) => Some(TypeId::Enum(*id)),
            Self::Union(id, _) => Some(TypeId::Union(*id)),
            _ => None,
        }
    }

    pub fn is_number(&self) -> bool {
        matches!(self.non_null(), Self::Int | Self::Float)
    }

    pub fn is_text(&self) -> bool {
        matches!(self.non_null(), Self::String | Self::Enum(_))
    }

    pub fn is_object(&self) -> bool {
        matches!(
            self.non_null(),
            Self::Struct(_) | Self::Union(..) | Self::Object(_) | Self::Map(..)
        )
    }

    pub fn is_structure(&self) -> bool {
        self.is_object() || self.element().is_some()
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct StructId(pub usize);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct EnumId(pub usize);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct UnionId(pub usize);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum TypeId {
    Struct(StructId),
    Enum(EnumId),
    Union(UnionId),
}

/// Where a type was declared, which gives it its name.
#[derive(Debug, Clone, PartialEq)]
pub enum Origin {
    Params,
    /// The type `file`, which the runtime defines.
    File,
    /// What a plan gives.
    Output,
    Component(String),
    /// The session's output key.
    Session(String),
    Field(StructId, String),
    /// An object that is written out in a union.
    Member(UnionId),
    /// The enum of a union's tags.
    Tag(UnionId),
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

#[derive(Debug, Clone, PartialEq)]
pub struct Union {
    pub origin: Origin,
    pub keywords: Keywords,
    pub members: Rc<[StructId]>,
    /// The field that tells the members apart, and its values in their order. Absent after an error.
    pub tag: Option<(String, EnumId)>,
}

/// Every declared type. A nested one comes after its parent.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Types {
    pub structs: Vec<Struct>,
    pub enums: Vec<Enum>,
    pub unions: Vec<Union>,
}

impl Types {
    /// The type `file`. All plans share it.
    pub fn file(&mut self) -> Type {
        let known = self.structs.iter().position(|it| it.origin == Origin::File).map(StructId);
        Type::Struct(known.unwrap_or_else(|| {
            let id = self.add_struct(Origin::File);
            self[id].fields.push(Field::new("name", Type::String, None));
            id
        }))
    }

    pub fn is_file(&self, ty: &Type) -> bool {
        matches!(ty.non_null(), Type::Struct(id) if self[*id].origin == Origin::File)
    }

    /// A struct with no fields yet.
    pub fn add_struct(&mut self, origin: Origin) -> StructId {
        self.structs.push(Struct { origin, keywords: Keywords::default(), fields: Vec::new() });
        StructId(self.structs.len() - 1)
    }

    pub fn origin(&self, id: TypeId) -> &Origin {
        match id {
            TypeId::Struct(id) => &self[id].origin,
            TypeId::Enum(id) => &self[id].origin,
            TypeId::Union(id) => &self[id].origin,
        }
    }

    pub fn field(&self, of: StructId, name: &str) -> Option<&Field> {
        self[of].fields.iter().find(|field| field.name == name)
    }

    /// The one string that a field of the struct always holds, and where that is written.
    pub fn fixed(&self, of: StructId, field: &str) -> Option<&(String, Span)> {
        let Type::Enum(id) = self.field(of, field)?.ty else { return None };
        let [only] = self[id].members.as_slice() else { return None };
        Some(only)
    }

    /// The value of a member's tag.
    pub fn tag_of(&self, union: UnionId, member: StructId) -> Option<&str> {
        Some(&self.fixed(member, &self[union].tag.as_ref()?.0)?.0)
    }

    /// Whether some enum has this value.
    pub fn has_member(&self, word: &str) -> bool {
        self.enums.iter().flat_map(|each| &each.members).any(|(member, _)| member == word)
    }

    /// The fields of a struct, of an object that an expression builds, or of a union's last member.
    pub fn fields<'a>(&'a self, ty: &'a Type) -> Option<&'a [Field]> {
        match ty.non_null() {
            Type::Struct(id) => Some(&self[*id].fields),
            Type::Object(fields) => Some(fields),
            Type::Union(_, members) if members.len() == 1 => Some(&self[members[0]].fields),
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
            Type::Union(_, members) => shorten(
                members.iter().map(|id| self.show_nested(&Type::Struct(*id), outermost)),
                " | ",
            ),
            Type::List(element) if matches!(&**element, Type::Union(_, all) if all.len() > 1) => {
                format!("({})[]", self.show_nested(element, outermost))
            }
            Type::List(element) => format!("{}[]", self.show_nested(element, outermost)),
            Type::Map(_, value) => format!("{{ …: {} }}", self.show_nested(value, false)),
            Type::Optional(inner) if **inner == Type::Never => "null".into(),
            Type::Optional(inner) => format!("{}?", self.show_nested(inner, outermost)),
            Type::Struct(id) => match &self[*id].origin {
                Origin::Component(name) => format!("${name}"),
                Origin::File => "file".into(),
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

impl Index<UnionId> for Types {
    type Output = Union;

    fn index(&self, id: UnionId) -> &Union {
        &self.unions[id.0]
    }
}

impl Index<EnumId> for Types {
    type Output = Enum;

    fn index(&self, id: EnumId) -> &Enum {
        &self.enums[id.0]
    }
}
