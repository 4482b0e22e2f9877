//! What a format is, and those that belong to no platform.

use std::fmt;

use super::report::{html, markdown, packet, receipt};
use super::{Rendered, Subject, seccomp};
use crate::baseline::{Baseline, Platform};
use crate::input::Result;

type Render = fn(&Subject<'_>) -> Result<Rendered>;

#[derive(Clone, Copy)]
pub struct Format {
    /// As `--format` spells it.
    pub name: &'static str,
    /// Its name in the bundle.
    pub file_name: &'static str,
    pub about: &'static str,
    pub render: Render,
    /// The commands that put it into force.
    pub how_to_apply: fn(&Subject<'_>) -> Option<String>,
    /// Whether it can report a stop decision. Any other would print an empty profile that looks deployable.
    pub can_state_a_stop: bool,
    /// Whether the bundle of a lone request holds it, whatever the target.
    pub is_in_every_bundle: bool,
    /// Whether it is laid over the files of this baseline, and does not stand alone.
    pub patches: fn(&Baseline) -> bool,
    /// The other platforms that can report what it has deployed, as `docker inspect` does for Compose.
    pub reported_by: &'static [Platform],
}

impl Format {
    pub const YAML: Self =
        Self::description("yaml", "profile.yaml", "the runx.hardening.v1 packet", |subject| {
            Ok(Rendered::description(packet::yaml(subject.profile)))
        });
    pub const JSON: Self =
        Self::description("json", "profile.json", "the packet as JSON", |subject| {
            Ok(Rendered::description(packet::json(subject.profile)))
        });
    pub const RECEIPT: Self = Self::description(
        "receipt",
        "receipt.json",
        "what was approved and by whom, with hashes",
        |subject| Ok(Rendered::description(receipt::render(subject.profile))),
    );
    pub const MARKDOWN: Self =
        Self::description("markdown", "report.md", "a report for people", |subject| {
            Ok(Rendered::description(markdown::render(subject)))
        });
    pub const HTML: Self = Self {
        is_in_every_bundle: false,
        ..Self::description(
            "html",
            "report.html",
            "a self-contained page for an auditor",
            |subject| Ok(Rendered::description(html::render(subject))),
        )
    };
    pub const SECCOMP: Self = Self::new(
        "seccomp",
        "seccomp.json",
        "a seccomp profile for Docker, Podman and Kubernetes",
        |subject| Ok(seccomp::file(subject)),
    )
    .in_every_bundle();

    pub const COMMON: [Self; 6] =
        [Self::YAML, Self::JSON, Self::RECEIPT, Self::MARKDOWN, Self::HTML, Self::SECCOMP];

    pub const fn new(
        name: &'static str,
        file_name: &'static str,
        about: &'static str,
        render: Render,
    ) -> Self {
        Self {
            name,
            file_name,
            about,
            render,
            how_to_apply: |_| None,
            can_state_a_stop: false,
            is_in_every_bundle: false,
            patches: |_| false,
            reported_by: &[],
        }
    }

    const fn description(
        name: &'static str,
        file_name: &'static str,
        about: &'static str,
        render: Render,
    ) -> Self {
        Self {
            can_state_a_stop: true,
            ..Self::new(name, file_name, about, render).in_every_bundle()
        }
    }

    pub const fn in_every_bundle(self) -> Self {
        Self { is_in_every_bundle: true, ..self }
    }

    pub fn render(self, subject: &Subject<'_>) -> Result<Rendered> {
        (self.render)(subject)
    }

    pub fn how_to_apply(self, subject: &Subject<'_>) -> Option<String> {
        (self.how_to_apply)(subject)
    }
}

impl PartialEq for Format {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl fmt::Debug for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}
