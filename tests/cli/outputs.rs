//! One rule for every output: no input and no file of the user's is lost, and a rerun leaves no copy.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::evaluators::chat_server::{ChatServer, Scripted};
use crate::support::{command, ffmpeg, refused, run, stderr, succeeds, words};

/// Each output flag, with a command line that uses it on `OUT`. `GIVEN` stands for the phantom's
/// imports, `ASK` for a model, and `EXAMPLES` for the evaluators' examples.
const USES: [(&str, &str); 27] = [
    ("demo --output", "demo --force -o OUT"),
    ("reconstruct --output", "reconstruct p/frames GIVEN --force -o OUT"),
    ("reconstruct --report", "reconstruct p/frames GIVEN --force -o other --report OUT.json"),
    ("reconstruct --preview", "reconstruct p/frames GIVEN --preview OUT.png"),
    ("segment --output", "segment p/frames --masks p/masks -o OUT"),
    ("learn --output", "learn p/frames --masks p/masks -o OUT"),
    ("track --output", "track p/frames --tracks p/tracks.npz -o OUT.npz"),
    ("depth --output", "depth p/frames --geometry p/geometry.npz --masks p/masks -o OUT.npz"),
    ("view --output", "view scenes/clip -o OUT.rrd"),
    ("export --output", "export scenes/clip -o OUT.mp4"),
    ("tool --output", "tool scenes/clip frame {\"timestep\":1} -o OUT.png"),
    ("ask --picture", "ask scenes/clip Summarise --picture OUT.png"),
    ("ask --recording", "ask scenes/clip Summarise --recording OUT.rrd"),
    ("eval grounding --output", "eval grounding --annotations labels --scenes scenes -o OUT"),
    (
        "eval depth --output",
        "eval depth p/frames --truth p/geometry.npz --geometry p/geometry.npz -o OUT",
    ),
    (
        "eval track --output",
        "eval track p/frames --truth p/tracks.npz --tracks p/tracks.npz -o OUT",
    ),
    ("eval segment --output", "eval segment p/frames --truth p/masks --masks p/masks -o OUT"),
    ("eval compare --output", "eval compare first first -o OUT"),
    (
        "eval surgcot --output",
        "eval surgcot --data EXAMPLES/surgcot/items.json --videos EXAMPLES ASK -o OUT",
    ),
    ("eval surgraw --output", "eval surgraw --data EXAMPLES/surgraw/questions.csv ASK -o OUT"),
    (
        "eval m3cot --output",
        "eval m3cot --data EXAMPLES/m3cot/questions.csv --images EXAMPLES/m3cot/images ASK -o OUT",
    ),
    (
        "eval errors --output",
        "eval errors --labels labels.csv --videos clips --fps 1 --method plain --class 1 ASK -o \
         OUT",
    ),
    ("detect --output", "detect p/frames --fps 1 --method plain --class 1 ASK -o OUT"),
    ("batch --output", "batch clips GIVEN --force -o OUT"),
    ("batch --report", "batch clips GIVEN -o others --report OUT.json"),
    ("motion --output", "motion scenes -o OUT"),
    ("phantom --output", "phantom --size 64x64 --frames 8 -o OUT"),
];

/// `models pull --to` adds to a cache, whose files are named by what they hold.
const OUTPUT_FLAGS: [&str; 5] = ["--output", "--report", "--preview", "--picture", "--recording"];

fn files_in(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let files =
        walkdir::WalkDir::new(folder).into_iter().flatten().filter(|it| it.file_type().is_file());
    files.map(|it| (it.path().into(), fs::read(it.path()).unwrap())).collect()
}

fn output_flags(path: &str, found: &mut BTreeSet<String>) {
    let help = run(Path::new("."), &words(format!("{path} --help").trim()));
    let listed = help
        .split("Commands:\n")
        .nth(1)
        .unwrap_or_default()
        .split("\n\n")
        .next()
        .unwrap_or_default();
    let names = listed
        .lines()
        .filter(|it| !it.starts_with("   "))
        .filter_map(|it| it.split_whitespace().next());
    names
        .filter(|&name| name != "help")
        .for_each(|name| output_flags(format!("{path} {name}").trim(), found));
    found.extend(
        OUTPUT_FLAGS
            .iter()
            .filter(|flag| help.contains(&format!("{flag} <")))
            .map(|flag| format!("{path} {flag}")),
    );
}

const GIVEN: &str = "--masks p/masks --geometry p/geometry.npz --tracks p/tracks.npz --backend cpu";

fn prepared() -> TempDir {
    let folder = TempDir::new().unwrap();
    let here = folder.path();
    run(here, &words("phantom -o p --size 96x80 --frames 12"));
    run(here, &words(&format!("reconstruct p/frames {GIVEN} -o scenes/clip")));
    fs::create_dir_all(here.join("labels/spatial")).unwrap();
    let question = r#"{"annotations": [{"id": "a", "query": "Where is the grasper?", "timestep": 1, "pil_coords": [9, 9]}]}"#;
    fs::write(here.join("labels/spatial/clip.json"), question).unwrap();
    fs::write(here.join("labels.csv"), "video,class,start,end\nclip,1,2,3\nClip,1,4,5\n").unwrap();
    fs::create_dir_all(here.join("clips/clip")).unwrap();
    ffmpeg(here, "-i p/frames/%06d.png -start_number 0 clips/clip/%06d.png");
    folder
}

#[test]
fn every_output_flag_keeps_the_users_files_and_replaces_its_own() {
    let mut flags = BTreeSet::new();
    output_flags("", &mut flags);
    assert_eq!(flags, USES.iter().map(|it| it.0.to_owned()).collect());

    let (folder, server) = (prepared(), ChatServer::start(|_| Scripted::text("Answer: no")));
    let here = folder.path();
    run(here, &words("eval grounding --annotations labels --scenes scenes -o first"));
    std::os::unix::fs::symlink(
        Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/evaluators"),
        here.join("EXAMPLES"),
    )
    .unwrap();
    for (flag, line) in USES {
        let line = line
            .replace("GIVEN", GIVEN)
            .replace("ASK", &format!("--endpoint {} --model m", server.url()));
        let name = line.rsplit(' ').next().unwrap();
        let again = || command(here, &words(&line.replace("OUT", "out/OUT"))).output().unwrap();
        let out = here.join("out");
        assert!(again().status.success(), "{flag}: {}", stderr(&again()));
        let first = files_in(&out);
        if flag != "phantom --output" {
            assert!(
                again().status.success() && files_in(&out).keys().eq(first.keys()),
                "{flag} left a copy"
            );
        }

        // Files of the user's, under every name that the command writes.
        let theirs: Vec<_> = first.keys().filter(|it| !it.ends_with(".lap4d-written")).collect();
        let is_bookkeeping = |path: &Path| {
            let own = ["run.json", "journal.jsonl", "scene.json", "case.json", "held-out.json"];
            own.iter().any(|it| path.ends_with(it)) || path.parent().unwrap().ends_with("windows")
        };
        for keeps_bookkeeping in [true, false] {
            let changed: Vec<_> =
                theirs.iter().filter(|it| !(keeps_bookkeeping && is_bookkeeping(it))).collect();
            if !keeps_bookkeeping {
                // What is left of a scene still passes for one, which --force replaces.
                fs::remove_dir_all(&out).unwrap();
            }
            let changed: Vec<_> = changed
                .into_iter()
                .filter(|it| !it.parent().unwrap().ends_with("windows"))
                .collect();
            for path in &changed {
                fs::create_dir_all(path.parent().unwrap()).unwrap();
                fs::write(path, format!("my {}", path.display())).unwrap();
            }
            let output = again();
            assert!(matches!(output.status.code(), Some(0 | 2)), "{flag}: {}", stderr(&output));
            let left: BTreeSet<_> = files_in(&out).into_values().collect();
            let lost: Vec<_> = changed
                .iter()
                .filter(|it| !left.contains(format!("my {}", it.display()).as_bytes()))
                .collect();
            assert!(lost.is_empty(), "{flag} lost {lost:?}");
        }
        fs::remove_dir_all(&out).unwrap();

        let input = words(&line)
            .into_iter()
            .find(|it| *it != "other" && *it != "others" && here.join(it).exists());
        if let Some(input) = input {
            refused(here, &words(&line.replace(name, input)), &[input, "own inputs"]);
        }
    }
}

#[test]
fn a_file_that_is_read_from_an_input_folder_is_no_output() {
    let folder = prepared();
    let here = folder.path();
    run(here, &words("segment p/frames --masks p/masks -o masks"));
    let before = files_in(here);
    for line in [
        "reconstruct p/frames --masks masks --preview masks/000003.png",
        "reconstruct p/frames --masks masks --preview p/../p/frames/000003.png",
        "reconstruct p/frames --masks masks -o s --report masks/classes.json",
        "export scenes/clip -o scenes/clip/windows/00000.npz",
        "batch clips -o s --report clips/clip/000001.png",
    ] {
        refused(here, &words(line), &["own inputs"]);
    }
    assert!(files_in(here) == before);
    (0..2).for_each(|_| _ = run(here, &words("export scenes/clip -o scenes/clip/overlay.mp4")));
}

#[test]
fn corrected_masks_are_kept_and_unlisted_ones_are_replaced() {
    let folder = prepared();
    let (here, line) = (folder.path(), words("segment p/frames --masks p/masks -o masks"));
    run(here, &line);
    fs::remove_file(here.join("masks/.lap4d-written")).unwrap();
    let corrected = fs::read(here.join("masks/000000.png")).unwrap();
    fs::write(here.join("masks/000009.png"), &corrected).unwrap();
    assert!(stderr(&command(here, &line).output().unwrap()).contains("earlier.1"));
    assert_eq!(
        files_in(&here.join("masks/earlier.1")),
        [(here.join("masks/earlier.1/000009.png"), corrected)].into()
    );
    run(here, &words("segment p/frames --masks masks -o again"));
}

#[test]
fn a_replaced_scene_keeps_what_the_user_made_and_nothing_of_the_old_clip() {
    let folder = prepared();
    let (here, scene) = (folder.path(), folder.path().join("scenes/clip"));
    run(here, &words("export scenes/clip -o scenes/clip/overlay.mp4"));
    for name in ["prompts.json", "prompts.jpg", "notes.txt", "windows/notes.txt"] {
        fs::write(scene.join(name), name).unwrap();
    }
    run(here, &words(&format!("reconstruct p/frames {GIVEN} -o scenes/clip --force")));
    let names: Vec<_> = files_in(&here.join("scenes"))
        .into_keys()
        .map(|it| it.strip_prefix(here.join("scenes")).unwrap().to_owned())
        .collect();
    let expected = "clip/notes.txt clip/prompts.json clip/scene.json clip/windows/00000.npz \
         clip/windows/notes.txt clip.prompts.1.jpg";
    assert_eq!(names, words(expected).into_iter().map(PathBuf::from).collect::<Vec<_>>());

    run(here, &words("track p/frames --tracks p/tracks.npz -o scenes/clip/t.npz"));
    let again =
        "reconstruct p/frames --masks p/masks --geometry p/geometry.npz -o scenes/clip --force";
    run(here, &words(&format!("{again} --tracks scenes/clip/t.npz")));
    assert!(scene.join("t.npz").is_file(), "the scene's own input is gone");
    refused(here, &words(&format!("{again} --report scenes/clip/scene.json")), &["another output"]);
}

/// Changes a file, but neither its length nor its time.
fn swap_contents(a: &Path, b: &Path) {
    let (times, mut contents) = (
        [a, b].map(|it| it.metadata().unwrap().modified().unwrap()),
        [a, b].map(|it| fs::read(it).unwrap()),
    );
    let longest = contents[0].len().max(contents[1].len());
    contents.iter_mut().for_each(|it| it.resize(longest, 0));
    for ((path, time), content) in [a, b].into_iter().zip(times).zip(contents.iter().rev()) {
        fs::write(path, content).unwrap();
        fs::File::options().write(true).open(path).unwrap().set_modified(time).unwrap();
    }
}

#[test]
fn nothing_that_has_changed_is_answered_from_an_earlier_result() {
    let (folder, server) = (prepared(), ChatServer::start(|_| Scripted::text("Answer: no")));
    let here = folder.path();
    let swap =
        || swap_contents(&here.join("clips/clip/000000.png"), &here.join("clips/clip/000011.png"));
    swap();
    let ask = format!("--fps 1 --method plain --class 1 --endpoint {} --model m", server.url());
    let lines = [
        format!("batch clips {GIVEN} -o batch"),
        format!(
            "eval grounding --annotations labels --clips clips {GIVEN} --scenes made -o grounding"
        ),
        format!("eval errors --labels labels.csv --videos clips {ask} -o errors"),
        format!("detect clips/clip {ask} -o detect"),
    ];
    lines.iter().chain(&lines).for_each(|line| _ = run(here, &words(line)));
    swap();
    lines.iter().for_each(|line| refused(here, &words(line), &["changed"]));

    let depth = |name: &str| {
        run(
            here,
            &words(&format!(
                "eval depth p/frames --truth p/geometry.npz --geometry mine.npz -o {name}"
            )),
        )
    };
    run(here, &words("phantom -o noisy --size 96x80 --frames 12 --noise"));
    let scores = |name: &str| fs::read_to_string(here.join(name).join("scores.csv")).unwrap();
    for (source, runs) in [("p", ["exact", "both"]), ("noisy", ["noisy-run", "both"])] {
        fs::copy(here.join(source).join("geometry.npz"), here.join("mine.npz")).unwrap();
        runs.into_iter().for_each(|name| _ = depth(name));
    }
    assert!(scores("both") == scores("noisy-run") && scores("both") != scores("exact"));
    let compared = run(here, &words("eval compare exact both"));
    assert!(
        compared.lines().any(|it| it.starts_with("abs_rel, times 100") && it.contains(" 0.00 ")),
        "{compared}"
    );
}

#[test]
fn a_full_disk_gives_one_message_and_leaves_the_earlier_file() {
    let folder = prepared();
    let here = folder.path();
    for line in [
        "view scenes/clip -o a.rrd",
        "export scenes/clip -o a.npz",
        "depth p/frames --geometry p/geometry.npz -o b.npz",
    ] {
        run(here, &words(line));
        let name = line.rsplit(' ').next().unwrap();
        let (before, blocks) = (files_in(here), here.join(name).metadata().unwrap().len() / 512);
        for room in [1, 9, blocks / 2, blocks - 1] {
            let script = format!("trap '' XFSZ; ulimit -f {room}; exec \"$0\" {line}");
            let output = std::process::Command::new("sh")
                .args(["-c", &script, env!("CARGO_BIN_EXE_lap4d")])
                .current_dir(here)
                .output()
                .unwrap();
            let said = stderr(&output);
            assert!(
                output.status.code() == Some(1) && said.lines().count() == 1 && said.contains(name),
                "{line}: {said}"
            );
            assert!(files_in(here) == before, "{line}");
        }
    }
}

#[test]
fn names_and_ffmpegs_errors_reach_the_terminal_as_text() {
    let folder = prepared();
    let here = folder.path();
    let manifest = here.join("scenes/clip/scene.json");
    fs::write(
        &manifest,
        fs::read_to_string(&manifest).unwrap().replace("\"liver\"", r#""li\u001b[2J\u009bver""#),
    )
    .unwrap();
    for line in ["info scenes/clip", "tool scenes/clip objects"] {
        assert!(
            succeeds(&mut command(here, &words(line))).contains(r"li\u001b[2J\u009bver"),
            "{line}"
        );
    }
    fs::write(here.join("noise.mp4"), [7; 9000]).unwrap();
    refused(here, &["info", "noise.mp4"], &["(Invalid data"]);
}
