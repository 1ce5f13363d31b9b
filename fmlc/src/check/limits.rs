//! The limits that only a resolved plan can break. The parser has the others.

/// Each session records which others it comes after, which is quadratic.
pub const SESSIONS: usize = 5_000;

/// Objects and lists inside each other, components included. Near 40, rustc gives up on proving
/// that the type is `Send`.
pub const TYPE_DEPTH: usize = 32;

/// The fields of an object and of the objects within it, but for those in lists. Rust keeps them
/// all in one piece, which an unoptimised build copies on the stack some thirty times.
pub const FIELDS: usize = 5_000;

/// Expressions and actions inside each other, with prompt components and `set`s filled in.
pub const DEPTH: usize = 400;

/// Expressions in all, with prompt components filled in.
pub const EXPRESSIONS: usize = 2_000_000;

/// How many expressions it counts as to fill in a component, `set` or `define`, which is checked
/// each time.
pub const COST_OF_INSERTION: usize = 40;

/// How many bytes of inserted text count as one expression.
pub const BYTES_PER_EXPRESSION: usize = 16;

/// The size of a regular expression, with its repetitions written out. A unit takes up to about 20
/// bytes at run time, and the runtime allows a pattern 1 GiB.
pub const PATTERN_SIZE: u64 = 8_000_000;

/// Arguments of one function.
pub const ARGUMENTS: usize = 256;

/// The members of one union.
pub const MEMBERS: usize = 256;
