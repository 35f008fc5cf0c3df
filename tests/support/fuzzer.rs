//! A seeded mutation fuzzer for the parsers. `make fuzz` runs the same tests for far longer.
//!
//! It has no coverage to steer by. Instead a target describes how each input ended, and an input
//! that ends in a new way is mutated further.

use std::collections::{BTreeMap, HashSet};
use std::io::{Cursor, Write};
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

const MOST_KEPT: usize = 300;
/// Each panic prints, so a common one must not recur for ever.
const MOST_PANICS: usize = 100;
const NUMBERS: &str = "0 1 2 3 -1 7 255 256 65535 65536 1000000 4294967295 4294967296 0.5 -0.0 \
                       9223372036854775807 18446744073709551615 1e-45 3e38 1e308 null NaN";
/// Among them NaN, the infinities and the greatest `f32`.
const WORDS_OF_32_BITS: [u32; 9] =
    [0, 1, 0xffff, u32::MAX, 1 << 31, 0x7fc0_0000, 0x7f80_0000, 0xff80_0000, 0x7f7f_ffff];
/// Letters whose length changes with their case, and others that trip up slicing by bytes.
const LETTERS: [&str; 8] = ["İ", "ß", "ſ", "\u{212a}", "\u{a0}", "٣", "🙂", "\n"];

fn setting(name: &str) -> Option<u64> {
    Some(std::env::var(name).ok()?.parse().unwrap_or_else(|_| panic!("{name} is no number")))
}

/// Gives `target` the samples and then `rounds` mutants of them, into which it also writes `words`.
/// `LAP4D_FUZZ` multiplies the rounds, and `LAP4D_FUZZ_SEED` chooses other mutants.
///
/// Fails if the target panics, and saves one input for each different panic.
pub fn fuzz(
    rounds: u64,
    samples: &[impl AsRef<[u8]>],
    words: &[&str],
    target: impl Fn(&[u8]) -> String,
) {
    let random = ChaCha8Rng::seed_from_u64(setting("LAP4D_FUZZ_SEED").unwrap_or(0));
    let samples: Vec<Vec<u8>> = samples.iter().map(|sample| sample.as_ref().to_vec()).collect();
    let mut endings: HashSet<String> = samples.iter().map(|bytes| gist(&target(bytes))).collect();
    let mut mutator = Mutator { random, samples, kept: Vec::new(), words };
    let (mut crashes, mut panics) = (BTreeMap::new(), 0);
    let rounds = rounds * setting("LAP4D_FUZZ").unwrap_or(1);
    for _ in 0..rounds {
        let mutant = mutator.mutant();
        match catch_unwind(AssertUnwindSafe(|| target(&mutant))) {
            Ok(ending) if endings.insert(gist(&ending)) => mutator.keep(mutant),
            Ok(_) => {}
            Err(panic) => {
                let text = panic.downcast_ref::<&str>().map(|text| text.to_string());
                let text = text.or(panic.downcast_ref::<String>().cloned()).unwrap_or_default();
                crashes.entry(gist(&text)).or_insert_with(|| (text, saved(&mutant)));
                panics += 1;
            }
        }
        if panics == MOST_PANICS {
            break;
        }
    }
    assert!(crashes.is_empty(), "panics, with their inputs: {:#?}", crashes.values());
    assert!(endings.len() > 1, "every mutant ended alike, so none reached the parser");
    println!("{rounds} mutants ended in {} ways", endings.len());
}

/// [`fuzz`] for a parser of text.
pub fn fuzz_text(rounds: u64, samples: &[&str], words: &[&str], target: impl Fn(&str) -> String) {
    fuzz(rounds, samples, words, |bytes| target(&String::from_utf8_lossy(bytes)));
}

/// How a reader ended. It may refuse an input only as bad input.
#[track_caller]
pub fn ending(result: crate::Result<impl std::fmt::Debug>) -> String {
    match result {
        Ok(value) => format!("{value:?}"),
        Err(error) => {
            assert_eq!(error.exit_code(), 2, "{error}");
            let message = error.to_string();
            message.split_once(": ").map_or(&*message, |(_file, cause)| cause).to_owned()
        }
    }
}

/// A description without the numbers in it.
fn gist(text: &str) -> String {
    text.chars().filter(char::is_ascii_alphabetic).take(80).collect()
}

fn saved(input: &[u8]) -> std::path::PathBuf {
    let (_, path) = tempfile::NamedTempFile::with_prefix("lap4d-fuzz-").unwrap().keep().unwrap();
    std::fs::write(&path, input).unwrap();
    path
}

struct Mutator<'a> {
    random: ChaCha8Rng,
    samples: Vec<Vec<u8>>,
    /// Mutants that ended in a new way.
    kept: Vec<Vec<u8>>,
    words: &'a [&'a str],
}

impl Mutator<'_> {
    fn keep(&mut self, mutant: Vec<u8>) {
        let longest = self.samples.iter().map(Vec::len).max().unwrap_or(0);
        if mutant.len() <= 4 * longest {
            if self.kept.len() == MOST_KEPT {
                self.kept.swap_remove(self.random.random_range(0..MOST_KEPT));
            }
            self.kept.push(mutant);
        }
    }

    fn parent(&mut self) -> Vec<u8> {
        let is_fresh = self.kept.is_empty() || self.random.random();
        let parents = if is_fresh { &self.samples } else { &self.kept };
        parents.choose(&mut self.random).unwrap().clone()
    }

    fn mutant(&mut self) -> Vec<u8> {
        let mut bytes = self.parent();
        self.mutate(&mut bytes);
        while self.random.random() {
            self.mutate(&mut bytes);
        }
        bytes
    }

    /// Short stretches are as likely as long ones, and headers get more than their share.
    fn stretch(&mut self, length: usize) -> Range<usize> {
        let reach = if self.random.random_bool(0.2) { length.min(128) } else { length };
        let start = self.random.random_range(0..=reach);
        let longest = (1 << self.random.random_range(0..14)).min(length - start);
        start..start + self.random.random_range(0..=longest)
    }

    fn mutate(&mut self, bytes: &mut Vec<u8>) {
        let stretch = self.stretch(bytes.len());
        let at = stretch.start;
        let (replaced, by): (Range<usize>, Vec<u8>) = match self.random.random_range(0..12) {
            0 => (at..bytes.len().min(at + 1), vec![self.random.random()]),
            1 => (stretch, Vec::new()),
            2 => (at..at, bytes[stretch].repeat(self.random.random_range(1..4))),
            3 => {
                let other = self.parent();
                (stretch, other[self.stretch(other.len())].to_vec())
            }
            4 | 5 => {
                let word = WORDS_OF_32_BITS.choose(&mut self.random).unwrap().to_le_bytes();
                let aligned = at / 4 * 4..stretch.end.next_multiple_of(4).min(bytes.len());
                (aligned.clone(), word.into_iter().cycle().take(aligned.len()).collect())
            }
            6 => (at..at, LETTERS.choose(&mut self.random).unwrap().as_bytes().to_vec()),
            7 | 8 => {
                let word = self.words.choose(&mut self.random).unwrap_or(&" ").as_bytes().to_vec();
                let old = run_from(bytes, at, u8::is_ascii_alphabetic);
                (if self.random.random() { old } else { old.start..old.start }, word)
            }
            _ => {
                let numbers: Vec<&str> = NUMBERS.split(' ').collect();
                let number = numbers.choose(&mut self.random).unwrap().as_bytes().to_vec();
                (run_from(bytes, at, |byte| byte.is_ascii_digit() || *byte == b'.'), number)
            }
        };
        bytes.splice(replaced, by);
    }
}

/// The whole run of accepted bytes at `at` or next after it.
fn run_from(bytes: &[u8], at: usize, accept: fn(&u8) -> bool) -> Range<usize> {
    let inside = at + bytes[at..].iter().position(accept).unwrap_or(0);
    let before = bytes[..inside].iter().rev().take_while(|byte| accept(byte)).count();
    inside - before..inside + bytes[inside..].iter().take_while(|byte| accept(byte)).count()
}

/// The entries of a zip file.
pub fn unzipped(bytes: &[u8]) -> Vec<(String, Vec<u8>)> {
    let mut archive = ZipArchive::new(Cursor::new(bytes)).unwrap();
    let indices = 0..archive.len();
    let entry = |index| {
        let name = archive.name_for_index(index).unwrap().unwrap().to_string();
        let mut content = Vec::new();
        std::io::copy(&mut archive.by_index(index).unwrap(), &mut content).unwrap();
        (name, content)
    };
    indices.map(entry).collect()
}

/// A zip file with `mutant` as one entry. Its checksums hold, so the mutant reaches its parser.
pub fn zipped_with(entries: &[(String, Vec<u8>)], replaced: &str, mutant: &[u8]) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    for (name, content) in entries {
        archive.start_file(name, options).unwrap();
        archive.write_all(if name == replaced { mutant } else { content }).unwrap();
    }
    archive.finish().unwrap().into_inner()
}
