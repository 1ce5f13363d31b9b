//! Learning the types of a statement's parameters and columns, in a way that survives a pooler.
//!
//! Behind PgBouncer in transaction mode, each transaction may get another of the server's
//! connections, so a named statement must not outlive one. SQL is therefore prepared only to be
//! described, inside a transaction, and then run as the unnamed statement, in a single exchange.

use futures_util::future::try_join;
use serde_json::Value;
use tokio_postgres::types::Type;
use tokio_postgres::{Client, Error, SimpleQueryMessage};

use super::parameter::Parameter;

/// How to make again what this transaction has newly prepared, and how to drop all that it has. A
/// pooler that keeps track of statements gives them other names, and those are left to it.
const PREPARED: &str = r"
    SELECT
        string_agg(
            format('PREPARE %I(%s) AS %s;', name, array_to_string(parameter_types, ','), statement), ''
        ) FILTER (WHERE NOT from_sql),
        string_agg(format('DEALLOCATE %I;', name), '')
    FROM pg_prepared_statements WHERE prepare_time >= now() AND name ~ '^s\d+$'";

#[derive(Default)]
pub(super) struct Describer {
    /// tokio-postgres prepares statements to look up a type that is not built in, and expects them
    /// to last. They are dropped with each transaction, and this SQL brings them back in the next.
    lookups: String,
}

pub(super) struct Description {
    parameters: Vec<Type>,
    pub(super) columns: Vec<(String, Type)>,
}

impl Describer {
    /// After an error the transaction is still open, and the connection must be given up.
    pub(super) async fn describe(
        &mut self,
        client: &Client,
        sql: &str,
    ) -> Result<Description, Error> {
        let begin = format!("BEGIN; {}", self.lookups);
        let ((), statement) = try_join(client.batch_execute(&begin), client.prepare(sql)).await?;
        let parameters = statement.params().to_vec();
        let columns = statement.columns().iter();
        let columns: Vec<_> =
            columns.map(|it| (it.name().to_owned(), it.type_().clone())).collect();
        drop(statement);

        let mut types = parameters.iter().chain(columns.iter().map(|(_, of)| of));
        let mut end = String::new();
        if !self.lookups.is_empty() || types.any(|of| Type::from_oid(of.oid()).is_none()) {
            for message in client.simple_query(PREPARED).await? {
                if let SimpleQueryMessage::Row(row) = message {
                    self.lookups += row.try_get(0)?.unwrap_or_default();
                    end = row.try_get(1)?.unwrap_or_default().to_owned();
                }
            }
        }
        client.batch_execute(&(end + "COMMIT")).await?;
        Ok(Description { parameters, columns })
    }
}

impl Description {
    /// Each value with the type that the SQL calls for.
    pub(super) fn bind(&self, values: Vec<Value>) -> Result<Vec<(Parameter, Type)>, String> {
        let (expected, got) = (self.parameters.len(), values.len());
        if expected != got {
            return Err(format!("expected {expected} parameters but got {got}"));
        }
        Ok(values.into_iter().map(Parameter).zip(self.parameters.iter().cloned()).collect())
    }
}
