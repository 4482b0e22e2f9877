//! What the `docker` and `compose` formats share: the sandbox to state, and the engine's standing limits.

pub mod podman;
pub mod portable;
pub mod restating;

use super::enforce;
use super::enforce::Network;
use crate::baseline::{ExposureKind, Origin, Setting};
use crate::catalog::{CapabilitySet, Engine};
use crate::derive::enforcement::Enforcer;
use crate::derive::phrases::{list, short_list};
use crate::derive::{Conflict, Item, ItemId};
use crate::export::limits::Limits;
use crate::export::mounts::{self, ExistingMount, MountPlan};
use crate::export::text::{slug, unique_name};
use crate::export::{Mode, Subject, privileges, reasons};
use crate::input::Result;
use crate::posture::Axis;
use crate::review::Profile;

/// The approved profile, or in audit mode the baseline.
pub struct Sandbox<'a> {
    pub capabilities: CapabilitySet,
    pub is_privileged: bool,
    pub no_new_privileges: bool,
    pub is_readonly: bool,
    pub network: Network,
    pub mounts: MountPlan<'a>,
}

impl<'a> Sandbox<'a> {
    pub fn new(subject: &Subject<'a>, target: Enforcer, limits: &mut Limits) -> Result<Self> {
        let engine = if target == Enforcer::PODMAN { Engine::Podman } else { Engine::Docker };
        let mut sandbox = match subject.mode {
            Mode::Enforce => Self::approved(subject, target, limits)?,
            Mode::Audit => Self::as_today(subject, target, engine)?,
        };
        let platform = subject.profile.proposal.baseline.platform();
        restating::refuse_secrets(subject, &sandbox)?;
        portable::adapt(&mut sandbox.mounts, platform, engine, limits);
        let data =
            list(sandbox.mounts.new.iter().filter(|new| !new.is_scratch()).map(|new| new.path));
        if !data.is_empty() {
            limits.add(format!(
                "What a container wrote in {data} without a volume is LOST when it is replaced. Copy that out \
                 first with `{} cp`, and then into the new volume.",
                program(engine)
            ));
        }
        Ok(sandbox)
    }

    fn approved(subject: &Subject<'a>, target: Enforcer, limits: &mut Limits) -> Result<Self> {
        let (profile, proposal) = (subject.profile, subject.profile.proposal);
        let needs_root = enforce::need_of_a_writable_root(target, proposal, &profile.granted);
        let sandbox = Self {
            capabilities: profile.posture.capabilities,
            is_privileged: false,
            no_new_privileges: profile.granted.no_new_privileges(),
            is_readonly: profile.posture.filesystem.readonly && needs_root.is_none(),
            network: network(subject, target),
            mounts: mounts::plan(profile, limits)?,
        };
        declare_unreachable_hosts(profile, limits);
        sandbox.declare_standing_limits(profile, limits);
        if target != Enforcer::PODMAN {
            declare_lost_ambient_capabilities(profile, limits);
        }
        Ok(sandbox)
    }

    fn as_today(subject: &Subject<'a>, target: Enforcer, engine: Engine) -> Result<Self> {
        let (profile, baseline) = (subject.profile, &subject.profile.proposal.baseline);
        let is_on_an_engine = baseline.platform().is_on_an_engine();
        // A baseline from another platform may allow every capability, and the export must not copy that.
        let is_stated = is_on_an_engine
            && *baseline.origin(&Setting::Axis(Axis::Capabilities)) != Origin::Unstated;
        let usual = engine.default_capabilities().union(profile.posture.capabilities);
        let held = baseline.posture.capabilities;
        Ok(Self {
            capabilities: if is_stated { held } else { held.without(held.without(usual)) },
            is_privileged: is_on_an_engine
                && baseline
                    .exposures
                    .iter()
                    .any(|exposure| exposure.kind == ExposureKind::Privileged),
            no_new_privileges: baseline.no_new_privileges,
            is_readonly: baseline.posture.filesystem.readonly,
            network: network(subject, target),
            mounts: mounts::unchanged(profile)?,
        })
    }

    /// The host name to add to /etc/hosts, and whether the export must also set it as the container's host
    /// name. Docker adds that entry only for a container with a network.
    pub fn own_name(&self, subject: &Subject<'_>) -> Option<(String, bool)> {
        let proposal = subject.profile.proposal;
        let deployment = &proposal.baseline.deployment;
        if self.network != Network::Cut
            || deployment.container().network_mode.as_deref() == Some("none")
        {
            return None;
        }
        let looks_it_up = proposal.life.own_name_lookups.count > 0;
        let stated = deployment.container().hostname.clone().map(|name| (name, false));
        stated.or_else(|| looks_it_up.then(|| (slug(unique_name(subject)), true)))
    }

    fn declare_standing_limits(&self, profile: &Profile<'_>, limits: &mut Limits) {
        let (proposal, new) = (profile.proposal, &self.mounts.new);
        if !proposal.knows_image_volumes {
            limits
                .add("The image's VOLUME paths are not known, and the engine keeps each writable.");
        }
        if !proposal.baseline.platform().is_on_an_engine() {
            limits.add(
                "The baseline shows no container mounts. Make any others read-only, and leave out a mount here \
                 where you have one on that path.",
            );
        }
        privileges::declare_privileged_mode(profile, limits);
        let lifted = proposal
            .baseline
            .exposures
            .iter()
            .filter(|exposure| exposure.kind == ExposureKind::Unconfined);
        for exposure in lifted.filter(|_| proposal.baseline.platform().is_on_an_engine()) {
            limits.add(format!("The deployment still {} ({}).", exposure.what, exposure.origin));
        }
        limits.add(
            "A health check and `docker exec` run under this profile too, so each may fail unless it was recorded.",
        );
        let closes_a_volume = |kept: &ExistingMount<'_>| kept.is_image_volume && kept.readonly;
        if new.iter().any(|new| !new.is_scratch())
            || self.mounts.existing.iter().any(closes_a_volume)
        {
            limits.add(
                "A new volume is filled from the image once, so it hides what a later \
                image has at that path.",
            );
        }
        let ownerless = new.iter().filter(|new| new.is_scratch() && new.owner.is_none());
        let ownerless = list(ownerless.map(|new| new.path));
        if !ownerless.is_empty() {
            limits.add(format!(
                "The workload's user is unknown, so the tmpfs at {ownerless} belongs to root; set `runtime.user` if \
                 it runs as another."
            ));
        }
        let unlisted = new.iter().filter(|new| !new.is_scratch() && new.grant.ownership.is_none());
        let unlisted = list(unlisted.map(|new| new.path));
        if !unlisted.is_empty() && proposal.user != Some(0) {
            limits.add(format!(
                "A new volume takes its files and owner from the image, so the image must have {unlisted} with the \
                 workload's user as owner."
            ));
        }
    }
}

/// In audit mode a guard logs what no network would cut off.
pub fn network(subject: &Subject<'_>, target: Enforcer) -> Network {
    let (profile, baseline) = (subject.profile, &subject.profile.proposal.baseline);
    let has_none = baseline.deployment.container().network_mode.as_deref() == Some("none");
    match enforce::network(target, profile.proposal, &profile.granted) {
        Network::Cut if subject.mode == Mode::Enforce || has_none => Network::Cut,
        Network::Cut if enforce::can_be_guarded(baseline) => Network::Guarded,
        Network::Cut => Network::AsInBaseline { cause: "audit", why: String::new() },
        network => network,
    }
}

pub fn program(engine: Engine) -> &'static str {
    if engine == Engine::Podman { "podman" } else { "docker" }
}

/// Each capability to keep, without `CAP_`, with its reason if the profile is what keeps it.
pub fn capabilities(
    subject: &Subject<'_>,
    kept: CapabilitySet,
) -> Vec<(&'static str, Option<String>)> {
    let profile = subject.profile;
    let with_reason = |capability| {
        let reason = reasons::reasons(profile, |id| *id == ItemId::Capability(capability)).pop();
        (capability.short_name(), reason.filter(|_| subject.mode == Mode::Enforce))
    };
    kept.iter().map(with_reason).collect()
}

fn declare_unreachable_hosts(profile: &Profile<'_>, limits: &mut Limits) {
    let baseline = &profile.proposal.baseline;
    if baseline.deployment.container().network_mode.as_deref() == Some("none") {
        if profile.granted.hosts().next().is_some() {
            let text = "The baseline has no network, so the approved hosts stay out of reach until you attach one \
                        and export again.";
            limits.tighter(Axis::Egress, text);
        }
        return;
    }
    let is_relaxed = |item: &&Item| matches!(item.conflict, Some(Conflict::Baseline(_)));
    let relaxed: Vec<_> =
        profile.granted.items().filter(is_relaxed).filter_map(Item::host).collect();
    let has_guard = baseline.deployment.compose().is_some_and(|service| service.has_guard);
    if !relaxed.is_empty() && !has_guard {
        let text = format!(
            "The baseline's network does not lead to {}; approved hosts stay out of reach until you change it.",
            short_list(relaxed.iter().map(|(host, _)| host))
        );
        limits.tighter_each(relaxed.iter().flat_map(|(_, grant)| &grant.reach), text);
    }
}

/// Docker sets no ambient capabilities, so a user other than root loses them all on exec.
fn declare_lost_ambient_capabilities(profile: &Profile<'_>, limits: &mut Limits) {
    let needed = self::podman::handed_to_the_user(profile);
    if !needed.is_empty()
        && !self::podman::runs_as_root(profile)
        && profile.proposal.baseline.user.written.is_some()
    {
        let text = format!(
            "On Docker a user other than root does NOT hold an added capability, so the workload lacks {}; give the \
             program file capabilities and relax no-new-privileges, or start it as root.",
            list(needed.iter())
        );
        limits.tighter(Axis::Capabilities, text);
    }
}
