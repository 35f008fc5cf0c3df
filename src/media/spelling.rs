//! Matches names as people type them.

/// A name without its letter case, spaces and punctuation.
pub(super) fn plain(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The candidate that `word` is most likely a misspelling of.
pub(crate) fn suggest<'a, S: AsRef<str> + ?Sized + 'a>(
    word: &str,
    candidates: impl IntoIterator<Item = &'a S>,
) -> Option<&'a str> {
    let word = plain(word);
    let slips = |candidate: &str| {
        let candidate = plain(candidate);
        // One slip in three letters is a typing error; more is another word.
        let allowed = candidate.len().max(word.len()) / 3;
        (candidate.len().abs_diff(word.len()) <= allowed)
            .then(|| strsim::osa_distance(&word, &candidate))
            .filter(|&slips| slips <= allowed)
    };
    let near = candidates.into_iter().filter_map(|name| Some((slips(name.as_ref())?, name)));
    near.min_by_key(|&(slips, _)| slips).map(|(_, name)| name.as_ref())
}

/// The first few of `items`, for a message.
pub(crate) fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    const SHOWN: usize = 12;
    let mut items = items.into_iter();
    let shown: Vec<String> = items.by_ref().take(SHOWN).map(|item| item.to_string()).collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// Names that differ only in letter case are one.
pub(crate) fn is_same_name(a: &str, b: &str) -> bool {
    a.to_lowercase() == b.to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slips_get_a_suggestion_and_other_words_do_not() {
        let keys = ["points", "exclude", "box", "frame"];
        assert_eq!(suggest("pionts", keys), Some("points"));
        assert_eq!(suggest("BBox", keys), Some("box"));
        assert_eq!(suggest("colour", keys), None);
        assert_eq!(suggest("", keys), None);
    }
}
