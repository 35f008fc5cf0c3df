//! The model against the phantom's stories, with the faults that real masks and depth have.

use super::*;
use crate::geometry::stats::quantile;
use crate::geometry::{Pixel, Point, Size};
use crate::media::Clip;
use crate::phantom::{Body, Phantom, PhantomOptions, Story};

const TOOLS: [Body; 2] = [Body::Grasper, Body::Hook];
const FRAMES: usize = 80;

#[derive(Clone)]
struct Case {
    phantom: Phantom,
    clip: Clip,
    masks: Masks,
    tracks: Tracks,
    geometry: Geometry,
}

impl Case {
    fn new(story: Story, seed: u64) -> Self {
        let size = Size::new(364, 317);
        let phantom = Phantom::new(&PhantomOptions { seed, story, size, ..Default::default() });
        let (masks, tracks, geometry) = phantom.perceived(true);
        Self { clip: phantom.clip(), phantom, masks, tracks, geometry }
    }

    /// Gives a new label to each pixel of each frame.
    fn repaint(mut self, label: impl Fn(usize, Pixel, u8) -> u8) -> Self {
        for (frame, labels) in self.masks.frames.iter_mut().enumerate() {
            let own = |x, y| label(frame, Pixel::new(x as f32, y as f32), labels[(x, y)]);
            *labels = Grid::from_fn(labels.size(), own);
        }
        self
    }

    /// Puts the instruments this share of their depth too far, and owns up to 15 %.
    fn misplace(mut self, share: f32) -> Self {
        for (depth, labels) in self.geometry.depth.iter_mut().zip(&self.masks.frames) {
            for (x, y, _) in labels.pixels().filter(|it| self.masks.is_instrument(it.2)) {
                depth[(x, y)] *= 1.0 + share;
            }
        }
        self.geometry.quality = DepthQuality::UNSTATED;
        self
    }

    fn video(&self) -> Video<'_> {
        let (images, field) = (&self.clip.images, &self.clip.field);
        Video { masks: &self.masks, images, field, fps: Phantom::FPS as f32 }
    }

    fn fit(&self, body: Body) -> Option<Instrument> {
        let all = fit(self.video(), &self.tracks, &self.geometry);
        all.into_iter().find(|it| it.object == body as usize)
    }

    fn states(&self, body: Body) -> Vec<Option<InstrumentState>> {
        self.fit(body).map_or(vec![None; FRAMES], |it| it.states)
    }

    fn pixel(&self, body: Body, frame: usize) -> Option<Pixel> {
        self.phantom.tip(body, frame).pixel.map(Pixel::from)
    }

    /// For each frame whose true tip is in the picture: the miss in pixels, and the state.
    fn misses(&self, body: Body) -> Vec<(f32, InstrumentState)> {
        let miss = |(frame, state): (usize, Option<InstrumentState>)| {
            Some(((state?.tip - self.pixel(body, frame)?).norm(), state?))
        };
        self.states(body).into_iter().enumerate().filter_map(miss).collect()
    }

    /// For each timestep with the tip in view: the probability of touch, and the truth.
    fn touches(&self) -> Vec<(f32, bool)> {
        let mut found = Vec::new();
        for (body, touches) in TOOLS.iter().filter_map(|&it| Some((it, self.fit(it)?.touches))) {
            for frame in (0..FRAMES).step_by(4).filter(|&n| self.pixel(body, n).is_some()) {
                let said = touches[frame].as_ref().map_or(0.0, |it| it.probability);
                found.push((said, self.phantom.tip(body, frame).touches.is_some()));
            }
        }
        found
    }
}

fn length(path: impl Iterator<Item = Point>) -> f32 {
    path.collect::<Vec<_>>().windows(2).map(|pair| (pair[1] - pair[0]).norm()).sum()
}

#[test]
fn a_graspers_tip_is_where_it_is_said_to_be_in_every_story() {
    for story in [Story::OpenJaws, Story::Crossing, Story::Behind, Story::Wrist, Story::Leaving] {
        let misses = Case::new(story, 1).misses(Body::Grasper);
        let usual = quantile(misses.iter().map(|it| it.0), 0.5).unwrap();
        let within = misses.iter().filter(|it| it.0 <= 2.0 * it.1.sigma_px).count();
        println!("{story:?}: {usual:.1} px, {within} of {} within two sigma", misses.len());
        assert!(misses.len() > 40 && usual < 6.0, "{story:?}: {usual} px");
        assert!(10 * within >= 8 * misses.len(), "{story:?}: {within} of {}", misses.len());
    }
}

#[test]
fn the_opening_follows_the_jaws_and_a_hook_has_none() {
    let case = Case::new(Story::OpenJaws, 4);
    let miss = |(frame, state): (usize, Option<InstrumentState>)| {
        Some((state?.jaw_opening? - case.phantom.tip(Body::Grasper, frame).jaw_opening?).abs())
    };
    let misses: Vec<_> = case.states(Body::Grasper).into_iter().enumerate().map(miss).collect();
    let usual = quantile(misses.iter().map(|it| it.unwrap_or(1.0)), 0.5).unwrap();
    assert!(usual < 0.25, "{misses:?}");
    let hook = Case::new(Story::Dissection, 1).states(Body::Hook);
    assert!(hook.iter().all(|state| state.unwrap().jaw_opening.is_none()));
}

#[test]
fn jaws_that_are_only_a_little_apart_keep_an_end_each() {
    // A shaft 60 px wide, then two jaws of unequal length with 14 px between them.
    let size = Size::new(400, 300);
    let is_tool = |x: usize, y: usize| match y {
        120..180 if x < 200 => true,
        133..143 => x < 290,
        157..167 => x < 278,
        _ => false,
    };
    let mut masks = Case::new(Story::Hover, 0).masks;
    let label = |x, y| if is_tool(x, y) { Body::Grasper as u8 } else { 0 };
    masks.frames = vec![Grid::from_fn(size, label); 5];
    let video = Video { masks: &masks, images: &[], field: &Grid::filled(size, true), fps: 25.0 };
    let state = Fits::follow(video, None).finish().0[0].states[2].unwrap();
    let [one, other] = state.jaws.unwrap();
    assert!(((one.y - other.y).abs() - 24.0).abs() < 5.0, "{state:?}");
    assert!((state.tip.y - 150.0).abs() < 3.0, "{state:?}");
}

#[test]
fn an_open_jaw_that_the_mask_has_cut_loose_moves_the_tip_or_widens_its_doubt() {
    // One jaw goes straight on. Of the other, at 45 degrees, only the outer half is left.
    let size = Size::new(400, 300);
    let is_tool = |x: usize, y: usize| {
        let is_loose = (250..285).contains(&x) && (x + y).abs_diff(350) < 8;
        is_loose || y.abs_diff(150) < if x < 200 { 18 } else { 6 } && x < 320
    };
    let mut masks = Case::new(Story::Hover, 0).masks;
    let label = |x, y| if is_tool(x, y) { Body::Grasper as u8 } else { 0 };
    masks.frames = vec![Grid::from_fn(size, label); 5];
    let video = Video { masks: &masks, images: &[], field: &Grid::filled(size, true), fps: 25.0 };
    let state = Fits::follow(video, None).finish().0[0].states[2].unwrap();
    assert!(
        (state.tip - Pixel::new(302.0, 108.0)).norm() < 2.0 * state.sigma_px.max(5.0),
        "{state:?}"
    );
    assert!(state.jaw_opening.is_none_or(|opening| opening > 0.5), "{state:?}");
}

#[test]
fn a_mask_that_wobbles_or_leaks_neither_moves_the_tip_nor_lengthens_its_path() {
    let clean = Case::new(Story::Wrist, 2);
    let tips: Vec<Pixel> = (0..FRAMES).map(|n| clean.pixel(Body::Grasper, n).unwrap()).collect();
    let states = clean.states(Body::Grasper);
    let faulty = clean.clone().repaint(|frame, at, label| {
        let Some(state) = states[frame] else { return label };
        let leak = (at - tips[frame] - state.shaft.heading * 20.0).norm() < 25.0;
        let is_shaved = frame % 2 == 0 && (at - tips[frame]).norm() < 3.0;
        match label == Body::Grasper as u8 {
            false if leak && (40..43).contains(&frame) => Body::Grasper as u8,
            true if is_shaved => 0,
            _ => label,
        }
    });
    let found: Vec<_> = faulty.states(Body::Grasper).into_iter().map(Option::unwrap).collect();
    for frame in 40..43 {
        let (state, before) = (found[frame], states[frame].unwrap());
        assert!((state.tip - before.tip).norm() < 6.0, "{state:?} against {before:?}");
        assert!(state.sigma_px > 2.0 * before.sigma_px, "{state:?} against {before:?}");
    }
    let truth = (0..FRAMES).map(|frame| clean.phantom.tip(Body::Grasper, frame).position.into());
    let ratio = length(found.iter().map(|it| it.place.unwrap().position)) / length(truth);
    assert!((0.8..1.2).contains(&ratio), "the path is {ratio} times as long");
}

#[test]
fn an_instrument_that_comes_from_behind_an_organ_keeps_its_tip() {
    let inside = |at: Pixel| (25.0..339.0).contains(&at.x) && (25.0..292.0).contains(&at.y);
    let case = Case::new(Story::Wrist, 3)
        .repaint(|_, at, label| if inside(at) { label } else { Body::Liver as u8 });
    let misses = case.misses(Body::Grasper);
    assert!(misses.len() == FRAMES && misses.iter().all(|it| it.0 < 12.0), "{misses:?}");
}

#[test]
fn an_instrument_is_absent_while_it_is_out_of_the_picture() {
    let case = Case::new(Story::Leaving, 8);
    let states = case.states(Body::Grasper);
    let area = |frame: usize| {
        case.masks.frames[frame].values().iter().filter(|&&it| it == Body::Grasper as u8).count()
    };
    assert!((0..FRAMES).any(|frame| area(frame) == 0));
    for (frame, state) in states.iter().enumerate().filter(|it| !(1..50).contains(&area(it.0))) {
        assert_eq!(state.is_some(), area(frame) > 0, "frame {frame}");
    }
}

#[test]
fn a_working_end_that_a_neighbours_mask_took_is_given_back() {
    let (left, right) = (Body::Grasper as u8, Body::Hook as u8);
    // Two shafts meet at their thin jaws, and the right one's mask runs on over the left wrist.
    let label = |x: usize, y: usize| match (x, y.abs_diff(64)) {
        (0..40, 0..9) => left,
        (40..56, 0..9) | (56..72, 0..2) | (72.., 0..9) => right,
        _ => 0,
    };
    let mut masks = Case::new(Story::Hover, 0).masks;
    masks.frames = vec![Grid::from_fn(Size::new(128, 128), label)];
    untangle(&mut masks);
    let row = masks.frames[0].row(64);
    assert_eq!([row[20], row[48], row[58], row[70], row[100]], [left, left, left, right, right]);
}

#[test]
fn each_instrument_is_as_far_as_its_own_diameter_says() {
    let mut case = Case::new(Story::Crossing, 5);
    case.geometry.quality = DepthQuality { error: 0.12, sees_instruments: false };
    let diameter = case.phantom.truth().shaft_diameter;
    let mut fits = Fits::follow(case.video(), None);
    fits.judge(&case.tracks, &case.geometry);
    let factor = |label: usize| if label == Body::Hook as usize { 0.5 } else { 1.0 };
    fits.place(&case.geometry, |label| Some(diameter * factor(label.into())));
    for (instrument, body) in fits.finish().0.iter().zip(TOOLS) {
        let ratio = |(frame, state): (usize, &Option<InstrumentState>)| {
            let pose = case.phantom.camera(frame).camera_from_world;
            Some((*state)?.place?.depth / pose.apply(case.phantom.tip(body, frame).position)[2])
        };
        let usual = quantile(instrument.states.iter().enumerate().filter_map(ratio), 0.5).unwrap();
        assert!((usual / factor(instrument.object) - 1.0).abs() < 0.1, "{body:?}: {usual}");
    }
}

#[test]
fn touches_are_caught_whichever_way_the_depth_errs() {
    let cases =
        [Story::Taps, Story::Dissection, Story::OpenJaws, Story::Behind].map(|it| Case::new(it, 2));
    for error in [-0.15, 0.15] {
        for case in &cases {
            let touches = case.clone().misplace(error).touches();
            let count = |wanted: fn(bool, bool) -> bool| {
                touches.iter().filter(|it| wanted(it.0 >= 0.5, it.1)).count() as f32
            };
            let iou = count(|said, truly| said && truly) / count(|said, truly| said || truly);
            assert!(iou >= 0.7, "IoU {iou} with {error}: {touches:.2?}");
            let mut spells = touches.chunk_by(|a, b| a.1 == b.1).filter(|spell| spell[0].1);
            let is_noticed = |spell: &[(f32, bool)]| spell.iter().any(|it| it.0 >= 0.5);
            assert!(spells.all(is_noticed), "with {error}: {touches:.2?}");
        }
    }
}

#[test]
fn a_hover_is_never_a_sure_touch_wherever_the_depth_puts_it() {
    for seed in 0..2 {
        let case = Case::new(Story::Hover, seed);
        for error in [-0.15, 0.0, 0.15] {
            let touches = case.clone().misplace(error).touches();
            assert!(touches.len() > 10 && touches.iter().all(|it| it.0 < 0.75), "{touches:?}");
        }
        assert!(case.touches().iter().all(|it| it.0 < 0.25), "good depth leaves no doubt");
    }
}
