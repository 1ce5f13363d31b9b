//! Which fields of a locked result the plan depends on.
//!
//! The others are left out of its type, so a server can change or drop them without breaking the plan.

use std::collections::HashSet;

use crate::typed::{Origin, StructId, Type, Types};

#[derive(Default)]
pub(super) struct UsedFields {
    whole: HashSet<StructId>,
    fields: HashSet<(StructId, String)>,
}

impl UsedFields {
    /// Records a use, such as `json`, that can see every field at any depth.
    pub fn add_whole(&mut self, types: &Types, ty: &Type) {
        if let Some(id) = locked_struct(types, ty.innermost())
            && self.whole.insert(id)
        {
            types[id].fields.iter().for_each(|field| self.add_whole(types, &field.ty));
        }
    }

    pub fn add_field(&mut self, types: &Types, of: &Type, name: &str) {
        self.fields.extend(locked_struct(types, of.non_null()).map(|id| (id, name.to_owned())));
    }

    /// From the structs of the plan whose first is `first`.
    pub fn remove_unused(&self, types: &mut Types, first: StructId) {
        for id in (first.0..types.structs.len()).map(StructId) {
            if matches!(types[id].origin, Origin::Lock(_)) && !self.whole.contains(&id) {
                types[id].fields.retain(|field| self.fields.contains(&(id, field.name.clone())));
            }
        }
    }
}

fn locked_struct(types: &Types, ty: &Type) -> Option<StructId> {
    match ty {
        Type::Struct(id) if matches!(types[*id].origin, Origin::Lock(_)) => Some(*id),
        _ => None,
    }
}
