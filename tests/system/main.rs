//! Checks that need root, Docker or `../shared`. A missing tool fails them; nothing is skipped.
//! `.ci/soak` runs those in a module named `soak`, and `.ci/run` the rest.
#![cfg(test)]

mod approval;
mod behavior;
mod containers;
mod docker;
mod docker_baseline;
mod exports;
mod full_disk;
mod growth;
mod kernel;
mod kubernetes;
mod lab;
mod lives;
mod production;
mod readers;
mod rig;
mod stack;
#[path = "../support/mod.rs"]
mod support;
mod systemd;
mod traces;
mod wild;

/// A file of the shared material, which must be there.
fn shared(path: &str) -> std::path::PathBuf {
    let found = support::project("../shared").join(path);
    assert!(found.exists(), "{} is missing", found.display());
    found
}
