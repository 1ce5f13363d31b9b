//! The random plans. That this crate builds shows that rustc accepts what the checker does.

use fml_runtime::Runtime;

use crate::plans;

#[tokio::test]
async fn each_random_plan_runs_dry_to_its_end() {
    let runtime = Runtime::builder().dry_run(true).build().unwrap();
    let (all, mut failures) = (plans::manifest("random"), Vec::new());
    for plan in &all {
        let name = plan["name"].as_str().unwrap();
        if let Err(error) = plans::run(name, &runtime, plan["params"].clone()).await {
            failures.push(format!("{}/{name}.fml: {error}", env!("OUT_DIR")));
        }
    }
    assert!(!all.is_empty() && failures.is_empty(), "{}", failures.join("\n"));
}
