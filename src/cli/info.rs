//! `lap4d info`.

use std::path::PathBuf;

use serde::Serialize;

use super::console;
use super::input::InputArgs;
use crate::Result;
use crate::geometry::{Rect, Size, SourceFrame, Span, Units};
use crate::media::Input;
use crate::monitor::Monitor;
use crate::scene::{Object, Scene, Sources, Trust};

/// Describe an input, or a scene and how far to trust each of its objects
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  lap4d info clip.mp4\n  lap4d info scene --json")]
pub(crate) struct Args {
    /// A video, an image, an image folder or a scene
    #[arg(value_name = "INPUT|SCENE")]
    path: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    read: InputArgs,
}

#[derive(Serialize)]
struct Info<'a> {
    frames: usize,
    fps: f64,
    #[serde(flatten)]
    size: Size,
    content: Rect,
    #[serde(flatten)]
    scene: Option<SceneInfo<'a>>,
    warnings: Vec<String>,
}

#[derive(Serialize)]
struct SceneInfo<'a> {
    timesteps: usize,
    stride: usize,
    first_frame: SourceFrame,
    units: Units,
    format: u32,
    sources: &'a Sources,
    windows: Vec<WindowInfo>,
    objects: Vec<ObjectInfo<'a>>,
}

#[derive(Serialize)]
struct WindowInfo {
    timesteps: Span,
    segment: usize,
    points: usize,
}

#[derive(Serialize)]
struct ObjectInfo<'a> {
    #[serde(flatten)]
    object: &'a Object,
    #[serde(flatten)]
    trust: Trust,
}

pub(crate) fn run(args: Args) -> Result<()> {
    let show = |info: Info| {
        if args.json { console::print_json(&info) } else { console::print(lines(&info).join("\n")) }
    };
    if Scene::looks_like_one(&args.path) {
        let scene = Scene::open(&args.path)?;
        scene.verify()?;
        return show(of_scene(&scene));
    }
    let monitor = Monitor::default();
    let input = Input::open(&args.path, &args.read.options(), &monitor)?;
    show(Info {
        frames: input.selection().len(),
        fps: input.fps(),
        size: input.size(),
        content: input.content(),
        scene: None,
        warnings: monitor.warnings(),
    })
}

fn of_scene(scene: &Scene) -> Info<'_> {
    let manifest = scene.manifest();
    let windows = manifest.windows.iter().map(|window| WindowInfo {
        timesteps: window.span,
        segment: window.segment,
        points: window.points,
    });
    let objects =
        scene.objects().iter().map(|object| ObjectInfo { object, trust: scene.trust(object.id) });
    Info {
        frames: scene.frames(),
        fps: scene.fps(),
        size: scene.size(),
        content: scene.content(),
        warnings: scene.warnings().to_vec(),
        scene: Some(SceneInfo {
            timesteps: scene.timesteps(),
            stride: scene.stride(),
            first_frame: manifest.first_frame,
            units: scene.units(),
            format: manifest.format,
            sources: &manifest.sources,
            windows: windows.collect(),
            objects: objects.collect(),
        }),
    }
}

fn lines(info: &Info) -> Vec<String> {
    let Rect { x, y, .. } = info.content;
    let mut lines = vec![
        format!("frames     {} at {:.2} fps", info.frames, info.fps),
        format!("size       {}, content {} from ({x}, {y})", info.size, info.content.size()),
    ];
    let Some(scene) = &info.scene else { return lines };
    let Sources { segment, track, depth, backend, preset, .. } = scene.sources;
    let points: usize = scene.windows.iter().map(|window| window.points).sum();
    lines.extend([
        format!("timesteps  {}, one every {} frames", scene.timesteps, scene.stride),
        format!(
            "points     {points} in {} window(s), format {}",
            scene.windows.len(),
            scene.format
        ),
        format!("units      {}", scene.units),
        format!("masks      {segment}"),
        format!("tracks     {track}"),
        format!("depth      {depth}"),
        format!("geometry   {preset} preset on {backend}"),
    ]);
    lines.extend(scene.sources.read_with.iter().map(|it| format!("read with  {it}")));
    lines.extend(scene.sources.assumed.iter().map(|it| format!("assumed    {it}")));
    lines.push(String::new());
    let names = scene.objects.iter().map(|row| row.object.name.chars().count());
    let width = names.max().unwrap_or(0).max("object".len());
    lines.push(format!("id  {:width$}  kind        present  observed  tracks  survive", "object"));
    let percent = |share: Option<f32>| share.map_or("-".into(), |s| format!("{:.0} %", 100.0 * s));
    for ObjectInfo { object, trust } in &scene.objects {
        lines.push(format!(
            "{:2}  {:width$}  {:10}  {:>7}  {:>8}  {:6}  {:>7}",
            object.id,
            object.name,
            format!("{:?}", object.kind).to_lowercase(),
            percent(Some(trust.timesteps_present as f32 / scene.timesteps as f32)),
            percent(trust.observed),
            trust.tracks,
            percent(trust.track_survival),
        ));
    }
    lines.extend(info.warnings.iter().map(|warning| format!("warning: {warning}")));
    lines
}
