//! `.env`, against python-dotenv.

use std::collections::BTreeMap;

use fml_tests::Folder;
use serde_json::{Value, json};
use tokio::process::Command;

use super::{calling, service, shop};
use crate::support::Finish;

const OUTER: [(&str, &str); 2] = [("OUTER", "from outside"), ("BOTH", "from outside")];

/// Lines that each set `V`, and its value.
const CASES: &[(&str, &str)] = &[
    ("V=k$9fT2x", "k$9fT2x"),
    ("V=\"$OUTER $\"", "$OUTER $"),
    ("V=My App", "My App"),
    ("  export V = it's \"so\"  # note", "it's \"so\""),
    ("V=a#b", "a#b"),
    ("V= # all of it", "# all of it"),
    ("V=C:\\new\\dir", "C:\\new\\dir"),
    ("V={\"a\": [1]}", "{\"a\": [1]}"),
    ("V=\"a\\nb\\t\\\"c\\\" \\\\ \\d\"#note", "a\nb\t\"c\" \\ \\d"),
    ("V=\"C:\\dir\\\\\" # the last one", "C:\\dir\\"),
    ("'V'='a\\nb \\'c\\''", "a\\nb 'c'"),
    ("V=\"one\r\ntwo\"", "one\ntwo"),
    ("V=1\nV=${V}2", "12"),
    (
        "BOTH=inner\nmy.name-1=é\nV=${BOTH}/${my.name-1}/${ABSENT}/${ABSENT:-or}",
        "from outside/é//or",
    ),
    ("V='${OUTER}'", "from outside"),
    ("V=${a:b} ${open", "${a:b} ${open"),
    ("V=kept\nBARE\n#V=no", "kept"),
    ("V=", ""),
];

/// The values that a plan finds for `names`, with `text` as its `.env`.
async fn read(text: &str, names: &[String]) -> Value {
    let folder = Folder::new();
    let mut entry = shop(&folder, &[]);
    // A server is the only way for a plan to show a variable that it does not declare.
    entry["env"] = names.iter().map(|name| (name.clone(), format!("=${{{name}}}"))).collect();
    folder.write("tools.json", json!({ "mcpServers": { "shop": entry } }).to_string());
    folder.write(".env", text);
    let calls = names.iter().map(|name| json!(["variable", { "name": name }])).collect();
    let output = calling(&folder, &calls).envs(OUTER).finish().await.json();
    let found = output["results"].as_array().unwrap().iter();
    found.map(|it| it.as_str().and_then(|it| it.strip_prefix('=')).expect("a value")).collect()
}

#[tokio::test]
async fn a_value_is_as_it_is_written() {
    let ours = [("V='pa${ss}word'", "pa${ss}word"), ("\u{feff}V=1", "1")];
    for (text, value) in CASES.iter().chain(&ours) {
        assert_eq!(read(text, &["V".to_owned()]).await, json!([value]), "{text}");
    }
}

#[tokio::test]
async fn a_line_that_cannot_be_read_is_named_and_not_shown() {
    for (text, line) in
        [("A=1\r\n\r\nB=\"sesame\nC=3", 3), ("A='a\nb'\nB='open' sesame", 3), ("=sesame", 1)]
    {
        let folder = Folder::new();
        folder.write(".env", text);
        let outcome = calling(&folder, &json!([])).finish().await;
        assert!(!outcome.fails(2).says(&format!(".env:{line}:")).stderr.contains("sesame"));
    }
}

/// What python-dotenv makes of each text: its variables, or null if it would skip a line.
async fn by_python(texts: &[String]) -> Vec<Option<BTreeMap<String, Option<String>>>> {
    let script = "import dotenv.main, dotenv.parser, io, json, sys
def read(text):
    stream = lambda: io.StringIO(text, newline=None)
    if not any(it.error for it in dotenv.parser.parse_stream(stream())):
        return dotenv.main.DotEnv(None, stream(), override=False).dict()
json.dump([read(text) for text in json.load(sys.stdin)], sys.stdout)";
    let mut python = Command::new("python3");
    python.args(["-c", script]).env("PYTHONPATH", service("FML_TEST_PYTHONPATH")).envs(OUTER);
    python.stdin(std::process::Stdio::piped()).stdout(std::process::Stdio::piped());
    serde_json::from_value(python.finish_with(json!(texts).to_string()).await.json()).unwrap()
}

#[tokio::test]
#[ignore = "needs python-dotenv"]
async fn python_dotenv_reads_the_same() {
    let texts: Vec<_> = CASES.iter().map(|(text, _)| (*text).to_owned()).collect();
    for ((text, value), theirs) in CASES.iter().zip(by_python(&texts).await) {
        assert_eq!(theirs.expect(text)["V"].as_deref(), Some(*value), "{text}");
    }

    let pieces =
        ["a", "n", " ", "\t", "#", "'", "\"", "\\", "$", "=", "é", "${OUTER}", "${X:-y}", "{"];
    let mut random = fastrand::Rng::with_seed(12);
    let mut line = |number| {
        let quote = random.choice(["", "'", "\""]).unwrap();
        let length = random.usize(..7);
        let value: String = (0..length).map(|_| random.choice(pieces).unwrap()).collect();
        let end = random.choice(["", " ", " # note", "#"]).unwrap();
        format!("V{number}={quote}{value}{quote}{end}")
    };
    let texts: Vec<_> = (0..400).map(&mut line).collect();
    let mut read_alike = 0;
    for (text, theirs) in texts.iter().zip(by_python(&texts).await) {
        match theirs {
            Some(theirs) => {
                let (names, values): (Vec<_>, Vec<_>) = theirs.into_iter().unzip();
                assert_eq!(read(text, &names).await, json!(values), "{text}");
                read_alike += 1;
            }
            None => {
                let folder = Folder::new();
                folder.write(".env", text);
                calling(&folder, &json!([])).finish().await.fails(2);
            }
        }
    }
    assert!(read_alike > 200, "{read_alike}");
}
