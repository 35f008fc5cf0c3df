//! A question's words as meanings, with the scene's own names among them.

use std::sync::LazyLock;

use regex::Regex;

use super::vocabulary::{
    Lead, Thing, in_name, is_plural_or_same, phrase_at, spelt, thing_at, words,
};
use super::words::{Glue, Unit, Verb, Word};
use crate::scene::{Kind, Object, ObjectId};

/// Words that name one or more objects.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Noun {
    /// The objects that it may mean; none if the scene has no such thing.
    pub objects: Vec<ObjectId>,
    /// The object whose very name it is.
    pub named: Option<ObjectId>,
    /// `None` for "anything".
    pub kind: Option<Kind>,
    pub plural: bool,
    /// Whether the objects only fit because the scene does not say what they are.
    pub guessed: bool,
}

/// One meaning of a phrase.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Token {
    pub text: String,
    pub word: Word,
    pub lead: Lead,
    pub noun: Option<Noun>,
}

impl Token {
    pub(super) fn is(&self, word: impl Into<Word>) -> bool {
        self.word == word.into()
    }

    pub(super) fn is_any(&self, words: &[Glue]) -> bool {
        words.iter().any(|&word| self.is(word))
    }

    pub(super) fn is_verb(&self) -> bool {
        matches!(self.word, Word::Verb(_))
    }
}

/// What an object's name and class say that it is.
fn things(object: &Object) -> Vec<Thing> {
    [in_name(&object.name).0, in_name(&object.class).0].concat()
}

/// Whether an object is only `instrument 2` or the like.
fn is_neutral(object: &Object) -> bool {
    let says_nothing = |word: &String| {
        word.parse::<f64>().is_ok()
            || word == "object"
            || matches!(in_name(word).0[..], [thing] if thing.is_general())
    };
    words(&object.name).iter().chain(&words(&object.class)).all(says_nothing)
}

fn ids(objects: &[Object], accept: impl Fn(&Object) -> bool) -> Vec<ObjectId> {
    objects.iter().filter(|object| accept(object)).map(|object| object.id).collect()
}

/// The longest run at the start of `rest` that names objects, and its length.
fn noun_at(rest: &[String], objects: &[Object]) -> Option<(usize, Noun)> {
    let length_of = |name: &[String]| {
        let matches =
            rest.get(..name.len())?.iter().zip(name).all(|(a, b)| is_plural_or_same(a, b));
        (matches && !name.is_empty()).then_some(name.len())
    };
    // A word that the vocabulary lacks may still be part of a name: "the ovary" for "left ovary".
    let listed = thing_at(rest);
    let is_free = phrase_at(rest).is_none() && listed.is_none();
    let own_length = |object: &Object| {
        let names = [words(&object.name), words(&object.class)];
        let whole = names.iter().filter_map(|name| length_of(name));
        let is_word = |word: &&String| is_free && word.len() > 2 && word.parse::<f64>().is_err();
        let part =
            names.iter().flatten().filter(is_word).find(|word| is_plural_or_same(&rest[0], word));
        whole.chain(part.map(|_| 1)).max()
    };
    let length =
        objects.iter().filter_map(own_length).chain(listed.map(|(length, _)| length)).max()?;
    let thing = listed.filter(|(listed, _)| *listed == length).map(|(_, thing)| thing);

    let is_thing = |object: &Object, thing: Thing| {
        if thing.is_general() { object.kind == thing.kind } else { things(object).contains(&thing) }
    };
    let mut found = ids(objects, |object| {
        own_length(object) == Some(length) || thing.is_some_and(|thing| is_thing(object, thing))
    });
    let kind = found.first().map(|&id| objects[id].kind).or(thing.map(|thing| thing.kind))?;
    let guessed = found.is_empty();
    if guessed {
        found = ids(objects, |object| object.kind == kind && is_neutral(object));
    }
    let said = &rest[..length];
    let named = objects.iter().find(|object| words(&object.name) == said).map(|object| object.id);
    // "Forceps" and "pancreas" are no plurals: without their s they name nothing.
    let mut singular = said.to_vec();
    let plural = singular[length - 1].pop() == Some('s')
        && named.is_none()
        && (thing_at(&singular).is_some_and(|it| it.0 == length)
            || objects.iter().any(|object| words(&object.class) == singular));
    Some((length, Noun { objects: found, named, kind: Some(kind), plural, guessed }))
}

/// These begin a stretch of time.
const PARTS: [&str; 8] =
    ["first", "second", "last", "final", "whole", "entire", "timesteps", "frames"];

/// Words whose sense their neighbours decide, replaced by ones that have only that sense.
fn disambiguated(spelt: &[(String, Lead)]) -> Vec<String> {
    let word = |at: usize| spelt.get(at).map_or("", |it| it.0.as_str());
    let is_number = |at: usize| {
        word(at).parse::<f64>().is_ok()
            || matches!(phrase_at(&[word(at).into()]), Some((_, [Word::Number(_)])))
    };
    let plain = |at: usize| {
        let (before, after) = (word(at.wrapping_sub(1)), word(at + 1));
        match word(at) {
            "frame"
                if is_number(at + 1)
                    || ["where", "when", "number"].contains(&after)
                    || word(at + 2) == "which" =>
            {
                "frame"
            }
            "frame" if spelt[at].1.article || ["of", "in", "into", "off"].contains(&before) => {
                "picture"
            }
            "second" | "s" if is_number(at.wrapping_sub(1)) && !spelt[at].1.comma => "seconds",
            "second" if thing_at(&[after.into()]).is_some() => "other",
            "a" if thing_at(&[word(at + 2).into()]).is_some() => "a",
            "for" if is_number(at + 1) || after == "a" => "lasting",
            "within" if is_number(at + 1) => "until",
            "second"
                if after != "time" && ["a", "first", "last", "final", "half"].contains(&before) =>
            {
                "seconds"
            }
            "second" if is_number(at + 1) => "seconds",
            "a" if ["second", "minute"].contains(&after)
                && before != "half"
                && word(at + 2) != "time" =>
            {
                "1"
            }
            "still"
                if ([
                    "",
                    "while",
                    "during",
                    "at",
                    "throughout",
                    "before",
                    "after",
                    "for",
                    "between",
                    "from",
                    "when",
                    "until",
                    "and",
                ]
                .contains(&after)
                    || after == "in" && PARTS.contains(&word(at + 2)))
                    && !["hold", "held", "stand", "or"].iter().any(|it| before.starts_with(it)) =>
            {
                "stationary"
            }
            "toward" | "towards" if after.is_empty() => "to",
            "over" if ["which", "what"].contains(&after) => "in",
            "last" | "lasts"
                if before != "at"
                    && !spelt[at].1.article
                    && ["", "for", "in"].contains(&after)
                    && spelt.iter().any(|it| it.0 == "long") =>
            {
                "be"
            }
            "view" | "picture" | "image"
                if ["is", "does", "did"].contains(&before)
                    && phrase_at(&[after.into()])
                        .is_some_and(|it| it.1.contains(&Verb::Move.into())) =>
            {
                "camera"
            }
            "once" if spelt.get(at + 1).is_some_and(|it| it.1.article || it.0 == "it") => "after",
            "over" if PARTS.contains(&after) => "during",
            "initially"
                if !spelt
                    .iter()
                    .any(|it| ["when", "time", "timestep", "where"].contains(&it.0.as_str())) =>
            {
                "early"
            }
            other => other,
        }
    };
    (0..spelt.len()).map(|at| plain(at).to_owned()).collect()
}

/// Fillers are left out.
pub(super) fn tokens(text: &str, objects: &[Object]) -> Vec<Token> {
    // These point at the time that a flag gives.
    static NOW: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)\b((at|in|during) this (time ?step|point|moment|instant|frame|time|period|range|interval)( in time)?|right now)\b").expect("the pattern is valid")
    });
    let text = &NOW.replace_all(text, "");
    let spelt = spelt(text);
    let (said, words) = (words(text), disambiguated(&spelt));
    let (mut tokens, mut next, mut lead) = (Vec::<Token>::new(), 0, Lead::default());
    while next < words.len() {
        let known = phrase_at(&words[next..]);
        // "Hook" and "clamp" are verbs between a noun and its object.
        let takes_object = spelt.get(next + 1).is_some_and(|it| {
            it.1.article && !it.1.comma || ["into", "onto"].contains(&it.0.as_str())
        });
        let is_verb = takes_object
            && !spelt[next].1.article
            && tokens.last().is_some_and(|token| token.noun.is_some());
        let noun = noun_at(&said[next..], objects).filter(|(length, _)| {
            known.is_none_or(|(other, meanings)| {
                *length > other
                    || *length == other
                        && !is_verb
                        && (meanings != [Glue::Filler.into()] || spelt[next].1.article)
            })
        });
        let number = words[next]
            .parse()
            .ok()
            .filter(|it: &f64| it.is_finite())
            .map_or(Word::Unknown, Word::Number);
        let (length, meanings) = match (&noun, known) {
            (Some((length, _)), _) => (*length, vec![Word::Noun]),
            // "In view" says that something is seen, and "in the picture" only where to look.
            (None, Some((length @ 2.., [Word::Verb(Verb::Show)]))) if spelt[next + 1].1.article => {
                (length, Vec::new())
            }
            (None, Some((length, meanings))) => (length, meanings.to_vec()),
            (None, None) => (1, vec![number]),
        };
        lead = Lead {
            article: lead.article || spelt[next].1.article,
            comma: lead.comma || spelt[next].1.comma,
        };
        for word in meanings.into_iter().filter(|&it| it != Glue::Filler.into()) {
            let (text, lead) = (said[next..next + length].join(" "), std::mem::take(&mut lead));
            let mut token = Token { text, word, lead, noun: noun.clone().map(|it| it.1) };
            if token.is(Glue::Anything) {
                let all = Noun {
                    objects: [Kind::Instrument, Kind::Tissue]
                        .map(|kind| ids(objects, |it| it.kind == kind))
                        .concat(),
                    named: None,
                    kind: None,
                    plural: token.text.ends_with('s'),
                    guessed: false,
                };
                (token.word, token.noun) = (Word::Noun, Some(all));
            }
            tokens.push(token);
        }
        next += length;
    }
    numbers_joined(tokens)
}

/// "Twenty five" and "two and a half" are one number, and "the two tips" and "the left one" none.
fn numbers_joined(mut tokens: Vec<Token>) -> Vec<Token> {
    tokens.dedup_by(|later, token| match (&mut token.word, later.word) {
        (Word::Number(whole), Word::Number(part))
            if part == 0.5
                || *whole >= 20.0
                    && part < 10.0
                    && !later.text.starts_with(|it: char| it.is_ascii_digit()) =>
        {
            *whole += part;
            true
        }
        _ => false,
    });
    for at in 0..tokens.len() {
        let near = &tokens[at.saturating_sub(1)..tokens.len().min(at + 4)];
        let counts = near.iter().any(|it| matches!(it.word, Word::Unit(_)))
            && tokens.get(at + 1).is_none_or(|it| it.noun.is_none())
            || at >= 3 && [Unit::Timestep, Unit::Frame].iter().any(|&unit| tokens[at - 3].is(unit));
        let is_pronoun = at > 0
            && matches!(
                tokens[at - 1].word,
                Word::Ask(_) | Word::Side(_) | Word::Glue(Glue::Other)
            );
        match tokens[at].text.as_str() {
            "one" if is_pronoun || !counts => tokens[at].word = Glue::It.into(),
            "two" if !counts || tokens[at].lead.article => tokens[at].word = Glue::Both.into(),
            _ => {}
        }
    }
    tokens
}
