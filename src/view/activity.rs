//! What moves and what touches: the timeline as SVG.

use std::path::Path;

use crate::draw::{self, Clock, Timeline, TimelineRow};
use crate::geometry::{Span, Timestep};
use crate::media::atomic;
use crate::scene::{Kind, Object, ObjectId, Scene};
use crate::tools::{ANY_TISSUE, Contacts, Toolbox};
use crate::{Result, monitor};

/// A text column of a paper is about 6.5 inches, and SVG has 96 pixels to the inch.
const SVG_WIDTH: u32 = 624;
const MOVING: draw::Colour = [70, 70, 70];
const ANY: draw::Colour = [150, 60, 60];

fn of_kind(scene: &Scene, kind: Kind) -> impl Iterator<Item = &Object> {
    scene.objects().iter().filter(move |object| object.kind == kind)
}

/// Each instrument with each tissue.
pub(super) fn pairs(scene: &Scene) -> impl Iterator<Item = (&Object, &Object)> {
    of_kind(scene, Kind::Instrument)
        .flat_map(|instrument| of_kind(scene, Kind::Tissue).map(move |tissue| (instrument, tissue)))
}

/// When an instrument touches one tissue, or any.
pub(super) struct Touches<'a> {
    pub tissue: Option<ObjectId>,
    pub name: &'a str,
    pub contacts: Contacts,
}

/// An instrument's touches of each tissue, and then of any, since not all tissue has a label.
pub(super) fn touches<'a>(
    toolbox: &'a Toolbox,
    object: &Object,
    range: Option<Span>,
) -> Result<Vec<Touches<'a>>> {
    let labelled = of_kind(toolbox.scene(), Kind::Tissue).map(|it| (Some(it.id), it.name.as_str()));
    let all = labelled.chain([(None, ANY_TISSUE)]).filter(|_| object.kind == Kind::Instrument);
    let of = |(tissue, name): (Option<ObjectId>, &'a str)| {
        let contacts = match tissue {
            Some(id) => toolbox.contacts(object.id, id, range),
            None => toolbox.contacts_with_any(object, range),
        };
        Ok(Touches { tissue, name, contacts: contacts? })
    };
    all.map(of).collect()
}

/// A row for each tissue that the object may touch.
pub(crate) fn touch_rows(toolbox: &Toolbox, object: &Object) -> Result<Vec<TimelineRow>> {
    let row = |Touches { tissue, name, contacts }| {
        let Contacts { ranges, unknown, unsure, .. } = contacts;
        let (name, colour) =
            (format!("{} touches {name}", object.name), tissue.map_or(ANY, draw::colour));
        (!(ranges.is_empty() && unsure.is_empty())).then_some(TimelineRow {
            name,
            colour,
            ranges,
            unknown,
            unsure,
        })
    };
    Ok(touches(toolbox, object, None)?.into_iter().filter_map(row).collect())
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
            unknown: moving.unknown,
            ..TimelineRow::new(name, MOVING, moving.ranges)
        });
        rows.extend(touch_rows(toolbox, object)?);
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
