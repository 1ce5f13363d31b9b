//! `fmlc fmt`

use std::fs::File;

use fastrand::Rng;
use fmlc::compile::{Options, compile};
use fmlc::format::format;
use fmlc::loader::Files;

use crate::support::{Folder, command, fmlc};

const UNTIDY: &str = include_str!("plans/untidy.fml");

#[test]
fn gives_the_one_layout() {
    let formatted = format(UNTIDY).unwrap();
    insta::assert_snapshot!(formatted);
    let saved_on_windows = format!("\u{feff}{}", UNTIDY.replace('\n', "\r\n"));
    assert_eq!(format(&saved_on_windows).unwrap(), formatted);
}

#[test]
fn checks_then_rewrites_in_place_or_from_stdin() {
    let folder = Folder::new();
    let path = folder.write("a.fml", UNTIDY);
    fmlc(&folder, &["fmt", "--check", "a.fml"]).fails(1).says("`a.fml` is not formatted");
    let piped = command(&folder).args(["fmt", "-"]).stdin(File::open(path).unwrap()).output();
    assert_eq!(folder.read("a.fml"), UNTIDY);

    fmlc(&folder, &["fmt", "a.fml"]).exits(0);
    assert_eq!(folder.read("a.fml"), format(UNTIDY).unwrap());
    assert_eq!(folder.read("a.fml").as_bytes(), piped.unwrap().stdout);
    fmlc(&folder, &["fmt", "--check", "a.fml"]).exits(0);
}

#[test]
fn leaves_a_file_that_does_not_parse_and_goes_on_to_one_that_only_fails_to_check() {
    let folder = Folder::new();
    folder.write("broken.fml", "set  a = [");
    folder.write("wrong.fml", "set  a=$(no.such + )");
    fmlc(&folder, &["fmt", "broken.fml", "wrong.fml"]).fails(1).says("broken.fml:1:11");
    assert_eq!(folder.read("broken.fml"), "set  a = [");
    assert_eq!(folder.read("wrong.fml"), "set a = $(no.such + )\n");
}

/// Valid blocks. Any gap may stand at a space, `·` is a space that stays, `,` is optional, and
/// `PROMPT` is a random one. `N` makes the names differ.
const BLOCKS: [&str; 10] = [
    r#"parameter ( "pN" , type = { a ? : low | "in·progress" , b : { c : int } [ ] , } )"#,
    r#"parameter ( `qN` , enum = a | b , default = a , title = "A·title·long·enough·to·push·this·block·past·the·width·of·a·line" )"#,
    "set sN = [ 1 , -2.5 , { k : null , \"j\" = [ ] } , `two\n··lines` , $(1·+\n·2) , ]",
    r#"call ( "fN" ) -> vars : rN { code·(·args.a·//·)
··) , a = true }"#,
    r#"transformer ( "tN" ) { onFunctionOutput = "f" , parser = json }"#,
    r#"components { schema ( "CN" ) { a : string , b ? : $CN } , prompt ( "cN" ) { "Hi" } schema ( "EN" ) a | b }"#,
    r#"session ( "aN" , expect = 1·>·0 && any([1],·#·>·0) ·, iterate = "1..2" , ) { use search , PROMPT set x = 1 , LAST schema ? { a : int , type : { x : any } [ ] , b : bool } [ ] }"#,
    r#"session ( "bN" ) { resource "r.txt" -> r , call ( "g" ) { } use mcp m { allowlist = [ "a" ] } context false LAST }"#,
    r#"tool ( "hN" ) { arguments { id : int , b ? : bool } , schema ? { a : string } [ ] }"#,
    r#"call ( "iN" ) -> context : iN { schema = 1 , schema { a : int , b : x | y } , tool = 2 }"#,
];

struct Scrambler {
    random: Rng,
    comments: usize,
}

impl Scrambler {
    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.random.usize(..choices.len())]
    }

    fn comment(&mut self) -> String {
        self.comments += 1;
        format!("# {}note{}.", self.pick(&["", "", "", "@x-a = "]), self.comments)
    }

    fn gap(&mut self) -> String {
        match self.random.usize(..24) {
            0 => format!(" {}\n", self.comment()),
            1 => format!("\n  {}\n", self.comment()),
            2 => format!("\n\n{}  \n{}", self.comment(), self.pick(&["", "\n"])),
            _ => self.pick(&[" ", " ", " ", "  ", "\t", "\n", "\n\n\n", "\n\t "]).to_owned(),
        }
    }

    fn prompt(&mut self, marker: char) -> String {
        let texts =
            ["Go on.", "# Title", "- item  ", "{{ 1 }} {\"a\": 1}", "a  #b", "é\u{a0}", "}"];
        let margin = self.pick(&["", "  ", "\t", "       "]);
        let mut prompt = format!("\n{margin}{marker}");
        let has_first_line = self.random.usize(..4) > 0;
        if has_first_line {
            prompt = prompt + " " + self.pick(&texts);
        }
        match self.random.usize(..8) {
            0 => prompt += "  # ",
            1 => prompt = prompt + "\t" + &self.comment(),
            _ => {}
        }
        for _ in 0..self.random.usize(usize::from(!has_first_line)..4) {
            let indent = self.pick(&[" ", "  ", "\t", "  \t ", "      "]);
            prompt =
                prompt + self.pick(&["\n", "\n", "\n \n"]) + margin + indent + self.pick(&texts);
        }
        prompt + "\n"
    }

    fn plan(&mut self) -> String {
        let mut plan = String::new();
        for number in 0..self.random.usize(1..5) {
            let block = if number == 0 { BLOCKS[7] } else { self.pick(&BLOCKS) };
            let mut after_prompt = false;
            for token in block.replace('N', &number.to_string()).split(' ') {
                let text = match token {
                    "PROMPT" => self.prompt('+'),
                    "LAST" => self.prompt('-'),
                    "," if self.random.bool() => continue,
                    _ => token.replace('·', " "),
                };
                // Whatever is indented deeper than a prompt's marker would be its text.
                if !std::mem::replace(&mut after_prompt, text.ends_with('\n')) {
                    plan += &self.gap();
                }
                plan += &text;
            }
        }
        if self.random.bool() { plan.replace('\n', "\r\n") } else { plan }
    }
}

/// `text` without any stretch from `open` to the next `close`.
fn without(text: &str, open: &str, close: char) -> String {
    let mut parts = text.split(open);
    let first = parts.next();
    first.into_iter().chain(parts.map(|part| part.split_once(close).unwrap().1)).collect()
}

fn tree(plan: &str) -> String {
    let tree = format!("{:?}", fmlc::syntax::parse(plan).0);
    without(&without(&tree, "Span {", '}'), "anchors: [", ']')
}

/// The generated code, without the plan's line numbers.
fn rust(plan: &str) -> Option<String> {
    let program =
        compile(plan.as_bytes(), &Options { name: "a", files: Files::NONE, main: true }).program;
    let code = without(&program?.tokens.to_string(), ". at (", ')');
    Some(without(&without(&code, "line : ", ','), ", result , ", ')'))
}

fn notes(plan: &str) -> Vec<&str> {
    plan.split("note").skip(1).map(|rest| rest.split_once('.').unwrap().0).collect()
}

#[test]
fn keeps_meaning_and_comments_and_settles_in_one_pass() {
    let mut compiled = 0;
    for seed in 0..150 {
        let plan = Scrambler { random: Rng::with_seed(seed), comments: 0 }.plan();
        let formatted = format(&plan).unwrap_or_else(|errors| panic!("{plan}\n{errors:#?}"));
        let case = format!("seed {seed}:\n{plan}\n-- became --\n{formatted}");
        assert_eq!(format(&formatted).as_ref(), Ok(&formatted), "{case}");
        assert_eq!(tree(&formatted), tree(&plan), "{case}");
        assert_eq!(notes(&formatted), notes(&plan), "{case}");
        let before = rust(&plan);
        assert_eq!(rust(&formatted), before, "{case}");
        compiled += usize::from(before.is_some());
    }
    assert!(compiled > 100, "only {compiled} plans compiled");
}
