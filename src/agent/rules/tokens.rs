//! A question's words as meanings, with the scene's own names among them.

use super::vocabulary::{
    Ask, Glue, Meaning, Side, Thing, is_plural_or_same, meanings_in, phrases_at, plain_words, words,
};
use crate::scene::{Kind, Object, ObjectId};

/// Words that name one or more objects.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Noun {
    /// The objects that it may mean; none if the scene has no such thing.
    pub objects: Vec<ObjectId>,
    /// The object whose very name it is.
    pub named: Option<ObjectId>,
    pub kind: Kind,
    pub plural: bool,
    /// Whether the objects only fit because the scene does not say what they are.
    pub guessed: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Sense {
    Known(Meaning),
    Noun(Noun),
    Number(f64),
    Unknown,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Token {
    pub text: String,
    pub sense: Sense,
}

impl Token {
    pub(super) fn is(&self, glue: Glue) -> bool {
        self.sense == Sense::Known(Meaning::Glue(glue))
    }

    pub(super) fn ask(&self) -> Option<Ask> {
        if let Sense::Known(Meaning::Ask(ask)) = self.sense { Some(ask) } else { None }
    }

    pub(super) fn side(&self) -> Option<Side> {
        if let Sense::Known(Meaning::Side(side)) = self.sense { Some(side) } else { None }
    }

    pub(super) fn noun(&self) -> Option<&Noun> {
        if let Sense::Noun(noun) = &self.sense { Some(noun) } else { None }
    }
}

/// What an object's name and class say that it is.
fn things(object: &Object) -> Vec<Thing> {
    let meanings = [&object.name, &object.class].into_iter().flat_map(|name| meanings_in(name));
    meanings
        .filter_map(|m| if let Meaning::Thing(thing) = m { Some(thing) } else { None })
        .collect()
}

/// Whether an object is only `instrument 2` or the like.
fn is_neutral(object: &Object) -> bool {
    let says_nothing = |word: &String| {
        word.parse::<f64>().is_ok()
            || word == "object"
            || matches!(meanings_in(word)[..], [Meaning::Thing(thing)] if thing.is_general())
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
    let is_free = phrases_at(rest).next().is_none();
    let own_length = |object: &Object| {
        let names = [words(&object.name), words(&object.class)];
        let whole = names.iter().filter_map(|name| length_of(name));
        let is_word = |word: &&String| is_free && word.len() > 2 && word.parse::<f64>().is_err();
        let part =
            names.iter().flatten().filter(is_word).find(|word| is_plural_or_same(&rest[0], word));
        whole.chain(part.map(|_| 1)).max()
    };
    let listed = phrases_at(rest).filter_map(|(length, meaning)| match meaning {
        Meaning::Thing(thing) => Some((length, thing)),
        _ => None,
    });
    let listed = listed.max_by_key(|(length, _)| *length);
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
        && (phrases_at(&singular).any(|(l, m)| l == length && matches!(m, Meaning::Thing(_)))
            || objects.iter().any(|object| words(&object.class) == singular));
    Some((length, Noun { objects: found, named, kind, plural, guessed }))
}

pub(super) fn tokens(text: &str, objects: &[Object]) -> Vec<Token> {
    let (words, mut tokens, mut next) = (plain_words(text), Vec::<Token>::new(), 0);
    while let Some(word) = words.get(next) {
        let rest = &words[next..];
        let others = phrases_at(rest)
            .filter(|(_, meaning)| !matches!(meaning, Meaning::Thing(_) | Meaning::Rewording(_)));
        // Of phrases equally long, the first in the file.
        let known = others.min_by_key(|(length, _)| std::cmp::Reverse(*length));
        // "Hook" and "clamp" are verbs between a noun and its object.
        let takes_object =
            rest.get(1).is_some_and(|word| ["the", "into", "onto"].contains(&word.as_str()));
        let is_verb = takes_object && tokens.last().is_some_and(|token| token.noun().is_some());
        let noun = noun_at(rest, objects).filter(|(length, _)| {
            known.is_none_or(|(other, _)| *length > other || (*length == other && !is_verb))
        });
        let (length, sense) = match (noun, known, word.parse::<f64>()) {
            (Some((length, noun)), ..) => (length, Sense::Noun(noun)),
            (None, Some((length, meaning)), _) => (length, Sense::Known(meaning)),
            (None, None, Ok(number)) if number.is_finite() => (1, Sense::Number(number)),
            // "Gently", "actively" and "roughly" change no answer.
            _ if word.ends_with("ly") => (1, Sense::Known(Meaning::Glue(Glue::Filler))),
            _ => (1, Sense::Unknown),
        };
        tokens.push(Token { text: rest[..length].join(" "), sense });
        next += length;
    }
    tokens
}
