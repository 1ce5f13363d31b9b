//! Calls of functions and methods: finding the one that is meant, and checking its arguments.

mod builtins;
mod formats;
mod go;
mod methods;
mod predicates;

use std::ops::RangeInclusive;

pub(super) use go::truthy;

use super::{Body, Operand};
use crate::check::{Symbol, SymbolKind, limits};
use crate::diagnostic::Code;
use crate::syntax::Span;
use crate::syntax::ast::Name;
use crate::syntax::expr as syntax;
use crate::typed::Expr;

/// How a function is called, such as `join(list, glue?)` or `max(number, more…)`.
#[derive(Clone, Copy)]
struct Signature(&'static str);

impl Signature {
    fn name(self) -> &'static str {
        self.0.split('(').next().unwrap_or_default()
    }

    fn parameters(self) -> impl Iterator<Item = &'static str> {
        self.0.split(['(', ',', ')']).skip(1).filter(|parameter| !parameter.is_empty())
    }

    fn required(self) -> usize {
        self.parameters().filter(|parameter| !parameter.ends_with(['?', '…'])).count()
    }

    fn is_variadic(self) -> bool {
        self.0.contains('…')
    }

    fn arity(self) -> RangeInclusive<usize> {
        self.required()..=if self.is_variadic() {
            limits::ARGUMENTS
        } else {
            self.parameters().count()
        }
    }

    fn symbol(self) -> Symbol {
        Symbol::new(SymbolKind::Function, self.name()).detailed(self.0)
    }
}

impl Body<'_, '_> {
    pub(super) fn function(
        &mut self,
        name: &Name,
        arguments: &[syntax::Expr],
        span: Span,
    ) -> Operand {
        let mut signatures = self.signatures();
        let Some(signature) = signatures.find(|signature| signature.name() == name.value) else {
            return Operand::Value(self.unknown_function(name, arguments));
        };
        if !self.check_count(name, signature, arguments.len()) {
            return Operand::Value(Expr::invalid(span));
        }
        if self.in_template()
            && let Some(operand) = self.go_function(name, arguments, span)
        {
            return operand;
        }
        Operand::Value(self.with_predicate(name, arguments, span).unwrap_or_else(|| {
            let arguments = self.expressions(arguments);
            self.builtin(name, arguments, span)
        }))
    }

    /// Every function of the language at hand. Where two share a name, the first is meant.
    fn signatures(&self) -> impl Iterator<Item = Signature> + use<> {
        let (go, predicates) = match self.in_template() {
            true => (go::SIGNATURES, &[][..]),
            false => (&[][..], predicates::ALL),
        };
        (go.iter().copied())
            .chain(predicates.iter().map(|it| it.1))
            .chain(builtins::ALL.iter().map(|builtin| builtin.signature))
            .map(Signature)
    }

    /// Tells whether the function takes this many arguments.
    fn check_count(&mut self, name: &Name, signature: Signature, given: usize) -> bool {
        self.checker.report.mention(name, || signature.symbol());
        let arity = signature.arity();
        let wanted = match (*arity.start(), *arity.end()) {
            _ if arity.contains(&given) => return true,
            (1, 1) => "1 argument".to_owned(),
            (least, most) if least == most => format!("{least} arguments"),
            (least, most) => format!("{least} to {most} arguments"),
        };
        let help = match self.in_template() {
            true => {
                let parameters: String =
                    signature.parameters().map(|it| format!(" {}", it.trim())).collect();
                format!(
                    "it is called as `{}{parameters}`; put an inner call in parentheses",
                    signature.name()
                )
            }
            false => format!("it is called as `{}`", signature.0),
        };
        self.report(
            Code::ArgumentCount,
            name.span,
            format!("`{}` takes {wanted}, and is given {given}", name.value),
            help,
        );
        false
    }

    fn unknown_function(&mut self, name: &Name, arguments: &[syntax::Expr]) -> Expr {
        let word = name.value.as_str();
        let is_meant = |signature| Signature(signature).name() == word;
        let message = format!("there is no function `{word}`");
        let (code, message, help) = match word {
            "params" | "vars" | "context" | "it" | "components" if self.in_template() => {
                (Code::UnknownFunction, message, format!("in a template, names start with a dot: `.{word}`"))
            }
            "call" => (Code::Unsupported, "the template function `call` is not supported".into(), "a plan's data holds no functions; use a `call(\"tool\")` statement".into()),
            _ if let Some(help) = from_other_templates(word).filter(|_| self.in_template()) => {
                (Code::UnknownFunction, message, help.into())
            }
            _ if predicates::ALL.iter().any(|it| is_meant(it.1)) => (
                Code::WrongLanguage,
                format!("`{word}` takes a predicate, which a template cannot write"),
                format!("compute it in `set name = $({word}(…))`, and read `.vars.name` here"),
            ),
            _ if go::SIGNATURES.iter().any(|it| is_meant(it)) => (
                Code::WrongLanguage,
                format!("`{word}` is a template function, and this is an expression"),
                "expressions have operators such as `==`, `+` and `[ ]`, and the functions `string` and `toJSON`".into(),
            ),
            _ => {
                if self.in_template() && arguments.is_empty()
                    && let Some(scope) = self.scope_that_has(word)
                {
                    return self.refuse(Code::UnknownFunction, name.span, message, format!("did you mean `.{scope}.{word}`?"));
                }
                let choices = |body: &Self| body.signatures().map(Signature::symbol).collect();
                return self.unknown(Code::UnknownFunction, name, message, "functions", choices);
            }
        };
        self.refuse(code, name.span, message, help)
    }
}

/// What to write in place of a word from Helm's or Jinja's templates.
fn from_other_templates(word: &str) -> Option<&'static str> {
    Some(match word {
        "add" | "add1" | "inc" | "sub" | "mul" | "div" | "mod" => {
            "a template has no arithmetic; compute it in `set name = $(…)`, and read `.vars.name`"
        }
        "contains" => {
            "write `ge (indexOf TEXT PART) 0`, or use `contains` in the `$(…)` of a `set`"
        }
        "default" => "write `or VALUE FALLBACK`",
        "elif" | "elseif" | "elsif" => "write `{{ else if CONDITION }}`",
        "endif" | "endfor" | "endrange" | "endwith" => "every block ends with `{{ end }}`",
        "for" | "each" => "write `{{ range $item := LIST }}…{{ end }}`",
        "toJson" | "tojson" => "write `json`",
        _ => return None,
    })
}
