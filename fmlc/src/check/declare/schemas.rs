//! Turns written types into typed ones, and components into types that every use shares.

use std::collections::{HashMap, VecDeque};
use std::rc::Rc;

use super::annotations::{self, Place};
use super::enums::add_enum;
use super::{recursion, unions};
use crate::check::{Checker, Symbol, SymbolKind, limits};
use crate::diagnostic::{Code, Diagnostic, nearest};
use crate::syntax::Span;
use crate::syntax::ast::{self, Item, Name, TypeKind};
use crate::typed::{Field, Keywords, Origin, StructId, Type, Union, UnionId};

const TYPE_NAMES: [&str; 5] = ["string", "int", "float", "bool", "any"];

pub(super) struct Schemas<'a> {
    components: Vec<Component<'a>>,
    places: HashMap<&'a str, usize>,
    /// Structs whose fields are not read yet. Deferring them allows recursive components.
    pending: VecDeque<(StructId, Vec<&'a ast::Field>)>,
    /// Unions whose tags are not found yet, since that takes their members' fields.
    untagged: Vec<(UnionId, unions::Written)>,
    /// Whether a component may be hidden in a block with a syntax error.
    incomplete: bool,
}

#[derive(Clone)]
pub(super) struct Component<'a> {
    name: &'a Name,
    notes: &'a ast::Notes,
    written: &'a ast::Type,
    state: State,
}

#[derive(Clone)]
enum State {
    Unread,
    Reading,
    /// With the keywords that each use must repeat, because an alias has no Rust type to carry them.
    Read(Type, Keywords),
}

impl<'a> Schemas<'a> {
    /// The components that a file can name, and those of them that are its own.
    pub fn new(
        checker: &mut Checker,
        imported: impl Iterator<Item = Component<'a>>,
        file: &'a ast::File,
        incomplete: bool,
    ) -> (Self, Vec<Component<'a>>) {
        let mut schemas = Self {
            components: Vec::new(),
            places: HashMap::new(),
            pending: VecDeque::new(),
            untagged: Vec::new(),
            incomplete,
        };
        imported.for_each(|component| schemas.add(checker, component));
        let first_own = schemas.components.len();
        for item in &file.items {
            if let Item::Component(ast::Component::Schema { name, notes, ty }) = item {
                let component = Component { name, notes, written: ty, state: State::Unread };
                checker.report.mention(name, || component.symbol());
                schemas.add(checker, component);
            }
        }
        for place in first_own..schemas.components.len() {
            schemas.component(checker, place);
        }
        schemas.fill(checker);
        let own = schemas.components[first_own..].to_vec();
        (schemas, own)
    }

    fn add(&mut self, checker: &mut Checker, component: Component<'a>) {
        let name = component.name;
        if let Some(&first) = self.places.get(name.value.as_str()) {
            let (what, first) =
                (format!("the component `{}`", name.value), self.components[first].name);
            return checker.report.duplicate(&what, first.span, name.span, "rename one");
        }
        self.places.insert(&name.value, self.components.len());
        self.components.push(component);
    }

    /// The type, with the fields of every struct in it read.
    pub fn read(&mut self, checker: &mut Checker, written: &'a ast::Type, origin: Origin) -> Type {
        let ty = self.outline(checker, written, origin);
        self.fill(checker);
        ty
    }

    /// One struct of the fields of several blocks.
    pub fn merge(
        &mut self,
        checker: &mut Checker,
        fields: Vec<&'a ast::Field>,
        origin: Origin,
    ) -> Type {
        let ty = self.add_struct(checker, fields, origin);
        self.fill(checker);
        ty
    }

    /// Adds what a component that is no struct or enum says of its values.
    pub fn inherit(&self, written: &ast::Type, keywords: &mut Keywords) {
        let mut inner = written;
        while let TypeKind::List(element) = &inner.value {
            inner = element;
        }
        let TypeKind::Component(name) = &inner.value else { return };
        let state = self.places.get(name.as_str()).map(|&place| &self.components[place].state);
        let Some(State::Read(ty, inherited)) = state else { return };
        let is_direct = std::ptr::eq(inner, written);
        let mut add = |from: &serde_json::Map<_, _>, to_items: bool| {
            let to = if to_items { &mut keywords.items } else { &mut keywords.own };
            for (key, value) in from {
                to.entry(String::clone(key)).or_insert_with(|| serde_json::Value::clone(value));
            }
        };
        add(&inherited.items, true);
        if is_direct || ty.element().is_none() {
            add(&inherited.own, !is_direct);
        }
        if keywords.description.is_none() {
            keywords.description.clone_from(&inherited.description);
        }
    }

    fn component(&mut self, checker: &mut Checker, place: usize) -> Type {
        let Component { name, notes, written, .. } = self.components[place];
        match &self.components[place].state {
            State::Read(ty, _) => return ty.clone(),
            State::Reading => {
                let message = format!("`${}` is defined by itself alone", name.value);
                let help = "a component can hold itself only in a field of an object";
                checker.report.add(Code::InfiniteType, name.span, message, help);
                return Type::Invalid;
            }
            State::Unread => self.components[place].state = State::Reading,
        }
        let ty = self.outline(checker, written, Origin::Component(name.value.clone()));
        let mut keywords = annotations::keywords(checker, notes, &ty, Place::Schema);
        self.inherit(written, &mut keywords);
        let keywords = attach(checker, written, &ty, keywords);
        self.components[place].state = State::Read(ty.clone(), keywords);
        ty
    }

    /// The type, with its structs declared but still empty.
    fn outline(&mut self, checker: &mut Checker, written: &'a ast::Type, origin: Origin) -> Type {
        let name = |value: &String| Name { value: value.clone(), span: written.span };
        match &written.value {
            TypeKind::Word(word) => {
                let is_parameter = matches!(origin, Origin::Field(of, _) if of == checker.params);
                builtin(word)
                    .unwrap_or_else(|| self.unknown_word(checker, &name(word), is_parameter))
            }
            TypeKind::Component(component) => self.reference(checker, &name(component)),
            TypeKind::Enum(members) => {
                unions::warn_of_missing_dollars(checker, members, |name| {
                    self.places.contains_key(name)
                });
                add_enum(checker, members, origin)
            }
            TypeKind::Union(alternatives) => {
                self.add_union(checker, alternatives, written.span, origin)
            }
            TypeKind::Object(fields) => self.add_struct(checker, fields.iter().collect(), origin),
            TypeKind::List(element) => {
                let list = self.outline(checker, element, origin).list();
                if recursion::lists(&list) <= limits::TYPE_DEPTH {
                    return list;
                }
                recursion::too_deep(checker, written.span);
                Type::Invalid
            }
        }
    }

    fn reference(&mut self, checker: &mut Checker, name: &Name) -> Type {
        if let Some(&place) = self.places.get(name.value.as_str()) {
            checker.report.mention(name, || self.components[place].symbol());
            return crate::with_more_stack(|| self.component(checker, place));
        }
        if !self.incomplete {
            let message = format!("there is no component `${}`", name.value);
            let choices = || self.components.iter().map(Component::symbol).collect();
            checker.report.unknown(Code::UnknownType, name, message, "schema components", choices);
        }
        Type::Invalid
    }

    fn unknown_word(&self, checker: &mut Checker, word: &Name, is_parameter: bool) -> Type {
        let names = || TYPE_NAMES.into_iter().chain(is_parameter.then_some("file"));
        let component =
            || nearest(&word.value, self.components.iter().map(|it| it.name.value.as_str()));
        let meant = match word.value.to_lowercase().as_str() {
            _ if self.places.contains_key(word.value.as_str()) => Some(format!("${}", word.value)),
            "number" | "double" | "decimal" | "real" | "f64" | "float64" => Some("float".into()),
            "integer" | "long" | "i64" | "int64" => Some("int".into()),
            "str" | "text" | "date" | "datetime" | "url" => Some("string".into()),
            "object" | "map" | "dict" | "json" => Some("any".into()),
            "file" if word.value == "file" => None,
            "array" | "list" => Some("any[]".into()),
            _ => nearest(&word.value, names().chain(["boolean"]))
                .map(str::to_owned)
                .or_else(|| component().map(|name| format!("${name}"))),
        };
        let diagnostic = Diagnostic::new(
            Code::UnknownType,
            word.span,
            format!("there is no type `{}`", word.value),
        );
        let diagnostic = match meant {
            None if word.value == "file" => diagnostic.help(
                "only a parameter can be a `file` or a `file[]`; for an enum of that word, put it in quotes",
            ),
            Some(meant) => checker
                .report
                .replace(diagnostic, word, &meant)
                .help(format!("did you mean `{meant}`?")),
            None => diagnostic.help(
                "the types are `string`, `int`, `float`, `bool`, `any`, `T[]`, `{ … }`, `a|b` and \
                 `$Component`; for an enum of one value, put it in quotes",
            ),
        };
        checker.report.push(diagnostic);
        checker.report.unresolved(word, || Symbol::keywords(names()));
        Type::Invalid
    }

    fn add_struct(
        &mut self,
        checker: &mut Checker,
        fields: Vec<&'a ast::Field>,
        origin: Origin,
    ) -> Type {
        let id = checker.types.add_struct(origin);
        self.pending.push_back((id, fields));
        Type::Struct(id)
    }

    fn add_union(
        &mut self,
        checker: &mut Checker,
        alternatives: &'a [ast::Alternative],
        span: Span,
        origin: Origin,
    ) -> Type {
        let id = UnionId(checker.types.unions.len());
        checker.types.unions.push(Union {
            origin,
            keywords: Keywords::default(),
            members: [].into(),
            tag: None,
        });
        let mut read = Vec::new();
        for ast::Alternative { ty: written, notes } in alternatives {
            let ty = match &written.value {
                TypeKind::Word(word) if !self.places.contains_key(word.as_str()) => Type::Any,
                _ => self.outline(checker, written, Origin::Member(id)),
            };
            let keywords = annotations::keywords(checker, notes, &ty, Place::Schema);
            attach(checker, written, &ty, keywords);
            read.push((ty, written.span));
        }
        let Some(members) = unions::members(checker, read) else { return Type::Invalid };
        let ids: Rc<[StructId]> = members.iter().map(|member| member.0).collect();
        checker.types.unions[id.0].members = ids.clone();
        self.untagged.push((id, unions::Written { span, members }));
        Type::Union(id, ids)
    }

    fn fill(&mut self, checker: &mut Checker) {
        let mut read = Vec::new();
        while let Some((id, fields)) = self.pending.pop_front() {
            let mut seen: HashMap<&str, Span> = HashMap::new();
            for field in fields {
                let name = &field.name;
                if let Some(first) = seen.insert(&name.value, name.span) {
                    let what = format!("the field `{}`", name.value);
                    checker.report.duplicate(&what, first, name.span, "rename or remove one");
                    continue;
                }
                let ty = self.outline(checker, &field.ty, Origin::Field(id, name.value.clone()));
                read.push((id, checker.types[id].fields.len(), field));
                let typed =
                    Field::new(&name.value, ty.optional_if(field.optional), Some(name.span));
                checker.types[id].fields.push(typed);
            }
        }
        for (id, written) in self.untagged.drain(..) {
            unions::find_tag(checker, id, &written);
        }
        // Only now can a `@default` be checked against the structs inside its field.
        for (id, place, field) in read {
            let ty = checker.types[id].fields[place].ty.clone();
            let mut keywords = annotations::keywords(checker, &field.notes, &ty, Place::Field);
            self.inherit(&field.ty, &mut keywords);
            checker.types[id].fields[place].keywords = keywords;
            let typed = &checker.types[id].fields[place];
            checker.report.mention(&field.name, || Symbol::field(&checker.types, typed));
        }
    }
}

impl Component<'_> {
    fn symbol(&self) -> Symbol {
        Symbol::new(SymbolKind::Component, &self.name.value)
            .at(self.name.span)
            .described(&self.notes.description)
    }
}

/// Attaches the keywords to the struct or enum that `written` declares. For other types, returns them.
pub(super) fn attach(
    checker: &mut Checker,
    written: &ast::Type,
    ty: &Type,
    keywords: Keywords,
) -> Keywords {
    match (&written.value, ty) {
        (TypeKind::Object(_), Type::Struct(id)) => checker.types[*id].keywords = keywords,
        (TypeKind::Union(_), Type::Union(id, _)) => checker.types.unions[id.0].keywords = keywords,
        (TypeKind::Enum(_), Type::Enum(id)) => checker.types.enums[id.0].keywords = keywords,
        _ => return keywords,
    }
    Keywords::default()
}

pub(super) fn builtin(word: &str) -> Option<Type> {
    Some(match word {
        "string" => Type::String,
        "int" => Type::Int,
        "float" => Type::Float,
        "bool" | "boolean" => Type::Bool,
        "any" => Type::Any,
        _ => return None,
    })
}
