//! What the 4D tools measure in a stretch of video, as sentences for a model.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::run::digest;
use crate::geometry::{Span, Timestep};
use crate::media::Input;
use crate::scene::{Kind, Object, Scene};
use crate::tools::{Near, Toolbox};
use crate::{Error, Result};

/// Less than this is within what flickering depth does to a resting patch.
const NOTABLE_STRETCH: f32 = 1.05;
/// A long video's findings must not crowd out the question.
const MOST_SPANS: usize = 8;

pub(super) const NOTE: &str = "+scene: the model was also given measurements from the 4D \
    reconstruction, which the paper's method does not have.";

/// What a video's scene is called in a folder of scenes, as `batch` names them.
pub(super) fn name_of(video: &Path) -> String {
    let name = if video.is_dir() { video.file_name() } else { video.file_stem() };
    name.unwrap_or_default().to_string_lossy().into_owned()
}

/// The scene of one of so many `videos`: `scenes` itself if that is a scene, else `name` in it.
pub(super) fn locate(scenes: &Path, name: &str, videos: usize) -> Result<PathBuf> {
    let layout = "Give --scene a folder with one scene per video, each named like its video";
    if Scene::is_at(scenes) {
        let cause = format!("this is one scene, but there are {videos} videos");
        return if videos > 1 {
            Err(Error::bad_file(scenes, cause, layout))
        } else {
            Ok(scenes.into())
        };
    }
    let scene = scenes.join(name);
    if Scene::is_at(&scene) {
        Ok(scene)
    } else {
        Err(Error::bad_file(&scene, "no such scene", layout))
    }
}

/// Changes if the scene, or any in this folder of scenes, is made again differently.
pub(super) fn fingerprint(scenes: &Path) -> Result<String> {
    if Scene::is_at(scenes) {
        return Ok(digest(serde_json::json!(Scene::open(scenes)?.manifest()).to_string()));
    }
    let entries = std::fs::read_dir(scenes).map_err(|error| Error::reading(scenes, error))?;
    let mut paths: Vec<PathBuf> = entries.flatten().map(|entry| entry.path()).collect();
    paths.retain(|path| Scene::is_at(path) && path.extension().is_none_or(|end| end != "partial"));
    paths.sort();
    Ok(digest(paths.iter().map(|path| fingerprint(path)).collect::<Result<String>>()?))
}

pub(super) struct Evidence {
    toolbox: Toolbox,
}

impl Evidence {
    pub(super) fn open(path: &Path, video: &Input) -> Result<Self> {
        let scene = Scene::open(path)?;
        let last_s = scene.time_s(Timestep(scene.timesteps().saturating_sub(1)));
        if scene.size() != video.size() || last_s > video.duration_s() {
            let cause = format!(
                "it is of a {} video of at least {last_s:.1} s, but {} is {} and {:.1} s",
                scene.size(),
                video.path().display(),
                video.size(),
                video.duration_s()
            );
            return Err(Error::bad_file(path, cause, "Name the scene made from that video"));
        }
        Ok(Self { toolbox: Toolbox::new(Arc::new(scene)) })
    }

    /// Never empty: that nothing was found, or that nothing could be measured, is said too.
    pub(super) fn between(&self, [start_s, end_s]: [f64; 2]) -> Result<Vec<String>> {
        let scene = self.toolbox.scene();
        let timesteps = scene.spans().into_iter().flat_map(Span::timesteps);
        let covered =
            Span::runs(timesteps.filter(|&at| (start_s..=end_s).contains(&scene.time_s(at))));
        let (Some(first), Some(last)) = (covered.first(), covered.last()) else {
            return Ok(vec!["Nothing was measured in this part of the video.".to_owned()]);
        };
        let range = Span { first: first.first, last: last.last };
        let of_kind = |kind| scene.objects().iter().filter(move |object| object.kind == kind);
        let instruments: Vec<&Object> = of_kind(Kind::Instrument).collect();

        let mut findings = vec![format!("The measurements cover {}.", self.times(&covered))];
        for (index, instrument) in instruments.iter().enumerate() {
            findings.extend(self.out_of_view(instrument, range, &covered)?);
            for other in &instruments[index + 1..] {
                let clashes = self.toolbox.contacts(instrument.id, other.id, Some(range))?.ranges;
                if !clashes.is_empty() {
                    let (a, b, when) = (&instrument.name, &other.name, self.times(&clashes));
                    findings.push(format!("The instruments {a} and {b} touch each other {when}."));
                }
            }
            for tissue in of_kind(Kind::Tissue) {
                findings.extend(self.grips(instrument, tissue, range)?);
            }
        }
        if findings.len() == 1 {
            findings.push("No instrument was found to leave the view or to touch anything.".into());
        }
        Ok(findings)
    }

    fn out_of_view(
        &self,
        instrument: &Object,
        range: Span,
        covered: &[Span],
    ) -> Result<Option<String>> {
        let tips = self.toolbox.tip(instrument.id, Some(range))?;
        // An instrument that is never seen here may simply not be in use.
        if tips.positions.iter().all(Option::is_none) {
            return Ok(None);
        }
        let unseen = range.timesteps().zip(&tips.positions).filter(|(_, tip)| tip.is_none());
        let is_covered = |at: &Timestep| covered.iter().any(|span| span.contains(*at));
        let gone = Span::runs(unseen.map(|(at, _)| at).filter(is_covered));
        let name = &instrument.name;
        Ok((!gone.is_empty()).then(|| format!("The {name} is out of view {}.", self.times(&gone))))
    }

    fn grips(&self, instrument: &Object, tissue: &Object, range: Span) -> Result<Vec<String>> {
        let events = self.toolbox.events(instrument.id, tissue.id, Some(range))?.events;
        let grips: Vec<Span> = events.iter().map(|event| event.timesteps).collect();
        let (tool, organ) = (&instrument.name, &tissue.name);
        let count = match grips.len() {
            0 => return Ok(Vec::new()),
            1 => "once".to_owned(),
            count => format!("{count} separate times"),
        };
        let mut findings =
            vec![format!("The {tool} touches the {organ} {count}: {}.", self.times(&grips))];
        let mut peak = (Timestep(0), NOTABLE_STRETCH);
        for &grip in &grips {
            let near = Some(Near::Object(instrument.id.into()));
            let strain = self.toolbox.deformation(tissue.id, near, Some(grip))?;
            let higher = |a: (Timestep, f32), b: (Timestep, f32)| if b.1 > a.1 { b } else { a };
            peak = strain.scope.known(&strain.stretch).fold(peak, higher);
        }
        if peak.1 > NOTABLE_STRETCH {
            let (percent, time_s) = (100.0 * (peak.1 - 1.0), self.toolbox.scene().time_s(peak.0));
            findings.push(format!(
                "The {organ} next to the {tool} is stretched by up to {percent:.0} %, at \
                 {time_s:.1} s."
            ));
        }
        Ok(findings)
    }

    fn times(&self, spans: &[Span]) -> String {
        let time_s = |timestep| self.toolbox.scene().time_s(timestep);
        let span =
            |span: &Span| format!("from {:.1} to {:.1} s", time_s(span.first), time_s(span.last));
        let mut listed: Vec<String> = spans.iter().take(MOST_SPANS).map(span).collect();
        if spans.len() > MOST_SPANS {
            listed.push(format!("and {} times more", spans.len() - MOST_SPANS));
        }
        listed.join(", ")
    }
}
