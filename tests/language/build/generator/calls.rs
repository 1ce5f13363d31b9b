//! Calls, whose results are `any` or are typed in one of the three ways.

use serde_json::{Map, Value, json};

use super::Generator;
use super::types::Type;

/// What the calls so far need besides their own lines.
#[derive(Default)]
pub(super) struct Tools {
    pub blocks: String,
    /// Every tool, as a lock has it. `None` in a plan with no lock.
    pub locked: Option<Map<String, Value>>,
}

impl Tools {
    pub fn lock(&self) -> Option<Value> {
        let tools = self.locked.as_ref()?;
        Some(json!({ "version": 1, "collections": {}, "mcpServers": { "server": tools } }))
    }
}

impl Generator {
    /// A call of a tool that no other names, the type of its result, and whether that may be null.
    pub(super) fn call(&mut self, tool: &str, destination: &str) -> (String, Type, bool) {
        let (value, text) = (self.any_expression(2), json!(self.template(1) + "."));
        let mut body = format!("a = $({value}), \"b c\" = [{{ k: {text} }}]\n");
        let texts =
            json!({ "type": "array", "items": { "properties": { "k": { "type": "string" } } } });
        let mut locked = json!({ "arguments": { "properties": { "a": {}, "b c": texts } } });
        let (mut ty, mut is_nullable) = (self.ty(2, self.components.len()), self.one_in(4));
        let schema = format!("schema{} {}\n", if is_nullable { "?" } else { "" }, self.spell(&ty));
        match self.rng.usize(..4) {
            0 => body += &schema,
            1 => {
                let arguments =
                    self.pick(&["", "arguments { a: any, \"b c\"?: { k: string }[] }\n"]);
                let (text, name) = (self.text(), json!(tool));
                self.tools.blocks += &format!("# {text}\ntool({name}) {{\n{arguments}{schema}}}\n");
            }
            2 if self.tools.locked.is_some() => {
                // A lock has no components.
                let components = std::mem::take(&mut self.components);
                (ty, is_nullable) = (self.object(2, 0), false);
                self.components = components;
                locked["result"] = json_schema(&ty);
            }
            _ => (ty, is_nullable) = (Type::Any, true),
        }
        self.tools
            .locked
            .iter_mut()
            .for_each(|tools| drop(tools.insert(tool.into(), locked.clone())));
        let mut head = json!(tool).to_string();
        if self.one_in(3) {
            head += &format!(", approve={}", json!(self.expression(&Type::Bool, 2)));
            is_nullable = true;
        }
        if self.one_in(4) {
            head += &format!(", once={}", json!(self.expression(&Type::String, 1)));
        }
        (format!("call({head}) {destination} {{ {body}}}"), ty, is_nullable)
    }
}

fn json_schema(ty: &Type) -> Value {
    match ty {
        Type::String => json!({ "type": "string" }),
        Type::Int => json!({ "type": "integer" }),
        Type::Float => json!({ "type": "number" }),
        Type::Bool => json!({ "type": "boolean" }),
        Type::Enum(members) => json!({ "enum": members }),
        Type::List(element) => json!({ "type": "array", "items": json_schema(element) }),
        Type::Object(fields) => {
            let properties: Value =
                fields.iter().map(|it| (it.name.clone(), json_schema(&it.ty))).collect();
            let required: Vec<_> =
                fields.iter().filter(|it| !it.optional).map(|it| &it.name).collect();
            json!({ "type": "object", "properties": properties, "required": required })
        }
        Type::Any | Type::Component(_) | Type::Union(_) => json!({}),
    }
}
