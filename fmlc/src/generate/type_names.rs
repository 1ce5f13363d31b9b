//! The Rust names of the plans' types, and of their fields and members.

use std::collections::HashMap;

use proc_macro2::Ident;

use super::names::{Namespace, component, ident, pascal};
use crate::sources::FileId;
use crate::typed::{Module, Origin, Project, TypeId, Types, types_in};

pub(super) struct TypeNames {
    types: HashMap<TypeId, Named>,
    files: HashMap<FileId, FileNames>,
}

pub(super) struct Named {
    /// The file whose module defines it.
    pub file: FileId,
    pub name: Ident,
    /// A struct's fields, or the variants of an enum or union.
    pub parts: Vec<Ident>,
}

pub(super) struct FileNames {
    /// What a plan's module calls the types that it imports.
    pub imported: HashMap<TypeId, Ident>,
    /// For each `tool` block, the name of its arguments' type if that must be an alias.
    pub aliases: Vec<Option<Ident>>,
    /// The private structs: the sessions' slots, and the object of their answers where a `return`
    /// replaces that. They are named last, so the plan's names win.
    pub slots: Ident,
    pub answers: Ident,
}

impl TypeNames {
    pub fn new(project: &Project) -> Self {
        let mut names = Self { types: HashMap::new(), files: HashMap::new() };
        let mut modules: Vec<_> = project.modules.iter().enumerate().collect();
        // A file's types were made after those that it imports.
        modules.sort_by_key(|(_, module)| module.types.start);
        for (place, module) in modules {
            let file = FileId(place);
            let mut naming = Naming {
                types: &project.types,
                named: &mut names.types,
                file,
                namespace: Namespace::types(),
            };
            names.files.insert(file, naming.module(project, module));
        }
        names
    }

    pub fn of(&self, id: TypeId) -> &Named {
        &self.types[&id]
    }

    pub fn in_file(&self, file: FileId) -> &FileNames {
        &self.files[&file]
    }
}

/// Names the types of one file.
struct Naming<'a> {
    types: &'a Types,
    named: &'a mut HashMap<TypeId, Named>,
    file: FileId,
    namespace: Namespace,
}

impl Naming<'_> {
    /// Components are named first, then sessions, then what is nested in them. The types of tools
    /// come last, so that adding a signature or a lock renames nothing.
    fn module(&mut self, project: &Project, module: &Module) -> FileNames {
        let (types, own) = (self.types, types_in(&module.types));
        self.name_all(own.clone().filter_map(|id| match types.origin(id) {
            Origin::Component(name) => Some((id, name.as_str(), component(name))),
            _ => None,
        }));
        let files = module.imports.iter().filter(|_| module.plan.is_some());
        let mut imported: Vec<_> =
            files.flat_map(|file| types_in(&project.modules[file.0].shared)).collect();
        imported.sort_by_key(|&id| !matches!(types.origin(id), Origin::Component(_)));
        let imported: HashMap<_, _> = imported
            .into_iter()
            .map(|id| (id, self.namespace.claim(self.named[&id].name.to_string())))
            .collect();
        self.name_all(own.clone().filter_map(|id| match types.origin(id) {
            Origin::Session(key) => Some((id, key.as_str(), pascal(key))),
            _ => None,
        }));
        let (locked, mut written): (Vec<_>, Vec<_>) =
            own.partition(|&id| matches!(types.origin(id), Origin::Lock(_)));
        written.sort_by_key(|&id| is_of_tool(types, id));
        written.into_iter().for_each(|id| drop(self.name(id)));

        let aliases = module.plan.iter().flat_map(|plan| &plan.tools).map(|tool| {
            let wanted = pascal(&format!("{} arguments", tool.name));
            let is_named = tool.arguments.id().is_some_and(|id| {
                is_of_tool(types, id)
                    || *imported.get(&id).unwrap_or(&self.named[&id].name) == wanted
            });
            (!is_named).then(|| self.namespace.claim(wanted))
        });
        let aliases = aliases.collect();
        locked.into_iter().for_each(|id| drop(self.name(id)));
        FileNames {
            imported,
            aliases,
            slots: self.namespace.add("Slots"),
            answers: self.namespace.add("Answers"),
        }
    }

    fn name_all<'w>(&mut self, wanted: impl Iterator<Item = (TypeId, &'w str, String)>) {
        let (ids, spelt): (Vec<_>, Vec<_>) =
            wanted.map(|(id, word, name)| (id, (word, name))).unzip();
        for (id, name) in ids.into_iter().zip(self.namespace.claim_all(spelt)) {
            self.insert(id, name);
        }
    }

    /// A nested type is named after its parent.
    fn name(&mut self, id: TypeId) -> Ident {
        if let Some(known) = self.named.get(&id) {
            return known.name.clone();
        }
        let types = self.types;
        let name = match (types.origin(id), id) {
            (Origin::Params, _) => ident("Params"),
            (Origin::Output, _) => ident("Output"),
            (Origin::File, _) => ident("File"),
            (Origin::Field(parent, field), _) => self.nested(TypeId::Struct(*parent), field),
            (Origin::Member(union), TypeId::Struct(member)) => {
                self.nested(TypeId::Union(*union), types.tag_of(*union, member).unwrap_or_default())
            }
            (Origin::Member(union) | Origin::Tag(union), _) => self
                .nested(TypeId::Union(*union), types[*union].tag.as_ref().map_or("", |tag| &tag.0)),
            (
                Origin::Component(words)
                | Origin::Session(words)
                | Origin::Signature(words)
                | Origin::Lock(words),
                _,
            ) => self.namespace.add(words),
        };
        self.insert(id, name.clone());
        name
    }

    fn nested(&mut self, parent: TypeId, word: &str) -> Ident {
        let parent = self.name(parent);
        self.namespace.claim(format!("{parent}{}", pascal(word).trim_start_matches('_')))
    }

    fn insert(&mut self, id: TypeId, name: Ident) {
        let types = self.types;
        let parts = match id {
            TypeId::Struct(id) => {
                Namespace::values(&[]).add_all(types[id].fields.iter().map(|it| &*it.name))
            }
            TypeId::Enum(id) => {
                Namespace::variants().add_all(types[id].members.iter().map(|it| &*it.0))
            }
            TypeId::Union(id) => {
                let variants =
                    types[id].members.iter().map(|&member| match &types[member].origin {
                        Origin::Component(name) => (name.as_str(), component(name)),
                        _ => types
                            .tag_of(id, member)
                            .map(|tag| (tag, pascal(tag)))
                            .unwrap_or_default(),
                    });
                Namespace::variants().claim_all(variants.collect())
            }
        };
        self.named.insert(id, Named { file: self.file, name, parts });
    }
}

fn is_of_tool(types: &Types, id: TypeId) -> bool {
    match types.origin(id) {
        Origin::Field(parent, _) => is_of_tool(types, TypeId::Struct(*parent)),
        Origin::Member(union) | Origin::Tag(union) => is_of_tool(types, TypeId::Union(*union)),
        origin => matches!(origin, Origin::Signature(_) | Origin::Lock(_)),
    }
}
