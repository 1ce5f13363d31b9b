//! `allow_hosts` of the `http` collection.

use reqwest::Url;
use serde_json::Value;

use crate::error::tool::listing;
use crate::tool::ToolError;
use crate::tool::config::Entry;

const KEY: &str = "allow_hosts";

/// Where requests may go: with `None`, anywhere.
pub(super) struct AllowedHosts(Option<Vec<Pattern>>);

struct Pattern {
    written: String,
    /// As a parsed URL has it: in lower case, and in ASCII.
    host: String,
    port: Option<u16>,
    /// Written as `*.host`.
    subdomains: bool,
}

impl AllowedHosts {
    /// A list, or a string with commas. An empty one allows nothing.
    pub(super) fn read(params: &Entry) -> Result<Self, ToolError> {
        let texts = match params.written(KEY) {
            None => return Ok(Self(None)),
            Some(Value::Array(_)) => params.list(KEY)?,
            Some(_) => Vec::from_iter(params.text(KEY)?),
        };
        let written = texts.iter().flat_map(|text| text.split([',', ' '])).map(str::trim);
        let patterns: Option<_> = written.filter(|it| !it.is_empty()).map(Pattern::new).collect();
        patterns.map(|patterns| Self(Some(patterns))).ok_or_else(|| {
            params
                .fault(KEY, "must hold hosts, with no scheme or path")
                .with_hint("write them as in \"api.example.com, *.example.org, localhost:8080\"")
        })
    }

    pub(super) fn check(&self, url: &Url) -> Result<(), String> {
        if !["http", "https"].contains(&url.scheme()) {
            return Err("the URL does not start with http:// or https://".to_owned());
        }
        match &self.0 {
            Some(patterns) if !patterns.iter().any(|pattern| pattern.fits(url)) => Err(format!(
                "{} is not among the collection's `{KEY}`: [{}]",
                url.origin().ascii_serialization(),
                listing(patterns.iter().map(|pattern| &pattern.written))
            )),
            _ => Ok(()),
        }
    }

    /// Whether `url` is on a service that the list names outright, and so part of the set-up.
    pub(super) fn names(&self, url: &Url) -> bool {
        let is_exact =
            |it: &&Pattern| !it.subdomains && (it.port.is_some() || url.port().is_none());
        self.0.iter().flatten().filter(is_exact).any(|pattern| pattern.fits(url))
    }
}

impl Pattern {
    fn new(written: &str) -> Option<Self> {
        let rest = written.strip_prefix("*.");
        let address = rest.unwrap_or(written);
        if address.contains(['/', '\\', '@', '?', '#', '*']) {
            return None;
        }
        let url = Url::parse(&format!("http://{address}")).ok()?;
        let port = address.rsplit_once(':').and_then(|(_, port)| port.parse().ok());
        let host = host_of(&url).to_owned();
        Some(Self { written: written.to_owned(), host, port, subdomains: rest.is_some() })
    }

    fn fits(&self, url: &Url) -> bool {
        let is_host = match host_of(url).strip_suffix(&self.host) {
            Some(before) if self.subdomains => before.ends_with('.'),
            before => before == Some(""),
        };
        is_host && (self.port.is_none() || self.port == url.port_or_known_default())
    }
}

fn host_of(url: &Url) -> &str {
    url.host_str().unwrap_or_default().trim_end_matches('.')
}

#[cfg(test)]
mod tests {
    use super::Pattern;

    #[test]
    fn a_pattern_fits_its_own_host_only() {
        for (pattern, url, fits) in [
            ("API.example.com", "https://api.example.com.:8443/x", true),
            ("example.com", "https://api.example.com", false),
            ("example.com", "https://myexample.com", false),
            ("example.com", "https://example.com@other.test", false),
            ("example.com", "https://example.com.other.test", false),
            ("*.example.com", "https://a.b.example.com", true),
            ("*.example.com", "https://example.com", false),
            ("*.example.com", "https://myexample.com", false),
            ("example.com:80", "http://example.com", true),
            ("example.com:80", "https://example.com", false),
            ("[::1]", "http://[::1]:8080", true),
        ] {
            let found = Pattern::new(pattern).unwrap().fits(&url.parse().unwrap());
            assert_eq!(found, fits, "{pattern} and {url}");
        }
    }
}
