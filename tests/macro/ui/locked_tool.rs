fml_macros::include_fml!("plans/locked.fml");

fn main() {}
