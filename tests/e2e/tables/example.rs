//! The ticket job, from a table to a table.

use fml_tests::Folder;
use fml_tests::model_server::{ModelServer, Reply};
use serde_json::json;

use crate::support::{Finish, plan};

const TICKETS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/plans/data/tickets.csv");

#[tokio::test]
async fn a_list_that_is_returned_is_a_table() {
    let server = ModelServer::start(|seen| {
        let summary = seen.prompt.split_once(": ").unwrap().1;
        Reply::json(
            json!({"team": "billing", "urgent": summary.contains("today"), "summary": summary}),
        )
    })
    .await;
    let folder = Folder::new();
    let mut run = plan(&folder, "examples/tickets");
    run.envs(server.env()).args(["--tickets", TICKETS, "--output=out.csv"]).finish().await.exits(0);
    let rows = [
        "\u{feff}id,team,urgent,summary",
        "0041,billing,false,\"I was charged twice for March.\nPlease refund one.\"",
        "0042,billing,true,\"The export button gives \"\"error 500\"\", and payroll is due today\"",
        "0043,billing,false,'=SUM(B2:B9) shows as text after I import your report",
        "0044,billing,false,My parcel has been in Łódź for nine days\r\n",
    ];
    assert_eq!(folder.read("out.csv"), rows.join("\r\n"));
}
