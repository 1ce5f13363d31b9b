//! Near misses.

/// The choice that `written` is most likely a typo of, if any is close enough.
pub fn nearest<'a>(written: &str, choices: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    nearest_of(written, &mut choices.into_iter())
}

/// Not generic, so that it is compiled once.
fn nearest_of<'a>(written: &str, choices: &mut dyn Iterator<Item = &'a str>) -> Option<&'a str> {
    // Longer than any name that people type; it bounds the quadratic distance.
    const LONGEST: usize = 100;
    let plain = |name: &str| name.to_lowercase().replace(['_', '-'], "");
    let written = plain(written);
    let allowed = (written.chars().count() / 3).clamp(1, 3);
    choices
        .filter(|choice| choice.len().max(written.len()) <= LONGEST)
        .map(|choice| (strsim::osa_distance(&written, &plain(choice)), choice))
        .filter(|&(distance, _)| distance <= allowed && distance < written.len().max(1))
        .min_by_key(|&(distance, _)| distance)
        .map(|(_, choice)| choice)
}
