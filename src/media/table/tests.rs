use proptest::prelude::*;

use super::*;

const HEADERS: [&str; 3] = ["video", "clip", "score"];

type Values = (String, Option<usize>, Option<f64>);

fn table(bytes: impl AsRef<[u8]>) -> Result<Table> {
    Table::from_bytes(Path::new("t.csv"), bytes.as_ref().to_vec(), &HEADERS)
}

fn values(table: &Table) -> Result<Vec<Values>> {
    let [video, clip, score] = HEADERS.map(|name| table.require(&[name]));
    let (video, clip, score) = (video?, clip?, score?);
    table
        .rows()
        .map(|row| Ok((row.text(video).into(), row.whole(clip)?, row.number(score)?)))
        .collect()
}

fn clean() -> Vec<Values> {
    vec![("a, b".into(), Some(0), Some(1.5)), ("c".into(), Some(12), None)]
}

#[test]
fn every_dialect_gives_the_same_values() {
    for text in [
        "video,clip,score\n\"a, b\",0,1.5\nc,12,\n",
        "\u{feff}Video;Clip;Score\r\na, b;0;1,5\r\nc;12\r\n",
        "sep=;\nvideo;clip;score\na, b;0;1,5\nc;12;\n",
        "Results, final\n\n,,\n VIDEO ,Clip,score,\n\"a, b\",\"0\",\"1,5\",\n,,\nc,12.0,,\n\n",
        "score\tvideo\tclip\n1.5\ta, b\t'0\n\tc\t12",
        "clip, video, score\n0, \"a, b\", 1.5\nclip, video, score\n12, c\n",
        "\u{feff}video,clip,score\n\"a, b\",0,1.5\n\u{feff}video,clip,score\nc,12\n",
        ",video,clip,score\n0,\"a, b\",0,1.5\n1,c,12,\n",
    ] {
        assert_eq!(values(&table(text).unwrap()).unwrap(), clean(), "{text}");
    }
    let text = "\u{feff}video\tclip\tscore\r\na, b\t0\t1,5\r\nc\t12\t\r\n";
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(values(&table(utf16).unwrap()).unwrap(), clean());
}

#[test]
fn a_workbook_is_read_past_its_cover_and_title() {
    let mut workbook = rust_xlsxwriter::Workbook::new();
    workbook.add_worksheet().write(0, 0, "Read me").unwrap();
    let sheet = workbook.add_worksheet();
    sheet.write(0, 1, "Results").unwrap();
    sheet.write_row(2, 1, ["Video ", "CLIP", "score"]).unwrap();
    sheet.write_row(3, 1, ["a, b", "0"]).unwrap().write(3, 3, 1.5).unwrap();
    sheet.write(900_000, 1, "c").unwrap().write(900_000, 2, 12).unwrap();
    sheet.write(900_000, 16_000, "a stray note").unwrap();
    let bytes = workbook.save_to_buffer().unwrap();
    let read = table(&bytes).unwrap();
    assert_eq!(values(&read).unwrap(), clean());
    assert_eq!(read.rows().map(|row| row.line()).collect::<Vec<_>>(), [4, 900_001]);
    assert!(table(&bytes[..bytes.len() / 2]).unwrap_err().to_string().contains("workbook"));
}

#[test]
fn a_merged_cell_holds_for_each_of_its_rows() {
    let mut workbook = rust_xlsxwriter::Workbook::new();
    let sheet = workbook.add_worksheet();
    sheet.merge_range(0, 0, 1, 2, "Results", &Default::default()).unwrap();
    sheet.write_row(2, 0, HEADERS).unwrap().write_column(3, 1, [0, 1, 2]).unwrap();
    sheet.merge_range(3, 0, 4, 0, "a", &Default::default()).unwrap();
    sheet.merge_range(4, 2, 9, 2, "0.5", &Default::default()).unwrap();
    let read = values(&table(workbook.save_to_buffer().unwrap()).unwrap()).unwrap();
    let rows = [("a", 0, None), ("a", 1, Some(0.5)), ("", 2, Some(0.5))];
    assert_eq!(read, rows.map(|(video, clip, score)| (video.to_owned(), Some(clip), score)));
}

#[test]
fn the_column_settles_what_a_separator_means() {
    let scores = |cells: &str| -> Vec<_> {
        let read = table(format!("score;x\n{cells}")).unwrap();
        read.rows().map(|row| row.number(0).unwrap().unwrap()).collect()
    };
    assert_eq!(scores("1,234\n0,5\n1.000\n1 000,5"), [1.234, 0.5, 1000.0, 1000.5]);
    assert_eq!(scores("1,234\n0.5\n1.000\n\u{2212}2e3"), [1234.0, 0.5, 1.0, -2000.0]);
}

#[test]
fn what_could_be_misread_is_refused_with_its_line() {
    for (text, words) in [
        ("video;clip;score\n\n\na;0;1,234\n", "line 4, column `score`: \"1,234\" could mean"),
        ("video;clip;score\na;1.234;1\n", "could mean 1.234 or 1234"),
        ("video,clip,score\na,0,1,5\n", "line 2 has 4 cells"),
        ("video,clip,score\n\"a\nb\",0,1\nc,x,1\n", "line 4, column `clip`"),
        ("video,clip,score\na,0.5,1\n", "not a whole number"),
        ("video,clip,score\na,0,NaN\n", "not a number"),
        ("video,clip,score\n\"a,0,1\nb,1,1\n", "opens on line 2"),
        ("video,clpi,score\n", "did you mean `clip` by `clpi`"),
        ("video,clip,score,Clip\n", "two columns"),
        ("\n \n", "empty"),
    ] {
        let message = table(text).and_then(|table| values(&table)).unwrap_err().to_string();
        assert!(message.starts_with("t.csv: ") && message.contains(words), "{message}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn what_a_csv_writer_wrote_comes_back(
        rows in prop::collection::vec(("[a-z][ ,;\"\n|a\u{e9}]{0,8}z", 0usize..99, -1e4..1e4f64), 1..6),
        delimiter in prop::sample::select(&b",;\t"[..]),
    ) {
        let mut writer = csv::WriterBuilder::new().delimiter(delimiter).from_writer(Vec::new());
        writer.write_record(HEADERS).unwrap();
        for (video, clip, score) in &rows {
            let score = score.to_string().replace('.', if delimiter == b';' { "," } else { "." });
            writer.write_record([video, &clip.to_string(), &score]).unwrap();
        }
        let read = values(&table(writer.into_inner().unwrap()).unwrap()).unwrap();
        let rows = rows.into_iter().map(|(video, clip, score)| (video, Some(clip), Some(score)));
        prop_assert_eq!(read, rows.collect::<Vec<_>>());
    }

    #[test]
    fn any_text_is_read_or_refused_as_bad_input(text in "(video,clip,score\n)?[ ,;\"\n1.\u{e9}'-]{0,30}") {
        if let Err(error) = table(&text).and_then(|table| values(&table)) {
            prop_assert_eq!(error.exit_code(), 2);
        }
    }
}
