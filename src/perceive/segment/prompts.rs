//! The prompts file: named objects, with clicks or boxes in the input's pixels.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::anchor::Clicks;
use crate::geometry::{Grid, Scaling, Size};
use crate::media::{Convention, Input, json};
use crate::scene::{Kind, Label};
use crate::{Error, Result};

/// Label maps hold one byte per pixel, and 0 is no object.
pub(super) const MOST_OBJECTS: usize = u8::MAX as usize;
/// The border is found with a margin, so a click this far into it may still be on the picture.
const BORDER_TOLERANCE: f32 = 12.0;

/// Other top-level keys, such as a comment, are ignored.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct PromptsFile {
    pub objects: Vec<Entry>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Entry {
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub class: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<Kind>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diameter_mm: Option<f32>,
    pub prompts: Vec<Prompt>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Prompt {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub frame: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seconds: Option<f64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub points: Vec<[f32; 2]>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub exclude: Vec<[f32; 2]>,
    #[serde(rename = "box", skip_serializing_if = "Option::is_none")]
    pub bounds: Option<[f32; 4]>,
}

/// One object to follow.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Target {
    pub name: String,
    pub class: String,
    pub kind: Kind,
    pub diameter_mm: Option<f32>,
    /// By frame of the whole input.
    pub(super) prompts: BTreeMap<usize, Clicks>,
}

pub(crate) fn legend(targets: &[Target]) -> Vec<Label> {
    let label = |(value, target): (u16, &Target)| Label {
        name: Some(target.name.clone()),
        class: target.class.clone(),
        kind: target.kind,
        value,
        diameter_mm: target.diameter_mm,
    };
    (1..).zip(targets).map(label).collect()
}

/// What prompts are checked against.
struct Video<'a> {
    scaling: Scaling,
    field: &'a Grid<bool>,
    times_s: &'a [f64],
    fps: f64,
}

/// A cause and its remedy.
type Fault = (String, &'static str);

/// Reads and checks the file.
pub(super) fn read(path: &Path, input: &Input) -> Result<Vec<Target>> {
    let mut file: PromptsFile = json::read(path)?;
    let Size { width, height } = input.size();
    let whole = [(Convention::Percent, 100.0), (Convention::Fractions, 1.0)]
        .into_iter()
        .find(|it| input.says(it.0));
    let mut places: Vec<&mut [f32; 2]> = file.places().collect();
    let is_huddled = places.iter().all(|it| it[0].max(it[1]) <= 100.0)
        && width.max(height) > 200
        && width.min(height) > 125
        && (places.len() > 2 || places.iter().any(|it| it[0].fract() != 0.0));
    if let Some((_, whole)) = whole {
        places.iter_mut().for_each(|it| {
            **it = [it[0] / whole * width as f32 - 0.5, it[1] / whole * height as f32 - 0.5]
        });
    }
    let targets = file.targets(&Video::of(input)).map_err(|(cause, remedy)| {
        let hint = "If they are per cents or fractions of the picture, add --read-as percent or \
             --read-as fractions";
        Error::bad_file(path, cause, if is_huddled && whole.is_none() { hint } else { remedy })
    })?;
    if is_huddled && whole.is_none() {
        input.monitor().warn(
            "all prompts lie within 100 pixels of the top left corner; if they are per cents, as \
             from Label Studio, add --read-as percent",
        );
    }
    Ok(targets)
}

impl PromptsFile {
    /// Every point and corner.
    fn places(&mut self) -> impl Iterator<Item = &mut [f32; 2]> {
        let prompts = self.objects.iter_mut().flat_map(|entry| &mut entry.prompts);
        prompts.flat_map(|Prompt { points, exclude, bounds, .. }| {
            points
                .iter_mut()
                .chain(exclude)
                .chain(bounds.iter_mut().flat_map(|it| it.as_chunks_mut().0))
        })
    }

    /// Checks it against the input, as a file that may still be empty. `path` is named in errors.
    pub(crate) fn checked(&self, path: &Path, input: &Input) -> Result<Vec<Target>> {
        if self.objects.is_empty() {
            return Ok(Vec::new());
        }
        self.targets(&Video::of(input))
            .map_err(|(cause, remedy)| Error::bad_file(path, cause, remedy))
    }

    /// The same with plain names, and one prompt for each object and frame. It has been checked.
    pub(crate) fn normalised(mut self, input: &Input) -> Self {
        for entry in &mut self.objects {
            entry.name = entry.name.trim().into();
            for prompt in std::mem::take(&mut entry.prompts) {
                let own = entry.prompt_in(prompt.frame(&Video::of(input)).unwrap_or_default());
                own.points.extend(prompt.points);
                own.exclude.extend(prompt.exclude);
                own.bounds = own.bounds.or(prompt.bounds);
            }
        }
        self
    }

    /// The file that gives these targets back.
    pub(crate) fn of(targets: &[Target], scaling: Scaling) -> Self {
        let place = |pixel: &[f32; 2]| scaling.to_input(*pixel);
        let prompt = |(&frame, clicks): (&usize, &Clicks)| Prompt {
            frame: Some(frame),
            seconds: None,
            points: clicks.inside.iter().map(place).collect(),
            exclude: clicks.outside.iter().map(place).collect(),
            bounds: clicks.bounds.map(|corners| bytemuck::cast(corners.each_ref().map(place))),
        };
        let entry = |target: &Target| Entry {
            name: target.name.clone(),
            class: Some(target.class.clone()),
            kind: Some(target.kind),
            diameter_mm: target.diameter_mm,
            prompts: target.prompts.iter().map(prompt).collect(),
        };
        Self { objects: targets.iter().map(entry).collect() }
    }

    fn targets(&self, video: &Video) -> Result<Vec<Target>, Fault> {
        if !(1..=MOST_OBJECTS).contains(&self.objects.len()) {
            let cause = format!("it has {} objects", self.objects.len());
            return Err((cause, "List from 1 to 255, or leave out --prompts to have them found"));
        }
        let mut targets: Vec<Target> = Vec::new();
        for (index, entry) in self.objects.iter().enumerate() {
            let name = entry.name.trim();
            if name.is_empty() {
                return Err((format!("objects[{index}] has an empty name"), "Name it"));
            }
            if targets.iter().any(|other| other.name.to_lowercase() == name.to_lowercase()) {
                let remedy = "Name them apart, or list all of one object's prompts together";
                return Err((format!("two objects are named {name:?}"), remedy));
            }
            let named = |(cause, remedy): Fault| (format!("object {name:?}: {cause}"), remedy);
            let class = entry.class.as_deref().map(str::trim).filter(|class| !class.is_empty());
            let class = class.unwrap_or(name);
            let kind = entry.kind.unwrap_or_else(|| Kind::from_name(class));
            targets.push(Target {
                name: name.to_owned(),
                class: class.to_owned(),
                kind,
                diameter_mm: entry.diameter_mm(kind).map_err(named)?,
                prompts: entry.clicks(video).map_err(named)?,
            });
        }
        let prompts = || self.objects.iter().flat_map(|entry| &entry.prompts);
        let points = prompts().flat_map(|prompt| prompt.points.iter().flatten());
        let mut numbers = points.chain(prompts().flat_map(|prompt| prompt.bounds.iter().flatten()));
        if numbers.clone().all(|&n| n <= 1.0) && numbers.any(|n| n.fract() != 0.0) {
            let cause = "every coordinate is between 0 and 1".to_owned();
            return Err((cause, "Give pixels, not fractions of the picture"));
        }
        Ok(targets)
    }
}

impl Entry {
    /// Its prompt in this frame, which is added if there is none. The prompts are in order.
    pub(crate) fn prompt_in(&mut self, frame: usize) -> &mut Prompt {
        let frame = Some(frame);
        let place =
            self.prompts.binary_search_by_key(&frame, |it| it.frame).unwrap_or_else(|place| {
                self.prompts.insert(place, Prompt { frame, ..Prompt::default() });
                place
            });
        &mut self.prompts[place]
    }

    fn diameter_mm(&self, kind: Kind) -> Result<Option<f32>, Fault> {
        match self.diameter_mm {
            Some(_) if kind != Kind::Instrument => Err((
                "it is tissue, which has no \"diameter_mm\"".into(),
                "Add \"kind\": \"instrument\", or remove the diameter",
            )),
            Some(mm) if !Label::DIAMETERS_MM.contains(&mm) => Err((
                format!("no shaft is {mm} mm wide"),
                "Give millimetres from 0.5 to 50, such as 5",
            )),
            given => Ok(given),
        }
    }

    fn clicks(&self, video: &Video) -> Result<BTreeMap<usize, Clicks>, Fault> {
        let mut by_frame: BTreeMap<usize, Clicks> = BTreeMap::new();
        for prompt in &self.prompts {
            let frame = prompt.frame(video)?;
            let clicks = by_frame.entry(frame).or_default();
            for &point in &prompt.points {
                clicks.inside.push(video.on_picture(point)?);
            }
            for &point in &prompt.exclude {
                clicks.outside.push(video.pixel(point)?);
            }
            if let Some(bounds) = prompt.bounds
                && clicks.bounds.replace(video.corners(bounds)?).is_some()
            {
                return Err((format!("frame {frame} has two boxes"), "Make them two objects"));
            }
        }
        let remedy = "Give at least one of \"points\" and \"box\"";
        if by_frame.is_empty() {
            return Err(("it has no prompts".into(), remedy));
        }
        for (frame, clicks) in &by_frame {
            if clicks.inside.is_empty() && clicks.bounds.is_none() {
                return Err((format!("nothing says where it is in frame {frame}"), remedy));
            }
            if clicks.inside.iter().any(|point| clicks.outside.contains(point)) {
                let cause = format!("in frame {frame} one pixel is both clicked and excluded");
                return Err((cause, "Remove one of the two"));
            }
        }
        Ok(by_frame)
    }
}

impl Prompt {
    fn frame(&self, video: &Video) -> Result<usize, Fault> {
        let last = video.times_s.len().saturating_sub(1);
        let end_s = video.times_s.last().unwrap_or(&0.0) + 1.0 / video.fps;
        match (self.frame, self.seconds) {
            (Some(frame), None) if frame <= last => Ok(frame),
            (Some(frame), None) => Err((
                format!("frame {frame} is not in the input, whose frames are 0 to {last}"),
                "Count frames from 0, from the start of the whole input",
            )),
            (None, Some(seconds)) if (0.0..=end_s).contains(&seconds) => {
                let gap = |frame: &usize| (video.times_s[*frame] - seconds).abs();
                Ok((0..=last).min_by(|a, b| gap(a).total_cmp(&gap(b))).unwrap_or(0))
            }
            (None, Some(seconds)) => Err((
                format!("{seconds} s is not in the input, which lasts {end_s:.2} s"),
                "Count seconds from the start of the whole input",
            )),
            _ => {
                Err(("a prompt needs \"frame\" or \"seconds\"".into(), "Give exactly one of them"))
            }
        }
    }
}

impl<'a> Video<'a> {
    fn of(input: &'a Input) -> Self {
        Self {
            scaling: input.scaling(),
            field: input.field(),
            times_s: input.times_s(),
            fps: input.fps(),
        }
    }

    /// An input pixel as a working pixel. The far edge, at the width or height, is let through.
    fn pixel(&self, [x, y]: [f32; 2]) -> Result<[f32; 2], Fault> {
        let Size { width, height } = self.scaling.input;
        if !(-0.5..=width as f32).contains(&x) || !(-0.5..=height as f32).contains(&y) {
            let cause = format!("the point [{x}, {y}] is outside the {width}x{height} picture");
            let is_swapped = self.scaling.input.pixel_at([y, x]).is_some();
            let remedy = if is_swapped {
                "It fits with x and y swapped: give [x, y], not [row, column]"
            } else {
                "Give [x, y] in the input's pixels, from the top left"
            };
            return Err((cause, remedy));
        }
        Ok(self.clamped([x, y]))
    }

    fn clamped(&self, at: [f32; 2]) -> [f32; 2] {
        let ([x, y], size) = (self.scaling.to_working(at), self.scaling.working);
        [x.clamp(0.0, size.width as f32 - 1.0), y.clamp(0.0, size.height as f32 - 1.0)]
    }

    fn on_picture(&self, point: [f32; 2]) -> Result<[f32; 2], Fault> {
        let [x, y] = self.pixel(point)?;
        let steps = [-BORDER_TOLERANCE, 0.0, BORDER_TOLERANCE];
        let mut near = steps.iter().flat_map(|dx| steps.map(|dy| [x + dx, y + dy]));
        if near.any(|at| self.field.nearest(at) == Some(true)) {
            return Ok([x, y]);
        }
        let cause =
            format!("the point [{}, {}] is on the scope's black border", point[0], point[1]);
        Err((cause, "Click inside the picture, counting pixels from the whole frame's top left"))
    }

    /// A box may overhang the picture, as one drawn around a shaft does.
    fn corners(&self, bounds: [f32; 4]) -> Result<[[f32; 2]; 2], Fault> {
        let [start, end] =
            [[bounds[0], bounds[1]], [bounds[2], bounds[3]]].map(|at| self.clamped(at));
        if start[0] < end[0] && start[1] < end[1] {
            return Ok([start, end]);
        }
        let cause =
            format!("the box {bounds:?} holds nothing of the {} picture", self.scaling.input);
        Err((cause, "Give [x0, y0, x1, y1]: its top left corner, then its bottom right"))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    const SCALING: Scaling = Scaling { input: Size::new(400, 200), working: Size::new(200, 100) };

    fn targets(file: Value) -> Result<Vec<Target>, Fault> {
        let field = Grid::from_fn(SCALING.working, |x, _| x >= 40);
        let video = Video { scaling: SCALING, field: &field, times_s: &[0.0, 0.1, 0.4], fps: 5.0 };
        serde_json::from_value::<PromptsFile>(file).unwrap().targets(&video)
    }

    #[test]
    fn prompts_on_one_frame_merge_and_survive_being_saved() {
        let found =
            targets(json!({"objects": [{"name": "left grasper", "diameter_mm": 10, "prompts": [
            {"seconds": 0.3, "points": [[200.5, 100.5]]},
            {"frame": 2, "exclude": [[0.5, 0.5]], "box": [100.5, -20, 500, 50.5]}]}]}))
            .unwrap();
        assert_eq!((found[0].class.as_str(), found[0].kind), ("left grasper", Kind::Instrument));
        assert_eq!(legend(&found)[0].diameter_mm, Some(10.0));
        let bounds = Some([[50.0, 0.0], [199.0, 25.0]]);
        let clicks = Clicks { inside: vec![[100.0, 50.0]], outside: vec![[0.0, 0.0]], bounds };
        assert_eq!(found[0].prompts, [(2, clicks)].into());
        assert_eq!(targets(json!(PromptsFile::of(&found, SCALING))).unwrap(), found);
    }

    #[test]
    fn each_mistake_is_named() {
        let cases = [
            (json!({"frame": 3, "points": [[200, 9]]}), "frames are 0 to 2"),
            (json!({"seconds": 0.7, "points": [[200, 9]]}), "lasts 0.60 s"),
            (json!({"points": [[200, 9]]}), "\"frame\" or \"seconds\""),
            (json!({"frame": 0, "points": [[9, 300]]}), "outside the 400x200"),
            (json!({"frame": 0, "points": [[9, 9]]}), "black border"),
            (json!({"frame": 0, "exclude": [[200, 9]]}), "nothing says where"),
            (json!({"frame": 0, "box": [200, 90, 50, 30]}), "holds nothing"),
            (json!({"frame": 0, "box": [0.1, 0.1, 0.9, 0.9]}), "between 0 and 1"),
            (json!({"frame": 0, "points": [[200, 9]], "exclude": [[200, 9]]}), "both clicked"),
        ];
        for (prompt, words) in cases {
            let (cause, _) =
                targets(json!({"objects": [{"name": "a", "prompts": [prompt]}]})).unwrap_err();
            assert!(cause.contains(words), "{cause}");
        }
        let named = |name| json!({"name": name, "prompts": [{"frame": 0, "points": [[200, 9]]}]});
        let (cause, _) = targets(json!({"objects": [named("Fat"), named("fat ")]})).unwrap_err();
        assert!(cause.contains("two objects"), "{cause}");
        for (name, mm, words) in [("fat", 5.0, "it is tissue"), ("hook", 0.005, "0.005 mm")] {
            let mut object = named(name);
            object["diameter_mm"] = json!(mm);
            let (cause, _) = targets(json!({"objects": [object]})).unwrap_err();
            assert!(cause.contains(words), "{cause}");
        }
    }
}
