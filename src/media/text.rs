//! Text files in the encodings that editors and spreadsheets save.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

use super::limits;
use crate::{Error, Result};

/// Reads UTF-8, UTF-16 or Windows-1252 text. The result has no BOM, and its lines end in `\n`.
pub(crate) fn read(path: &Path) -> Result<String> {
    decode(path, read_bytes(path)?)
}

/// Reads a whole file, unless it is over the limit for text.
pub(crate) fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let failed = |error| Error::reading(path, error);
    let file = File::open(path).map_err(failed)?;
    check_length(path, file.metadata().map_err(failed)?.len())?;
    // A pipe has no length to ask for.
    let mut bytes = Vec::new();
    file.take(limits::TEXT_BYTES + 1).read_to_end(&mut bytes).map_err(failed)?;
    check_length(path, bytes.len() as u64)?;
    Ok(bytes)
}

pub(super) fn check_length(path: &Path, bytes: u64) -> Result<()> {
    if bytes > limits::TEXT_BYTES {
        let cause = format!("it is over the limit of {} MB", limits::TEXT_BYTES >> 20);
        return Err(Error::bad_file(path, cause, "Check that this is the file you meant"));
    }
    Ok(())
}

pub(crate) fn check_values(path: &Path, count: usize) -> Result<()> {
    if count > limits::TEXT_VALUES {
        let cause = format!("it is over the limit of {} values", limits::TEXT_VALUES);
        return Err(Error::bad_file(path, cause, "Split it into smaller files"));
    }
    Ok(())
}

pub(super) fn decode(path: &Path, bytes: Vec<u8>) -> Result<String> {
    let (encoding, mark) = Encoding::for_bom(&bytes).unwrap_or_else(|| match bytes[..] {
        [1..=127, 0, ..] => (UTF_16LE, 0),
        [0, 1..=127, ..] => (UTF_16BE, 0),
        _ if std::str::from_utf8(&bytes).is_ok() => (UTF_8, 0),
        _ => (WINDOWS_1252, 0),
    });
    let text = if encoding == UTF_8 {
        String::from_utf8(bytes).ok()
    } else {
        encoding.decode_without_bom_handling_and_without_replacement(&bytes[mark..]).map(Into::into)
    };
    let Some(mut text) = text.filter(|text| !text.contains('\0')) else {
        return Err(Error::bad_file(path, "this is not a text file", "Save it as UTF-8 text"));
    };
    if encoding == WINDOWS_1252 {
        log::warn!("{} is not UTF-8 and was read as Windows-1252", path.display());
    }
    // Files that were joined end to end have a BOM each.
    for (from, to) in [("\u{feff}", ""), ("\r\n", "\n"), ("\r", "\n")] {
        if text.contains(from) {
            text = text.replace(from, to);
        }
    }
    Ok(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_encoding_gives_the_same_text() {
        let typed = "a;Gef\u{e4}\u{df}\r\nb\r";
        let little: Vec<u8> = typed.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big: Vec<u8> = typed.encode_utf16().flat_map(u16::to_be_bytes).collect();
        for bytes in [
            [b"\xef\xbb\xbf", typed.as_bytes()].concat(),
            [&b"\xff\xfe"[..], &little].concat(),
            [&b"\xfe\xff"[..], &big].concat(),
            little,
            big,
            b"a;Gef\xe4\xdf\nb\n".to_vec(),
        ] {
            assert_eq!(decode(Path::new("t"), bytes).unwrap(), "a;Gef\u{e4}\u{df}\nb\n");
        }
    }

    #[test]
    fn binary_and_oversized_files_are_refused() {
        assert!(decode(Path::new("t"), b"\x89PNG\r\n\x1a\n\0\0".into()).is_err());
        let file = tempfile::NamedTempFile::new().unwrap();
        file.as_file().set_len(limits::TEXT_BYTES + 1).unwrap();
        assert!(read(file.path()).unwrap_err().to_string().contains("256 MB"));
    }
}
