//! Vectors of floats as wide as this processor has them, chosen at run time.
//!
//! Code that is generic over [`Simd`] must be `#[inline(always)]` all the way up to
//! [`vectorised!`], and must keep vectors out of closures, or it is compiled without the wide
//! instructions.

use std::ops::{Add, AddAssign, Div, Mul, Sub};

pub(crate) use pulp::Simd;

// No wider than eight lanes, which is one row of a patch.
#[cfg(target_arch = "x86_64")]
pub(crate) fn widest() -> Option<pulp::x86::V3> {
    pulp::x86::V3::try_new()
}

#[cfg(target_arch = "aarch64")]
pub(crate) fn widest() -> Option<pulp::aarch64::Neon> {
    pulp::aarch64::Neon::try_new()
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
pub(crate) fn widest() -> Option<pulp::Scalar> {
    None
}

/// Makes a closure `FnOnce` only. Any other is called through a shim that need not be inlined.
#[inline(always)]
pub(crate) fn once<T, F: FnOnce() -> T>(closure: F) -> F {
    closure
}

/// Evaluates `$body` with `$simd` bound to the widest instructions that the processor has.
macro_rules! vectorised {
    ($simd:ident => $body:expr) => {
        match $crate::perceive::flow::simd::widest() {
            Some($simd) => pulp::Simd::vectorize(
                $simd,
                $crate::perceive::flow::simd::once(
                    #[inline(always)]
                    || $body,
                ),
            ),
            None => {
                let $simd = pulp::Scalar::new();
                $body
            }
        }
    };
}
pub(crate) use vectorised;

#[derive(Clone, Copy)]
pub(crate) struct Lanes<S: Simd>(S, S::f32s);

impl<S: Simd> Lanes<S> {
    pub(crate) const COUNT: usize = S::F32_LANES;

    #[inline(always)]
    pub(crate) fn splat(simd: S, value: f32) -> Self {
        Self(simd, simd.splat_f32s(value))
    }

    #[inline(always)]
    pub(crate) fn load(simd: S, values: &[f32], at: usize) -> Self {
        Self(simd, S::as_simd_f32s(&values[at..at + Self::COUNT]).0[0])
    }

    #[inline(always)]
    pub(crate) fn store(self, values: &mut [f32], at: usize) {
        S::as_mut_simd_f32s(&mut values[at..at + Self::COUNT]).0[0] = self.1;
    }

    /// Adds `a * b`.
    #[inline(always)]
    pub(crate) fn add_product(&mut self, a: Self, b: Self) {
        self.1 = self.0.mul_add_e_f32s(a.1, b.1, self.1);
    }

    /// This where `share` is 0 and `other` where it is 1.
    #[inline(always)]
    pub(crate) fn mix(mut self, other: Self, share: Self) -> Self {
        self.add_product(other - self, share);
        self
    }

    #[inline(always)]
    pub(crate) fn max(self, other: Self) -> Self {
        Self(self.0, self.0.max_f32s(self.1, other.1))
    }

    #[inline(always)]
    pub(crate) fn sum(self) -> f32 {
        self.0.reduce_sum_f32s(self.1)
    }
}

macro_rules! operators {
    ($($name:ident $method:ident $instruction:ident,)*) => {$(
        impl<S: Simd> $name for Lanes<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(self.0, self.0.$instruction(self.1, other.1))
            }
        }
    )*};
}

operators!(Add add add_f32s, Sub sub sub_f32s, Mul mul mul_f32s, Div div div_f32s,);

impl<S: Simd> AddAssign for Lanes<S> {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}
