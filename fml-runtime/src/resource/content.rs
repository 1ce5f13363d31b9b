//! What kind of file a resource is.

use std::path::Path;

use crate::error::tool::ToolError;
use crate::model::{File, Part};

/// The extensions that promise something other than text.
const MEDIA_EXTENSIONS: [&str; 6] = ["pdf", "png", "jpg", "jpeg", "gif", "webp"];

/// A resource that has been read.
pub(crate) enum Content {
    Text(String),
    /// A PDF or an image.
    Media(Part),
}

impl Content {
    pub(super) fn new(path: &str, bytes: Vec<u8>) -> Result<Self, ToolError> {
        let name = Path::new(path).file_name().unwrap_or_default().to_string_lossy();
        Self::of(&name, bytes).map_err(|complaint| {
            ToolError::failed(format!("cannot read the resource `{path}`: {complaint}"))
                .with_hint("a resource is UTF-8 text, a PDF, or a PNG, JPEG, GIF or WebP image")
        })
    }

    /// Goes by the bytes, because providers refuse a JPEG that is declared as a PNG.
    pub(crate) fn of(name: &str, bytes: Vec<u8>) -> Result<Self, String> {
        let extension = name.rsplit_once('.').map(|(_, it)| it.to_ascii_lowercase());
        if bytes.starts_with(b"%PDF-") {
            return Ok(Self::Media(Part::Pdf(file(name, "application/pdf", bytes))));
        }
        if let Some(media_type) = image_type(&bytes) {
            return Ok(Self::Media(Part::Image(file(name, media_type, bytes))));
        }
        if let Some(extension) = extension.filter(|it| MEDIA_EXTENSIONS.contains(&it.as_str())) {
            return Err(format!("it does not start as a .{extension} file does"));
        }
        super::text(bytes).map(Self::Text).map_err(|error| error.to_string())
    }
}

fn file(name: &str, media_type: &str, bytes: Vec<u8>) -> File {
    File { name: name.to_owned(), media_type: media_type.to_owned(), data: bytes.into() }
}

fn image_type(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
        [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Some("image/gif"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("image/webp"),
        _ => None,
    }
}
