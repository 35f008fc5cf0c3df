//! Words on pictures, in an embedded font.

use std::sync::LazyLock;

use ab_glyph::{Font, FontRef, ScaleFont};
use image::RgbImage;

use super::shapes::rectangle;
use super::{BLACK, Colour, WHITE, blend, mark_scale};

static FONT: LazyLock<FontRef<'static>> = LazyLock::new(|| {
    FontRef::try_from_slice(dejavu::sans::regular()).expect("the embedded font is valid")
});

/// The longest caption, in lines; a model can write pages.
const MOST_CAPTION_LINES: usize = 8;

pub(super) fn width_of(text: &str, height: f32) -> f32 {
    let font = FONT.as_scaled(height);
    text.chars().map(|letter| font.h_advance(font.glyph_id(letter))).sum()
}

/// One line of text, `height` pixels high, from its top left corner.
pub(super) fn write(image: &mut RgbImage, [x, y]: [f32; 2], text: &str, height: f32, ink: Colour) {
    let font = FONT.as_scaled(height);
    let mut caret = ab_glyph::point(x, (y + font.ascent()).round());
    for letter in text.chars() {
        let glyph = font.glyph_id(letter).with_scale_and_position(height, caret);
        caret.x += font.h_advance(glyph.id);
        let Some(outline) = font.outline_glyph(glyph) else { continue };
        let corner = outline.px_bounds().min;
        outline.draw(|x, y, coverage| {
            let pixel = [corner.x as i64 + i64::from(x), corner.y as i64 + i64::from(y)];
            blend(image, pixel, ink, coverage.min(1.0));
        });
    }
}

/// Where [`tag`] puts its box: `[x, y, width, height]`, moved to lie inside the image.
pub(super) fn tag_box(image: &RgbImage, [x, y]: [f32; 2], text: &str) -> [f32; 4] {
    let height = (21.0 * mark_scale(image)).round();
    let width = (width_of(text, 0.8 * height) + 0.5 * height).round();
    let corner = |centre: f32, length: f32, limit: u32| {
        (centre - length / 2.0).min(limit as f32 - length).max(0.0).round()
    };
    [corner(x, width, image.width()), corner(y, height, image.height()), width, height]
}

/// A short text in a box of `colour`, centred on `at` as far as the image allows.
pub(crate) fn tag(image: &mut RgbImage, at: [f32; 2], text: &str, colour: Colour) {
    if !at.iter().all(|value| value.is_finite()) {
        return;
    }
    let [x, y, width, height] = tag_box(image, at, text);
    rectangle(image, [x - 1.5, y - 1.5, width + 2.0, height + 2.0], BLACK);
    rectangle(image, [x - 0.5, y - 0.5, width, height], colour);
    let is_dark = colour.iter().map(|&band| u32::from(band)).sum::<u32>() < 240;
    let ink = if is_dark { WHITE } else { BLACK };
    write(image, [x + 0.25 * height, y + 0.1 * height], text, 0.8 * height, ink);
}

/// A white strip, `width` pixels wide, with the text wrapped to fit.
pub(crate) fn caption(text: &str, width: u32) -> RgbImage {
    let height = (width as f32 / 34.0).clamp(14.0, 36.0);
    let margin = 0.6 * height;
    let mut lines = wrapped(text, width as f32 - 2.0 * margin, height);
    if lines.len() > MOST_CAPTION_LINES {
        lines.truncate(MOST_CAPTION_LINES - 1);
        lines.push("…".to_owned());
    }
    let top_of = |line: usize| margin / 2.0 + line as f32 * 1.2 * height;
    let mut strip = RgbImage::from_pixel(width, top_of(lines.len()) as u32 + 2, WHITE.into());
    for (index, line) in lines.iter().enumerate() {
        write(&mut strip, [margin, top_of(index)], line, height, BLACK);
    }
    strip
}

fn wrapped(text: &str, width: f32, height: f32) -> Vec<String> {
    let mut lines = Vec::new();
    for paragraph in text.lines() {
        let mut line = String::new();
        for word in paragraph.split_whitespace() {
            if !line.is_empty() && width_of(&line, height) + width_of(word, height) > width {
                lines.push(std::mem::take(&mut line));
            }
            line.extend([word, " "]);
        }
        lines.push(line);
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_caption_grows_with_its_text_up_to_a_limit() {
        let heights = [1, 20, 500, 5000].map(|words| caption(&"word ".repeat(words), 400).height());
        assert!(heights[0] < heights[1] && heights[1] < heights[2], "{heights:?}");
        assert_eq!(heights[2], heights[3]);
    }

    #[test]
    fn a_tag_at_the_corner_stays_in_the_picture() {
        let [x, y, width, height] = tag_box(&RgbImage::new(200, 100), [199.0, 0.0], "3 grasper");
        assert!(x + width <= 200.0 && y == 0.0 && height > 10.0, "{x} {y} {width} {height}");
    }
}
