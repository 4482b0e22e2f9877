//! `baseline`: the posture that a deployment's files mean.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::output::{self, ListFormat};
use super::{Answer, Outcome};
use crate::baseline::{Baseline, Origin, Setting};
use crate::catalog::{Arch, Syscall};
use crate::export::pretty_json;
use crate::input::{Error, Request, RequestFlags};
use crate::platform;
use crate::posture::{AbsPath, Axis};

/// Longer lists of calls are counted; the JSON form has them all.
const MOST_CALLS_SHOWN: usize = 6;

#[derive(clap::Args)]
pub struct Args {
    /// The deployment's files, in the order that the engine gets them, or a description in quotes
    #[arg(required = true, value_name = "FILE")]
    files: Vec<String>,
    /// The service, container or unit to read, where the files hold several
    #[arg(long)]
    name: Option<String>,
    /// The architecture to resolve seccomp profiles for
    #[arg(long, default_value = "x86_64")]
    arch: Arch,
    /// How to print it
    #[arg(long, default_value = "text")]
    format: ListFormat,
}

pub fn run(args: Args) -> Outcome {
    let flags =
        RequestFlags { baseline: args.files, baseline_name: args.name, ..RequestFlags::default() };
    let source = Request::load(None, &flags)?.baseline;
    let source = source.ok_or_else(|| Error::new("the file's name is empty", "name a file"))?;
    let baseline = platform::load(&source, args.arch)?;
    match args.format {
        ListFormat::Json => output::print(pretty_json(&to_json(&baseline, args.arch)))?,
        ListFormat::Text => output::print_lines(to_lines(&baseline, args.arch))?,
    }
    Ok(Answer::Yes)
}

fn texts<T: ToString>(values: impl IntoIterator<Item = T>) -> Vec<String> {
    values.into_iter().map(|value| value.to_string()).collect()
}

/// The calls that run for some arguments only, with those arguments.
fn conditions(baseline: &Baseline, arch: Arch) -> impl Iterator<Item = (Syscall, String)> {
    let limits = Syscall::on(arch).map(|call| (call, baseline.posture.seccomp.allowed(call)));
    limits
        .filter(|(_, allowed)| !allowed.is_empty() && !allowed.is_any())
        .map(|(call, allowed)| (call, allowed.to_string()))
}

/// Named as the review's items are.
fn setting_id(setting: &Setting) -> String {
    match setting {
        Setting::Axis(axis) => axis.to_string(),
        Setting::Call(call) => format!("syscall:{call}"),
        Setting::Capability(capability) => format!("capability:{capability}"),
        Setting::NoNewPrivileges => "no_new_privileges".into(),
        Setting::Destination(destination) => format!("host:{destination}"),
        Setting::Path(path) => format!("path:{path}"),
    }
}

fn to_json(baseline: &Baseline, arch: Arch) -> Value {
    let posture = &baseline.posture;
    let hosts: BTreeSet<_> =
        posture.egress.destinations().map(|entry| entry.host.to_string()).collect();
    let mounts = baseline.mounts.iter().map(|mount| {
        json!({
            "target": mount.target.as_str(),
            "kind": mount.kind.to_string(),
            "source": mount.source,
            "readonly": mount.readonly,
            "options": Vec::from_iter(mount.options.iter().map(ToString::to_string)),
        })
    });
    let exposures = baseline.exposures.iter().map(|exposure| {
        json!({
            "what": exposure.what,
            "level": exposure.level,
            "origin": exposure.origin.to_string(),
        })
    });
    let origins =
        baseline.origins.iter().map(|(setting, origin)| (setting_id(setting), origin.to_string()));
    let unknowns = baseline.unknowns.iter().map(|unknown| {
        json!({
            "axis": unknown.axis.map(|axis| axis.to_string()),
            "what": unknown.what,
            "remedy": unknown.remedy,
        })
    });
    json!({
        "name": baseline.name,
        "understood": baseline.understood,
        "seccomp": {
            "default": if posture.seccomp.default.lets_run() { "allow" } else { "deny" },
            "default_action": posture.seccomp.default.to_string(),
            "allowed_syscalls": texts(posture.seccomp.allowed_calls(arch)),
            "conditions": conditions(baseline, arch).map(|(call, limit)| (call.name(), limit)).collect::<Value>(),
        },
        "capabilities": texts(posture.capabilities.iter()),
        "no_new_privileges": baseline.no_new_privileges,
        "egress": {"mode": posture.egress.mode(), "hosts": hosts, "destinations": texts(posture.egress.destinations())},
        "filesystem": {
            "readonly": posture.filesystem.readonly,
            "writable_paths": texts(&posture.filesystem.writable_paths),
            "readonly_paths": texts(&posture.filesystem.readonly_paths),
        },
        "mounts": mounts.collect::<Value>(),
        "user": {"name": baseline.user.written, "uid": baseline.user.uid, "gid": baseline.user.gid},
        "working_directory": baseline.working_directory.as_ref().map(AbsPath::as_str),
        "image_digest": baseline.image_digest,
        "origins": origins.collect::<Value>(),
        "exposures": exposures.collect::<Value>(),
        "unknowns": unknowns.collect::<Value>(),
        "inputs": baseline.inputs.iter().map(|input| input.0.as_str()).collect::<Value>(),
    })
}

/// A line of the table: its text, indented if it lies under an axis, and what decided it.
type Row = (String, Setting);

fn seccomp_rows(baseline: &Baseline, arch: Arch) -> Vec<Row> {
    let filter = &baseline.posture.seccomp;
    let allowed = filter.allowed_calls(arch).count();
    let heading = format!(
        "Seccomp: {allowed} of {} calls allowed; default {}",
        Syscall::on(arch).count(),
        filter.default
    );
    let mut rows = vec![(heading, Setting::Axis(Axis::Seccomp))];
    rows.extend(
        conditions(baseline, arch)
            .map(|(call, _)| (format!("  {call}, for some arguments only"), Setting::Call(call))),
    );
    let mut refused: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (call, rule) in
        filter.rules().filter(|(call, _)| call.exists_on(arch) && filter.allowed(*call).is_empty())
    {
        refused.entry(rule.action).or_default().push(call);
    }
    for (action, calls) in refused {
        match calls.as_slice() {
            [first, ..] if calls.len() > MOST_CALLS_SHOWN => {
                rows.push((format!("  {} calls: {action}", calls.len()), Setting::Call(*first)))
            }
            _ => rows.extend(
                calls.iter().map(|call| (format!("  {call}: {action}"), Setting::Call(*call))),
            ),
        }
    }
    rows
}

fn rows(baseline: &Baseline, arch: Arch) -> Vec<Row> {
    let posture = &baseline.posture;
    let mut rows = seccomp_rows(baseline, arch);
    rows.push((
        format!("Capabilities: {} kept", posture.capabilities.len()),
        Setting::Axis(Axis::Capabilities),
    ));
    rows.extend(
        posture.capabilities.iter().map(|one| (format!("  {one}"), Setting::Capability(one))),
    );
    if baseline.no_new_privileges {
        rows.push(("  no-new-privileges".into(), Setting::NoNewPrivileges));
    }
    rows.push((format!("Egress: {}", posture.egress.mode()), Setting::Axis(Axis::Egress)));
    rows.extend(
        posture
            .egress
            .destinations()
            .map(|one| (format!("  {one}"), Setting::Destination(one.clone()))),
    );
    let mode = |readonly| if readonly { "read-only" } else { "writable" };
    let filesystem = &posture.filesystem;
    rows.push((
        format!("Filesystem: {} root", mode(filesystem.readonly)),
        Setting::Axis(Axis::Filesystem),
    ));
    for path in filesystem.writable_paths.union(&filesystem.readonly_paths) {
        rows.push((
            format!("  {path} {}", mode(!filesystem.allows(path))),
            Setting::Path(path.clone()),
        ));
    }
    rows
}

fn to_lines(baseline: &Baseline, arch: Arch) -> Vec<String> {
    const WIDEST: usize = 56;
    let rows = rows(baseline, arch);
    let width = rows.iter().map(|(text, _)| text.len()).max().unwrap_or(0).min(WIDEST);
    let row = |text: &str, origin: &Origin| format!("{text:<width$}  {origin}");
    let mut lines: Vec<_> = baseline.understood.iter().cloned().chain([String::new()]).collect();
    lines.extend(rows.iter().map(|(text, setting)| row(text, baseline.origin(setting))));
    lines.extend(baseline.image_digest.iter().map(|digest| format!("Image: {digest}")));
    if !baseline.exposures.is_empty() {
        lines.extend([String::new(), "Host access".into()]);
        lines.extend(
            baseline
                .exposures
                .iter()
                .map(|one| row(&format!("  {}: {}", one.level, one.what), &one.origin)),
        );
    }
    if !baseline.unknowns.is_empty() {
        lines.extend([String::new(), "Unknown".into()]);
        lines.extend(
            baseline
                .unknowns
                .iter()
                .flat_map(|one| [format!("  {}", one.what), format!("    remedy: {}", one.remedy)]),
        );
    }
    lines
}
