//! The limits that only a resolved plan can break. The parser has the others.

/// Each session records which others it comes after, which is quadratic.
pub const SESSIONS: usize = 5_000;

/// Objects and lists inside each other, components included. Near 40, rustc gives up on proving
/// that the type is `Send`.
pub const TYPE_DEPTH: usize = 32;

/// Expressions and actions inside each other, with prompt components and `set`s filled in.
pub const DEPTH: usize = 400;

/// Expressions in all, with prompt components filled in.
pub const EXPRESSIONS: usize = 2_000_000;

/// How many expressions it counts as to insert a prompt component, which is parsed each time.
pub const COST_OF_INSERTION: usize = 40;

/// Arguments of one function.
pub const ARGUMENTS: usize = 256;
