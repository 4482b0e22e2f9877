//! What the scripts need to know of the project. It holds names and paths, and never a command line.

use std::path::Path;

use super::{Places, Runner, ToRecord};
use crate::baseline::{self, Baseline};
use crate::catalog::{Capability, Syscall};
use crate::input::files::relative_through_links;
use crate::input::{Error, Result};

const TEMPLATE: &str = include_str!("scripts/settings.sh");

pub fn render(workloads: &[ToRecord], runner: Runner, places: &Places<'_>) -> Result<String> {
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
        "ENGINE" => runner.engine.into(),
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
fn check_name(workload: &ToRecord) -> Result<()> {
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

fn case(ToRecord { name, baseline, .. }: &ToRecord, runner: Runner) -> String {
    let mut settings = (runner.settings)(name, baseline);
    let holds = |name: &str| {
        name.parse::<Capability>()
            .is_ok_and(|wanted| baseline.posture.capabilities.contains(wanted))
    };
    let switches = [
        // An init could not pass a signal on to a workload that has become another user.
        ("is_process_1", runner.may_be_process_1 && holds("SETUID") && !holds("KILL")),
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
fn deployment(workloads: &[ToRecord], runner: Runner, recorder: &Path) -> Result<Vec<String>> {
    let words_of = |workload: &ToRecord| -> Result<Vec<String>> {
        let mut words = Vec::new();
        for file in &workload.baseline.files {
            let flag = (runner.flag_for)(file, &workload.baseline)?;
            let path = quoted(&relative_through_links(&file.path, recorder).to_string_lossy());
            words.extend(flag.map(|flag| format!("{flag}\"$here/\"{path}")));
        }
        Ok(words)
    };
    let mut all = Vec::new();
    for workload in workloads {
        let words = words_of(workload)?;
        if runner.is_one_stack && !all.is_empty() && all != words {
            return Err(Error::new(
                format!(
                    "{} has other {} files than the workloads before it",
                    workload.name, runner.name
                ),
                "give every request of a stack the same files, and each stack a project",
            ));
        }
        let new: Vec<_> = words.into_iter().filter(|word| !all.contains(word)).collect();
        all.extend(new);
    }
    Ok(all)
}
