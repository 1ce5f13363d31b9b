//! The operators and built-ins for strings. Positions count bytes, as in Go.

use crate::value::limits::{self, Bounded};
use crate::value::{List, Result, Value, print};

/// Gives two strings to `read`.
fn both<T>(
    operation: &str,
    text: &Value<'_>,
    part: &Value<'_>,
    read: fn(&str, &str) -> T,
) -> Result<T> {
    Ok(read(text.text_for(operation)?, part.text_for(operation)?))
}

/// `text contains part`
pub fn contains(text: Value<'_>, part: Value<'_>) -> Result<bool> {
    both("contains", &text, &part, |text, part| text.contains(part))
}

/// `text startsWith prefix`
pub fn starts_with(text: Value<'_>, prefix: Value<'_>) -> Result<bool> {
    both("startsWith", &text, &prefix, |text, prefix| text.starts_with(prefix))
}

/// `text endsWith suffix`
pub fn ends_with(text: Value<'_>, suffix: Value<'_>) -> Result<bool> {
    both("endsWith", &text, &suffix, |text, suffix| text.ends_with(suffix))
}

/// `hasPrefix(text, prefix)`
pub fn has_prefix(text: Value<'_>, prefix: Value<'_>) -> Result<bool> {
    both("hasPrefix", &text, &prefix, |text, prefix| text.starts_with(prefix))
}

/// `hasSuffix(text, suffix)`
pub fn has_suffix(text: Value<'_>, suffix: Value<'_>) -> Result<bool> {
    both("hasSuffix", &text, &suffix, |text, suffix| text.ends_with(suffix))
}

/// `indexOf(text, part)`
pub fn index_of<'a>(text: Value<'_>, part: Value<'_>) -> Result<Value<'a>> {
    let position = both("indexOf", &text, &part, |text, part| text.find(part))?;
    Ok(position.map_or(Value::Int(-1), Value::count))
}

/// `lastIndexOf(text, part)`
pub fn last_index_of<'a>(text: Value<'_>, part: Value<'_>) -> Result<Value<'a>> {
    let position = both("lastIndexOf", &text, &part, |text, part| text.rfind(part))?;
    Ok(position.map_or(Value::Int(-1), Value::count))
}

/// `upper(text)`. Each character stays one, as in Go: `ß` does not become `SS`.
pub fn upper<'a>(text: Value<'_>) -> Result<Value<'a>> {
    let upper = |c: char| Some(c.to_uppercase()).filter(|it| it.len() == 1)?.next();
    Ok(text.text_for("upper")?.chars().map(|c| upper(c).unwrap_or(c)).collect::<String>().into())
}

/// `lower(text)`
pub fn lower<'a>(text: Value<'_>) -> Result<Value<'a>> {
    let characters = text.text_for("lower")?.chars();
    Ok(characters.filter_map(|c| c.to_lowercase().next()).collect::<String>().into())
}

/// `trim(text, characters?)`
pub fn trim<'a>(text: Value<'a>, characters: Option<Value<'_>>) -> Result<Value<'a>> {
    let text = text.text_for("trim")?;
    let Some(characters) = characters else { return Ok(Value::Text(text.part(str::trim))) };
    let characters: std::collections::HashSet<_> = characters.text_for("trim")?.chars().collect();
    Ok(Value::Text(text.part(|text| text.trim_matches(|c| characters.contains(&c)))))
}

/// `trimPrefix(text, prefix?)`
pub fn trim_prefix<'a>(text: Value<'a>, prefix: Option<Value<'_>>) -> Result<Value<'a>> {
    let prefix = prefix.unwrap_or(" ".into());
    let (text, prefix) = (text.text_for("trimPrefix")?, prefix.text_for("trimPrefix")?);
    Ok(Value::Text(text.part(|text| text.strip_prefix(&**prefix).unwrap_or(text))))
}

/// `trimSuffix(text, suffix?)`
pub fn trim_suffix<'a>(text: Value<'a>, suffix: Option<Value<'_>>) -> Result<Value<'a>> {
    let suffix = suffix.unwrap_or(" ".into());
    let (text, suffix) = (text.text_for("trimSuffix")?, suffix.text_for("trimSuffix")?);
    Ok(Value::Text(text.part(|text| text.strip_suffix(&**suffix).unwrap_or(text))))
}

/// `split(text, separator, parts?)`
pub fn split<'a>(
    text: Value<'a>,
    separator: Value<'_>,
    parts: Option<Value<'_>>,
) -> Result<Value<'a>> {
    cut("split", &text, &separator, parts, false)
}

/// `splitAfter(text, separator, parts?)`
pub fn split_after<'a>(
    text: Value<'a>,
    separator: Value<'_>,
    parts: Option<Value<'_>>,
) -> Result<Value<'a>> {
    cut("splitAfter", &text, &separator, parts, true)
}

fn cut<'a>(
    operation: &str,
    text: &Value<'a>,
    separator: &Value<'_>,
    parts: Option<Value<'_>>,
    keeps_separator: bool,
) -> Result<Value<'a>> {
    let (text, separator) = (text.text_for(operation)?, &**separator.text_for(operation)?);
    let parts = at_most(operation, parts)?;
    if parts == 0 || (text.is_empty() && separator.is_empty()) {
        return Value::list(Vec::new());
    }
    // An empty separator stands between characters, and not at the two ends.
    let cuts = text.match_indices(separator).map(|(at, _)| at);
    let cuts = cuts.filter(|at| !separator.is_empty() || (1..text.len()).contains(at));
    let kept = if keeps_separator { separator.len() } else { 0 };
    let mut start = 0;
    List::collect(cuts.take(parts - 1).chain([text.len()]).map(|at| {
        let part = text.bytes_in(start..text.len().min(at + kept));
        start = at + separator.len();
        Ok(Value::Text(part))
    }))
}

/// A limit, which if it is absent or negative is none.
fn at_most(operation: &str, limit: Option<Value<'_>>) -> Result<usize> {
    let limit = limit.map_or(Ok(-1), |limit| limit.int_for(operation))?;
    Ok(limit.try_into().unwrap_or(usize::MAX))
}

/// `replace(text, old, new, times?)`
pub fn replace<'a>(
    text: Value<'_>,
    old: Value<'_>,
    new: Value<'_>,
    times: Option<Value<'_>>,
) -> Result<Value<'a>> {
    let [text, old, new] = [&text, &old, &new].map(|it| it.text_for("replace"));
    let (text, old, new) = (text?, old?, new?);
    let parts = text.splitn(at_most("replace", times)?.saturating_add(1), &**old);
    Bounded::build(|out| print::separated(out, new, parts, |out, part| out.write_str(part)))
}

/// `repeat(text, times)`
pub fn repeat<'a>(text: Value<'_>, times: Value<'_>) -> Result<Value<'a>> {
    let (text, times) = (text.text_for("repeat")?, times.count_for("repeat", 0)?);
    limits::check_size(text.len().saturating_mul(times))?;
    Ok(text.repeat(times).into())
}

/// `join(list, glue?)`
pub fn join<'a>(list: Value<'_>, glue: Option<Value<'_>>) -> Result<Value<'a>> {
    let (list, glue) = (list.list_for("join")?, glue.unwrap_or("".into()));
    let glue = glue.text_for("join")?;
    list.iter().try_for_each(|element| element.text_for("join").map(drop))?;
    Bounded::build(|out| print::separated(out, glue, list.iter(), |out, it| write!(out, "{it}")))
}
