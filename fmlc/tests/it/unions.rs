//! Unions: their tags, and narrowing.

use crate::composing::codes;
use crate::support::{Folder, fmlc};

const TYPES: &str = r#"components {
    schema("A") { kind: "a", id: int, size: s|m, a: int }
    schema("B") { kind: "b", id: int, size: m|s, b: int, bc: int }
    schema("C") { kind: "c", id: int, size: s|m, bc: int }
}
parameter("x", type=$A | $B | $C)
parameter("all", type={ doc?: $A | $B }[])
parameter("xs", type=($A | $B | $C)[])
"#;

#[test]
fn a_test_of_the_tag_narrows_an_expression() {
    for (expression, expected) in [
        ("params.x.id + 1", &[][..]),
        ("params.x.a + 1", &["W0102"]),
        ("params.x.d", &["E0402"]),
        ("params.x.kind == 'd'", &["E0503"]),
        ("params.x.size == 'l'", &["E0503"]),
        ("params.x.kind == 'a' ? params.x.a + 1 : params.x.bc + 1", &[]),
        ("params.x.kind == 'a' ? params.x.b : 0", &["E0402"]),
        ("'a' != params.x.kind && params.x.b + 1 > 0", &["W0102"]),
        ("params.x.kind != 'a' && params.x.kind != 'c' && params.x.b + 1 > 0", &[]),
        ("params.x.kind != 'a' || params.x.a + 1 > 0", &[]),
        ("(params.x.kind == 'b' || params.x.kind == 'c') && params.x.bc + 1 > 0", &[]),
        ("(params.x.kind == 'b' || params.x.id == 1) && params.x.bc + 1 > 0", &["W0102"]),
        ("params.x.kind not in ['a', 'c'] ? params.x.b + 1 : 0", &[]),
        ("let y = params.x; let k = y.kind; k == 'a' ? params.x.a + 1 : 0", &[]),
        ("params.x.a != null ? params.x.a + 1 : 0", &[]),
        ("sum(filter(params.xs, .kind == 'a'), .a)", &[]),
        ("map(0..1, params.xs[#].kind == 'a' ? params.xs[ # ].b : 0)", &["E0402"]),
        ("map(0..1, params.xs[#].kind == 'a' ? map(0..1, params.xs[#].b) : [])", &[]),
        ("find(params.xs, .id > 1).kind == 'a' ? find(params.xs, .id>1).b : 0", &["E0402"]),
        ("find(params.xs, 'a b' > 'a').kind == 'a' ? find(params.xs, 'ab' > 'a').b : 0", &[]),
        ("sum(params.xs, .a)", &["W0102"]),
        ("map(filter(params.xs, .kind == 'a'), .b)", &["E0402"]),
        ("sum(filter(params.xs, .b != null), .b)", &[]),
        ("sum(filter(params.all, .doc.kind == 'a'), .doc.a)", &[]),
        ("sum(filter(params.all, .doc.kind != 'b'), .doc.a)", &["W0102"]),
    ] {
        assert_eq!(codes(&format!("{TYPES}return $({expression})")), expected, "{expression}");
    }
}

#[test]
fn a_test_of_the_tag_narrows_a_template_and_a_session() {
    for (header, prompt, expected) in [
        (
            "",
            r#"{{ with .params.x }}{{ if eq .kind "a" }}{{ .a }}{{ else if eq .kind "b" }}{{ .b }}{{ else if eq .kind "c" }}{{ .bc }}{{ else }}{{ .id }}{{ end }}{{ end }}"#,
            &[][..],
        ),
        (
            "",
            r#"{{ range .params.xs }}{{ if eq .kind "b" "c" }}{{ .bc }}{{ continue }}{{ end }}{{ .a }}{{ end }}"#,
            &[],
        ),
        ("", r#"{{ if ne .params.x.kind "a" }}{{ .params.x.a }}{{ end }}"#, &["E0402"]),
        (
            "",
            r#"{{ $x := .params.x }}{{ if eq $x.kind "a" }}{{ $x = index .params.xs 0 }}{{ $x.b }}{{ end }}"#,
            &["W0102"],
        ),
        ("expect=\"params.x.kind == 'a'\"", "{{ .params.x.a }}", &[]),
        ("expect=\"params.x.kind == 'a'\"", "{{ .params.x.b }}", &["E0402"]),
        ("iterate=\"filter(params.xs, .kind != 'a')\"", "{{ .it.bc }}", &[]),
    ] {
        assert_eq!(
            codes(&format!("{TYPES}session(\"s\", {header}) {{\n- {prompt}\n}}")),
            expected,
            "{prompt}"
        );
    }
}

#[test]
fn members_are_objects_with_a_tag() {
    for (ty, expected) in [
        ("{ t: \"number\", n: int } | { t: \"text\" }", &[][..]),
        ("$A | $A", &["E0201"]),
        ("$A | null", &["E0305"]),
        ("$A | string", &["E0305"]),
        ("$A | B", &["E0301"]),
        ("$A | { kind: \"a\" }", &["E0305"]),
        ("$A | { kind?: \"d\" }", &["E0305"]),
        ("A|B", &["W0114"]),
        ("\"A\"|\"B\"", &[]),
        ("$A | $B, default={ kind: \"b\", id: 1, size: \"s\", a: 1 }", &["E0302"]),
    ] {
        assert_eq!(
            codes(&format!("{TYPES}parameter(\"p\", type={ty})\nreturn 1")),
            expected,
            "{ty}"
        );
    }
    let endless =
        "components { schema(\"E\") { k: \"a\", e: $E } | { k: \"b\", e: $E } }\nreturn 1";
    assert_eq!(codes(endless), ["E0304"]);

    let folder = Folder::new();
    folder.write("plan.fml", "components { schema(\"Cat\") { lives: int } schema(\"Dog\") { age: int } schema(\"Pet\") $Cat | $Dog }");
    fmlc(&folder, &["check", "plan.fml"])
        .fails(1)
        .says("`kind: \"cat\"` in `$Cat` and `kind: \"dog\"` in `$Dog`");
}

#[test]
fn what_a_gate_shows_of_its_own_variable_says_nothing_of_another_sessions() {
    let sessions = r#"
        session("a", expect="params.xs[vars.i].kind == 'a'") { set i = 0 return 1 }
        session("b", after="a", expect="context.a != nil") { set i = 1 return $(params.xs[vars.i].b) }"#;
    assert_eq!(codes(&format!("{TYPES}{sessions}")), [""; 0]);
}
