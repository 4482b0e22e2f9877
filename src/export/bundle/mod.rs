//! Every format at once, with instructions.

mod manifest;

pub use manifest::{Exported, MANIFEST, Manifest};

use strum::IntoEnumIterator;

use super::report::markup::{bullets, escape, table};
use super::{Format, Rendered, Subject, how_to_apply, render};

use crate::input::Result;

/// Not README.md, which a project's folder may have already.
pub const INSTRUCTIONS: &str = "APPLY.md";

pub struct Bundle {
    /// A file has no text where its format cannot say this profile.
    pub files: Vec<(String, Option<String>)>,
    pub limits: Vec<String>,
}

impl Bundle {
    pub fn with_manifest(
        subjects: &[&Subject<'_>],
        mut files: Vec<(String, Option<String>)>,
        limits: Vec<String>,
    ) -> Self {
        files.push((MANIFEST.into(), Some(Manifest::new(subjects, &files).text())));
        Self { files, limits }
    }
}

/// Every bundle has these. A later format is there only where the target uses it.
const ALWAYS: [Format; 12] = [
    Format::Yaml,
    Format::Json,
    Format::Receipt,
    Format::Markdown,
    Format::Seccomp,
    Format::Docker,
    Format::Compose,
    Format::Oci,
    Format::Kubernetes,
    Format::Cilium,
    Format::Spo,
    Format::Systemd,
];

type Renderings = Vec<(Format, Result<Rendered>)>;

pub fn bundle(subject: &Subject<'_>) -> Bundle {
    let renderings = render_all(subject);
    let Rendered { text, limits, .. } = instructions_for(subject, &renderings);
    let mut files = vec![(INSTRUCTIONS.to_string(), Some(text))];
    for (format, rendered) in renderings {
        let (text, companions) = rendered
            .map_or((None, Vec::new()), |rendered| (Some(rendered.text), rendered.companions));
        files.push((format.file_name().into(), text));
        files.extend(companions.into_iter().map(|(name, text)| (name, Some(text))));
    }
    Bundle::with_manifest(&[subject], files, limits)
}

pub fn instructions(subject: &Subject<'_>) -> Rendered {
    instructions_for(subject, &render_all(subject))
}

fn render_all(subject: &Subject<'_>) -> Renderings {
    Format::iter()
        .filter(|format| ALWAYS.contains(format) || is_deployed(*format, subject))
        .map(|format| (format, render(format, subject)))
        .collect()
}

fn instructions_for(subject: &Subject<'_>, renderings: &Renderings) -> Rendered {
    let mut blocks = vec![format!("# Applying the profile of {}", escape(&subject.name))];
    blocks.extend(subject.profile.warning().map(|warning| format!("> **{warning}**")));
    blocks.push(
        "A trace shows only what ran, so deploy the bundle from `export --mode audit` first. \
        Do not edit these files: `sandbox-harden check REQUEST --exported DIR` fails on an edit."
            .into(),
    );
    blocks.push(table(
        ["File", "Holds"],
        renderings.iter().map(|(format, _)| [format.file_name().into(), format.about().into()]),
    ));
    let mut limits = Vec::new();
    for (format, rendering) in renderings {
        let own_limits = match rendering {
            Ok(rendered) => rendered.limits.clone(),
            Err(error) => vec![format!("Not written: {}; {}.", error.problem, error.remedy)],
        };
        // Report only failed formats and the limits of the target in use.
        // Those of all targets would be too many.
        if rendering.is_err() || (is_deployed(*format, subject) && *format != Format::Seccomp) {
            limits
                .extend(own_limits.iter().map(|limit| format!("{}: {limit}", format.file_name())));
        }
        blocks.extend(bullets(format.file_name(), own_limits.into_iter()));
        blocks.extend(
            how_to_apply(*format, subject)
                .filter(|_| rendering.is_ok())
                .map(|command| format!("```sh\n{command}\n```")),
        );
    }
    limits.push(format!(
        "{INSTRUCTIONS} says how to apply each file, and what each target cannot enforce."
    ));
    Rendered::new(blocks.join("\n\n") + "\n", limits)
}

fn is_deployed(format: Format, subject: &Subject<'_>) -> bool {
    Format::of_proposal(subject.profile.proposal).contains(&format)
}
