//! A table of another detector's verdicts: `video`, `clip`, `error` and perhaps `class`.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use super::class::Class;
use super::labels::{LONGEST_VIDEO_S, Labels, video_name};
use super::score::Prediction;
use crate::media::table::Table;
use crate::media::{is_same_name, list};
use crate::{Error, Result};

pub(super) struct Predictions {
    /// By the video's place in the labels, the clip, and the class (`None` for any).
    verdicts: HashMap<(usize, usize, Option<Class>), bool>,
    /// Those that the table speaks of.
    pub classes: Vec<Class>,
    /// Whether a class is named only where it fires, and a clean clip has one row without one.
    lists_only_errors: bool,
}

impl Predictions {
    /// Labels that give no length get that of their predictions.
    pub(super) fn read(path: &Path, labels: &mut [Labels]) -> Result<Self> {
        let table = Table::read(path, &["video", "clip", "error", "class"])?;
        let (video, clip, error) =
            (table.require(&["video"])?, table.require(&["clip"])?, table.require(&["error"])?);
        let class = table.column(&["class"]);
        let (mut verdicts, mut strangers) = (HashMap::new(), BTreeSet::new());
        for row in table.rows() {
            let name = video_name(row.text(video))
                .ok_or_else(|| row.error(video, "is empty", "Name the video"))?;
            let Some(at) = labels.iter().position(|labels| is_same_name(&labels.video, name))
            else {
                strangers.insert(name);
                continue;
            };
            let clips = labels[at].clips.unwrap_or(LONGEST_VIDEO_S as usize);
            let Some(number) = row.whole(clip)?.filter(|&number| number < clips) else {
                let remedy = format!("Count from 0; {name} has {clips} clips");
                return Err(row.error(clip, "is not one of its clips", remedy));
            };
            let verdict = match row.text(error).to_lowercase().as_str() {
                "1" | "1.0" | "1,0" | "true" => Some(true),
                "0" | "0.0" | "0,0" | "false" => Some(false),
                "" => None,
                _ => return Err(row.error(error, "is neither 0 nor 1", "Write 1 for an error")),
            };
            let class =
                class.filter(|&class| !["", "binary"].contains(&row.text(class))).map(|class| {
                    Class::parse(row.text(class))
                        .map_err(|remedy| row.error(class, "is not a class", remedy))
                });
            let key = (at, number, class.transpose()?);
            if verdict.is_some_and(|verdict| verdicts.insert(key, verdict).is_some()) {
                return Err(row.error(
                    clip,
                    "has a verdict already",
                    "Keep one row per clip and class",
                ));
            }
        }
        if verdicts.is_empty() {
            let names = list(labels.iter().map(|labels| &labels.video));
            return Err(Error::bad_file(
                path,
                "it has no verdict on a labelled video",
                format!("Name one of {names}"),
            ));
        }
        if !strangers.is_empty() {
            let strangers = list(strangers);
            log::warn!(
                "{}: these videos have no labels, and are left out: {strangers}",
                path.display()
            );
        }

        for (at, labels) in
            labels.iter_mut().enumerate().filter(|(_, labels)| labels.clips.is_none())
        {
            let last = verdicts.keys().filter(|key| key.0 == at).map(|key| key.1).max();
            let unknown = || {
                let cause =
                    format!("{} has no predictions, and its length is unknown", labels.video);
                Error::bad_input(&labels.place, cause, "Add a duration column, in seconds")
            };
            labels.clips = Some(last.ok_or_else(unknown)? + 1);
            log::warn!(
                "{} has no duration, so it is taken to end with its last predicted clip",
                labels.video
            );
        }
        let named: BTreeSet<Class> = verdicts.keys().filter_map(|key| key.2).collect();
        let denials = || verdicts.iter().filter(|(_, fires)| !**fires).map(|(key, _)| key.2);
        let lists_only_errors =
            !named.is_empty() && denials().count() > 0 && denials().all(|class| class.is_none());
        let classes =
            if lists_only_errors { Class::ALL.to_vec() } else { named.into_iter().collect() };
        Ok(Self { verdicts, classes, lists_only_errors })
    }

    pub(super) fn of(&self, video: usize, clip: usize) -> Prediction {
        let verdict = |class| self.verdicts.get(&(video, clip, class)).copied();
        let has_a_class = self.classes.iter().any(|&class| verdict(Some(class)).is_some());
        let rest_is_clean = verdict(None) == Some(false) || self.lists_only_errors && has_a_class;
        let of_class =
            |&class: &Class| (class, verdict(Some(class)).or(rest_is_clean.then_some(false)));
        let mut prediction = Prediction::new(self.classes.iter().map(of_class).collect());
        prediction.binary = verdict(None).or(prediction.binary);
        prediction
    }
}
