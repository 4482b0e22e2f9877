//! A `Profile` to text, a file per format.

mod bundle;
mod markdown;
mod packet;
mod receipt;
mod seccomp;
mod sides;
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
}

impl Format {
    pub fn about(self) -> &'static str {
        match self {
            Self::Yaml => "the runx.hardening.v1 packet",
            Self::Json => "the packet as JSON",
            Self::Receipt => "what was approved and by whom, with hashes",
            Self::Markdown => "a report for people",
            Self::Seccomp => "a seccomp profile for Docker, Podman and Kubernetes",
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
    })
}

/// Indented JSON with a final line end, safe to print on a terminal.
pub fn pretty_json(value: &serde_json::Value) -> String {
    yaml::escape_hidden(&format!("{value:#}\n"))
}
