//! Each instrument's tip as the object and depth maps show it, and what lies next to it.

use std::collections::BTreeMap;
use std::sync::{Arc, PoisonError};

use rayon::prelude::*;

use super::silhouette::{Entry, SAMPLING, Silhouette, across, extent, mean};
use super::{Vec2, Vec3};
use crate::Result;
use crate::geometry::stats::{median, quantile};
use crate::geometry::{Camera, Scaling, Span, Timestep};
use crate::scene::{Kind, Maps, ObjectId, Scene};
use crate::tools::Toolbox;

/// The working end's length in shaft widths: the front half of a grasper's jaws.
const JAW_LENGTH: f32 = 1.5;
/// How far around the working end neighbours are looked for, in shaft widths.
const SURROUNDINGS: f32 = 3.0;
/// Jaws count as open from this opening on, in shaft widths.
const OPEN: f32 = 0.4;
/// A hook's wire reaches this far beyond its holder, and is thinner than this, in shaft widths.
const WIRE: [f32; 2] = [0.7, 0.3];
/// Masks stop short of the picture's edge by up to this share of its height.
const RIM: f32 = 0.015;

/// An instrument's tip at one timestep. Pixels and widths are the input's.
#[derive(Debug, Clone)]
pub(crate) struct Sighting {
    pub pixel: Vec2,
    /// The middle of the working end.
    pub jaw: Vec2,
    /// Where it would touch tissue: in its jaws, or at the end of a hook's wire.
    pub bite: Vec2,
    /// The shaft's width near the tip.
    pub width: f32,
    /// How far its jaws stand open, in shaft widths.
    pub gape: f32,
    pub depth: Option<f32>,
    /// A unit vector along the shaft towards the tip, in world axes.
    pub axis: Option<Vec3>,
    /// Whether the outline ends at a nearer instrument, which may hide the real tip.
    pub covered: bool,
    pub camera: Camera,
    neighbours: BTreeMap<ObjectId, Neighbour>,
    /// The shaft's direction in the picture.
    heading: Vec2,
}

/// Another object next to a tip in the picture.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Neighbour {
    /// From the working end's outline.
    pub gap: f32,
    /// Where it comes closest.
    pub pixel: Vec2,
    pub depth: Option<f32>,
}

impl Sighting {
    pub(crate) fn position(&self) -> Option<Vec3> {
        Some(self.camera.unproject(self.pixel.into(), self.depth?).into())
    }

    pub(crate) fn neighbour(&self, object: ObjectId) -> Option<Neighbour> {
        self.neighbours.get(&object).copied()
    }

    /// How unlike a working end this is. A tip lies against something at its own depth, while a
    /// shaft that ends in mid-picture is lost in the dark or behind something much nearer.
    fn remoteness(&self) -> f32 {
        let remoteness = |other: &Neighbour| {
            Some((other.gap / self.camera.intrinsics.fx).hypot((other.depth? / self.depth?).ln()))
        };
        self.neighbours.values().filter_map(remoteness).fold(0.5, f32::min)
    }
}

/// One window's tips by instrument, with an entry per timestep.
pub(crate) type Sightings = BTreeMap<ObjectId, Vec<Option<Sighting>>>;

/// What one picture shows of an instrument.
enum Ends {
    Tip(Sighting),
    Either([Sighting; 2]),
}

struct Picture<'a> {
    scene: &'a Scene,
    maps: Maps,
    scaling: Scaling,
    camera: Camera,
}

impl Picture<'_> {
    fn depth_at(&self, pixel: Vec2) -> Option<f32> {
        self.maps.depth.nearest(pixel.into()).filter(|depth| *depth > 0.0)
    }

    fn in_input(&self, pixel: Vec2) -> Vec2 {
        self.scaling.to_input(pixel.into()).into()
    }

    /// Whether there is only the frame's edge or the scope's black border beyond a pixel.
    fn at_edge(&self, pixel: Vec2) -> bool {
        let size = self.scaling.working;
        let rim = (RIM * size.height as f32).max(2.0 * SAMPLING as f32);
        let is_blank = |at: Vec2| {
            self.depth_at(at).is_none() && self.maps.objects.nearest(at.into()).unwrap_or(0) == 0
        };
        [Vec2::x(), -Vec2::x(), Vec2::y(), -Vec2::y()].into_iter().any(|way| {
            let beyond = (1..).map(|k| pixel + way * rim * k as f32);
            beyond.take_while(|&at| size.pixel_at(at.into()).is_some()).all(is_blank)
        })
    }

    fn ends(&self, instrument: ObjectId) -> Option<Ends> {
        let shape =
            Silhouette::of(&self.maps.objects, instrument as u16 + 1, |at| self.at_edge(at))?;
        let end = |axis| self.end(instrument, &shape, axis);
        match shape.entry {
            Entry::Seen => end(shape.axis).map(Ends::Tip),
            Entry::Hidden => Some(Ends::Either([end(shape.axis)?, end(-shape.axis)?])),
            Entry::Crossing => None,
        }
    }

    fn end(&self, instrument: ObjectId, shape: &Silhouette, axis: Vec2) -> Option<Sighting> {
        let ([back, front], width) = (extent(&shape.pixels, axis), shape.width(axis));
        let last = |length: f32| {
            shape.pixels.iter().copied().filter(move |pixel| pixel.dot(&axis) >= front - length)
        };
        let cuts = shape.cuts(axis, 2.0 * width);
        let gape = quantile(cuts.iter().map(|cut| cut.opening / width), 0.85)?;
        // Open jaws will close on the middle between them, though one reaches farther.
        let aside = match cuts.iter().find(|cut| gape >= OPEN && cut.opening >= OPEN * width) {
            Some(cut) => cut.sides[0].midpoint(cut.sides[1]),
            None => mean(last(width / 3.0))?.dot(&across(axis)),
        };
        let tip = across(axis) * aside + axis * front;
        // A stub that has just come in is all working end; its rim is not.
        let jaw: Vec<Vec2> = last((JAW_LENGTH * width).min((front - back) / 3.0)).collect();
        let middle = mean(jaw.iter().copied())?;
        let bite = if self.is_hook(instrument) {
            // Masks often lack the wire, and tissue hides it once it is hooked in.
            let thin = cuts.iter().filter(|cut| cut.sides[1] - cut.sides[0] < WIRE[1] * width);
            tip + axis * (WIRE[0] * width - thin.map(|cut| cut.thickness).sum::<f32>()).max(0.0)
        } else {
            (tip + middle) / 2.0
        };

        let slope = self.inverse_depth_line(&shape.pixels, axis, front, width);
        let depth = slope.map(|(at_tip, _)| 1.0 / at_tip);
        let axis_in_world = slope.and_then(|(at_tip, per_pixel)| {
            let lift = |pixel: Vec2, inverse: f32| {
                Vec3::from(self.camera.unproject(self.in_input(pixel).into(), 1.0 / inverse))
            };
            let behind = lift(tip - axis * width, at_tip + per_pixel * width);
            (lift(tip, at_tip) - behind).try_normalize(0.0).filter(|axis| axis.x.is_finite())
        });
        let ahead = tip + axis * 3.0 * SAMPLING as f32;
        let is_other_instrument = |label: u16| {
            let object =
                usize::from(label).checked_sub(1).and_then(|id| self.scene.objects().get(id));
            object.is_some_and(|object| object.kind == Kind::Instrument && object.id != instrument)
        };
        let covered = self.maps.objects.nearest(ahead.into()).is_some_and(is_other_instrument)
            && self.depth_at(ahead) < depth;
        Some(Sighting {
            pixel: self.in_input(tip),
            jaw: self.in_input(middle),
            bite: self.in_input(bite),
            gape,
            width: width * self.magnification(),
            depth,
            axis: axis_in_world,
            covered,
            camera: self.camera,
            neighbours: self.neighbours(instrument, &jaw, width),
            heading: axis,
        })
    }

    fn is_hook(&self, instrument: ObjectId) -> bool {
        let object = &self.scene.objects()[instrument];
        [&object.name, &object.class].iter().any(|name| name.to_lowercase().contains("hook"))
    }

    fn magnification(&self) -> f32 {
        self.scaling.input.width as f32 / self.scaling.working.width as f32
    }

    /// Inverse depth at the tip, and its growth per pixel back along the shaft. It is linear on a
    /// straight shaft, and the line avoids the last few pixels, whose depth is smeared.
    fn inverse_depth_line(
        &self,
        pixels: &[Vec2],
        axis: Vec2,
        front: f32,
        width: f32,
    ) -> Option<(f32, f32)> {
        let thickness = width / 2.0;
        let mut slices = vec![Vec::new(); 8];
        for &pixel in pixels {
            if let Some(slice) = slices.get_mut(((front - pixel.dot(&axis)) / thickness) as usize) {
                slice.extend(self.depth_at(pixel));
            }
        }
        let sample = |(k, slice): (usize, Vec<f32>)| {
            Some(((k as f32 + 0.5) * thickness, 1.0 / median(slice)?))
        };
        let samples: Vec<(f32, f32)> = slices.into_iter().enumerate().filter_map(sample).collect();
        let slopes = samples.iter().enumerate().flat_map(|(k, far)| {
            samples[..k].iter().map(move |near| (far.1 - near.1) / (far.0 - near.0))
        });
        let slope = median(slopes).unwrap_or(0.0);
        let at_tip = median(samples.iter().map(|(back, inverse)| inverse - slope * back))?;
        (at_tip > 0.0).then_some((at_tip, slope))
    }

    fn neighbours(&self, own: ObjectId, jaw: &[Vec2], width: f32) -> BTreeMap<ObjectId, Neighbour> {
        let outline: Vec<Vec2> = jaw.iter().copied().step_by(jaw.len().div_ceil(64)).collect();
        let reach = SURROUNDINGS * width;
        let step = ((width / 8.0) as usize).max(SAMPLING);
        let span = |axis: Vec2, size: usize| {
            let [low, high] = extent(jaw, axis);
            ((low - reach) as usize..((high + reach) as usize).min(size)).step_by(step)
        };
        let mut found: BTreeMap<ObjectId, Vec<(f32, Vec2)>> = BTreeMap::new();
        for y in span(Vec2::y(), self.scaling.working.height) {
            for x in span(Vec2::x(), self.scaling.working.width) {
                let object = usize::from(self.maps.objects[(x, y)]).checked_sub(1);
                let Some(object) = object.filter(|&object| object != own) else { continue };
                let at = Vec2::new(x as f32, y as f32);
                let squares = outline.iter().map(|pixel| (pixel - at).norm_squared());
                let gap = squares.fold(f32::MAX, f32::min).sqrt();
                if gap <= reach {
                    found.entry(object).or_default().push((gap, at));
                }
            }
        }
        let neighbour = |(object, mut samples): (ObjectId, Vec<(f32, Vec2)>)| {
            samples.sort_by(|a, b| a.0.total_cmp(&b.0));
            // The third nearest, so that a stray pixel or two of a mask is no neighbour.
            let gap = samples.get(2)?.0;
            samples.retain(|sample| sample.0 <= gap + width / 2.0);
            let neighbour = Neighbour {
                gap: (gap - step as f32).max(0.0) * self.magnification(),
                pixel: self.in_input(mean(samples.iter().map(|sample| sample.1))?),
                // Gripped tissue is tented towards the jaw, so its nearer part counts.
                depth: quantile(samples.iter().filter_map(|sample| self.depth_at(sample.1)), 0.25),
            };
            Some((object, neighbour))
        };
        found.into_iter().filter_map(neighbour).collect()
    }
}

/// Picks the tip where a picture alone leaves two ends. A shaft pivots about its port, so it keeps
/// its heading: that of the nearest picture that shows its entry, else the one that most suggest.
fn tips(ends: Vec<Option<Ends>>) -> Vec<Option<Sighting>> {
    let (mut known, mut suggested) = (Vec::new(), Vec2::zeros());
    for (k, ends) in ends.iter().enumerate() {
        match ends {
            Some(Ends::Tip(tip)) => known.push((k, tip.heading)),
            Some(Ends::Either([a, b])) => {
                suggested += a.heading * (b.remoteness() - a.remoteness())
            }
            None => {}
        }
    }
    let pick = |(k, ends): (usize, Option<Ends>)| match ends? {
        Ends::Tip(tip) => Some(tip),
        Ends::Either([a, b]) => {
            let nearest = known.iter().min_by_key(|(other, _)| other.abs_diff(k));
            let heading = nearest.map_or(suggested, |(_, heading)| *heading);
            Some(if a.heading.dot(&heading) >= 0.0 { a } else { b })
        }
    };
    ends.into_iter().enumerate().map(pick).collect()
}

fn sight(scene: &Scene, index: usize) -> Result<Sightings> {
    let window = scene.window(index)?;
    let instruments = scene.objects().iter().filter(|object| object.kind == Kind::Instrument);
    let instruments: Vec<ObjectId> = instruments.map(|object| object.id).collect();
    let look = |timestep: Timestep| -> Result<Vec<Option<Ends>>> {
        let picture = scene.maps(timestep)?.zip(window.camera(timestep)).map(|(maps, &camera)| {
            let scaling = Scaling { input: scene.size(), working: maps.objects.size() };
            Picture { scene, maps, scaling, camera }
        });
        Ok(instruments.iter().map(|&id| picture.as_ref()?.ends(id)).collect())
    };
    let timesteps: Vec<Timestep> = window.span().timesteps().collect();
    let mut rows = timesteps.into_par_iter().map(look).collect::<Result<Vec<_>>>()?;
    let mut column = |k: usize| tips(rows.iter_mut().map(|row| row[k].take()).collect());
    Ok(instruments.iter().enumerate().map(|(k, &id)| (id, column(k))).collect())
}

impl Toolbox {
    /// An instrument's tips over the whole of one window.
    pub(in crate::tools) fn sightings(
        &self,
        window: usize,
        instrument: ObjectId,
    ) -> Result<Vec<Option<Sighting>>> {
        let cache = || self.sightings.lock().unwrap_or_else(PoisonError::into_inner);
        let cached = cache().get(&window).cloned();
        let all = match cached {
            Some(all) => all,
            None => Arc::new(sight(&self.scene, window)?),
        };
        cache().insert(window, all.clone());
        Ok(all.get(&instrument).cloned().unwrap_or_default())
    }

    /// An instrument's tip at each timestep of `range`.
    pub(in crate::tools) fn sightings_over(
        &self,
        instrument: ObjectId,
        range: Span,
    ) -> Result<Vec<Option<Sighting>>> {
        self.joined(range, |part| {
            let skipped = part.span.first.0 - part.window.span().first.0;
            Ok(self.sightings(part.index, instrument)?.into_iter().skip(skipped).collect())
        })
    }

    pub(in crate::tools) fn sighting(
        &self,
        instrument: ObjectId,
        timestep: Timestep,
    ) -> Result<Option<Sighting>> {
        let moment = Span { first: timestep, last: timestep };
        Ok(self.sightings_over(instrument, moment)?.pop().flatten())
    }
}
