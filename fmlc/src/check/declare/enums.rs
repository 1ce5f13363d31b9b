//! Enums, and the words that should not be their members.

use std::collections::HashMap;

use super::schemas::builtin;
use crate::check::{Checker, Symbol, SymbolKind};
use crate::diagnostic::{Code, Diagnostic};
use crate::syntax::ast::{self, Name};
use crate::typed::{Enum, EnumId, Keywords, Origin, Type};

pub(super) fn add_enum(checker: &mut Checker, written: &[ast::Member], origin: Origin) -> Type {
    let spells_type = |member: &&ast::Member| {
        !member.quoted && (member.name.value == "null" || builtin(&member.name.value).is_some())
    };
    if let Some(ast::Member { name, .. }) = written.iter().find(spells_type) {
        checker.report.add(
            Code::UnknownType,
            name.span,
            format!("`|` lists the values of an enum, and `{}` is a type", name.value),
            format!(
                "mark the field with `?` if it may be null, use `any` for a mix of types, \
                 or write `\"{}\"` for that word itself",
                name.value
            ),
        );
        return Type::Invalid;
    }
    if let [ast::Member { name, .. }] = written {
        warn_of_quoted_type(checker, name);
    }
    let mut seen = HashMap::new();
    let mut members = Vec::new();
    for ast::Member { name, .. } in written {
        if let Some(first) = seen.insert(&name.value, name.span) {
            checker.report.duplicate(
                &format!("the value `{}`", name.value),
                first,
                name.span,
                "remove one",
            );
            continue;
        }
        checker
            .report
            .mention(name, || Symbol::new(SymbolKind::EnumMember, &name.value).at(name.span));
        members.push((name.value.clone(), name.span));
    }
    checker.types.enums.push(Enum { origin, keywords: Keywords::default(), members });
    Type::Enum(EnumId(checker.types.enums.len() - 1))
}

/// Words such as "text" and "object" are left alone, since they are also usual tags.
fn warn_of_quoted_type(checker: &mut Checker, word: &Name) {
    let meant = match word.value.to_lowercase().as_str() {
        "number" | "double" | "float" => "float",
        "integer" | "int" => "int",
        "str" | "string" => "string",
        "bool" | "boolean" => "bool",
        _ if word.value.trim_start_matches('(').starts_with('$')
            && word.value.contains('|')
            && word.value.matches('$').count() > 1
            && word.value.contains(char::is_alphabetic) =>
        {
            &word.value
        }
        _ => return,
    };
    let message = format!("`\"{}\"` is no type, so it is an enum of that one value", word.value);
    let diagnostic = Diagnostic::new(Code::QuotedType, word.span, message);
    checker.report.push(diagnostic.help(format!("did you mean `{meant}`?")));
}
