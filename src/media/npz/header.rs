//! What an `.npy` header says: the type, shape and order of the values after it.

use std::io::Read;

use half::f16;
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};

/// A header for numbers takes about 128 bytes.
const LONGEST_HEADER: usize = 4096;

#[derive(Debug, Clone)]
pub(super) struct Header {
    /// Bytes before the first value.
    pub length: u64,
    pub shape: Vec<usize>,
    pub fortran_order: bool,
    pub kind: TypeChar,
    /// Bytes per value.
    pub width: usize,
    big_endian: bool,
}

impl Header {
    /// The error completes "the array ...".
    pub(super) fn read(source: impl Read, entry_length: u64) -> Result<Self, String> {
        let damaged = |error: std::io::Error| format!("is damaged ({error})");
        let mut bytes = Vec::new();
        source.take(LONGEST_HEADER as u64).read_to_end(&mut bytes).map_err(damaged)?;
        let length = match bytes[..] {
            [0x93, b'N', _, _, _, _, 1, _, a, b, ..] => 10 + u64::from(u16::from_le_bytes([a, b])),
            [0x93, b'N', _, _, _, _, _, _, a, b, c, d, ..] => {
                12 + u64::from(u32::from_le_bytes([a, b, c, d]))
            }
            _ => return Err("is not in NumPy's format".to_owned()),
        };
        // npyz allocates whatever length is declared, and is slow on nested brackets.
        let brackets = |text: &[u8]| text.iter().skip(10).filter(|c| b"([{".contains(c)).count();
        let not_plain =
            || "holds records or Python objects such as None, not plain numbers".to_owned();
        let text = bytes.get(..length as usize).ok_or("has a header that is cut short")?;
        if brackets(text) > 4 {
            return Err(not_plain());
        }
        let header = NpyHeader::from_reader(text).map_err(damaged)?;
        let DType::Plain(element) = header.dtype() else { return Err(not_plain()) };
        let width = element.num_bytes().filter(|_| !element.uses_pickled_array());
        let width = width.ok_or_else(not_plain)?;
        // With an axis of 0 the others must still be small enough to multiply.
        let mut sides = header.shape().iter();
        let most =
            sides.try_fold(width.max(1) as u64, |bytes, &side| bytes.checked_mul(side.max(1)));
        let data = most.map(|bytes| if header.shape().contains(&0) { 0 } else { bytes });
        if data.is_none_or(|data| data > entry_length.saturating_sub(length)) {
            return Err(format!("holds fewer values than its shape {:?} needs", header.shape()));
        }
        Ok(Self {
            length,
            shape: header.shape().iter().map(|&side| side as usize).collect(),
            fortran_order: header.order() == Order::Fortran,
            kind: element.type_char(),
            width,
            big_endian: element.endianness() == Endianness::Big,
        })
    }

    /// Appends the values in `bytes`, or returns `None` if they are not real numbers.
    pub(super) fn convert(&self, bytes: &[u8], values: &mut Vec<f32>) -> Option<()> {
        macro_rules! each {
            ($number:ty, $to_f32:expr) => {{
                let chunks = bytes.as_chunks().0.iter();
                if self.big_endian {
                    values.extend(chunks.map(|&chunk| <$number>::from_be_bytes(chunk)).map($to_f32))
                } else {
                    values.extend(chunks.map(|&chunk| <$number>::from_le_bytes(chunk)).map($to_f32))
                }
            }};
        }
        match (self.kind, self.width) {
            (TypeChar::Float, 2) => each!(f16, f16::to_f32),
            (TypeChar::Float, 4) => each!(f32, |value| value),
            (TypeChar::Float, 8) => each!(f64, |value| value as f32),
            (TypeChar::Bool | TypeChar::Uint, 1) => each!(u8, f32::from),
            (TypeChar::Uint, 2) => each!(u16, f32::from),
            (TypeChar::Uint, 4) => each!(u32, |value| value as f32),
            (TypeChar::Uint, 8) => each!(u64, |value| value as f32),
            (TypeChar::Int, 1) => each!(i8, f32::from),
            (TypeChar::Int, 2) => each!(i16, f32::from),
            (TypeChar::Int, 4) => each!(i32, |value| value as f32),
            (TypeChar::Int, 8) => each!(i64, |value| value as f32),
            _ => return None,
        }
        Some(())
    }
}

/// A version 1 header for values in C order.
pub(super) fn encode(descr: &str, shape: &[usize]) -> Vec<u8> {
    let sides: String = shape.iter().map(|side| format!("{side},")).collect();
    let text = format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': ({sides}), }}");
    // NumPy starts the values on a multiple of 64 bytes.
    let length = (10 + text.len() + 1).next_multiple_of(64) - 10;
    let text = format!("{text:width$}\n", width = length - 1);
    [&b"\x93NUMPY\x01\x00"[..], &(length as u16).to_le_bytes(), text.as_bytes()].concat()
}
