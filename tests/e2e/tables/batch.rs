//! `--batch` from a table, and to one.

use fml_tests::Folder;
use fml_tests::model_server::{ModelServer, Reply, Seen};
use serde_json::{Value, json};

use super::program;
use crate::support::Finish;

const OUTPUTS: &str = "label.text,label.score,label.tags,label.owner.name,error\r\n";

fn answer(seen: &Seen) -> Reply {
    match seen.prompt.split_once(' ').unwrap().1 {
        "bad" => Reply::error(400, "no"),
        text => Reply::json(json!({"text": text, "score": -1, "tags": ["a", "b"]})),
    }
}

#[tokio::test]
async fn rows_come_out_beside_their_results_and_no_text_is_a_formula() {
    let (folder, server) = (Folder::new(), ModelServer::start(answer).await);
    let rows = "ID;Text;Weight;Token;error\n007;=1+1;0,5;hunter2222;-5\n\n@x;\"é\nz\";;;+49\n";
    folder.write("in.csv", rows);
    let mut run = program(&folder, "label", &server);
    run.args(["--batch=in.csv", "--output=out.csv"]).finish().await.exits(0).says("2 rows");
    let tags = "\"[\"\"a\"\",\"\"b\"\"]\"";
    assert_eq!(
        folder.read("out.csv"),
        format!(
            "\u{feff}ID,Text,Weight,input.error,{OUTPUTS}007,'=1+1,\"0,5\",-5,'=1+1,-1,{tags},,\r\n\
             '@x,\"é\nz\",,'+49,\"é\nz\",-1,{tags},,\r\n"
        )
    );
    assert_eq!(server.request("=").prompt, "0.5 =1+1");
}

#[tokio::test]
async fn other_columns_are_carried_to_json_lines() {
    let (folder, server) = (Folder::new(), ModelServer::start(answer).await);
    folder.write("in.tsv", "id\tweight\n\n007\t2\n");
    let outcome =
        program(&folder, "label", &server).args(["--batch=in.tsv", "--text=x"]).finish().await;
    let output = json!({"label": {"text": "x", "score": -1, "tags": ["a", "b"]}});
    assert_eq!(outcome.json(), json!({"line": 3, "columns": {"id": "007"}, "output": output}));
}

#[tokio::test]
async fn json_lines_become_a_table_too_whatever_their_file_is_called() {
    let (folder, server) = (Folder::new(), ModelServer::start(answer).await);
    folder.write("in.csv", "{\"text\": \"x\", \"token\": \"hunter2222\"}\n");
    program(&folder, "label", &server)
        .args(["--batch=in.csv", "--output=o.csv"])
        .finish()
        .await
        .exits(0);
    assert!(folder.read("o.csv").starts_with(&format!("\u{feff}text,{OUTPUTS}x,x,-1,")));
}

#[tokio::test]
async fn in_a_table_of_one_column_a_comma_is_text() {
    let (folder, server) = (Folder::new(), ModelServer::start(answer).await);
    folder.write("in.csv", "text\nwell, then; go\n");
    let line: Value =
        program(&folder, "label", &server).arg("--batch=in.csv").finish().await.json();
    assert_eq!(line["output"]["label"]["text"], "well, then; go");
}

#[tokio::test]
async fn a_wrong_last_row_is_found_before_any_request() {
    let (folder, server) = (Folder::new(), ModelServer::start(answer).await);
    folder.write("in.csv", format!("text,weight\n{}x,heavy\n", "x,1\n".repeat(3000)));
    let outcome = program(&folder, "label", &server).arg("--batch=in.csv").finish().await;
    outcome.fails(2).says("in.csv: row 3002, column B (`weight`)");
    assert_eq!(server.count(), 0);
}

#[tokio::test]
async fn a_failed_row_has_its_error_and_replaces_no_earlier_table() {
    let (folder, server) = (Folder::new(), ModelServer::start(answer).await);
    folder.write("in.csv", "text\nbad\ngood\n");
    let mut run = program(&folder, "label", &server);
    run.args(["--batch=in.csv", "--output=out.csv"]);
    run.finish().await.exits(1).says("row 2: ").says("1 of 2 rows failed");
    let table = folder.read("out.csv");
    assert!(table.contains("\r\nbad,,,,,") && table.contains("no\r\ngood,good,-1"), "{table}");

    folder.write("out.csv", "earlier");
    run.finish().await.exits(1).says("out.csv.partial");
    assert_eq!((folder.read("out.csv"), folder.read("out.csv.partial")), ("earlier".into(), table));
}
