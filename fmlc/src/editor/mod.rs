//! What an editor asks about a plan, in byte offsets. The protocol is left to the command.

mod complete;
mod cursor_context;
mod highlight;
mod outline;
mod rename;

pub use complete::{Completion, complete};
pub use highlight::{Highlight, highlight};
pub use outline::{Entry, outline};
pub use rename::rename;
