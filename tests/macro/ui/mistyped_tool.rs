fml_macros::include_fml!(pub(crate) mod plan = "plans/typed_tool.fml");

async fn wrong_argument(_: String) -> plan::AccountResult {
    plan::AccountResult { name: String::new() }
}

async fn wrong_result(_: plan::AccountArguments) -> u8 {
    0
}

fn main() {
    let _ = plan::tools::account(wrong_argument);
    let _ = plan::tools::account(wrong_result);
}
