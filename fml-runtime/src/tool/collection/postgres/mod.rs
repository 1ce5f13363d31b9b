//! The `postgres` collection.

mod address;
mod parameter;
mod pool;
mod rows;
mod trust;

use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio_postgres::{Client, Error};

use self::address::Address;
use self::parameter::Parameter;
use self::pool::Pool;
use crate::tool::config::Entry;
use crate::tool::error::with_causes;
use crate::tool::function::Failure;
use crate::tool::source::{Connection, SourceId};
use crate::tool::{Function, ToolError};

/// A table's columns. Its name is tried letter for letter, then as SQL reads it.
const COLUMNS: &str = "
    SELECT attname::text AS column_name, format_type(atttypid, NULL) AS data_type
    FROM pg_attribute
    WHERE attnum > 0 AND NOT attisdropped AND attrelid = coalesce(
        to_regclass(quote_ident($1)), CASE WHEN $1 !~ '\\s' OR $1 ~ '\"' THEN to_regclass($1) END)
    ORDER BY attnum";

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Query {
    /// One SQL query, with $1, $2… where values go.
    query: String,
    /// The values of $1, $2…
    #[serde(default)]
    params: Option<Vec<Value>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Statement {
    /// SQL, with $1, $2… where values go.
    statement: String,
    /// The values of $1, $2…
    #[serde(default)]
    params: Option<Vec<Value>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Table {
    /// The name of a table or view, which may start with its schema's.
    table: String,
}

/// Opens one connection now, so that a wrong address is found before any model request.
pub(super) async fn connect(
    id: &SourceId,
    params: &Entry<'_>,
    patience: Duration,
) -> Result<Connection, ToolError> {
    let pool = Pool::open(Address::read(params)?, patience).await.map_err(|cause| {
        ToolError::configuration(params.secrets.hide(&format!("cannot reach {id}: {cause}")))
            .with_hint("check its `postgres_url`, and that the server is running")
    })?;
    let pool = Arc::new(pool);
    let functions = vec![
        function::<Query>(&pool, "postgres_query", "Runs a PostgreSQL query and gives its rows."),
        function::<Statement>(&pool, "postgres_statement", "Runs SQL that gives no rows."),
        function::<Table>(&pool, "postgres_table_schema", "Gives the columns of a table.")
            .repeatable(|_| true),
    ];
    Ok(Connection { functions, link: Some(pool) })
}

/// The arguments of a function, and what it does with them.
trait Work: DeserializeOwned + JsonSchema + Send + 'static {
    fn run(self, client: &Client) -> impl Future<Output = Result<Value, Failure>> + Send;
}

fn function<W: Work>(pool: &Arc<Pool>, name: &str, description: &str) -> Function {
    let pool = Arc::clone(pool);
    Function::new(name, description, move |work: W| {
        let pool = Arc::clone(&pool);
        async move {
            let result = pool.run(work).await;
            result.map_err(|it| {
                it.downcast::<Error>().map_or_else(|it| it, |it| describe(&it).into())
            })
        }
    })
}

impl Work for Query {
    async fn run(self, client: &Client) -> Result<Value, Failure> {
        rows::query(client, &self.query, self.params.unwrap_or_default()).await.map(Value::Array)
    }
}

impl Work for Statement {
    async fn run(self, client: &Client) -> Result<Value, Failure> {
        match self.params.filter(|params| !params.is_empty()) {
            // Only without parameters does the server take several statements.
            None => client.batch_execute(&self.statement).await?,
            Some(params) => {
                client.execute_raw(&self.statement, params.into_iter().map(Parameter)).await?;
            }
        }
        Ok(json!({ "success": true }))
    }
}

impl Work for Table {
    async fn run(self, client: &Client) -> Result<Value, Failure> {
        let columns = rows::query(client, COLUMNS, vec![json!(self.table)]).await?;
        if columns.is_empty() {
            return Err(format!("there is no table `{}`", self.table).into());
        }
        Ok(json!({ "Columns": columns }))
    }
}

/// The server's own words, which include its detail and hint.
fn describe(error: &Error) -> String {
    error.as_db_error().map_or_else(|| with_causes(error), ToString::to_string)
}
