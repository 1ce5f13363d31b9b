//! Between paths and `file:` URIs. The `url` crate would add twenty crates to the command's build,
//! for host names that these do not have.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};

const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b':').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub fn path_of(uri: &str) -> Option<PathBuf> {
    let (_, rest) = uri.split_once(':').filter(|it| it.0.eq_ignore_ascii_case("file"))?;
    let rest = rest.split(['?', '#']).next()?;
    let (host, path) = match rest.strip_prefix("//") {
        Some(rest) => rest.split_at(rest.find('/')?),
        None => ("", rest),
    };
    let path = match host {
        // A drive's letter follows the slash.
        "" | "localhost" if cfg!(windows) => path.strip_prefix('/')?,
        "" | "localhost" => path,
        _ if cfg!(windows) => rest,
        _ => return None,
    };
    let bytes = percent_decode_str(path).collect();
    #[cfg(unix)]
    let path: OsString = std::os::unix::ffi::OsStringExt::from_vec(bytes);
    #[cfg(not(unix))]
    let path: OsString = String::from_utf8(bytes).ok()?.into();
    Some(PathBuf::from(path)).filter(|path| path.is_absolute())
}

pub fn uri_of(path: &Path) -> Option<String> {
    let escaped = |bytes: &[u8]| percent_encode(bytes, ESCAPED).to_string();
    if !path.is_absolute() {
        None
    } else if cfg!(windows) {
        let path = path.to_str()?.replace('\\', "/").replace("//?/UNC/", "//").replace("//?/", "");
        let root = if path.starts_with("//") { "" } else { "///" };
        Some(format!("file:{root}{}", escaped(path.as_bytes())))
    } else {
        Some(format!("file://{}", escaped(path.as_os_str().as_encoded_bytes())))
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_path_comes_back_from_its_uri() {
        let path = Path::new("/plans/naïve #1 [50%]?.fml");
        let uri = uri_of(path).unwrap();
        assert_eq!(uri, "file:///plans/na%C3%AFve%20%231%20%5B50%25%5D%3F.fml");
        assert_eq!(path_of(&uri).unwrap(), path);
    }

    #[test]
    fn only_local_files_have_paths() {
        for uri in ["file:/a.fml", "file:///a.fml#3", "FILE://localhost/a.fml"] {
            assert_eq!(path_of(uri).unwrap(), Path::new("/a.fml"));
        }
        for uri in ["untitled:a", "file://elsewhere/a.fml", "file:a.fml", "file://"] {
            assert_eq!(path_of(uri), None);
        }
    }
}
