//! Grows the stack for recursion, since the macro runs on rustc's.

const MEGABYTE: usize = 1 << 20;

/// Runs `work` with enough stack for any tree within the limits on nesting.
pub(crate) fn on_large_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(48 * MEGABYTE, 64 * MEGABYTE, work)
}

/// Runs one step of a recursion whose depth only the size of the plan bounds.
pub(crate) fn with_more_stack<T>(step: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(4 * MEGABYTE, 16 * MEGABYTE, step)
}
