//! The formatter.
//!
//! What a comment describes depends only on the tokens around it, on whether it has a line to
//! itself, and on the blank lines after it. All three are kept, and so the meaning is.

mod layout;
mod printer;

use crate::diagnostic::{Code, Diagnostic};
use crate::syntax::plan::Document;
use crate::{on_large_stack, syntax};

/// The plan in the one layout, or else its syntax errors.
pub fn format(source: &str) -> Result<String, Vec<Diagnostic>> {
    on_large_stack(|| {
        let (_, mut errors) = syntax::parse(source);
        errors.retain(|it| matches!(it.code, Code::Syntax | Code::TooLarge | Code::Unsupported));
        if !errors.is_empty() {
            return Err(errors);
        }
        let document = Document::read(source);
        let pieces = layout::file(source, document.blocks.iter().flatten());
        Ok(printer::print(source, &document.comments, &pieces))
    })
}
