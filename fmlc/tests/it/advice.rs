//! Help that can be followed.

use fmlc::check::check;
use fmlc::loader::Files;

use crate::support::{Folder, fmlc};

#[test]
fn a_flag_ahead_of_the_plan_is_sent_after_it() {
    let folder = Folder::new();
    for (arguments, tip) in [
        (&["run", "--dry-run", "plan.fml"][..], "put it after the plan"),
        (&["run", "--model=a/b", "plan.fml"], "fmlc run PLAN --model"),
        (&["--dry-run", "run", "plan.fml"], "put it after the plan"),
        (&["build", "plan.fml", "--model", "a/b"], "give it to the binary"),
        (&["check", "--dry-run", "plan.fml"], "fmlc run PLAN --dry-run"),
        (&["check", "--formt", "plan.fml"], "--format"),
    ] {
        let outcome = fmlc(&folder, arguments);
        assert!(!outcome.fails(2).says(tip).stderr.contains("as a value"), "{}", outcome.stderr);
    }
}

#[test]
fn advice_on_another_sessions_var_can_be_followed() {
    let plan = |first: &str, header: &str, second: &str| {
        format!(
            "session(\"a\") {{\n {first}\n - {{{{ .vars.x }}}}\n}}\n\
             session(\"b\", after=\"a\"{header}) {{\n {second}\n - {{{{ .vars.x }}}}\n}}\n"
        )
    };
    let help = |plan: String| check(&plan, Files::NONE).diagnostics[0].help.clone().unwrap();
    let (resource, set) = ("resource \"notes.md\" -> x", "set x = 1");
    assert!(help(plan(resource, "", "")).contains("`resource \"notes.md\" -> x`"));
    assert_eq!(check(&plan(resource, "", resource), Files::NONE).diagnostics, []);
    assert!(help(plan(set, "", "")).contains("repeat"));
    assert_eq!(check(&plan(set, "", set), Files::NONE).diagnostics, []);

    // `expect` comes before the session's own resources.
    let expect = ", expect=\"vars.x != nil\"";
    for second in ["", resource] {
        assert!(help(plan(resource, expect, second)).contains("`call(\"fs_read\") -> vars:x"));
    }
    let call = "call(\"fs_read\") -> vars:x { path = \"notes.md\" }";
    assert_eq!(check(&plan(call, expect, ""), Files::NONE).diagnostics, []);
}
