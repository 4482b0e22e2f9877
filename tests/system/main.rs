//! Checks that need root, Docker or `../shared`. A missing tool fails them; nothing is skipped.
#![cfg(test)]

mod docker;
mod docker_baseline;
mod exports;
mod rig;
#[path = "../support/mod.rs"]
mod support;
mod traces;
mod wild;

/// A file of the shared material, which must be there.
fn shared(path: &str) -> std::path::PathBuf {
    let found = support::project("../shared").join(path);
    assert!(found.exists(), "{} is missing", found.display());
    found
}
