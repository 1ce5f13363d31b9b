//! The type `file`, as the compiler and its tools see it.

use crate::composing::{codes, places};
use crate::support::{Folder, fmlc};

const FILES: &str = "parameter(\"doc\", type=file)\nparameter(\"docs\", type=file[], default=[])\n";

fn session(body: &str) -> String {
    format!("{FILES}session(\"s\") {{\n{body}\n- Go.\n}}\n")
}

#[test]
fn a_file_is_shown_and_has_only_a_name() {
    for (body, expected) in [
        ("resource $(params.doc)\nresource $(params.docs)", &[][..]),
        ("set last = $(params.docs[0])\nresource $(vars.last ?? params.doc)", &[]),
        ("+ {{ .params.doc.name }} {{ .params.doc.data }}", &["E0402"]),
        ("resource $(params.doc.name)", &["E0501"]),
        ("resource \"{{ .params.doc }}\"", &["E0501"]),
        ("resource $(params.docs) -> vars:all\n+ {{ .vars.all }}", &["E0501"]),
        ("resource $(find(params.docs, #.name == 'a'))", &["W0102"]),
        ("call(\"upload\") { all = $(params) }", &["E0506"]),
        ("schema { scan: file }", &["E0301"]),
    ] {
        assert_eq!(codes(&session(body)), expected, "{body}");
    }
}

#[test]
fn only_a_bare_lone_word_is_the_type() {
    let plan = |declared: &str, prompt: &str| {
        codes(&format!("parameter(\"file\", {declared})\nsession(\"file\") {{\n- {prompt}\n}}\n"))
    };
    let is_word = "{{ if eq .params.file \"file\" }}yes{{ end }}";
    for declared in ["type=file|folder", "type=\"file\"", "enum=file|link", "default=\"file\""] {
        assert_eq!(plan(declared, is_word), [""; 0], "{declared}");
    }
    assert_eq!(plan("type=file[][]", "Go."), ["E0301"]);
    assert_eq!(plan("type=file, default=\"a.pdf\"", "Go."), ["E0302"]);
    assert_eq!(plan("type=file, default={name: \"a.pdf\"}", "Go."), ["E0302"]);
}

#[test]
fn a_plan_that_is_run_takes_a_file_and_nothing_like_one() {
    let check = |argument: &str| {
        let plan = format!("{FILES}run(\"inner.fml\") -> context:x {{ doc = {argument} }}\n");
        places(&[("plan.fml", &plan), ("inner.fml", &session("resource $(params.doc)"))])
    };
    assert_eq!(check("$(params.doc)"), [""; 0]);
    assert_eq!(check("{ name: \"a.pdf\" }"), ["E0507 plan.fml:3"]);
    assert_eq!(check("\"a.pdf\""), ["E0507 plan.fml:3"]);
}

#[test]
fn the_formatter_and_the_graph_know_files() {
    let folder = Folder::new();
    folder.write("plan.fml", session("resource   $(params.doc)->vars:text\n+ {{ .vars.text }}"));
    fmlc(&folder, &["fmt", "plan.fml"]).exits(0);
    assert!(folder.read("plan.fml").contains("\n    resource $(params.doc) -> vars:text\n"));
    assert!(fmlc(&folder, &["graph", "plan.fml"]).stdout.contains("reads a file"));
}
