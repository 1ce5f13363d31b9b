//! Near misses, for "did you mean".

/// The choice that `word` is most likely a misspelling of.
pub(crate) fn nearest<'a>(word: &str, choices: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let plain = |word: &str| word.to_lowercase().replace(['_', '-'], "");
    let word = plain(word);
    choices
        .filter(|choice| choice.len() * 2 >= word.len())
        .map(|choice| (strsim::osa_distance(&word, &plain(choice)), choice))
        .filter(|(distance, _)| *distance <= word.len() / 4)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, choice)| choice)
}
