use std::path::Path;
use std::process::Command;

use super::*;
use crate::equipment;

/// Runs NumPy, the format's own reader and writer, in `folder`.
fn numpy(folder: &Path, script: &str) -> Option<()> {
    let mut python = Command::new(equipment::python()?);
    let output = python.current_dir(folder).args(["-c", &format!("import numpy as np\n{script}")]);
    let output = output.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Some(())
}

#[test]
fn every_type_order_and_packing_gives_the_same_rows() {
    let folder = tempfile::tempdir().unwrap();
    let script = "
a = np.arange(120).reshape(5, 4, 6)
arrays = {t: a.astype(t) for t in 'f2 f4 f8 >f4 u1 u2 i4 >i8'.split()}
arrays.update(fortran=np.asfortranarray(a), batch=a[None], both=np.asfortranarray(a[None, ..., None]))
np.savez('plain', **arrays); np.savez_compressed('packed', **arrays)";
    let Some(()) = numpy(folder.path(), script) else { return };
    for file in ["plain.npz", "packed.npz"] {
        let archive = NpzReader::open(&folder.path().join(file)).unwrap();
        for name in "f2 f4 f8 >f4 u1 u2 i4 >i8 fortran batch both".split(' ') {
            let mut array = archive.array(name).unwrap().with_rank(3);
            assert_eq!(array.shape(), [5, 4, 6]);
            array.verify().unwrap();
            for rows in [1..3, 2..3, 4..5, 0..5] {
                let expected: Vec<f32> =
                    (rows.start * 24..rows.end * 24).map(|i| i as f32).collect();
                assert_eq!(array.read(rows).unwrap(), expected, "{file} {name}");
            }
            assert!(array.read(4..6).is_err());
        }
    }
}

#[test]
fn numpy_reads_what_was_appended() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.npz");
    let mut writer = NpzWriter::create(&path).unwrap();
    for frame in 0..3 {
        writer.append("xy", &[2], &[frame as f32, 0.5]).unwrap();
        writer.append("seen", &[], &[frame == 1]).unwrap();
    }
    writer.put("ids", &[2], &[-1i32, 7]).unwrap();
    writer.put_text("units", &[], &["\u{b5}m"]).unwrap();
    assert!(!path.exists());
    writer.finish().unwrap();
    assert_eq!(NpzReader::open(&path).unwrap().array("units").unwrap().text().unwrap(), "\u{b5}m");
    let script = "
f = np.load('out.npz')
assert f['xy'].tolist() == [[0, .5], [1, .5], [2, .5]] and f['seen'].tolist() == [False, True, False]
assert f['ids'].tolist() == [-1, 7] and str(f['units']) == '\\xb5m'";
    numpy(folder.path(), script);
}

#[test]
fn what_is_not_an_array_of_numbers_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let script = "
import zipfile
np.save('bare', np.ones(3))
np.savez('a', objects=np.array([{}]), complex=np.ones(2, 'c8'), dpeth=np.ones(2))
with zipfile.ZipFile('a.npz', 'a') as z, z.open('vast.npy', 'w') as f:
    np.lib.format.write_array_header_1_0(f, dict(descr='<f4', fortran_order=False, shape=(10**6,) * 2))";
    let Some(()) = numpy(folder.path(), script) else { return };
    for (file, name, words) in [
        ("bare.npy", "depth", "one unnamed array"),
        ("a.npz", "objects", "Python objects"),
        ("a.npz", "complex", "real numbers"),
        ("a.npz", "depth", "did you mean `depth` by `dpeth`"),
        ("a.npz", "vast", "fewer values"),
    ] {
        let archive = NpzReader::open(&folder.path().join(file));
        let message = archive.and_then(|npz| npz.array(name)?.read_all()).unwrap_err().to_string();
        assert!(message.contains(file) && message.contains(words), "{message}");
    }
}

#[test]
fn no_damaged_byte_changes_the_values_unnoticed() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.npz");
    let mut writer = NpzWriter::create(&path).unwrap();
    writer.put("a", &[2, 2], &[1.0f32, 2.0, 3.0, 4.0]).unwrap();
    writer.finish().unwrap();
    let whole = std::fs::read(&path).unwrap();
    for at in 0..whole.len() {
        let mut flipped = whole.clone();
        flipped[at] ^= 0x55;
        for bytes in [&flipped[..], &whole[..at]] {
            std::fs::write(&path, bytes).unwrap();
            let array = NpzReader::open(&path).and_then(|npz| npz.array("a"));
            match array.and_then(|mut array| array.verify().and_then(|()| array.read_all())) {
                Ok(values) => assert_eq!(values, [1.0, 2.0, 3.0, 4.0], "byte {at}"),
                Err(error) => assert_eq!(error.exit_code(), 2),
            }
        }
    }
}
