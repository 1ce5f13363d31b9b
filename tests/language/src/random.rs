//! The random plans. That this crate builds shows that rustc accepts what the checker does.

use fml_runtime::{EventKind, Runtime};
use serde_json::{Value, json};

use crate::plans;

/// Whether the value has the type, as the generator's `Type::describe` wrote it.
fn fits(value: &Value, ty: &Value, components: &Value) -> bool {
    if let Some(place) = ty["component"].as_u64() {
        return fits(value, &components[place as usize], components);
    }
    if let Some(members) = ty["either"].as_array() {
        return members.iter().any(|member| fits(value, member, components));
    }
    match value {
        _ if ty == "any" => true,
        Value::Null => false,
        Value::Bool(_) => ty == "bool",
        Value::Number(number) => ty == "float" || (ty == "int" && number.is_i64()),
        Value::String(_) => {
            ty == "string" || ty["members"].as_array().is_some_and(|all| all.contains(value))
        }
        Value::Array(items) => ty
            .get("element")
            .is_some_and(|element| items.iter().all(|item| fits(item, element, components))),
        Value::Object(given) => ty["fields"].as_object().is_some_and(|fields| {
            given.keys().all(|key| fields.contains_key(key))
                && fields.iter().all(|(key, field)| match given.get(key) {
                    None | Some(Value::Null) if field["optional"] == true => true,
                    found => found.is_some_and(|it| fits(it, &field["type"], components)),
                })
        }),
    }
}

#[tokio::test]
async fn each_random_plan_runs_dry_to_an_output_that_fits_its_schemas() {
    // A dry run goes on past a failed expression that reads a call's result, but none here can fail.
    let builder = Runtime::builder().dry_run(true).on_event(|event| {
        if let EventKind::Warning { message, .. } = event.kind {
            assert!(!message.contains("cannot show this value"), "{message}");
        }
    });
    let runtime = builder.build().unwrap();
    let (all, mut failures) = (plans::manifest("random"), Vec::new());
    for plan in &all {
        let name = plan["name"].as_str().unwrap();
        let fits = |output: &Value| fits(output, &plan["output"], &plan["components"]);
        assert!(!fits(&json!({ "no such session": 1 })));
        let failure = match plans::run(name, &runtime, plan["params"].clone()).await {
            Ok(output) if fits(&output) => continue,
            Ok(output) => format!("{output} does not fit {}", plan["output"]),
            Err(error) => error.to_string(),
        };
        failures.push(format!("{}/{name}.fml: {failure}", env!("OUT_DIR")));
    }
    assert!(!all.is_empty() && failures.is_empty(), "{}", failures.join("\n"));
}
