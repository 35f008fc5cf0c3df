use rayon::prelude::*;

use super::{cameras, depth, masks, tracks};
use crate::geometry::Size;
use crate::phantom::{Phantom, PhantomOptions};

#[test]
fn noisy_phantoms_raise_no_doubt() {
    (0..50).into_par_iter().for_each(|seed| {
        let options = PhantomOptions {
            seed,
            size: Size::new(192, 144),
            frames: 21,
            ..PhantomOptions::default()
        };
        let phantom = Phantom::new(&options);
        let (clip, (labels, points, geometry)) = (phantom.clip(), phantom.perceived(true));
        let (lenses, poses): (Vec<_>, Vec<_>) =
            geometry.cameras.iter().map(|it| (it.intrinsics, it.camera_from_world)).unzip();
        let doubts = [
            depth::inverted(&clip, &labels, &geometry.depth),
            depth::misplaced(&clip, &geometry.depth, Size::new(100, 100)),
            depth::unsteady(&points, &geometry.depth),
            cameras::misfit(&points, &geometry.depth, &lenses, &poses),
            tracks::misfit(&clip, &points),
            masks::misfits(&clip, &labels).next(),
        ];
        assert_eq!(doubts, [const { None }; 6], "seed {seed}");
    });
}
