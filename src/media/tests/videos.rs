use std::fs;
use std::process::Command;

use image::RgbImage;

use crate::geometry::{Size, SourceFrame};
use crate::media::samples::{Scratch, assert_refused, tissue, warned};
use crate::media::{Input, ReadOptions, VideoWriter};

const SIZE: Size = Size::new(112, 64);
const FRAMES: usize = 30;
const H264: &str = "-c:v libx264 -crf 12 -pix_fmt yuv420p -g 12 -bf 3 -x264-params b-adapt=0";

fn source() -> Scratch {
    Scratch::with_frames((0..FRAMES).map(|frame| tissue(SIZE, frame)))
}

/// Runs ffmpeg. `SOURCE` stands for the frames and `H264` for an encoding with B-frames.
fn ffmpeg(scratch: &Scratch, arguments: &str) {
    let arguments = arguments.replace("SOURCE", "-i frames/%d.png").replace("H264", H264);
    let mut command = Command::new("ffmpeg");
    command.current_dir(scratch.path("")).args(["-nostdin", "-y", "-v", "error"]);
    let output = command.args(arguments.split(' ')).output().expect("ffmpeg is installed");
    assert!(output.status.success(), "{arguments}: {}", String::from_utf8_lossy(&output.stderr));
}

fn made(scratch: &Scratch, arguments: &str) -> Input {
    ffmpeg(scratch, arguments);
    scratch.open(arguments.rsplit(' ').next().unwrap(), &ReadOptions::default()).unwrap()
}

fn difference(a: &RgbImage, b: &RgbImage) -> f32 {
    assert_eq!(a.dimensions(), b.dimensions());
    a.iter().zip(b.iter()).map(|(a, b)| f32::from(a.abs_diff(*b))).sum::<f32>() / a.len() as f32
}

/// Checks every frame against its source, read in order and at random. A neighbouring source
/// frame differs by about 4.7 levels, and the wrong colour range by 7.
#[track_caller]
fn assert_shows(input: &Input, sources: impl IntoIterator<Item = usize>) {
    let sources: Vec<usize> = sources.into_iter().collect();
    assert_eq!((input.size(), input.times_s().len()), (SIZE, sources.len()), "{input:?}");
    let frames: Vec<_> = input.frames(input.selection()).map(Result::unwrap).collect();
    for (frame, &source) in frames.iter().zip(&sources) {
        let off = difference(frame, &tissue(SIZE, source));
        assert!(off < 3.2, "{input:?}: frame {source} is off by {off}");
    }
    let last = frames.len() - 1;
    for at in [last, 0, last / 2, last / 2, last - 1, 1] {
        assert!(input.frame(SourceFrame(at)).unwrap() == frames[at], "{input:?}: frame {at}");
    }
    assert!(!warned(input, "some frames are damaged"), "{input:?}");
}

#[test]
fn containers_and_codecs_give_the_same_frames_without_warnings() {
    let scratch = source();
    for arguments in [
        "SOURCE H264 b-frames.mp4",
        "SOURCE H264:open-gop=1 open.mkv",
        "SOURCE H264:open-gop=1 open.ts",
        "SOURCE H264 -movflags frag_keyframe+empty_moov fragments.mp4",
        "SOURCE H264 no-timestamps.avi",
        "SOURCE H264 raw.h264",
        "SOURCE -f apng animated.png",
        "SOURCE H264 -output_ts_offset 95442 clock-wraps.ts",
        "SOURCE -c:v libx265 -crf 12 -g 12 -pix_fmt yuv420p10le -x265-params log-level=none \
         ten.mp4",
        "SOURCE -c:v mjpeg -q:v 2 motion.avi",
        "SOURCE -c:v mpeg4 -q:v 1 -bf 2 old.avi",
        "SOURCE -c:v mpeg2video -q:v 1 -bf 2 program.mpg",
        "-f lavfi -i sine=d=2 SOURCE -map 0 -map 1 H264 -output_ts_offset 100 late.ts",
        "-f lavfi -i sine=d=3 SOURCE -map 0 -map 1 H264 -c:a aac long-sound.mkv",
        "SOURCE -vf scale=out_range=full -color_range pc H264 full.mp4",
        "SOURCE -vf scale=out_range=full -color_range pc -pix_fmt yuv420p -c:v ffv1 full.mkv",
        "SOURCE -vf scale=out_color_matrix=bt709 -colorspace bt709 H264 hd.mp4",
    ] {
        let input = made(&scratch, arguments);
        assert_shows(&input, 0..FRAMES);
        assert_eq!((input.fps(), input.times_s()[25]), (25.0, 1.0), "{arguments}");
        let warnings = input.monitor().warnings();
        assert!(warnings.is_empty() || arguments.ends_with(".h264"), "{arguments}: {warnings:?}");
    }
}

#[test]
fn turned_and_squeezed_pictures_are_read_as_a_player_shows_them() {
    let scratch = source();
    for (filter, degrees) in [("transpose=1", 90), ("hflip,vflip", 180), ("transpose=2", 270)] {
        ffmpeg(&scratch, &format!("SOURCE -vf {filter} H264 turned.mp4"));
        // FFmpeg 6 replaced the tag by an option.
        let modern = Command::new("ffmpeg").args(["-h", "full"]).output().unwrap().stdout;
        let arguments = if String::from_utf8_lossy(&modern).contains("-display_rotation") {
            format!("-display_rotation {degrees} -i turned.mp4 -c copy tagged.mp4")
        } else {
            format!("-i turned.mp4 -c copy -metadata:s:v rotate={degrees} tagged.mp4")
        };
        assert_shows(&made(&scratch, &arguments), 0..FRAMES);
    }
    let squeezed = made(&scratch, "SOURCE -vf scale=84:64,setsar=4/3 H264 squeezed.mp4");
    assert_shows(&squeezed, 0..FRAMES);
    assert!(warned(&squeezed, "--stored-pixels"));
    let options = ReadOptions { stored_pixels: true, ..ReadOptions::default() };
    assert_eq!(scratch.open("squeezed.mp4", &options).unwrap().size(), Size::new(84, 64));
}

#[test]
fn odd_and_large_sizes_keep_their_pixels() {
    let scratch = source();
    let odd = made(&scratch, "SOURCE -vf crop=101:57:0:0 H264 -pix_fmt yuv444p odd.mp4");
    assert!(difference(&odd.frame(SourceFrame(7)).unwrap(), &tissue(Size::new(101, 57), 7)) < 3.0);
    let filter = "scale=2880:2160,setsar=1,pad=3840:2160:400:0";
    let large =
        made(&scratch, &format!("SOURCE -frames:v 2 -vf {filter} -preset ultrafast 4k.mp4"));
    assert_eq!((large.size(), large.field().size()), (Size::new(3840, 2160), Size::new(960, 540)));
    assert_eq!(large.content(), [400, 0, 2880, 2160].into());
}

#[test]
fn times_follow_the_timestamps() {
    let scratch = source();
    for (rate, fps, stride) in [("30000/1001", 29.97, 5), ("50", 50.0, 8), ("60", 60.0, 10)] {
        let input = made(&scratch, &format!("-r {rate} SOURCE H264 rate.mkv"));
        assert!((input.fps() - fps).abs() < 0.001 && input.monitor().warnings().is_empty());
        assert_eq!((input.stride(), input.times_s().len()), (stride, FRAMES));
    }
    let kept = (0..FRAMES).filter(|frame| *frame < 10 || frame % 3 == 0);
    let input =
        made(&scratch, "SOURCE -vf select=lt(n\\,10)+not(mod(n\\,3)) -vsync vfr H264 v.mp4");
    assert_shows(&input, kept.clone());
    assert!(
        kept.zip(input.times_s()).all(|(frame, time)| (frame as f64 / 25.0 - time).abs() < 1e-6)
    );
    assert!(warned(&input, "frame rate varies") && !warned(&input, "cut short"));
    assert_eq!(input.frame_at(0.59), SourceFrame(11));

    let part = |start_s, end_s| ReadOptions { start_s, end_s, ..ReadOptions::default() };
    assert_eq!(scratch.open("v.mp4", &part(Some(0.2), Some(0.6))).unwrap().selection(), 5..12);
    assert_refused(scratch.open("v.mp4", &part(Some(9.0), None)), &["v.mp4", "1.08 s"]);
    assert_refused(scratch.open("v.mp4", &part(Some(0.5), Some(0.2))), &["--end"]);
}

#[test]
fn interlaced_frames_show_their_first_field() {
    let scratch = Scratch::with_frames((0..20).map(|frame| tissue(SIZE, 8 * frame)));
    for arguments in [
        "SOURCE -vf interlace=tff:0 H264:tff=1 -flags +ildct+ilme top.mp4",
        "SOURCE -vf interlace=bff:0 H264:bff=1 -flags +ildct+ilme bottom.ts",
        "SOURCE -vf interlace=tff:0,setfield=prog H264 -pix_fmt yuv444p unflagged.mp4",
    ] {
        let input = made(&scratch, arguments);
        assert_shows(&input, (0..10).map(|frame| 16 * frame));
        assert!(warned(&input, "interlaced"));
    }
}

#[test]
fn trimmed_and_joined_recordings_give_the_frames_that_a_player_shows() {
    let scratch = source();
    ffmpeg(&scratch, "SOURCE H264:scenecut=0 whole.mp4");
    assert_shows(&made(&scratch, "-ss 0.2 -i whole.mp4 -c copy trimmed.mp4"), 5..FRAMES);
    ffmpeg(&scratch, "-i whole.mp4 -c copy whole.ts");
    let stream = fs::read(scratch.path("whole.ts")).unwrap();
    scratch.write("joined.ts", stream.repeat(2));
    let joined = scratch.open("joined.ts", &ReadOptions::default()).unwrap();
    assert_shows(&joined, (0..FRAMES).chain(0..FRAMES));
    assert_eq!(joined.times_s()[50], 2.0);
    scratch.write("late.ts", &stream[188 * 12..]);
    assert_shows(&scratch.open("late.ts", &ReadOptions::default()).unwrap(), 12..FRAMES);
}

#[test]
fn a_recording_cut_short_yields_its_good_frames_with_a_warning() {
    let scratch = source();
    for arguments in
        ["H264 -movflags +faststart a.mp4", "H264 a.mkv", "H264 a.ts", "-c:v mjpeg -q:v 2 a.avi"]
    {
        ffmpeg(&scratch, &format!("SOURCE {arguments}"));
        let name = arguments.rsplit(' ').next().unwrap();
        let bytes = fs::read(scratch.path(name)).unwrap();
        for percent in [61, 74, 83] {
            scratch.write(name, &bytes[..bytes.len() * percent / 100]);
            let input = scratch.open(name, &ReadOptions::default()).unwrap();
            let frames = input.times_s().len();
            assert!((3..FRAMES).contains(&frames), "{name} at {percent}: {frames}");
            assert!(warned(&input, "cut short"), "{name} at {percent}");
            assert_shows(&input, 0..frames);
        }
    }
}

#[test]
fn zeros_in_place_of_frames_are_noticed() {
    let scratch = source();
    let zeroed = |arguments: &str, from_percent: usize, to_percent: usize| {
        ffmpeg(&scratch, arguments);
        let name = arguments.rsplit(' ').next().unwrap();
        let mut bytes = fs::read(scratch.path(name)).unwrap();
        let length = bytes.len();
        bytes[length * from_percent / 100..length * to_percent / 100].fill(0);
        scratch.write(name, bytes);
        scratch.open(name, &ReadOptions::default()).unwrap()
    };
    let stopped = zeroed("SOURCE H264 -movflags +faststart a.mp4", 70, 100);
    assert!(warned(&stopped, "cut short") && stopped.times_s().len() < FRAMES);
    assert_shows(&stopped, 0..stopped.times_s().len());
    assert!(warned(&zeroed("SOURCE -c:v mjpeg -q:v 2 a.avi", 50, 54), "lists more frames"));
}

#[test]
fn any_characters_may_be_in_the_path() {
    let scratch = source();
    ffmpeg(&scratch, "SOURCE H264 plain.mp4");
    let names = [
        std::ffi::OsStr::new("no-extension"),
        #[cfg(unix)]
        "concat:Fall \u{e4} 50%d #1?.MP4".as_ref(),
        #[cfg(target_os = "linux")]
        std::os::unix::ffi::OsStrExt::from_bytes(b"latin-\xe4.mp4"),
    ];
    let plain = scratch.open("plain.mp4", &ReadOptions::default()).unwrap();
    for name in names {
        fs::copy(scratch.path("plain.mp4"), scratch.path(name)).unwrap();
        let input = scratch.open(name, &ReadOptions::default()).unwrap();
        assert_eq!((input.selection(), input.fingerprint()), (0..FRAMES, plain.fingerprint()));
    }
    assert_ne!(
        made(&scratch, "SOURCE -vf hflip H264 plain.mp4").fingerprint(),
        plain.fingerprint()
    );
}

#[test]
fn what_is_not_a_video_is_refused_by_name() {
    let scratch = source();
    ffmpeg(&scratch, "SOURCE H264 whole.mp4");
    ffmpeg(&scratch, "-f lavfi -i sine=d=0.2 sound.mp4");
    ffmpeg(&scratch, "SOURCE -s 8x8 H264 tiny.mp4");
    scratch.write("unfinished.mp4", &fs::read(scratch.path("whole.mp4")).unwrap()[..3000]);
    scratch.write("empty.mp4", "");
    scratch.write("notes.txt", "Some notes on the operation.\n".repeat(200));
    scratch.write("list.mp4", "ffconcat version 1.0\nfile whole.mp4\n");
    scratch.write("vast.y4m", "YUV4MPEG2 W15000 H15000 F25:1 C420\nFRAME\n");
    for (name, cause) in [
        ("missing.mp4", "no such file"),
        ("empty.mp4", "empty"),
        ("unfinished.mp4", "never finished"),
        ("sound.mp4", "no video"),
        ("notes.txt", "video"),
        ("list.mp4", "video"),
        ("tiny.mp4", "limit"),
        ("vast.y4m", "limit"),
    ] {
        assert_refused(scratch.open(name, &ReadOptions::default()), &[name, cause]);
    }
}

#[test]
fn a_written_video_reads_back() {
    let scratch = Scratch::new();
    for (size, fps) in [(SIZE, 25.0), (Size::new(111, 63), 29.97)] {
        let mut writer = VideoWriter::create(&scratch.path("out.mp4"), size, fps).unwrap();
        (0..10).for_each(|frame| writer.push(&tissue(size, frame)).unwrap());
        writer.finish().unwrap();
        let input = scratch.open("out.mp4", &ReadOptions::default()).unwrap();
        assert_eq!((input.size(), input.selection()), (SIZE, 0..10));
        assert!((input.fps() - fps).abs() < 0.01);
        let last = input.frame(SourceFrame(9)).unwrap();
        let corner = image::imageops::crop_imm(&last, 0, 0, 100, 60).to_image();
        assert!(difference(&corner, &tissue(Size::new(100, 60), 9)) < 4.0);
    }
}

#[test]
fn a_skimmed_video_has_the_frames_of_one_that_was_read_through() {
    let scratch = source();
    ffmpeg(&scratch, "SOURCE H264 -movflags faststart plain.mp4");
    let whole = fs::read(scratch.path("plain.mp4")).unwrap();
    scratch.write("short.mp4", &whole[..whole.len() * 3 / 4]);
    ffmpeg(&scratch, "-ss 0.2 -i plain.mp4 -c copy trimmed.mp4");
    ffmpeg(&scratch, "-i plain.mp4 -f lavfi -i sine=d=1 -c:v copy sound.mov");
    ffmpeg(&scratch, "-i plain.mp4 -c copy -movflags frag_keyframe pieces.mp4");
    ffmpeg(&scratch, "-i plain.mp4 -c copy other.mkv");
    for name in ["plain.mp4", "sound.mov", "trimmed.mp4", "short.mp4", "pieces.mp4", "other.mkv"] {
        let [read, skimmed] = [false, true]
            .map(|skims| scratch.open(name, &ReadOptions { skims, ..Default::default() }).unwrap());
        assert_eq!(read.times_s(), skimmed.times_s(), "{name}");
        for frame in read.selection().rev() {
            assert_eq!(read.quick_frame_near(frame), skimmed.quick_frame_near(frame), "{name}");
            assert!(
                read.frame(SourceFrame(frame)).unwrap()
                    == skimmed.frame(SourceFrame(frame)).unwrap(),
                "{name}"
            );
        }
        if ["plain.mp4", "sound.mov"].contains(&name) {
            assert_ne!(read.fingerprint(), skimmed.fingerprint(), "{name} was not skimmed");
        }
    }
}
