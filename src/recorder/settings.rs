//! What the scripts need to know of the project. It holds names and paths, and never a command line.

use std::path::Path;

use super::{Places, Runner, Workload};
use crate::baseline::{self, Baseline};
use crate::catalog::{Capability, Syscall};
use crate::input::paths::relative_through_links;
use crate::input::{Error, NamedFile, Result, Text};

const TEMPLATE: &str = include_str!("scripts/settings.sh");

pub fn render(workloads: &[Workload], runner: Runner, places: &Places<'_>) -> Result<String> {
    workloads.iter().try_for_each(check_name)?;
    let names: Vec<_> = workloads.iter().map(|workload| workload.name.as_str()).collect();
    let cases: Vec<_> = workloads.iter().map(|workload| case(workload, runner)).collect();
    let switches: Vec<_> = baseline::run_switches().collect();
    let deployment = deployment(workloads, runner, places.recorder)?;
    let value = |placeholder: &str| match placeholder {
        "PROJECT" => {
            quoted(&relative_through_links(places.project, places.recorder).to_string_lossy())
        }
        "PROGRAM" => quoted(&places.program.to_string_lossy()),
        "WORKLOADS" => quoted(&names.join(" ")),
        "ENGINE" => if runner == Runner::Podman { "podman" } else { "docker" }.into(),
        "SWITCHES" => quoted(&switches.join(" ")),
        "DEPLOYMENT" => deployment.join(" "),
        _ => cases.join(" ;;\n    "),
    };
    // In one pass, so that no value is taken for a placeholder.
    let mut pieces = TEMPLATE.split("'@");
    let mut text = pieces.next().unwrap_or_default().to_string();
    for (placeholder, rest) in pieces.filter_map(|piece| piece.split_once("@'")) {
        text += &value(placeholder);
        text += if placeholder == "CASES" { rest.trim_start_matches(')') } else { rest };
    }
    Ok(text)
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// The scripts use a name bare, in paths, volume names and YAML.
fn check_name(workload: &Workload) -> Result<()> {
    let name = &workload.name;
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
    if name.bytes().all(is_plain) && !name.starts_with(['-', '.']) {
        return Ok(());
    }
    Err(Error::new(
        format!("a script cannot use the workload's name `{name}`"),
        "rename its request to letters, digits, dots, dashes and underscores",
    ))
}

fn case(Workload { name, baseline, .. }: &Workload, runner: Runner) -> String {
    let deployed = baseline.deployment.name.clone();
    let subject = match runner {
        Runner::Systemd => format!("{}.service", deployed.as_ref().unwrap_or(name)),
        _ => deployed.unwrap_or_default(),
    };
    let mut settings = vec![("subject", subject)];
    if let Some(pod) = &baseline.deployment.pod {
        settings.extend([
            ("kind", pod.kind.clone()),
            ("namespace", pod.namespace.clone().unwrap_or_default()),
            ("container", pod.container.clone()),
            ("container_list", pod.container_list.clone()),
        ]);
    }
    let holds = |name: &str| {
        name.parse::<Capability>()
            .is_ok_and(|wanted| baseline.posture.capabilities.contains(wanted))
    };
    let switches = [
        // An init could not pass a signal on to a workload that has become another user.
        ("is_process_1", runner != Runner::Kubernetes && holds("SETUID") && !holds("KILL")),
        ("denies_ptrace", denies_ptrace(baseline)),
        ("changes_user", holds("SETUID")),
    ];
    settings
        .extend(switches.iter().filter(|(_, is_on)| *is_on).map(|(key, _)| (*key, "yes".into())));
    let settings: Vec<_> =
        settings.iter().map(|(key, value)| format!("{key}={}", quoted(value))).collect();
    format!("{name}) {}", settings.join(" "))
}

fn denies_ptrace(baseline: &Baseline) -> bool {
    Syscall::named("ptrace").is_some_and(|call| baseline.posture.seccomp.allowed(call).is_empty())
}

/// The shell words that name the deployment's files: Compose's flags, or the scripts that run containers.
fn deployment(workloads: &[Workload], runner: Runner, recorder: &Path) -> Result<Vec<String>> {
    let words_of = |workload: &Workload| -> Result<Vec<String>> {
        let mut words = Vec::new();
        for file in &workload.baseline.files {
            let flag = match runner {
                Runner::Compose => compose_flag(file, &workload.baseline),
                Runner::Docker | Runner::Podman => is_script(file)?.then_some(""),
                Runner::Kubernetes | Runner::Systemd => None,
            };
            let path = quoted(&relative_through_links(&file.path, recorder).to_string_lossy());
            words.extend(flag.map(|flag| format!("{flag}\"$here/\"{path}")));
        }
        Ok(words)
    };
    let mut all = Vec::new();
    for workload in workloads {
        let words = words_of(workload)?;
        if runner == Runner::Compose && !all.is_empty() && all != words {
            return Err(Error::new(
                format!("{} has other Compose files than the workloads before it", workload.name),
                "give every request of a stack the same files, and each stack a project",
            ));
        }
        let new: Vec<_> = words.into_iter().filter(|word| !all.contains(word)).collect();
        all.extend(new);
    }
    Ok(all)
}

/// A baseline may also hold seccomp profiles and what `docker network inspect` printed.
fn compose_flag(file: &NamedFile, baseline: &Baseline) -> Option<&'static str> {
    let service = baseline.deployment.container.compose.as_ref()?;
    let kinds = [(&service.files, "--file "), (&service.variable_files, "--env-file ")];
    kinds.into_iter().find_map(|(files, flag)| files.contains(file).then_some(flag))
}

fn is_script(file: &NamedFile) -> Result<bool> {
    Ok(file.name.ends_with(".sh") || Text::read(file)?.content.starts_with("#!"))
}
