//! What a word of a question can mean.

use serde::Deserialize;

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
    /// A side of the picture.
    Flank,
    Whether,
    /// "Before or after".
    Sooner,
    /// Which objects.
    What,
    /// "Show me": a place, a time or an amount, by what follows.
    Command,
    Many,
    Amount,
    Share,
    Summary,
}

/// What an amount is of.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Measure {
    Distance,
    Speed,
    Duration,
    Count,
}

/// What holds or not at each timestep.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Verb {
    Touch,
    /// An instrument moves the tissue that it touches.
    Drive,
    Move,
    Stretch,
    Show,
    Hide,
    Near,
    Approach,
    Recede,
    Hover,
    /// On a side of another object, or of the picture.
    Lie,
    Level,
    Open,
    Force,
    Energy,
}

/// Which part of it is meant.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Mark {
    Not,
    Start,
    Stop,
    Last,
    Again,
    Most,
    Least,
    /// "More" and not "most".
    Compared,
    Than,
    Relative,
    Always,
    Ever,
    Mean,
    Net,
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

/// How the question's time lies to another.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Link {
    While,
    Before,
    After,
    Until,
    Since,
}

/// What a number counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Unit {
    Timestep,
    Frame,
    Seconds,
    Minutes,
    Times,
    Millimetres,
    Centimetres,
}

/// The small words that hold a sentence together.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Glue {
    Any,
    Both,
    Other,
    Anything,
    And,
    Or,
    Of,
    At,
    In,
    To,
    From,
    Between,
    That,
    It,
    Tip,
    Camera,
    Be,
    Do,
    /// The clip's first and last moment.
    Opening,
    Closing,
    Middle,
    Early,
    Late,
    Half,
    Quarter,
    /// Starts a clause that says why, which changes no answer.
    Purpose,
    Filler,
    /// Asks for more than these rules or geometry can tell.
    Beyond,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(untagged)]
pub(super) enum Word {
    Ask(Ask),
    Measure(Measure),
    Verb(Verb),
    Mark(Mark),
    Side(Side),
    Link(Link),
    Unit(Unit),
    Glue(Glue),
    Number(f64),
    /// First, second and so on, from 1.
    Nth(usize),
    Noun,
    Unknown,
}

macro_rules! words_from {
    ($($kind:ident)*) => {$(
        impl From<$kind> for Word {
            fn from(word: $kind) -> Self {
                Self::$kind(word)
            }
        }
    )*};
}

words_from!(Ask Measure Verb Mark Link Unit Glue);
