//! Everything that is particular to one platform, in a folder for each.
//!
//! A folder has the same parts wherever they apply: `read` (a `Source`, with its table of settings),
//! `enforce` (an `Enforcer`), `write` (its `Format`s) and `record` (a `Runner`). Its `mod.rs` holds its `Target`, and
//! gathers all of them as `PARTS`. Any baseline exports to any target, so the two traits are apart.

mod bundle;
mod container;
mod files;
mod host;
mod kubernetes;
mod loading;
mod source;
mod systemd;
#[cfg(test)]
mod tests;
mod workloads;

use std::sync::LazyLock;

use crate::baseline::{Baseline, Platform};
use crate::catalog::did_you_mean;
use crate::derive::Proposal;
use crate::derive::enforcement::{Enforcer, Enforcers};
use crate::export::Format;
use crate::export::bundle::{Bundle, Group};
use crate::input::{Error, Request, Result};
use crate::recorder::Runner;

pub use self::bundle::{Layout, bundle};
pub use self::container::IMAGE_VARIABLE as GUARD_IMAGE_VARIABLE;
pub use self::loading::{is_command_line, load, load_over, load_with};
pub use self::source::Instance;
use self::source::{Listed, Role, Shared, Source};
pub use self::workloads::{Cache, FoundWorkload, workloads};

/// Formats and targets are listed in this order. A later row is asked first whether a file is its
/// own, so a special case stands after the general one, as Quadlet does after systemd.
static PLATFORMS: &[Parts] = &[
    container::docker::PARTS,
    container::compose::PARTS,
    container::oci::PARTS,
    kubernetes::PARTS,
    systemd::PARTS,
    container::quadlet::PARTS,
    host::PARTS,
];

struct Parts {
    sources: &'static [fn() -> Box<dyn Source>],
    /// Keys that start a line in its YAML, which tell that from a description in words.
    top_keys: &'static [&'static str],
    /// How its files are named, other than YAML and JSON, for the search of a folder.
    endings: &'static [&'static str],
    targets: &'static [&'static dyn Target],
    formats: &'static [Format],
}

/// What a profile can be deployed on.
trait Target: Sync {
    fn enforcer(&self) -> Enforcer;

    /// The files that one deploys for this workload, the main one first.
    fn formats(&self, baseline: &Baseline) -> &'static [Format];

    /// Targets that answer alike are one group in a project's bundle.
    fn bundled_as(&self) -> Enforcer {
        self.enforcer()
    }

    /// Adds what deploys these workloads of a project: by default, a folder for each.
    fn add_to_bundle(&self, group: &Group<'_>, bundle: &mut Bundle) -> Result<()> {
        group.each().try_for_each(|(name, subject)| {
            let formats = self.formats(&subject.profile.proposal.baseline);
            let command = formats.first().and_then(|format| format.how_to_apply(subject));
            let command = command.map(|command| format!("# In each workload's folder:\n{command}"));
            bundle.commands.extend(command);
            bundle.add_in_folder(&format!("{name}/"), name, subject, formats)
        })
    }

    /// None where it cannot record such a workload, or leaves that to Docker.
    fn recorder(&self, _: &Baseline) -> Option<Runner> {
        None
    }
}

fn targets() -> impl Iterator<Item = &'static dyn Target> {
    PLATFORMS.iter().flat_map(|parts| parts.targets).copied()
}

/// The first target stands in for a baseline that names no platform.
fn target(name: &str) -> &'static dyn Target {
    targets().find(|target| target.enforcer().name == name).unwrap_or(PLATFORMS[0].targets[0])
}

/// A request that names no target gets its baseline's platform.
pub fn enforcers(request: &Request, baseline: &Baseline) -> Result<Enforcers> {
    let today = target(baseline.platform().0).enforcer();
    let Some(stated) = &request.target else { return Ok(Enforcers { target: today, today }) };
    let all = || targets().map(Target::enforcer);
    let target = all().find(|target| target.name == stated.name).ok_or_else(|| {
        let names: Vec<_> = all().map(|target| target.name).collect();
        let hint = did_you_mean(&stated.name, names.iter().copied());
        Error::new(
            format!("target: unknown value{hint}"),
            format!("write one of {}", names.join(", ")),
        )
        .in_file(&stated.file)
        .at_line(stated.line)
    })?;
    Ok(Enforcers { target, today })
}

pub fn formats() -> &'static [Format] {
    static ALL: LazyLock<Vec<Format>> = LazyLock::new(|| {
        let own = PLATFORMS.iter().flat_map(|parts| parts.formats);
        Format::COMMON.iter().chain(own).copied().collect()
    });
    &ALL
}

impl clap::ValueEnum for Format {
    fn value_variants<'a>() -> &'a [Self] {
        formats()
    }

    fn to_possible_value(&self) -> Option<clap::builder::PossibleValue> {
        Some(self.name.into())
    }
}

/// The files that one deploys on the proposal's target, the main one first.
pub fn deployed_formats(proposal: &Proposal) -> &'static [Format] {
    target(proposal.target.name).formats(&proposal.baseline)
}

/// The files of the export that `found` would have been deployed from, the main one first.
pub fn formats_behind(found: &Baseline, proposal: &Proposal) -> &'static [Format] {
    let (approved, platform) = (deployed_formats(proposal), found.platform());
    let native = target(platform.0).formats(found);
    let is_a_report = !(native[0].patches)(found)
        && (platform == Platform::UNSTATED || approved[0].reported_by.contains(&platform));
    if is_a_report || approved[0] == native[0] { approved } else { native }
}

/// A workload is recorded where it runs today if it can be, or else on its target, or else on Docker.
pub fn recorder(baseline: &Baseline, enforcers: Enforcers) -> Runner {
    let mut runners = [enforcers.today, enforcers.target]
        .into_iter()
        .filter_map(|enforcer| target(enforcer.name).recorder(baseline));
    runners.next().unwrap_or(container::docker::RECORDER)
}
