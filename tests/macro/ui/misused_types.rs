fml_macros::include_fml!(pub(crate) mod plan = "plans/gated.fml");

fn read(output: plan::Output) {
    let _ = output.count.opened;
    let _: String = output.count.open;
    let _: String = output.alarm;
}

fn main() {
    plan::Params::new("ten");
}
