//! Written types.

use super::lower::Lowering;
use super::values::is_value;
use super::{Node, Rule};
use crate::syntax::ast::{Alternative, Field, Member, Name, Type, TypeKind};
use crate::syntax::{MAX_NESTING, Spanned, limits};

impl Lowering<'_> {
    /// Lowers a `type_of` that stands `depth` lists and objects deep.
    pub fn type_of(&mut self, node: &Node, depth: usize) -> Type {
        let lists = node.all(Rule::list_of).count();
        let core = &node.children[..node.children.len() - lists];
        let span = core.iter().map(|it| it.span).reduce(|a, b| a.to(b)).unwrap_or(node.span);
        let mut ty = Spanned { value: TypeKind::Word("any".to_owned()), span };
        if depth + lists > MAX_NESTING {
            self.errors.push(limits::too_deep(node.span));
            return ty;
        }
        let is_word = |it: &Node| matches!(it.rule, Rule::word | Rule::string | Rule::bar);
        match core {
            [only] => ty = self.alternative(only, depth + lists),
            _ if core.iter().all(is_word) => ty.value = self.members(node),
            _ => {
                let all = core.iter().filter(|it| it.rule != Rule::bar).map(|it| Alternative {
                    notes: self.opening_notes(it),
                    ty: self.alternative(it, depth + lists),
                });
                ty.value = TypeKind::Union(all.collect());
            }
        }
        node.all(Rule::list_of).fold(ty, |element, brackets| Spanned {
            span: element.span.to(brackets.span),
            value: TypeKind::List(Box::new(element)),
        })
    }

    /// A type with no `|` or `[]` outside its brackets.
    fn alternative(&mut self, node: &Node, depth: usize) -> Type {
        let value = match (node.rule, node.child(Rule::type_of)) {
            (Rule::fields, _) => {
                let fields = node.all(Rule::field).filter_map(|field| self.field(field, depth + 1));
                TypeKind::Object(fields.collect())
            }
            (Rule::string, _) => return quoted(self.name(node)),
            (_, Some(grouped)) => self.type_of(grouped, depth + 1).value,
            _ => named(node.text(self.source)),
        };
        Spanned { value, span: node.span }
    }

    /// The value of a parameter's `enum`.
    pub fn choices(&mut self, node: &Node) -> Type {
        let value = match node.children.as_slice() {
            [string] if string.rule == Rule::string => quoted_enum(self.name(string)),
            _ => self.members(node),
        };
        Spanned { value, span: node.span }
    }

    fn members(&mut self, node: &Node) -> TypeKind {
        let members = node.children.iter().filter(is_value);
        let members =
            members.map(|it| Member { name: self.name(it), quoted: it.rule == Rule::string });
        TypeKind::Enum(members.collect())
    }

    fn field(&mut self, node: &Node, depth: usize) -> Option<Field> {
        Some(Field {
            name: self.name(node.children.first()?),
            optional: node.child(Rule::question).is_some(),
            notes: self.notes(node),
            ty: self.type_of(node.child(Rule::type_of)?, depth),
        })
    }
}

fn named(word: &str) -> TypeKind {
    match word.strip_prefix('$') {
        Some(component) => TypeKind::Component(component.to_owned()),
        None => TypeKind::Word(word.to_owned()),
    }
}

fn is_word(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-'))
}

/// The type that a lone string spells, or else the enum of that one string.
fn quoted(string: Name) -> Type {
    let span = string.span;
    let core = string.value.trim_end_matches("[]");
    let lists = (string.value.len() - core.len()) / "[]".len();
    let spells_type = matches!(core, "string" | "int" | "float" | "bool" | "boolean" | "any")
        || core.strip_prefix('$').is_some_and(is_word);
    if !spells_type || lists > MAX_NESTING {
        return Spanned { value: quoted_enum(string), span };
    }
    let list = |element, _| Spanned { value: TypeKind::List(Box::new(element)), span };
    (0..lists).fold(Spanned { value: named(core), span }, list)
}

/// `"low|high"` has two members, and any other string is one.
fn quoted_enum(string: Name) -> TypeKind {
    let words: Vec<&str> = string.value.split('|').map(str::trim).collect();
    let spells_enum = words.len() > 1 && words.iter().all(|word| is_word(word));
    let values = if spells_enum { words } else { vec![string.value.as_str()] };
    let member = |value: &str| Member {
        name: Spanned { value: value.to_owned(), span: string.span },
        quoted: true,
    };
    TypeKind::Enum(values.into_iter().map(member).collect())
}
