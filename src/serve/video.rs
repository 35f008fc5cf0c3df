//! An open video: its frames, its prompts, the stretch to work on, and its masks.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use image::RgbImage;
use serde::{Deserialize, Serialize};

use super::App;
use super::edit::{Edit, kind_of};
use super::followed::Followed;
use super::history::History;
use crate::geometry::{Grid, SourceFrame};
use crate::media::{Input, ReadOptions, atomic, black_out, images, json};
use crate::monitor::{Monitor, lock};
use crate::perceive::Context;
use crate::perceive::segment::{Picker, Prompt, PromptsFile, keeping_clicks};
use crate::reconstruct::batch::{Found, WORK_EXTENSION, prompts_path};
use crate::scene::Kind;
use crate::{Error, Result};

/// A larger file is not read through when it is opened. A job still checks all of it.
const SKIMMED_BYTES: u64 = 200 << 20;
/// A step back decodes this many frames, since each would cost a decoding from its key frame.
const STEPS_BACK: usize = 12;
/// A video of up to this many seconds is worked on whole, until a stretch is chosen.
const WHOLE_S: f64 = 20.0;
/// In a longer one the stretch starts at the first click, and is this long.
const STRETCH_S: f64 = 8.0;

/// `stretch.json`: the values for `--start` and `--end`.
#[derive(Serialize, Deserialize)]
struct Stretch {
    start: f64,
    end: f64,
}

pub(super) struct Video {
    /// The whole video.
    pub input: Input,
    pub fingerprint: String,
    /// Its name in a batch.
    pub case: String,
    pub prompts: PathBuf,
    /// The folder beside it for all but the prompts.
    pub work: PathBuf,
    /// Whoever holds it may also read or replace the masks.
    pub history: Mutex<History>,
    /// What `--start` and `--end` say, until another stretch is chosen.
    given_stretch: Mutex<Option<[usize; 2]>>,
    decoded: Mutex<VecDeque<(usize, Arc<RgbImage>)>>,
    picker: Mutex<Picker>,
}

impl Video {
    pub(super) fn open(found: &Found, app: &App) -> Result<Self> {
        let (options, monitor) = (&app.settings.options, Monitor::default());
        let skims = found.input.metadata().is_ok_and(|it| it.len() > SKIMMED_BYTES);
        let whole = ReadOptions { start_s: None, end_s: None, skims, ..options.read.clone() };
        let input = Input::open(&found.input, &whole, &monitor)?;
        let is_given = options.read.start_s.or(options.read.end_s).is_some();
        let given = options.read.select(&found.input, input.times_s()).ok().filter(|_| is_given);
        let context = Context {
            resources: app.resources.clone(),
            ..Context::new(&monitor, !options.no_cache)
        };
        // A folder that holds `frames` is itself the clip, and has its prompts inside.
        let prompts = Some(prompts_path(found)).filter(|it| it.starts_with(&app.catalog.root));
        let prompts = prompts.unwrap_or_else(|| app.catalog.root.join("prompts.json"));
        Ok(Self {
            fingerprint: input.fingerprint(),
            case: found.name.clone(),
            work: found.input.with_added_extension(WORK_EXTENSION),
            history: History::new(prompts.clone(), &input).into(),
            prompts,
            given_stretch: given.map(|frames| [frames.start, frames.end - 1]).into(),
            decoded: Mutex::default(),
            picker: Picker::new(&options.segment, &input, &context)?.into(),
            input,
        })
    }

    pub(super) fn masks_folder(&self) -> PathBuf {
        self.work.join("masks")
    }

    pub(super) fn followed(&self) -> Option<Followed> {
        Followed::read(&self.masks_folder(), &self.fingerprint)
    }

    /// The first and the last frame to work on; `None` in a long video that has no click yet.
    pub(super) fn stretch(&self, prompts: &PromptsFile) -> Option<[usize; 2]> {
        let saved = json::read::<Stretch>(&self.work.join("stretch.json"))
            .ok()
            .filter(|it| it.start <= it.end);
        let saved = saved.map(|it| [it.start, it.end].map(|time| self.input.frame_at(time).0));
        let first_click = || prompts.objects.first()?.prompts.first()?.frame;
        let whole = Some([0, self.input.times_s().len() - 1])
            .filter(|_| self.input.duration_s() <= WHOLE_S);
        lock(&self.given_stretch)
            .or(saved)
            .or(whole)
            .or_else(|| first_click().map(|frame| self.stretch_from(frame)))
    }

    pub(super) fn stretch_from(&self, frame: usize) -> [usize; 2] {
        let times = self.input.times_s();
        let start = times[frame.min(times.len() - 1)].min(self.input.duration_s() - STRETCH_S);
        [start, start + STRETCH_S].map(|time| self.input.frame_at(time).0)
    }

    pub(super) fn set_stretch(&self, [first, last]: [usize; 2]) -> Result<()> {
        let Some(&[start, .., end]) = self.input.times_s().get(first..=last) else {
            return Err(Error::bad_input(
                "The stretch",
                "it must have two frames or more",
                "Set its end after its start",
            ));
        };
        lock(&self.given_stretch).take();
        atomic::replace_json(&self.work.join("stretch.json"), &Stretch { start, end })
    }

    /// At the working size, border and all.
    pub(super) fn frame(&self, frame: usize) -> Result<Arc<RgbImage>> {
        let mut decoded = lock(&self.decoded);
        if let Some((_, image)) = decoded.iter().find(|it| it.0 == frame) {
            return Ok(image.clone());
        }
        let is_step_back = decoded.iter().any(|it| it.0.checked_sub(1) == Some(frame));
        for frame in frame.saturating_sub(if is_step_back { STEPS_BACK } else { 0 })..=frame {
            let image = self.input.frame(SourceFrame(frame))?.into();
            decoded.truncate(2 * STEPS_BACK);
            decoded.push_front((frame, image));
        }
        Ok(decoded[0].1.clone())
    }

    /// The same as the stages see it, with nothing on its border.
    pub(super) fn bare_frame(&self, frame: usize) -> Result<RgbImage> {
        let mut image = RgbImage::clone(&*self.frame(frame)?);
        black_out(std::slice::from_mut(&mut image), self.input.field());
        Ok(image)
    }

    /// The masks of the last job, with each label as `now` has that object.
    pub(super) fn followed_masks(
        &self,
        followed: Option<&Followed>,
        now: &PromptsFile,
        frame: usize,
    ) -> Result<Grid<u8>> {
        let size = self.input.scaling().working;
        let Some(followed) = followed.filter(|it| (it.stretch[0]..=it.stretch[1]).contains(&frame))
        else {
            return Ok(Grid::filled(size, 0));
        };
        let successors = followed.successors(now).into_iter();
        let labels: Vec<u8> =
            [0].into_iter().chain(successors.map(|it| it.map_or(0, |at| at as u8 + 1))).collect();
        let values = images::read_values(&self.masks_folder().join(format!("{frame:06}.png")))?;
        Ok(values
            .resized_nearest(size)
            .map(|&value| labels.get(usize::from(value)).copied().unwrap_or(0)))
    }

    /// The followed masks, and over them those of clicks that have not been followed yet. With
    /// `prepare` the frame is encoded even if it has none, so that the first is answered at once.
    pub(super) fn masks(&self, frame: usize, prepare: bool) -> Result<Grid<u8>> {
        let history = lock(&self.history);
        let (now, followed) = (history.read().unwrap_or_default(), self.followed());
        let targets = now.checked(&history.path, &self.input)?;
        let mut labels = self.followed_masks(followed.as_ref(), &now, frame)?;
        drop(history);

        let followed = followed.filter(|it| (it.stretch[0]..=it.stretch[1]).contains(&frame));
        let successors = followed.as_ref().map(|it| it.successors(&now)).unwrap_or_default();
        let (mut is_new, mut is_instrument) = ([false; 256], [false; 256]);
        for (index, entry) in now.objects.iter().enumerate() {
            let old = followed.iter().flat_map(|it| &it.prompts.objects).zip(&successors);
            let old = old.filter(|it| *it.1 == Some(index)).flat_map(|it| &it.0.prompts);
            let is_here = |prompt: &&Prompt| prompt.frame == Some(frame);
            is_new[index + 1] = !entry.prompts.iter().filter(is_here).eq(old.filter(is_here));
            is_instrument[index + 1] = kind_of(entry) == Kind::Instrument;
        }
        if prepare || is_new.contains(&true) {
            let picked = lock(&self.picker).masks(frame, &self.bare_frame(frame)?, &targets)?;
            for (label, &pick) in labels.values_mut().iter_mut().zip(picked.values()) {
                let [old, new] = [*label, pick].map(usize::from);
                if is_new[old] || is_new[new] && is_instrument[new] >= is_instrument[old] {
                    *label = pick;
                }
            }
        }
        Ok(labels)
    }

    /// Returns the object that is then selected.
    pub(super) fn edit(&self, edit: Edit) -> Result<Option<String>> {
        lock(&self.history).change(|prompts| {
            let before = prompts.clone();
            let click = if let Edit::Click { frame, point, exclude, .. } = edit {
                Some((frame, point, exclude))
            } else {
                None
            };
            // A later click, earlier in the video, must not move the stretch.
            if let Some(stretch) =
                self.stretch(prompts).filter(|_| self.input.duration_s() > WHOLE_S)
            {
                self.set_stretch(stretch).ok();
            }
            edit.apply(prompts, |index| {
                let Some((frame, point, exclude)) = click else { return Ok(Vec::new()) };
                let labels = self.followed_masks(self.followed().as_ref(), &before, frame)?;
                Ok(keeping_clicks(
                    &self.input,
                    &labels.map(|&it| usize::from(it) == index + 1),
                    point,
                    exclude,
                ))
            })
        })
    }
}
