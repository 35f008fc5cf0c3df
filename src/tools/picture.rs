//! A frame as `frame` and `sheet` show it: marked, with candidate points, and zoomed.

use image::RgbImage;
use image::imageops::{FilterType, crop_imm, resize};

use super::Toolbox;
use crate::draw::{self, Tags};
use crate::geometry::{Grid, Size, Span, Timestep};
use crate::scene::Kind;
use crate::{Error, Result};

const CANDIDATE: draw::Colour = [0, 255, 120];
const MOST_ZOOM: f32 = 8.0;
const MOST_PIXELS: usize = 200;

#[derive(Default)]
pub(super) struct Annotations<'a> {
    pub marks: bool,
    pub point: Option<[f32; 2]>,
    pub track: &'a [[f32; 2]],
    pub zoom: Option<f32>,
    /// Whether ticks count from 0 to 1000 across the picture, and not in pixels.
    pub in_thousandths: bool,
}

impl Toolbox {
    /// Where the instruments' tips are, which no label may cover.
    pub(crate) fn tip_pixels(&self, timestep: Timestep) -> Result<Vec<[f32; 2]>> {
        let instruments = self.scene.objects().iter().filter(|it| it.kind == Kind::Instrument);
        let tips = instruments.map(|it| {
            Ok(self.tip(it.id, Some(Span { first: timestep, last: timestep }))?.pixels[0])
        });
        tips.filter_map(Result::transpose).collect()
    }

    /// The picture at `size`, and the room that is left on it for labels.
    pub(super) fn picture(
        &self,
        timestep: Timestep,
        annotations: &Annotations,
        size: Size,
    ) -> Result<(RgbImage, Tags)> {
        let frame = self.checked("timestep", timestep)?.0 * self.scene.stride();
        let mut image = self.scene.image(frame)?.ok_or_else(|| {
            let cause = format!("the scene keeps no picture at timestep {timestep}");
            Error::bad_input(
                "timestep",
                cause,
                "Choose one at which `objects` lists something as present",
            )
        })?;
        if annotations.track.len() > MOST_PIXELS {
            return Err(Error::bad_input(
                "pixels",
                "there are too many",
                format!("Give up to {MOST_PIXELS}"),
            ));
        }
        let labels =
            self.scene.maps(timestep)?.filter(|_| annotations.marks).map(|maps| maps.objects);
        let (whole, [left, top, width, height]) = (self.scene.size(), self.crop(annotations)?);
        if (size, [width, height]) != (whole, [image.width(), image.height()]) {
            let part = crop_imm(&image, left, top, width, height);
            image = resize(&*part, size.width as u32, size.height as u32, FilterType::CatmullRom);
        }
        let scale = size.width as f32 / width as f32;
        let shown =
            |[x, y]: [f32; 2]| [x - left as f32, y - top as f32].map(|at| (at + 0.5) * scale - 0.5);
        let spared = self.tip_pixels(timestep)?.into_iter().chain(annotations.point).map(shown);
        let mut tags = Tags::sparing(&image, spared);
        let labels = labels.map(|labels| {
            let labels = labels.resized_nearest(whole);
            Grid::from_fn(Size::new(width as usize, height as usize), |x, y| {
                labels[(x + left as usize, y + top as usize)]
            })
        });
        labels.iter().for_each(|labels| draw::masks(&mut image, labels));
        if annotations.zoom.is_some() {
            let per_pixel =
                |side: usize| if annotations.in_thousandths { 1000.0 / side as f32 } else { 1.0 };
            let origin = if annotations.in_thousandths { 0.5 } else { 0.0 };
            let axis = |start: u32, side| {
                [
                    (start as f32 - 0.5 + 0.5 / scale + origin) * per_pixel(side),
                    per_pixel(side) / scale,
                ]
            };
            tags.ticks(&mut image, [axis(left, whole.width), axis(top, whole.height)]);
        }
        draw::line(
            &mut image,
            &annotations.track.iter().copied().map(shown).collect::<Vec<_>>(),
            CANDIDATE,
        );
        annotations.point.into_iter().for_each(|at| draw::point(&mut image, shown(at), CANDIDATE));
        let names: Vec<String> =
            self.scene.objects().iter().map(|it| format!("{} {}", it.id, it.name)).collect();
        labels.iter().for_each(|labels| tags.captions(&mut image, labels, &names));
        Ok((image, tags))
    }

    /// Left, top, width and height of what is shown.
    fn crop(&self, annotations: &Annotations) -> Result<[u32; 4]> {
        let (size, zoom) = (self.scene.size(), annotations.zoom.unwrap_or(1.0));
        if !(1.0..=MOST_ZOOM).contains(&zoom) {
            return Err(Error::bad_input(
                "zoom",
                format!("it is {zoom}"),
                format!("Use 1 to {MOST_ZOOM}"),
            ));
        }
        let middle = [size.width, size.height].map(|side| side as f32 / 2.0);
        let [x, y] = self.checked_pixel("pixel", annotations.point.unwrap_or(middle))?;
        let [(left, width), (top, height)] =
            [(x, size.width as f32), (y, size.height as f32)].map(|(at, side)| {
                let length = (side / zoom).ceil();
                ((at - length / 2.0).clamp(0.0, side - length) as u32, length as u32)
            });
        Ok([left, top, width, height])
    }
}
