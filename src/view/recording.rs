//! A scene as a Rerun recording, written one window at a time.

use std::path::Path;

use re_sdk::sink::LogSink;
use re_sdk::{AsComponents, EntityPath, EntityPathPart, RecordingStream, RecordingStreamBuilder};
use re_sdk_types::archetypes::{
    AnnotationContext, Clear, DepthImage, EncodedImage, LineStrips3D, Pinhole, Points3D,
    SegmentationImage, Transform3D, ViewCoordinates,
};
use re_sdk_types::components::{Colormap, ImageFormat, MediaType, Radius, TransformRelation};
use re_sdk_types::datatypes::{ChannelDatatype, Rgba32};

use super::cloud::{Sight, WindowView};
use super::layout::{AnswerPanes, Layout};
use super::sink::FileSink;
use super::{ViewOptions, check_extension, check_span};
use crate::geometry::{Camera, Size, Span, Timestep};
use crate::media::atomic::AtomicFile;
use crate::scene::{Kind, Maps, Object, Scene};
use crate::tools::Toolbox;
use crate::{Error, Result, draw, monitor};

pub(super) const APPLICATION: &str = "lap4d";
/// The timeline that plays, in seconds of the input.
pub(super) const SECONDS: &str = "time";
const TIMESTEPS: &str = "timestep";
/// About two seconds.
const TRAIL_TIMESTEPS: usize = 12;
/// What one point at one timestep adds to the file, with its share of the pictures.
const BYTES_PER_POSITION: f64 = 27.0;
/// How far below an instrument's tip its name hangs, in scene depths, so that the tip shows.
const NAME_DROP: f32 = 0.07;

pub(super) fn rerun_colour([red, green, blue]: draw::Colour) -> Rgba32 {
    Rgba32::from_rgb(red, green, blue)
}

/// The viewer writes a name in its point's colour on grey, where the full colour is hard to read.
fn pale(object: &Object) -> Rgba32 {
    rerun_colour(draw::colour(object.id).map(|band| 170 + band / 3))
}

pub(super) fn object_path(object: &Object, part: &str) -> EntityPath {
    EntityPath::new(["world", "objects", &object.name, part].map(EntityPathPart::new).to_vec())
}

pub(super) fn save(toolbox: &Toolbox, options: &ViewOptions, path: &Path) -> Result<()> {
    let recording = Recording::create(toolbox, options, None, path)?;
    recording.log_scene()?;
    recording.finish()
}

/// A recording under construction.
pub(super) struct Recording<'a> {
    stream: RecordingStream,
    sink: FileSink,
    file: AtomicFile,
    path: &'a Path,
    toolbox: &'a Toolbox,
    scene: &'a Scene,
    range: Span,
}

impl<'a> Recording<'a> {
    /// Starts the file with its layout.
    pub(super) fn create(
        toolbox: &'a Toolbox,
        options: &ViewOptions,
        answer: Option<AnswerPanes>,
        path: &'a Path,
    ) -> Result<Self> {
        check_extension(path, "rrd")?;
        let scene = toolbox.scene();
        let range = options.range.unwrap_or(Span::new(0, scene.timesteps() - 1));
        check_span(scene, range)?;
        warn_if_large(scene, range);
        let first = scene.spans().iter().position(|span| span.last >= range.first);
        let window = scene.window(first.unwrap_or(0))?;
        let camera = *window.camera(range.first).unwrap_or(&window.cameras[0]);
        let start = (camera, window.scene_depth);

        let mut file = AtomicFile::create(path)?;
        let sink = file
            .file()
            .try_clone()
            .and_then(FileSink::new)
            .map_err(|error| Error::writing(path, error))?;
        // `enabled` overrides the RERUN variable, with which the file would stay empty.
        let builder = RecordingStreamBuilder::new(APPLICATION).enabled(true);
        let stream = builder
            .set_sinks(vec![Box::new(sink.clone()) as Box<dyn LogSink>])
            .map_err(|error| unwritten(path, error))?;
        stream.set_log_time_enabled(false);
        let layout = Layout { objects: scene.objects(), options, start, answer };
        layout.send(&stream).map_err(|error| unwritten(path, error))?;
        Ok(Self { stream, sink, file, path, toolbox, scene, range })
    }

    pub(super) fn finish(self) -> Result<()> {
        self.flush()?;
        drop(self.stream);
        self.sink.finish().map_err(|error| Error::writing(self.path, error))?;
        self.file.finish()
    }

    fn flush(&self) -> Result<()> {
        self.stream.flush_blocking().map_err(|error| unwritten(self.path, error))?;
        self.sink.check().map_err(|error| Error::writing(self.path, error))
    }

    /// Sets the time of what is logged next.
    pub(super) fn go_to(&self, timestep: Timestep) {
        self.stream.set_duration_secs(SECONDS, self.scene.time_s(timestep));
        self.stream.set_time_sequence(TIMESTEPS, timestep.0 as i64);
    }

    pub(super) fn log(&self, entity: impl Into<EntityPath>, data: &dyn AsComponents) -> Result<()> {
        self.stream.log(entity, data).map_err(|error| unwritten(self.path, error))
    }

    /// Logs what holds at all times.
    pub(super) fn log_static(&self, entity: &str, data: &dyn AsComponents) -> Result<()> {
        self.stream.log_static(entity, data).map_err(|error| unwritten(self.path, error))
    }

    pub(super) fn log_scene(&self) -> Result<()> {
        self.log_static("world", &ViewCoordinates::RDF())?;
        let classes = self.scene.objects().iter().map(|object| {
            (object.id as u16 + 1, object.name.as_str(), rerun_colour(draw::colour(object.id)))
        });
        let classes = classes.chain([(0, "none", Rgba32::TRANSPARENT)]);
        self.log_static("masks", &AnnotationContext::new(classes))?;

        let bar = monitor::progress("recording", self.range.count());
        let mut current: Option<(usize, WindowView)> = None;
        for timestep in self.range.timesteps() {
            monitor::check_interrupt()?;
            self.go_to(timestep);
            bar.inc(1);
            let Some(index) = self.scene.window_index(timestep) else {
                current = None;
                for entity in ["world/objects", "world/other", "video", "masks/frame", "depth"] {
                    self.log(entity, &Clear::recursive())?;
                }
                self.log("masks/objects", &Clear::flat())?;
                continue;
            };
            if current.as_ref().is_none_or(|(loaded, _)| *loaded != index) {
                // Waiting for the disk here keeps the queue from growing with the scene.
                self.flush()?;
                current = Some((index, WindowView::new(self.toolbox, index)?));
            }
            let image = self.scene.image(timestep.0 * self.scene.stride())?;
            if let Some((_, view)) = &current
                && let Some(camera) = view.window.camera(timestep)
                && let Some((image, maps)) = image.zip(self.scene.maps(timestep)?)
            {
                let sight = Sight { timestep, camera, image: &image, labels: &maps.objects };
                self.log_cloud(view, &sight)?;
                self.log_maps(view, &maps)?;
                self.log_frames(timestep)?;
            }
        }
        Ok(())
    }

    fn log_cloud(&self, view: &WindowView, sight: &Sight) -> Result<()> {
        let (camera, timestep) = (sight.camera, sight.timestep);
        self.log_camera(camera, view.window.scene_depth)?;
        let cloud_of = |points: &[usize]| view.points(points, sight);
        self.log("world/other", &cloud_of(&view.unlabelled))?;
        for (object, shown) in self.scene.objects().iter().zip(&view.objects) {
            let now = timestep.0 - view.window.span.first.0;
            // An absent object's points have no position, which leaves its cloud empty.
            self.log(object_path(object, "points"), &cloud_of(&shown.points))?;
            let Some(anchor) = shown.anchors[now] else {
                self.log(object_path(object, "label"), &Clear::flat())?;
                self.log(object_path(object, "trail"), &Clear::flat())?;
                continue;
            };
            let colour = rerun_colour(draw::colour(object.id));
            let [x, y, z] = camera.camera_from_world.apply(anchor);
            let drop = if object.kind == Kind::Instrument { NAME_DROP } else { 0.0 };
            let name_at =
                camera.camera_from_world.apply_inverse([x, y + drop * view.window.scene_depth, z]);
            let label = Points3D::new([name_at]).with_labels([object.name.as_str()]);
            let label = label.with_colors([pale(object)]).with_radii([Radius::new_ui_points(2.5)]);
            self.log(object_path(object, "label"), &label)?;
            let leader = LineStrips3D::new([[anchor, name_at]]).with_colors([pale(object)]);
            let leader = leader.with_radii([Radius::new_ui_points(0.5)]);
            self.log(object_path(object, "label"), &leader)?;
            let past = shown.anchors[..=now].iter().rev().take(TRAIL_TIMESTEPS);
            let trail: Vec<[f32; 3]> = past.map_while(|anchor| *anchor).collect();
            let trail = LineStrips3D::new([trail]).with_colors([colour]);
            self.log(
                object_path(object, "trail"),
                &trail.with_radii([Radius::new_ui_points(1.5)]),
            )?;
        }
        Ok(())
    }

    fn log_camera(&self, camera: &Camera, scene_depth: f32) -> Result<()> {
        let rows = camera.extrinsics();
        let columns = [0, 1, 2].map(|column| rows.map(|row| row[column]));
        let pose = Transform3D::from_translation_mat3x3(rows.map(|row| row[3]), columns);
        self.log("world/camera", &pose.with_relation(TransformRelation::ChildFromParent))?;
        let (lens, size) = (camera.intrinsics, self.scene.size());
        let resolution = [size.width as f32, size.height as f32];
        // Rerun counts pixels from the corner, and we from the first one's centre.
        let frustum = Pinhole::from_focal_length_and_resolution([lens.fx, lens.fy], resolution)
            .with_principal_point([lens.cx + 0.5, lens.cy + 0.5])
            .with_image_plane_distance(0.06 * scene_depth);
        self.log("world/camera/lens", &frustum)
    }

    fn log_maps(&self, view: &WindowView, maps: &Maps) -> Result<()> {
        let format = ImageFormat::segmentation(sides(maps.objects.size()), ChannelDatatype::U16);
        let labels: Vec<u8> = bytemuck::cast_slice(maps.objects.values()).to_vec();
        self.log("masks/objects", &SegmentationImage::new(labels, format).with_opacity(0.4))?;

        // At full size, depth would be half of the file.
        let Size { width, height } = maps.depth.size();
        let depth = maps.depth.resized_nearest(Size::new(width.div_ceil(2), height.div_ceil(2)));
        let format = ImageFormat::depth(sides(depth.size()), ChannelDatatype::F32);
        let values: Vec<u8> = bytemuck::cast_slice(depth.values()).to_vec();
        let depth = DepthImage::new(values, format).with_colormap(Colormap::Turbo);
        self.log("depth", &depth.with_depth_range(view.depth_range))
    }

    /// The timestep's frame, and those up to the next timestep.
    fn log_frames(&self, timestep: Timestep) -> Result<()> {
        let first = timestep.0 * self.scene.stride();
        let is_still = self.range.count() == 1;
        for frame in (first..).take(if is_still { 1 } else { self.scene.stride() }) {
            let Some(jpeg) = self.scene.jpeg(frame)? else { break };
            let picture = EncodedImage::new(jpeg).with_media_type(MediaType::jpeg());
            if frame == first {
                // Masks exist at timesteps only, and would lag behind the frames in between.
                self.log("masks/frame", &picture)?;
            } else {
                self.stream.disable_timeline(TIMESTEPS);
                self.stream.set_duration_secs(SECONDS, self.scene.frame_time_s(frame));
            }
            self.log("video", &picture)?;
        }
        Ok(())
    }
}

fn warn_if_large(scene: &Scene, range: Span) {
    let windows = scene.manifest().windows.iter();
    let positions = windows.filter_map(|it| Some(it.points * it.span.shared_with(range)?.count()));
    let gigabytes = positions.sum::<usize>() as f64 * BYTES_PER_POSITION / 1e9;
    if gigabytes > 2.0 {
        log::warn!(
            "the recording will take about {gigabytes:.0} GB; --range FIRST LAST records a part"
        );
    }
}

fn unwritten(path: &Path, error: impl std::fmt::Display) -> Error {
    let cause = format!("cannot be written ({error})");
    Error::failed(path.display(), cause, "Check the free disk space and run again")
}

fn sides(size: Size) -> [u32; 2] {
    [size.width as u32, size.height as u32]
}
