//! `eval grounding` and `eval compare`.

use std::fs;
use std::path::Path;
use std::process::Stdio;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, mpsc};
use std::time::Duration;

use serde_json::{Value, json};

use crate::equipment;
use crate::evaluators::chat_server::{ChatServer, Received, Scripted};
use crate::support::{command, read_json, refused, run, run_json, succeeds, words};
use crate::view::{SIZE, copy_scene, truth};

fn write(folder: &Path, name: &str, content: Value) {
    let path = folder.join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content.to_string()).unwrap();
}

#[track_caller]
fn assert_near(value: &Value, expected: f64) {
    assert!(
        value.as_f64().is_some_and(|it| (it - expected).abs() < 1e-6),
        "{value} is not {expected}"
    );
}

/// Two clips of labels, and one method's predictions with every kind of unusable answer.
fn write_worked_example(folder: &Path) {
    let point =
        |id, x, y| json!({"id": id, "query": "<img src=x>", "timestep": 0, "pil_coords": [x, y]});
    let moment = |id, at| json!({"id": id, "query": "=SUM(A1)", "type": "pit", "timestep": at});
    let ranges =
        |id, ranges| json!({"id": id, "query": "When?", "type": "range", "ranges": ranges});
    let way = |id, x, y, z| {
        json!({
            "id": id, "query": "Which way?", "range": [0, 5], "direction": {"x": x, "y": y, "z": z},
        })
    };
    let labels = |name: &str, all: Vec<Value>| {
        write(folder, &format!("labels/{name}.json"), json!({"annotations": all}))
    };
    labels("spatial/a", vec![point("s0", 100, 100), point("s1", 10, 10)]);
    labels("spatial/b", vec![point("s2", 50, 50)]);
    labels(
        "temporal/a",
        vec![
            moment("p0", 7),
            moment("p1", 3),
            ranges("r0", json!([[0, 3], [18, 19]])),
            ranges("r1", json!([[4, 4]])),
            ranges("r2", json!([[4, 4]])),
        ],
    );
    labels("directional/a", vec![way("d0", 1, 0, -1), way("d1", 0, 1, 0)]);

    let of = |id, predicted: Value| json!({"id": id, "predicted": predicted});
    write(
        folder,
        "theirs/spatial/a.json",
        json!({"m": [of("s0", json!([103, 104])), of("s1", Value::Null)]}),
    );
    let wrapped = |task: &str, all: Vec<Value>| {
        write(folder, &format!("theirs/{task}/a.json"), json!({"clip": "a", "methods": {"m": all}}))
    };
    wrapped(
        "temporal",
        vec![
            of("p0", json!(9)),
            of("p1", json!("soon")),
            of("r0", json!([[-5, 1], [1, 2], [17, 40]])),
            of("r1", json!([[4, 4]])),
            of("r2", json!(4)),
        ],
    );
    wrapped(
        "directional",
        vec![of("d0", json!({"x": -1, "y": 1, "z": -1})), of("d1", Value::Null)],
    );
}

const SCORE: &str = "eval grounding --annotations labels --predictions theirs -o run";

#[test]
fn scoring_matches_cases_worked_out_on_paper() {
    let folder = tempfile::tempdir().unwrap();
    write_worked_example(folder.path());
    let printed = run(folder.path(), &words(SCORE));
    assert!(printed.contains("46.54 ± 53.40") && printed.contains("best constant"), "{printed}");
    let metrics = read_json(&folder.path().join("run/metrics.json"));
    let cases: [(&str, &[f64], usize); 5] = [
        ("spatial_px", &[5.0, 500.0, 500.0], 2),
        ("pit", &[2.0, 20.0], 1),
        // {0, 1, 2, 17, 18, 19} against {0, 1, 2, 3, 18, 19}.
        ("interval_iou", &[5.0 / 7.0, 1.0, 0.0], 1),
        ("direction", &[2.0, 0.0, 2.0], 1),
        ("direction_all_axes", &[2.0, 1.0, 0.0, 2.0, 2.0, 2.0], 3),
    ];
    for (metric, values, failures) in cases {
        let (got, n) = (&metrics["methods"]["m"][metric], values.len() as f64);
        let mean = values.iter().sum::<f64>() / n;
        assert_near(&got["mean"], mean);
        assert_near(
            &got["std"],
            (values.iter().map(|it| (it - mean).powi(2)).sum::<f64>() / n).sqrt(),
        );
        assert_eq!([&got["n"], &got["failures"]], [values.len(), failures], "{metric}");
    }
    // Two draws of clip a, or two of clip b.
    assert_eq!(metrics["methods"]["m"]["spatial_px"]["ci95"], json!([252.5, 500.0]));
    assert_near(&metrics["trivial"]["best constant"]["pit"]["mean"], 2.0);
    assert_near(&metrics["trivial"]["best constant"]["direction"]["mean"], 0.0);

    let page = fs::read_to_string(folder.path().join("run/report.html")).unwrap();
    assert!(page.contains("&lt;img src=x&gt;") && !page.contains("<img src=x>"));
    assert!(page.find(">s1<").unwrap() < page.find(">s0<").unwrap(), "worst first");
    assert!(
        fs::read_to_string(folder.path().join("run/items.csv")).unwrap().contains(",'=SUM(A1),")
    );
}

#[test]
fn offsets_move_predictions_into_the_labels_picture() {
    let folder = tempfile::tempdir().unwrap();
    let here = folder.path();
    write_worked_example(here);
    write(here, "offsets.json", json!({"a": [-3, -4]}));
    run(here, &words(&format!("{SCORE} --offsets offsets.json")));
    assert_near(
        &read_json(&here.join("run/metrics.json"))["methods"]["m"]["spatial_px"]["mean"],
        1000.0 / 3.0,
    );

    // 30 columns from 8 and 28 rows from 8: the crop starts at (9, 8), so s0 is off by (12, 12).
    fs::create_dir_all(here.join("download/a")).unwrap();
    for (frame, from) in [(9, 8), (10, 0)] {
        let value = |x, y| if (from..38).contains(&x) && (from..36).contains(&y) { 21 } else { 50 };
        let mask = image::GrayImage::from_fn(48, 40, |x, y| [value(x, y)].into());
        mask.save(here.join(format!("download/a/frame_{frame}_endo_watershed_mask.png"))).unwrap();
    }
    run(here, &words(&format!("{SCORE} --paper-crop download")));
    let mean = &read_json(&here.join("run/metrics.json"))["methods"]["m"]["spatial_px"]["mean"];
    assert_near(mean, (1000.0 + 12f64.hypot(12.0)) / 3.0);

    write(here, "offsets.json", json!({"b": [0, 0]}));
    refused(here, &words(&format!("{SCORE} --offsets offsets.json")), &["offsets.json", "clip a"]);
}

#[test]
fn all_released_annotations_load() {
    let Some(labels) = equipment::shared("data/annotations") else { return };
    let folder = tempfile::tempdir().unwrap();
    write(folder.path(), "theirs/spatial/video01_00240.json", json!({"silent": []}));
    run(
        folder.path(),
        &[
            "eval",
            "grounding",
            "--annotations",
            labels.to_str().unwrap(),
            "--predictions",
            "theirs",
            "-o",
            "run",
        ],
    );
    let metrics = read_json(&folder.path().join("run/metrics.json"));
    assert_eq!(
        [&metrics["coverage"]["silent"]["clips"], &metrics["coverage"]["silent"]["queries"]],
        [22, 120]
    );
    let means = ["spatial_px", "pit", "interval_iou", "direction"]
        .map(|key| &metrics["methods"]["silent"][key]["mean"]);
    assert_eq!(means, [500.0, 20.0, 0.0, 2.0]);
}

#[test]
fn bad_labels_and_predictions_are_refused_and_leave_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let here = folder.path();
    let twice = json!({"id": "x", "query": "When?", "type": "pit", "timestep": 1});
    let cases = [
        ("labels/temporal/a.json", json!({"annotations": [twice, twice]}), "same id"),
        ("labels/spatial/a.json", json!({"annotations": [twice]}), "pil_coords"),
        (
            "labels/temporal/a.json",
            json!({
                "annotations": [{"id": "x", "query": "When?", "type": "range", "ranges": [[3, 1]]}],
            }),
            "ends before",
        ),
        ("theirs/spatial/a.json", json!({"m": [{"id": "s0"}, {"id": "s0"}]}), "twice"),
        ("theirs/spatial/a.json", json!([1]), "predicted"),
    ];
    for (file, content, word) in cases {
        write_worked_example(here);
        write(here, file, content);
        refused(here, &words(SCORE), &[file, word]);
    }
    refused(
        here,
        &words("eval grounding --annotations labels --scenes theirs -o run"),
        &["no annotated clip"],
    );
    refused(
        here,
        &words("eval grounding --annotations labels --scenes theirs --method mllm -o run"),
        &["--endpoint"],
    );
    write_worked_example(here);
    fs::rename(here.join("labels/directional"), here.join("labels/direction")).unwrap();
    refused(here, &words(SCORE), &["labels/direction", "Rename it to directional"]);
    assert!(!here.join("run").exists());
}

/// The small phantom as the clip `a`, labelled on a picture that is 100 pixels larger each way.
fn write_phantom_benchmark(folder: &Path) -> String {
    copy_scene(&folder.join("scenes/a"), |_| {});
    let truth = truth();
    let [grip, pull] = ["grip", "pull"].map(|key| {
        let frame = |end: usize| truth[key][end].as_u64().unwrap();
        [frame(0).div_ceil(4), frame(1) / 4]
    });
    let pixel = [0, 1]
        .map(|axis| truth["contact_pixels"][4 * pull[1] as usize][axis].as_f64().unwrap() + 50.0);
    let [x, y, z] = [0, 1, 2].map(|axis| &truth["pull_direction"][axis]);
    let place = json!({
        "id": "s", "query": "Where does the grasper grip the gallbladder?", "timestep": pull[1],
        "pil_coords": pixel,
    });
    write(folder, "labels/spatial/a.json", json!({"annotations": [place]}));
    write(folder, "labels/spatial/absent.json", json!({"annotations": [place]}));
    write(
        folder,
        "labels/temporal/a.json",
        json!({"annotations": [
            {"id": "p", "query": "When does the grasper first touch the gallbladder?", "type": "pit", "timestep": grip[0]},
            {"id": "r", "query": "When is the grasper touching the gallbladder?", "type": "range", "ranges": [grip]},
        ]}),
    );
    write(
        folder,
        "labels/directional/a.json",
        json!({"annotations": [
            {"id": "d", "query": "In which direction is the grasper pulling the gallbladder?", "range": pull, "direction": {"x": x, "y": y, "z": z}},
        ]}),
    );
    format!(
        "eval grounding --annotations labels --scenes scenes --label-size {}x{}",
        SIZE[0] + 100,
        SIZE[1] + 100
    )
}

#[test]
fn rules_are_scored_on_scenes_and_their_prediction_files_score_the_same() {
    let folder = tempfile::tempdir().unwrap();
    let here = folder.path();
    let benchmark = write_phantom_benchmark(here);
    run(here, &words(&format!("{benchmark} -o run")));
    let metrics = read_json(&here.join("run/metrics.json"));
    let rules = &metrics["methods"]["rules"];
    let mean = |metric: &str| rules[metric]["mean"].as_f64().unwrap();
    assert!(
        mean("spatial_px") < 10.0 && mean("interval_iou") > 0.6 && mean("direction") < 0.5,
        "{rules}"
    );
    assert_eq!(metrics["skipped"], json!(["absent"]));

    let far =
        json!({"id": "s", "query": "Where is the hook?", "timestep": 19, "pil_coords": [250, 9]});
    write(here, "far/spatial/a.json", json!({"annotations": [far]}));
    let unsized_run = "eval grounding --annotations far --scenes scenes -o unsized";
    assert!(run(here, &words(unsized_run)).contains("--label-size"));
    refused(here, &words(&format!("{unsized_run} --label-size 200x200")), &["outside"]);

    fs::remove_file(here.join("labels/spatial/absent.json")).unwrap();
    run(here, &words("eval grounding --annotations labels --predictions run/predictions -o again"));
    assert_eq!(&read_json(&here.join("again/metrics.json"))["methods"]["rules"], rules);
    refused(here, &words(&format!("{benchmark} --no-jump-filter -o other")), &["--clips"]);
    refused(
        here,
        &words(&format!("{benchmark} --ablations -o other")),
        &["no-jump-filter", "--clips"],
    );
}

/// Fetches a frame if it may, else measures if it may, and then answers whatever is asked.
fn model(request: &Received) -> Scripted {
    let offered = request.body["tools"].as_array().map_or(0, Vec::len);
    if offered > 0 && request.body["messages"].as_array().unwrap().len() == 2 {
        let call = match offered {
            18 => r#"{"name": "frame", "arguments": {"timestep": 1}}"#,
            _ => r#"{"name": "moving", "arguments": {"object": "hook"}}"#,
        };
        return Scripted::text(&format!("<tool_call>{call}</tool_call>"));
    }
    Scripted::text(r#"{"pixel": [90, 80]} {"ranges": [[0, 19]]} {"direction": [1, 1, 1]} <script>"#)
}

#[test]
fn the_four_model_methods_run_against_a_server() {
    let folder = tempfile::tempdir().unwrap();
    let (here, server) = (folder.path(), ChatServer::start(model));
    let benchmark = write_phantom_benchmark(here);
    let asked = format!("{benchmark} --endpoint {} --model m -o run --method", server.url());
    let mut seen = 0;
    let mut sent_by = |method: &str| {
        run(here, &words(&format!("{asked} {method}")));
        let new = server.requests().split_off(seen);
        seen += new.len();
        new
    };
    let images = |sent: &[Received]| {
        sent.iter().map(|it| it.images().len()).collect::<std::collections::BTreeSet<_>>()
    };
    assert_eq!(images(&sent_by("agent")), [0].into());
    assert_eq!(images(&sent_by("agent-frames")), [0, 1].into());
    let (plain, marked) = (sent_by("mllm"), sent_by("mllm-som"));
    assert!(
        plain.len() == 4
            && images(&plain).is_superset(&[1, 20].into())
            && images(&plain) == images(&marked)
    );
    let still = |sent: &[Received]| {
        sent.iter().find(|it| it.images().len() == 1).unwrap().images()[0].to_owned()
    };
    assert!(still(&plain) != still(&marked) && plain.iter().all(|it| it.body["tools"].is_null()));
    assert!(sent_by("agent,agent-frames,mllm,mllm-som").is_empty());

    let papers = format!(
        "{benchmark} --endpoint {} --model m -o paper --method mllm --protocol paper",
        server.url()
    );
    let printed = run(here, &words(&papers));
    let videos = server
        .requests()
        .split_off(seen)
        .iter()
        .filter(|it| it.body.to_string().contains("data:video/mp4"))
        .count();
    assert!(
        videos == 3
            && printed.contains("Protocol: paper")
            && printed.contains("mllm does not beat the best constant"),
        "{videos} {printed}"
    );

    // Scoring again needs neither the server nor the methods' names.
    run(here, &words(&format!("{benchmark} -o run --score-only")));

    let metrics = read_json(&here.join("run/metrics.json"));
    for method in ["agent", "agent-frames", "mllm", "mllm-som"] {
        let failures = ["spatial_px", "pit", "interval_iou", "direction"]
            .map(|key| &metrics["methods"][method][key]["failures"]);
        assert_eq!(failures, [0, 1, 0, 0], "{method}");
    }
    assert_eq!(
        read_json(&here.join("run/predictions/spatial/a.json"))["mllm"][0]["predicted"],
        json!([140, 130])
    );
    let page = fs::read_to_string(here.join("run/report.html")).unwrap();
    assert!(
        page.contains("&lt;script&gt;")
            && page.contains("wrong object")
            && page.contains("not understood")
    );
}

#[test]
fn a_killed_run_resumes_to_the_same_result_and_asks_nothing_twice() {
    let folder = tempfile::tempdir().unwrap();
    let here = folder.path();
    let benchmark = write_phantom_benchmark(here);
    let ask = |server: &ChatServer, out: &str| {
        let line = format!(
            "{benchmark} --method agent --concurrency 1 --endpoint {} --model m -o {out}",
            server.url()
        );
        command(here, &words(&line))
    };
    let whole = ChatServer::start(model);
    succeeds(&mut ask(&whole, "whole"));

    // The fourth request is the second of a conversation. It gets no reply until the process is dead.
    let ((arrived, has_arrived), (killed, is_killed)) = (mpsc::channel(), mpsc::channel::<()>());
    let (count, is_killed) = (AtomicUsize::new(0), Mutex::new(is_killed));
    let server = ChatServer::start(move |request| {
        if count.fetch_add(1, Ordering::SeqCst) == 3 {
            arrived.send(()).unwrap();
            is_killed.lock().unwrap().recv().ok();
        }
        model(request)
    });
    let mut child = ask(&server, "broken").stdout(Stdio::null()).spawn().unwrap();
    has_arrived.recv_timeout(Duration::from_secs(120)).unwrap();
    child.kill().unwrap();
    child.wait().unwrap();
    drop(killed);
    succeeds(&mut ask(&server, "broken"));

    let bodies =
        |server: &ChatServer| server.requests().into_iter().map(|it| it.body).collect::<Vec<_>>();
    let mut asked = bodies(&server);
    asked.remove(3);
    assert!(asked == bodies(&whole), "only the request that got no reply is sent again");
    let methods = |out: &str| read_json(&here.join(out).join("metrics.json"))["methods"].take();
    assert_eq!(methods("broken"), methods("whole"));
}

#[test]
fn failed_requests_are_counted_apart_and_only_they_are_retried() {
    let folder = tempfile::tempdir().unwrap();
    let here = folder.path();
    let benchmark = write_phantom_benchmark(here);
    let count = AtomicUsize::new(0);
    let server = ChatServer::start(move |request| match count.fetch_add(1, Ordering::SeqCst) {
        0 => Scripted::error(500, "down"),
        _ => model(request),
    });
    let line = format!(
        "{benchmark} --method mllm --retries 0 --concurrency 1 --endpoint {} --model m -o run",
        server.url()
    );
    assert_eq!(command(here, &words(&line)).output().unwrap().status.code(), Some(1));
    let coverage = read_json(&here.join("run/metrics.json"))["coverage"]["mllm"].take();
    assert_eq!(
        [&coverage["answered"], &coverage["unusable"], &coverage["failed_requests"]],
        [2, 1, 1]
    );
    run(here, &words(&line));
    assert_eq!(server.requests().len(), 5);
}

#[test]
fn clips_are_reconstructed_once_with_their_ablations() {
    let folder = tempfile::tempdir().unwrap();
    let here = folder.path();
    run(here, &words("phantom --size 96x84 --frames 20 --noise -o phantom"));
    let clip = here.join("download/video01/video01_00080");
    fs::create_dir_all(&clip).unwrap();
    let sorted = |kind: &str| {
        let files =
            fs::read_dir(here.join("phantom").join(kind)).unwrap().map(|it| it.unwrap().path());
        files
            .filter(|it| it.extension().unwrap() == "png")
            .collect::<std::collections::BTreeSet<_>>()
    };
    for ((frame, mask), number) in sorted("frames").iter().zip(sorted("masks")).zip(90..) {
        fs::copy(frame, clip.join(format!("frame_{number}_endo.png"))).unwrap();
        fs::copy(mask, clip.join(format!("frame_{number}_endo_watershed_mask.png"))).unwrap();
    }
    let grip = json!({
        "id": "r", "query": "When is the grasper touching the gallbladder?", "type": "range",
        "ranges": [[1, 3]],
    });
    fs::create_dir(here.join("depth")).unwrap();
    fs::rename(here.join("phantom/geometry.npz"), here.join("depth/video01_00080.npz")).unwrap();
    write(here, "labels/temporal/video01_00080.json", json!({"annotations": [grip]}));
    let line = "eval grounding --annotations labels --clips download --scenes scenes \
        --geometry depth --tracker builtin --backend cpu --ablations -o run";
    run(here, &words(line));
    let metrics = read_json(&here.join("run/metrics.json"));
    for ablation in ["no-jump-filter", "no-depth-maintenance", "multi-frame", "paper-preset"] {
        assert_eq!(
            metrics["differences"][format!("rules/{ablation} - rules")]["interval_iou"]["n"],
            1
        );
    }
    assert!(
        metrics["coverage"]["rules/paper-preset"]["sources"].to_string().contains("preset: paper")
    );
    let made =
        || fs::metadata(here.join("scenes/video01_00080/scene.json")).unwrap().modified().unwrap();
    let first = made();
    run(here, &words(line));
    refused(here, &words(&format!("{line} --no-gradient-filter")), &["other settings", "--force"]);
    assert_eq!(made(), first);
}

#[test]
fn the_phantom_benchmark_measures_depth_and_near_misses() {
    let folder = tempfile::tempdir().unwrap();
    run(folder.path(), &words("eval grounding --phantom 1 --given noisy --backend cpu -o run"));
    let rules = read_json(&folder.path().join("run/metrics.json"))["methods"]["rules"].take();
    let mean = |metric: &str| rules[metric]["mean"].as_f64().unwrap();
    assert!(
        mean("depth_percent") < 5.0 && mean("spatial_px") < 20.0 && mean("false_contact") == 0.0,
        "{rules}"
    );
}

#[test]
fn compare_pairs_the_same_method_across_runs() {
    let folder = tempfile::tempdir().unwrap();
    let here = folder.path();
    write_worked_example(here);
    run(here, &words(SCORE));
    write(here, "theirs/spatial/b.json", json!({"m": [{"id": "s2", "predicted": [50, 70]}]}));
    run(here, &words(&SCORE.replace("-o run", "-o better")));
    let compared = run_json(here, &words("eval compare run better --json -o both"));
    let difference = &compared["differences"]["better: m - run: m"];
    assert_near(&difference["spatial_px"]["mean"], -160.0);
    assert_eq!(difference["spatial_px"]["ci95"], json!([-480.0, 0.0]));
    assert_near(&difference["pit"]["mean"], 0.0);
    assert!(here.join("both/report.html").is_file());
    refused(here, &words("eval compare run labels"), &["labels", "not a finished run"]);
    refused(here, &words("eval compare run better -o run"), &["own inputs"]);
}
