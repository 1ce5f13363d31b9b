//! A call's `approve` and `once`.

use super::Body;
use crate::diagnostic::Code;
use crate::syntax::ast;
use crate::typed::{Expr, Kind};

impl Body<'_, '_> {
    /// The condition of `approve`, and the key of `once`.
    pub(super) fn call_guards(&mut self, call: &ast::Call) -> (Option<Expr>, Option<Expr>) {
        let (mut approve, mut once) = (None, None);
        for ast::SessionArgument { key, value } in
            self.checker.report.distinct(&call.guards, |it| &it.key)
        {
            let word = key.value.as_str();
            if !matches!(word, "approve" | "once") {
                let message =
                    format!("a call's header takes `approve` and `once`, and not `{word}`");
                let help = format!("an argument goes between the braces, as in `{{ {word} = … }}`");
                match crate::diagnostic::nearest(word, ["approve", "once"]) {
                    Some(_) => self.checker.report.unknown_key(key, "a call", &["approve", "once"]),
                    None => self.report(Code::BadArgument, key.span, message, help),
                }
                continue;
            }
            if call.is_run || !call.body.code.is_empty() {
                let (what, help) = match call.is_run {
                    true => ("a `run`", "put it on the call inside that plan"),
                    false => {
                        ("a call with `code(…)`", "call the tool itself, with a `call` of its own")
                    }
                };
                self.report(
                    Code::BadArgument,
                    key.span,
                    format!("`{word}` cannot stand on {what}"),
                    help,
                );
                continue;
            }
            let value = self.bare_expression(value, word);
            match word {
                "approve" => approve = Some(self.condition(value, "`approve`")),
                _ if value.kind == Kind::Null && value.ty.is_optional() => {
                    let help = "name what tells one call from another, such as an invoice's number";
                    self.report(Code::BadArgument, value.span, "a `once` key cannot be null", help);
                }
                _ => once = Some(value),
            }
        }
        (approve, once)
    }
}
