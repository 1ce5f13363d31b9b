//! A query's rows as JSON.
//!
//! Rows arrive in each type's binary form. The plainest types are read here. The values of any
//! other go back to the server, a column at a time, for its own `to_json`: that serves every type,
//! those of extensions too, and leaves the user's SQL as it was written.

use std::collections::HashSet;
use std::pin::pin;

use bytes::BytesMut;
use futures_util::TryStreamExt;
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use tokio_postgres::types::{FromSql, IsNull, Kind, ToSql, Type, to_sql_checked};
use tokio_postgres::{Client, Row};

use super::pool::Session;
use crate::tool::function::Failure;
use crate::tool::{MAX_RESULT_BYTES, json, too_large};

/// How many values go back to the server in one request.
const BATCH: usize = 1000;
/// The server does not take these, or not all their values, in binary form.
const CANNOT_GO_BACK: [Type; 5] =
    [Type::ACLITEM, Type::ACLITEM_ARRAY, Type::ANYARRAY, Type::PG_NODE_TREE, Type::TSQUERY];

pub(super) async fn query(
    session: &mut Session,
    sql: &str,
    params: Vec<Value>,
) -> Result<Vec<Value>, Failure> {
    let (description, client) = (session.describe(sql).await?, &session.client);
    check(&description.columns)?;
    let mut stream = pin!(client.query_typed_raw(sql, description.bind(params)?).await?);
    let names: usize = description.columns.iter().map(|(name, _)| name.len()).sum();
    let (mut rows, mut size) = (Vec::new(), 0);
    while let Some(row) = stream.try_next().await? {
        size += 1 + names + row.raw_size_bytes();
        if size > MAX_RESULT_BYTES {
            return Err(format!("{}; add a LIMIT", too_large("its result")).into());
        }
        rows.push(row);
    }
    let mut objects = vec![Map::new(); rows.len()];
    for (index, column) in rows.first().map_or(&[][..], Row::columns).iter().enumerate() {
        let values = values(client, &rows, index, column.type_()).await?;
        for (object, value) in objects.iter_mut().zip(values) {
            object.insert(column.name().to_owned(), value);
        }
    }
    Ok(objects.into_iter().map(Value::Object).collect())
}

/// Before the query runs, since it may change something.
fn check(columns: &[(String, Type)]) -> Result<(), String> {
    let mut names = HashSet::new();
    for (name, of) in columns {
        if !names.insert(name) {
            return Err(format!("two columns are called `{name}`; rename one with AS"));
        }
        if [Type::RECORD, Type::RECORD_ARRAY].contains(of) {
            return Err(format!("the column `{name}` is a record; put to_json(…) around it"));
        }
        if CANNOT_GO_BACK.contains(of) {
            return Err(format!("the column `{name}` is of an internal type; cast it with ::text"));
        }
    }
    Ok(())
}

async fn values(
    client: &Client,
    rows: &[Row],
    index: usize,
    of: &Type,
) -> Result<Vec<Value>, Failure> {
    let cells = rows.iter().map(|row| row.try_get::<_, Option<Binary>>(index));
    let cells = cells.collect::<Result<Vec<_>, _>>()?;
    let Some(read) = reader(of) else { return converted(client, &cells, of).await };
    cells.iter().map(|cell| cell.as_ref().map_or(Ok(Value::Null), |it| read(of, it.0))).collect()
}

type Reader = fn(&Type, &[u8]) -> Result<Value, Failure>;

fn reader(of: &Type) -> Option<Reader> {
    fn read<'a, T: FromSql<'a> + Into<Value>>(of: &Type, raw: &'a [u8]) -> Result<Value, Failure> {
        T::from_sql(of, raw).map(Into::into)
    }
    Some(match *of {
        Type::BOOL => |of, raw| read::<bool>(of, raw),
        Type::INT2 => |of, raw| read::<i16>(of, raw),
        Type::INT4 => |of, raw| read::<i32>(of, raw),
        Type::INT8 => |of, raw| read::<i64>(of, raw),
        Type::VOID => |_, _| Ok(Value::Null),
        Type::TEXT | Type::VARCHAR | Type::BPCHAR | Type::NAME => |of, raw| read::<&str>(of, raw),
        _ => return None,
    })
}

async fn converted(
    client: &Client,
    cells: &[Option<Binary<'_>>],
    of: &Type,
) -> Result<Vec<Value>, Failure> {
    let mut values = Vec::with_capacity(cells.len());
    for batch in cells.chunks(BATCH) {
        let calls: Vec<_> = (1..=batch.len()).map(|number| format!("to_json(${number})")).collect();
        let sql = format!("SELECT array_to_json(ARRAY[{}])::text", calls.join(","));
        let params: Vec<(&(dyn ToSql + Sync), _)> =
            batch.iter().map(|cell| (cell as _, of.clone())).collect();
        let row = client.query_typed_one(&sql, &params).await?;
        for text in serde_json::from_str::<Vec<&RawValue>>(row.try_get(0)?)? {
            values.push(parse(text.get(), of)?);
        }
    }
    Ok(values)
}

fn parse(json: &str, of: &Type) -> serde_json::Result<Value> {
    match is_numeric(of) {
        true if json.starts_with('[') => {
            let items: Vec<&RawValue> = serde_json::from_str(json)?;
            items.into_iter().map(|item| parse(item.get(), of)).collect()
        }
        true if is_rounded(json) => Ok(Value::from(json)),
        _ => json::parse(json),
    }
}

fn is_numeric(of: &Type) -> bool {
    match of.kind() {
        Kind::Array(inner) | Kind::Domain(inner) => is_numeric(inner),
        _ => *of == Type::NUMERIC,
    }
}

/// Whether this is a decimal too large for a float to keep to the cent, such as a long id. Mere
/// length is no sign of that: any average or quotient has 16 digits or more.
fn is_rounded(json: &str) -> bool {
    const KEPT_TO_THE_CENT: f64 = 1e13;
    let digits = match json.contains('.') {
        true => json.trim_end_matches('0').trim_end_matches('.'),
        false => json,
    };
    let loses = |float: f64| float.abs() >= KEPT_TO_THE_CENT && float.to_string() != digits;
    json.parse::<i64>().is_err() && json.parse().is_ok_and(loses)
}

/// A value of any type, as the server sent it.
#[derive(Debug)]
struct Binary<'a>(&'a [u8]);

impl<'a> FromSql<'a> for Binary<'a> {
    fn from_sql(_: &Type, raw: &'a [u8]) -> Result<Self, Failure> {
        Ok(Self(raw))
    }

    fn accepts(_: &Type) -> bool {
        true
    }
}

impl ToSql for Binary<'_> {
    fn to_sql(&self, _: &Type, out: &mut BytesMut) -> Result<IsNull, Failure> {
        out.extend_from_slice(self.0);
        Ok(IsNull::No)
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}
