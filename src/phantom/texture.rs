//! What liver, gallbladder and fat look like.

use super::Body;
use super::blend::{mix, shaded, smoothstep};
use super::noise::Noise;

/// Red, green and blue from 0 to 1 as a display shows them, then the fine slope along x and y
/// that breaks highlights up.
pub(super) type Finish = [f32; 5];

pub(super) fn finish(body: Body, noise: Noise, at: [f32; 2]) -> Finish {
    let (colour, [slope_x, slope_y]) = match body {
        Body::Gallbladder => (gallbladder(noise.other(10), at), [0.0; 2]),
        Body::Fat => fat(noise.other(20), at),
        _ => (liver(noise.other(30), at), [0.0; 2]),
    };
    let grain = noise.other(40).smooth(at, 110.0);
    let [red, green, blue] = shaded(colour, 1.0 + 0.05 * grain);
    let ripple = |index| {
        0.13 * noise.other(index).smooth(at, 13.0) + 0.1 * noise.other(index + 1).smooth(at, 60.0)
    };
    [red, green, blue, slope_x + ripple(50), slope_y + ripple(60)]
}

fn liver(noise: Noise, at: [f32; 2]) -> [f32; 3] {
    let tone = 0.5 + 0.6 * noise.cloudy(at, 4.0);
    let colour = mix([0.42, 0.16, 0.20], [0.62, 0.30, 0.30], tone);
    let colour = shaded(colour, 1.0 + 0.11 * noise.other(3).cloudy(at, 38.0));
    let capsule =
        noise.other(4).veins(at, 6.0, 0.035) * (0.55 + 0.45 * noise.other(5).smooth(at, 5.0));
    mix(colour, [0.76, 0.52, 0.55], 0.4 * capsule)
}

fn gallbladder(noise: Noise, at: [f32; 2]) -> [f32; 3] {
    let tone = smoothstep(-0.6, 0.6, noise.cloudy(at, 5.0));
    let colour = mix([0.60, 0.62, 0.56], [0.82, 0.68, 0.62], tone);
    let colour = shaded(colour, 1.0 + 0.07 * noise.other(3).cloudy(at, 34.0));
    let flush = smoothstep(-0.4, 0.6, noise.other(4).smooth(at, 6.0));
    let colour =
        mix(colour, [0.74, 0.34, 0.34], 0.55 * flush * noise.other(5).veins(at, 17.0, 0.1));
    mix(colour, [0.60, 0.17, 0.22], 0.55 * noise.other(6).veins([at[0], 0.5 * at[1]], 6.0, 0.04))
}

fn fat(noise: Noise, at: [f32; 2]) -> ([f32; 3], [f32; 2]) {
    let bent = [0, 1].map(|axis| at[axis] + 0.014 * noise.other(7 + axis as u32).smooth(at, 22.0));
    let (way, inside) = noise.cell(bent, 15.0);
    let tone = 0.5 + 0.6 * noise.other(3).cloudy(at, 7.0);
    let colour = mix([0.78, 0.47, 0.30], [0.88, 0.71, 0.44], tone);
    let colour = shaded(colour, 1.0 + 0.06 * noise.other(4).cloudy(at, 40.0));
    let crease =
        (1.0 - smoothstep(0.0, 0.35, inside)) * (0.3 + 0.3 * noise.other(5).smooth(at, 9.0));
    let colour = mix(colour, [0.70, 0.33, 0.19], crease);
    let colour = mix(colour, [0.66, 0.15, 0.14], 0.65 * noise.other(6).veins(at, 5.0, 0.04));
    (colour, way.map(|offset| 0.55 * offset))
}
