//! Numbers, JSON and typed defaults as Rust expressions.

use proc_macro2::{Literal, TokenStream};
use quote::{ToTokens, quote};
use serde_json::Value;

use super::Context;
use crate::typed::{Type, TypeId};

/// With a suffix only where Rust's default of `i32` would not hold it.
pub(super) fn int(number: i64) -> TokenStream {
    match i32::try_from(number) {
        Ok(_) => Literal::i64_unsuffixed(number).into_token_stream(),
        Err(_) => Literal::i64_suffixed(number).into_token_stream(),
    }
}

pub(super) fn float(number: f64) -> TokenStream {
    match number {
        _ if number.is_finite() => Literal::f64_unsuffixed(number).into_token_stream(),
        _ if number.is_nan() => quote!(f64::NAN),
        _ if number > 0.0 => quote!(f64::INFINITY),
        _ => quote!(f64::NEG_INFINITY),
    }
}

pub(super) fn count(number: usize) -> Literal {
    Literal::usize_unsuffixed(number)
}

/// A literal for a scalar, and otherwise an `fml::Any`.
pub(super) fn json(value: &Value) -> TokenStream {
    match value {
        Value::Bool(truth) => quote!(#truth),
        Value::String(text) => quote!(#text),
        Value::Number(number) => match (number.as_i64(), number.as_u64()) {
            (Some(number), _) => int(number),
            (_, Some(number)) => quote!(#number),
            _ => float(number.as_f64().unwrap_or_default()),
        },
        _ => any(value),
    }
}

/// An `fml::Any`. `json!` would pass rustc's recursion limit on a list of a hundred.
pub(super) fn any(value: &Value) -> TokenStream {
    match value {
        Value::Null => quote!(fml::Any::Null),
        Value::Array(elements) => {
            let elements = elements.iter().map(any);
            quote!(fml::Any::Array([#(#elements),*].into()))
        }
        Value::Object(fields) if fields.is_empty() => quote!(fml::Any::Object(Default::default())),
        Value::Object(fields) => {
            let (keys, values) = (fields.keys(), fields.values().map(any));
            quote!(fml::Any::from_iter([#((#keys, #values)),*]))
        }
        _ => {
            let scalar = json(value);
            quote!(fml::Any::from(#scalar))
        }
    }
}

impl Context<'_> {
    /// A value that is known to fit the type, as a value of its Rust type.
    pub(super) fn constant(&self, value: &Value, ty: &Type) -> TokenStream {
        match (ty, value) {
            (Type::Optional(_), Value::Null) => quote!(None),
            (Type::Optional(present), _) => {
                let value = self.constant(value, present);
                quote!(Some(#value))
            }
            (Type::Bool, _) => json(value),
            (Type::Int, _) => {
                int(value.as_i64().unwrap_or_else(|| value.as_f64().unwrap_or_default() as i64))
            }
            (Type::Float, _) => float(value.as_f64().unwrap_or_default()),
            (Type::String, Value::String(text)) => quote!(#text.into()),
            (Type::Enum(id), Value::String(text)) => self.member(*id, text).into_token_stream(),
            (Type::List(element), Value::Array(elements)) => {
                let elements = elements.iter().map(|it| self.constant(it, element));
                quote!(Vec::from([#(#elements),*]))
            }
            (Type::Union(id, members), _) => {
                let word = self.types[*id].tag.as_ref().and_then(|(tag, _)| value[tag].as_str());
                let member = members.iter().find(|&&member| self.types.tag_of(*id, member) == word);
                let Some(&member) = member else { return any(value) };
                let (variant, value) =
                    (self.variant(*id, member), self.constant(value, &Type::Struct(member)));
                quote!(#variant(#value))
            }
            (Type::Struct(id), _) => {
                let (name, fields) = (self.type_path(TypeId::Struct(*id)), self.fields(*id));
                let values = self.types[*id].fields.iter().map(|field| {
                    let given = &value[&field.name];
                    let constant = self.constant(given, &field.ty);
                    match field.recursive && !given.is_null() {
                        true if field.ty.is_optional() => quote!(#constant.map(Box::new)),
                        true => quote!(Box::new(#constant)),
                        false => constant,
                    }
                });
                quote!(#name { #(#fields: #values),* })
            }
            _ => any(value),
        }
    }
}
