//! Reads a pickled dict of NumPy arrays as data. Nothing in the file is ever called.

use std::collections::HashMap;

/// RARP's files have under two hundred. Each adds at most one node, so this bounds memory.
const MOST_OPCODES: usize = 100_000;

/// An array's bytes as they lie in the file.
#[derive(Debug, PartialEq)]
pub(super) struct Array<'a> {
    shape: Vec<usize>,
    /// Such as `i8` or `U13`.
    dtype: &'a str,
    is_big_endian: bool,
    bytes: &'a [u8],
}

/// Nodes name each other by index, so neither deep nesting nor repeated sharing costs anything.
#[derive(Debug)]
enum Node<'a> {
    Constant,
    Integer(i64),
    Text(&'a str),
    Bytes(&'a [u8]),
    Tuple(Vec<usize>),
    Dict(Vec<usize>),
    Global(&'a str),
    Object { class: &'a str, arguments: usize, state: Option<usize> },
}

#[derive(Default)]
pub(super) struct Pickle<'a> {
    rest: &'a [u8],
    nodes: Vec<Node<'a>>,
    stack: Vec<usize>,
    marks: Vec<usize>,
    memo: HashMap<usize, usize>,
}

type Parsed<T> = Result<T, String>;

fn malformed() -> String {
    "the pickle is malformed".to_owned()
}

impl<'a> Pickle<'a> {
    pub(super) fn parse(bytes: &'a [u8]) -> Parsed<Self> {
        if bytes.first() != Some(&0x80) {
            return Err("it is not a binary pickle".to_owned());
        }
        let mut pickle = Self { rest: bytes, ..Self::default() };
        for _ in 0..MOST_OPCODES {
            match pickle.number(1)? as u8 {
                b'.' => return Ok(pickle),
                opcode => pickle.step(opcode)?,
            }
        }
        Err(format!("it has more than {MOST_OPCODES} opcodes"))
    }

    fn step(&mut self, opcode: u8) -> Parsed<()> {
        let node = match opcode {
            0x80 => return self.take(1).map(drop), // PROTO
            0x95 => return self.take(8).map(drop), // FRAME, which only helps buffering
            b'(' => {
                self.marks.push(self.stack.len());
                return Ok(());
            }
            0x94 => return self.remember(self.memo.len()), // MEMOIZE
            b'q' => return self.number(1).and_then(|slot| self.remember(slot)),
            b'r' => return self.number(4).and_then(|slot| self.remember(slot)),
            b'h' => return self.recall(1),
            b'j' => return self.recall(4),
            b's' => return self.pop(2).and_then(|pair| self.set_items(pair)),
            b'u' => return self.pop_to_mark().and_then(|pairs| self.set_items(pairs)),
            b'b' => return self.build(),
            b'N' | 0x88 | 0x89 => Node::Constant, // None, True, False
            b'K' => Node::Integer(self.number(1)? as i64),
            b'M' => Node::Integer(self.number(2)? as i64),
            b'J' => Node::Integer(i64::from(self.number(4)? as u32 as i32)),
            0x8c => Node::Text(text(self.counted(1)?)?),
            b'X' => Node::Text(text(self.counted(4)?)?),
            b'C' => Node::Bytes(self.counted(1)?),
            b'B' => Node::Bytes(self.counted(4)?),
            b'}' => Node::Dict(Vec::new()),
            b')' => Node::Tuple(Vec::new()),
            b't' => Node::Tuple(self.pop_to_mark()?),
            0x85..=0x87 => Node::Tuple(self.pop(usize::from(opcode - 0x84))?),
            b'c' => allowed_global(self.line()?, self.line()?)?,
            0x93 => match self.pop_pair()? {
                (Node::Text(module), Node::Text(name), _) => allowed_global(module, name)?,
                _ => return Err(malformed()),
            },
            b'R' => match self.pop_pair()? {
                (&Node::Global(class), _, arguments) => {
                    Node::Object { class, arguments, state: None }
                }
                _ => return Err(malformed()),
            },
            _ => return Err(format!("it holds more than arrays (opcode {opcode:#04x})")),
        };
        self.stack.push(self.nodes.len());
        self.nodes.push(node);
        Ok(())
    }

    fn take(&mut self, count: usize) -> Parsed<&'a [u8]> {
        self.rest.split_off(..count).ok_or_else(|| "the file is cut short".to_owned())
    }

    fn number(&mut self, width: usize) -> Parsed<usize> {
        Ok(self.take(width)?.iter().rev().fold(0, |number, &byte| number << 8 | usize::from(byte)))
    }

    fn counted(&mut self, width: usize) -> Parsed<&'a [u8]> {
        self.number(width).and_then(|count| self.take(count))
    }

    fn line(&mut self) -> Parsed<&'a str> {
        let end = self.rest.iter().position(|&byte| byte == b'\n').ok_or_else(malformed)?;
        text(&self.take(end + 1)?[..end])
    }

    fn pop(&mut self, count: usize) -> Parsed<Vec<usize>> {
        let kept = self.stack.len().checked_sub(count).ok_or_else(malformed)?;
        Ok(self.stack.split_off(kept))
    }

    /// The two top nodes, and the index of the upper one.
    fn pop_pair(&mut self) -> Parsed<(&Node<'a>, &Node<'a>, usize)> {
        let pair = self.pop(2)?;
        Ok((&self.nodes[pair[0]], &self.nodes[pair[1]], pair[1]))
    }

    fn pop_to_mark(&mut self) -> Parsed<Vec<usize>> {
        let count = self.marks.pop().and_then(|mark| self.stack.len().checked_sub(mark));
        self.pop(count.ok_or_else(malformed)?)
    }

    fn top(&self) -> Parsed<usize> {
        self.stack.last().copied().ok_or_else(malformed)
    }

    fn remember(&mut self, slot: usize) -> Parsed<()> {
        self.memo.insert(slot, self.top()?);
        Ok(())
    }

    fn recall(&mut self, width: usize) -> Parsed<()> {
        let slot = self.number(width)?;
        self.stack.push(*self.memo.get(&slot).ok_or_else(malformed)?);
        Ok(())
    }

    fn set_items(&mut self, pairs: Vec<usize>) -> Parsed<()> {
        let top = self.top()?;
        let Node::Dict(items) = &mut self.nodes[top] else { return Err(malformed()) };
        pairs.len().is_multiple_of(2).then(|| items.extend(pairs)).ok_or_else(malformed)
    }

    fn build(&mut self) -> Parsed<()> {
        let (new_state, top) = (self.pop(1)?[0], self.top()?);
        let Node::Object { state, .. } = &mut self.nodes[top] else { return Err(malformed()) };
        *state = Some(new_state);
        Ok(())
    }

    /// The array under `key`, if the dict has that key.
    pub(super) fn array(&self, key: &str) -> Parsed<Option<Array<'a>>> {
        let Node::Dict(items) = &self.nodes[self.top()?] else {
            return Err("it does not hold a dict".to_owned());
        };
        let is_key = |pair: &&[usize]| matches!(self.nodes[pair[0]], Node::Text(k) if k == key);
        let array = |pair: &[usize]| {
            self.array_at(pair[1]).ok_or_else(|| format!("{key} is not a plain NumPy array"))
        };
        items.chunks_exact(2).rfind(is_key).map(array).transpose()
    }

    fn array_at(&self, index: usize) -> Option<Array<'a>> {
        let tuple = |index: usize| match &self.nodes[index] {
            Node::Tuple(items) => Some(items.as_slice()),
            _ => None,
        };
        let object = |index: usize, expected: &str| match self.nodes[index] {
            Node::Object { class, arguments, state } if class == expected => {
                Some((tuple(arguments)?, tuple(state?)?))
            }
            _ => None,
        };
        let &[_version, shape, dtype, _fortran, bytes] = object(index, "_reconstruct")?.1 else {
            return None;
        };
        let (arguments, state) = object(dtype, "dtype")?;
        let side = |&side: &usize| match self.nodes[side] {
            Node::Integer(side) => usize::try_from(side).ok(),
            _ => None,
        };
        let shape = tuple(shape)?.iter().map(side).collect::<Option<_>>()?;
        match [*arguments.first()?, *state.get(1)?, bytes].map(|index| &self.nodes[index]) {
            [&Node::Text(dtype), &Node::Text(order), &Node::Bytes(bytes)] => {
                Some(Array { shape, dtype, is_big_endian: order == ">", bytes })
            }
            _ => None,
        }
    }
}

fn text(bytes: &[u8]) -> Parsed<&str> {
    std::str::from_utf8(bytes).map_err(|_| malformed())
}

fn allowed_global<'a>(module: &str, name: &'a str) -> Parsed<Node<'a>> {
    match (module, name) {
        ("numpy.core.multiarray" | "numpy._core.multiarray", "_reconstruct")
        | ("numpy", "ndarray" | "dtype") => Ok(Node::Global(name)),
        _ => {
            let named: String = format!("{module}.{name}").escape_debug().take(80).collect();
            Err(format!("it names {named}, and only NumPy arrays are read"))
        }
    }
}

impl Array<'_> {
    /// The bytes of each element of a vector, or of a matrix with one column.
    fn elements(&self, bytes_per_unit: usize) -> Option<std::slice::ChunksExact<'_, u8>> {
        let width = self.dtype.get(1..)?.parse::<usize>().ok()?.checked_mul(bytes_per_unit)?;
        let (&[count] | &[count, 1]) = self.shape.as_slice() else { return None };
        let fits = width > 0 && count.checked_mul(width) == Some(self.bytes.len());
        fits.then(|| self.bytes.chunks_exact(width))
    }

    fn bits(&self, bytes: &[u8]) -> u64 {
        let push = |bits: u64, &byte: &u8| bits << 8 | u64::from(byte);
        if self.is_big_endian {
            bytes.iter().fold(0, push)
        } else {
            bytes.iter().rev().fold(0, push)
        }
    }

    /// `None` unless it is a vector of zeros and ones.
    pub(super) fn flags(&self) -> Option<Vec<bool>> {
        let one = match self.dtype {
            "b1" | "i1" | "i2" | "i4" | "i8" | "u1" | "u2" | "u4" | "u8" => 1,
            "f4" => 1f32.to_bits().into(),
            "f8" => 1f64.to_bits(),
            _ => return None,
        };
        let flag = |bits: u64| (bits == 0 || bits == one).then_some(bits == one);
        self.elements(1)?.map(|bytes| flag(self.bits(bytes))).collect()
    }

    /// `None` unless it is a vector of Unicode strings.
    pub(super) fn strings(&self) -> Option<Vec<String>> {
        let string = |bytes: &[u8]| {
            let codes = bytes.chunks_exact(4).map(|code| self.bits(code) as u32);
            codes.take_while(|&code| code != 0).map(char::from_u32).collect()
        };
        self.elements(4).filter(|_| self.dtype.starts_with('U'))?.map(string).collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Written by NumPy: 63 samples, of which the one at 52 is an error.
    const SAMPLE: &[u8] = include_bytes!("../../../examples/evaluators/errors/demo.pkl");

    fn flags(bytes: &[u8]) -> Parsed<Vec<bool>> {
        let pickle = Pickle::parse(bytes)?;
        if let Ok(Some(names)) = pickle.array("image_name") {
            assert!(names.strings().is_none_or(|names| names.len() <= bytes.len()));
        }
        let flags = pickle.array("error_GT")?.and_then(|array| array.flags()).ok_or("no labels")?;
        assert!(flags.len() <= bytes.len());
        Ok(flags)
    }

    #[test]
    fn numpys_arrays_are_read() {
        assert_eq!(flags(SAMPLE).unwrap(), (0..63).map(|at| at == 52).collect::<Vec<_>>());
        let names = Pickle::parse(SAMPLE).unwrap().array("image_name").unwrap().unwrap();
        assert_eq!(names.strings().unwrap()[62], "000000744.png");
        let big_endian =
            |bytes| Array { shape: vec![2, 1], dtype: "i2", is_big_endian: true, bytes };
        assert_eq!(big_endian(&[0, 1, 0, 0]).flags(), Some(vec![true, false]));
        assert_eq!(big_endian(&[1, 0, 0, 0]).flags(), None);
    }

    #[test]
    fn any_other_global_is_refused_by_name() {
        for bytes in
            [&b"\x80\x04\x8c\x08builtins\x8c\x05print\x93)R."[..], b"\x80\x02cbuiltins\nprint\n)R."]
        {
            assert!(flags(bytes).unwrap_err().contains("names builtins.print"));
        }
    }

    #[test]
    fn huge_claims_and_deep_nesting_cost_nothing() {
        assert!(flags(b"\x80\x04B\xff\xff\xff\xff.").unwrap_err().contains("cut short"));
        let nested = |depth| [&b"\x80\x04N"[..], &vec![0x85; depth], b"."].concat();
        assert!(flags(&nested(90_000)).unwrap_err().contains("not hold a dict"));
        assert!(flags(&nested(MOST_OPCODES)).unwrap_err().contains("opcodes"));
        assert!((0..SAMPLE.len()).all(|end| flags(&SAMPLE[..end]).is_err()));
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 4000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn arbitrary_bytes_and_opcodes_hold_no_labels(
            noise in prop::collection::vec(any::<u8>(), 0..64),
            opcodes in prop::collection::vec(prop::sample::select(&b"(}N)tusbRKhq\x00\x01\x85\x86\x93\x94"[..]), 0..24),
        ) {
            for body in [noise, opcodes] {
                prop_assert!(flags(&[&b"\x80\x04"[..], &body, b"."].concat()).is_err());
            }
        }

        #[test]
        fn a_mutated_file_is_refused_or_keeps_its_length(
            edits in prop::collection::vec((0..SAMPLE.len(), any::<u8>()), 1..8),
        ) {
            let mut bytes = SAMPLE.to_vec();
            edits.into_iter().for_each(|(at, byte)| bytes[at] = byte);
            prop_assert!(flags(&bytes).ok().is_none_or(|flags| flags.len() == 63));
        }
    }
}
