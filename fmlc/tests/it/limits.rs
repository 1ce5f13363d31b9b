//! Short plans that would take all the memory or stack there is.

use fmlc::check::check;
use fmlc::diagnostic::Diagnostic;
use fmlc::loader::Files;

const SESSION: &str = "session(\"s\") {\n - Go.\n}\n";

fn errors(plan: &str) -> Vec<String> {
    let errors = check(plan, Files::NONE).diagnostics.into_iter().filter(Diagnostic::is_error);
    errors.map(|error| error.message).collect()
}

#[track_caller]
fn assert_refused(plan: &str, words: &str) {
    let errors = errors(plan);
    assert!(matches!(&errors[..], [only] if only.contains(words)), "{errors:?}");
}

#[test]
fn a_pattern_that_cannot_be_built_is_an_error() {
    let annotated =
        |pattern| format!("# @pattern = {pattern}\nparameter(\"p\", type=string)\n{SESSION}");
    let matched = |pattern: &str| {
        let pattern = pattern.replace('\\', r"\\");
        format!("session(\"s\", expect=`params.p matches \"{pattern}\"`) {{\n - Go.\n}}\n")
    };
    for pattern in [r"^\w{1,255}$", r"^[\w\s]{1,2000}$", "^.{1,65535}$"] {
        assert_eq!(errors(&annotated(pattern)), [""; 0]);
    }
    for pattern in [r"^\p{L}{1,100000}$", "^((a{1000}){1000}){1000}$"] {
        assert_refused(&annotated(pattern), "too large");
        assert_refused(&matched(pattern), "too large");
    }
    // For `matches`, `\w` knows only ASCII, and is small.
    assert_refused(&annotated(r"^\w{1,50000}$"), "too large");
    assert_eq!(errors(&matched(r"^\w{1,50000}$")), [""; 0]);
    assert_refused(&matched(r"\b{start}a"), "not a regular expression");
}

#[test]
fn prompts_that_double_are_refused() {
    let plan = |levels: usize| {
        let mut plan = format!("components {{\nprompt(\"p0\") {{ \"{}\" }}\n", "x".repeat(10_000));
        for level in 0..levels {
            let last = format!("{{{{ .components.Prompts.p{level} }}}}");
            plan += &format!("prompt(\"p{}\") {{ \"{last}{last}\" }}\n", level + 1);
        }
        plan + &format!("}}\nsession(\"s\") {{\n - {{{{ .components.Prompts.p{levels} }}}}\n}}\n")
    };
    assert_eq!(errors(&plan(6)), [""; 0]);
    assert_refused(&plan(12), "filled in");
    assert_refused(&plan(30), "filled in");
}

#[test]
fn structs_that_double_are_refused() {
    let plan = |levels: usize, optional: &str, list: &str| {
        let mut plan = "components {\nschema(\"S0\") { a: string, b: string }\n".to_owned();
        for level in 0..levels {
            let field = format!("{optional}: $S{level}{list}");
            plan += &format!("schema(\"S{}\") {{ a{field}, b{field} }}\n", level + 1);
        }
        plan + "}\n" + SESSION
    };
    assert_eq!(errors(&plan(10, "", "")), [""; 0]);
    assert_refused(&plan(30, "", ""), "fields");
    assert_refused(&plan(30, "?", ""), "fields");
    // A list's elements are on the heap, and there need be none.
    assert_eq!(errors(&plan(14, "", "[]")), [""; 0]);
}

#[test]
fn defines_that_double_are_refused() {
    let mut text = format!("{{{{ define \"d0\" }}}}{}{{{{ end }}}}", "x".repeat(10_000));
    for level in 0..13 {
        let last = format!("{{{{ template \"d{level}\" . }}}}");
        text += &format!("{{{{ define \"d{}\" }}}}{last}{last}{{{{ end }}}}", level + 1);
    }
    let plan = format!("session(\"s\") {{\n - {text}{{{{ template \"d13\" . }}}}\n}}\n");
    assert_refused(&plan, "filled in");
}

#[test]
fn sets_that_double_are_refused_where_they_are_filled_in() {
    let mut sets = format!("set s0 = \"{}\"\n", "x".repeat(10_000));
    for level in 0..12 {
        let last = format!("{{{{ .vars.s{level} }}}}");
        sets += &format!("set s{} = \"{last}{last}\"\n", level + 1);
    }
    let plan = format!("session(\"s\", expect=\"len(vars.s12) > 0\") {{\n{sets} - Go.\n}}\n");
    assert_refused(&plan, "filled in");
}
