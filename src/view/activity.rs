//! What moves and what touches: the timeline as SVG.

use std::path::Path;

use crate::draw::{self, Clock, Timeline, TimelineRow};
use crate::geometry::Timestep;
use crate::media::atomic;
use crate::scene::{Kind, Object, Scene};
use crate::tools::Toolbox;
use crate::{Result, monitor};

/// A text column of a paper is about 6.5 inches, and SVG has 96 pixels to the inch.
const SVG_WIDTH: u32 = 624;
const MOVING: draw::Colour = [70, 70, 70];

fn of_kind(scene: &Scene, kind: Kind) -> impl Iterator<Item = &Object> {
    scene.objects().iter().filter(move |object| object.kind == kind)
}

/// Each instrument with each tissue.
pub(super) fn pairs(scene: &Scene) -> impl Iterator<Item = (&Object, &Object)> {
    of_kind(scene, Kind::Instrument)
        .flat_map(|instrument| of_kind(scene, Kind::Tissue).map(move |tissue| (instrument, tissue)))
}

pub(super) fn write_svg(toolbox: &Toolbox, path: &Path) -> Result<()> {
    let scene = toolbox.scene();
    let mut rows = Vec::new();
    // With no instrument in the scene, the tissue's motion is all there is to show.
    let has_instrument = of_kind(scene, Kind::Instrument).next().is_some();
    for object in of_kind(scene, if has_instrument { Kind::Instrument } else { Kind::Tissue }) {
        monitor::check_interrupt()?;
        let moving = toolbox.moving(object.id, None)?;
        let name = format!("{} moves", object.name);
        rows.push(TimelineRow {
            name,
            colour: MOVING,
            ranges: moving.ranges,
            unknown: moving.unknown,
        });
        for (_, tissue) in pairs(scene).filter(|(instrument, _)| instrument.id == object.id) {
            let contacts = toolbox.contacts(object.id, tissue.id, None)?;
            if !contacts.ranges.is_empty() {
                rows.push(TimelineRow {
                    name: format!("{} touches {}", object.name, tissue.name),
                    colour: draw::colour(tissue.id),
                    ranges: contacts.ranges,
                    unknown: contacts.unknown,
                });
            }
        }
    }
    let clock = Some(Clock { start_s: scene.time_s(Timestep(0)), timestep_s: timestep_s(scene) });
    let timeline = Timeline { rows, timesteps: scene.timesteps(), clock };
    atomic::write(path, timeline.svg(SVG_WIDTH).as_bytes())
}

/// The mean length of a timestep, which holds for a varying frame rate too.
fn timestep_s(scene: &Scene) -> f64 {
    let last = scene.timesteps() - 1;
    let mean = (scene.time_s(Timestep(last)) - scene.time_s(Timestep(0))) / last as f64;
    if mean > 0.0 { mean } else { scene.stride() as f64 / scene.fps() }
}
