//! What the checker says of plans, and what it leaves alone.

use std::fmt::Write;

use fmlc::check::check;
use fmlc::compile::{Options, compile};
use fmlc::loader::Files;
use fmlc::render::Renderer;

const EARLIER: &str = r#"parameter("topic", type=string)
parameter("n", type=int, default=3)
session("load") {
    call("find") -> open
    - Go.
    schema {
        count: int
        rank?: int
        note?: string
        tier: free|pro
        user?: { name: string, age?: int }
        tickets: { title: string, id: int, owner?: string, level: low|high }[]
    }
}
session("maybe", after="load", expect="context.load.count > 0") {
    - Go.
    schema { text: string, items: string[] }
}
"#;

/// A session that follows those of `EARLIER`.
fn session(arguments: &str, prompt: &str) -> String {
    let list = if arguments.contains("iterate") { "[]" } else { "" };
    format!(
        "session(\"x\", after=\"maybe\"{arguments}) {{\n    - {prompt}\n    schema string{list}\n}}\n"
    )
}

fn prompt(text: &str) -> String {
    session("", text)
}

fn expect(condition: &str) -> String {
    session(&format!(", expect=`{condition}`"), "Go.")
}

/// Every diagnostic of each plan, as the command prints it.
fn report(plans: &[String]) -> String {
    let mut report = String::new();
    for plan in plans {
        let source = format!("{EARLIER}{plan}");
        let diagnostics = check(&source, Files::NONE).diagnostics;
        assert!(!diagnostics.is_empty(), "no diagnostic for:\n{plan}");
        let renderer = Renderer::new("plan.fml", &source);
        for diagnostic in &diagnostics {
            writeln!(report, "{}\n", renderer.plain(diagnostic)).unwrap();
        }
    }
    report
}

#[test]
fn a_guarded_null_gets_no_warning() {
    let plans = [
        prompt("{{ if .context.maybe }}{{ .context.maybe.text }}{{ end }}"),
        prompt("{{ with .context.maybe }}{{ .text }}{{ end }}"),
        prompt("{{ range .context.maybe.items }}{{ . }}{{ end }} {{ len .context.maybe.items }}"),
        prompt(r#"{{ or .context.load.note "none" }} {{ json .context.maybe }}"#),
        prompt("{{ if not .context.load.note }}none{{ else }}{{ .context.load.note }}{{ end }}"),
        prompt("{{ if ne .context.load.note nil }}{{ .context.load.note }}{{ end }}"),
        prompt("{{ if gt .context.load.rank 3 }}{{ .context.load.rank }}{{ end }}"),
        prompt("{{ if .context.load.user.age }}{{ .context.load.user.name }}{{ end }}"),
        prompt(
            "{{ range .context.load.tickets }}{{ if not .owner }}{{ continue }}{{ end }}{{ .owner }}{{ end }}",
        ),
        expect("context.load.rank != nil && context.load.rank + 1 > 2"),
        expect("context.load.rank == null || context.load.rank + 1 > 2"),
        expect(r#"(context.load.note ?? "") contains "x" && context.load.user?.name == "a""#),
        session(r#", expect="context.maybe != null""#, "{{ .context.maybe.text }}"),
        session(r#", expect="context.load.count > 0""#, "{{ .context.maybe.text }}"),
        session(r#", iterate="context.maybe.items""#, "{{ .it }} {{ .context.maybe.text }}"),
        session(r#", iterate="filter(context.load.tickets, .owner != nil)""#, "{{ .it.owner }}"),
        session(
            r#", expect="len(context.load.tickets) > 0""#,
            "{{ (last .context.load.tickets).id }}",
        ),
        expect(
            "len(context.load.tickets) != 0 && first(sortBy(context.load.tickets, .id)).id * 2 > 1",
        ),
        expect(
            r#"(context.load.note != nil || context.maybe.text != nil) && upper(context.load.note ?? context.maybe.text) == "A""#,
        ),
        expect("{free: 1, pro: 5}[context.load.tier] * 2 > 3"),
    ];
    for plan in plans {
        assert_eq!(check(&format!("{EARLIER}{plan}"), Files::NONE).diagnostics, [], "{plan}");
    }
}

#[test]
fn an_unguarded_null_gets_a_warning() {
    insta::assert_snapshot!(report(&[
        prompt("{{ .context.maybe.text }}"),
        prompt("{{ if .context.load.user }}{{ .context.load.user.age }}{{ end }}"),
        prompt("{{ if .context.load.note }}yes{{ else }}{{ .context.load.note }}{{ end }}"),
        expect("context.load.rank + 1 > 2"),
        expect("context.load.rank != nil || context.load.rank + 1 > 2"),
        expect("context.load.tickets != nil && first(context.load.tickets).id * 2 > 1"),
        expect(
            "(context.load.rank != nil || params.n > 1) && (context.load.rank ?? context.load.user.age) * 2 > 1"
        ),
    ]));
}

#[test]
fn types_flow_through_predicates_pipes_and_iterate() {
    insta::assert_snapshot!(report(&[
        prompt(r#"{{ range .context.load.tickets }}{{ if eq .level "hgih" }}!{{ end }}{{ end }}"#),
        prompt("{{ (index .context.load.tickets 0).titl }}"),
        prompt("{{ .context.load.count | upper }}"),
        expect(r#"any(context.load.tickets, .levl == "high")"#),
        expect(r#"let ids = map(context.load.tickets, .id); ids[0] > "1""#),
        session(r#", iterate="map(context.load.tickets, {{name: .title}})""#, "{{ .it.title }}"),
        session(
            r#", iterate="chunk(context.load.tickets, 2)""#,
            "{{ range .it }}{{ .idd }}{{ end }}"
        ),
    ]));
}

#[test]
fn habits_from_other_languages_are_named() {
    insta::assert_snapshot!(report(&[
        prompt("{{ range .context.load.tickets }}{{ .params.topic }}{{ end }}"),
        prompt("{{ .context.load.tickets.title }}"),
        prompt(r#"{{ .context.maybe.items | join ", " }}"#),
        prompt(r#"{{ printf "%d of %s" .params.topic }}"#),
        prompt(r#"{{ printf "%.1f%%" .params.n }}"#),
        prompt(r#"{{ dateFormat (dateAdd now "3 days") "YYYY-MM-DD" }}"#),
        expect("context.load.tickets.length > 0"),
        expect(".params.n > 1"),
        prompt(r#"{{ .params.topic | trimPrefix "the " }} {{ .context.load.note | or "none" }}"#),
        prompt("{{ add .params.n 1 }}"),
        expect("context.load.tier == pro"),
        session(r#", model="openai/x""#, "Go."),
        session(r#", expect="context.load.tier == "pro"""#, "Go."),
        r#"system("Today is {{ dateFormat now "DateOnly" }}")"#.into(),
        "# @secret - the key\n# @env KEY\nparameter(\"key\", type=\"String\")".into(),
    ]));
}

#[test]
fn one_mistake_gives_one_diagnostic() {
    let plans = [
        prompt("{{ range .context.laod.tickets }}{{ .title | upper }}{{ end }}"),
        session(r#", iterate="context.load.tikets""#, "{{ .it.title }} {{ .it.id }}"),
        "session(\"a\") {\n - Go.\n schema { x: numbr }\n}\nsession(\"b\", after=\"a\") {\n - {{ .context.a.x.y }}\n}".into(),
        "session(\"a\", after=\"laod\") {\n - {{ .context.load.count }} {{ json .vars.open }}\n}".into(),
        "sesion(\"a\") {\n - Go.\n}\nsession(\"b\", after=\"a\") {\n - {{ .context.a }}\n}".into(),
    ];
    for plan in plans {
        let diagnostics = check(&format!("{EARLIER}{plan}"), Files::NONE).diagnostics;
        assert_eq!(diagnostics.len(), 1, "{plan}\n{diagnostics:#?}");
    }
}

#[test]
fn a_comment_after_an_annotation_is_no_part_of_it() {
    let rust = |remark: &str| {
        let plan = format!(
            "# @secret{remark}\n# @pattern = [a-z]{{3}}{remark}\n# @env = KEY{remark}\n\
             parameter(\"key\", type=string)\n# @model = ollama/x{remark}\n{}",
            prompt("Go.")
        );
        let options = Options { name: "plan", files: Files::NONE, main: false };
        compile(format!("{EARLIER}{plan}").as_bytes(), &options).program.unwrap().pretty()
    };
    assert_eq!(rust("  # as agreed"), rust(""));
}
