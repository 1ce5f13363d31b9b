//! How large a plan may be. Later passes recurse over the trees, and rely on these bounds.

use super::Span;
use super::expr::{Expr, ExprKind};
use crate::diagnostic::{Code, Diagnostic};

/// The size of the largest plan.
pub const MAX_FILE_BYTES: usize = 8 << 20;

/// The depth of the deepest type, value, expression or nest of template actions.
pub const MAX_NESTING: usize = 128;

/// Syntax errors reported for one file or template, since each may cost a scan to the end.
pub(super) const MAX_ERRORS: usize = 50;

pub(super) fn too_large(bytes: usize, start: usize) -> Diagnostic {
    let message =
        format!("the plan is {bytes} bytes, and the limit is {} MiB", MAX_FILE_BYTES >> 20);
    Diagnostic::new(Code::TooLarge, Span::new(start, start), message)
        .help("keep long text in a file of its own, and load it with `resource`")
}

pub(super) fn too_deep(span: Span) -> Diagnostic {
    let message = format!("this is nested or chained more than {MAX_NESTING} levels deep");
    Diagnostic::new(Code::TooLarge, span, message)
        .help("move a part of it into a `set` or a component, and refer to that")
}

pub(super) fn too_many_errors(span: Span) -> Diagnostic {
    let message = format!("the rest was not read, after {MAX_ERRORS} syntax errors");
    Diagnostic::new(Code::TooLarge, span, message).help("fix the errors before this one first")
}

/// Refuses an expression whose chains and brackets, taken together, are too deep.
pub(super) fn within_depth(expr: Expr) -> Result<Expr, Diagnostic> {
    fn fits(expr: &Expr, remaining: usize) -> bool {
        remaining > 0 && all_parts(expr, |part| fits(part, remaining - 1))
    }
    if fits(&expr, MAX_NESTING + 1) { Ok(expr) } else { Err(too_deep(expr.span)) }
}

/// The number of nodes in an expression.
pub(super) fn size(expr: &Expr) -> usize {
    let mut total = 1;
    all_parts(expr, |part| {
        total += size(part);
        true
    });
    total
}

fn all_parts(expr: &Expr, mut test: impl FnMut(&Expr) -> bool) -> bool {
    use ExprKind::*;
    match &expr.value {
        Null | Bool(_) | Int(_) | Float(_) | String(_) | Name(_) | Dot | Invalid => true,
        List(parts) | Call(_, parts) => parts.iter().all(test),
        Object(entries) => entries.iter().all(|(key, value)| test(key) && test(value)),
        Field(a, _) | Unary(_, a) | Bind(_, a) => test(a),
        Index(a, b) | Binary(_, a, b) | Let(_, a, b) => test(a) && test(b),
        If(a, b, c) => test(a) && test(b) && test(c),
        Slice(a, from, to) => test(a) && from.iter().chain(to).all(|bound| test(bound)),
        Method(a, _, arguments) => test(a) && arguments.iter().all(test),
    }
}
