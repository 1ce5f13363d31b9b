//! What the compiler tells a plan's author, as data.

mod code;
mod lines;
mod suggest;

pub use code::Code;
pub(crate) use lines::Lines;
pub use suggest::nearest;

use crate::span::Span;

/// Whether a diagnostic stops the build.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Severity {
    /// No code is generated.
    Error,
    /// The plan compiles, but probably does not do what was meant.
    Warning,
}

/// One mistake in a plan.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Diagnostic {
    /// The kind of mistake, which also sets the severity.
    pub code: Code,
    /// What is wrong, in lower case and with no full stop.
    pub message: String,
    /// Where.
    pub span: Span,
    /// Other places that are involved, each with its part.
    pub related: Vec<(Span, String)>,
    /// How to fix it.
    pub help: Option<String>,
    /// An edit that fixes it: a span and the text to put there. Boxed to keep `Result`s small.
    pub fix: Option<Box<(Span, String)>>,
}

impl Diagnostic {
    /// A diagnostic with no help yet.
    pub fn new(code: Code, span: Span, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { code, message, span, related: Vec::new(), help: None, fix: None }
    }

    /// Says how to fix it.
    #[must_use]
    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// Points at another place that is involved.
    #[must_use]
    pub fn related(mut self, span: Span, label: impl Into<String>) -> Self {
        self.related.push((span, label.into()));
        self
    }

    /// Offers an edit for editors to apply.
    #[must_use]
    pub fn fix(mut self, span: Span, replacement: impl Into<String>) -> Self {
        self.fix = Some(Box::new((span, replacement.into())));
        self
    }

    /// Whether it stops the build.
    pub fn is_error(&self) -> bool {
        self.code.severity() == Severity::Error
    }
}
