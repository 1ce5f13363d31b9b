//! Completion, renaming and colours, through the library. `lsp.rs` has the protocol.

use fmlc::check::analyze;
use fmlc::editor::{complete, highlight, rename};
use fmlc::loader::Files;

const SHOP: &str = include_str!("plans/shop.fml");

/// Each completion at the `‸` in `typed`, as the line that it would give.
fn completed(typed: &str) -> Vec<String> {
    let source = format!("{SHOP}{typed}");
    let at = source.find('‸').unwrap();
    let source = source.replace('‸', "");
    let line = source[..at].rfind('\n').unwrap() + 1;
    let all = complete(&source, Files::NONE, at).into_iter();
    all.map(|it| format!("{}{}", &source[line..it.span.start], it.text)).collect()
}

#[test]
fn completes_by_type_whether_or_not_the_rest_is_written() {
    let session =
        "session(\"z\", after=\"load\", after=\"load-stock\", iterate=\"context.load.reviews\"";
    let cases = [
        (") {\n- {{ .it.‸ }}\n}", "{{ .it.mood"),
        (") {\n- 🥐 {{ .it.t‸\n  more\n}", "{{ .it.tale"),
        (") {\n- {{ len (.context.load.‸", "(.context.load.reviews"),
        (") {\n- {{ range .context.load.reviews }}\n  {{ .‸", "{{ .tale"),
        (") {\n- {{ $n := 1 }}{{ $‸", "}}{{ $n"),
        (") {\n- {{ ‸", "{{ .params"),
        (") {\n- {{ ‸", "{{ range"),
        (") {\n- {{ .it | js‸ }}\n}", "| json"),
        (") {\n- {{ if eq .it.mood \"‸", ".it.mood \"let down"),
        (") {\ncontext \"{{ if eq .it.mood \\\"‸", ".it.mood \\\"glad"),
        (") {\n- {{ .it.‸ }}\n}", "{{ (index .it \"order-id\")"),
        (") {\ncontext \"{{ .context.‸", "{{ (index .context `load-stock`)"),
        (") {\n- {{ .components.Prompts.‸", "Prompts.style"),
        (") {\nset a = $(vars.‸)\n- Go.\n}", "$(vars.stock"),
        (") {\ncall(\"f\") { a = [$(upper(it.‸", "(it.tale"),
        (") {\nset a = $(it.‸", "$(it['order-id']"),
        (") {\nset a = $(‸", "$(filter"),
        (") {\nset a = $(now().‸", ").Year"),
        (", expect=\"filter(context.load.reviews, .‸", ", .mood"),
        (", expect=\"context.load.reviews[0].mood == '‸\") {\n- Go.\n}", "== 'glad"),
        (", expect=context.load.reviews[0].mood == ‸", "== 'let down'"),
        (", expect=\"len(context.‸\n\nset later = 1", "len(context.load"),
        (", after=\"load-s‸", "after=\"load-stock"),
        (", ta‸", ", target"),
        (") {\nschema {\na: ‸", "a: float"),
        (") {\nschema $‸\n}", "schema $Review"),
        (") {\nschema {\n# @m‸\na: int } }", "# @minimum"),
        (") {\n  sch‸", "  schema"),
    ];
    for (typed, expected) in cases {
        let lines = completed(&format!("{session}{typed}"));
        assert!(lines.iter().any(|line| line.ends_with(expected)), "{typed}: {lines:#?}");
    }
    let asserting = "# @assert = len(reply.‸\nsession(\"z\") {\n- Go.\nschema { n: int }\n}";
    assert_eq!(completed(asserting), ["# @assert = len(reply.n"]);
    assert_eq!(completed("oops(\nsession(\"z\") {\n- {{ .params.‸"), ["- {{ .params.shop"]);
    assert_eq!(completed("session(\"z\") {\n- Plain words.‸\n}"), [""; 0]);
}

fn renamed(source: &str, at: &str, name: &str) -> Result<String, String> {
    let mut text = source.to_owned();
    for span in
        rename(Files::NONE, &[], &analyze(source, Files::NONE), source.find(at).unwrap(), name)?
            .iter()
            .rev()
    {
        text.replace_range(span.start..span.end, name);
    }
    Ok(text)
}

#[test]
fn renames_every_use_and_nothing_else() {
    let expected = SHOP.replace("\"load\"", "\"read\"").replace("context.load", "context.read");
    assert_eq!(renamed(SHOP, "load.reviews", "read"), Ok(expected));
    for (old, new) in [("tale", "body"), ("glad", "happy"), ("Review", "Note"), ("tone", "voice")] {
        assert_eq!(renamed(SHOP, old, new), Ok(SHOP.replace(old, new)));
    }
    let plan = "parameter(\"p\", type=low|high, default=low)\nset a = {k1: 1}\n\
                session(\"s\") {\n- {{ json .vars }} {{ .vars.a.k1 }} {{ eq .params.p \"low\" }}\n}";
    assert_eq!(renamed(plan, "a =", "b"), Ok(plan.replace("a =", "b =").replace(".a.", ".b.")));
    assert_eq!(renamed(plan, "low", "least"), Ok(plan.replace("low", "least")));
}

#[test]
fn refuses_a_rename_that_would_break_or_change_the_plan() {
    let shadowed = "set a = 1\nsession(\"s\") {\nset b = 2\n- {{ .vars.a }}{{ .vars.b }}\n}";
    let cases = [
        (SHOP, "tale", "mood", "given twice"),
        (SHOP, "tale", "a-b", "dash"),
        (SHOP, "any(", "all", "does not declare `any`"),
        (shadowed, "b =", "a", "already means something else"),
        (&format!("{SHOP}session("), "tale", "body", "syntax errors"),
    ];
    for (source, at, name, reason) in cases {
        let refusal = renamed(source, at, name).unwrap_err();
        assert!(refusal.contains(reason), "{refusal}");
    }
}

#[test]
fn colours_reach_into_prompts_and_expressions_and_survive_a_broken_block() {
    let source = "# @env = A\nparameter(\"p\")\nsession(\"s\", expect=\"len(params.p) > 1\") {\n\
                  - Hi {{ if .params.p }}é{{ end }}\nschema { set: a|b }\n}\nsession(\"t\" 5 # half";
    let all = highlight(source, &analyze(source, Files::NONE).index).into_iter();
    let shown =
        all.map(|(span, colour)| format!("{:?} {colour:?}\n", &source[span.start..span.end]));
    insta::assert_snapshot!(shown.collect::<String>());
}
