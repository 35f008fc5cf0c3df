//! One window's search: follows the known objects, and adds prompts for whatever they leave out.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::super::anchor::Clicks;
use crate::perceive::segment::tuning::search::*;

use super::super::competing::Followed;
use super::super::frame_buffer::FrameBuffer;
use super::super::patch::{self, Field, Patch};
use super::super::prompted::{follow_targets, glimpse};
use super::super::prompts::{MOST_OBJECTS, Target};
use super::cues::Cues;
use super::finder::{Detection, Finder};

use super::super::sorting;
use super::probe::{Region, regions};
use super::tissue::divide;
use crate::Result;
use crate::geometry::{Grid, Pixel};
use crate::monitor::progress;
use crate::scene::Kind;

fn explains(object: &Followed, detection: &Detection) -> bool {
    patch::share_in(&detection.patch, &patch::of(&object.trail[&detection.frame])) >= MOSTLY
}

/// The object among `glimpses` that `patch` shows.
fn recognise(glimpses: &[(usize, Patch)], patch: &Patch) -> Option<usize> {
    let scored = glimpses.iter().map(|(index, seen)| (patch::likeness(seen, patch), *index));
    let best = scored.max_by(|a, b| a.0.total_cmp(&b.0));
    best.filter(|(likeness, _)| *likeness >= RECOGNISED).map(|(_, index)| index)
}

pub(super) struct Search<'a, 'r> {
    buffer: &'a mut FrameBuffer<'r>,
    targets: &'a mut Vec<Target>,
    before: Option<&'a Grid<u8>>,
    field: Field,
    /// What is scenery in each key frame.
    scenery: BTreeMap<usize, Patch>,
    /// The objects followed in this window, by their place in `targets`.
    followed: BTreeMap<usize, Followed>,
}

impl<'a, 'r> Search<'a, 'r> {
    /// Extends `targets`, and returns those in the window. `before` labels its first frame.
    pub(super) fn run(
        buffer: &'a mut FrameBuffer<'r>,
        finder: &mut Finder,
        targets: &'a mut Vec<Target>,
        before: Option<&'a Grid<u8>>,
        wants_tissue: bool,
    ) -> Result<Vec<Followed>> {
        let field = Field::new(&buffer.clip.field, buffer.sam.view);
        let seen_in = |&key: &usize| {
            (
                key,
                finder.scenery.seen_in(&buffer.clip.images[key - buffer.first()], buffer.sam.view),
            )
        };
        let scenery = buffer.keys.iter().map(seen_in).collect();
        let mut search =
            Self { buffer, targets, before, field, scenery, followed: BTreeMap::new() };
        let keys = &search.buffer.keys;
        let skipped = (SEARCH_EVERY / 2).min(keys.len() / 2);
        let frames: Vec<usize> = keys.iter().copied().skip(skipped).step_by(SEARCH_EVERY).collect();

        let bar = progress("finding objects", frames.len());
        let (mut probed, mut judged, mut seen) = (Vec::new(), Vec::new(), Vec::new());
        for frame in bar.wrap_iter(frames.into_iter()) {
            if wants_tissue {
                probed.push((frame, regions(search.buffer, frame, &search.field.inside)?));
            }
            let (cues, detections) = finder.search(search.buffer, frame, &search.field)?;
            judged.push((frame, cues));
            // Two instruments that meet end to end pass for one shaft across the picture.
            for detection in detections {
                let port =
                    sorting::port([detection.patch.clone()], &search.field).unwrap_or_default();
                let other = sorting::strangers(&detection.patch, port, &search.field);
                let parts = [patch::without(&detection.patch, &other), other]
                    .into_iter()
                    .filter(|it| patch::count(it) > 0);
                seen.extend(parts.map(|patch| Detection {
                    patch,
                    scores: detection.scores.clone(),
                    ..detection
                }));
            }
        }
        let is_shown =
            |&index: &usize| before.is_some_and(|it| it.values().contains(&(index as u8 + 1)));
        search.follow(&(0..search.targets.len()).filter(is_shown).collect::<Vec<_>>())?;
        search.add_instruments(&seen, &judged)?;
        search.return_working_ends();
        search.add_tissue(&probed)?;
        Ok(search.followed.into_values().collect())
    }

    fn follow(&mut self, indices: &[usize]) -> Result<()> {
        let mut objects = follow_targets(self.buffer, self.targets, indices, self.before)?;
        objects.iter_mut().filter(|it| it.kind == Kind::Instrument).for_each(|it| self.tidy(it));
        self.followed.extend(indices.iter().copied().zip(objects));
        Ok(())
    }

    /// Takes the bench, and instruments from other ports, out of an instrument's masks.
    fn tidy(&self, object: &mut Followed) {
        for (frame, scenery) in &self.scenery {
            let Some(scores) = object.trail.get_mut(frame) else { continue };
            let mask = patch::of(scores);
            sorting::erase(
                scores,
                if patch::share_in(&mask, scenery) > MOSTLY { &mask } else { scenery },
            );
        }
        let port = self.port(object);
        sorting::erase_strangers(&mut object.trail, port, &self.field);
    }

    /// Where the window before had it come from, or else its prompts.
    fn port(&self, object: &Followed) -> Pixel {
        let view = self.buffer.sam.view;
        let before = self.before.map(|it| patch::of(&view.scores_of(it, object.label)));
        let target = &self.targets[usize::from(object.label) - 1];
        // A speck shows no shaft, but the clicks still say on which side it was.
        let clicks = target.prompts.values().flat_map(|it| &it.inside);
        let side: Pixel = clicks
            .map(|&at| Pixel::from(view.to_cell(at)).add_scalar(view.cells().width as f32 / -2.0))
            .sum();
        let found = sorting::port(before, &self.field)
            .or_else(|| sorting::clicked_port(&object.trail, target, view, &self.field));
        found.or(side.try_normalize(0.0)).unwrap_or_default()
    }

    fn return_working_ends(&mut self) {
        let indices: Vec<usize> = self.of_kind(Kind::Instrument).map(|it| it.0).collect();
        let pairs = indices
            .iter()
            .flat_map(|a| indices.iter().map(move |b| (a, b)))
            .filter(|(a, b)| a != b);
        for ((own, other), key) in
            pairs.flat_map(|pair| self.buffer.keys.iter().map(move |key| (pair, key)))
        {
            let other = patch::of(&self.followed[other].trail[key]);
            if let Some(scores) = self.followed.get_mut(own).and_then(|it| it.trail.get_mut(key)) {
                sorting::erase(scores, &sorting::borrowed(&patch::of(scores), &other, &self.field));
            }
        }
    }

    fn of_kind(&self, kind: Kind) -> impl Iterator<Item = (usize, &Followed)> {
        self.followed.iter().filter(move |(_, o)| o.kind == kind).map(|(&index, o)| (index, o))
    }

    fn add_instruments(&mut self, seen: &[Detection], judged: &[(usize, Cues)]) -> Result<()> {
        // Where two instruments touch, an outline may take in part of the other; so those come last.
        let touches = |own: &Detection| {
            let around = patch::grown(&own.patch, 2);
            seen.iter()
                .filter(|it| it.frame == own.frame && patch::share_in(&it.patch, &around) > 0.0)
                .count()
                > 1
        };
        let mut seen: Vec<_> = seen.iter().map(|it| (touches(it), it)).collect();
        seen.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.evidence.total_cmp(&a.1.evidence)));
        let mut refuted: Vec<Followed> = Vec::new();
        for (_, detection) in seen {
            if self
                .of_kind(Kind::Instrument)
                .map(|it| it.1)
                .chain(&refuted)
                .any(|it| explains(it, detection))
            {
                continue;
            }
            let room = self.of_kind(Kind::Instrument).count() < MOST_INSTRUMENTS;
            let (mut known, count) = (self.owner(detection), self.targets.len());
            if known.is_none() && room {
                let away = self.glimpses(Kind::Instrument, detection.frame)?;
                known =
                    recognise(&away, &detection.patch).or_else(|| self.create(Kind::Instrument));
            }
            let Some(index) = known else { continue };
            let is_new = self.targets[index].prompts.is_empty();
            self.correct(index, detection.frame, &detection.patch)?;
            if is_new && (!self.holds_up(index, judged) || self.is_double(index)) {
                refuted.extend(self.withdraw(index, count));
            } else if is_new && let Some((bearer, body)) = self.bearer_of(index, detection) {
                self.withdraw(index, count);
                self.correct(bearer, detection.frame, &patch::either(&body, &detection.patch))?;
            }
        }
        Ok(())
    }

    /// Takes back a new instrument. There were `count` targets before it.
    fn withdraw(&mut self, index: usize, count: usize) -> Option<Followed> {
        self.targets[index].prompts.clear();
        self.targets.truncate(count);
        self.followed.remove(&index)
    }

    /// Prompts an instrument in one more frame, and follows it again.
    fn correct(&mut self, index: usize, frame: usize, wanted: &Patch) -> Result<()> {
        let prompts = &self.targets[index].prompts;
        let window = self.buffer.first()..self.buffer.first() + self.buffer.clip.frames();
        if prompts.range(window).count() >= MOST_PROMPTS || prompts.contains_key(&frame) {
            // It may be one that is coming back, and is not being followed yet.
            return if self.followed.contains_key(&index) { Ok(()) } else { self.follow(&[index]) };
        }
        self.prompt(index, frame, wanted)?;
        self.follow(&[index])
    }

    /// Where the objects that are not being followed would be in this frame, if they are back.
    fn glimpses(&mut self, kind: Kind, frame: usize) -> Result<Vec<(usize, Patch)>> {
        let is_away = |index: &usize| {
            self.targets[*index].kind == kind
                && !self.followed.contains_key(index)
                && !self.targets[*index].prompts.is_empty()
        };
        let mut away: Vec<usize> = (0..self.targets.len()).filter(is_away).collect();
        away.sort_by_key(|&index| Reverse(self.targets[index].prompts.keys().last().copied()));
        let look =
            |index| Ok((index, patch::of(&glimpse(self.buffer, self.targets, index, frame)?)));
        away.into_iter().take(RECALLED).map(look).collect()
    }

    /// Whether what was followed looks like an instrument over the window, as a fold that passed
    /// for one in a single frame does not.
    fn holds_up(&self, index: usize, judged: &[(usize, Cues)]) -> bool {
        let verdict = |(frame, cues): &(usize, Cues)| {
            let mask =
                patch::both(&patch::of(&self.followed[&index].trail[frame]), &self.field.inside);
            (patch::count(&mask) > 0)
                .then(|| cues.verdict(&mask, &self.field).clamp(-SUREST, SUREST))
        };
        // Each frame that was searched was another chance to be fooled.
        judged.iter().filter_map(verdict).sum::<f32>() > (judged.len() as f32).ln()
    }

    /// Whether SAM 2 mostly takes it to be a part of an instrument that is followed already.
    fn is_double(&self, index: usize) -> bool {
        let is_covered = |key: &usize| {
            let mask = patch::of(&self.followed[&index].trail[key]);
            let mut others = self.of_kind(Kind::Instrument).filter(|it| it.0 != index);
            (patch::count(&mask) > 0).then(|| {
                others.any(|it| patch::share_in(&mask, &patch::of(&it.1.trail[key])) >= MOSTLY)
            })
        };
        let votes: Vec<bool> = self.buffer.keys.iter().filter_map(is_covered).collect();
        2 * votes.iter().filter(|&&it| it).count() > votes.len()
    }

    /// The instrument that `index` is only a part of, and its mask in the detection's frame. An open
    /// jaw whose hinge is out of view looks like a shaft, but at other times hangs on the real one.
    fn bearer_of(&self, index: usize, detection: &Detection) -> Option<(usize, Patch)> {
        let trail = &self.followed.get(&index)?.trail;
        let parts = self.buffer.keys.iter().map(|key| (key, patch::of(&trail[key])));
        let parts: Vec<_> = parts.filter(|(_, part)| patch::count(part) > 0).collect();
        let bears = |object: &Followed| {
            let hangs = |(key, part): &(&usize, Patch)| {
                let body = patch::of(&object.trail[*key]);
                // Where SAM 2 has jumped onto the other instrument, nothing is learnt.
                (patch::share_in(part, &body) < 0.5).then(|| self.field.hangs_on(part, &body))
            };
            let votes: Vec<bool> = parts.iter().filter_map(hangs).collect();
            2 * votes.iter().filter(|&&hangs| hangs).count() > votes.len()
        };
        let [x, y] = self.field.entry(&detection.patch)?;
        let placed = |(other, object): (usize, &Followed)| {
            let body = patch::of(&object.trail[&detection.frame]);
            let entry = self.field.entry(&body)?;
            Some(((entry[0] - x).hypot(entry[1] - y), other, body))
        };
        let port = self.port(self.followed.get(&index)?);
        let is_bearer = |it: &Followed| bears(it) && !sorting::are_opposite(port, self.port(it));
        let bearers = self.of_kind(Kind::Instrument).filter(|it| is_bearer(it.1));
        let nearest = bearers.filter_map(placed).min_by(|a, b| a.0.total_cmp(&b.0));
        nearest.map(|(_, other, body)| (other, body))
    }

    /// The instrument that SAM 2 has lost here, in part or altogether.
    fn owner(&self, detection: &Detection) -> Option<usize> {
        let reach = SAME_PORT * self.buffer.sam.view.cells().width as f32;
        let entry = self.field.entry(&detection.patch)?;
        let gap = |(index, object): (usize, &Followed)| {
            let mask = patch::of(&object.trail[&detection.frame]);
            if patch::count(&mask) > 0 {
                let (a, b) = (&mask, &detection.patch);
                return (patch::share_in(a, b).max(patch::share_in(b, a)) > 0.3)
                    .then_some((0.0, index));
            }
            let places = object.trail.iter().filter_map(|(frame, scores)| {
                Some((frame.abs_diff(detection.frame), self.field.entry(&patch::of(scores))?))
            });
            let (_, [x, y]) = places.min_by_key(|(frames, _)| *frames)?;
            Some(((x - entry[0]).hypot(y - entry[1]), index)).filter(|(gap, _)| *gap < reach)
        };
        let port = sorting::port([detection.patch.clone()], &self.field).unwrap_or_default();
        let alike = self
            .of_kind(Kind::Instrument)
            .filter(|it| !sorting::are_opposite(port, self.port(it.1)));
        let nearest = alike.filter_map(gap);
        nearest.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, index)| index)
    }

    fn add_tissue(&mut self, probed: &[(usize, Vec<Region>)]) -> Result<()> {
        let present = self.of_kind(Kind::Tissue).count();
        let divided = probed.iter().map(|(frame, regions)| {
            let masks = self.followed.values().map(|object| patch::of(&object.trail[frame]));
            let nothing = Grid::filled(self.field.inside.size(), false);
            let taken = masks.fold(nothing, |taken, mask| patch::either(&taken, &mask));
            let least = LEAST_TISSUE[usize::from(present > 0)];
            (*frame, divide(regions, &taken, &self.field, least))
        });
        let Some((frame, best)) = divided.max_by(|a, b| a.1.worth.total_cmp(&b.1.worth)) else {
            return Ok(());
        };
        let patches = &best.patches[..best.patches.len().min(MOST_TISSUES.saturating_sub(present))];
        if patches.is_empty() {
            return Ok(());
        }
        let (mut away, mut added) = (self.glimpses(Kind::Tissue, frame)?, Vec::new());
        for patch in patches {
            if let Some(index) = recognise(&away, patch).or_else(|| self.create(Kind::Tissue)) {
                away.retain(|(other, _)| *other != index);
                self.prompt(index, frame, patch)?;
                added.push(index);
            }
        }
        // All are prompted before any is followed, so that each keeps off the others' clicks.
        self.follow(&added)
    }

    /// A new object with a neutral name, unless the label maps are full.
    fn create(&mut self, kind: Kind) -> Option<usize> {
        let is_free = |target: &Target| target.kind == kind && target.prompts.is_empty();
        if let Some(free) = self.targets.iter().position(is_free) {
            return Some(free);
        }
        // The last quarter of the labels is kept for instruments.
        let (class, limit) = match kind {
            Kind::Instrument => ("instrument", MOST_OBJECTS),
            _ => ("tissue", MOST_OBJECTS * 3 / 4),
        };
        if self.targets.len() >= limit {
            self.buffer.sam.context.monitor.warn(format!(
                "no further {class} is added after {limit} objects; give prompts, or split the \
                 video with --start and --end"
            ));
            return None;
        }
        let number = 1 + self.targets.iter().filter(|target| target.kind == kind).count();
        let name = format!("{class} {number}");
        self.targets.push(Target {
            name,
            class: class.into(),
            kind,
            diameter_mm: None,
            prompts: BTreeMap::new(),
        });
        Some(self.targets.len() - 1)
    }

    /// Gives an object the clicks from which SAM 2 draws the mask most like `wanted`.
    fn prompt(&mut self, index: usize, frame: usize, wanted: &Patch) -> Result<()> {
        let mut best = (f32::NEG_INFINITY, Clicks::default());
        for (count, boxed) in [(1, false), (3, false), (5, false), (3, true)] {
            let clicks = Clicks::around(wanted, count, boxed, self.buffer.sam.view);
            let drawn = patch::of(&self.buffer.choose(frame, &clicks, &[])?.logits);
            let likeness = patch::likeness(&drawn, wanted);
            if likeness > best.0 {
                best = (likeness, clicks);
            }
        }
        self.targets[index].prompts.insert(frame, best.1);
        Ok(())
    }
}
