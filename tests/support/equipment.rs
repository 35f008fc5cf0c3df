//! Where tests find what is not in the repository. Unit and command-line tests share it.

use std::path::{Path, PathBuf};

/// Says why a test is skipped. In CI none may be, for what CI could have.
pub fn skip<T>(reason: &str) -> Option<T> {
    assert!(std::env::var_os("CI").is_none(), "CI must not skip a test: {reason}");
    announce(reason)
}

fn announce<T>(reason: &str) -> Option<T> {
    // Straight to stderr, because the harness swallows what passing tests print.
    let notice = format!("SKIPPED {}: {reason}\n", std::thread::current().name().unwrap_or(""));
    std::io::Write::write_all(&mut std::io::stderr(), notice.as_bytes()).unwrap();
    None
}

/// A file in the development data beside the repository, which is not ours to redistribute.
pub fn shared(relative: &str) -> Option<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared");
    if !folder.join("data").is_dir() {
        return announce("there is no development data in ../shared");
    }
    let path = folder.join(relative);
    assert!(path.exists(), "../shared/{relative} is missing");
    Some(path)
}

/// A Python that has `tests/requirements.txt`; `make test` sets one up.
pub fn python() -> Option<PathBuf> {
    match std::env::var_os("LAP4D_TEST_PYTHON") {
        Some(path) => Some(path.into()),
        None => skip("LAP4D_TEST_PYTHON is not set; run `make test`"),
    }
}
