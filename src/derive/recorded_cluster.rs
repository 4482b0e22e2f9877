//! What a recording shows of the cluster that it was made in, which need not be the one in the files.
//!
//! A pod asks for `cache`, and its resolver makes `cache.staging.svc.cluster.local` of that. So a name in the
//! recording's own namespace means the workload's neighbour, wherever the two are deployed.

use std::collections::BTreeSet;

use crate::baseline::affixes::Affixes;
use crate::baseline::{Baseline, ClusterService};
use crate::evidence::Behavior;
use crate::input::{Cluster, Recorded};
use crate::posture::Host;

/// The request's keys, with what the evidence adds.
pub fn complete(stated: &Cluster, baseline: &Baseline, behavior: &Behavior) -> Cluster {
    let mut recorded = Recorded::default();
    for (destination, contact) in &behavior.egress {
        if let Host::Name(name) = &destination.host
            && service_in(name).is_some()
        {
            recorded.names.extend(contact.addresses.iter().map(|address| (*address, name.clone())));
        }
    }
    let searched = names(behavior.search_domains.iter()).filter_map(|name| name.split('.').next());
    let objects = behavior.recorded_as.iter().filter_map(|object| object.0.split_once('/'));
    let (attested, workloads): (Vec<_>, Vec<_>) = objects.unzip();
    recorded.workloads = workloads.into_iter().map(String::from).collect();
    recorded.namespaces = match &stated.recorded_in {
        Some(namespace) => [namespace.clone()].into(),
        None => searched.chain(attested).map(String::from).collect(),
    };
    if recorded.namespaces.is_empty() {
        recorded.namespaces.extend(likely_namespace(baseline, behavior));
        recorded.is_assumed = true;
    }
    Cluster { recorded, ..stated.clone() }
}

fn names<'a>(hosts: impl Iterator<Item = &'a Host>) -> impl Iterator<Item = &'a str> {
    hosts.filter_map(|host| match host {
        Host::Name(name) => Some(name.as_str()),
        _ => None,
    })
}

/// The Service and namespace of `NAME.NAMESPACE.svc`, with any pod before it and any domain after.
pub fn service_in(host: &str) -> Option<(&str, &str)> {
    match Vec::from_iter(host.split('.')).as_slice() {
        [name, namespace, "svc", ..] | [_, name, namespace, "svc", ..] => Some((name, namespace)),
        _ => None,
    }
}

/// The one namespace in which it called its neighbours' namesakes, unless the files know that as another.
fn likely_namespace(baseline: &Baseline, behavior: &Behavior) -> Option<String> {
    let pod = baseline.deployment.pod()?;
    let hosts = behavior.egress.keys().map(|destination| &destination.host);
    let called = Vec::from_iter(names(hosts).filter(|name| is_local(name)).filter_map(service_in));
    if called.iter().any(|(_, namespace)| pod.namespace.as_deref() == Some(namespace)) {
        return None;
    }
    let is_another = |namespace: &str| {
        pod.services.iter().any(|service| {
            service.namespace.as_deref() == Some(namespace) || service.called_in.contains(namespace)
        })
    };
    let likely = called.into_iter().filter(|(name, namespace)| {
        neighbour(baseline, &Recorded::default(), name, namespace).is_some()
            && !is_another(namespace)
    });
    let mut likely = BTreeSet::from_iter(likely.map(|(_, namespace)| namespace));
    likely.pop_first().filter(|_| likely.is_empty()).map(String::from)
}

/// `api.eu.svc.example.com` is somebody's public name.
pub fn is_local(host: &str) -> bool {
    host.ends_with(".svc") || host.ends_with(".local")
}

/// The Service beside the workload that has this name in the recording's namespace.
///
/// Overlays and releases put a prefix before every name. The recorder's evidence shows both in the workload's two
/// names. In other evidence the recording's is known only where it is the namespace's name or none.
pub fn neighbour<'a>(
    baseline: &'a Baseline,
    recorded: &Recorded,
    name: &str,
    namespace: &str,
) -> Option<&'a ClusterService> {
    let (pod, workload) = (baseline.deployment.pod()?, baseline.name.as_deref()?);
    let beside = || {
        let is_beside =
            |one: &&ClusterService| one.namespace.is_none() || one.namespace == pod.namespace;
        pod.services.iter().filter(is_beside)
    };
    let stem = name.strip_prefix(namespace).and_then(|rest| rest.strip_prefix('-')).unwrap_or(name);
    let is_renamed = |one: &&ClusterService| {
        one.name.strip_suffix(stem).is_some_and(|prefix| {
            prefix.is_empty() || (prefix.ends_with('-') && workload.starts_with(prefix))
        })
    };
    let mut renamed = beside().filter(is_renamed);
    let only = || renamed.next().filter(|_| renamed.next().is_none());
    let respelled = recorded.workloads.iter().flat_map(|there| respellings(name, there, workload));
    let mut names = respelled.chain([name.to_string()]);
    names.find_map(|name| beside().find(|one| one.name == name)).or_else(only)
}

/// `name` with the prefix and the suffix that `here` has in place of those of `there`.
fn respellings(name: &str, there: &str, here: &str) -> impl Iterator<Item = String> {
    let all = Affixes::between(there, here).into_iter().chain([Affixes::of_prefix(there, here)]);
    all.filter_map(move |affixes| affixes.respell(name))
}
