//! From a locked JSON Schema to a type. What FML's types cannot express is `any`, so that no
//! correct value is refused.

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value};

use crate::syntax::Span;
use crate::typed::{Enum, EnumId, Field, Keywords, Origin, Struct, StructId, Type, Types};

/// Schemas within one another, references included. It keeps types within `limits::TYPE_DEPTH`.
const MAX_DEPTH: usize = 24;

/// Fields in all, with references filled in. It keeps types within `limits::FIELDS`.
const MAX_FIELDS: usize = 1_500;

/// Keywords that give an object fields besides its `properties`.
const MORE_FIELDS: [&str; 10] = [
    "$ref",
    "$dynamicRef",
    "allOf",
    "anyOf",
    "oneOf",
    "if",
    "dependencies",
    "dependentSchemas",
    "patternProperties",
    "unevaluatedProperties",
];

/// Keywords that a literal argument is checked against. Patterns are in another dialect.
const BOUNDS: [&str; 8] = [
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
];

/// The keyword on a struct of arguments that takes fields besides its own.
pub(in crate::check) const OPEN: &str = "additionalProperties";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Arguments,
    Result,
}

/// The type of a tool's arguments or result. `name` has the words to name its structs by.
pub(super) fn lower(types: &mut Types, schema: &Value, role: Role, name: &str) -> Type {
    let mut lowering = Lowering {
        types,
        root: schema,
        role,
        references: HashMap::new(),
        depth: 0,
        deepest: 0,
        fields: 0,
    };
    lowering.references.insert("#", (Type::Any, 0, 0));
    lowering.ty(schema, name)
}

struct Lowering<'a> {
    types: &'a mut Types,
    root: &'a Value,
    role: Role,
    /// The type, height and count of fields of each `$ref`. One that is being lowered is `any`,
    /// which ends recursion.
    references: HashMap<&'a str, (Type, usize, usize)>,
    depth: usize,
    deepest: usize,
    fields: usize,
}

impl<'a> Lowering<'a> {
    fn ty(&mut self, schema: &'a Value, name: &str) -> Type {
        let Some(keywords) = schema.as_object().filter(|_| self.depth < MAX_DEPTH) else {
            return Type::Any;
        };
        self.depth += 1;
        self.deepest = self.deepest.max(self.depth);
        let ty = self.by_keywords(keywords, name);
        self.depth -= 1;
        let names_null = list(schema, "enum").iter().any(Value::is_null)
            || list(schema, "type").iter().any(|it| it == "null");
        nullable(ty, names_null || schema["nullable"] == true)
    }

    fn by_keywords(&mut self, schema: &'a Map<String, Value>, name: &str) -> Type {
        let mut kinds: Vec<&str> = match schema.get("type") {
            Some(Value::Array(kinds)) => kinds.iter().filter_map(Value::as_str).collect(),
            kind => kind.and_then(Value::as_str).into_iter().collect(),
        };
        kinds.retain(|&kind| kind != "null");
        if let Some(ty) = self.enumeration(schema, name) {
            return ty;
        }
        let has_properties =
            schema.get("properties").and_then(Value::as_object).is_some_and(|it| !it.is_empty());
        let is_root = self.depth == 1 && self.role == Role::Arguments;
        match kinds[..] {
            [] | ["object"] if has_properties => self.object(schema, name),
            [] | ["object"] if MORE_FIELDS.iter().any(|&key| schema.contains_key(key)) => {
                self.combination(schema, name)
            }
            // Only a tool with no arguments is an empty struct; any other bare object is free-form.
            [] | ["object"] if is_root => self.object(schema, name),
            ["string"] => Type::String,
            ["integer"] => Type::Int,
            ["number"] | ["integer", "number"] | ["number", "integer"] => Type::Float,
            ["boolean"] => Type::Bool,
            ["array"] => {
                match schema.get("items").filter(|_| !schema.contains_key("prefixItems")) {
                    Some(items) => self.ty(items, name).list(),
                    None => Type::Any.list(),
                }
            }
            _ => Type::Any,
        }
    }

    /// A `$ref`, an `allOf` of one, or a union of one type and null.
    fn combination(&mut self, schema: &'a Map<String, Value>, name: &str) -> Type {
        let mut keys = MORE_FIELDS.into_iter().filter_map(|key| Some((key, schema.get(key)?)));
        let (Some(only), None) = (keys.next(), keys.next()) else { return Type::Any };
        match only {
            ("$ref", Value::String(reference)) => self.reference(reference, name),
            ("allOf" | "anyOf" | "oneOf", Value::Array(branches)) => {
                let others: Vec<&Value> =
                    branches.iter().filter(|it| it["type"] != "null").collect();
                let [branch] = others[..] else { return Type::Any };
                nullable(self.ty(branch, name), branches.len() > 1)
            }
            _ => Type::Any,
        }
    }

    fn reference(&mut self, reference: &'a str, name: &str) -> Type {
        if let Some((ty, height, fields)) = self.references.get(reference) {
            if self.depth + height > MAX_DEPTH || self.fields + fields > MAX_FIELDS {
                return Type::Any;
            }
            self.fields += fields;
            self.deepest = self.deepest.max(self.depth + height);
            return ty.clone();
        }
        let target = reference.strip_prefix('#').and_then(|pointer| self.root.pointer(pointer));
        let Some(target) = target else { return Type::Any };
        self.references.insert(reference, (Type::Any, 0, 0));
        let outer = std::mem::replace(&mut self.deepest, self.depth);
        let fields_before = self.fields;
        let ty = self.ty(target, name);
        self.references.insert(
            reference,
            (ty.clone(), self.deepest - self.depth, self.fields - fields_before),
        );
        self.deepest = self.deepest.max(outer);
        ty
    }

    fn enumeration(&mut self, schema: &Map<String, Value>, name: &str) -> Option<Type> {
        let values = match schema.get("const") {
            Some(only) => std::slice::from_ref(only),
            None => schema.get("enum")?.as_array()?,
        };
        let words = values.iter().filter(|it| !it.is_null()).map(Value::as_str);
        let mut words: Vec<&str> = words.collect::<Option<_>>()?;
        let mut seen = HashSet::new();
        words.retain(|word| seen.insert(*word));
        words.first()?;
        let members = words.into_iter().map(|word| (word.to_owned(), Span::default())).collect();
        self.types.enums.push(Enum {
            origin: Origin::Lock(name.into()),
            keywords: Keywords::default(),
            members,
        });
        Some(Type::Enum(EnumId(self.types.enums.len() - 1)))
    }

    fn object(&mut self, schema: &'a Map<String, Value>, name: &str) -> Type {
        let properties = schema.get("properties").and_then(Value::as_object);
        let required = schema.get("required").and_then(Value::as_array).into_iter().flatten();
        let required: HashSet<&str> = required.filter_map(Value::as_str).collect();
        let allows = |key: &str| schema.get(key).is_some_and(|it| *it != false);
        let is_open = allows(OPEN)
            || MORE_FIELDS.into_iter().any(allows)
            || required.iter().any(|&key| properties.is_none_or(|all| !all.contains_key(key)));
        // A struct would lose the other fields.
        if is_open && self.role == Role::Result {
            return Type::Any;
        }
        let fields = self.fields + properties.map_or(0, Map::len);
        if self.fields > 0 && fields > MAX_FIELDS {
            return Type::Any;
        }
        self.fields = fields;
        let mut keywords = Keywords::default();
        keywords.own.extend(is_open.then(|| (OPEN.into(), true.into())));
        let id = StructId(self.types.structs.len());
        self.types.structs.push(Struct {
            origin: Origin::Lock(name.into()),
            keywords,
            fields: Vec::new(),
        });
        for (key, property) in properties.into_iter().flatten() {
            let ty = self.ty(property, &format!("{name} {key}"));
            let ty = ty.optional_if(!required.contains(key.as_str()));
            let field = Field { keywords: self.keywords(property), ..Field::new(key, ty, None) };
            self.types[id].fields.push(field);
        }
        Type::Struct(id)
    }

    fn keywords(&self, property: &Value) -> Keywords {
        let description = property["description"].as_str().map(str::to_owned);
        let mut keywords = Keywords { description, ..Keywords::default() };
        if self.role == Role::Arguments {
            let has_numbers = list(property, "enum").iter().any(Value::is_number);
            let keys = BOUNDS.into_iter().chain(has_numbers.then_some("enum"));
            keywords
                .own
                .extend(keys.filter_map(|key| Some((key.into(), property.get(key)?.clone()))));
        }
        keywords
    }
}

fn list<'v>(schema: &'v Value, keyword: &str) -> &'v [Value] {
    schema[keyword].as_array().map_or(&[], Vec::as_slice)
}

/// `any` holds null already.
fn nullable(ty: Type, may_be_null: bool) -> Type {
    if ty == Type::Any { ty } else { ty.optional_if(may_be_null) }
}
