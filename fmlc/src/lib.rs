//! The FML compiler.

#[doc(hidden)]
pub mod diagnostic;
#[doc(hidden)]
pub mod syntax;
