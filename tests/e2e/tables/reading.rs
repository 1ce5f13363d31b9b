//! A file for a parameter that is a list of objects.

use fml_tests::model_server::{ModelServer, Reply};
use fml_tests::{Folder, Outcome};
use serde_json::{Value, json};

use super::program;
use crate::support::Finish;

async fn run(name: &str, contents: impl AsRef<[u8]>) -> (Outcome, usize) {
    let server = ModelServer::start(|seen| Reply::text(&seen.prompt)).await;
    let folder = Folder::new();
    folder.write(name, contents);
    (program(&folder, "orders", &server).args(["--orders", name]).finish().await, server.count())
}

async fn read(name: &str, contents: &str) -> Value {
    serde_json::from_str(run(name, contents).await.0.json()["echo"].as_str().unwrap()).unwrap()
}

async fn refused(name: &str, contents: impl AsRef<[u8]>, message: &str) {
    let (outcome, requests) = run(name, contents).await;
    outcome.fails(2).says(message);
    assert_eq!(requests, 0);
}

#[tokio::test]
async fn every_way_of_saving_a_table_gives_the_same_list() {
    let clean = json!([
        {"order_id": "007", "count": 2, "total": 1234.5, "paid": true, "note": "é, \"b\"\nc"},
        {"order_id": "8", "count": 0, "total": -0.25, "state": "on_hold"},
    ]);
    let lines = format!("\u{feff}{}\r\n\r\n{}", clean[0], clean[1]);
    for (name, text) in [
        (
            "a.csv",
            "order_id,count,total,paid,state,note\n007,2,1234.5,true,,\"é, \"\"b\"\"\nc\"\n8,0,-0.25,,on_hold,\n",
        ),
        (
            "b.CSV",
            "\u{feff}Orders, March\r\n,,\r\nNote;Order ID;Rep;COUNT;Total;Paid;State\r\n\"é, \"\"b\"\"\r\nc\";007;x;2;1.234,5;TRUE;\r\n\r\n;;;;\r\n;8;y;0;-0,25;;On hold",
        ),
        (
            "c.tsv",
            "\torder-id\tcount\ttotal\tpaid\tstate\tnote\t\r0\t007 \t2.0\t1,234.50\tyes\t\t\"é, \"\"b\"\"\rc\"\r1\t8\t0\t−.25\t\tON_HOLD\r",
        ),
        (
            "d.csv",
            "sep=|\nNote\norder_id | count | total | paid | state |note\n \"007\" |+2|1 234,5|Y||\"é, \"\"b\"\"\nc\" \n8|0|-2.5E-1||on-hold|\n",
        ),
        ("e.json", &format!("{clean:#}")),
        ("f.jsonl", &lines),
    ] {
        assert_eq!(read(name, text).await, clean, "{name}");
    }
    assert_eq!(read("none.csv", "order_id,count,total\n").await, json!([]));
}

#[tokio::test]
async fn objects_and_lists_are_read_as_they_are_written() {
    let dotted = "order_id,count,total,tags,place.city,place.zip\n'=1,1,1.5,\"[\"\"a\"\"]\",Oslo,0150\n2,1,1.5,b,,\n";
    let whole = "order_id,count,total,tags,place\n'=1,1,1.5,a,\"{\"\"city\"\":\"\"Oslo\"\",\"\"zip\"\":\"\"0150\"\"}\"\n2,1,1.5,b\n";
    let expected = json!([
        {"order_id": "=1", "count": 1, "total": 1.5, "tags": ["a"], "place": {"city": "Oslo", "zip": "0150"}},
        {"order_id": "2", "count": 1, "total": 1.5, "tags": ["b"]},
    ]);
    assert_eq!(read("a.csv", dotted).await, expected);
    assert_eq!(read("a.csv", whole).await, expected);
}

#[tokio::test]
async fn three_decimals_are_read_only_where_the_table_shows_its_mark() {
    let total = async |text| read("a.csv", text).await[0]["total"].clone();
    assert_eq!(total("order_id,count,total\na,1,1.234\n").await, 1.234);
    assert_eq!(total("order_id;count;total\na;1;1,234\nb;1;0,5\n").await, 1.234);
    for text in [
        "order_id,count,total\na,1,\"1,234\"\nb,1,0.5\n",
        "order_id,count,total\na,1.000,1\n",
        "order_id;count;total\na;1;1,234\n",
        "order_id;count;total\na;1;1.234\nb;1;0,5\n",
    ] {
        refused("a.csv", text, "is ambiguous").await;
    }
}

#[tokio::test]
async fn a_wrong_cell_is_named_by_its_column_and_its_row_in_a_spreadsheet() {
    let top = "Title\r\n\r\nOrder ID,count,total,paid,state,tags\r\n\"two\r\nlines\",1,1\r\n\r\n";
    for (row, message) in [
        (&b"a,two,1"[..], "row 6, column B (`count`) holds \"two\", which is not a number"),
        (b"a,1.5,1", "row 6, column B (`count`) holds \"1.5\", which is not a whole number"),
        (b"a,1.2E+11,1", "may have lost digits"),
        (b"a,-1,1", "row 6, column B (`count`) is wrong: `count` must be at least 0"),
        (b",1,1", "row 6, column A (`Order ID`) is empty"),
        (b"a,1,NaN", "row 6, column C (`total`)"),
        (b"a,1,1,maybe", "is not true or false"),
        (b"a,1,1,,open-", "must be one of"),
        (
            b"a,1,12.500\r\nb,1,1.234.567",
            "row 6, column C (`total`) holds \"12.500\", which is ambiguous",
        ),
        (b"a,1,1,,shut", "must be one of \"open\", \"on_hold\""),
        (b"a,1,1,,,\"x, y\"", "could be one item or several"),
        (b"a,1,1,,,,x", "row 6 has 7 cells, and the header has 6"),
        (b"\"a,1,1\r\nb,1,1\r\n", "row 6 opens a quote that is never closed"),
        (b"\"a,1,1\r\n\"b\",1,1\r\n", "row 6 has a stray quote in column A"),
        (b"caf\xe9,1,1", "row 6 is not UTF-8 text in column A"),
        (b"a,x,1\r\nb,1,1\r\nc,y,1", "a.csv: row 8, column B"),
    ] {
        refused("a.csv", [top.as_bytes(), row].concat(), message).await;
    }
}

#[tokio::test]
async fn a_file_that_is_no_such_table_says_why() {
    for (name, contents, message) in [
        (
            "a.csv",
            &b"order_id,count,Order ID,total\n"[..],
            "two columns for `order_id`: A (`order_id`) and C",
        ),
        ("a.csv", b"order_id,count,totl\n1,2,3\n", "is `totl` meant to be `total`?"),
        ("a.csv", b"1,2,3\n", "has no column for `order_id`, `count`, `total`"),
        ("a.csv", b"\r\n", "a.csv is empty"),
        ("a.csv", b"\xff\xfeo\0", "is UTF-16 text"),
        ("a.csv", b"order_id,count,total,r\xe9f\n", "row 1 is not UTF-8 text"),
        ("a.csv", b"PK\x03\x04", "is a workbook"),
        ("a.xlsx", b"", "is a workbook"),
        ("a.json", b"{\"orders\": []}", "must hold a JSON list"),
        ("a.jsonl", b"\n{\"order_id\": 1}\n", "line 2 is wrong: `count` is missing"),
    ] {
        refused(name, contents, message).await;
    }
    let (folder, server) = (Folder::new(), ModelServer::replying([]).await);
    let mut run = program(&folder, "orders", &server);
    run.arg("--orders=a.csv").finish().await.fails(2).says("a.csv cannot be read");
    folder.write("a.csv", "order_id,count,total\n");
    run.arg("--output=./a.csv").finish().await.fails(2).says("would replace the file of `orders`");
}

#[tokio::test]
async fn an_output_that_is_no_table_is_json_with_a_warning() {
    let (folder, server) = (Folder::new(), ModelServer::replying([Reply::text("hi")]).await);
    let mut run = program(&folder, "orders", &server);
    let outcome = run.args(["--orders=[]", "--output=out.csv", "--quiet"]).finish().await;
    outcome.exits(0).says("warning: the output is not a list of objects");
    assert_eq!(folder.read("out.csv"), "{\"echo\":\"hi\"}\n");
}

#[tokio::test]
async fn a_decimal_comma_far_down_casts_doubt_on_an_earlier_point() {
    let table =
        format!("order_id\tcount\ttotal\na\t1\t12.500\n{}b\t1\t0,5\n", "a\t1\t1\n".repeat(1100));
    refused(
        "a.tsv",
        table,
        "row 1103, column C (`total`) holds \"0,5\", which has another decimal mark",
    )
    .await;
}

#[tokio::test]
async fn a_table_with_two_possible_headers_is_refused() {
    let (folder, server) = (Folder::new(), ModelServer::replying([]).await);
    for (table, rows) in [
        ("text\nfirst\nsecond\nText; never call\nGood; fast\n", "1 and 4"),
        ("id,text\n\n1,a\n\nid,text,weight\n3,c,2\n", "1 and 5"),
        ("Filter:,Text,\n,,\nid,who,text\n1,x,a\n", "1 and 3"),
    ] {
        folder.write("in.csv", table);
        let outcome = program(&folder, "label", &server).arg("--batch=in.csv").finish().await;
        outcome.fails(2).says(&format!("two rows that could be its header: {rows}"));
    }
}

#[tokio::test]
async fn an_output_named_as_a_workbook_is_warned_of() {
    let (folder, server) = (Folder::new(), ModelServer::replying([Reply::text("hi")]).await);
    let mut run = program(&folder, "orders", &server);
    run.args(["--orders=[]", "--output=out.xlsx"]).finish().await.exits(0).says("not a workbook");
}
