//! The parts that a compiled plan is scheduled with.

pub(crate) mod outline;
