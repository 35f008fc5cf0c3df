//! Imports in other forms and conventions give the clean scene, or a message that names the cause.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::equipment::python;
use crate::support::{command, ffmpeg, read_json, refused, run, run_json, stderr, succeeds, words};

struct Bench(TempDir);

impl Bench {
    fn new() -> Option<Self> {
        let folder = TempDir::new().unwrap();
        run(folder.path(), &words("phantom -o p --size 160x120 --frames 81 --seed 3"));
        let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/python/imports.py");
        succeeds(Command::new(python()?).arg(script).current_dir(folder.path()));
        Some(Self(folder))
    }

    fn line(flags: &str) -> String {
        let usual = [
            ("--masks", "classes"),
            ("--geometry", "p/geometry.npz"),
            ("--tracks", "p/tracks.npz"),
        ];
        let usual = usual
            .iter()
            .filter(|it| !flags.contains(&format!("{} ", it.0)))
            .map(|(flag, file)| format!(" {flag} {file}"));
        format!(
            "reconstruct p/frames --backend cpu -o s --force {flags}{}",
            usual.collect::<String>()
        )
    }

    /// The messages, and where the scene has the gallbladder and the grasper's tip.
    fn scene(&self, flags: &str) -> (String, Vec<f64>) {
        let output = command(self.0.path(), &words(&Self::line(flags))).output().unwrap();
        if !output.status.success() {
            assert_eq!(output.status.code(), Some(2), "{}", stderr(&output));
            return (stderr(&output), Vec::new());
        }
        let mut numbers = Vec::new();
        for (tool, object) in [("trajectory", "Gallbladder"), ("tip", "Grasper")] {
            let found = command(
                self.0.path(),
                &["tool", "s", tool, &json!({"object": object}).to_string()],
            )
            .output()
            .unwrap();
            let positions =
                serde_json::from_slice::<Value>(&found.stdout).unwrap_or_default()["positions"]
                    .take();
            let positions: Vec<Option<[f64; 3]>> =
                serde_json::from_value(positions).unwrap_or_default();
            numbers.extend(positions.into_iter().flat_map(Option::unwrap_or_default));
        }
        (stderr(&output), numbers)
    }

    #[track_caller]
    fn assert_like(&self, flags: &str, (said, clean): &(String, Vec<f64>), share: f64) {
        let (own_said, own) = self.scene(flags);
        assert!(own.len() == clean.len() && !clean.is_empty(), "{flags}: {own_said}");
        let worst = own.iter().zip(clean).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);
        assert!(worst <= share * clean[2], "{flags}: off by {worst} of {}", clean[2]);
        assert!(
            own_said == *said || own_said.contains("optical flow carries"),
            "{flags}: {own_said}"
        );
    }
}

#[test]
fn a_wrong_convention_is_named_with_the_flag_that_gives_the_clean_scene() {
    let Some(bench) = Bench::new() else { return };
    let clean = bench.scene("--fps 25");
    // The phantom's tracks all start before its hook enters.
    assert!(clean.0.lines().all(|it| it.contains("no track survives on \"L-hook")), "{}", clean.0);
    for (file, flag, named, share) in [
        ("--geometry disparity.npz", "--read-as disparity", "", 0.002),
        ("--geometry poses.npz", "--read-as camera-to-world", "", 0.002),
        ("--geometry nerf.npz", "--read-as camera-to-world,opengl", "", 0.002),
        ("--geometry padded.npz", "--read-as padded-depth", "", 0.002),
        ("--tracks small.npz", "--tracks-size 128x96", "--tracks-size", 0.002),
        (
            "--tracks barred.npz",
            "--tracks-size 128x128 --read-as padded-tracks",
            "padded-tracks",
            0.002,
        ),
        ("--tracks swapped.npz", "--read-as yx", "", 0.002),
        ("--tracks hidden.npz", "--read-as occlusion", "", 0.002),
        ("--masks blank", "--read-as blank-is-unlabelled", "", 0.04),
    ] {
        let said = bench.scene(file).0;
        assert!(said.contains(if named.is_empty() { flag } else { named }), "{file}: {said}");
        bench.assert_like(&format!("{file} {flag}"), &clean, share);
    }
    for (file, cause) in [
        ("--geometry upside-down.npz", "upside down"),
        ("--geometry millimetres.npz", "in the depth's unit"),
        ("--geometry viewing", "for viewing"),
        ("--masks inverted", "look inverted"),
        ("--masks mirrored", "mirrored"),
        ("--masks traded", "takes another's value"),
        ("--masks flickering", "comes and goes"),
        ("--masks first-only", "blank-is-unlabelled"),
        ("--geometry rescaled.npz", "its own scale"),
        ("--tracks flipped.npz", "upside down"),
        ("--tracks narrow.npz", "--tracks-size"),
    ] {
        let said = bench.scene(file).0;
        assert!(said.contains(cause), "{file}: {said}");
    }
}

#[test]
fn other_forms_of_depth_and_masks_give_the_same_scene() {
    let Some(bench) = Bench::new() else { return };
    let (here, clean, plain) =
        (bench.0.path(), bench.scene("--fps 25"), bench.scene("--geometry plain.npz"));
    let assumed = &run_json(here, &words("info s --json"))["sources"]["assumed"];
    assert!(
        assumed[0].as_str().unwrap().contains("70 degrees")
            && run(here, &words("info s")).contains("25 frames a second")
    );
    for form in ["one.npy", "pngs", "npys"] {
        let (said, numbers) = bench.scene(&format!("--geometry {form}"));
        assert_eq!(numbers, plain.1, "{form}: {said}");
    }
    for flags in
        ["--geometry vggt.npz", "--masks cvat", "--masks cvat/SegmentationClass", "--masks resaved"]
    {
        bench.assert_like(flags, &clean, 0.0);
    }
    bench.assert_like("--geometry unstated.npz", &clean, 0.01);
    bench.assert_like("--masks fifths", &clean, 0.04);

    fs::write(here.join("cvat/labelmap.txt"), "fat:1,2,3::\nliver:1,2,3::").unwrap();
    refused(here, &words(&Bench::line("--masks cvat")), &["labelmap.txt", "line 2"]);
    fs::remove_file(here.join("pngs/Depth_7.PNG")).unwrap();
    refused(here, &words(&Bench::line("--geometry pngs")), &["no depth map numbered 7"]);
}

#[test]
fn masks_too_far_apart_or_only_renumbered_are_refused() {
    let folder = TempDir::new().unwrap();
    let here = folder.path();
    run(here, &words("phantom -o p --size 96x80 --frames 70"));
    for (name, frames, cause) in
        [("far", &[0, 69][..], "at most 60"), ("first", &[0, 1, 2], "no mask numbered 3")]
    {
        fs::create_dir(here.join(name)).unwrap();
        for file in frames.iter().map(|frame| format!("{frame:06}.png")) {
            fs::copy(here.join("p/masks").join(&file), here.join(name).join(&file)).unwrap();
        }
        refused(here, &["segment", "p/frames", "--masks", name, "-o", "out"], &[cause]);
    }

    // Masks 1, 11, 21 and so on of a video count from 1.
    ffmpeg(here, "-i p/frames/%06d.png -c:v png clip.mov");
    fs::create_dir(here.join("tenths")).unwrap();
    for frame in (0..70).step_by(10) {
        let copy = here.join(format!("tenths/{}.png", frame + 1));
        fs::copy(here.join(format!("p/masks/{frame:06}.png")), copy).unwrap();
    }
    run(here, &words("segment clip.mov --masks tenths -o out"));
    let [given, read] = ["p/masks", "out"]
        .map(|it| image::open(here.join(it).join("000020.png")).unwrap().into_luma8());
    assert!(given.iter().zip(read.iter()).all(|(&given, &read)| (given == 31) == (read == 31)));
}

#[test]
fn stereo_parts_and_stepped_numbers_are_read_or_named() {
    let folder = TempDir::new().unwrap();
    let here = folder.path();
    run(here, &words("phantom -o p --size 192x144 --frames 12"));
    let warnings =
        |line: &str| run_json(here, &words(&format!("info --json {line}")))["warnings"].to_string();
    let tracked = |input: &str| {
        run(here, &words(&format!("track {input} --points 200 --backend cpu -o t.npz")));
        fs::read(here.join("t.npz")).unwrap()
    };
    let (clean, lossless) = (tracked("p/frames"), "-c:v png");
    assert_eq!(warnings("p/frames"), "[]");
    for (stack, first, second) in [("hstack", "left", "right"), ("vstack", "top", "bottom")] {
        let both = format!("split[a][b];[a]crop=186:144:6:0,pad=192:144[c];[c][b]{stack}");
        ffmpeg(
            here,
            &format!("-i p/frames/%06d.png -filter_complex {both} {lossless} {stack}.mov"),
        );
        assert!(warnings(&format!("{stack}.mov")).contains(&format!("--eye {first}")));
        assert!(tracked(&format!("{stack}.mov --eye {second}")) == clean);
    }
    assert_eq!(
        run_json(here, &words("info --json hstack.mov --eye left --squeezed"))["width"],
        384
    );

    fs::create_dir(here.join("parts")).unwrap();
    for (part, first) in [(9, 0), (10, 4), (11, 8)] {
        ffmpeg(
            here,
            &format!(
                "-start_number {first} -i p/frames/%06d.png -frames 4 {lossless} \
                 parts/ch1_{part}.MOV"
            ),
        );
    }
    fs::copy(here.join("p/frames/000000.png"), here.join("parts/cover.png")).unwrap();
    assert!(tracked("parts") == clean && warnings("parts").contains("3 videos"));
    fs::copy(here.join("hstack.mov"), here.join("parts/other.mov")).unwrap();
    refused(here, &["info", "parts"], &["other.mov", "batch"]);
    (0..1000).for_each(|part| fs::write(here.join(format!("parts/{part}.mp4")), "").unwrap());
    refused(here, &["info", "parts"], &["limit of 1000"]);

    fs::create_dir(here.join("stepped")).unwrap();
    for frame in 0..4 {
        fs::copy(
            here.join(format!("p/frames/{frame:06}.png")),
            here.join(format!("stepped/{}.png", 5 * frame)),
        )
        .unwrap();
    }
    assert!(warnings("stepped").contains("--fps 5") && warnings("stepped --fps 5") == "[]");
}

#[test]
fn a_toolbar_does_not_hold_the_camera_still_and_the_border_is_no_tissue() {
    let folder = TempDir::new().unwrap();
    let here = folder.path();
    run(here, &words("phantom -o p --size 480x300 --frames 12"));
    let pan = "-loop 1 -i p/frames/000000.png -frames 25 -vf crop=256:192:60+2*n:90";
    let bar = ",drawbox=0:150:256:42:0x405060:fill,drawbox=8:158:60:20:white:2,drawbox=90:160:70:20:white:2,drawbox=180:158:60:24:white:2";
    let mut speeds = Vec::new();
    for (name, more) in [("plain", ""), ("bar", bar), ("framed", ",pad=320:192:32:0")] {
        fs::create_dir_all(here.join(name).join("masks")).unwrap();
        let size = if name == "framed" { "320x192" } else { "256x192" };
        ffmpeg(here, &format!("{pan}{more} -c:v png {name}/clip.mov"));
        let liver = "geq=if(lt(Y\\,130)\\,21\\,0)";
        ffmpeg(
            here,
            &format!(
                "-f lavfi -i color=s={size},format=gray,{liver} -frames 25 -start_number 0 \
                 {name}/masks/%d.png"
            ),
        );
        fs::create_dir(here.join(name).join("depth")).unwrap();
        ffmpeg(
            here,
            &format!(
                "-f lavfi -i color=gray:s={size} -pix_fmt gray16be -frames 25 {name}/depth/%d.png"
            ),
        );
        run(
            &here.join(name),
            &words("reconstruct clip.mov --masks masks --geometry depth --backend cpu -o s"),
        );
        let found = run_json(&here.join(name), &["tool", "s", "moving", r#"{"object": "liver"}"#]);
        speeds.push(
            found["speeds"]
                .as_array()
                .unwrap()
                .iter()
                .filter_map(Value::as_f64)
                .fold(0.0, f64::max)
                / f64::from(0x8080),
        );
    }
    // With the camera held still, the liver would move by 0.27 depths a second.
    assert!(speeds.iter().all(|&speed| speed < 0.05), "{speeds:?}");
    let near = r#"{"object": "liver", "start": 0, "end": 3, "near": [5, 50]}"#;
    refused(&here.join("framed"), &["tool", "s", "displacement", near], &["black border"]);
}

#[test]
fn prompts_in_per_cent_are_doubted_and_can_be_read() {
    let folder = TempDir::new().unwrap();
    let here = folder.path();
    run(here, &words("phantom -o p --size 400x300 --frames 8"));
    let mut prompts = read_json(&here.join("p/prompts.json"));
    for point in prompts["objects"]
        .as_array_mut()
        .unwrap()
        .iter_mut()
        .flat_map(|it| it["prompts"][0]["points"].as_array_mut().unwrap())
    {
        *point = json!([
            (point[0].as_f64().unwrap() + 0.5) / 4.0,
            (point[1].as_f64().unwrap() + 0.5) / 3.0
        ]);
    }
    fs::write(here.join("q.json"), prompts.to_string()).unwrap();
    let segment = |flags: &str| {
        let output = command(
            here,
            &words(&format!("segment p/frames --start 0.16 --end 0.16 -o m {flags}")),
        )
        .output()
        .unwrap();
        (stderr(&output), image::open(here.join("m/000004.png")).unwrap().into_luma8())
    };
    let ((said, clean), (_, read)) =
        (segment("--prompts p/prompts.json"), segment("--prompts q.json --read-as percent"));
    assert!(
        !said.contains("per cents") && segment("--prompts q.json").0.contains("--read-as percent")
    );
    assert!(clean.iter().zip(read.iter()).filter(|(a, b)| a != b).count() < clean.len() / 100);
}
