//! An earlier `runx.hardening.v1` packet, as the floor of the next.

use std::collections::BTreeSet;
use std::str::FromStr;

use strum::IntoEnumIterator;

use super::{Baseline, Setting};
use crate::catalog::{Arch, Capability, CapabilitySet, Invalid, Syscall};
use crate::input::Result;
use crate::input::document::Node;
use crate::posture::{
    AbsPath, Action, ArgumentSet, Axis, Destination, Egress, Filesystem, Seccomp,
};

pub fn read(root: &Node) -> Result<Baseline> {
    let packet = root.get("hardening_profile");
    let required = |path: &str| {
        let node = packet.at(path);
        if node.is_null() {
            Err(node.error(format!("the packet has no `{path}`"), "export it again"))
        } else {
            Ok(node)
        }
    };
    let decision = required("decision")?;
    if decision.text()? != "ready" {
        return Err(decision.error(
            "the packet's decision is not `ready`, so it approves nothing and cannot be a floor",
            "give a ready packet, or the deployment's files",
        ));
    }
    let mut baseline = Baseline::default();
    for (axis, key) in Axis::iter().zip(["seccomp", "dropped_caps", "egress", "filesystem"]) {
        baseline.set_origin(Setting::Axis(axis), &(&required(key)?).into());
    }

    let default = required("seccomp.default")?.scalar("deny or allow", |text| match text {
        "deny" => Some(Action::EPERM),
        "allow" => Some(Action::Allow),
        _ => None,
    })?;
    baseline.posture.seccomp = Seccomp::new(default.unwrap_or(Action::EPERM));
    for (call, node) in parsed::<Syscall>(&required("seccomp.allowed_syscalls")?)? {
        baseline.posture.seccomp.allow(call, &ArgumentSet::any());
        baseline.set_origin(Setting::Call(call), &(&node).into());
    }

    let dropped = parsed::<Capability>(&packet.get("dropped_caps"))?;
    baseline.posture.capabilities =
        CapabilitySet::ALL.without(dropped.into_iter().map(|(capability, _)| capability).collect());

    let hosts = parsed::<Destination>(&packet.at("egress.hosts"))?;
    let mode = required("egress.mode")?;
    if !matches!((mode.text()?, hosts.is_empty()), ("none", true) | ("allowlist", _)) {
        return Err(mode.expected("`allowlist`, or `none` with no hosts"));
    }
    baseline.posture.egress = Egress::only(hosts.iter().map(|(host, _)| host.clone()));
    for (host, node) in hosts {
        baseline.set_origin(Setting::Destination(host), &(&node).into());
    }

    baseline.posture.filesystem.readonly = required("filesystem.readonly")?.is_true()?;
    for (path, node) in parsed::<AbsPath>(&packet.at("filesystem.writable_paths"))? {
        baseline.set_path(&path, true, &(&node).into());
    }

    baseline.pin_image(packet.at("workload.image_digest").text()?);
    let what = "A packet holds no ports, no conditions on arguments and no word on \
        no-new-privileges; any port and any arguments are assumed allowed.";
    baseline.cannot_tell(None, what, "give the deployment's files beside it");
    Ok(baseline)
}

fn parsed<T: FromStr<Err = Invalid>>(list: &Node) -> Result<Vec<(T, Node)>> {
    let parse = |node: Node| match node.text()?.parse() {
        Ok(value) => Ok((value, node)),
        Err(Invalid { problem, remedy }) => Err(node.error(problem, remedy)),
    };
    list.items()?.into_iter().map(parse).collect()
}

impl Baseline {
    /// Keeps only what `floor` allows too.
    pub fn narrow_to(&mut self, floor: Self, arch: Arch) {
        let (mine, theirs) = (self.posture.clone(), &floor.posture);
        let filter = &mut self.posture.seccomp;
        *filter = Seccomp::new(if mine.seccomp.default.lets_run() {
            Action::EPERM
        } else {
            mine.seccomp.default
        });
        for call in Syscall::on(arch) {
            filter
                .allow(call, &mine.seccomp.allowed(call).intersect(&theirs.seccomp.allowed(call)));
        }
        self.posture.capabilities =
            mine.capabilities.without(CapabilitySet::ALL.without(theirs.capabilities));
        self.posture.egress = shared_egress(&mine.egress, &theirs.egress);
        self.posture.filesystem = shared_paths(&mine.filesystem, &theirs.filesystem);
        for axis in Axis::iter().filter(|axis| {
            self.posture.relation(&mine, *axis, arch) != crate::posture::Relation::Same
        }) {
            self.origins.insert(Setting::Axis(axis), floor.origin(&Setting::Axis(axis)).clone());
        }
        self.image_digest = self.image_digest.take().or(floor.image_digest);
    }
}

/// The egress that both allow.
/// A packet's hosts have no ports, so each match takes the narrower host and the deployment's ports.
fn shared_egress(deployed: &Egress, packet: &Egress) -> Egress {
    if *deployed == Egress::Open {
        return packet.clone();
    }
    let pairs = deployed
        .destinations()
        .flat_map(|mine| packet.destinations().map(move |theirs| (mine, theirs)));
    Egress::only(pairs.filter_map(|(mine, theirs)| {
        let narrowed = mine.with_host(theirs.host.clone());
        [mine, &narrowed, theirs]
            .into_iter()
            .find(|shared| mine.covers(shared) && theirs.covers(shared))
            .cloned()
    }))
}

fn shared_paths(one: &Filesystem, other: &Filesystem) -> Filesystem {
    let entries: BTreeSet<_> = [one, other]
        .into_iter()
        .flat_map(|side| side.writable_paths.iter().chain(&side.readonly_paths))
        .collect();
    let writable_paths = entries
        .into_iter()
        .filter(|path| one.allows(path) && other.allows(path))
        .cloned()
        .collect();
    let readonly_paths = one.readonly_paths.union(&other.readonly_paths).cloned().collect();
    Filesystem { readonly: one.readonly || other.readonly, writable_paths, readonly_paths }
}
