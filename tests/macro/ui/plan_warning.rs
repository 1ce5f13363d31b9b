#![deny(warnings)]

fml_macros::include_fml!("plans/undeclared.fml");

fn main() {}
