//! Whether this machine can run the CUDA build of ONNX Runtime that lap4d fetches.

use cudarc::driver::{CudaContext, sys};

use crate::{Error, Result};

/// CUDA 13, as the driver numbers it.
const LEAST_DRIVER: i32 = 13_000;
/// Turing. CUDA 13 has dropped the GPUs before it.
const LEAST_CAPABILITY: (i32, i32) = (7, 5);

/// Fails, saying what is lacking, before 1.5 GB are fetched in vain.
pub(crate) fn check_for_cuda_build() -> Result<()> {
    // SAFETY: the first call only tries to load the driver's library, which the second needs.
    let driver = unsafe {
        let mut version = 0;
        (sys::is_culib_present() && sys::cuDriverGetVersion(&mut version).result().is_ok())
            .then_some(version)
    };
    let capability = || CudaContext::new(0).and_then(|gpu| gpu.compute_capability()).ok();
    let remedy = "Leave out --cuda, or add --to DIR to stock another machine";
    lack(driver, capability)
        .map_or(Ok(()), |cause| Err(Error::unavailable("--cuda", cause, remedy)))
}

fn lack(driver: Option<i32>, capability: impl FnOnce() -> Option<(i32, i32)>) -> Option<String> {
    match driver {
        None => return Some("there is no NVIDIA driver".into()),
        Some(version @ ..LEAST_DRIVER) => {
            let (major, minor) = (version / 1000, version % 1000 / 10);
            return Some(format!(
                "the driver is for CUDA {major}.{minor}, and the runtime needs CUDA 13 (driver \
                 580)"
            ));
        }
        Some(_) => {}
    }
    match capability() {
        None => Some("the NVIDIA driver finds no GPU".into()),
        Some(found @ (major, minor)) => (found < LEAST_CAPABILITY).then(|| {
            format!("the GPU has compute capability {major}.{minor}, and the runtime needs 7.5")
        }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_old_driver_and_an_old_gpu_are_named() {
        assert!(lack(Some(12_080), || Some((9, 0))).unwrap().contains("CUDA 12.8"));
        assert!(lack(Some(13_000), || Some((7, 0))).unwrap().contains("capability 7.0"));
        assert!(lack(None, || None).unwrap().contains("no NVIDIA driver"));
        assert_eq!(lack(Some(13_000), || Some((7, 5))), None);
    }
}
