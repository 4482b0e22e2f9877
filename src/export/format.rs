//! The formats, and their names in a bundle.

use crate::derive::Proposal;
use crate::posture::Target;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, strum::Display, strum::EnumIter)]
#[strum(serialize_all = "lowercase")]
pub enum Format {
    Yaml,
    Json,
    Receipt,
    Markdown,
    Html,
    Seccomp,
    Docker,
    Compose,
    Oci,
    Kubernetes,
    Cilium,
    Spo,
    Systemd,
    Quadlet,
    Apparmor,
    Landlock,
}

impl Format {
    pub fn about(self) -> &'static str {
        match self {
            Self::Yaml => "the runx.hardening.v1 packet",
            Self::Json => "the packet as JSON",
            Self::Receipt => "what was approved and by whom, with hashes",
            Self::Markdown => "a report for people",
            Self::Html => "a self-contained page for an auditor",
            Self::Seccomp => "a seccomp profile for Docker, Podman and Kubernetes",
            Self::Docker => "run flags for Docker or Podman, as a script",
            Self::Compose => "a Compose override file",
            Self::Oci => "the security parts of an OCI config.json",
            Self::Kubernetes => "a container patch and a NetworkPolicy",
            Self::Cilium => "a CiliumNetworkPolicy, with host names",
            Self::Spo => "a Security Profiles Operator profile",
            Self::Systemd => "a drop-in for a service unit",
            Self::Quadlet => "a drop-in for a Quadlet container",
            Self::Apparmor => "an AppArmor profile",
            Self::Landlock => "a script that runs a command under Landlock",
        }
    }

    /// Its name in the bundle.
    pub fn file_name(self) -> &'static str {
        match self {
            Self::Yaml => "profile.yaml",
            Self::Json => "profile.json",
            Self::Receipt => "receipt.json",
            Self::Markdown => "report.md",
            Self::Html => "report.html",
            Self::Seccomp => "seccomp.json",
            Self::Docker => "docker-run.sh",
            Self::Compose => "compose.hardened.yaml",
            Self::Oci => "oci.json",
            Self::Kubernetes => "kubernetes.yaml",
            Self::Cilium => "cilium.yaml",
            Self::Spo => "spo.yaml",
            // Drop-ins apply in name order, and this one must come after override.conf.
            Self::Systemd => "zz-hardening.conf",
            Self::Quadlet => "zz-hardening.container.conf",
            Self::Apparmor => "apparmor.profile",
            Self::Landlock => "landlock-run.sh",
        }
    }

    /// The files that one deploys on this target, the main one first.
    pub fn of_target(target: Target) -> &'static [Self] {
        match target {
            Target::Docker | Target::Podman => &[Self::Docker, Self::Seccomp],
            Target::Compose => &[Self::Compose, Self::Seccomp],
            Target::Oci => &[Self::Oci],
            Target::Kubernetes => &[Self::Kubernetes, Self::Spo],
            Target::Cilium => &[Self::Kubernetes, Self::Cilium, Self::Spo],
            Target::Systemd => &[Self::Systemd],
        }
    }

    /// As `of_target`, for this workload: Podman takes a Quadlet container's profile as a drop-in.
    pub fn of_proposal(proposal: &Proposal) -> &'static [Self] {
        if proposal.target == Target::Podman && proposal.baseline.deployment.quadlet.is_some() {
            &[Self::Quadlet, Self::Seccomp]
        } else {
            Self::of_target(proposal.target)
        }
    }

    /// Whether the format can report a stop decision.
    /// The others would print an empty profile that looks deployable.
    pub fn can_state_a_stop(self) -> bool {
        matches!(self, Self::Yaml | Self::Json | Self::Receipt | Self::Markdown | Self::Html)
    }
}
