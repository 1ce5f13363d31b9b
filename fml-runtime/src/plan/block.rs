//! Labelled blocks, in which context, resources and call results are shown to a model.

use serde_json::Value;

use crate::journal::hash;

/// `content`, unaltered, between tags that it cannot close.
pub(super) fn block(tag: &str, name: Option<&str>, mut content: String) -> String {
    // A text cannot be made to hold its own hash, and the same text always gets the same tag.
    let tag = match closes(&content, tag) {
        true => format!("{tag}-{}", hash(&content)),
        false => tag.to_owned(),
    };
    let label = name.map(label).unwrap_or_default();
    let (open, close) = (format!("<{tag}{label}>\n"), format!("\n</{tag}>"));
    content.reserve_exact(open.len() + close.len());
    content.insert_str(0, &open);
    content + &close
}

/// What stands ahead of a PDF or an image.
pub(super) fn caption(path: &str) -> String {
    format!("<resource{}/>", label(path))
}

/// A name may come from run-time data too.
fn label(name: &str) -> String {
    let quoted = Value::from(name).to_string();
    format!(" name={}", quoted.replace('<', "\\u003c").replace('>', "\\u003e"))
}

fn closes(content: &str, tag: &str) -> bool {
    content.split('<').skip(1).filter_map(|rest| rest.trim_start().strip_prefix('/')).any(|rest| {
        rest.trim_start().get(..tag.len()).is_some_and(|word| word.eq_ignore_ascii_case(tag))
    })
}

/// A call's result as a model reads it: text as it is, and anything else as JSON.
pub(crate) fn result_text(result: &Value) -> String {
    result.as_str().map_or_else(|| result.to_string(), str::to_owned)
}
