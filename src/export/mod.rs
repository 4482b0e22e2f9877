//! A `Profile` to text, a file per format.

mod addresses;
mod bundle;
mod cilium;
mod compose;
mod docker;
mod docker_mounts;
mod engine;
mod kubernetes;
mod markdown;
mod mounts;
mod network_policy;
mod notes;
mod oci;
mod packet;
mod pod;
mod receipt;
mod script;
mod seccomp;
mod sides;
mod spo;
mod systemd;
mod systemd_calls;
mod systemd_paths;
mod yaml_writer;

pub use bundle::{INSTRUCTIONS, bundle, instructions};
pub use sides::sides_for_diff;
pub use yaml_writer::scalar as yaml_scalar;

use crate::input::{Result, yaml};
use crate::review::Profile;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, strum::Display, strum::EnumIter)]
#[strum(serialize_all = "lowercase")]
pub enum Format {
    Yaml,
    Json,
    Receipt,
    Markdown,
    Seccomp,
    Docker,
    Compose,
    Oci,
    Kubernetes,
    Cilium,
    Spo,
    Systemd,
}

impl Format {
    pub fn about(self) -> &'static str {
        match self {
            Self::Yaml => "the runx.hardening.v1 packet",
            Self::Json => "the packet as JSON",
            Self::Receipt => "what was approved and by whom, with hashes",
            Self::Markdown => "a report for people",
            Self::Seccomp => "a seccomp profile for Docker, Podman and Kubernetes",
            Self::Docker => "run flags for Docker or Podman, as a script",
            Self::Compose => "a Compose override file",
            Self::Oci => "the security parts of an OCI config.json",
            Self::Kubernetes => "a container patch and a NetworkPolicy",
            Self::Cilium => "a CiliumNetworkPolicy, with host names",
            Self::Spo => "a Security Profiles Operator profile",
            Self::Systemd => "a drop-in for a service unit",
        }
    }

    /// Its name in the bundle.
    pub fn file_name(self) -> &'static str {
        match self {
            Self::Yaml => "profile.yaml",
            Self::Json => "profile.json",
            Self::Receipt => "receipt.json",
            Self::Markdown => "report.md",
            Self::Seccomp => "seccomp.json",
            Self::Docker => "docker-run.sh",
            Self::Compose => "compose.hardened.yaml",
            Self::Oci => "oci.json",
            Self::Kubernetes => "kubernetes.yaml",
            Self::Cilium => "cilium.yaml",
            Self::Spo => "spo.yaml",
            // Drop-ins apply in name order, and this one must come after override.conf.
            Self::Systemd => "zz-hardening.conf",
        }
    }

    /// The others would print a closed profile that looks ready to deploy.
    pub fn can_state_a_stop(self) -> bool {
        matches!(self, Self::Yaml | Self::Json | Self::Receipt | Self::Markdown)
    }
}

/// A profile, and what to call the things that an export creates.
pub struct Subject<'a> {
    pub profile: &'a Profile<'a>,
    pub name: String,
}

#[derive(Clone, Debug)]
pub struct Rendered {
    pub text: String,
    /// The approved rules that the target cannot enforce, each a sentence.
    pub limits: Vec<String>,
}

impl Rendered {
    /// For a format that describes the profile and enforces nothing.
    fn description(text: String) -> Self {
        Self { text, limits: Vec::new() }
    }
}

pub fn render(format: Format, subject: &Subject<'_>) -> Result<Rendered> {
    let profile = subject.profile;
    Ok(match format {
        Format::Yaml => Rendered::description(packet::yaml(profile)),
        Format::Json => Rendered::description(packet::json(profile)),
        Format::Receipt => Rendered::description(receipt::render(profile)),
        Format::Markdown => Rendered::description(markdown::render(subject)),
        Format::Seccomp => seccomp::render(profile),
        Format::Docker => docker::render(subject)?,
        Format::Compose => compose::render(subject)?,
        Format::Oci => oci::render(subject)?,
        Format::Kubernetes => kubernetes::render(subject)?,
        Format::Cilium => cilium::render(subject),
        Format::Spo => spo::render(subject)?,
        Format::Systemd => systemd::render(subject)?,
    })
}

/// Indented JSON with a final line end, safe to print on a terminal.
pub fn pretty_json(value: &serde_json::Value) -> String {
    yaml::escape_hidden(&format!("{value:#}\n"))
}

/// The text as a DNS label, which every target takes as a name.
fn slug(text: &str) -> String {
    const LONGEST: usize = 63;
    let lower = text.to_ascii_lowercase();
    let words: Vec<_> = lower
        .split(|character: char| !character.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    let mut slug = if words.is_empty() { "workload".into() } else { words.join("-") };
    slug.truncate(LONGEST);
    slug.trim_end_matches('-').to_string()
}
