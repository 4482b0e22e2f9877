//! Every format at once, with instructions.

use strum::IntoEnumIterator;

use super::report::markup::{bullets, escape, table};
use super::{Format, Rendered, Subject, how_to_apply, render};
use crate::baseline::Platform;
use crate::input::Result;

/// Not README.md, which a project's folder may have already.
pub const INSTRUCTIONS: &str = "APPLY.md";

pub struct Bundle {
    /// A file has no text where its format cannot say this profile.
    pub files: Vec<(String, Option<String>)>,
    pub limits: Vec<String>,
}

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
    Bundle { files, limits }
}

pub fn instructions(subject: &Subject<'_>) -> Rendered {
    instructions_for(subject, &render_all(subject))
}

fn render_all(subject: &Subject<'_>) -> Renderings {
    Format::iter().map(|format| (format, render(format, subject))).collect()
}

fn instructions_for(subject: &Subject<'_>, renderings: &Renderings) -> Rendered {
    let mut blocks = vec![format!("# Applying the profile of {}", escape(&subject.name))];
    blocks.extend(subject.profile.warning().map(|warning| format!("> **{warning}**")));
    blocks.push("Try it outside production first: a trace shows only what ran. Do not edit these files; `sandbox-harden check REQUEST --exported DIR` fails if one changes.".into());
    blocks.push(table(
        ["File", "Holds"],
        Format::iter().map(|format| [format.file_name().into(), format.about().into()]),
    ));
    let mut limits = Vec::new();
    for (format, rendering) in renderings {
        let own_limits = match rendering {
            Ok(rendered) => rendered.limits.clone(),
            Err(error) => vec![format!("Not written: {}; {}.", error.problem, error.remedy)],
        };
        if rendering.is_err() || is_likely_target(*format, subject) {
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

/// The limits of all seven targets would bury those of the one in use.
fn is_likely_target(format: Format, subject: &Subject<'_>) -> bool {
    match subject.profile.proposal.baseline.deployment.platform {
        Platform::Unstated | Platform::Docker | Platform::Podman => format == Format::Docker,
        Platform::Compose => format == Format::Compose,
        Platform::Oci => format == Format::Oci,
        Platform::Kubernetes => format == Format::Kubernetes,
        Platform::Systemd => format == Format::Systemd,
    }
}
