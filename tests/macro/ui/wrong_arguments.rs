fml_macros::include_fml!(plans / gated.fml);

fn main() {}
