//! Pictures, depth maps and masks of the phantom.

use image::RgbImage;

use super::blend::mix;
use super::instruments::Rod;
use super::noise::Noise;
use super::script::Moment;
use super::tissue::Place;
use super::{Body, Phantom};
use crate::geometry::{Grid, Point, Size};

/// Pixels between the nodes at which the tissue is solved for; its motion is smooth at this scale.
const NODE_STEP: usize = 4;
/// The amplitude of the sensor's noise, in grey levels.
const SENSOR_NOISE: f32 = 2.0;

/// What is interpolated between nodes: the place (2), the depth less the place's depth at rest,
/// the tilt against the line of sight (2), and the light.
type Node = [f32; 6];

impl Phantom {
    pub(crate) fn image(&self, frame: usize) -> RgbImage {
        let Size { width, height } = self.size();
        let mut colours = Grid::filled(self.size(), [0.0; 3]);
        let mut depth = Grid::filled(self.size(), 0.0);
        self.scan_tissue(frame, |pixel, [x, y, lift, tilt_x, tilt_y, light]| {
            let [red, green, blue, slope_x, slope_y] = self.tissue.finish([x, y]);
            let (tilt_x, tilt_y) = (tilt_x + slope_x, tilt_y + slope_y);
            let tilt = tilt_x * tilt_x + tilt_y * tilt_y;
            // Wet tissue: a sharp glint inside a faint sheen.
            let glint = (1.0 - tilt * 95.0).max(0.0);
            let shine = 1.1 * glint * glint + 0.11 / (1.0 + 22.0 * tilt);
            colours[pixel] = [red * light + shine, green * light + shine, blue * light + shine];
            depth[pixel] = self.tissue.depth_at_rest([x, y]) + lift;
        });
        let mut covered = Vec::new();
        self.scan_rods(frame, &mut depth, |pixel, rod, point| {
            colours[pixel] = rod.colour(point, light_at(point).min(1.25));
            covered.push(pixel);
        });
        soften(&mut colours, &covered);

        let sensor = Noise(self.options.seed as u32).other(frame as u32);
        let mut image = RgbImage::new(width as u32, height as u32);
        for (index, (bytes, colour)) in image.chunks_exact_mut(3).zip(colours.values()).enumerate()
        {
            let grain = 0.5 + SENSOR_NOISE * sensor.white(index as i32, 0);
            for (byte, channel) in bytes.iter_mut().zip(colour) {
                *byte = (channel * 255.0 + grain) as u8;
            }
        }
        image
    }

    /// True depth, and each pixel's [`Body`] as its number.
    pub(crate) fn maps(&self, frame: usize) -> (Grid<f32>, Grid<u8>) {
        let mut depth = Grid::filled(self.size(), 0.0);
        let mut labels = Grid::filled(self.size(), Body::Liver as u8);
        self.scan_tissue(frame, |pixel, [x, y, lift, ..]| {
            depth[pixel] = self.tissue.depth_at_rest([x, y]) + lift;
            labels[pixel] = self.tissue.body([x, y]) as u8;
        });
        self.scan_rods(frame, &mut depth, |pixel, rod, _| labels[pixel] = rod.body as u8);
        depth.values_mut().iter_mut().for_each(|depth| *depth *= self.options.depth_scale);
        (depth, labels)
    }

    /// Whether any pixel of `frame` shows `instrument`.
    pub(super) fn shows(&self, instrument: Body, frame: usize) -> bool {
        let mut rods =
            self.moment(frame).rods_in_camera.iter().filter(|rod| rod.body == instrument);
        rods.any(|rod| {
            let [columns, mut rows] = self.extent(rod);
            rows.any(|y| columns.clone().any(|x| rod.hit(self.ray([x as f32, y as f32])).is_some()))
        })
    }

    /// The line of sight through `pixel`, with a z of 1.
    pub(super) fn ray(&self, pixel: [f32; 2]) -> Point {
        self.intrinsics.unproject(pixel, 1.0).into()
    }

    /// The place on the tissue that lies on `ray`, by Newton's method from `place`, and where
    /// that is in the camera's axes.
    pub(super) fn tissue_on(
        &self,
        moment: &Moment,
        ray: Point,
        mut place: Place,
    ) -> (Place, Point) {
        const NUDGE: f32 = 1e-3;
        const LONGEST_STEP: f32 = 0.04;
        let in_camera = |place| {
            moment.camera_from_world.moved(self.tissue.position(place, &moment.deformation))
        };
        let miss = |at: Point| [at.x / at.z - ray.x, at.y / at.z - ray.y];
        // A fiftieth of a pixel.
        let close_enough = 0.02 / self.intrinsics.fx;
        let mut point = in_camera(place);
        for _ in 0..30 {
            let [x, y] = miss(point);
            if x.abs().max(y.abs()) < close_enough {
                break;
            }
            let slope = |nudged: Place| {
                let [moved_x, moved_y] = miss(in_camera(nudged));
                [(moved_x - x) / NUDGE, (moved_y - y) / NUDGE]
            };
            let [a, c] = slope([place[0] + NUDGE, place[1]]);
            let [b, d] = slope([place[0], place[1] + NUDGE]);
            let determinant = (a * d - b * c).max(0.05);
            let step = [(d * x - b * y) / determinant, (a * y - c * x) / determinant];
            let shortened = (LONGEST_STEP / step[0].abs().max(step[1].abs())).min(1.0);
            place = [place[0] - step[0] * shortened, place[1] - step[1] * shortened];
            point = in_camera(place);
        }
        (place, point)
    }

    fn nodes(&self, moment: &Moment) -> Grid<Node> {
        let Size { width, height } = self.size();
        let size = Size::new(width / NODE_STEP + 2, height / NODE_STEP + 2);
        let mut solved: Grid<(Place, Point)> = Grid::filled(size, Default::default());
        for y in 0..size.height {
            for x in 0..size.width {
                let ray = self.ray([(x * NODE_STEP) as f32, (y * NODE_STEP) as f32]);
                let guess = if x > 0 && y > 0 {
                    let [left, above, corner] =
                        [(x - 1, y), (x, y - 1), (x - 1, y - 1)].map(|node| solved[node].0);
                    [left[0] + above[0] - corner[0], left[1] + above[1] - corner[1]]
                } else {
                    [ray[0], ray[1]]
                };
                solved[(x, y)] = self.tissue_on(moment, ray, guess);
            }
        }
        Grid::from_fn(size, |x, y| {
            let (place, point) = solved[(x, y)];
            let (right, below) = ((x + 1).min(size.width - 1), (y + 1).min(size.height - 1));
            let across = solved[(right, y)].1 - solved[(x.saturating_sub(1), y)].1;
            let down = solved[(x, below)].1 - solved[(x, y.saturating_sub(1))].1;
            let (inward, sight) = (across.cross(&down).normalize(), point.normalize());
            let light = light_at(point) * (0.48 + 0.52 * inward.dot(&sight).max(0.0));
            let lift = point[2] - self.tissue.depth_at_rest(place);
            [place[0], place[1], lift, sight[0] - inward[0], sight[1] - inward[1], light]
        })
    }

    fn scan_tissue(&self, frame: usize, mut visit: impl FnMut((usize, usize), Node)) {
        let nodes = self.nodes(self.moment(frame));
        let share = |pixel: usize| (pixel % NODE_STEP) as f32 / NODE_STEP as f32;
        let mut row = Vec::new();
        for y in 0..self.size().height {
            let (above, below) = (nodes.row(y / NODE_STEP), nodes.row(y / NODE_STEP + 1));
            row.clear();
            row.extend(above.iter().zip(below).map(|(&above, &below)| mix(above, below, share(y))));
            for x in 0..self.size().width {
                visit((x, y), mix(row[x / NODE_STEP], row[x / NODE_STEP + 1], share(x)));
            }
        }
    }

    /// Visits each pixel where a rod is nearer than `depth`, and lowers `depth` to it.
    fn scan_rods(
        &self,
        frame: usize,
        depth: &mut Grid<f32>,
        mut visit: impl FnMut((usize, usize), &Rod, Point),
    ) {
        for rod in &self.moment(frame).rods_in_camera {
            let [columns, rows] = self.extent(rod);
            for y in rows {
                for x in columns.clone() {
                    let pixel = [x as f32, y as f32];
                    if let Some(z) = rod.hit(self.ray(pixel)).filter(|&z| z < depth[(x, y)]) {
                        depth[(x, y)] = z;
                        visit((x, y), rod, self.intrinsics.unproject(pixel, z).into());
                    }
                }
            }
        }
    }

    /// The columns and rows that a rod in the camera's axes can cover.
    fn extent(&self, rod: &Rod) -> [std::ops::Range<usize>; 2] {
        let lens = self.intrinsics;
        let Size { width, height } = self.size();
        [(0, lens.cx, width), (1, lens.cy, height)].map(|(axis, centre, length)| {
            let (mut low, mut high) = (f32::MAX, f32::MIN);
            for end in [rod.start, rod.end()] {
                for (aside, deeper) in [(-1.0, -1.0), (-1.0, 1.0), (1.0, -1.0), (1.0, 1.0)] {
                    // An end behind the camera lies far out on its own side.
                    let z = (end[2] + deeper * rod.radius).max(1e-3);
                    let pixel = (end[axis] + aside * rod.radius) / z * lens.fx + centre;
                    (low, high) = (low.min(pixel), high.max(pixel));
                }
            }
            low as usize..((high + 2.0) as usize).min(length)
        })
    }
}

/// The light is at the camera. It falls with the square of distance, which a display's gamma
/// turns into about its first power.
fn light_at(point: Point) -> f32 {
    0.56 / point.norm()
}

/// Blurs the given pixels a little, as a lens would, so that instruments have no jagged outline.
fn soften(colours: &mut Grid<[f32; 3]>, pixels: &[(usize, usize)]) {
    let Size { width, height } = colours.size();
    let softened = |&(x, y): &(usize, usize)| {
        let across =
            mix(colours[(x.saturating_sub(1), y)], colours[((x + 1).min(width - 1), y)], 0.5);
        let down =
            mix(colours[(x, y.saturating_sub(1))], colours[(x, (y + 1).min(height - 1))], 0.5);
        mix(colours[(x, y)], mix(across, down, 0.5), 0.7)
    };
    let softened: Vec<[f32; 3]> = pixels.iter().map(softened).collect();
    for (&pixel, colour) in pixels.iter().zip(softened) {
        colours[pixel] = colour;
    }
}
