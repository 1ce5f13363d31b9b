//! A plan's comments as rustdoc, in which they stay text.

use proc_macro2::TokenStream;
use quote::quote;

/// `///` lines that show the text and can start no doctest, link or HTML.
pub(super) fn doc(text: &str) -> TokenStream {
    let lines = text.lines().map(|line| match escape(line) {
        line if line.is_empty() => line,
        line => format!(" {line}"),
    });
    quote! { #(#[doc = #lines])* }
}

/// Rustdoc, and the attribute that keeps the text to the letter in the JSON Schema if the
/// rustdoc alone would not.
pub(super) fn description(text: Option<&str>) -> (TokenStream, Option<TokenStream>) {
    let Some(text) = text else { return Default::default() };
    (doc(text), (text != escape(text)).then(|| quote!(#[schemars(description = #text)])))
}

fn escape(line: &str) -> String {
    let line = line.split_whitespace().collect::<Vec<_>>().join(" ");
    let has_fence = line.contains("```") || line.contains("~~~");
    // schemars would take a heading for the title.
    let mut escaped = String::from(if line.starts_with('#') { "\\" } else { "" });
    for c in line.chars().filter(|&c| !c.is_control() && !changes_direction(c)) {
        if matches!(c, '<' | '[') || (has_fence && matches!(c, '`' | '~')) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

/// rustc refuses these in a comment.
fn changes_direction(c: char) -> bool {
    matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}
