//! The few of the protocol's structures that are more than passed on. The rest are written as JSON
//! where they are made, since a crate of them all takes longer to compile than the rest of the server.

use lsp_server::ErrorCode;
use serde_json::{Value, json};

/// Why a request has no result.
pub type RequestError = (ErrorCode, String);
pub type Reply = Result<Value, RequestError>;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Position {
    pub line: u32,
    pub character: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Range {
    pub start: Position,
    pub end: Position,
}

pub struct Location {
    pub uri: String,
    pub range: Range,
}

impl Position {
    pub fn read(json: &Value) -> Result<Self, RequestError> {
        let number = |name| json[name].as_u64().and_then(|it| it.try_into().ok());
        let (line, character) = required(number("line").zip(number("character")), "position")?;
        Ok(Self { line, character })
    }

    fn to_json(self) -> Value {
        json!({ "line": self.line, "character": self.character })
    }
}

impl Range {
    pub fn to_json(self) -> Value {
        json!({ "start": self.start.to_json(), "end": self.end.to_json() })
    }

    /// The edit that puts `text` here.
    pub fn replaced_by(self, text: &str) -> Value {
        json!({ "range": self.to_json(), "newText": text })
    }
}

impl Location {
    pub fn into_json(self) -> Value {
        json!({ "uri": self.uri, "range": self.range.to_json() })
    }
}

pub fn required<T>(parameter: Option<T>, name: &str) -> Result<T, RequestError> {
    parameter.ok_or_else(|| (ErrorCode::InvalidParams, format!("`{name}` is missing or malformed")))
}
