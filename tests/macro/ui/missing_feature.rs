fml_macros::include_fml!("plans/script.fml");

fn main() {}
