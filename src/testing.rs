//! Helpers that the unit tests share.

use proptest::test_runner::{Config, RngSeed};

use crate::posture::AbsPath;

/// Property tests try the same cases on every run, so a failure in CI can be repeated.
pub fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(0x5eed),
        failure_persistence: None,
        ..Config::default()
    }
}

pub fn path(text: &str) -> AbsPath {
    text.parse().unwrap()
}
