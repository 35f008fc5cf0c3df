//! The things in a scene that keep their identity over time.

use serde::{Deserialize, Serialize};

/// An object's number, from 0, which is also its place in the scene's object table.
pub type ObjectId = usize;

/// Whether an object is something that the surgeon holds or part of the patient.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Kind {
    /// A grasper, hook, needle driver or the like.
    Instrument,
    /// An organ, fat, blood or anything else that is not an instrument.
    Tissue,
}

/// What an instrument's working end is like.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Shape {
    Hook,
    Jaws,
    Rod,
}

/// For each word of `name` that is in `assets/instruments.txt`, the shape that its line gives.
fn instrument_words(name: &str) -> Vec<Option<Shape>> {
    // Both as written and taken apart: `LigaSure` is one word, and `ClipApplier` two.
    let mut spellings = format!("{name} ");
    for letter in name.chars() {
        if letter.is_uppercase() && spellings.ends_with(char::is_lowercase) {
            spellings.push(' ');
        }
        spellings.push(letter);
    }
    let spellings = spellings.to_lowercase();
    let entry = |line: &str| {
        let (known, shape) = line.split_once(' ').unwrap_or((line, ""));
        let mut words = spellings.split(|c: char| !c.is_alphabetic());
        let is_said = words.any(|word| word == known || word.strip_suffix('s') == Some(known));
        is_said.then_some(match shape {
            "hook" => Some(Shape::Hook),
            "jaws" => Some(Shape::Jaws),
            "rod" => Some(Shape::Rod),
            _ => None,
        })
    };
    include_str!("../../assets/instruments.txt").lines().filter_map(entry).collect()
}

impl Kind {
    /// Tells the kind from a class or object name.
    pub(crate) fn from_name(name: &str) -> Self {
        if instrument_words(name).is_empty() { Self::Tissue } else { Self::Instrument }
    }
}

impl Shape {
    /// Of several words the first variant wins, as in `cautery hook`. Most instruments have jaws.
    pub(crate) fn of(name: &str, class: &str) -> Self {
        let said = instrument_words(&format!("{name} {class}")).into_iter().flatten();
        said.min().unwrap_or(Self::Jaws)
    }
}

/// One row of a scene's object table.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Object {
    /// Its number in the scene.
    pub id: ObjectId,
    /// Its name, which no other object of the scene has.
    pub name: String,
    /// What it is, such as `Grasper`; objects may share a class.
    pub class: String,
    /// Instrument or tissue.
    pub kind: Kind,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn instruments_are_known_by_whole_words() {
        for name in ["L-hook Electrocautery", "left_grasper2", "Scissors", "instrument 1"] {
            assert_eq!(Kind::from_name(name), Kind::Instrument, "{name}");
        }
        for name in ["LargeNeedleDriver", "ClipApplier", "LigaSure"] {
            assert_eq!(Kind::from_name(name), Kind::Instrument, "{name}");
        }
        for name in ["Gallbladder", "CysticDuct", "stool", "tissue 3", ""] {
            assert_eq!(Kind::from_name(name), Kind::Tissue, "{name}");
        }
    }

    #[test]
    fn the_most_telling_word_gives_the_shape() {
        assert_eq!(Shape::of("left", "L-hook Electrocautery"), Shape::Hook);
        assert_eq!(Shape::of("cautery scissors", "tool"), Shape::Jaws);
        assert_eq!(Shape::of("instrument 1", "Suction"), Shape::Rod);
        assert_eq!(Shape::of("Hookworth's", "instrument"), Shape::Jaws);
    }
}
