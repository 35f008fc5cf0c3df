//! The long work on a video: finding and following objects, reconstructing, and saving labels.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::{Value, json};

use super::edit::free_name;
use super::followed::{self, Followed};
use super::jobs::Task;
use super::project::Project;
use super::video::Video;
use super::{App, presence};
use crate::geometry::Grid;
use crate::media::{Coverage, Input, atomic};
use crate::monitor::{Monitor, lock};
use crate::perceive::Context;
use crate::perceive::imported::{LabelSet, MaskWriter};
use crate::perceive::segment::{self, PromptsFile};
use crate::reconstruct::batch::WORK_EXTENSION;
use crate::reconstruct::{Options, reconstruct_with};
use crate::{Error, Result};

/// In a long video with no stretch yet, one starts at `frame`.
pub(super) fn start(app: &App, project: &Arc<Project>, task: Task, frame: usize) -> Result<()> {
    let video = project.video()?;
    let prompts = lock(&video.history).read()?;
    if prompts.objects.is_empty() && task != Task::Find {
        return Err(Error::bad_input(
            &project.name,
            "it has no objects yet",
            "Click on one, or have them found",
        ));
    }
    let stretch = video.stretch(&prompts).unwrap_or_else(|| video.stretch_from(frame));
    let (mut options, resources, clip) =
        (app.settings.options.clone(), app.resources.clone(), project.clone());
    [options.read.start_s, options.read.end_s] =
        stretch.map(|frame| Some(video.input.times_s()[frame]));
    let (presence, warnings) = Default::default();
    let made = Followed { input: video.fingerprint.clone(), stretch, prompts, presence, warnings };

    app.jobs.start(&project.name, task, stretch, move |monitor| {
        let video = clip.video()?;
        // The user may go on editing, so the job reads a copy.
        let copy =
            tempfile::tempdir().map_err(|error| Error::writing(&std::env::temp_dir(), error))?;
        if task == Task::Find {
            video.set_stretch(stretch).ok();
            options.segment.segmenter = Some("auto".into());
        } else {
            options.segment.finder = None;
            atomic::replace_json(
                options.segment.prompts.insert(copy.path().join("prompts.json")),
                &made.prompts,
            )?;
        }
        if task != Task::Reconstruct {
            return follow(
                video,
                made,
                &options,
                &Context { resources, ..Context::new(monitor, !options.no_cache) },
            );
        }
        options.force = true;
        reconstruct_with(&resources, monitor, video.input.path(), &clip.scene_folder, &options)?;

        made.write(&clip.scene_folder)
    })
}

/// Writes the masks as `lap4d segment` does. The windows are those of a reconstruction, which
/// then finds these very masks in the cache.
fn follow(video: &Video, mut made: Followed, options: &Options, context: &Context) -> Result<()> {
    let (monitor, folder): (&Monitor, _) = (&context.monitor, video.masks_folder());
    let input = Input::open(video.input.path(), &options.read, monitor)?;
    let mut masking = segment::open(&options.segment, &input, context)?;
    let mut writer = MaskWriter::create(&folder)?;
    let mut left_out: BTreeSet<usize> = input.selection().collect();
    for clip in input.clips(Coverage::InBodyShots) {
        let clip = clip?;
        let masks = masking.next(&clip)?;
        writer.append(&clip, &masks)?;
        presence::add(&mut made.presence, &clip, &masks);
        let frames = clip.first_frame.0..clip.first_frame.0 + clip.frames();
        monitor.reach(frames.end - 1);
        frames.for_each(|frame| _ = left_out.remove(&frame));
        monitor.check()?;
    }
    let nothing = Grid::filled(input.size(), 0);
    left_out.iter().try_for_each(|frame| writer.write(&format!("{frame:06}"), &nothing))?;

    let mut history = lock(&video.history);
    if options.segment.prompts.is_none() {
        made.prompts = PromptsFile::of(&masking.source.found(), input.scaling());
        if made.prompts.objects.is_empty() {
            return Err(Error::bad_input(
                "This stretch",
                "no object was found in it",
                "Click on the objects yourself",
            ));
        }
        history.change(|prompts| {
            for entry in &made.prompts.objects {
                let name = free_name(prompts, entry.class.as_deref().unwrap_or_default());
                prompts.objects.push(segment::Entry { name, ..entry.clone() });
            }
            Ok(())
        })?;
    }
    // Stopped halfway, the folder must not pass for the earlier result.
    std::fs::remove_file(folder.join(followed::FILE)).ok();
    writer.finish()?;
    made.warnings = monitor.warnings();
    made.write(&folder)
}

/// Saves the frames that have clicks for `lap4d learn`, with those of the folder's other videos.
pub(super) fn save_labels(app: &App, video: &Video) -> Result<Value> {
    let history = lock(&video.history);
    let prompts = history.read()?;
    let is_current =
        |it: &Followed| video.stretch(&prompts).is_some_and(|now| it.has_masks_of(&prompts, now));
    let followed = video.followed().filter(is_current).ok_or_else(|| {
        let cause = "the masks are older than the clicks, so an object could be missing from them";
        Error::bad_input("Labels", cause, "Follow the objects first")
    })?;
    let clicked = prompts.objects.iter().flat_map(|it| &it.prompts).filter_map(|it| it.frame);
    let frames: BTreeSet<usize> =
        clicked.filter(|it| (followed.stretch[0]..=followed.stretch[1]).contains(it)).collect();
    let folder = app.catalog.root.join("labels").with_added_extension(WORK_EXTENSION);
    app.catalog.confine(&folder, super::catalog::WHOLE)?;
    let labelled = |&frame: &usize| {
        Ok((
            frame,
            video.bare_frame(frame)?,
            video.followed_masks(Some(&followed), &prompts, frame)?,
        ))
    };
    let (set, legend) =
        (LabelSet::at(&folder), segment::legend(&prompts.checked(&history.path, &video.input)?));
    let total = set.replace(&video.case, followed.stretch, &legend, frames.iter().map(labelled))?;
    let [pictures, masks] = [&set.pictures, &set.masks].map(|path| app.catalog.name_of(path));
    Ok(json!({
        "saved": frames.len(), "total": total,
        "command": format!("lap4d learn {pictures} --masks {masks} -o model"),
    }))
}
