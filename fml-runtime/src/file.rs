//! A parameter of type `file`: a name, and bytes that are in memory or still on disk.
//!
//! As JSON it is `{"name", "data"}`. Inside a run `data` is a handle and not base64, so that a file
//! passes through expressions without being read. A handle finds only a file that this process holds
//! already, and so is of no use to whoever calls a served plan.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, Weak};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use serde_json::{Value as Any, json};

use crate::error::{Error, ErrorKind, Result};
use crate::lock;
use crate::resource::{Content, read_limited};
use crate::schema::without_null;
use crate::value::{Data, Record, Value};

/// What a handle starts with, and base64 cannot.
const HANDLE: char = '@';

static HELD: Mutex<BTreeMap<String, Weak<Source>>> = Mutex::new(BTreeMap::new());

/// A parameter of type `file`: UTF-8 text, a PDF, or a PNG, JPEG, GIF or WebP image, of up to
/// 32 MiB. It is cheap to clone, and as JSON is `{"name": …, "data": BASE64}`.
///
/// ```
/// let file = fml_runtime::File::new("uploads/notes.txt", "Call Ada.");
/// assert_eq!(file.name, "notes.txt");
/// ```
#[derive(Clone)]
pub struct File {
    /// With no folder.
    pub name: String,
    source: Arc<Source>,
}

struct Source {
    handle: String,
    place: Place,
}

enum Place {
    Memory(Vec<u8>),
    #[cfg_attr(not(feature = "cli"), allow(dead_code))]
    Disk(PathBuf),
}

impl File {
    /// A file of these bytes. Any folder in `name` is dropped, and nothing is read from disk.
    pub fn new(name: impl AsRef<str>, bytes: impl Into<Vec<u8>>) -> Self {
        Self::at(name.as_ref(), Place::Memory(bytes.into()))
    }

    /// One that is read each time that it is shown.
    #[cfg(feature = "cli")]
    pub(crate) fn on_disk(name: &str, path: PathBuf) -> Self {
        Self::at(name, Place::Disk(path))
    }

    fn at(name: &str, place: Place) -> Self {
        let (kind, bytes) = match &place {
            Place::Memory(bytes) => ("bytes", bytes.as_slice()),
            Place::Disk(path) => ("path", path.as_os_str().as_encoded_bytes()),
        };
        let digest = ring::digest::digest(&ring::digest::SHA256, bytes);
        let handle = format!("{HANDLE}{kind}:{}", BASE64_STANDARD.encode(digest));
        let mut held = lock(&HELD);
        let source = held.get(&handle).and_then(Weak::upgrade).unwrap_or_else(|| {
            let source = Arc::new(Source { handle: handle.clone(), place });
            held.insert(handle, Arc::downgrade(&source));
            source
        });
        Self { name: without_folder(name), source }
    }

    /// From its JSON form, or why that is none.
    pub(crate) fn from_json(json: &Any) -> Result<Self, &'static str> {
        let (Some(name), Some(data)) = (json["name"].as_str(), json["data"].as_str()) else {
            return Err("is not a file");
        };
        if data.starts_with(HANDLE)
            && let Some(source) = lock(&HELD).get(data).and_then(Weak::upgrade)
        {
            return Ok(Self { name: without_folder(name), source });
        }
        // The `base64` command breaks its output into lines.
        let data: Vec<_> = data.bytes().filter(|byte| !byte.is_ascii_whitespace()).collect();
        let bytes = BASE64_STANDARD.decode(data).map_err(|_| "has `data` that is not base64")?;
        Ok(Self::new(name, bytes))
    }

    /// Its JSON form inside a run, which is good for as long as this or a clone of it lives.
    pub(crate) fn handle(&self) -> Any {
        json!({ "name": self.name, "data": self.source.handle })
    }

    fn bytes(&self) -> std::io::Result<Cow<'_, [u8]>> {
        match &self.source.place {
            Place::Memory(bytes) => Ok(bytes.into()),
            Place::Disk(path) => read_limited(std::fs::File::open(path)?).map(Cow::from),
        }
    }

    fn content(&self) -> Result<Content, String> {
        let bytes = self.bytes().and_then(|bytes| match bytes {
            Cow::Borrowed(bytes) => read_limited(bytes),
            Cow::Owned(bytes) => Ok(bytes),
        });
        Content::of(&self.name, bytes.map_err(|error| error.to_string())?)
    }

    pub(crate) async fn load(&self) -> Result<Content> {
        let file = self.clone();
        let loaded = tokio::task::spawn_blocking(move || file.content()).await;
        loaded.unwrap_or_else(|error| Err(error.to_string())).map_err(|why| {
            Error::new(ErrorKind::Tool, format!("cannot read the file `{}`: {why}", self.name))
        })
    }
}

fn without_folder(name: &str) -> String {
    name.rsplit(['/', '\\']).next().unwrap_or_default().to_owned()
}

/// Whether this is the schema of a file.
pub(crate) fn is_file(root: &Any, schema: &Any) -> bool {
    without_null(root, schema)["properties"]["data"]["contentEncoding"] == "base64"
}

/// Whether it is that of a file, or of a list of them.
pub(crate) fn holds_files(root: &Any, schema: &Any) -> bool {
    is_file(root, schema) || is_file(root, &without_null(root, schema)["items"])
}

/// Says what is wrong with the uploads in a parameter's value. Files on disk have been checked.
pub(crate) fn check(value: &Any) -> Result<(), String> {
    for json in value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice) {
        let file = File::from_json(json)?;
        if let Place::Memory(_) = file.source.place {
            file.content()
                .map_err(|why| format!("has a file `{}` that cannot be read: {why}", file.name))?;
        }
    }
    Ok(())
}

/// Puts the bytes of the files in a parameter's value in place of their handles, for another process.
#[cfg(feature = "temporal")]
pub(crate) fn inline(value: &mut Any) -> Result<(), String> {
    match value {
        Any::Null => {}
        Any::Array(files) => files.iter_mut().try_for_each(inline)?,
        json => {
            let whole = serde_json::to_value(File::from_json(json)?);
            *json = whole.map_err(|error| format!("has a file that cannot be read: {error}"))?;
        }
    }
    Ok(())
}

impl Drop for Source {
    fn drop(&mut self) {
        let mut held = lock(&HELD);
        // An equal file may have taken its place already.
        if held.get(&self.handle).is_some_and(|it| it.strong_count() == 0) {
            held.remove(&self.handle);
        }
    }
}

impl PartialEq for File {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name && self.source.handle == other.source.handle
    }
}

impl fmt::Debug for File {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("File").field("name", &self.name).finish_non_exhaustive()
    }
}

impl Serialize for File {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let data = BASE64_STANDARD.encode(self.bytes().map_err(ser::Error::custom)?);
        serializer.collect_map([("name", &self.name), ("data", &data)])
    }
}

impl<'de> Deserialize<'de> for File {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let json = Any::deserialize(deserializer)?;
        Self::from_json(&json).map_err(|why| de::Error::custom(format!("the value {why}")))
    }
}

impl JsonSchema for File {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "File".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "type": "object",
            "properties": {
                "name": { "type": "string", "description": "The file's name, such as report.pdf" },
                "data": { "type": "string", "contentEncoding": "base64", "description": "Its bytes, in base64" },
            },
            "required": ["name", "data"],
        })
    }
}

#[doc(hidden)]
impl Record for File {
    fn keys(&self) -> &'static [&'static str] {
        &["name"]
    }

    fn field(&self, position: usize) -> Option<Value<'_>> {
        (position == 0).then(|| self.name.value())
    }

    fn own_json(&self) -> Option<Any> {
        Some(self.handle())
    }
}

#[doc(hidden)]
impl Data for File {
    fn value(&self) -> Value<'_> {
        Value::record(self)
    }
}
