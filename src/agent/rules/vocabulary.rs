//! The words that the rules know, read from `assets/questions.txt`.

use std::sync::LazyLock;

use serde::Deserialize;
use serde::de::IntoDeserializer;

use crate::scene::Kind;

/// What a question asks for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Ask {
    Where,
    /// "At what point", which may be a place or a moment.
    Point,
    When,
    Moment,
    During,
    Way,
    /// A way, if what follows is a movement.
    How,
    Often,
    Far,
    Long,
    What,
    Whether,
}

/// What it says happens.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Action {
    Touch,
    Release,
    Drive,
    Force,
    Move,
    Descend,
    Ascend,
    Stretch,
    Rest,
    Energy,
    Appear,
    Vanish,
    Show,
    Closest,
    Farthest,
    Level,
    Nearer,
    Deeper,
    #[serde(rename = "nearest to camera")]
    NearestToCamera,
    #[serde(rename = "farthest from camera")]
    FarthestFromCamera,
}

/// Which part of the happening is meant.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Aspect {
    Start,
    Stop,
    First,
    Last,
    Most,
    Least,
    Not,
    Relative,
}

/// A side of the picture, or the way towards it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Side {
    Left,
    Right,
    Top,
    Bottom,
    Front,
    Back,
}

impl Side {
    /// The camera's axis, and the sign along it.
    pub(super) fn axis(self) -> (usize, f32) {
        (self as usize / 2, if (self as usize).is_multiple_of(2) { -1.0 } else { 1.0 })
    }
}

/// The small words that hold a sentence together.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Glue {
    Article,
    Both,
    Other,
    And,
    Of,
    Place,
    Tip,
    /// Leads to an object that is passed or approached, and not moved.
    Past,
    /// Nouns that say what a "what" or a command asks for.
    Location,
    Heading,
    Timestep,
    Frame,
    Seconds,
    Auxiliary,
    While,
    Before,
    After,
    /// Starts a clause that says why, which changes no answer.
    Purpose,
    Filler,
    /// Asks for more than these rules or geometry can tell.
    Beyond,
}

/// A sort of object, whatever synonym names it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Thing {
    pub name: &'static str,
    pub kind: Kind,
}

impl Thing {
    /// Whether it stands for any object of its kind.
    pub(super) fn is_general(self) -> bool {
        matches!(self.name, "instrument" | "tissue")
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Meaning {
    Ask(Ask),
    Action(Action),
    Aspect(Aspect),
    Side(Side),
    Glue(Glue),
    Thing(Thing),
    /// Says the same as these other words.
    Rewording(&'static str),
}

static PHRASES: LazyLock<Vec<(Vec<String>, Meaning)>> = LazyLock::new(|| {
    lines().filter_map(|(meaning, phrases)| Some((meaning?, phrases))).fold(
        Vec::new(),
        |mut all, (meaning, phrases)| {
            all.extend(phrases.split(',').map(|phrase| (words(phrase), meaning)));
            all
        },
    )
});

/// Each line's meaning, if it is a known one, and its phrases.
fn lines() -> impl Iterator<Item = (Option<Meaning>, &'static str)> {
    fn named<T: for<'a> Deserialize<'a>>(name: &str) -> Option<T> {
        T::deserialize(IntoDeserializer::<serde::de::value::Error>::into_deserializer(name)).ok()
    }
    let mut section = "";
    let text = include_str!("../../../assets/questions.txt");
    text.lines().filter(|line| !line.starts_with('#')).filter_map(move |line| {
        section = if line.starts_with('[') { line } else { section };
        let (name, phrases) = line.split_once(':')?;
        let meaning = match section {
            "[rewordings]" => Some(Meaning::Rewording(name)),
            "[asks]" => named(name).map(Meaning::Ask),
            "[actions]" => named(name).map(Meaning::Action),
            "[aspects]" => named(name).map(Meaning::Aspect),
            "[sides]" => named(name).map(Meaning::Side),
            "[grammar]" => named(name).map(Meaning::Glue),
            "[instruments]" => Some(Meaning::Thing(Thing { name, kind: Kind::Instrument })),
            "[tissues]" => Some(Meaning::Thing(Thing { name, kind: Kind::Tissue })),
            _ => None,
        };
        Some((meaning, phrases))
    })
}

/// Runs of letters and numbers, in lower case: `L-hook2's` is `l`, `hook`, `2`, `s`.
pub(super) fn words(text: &str) -> Vec<String> {
    let letters: Vec<char> = text.to_lowercase().chars().collect();
    let is_digit = |k: usize| letters.get(k).is_some_and(char::is_ascii_digit);
    let class = |k: usize| match letters[k] {
        '.' if k > 0 && is_digit(k - 1) && is_digit(k + 1) => Some(true),
        letter => letter.is_alphanumeric().then(|| letter.is_ascii_digit()),
    };
    let places: Vec<usize> = (0..letters.len()).collect();
    let runs = places.chunk_by(|&a, &b| class(a) == class(b)).filter(|run| class(run[0]).is_some());
    runs.map(|run| run.iter().map(|&k| letters[k]).collect()).collect()
}

/// Whether `word` is `base` or its plural.
pub(super) fn is_plural_or_same(word: &str, base: &str) -> bool {
    word.strip_prefix(base)
        .is_some_and(|end| end.is_empty() || base.len() > 2 && matches!(end, "s" | "es"))
}

/// Whether `word` is a form of the verb `base`: grips, gripped, moving, applies.
fn is_form_of(word: &str, base: &str) -> bool {
    let stem = ["ing", "ed", "es"].iter().find_map(|end| word.strip_suffix(end));
    let inflects = |stem: &str| {
        stem == base
            || base.strip_suffix('e') == Some(stem)
            || stem.strip_prefix(base).is_some_and(|rest| rest.len() == 1 && base.ends_with(rest))
            || stem.strip_suffix('i').is_some_and(|root| base.strip_suffix('y') == Some(root))
    };
    is_plural_or_same(word, base) || base.len() > 1 && stem.is_some_and(inflects)
}

/// The length and meaning of every phrase that `words` starts with.
pub(super) fn phrases_at(words: &[String]) -> impl Iterator<Item = (usize, Meaning)> {
    PHRASES.iter().filter_map(move |(phrase, meaning)| {
        let matches = |(word, base): (&String, &String)| match meaning {
            Meaning::Ask(_) | Meaning::Side(_) => word == base,
            Meaning::Thing(_) => is_plural_or_same(word, base),
            _ => is_form_of(word, base),
        };
        let starts = words.get(..phrase.len())?.iter().zip(phrase).all(matches);
        starts.then_some((phrase.len(), *meaning))
    })
}

/// A question's words, with each idiom replaced by plain ones.
pub(super) fn plain_words(text: &str) -> Vec<String> {
    let (said, mut plain, mut next) = (words(text), Vec::new(), 0);
    while next < said.len() {
        let longest = phrases_at(&said[next..]).max_by_key(|(length, _)| *length);
        let length = longest.map_or(1, |(length, _)| length);
        match longest {
            Some((_, Meaning::Rewording(others))) => plain.extend(words(others)),
            _ => plain.extend_from_slice(&said[next..next + length]),
        }
        next += length;
    }
    // "Still" is a state at the end of a question, and says nothing elsewhere.
    if let Some(last) = plain.last_mut().filter(|last| *last == "still") {
        *last = "stationary".into();
    }
    plain
}

/// What the longest phrases in a name mean, from left to right.
pub(super) fn meanings_in(name: &str) -> Vec<Meaning> {
    let (words, mut found, mut next) = (words(name), Vec::new(), 0);
    while next < words.len() {
        let is_label = |(_, meaning): &(usize, Meaning)| {
            matches!(meaning, Meaning::Thing(_) | Meaning::Side(_))
        };
        let longest = phrases_at(&words[next..]).filter(is_label).max_by_key(|(length, _)| *length);
        found.extend(longest.map(|(_, meaning)| meaning));
        next += longest.map_or(1, |(length, _)| length);
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_has_a_known_meaning_and_no_empty_phrase() {
        assert_eq!(lines().find(|(meaning, _)| meaning.is_none()), None);
        assert!(PHRASES.iter().all(|(phrase, _)| !phrase.is_empty()));
        assert_eq!(plain_words("Until when is it still?"), words("when stop is it stationary"));
    }

    #[test]
    fn words_split_at_digits_and_verbs_inflect() {
        assert_eq!(words("L-hook2’s, at 1.5 s."), ["l", "hook", "2", "s", "at", "1.5", "s"]);
        for (word, base) in
            [("gripping", "grip"), ("moved", "move"), ("applies", "apply"), ("goes", "go")]
        {
            assert!(is_form_of(word, base), "{word}");
        }
        assert!(!is_form_of("gripper", "grip") && !is_form_of("as", "a"));
    }
}
