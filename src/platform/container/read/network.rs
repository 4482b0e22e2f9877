//! A container's networks, and the other containers that share its network or its volumes.

use std::collections::{BTreeMap, HashMap};

use super::{Container, Flag, Networks};
use crate::baseline::term::Term;
use crate::baseline::{Baseline, ContainerSetup, Setting, SharedNetwork};
use crate::input::scrub_setting;
use crate::posture::{Axis, Destination, Egress, Host};

impl Container {
    pub(super) fn apply_networks(
        &self,
        known: &Networks,
        baseline: &mut Baseline,
        setup: &mut ContainerSetup,
    ) {
        let mut joined: Vec<_> = self.all(Flag::Network).map(network_name).collect();
        // If the last `--network` is a mode such as `none`, it replaces all earlier ones.
        let is_mode = |name: &str| {
            ["none", "host", "bridge", "private", "slirp4netns", "pasta"].contains(&name)
                || name.contains(':')
        };
        if let Some(mode) = joined.pop_if(|last| last.value() != "bridge" && is_mode(&last.value()))
        {
            joined = vec![mode];
        }
        let mut reached = Vec::new();
        for network in &joined {
            let (name, shown) = (network.value(), scrub_setting(&network.shown()).into_owned());
            baseline.set_origin(Setting::Axis(Axis::Egress), &network.origin);
            if is_mode(&name) && joined.len() == 1 {
                setup.network_mode = Some(network.written());
            } else if name != "default" || joined.len() > 1 || known.get(&name) == Some(&true) {
                setup.networks.push(network.written());
            }
            let host = match (name.as_str(), known.get(&name)) {
                ("none", _) => continue,
                ("host", _) => {
                    baseline.expose_namespace("network", &network.origin);
                    Host::Any
                }
                (_, Some(true)) => Host::Peers(format!("containers on the network {shown}")),
                (_, Some(false)) | ("bridge" | "default" | "private" | "podman", _) => Host::Any,
                _ if name.starts_with("slirp4netns")
                    || name.starts_with("pasta")
                    || !network.is_known() =>
                {
                    Host::Any
                }
                _ => {
                    let what = format!(
                        "The files do not say whether the network {shown} leads outside; egress is assumed open."
                    );
                    baseline.cannot_tell(
                        Axis::Egress,
                        what,
                        "add the file that defines it, or the output of `docker network inspect`",
                    );
                    Host::Any
                }
            };
            reached.push(Destination { host, ports: None, protocol: None });
        }
        if !joined.is_empty() {
            baseline.posture.egress = Egress::only(reached);
        } else if let Some(pod) = self.last(Flag::Pod) {
            let what =
                format!("The network is that of the pod {}; egress is assumed open.", pod.shown());
            baseline.cannot_tell(Axis::Egress, what, "add the pod's --network flag to the command");
        }
        let joins_another = |mode: &Term| {
            ["container:", "service:", "ns:"].iter().any(|kind| mode.value().starts_with(kind))
        };
        setup.shared_network = match self.last(Flag::Pod) {
            Some(_) => Some(SharedNetwork::Pod),
            None => joined.iter().any(joins_another).then_some(SharedNetwork::Anothers),
        };
        baseline.publishes_ports = self.last(Flag::Publish).is_some();
    }
}

/// `--network` also takes `name=backend,alias=web`.
fn network_name(network: &Term) -> Term {
    let named = network
        .split(',')
        .into_iter()
        .filter_map(|field| field.split_once('='))
        .find(|(key, _)| key.value() == "name");
    named.map_or_else(|| network.clone(), |(_, name)| name)
}

#[derive(Clone, Default)]
pub struct Neighbours {
    /// They join its network.
    pub joiners: Vec<String>,
    /// They take its volumes, and may write them or not.
    borrowers: BTreeMap<String, bool>,
}

/// Whose volumes `--volumes-from` takes, and whether they stay writable.
pub fn lender_and_mode(value: &str) -> (&str, bool) {
    match value.strip_suffix(":ro") {
        Some(lender) => (lender, false),
        None => (value.strip_suffix(":rw").unwrap_or(value), true),
    }
}

pub fn find_neighbours(containers: &mut [Container]) {
    let mut positions = HashMap::new();
    for (position, container) in containers.iter().enumerate() {
        let names = container.last(Flag::Name).into_iter().chain(&container.id);
        positions.extend(names.map(|name| (name.value(), position)));
    }
    let mut found = vec![Neighbours::default(); containers.len()];
    for other in containers.iter() {
        let name = other.names(false).into_iter().next().unwrap_or("another container".into());
        for mode in other.all(Flag::Network) {
            let mode = mode.value();
            if let Some(&owner) = mode.strip_prefix("container:").and_then(|to| positions.get(to)) {
                found[owner].joiners.push(name.clone());
            }
        }
        for value in other.all(Flag::VolumesFrom) {
            let value = value.value();
            let (lender, may_write) = lender_and_mode(&value);
            if let Some(&lender) = positions.get(lender) {
                found[lender].borrowers.insert(name.clone(), may_write);
            }
        }
    }
    containers.iter_mut().zip(found).for_each(|(container, found)| container.neighbours = found);
}

impl Neighbours {
    pub(super) fn apply(&self, setup: &mut ContainerSetup) {
        if setup.shared_network.is_none() && !self.joiners.is_empty() {
            setup.shared_network = Some(SharedNetwork::Services(self.joiners.clone()));
        }
        setup.borrowers = self.borrowers.clone();
    }
}
