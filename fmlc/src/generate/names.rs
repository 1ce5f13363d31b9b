//! Every Rust name that comes from a plan is spelt here.
//!
//! A name is transliterated to ASCII and put in Rust's case. A keyword becomes a raw identifier,
//! and a leading digit gets a `_`. Where names clash, the one that needed no change keeps it, or
//! else the first; the others are numbered from 2.

use std::collections::{HashMap, HashSet};

use deunicode::deunicode;
use heck::{ToSnakeCase, ToUpperCamelCase};
use proc_macro2::{Ident, Span};

use crate::sources::{FileId, Sources};
use crate::typed::Project;

/// Of every edition, since the user's crate picks one.
const KEYWORDS: &str = "abstract as async await become box break const continue do dyn else enum \
    extern false final fn for gen if impl in let loop macro match mod move mut override priv pub \
    ref return static struct trait true try type typeof unsafe unsized use virtual where while yield";

/// Keywords that have no raw form.
const PATH_KEYWORDS: [&str; 3] = ["crate", "self", "super"];

/// The types and traits that generated code names without a path.
const RESERVED_TYPES: [&str; 10] =
    ["Box", "Default", "Into", "Option", "Output", "Params", "Result", "Self", "String", "Vec"];

#[derive(Clone, Copy)]
enum Case {
    Snake,
    Pascal,
}

/// The names that are in use in one Rust scope.
#[derive(Clone)]
pub(super) struct Namespace {
    case: Case,
    taken: HashSet<String>,
    /// The last number that each name was given.
    numbers: HashMap<String, usize>,
}

impl Namespace {
    /// For fields, functions and variables.
    pub fn values(reserved: &[&str]) -> Self {
        Self::new(Case::Snake, reserved)
    }

    /// For the types of one module.
    pub fn types() -> Self {
        Self::new(Case::Pascal, &RESERVED_TYPES)
    }

    pub fn variants() -> Self {
        Self::new(Case::Pascal, &["Self"])
    }

    /// Frees the name of a variable whose scope has ended.
    pub fn release(&mut self, name: &Ident) {
        self.taken.remove(&unraw(name));
    }

    fn new(case: Case, reserved: &[&str]) -> Self {
        let taken = reserved.iter().map(|&name| name.into()).collect();
        Self { case, taken, numbers: HashMap::new() }
    }

    pub fn add(&mut self, word: &str) -> Ident {
        self.claim(spell(word, self.case))
    }

    /// Names several at once, so that a number never takes the name that another would have had.
    pub fn add_all<'w>(&mut self, words: impl IntoIterator<Item = &'w str>) -> Vec<Ident> {
        let spelt = words.into_iter().map(|word| (word, spell(word, self.case))).collect();
        self.claim_all(spelt)
    }

    /// Takes each word with its spelling.
    pub fn claim_all(&mut self, spelt: Vec<(&str, String)>) -> Vec<Ident> {
        let mut is_free = vec![false; spelt.len()];
        for unchanged in [true, false] {
            for ((word, name), is_free) in spelt.iter().zip(&mut is_free) {
                if (word == name) == unchanged {
                    *is_free = self.taken.insert(name.clone());
                }
            }
        }
        let name = |((_, name), is_free): ((_, String), _)| match is_free {
            true => ident(&name),
            false => self.claim(name),
        };
        spelt.into_iter().zip(is_free).map(name).collect()
    }

    /// Takes a name that is spelt already.
    pub fn claim(&mut self, wanted: String) -> Ident {
        let mut name = wanted.clone();
        while !self.taken.insert(name.clone()) {
            let number = self.numbers.entry(wanted.clone()).or_insert(1);
            *number += 1;
            name = match self.case {
                Case::Snake => format!("{}_{number}", wanted.trim_end_matches('_')),
                Case::Pascal => format!("{wanted}{number}"),
            };
        }
        ident(&name)
    }
}

fn spell(word: &str, case: Case) -> String {
    let name = match case {
        Case::Snake => deunicode(word).to_snake_case(),
        Case::Pascal => deunicode(word).to_upper_camel_case(),
    };
    match name.chars().next() {
        None => spell("unnamed", case),
        Some('0'..='9') => format!("_{name}"),
        _ if PATH_KEYWORDS.contains(&name.as_str()) => format!("{name}_"),
        _ => name,
    }
}

pub(super) fn ident(name: &str) -> Ident {
    match KEYWORDS.split(' ').any(|keyword| keyword == name) {
        true => Ident::new_raw(name, Span::call_site()),
        false => Ident::new(name, Span::call_site()),
    }
}

/// The module for a plan of this name.
pub fn module_name(plan: &str) -> Ident {
    ident(&spell(plan, Case::Snake))
}

/// The name as serde reads it.
pub(super) fn unraw(name: &Ident) -> String {
    name.to_string().trim_start_matches("r#").into()
}

/// The module of each file. `has_root` says that they stand among the first file's own items.
pub(super) fn module_names(project: &Project, sources: &Sources, has_root: bool) -> Vec<Ident> {
    let reserved: &[&str] = if has_root { &["partial", "sessions", "tools", "types"] } else { &[] };
    let mut namespace = Namespace::values(reserved);
    let mut files: Vec<FileId> =
        (usize::from(has_root)..project.modules.len()).map(FileId).collect();
    files.sort_by_key(|&file| (!project.roots.contains(&file), project.plan(file).is_none()));
    let mut names = vec![ident("plan"); project.modules.len()];
    for file in files {
        let file_name = &sources[file];
        let (stem, folder) =
            (file_name.stem(), file_name.name.rsplit('/').nth(1).filter(|it| *it != ".."));
        names[file.0] = match folder.filter(|_| namespace.taken.contains(&spell(stem, Case::Snake)))
        {
            Some(folder) => namespace.add(&format!("{folder} {stem}")),
            None => namespace.add(stem),
        };
    }
    names
}

/// A word as Rust names a type or a variant.
pub(super) fn pascal(word: &str) -> String {
    spell(word, Case::Pascal)
}

/// A component that is named as Rust names a type, such as `URLInfo`, keeps its spelling.
pub(super) fn component(name: &str) -> String {
    let fits = name.starts_with(|c: char| c.is_ascii_uppercase())
        && name.chars().all(|c| c.is_ascii_alphanumeric());
    if fits { name.into() } else { pascal(name) }
}

/// What to call one element of the list of this name.
pub(super) fn singular(list: &str) -> Option<String> {
    if let Some(stem) = list.strip_suffix("ies") {
        return Some(format!("{stem}y"));
    }
    let stem =
        list.strip_suffix('s').filter(|stem| stem.len() > 1 && !stem.ends_with(['s', 'u', 'i']))?;
    let takes_es = ["sse", "xe", "che", "she"].iter().any(|end| stem.ends_with(end));
    Some(stem[..stem.len() - usize::from(takes_es)].into())
}
