//! Every kind of JSON file and table that a command reads gives the same result however it was
//! typed or saved.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::evaluators::chat_server::{ChatServer, Scripted};
use crate::support::{command, read_json, refused, run, stderr, words};

fn as_notepad_saves(text: &str) -> Vec<u8> {
    let text = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

/// With numbers as text, and with capitals in the keys other than `names`.
fn carelessly_typed(value: &Value, names: &[&str]) -> Value {
    let key = |key: &str| if names.contains(&key) { key.to_owned() } else { key.to_uppercase() };
    match value {
        Value::Number(number) => number.to_string().into(),
        Value::Array(items) => items.iter().map(|item| carelessly_typed(item, names)).collect(),
        Value::Object(entries) => entries
            .iter()
            .map(|(name, value)| (key(name), carelessly_typed(value, names)))
            .collect(),
        other => other.clone(),
    }
}

fn json_dialects(path: &Path) -> Vec<Vec<u8>> {
    let clean = read_json(path);
    let careless = carelessly_typed(&clean, &["method"]);
    vec![as_notepad_saves(&format!("{clean:#}")), format!("\u{feff}{careless}").into()]
}

/// As Excel saves it in German, as "Unicode text", and as a workbook, each under a title.
fn table_dialects(path: &Path) -> Vec<Vec<u8>> {
    let mut reader = csv::ReaderBuilder::new().has_headers(false).from_path(path).unwrap();
    let cells =
        |row: csv::Result<csv::StringRecord>| row.unwrap().iter().map(str::to_owned).collect();
    let mut rows: Vec<Vec<String>> = reader.records().map(cells).collect();
    let header = |name: &String| format!(" {} ", name.to_uppercase().replace('_', " "));
    rows[0] = rows[0].iter().map(header).collect();
    let mut title = vec![String::new(); rows[0].len()];
    rows.insert(2, title.clone());
    rows.insert(0, title.clone());
    title[0] = "Study 2, final".to_owned();
    rows.insert(0, title);

    let delimited = |delimiter: u8, mark: &str| {
        let mut writer = csv::WriterBuilder::new().delimiter(delimiter).from_writer(Vec::new());
        let marked = |cell: &String| match cell.parse::<f64>() {
            Ok(_) => cell.replace('.', mark),
            Err(_) => cell.clone(),
        };
        rows.iter().for_each(|row| writer.write_record(row.iter().map(marked)).unwrap());
        String::from_utf8(writer.into_inner().unwrap()).unwrap()
    };
    let mut workbook = rust_xlsxwriter::Workbook::new();
    let sheet = workbook.add_worksheet();
    for (line, row) in (0..).zip(&rows) {
        for (column, cell) in (1..).zip(row) {
            match cell.parse::<f64>() {
                Ok(number) if line % 2 == 0 => sheet.write(line, column, number).unwrap(),
                _ => sheet.write(line, column, cell).unwrap(),
            };
        }
    }
    vec![
        format!("\u{feff}{}", delimited(b';', ",").replace('\n', "\r\n")).into(),
        as_notepad_saves(&delimited(b'\t', ".")),
        workbook.save_to_buffer().unwrap(),
    ]
}

/// Runs `line` on the clean files and on each of their dialects, and compares the file `result`.
#[track_caller]
fn assert_dialects_agree(folder: &Path, line: &str, files: &[&str], result: &str) {
    let outcome = || {
        run(folder, &words(line));
        let bytes = fs::read(folder.join(result)).unwrap();
        fs::remove_dir_all(folder.join("out")).unwrap();
        let text = String::from_utf8_lossy(&bytes);
        text.lines().filter(|line| !line.contains("request_seconds")).collect::<String>()
    };
    let clean = outcome();
    for file in files {
        let path = folder.join(file);
        let original = fs::read(&path).unwrap();
        let dialects = if file.ends_with(".json") { json_dialects } else { table_dialects };
        for (number, dialect) in dialects(&path).into_iter().enumerate() {
            fs::write(&path, dialect).unwrap();
            assert_eq!(outcome(), clean, "dialect {number} of {file}");
        }
        fs::write(&path, original).unwrap();
    }
}

fn copy_of_examples() -> TempDir {
    let folder = TempDir::new().unwrap();
    let examples = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/evaluators");
    for entry in walkdir::WalkDir::new(&examples).into_iter().flatten() {
        let copy = folder.path().join(entry.path().strip_prefix(&examples).unwrap());
        if entry.path().is_dir() {
            fs::create_dir_all(copy).unwrap();
        } else {
            fs::copy(entry.path(), copy).unwrap();
        }
    }
    folder
}

fn write(folder: &Path, name: &str, content: Value) {
    fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
    fs::write(folder.join(name), content.to_string()).unwrap();
}

#[test]
fn queries_classes_and_prompts() {
    let folder = TempDir::new().unwrap();
    let here = folder.path();
    run(here, &words("phantom -o . --size 160x140 --frames 8"));
    write(here, "q.json", json!({"queries": [[2, 80.5, 60], [0, 30, 99.25]], "note": 1}));
    assert_dialects_agree(
        here,
        "track frames --queries q.json -o out/t.npz",
        &["q.json"],
        "out/t.npz",
    );
    let line = "segment frames --masks masks --classes masks/classes.json -o out/masks";
    assert_dialects_agree(here, line, &["masks/classes.json"], "out/masks/classes.json");

    // A click outside the picture shows what was read, and needs no network.
    let prompts = json!([{"frame": 3, "points": [[80, 60], [900.5, 20]]}]);
    write(here, "p.json", json!({"objects": [{"name": "fat", "prompts": prompts}]}));
    for dialect in json_dialects(&here.join("p.json")) {
        fs::write(here.join("p.json"), dialect).unwrap();
        let line = words("segment frames --prompts p.json -o out");
        refused(here, &line, &["p.json", "\"fat\"", "[900.5, 20]"]);
    }
}

#[test]
fn annotations_and_predictions() {
    let folder = TempDir::new().unwrap();
    let here = folder.path();
    let tasks = [
        ("spatial", json!({"timestep": 4, "pil_coords": [56.5, 32]}), json!([50, 30.5])),
        ("temporal", json!({"type": "range", "ranges": [[0, 9]]}), json!([[2, 12]])),
        (
            "directional",
            json!({"range": [2, 8], "direction": {"x": -1, "y": 1, "z": 0}}),
            json!({"x": -1, "y": 0, "z": 1}),
        ),
    ];
    let mut files = Vec::new();
    for (task, mut label, predicted) in tasks {
        (label["id"], label["query"]) = (task.into(), "What happens?".into());
        let methods = json!({"method": [{"id": task, "predicted": predicted}]});
        let theirs =
            if task == "spatial" { methods } else { json!({"clip": "a", "methods": methods}) };
        for (set, content) in [("labels", json!({"annotations": [label]})), ("theirs", theirs)] {
            files.push(format!("{set}/{task}/a.json"));
            write(here, &files[files.len() - 1], content);
        }
    }
    let line = "eval grounding --annotations labels --predictions theirs -o out";
    assert_dialects_agree(here, line, &words(&files.join(" ")), "out/metrics.json");

    write(
        here,
        "theirs/spatial/a.json",
        json!({"method": [{"id": "spatial", "predcited": [1, 2]}]}),
    );
    refused(here, &words(line), &["spatial/a.json", "did you mean `predicted`"]);
}

#[test]
fn saved_answers_and_their_labels() {
    let folder = copy_of_examples();
    let errors = folder.path().join("errors");
    let line = "eval errors --labels labels.csv --predictions predictions.csv -o out";
    assert_dialects_agree(&errors, line, &["labels.csv", "predictions.csv"], "out/metrics.json");
    fs::write(errors.join("predictions.csv"), "video,clip,error,clas\ndemo,0,1,Out of View")
        .unwrap();
    let output = command(&errors, &words(line)).output().unwrap();
    assert!(stderr(&output).contains("did you mean `class`"), "{}", stderr(&output));

    let line = "eval m3cot --data questions.csv --types types.csv --set-recipe \
                --cot invented_cot.json --direct invented_direct.json -o out";
    let files = words("questions.csv types.csv invented_cot.json invented_summary.json");
    assert_dialects_agree(&folder.path().join("m3cot"), line, &files, "out/metrics.json");
}

#[test]
fn questions_for_a_model() {
    let folder = copy_of_examples();
    // The reply depends on the prompt, so the score does too.
    let server = ChatServer::start(|request| {
        Scripted::text(&format!("Answer: {}", ["A", "B", "C"][request.text().len() % 3]))
    });
    for (command, file) in [
        ("surgraw --method plain", "surgraw/questions.csv"),
        ("surgcot --videos . --setting fc --frames 1", "surgcot/items.json"),
    ] {
        let line =
            format!("eval {command} --data {file} --endpoint {} --model m -o out", server.url());
        assert_dialects_agree(folder.path(), &line, &[file], "out/metrics.json");
    }
}
