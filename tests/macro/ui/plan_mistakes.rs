fml_macros::include_fml!("plans/mistakes.fml");

// These uses add no errors of their own.
async fn start(runtime: &fml_runtime::Runtime) -> Option<mistakes::Output> {
    mistakes::run(runtime, mistakes::Params::new()).await.ok()
}

fn main() {}
