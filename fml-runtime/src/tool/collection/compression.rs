//! A response's `Content-Encoding`. None is asked for, but some servers compress all the same.

use std::io::{self, Read};

use crate::tool::{MAX_RESULT_BYTES, too_large};

/// Undoes a list of encodings, the last first. One that is unknown is most often a misplaced charset.
pub(super) fn unpack(mut body: Vec<u8>, encodings: &str) -> Result<Vec<u8>, String> {
    for encoding in encodings.rsplit(',').map(|it| it.trim().to_ascii_lowercase()) {
        let failure =
            |error: io::Error| format!("the response cannot be unpacked as {encoding}: {error}");
        let packed = &body[..];
        let decoder: Box<dyn Read> = match encoding.as_str() {
            _ if packed.is_empty() => break,
            "gzip" | "x-gzip" => Box::new(flate2::read::MultiGzDecoder::new(packed)),
            "deflate" => Box::new(flate2::read::ZlibDecoder::new(packed)),
            "br" => Box::new(brotli_decompressor::Decompressor::new(packed, 4096)),
            "zstd" => {
                let decoder = ruzstd::decoding::StreamingDecoder::new(packed);
                Box::new(decoder.map_err(io::Error::other).map_err(failure)?)
            }
            _ => continue,
        };
        let mut unpacked = Vec::new();
        decoder.take(MAX_RESULT_BYTES as u64 + 1).read_to_end(&mut unpacked).map_err(failure)?;
        if unpacked.len() > MAX_RESULT_BYTES {
            return Err(too_large("the response"));
        }
        body = unpacked;
    }
    Ok(body)
}
