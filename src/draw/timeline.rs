//! Rows of ranges over a time axis, as a picture or as SVG.

use std::fmt::Write;

use image::RgbImage;

use super::shapes::rectangle;
use super::text::{width_of, write};
use super::{BLACK, Colour, WHITE, hex};
use crate::geometry::Span;

const TRACK: Colour = [238, 238, 238];
const UNKNOWN: Colour = [196, 196, 196];
const LONGEST_NAME: usize = 44;

pub(crate) struct TimelineRow {
    pub name: String,
    pub colour: Colour,
    pub ranges: Vec<Span>,
    /// Drawn as a thin grey bar: out of view is not the same as "no".
    pub unknown: Vec<Span>,
    /// Drawn pale, over `ranges`.
    pub unsure: Vec<Span>,
}

impl TimelineRow {
    pub(crate) fn new(name: impl Into<String>, colour: Colour, ranges: Vec<Span>) -> Self {
        Self { name: name.into(), colour, ranges, unknown: Vec::new(), unsure: Vec::new() }
    }
}

pub(crate) struct Timeline {
    pub rows: Vec<TimelineRow>,
    pub timesteps: usize,
    /// With this the axis is in seconds, and without it in timesteps.
    pub clock: Option<Clock>,
}

/// When in the input the timesteps are.
#[derive(Clone, Copy)]
pub(crate) struct Clock {
    pub start_s: f64,
    pub timestep_s: f64,
}

/// What a timeline is made of, so that both renderings share one layout.
enum Part {
    Bar([f32; 4], Colour),
    /// The share is how much of the text lies left of its x: 0.5 centres it.
    Words([f32; 2], String, f32),
}

struct Layout {
    parts: Vec<Part>,
    text_height: f32,
    height: f32,
}

impl Timeline {
    pub(crate) fn image(&self, width: u32) -> RgbImage {
        let Layout { parts, text_height, height } = self.layout(width as f32);
        let mut image = RgbImage::from_pixel(width, height as u32, WHITE.into());
        for part in parts {
            match part {
                Part::Bar(area, colour) => rectangle(&mut image, area, colour),
                Part::Words([x, y], text, share) => {
                    let left = x - share * width_of(&text, text_height);
                    write(&mut image, [left, y], &text, text_height, BLACK);
                }
            }
        }
        image
    }

    /// One `<svg>` element whose text stays text, so that it can be edited and searched.
    pub(crate) fn svg(&self, width: u32) -> String {
        let Layout { parts, text_height, height } = self.layout(width as f32);
        let mut svg = format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" \
             viewBox=\"0 0 {width} {height}\" font-size=\"{:.1}\" \
             font-family=\"Helvetica, Arial, sans-serif\">\n\
             <rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n",
            0.88 * text_height
        );
        for part in parts {
            // Writing to a string cannot fail.
            let _ = match part {
                Part::Bar([x, y, width, height], colour) => writeln!(
                    svg,
                    r#"<rect x="{x:.1}" y="{y:.1}" width="{width:.1}" height="{height:.1}" fill="{}"/>"#,
                    hex(colour)
                ),
                Part::Words([x, y], text, share) => writeln!(
                    svg,
                    r#"<text x="{x:.1}" y="{:.1}" text-anchor="{}">{}</text>"#,
                    y + 0.8 * text_height,
                    ["start", "middle", "end"][(share * 2.0) as usize],
                    escaped(&text)
                ),
            };
        }
        svg + "</svg>\n"
    }

    fn layout(&self, width: f32) -> Layout {
        let unit = (width / 46.0).clamp(12.0, 30.0).round();
        let names: Vec<String> = self.rows.iter().map(|row| shortened(&row.name)).collect();
        let widest = names.iter().map(|name| width_of(name, unit)).fold(0.0, f32::max);
        // Long names beside the bars would leave little room for time.
        let are_names_above = widest > 0.4 * width;
        let left = (if are_names_above { 0.0 } else { widest } + 1.2 * unit).round();
        let length = width - left - 1.2 * unit;
        let count = self.timesteps.max(1);
        let x_of = |timestep: f64| left + length * (timestep / count as f64) as f32;
        let bar = |span: &Span, top: f32, height: f32| {
            let end = span.last.0.saturating_add(1).min(count);
            let (from, to) = (x_of(span.first.0 as f64), x_of(end as f64));
            (span.first.0 < end).then(|| [from, top, (to - from).max(1.0), height])
        };

        let (mut parts, mut top) = (Vec::new(), 0.5 * unit);
        for (row, name) in self.rows.iter().zip(names) {
            if are_names_above {
                parts.push(Part::Words([left, top], name, 0.0));
                top += 1.15 * unit;
            } else {
                parts.push(Part::Words([left - 0.5 * unit, top + 0.1 * unit], name, 1.0));
            }
            parts.push(Part::Bar([left, top, length, 1.2 * unit], TRACK));
            let unknown = row.unknown.iter().filter_map(|s| bar(s, top + 0.4 * unit, 0.4 * unit));
            parts.extend(unknown.map(|area| Part::Bar(area, UNKNOWN)));
            let ranges = row.ranges.iter().filter_map(|span| bar(span, top, 1.2 * unit));
            parts.extend(ranges.map(|area| Part::Bar(area, row.colour)));
            let unsure = row.unsure.iter().filter_map(|span| bar(span, top, 1.2 * unit));
            parts.extend(unsure.map(|area| Part::Bar(area, pale(row.colour))));
            top += 1.6 * unit;
        }
        parts.push(Part::Bar([left, top, length, 1.0], BLACK));
        for (timestep, text) in self.ticks(length / (3.2 * unit)) {
            parts.push(Part::Bar([x_of(timestep) - 0.5, top, 1.0, 0.35 * unit], BLACK));
            parts.push(Part::Words([x_of(timestep), top + 0.45 * unit], text, 0.5));
        }
        let title = if self.clock.is_some() { "Time (s)" } else { "Timestep" };
        parts.push(Part::Words([left + length / 2.0, top + 1.6 * unit], title.to_owned(), 0.5));
        if self.rows.iter().any(|row| !row.unknown.is_empty()) {
            let right = left + length;
            let key = [right - 5.5 * unit, top + 1.9 * unit, unit, 0.4 * unit];
            parts.push(Part::Bar(key, UNKNOWN));
            parts.push(Part::Words([right - 4.2 * unit, top + 1.6 * unit], "unknown".into(), 0.0));
        }
        if let Some(row) = self.rows.iter().find(|row| !row.unsure.is_empty()) {
            parts.push(Part::Bar([left, top + 1.6 * unit, unit, unit], pale(row.colour)));
            parts.push(Part::Words([left + 1.3 * unit, top + 1.6 * unit], "unsure".into(), 0.0));
        }
        Layout { parts, text_height: unit, height: (top + 3.0 * unit).ceil() }
    }

    /// Round numbers along the axis, at most about `most`, each with its place in timesteps.
    fn ticks(&self, most: f32) -> Vec<(f64, String)> {
        let length = self.timesteps.max(1) as f64 * self.clock.map_or(1.0, |it| it.timestep_s);
        let least_step = length / f64::from(most.max(2.0));
        let decade = 10f64.powf(least_step.log10().floor());
        let steps = [1.0, 2.0, 5.0, 10.0].map(|factor| factor * decade);
        let step = steps.into_iter().find(|step| *step >= least_step).unwrap_or(length);
        let Some(Clock { start_s, timestep_s }) = self.clock else {
            let timesteps = (0..self.timesteps).step_by(step.max(1.0) as usize);
            return timesteps.map(|at| (at as f64 + 0.5, at.to_string())).collect();
        };
        let decimals = (-step.log10().floor()).max(0.0) as usize;
        let first = (start_s / step - 1e-9).ceil() as i64;
        let last = ((start_s + length) / step + 1e-9).floor() as i64;
        let seconds = (first..=last).map(|index| index as f64 * step);
        seconds.map(|at| ((at - start_s) / timestep_s, format!("{at:.decimals$}"))).collect()
    }
}

fn pale(colour: Colour) -> Colour {
    colour.map(|part| 255 - (255 - part) / 5 * 2)
}

fn shortened(name: &str) -> String {
    let mut letters = name.chars().filter(|letter| !letter.is_control());
    let start: String = letters.by_ref().take(LONGEST_NAME).collect();
    if letters.next().is_some() { start + "…" } else { start }
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn timeline(name: &str, ranges: Vec<Span>) -> Timeline {
        let rows = vec![TimelineRow::new(name, [255, 0, 0], ranges)];
        Timeline { rows, timesteps: 20, clock: Some(Clock { start_s: 12.3, timestep_s: 0.16 }) }
    }

    #[test]
    fn a_range_is_as_long_as_its_timesteps_and_ends_with_the_clip() {
        let red = |first, last| {
            let image = timeline("grip", vec![Span::new(first, last)]).image(600);
            image.pixels().filter(|pixel| pixel.0 == [255, 0, 0]).count() as f32
        };
        assert!((red(5, 9) / red(0, 19) - 0.25).abs() < 0.01);
        assert_eq!(red(0, usize::MAX), red(0, 19));
        assert_eq!(red(20, 30), 0.0);
    }

    #[test]
    fn ticks_are_round_times_of_the_input() {
        let ticks = timeline("grip", Vec::new()).ticks(4.0);
        let texts: Vec<&str> = ticks.iter().map(|(_, text)| text.as_str()).collect();
        assert_eq!(texts, ["13", "14", "15"]);
        assert!((ticks[0].0 - 0.7 / 0.16).abs() < 1e-9, "{ticks:?}");
    }

    #[test]
    fn names_stay_text_in_svg() {
        let svg = timeline("<script>&\u{1}", Vec::new()).svg(600);
        assert!(
            svg.contains(">&lt;script&gt;&amp;</text>") && svg.contains(">15.0</text>"),
            "{svg}"
        );
    }
}
