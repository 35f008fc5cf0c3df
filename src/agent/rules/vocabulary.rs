//! The words that the rules know, read from `assets/questions.txt`.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::LazyLock;

use serde::Deserialize;

use super::words::{Side, Word};
use crate::scene::Kind;

const ARTICLES: [&str; 4] = ["the", "its", "their", "this"];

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

#[derive(Default)]
struct Vocabulary {
    synonyms: HashMap<&'static str, &'static str>,
    phrases: Vec<(Vec<String>, Vec<Word>)>,
    things: Vec<(Vec<String>, Thing)>,
}

fn meaning(name: &str) -> Word {
    let ordinal = name.get(..1).and_then(|digit| digit.parse().ok()).map(Word::Nth);
    let named = || Word::deserialize(serde_json::Value::from(name)).ok();
    name.parse()
        .ok()
        .map(Word::Number)
        .or(ordinal)
        .or_else(named)
        .expect("a test reads the vocabulary")
}

static VOCABULARY: LazyLock<Vocabulary> = LazyLock::new(|| {
    let (mut all, mut section) = (Vocabulary::default(), "");
    for line in
        include_str!("../../../assets/questions.txt").lines().filter(|it| !it.starts_with('#'))
    {
        section = if line.starts_with('[') { line } else { section };
        let Some((name, phrases)) = line.split_once(':') else { continue };
        for phrase in phrases.split(',') {
            match section {
                "[synonyms]" => _ = all.synonyms.insert(phrase.trim(), name),
                "[phrases]" => {
                    all.phrases.push((words(phrase), name.split(' ').map(meaning).collect()))
                }
                "[instruments]" => {
                    all.things.push((words(phrase), Thing { name, kind: Kind::Instrument }))
                }
                _ => all.things.push((words(phrase), Thing { name, kind: Kind::Tissue })),
            }
        }
    }
    all
});

/// What stood between a word and the one before.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) struct Lead {
    pub article: bool,
    pub comma: bool,
}

/// Runs of letters and numbers in lower case, without articles: `L-hook2's` is `l`, `hook`, `2`, `s`.
pub(super) fn spelt(text: &str) -> Vec<(String, Lead)> {
    let letters: Vec<char> = text.to_lowercase().chars().collect();
    let is_digit = |k: usize| letters.get(k).is_some_and(char::is_ascii_digit);
    let class = |k: usize| match letters[k] {
        '.' if k > 0 && is_digit(k - 1) && is_digit(k + 1) => Some(true),
        letter => letter.is_alphanumeric().then(|| letter.is_ascii_digit()),
    };
    let (places, mut lead, mut all) =
        ((0..letters.len()).collect::<Vec<_>>(), Lead::default(), Vec::new());
    for run in places.chunk_by(|&a, &b| class(a) == class(b)) {
        let word: String = run.iter().map(|&k| letters[k]).collect();
        match class(run[0]) {
            None => lead.comma |= word.contains([',', ';', ':']),
            Some(_) if ARTICLES.contains(&word.as_str()) => lead.article = true,
            Some(_) => all.push((word, std::mem::take(&mut lead))),
        }
    }
    all
}

pub(super) fn words(text: &str) -> Vec<String> {
    spelt(text).into_iter().map(|it| it.0).collect()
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

/// The length and meanings of the best phrase that `words` starts with.
pub(super) fn phrase_at(words: &[String]) -> Option<(usize, &'static [Word])> {
    let Vocabulary { synonyms, phrases, .. } = &*VOCABULARY;
    let fit = |(phrase, meanings): &'static (Vec<String>, Vec<Word>)| {
        let pairs = words.get(..phrase.len())?.iter().zip(phrase);
        let is_same = |(word, base): (&String, &String)| {
            word == base || synonyms.get(word.as_str()) == Some(&base.as_str())
        };
        let inflects = matches!(meanings.last(), Some(Word::Verb(_) | Word::Mark(_)))
            || matches!(meanings[0], Word::Verb(_));
        let fits = pairs.clone().all(|it| is_same(it) || inflects && is_form_of(it.0, it.1));
        fits.then(|| ((phrase.len(), pairs.clone().all(is_same)), &meanings[..]))
    };
    phrases
        .iter()
        .filter_map(fit)
        .min_by_key(|it| Reverse(it.0))
        .map(|(rank, meanings)| (rank.0, meanings))
}

pub(super) fn thing_at(words: &[String]) -> Option<(usize, Thing)> {
    let starts = |name: &[String]| {
        name.len() <= words.len() && words.iter().zip(name).all(|(a, b)| is_plural_or_same(a, b))
    };
    let fitting = VOCABULARY.things.iter().filter(|it| starts(&it.0));
    fitting.map(|(name, thing)| (name.len(), *thing)).max_by_key(|it| it.0)
}

/// The things and the sides that an object's name speaks of.
pub(super) fn in_name(name: &str) -> (Vec<Thing>, Vec<Side>) {
    let (words, mut found, mut next) = (words(name), (Vec::new(), Vec::new()), 0);
    while next < words.len() {
        let thing = thing_at(&words[next..]);
        found.0.extend(thing.map(|it| it.1));
        if let Some((_, &[Word::Side(side)])) = phrase_at(&words[next..=next]) {
            found.1.push(side);
        }
        next += thing.map_or(1, |it| it.0);
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_phrase_has_the_meanings_of_its_own_line() {
        for (phrase, meanings) in &VOCABULARY.phrases {
            assert_eq!(phrase_at(phrase), Some((phrase.len(), &meanings[..])), "{phrase:?}");
        }
    }

    #[test]
    fn words_split_at_digits_and_verbs_inflect() {
        assert_eq!(words("the L-hook2’s, at 1.5 s."), ["l", "hook", "2", "s", "at", "1.5", "s"]);
        for (word, base) in
            [("gripping", "grip"), ("moved", "move"), ("applies", "apply"), ("goes", "go")]
        {
            assert!(is_form_of(word, base), "{word}");
        }
        assert!(!is_form_of("gripper", "grip") && !is_form_of("as", "a"));
    }
}
