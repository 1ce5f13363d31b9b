//! Embeds an FML plan in a Rust crate as a typed module.
