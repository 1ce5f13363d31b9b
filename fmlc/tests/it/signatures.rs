//! Calls, checked against `tool` blocks, their own `schema` and a lock file.

use fmlc::check::{analyze, check};
use fmlc::compile::{Options, compile};
use fmlc::editor::complete;
use fmlc::loader::Files;
use serde_json::{Value, json};

use crate::support::{Folder, fmlc};

const LOCK: &str = include_str!("plans/crm.fml.lock");

const ACCOUNT: &str = r#"parameter("n", type=int)
parameter("who", type={ email?: string })
# Looks an account up.
tool("account") {
    arguments { id: int, verbose?: bool }
    schema { name: string, fraud: bool }
}
"#;

fn with_lock<T>(lock: &str, work: impl FnOnce(Files) -> T) -> T {
    work(Files { loader: &|_: &str| Some(lock.into()), ..Files::NONE })
}

/// Each diagnostic as `CODE message; help`.
fn diagnostics(plan: &str, files: Files) -> Vec<String> {
    let all = check(&format!("{ACCOUNT}{plan}"), files).diagnostics.into_iter();
    all.map(|it| format!("{} {}; {}", it.code.id(), it.message, it.help.unwrap())).collect()
}

/// Each plan gets no diagnostic, or else the one that holds its text.
#[track_caller]
fn assert_cases(files: Files, cases: &[(&str, &str)]) {
    let failures = cases.iter().filter_map(|(plan, expected)| {
        let found = diagnostics(plan, files);
        let is_right = found.len() == usize::from(!expected.is_empty())
            && found.iter().all(|it| it.contains(expected));
        (!is_right).then(|| format!("{plan}\n  expected {expected:?}\n  found {found:#?}"))
    });
    assert_eq!(failures.collect::<Vec<_>>().join("\n"), "");
}

#[test]
fn a_block_types_arguments_and_results() {
    assert_cases(
        Files::NONE,
        &[
            (r#"call("account") -> a { id = $(params.n) } set x = $(vars.a.fraud ? 1 : 0)"#, ""),
            (
                r#"call("account") { idd = 7 }"#,
                "E0506 the tool `account` has no argument `idd`; did you mean `id`?",
            ),
            (r#"call("account")"#, "E0506 the tool `account` needs the argument `id`"),
            (r#"call("account") { id = "{{ .params.n }}" }"#, "a template gives text"),
            (r#"call("account") { id = 1.5 }"#, "takes `int` for `id`, and `1.5` is `float`"),
            (r#"call("account") { id = null }"#, "E0506"),
            (r#"call("account") { id = 1, verbose = null }"#, ""),
            (r#"call("crm:account") -> a { id = 1 } set x = $(vars.a.is_fraud)"#, "E0402"),
            (
                r#"call("account") -> a { id = 1, schema { age: int } } set x = $(vars.a.name)"#,
                "E0402",
            ),
            (r#"call("account") -> a { id = 1, schema any } set x = $(vars.a.age)"#, ""),
            (r#"call("account") -> a { other = 1, code(args) } set x = $(vars.a.age)"#, ""),
            (r#"call("sum") -> a { code(1), schema int } set x = $(upper(vars.a))"#, "E0501"),
            (
                r#"call("f") { schema = 1, tool = 2, arguments = 3 } set tool = $(let tool = 1; tool)"#,
                "",
            ),
            (r#"tool("account") { } call("f")"#, "E0201"),
            (r#"tool("f") { arguments int } call("f")"#, "E0207"),
            (r#"tool("f") { schema { a: } } call("f") -> f set x = $(vars.f.b)"#, "E0101"),
        ],
    );
}

#[test]
fn a_transformer_leaves_its_side_of_the_signature_unchecked() {
    let on = |trigger: &str, rest: &str| {
        format!(
            r#"transformer("t") {{ {trigger} = "account", code(args) }} call("account") -> a {rest}"#
        )
    };
    assert_cases(
        Files::NONE,
        &[
            (&on("onFunctionInput", "{ other = 1 }"), ""),
            (&on("onFunctionInput", "set x = $(vars.a.other)"), "E0402"),
            (&on("onFunctionOutput", "{ id = 1 } set x = $(vars.a.other)"), ""),
            (&on("onFunctionOutput", "{ id = 1, schema int } set x = $(vars.a.other)"), "E0402"),
        ],
    );
}

#[test]
fn later_sessions_see_a_result_as_its_session_ran() {
    let plan = |notes: &str, arguments: &str, read: &str| {
        format!(
            "{notes}\nsession(\"a\"{arguments}) {{ call(\"account\") -> vars:r {{ id = 1 }} }}\nsession(\"b\", after=\"a\") {{\n- {{{{ {read} }}}}\n}}"
        )
    };
    let each = "range .vars.r }}{{ .name }}{{ end";
    assert_cases(
        Files::NONE,
        &[
            (&plan("", "", ".vars.r.name"), ""),
            (&plan("", ", expect=params.n > 0", ".vars.r.name"), "W0102"),
            (&plan("", ", iterate=1..2", ".vars.r.name"), "E0402"),
            (&plan("", ", iterate=1..2", each), ""),
            (&plan("# @on_error = skip", ", iterate=1..2", each), "W0102"),
        ],
    );
}

#[test]
fn a_lock_checks_names_and_refuses_no_correct_call() {
    let uses = |list: &str| {
        format!(
            "require mcp crm\nsession(\"s\") {{\nuse mcp crm {{ allowlist = {list} }}\n+ A\n- B\n}}"
        )
    };
    with_lock(LOCK, |files| {
        assert_cases(
            files,
            &[
                (
                    r#"call("crm_find") -> c { email = "a", tier = null, filter = { not: { not: { tags: [] } } } }"#,
                    "",
                ),
                (r#"require mcp crm call("find") { email = "a", limit = 2.0 }"#, ""),
                (r#"call("find") { email = "a" }"#, "E0407 `find` names more than one tool"),
                (r#"call("crm:fnd") -> c set x = $(vars.c.a)"#, "did you mean `crm:find`?"),
                (
                    r#"call("account") { id = 1 } call("db:query") { query = "" } call("wiki:find") { a = 1 }"#,
                    "",
                ),
                (r#"require function today call("today")"#, ""),
                (r#"require mcp crm call("postgres_query")"#, "E0407"),
                (
                    r#"require mcp mail call("send")"#,
                    "E0209 `mail` is not in the lock; run `fmlc lock`",
                ),
                (r#"call("crm:find") { email = "a", limit = 0 }"#, "0 breaks `@minimum = 1`"),
                (r#"call("crm:find") { email = "a", tier = "pr" }"#, "E0503"),
                (
                    r#"call("crm:find") { email = "a", filter = { tags: [1] } }"#,
                    "for `filter.tags[0]`",
                ),
                (r#"call("crm:find") { email = $(params.who.email) }"#, "W0102"),
                (
                    r#"call("crm:find") -> c { email = "a" } set x = $(vars.c.tier == "gold")"#,
                    "E0503",
                ),
                (
                    r#"call("crm:find") -> c { email = "a" } set x = $(upper(vars.c.phone))"#,
                    "W0102",
                ),
                (r#"call("crm:find") -> c { email = "a" } set x = $(vars.c.manager?.manager)"#, ""),
                (
                    r#"tool("crm_find") { schema int } call("crm:find") -> c set x = $(vars.c + 1)"#,
                    "needs the argument `email`",
                ),
                (
                    r#"transformer("t") { onFunctionOutput = "crm:fnd", code(1) } call("wiki:find")"#,
                    "E0407",
                ),
                (&uses(r#"["find", "crm:odd.one"]"#), ""),
                (
                    &uses(r#"["fnd"]"#),
                    "E0407 `crm` has no tool `fnd` in the lock; did you mean `find`?",
                ),
                (
                    r#"call("odd.one") -> o { either = 1, pair = ["a", 1], point = [1, "a"], "free form" = { k: 1 }
            merged = { a: "", b: 1 }, "$far" = [], loop = 1, size = 2.5 } set x = $(vars.o.b)"#,
                    "",
                ),
            ],
        )
    });
}

#[test]
fn a_locked_result_keeps_only_the_fields_that_the_plan_can_see() {
    let rust = |prompt: &str| {
        with_lock(LOCK, |files| {
            let plan = format!(
                "session(\"s\") {{\ncall(\"crm:find\") -> vars:c {{ email = \"a\" }}\n- {prompt}\n}}"
            );
            compile(plan.as_bytes(), &Options { name: "plan", files, main: false })
                .program
                .unwrap()
                .pretty()
        })
    };
    let some = rust("{{ range .vars.c.orders }}{{ .id }}{{ end }}");
    assert!(
        some.contains("pub id: i64") && !some.contains("pub total") && !some.contains("Tier"),
        "{some}"
    );
    assert!(rust("{{ json .vars.c }}").contains("pub total: f64"));
    assert!(!rust("Go.").contains("FindResult"));
}

#[test]
fn no_schema_makes_the_compiler_panic_or_take_long() {
    let mut lattice = json!({ "$ref": "#/$defs/0" });
    for level in 0..300 {
        let next = json!({ "$ref": format!("#/$defs/{}", level + 1) });
        lattice["$defs"][level.to_string()] = json!({ "properties": { "a": next, "b": next, "c": { "type": "array", "items": next } } });
    }
    fn random(rng: &mut fastrand::Rng, depth: usize) -> Value {
        let keys = [
            "type",
            "properties",
            "required",
            "items",
            "$ref",
            "anyOf",
            "allOf",
            "enum",
            "const",
            "a",
            "minimum",
            "additionalProperties",
        ];
        let leaves = [
            json!("object"),
            json!("array"),
            json!("null"),
            json!("#"),
            json!("#/properties/a"),
            json!("a"),
            json!(1),
            json!(null),
            json!(true),
        ];
        match rng.usize(..if depth == 0 { 1 } else { 5 }) {
            0 => rng.choice(leaves).unwrap(),
            1 => (0..rng.usize(..3)).map(|_| random(rng, depth - 1)).collect(),
            _ => (0..4).map(|_| (rng.choice(keys).unwrap(), random(rng, depth - 1))).collect(),
        }
    }
    let mut rng = fastrand::Rng::with_seed(1);
    let schemas = (0..300).map(|_| json!({ "properties": { "a": random(&mut rng, 4) } }));
    for schema in schemas.chain([lattice]) {
        let tools = json!({ "f": { "arguments": schema, "result": schema } });
        let lock = json!({ "version": 1, "collections": {}, "mcpServers": { "s": tools } });
        let compilation = with_lock(&lock.to_string(), |files| {
            compile(br#"call("f") -> context:f"#, &Options { name: "plan", files, main: false })
        });
        assert!(compilation.program.unwrap().pretty().contains("pub struct FResult"), "{schema}");
    }
}

#[test]
fn every_command_reads_the_lock_beside_the_plan_and_refuses_a_bad_one() {
    let folder = Folder::new();
    folder.write("plans/crm.fml", r#"call("crm:find") -> context:c { emial = "a" }"#);
    fmlc(&folder, &["check", "plans/crm.fml"]).exits(0);
    for (lock, said) in [
        (format!("\u{feff}{}", LOCK.replace('\n', "\r\n")), "did you mean `email`?"),
        (LOCK.replace("\"version\": 1", "\"version\": 2"), "from a newer fmlc"),
        (format!("<<<<<<< HEAD\n{LOCK}"), "run `fmlc lock crm.fml`"),
        (LOCK.replace("\"arguments\"", "\"args\""), "is damaged"),
        (String::new(), "is damaged"),
    ] {
        folder.write("plans/crm.fml.lock", lock);
        for command in ["check", "emit", "graph", "build", "run"] {
            fmlc(&folder, &[command, "plans/crm.fml"]).fails(1).says(said);
        }
    }
}

#[test]
fn an_editor_completes_and_describes_tools_arguments_and_fields() {
    let cases = [
        (r#"call("‸")"#, "account"),
        (r#"call("‸"#, "crm:find"),
        (r#"call("crm:‸")"#, "odd.one"),
        (r#"tool("‸") { }"#, "postgres_query"),
        (r#"call("account") { ‸ }"#, "verbose"),
        (r#"call("crm:find") { em‸"#, "email"),
        (r#"call("crm:find") { tier = "‸" }"#, "pro"),
        ("session(\"s\") {\ncall(\"crm:find\") -> c {\n‸\n}\n}", "limit"),
        ("session(\"s\") {\ncall(\"crm:find\") -> c\n- {{ .vars.c.‸ }}\n}", "orders"),
        ("session(\"s\") {\nuse mcp crm { allowlist = [\"‸\"] }\n}", "find"),
        ("tool(\"f\") {\n‸", "arguments"),
    ];
    for (typed, expected) in cases {
        let source = format!("{ACCOUNT}{typed}");
        let found = with_lock(LOCK, |files| {
            complete(&source.replace('‸', ""), files, source.find('‸').unwrap())
        });
        assert!(found.iter().any(|it| it.text == expected), "{typed}: {found:#?}");
    }

    let source = format!(
        r#"{ACCOUNT}call("account") {{ id = 1 }} call("crm:find") -> c {{ email = "a" }} set x = $(vars.c.phone)"#
    );
    let index = with_lock(LOCK, |files| analyze(&source, files)).index;
    let hover = |word: &str| {
        let symbol = &index.at(source.rfind(word).unwrap()).unwrap().1;
        (symbol.detail.as_deref().unwrap(), symbol.description.as_deref())
    };
    assert_eq!(
        hover("account"),
        (
            "account({ id: int, verbose?: bool }) -> { name: string, fraud: bool }",
            Some("Looks an account up.")
        )
    );
    assert_eq!(hover("crm:find").1, Some("Finds a customer."));
    assert_eq!(hover("email"), ("string", Some("As they gave it")));
    assert_eq!(hover("phone"), ("string?", None));
}
