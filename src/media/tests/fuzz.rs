use crate::fuzzer::{ending, fuzz, unzipped, zipped_with};
use crate::geometry::{Grid, Size};
use crate::media::npz::{NpzReader, NpzWriter};
use crate::media::samples::{Scratch, tissue};
use crate::media::table::Table;
use crate::media::{images, json};

fn read_table(scratch: &Scratch, bytes: &[u8]) -> String {
    scratch.write("table", bytes);
    ending(Table::read(&scratch.path("table"), &["video", "start"]).and_then(|table| {
        let start = table.require(&["start"])?;
        table.rows().try_for_each(|row| row.number(start).map(drop))
    }))
}

#[test]
fn text_files() {
    let scratch = Scratch::new();
    let samples = [
        "Title\r\n\r\nVideo;Start\r\n\"a \"\"b\"\"\";1.234,5\r\nc; \"7\"",
        "sep=,\nvideo,start\na,'1 000.5\n",
        r#"{"a": [1, 2.5, {"b": "\u00e4"}], "c": null}"#,
    ];
    fuzz(1000, &samples, &["\"", ";", ",", "\t", "\u{feff}", "[", "\\"], |bytes| {
        read_table(&scratch, bytes) + &ending(json::read_value(&scratch.path("table")).map(drop))
    });
}

#[test]
fn sheets_of_a_workbook() {
    let mut workbook = rust_xlsxwriter::Workbook::new();
    let sheet = workbook.add_worksheet();
    sheet.write_row(0, 0, ["video", "start"]).unwrap().write_column(1, 1, [1.5, 2.0]).unwrap();
    sheet.merge_range(1, 0, 2, 0, "a", &Default::default()).unwrap();
    let date = rust_xlsxwriter::Format::new().set_num_format("yyyy-mm-dd");
    sheet.write_with_format(1, 2, 45_000, &date).unwrap();
    let (scratch, entries) = (Scratch::new(), unzipped(&workbook.save_to_buffer().unwrap()));
    let (name, sheet) = entries.iter().find(|(name, _)| name.ends_with("sheet1.xml")).unwrap();
    fuzz(300, &[sheet], &["XFD", "ZZZZZZZZ", "s", "b", "d", "inlineStr", "</row>"], |mutant| {
        read_table(&scratch, &zipped_with(&entries, name, mutant))
    });
}

#[test]
fn arrays() {
    let scratch = Scratch::new();
    let mut writer = NpzWriter::create(&scratch.path("a.npz")).unwrap();
    writer.put("a", &[2, 3, 2], &[1.5f32; 12]).unwrap();
    writer.finish().unwrap();
    let entries = unzipped(&std::fs::read(scratch.path("a.npz")).unwrap());
    fuzz(1000, &[&entries[0].1], &["True", "U", "O", "S", "i", "(", ","], |mutant| {
        scratch.write("a.npz", zipped_with(&entries, "a.npy", mutant));
        ending(NpzReader::open(&scratch.path("a.npz")).and_then(|archive| {
            let mut array = archive.array("a")?.with_rank(3);
            let is_text = array.text().is_ok();
            assert_eq!(array.read_all()?.len(), array.shape().iter().product::<usize>());
            Ok(is_text)
        }))
    });
}

#[test]
fn pictures() {
    let (scratch, size) = (Scratch::new(), Size::new(16, 16));
    let samples = [
        images::encode_jpeg(&tissue(size, 0), 50).unwrap(),
        images::encode_values(&Grid::from_fn(size, |x, y| (x * y * 9) as u16)).unwrap(),
    ];
    fuzz(300, &samples, &[], |bytes| {
        scratch.write("picture", bytes);
        let path = scratch.path("picture");
        ending(images::read_size(&path).map(drop)) + &ending(images::read_codes(&path).map(drop))
    });
}
