//! Nouns, with the words that narrow them down.

use super::super::query::{Number, Phrase};
use super::super::tokens::{Noun, Token};
use super::super::words::{Ask, Glue, Mark, Side, Verb, Word};
use crate::scene::{Kind, Object};

#[derive(Debug, Clone)]
pub(super) enum Part {
    Phrase(Phrase),
    Token(Token),
}

impl Part {
    pub(super) fn word(&self) -> Word {
        if let Self::Token(token) = self { token.word } else { Word::Noun }
    }
}

impl Phrase {
    /// Every object of a kind, or of any.
    pub(in super::super) fn general(kind: Option<Kind>, objects: &[Object]) -> Self {
        let objects = objects
            .iter()
            .filter(|it| kind.is_none_or(|kind| it.kind == kind))
            .map(|it| it.id)
            .collect();
        let text = match kind {
            Some(Kind::Instrument) => "instrument",
            Some(_) => "tissue",
            None => "anything",
        }
        .into();
        let noun = Some(Noun { objects, named: None, kind, plural: false, guessed: false });
        Self { text, noun, number: Number::Any, ..Self::default() }
    }

    pub(in super::super) fn kind(&self) -> Option<Kind> {
        self.noun.as_ref()?.kind
    }

    pub(in super::super) fn is_pronoun(&self) -> bool {
        ["it", "they", "them"].contains(&self.text.as_str())
    }
}

fn side(token: &Token) -> Option<Side> {
    if let Word::Side(side) = token.word { Some(side) } else { None }
}

/// Takes what narrows `phrase` off the end of `parts`. "The left and right grasper" are two.
fn take_modifiers(parts: &mut Vec<Part>, mut phrase: Phrase, mut has_article: bool) -> Vec<Phrase> {
    let mut all = Vec::new();
    while let [earlier @ .., Part::Token(token)] = &parts[..] {
        let before = earlier.last().map(Part::word);
        let is_of_verb = matches!(earlier.last(), Some(Part::Token(it)) if it.text == token.text && it.is_verb());
        match token.word {
            Word::Glue(Glue::Both) if ["all", "each", "every"].contains(&token.text.as_str()) => {
                phrase.number = Number::All
            }
            Word::Glue(Glue::Both) => {
                (phrase.number, phrase.text) =
                    (Number::All, format!("{} {}", token.text, phrase.text))
            }
            Word::Glue(Glue::Any) if phrase.text != "anything" => phrase.number = Number::Any,
            Word::Ask(Ask::What | Ask::Many) => phrase.is_asked = true,
            Word::Glue(Glue::Of)
                if matches!(before, Some(Word::Ask(_) | Word::Glue(Glue::Both | Glue::Any))) => {}
            // "The top of the gallbladder" is a part of it.
            Word::Glue(Glue::Of)
                if matches!(before, Some(Word::Side(Side::Top | Side::Bottom) | Word::Unknown)) =>
            {
                if let Some(Part::Token(part)) = earlier.last() {
                    phrase.skipped.push(part.text.clone());
                }
                parts.pop();
            }
            _ if has_article => break,
            Word::Side(side) if !is_of_verb => phrase.sides.push(side),
            Word::Glue(Glue::Other) | Word::Nth(2) => phrase.is_other = true,
            Word::Unknown if before != Some(Word::Noun) || token.lead.article => {
                phrase.skipped.push(token.text.clone())
            }
            Word::Glue(Glue::And)
                if matches!(before, Some(Word::Side(_))) && !phrase.sides.is_empty() =>
            {
                phrase.number = Number::One;
                all.push(Phrase { sides: std::mem::take(&mut phrase.sides), ..phrase.clone() });
            }
            _ => break,
        }
        has_article |= matches!(parts.pop(), Some(Part::Token(token)) if token.lead.article);
    }
    all.insert(0, phrase);
    all
}

/// Takes what narrows `phrase` from the start of `rest`, and returns how many tokens that is.
fn take_complements(phrase: &mut Phrase, rest: &[Token], has_predicate: bool) -> usize {
    let (Some(own), Some(next)) = (&mut phrase.noun, rest.first()) else { return 0 };
    let second = rest.get(1);
    match (next.word, &next.noun, second.and_then(|it| it.noun.as_ref())) {
        (Word::Glue(Glue::Tip), ..) => {
            phrase.is_tip = true;
            1
        }
        (Word::Side(_), ..) if second.is_some_and(|it| it.is(Glue::Tip)) => {
            phrase.skipped.push(next.text.clone());
            1
        }
        // "The gallbladder fundus" is one thing.
        (_, Some(noun), _)
            if !next.lead.article && noun.objects.iter().any(|id| own.objects.contains(id)) =>
        {
            own.objects.retain(|id| noun.objects.contains(id));
            1
        }
        // "The connective tissue of the gallbladder" is the first, if the scene has it.
        (Word::Glue(Glue::Of), _, Some(whole))
            if own.kind == Some(Kind::Tissue) && whole.kind == own.kind =>
        {
            if own.objects.is_empty() || phrase.text == "tissue" {
                *own = whole.clone();
            }
            2
        }
        // "The grasper in the back"; but "pull the liver to the left" is a heading.
        (Word::Glue(link @ (Glue::In | Glue::At | Glue::To | Glue::From)), ..)
            if has_predicate
                && (link != Glue::To || own.kind == Some(Kind::Instrument))
                && !rest.get(2).is_some_and(|it| it.is(Glue::Of)) =>
        {
            let sides: Vec<Side> = rest[1..].iter().map_while(side).collect();
            phrase.sides.extend(&sides);
            if sides.is_empty() { 0 } else { 1 + sides.len() }
        }
        _ => 0,
    }
}

/// The tokens, with each noun and its words as one phrase. `has_predicate` says that "on the left"
/// cannot be what the clause is about.
pub(super) fn parts(tokens: &[Token], has_predicate: bool, objects: &[Object]) -> Vec<Part> {
    let (mut parts, mut next) = (Vec::new(), 0);
    while let Some(token) = tokens.get(next) {
        next += 1;
        let (text, instrument) = (token.text.clone(), || Phrase {
            number: Number::One,
            ..Phrase::general(Some(Kind::Instrument), objects)
        });
        let is_of = tokens.get(next).is_some_and(|it| it.is(Glue::Of));
        let has_noun = tokens.iter().any(|it| {
            it.noun.as_ref().is_some_and(|it| it.kind == Some(Kind::Instrument)) || it.is(Glue::It)
        });
        let mut phrase = match token.word {
            Word::Noun => {
                let noun = token.noun.clone();
                let number = noun.as_ref().map_or(Number::One, |it| {
                    if it.plural {
                        Number::All
                    } else if it.kind.is_none() {
                        Number::Any
                    } else {
                        Number::One
                    }
                });
                Phrase { text, noun, number, ..Phrase::default() }
            }
            Word::Glue(Glue::Camera) => Phrase { text, ..Phrase::default() },
            Word::Glue(Glue::It) if text == "one" => instrument(),
            Word::Glue(Glue::It) => Phrase { text, noun: instrument().noun, ..Phrase::default() },
            Word::Glue(Glue::Tip) if !has_noun => Phrase {
                is_tip: true,
                number: if text.starts_with("tip") && text != "tip" {
                    Number::All
                } else {
                    Number::One
                },
                ..instrument()
            },
            // "The end of the hook" is a place, not a moment.
            Word::Mark(Mark::Stop) | Word::Glue(Glue::Middle)
                if is_of
                    && token.lead.article
                    && tokens.get(next + 1).is_some_and(|it| it.noun.is_some())
                    && tokens.iter().all(|it| !it.is_verb()) =>
            {
                continue;
            }
            // "To the left of the grasper".
            Word::Side(Side::Left | Side::Right) if is_of => {
                parts.extend(
                    [Token { word: Verb::Lie.into(), ..token.clone() }, token.clone()]
                        .map(Part::Token),
                );
                continue;
            }
            _ => {
                parts.push(Part::Token(token.clone()));
                continue;
            }
        };
        while let taken @ 1.. = take_complements(&mut phrase, &tokens[next..], has_predicate) {
            next += taken;
        }
        // In "the front and back grasper" only the second was matched as a whole name.
        if let [.., Part::Token(first), Part::Token(and)] = &parts[..]
            && and.is(Glue::And)
            && let Some(side) = side(first)
        {
            let other = Phrase { sides: vec![side], ..instrument() };
            parts.splice(parts.len() - 2.., [Part::Phrase(other)]);
        }
        let phrases = take_modifiers(&mut parts, phrase, token.lead.article);
        parts.extend(phrases.into_iter().map(Part::Phrase));
    }
    parts
}
