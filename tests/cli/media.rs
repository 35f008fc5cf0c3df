//! Video as it comes from recorders, editors and phones, and input that must be refused.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use serde_json::json;
use tempfile::TempDir;

use crate::support::{run, run_json, stderr, succeeds};

const FRAMES: usize = 24;

fn phantom() -> TempDir {
    let folder = TempDir::new().unwrap();
    run(folder.path(), &["phantom", "-o", ".", "--size", "192x144", "--frames", "24"]);
    folder
}

/// Runs ffmpeg, where `SOURCE` stands for the phantom's frames, and returns the file it made.
fn ffmpeg<'a>(folder: &Path, arguments: &'a str) -> &'a str {
    let expanded = arguments.replace("SOURCE", "-i frames/%06d.png");
    let expanded = expanded.replace("H264", "-c:v libx264 -crf 14 -pix_fmt yuv420p");
    let mut command = Command::new("ffmpeg");
    succeeds(command.current_dir(folder).args(["-nostdin", "-y"]).args(expanded.split(' ')));
    arguments.rsplit(' ').next().unwrap()
}

/// Tracks a grid of points, in the clean clip's pixels. The file's are `scale` times as large
/// and start at `shift`.
fn tracks(folder: &Path, file: &str, scale: f32, shift: f32) -> Vec<[f32; 2]> {
    let grid = (0..42).map(|i| [30.0 + 22.0 * (i % 7) as f32, 22.0 + 20.0 * (i / 7) as f32]);
    let place = |at: f32| (at + 0.5) * scale - 0.5;
    let queries: Vec<_> = grid.map(|[x, y]| json!([0, place(x) + shift, place(y)])).collect();
    fs::write(folder.join("q.json"), json!({ "queries": queries }).to_string()).unwrap();
    run(folder, &["track", file, "--queries", "q.json", "-o", "t.npz"]);
    let mut archive = zip::ZipArchive::new(File::open(folder.join("t.npz")).unwrap()).unwrap();
    let array = npyz::NpyFile::new(archive.by_name("tracks.npy").unwrap()).unwrap();
    let back = |at: f32| (at + 0.5) / scale - 0.5;
    array
        .into_vec::<f32>()
        .unwrap()
        .chunks(2)
        .map(|at| [back(at[0] - shift), back(at[1])])
        .collect()
}

#[test]
fn each_video_form_gives_the_clean_size_frame_count_and_tracks() {
    let folder = phantom();
    let here = folder.path();
    let clean = tracks(here, "frames", 1.0, 0.0);
    let check = |file: &str, [width, height]: [usize; 2], scale: f32, shift: f32| {
        let info = run_json(here, &["info", file, "--json"]);
        let found = json!([info["frames"], info["width"], info["height"]]);
        assert_eq!(found, json!([FRAMES, width, height]), "{file}");
        let tracked = tracks(here, file, scale, shift);
        assert_eq!(tracked.len(), clean.len(), "{file}");
        let gaps = tracked.iter().zip(&clean).map(|(a, b)| (a[0] - b[0]).hypot(a[1] - b[1]));
        let mut gaps: Vec<f32> = gaps.collect();
        gaps.sort_by(f32::total_cmp);
        let median = gaps[gaps.len() / 2];
        println!("{file}: median {median:.2} px");
        // A quarter of the two pixels that a clip four times as wide is allowed.
        assert!(median < 0.5, "{file}: {median} px");
        info
    };
    for arguments in [
        "SOURCE H264 -bf 3 b-frames.mp4",
        "SOURCE -vf scale=144:144,setsar=4/3 H264 squeezed.mp4",
        "SOURCE -vf setpts=(N+max(N-10\\,0))/25/TB -vsync vfr H264 variable.mkv",
        "SOURCE -vf setfield=tff -flags +ildct+ilme H264 interlaced.mp4",
        "SOURCE -c:v libx265 -crf 14 -pix_fmt yuv420p10le ten-bit.mp4",
        "SOURCE -c:v mjpeg -q:v 3 motion.avi",
        "-f lavfi -i sine=d=1 SOURCE -map 0 -map 1 H264 -output_ts_offset 100 late.ts",
        "SOURCE -vf scale=out_range=full -color_range pc H264 full.mp4",
        "-framerate 30 SOURCE H264 30.mp4",
        "-framerate 50 SOURCE H264 50.mov",
        "-framerate 60 SOURCE H264 60.mkv",
    ] {
        let info = check(ffmpeg(here, arguments), [192, 144], 1.0, 0.0);
        assert_eq!(info["content"], json!([0, 0, 192, 144]), "{arguments}");
    }
    check(
        ffmpeg(here, "SOURCE -vf crop=191:143:0:0 -c:v mjpeg -q:v 3 odd.avi"),
        [191, 143],
        1.0,
        0.0,
    );
    let bars =
        check(ffmpeg(here, "SOURCE -vf pad=256:144:48:0 H264 bars.mp4"), [256, 144], 1.0, 48.0);
    assert_eq!(bars["content"], json!([48, 0, 192, 144]));
    let large = "SOURCE -vf scale=2880:2160,pad=3840:2160 H264 -preset ultrafast 4k.mp4";
    check(ffmpeg(here, large), [3840, 2160], 15.0, 0.0);

    // The display matrix of a phone held upright, written into the track's header.
    let mut bytes =
        fs::read(here.join(ffmpeg(here, "SOURCE -vf transpose=2 H264 phone.mp4"))).unwrap();
    let matrix = bytes.windows(4).rposition(|name| name == b"tkhd").unwrap() + 44;
    let quarter_turn = [0, 1 << 16, 0, -1 << 16, 0].map(i32::to_be_bytes);
    bytes[matrix..matrix + 20].copy_from_slice(quarter_turn.as_flattened());
    fs::write(here.join("phone.mp4"), bytes).unwrap();
    check("phone.mp4", [192, 144], 1.0, 0.0);
}

#[test]
fn bad_input_exits_2_within_4_gb_names_its_file_and_leaves_nothing() {
    let folder = phantom();
    let here = folder.path();
    let read = |name: &str| fs::read(here.join(name)).unwrap();
    let write = |name: &str, bytes: &[u8]| fs::write(here.join(name), bytes).unwrap();
    write("unfinished.mp4", &read(ffmpeg(here, "SOURCE H264 clip.mp4"))[..4000]);
    write("vast.y4m", b"YUV4MPEG2 W16000 H16000 F25:1 C444\nFRAME\n");
    let mut depth = read("geometry.npz");
    write("cut.npz", &depth[..depth.len() / 2]);
    depth[100_000] ^= 1;
    write("flipped.npz", &depth);
    write("deep.json", &[b'['; 1_000_000]);
    File::create(here.join("vast.json")).unwrap().set_len(8 << 30).unwrap();
    run(here, &["phantom", "-o", "other", "--size", "160x140", "--frames", "24"]);
    run(here, &["phantom", "-o", "short", "--size", "192x144", "--frames", "20"]);
    fs::remove_file(here.join("short/masks/000007.png")).unwrap();
    let files = || fs::read_dir(here).unwrap().count();
    let before = files();

    let good = "reconstruct clip.mp4 --masks masks --classes masks/classes.json \
                --geometry geometry.npz --tracks tracks.npz --backend cpu -o scene";
    for (replaced, bad) in [
        ("clip.mp4", "missing.mp4"),
        ("clip.mp4", "unfinished.mp4"),
        ("clip.mp4", "vast.y4m"),
        ("clip.mp4", "truth.json"),
        ("masks", "other/masks"),
        ("masks", "short/masks"),
        ("masks", "frames"),
        ("masks/classes.json", "deep.json"),
        ("masks/classes.json", "vast.json"),
        ("masks/classes.json", "clip.mp4"),
        ("geometry.npz", "cut.npz"),
        ("geometry.npz", "flipped.npz"),
        ("geometry.npz", "short/geometry.npz"),
        ("geometry.npz", "tracks.npz"),
        ("tracks.npz", "short/tracks.npz"),
        ("tracks.npz", "vast.json"),
    ] {
        let arguments = good.split(' ').map(|word| if word == replaced { bad } else { word });
        let mut capped = Command::new("sh");
        capped.current_dir(here).env("RAYON_NUM_THREADS", "4");
        capped.args(["-c", "ulimit -v 4000000; exec \"$@\"", "sh", env!("CARGO_BIN_EXE_lap4d")]);
        let output = capped.args(arguments).output().unwrap();
        let message = stderr(&output);
        assert_eq!(output.status.code(), Some(2), "{bad}: {message}");
        assert!(message.contains(&format!("error: {bad}")), "{bad}: {message}");
        assert_eq!(files(), before, "{bad}");
    }
    run(here, &good.split(' ').collect::<Vec<_>>());
}
