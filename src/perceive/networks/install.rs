//! Gets ONNX Runtime from its makers: their wheel through the user's pip, or else their release.

use std::env::consts::{ARCH, OS};
use std::fs::{self, File};
use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::download::{Download, lock, sha256_of};
use super::variable;
use crate::media::atomic::folder_of;
use crate::monitor::check_interrupt;
use crate::{Error, Result};

const VERSION: &str = "1.32.0";
/// The release that stands in for the wheel is an older one, whose hashes are widely published.
const RELEASE_VERSION: &str = "1.22.0";
const PINS: &str = include_str!("../../../assets/onnxruntime.txt");
const RELEASES: &str = "https://github.com/microsoft/onnxruntime/releases/download";
const REMEDY: &str = "Install pip and check the network, or set ORT_DYLIB_PATH to the library, \
                      or stock this machine from another with `lap4d models pull --to DIR`";

/// The runtime's file name on this system.
pub(super) const LIBRARY: &str = if cfg!(windows) {
    "onnxruntime.dll"
} else if cfg!(target_os = "macos") {
    "libonnxruntime.dylib"
} else {
    "libonnxruntime.so"
};

/// The folder beside the runtime that holds CUDA and cuDNN.
pub(super) const NVIDIA_FOLDER: &str = "nvidia";

/// Which build of the runtime.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Flavour {
    Cpu,
    /// With the CUDA provider and the NVIDIA libraries that it needs.
    Cuda,
}

impl Flavour {
    fn name(self) -> &'static str {
        match self {
            Self::Cpu => "cpu",
            Self::Cuda => "cuda",
        }
    }

    /// Where its library is once installed under `cache`. Clusters share one cache between systems.
    pub(super) fn library(self, cache: &Path) -> PathBuf {
        cache.join("runtime").join(format!("{VERSION}-{OS}-{ARCH}-{}", self.name())).join(LIBRARY)
    }

    /// Its wheels for this system: platform, requirement and hash.
    fn wheels(self) -> Vec<[&'static str; 3]> {
        let prefix = format!("{OS}-{ARCH} {} ", self.name());
        let fields = |line: &'static str| line.split(' ').collect::<Vec<_>>().try_into().ok();
        PINS.lines().filter_map(|line| fields(line.strip_prefix(&prefix)?)).collect()
    }
}

/// Installs the runtime under `cache` unless it is there, and returns its library.
pub(crate) fn install(flavour: Flavour, cache: &Path) -> Result<PathBuf> {
    let library = flavour.library(cache);
    let folder = folder_of(&library);
    if library.is_file() {
        return Ok(library);
    }
    if super::hub::is_offline() {
        let remedy = "Unset it, set ORT_DYLIB_PATH to the library, or stock this machine from another \
             with `lap4d models pull --to DIR`";
        return Err(Error::unavailable(
            "ONNX Runtime",
            "it is not on this machine, and HF_HUB_OFFLINE is set",
            remedy,
        ));
    }
    let _lock = lock(folder)?;
    if library.is_file() {
        return Ok(library);
    }
    let unwritable = |error| Error::writing(folder, error);
    let scratch = tempfile::tempdir_in(folder_of(folder)).map_err(unwritable)?;
    let draft = scratch.path().join("draft");
    fs::create_dir_all(draft.join(NVIDIA_FOLDER)).map_err(unwritable)?;

    if let Some(why_not) = from_wheels(flavour, scratch.path(), &draft)? {
        if flavour == Flavour::Cuda {
            let remedy = "Install pip, or set ORT_DYLIB_PATH to a GPU build of ONNX Runtime";
            return Err(Error::unavailable("ONNX Runtime for CUDA", why_not, remedy));
        }
        log::warn!("ONNX Runtime: {why_not}; trying Microsoft's release instead");
        from_release(scratch.path(), &draft)?;
    }
    if !draft.join(LIBRARY).is_file() {
        return Err(Error::unavailable("ONNX Runtime", "the download holds no library", REMEDY));
    }
    if folder.exists() {
        fs::remove_dir_all(folder).map_err(unwritable)?;
    }
    fs::rename(&draft, folder).map_err(unwritable)?;
    Ok(library)
}

/// The user's pip, which knows their mirror, proxy and certificates.
fn pip() -> Option<Vec<&'static str>> {
    let ways: [&[&str]; 4] =
        [&["python3", "-m", "pip"], &["python", "-m", "pip"], &["pip3"], &["pip"]];
    let works = |way: &&[&str]| {
        let output = Command::new(way[0]).args(&way[1..]).arg("--version").output();
        output.is_ok_and(|output| output.status.success())
    };
    ways.into_iter().find(works).map(<[&str]>::to_vec)
}

/// Unpacks the wheels' libraries into `draft`, or says why pip cannot get them.
fn from_wheels(flavour: Flavour, scratch: &Path, draft: &Path) -> Result<Option<String>> {
    let wheels = flavour.wheels();
    if wheels.is_empty() {
        return Ok(Some(format!("there is no wheel for {OS} on {ARCH}")));
    }
    let Some(pip) = pip() else { return Ok(Some("pip is not installed".into())) };
    for (index, [platform, requirement, sha256]) in wheels.into_iter().enumerate() {
        log::info!("Downloading {requirement} with pip");
        let folder = scratch.join(index.to_string());
        let mut command = Command::new(pip[0]);
        command.args(&pip[1..]).args(["download", requirement, "--no-deps", "--only-binary=:all:"]);
        // One fixed wheel, whichever Python the user has: only its library is used.
        command.args(["--platform", platform, "--python-version=3.12", "--implementation=cp"]);
        command.args(["--disable-pip-version-check", "--retries=1", "--no-input", "--dest"]);
        let progress = if io::stderr().is_terminal() { io::stderr().into() } else { Stdio::null() };
        let output = command.arg(&folder).stdout(progress).output();
        check_interrupt()?;
        let wheel = fs::read_dir(&folder).ok().and_then(|mut files| files.next()?.ok());
        let Some(wheel) = wheel.map(|entry| entry.path()) else {
            let said = output.map_or_else(|e| e.to_string().into_bytes(), |output| output.stderr);
            let said = String::from_utf8_lossy(&said);
            let last = said.trim().lines().last().unwrap_or("no message");
            return Ok(Some(format!("pip cannot download {requirement} ({last})")));
        };
        if sha256_of(&wheel)? != sha256 {
            return Err(Error::failed(
                requirement,
                "the download is damaged: its SHA-256 hash is not the pinned one",
                "Run again; if it recurs, pip's index serves another build: set ORT_DYLIB_PATH",
            ));
        }
        unzip(&wheel, draft).map_err(|error| Error::writing(draft, error))?;
        fs::remove_file(&wheel).map_err(|error| Error::writing(&wheel, error))?;
    }
    Ok(None)
}

fn from_release(scratch: &Path, draft: &Path) -> Result<()> {
    let prefix = format!("{OS}-{ARCH} release ");
    let pinned = PINS.lines().find_map(|line| line.strip_prefix(&prefix)?.split_once(' '));
    let Some((name, sha256)) = pinned else {
        let cause = format!("there is no release for {OS} on {ARCH}");
        let remedy = "Build or install it, and set ORT_DYLIB_PATH to its library";
        return Err(Error::unavailable("ONNX Runtime", cause, remedy));
    };
    let releases = variable("LAP4D_RUNTIME_RELEASES").unwrap_or_else(|| RELEASES.into());
    let url = format!("{}/v{RELEASE_VERSION}/{name}", releases.trim_end_matches('/'));
    let (archive, title) = (scratch.join(name), format!("ONNX Runtime ({name})"));
    Download { title, url, token: None, sha256: Some(sha256.into()), remedy: REMEDY }
        .save(&archive)?;
    let unpack = if name.ends_with(".zip") { unzip } else { untar };
    unpack(&archive, draft).map_err(|error| Error::writing(draft, error))
}

/// Where a member of an archive belongs in the runtime's folder, if it is a library that we use.
fn place_for(member: &str) -> Option<PathBuf> {
    let name = Path::new(member).file_name()?.to_str()?;
    let is_library = name.contains(".so") || name.ends_with(".dylib") || name.ends_with(".dll");
    // NVBLAS would take over the process's BLAS calls, and dSYM holds only debug symbols.
    let unwanted = ["pybind", "tensorrt", "nvblas", "cufftw", "dSYM"];
    if !is_library || unwanted.iter().any(|word| member.contains(word)) {
        return None;
    }
    Some(match name.trim_start_matches("lib").split('.').next()? {
        "onnxruntime" => LIBRARY.into(),
        stem if stem.starts_with("onnxruntime") => name.into(),
        _ => Path::new(NVIDIA_FOLDER).join(name),
    })
}

fn keep(member: &str, content: &mut dyn Read, draft: &Path) -> io::Result<()> {
    if let Some(place) = place_for(member) {
        let mut file = File::create(draft.join(place))?;
        io::copy(content, &mut file)?;
        file.sync_data()?;
    }
    Ok(())
}

fn unzip(archive: &Path, draft: &Path) -> io::Result<()> {
    let mut archive = zip::ZipArchive::new(io::BufReader::new(File::open(archive)?))?;
    for index in 0..archive.len() {
        let mut member = archive.by_index(index)?;
        let name = member.name()?.into_owned();
        keep(&name, &mut member, draft)?;
    }
    Ok(())
}

fn untar(archive: &Path, draft: &Path) -> io::Result<()> {
    let mut archive = tar::Archive::new(flate2::read::GzDecoder::new(File::open(archive)?));
    for member in archive.entries()? {
        let mut member = member?;
        if member.header().entry_type().is_file() {
            let name = member.path()?.to_string_lossy().into_owned();
            keep(&name, &mut member, draft)?;
        }
    }
    // The checksum comes after the last member.
    io::copy(&mut archive.into_inner(), &mut io::sink()).map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_needed_libraries_are_unpacked_and_never_outside_the_folder() {
        let place = |member| place_for(member).map(|path| path.to_string_lossy().into_owned());
        assert_eq!(place("onnxruntime/capi/libonnxruntime.so.1.32.0").unwrap(), LIBRARY);
        assert_eq!(place("../../nvidia/lib/libcudnn.so.9").unwrap(), "nvidia/libcudnn.so.9");
        assert_eq!(place("onnxruntime/capi/onnxruntime_pybind11_state.so"), None);
        assert_eq!(place("onnxruntime/__init__.py"), None);
    }

    #[test]
    fn a_release_gives_its_library_and_not_the_links_to_it() {
        let folder = tempfile::tempdir().unwrap();
        let archive = folder.path().join("release.tgz");
        let packer =
            flate2::write::GzEncoder::new(File::create(&archive).unwrap(), Default::default());
        let mut builder = tar::Builder::new(packer);
        let mut header = tar::Header::new_gnu();
        header.set_size(4);
        builder.append_data(&mut header, "ort/lib/libonnxruntime.so.1.22.0", &b"real"[..]).unwrap();
        header.set_entry_type(tar::EntryType::Symlink);
        header.set_size(0);
        builder
            .append_link(&mut header, "ort/lib/libonnxruntime.so", "libonnxruntime.so.1")
            .unwrap();
        builder.into_inner().unwrap().finish().unwrap();
        untar(&archive, folder.path()).unwrap();
        assert_eq!(fs::read(folder.path().join(LIBRARY)).unwrap(), b"real");
    }

    #[test]
    fn every_pinned_runtime_has_the_version_that_names_its_folder() {
        let runtimes: Vec<_> = PINS
            .lines()
            .filter(|line| line.contains(" onnxruntime") && line.contains("=="))
            .collect();
        assert_eq!(runtimes.len(), 5);
        assert!(runtimes.iter().all(|line| line.contains(&format!("=={VERSION} "))));
    }
}
