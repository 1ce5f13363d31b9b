//! The files that flags name for reading.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use serde_json::{Map, Value};

use crate::error::{Error, Result};
use crate::resource::text;
use crate::value::parse_json;

/// The largest file of parameters or given outputs, and the longest line of a batch.
pub(super) const MAX_BYTES: u64 = 256 << 20;

pub(super) fn is_standard(path: &Path) -> bool {
    path == Path::new("-")
}

/// The file, or stdin for `-`.
pub(super) fn open(flag: &str, path: &Path) -> Result<Box<dyn Read + Send>> {
    if is_standard(path) {
        return Ok(Box::new(io::stdin()));
    }
    match File::open(path) {
        Ok(_) if path.is_dir() => Err(fault(flag, path, "is a folder")),
        Ok(file) => Ok(Box::new(file)),
        Err(error) => Err(fault(flag, path, &format!("cannot be read: {error}"))),
    }
}

/// The JSON object in a file.
pub(super) fn object(flag: &str, path: &Path) -> Result<Map<String, Value>> {
    let mut bytes = Vec::new();
    let read = open(flag, path)?.take(MAX_BYTES + 1).read_to_end(&mut bytes);
    read.map_err(|error| fault(flag, path, &format!("cannot be read: {error}")))?;
    parse_object(bytes).map_err(|why| fault(flag, path, &why))
}

/// The object, or what is wrong. No part of the text is quoted, since it may hold a secret.
pub(super) fn parse_object(bytes: Vec<u8>) -> Result<Map<String, Value>, String> {
    if bytes.len() as u64 > MAX_BYTES {
        return Err(format!("is larger than the limit of {} MiB", MAX_BYTES >> 20));
    }
    let text = text(bytes).map_err(|error| format!("cannot be read: {error}"))?;
    match parse_json(&text) {
        Ok(Value::Object(fields)) => Ok(fields),
        Ok(_) => Err("must hold a JSON object, as in {\"name\": \"value\"}".to_owned()),
        Err(_) if text.trim().is_empty() => Err("is empty, and must hold a JSON object".to_owned()),
        Err(error) => Err(format!("is not JSON: {error}")),
    }
}

fn fault(flag: &str, path: &Path, complaint: &str) -> Error {
    let name = if is_standard(path) { "stdin".into() } else { path.to_string_lossy() };
    Error::configuration(format!("{flag}: {name} {complaint}"))
}
