//! Tracks against the picture: a point keeps its colour, and points are spread over the frame.

use crate::geometry::Size;
use crate::geometry::stats::quantile;
use crate::media::Clip;
use crate::scene::Tracks;

const POINTS: usize = 400;
/// So many points were spread over a whole picture, and not picked.
const DENSE: usize = 200;
/// Another reading wins if the points' colours change by less than this share under it.
const FAR_BETTER: f32 = 0.7;

/// The remedy, if so few of all positions are marked as visible that the marks may be inverted.
pub(crate) fn inverted_visibility(shown: usize, all: usize) -> Option<&'static str> {
    (10 * shown < 3 * all)
        .then_some("if `visibility` is true where a point is hidden, add --read-as occlusion")
}

/// `tracks` are in working pixels.
pub(crate) fn misfit(clip: &Clip, tracks: &Tracks) -> Option<String> {
    let (size, content, last) = (clip.size(), clip.content(), clip.frames() - 1);
    let known =
        tracks.positions.iter().zip(&tracks.visible).step_by(7).filter(|it| it.0[0].is_finite());
    let in_view = known.filter(|it| clip.field.nearest(*it.0) == Some(true));
    let (shown, all) =
        in_view.fold((0, 0), |(shown, all), it| (shown + usize::from(*it.1), all + 1));
    if let Some(remedy) = inverted_visibility(shown, all).filter(|_| all >= DENSE) {
        return Some(format!("most imported tracks are hidden; {remedy}"));
    }

    let sample = || (0..tracks.points).step_by(tracks.points.div_ceil(POINTS).max(1));
    let change = |place: &dyn Fn([f32; 2]) -> [f32; 2]| {
        let colour = |frame: usize, point: usize| {
            let (x, y) = size
                .pixel_at(place(tracks.positions_at(frame)[point]))
                .filter(|_| tracks.visible_at(frame)[point])?;
            Some(clip.images[frame][(x as u32, y as u32)].0)
        };
        let pairs = [[0, last / 2], [last / 2, last], [0, last]]
            .into_iter()
            .flat_map(|ends| sample().map(move |point| (ends, point)));
        let changes = pairs.filter_map(|([from, to], point)| {
            let (a, b) = colour(from, point).zip(colour(to, point))?;
            Some((0..3).map(|band| f32::from(a[band].abs_diff(b[band]))).sum::<f32>().min(90.0))
        });
        let changes: Vec<f32> = changes.collect();
        (changes.len() >= 60).then(|| changes.iter().sum::<f32>() / changes.len() as f32 + 2.0)
    };
    let [width, height] = [size.width, size.height].map(|side| side as f32 - 1.0);
    let readings = [
        ("with x and y swapped; add --read-as yx", change(&|[x, y]| [y, x])),
        ("upside down; count y from the top", change(&|[x, y]| [x, height - y])),
        ("mirrored; count x from the left", change(&|[x, y]| [width - x, y])),
    ];
    let as_they_are = change(&|at| at);
    log::debug!(
        "along the tracks colours change by {as_they_are:.1?}, and otherwise by {:.1?}",
        readings.map(|it| it.1)
    );
    let better =
        readings.into_iter().filter_map(|(name, change)| Some((name, change? / as_they_are?)));
    if let Some((name, _)) =
        better.filter(|it| it.1 < FAR_BETTER).min_by(|a, b| a.1.total_cmp(&b.1))
    {
        return Some(format!("the imported tracks follow the picture only {name}"));
    }

    // Points are seeded all over one frame, and drift from there.
    let seen_in = |frame: usize| {
        tracks
            .positions_at(frame)
            .iter()
            .zip(tracks.visible_at(frame))
            .filter(|it| *it.1)
            .map(|it| *it.0)
    };
    let seeded = (0..=last)
        .max_by_key(|&frame| tracks.visible_at(frame).iter().filter(|&&it| it).count())?;
    let ends = |axis: usize| {
        Some([
            quantile(seen_in(seeded).map(|at| at[axis]), 0.002)?,
            quantile(seen_in(seeded).map(|at| at[axis]), 0.998)?,
        ])
    };
    let ([left, right], [top, bottom]) = (ends(0)?, ends(1)?);
    let extent = Size::new(
        (left + right + 1.0).round().max(1.0) as usize,
        (top + bottom + 1.0).round().max(1.0) as usize,
    );
    let scaled = change(&|[x, y]| {
        [x * size.width as f32 / extent.width as f32, y * size.height as f32 / extent.height as f32]
    });
    let (short, long) = (
        |at: f32, end: usize| at < 0.9 * end as f32,
        |at: f32, side: usize| at > 1.05 * side as f32,
    );
    let is_huddled = (short(right, content.x + content.width)
        || short(bottom, content.y + content.height))
        && left.min(top) < 0.05 * size.side();
    let is_off = is_huddled || long(right, size.width) || long(bottom, size.height);
    let fits_scaled = as_they_are.zip(scaled).map(|(own, scaled)| scaled / own);
    log::debug!(
        "the tracks span {extent}, and scaled from that colours change {fits_scaled:.2?} times \
         as much"
    );
    let is_scaled = seen_in(seeded).count() >= DENSE
        && fits_scaled.is_some_and(|it| it < if is_off { 1.05 } else { FAR_BETTER });
    is_scaled.then(|| {
        let [width, height] = [extent.width, extent.height]
            .map(|side| (side as f32 * clip.scaling.magnification()).round());
        format!(
            "the imported tracks span about {width}x{height} pixels, but the input is {}; if \
             they were made at another size, give that with --tracks-size, and add --read-as \
             padded-tracks if it had bars",
            clip.scaling.input
        )
    })
}
