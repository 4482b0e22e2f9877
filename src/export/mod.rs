//! A `Profile` to text: a folder per platform, and a file per format.

pub mod bundle;
mod common;
mod container;
mod format;
mod host;
mod kubernetes;
mod quadlet;
mod report;
mod subject;
mod systemd;

pub use bundle::{INSTRUCTIONS, bundle, instructions};
pub use common::text::pretty_json;
pub use common::yaml_writer::scalar as yaml_scalar;
pub use container::compose::render_all as compose_stack;
pub use format::Format;
pub use kubernetes::overlay;
pub use report::html::render_project as html_of_project;
pub use report::markup;
pub use report::posture_diff::sides_for_diff;
pub use report::receipt::enforcement as enforcement_json;
pub use subject::{Departure, Mode, Rendered, Subject};

use crate::input::Result;

pub fn render(format: Format, subject: &Subject<'_>) -> Result<Rendered> {
    let profile = subject.profile;
    Ok(match format {
        Format::Yaml => Rendered::description(report::packet::yaml(profile)),
        Format::Json => Rendered::description(report::packet::json(profile)),
        Format::Receipt => Rendered::description(report::receipt::render(profile)),
        Format::Markdown => Rendered::description(report::markdown::render(subject)),
        Format::Html => Rendered::description(report::html::render(subject)),
        Format::Seccomp => common::seccomp::file(subject),
        Format::Docker => container::docker::render(subject)?,
        Format::Compose => container::compose::render(subject)?,
        Format::Oci => container::oci::render(subject)?,
        Format::Kubernetes => kubernetes::manifest::render(subject)?,
        Format::Cilium => kubernetes::cilium::render(subject),
        Format::Spo => kubernetes::spo::render(subject)?,
        Format::Systemd => systemd::drop_in::render(subject)?,
        Format::Quadlet => quadlet::render(subject)?,
        Format::Apparmor => host::apparmor::render(subject)?,
        Format::Landlock => host::landlock::render(subject)?,
    })
}

/// The commands that put a format into force.
pub fn how_to_apply(format: Format, subject: &Subject<'_>) -> Option<String> {
    Some(match format {
        Format::Docker => container::docker::how_to_apply(subject),
        Format::Compose => container::compose::how_to_apply(subject),
        Format::Oci => container::oci::how_to_apply(subject),
        Format::Kubernetes => kubernetes::manifest::commands(subject)?,
        Format::Cilium => kubernetes::cilium::commands(),
        Format::Spo => kubernetes::spo::commands(),
        Format::Systemd => systemd::drop_in::how_to_apply(subject),
        Format::Quadlet => quadlet::how_to_apply(subject)?,
        Format::Apparmor => host::apparmor::how_to_apply(subject),
        Format::Landlock => host::landlock::how_to_apply(),
        Format::Yaml
        | Format::Json
        | Format::Receipt
        | Format::Markdown
        | Format::Html
        | Format::Seccomp => {
            return None;
        }
    })
}
