//! A seeded mutation fuzzer for the parsers. `make fuzz` runs the same tests for far longer.
//!
//! proptest makes the edits and shrinks a failure. There is no coverage to steer by, so a target
//! describes how each input ended, and one that ends in a new way joins the next generation.

use std::cell::RefCell;
use std::collections::HashSet;
use std::io::{Cursor, Write};
use std::ops::Range;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{RngSeed, TestError, TestRunner};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

const GENERATIONS: u64 = 10;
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
/// Fails if the target panics, and saves the input with the fewest edits that makes it.
pub fn fuzz(
    rounds: u64,
    samples: &[impl AsRef<[u8]>],
    words: &[&str],
    target: impl Fn(&[u8]) -> String,
) {
    let samples: Vec<Vec<u8>> = samples.iter().map(|sample| sample.as_ref().to_vec()).collect();
    let longest = 4 * samples.iter().map(Vec::len).max().unwrap();
    let endings: HashSet<String> = samples.iter().map(|bytes| gist(&target(bytes))).collect();
    let (endings, kept) = (RefCell::new(endings), RefCell::new(samples.clone()));
    let rounds = rounds * setting("LAP4D_FUZZ").unwrap_or(1);
    for generation in 0..GENERATIONS {
        let seed = setting("LAP4D_FUZZ_SEED").unwrap_or(0) * GENERATIONS + generation;
        let mut runner = TestRunner::new(ProptestConfig {
            cases: rounds.div_ceil(GENERATIONS) as u32,
            rng_seed: RngSeed::Fixed(seed),
            failure_persistence: None,
            ..ProptestConfig::default()
        });
        let parents = prop_oneof![select(samples.clone()), select(kept.borrow().clone())];
        let most = |count| prop::collection::vec(edits(words), 1..=count);
        let mutants = (parents.clone(), parents, prop_oneof![3 => most(2), 1 => most(6)]).prop_map(
            |(mut bytes, other, edits)| {
                edits.iter().for_each(|edit| apply(edit, &mut bytes, &other));
                bytes
            },
        );
        let outcome = runner.run(&mutants, |mutant| {
            let ending = gist(&target(&mutant));
            if endings.borrow_mut().insert(ending) && mutant.len() <= longest {
                kept.borrow_mut().push(mutant);
            }
            Ok(())
        });
        if let Err(TestError::Fail(cause, input)) = &outcome {
            panic!("{cause}, on the input in {}", saved(input).display());
        }
        outcome.unwrap();
    }
    let endings = endings.into_inner().len();
    assert!(endings > 1, "every mutant ended alike, so none reached the parser");
    println!("{rounds} mutants ended in {endings} ways");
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

/// A range of any input. Short ones are as likely as long ones, and headers get more than their share.
#[derive(Debug, Clone)]
struct Stretch {
    reach: usize,
    start: Index,
    doublings: u32,
    length: Index,
}

impl Stretch {
    fn of(&self, bytes: &[u8]) -> Range<usize> {
        let start = self.start.index(bytes.len().min(self.reach) + 1);
        start..start + self.length.index((1 << self.doublings).min(bytes.len() - start) + 1)
    }
}

#[derive(Debug, Clone)]
enum Edit {
    SetByte(u8),
    Delete,
    Repeat(usize),
    CopyFromOther(Stretch),
    Fill(u32),
    InsertLetter(&'static str),
    InsertWord(String),
    ReplaceWord(String),
    ReplaceNumber(&'static str),
}

fn edits(words: &[&str]) -> impl Strategy<Value = (Stretch, Edit)> {
    let reaches = prop_oneof![4 => Just(usize::MAX), 1 => Just(128)];
    let stretches = (reaches, any::<Index>(), 0..14u32, any::<Index>())
        .prop_map(|(reach, start, doublings, length)| Stretch { reach, start, doublings, length });
    let words = select(words.iter().chain(&[" "]).map(|word| word.to_string()).collect::<Vec<_>>());
    let edits = prop_oneof![
        1 => Just(Edit::Delete),
        1 => any::<u8>().prop_map(Edit::SetByte),
        1 => (1..4usize).prop_map(Edit::Repeat),
        1 => stretches.clone().prop_map(Edit::CopyFromOther),
        2 => select(&WORDS_OF_32_BITS).prop_map(Edit::Fill),
        1 => select(&LETTERS).prop_map(Edit::InsertLetter),
        1 => words.clone().prop_map(Edit::InsertWord),
        1 => words.prop_map(Edit::ReplaceWord),
        3 => select(NUMBERS.split(' ').collect::<Vec<_>>()).prop_map(Edit::ReplaceNumber),
    ];
    (stretches, edits)
}

fn apply((stretch, edit): &(Stretch, Edit), bytes: &mut Vec<u8>, other: &[u8]) {
    let stretch = stretch.of(bytes);
    let at = stretch.start;
    let (replaced, by): (Range<usize>, Vec<u8>) = match edit {
        Edit::SetByte(byte) => (at..bytes.len().min(at + 1), vec![*byte]),
        Edit::Delete => (stretch, Vec::new()),
        Edit::Repeat(times) => (at..at, bytes[stretch].repeat(*times)),
        Edit::CopyFromOther(source) => (stretch, other[source.of(other)].to_vec()),
        Edit::Fill(word) => {
            let aligned = at / 4 * 4..stretch.end.next_multiple_of(4).min(bytes.len());
            (aligned.clone(), word.to_le_bytes().into_iter().cycle().take(aligned.len()).collect())
        }
        Edit::InsertLetter(letter) => (at..at, letter.as_bytes().into()),
        Edit::InsertWord(word) => {
            let start = run_from(bytes, at, u8::is_ascii_alphabetic).start;
            (start..start, word.as_bytes().into())
        }
        Edit::ReplaceWord(word) => {
            (run_from(bytes, at, u8::is_ascii_alphabetic), word.as_bytes().into())
        }
        Edit::ReplaceNumber(number) => {
            let old = run_from(bytes, at, |byte| byte.is_ascii_digit() || *byte == b'.');
            (old, number.as_bytes().into())
        }
    };
    bytes.splice(replaced, by);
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
