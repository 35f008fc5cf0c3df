//! Colours for objects.

pub(crate) type Colour = [u8; 3];

pub(crate) const BLACK: Colour = [0, 0, 0];
pub(crate) const WHITE: Colour = [255, 255, 255];

/// The first colours are far from the reds of tissue, and each is far from its neighbours.
const OBJECT_COLOURS: [Colour; 12] = [
    [0, 170, 255],
    [255, 205, 0],
    [0, 210, 130],
    [200, 110, 255],
    [255, 125, 30],
    [90, 230, 235],
    [255, 110, 185],
    [165, 220, 50],
    [105, 125, 255],
    [225, 190, 150],
    [0, 150, 145],
    [235, 70, 70],
];

/// The colour of the object with this id, the same in every picture and recording.
pub(crate) fn colour(index: usize) -> Colour {
    OBJECT_COLOURS[index % OBJECT_COLOURS.len()]
}

/// A colour as SVG and HTML write it.
pub(crate) fn hex([red, green, blue]: Colour) -> String {
    format!("#{red:02x}{green:02x}{blue:02x}")
}
