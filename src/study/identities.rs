//! Which stays in the picture are one instrument: those that share a port and a look.

use std::ops::Range;

use crate::geometry::Pixel;
use crate::geometry::stats::median;
use crate::motion::{THINNEST, Tip, Tool, side};

/// Stays whose ports are this many degrees apart around the picture may be one, or surely are.
const SAME_PORT: [f32; 2] = [55.0, 30.0];
/// Shafts whose log brightness differs by more are of another make: steel against insulation.
const SAME_LOOK: f32 = 1.2;
/// Two stays may overlap by this share of the shorter, as when a mask is found again.
const MOST_OVERLAP: f32 = 0.25;
/// An instrument is in view for this many seconds, or this share of the longest one's time.
const LEAST_SECONDS: f32 = 8.0;
const LEAST_SHARE: f32 = 0.2;

/// One unbroken stay of something that was followed.
pub(super) struct Stay {
    /// Its first moment.
    pub start: usize,
    pub tips: Vec<Tip>,
    /// The log brightness of its shaft against the picture's, where that was seen.
    pub shades: Vec<f32>,
}

impl Stay {
    pub(super) fn moments(&self) -> Range<usize> {
        self.start..self.start + self.tips.len()
    }
}

struct Identity {
    tips: Vec<Option<Tip>>,
    port: Pixel,
    shade: Option<f32>,
}

impl Identity {
    fn frames(&self) -> usize {
        self.tips.iter().flatten().count()
    }
}

/// The instruments in the order in which they appear, and the seconds that were too brief or thin to be one.
pub(super) fn instruments(mut stays: Vec<Stay>, moments: usize, fps: f32) -> (Vec<Tool>, f32) {
    // The longest stays say best where the ports are.
    stays.sort_by_key(|stay| std::cmp::Reverse(stay.tips.len()));
    let mut known: Vec<Identity> = Vec::new();
    for stay in stays {
        let (port, shade) = (
            stay.tips.iter().map(|tip| tip.port).sum::<Pixel>(),
            median(stay.shades.iter().copied()),
        );
        let could_be = |it: &Identity| {
            let overlap = it.tips[stay.moments()].iter().flatten().count() as f32;
            let is_alike = shade.zip(it.shade).is_none_or(|(a, b)| (a - b).abs() < SAME_LOOK);
            is_alike && overlap <= MOST_OVERLAP * stay.tips.len() as f32
        };
        let angles = known
            .iter()
            .enumerate()
            .filter(|it| could_be(it.1))
            .map(|(n, it)| (it.port.angle(&port).to_degrees(), n));
        let mut near: Vec<_> = angles.filter(|it| it.0 < SAME_PORT[0]).collect();
        near.sort_by(|a, b| a.0.total_cmp(&b.0));
        let is_doubtful = near.len() > 1 || near.first().is_some_and(|it| it.0 > SAME_PORT[1]);
        let index = near.first().map_or(known.len(), |it| it.1);
        if index == known.len() {
            known.push(Identity { tips: vec![None; moments], port: Pixel::zeros(), shade });
        }
        let own = &mut known[index];
        (own.port, own.shade) = (own.port + port, own.shade.or(shade));
        for (slot, tip) in own.tips[stay.start..].iter_mut().zip(stay.tips) {
            slot.get_or_insert(Tip { is_doubtful, ..tip });
        }
    }
    let longest = known.iter().map(Identity::frames).max().unwrap_or(0) as f32;
    let least = (LEAST_SECONDS * fps).min(LEAST_SHARE * longest);
    let width = |it: &Identity| median(it.tips.iter().flatten().map(|tip| tip.state.shaft.width));
    let thinnest = known.first().and_then(width).map(|usual| THINNEST * usual);
    let (mut kept, brief): (Vec<_>, Vec<_>) =
        known.into_iter().partition(|it| it.frames() as f32 >= least && width(it) >= thinnest);
    kept.sort_by_key(|it| it.tips.iter().position(Option::is_some));
    let mut tools: Vec<Tool> = Vec::new();
    for Identity { tips, .. } in kept {
        let name = format!("{} instrument", side(tips.iter().flatten()));
        let earlier = tools.iter().filter(|tool| tool.name.starts_with(&name)).count();
        tools.push(Tool {
            name: if earlier == 0 { name } else { format!("{name} {}", earlier + 1) },
            tips,
        });
    }
    (tools, brief.iter().map(Identity::frames).sum::<usize>() as f32 / fps)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::geometry::Point;
    use crate::motion::tests::tip_at;

    #[test]
    fn returns_are_one_instrument_a_swap_is_another_and_a_glimpse_is_none() {
        let stay = |start: usize, frames: usize, degrees: f32, shade: f32| {
            let (sin, cos) = degrees.to_radians().sin_cos();
            Stay {
                start,
                tips: vec![tip_at(Point::z(), Pixel::new(cos, sin)); frames],
                shades: vec![shade],
            }
        };
        let mut stays: Vec<Stay> =
            (0..50).map(|n| stay(100 * n, 80, 170.0 + n as f32 % 20.0, -1.0)).collect();
        stays.extend([
            stay(10, 1000, 10.0, -1.0),
            stay(1500, 1000, 0.0, 0.6),
            stay(3000, 300, 50.0, -0.8),
            stay(40, 25, -90.0, 0.0),
        ]);
        let (tools, dropped) = instruments(stays, 5000, 25.0);
        let told = |tool: &Tool| {
            let tips = || tool.tips.iter().flatten();
            format!(
                "{} {} {}",
                tool.name,
                tips().count(),
                tips().filter(|tip| tip.is_doubtful).count()
            )
        };
        let expected =
            ["left instrument 4000 0", "right instrument 1300 300", "right instrument 2 1000 0"];
        assert_eq!(
            (tools.iter().map(told).collect::<Vec<_>>(), dropped),
            (expected.map(String::from).into(), 1.0)
        );
    }
}
