//! JSON values as bind parameters.

use bytes::BytesMut;
use serde::de::IgnoredAny;
use serde_json::{Value, from_str};
use tokio_postgres::types::{Format, IsNull, Kind, ToSql, Type, to_sql_checked};

use crate::tool::function::Failure;

/// Goes as text, which the server reads as whatever type the SQL calls for.
#[derive(Debug)]
pub(super) struct Parameter(pub(super) Value);

impl ToSql for Parameter {
    fn to_sql(&self, of: &Type, out: &mut BytesMut) -> Result<IsNull, Failure> {
        if self.0.is_null() {
            return Ok(IsNull::Yes);
        }
        out.extend_from_slice(text(&self.0, of).as_bytes());
        Ok(IsNull::No)
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    fn encode_format(&self, _: &Type) -> Format {
        Format::Text
    }

    to_sql_checked!();
}

fn text(value: &Value, of: &Type) -> String {
    match (value, of.kind()) {
        (_, Kind::Domain(base)) => text(value, base),
        (Value::String(text), _) if is_json(of) && from_str::<IgnoredAny>(text).is_err() => {
            value.to_string()
        }
        (Value::String(text), _) => text.clone(),
        (Value::Array(items), Kind::Array(member)) => array(items, member),
        // Without the `.0` that an integer column would refuse.
        (Value::Number(number), _) if number.is_f64() => {
            number.as_f64().unwrap_or_default().to_string()
        }
        _ => value.to_string(),
    }
}

fn array(items: &[Value], member: &Type) -> String {
    let item = |item: &Value| match item {
        Value::Null => "NULL".to_owned(),
        Value::Array(row) if !is_json(member) => array(row, member),
        _ => format!("\"{}\"", text(item, member).replace('\\', "\\\\").replace('"', "\\\"")),
    };
    format!("{{{}}}", items.iter().map(item).collect::<Vec<_>>().join(","))
}

fn is_json(of: &Type) -> bool {
    [Type::JSON, Type::JSONB].contains(of)
}
