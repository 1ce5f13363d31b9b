//! A plan together with the files that it reaches.

use std::collections::BTreeSet;
use std::ops::Range;

use super::{EnumId, Plan, StructId, Test, TypeId, Types, UnionId};
use crate::sources::FileId;

#[derive(Debug, Clone, PartialEq)]
pub struct Project {
    /// Those of every file, so that a component is one type wherever it is imported.
    pub types: Types,
    /// By file.
    pub modules: Vec<Module>,
    /// The files that the caller named.
    pub roots: Vec<FileId>,
    /// The runtime's cargo features that the plans need.
    pub features: BTreeSet<&'static str>,
}

/// One file.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Module {
    /// The types that it declares or infers.
    pub types: Range<TypeCount>,
    /// The types of its components and `tool` blocks, which an `import` of it gives.
    pub shared: Range<TypeCount>,
    /// The files that it imports, directly or through others.
    pub imports: Vec<FileId>,
    /// Absent for a file that is only imported.
    pub plan: Option<Plan>,
}

/// How many types of each kind there were at some point. A file's types are made one after another.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct TypeCount {
    structs: usize,
    enums: usize,
    unions: usize,
}

impl Types {
    pub fn count(&self) -> TypeCount {
        TypeCount {
            structs: self.structs.len(),
            enums: self.enums.len(),
            unions: self.unions.len(),
        }
    }
}

/// The types that were made between two points.
pub fn types_in(
    Range { start, end }: &Range<TypeCount>,
) -> impl Iterator<Item = TypeId> + Clone + use<> {
    let structs = (start.structs..end.structs).map(|it| TypeId::Struct(StructId(it)));
    let unions = (start.unions..end.unions).map(|it| TypeId::Union(UnionId(it)));
    let enums = (start.enums..end.enums).map(|it| TypeId::Enum(EnumId(it)));
    structs.chain(unions).chain(enums)
}

impl Project {
    pub fn tests(&self) -> impl Iterator<Item = &Test> {
        self.modules.iter().flat_map(|module| &module.plan).flat_map(|plan| &plan.tests)
    }

    pub fn plan(&self, file: FileId) -> Option<&Plan> {
        self.modules.get(file.0)?.plan.as_ref()
    }
}
