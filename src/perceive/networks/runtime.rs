//! Finds and starts ONNX Runtime, once per process.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};

use ort::environment::{Environment, GlobalThreadPoolOptions};
use ort::ep::cuda::ConvAlgorithmSearch;
use ort::ep::{CUDA, ExecutionProvider};
use ort::logging::LogLevel;
use ort::session::Session;
use ort::session::builder::SessionBuilder;

use super::install::{self, Flavour};
use super::{cache_folder, folder_in, variable};
use crate::{Error, Result};

const TELEMETRY_SWITCH: &str = "ORT_DISABLE_TELEMETRY";

/// Where networks should run, from `LAP4D_PROVIDER`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Provider {
    Auto,
    Cpu,
    Cuda,
}

impl Provider {
    pub(super) fn wanted() -> Result<Self> {
        match variable("LAP4D_PROVIDER").map(|name| name.to_lowercase()).as_deref() {
            None | Some("auto") => Ok(Self::Auto),
            Some("cpu") => Ok(Self::Cpu),
            Some("cuda") => Ok(Self::Cuda),
            Some(other) => Err(Error::bad_input(
                "LAP4D_PROVIDER",
                format!("{other:?} is not a provider"),
                "Set it to auto, cpu or cuda",
            )),
        }
    }
}

/// The loaded library.
pub(crate) struct Runtime {
    environment: Environment,
    pub path: PathBuf,
    pub version: String,
}

/// Switches off the uploader in Microsoft's builds, which starts before their API can stop it.
/// A program should call this before it starts any thread.
pub(crate) fn forbid_telemetry() {
    if std::env::var_os(TELEMETRY_SWITCH).is_none_or(|value| value != "1") {
        // SAFETY: the binary gets here before it has threads. Later, Rust's own readers of the
        // environment take the same lock, and the runtime that reads it from C is not yet loaded.
        unsafe { std::env::set_var(TELEMETRY_SWITCH, "1") };
    }
}

/// The runtime, downloaded first if this machine has none.
pub(crate) fn get() -> Result<&'static Runtime> {
    if let Some(runtime) = installed()? {
        return Ok(runtime);
    }
    let library = install::install(Flavour::Cpu, &cache_folder())?;
    installed()?.ok_or_else(|| unusable(&library, "the library has vanished"))
}

/// The runtime if this machine has one. Nothing is downloaded.
pub(crate) fn installed() -> Result<Option<&'static Runtime>> {
    static RUNTIME: OnceLock<Runtime> = OnceLock::new();
    static STARTING: Mutex<()> = Mutex::new(());
    let _alone = STARTING.lock().unwrap_or_else(PoisonError::into_inner);
    if RUNTIME.get().is_none() {
        forbid_telemetry();
        if let Some(runtime) = find()? {
            RUNTIME.get_or_init(|| runtime);
        }
    }
    Ok(RUNTIME.get())
}

fn find() -> Result<Option<Runtime>> {
    if let Some(path) = folder_in("ORT_DYLIB_PATH") {
        let remedy = "Point ORT_DYLIB_PATH at ONNX Runtime 1.21 or later, or unset it to have \
                      lap4d fetch one";
        let refuse = |cause| Error::unavailable(path.display(), cause, remedy);
        return start(&path).map(Some).map_err(refuse);
    }
    let own = |flavour: Flavour| Some(flavour.library(&cache_folder())).filter(|p| p.is_file());
    let start_own = |path: PathBuf| start(&path).map_err(|cause| unusable(&path, &cause));
    if let Some(path) = own(Flavour::Cuda) {
        return start_own(path).map(Some);
    }
    let names = [install::LIBRARY, "libonnxruntime.so.1", "/opt/homebrew/lib/libonnxruntime.dylib"];
    for name in names {
        match start(Path::new(name)) {
            Ok(runtime) => return Ok(Some(runtime)),
            Err(cause) => log::debug!("{name}: {cause}"),
        }
    }
    own(Flavour::Cpu).map(start_own).transpose()
}

fn unusable(library: &Path, cause: &str) -> Error {
    let remedy = "Delete its folder to download it again, or point ORT_DYLIB_PATH at a build of \
                  ONNX Runtime for this system";
    Error::unavailable(library.display(), cause, remedy)
}

/// Whether an ELF file ends before its own tables do. Loading one would kill the process.
fn is_cut_short(path: &Path) -> bool {
    let mut header = [0; 48];
    let Ok(mut file) = fs::File::open(path) else { return false };
    let length = file.metadata().map_or(0, |metadata| metadata.len());
    file.read_exact(&mut header).is_ok()
        && header.starts_with(b"\x7fELF\x02\x01")
        && bytemuck::pod_read_unaligned::<u64>(&header[40..]) > length
}

/// Loads the library at `path`, or says why it will not do.
fn start(path: &Path) -> Result<Runtime, String> {
    use ort::LoadDynamicError::{BadVersion, Dlopen};
    if is_cut_short(path) {
        return Err("this ONNX Runtime library is cut short".into());
    }
    // A bare name is left to the system's search; `ort` would take a relative path from the binary.
    let path = if path.components().count() > 1 { std::path::absolute(path).ok() } else { None }
        .unwrap_or_else(|| path.to_owned());
    let builder = ort::init_from(&path).map_err(|error| match error {
        Dlopen { error, .. } => {
            let detail = std::error::Error::source(&error).map(ToString::to_string);
            format!("ONNX Runtime cannot be loaded ({})", detail.unwrap_or(error.to_string()))
        }
        BadVersion { version_str, .. } => format!("ONNX Runtime {version_str} is too old"),
        _ => "this library is not ONNX Runtime".to_owned(),
    })?;
    let build = || {
        // Threads that spin between runs would take the cores from decoding and geometry.
        let threads = GlobalThreadPoolOptions::default()
            .with_intra_threads(rayon::current_num_threads())?
            .with_inter_threads(1)?
            .with_spin_control(false)?;
        builder.with_telemetry(false).with_global_thread_pool(threads).build()
    };
    let environment = build().map_err(|error| format!("ONNX Runtime does not start ({error})"))?;
    if variable("ORT_LOG").is_none() {
        // Its errors come back as results, and would otherwise be printed twice.
        environment.set_log_level(LogLevel::Fatal);
    }
    let version = version_of(&path).unwrap_or_else(|| "of unknown version".into());
    Ok(Runtime { environment, path, version })
}

fn version_of(path: &Path) -> Option<String> {
    type Entry = unsafe extern "C" fn() -> *const ort::sys::OrtApiBase;
    // SAFETY: `ort` has loaded this library and called the same two functions.
    unsafe {
        let library = libloading::Library::new(path).ok()?;
        let base = library.get::<Entry>(b"OrtGetApiBase").ok()?().as_ref()?;
        Some(std::ffi::CStr::from_ptr((base.GetVersionString)()).to_string_lossy().into_owned())
    }
}

fn no_cuda(cause: impl std::fmt::Display, remedy: &str) -> Error {
    Error::unavailable("ONNX Runtime's CUDA provider", cause, remedy)
}

fn has_nvidia_driver() -> bool {
    let name = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };
    // SAFETY: loading NVIDIA's driver library has no preconditions. It is never unloaded.
    unsafe { libloading::Library::new(name) }.map(std::mem::forget).is_ok()
}

impl Runtime {
    /// Whether networks should be started on CUDA.
    pub(super) fn tries_cuda(&self) -> Result<bool> {
        let (built, driver) = (|| CUDA::is_available().unwrap_or(false), has_nvidia_driver);
        Ok(match Provider::wanted()? {
            Provider::Auto => built() && driver(),
            wanted => wanted == Provider::Cuda,
        })
    }

    /// Fails, saying what is missing, unless the CUDA provider starts.
    pub(crate) fn check_cuda(&self) -> Result<()> {
        self.session_builder(true).map(drop)
    }

    pub(super) fn session_builder(&self, cuda: bool) -> Result<SessionBuilder> {
        let mut builder = Session::builder(&self.environment)
            .map_err(|error| Error::failed("ONNX Runtime", error, "Run `lap4d doctor`"))?;
        if !cuda {
            return Ok(builder);
        }
        if !has_nvidia_driver() {
            let remedy = "Install the driver, then run `lap4d models pull --cuda`";
            return Err(no_cuda("there is no NVIDIA driver", remedy));
        }
        let remedy = "Run `lap4d models pull --cuda`, which needs a driver for CUDA 13";
        if !CUDA::is_available().unwrap_or(false) {
            return Err(no_cuda("this build of ONNX Runtime lacks it", remedy));
        }
        self.preload_cuda_libraries();
        // Trying every algorithm makes each first run three times as long.
        match CUDA::default()
            .with_conv_algorithm_search(ConvAlgorithmSearch::Heuristic)
            .register(&mut builder)
        {
            Ok(()) => Ok(builder),
            Err(error) => Err(no_cuda(format!("it does not start ({error})"), remedy)),
        }
    }

    /// Loads the NVIDIA libraries that were stocked beside the runtime, which is not on the
    /// system's search path. They need each other, so passes are made until one adds nothing.
    fn preload_cuda_libraries(&self) {
        let entries = fs::read_dir(self.path.with_file_name(install::NVIDIA_FOLDER));
        let mut waiting: Vec<PathBuf> =
            entries.into_iter().flatten().flatten().map(|entry| entry.path()).collect();
        loop {
            let before = waiting.len();
            // SAFETY: these are NVIDIA's libraries, checked against pinned hashes; none is unloaded.
            waiting
                .retain(|p| unsafe { libloading::Library::new(p) }.map(std::mem::forget).is_err());
            if waiting.len() == before {
                return;
            }
        }
    }
}
