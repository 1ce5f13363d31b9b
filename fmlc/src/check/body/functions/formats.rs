//! Literal arguments in a notation of their own: `printf` formats, date layouts and durations.
//!
//! Go prints a wrong format or layout without complaint, so the mistake would reach the model.

use crate::check::body::Body;
use crate::check::literals;
use crate::diagnostic::Code;
use crate::typed::{Expr, Type};

impl Body<'_, '_> {
    pub(super) fn check_printf(&mut self, format: &Expr, values: &[Expr]) {
        let Some(verbs) = format.literal().and_then(verbs) else { return };
        if verbs.len() != values.len() {
            let amount = if verbs.len() > values.len() { "few" } else { "many" };
            let message =
                format!("there are too {amount} values for this format, so `%!` is printed");
            let help = "give one value for each verb, and write `%%` for a percent sign";
            return self.report(Code::WrongFormat, format.span, message, help);
        }
        for (verb, value) in verbs.into_iter().zip(values) {
            let (fitting, usual) = match value.ty.non_null() {
                Type::Bool => ("t", "%t"),
                Type::Int => ("bcdoOqxXU", "%d"),
                Type::Float => ("beEfFgGxX", "%.2f"),
                Type::String | Type::Enum(_) => ("sqxX", "%s"),
                _ => continue,
            };
            if !fitting.contains(verb) && !matches!(verb, 'v' | 'T') {
                let (text, ty) = (self.quote(value.span), self.show(&value.ty));
                let message = format!("{text} is `{ty}`, for which `%{verb}` prints `%!{verb}(…)`");
                self.report(
                    Code::WrongFormat,
                    value.span,
                    message,
                    format!("write `{usual}` or `%v`"),
                );
            }
        }
    }

    pub(super) fn check_layout(&mut self, layout: &Expr) {
        const OF_OTHER_LANGUAGES: [&str; 8] = ["YY", "yyyy", "DD", "HH", "%Y", "%d", "%m", "%H"];
        let text = layout.literal().unwrap_or_default();
        if let Some(part) = OF_OTHER_LANGUAGES.iter().find(|&part| text.contains(part)) {
            self.report(
                Code::WrongFormat,
                layout.span,
                format!("`{part}` stands for itself in a date layout"),
                "a layout is how Go's reference time would look: `2006-01-02 15:04:05`, or a name such as `DateOnly`",
            );
        }
    }

    pub(super) fn check_duration(&mut self, duration: &Expr) {
        let Some(text) = duration.literal() else { return };
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
        if unsigned != "0" && literals::duration(unsigned).is_none() {
            let help =
                "write one like `90s` or `1h30m`; the units are ns, us, ms, s, m, h, d and w";
            self.report(Code::BadLiteral, duration.span, "this is not a duration", help);
        }
    }
}

/// The verb of each value that the format takes, unless it picks values by position or with `*`.
fn verbs(format: &str) -> Option<Vec<char>> {
    let mut verbs = Vec::new();
    let mut rest = format.chars();
    while rest.any(|c| c == '%') {
        match rest.find(|c| !matches!(c, '0'..='9' | '+' | '-' | '#' | ' ' | '.')).unwrap_or('!') {
            '%' => {}
            '*' | '[' => return None,
            verb => verbs.push(verb),
        }
    }
    Some(verbs)
}
