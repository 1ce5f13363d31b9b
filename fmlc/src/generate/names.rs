//! Every Rust name that comes from a plan is made here.
//!
//! A name is transliterated to ASCII and put in Rust's case. A keyword becomes a raw identifier,
//! and a leading digit gets a `_`. Where names clash, the one that needed no change keeps it, or
//! else the first; the others are numbered from 2.

use std::collections::{HashMap, HashSet};

use deunicode::deunicode;
use heck::{ToSnakeCase, ToUpperCamelCase};
use proc_macro2::{Ident, Span};

use crate::typed::{EnumId, Origin, Plan, StructId, Type};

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

    fn claim_all(&mut self, spelt: Vec<(&str, String)>) -> Vec<Ident> {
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

    fn claim(&mut self, wanted: String) -> Ident {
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

fn ident(name: &str) -> Ident {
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

/// The Rust names of a plan's types, and of their fields and members.
pub(super) struct TypeNames {
    structs: Vec<(Ident, Vec<Ident>)>,
    enums: Vec<(Ident, Vec<Ident>)>,
    /// The private struct that holds the sessions' answers. It is named last, so the plan's names win.
    pub slots: Ident,
    /// For each `tool` block, the name of its arguments' type if that must be an alias.
    pub aliases: Vec<Option<Ident>>,
}

impl TypeNames {
    /// Components are named first, then sessions, then what is nested in them. The types of tools
    /// come last, so that adding a signature or a lock renames nothing.
    pub fn new(Plan { types, tools, .. }: &Plan) -> Self {
        let structs = types.structs.iter().map(|it| &it.origin);
        let origins: Vec<&Origin> =
            structs.chain(types.enums.iter().map(|it| &it.origin)).collect();
        let mut namespace = Namespace::new(Case::Pascal, &RESERVED_TYPES);
        let mut names = vec![ident("Params"); origins.len()];
        for components in [true, false] {
            let wanted = origins.iter().enumerate().filter_map(|(place, origin)| match origin {
                Origin::Component(name) if components => Some((place, (&**name, component(name)))),
                Origin::Session(key) if !components => {
                    Some((place, (&**key, spell(key, Case::Pascal))))
                }
                _ => None,
            });
            let (places, spelt): (Vec<_>, Vec<_>) = wanted.unzip();
            for (place, name) in places.into_iter().zip(namespace.claim_all(spelt)) {
                names[place] = name;
            }
        }
        let mut of_tool = vec![false; origins.len()];
        for (place, origin) in origins.iter().enumerate() {
            of_tool[place] = match origin {
                Origin::Field(parent, _) => of_tool[parent.0],
                _ => matches!(origin, Origin::Signature(_) | Origin::Lock(_)),
            };
        }
        let mut places: Vec<usize> = (0..origins.len()).collect();
        places.sort_by_key(|&place| (of_tool[place], matches!(origins[place], Origin::Lock(_))));
        let (own, locked) =
            places.split_at(places.partition_point(|&it| !matches!(origins[it], Origin::Lock(_))));
        for &place in own {
            names[place] = match origins[place] {
                Origin::Field(parent, field) => {
                    let field = spell(field, Case::Pascal);
                    namespace.claim(format!("{}{}", names[parent.0], field.trim_start_matches('_')))
                }
                Origin::Signature(words) => namespace.add(words),
                _ => continue,
            };
        }
        let aliases = tools.iter().map(|tool| {
    let wanted = spell(&format!("{} arguments", tool.name), Case::Pascal);
    let is_named = matches!(tool.arguments, Type::Struct(id) if of_tool[id.0] || names[id.0] == wanted);
    (!is_named).then(|| namespace.claim(wanted))
}).collect();
        for &place in locked {
            if let Origin::Lock(words) = origins[place] {
                names[place] = namespace.add(words);
            }
        }
        let enum_names = names.split_off(types.structs.len());
        let fields = (types.structs.iter())
            .map(|it| Namespace::values(&[]).add_all(it.fields.iter().map(|field| &*field.name)));
        let members = types.enums.iter().map(|it| {
            Namespace::new(Case::Pascal, &["Self"]).add_all(it.members.iter().map(|it| &*it.0))
        });
        Self {
            structs: names.into_iter().zip(fields).collect(),
            enums: enum_names.into_iter().zip(members).collect(),
            slots: namespace.add("Slots"),
            aliases,
        }
    }

    pub fn of_struct(&self, id: StructId) -> &Ident {
        &self.structs[id.0].0
    }

    pub fn fields(&self, id: StructId) -> &[Ident] {
        &self.structs[id.0].1
    }

    pub fn of_enum(&self, id: EnumId) -> &Ident {
        &self.enums[id.0].0
    }

    pub fn members(&self, id: EnumId) -> &[Ident] {
        &self.enums[id.0].1
    }
}

/// A component that is named as Rust names a type, such as `URLInfo`, keeps its spelling.
fn component(name: &str) -> String {
    let fits = name.starts_with(|c: char| c.is_ascii_uppercase())
        && name.chars().all(|c| c.is_ascii_alphanumeric());
    if fits { name.into() } else { spell(name, Case::Pascal) }
}
