//! A question as one typed query: what is asked, of which objects, over which time.

use std::cell::Cell;
use std::cmp::Ordering;

use super::tokens::{Noun, Token};
use super::words::{Ask, Link, Mark, Measure, Side, Unit, Verb, Word};

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Query {
    pub ask: Ask,
    pub clause: Clause,
    /// All of them must hold.
    pub times: Vec<Time>,
    /// "More than two seconds": how an amount may compare with this one.
    pub bound: Option<(Vec<Ordering>, Amount)>,
}

pub(super) type Amount = (f64, Unit);

/// Something that holds or not at each timestep.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Clause {
    /// `None` is being in view.
    pub verb: Option<Verb>,
    /// The verb as it was written.
    pub said: String,
    pub roles: Vec<Phrase>,
    /// Whether the verb comes before any object, as in "what touches the liver".
    pub is_asked_first: bool,
    /// What follows "than" or "relative to".
    pub compared: Option<Phrase>,
    /// Each is ticked off when the answer takes it into account, so that none is dropped.
    pub modifiers: Vec<(Token, Cell<bool>)>,
}

/// A noun with the words that narrow it down.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Phrase {
    pub text: String,
    /// `None` is the camera.
    pub noun: Option<Noun>,
    pub number: Number,
    pub sides: Vec<Side>,
    /// "The other grasper".
    pub is_other: bool,
    pub is_tip: bool,
    /// "Which instrument".
    pub is_asked: bool,
    /// "Next to the liver". Its first role is this phrase's object.
    pub picker: Option<Box<Clause>>,
    /// The phrases that "or" joins to it.
    pub others: Vec<Phrase>,
    /// Words that only describe it.
    pub skipped: Vec<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) enum Number {
    #[default]
    One,
    All,
    Any,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Time {
    pub link: Link,
    /// "A second after".
    pub offset: Option<Amount>,
    pub anchor: Anchor,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Anchor {
    Stretch(Instant, Instant),
    Clause(Box<Clause>),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Instant {
    At(Amount),
    /// The last timestep of the clip's first so many, and the first of its last so many.
    FromStart(Amount),
    FromEnd(Amount),
    /// A share of the clip.
    Share(f64),
}

impl Clause {
    /// The modifiers that `pick` takes, which are thereby used.
    pub(super) fn all<T>(&self, pick: impl Fn(Word) -> Option<T>) -> Vec<T> {
        self.modifiers
            .iter()
            .filter_map(|(token, used)| pick(token.word).inspect(|_| used.set(true)))
            .collect()
    }

    /// A second modifier of the sort stays unused, unless it says the same.
    fn first<T>(&self, pick: impl Fn(Word) -> Option<T>) -> Option<T> {
        let word = self.modifiers.iter().map(|it| it.0.word).find(|&it| pick(it).is_some())?;
        self.uses(word).then(|| pick(word))?
    }

    pub(super) fn uses(&self, word: impl Into<Word>) -> bool {
        let word = word.into();
        !self.all(|it| (it == word).then_some(())).is_empty()
    }

    /// Looks without using.
    pub(super) fn has(&self, word: impl Into<Word>) -> bool {
        self.place(word).is_some()
    }

    pub(super) fn place(&self, word: impl Into<Word>) -> Option<usize> {
        let word = word.into();
        self.modifiers.iter().position(|it| it.0.word == word)
    }

    pub(super) fn is_negated(&self) -> bool {
        self.all(|it| (it == Mark::Not.into()).then_some(())).len() % 2 == 1
    }

    pub(super) fn either(&self, marks: [Mark; 2]) -> Option<Mark> {
        self.first(|it| marks.into_iter().find(|&mark| it == mark.into()))
    }

    pub(super) fn order(&self) -> Option<Word> {
        self.first(|it| {
            matches!(it, Word::Nth(_) | Word::Mark(Mark::Last | Mark::Again)).then_some(it)
        })
    }

    pub(super) fn sides(&self) -> Vec<Side> {
        self.all(|it| if let Word::Side(side) = it { Some(side) } else { None })
    }

    pub(super) fn measure(&self) -> Option<Measure> {
        self.first(|it| if let Word::Measure(measure) = it { Some(measure) } else { None })
    }

    pub(super) fn unit(&self) -> Option<Unit> {
        self.first(|it| if let Word::Unit(unit) = it { Some(unit) } else { None })
    }

    pub(super) fn does(&self, verbs: &[Verb]) -> bool {
        self.verb.is_some_and(|verb| verbs.contains(&verb))
    }

    /// A copy for measuring what "most" or "more than" then compares.
    pub(super) fn without_extreme(&self) -> Self {
        let compares = |it: &Token| {
            matches!(it.word, Word::Mark(Mark::Most | Mark::Least | Mark::Compared | Mark::Than))
        };
        Self {
            modifiers: self.modifiers.iter().filter(|it| !compares(&it.0)).cloned().collect(),
            ..self.clone()
        }
    }

    /// Counts as used what was used of a copy.
    pub(super) fn adopt(&self, copy: &Self) {
        copy.modifiers.iter().filter(|it| it.1.get()).for_each(|it| _ = self.uses(it.0.word));
    }

    /// A word that the answer has not taken into account.
    pub(super) fn unused(&self) -> Option<&str> {
        self.modifiers.iter().find(|it| !it.1.get()).map(|it| it.0.text.as_str())
    }
}
