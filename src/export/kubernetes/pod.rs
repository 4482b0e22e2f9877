//! What the Kubernetes formats share: the pod that they are for, and how an object is written.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::baseline::Pod;
use crate::catalog::WorkloadClass;
use crate::derive::HostGrant;
use crate::derive::phrases::list;
use crate::export::common::notes::{Limits, reason};
use crate::export::common::text::slug;
use crate::export::common::yaml_writer::Node;
use crate::export::{Format, Subject};
use crate::posture::{DNS_PORT, Destination, Host, PortRange, Protocol};
use crate::review::Profile;

pub const DNS_NAMESPACE: &str = "kube-system";
pub const NAMESPACE_LABEL: &str = "kubernetes.io/metadata.name";

pub const MANAGER_LABEL: &str = "app.kubernetes.io/managed-by";
pub const MANAGER: &str = "sandbox-harden";
const OWN_LABEL: &str = "sandbox-harden/workload";

pub struct Target {
    pub name: String,
    pub pod: Pod,
}

impl Target {
    /// The baseline's pod, or a likely one that the limits call a placeholder.
    pub fn new(subject: &Subject<'_>, limits: &mut Limits) -> Self {
        if let Some(pod) = &subject.profile.proposal.baseline.deployment.pod {
            let mut pod = pod.clone();
            // With no label to select it by, a policy would bind every pod in the namespace.
            if pod.labels.is_empty() {
                let value = slug(&subject.name);
                limits.add(format!("The pod has no labels, so the policy selects {OWN_LABEL}={value}, which the kubernetes format adds."));
                pod.labels.insert(OWN_LABEL.into(), value);
            }
            return Self { name: subject.name.clone(), pod };
        }
        let name = slug(&subject.name);
        let labels = BTreeMap::from([("app".to_string(), name.clone())]);
        let runs_to_an_end = matches!(
            subject.profile.proposal.workload.class,
            Some(WorkloadClass::BatchJob | WorkloadClass::Cli)
        );
        let (api_version, kind) =
            if runs_to_an_end { ("batch/v1", "Job") } else { ("apps/v1", "Deployment") };
        limits.add(format!("The baseline is no Kubernetes workload, so the {kind} {name}, its container and the label app={name} are placeholders; put in the real ones."));
        let required =
            (!runs_to_an_end).then(|| ("selector".to_string(), json!({"matchLabels": labels})));
        let pod = Pod {
            api_version: api_version.into(),
            kind: kind.into(),
            labels,
            container: name.clone(),
            container_list: "containers".into(),
            required_fields: required.into_iter().collect(),
            ..Pod::default()
        };
        Self { name, pod }
    }

    pub fn metadata(&self, name: &str) -> Value {
        let mut metadata = json!({"name": name});
        if let Some(namespace) = &self.pod.namespace {
            metadata["namespace"] = namespace.as_str().into();
        }
        metadata
    }

    /// For an object that the export creates.
    pub fn own_metadata(&self, name: &str) -> Value {
        let mut metadata = self.metadata(name);
        metadata["labels"] = json!({MANAGER_LABEL: MANAGER});
        metadata
    }

    /// Unlike any name that a team would pick: applying it over their policy would drop that one's ingress rules.
    pub fn policy_name(&self) -> String {
        format!("{}-hardened-egress", self.name)
    }

    /// What any egress policy for this pod cannot do.
    pub fn add_policy_limits(&self, profile: &Profile<'_>, kind: &str, limits: &mut Limits) {
        let pod = &self.pod;
        if profile.proposal.baseline.deployment.network_mode.as_deref() == Some("host") {
            limits.egress_is_not_enforced(
                profile,
                "policies do not bind a pod on the host's network",
            );
        }
        let others: Vec<_> = pod
            .egress_policies
            .iter()
            .filter(|(other_kind, name)| other_kind != kind || *name != self.policy_name())
            .collect();
        if !others.is_empty() {
            let names = list(others.iter().map(|(kind, name)| format!("{kind} {name}")));
            limits.add(format!("Policies only add up, so egress is NOT narrowed until you remove the egress rules of {names}."));
        }
        if looks_up_names(profile) && !adds_cluster_dns(profile) && !reaches_a_resolver(profile) {
            limits
                .add("This does NOT let the workload look up names; keep the baseline's DNS rule.");
        }
        if !pod.other_containers.is_empty() {
            limits.add(format!(
                "The policy binds the whole pod, so it also cuts the egress of {}.",
                list(&pod.other_containers)
            ));
        }
    }

    /// The baseline policy's own words for these peers.
    pub fn peer(&self, destination: &Destination) -> Option<&Value> {
        if let Host::Peers(description) = &destination.host {
            self.pod.peers.get(description)
        } else {
            None
        }
    }
}

/// Whether to add the cluster's DNS: only where the pod's policies let it reach any resolver today.
pub fn adds_cluster_dns(profile: &Profile<'_>) -> bool {
    let baseline = &profile.proposal.baseline;
    let at_any_resolver = |protocol| {
        let ports = Some(PortRange::one(DNS_PORT));
        baseline.posture.egress.allows(&Destination {
            host: Host::Any,
            ports,
            protocol: Some(protocol),
        })
    };
    let is_within_floor = baseline.deployment.pod.is_none()
        || [Protocol::Udp, Protocol::Tcp].into_iter().all(at_any_resolver);
    is_within_floor && looks_up_names(profile)
}

fn looks_up_names(profile: &Profile<'_>) -> bool {
    let mut hosts = profile.granted.hosts();
    hosts.any(|(destination, grant)| {
        grant.is_resolver || !matches!(destination.host, Host::Network(_))
    })
}

/// One on loopback, such as Docker's, is not there in a pod.
fn reaches_a_resolver(profile: &Profile<'_>) -> bool {
    let is_loopback = |reach: &Destination| {
        reach.host.single_address().is_some_and(|address| address.is_loopback())
    };
    profile
        .granted
        .hosts()
        .any(|(_, grant)| grant.is_resolver && !grant.reach.iter().all(is_loopback))
}

/// A policy's rules for the approved hosts, each host's under its reason.
pub fn host_rules(
    profile: &Profile<'_>,
    mut rule: impl FnMut(&Destination, &HostGrant) -> Option<Value>,
) -> Vec<Node> {
    let mut rules = Vec::new();
    for item in profile.granted.items() {
        let Some((_, grant)) = item.host() else { continue };
        let mut own = grant.reach.iter().filter_map(|reach| rule(reach, grant)).map(Node::from);
        rules.extend(own.next().map(|first| first.because(reason(profile, item))));
        rules.extend(own);
    }
    rules
}

pub fn object(api_version: &str, kind: &str, metadata: Value, spec: Node) -> String {
    Node::map([
        ("apiVersion", Node::text(api_version)),
        ("kind", Node::text(kind)),
        ("metadata", metadata.into()),
        ("spec", spec),
    ])
    .document()
}

/// For a format that holds whole objects.
pub fn how_to_apply(format: Format) -> String {
    format!("kubectl apply -f {}", format.file_name())
}
