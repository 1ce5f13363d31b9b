//! The warning for an `onResource` that cannot fire.

use fmlc::compile::{Options, compile};
use fmlc::loader::Files;

#[test]
fn a_trigger_is_idle_only_if_no_resource_can_fit_it() {
    for (trigger, path, is_idle) in [
        ("*.csv", "data/a.csv", false),
        ("./data/**/a*", "data//a.csv", false),
        ("*.csv", "a.csv.txt", true),
        ("data/*", "a.csv", true),
        ("*.csv", "{{ .params.name }}", false),
        ("data/a.csv", "{{ .params.name }}.csv", false),
        ("a*", "{{ .params.name }}.txt", false),
        ("*.csv", "{{ .params.name }}.txt", true),
    ] {
        let plan = format!(
            "parameter(\"name\")
            transformer(\"rows\") {{ onResource = {trigger:?}  parser = csv }}
            session(\"s\") {{
                resource {path:?}
                - Read {{{{ .params.name }}}}.
            }}"
        );
        let options = Options { name: "plan", files: Files::NONE, main: false };
        let found = compile(plan.as_bytes(), &options).diagnostics;
        let codes: Vec<_> = found.iter().map(|it| it.code.id()).collect();
        assert_eq!(codes, if is_idle { &["W0113"][..] } else { &[] }, "{trigger} and {path}");
    }
}
