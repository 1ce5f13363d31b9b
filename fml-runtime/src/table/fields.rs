//! An object's schema as columns: `a.b` where objects nest.

use serde_json::Value;

use crate::schema::{list, referent, types};

/// Past this many, a nested object stays one column of JSON. A schema can double at each level.
const MAX_FIELDS: usize = 2000;
const MAX_FORMS: usize = 256;

/// What one column can hold.
#[derive(Clone)]
pub(crate) struct Field<'a> {
    pub path: Vec<&'a str>,
    /// More than one if members of a union differ in it.
    pub schemas: Vec<&'a Value>,
    /// Whether every row needs it.
    pub is_required: bool,
    /// False for an object whose own fields follow it.
    pub is_leaf: bool,
    /// Whether messages must not quote it.
    pub is_secret: bool,
}

impl Field<'_> {
    pub(crate) fn name(&self) -> String {
        self.path.join(".")
    }

    /// Whether `other` is this field, or a part of it.
    pub(super) fn holds(&self, other: &Self) -> bool {
        other.path.starts_with(&self.path)
    }

    /// Whether either is the other, or a part of it.
    pub(super) fn overlaps(&self, other: &Self) -> bool {
        self.holds(other) || other.holds(self)
    }

    pub(super) fn is_number(&self, root: &Value) -> bool {
        let mut kinds = forms(root, &self.schemas).into_iter().flat_map(types);
        kinds.any(|kind| matches!(kind, "integer" | "number"))
    }
}

/// The schema of the elements, if this is that of a list of objects with known fields.
pub(crate) fn rows_of<'a>(root: &'a Value, schema: &'a Value) -> Option<&'a Value> {
    let [list] = forms(root, &[schema])[..] else { return None };
    list.get("items").filter(|items| are_objects(&forms(root, &[items])))
}

/// The columns that a value is written in. What is not an object has one, with an empty path.
pub(crate) fn columns<'a>(root: &'a Value, schema: &'a Value) -> Vec<Field<'a>> {
    match are_objects(&forms(root, &[schema])) {
        true => fields(root, schema).into_iter().filter(|field| field.is_leaf).collect(),
        false => vec![whole(schema)],
    }
}

fn whole(schema: &Value) -> Field<'_> {
    let (path, schemas) = (Vec::new(), vec![schema]);
    Field { path, schemas, is_required: true, is_leaf: true, is_secret: false }
}

fn are_objects(forms: &[&Value]) -> bool {
    !forms.is_empty() && forms.iter().all(|form| form["properties"].is_object())
}

/// The fields of an object, in order, each followed by its own.
pub(crate) fn fields<'a>(root: &'a Value, schema: &'a Value) -> Vec<Field<'a>> {
    let mut all = Vec::new();
    add_fields(root, &whole(schema), &[], &mut all);
    all
}

/// `around` are the objects that `parent` is within, which are not entered again.
fn add_fields<'a>(
    root: &'a Value,
    parent: &Field<'a>,
    around: &[&'a Value],
    all: &mut Vec<Field<'a>>,
) {
    let objects = forms(root, &parent.schemas);
    let around = [around, &objects].concat();
    let mut by_name = indexmap::IndexMap::<&str, Vec<&Value>>::new();
    for (name, schema) in objects.iter().filter_map(|it| it["properties"].as_object()).flatten() {
        by_name.entry(name).or_default().push(schema);
    }
    for (name, schemas) in by_name {
        let requires = |object: &&Value| list(object, "required").iter().any(|it| it == name);
        let inner = forms(root, &schemas);
        let is_recursive =
            inner.iter().any(|it| around.iter().any(|outer| std::ptr::eq(*it, *outer)));
        let field = Field {
            path: [&parent.path[..], &[name]].concat(),
            schemas,
            is_required: parent.is_required && objects.iter().all(requires),
            is_leaf: !are_objects(&inner) || is_recursive || all.len() >= MAX_FIELDS,
            is_secret: false,
        };
        all.push(field.clone());
        if !field.is_leaf {
            add_fields(root, &field, &around, all);
        }
    }
}

/// What a value of these schemas can be, past references and unions, and other than null.
pub(super) fn forms<'a>(root: &'a Value, schemas: &[&'a Value]) -> Vec<&'a Value> {
    let (mut pending, mut found): (Vec<_>, _) =
        (schemas.iter().rev().copied().collect(), Vec::new());
    for _ in 0..MAX_FORMS + schemas.len() {
        let Some(schema) = pending.pop() else { break };
        let (before, branches) = (pending.len(), [list(schema, "anyOf"), list(schema, "oneOf")]);
        pending.extend(branches.into_iter().flatten().rev().chain(referent(root, schema)));
        if pending.len() == before && schema["type"] != "null" {
            found.push(schema);
        }
    }
    found
}
