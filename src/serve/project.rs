//! One entry of the catalog, open: a video with what has been made of it, or a scene alone.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use serde_json::{Value, json};

use super::App;
use super::catalog::WHOLE;
use super::edit::kind_of;
use super::followed::Followed;
use super::scene::ShownScene;
use super::video::Video;
use crate::media::images;
use crate::monitor::lock;
use crate::scene::Scene;
use crate::{Error, Result, draw};

const JPEG_QUALITY: u8 = 88;

/// Changes when a file is replaced.
type Stamp = Option<(u64, SystemTime)>;

fn stamp(path: &Path) -> Stamp {
    path.metadata().and_then(|it| Ok((it.len(), it.modified()?))).ok()
}

pub(super) struct Project {
    pub name: String,
    pub scene_folder: PathBuf,
    path: (PathBuf, Stamp),
    video: Option<Video>,
    scene: Mutex<Option<(Stamp, Arc<ShownScene>)>>,
}

impl Project {
    pub(super) fn open(name: &str, app: &App) -> Result<Self> {
        let found = app.catalog.find(name)?;
        let path = (found.input.clone(), stamp(&found.input));
        let video = (!Scene::is_at(&found.input)).then(|| Video::open(&found, app)).transpose()?;
        let scene_folder = video.as_ref().map_or(found.input, |video| video.work.join("scene"));
        let project =
            Self { name: name.into(), scene_folder, path, video, scene: Mutex::default() };
        project.confine(app, WHOLE).map(|()| project)
    }

    /// Refuses it if its prompts or its work lead out of the folder.
    pub(super) fn confine(&self, app: &App, depth: usize) -> Result<()> {
        let Some(video) = &self.video else { return Ok(()) };
        let own = [(&video.prompts, 0), (&video.work, depth)];
        own.into_iter().try_for_each(|(path, depth)| app.catalog.confine(path, depth))
    }

    pub(super) fn is_unchanged(&self) -> bool {
        stamp(&self.path.0) == self.path.1
    }

    pub(super) fn video(&self) -> Result<&Video> {
        let no_video = || {
            Error::bad_input(
                &self.name,
                "a scene cannot be edited",
                "Open the video that it was made from",
            )
        };
        self.video.as_ref().ok_or_else(no_video)
    }

    fn scene_stamp(&self) -> Stamp {
        stamp(&self.scene_folder.join("scene.json"))
    }

    pub(super) fn scene(&self) -> Result<Arc<ShownScene>> {
        let (mut kept, now) = (lock(&self.scene), self.scene_stamp());
        if let Some((_, scene)) = kept.as_ref().filter(|it| it.0 == now) {
            return Ok(scene.clone());
        }
        Ok(kept
            .insert((now, ShownScene::open(&self.scene_folder, self.video.is_some())?.into()))
            .1
            .clone())
    }

    /// What never changes: the picture's size, and each frame's time from frame `first` on.
    pub(super) fn outline(&self) -> Result<Value> {
        let outline = |size, first: usize, times: &[f64]| {
            json!({
                "size": size, "first": first, "times": times, "is_video": self.video.is_some(),
            })
        };
        Ok(match &self.video {
            Some(Video { input, .. }) => outline(input.size(), 0, input.times_s()),
            None => {
                let shown = self.scene()?;
                outline(
                    shown.scene().size(),
                    shown.first_frame(),
                    &shown.scene().manifest().times_s,
                )
            }
        })
    }

    /// A JPEG and its frame. If `quick`, that may be another one nearby.
    pub(super) fn picture(&self, frame: usize, quick: bool) -> Result<(usize, Vec<u8>)> {
        let Some(video) = &self.video else { return Ok((frame, self.scene()?.picture(frame)?)) };
        let frame = if quick { video.input.quick_frame_near(frame) } else { frame };
        Ok((frame, images::encode_jpeg(&*video.frame(frame)?, JPEG_QUALITY)?))
    }

    /// All that an edit, a job or another tab can change.
    pub(super) fn state(&self, app: &App) -> Value {
        let answers = lock(&self.scene).as_ref().map_or(0, |it| it.1.answer_count());
        let version = self.scene_stamp().map(|stamp| format!("{stamp:?}"));
        // Before the files are read, so that a job that is done has its result among them.
        let job = app.jobs.shown(&self.name);
        let mut state = json!({"job": job, "answers": answers, "objects": [], "warnings": []});
        let Some(video) = &self.video else {
            state["scene"] = json!({"version": version, "is_current": true});
            return state;
        };
        let history = lock(&video.history);
        let (prompts, fault) = history
            .read()
            .map_or_else(|it| (Default::default(), Some(it.to_string())), |it| (it, None));
        let (stretch, followed) = (video.stretch(&prompts), video.followed());
        let successors = followed.as_ref().map(|it| it.successors(&prompts)).unwrap_or_default();
        let object = |(index, entry): (usize, &crate::perceive::segment::Entry)| {
            let presence = followed.iter().flat_map(|it| &it.presence).zip(&successors);
            let own = presence.filter(|it| *it.1 == Some(index)).map(|it| it.0);
            json!({
                "name": entry.name,
                "class": entry.class,
                "kind": kind_of(entry),
                "diameter_mm": entry.diameter_mm,
                "colour": draw::colour(index),
                "prompts": entry.prompts,
                "present": own.clone().flat_map(|it| &it.present).collect::<Vec<_>>(),
                "doubtful": own.flat_map(|it| &it.doubtful).collect::<Vec<_>>(),
            })
        };
        state["objects"] = prompts.objects.iter().enumerate().map(object).collect();
        state["followed"] = json!(followed.as_ref().map(|it| json!({
            "version": format!("{:?}", stamp(&video.masks_folder())),
            "is_current": stretch.is_some_and(|now| it.has_masks_of(&prompts, now)),
        })));
        state["scene"] = json!(
            Followed::read(&self.scene_folder, &video.fingerprint)
                .filter(|_| version.is_some())
                .map(|it| json!({
                    "version": format!("{:?}", self.scene_stamp()),
                    "is_current": it.prompts == prompts && Some(it.stretch) == stretch,
                }))
        );
        let mut warnings = video.input.monitor().warnings();
        warnings.extend(followed.into_iter().flat_map(|it| it.warnings));
        state["warnings"] =
            warnings.into_iter().collect::<std::collections::BTreeSet<_>>().into_iter().collect();
        (state["stretch"], state["fault"], state["can_step"]) =
            (json!(stretch), json!(fault), json!(history.can_step()));
        state["file"] = json!(history.path.exists().then(|| app.catalog.name_of(&history.path)));
        state
    }
}
