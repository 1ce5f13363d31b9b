//! The `postgres` collection.

mod cancel;
mod describe;
mod parameter;
mod pool;
mod rows;

use std::error::Error as _;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio_postgres::Error;
use tokio_postgres::error::Severity;
use tokio_postgres::types::ToSql;

use self::pool::{Pool, Session};
use crate::postgres::{Address, AddressError, explain};
use crate::tool::config::Entry;
use crate::tool::function::Failure;
use crate::tool::outage::Outage;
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
    max_wait: Duration,
) -> Result<Connection, ToolError> {
    let pool = Pool::open(address(params)?, max_wait).await.map_err(|cause| {
        ToolError::unreachable(params.secrets.hide(&format!("cannot reach {id}: {cause}")))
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

fn address(params: &Entry<'_>) -> Result<Address, ToolError> {
    const KEY: &str = "postgres_url";
    let written = params.text(KEY)?.ok_or_else(|| AddressError::of_form("must be given"));
    let address = written.and_then(|it| Address::parse(&it, params.env)).map_err(|complaint| {
        complaint.hint.into_iter().fold(params.fault(KEY, &complaint.text), ToolError::with_hint)
    })?;
    address.password().inspect(|password| params.secrets.add(password));
    Ok(address)
}

/// The arguments of a function, and what it does with them.
trait Work: DeserializeOwned + JsonSchema + Send + 'static {
    fn run(self, session: &mut Session) -> impl Future<Output = Result<Value, Failure>> + Send;
}

fn function<W: Work>(pool: &Arc<Pool>, name: &str, description: &str) -> Function {
    let pool = Arc::clone(pool);
    Function::new(name, description, move |work: W| {
        let pool = Arc::clone(&pool);
        async move {
            let result = pool.run(work).await;
            result.map_err(|it| it.downcast::<Error>().map_or_else(|it| it, |it| failure(&it)))
        }
    })
}

impl Work for Query {
    async fn run(self, session: &mut Session) -> Result<Value, Failure> {
        rows::query(session, &self.query, self.params.unwrap_or_default()).await.map(Value::Array)
    }
}

impl Work for Statement {
    async fn run(self, session: &mut Session) -> Result<Value, Failure> {
        match self.params.filter(|params| !params.is_empty()) {
            // Only without parameters does the server take several statements.
            None => session.client.batch_execute(&self.statement).await?,
            Some(params) => {
                let bound = session.describe(&self.statement).await?.bind(params)?;
                let params: Vec<(&(dyn ToSql + Sync), _)> =
                    bound.iter().map(|(value, of)| (value as _, of.clone())).collect();
                session.client.execute_typed(&self.statement, &params).await?;
            }
        }
        Ok(json!({ "success": true }))
    }
}

impl Work for Table {
    async fn run(self, session: &mut Session) -> Result<Value, Failure> {
        let columns = rows::query(session, COLUMNS, vec![json!(self.table)]).await?;
        if columns.is_empty() {
            return Err(format!("there is no table `{}`", self.table).into());
        }
        Ok(json!({ "Columns": columns }))
    }
}

/// An outage if the connection is to blame, and not the SQL.
fn failure(error: &Error) -> Failure {
    let is_outage = match error.as_db_error() {
        // A pooler's errors are of the class of connections, and name no routine of the server.
        Some(it) => {
            matches!(it.parsed_severity(), Some(Severity::Fatal | Severity::Panic))
                || it.code().code().starts_with("08") && it.routine().is_none()
        }
        None => error.is_closed() || error.source().is_some_and(|cause| cause.is::<io::Error>()),
    };
    if is_outage { Outage(explain(error)).into() } else { explain(error).into() }
}
