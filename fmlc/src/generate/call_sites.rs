//! What each call sends and expects, which the runtime checks against the live tools at the start.

use proc_macro2::{Literal, TokenStream};
use quote::quote;
use serde_json::{Map, Value, json};

use super::outline::Fields;
use super::{Context, constants};
use crate::typed::{Destination, Expr, Kind, ToolCall, Type};

impl Context<'_> {
    pub(super) fn call_sites(&self) -> impl Iterator<Item = TokenStream> {
        let calls = self.plan.calls().filter(|(_, call)| call.is_tool());
        calls.map(|(session, call)| self.call_site(session, call))
    }

    fn call_site(&self, number: Option<usize>, call: &ToolCall) -> TokenStream {
        let session = number.map(|number| &self.plan.sessions[number]);
        let result = call.result_type.as_ref();
        Fields::named("tool", &call.name)
            .option("session", number.map(constants::count))
            .with("line", Some(Literal::usize_unsuffixed(self.line(call.span))))
            .flag(
                "conditional",
                call.approve.is_some()
                    || session.is_some_and(|it| it.skippable || it.fan_out.is_some()),
            )
            .option("output", call.kept.as_ref().and_then(Destination::as_output))
            .with(
                "arguments",
                Some(schema_of_value(&call.arguments, call.has_typed_arguments).to_string()),
            )
            .flag("typed_arguments", call.has_typed_arguments)
            .option("result", result.map(|it| self.schema_function(&it.ty, &it.keywords)))
            .flag("locked_result", result.is_some_and(|it| it.is_locked))
            .flag("approve", call.approve.is_some())
            .flag("once", call.once.is_some())
            .of(quote!(CallSite))
    }
}

/// A JSON Schema of what the expression gives: its literals and keys, and if asked the types of the rest.
fn schema_of_value(value: &Expr, with_types: bool) -> Value {
    match &value.kind {
        Kind::Object(fields) => {
            let fields =
                fields.iter().map(|(key, value)| (key.clone(), schema_of_value(value, with_types)));
            json!({ "properties": fields.collect::<Map<_, _>>() })
        }
        Kind::List(items) if value.constant().is_none() => {
            json!({ "prefixItems": items.iter().map(|it| schema_of_value(it, with_types)).collect::<Value>() })
        }
        _ => match value.constant() {
            Some(constant) => json!({ "const": constant }),
            None if with_types => schema_of_type(&value.ty),
            None => json!({}),
        },
    }
}

fn schema_of_type(ty: &Type) -> Value {
    match ty.non_null() {
        Type::Bool => json!({ "type": "boolean" }),
        Type::Int => json!({ "type": "integer" }),
        Type::Float => json!({ "type": "number" }),
        Type::String | Type::Enum(_) => json!({ "type": "string" }),
        Type::List(element) => json!({ "type": "array", "items": schema_of_type(element) }),
        object if object.is_object() => json!({ "type": "object" }),
        _ => json!({}),
    }
}
