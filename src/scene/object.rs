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

impl Kind {
    /// Tells the kind from a class or object name, by the words in `assets/instruments.txt`.
    pub(crate) fn from_name(name: &str) -> Self {
        let known = include_str!("../../assets/instruments.txt");
        let is_instrument = |word: &str| {
            known.lines().any(|line| line == word || Some(line) == word.strip_suffix('s'))
        };
        // Both as written and taken apart: `LigaSure` is one word, and `ClipApplier` two.
        let mut spellings = format!("{name} ");
        for letter in name.chars() {
            if letter.is_uppercase() && spellings.ends_with(char::is_lowercase) {
                spellings.push(' ');
            }
            spellings.push(letter);
        }
        let spellings = spellings.to_lowercase();
        let mut words = spellings.split(|c: char| !c.is_alphabetic());
        if words.any(is_instrument) { Self::Instrument } else { Self::Tissue }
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
}
