//! `fmlc lsp`, over its stdin and stdout.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::{env, fs};

use serde_json::{Value, json};

use crate::support::{Folder, Outcome, command};

const SHOP: &str = include_str!("plans/shop.fml");
const URI: &str = "file:///plans/a%20b.fml";

struct Editor {
    server: Child,
    replies: BufReader<ChildStdout>,
}

impl Editor {
    /// Gives the diagnostics of `text` too.
    fn open(folder: &Folder, text: &str) -> (Self, Value) {
        let mut server = command(folder);
        let mut server =
            server.arg("lsp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let replies = BufReader::new(server.stdout.take().unwrap());
        let mut editor = Self { server, replies };
        editor.request("initialize", json!({ "capabilities": {} }));
        let document = json!({ "uri": URI, "languageId": "fml", "version": 0, "text": text });
        editor.notify("textDocument/didOpen", json!({ "textDocument": document }));
        let diagnostics = editor.receive()["params"]["diagnostics"].take();
        (editor, diagnostics)
    }

    fn send(&mut self, body: &str) {
        let frame = format!("Content-Length: {}\r\n\r\n{body}", body.len());
        self.server.stdin.as_mut().unwrap().write_all(frame.as_bytes()).unwrap();
    }

    fn receive(&mut self) -> Value {
        let mut header = String::new();
        while !header.ends_with("\r\n\r\n") {
            assert_ne!(self.replies.read_line(&mut header).unwrap(), 0, "the server has gone");
        }
        let mut body =
            vec![0; header.trim().trim_start_matches("Content-Length: ").parse().unwrap()];
        self.replies.read_exact(&mut body).unwrap();
        serde_json::from_slice(&body).unwrap()
    }

    fn notify(&mut self, method: &str, params: Value) {
        self.send(&json!({ "jsonrpc": "2.0", "method": method, "params": params }).to_string());
    }

    fn request(&mut self, method: &str, params: Value) -> Value {
        self.send(
            &json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }).to_string(),
        );
        self.receive()
    }

    fn change(&mut self, text: &str) -> Value {
        let document = json!({ "uri": URI, "version": 1 });
        let params = json!({ "textDocument": document, "contentChanges": [{ "text": text }] });
        self.notify("textDocument/didChange", params);
        self.receive()["params"]["diagnostics"].take()
    }

    /// The result of a request about the document, which is sent all that any of them takes.
    fn ask(&mut self, method: &str, position: &Value) -> Value {
        let params = json!({
            "textDocument": { "uri": URI },
            "position": position,
            "range": { "start": position, "end": position },
            "context": { "diagnostics": [], "includeDeclaration": false, "triggerKind": 1 },
            "options": { "tabSize": 8, "insertSpaces": false },
        });
        let mut reply = self.request(&format!("textDocument/{method}"), params);
        assert_eq!(reply.get("error"), None, "{method}");
        reply["result"].take()
    }

    fn exit(mut self) {
        assert_eq!(self.request("shutdown", Value::Null).get("result"), Some(&Value::Null));
        self.notify("exit", Value::Null);
        assert!(self.server.wait().unwrap().success());
    }
}

fn end_of(text: &str) -> Value {
    let line = text.rsplit('\n').next().unwrap();
    json!({ "line": text.matches('\n').count(), "character": line.encode_utf16().count() })
}

/// Of the `word` that follows the first `before`.
fn range(text: &str, before: &str, word: &str) -> Value {
    let start = text.find(&format!("{before}{word}")).unwrap() + before.len();
    json!({ "start": end_of(&text[..start]), "end": end_of(&text[..start + word.len()]) })
}

#[test]
fn answers_about_the_right_place_after_emoji_and_crlf() {
    let text = SHOP.replace('\n', "\r\n");
    let typo = text.replace(".it.tale", ".it.tael");
    let folder = Folder::new();
    let (mut editor, diagnostics) = Editor::open(&folder, &typo);
    let used = range(&text, ".it.", "tale");
    assert_eq!((&diagnostics[0]["range"], &diagnostics[0]["code"]), (&used, &json!("E0402")));
    let fixes = editor.ask("codeAction", &used["start"]);
    assert_eq!(fixes[0]["edit"]["changes"][URI], json!([{ "range": used, "newText": "tale" }]));
    assert_eq!(editor.change(&text), json!([]));

    let hover = editor.ask("hover", &used["start"]);
    assert_eq!(hover["contents"]["value"], "tale: string\n\nWhat the customer wrote.");
    assert_eq!(editor.ask("definition", &used["end"])["range"], range(&text, "  ", "tale"));
    assert_eq!(editor.ask("references", &used["end"]).as_array().unwrap().len(), 2);
    let first = editor.ask("completion", &used["end"])[0].take();
    assert_eq!((&first["detail"], &first["textEdit"]["range"]), (&json!("string"), &used));

    let symbols = editor.ask("documentSymbol", &used["start"]);
    let names: Vec<_> = symbols.as_array().unwrap().iter().map(|it| &it["name"]).collect();
    assert_eq!(names, ["shop", "tone", "Review", "style", "load", "load-stock", "answer"]);
    assert_eq!(symbols[4]["children"][0]["name"], "reviews");
    assert_eq!(editor.ask("formatting", &used["start"])[0]["newText"], SHOP);
    editor.exit();
}

#[test]
fn refuses_a_broken_request_and_goes_on() {
    let folder = Folder::new();
    let (mut editor, _) = Editor::open(&folder, SHOP);
    for junk in ["{ not json", "[]"] {
        editor.send(junk);
        assert_eq!(editor.receive()["error"]["code"], -32700);
    }
    editor.notify("textDocument/didChange", json!(5));
    assert_eq!(editor.request("no/such", Value::Null)["error"]["code"], -32601);
    let unopened = json!({ "textDocument": { "uri": "file:///b" }, "position": end_of("") });
    for params in [json!("odd"), unopened] {
        assert_eq!(editor.request("textDocument/hover", params)["error"]["code"], -32602);
    }
    assert_eq!(editor.ask("hover", &json!({ "line": 9999, "character": u32::MAX })), Value::Null);
    editor.exit();
}

#[test]
fn survives_every_prefix_of_each_example() {
    let folder = Folder::new();
    let (mut editor, _) = Editor::open(&folder, "");
    let others = ["hover", "documentSymbol", "semanticTokens/full", "formatting", "codeAction"];
    let examples = Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples/plans");
    let paths = fs::read_dir(examples).unwrap().map(|entry| entry.unwrap().path());
    let mut completed = 0;
    for path in paths.filter(|path| path.extension().is_some_and(|it| it == "fml")) {
        let mut text = fs::read_to_string(&path).unwrap();
        // The tests of these two have every kind of statement, and a long prefix is slow.
        if !path.ends_with("help_desk.fml") && !path.ends_with("pay_invoices.fml") {
            text.truncate(text.find("\ntest(").unwrap_or(text.len()));
        }
        for ((end, _), other) in text.char_indices().zip(others.iter().cycle()) {
            let prefix = &text[..end];
            assert!(editor.change(prefix).is_array());
            editor.ask(other, &end_of(prefix));
            // Inside a word, completion would do the same work as at its start.
            if !prefix.ends_with(char::is_alphanumeric) {
                completed += usize::from(editor.ask("completion", &end_of(prefix)) != json!([]));
            }
        }
    }
    assert!(completed > 100, "{completed}");
    editor.exit();
}

#[test]
#[ignore = "needs Neovim 0.11 or later, as `nvim` on the PATH"]
fn serves_neovim_set_up_as_the_manual_says() {
    let folder = Folder::new();
    let manual = include_str!("../../../docs/editors.md");
    folder.write("init.lua", manual.split("```lua\n").nth(1).unwrap().split("```").next().unwrap());
    folder.write("drive.lua", include_str!("neovim.lua"));
    folder.write("shop.fml", SHOP);
    let ours = Path::new(env!("CARGO_BIN_EXE_fmlc")).parent().unwrap().to_owned();
    let path = env::var_os("PATH").unwrap();
    let mut neovim = Command::new("nvim");
    neovim.args(["--headless", "-n", "-i", "NONE", "-u", "init.lua", "-l", "drive.lua"]);
    neovim.env("PATH", env::join_paths([ours].into_iter().chain(env::split_paths(&path))).unwrap());
    neovim.env("XDG_STATE_HOME", folder.path()).current_dir(folder.path());
    Outcome::from(neovim.output().unwrap()).exits(0);
    assert_eq!(folder.read("shop.fml"), SHOP.replace("tale", "body"));
}

#[test]
fn reads_the_lock_beside_a_plan_and_again_when_it_changes() {
    let folder = Folder::new();
    let (mut editor, _) = Editor::open(&folder, "");
    let uri = url::Url::from_file_path(folder.path().join("a b.fml")).unwrap().to_string();
    let document =
        json!({ "uri": uri, "languageId": "fml", "version": 0, "text": "call(\"fnd\")" });
    editor.notify("textDocument/didOpen", json!({ "textDocument": document }));
    assert_eq!(editor.receive()["params"]["diagnostics"], json!([]));

    folder.write("a b.fml.lock", include_str!("plans/crm.fml.lock"));
    editor.notify("workspace/didChangeWatchedFiles", json!({ "changes": [] }));
    let published = [editor.receive(), editor.receive()];
    let ours = published.iter().find(|it| it["params"]["uri"] == uri).unwrap();
    assert_eq!(ours["params"]["diagnostics"][0]["code"], "E0407");
    editor.exit();
}

#[test]
fn names_are_followed_and_renamed_across_files() {
    let folder = Folder::new();
    let uri =
        |path: std::path::PathBuf| format!("file://{}", path.canonicalize().unwrap().display());
    let types = "components {\n    schema(\"Card\") { title: string }\n}\n";
    let inner = "import \"../types.fml\"\nparameter(\"card\", type=$Card)\nsession(\"s\") {\n    - {{ .params.card.title }}\n}\n";
    let outer = "import \"types.fml\"\nparameter(\"one\", type=$Card)\nrun(\"steps/inner.fml\") -> context:r { card = $(params.one) }\n";
    let [types_uri, inner_uri, outer_uri] =
        [("types.fml", types), ("steps/inner.fml", inner), ("outer.fml", outer)]
            .map(|(name, text)| uri(folder.write(name, text)));
    let (mut editor, _) = Editor::open(&folder, "");
    let open = |editor: &mut Editor, uri: &str, text: &str| {
        editor.notify("textDocument/didOpen", json!({ "textDocument": { "uri": uri, "languageId": "fml", "version": 0, "text": text } }));
        editor.receive()["params"].take()
    };
    let ask = |editor: &mut Editor, method: &str, uri: &str, at: Value| {
        let params = json!({ "textDocument": { "uri": uri }, "position": at["start"], "newName": "fresh", "context": { "includeDeclaration": false } });
        editor.request(&format!("textDocument/{method}"), params)["result"].take()
    };

    assert_eq!(open(&mut editor, &outer_uri, outer)["diagnostics"], json!([]));
    let found = ask(&mut editor, "definition", &outer_uri, range(outer, "$", "Card"));
    assert_eq!(found, json!({ "uri": types_uri, "range": range(types, "schema(", "\"Card\"") }));
    assert_eq!(
        ask(&mut editor, "definition", &outer_uri, range(outer, "run(\"", "steps"))["uri"],
        inner_uri
    );
    let edits = ask(&mut editor, "rename", &outer_uri, range(outer, "{ ", "card"));
    assert_eq!(edits["changes"][&inner_uri].as_array().unwrap().len(), 2);

    // The editor's text counts, saved or not, and an error shows on the line that leads to it.
    let published = open(&mut editor, &types_uri, &types.replace("string", "strnig"));
    assert_eq!(
        (&published["uri"], &published["diagnostics"][0]["range"]),
        (&json!(outer_uri), &range(outer, "import ", "\"types.fml\""))
    );
    assert_eq!(editor.receive()["params"]["uri"], types_uri);
    open(&mut editor, &types_uri, types);
    assert_eq!(editor.receive()["params"]["diagnostics"], json!([]));

    // From the declaration, which does not know who imports it.
    let uses = ask(&mut editor, "references", &types_uri, range(types, "schema(\"", "Card"));
    let uris: Vec<_> =
        uses.as_array().unwrap().iter().map(|it| it["uri"].as_str().unwrap()).collect();
    assert!(
        uris.len() == 2 && uris.contains(&&*inner_uri) && uris.contains(&&*outer_uri),
        "{uses}"
    );
    let edits = ask(&mut editor, "rename", &types_uri, range(types, "{ ", "title"));
    assert_eq!(
        edits["changes"][&inner_uri],
        json!([{ "range": range(inner, "card.", "title"), "newText": "fresh" }])
    );
    editor.exit();
}
