//! The `*` of a trigger. The compiler has the same rules, for its warning.

/// Whether `pattern` names the resource. `./` and doubled slashes make no difference, and `**/`
/// stands for any folders or none.
pub(crate) fn matches_path(pattern: &str, path: &str) -> bool {
    let tidy = |path: &str| {
        let parts = path.split(std::path::is_separator).filter(|part| !["", "."].contains(part));
        let root = path.starts_with('/').then_some("");
        root.into_iter().chain(parts).collect::<Vec<_>>().join("/")
    };
    let (pattern, path) = (tidy(pattern), tidy(path));
    matches_name(&pattern, &path) || matches_name(&pattern.replace("**/", ""), &path)
}

/// Whether `pattern` is `name`, with any text in place of each `*`.
pub(crate) fn matches_name(pattern: &str, name: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else { return pattern == name };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = name.strip_prefix(first).and_then(|name| name.strip_suffix(last));
    let after =
        |inner| middle.split('*').try_fold(inner, |it: &str, piece| Some(it.split_once(piece)?.1));
    inner.and_then(after).is_some()
}
