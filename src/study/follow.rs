//! Follows the instruments through a whole video, and keeps only their tips.

use std::collections::BTreeMap;
use std::path::Path;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::identities::{Stay, instruments};
use super::journal::Journal;
use crate::Result;
use crate::geometry::stats::median;
use crate::geometry::{Camera, Grid, Pixel, Pose, SourceFrame, Units};
use crate::instrument::{Fits, Traces, Video};
use crate::media::{Clip, Coverage, Input};
use crate::monitor::{check_interrupt, progress};
use crate::motion::{Moment, Picture, Recording, Tip, Tool};
use crate::perceive::segment::{self, Target};
use crate::perceive::track::{self, Builtin, TrackOptions};
use crate::perceive::{Context, Segmented, Tracker, depth};
use crate::reconstruct::{Forecast, Options, Stages};
use crate::scene::{InstrumentState, Label, Masks};

/// SAM 2 sees a frame this often, and optical flow carries its masks between.
const KEY_INTERVAL_S: f64 = 0.25;
/// Enough tracks to tell the camera's motion.
const TRACKS: usize = 400;
/// Until an instrument shows it, tissue is taken to be this many shaft diameters away.
const USUAL_DISTANCE: f32 = 12.0;

/// What a window leaves for the next.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Carried {
    last_frame: usize,
    shot: usize,
    pose: Option<Pose>,
    /// The depth of the point that the camera is taken to look at.
    level: Option<f32>,
    traces: Traces,
    labels: Vec<(u8, u32)>,
    legend: Vec<Label>,
    found: Vec<Target>,
    warnings: Vec<String>,
}

/// An instrument's label, its tip, and its shaft's shade if that was measured.
type Observation = (u8, Tip, Option<f32>);

/// One window's new frames.
#[derive(Serialize, Deserialize)]
struct Entry {
    frames: Vec<(Moment, Vec<Observation>)>,
    carried: Carried,
}

/// What the finished windows add up to.
#[derive(Default)]
struct Followed {
    moments: Vec<Moment>,
    stays: BTreeMap<u8, Vec<Stay>>,
    carried: Option<Carried>,
}

impl Followed {
    fn add(&mut self, Entry { frames, carried }: Entry) {
        for (moment, tips) in frames {
            let (start, is_same_shot) =
                (self.moments.len(), self.moments.last().is_some_and(|it| it.shot == moment.shot));
            for (label, tip, shade) in tips {
                let stays = self.stays.entry(label).or_default();
                let open = stays.pop_if(|stay| is_same_shot && stay.moments().end == start);
                let mut stay = open.unwrap_or(Stay { start, tips: Vec::new(), shades: Vec::new() });
                stay.tips.push(tip);
                stay.shades.extend(shade);
                stays.push(stay);
            }
            self.moments.push(moment);
        }
        self.carried = Some(carried);
    }
}

/// `job` stands for the input and the options. The finished windows are kept at `journal`.
pub(super) fn follow(
    input: &Input,
    options: &Options,
    context: &Context,
    journal: &Path,
    job: &str,
) -> Result<Recording> {
    let (monitor, selection) = (&context.monitor, input.selection());
    let mut masking = segment::for_instruments(&options.segment, input, context)?;
    let mut tracker = Builtin::new(context.device(options.backend)?);
    let mut all = Followed::default();

    let mut journal = Journal::open(journal, job, |entry| all.add(entry))?;
    let mut clips = input.clips(Coverage::InBodyShots);
    if let Some(Carried { last_frame, labels, legend, found, warnings, .. }) = all.carried.clone() {
        log::info!("resuming after frame {last_frame}");
        warnings.into_iter().for_each(|warning| monitor.warn(warning));
        masking.last = Some(Segmented {
            labels: Grid::from_runs(input.scaling().working, labels),
            legend,
            found,
        });
        clips = clips.resume_after(SourceFrame(last_frame));
    }
    let first = all.carried.as_ref().map_or(selection.start, |it| it.last_frame);
    let (bar, forecast) = (
        progress("following instruments", selection.end - first),
        Forecast::of(first..selection.end),
    );
    let stride = ((KEY_INTERVAL_S * input.fps()).round() as usize).max(1);
    std::thread::scope(|scope| {
        let stages = Stages { scope, monitor };

        let windows = stages.then("segment", stages.ahead("decode", Box::new(clips)), |clip| {
            let clip = Clip { stride, ..clip };
            Ok((masking.next(&clip)?, masking.source.found(), clip))
        });
        let take = |window: Result<(Masks, _, Clip)>| {
            let (masks, found, clip) = window?;
            let mut entry = fit(input, options, &mut tracker, &clip, &masks, all.carried.clone())?;
            (entry.carried.found, entry.carried.warnings) = (found, monitor.warnings());
            journal.append(&entry)?;
            bar.set_position((entry.carried.last_frame - first) as u64);
            if bar.is_hidden() {
                forecast.update(SourceFrame(entry.carried.last_frame));
            }
            all.add(entry);
            check_interrupt()
        };
        stages.awaited("fit", windows).try_for_each(take).inspect_err(|_| monitor.cancel())
    })?;

    let (legend, count) = (all.carried.map(|it| it.legend).unwrap_or_default(), all.moments.len());
    let tools = if options.segment.prompts.is_some() {
        let named = |(label, stays): (u8, Vec<Stay>)| {
            let (Label { name, class, .. }, mut tips) =
                (&legend[usize::from(label) - 1], vec![None; count]);
            stays
                .iter()
                .flat_map(|stay| stay.moments().zip(&stay.tips))
                .for_each(|(n, tip)| tips[n] = Some(*tip));
            Tool { name: name.as_ref().unwrap_or(class).clone(), tips }
        };
        all.stays.into_iter().map(named).collect()
    } else {
        let (tools, dropped) =
            instruments(all.stays.into_values().flatten().collect(), count, input.fps() as f32);
        if dropped > 0.0 {
            monitor
                .warn(format!("{dropped:.1} s of brief sightings fit no port, and are left out"));
        }
        tools
    };
    let (times, fps) = (&input.times_s()[selection], input.fps());
    let units = if usual_diameter(options, &legend).is_some() {
        Units::EstimatedMillimetres
    } else {
        Units::Relative
    };
    if units != Units::Relative
        && options.depth.shaft_diameter_mm.is_none()
        && legend.iter().any(|it| it.diameter_mm.is_none())
    {
        monitor
            .warn("an instrument has no diameter_mm, so it is taken to be as thick as the others");
    }
    let focal = options.depth.lens(input.content()).fx / input.content().width as f32;
    let seconds = [times[0], times[times.len() - 1] + 1.0 / fps];
    Ok(Recording { moments: all.moments, tools, seconds, fps, focal, units }.vetted())
}

fn usual_diameter(options: &Options, legend: &[Label]) -> Option<f32> {
    options
        .depth
        .shaft_diameter_mm
        .or_else(|| median(legend.iter().filter_map(|it| it.diameter_mm)))
}

/// The instruments and the camera in one window. Tissue is taken to be a plane at the tips' depth.
fn fit(
    input: &Input,
    options: &Options,
    tracker: &mut Builtin,
    clip: &Clip,
    masks: &Masks,
    before: Option<Carried>,
) -> Result<Entry> {
    let shot = before.as_ref().map_or(0, |it| it.shot + usize::from(!clip.continues));
    let before = before.filter(|_| clip.continues).unwrap_or_default();
    let (fps, last, content) = (input.fps() as f32, clip.frames() - 1, clip.content());
    let (lens, usual) =
        (options.depth.lens(content), usual_diameter(options, &masks.legend).unwrap_or(1.0));
    let diameter = |label: u8| masks.label(label).and_then(|it| it.diameter_mm).unwrap_or(usual);
    let video = Video { masks, images: &clip.images, field: &clip.field, fps };
    let mut fits = Fits::follow(video, Some(&before.traces));

    let depths = fits.instruments().flat_map(|it| {
        it.states
            .iter()
            .flatten()
            .map(|state| lens.fx * diameter(it.object as u8) / state.shaft.width)
    });
    let depth = median(depths).or(before.level).unwrap_or(USUAL_DISTANCE * usual);
    let queries = track::seed(
        clip,
        Some(masks),
        &TrackOptions { points: TRACKS, ..TrackOptions::default() },
        false,
    );
    let tracks = tracker.track(clip, Some(masks), &queries)?;
    let placed = |pose: Pose| Camera {
        intrinsics: lens,
        camera_from_world: pose.after(&before.pose.unwrap_or(Pose::IDENTITY)),
    };
    let cameras: Vec<Camera> = depth::poses_over_plane(clip, &tracks, &fits, lens, depth)
        .into_iter()
        .map(placed)
        .collect();
    fits.place_by_width(&cameras, diameter);
    let ((instruments, traces), level) = (fits.finish(), before.level.unwrap_or(depth));

    let pictures: Vec<Picture> =
        clip.images.par_iter().step_by(clip.stride).map(|it| Picture::of(it, content)).collect();
    let (focal, stored) = (
        lens.resized(clip.scaling.working, clip.scaling.input).fx,
        instruments.iter().filter_map(|it| it.clone().stored(clip.scaling, Some)),
    );
    let stored: Vec<_> = stored.collect();
    let frame = |n: usize| {
        let (number, picture) = (clip.first_frame.0 + n, pictures[n / clip.stride]);
        let tips = instruments.iter().zip(&stored).filter_map(|(own, stored)| {
            let (label, tip) =
                (own.object as u8, Tip::new(stored.states[n]?, input.content(), focal));
            Some((
                label,
                tip,
                own.states[n]
                    .filter(|_| n.is_multiple_of(clip.stride))
                    .and_then(|it| shade(clip, masks, n, label, it)),
            ))
        });
        (
            Moment::new(number, input.times_s()[number], shot, &cameras[n], level, picture),
            tips.collect(),
        )
    };
    let carried = Carried {
        last_frame: clip.first_frame.0 + last,
        shot,
        pose: Some(cameras[last].camera_from_world),
        level: Some(level),
        traces,
        labels: masks.frames[last].runs(),
        legend: masks.legend.clone(),
        ..Carried::default()
    };
    Ok(Entry { frames: (usize::from(clip.continues)..=last).map(frame).collect(), carried })
}

/// The log brightness of a bare shaft against that of its picture.
fn shade(
    clip: &Clip,
    masks: &Masks,
    frame: usize,
    label: u8,
    state: InstrumentState,
) -> Option<f32> {
    let (image, shaft) = (&clip.images[frame], state.shaft);
    let brightness = |pixel: &image::Rgb<u8>| pixel.0.map(f32::from).iter().sum::<f32>() + 24.0;
    // Beside the axis, where the highlight is not, and behind the working end.
    let aside = Pixel::new(shaft.heading.y, -shaft.heading.x) * shaft.width / 4.0;
    let places = (8..24).flat_map(|step| {
        [aside, -aside].map(|it| shaft.end + it - shaft.heading * shaft.width * step as f32 / 2.0)
    });
    let own = places
        .filter_map(|at| clip.size().pixel_at(at.into()))
        .filter(|&at| masks.frames[frame][at] == label);
    let around = image.pixels().zip(clip.field.values()).step_by(211).filter(|it| *it.1);
    let own = median(own.map(|(x, y)| brightness(image.get_pixel(x as u32, y as u32))))?;
    Some((own / median(around.map(|it| brightness(it.0)))?).ln())
}
