//! The kernel's own modules, which add to any target. They have formats alone.

mod apparmor;
mod landlock;

use super::Parts;
use crate::export::Format;

pub const PARTS: Parts = Parts {
    sources: &[],
    top_keys: &[],
    endings: &[],
    targets: &[],
    formats: &[Format::APPARMOR, Format::LANDLOCK],
};

impl Format {
    pub const APPARMOR: Self = Self {
        how_to_apply: |subject| Some(apparmor::how_to_apply(subject)),
        ..Self::new("apparmor", "apparmor.profile", "an AppArmor profile", apparmor::render)
    };
    pub const LANDLOCK: Self = Self {
        how_to_apply: |_| Some(landlock::how_to_apply()),
        ..Self::new(
            "landlock",
            "landlock-run.sh",
            "a script that runs a command under Landlock",
            landlock::render,
        )
    };
}
