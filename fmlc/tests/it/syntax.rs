//! The three parsers: what they read, where they say it stands, and what they refuse.

use fmlc::diagnostic::{Code, Diagnostic};
use fmlc::syntax::ast::{Field, File, Item, Statement, TypeKind, ValueKind};
use fmlc::syntax::expr::{Expr, ExprKind};
use fmlc::syntax::{self, Span, Text};
use serde_json::json;

#[track_caller]
fn parse(source: &str) -> File {
    let (file, diagnostics) = syntax::parse(source);
    assert_eq!(diagnostics, [], "in:\n{source}");
    file
}

fn statements(source: &str) -> Vec<Statement> {
    let Some(Item::Session(session)) = parse(source).items.pop() else { panic!("no session") };
    session.body
}

fn prompt(source: &str) -> Text {
    let Some(Statement::Prompt(text)) = statements(source).into_iter().next() else {
        panic!("no prompt")
    };
    text
}

fn fields(source: &str) -> Vec<Field> {
    let body = statements(&format!("session(\"a\") {{ schema {{\n{source}\n}} }}"));
    let [Statement::Schema(schema)] = body.as_slice() else { panic!("no schema") };
    let TypeKind::Object(fields) = &schema.ty.value else { panic!("no object") };
    fields.clone()
}

/// `code` as the parser of plans hands it on.
fn text(code: &str) -> Text {
    let Some(Item::System(text)) = parse(&format!("system({})", json!(code))).items.pop() else {
        panic!("no text")
    };
    text
}

fn at(source: &str, span: Span) -> &str {
    &source[span.start..span.end]
}

#[test]
fn a_prompt_takes_its_deeper_lines_and_loses_their_shared_indent() {
    let cases = [
        ("  - One.", "One."),
        ("  - One.   \n      Two.\n\n        Three.  \n\n", "One.\nTwo.\n\n  Three."),
        ("  -\n    One.\n    - Two # three", "One.\n- Two # three"),
        ("\t- One.\n\t\tTwo.\n        Three.", "One.\nTwo.\nThree."),
        ("- Issue #4 # of 5  # a comment\n Two  # text", "Issue #4 # of 5\nTwo  # text"),
        ("- {{ \"  # \" }} {\"a\":{\"b\":1}}", "{{ \"  # \" }} {\"a\":{\"b\":1}}"),
        ("    - One.\n    # a comment\n  set x = 1", "One."),
    ];
    for (written, expected) in cases {
        let source = format!("session(\"a\") {{\n{written}\n}}");
        assert_eq!(prompt(&source).value, expected);
        assert_eq!(prompt(&format!("\u{feff}{}", source.replace('\n', "\r\n"))).value, expected);
    }
}

#[test]
fn spans_reach_through_indents_escapes_and_line_endings() {
    let source = "\u{feff}session(\"é\") {\r\n\t- 🦀\r\n\r\n\t\tsee {{ .here }}\r\n\
                  \tcontext \"\\u00e9\\n\\ud83e\\udd80 {{ .here }}\"\r\n\
                  \tcontext `\r\n\r\n{{ .here }}`\r\n}";
    let body = statements(source);
    assert_eq!(body.len(), 3);
    for statement in body {
        let text = match statement {
            Statement::Prompt(text) => text,
            Statement::Context(context) => match context.value {
                syntax::ast::Context::Template(text) => text,
                other => panic!("{other:?}"),
            },
            other => panic!("{other:?}"),
        };
        let nodes = syntax::template(&text).0.nodes;
        let Some(syntax::expr::Node::Action(action)) = nodes.last() else { panic!("{nodes:?}") };
        assert_eq!(at(source, action.span), ".here");
    }
}

#[test]
fn a_trailing_comment_describes_a_field_before_the_lines_above_do() {
    let fields = fields(
        "# above\na: int  # trailing\n# one\n# two\nb: int\n# apart\n\nc: int d: int, # last\n\
         e: {  # opening\n x: int }\n# @alice wrote this\nschema: int",
    );
    let described: Vec<_> = fields.iter().map(|it| it.notes.description.as_deref()).collect();
    let expected = ["trailing", "one\ntwo", "", "last", "opening", "@alice wrote this"];
    assert_eq!(described, expected.map(|it| Some(it).filter(|it| !it.is_empty())));
}

#[test]
fn an_annotation_is_a_literal_or_else_bare_text() {
    let cases = [
        ("@a", json!(true)),
        ("@a: -1.5", json!(-1.5)),
        ("@a = 2m", json!("2m")),
        ("@a = one, two (and", json!("one, two (and")),
        ("@a = \"x\\ty\"", json!("x\ty")),
        ("@a = [low, in progress, 3, \"]\"]", json!(["low", "in progress", 3, "]"])),
        ("@a = {\n# k = v\n# n: [1,\n# 2] }", json!({ "k": "v", "n": [1, 2] })),
        ("@pattern = [a-z(]+", json!("[a-z(]+")),
        ("@a = 1\n", json!(1)),
    ];
    for (written, expected) in cases {
        let notes = fields(&format!("# {written}\nx: int")).remove(0).notes;
        assert_eq!(notes.annotations[0].value, expected, "{written}");
        assert_eq!(notes.description, None);
    }
}

#[test]
fn code_and_expressions_end_at_their_own_bracket() {
    let scripts = [
        "f(')') // )\n",
        "'a'.replace(/[)/]\\)/g, `)${f(`)`)}`) /* ) */",
        "(a) / 2 / (b); if (a) /\\)/.test(b)",
    ];
    for script in scripts {
        let file = parse(&format!("call(\"f\") {{ code({script}) n = $(f(')', #)) }}"));
        let [Item::Call(call)] = file.items.as_slice() else { panic!("{file:?}") };
        assert_eq!(call.body.code[0].value, script);
        let ValueKind::Expr(expression) = &call.body.entries[0].value.value else { panic!() };
        assert_eq!(expression.value, "f(')', #)");
    }
    let file = parse("session(\"a\", expect=any(x, # > 1) # why, not\n && y, after=b-c) {}");
    let [Item::Session(session)] = file.items.as_slice() else { panic!("{file:?}") };
    let values: Vec<_> = session.arguments.iter().map(|it| it.value.value.as_str()).collect();
    assert_eq!(values, ["any(x, # > 1)\n&& y", "b-c"]);
}

fn shape(expr: &Expr) -> String {
    let all = |parts: &[Expr]| parts.iter().map(shape).collect::<Vec<_>>().join(" ");
    match &expr.value {
        ExprKind::Name(name) => name.clone(),
        ExprKind::Int(int) => int.to_string(),
        ExprKind::Dot => "#".into(),
        ExprKind::Field(of, name) => format!("{}.{}", shape(of), name.value),
        ExprKind::Call(name, arguments) => format!("({} {})", name.value, all(arguments)),
        ExprKind::Unary(operator, a) => format!("({operator:?} {})", shape(a)),
        ExprKind::Binary(operator, a, b) => {
            format!("({:?} {} {})", operator.value, shape(a), shape(b))
        }
        ExprKind::If(a, b, c) => format!("(If {} {} {})", shape(a), shape(b), shape(c)),
        other => panic!("{other:?}"),
    }
}

#[test]
fn operators_bind_as_in_expr() {
    let cases = [
        ("a + b * c - d", "(Subtract (Add a (Multiply b c)) d)"),
        ("-a ** b ^ c", "(Negate (Power a (Power b c)))"),
        ("not a == b or c", "(Or (Equal (Not a) b) c)"),
        ("a not in 1..b + 2", "(Not (In a (Range 1 (Add b 2))))"),
        ("a < b <= c", "(And (Less a b) (LessOrEqual b c))"),
        ("a?.b ?: c ? d : e", "(If a.b a.b (If c d e))"),
        ("a | filter({ .b > # }) | len()", "(len (filter a (Greater #.b #)))"),
    ];
    for (written, expected) in cases {
        let (expr, diagnostics) = syntax::expression(&text(written));
        assert_eq!((shape(&expr).as_str(), diagnostics), (expected, Vec::new()));
    }
}

fn show(source: &str, error: &Diagnostic) -> String {
    let help = error.help.as_deref().unwrap();
    format!("{source:?}\n  at {:?}: {}\n  {help}\n", at(source, error.span), error.message)
}

#[test]
fn each_syntax_error_gets_one_clear_message() {
    let plans = [
        "sesion(\"a\") {\n  - Go.\n}",
        "session(a) {\n  - Go.\n}",
        "session('a') {\n  - Go.\n}",
        "session(“a”) {\n  - Go.\n}",
        "session(\"a) {\n  - Go.\n}",
        "session(\"a\", after=\"b\" {\n  - Go.\n}",
        "session(\"a\", after: \"b\") {\n  - Go.\n}",
        "session(\"a\", after=) {\n  - Go.\n}",
        "session(\"a\")\n  - Go.\n",
        "session(\"a\") { - Go. }",
        "session(\"a\") {\n  -Go.\n}",
        "session(\"a\") {\n  - Go. }",
        "session(\"a\") {\n  - Go\n  on.\n}",
        "session(\"a\") {\n  - Go.\nsession(\"b\") {\n  - Go.\n}",
        "session(\"a\") {\n  shema { a: int }\n}",
        "session(\"a\") {\n  after = \"b\"\n}",
        "session(\"a\") {\n  use crm\n}",
        "session(\"a\") {\n  require mcp crm\n}",
        "session(\"a\") {\n  schema { a int }\n}",
        "session(\"a\") {\n  schema { a: }\n}",
        "session(\"a\") {\n  schema { a: int? }\n}",
        "session(\"a\") {\n  schema { a: []int }\n}",
        "session(\"a\") {\n  schema { a: List<int> }\n}",
        "session(\"a\") {\n  schema { a: int; }\n}",
        "session(\"a\") {\n  schema { größe: int }\n}",
        "session(\"a\") {\n  schema { a: 1|2 }\n}",
        "session(\"a\") {\n  schema {\n    a: int\n  - Go.\n}",
        "session(\"a\") {\n  # @model = a/b\n  - Go.\n}",
        "session(\"a\") {\n  - Go.\n}\n}",
        "schema { a: int }",
        "// a comment",
        "parameter(\"a\", type=int\nparameter(\"b\")",
        "parameter(\"a\", int)",
        "# @enum = [a, b\nparameter(\"a\")",
        "set a = eu",
        "set a = params.b",
        "set a = 1 + 2",
        "set a = {{ .params.b }}",
        "set a = $(f(1)",
        "set a = \"C:\\data\"",
        "set a = 99999999999999999999",
        "set a = [1, 2",
        "set a =",
        "call(\"f\") => x",
        "call(\"f\") { code( f(' ) }",
        "call(\"f\") { kbs( 1 ) }",
        "call(\"f\") { a = render(\"x\") }",
        "components { script(\"s\") { code( 1 ) } }",
    ];
    let mut shown = String::new();
    for source in plans {
        let errors = syntax::parse(source).1;
        assert_eq!(errors.len(), 1, "{source}\n{errors:#?}");
        shown += &show(source, &errors[0]);
    }
    let templates = [
        "{{ .a",
        "{{ .a }",
        "{{ }}",
        "{{ .a.b-c }}",
        "{{ .a[0] }}",
        "{{ if .a == 1 }}x{{ end }}",
        "{{ len(.a) }}",
        "{{ 1 2 }}",
        "{{ if .a }}",
        "{{ end }}",
        "{{ (len .a }}",
    ];
    let expressions =
        ["", "a = 1", "a >", "a AND b", "len(a", "a == 'b", "a b", "a ?? b > 1", "render(a)"];
    let templates = templates.map(|code| (code, syntax::template(&text(code)).1));
    let expressions = expressions.map(|code| (code, syntax::expression(&text(code)).1));
    for (code, errors) in templates.into_iter().chain(expressions) {
        assert_eq!(errors.len(), 1, "{code}\n{errors:#?}");
        shown += &show(&format!("system(\"{code}\")"), &errors[0]);
    }
    insta::assert_snapshot!(shown);
}

#[test]
fn a_broken_block_hides_neither_its_name_nor_the_next_block() {
    let source = "session(\"a\") {\nschema { a int }\nset inner = 1\n}\n\
                  # The count.\nparameter(\"n\")\nparameter(\"m\", 5)\nset x = 1";
    let (file, errors) = syntax::parse(source);
    assert_eq!(errors.len(), 2);
    let [Item::Broken(a), Item::Parameter(n), Item::Broken(m), Item::Set(_)] = &file.items[..]
    else {
        panic!("{file:#?}")
    };
    assert_eq!([a, m].map(|it| it.name.clone().unwrap().value), ["a", "m"]);
    assert_eq!(n.notes.description.as_deref(), Some("The count."));
}

#[test]
fn deep_nests_and_long_chains_are_refused_on_a_small_stack() {
    let check = || {
        let refused = |errors: Vec<Diagnostic>| {
            assert_eq!(errors.iter().map(|it| it.code).collect::<Vec<_>>(), [Code::TooLarge]);
        };
        for depth in [200, 30_000] {
            let nest = |open: &str, close: &str| open.repeat(depth) + "a" + &close.repeat(depth);
            refused(syntax::parse(&format!("set a = {}", nest("[", "]"))).1);
            refused(syntax::parse(&format!("parameter(\"a\", type={})", nest("{a:", "}"))).1);
            refused(syntax::parse(&format!("parameter(\"a\", type={})", nest("", "[]"))).1);
            refused(syntax::parse(&format!("# @a = {}\nparameter(\"a\")", nest("[", "]"))).1);
            for (open, close) in [("(", ")"), ("-", ""), ("", "+a"), ("", ".a"), ("a?a:", "")] {
                refused(syntax::expression(&text(&nest(open, close))).1);
            }
            refused(syntax::template(&text(&nest("{{if 1}}", "{{end}}"))).1);
            refused(syntax::template(&text(&format!("{{{{{}}}}}", nest("(", ")")))).1);
        }
        // Each of these would double the tree at every level.
        for (open, close) in [("(", " ?: a)"), ("(a < ", " < a)")] {
            refused(syntax::expression(&text(&(open.repeat(50) + "a" + &close.repeat(50)))).1);
        }
        parse(&format!("set a = {}{}", "[".repeat(128), "]".repeat(128)));
    };
    std::thread::Builder::new().stack_size(256 << 10).spawn(check).unwrap().join().unwrap();
}

#[test]
fn a_broken_block_may_start_on_a_line_that_looks_like_a_comment() {
    let (_, errors) = syntax::parse("set a = `\n# ` stray\nset b = 1\n");
    assert_eq!(errors.len(), 1, "{errors:?}");
}
