//! The `runx.hardening.v1` packet: a posture with its decision, risk and rationale.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

use super::Posture;
use crate::catalog::{Arch, CapabilitySet, WorkloadClass};

pub const PACKET_SCHEMA: &str = "runx.hardening.v1";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Decision {
    Ready,
    NeedsMoreEvidence,
    NeedsAgent,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, EnumString, Serialize, Deserialize,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum RiskLevel {
    Low,
    Medium,
    High,
}

impl RiskLevel {
    pub fn raised(self) -> Self {
        if self == Self::Low { Self::Medium } else { Self::High }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Risk {
    pub level: RiskLevel,
    pub reason: String,
}

/// How the request names the workload, as typed; the identity gate judges whether that is enough.
#[derive(Clone, Debug, PartialEq)]
pub enum WorkloadRef {
    ImageDigest(String),
    SkillRef(String),
}

impl fmt::Display for WorkloadRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::ImageDigest(text) | Self::SkillRef(text)) = self;
        f.write_str(text)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Workload {
    pub reference: Option<WorkloadRef>,
    pub class: Option<WorkloadClass>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Packet {
    pub hardening_profile: PacketBody,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PacketBody {
    pub decision: Decision,
    pub workload: PacketWorkload,
    pub seccomp: PacketSeccomp,
    pub dropped_caps: Vec<String>,
    pub egress: PacketEgress,
    pub filesystem: PacketFilesystem,
    pub residual_risk: Risk,
    pub rationale: String,
}

/// Every key is always written; one that does not apply is an empty string.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PacketWorkload {
    pub ref_form: String,
    pub image_digest: String,
    pub skill_ref: String,
    pub class: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PacketSeccomp {
    pub default: String,
    pub allowed_syscalls: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PacketEgress {
    pub mode: String,
    pub hosts: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PacketFilesystem {
    pub readonly: bool,
    pub writable_paths: Vec<String>,
}

impl Packet {
    pub fn new(
        decision: Decision,
        workload: &Workload,
        posture: &Posture,
        arch: Arch,
        residual_risk: Risk,
        rationale: String,
    ) -> Self {
        let hosts: BTreeSet<_> =
            posture.egress.destinations().map(|entry| entry.host.to_string()).collect();
        let hardening_profile = PacketBody {
            decision,
            workload: PacketWorkload::new(workload),
            seccomp: PacketSeccomp {
                default: if posture.seccomp.default.lets_run() { "allow" } else { "deny" }.into(),
                allowed_syscalls: texts(posture.seccomp.allowed_calls(arch)),
            },
            dropped_caps: texts(CapabilitySet::ALL.without(posture.capabilities).iter()),
            egress: PacketEgress { mode: posture.egress.mode().into(), hosts: texts(hosts) },
            filesystem: PacketFilesystem {
                readonly: posture.filesystem.readonly,
                writable_paths: texts(&posture.filesystem.writable_paths),
            },
            residual_risk,
            rationale,
        };
        Self { hardening_profile }
    }
}

impl PacketWorkload {
    fn new(workload: &Workload) -> Self {
        let (ref_form, image_digest, skill_ref) = match workload.reference.clone() {
            Some(WorkloadRef::SkillRef(skill)) => ("skill_ref", String::new(), skill),
            Some(WorkloadRef::ImageDigest(digest)) => ("image_digest", digest, String::new()),
            None => ("image_digest", String::new(), String::new()),
        };
        let class = workload.class.map(|class| class.to_string()).unwrap_or_default();
        Self { ref_form: ref_form.into(), image_digest, skill_ref, class }
    }
}

fn texts<T: ToString>(values: impl IntoIterator<Item = T>) -> Vec<String> {
    values.into_iter().map(|value| value.to_string()).collect()
}
