//! The `postgres` collection. All but the first test need the servers that `.ci/services` starts.
//! It runs them twice: directly, and through PgBouncer in transaction mode.

use std::time::Duration;

use fml_runtime::model::{Response, ToolCall};
use fml_tests::Folder;
use fml_tests::plans::examples::ask_database;
use futures_util::future::join_all;
use serde_json::{Value, json};

use super::outages::{Gate, Served};
use super::{asking, assert_failed, calling, relay, results, scripted, service, with_tools};
use crate::support::{Finish, plan};

fn database_at(url: &str) -> Folder {
    let entry = json!({ "tool_type": "postgres", "params": { "postgres_url": url } });
    with_tools(&json!({ "collections": { "db": entry } }))
}

fn database() -> Folder {
    database_at(&service("FML_TEST_POSTGRES"))
}

fn query(sql: &str) -> Value {
    json!(["postgres_query", { "query": sql }])
}

fn statement(sql: &str) -> Value {
    json!(["db_postgres_statement", { "statement": sql }])
}

#[tokio::test]
async fn a_bad_address_is_named_without_its_password() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = silent.local_addr().unwrap();
    for (url, message) in [
        (format!("mysql://me:hunter22@{address}/db"), "is not a PostgreSQL connection string"),
        (format!("postgres://me:hunter22@{address}/db?sslmode=on"), "unknown `sslmode`"),
        (
            format!("postgres://me:hunter22@{address}/db?sslmode=on&options=a?b"),
            "unknown `sslmode`",
        ),
        (
            format!(
                "host=127.0.0.1 port={} password='hunter22 \\' x'\tsslmode = on",
                address.port()
            ),
            "unknown `sslmode`",
        ),
        (format!("postgres://me:hunter22@{address}/db?sslcert=a.pem"), "needs `sslkey` too"),
        (format!("postgres://me:hunter22@{address}/db?schema=x"), "unknown option `schema`"),
    ] {
        let found = results(&database_at(&url), json!([query("SELECT 1")])).await;
        assert_failed(&found[0], message);
        assert!(!found.to_string().contains("hunter22"));
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn columns_of_every_usual_type_become_json() {
    let cases = [
        ("true", json!(true)),
        ("1::int2", json!(1)),
        ("9007199254740993", json!(9_007_199_254_740_993_i64)),
        ("0.1::float4", json!(0.1)),
        ("'NaN'::float8", json!("NaN")),
        ("12.50::numeric(10,2)", json!(12.5)),
        ("1::numeric / 3", json!(1.0 / 3.0)),
        ("12345678901234567890123.45", json!("12345678901234567890123.45")),
        ("ARRAY[1.5, 1e25 + 1]", json!([1.5, "10000000000000000000000001"])),
        ("'żółw'::varchar", json!("żółw")),
        ("NULL::date", json!(null)),
        ("'2024-02-29'::date", json!("2024-02-29")),
        ("'2024-02-29 10:00:00.5'::timestamp", json!("2024-02-29T10:00:00.5")),
        ("'2024-02-29 10:00+02'::timestamptz", json!("2024-02-29T08:00:00+00:00")),
        ("'10:30'::time", json!("10:30:00")),
        ("'1 day 2 hours'::interval", json!("1 day 02:00:00")),
        ("md5('')::uuid", json!("d41d8cd9-8f00-b204-e980-0998ecf8427e")),
        ("'{\"a\": [1]}'::jsonb", json!({ "a": [1] })),
        ("'{{a,NULL},{c,d}}'::text[]", json!([["a", null], ["c", "d"]])),
        ("'ab'::bytea", json!("\\x6162")),
        ("'10.0.0.0/8'::inet", json!("10.0.0.0/8")),
        ("int4range(1, 3)", json!("[1,3)")),
        ("ARRAY[1e25 + 1]::big[]", json!(["10000000000000000000000001"])),
        ("'glad'::mood", json!("glad")),
        ("pg_sleep(0)", json!(null)),
    ];
    let mut calls =
        vec![statement("CREATE TYPE mood AS ENUM ('glad'); CREATE DOMAIN big AS numeric")];
    calls.extend(cases.iter().map(|(sql, _)| query(&format!("SELECT {sql} AS it;"))));
    let found = results(&database(), json!(calls)).await;
    for (index, (sql, value)) in cases.iter().enumerate() {
        assert_eq!(found[index + 1], json!([{ "it": value }]), "{sql}");
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn parameters_are_bound_and_stay_values() {
    let name = "x'); DROP TABLE \"Notes\"; --";
    let values = json!([7, name, "2024-02-29", 1.25, ["a\"\\,}", null], { "k": 1 }, null]);
    let insert = "INSERT INTO \"Notes\" VALUES ($1, $2, $3, $4, $5, $6, $7)";
    let columns = "id int, name text, day date, cost numeric, tags text[], more jsonb, done bool";
    let calls = json!([
        statement(&format!("CREATE TABLE \"Notes\" ({columns})")),
        ["postgres_statement", { "statement": insert, "params": values }],
        ["postgres_query", { "query": "SELECT * FROM \"Notes\" WHERE id = ANY($1)", "params": [["7"]] }],
        ["postgres_table_schema", { "table": "Notes" }],
        ["postgres_table_schema", { "table": "public.\"Notes\"" }],
        ["postgres_table_schema", { "table": "no such" }],
        ["postgres_query", { "query": "SELECT $1::jsonb AS a, $2::jsonb AS b", "params": ["hi", "[1]"] }],
    ]);
    let found = results(&database(), calls).await;
    assert_eq!(found[1], json!({ "success": true }));
    assert_eq!(json!(found[2][0].as_object().unwrap().values().collect::<Vec<_>>()), values);
    assert_eq!(found[3]["Columns"][0], json!({ "column_name": "id", "data_type": "integer" }));
    assert_eq!(found[3], found[4]);
    assert_failed(&found[5], "there is no table `no such`");
    assert_eq!(found[6], json!([{ "a": "hi", "b": [1] }]));
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_fault_is_named_and_spoils_no_later_call() {
    let calls = json!([
        query("SELECT nme FROM (SELECT 1 AS name) t"),
        query("SELECT 1 AS id, 2 AS id"),
        query("SELECT $1::int"),
        query("SELECT repeat('x', 1000000) FROM generate_series(1, 1000000)"),
        statement("BEGIN; CREATE TABLE lost ()"),
        query("SELECT to_regclass('lost') AS lost"),
        query("SELECT n::numeric FROM generate_series(1, 2500) n"),
    ]);
    let found = results(&database(), calls).await;
    assert_failed(&found[0], "Perhaps you meant to reference the column \"t.name\"");
    assert_failed(&found[1], "two columns are called `id`");
    assert_failed(&found[2], "expected 1 parameters but got 0");
    assert_failed(&found[3], "limit of 32 MiB");
    assert_failed(&found[4], "left a transaction open");
    assert_eq!(found[5], json!([{ "lost": null }]));
    assert_eq!(found[6], (1..=2500).map(|n| json!({ "n": n })).collect::<Value>());
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_query_that_times_out_is_cancelled() {
    let folder = database();
    let mut sleep = calling(&folder, &json!([query("SELECT pg_sleep(300)")]));
    sleep.args(["--timeout", "3s"]).finish().await.fails(1).says("timed out");
    let sleepers =
        query("SELECT query FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND query ~ '300'");
    // The server acts on a cancellation in its own time.
    let ended = async { while results(&folder, json!([sleepers])).await != json!([[]]) {} };
    tokio::time::timeout(Duration::from_secs(60), ended).await.expect("the query still runs");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn sslmode_means_what_it_does_to_libpq() {
    let (url, certificate) = (service("FML_TEST_POSTGRES"), service("FML_TEST_POSTGRES_CERT"));
    let by_name = url.replace("127.0.0.1", "localhost");
    for (url, expected) in [
        (format!("{url}?sslmode=disable"), Ok(false)),
        (url.clone(), Ok(true)),
        (format!("{url}?sslmode=require&application_name=test"), Ok(true)),
        (format!("{url}?sslmode=verify-ca&sslrootcert={certificate}"), Ok(true)),
        (format!("{by_name}?sslmode=verify-full&sslrootcert={certificate}"), Ok(true)),
        (format!("{url}?sslmode=verify-full&sslrootcert={certificate}"), Err("not valid for name")),
        (format!("{by_name}?sslmode=verify-full"), Err("invalid peer certificate")),
        (url.replace('@', "x@"), Err("password authentication failed")),
    ] {
        let calls = json!([query("SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()")]);
        let outcome = calling(&database_at(&url), &calls).finish().await;
        match expected {
            Ok(ssl) => assert_eq!(outcome.json()["results"][0], json!([{ "ssl": ssl }]), "{url}"),
            Err(message) => _ = outcome.fails(1).says(message),
        }
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn tls_settings_also_come_from_variables() {
    let url = service("FML_TEST_POSTGRES").replace("127.0.0.1", "localhost");
    let (folder, calls) = (database_at(&url), json!([query("SELECT 1 AS one")]));
    let strict = "PGSSLMODE=verify-full\n";
    folder.write(".env", strict);
    calling(&folder, &calls).finish().await.fails(1).says("invalid peer certificate");
    for name in ["PGSSLROOTCERT", "SSL_CERT_FILE"] {
        folder.write(".env", format!("{strict}{name}={}", service("FML_TEST_POSTGRES_CERT")));
        assert_eq!(results(&folder, calls.clone()).await, json!([[{ "one": 1 }]]), "{name}");
    }
}

#[tokio::test]
#[ignore = "needs PgBouncer"]
async fn a_version_1_certificate_encrypts_but_cannot_be_verified() {
    let (calls, issuer) = (json!([query("SELECT 1 AS one")]), service("FML_TEST_POSTGRES_CERT"));
    for url in ["FML_TEST_POSTGRES_V1_TLS12", "FML_TEST_POSTGRES_V1_TLS13"].map(service) {
        for mode in ["prefer", "require"] {
            let found =
                results(&database_at(&format!("{url}?sslmode={mode}")), calls.clone()).await;
            assert_eq!(found, json!([[{ "one": 1 }]]), "{mode}");
        }
        let folder = database_at(&format!("{url}?sslmode=verify-ca&sslrootcert={issuer}"));
        calling(&folder, &calls).finish().await.fails(1).says("version 1").says("subjectAltName");
    }
}

#[tokio::test]
#[ignore = "needs PgBouncer"]
async fn prefer_goes_without_tls_where_that_cannot_be_agreed() {
    let (url, calls) = (service("FML_TEST_POSTGRES_OLD_TLS"), json!([query("SELECT 1 AS one")]));
    assert_eq!(results(&database_at(&url), calls.clone()).await, json!([[{ "one": 1 }]]));
    let required = database_at(&format!("{url}?sslmode=require"));
    calling(&required, &calls).finish().await.fails(1).says("TLS");
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn processes_side_by_side_meet_new_types_and_leave_no_statement_behind() {
    let folder = database();
    let types = "CREATE TYPE hue AS ENUM ('red'); CREATE TYPE size AS ENUM ('big'); \
                 CREATE TYPE pair AS (a int, b hue); CREATE TYPE nest AS (p pair)";
    results(&folder, json!([statement(types)])).await;
    let calls = json!([
        query("SELECT 'red'::hue AS it"),
        ["postgres_query", { "query": "SELECT $1::size[] AS it", "params": [["big"]] }],
        query("SELECT (1, 'red')::pair AS it"),
        query("SELECT ROW((1, 'red'))::nest AS it"),
        query("SELECT count(*) AS it FROM pg_prepared_statements"),
        statement("VACUUM pg_am"),
    ]);
    let pair = json!({ "a": 1, "b": "red" });
    let rows = [json!("red"), json!(["big"]), pair.clone(), json!({ "p": pair }), json!(0)];
    let mut expected = Vec::from(rows.map(|it| json!([{ "it": it }])));
    expected.push(json!({ "success": true }));
    for found in join_all((0..12).map(|_| results(&folder, calls.clone()))).await {
        assert_eq!(found, json!(expected));
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_model_is_told_of_its_own_mistake_but_not_of_a_lost_connection() {
    let (folder, model) = (database(), relay().await);
    let ask = |sql| asking(&folder, &model, "db_postgres_query", json!({ "query": sql }));
    let lost = ask("SELECT pg_terminate_backend(pg_backend_pid())").finish().await;
    lost.fails(1).says("terminating connection");
    assert_eq!(model.count(), 1);
    ask("SELECT nothing").finish().await.exits(0);
    assert!(model.requests()[2].results[0].is_error);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn health_follows_the_database_and_calls_wait_for_it() {
    let url = service("FML_TEST_POSTGRES");
    let address = url.split(['@', '/']).nth(3).unwrap();
    let (gate, model) = (Gate::before(address).await, relay().await);
    let folder = database_at(&url.replace(address, &gate.address));
    let served = Served::start(plan(&folder, "tools/asks_db").envs(model.env())).await;
    gate.shut();
    assert_eq!(served.await_health(503).await["down"], json!(["db"]));
    let reopen = async {
        model.wait_for(|all| all.len() == 1).await;
        tokio::time::sleep(Duration::from_millis(300)).await;
        gate.open();
    };
    let call = json!(["db_postgres_query", { "query": "SELECT 1" }]);
    assert_eq!(tokio::join!(served.run(call), reopen).0, 200);
    assert!(!model.requests()[1].results[0].is_error);
    served.await_health(200).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn the_example_shows_its_model_the_columns_and_runs_its_query() {
    let folder = database();
    let create = "CREATE TABLE orders (total int); INSERT INTO orders VALUES (40), (2)";
    results(&folder, json!([statement(create)])).await;
    let sum = ToolCall::new("db_postgres_query", r#"{"query": "SELECT sum(total) FROM orders"}"#);
    let answer = Response::text(r#"{"answer": "42", "sql": "SELECT sum(total) FROM orders"}"#);
    let replies = vec![Response::calls([sum]), Response::text("42"), answer];
    let (builder, requests) = scripted(&folder, replies);
    let params = ask_database::Params::new("How much was sold?");
    let output = ask_database::run(&builder.build().unwrap(), params).await.unwrap();
    assert_eq!(output.answer.answer, "42");
    let seen = json!(requests.lock().unwrap()[1].messages).to_string();
    assert!(seen.contains("total") && seen.contains(r#"[{\"sum\":42}]"#), "{seen}");
}
