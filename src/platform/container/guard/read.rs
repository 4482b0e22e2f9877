//! A workload behind an egress guard, read as one container with the holder's network and the guard's list.

use std::collections::{BTreeMap, BTreeSet};

use super::{Guard, HEALTH_CHECK, PROGRAM, image_tag};
use crate::baseline::term::Term;
use crate::baseline::{Baseline, ContainerSetup, GuardSetup, Origin, Setting};
use crate::catalog::Capability;
use crate::platform::container::read::{Container, Flag};
use crate::posture::{Axis, Egress};

/// What the containers that guard a network do together.
#[derive(Clone)]
pub struct Guarding {
    pub guard: Guard,
    /// The place of its list.
    origin: Origin,
    ready_images: BTreeSet<String>,
    pub lacks_holder: bool,
    /// Each under the name that a message gives it.
    pub containers: Vec<(&'static str, Container)>,
}

impl Guarding {
    /// `joiners` are the guards that join the owner's network. None if the owner is no guard or holder.
    pub fn of(owner: &Container, joiners: &[&Container]) -> Option<Self> {
        let (own, origin) = owner.as_guard()?;
        let (guard, origin) = match (own, joiners) {
            (own, []) => (own, origin),
            (Guard::Holding, [only]) => only.as_guard()?,
            _ => (Guard::Altered, origin),
        };
        let images = joiners.iter().copied().chain([owner]).filter_map(Container::ready_image);
        let role = if joiners.is_empty() { "the guard" } else { "the guard's holder" };
        let guards = joiners.iter().map(|guard| ("the guard", (*guard).clone()));
        let containers = [(role, owner.clone())].into_iter().chain(guards).collect();
        Some(Self {
            guard,
            origin,
            ready_images: images.collect(),
            lacks_holder: false,
            containers,
        })
    }
}

/// Takes the guards and holders out of the list, and gives each to the containers that join it.
pub fn join_guards(containers: &mut Vec<Container>) {
    let (guards, others): (Vec<_>, Vec<_>) = std::mem::take(containers)
        .into_iter()
        .partition(|container| container.as_guard().is_some());
    // One that only calls itself a guard is a workload, unless a workload's comparison covers it.
    let joined: BTreeSet<_> = others.iter().filter_map(Container::joined).collect();
    let (guards, strays): (Vec<_>, Vec<_>) = guards.into_iter().partition(|guard| {
        guard.handles().chain(guard.joined()).any(|name| joined.contains(&name))
    });
    *containers = others.into_iter().chain(strays).collect();
    let is_of_the_network =
        |(flag, _): &(Flag, Term)| matches!(flag, Flag::Network | Flag::Publish | Flag::Hostname);
    let workloads: BTreeSet<_> = containers.iter().flat_map(Container::handles).collect();
    let (mut owners, mut joiners) = (BTreeMap::new(), BTreeMap::<_, Vec<_>>::new());
    for guard in guards.iter().rev() {
        owners.extend(guard.handles().map(|name| (name, guard)));
        joiners.entry(guard.joined()).or_default().push(guard);
    }
    let joining = |name| joiners.get(&Some(name)).map_or(&[][..], Vec::as_slice);
    for container in containers.iter_mut() {
        let Some(joined) = container.joined() else { continue };
        if let Some(owner) = owners.get(&joined) {
            let joiners: Vec<_> = owner.handles().flat_map(joining).copied().collect();
            container.flags.retain(|flag| !is_of_the_network(flag));
            container
                .flags
                .extend(owner.flags.iter().filter(|flag| is_of_the_network(flag)).cloned());
            container.stated.retain(|key, _| key != "networks");
            container.guard = Guarding::of(owner, &joiners);
        } else if let (false, [only]) = (workloads.contains(&joined), joining(joined)) {
            // The rules are the guard's, so it alone settles egress.
            container.flags.retain(|flag| !is_of_the_network(flag));
            container.stated.retain(|key, _| key != "networks");
            container.guard =
                Guarding::of(only, &[]).map(|found| Guarding { lacks_holder: true, ..found });
        }
    }
}

impl Container {
    /// With the place of its list.
    fn as_guard(&self) -> Option<(Guard, Origin)> {
        let words: Vec<_> =
            self.last(Flag::Entrypoint).into_iter().chain(&self.arguments).collect();
        let values: Vec<_> = words.iter().map(|word| word.value()).collect();
        let guard = Guard::of_command(&values, self.guard_script.as_deref())?;
        // A variable in the host list can change and must not be shown, so such a guard counts as altered.
        let is_fixed = words.iter().skip(3).all(|word| word.variables().next().is_none());
        let guard = if is_fixed && self.is_locked_down() { guard } else { Guard::Altered };
        Some((guard, words.last()?.origin.clone()))
    }

    /// Whether it holds NET_ADMIN alone, and nothing from outside its image can run with that.
    fn is_locked_down(&self) -> bool {
        let is_on = |flag| self.last(flag).is_some_and(|term| term.is_true().unwrap_or(true));
        let is_its_own = |(flag, term): &(Flag, Term)| match flag {
            Flag::CapAdd => term.value().parse() == Ok(Capability::NetAdmin),
            Flag::SecurityOpt => !term.value().contains("unconfined"),
            Flag::Pid => term.value() == "private",
            Flag::Device | Flag::DeviceCgroupRule | Flag::VolumesFrom | Flag::UseApiSocket => false,
            _ => true,
        };
        let is_the_check = |words: &[String]| {
            let line = words.join(" ");
            line.strip_prefix("/bin/sh -c ").unwrap_or(&line) == HEALTH_CHECK
        };
        self.flags.iter().all(is_its_own)
            && self.all(Flag::CapDrop).any(|term| term.value().eq_ignore_ascii_case("all"))
            && is_on(Flag::ReadOnly)
            && !is_on(Flag::Privileged)
            && self.mounts.is_empty()
            && self
                .declared_commands()
                .is_ok_and(|all| all.iter().all(|one| is_the_check(&one.words)))
    }

    /// Its image, unless that is one which the bundle builds.
    fn ready_image(&self) -> Option<String> {
        let image = self.image.as_ref()?.value();
        let name = image.split('@').next().unwrap_or(&image).trim_start_matches("localhost/");
        let is_built = name
            .strip_suffix(&format!(":{}", image_tag()))
            .is_some_and(|name| name.starts_with(PROGRAM) && !name.contains('/'));
        // A script names it by a variable, which is set only as it runs.
        (!is_built && !image.is_empty()).then_some(image)
    }

    /// The name or id of the container whose network it uses.
    pub fn joined(&self) -> Option<String> {
        let (kind, name) = self.last(Flag::Network)?.split_once(':')?;
        (kind.value() == "container").then(|| name.written().to_string())
    }

    /// What another container may join it by.
    fn handles(&self) -> impl Iterator<Item = String> {
        self.last(Flag::Name).into_iter().chain(&self.id).map(|name| name.written().to_string())
    }

    pub fn apply_guard(&self, baseline: &mut Baseline, setup: &mut ContainerSetup) {
        let Some(Guarding { guard, origin, ready_images, lacks_holder, .. }) = &self.guard else {
            return;
        };
        if *lacks_holder {
            let what = format!(
                "The guard at {origin} joins a container that is not in the files, so the workload's \
                 networks and ports are not known."
            );
            baseline.cannot_tell(None, what, "give NAME-net too");
        }
        let (what, remedy) = match guard.clone() {
            Guard::Auditing => return,
            Guard::Enforcing { destinations, lookups } => {
                setup.guard = Some(GuardSetup { lookups, ready_images: ready_images.clone() });
                if baseline.posture.egress != Egress::None {
                    baseline.posture.egress = Egress::only(destinations);
                    baseline.set_origin(Setting::Axis(Axis::Egress), origin);
                }
                return;
            }
            Guard::Holding => (
                format!(
                    "The network at {origin} is held for an egress guard that is not in the files"
                ),
                "give the guard's container too",
            ),
            Guard::Altered => (
                format!("The egress guard at {origin} is not as an export writes it"),
                "export the profile again, and deploy that",
            ),
        };
        baseline.cannot_tell(
            Axis::Egress,
            format!("{what}; it is taken to limit nothing."),
            remedy,
        );
    }
}
