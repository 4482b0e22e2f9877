//! When a sign-off for one build also counts for a later one.
//!
//! Nothing is written for the later build. The sign-off names the image, the summary says which builds
//! were recorded, and every other fact must be as it was signed.

use std::collections::BTreeSet;

use super::facts::{self, Kind};
use super::{Event, Facts};
use crate::baseline::image::repository;
use crate::derive::Proposal;
use crate::evidence::Behavior;
use crate::input::scrub;

/// The build under review.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Build {
    /// What the request and the baseline call it, without a version.
    pub names: BTreeSet<String>,
    /// The hashes that show it to be recorded, less those that also stand for another build.
    witnesses: BTreeSet<String>,
}

/// How a summary names a build. A new tag is a new build, whatever digest the request still has.
pub fn build_name(reference: &str, image: Option<&str>) -> String {
    scrub(format!("{} {}", facts::workload(reference), image.unwrap_or_default()).trim_end()).into()
}

impl Build {
    pub fn of(proposal: &Proposal, behavior: &Behavior) -> Self {
        let Some(reference) = proposal.workload.reference.as_ref().map(ToString::to_string) else {
            return Self::default();
        };
        let (image, digest) = (proposal.baseline.image.as_deref(), facts::workload(&reference));
        // The image may be pinned after it was recorded.
        let is_pinned =
            proposal.baseline.image_digest.as_deref().map(facts::workload) == Some(digest.clone());
        let name = build_name(&reference, image);
        let is_this = |recorded: &str| {
            recorded == name || (is_pinned && recorded.split(' ').next() == Some(&digest))
        };
        let hashes = |is_wanted: bool| {
            let builds = behavior.builds.iter().filter(|(build, _)| is_this(&build.0) == is_wanted);
            BTreeSet::from_iter(builds.flat_map(|(_, hashes)| hashes).map(|hash| hash.0.clone()))
        };
        let named = reference.split_once('@').map(|(name, _)| name);
        let names =
            named.into_iter().chain(image).map(|name| scrub(&repository(name)).into_owned());
        Self { names: names.collect(), witnesses: &hashes(true) - &hashes(false) }
    }

    /// Whether it has a recording that is none of these.
    pub fn is_recorded_beside(&self, recordings: &BTreeSet<String>) -> bool {
        !self.witnesses.is_subset(recordings)
    }

    /// Whether the sign-off counts for this build, whose facts are `now`. If not, why not, as a clause.
    /// None for a sign-off of one build alone.
    pub fn carries(
        &self,
        sign_off: &Event,
        now: &Facts,
        is_allowed: bool,
    ) -> Option<Result<(), &'static str>> {
        let judged = sign_off.judged()?;
        let names = judged.rebuilds.as_ref()?;
        Some(if !is_allowed {
            Err("the policy lets no sign-off cover rebuilds")
        } else if !self.names.is_subset(names) {
            Err("it covers rebuilds of another image")
        } else if of_any_build(&judged.facts) != of_any_build(now) {
            Err("it covers only rebuilds that show nothing new")
        } else if !self.is_recorded_beside(&judged.recordings) {
            Err(
                "it covers rebuilds, but the evidence file holds no recording of this one; record it",
            )
        } else {
            Ok(())
        })
    }
}

/// Without what names one build. The calls that were made vary from run to run, and the allowlist's
/// own facts hold those that are granted.
pub fn of_any_build(facts: &Facts) -> Facts {
    let build = facts.build();
    facts.without(|kind, values| {
        kind == Kind::SeenCalls
            || (kind == Kind::Statement && facts::is_stamp(values))
            || build.iter().any(|fact| fact == (kind, values))
    })
}
