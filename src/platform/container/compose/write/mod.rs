//! A Compose override. Lists are appended across files, so those that grant something are replaced by tag.

pub mod apply;
pub mod mounts;
mod replicas;

use std::collections::BTreeSet;

use serde_json::json;

use self::mounts::literal;
use crate::baseline::{ComposeService, GuardNames};
use crate::derive::ItemId;
use crate::derive::enforcement::Enforcer;
use crate::export::limits::{Limits, to_apply};
use crate::export::text::slug;
use crate::export::yaml_writer::{Node, comment, scalar};
use crate::export::{Format, Mode, Rendered, Subject, reasons, seccomp};
use crate::input::{Error, Result, sha256};
use crate::platform::container::enforce::Network;
use crate::platform::container::guard::write as guard;
use crate::platform::container::write::{Sandbox, capabilities, restating};

const REPLACE: &str = "!override";

/// One workload's part of the file.
#[derive(Default)]
struct Override {
    name: String,
    /// The comment above its services, in a file for several.
    heading: String,
    /// Its own service, and the copies that stand for its other replicas.
    services: Vec<(String, Node)>,
    guards: Vec<(String, Node)>,
    /// For each file but the last that defines the service, what its copies take from that.
    earlier_layers: Vec<Vec<(String, Node)>>,
    named_volumes: BTreeSet<String>,
    /// Each new mount: the service, the path and the volume's name: `*` for any, and empty for a tmpfs.
    new_mounts: Vec<[String; 3]>,
}

pub fn render(subject: &Subject<'_>) -> Result<Rendered> {
    let (mut limits, seccomp_file) =
        (Limits::on(Enforcer::COMPOSE, subject), Format::SECCOMP.file_name);
    let parts =
        vec![override_of(subject, (seccomp_file, &seccomp::file(subject).text), &mut limits)?];
    let place =
        if subject.folder.is_some() { "beside this file" } else { "beside the first Compose file" };
    limits.add(format!(
        "The seccomp profile is a file of its own: export `--format seccomp` as \
        {seccomp_file} {place}."
    ));
    if subject.folder.is_none() && !parts[0].guards.is_empty() {
        limits.add(format!(
            "It needs the folder {}/ there too, which `--output` writes.",
            guard::FOLDER
        ));
    }
    let (companions, commands) =
        (companions(subject, &parts), apply::commands(std::slice::from_ref(subject)));
    Ok(Rendered { companions, ..limits.above(&document(parts), subject, &commands) })
}

fn companions(subject: &Subject<'_>, parts: &[Override]) -> Vec<(String, String)> {
    let has_guard = parts.iter().any(|part| !part.guards.is_empty());
    let script = apply::script(subject, parts.iter().map(|part| (&part.name, &part.new_mounts)));
    script.into_iter().chain(has_guard.then(guard::compose_files).into_iter().flatten()).collect()
}

/// One override for several services of a stack, with each one's seccomp profile as a companion.
/// Also gives each one's limits. All that is said of a workload stands with it, between lines that never
/// change, so that git merges the changes of two.
pub fn render_all(subjects: &[Subject<'_>]) -> Result<(Rendered, Vec<Vec<String>>)> {
    let first = subjects
        .first()
        .ok_or_else(|| Error::new("there is no service to export", "add a request"))?;
    let (mut parts, mut files, mut own_limits) = (Vec::new(), Vec::new(), Vec::new());
    for subject in subjects {
        let (mut limits, profile) = (Limits::on(Enforcer::COMPOSE, subject), subject.profile);
        let seccomp_file = format!("{}.{}", file_stem(&subject.name), Format::SECCOMP.file_name);
        let filter = seccomp::file(subject).text;
        let mut part = override_of(subject, (&seccomp_file, &filter), &mut limits)?;
        files.push((seccomp_file, filter));
        let risk = format!("Residual risk: {}.", profile.assessment.risk.level);
        let facts =
            [profile.warning().map(String::from), Some(risk), limits.enforcement_line(subject)];
        let facts: Vec<_> = facts.into_iter().flatten().collect();
        let lines = [format!("{}: {}", subject.name, facts.join(" ")), "Limits:".into()];
        let lines =
            lines.into_iter().chain(limits.sentences().into_iter().map(|one| format!("- {one}")));
        part.heading =
            "\n".to_string() + &lines.map(|line| comment(&line, "  ")).collect::<String>();
        parts.push(part);
        own_limits.push(limits.sentences());
    }
    files.extend(companions(first, &parts));
    let header = comment("Hardening for this stack, from sandbox-harden.", "")
        + &to_apply(&apply::commands(subjects));
    let rendered = Rendered::new(format!("{header}\n{}", document(parts)), Vec::new());
    Ok((Rendered { companions: files, ..rendered }, own_limits))
}

/// Compose allows a service no other characters, and a name from elsewhere must not leave the folder.
fn file_stem(service: &str) -> String {
    let is_plain =
        service.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
    if is_plain { service.into() } else { slug(service) }
}

fn document(parts: Vec<Override>) -> String {
    let (mut layers, mut services) = (String::new(), "services:\n".to_string());
    let volumes = volumes(&parts);
    for part in parts {
        for layer in part.earlier_layers {
            layers += &(Node::map(layer).under(&["services"]).document() + "---\n");
        }
        services += &part.heading;
        services += &Node::map(part.services.into_iter().chain(part.guards)).indented(2);
    }
    layers + &services + &volumes
}

fn volumes(parts: &[Override]) -> String {
    if let [only] = parts {
        let entries = only.named_volumes.iter().map(|name| (name, json!({}).into()));
        let listed =
            (!only.named_volumes.is_empty()).then(|| Node::map(entries).under(&["volumes"]));
        return listed.map(|node| node.document()).unwrap_or_default();
    }
    // In braces the mapping may be empty, so that the lines around an entry are always there.
    let (mut text, mut seen) = ("\nvolumes: {\n".to_string(), BTreeSet::new());
    for part in parts {
        text += &comment(&part.name, "  ");
        let new = part.named_volumes.iter().filter(|name| seen.insert(*name));
        text.extend(new.map(|name| format!("  {}: {{}},\n", scalar(name))));
    }
    text + "  }\n"
}

fn override_of(
    subject: &Subject<'_>,
    (seccomp_file, filter): (&str, &str),
    limits: &mut Limits,
) -> Result<Override> {
    let sandbox = Sandbox::new(subject, Enforcer::COMPOSE, limits)?;
    restating::refuse_drivers(subject, &sandbox, |_| true)?;
    restating::refuse_secrets_of_compose(subject, &sandbox)?;
    let (folder, is_guarded) = (apply::bundle_folder(subject), sandbox.network == Network::Guarded);
    limits.add("This takes Compose 2.24.4 or later.");
    let today =
        own_service(subject).cloned().unwrap_or_else(|| stand_in(subject, is_guarded, limits));
    let mut part = Override { name: subject.name.clone(), ..Override::default() };
    let keys =
        sandbox_keys(subject, &sandbox, &format!("{folder}/{seccomp_file}"), &mut part, limits);
    part.new_mounts = mounts::replacing(&sandbox.mounts, subject, &today.names.workload);
    // Compose does not look into the filter's file, so without this `up` would leave the old one in force.
    let digest = format!("sandbox-harden.seccomp={}", &sha256(filter)[..16]);
    if !is_guarded {
        let hosts = reasons::reasons(subject.profile, |id| matches!(id, ItemId::Host(_))).join(" ");
        let keys = keys.into_iter().chain([("labels".into(), json!([digest]).into())]);
        let service = Node::map(keys).because_of((!hosts.is_empty()).then_some(hosts));
        part.services.push((today.names.workload, service));
        return Ok(part);
    }
    let replicas = replicas::Plan::new(subject, &today, limits);
    for (number, names) in (1..).zip(replicas.each()) {
        let guarded = guard::services(subject, &today, (number, names), &folder, limits);
        let (mut labels, mut depends_on) = (vec![digest.clone()], guarded.depends_on);
        labels.extend(guarded.label);
        let mut own = replicas.keys(number, &mut labels, &mut depends_on);
        own.extend(keys.iter().cloned().chain(guarded.workload_keys));
        own.extend([
            ("depends_on".into(), json!(depends_on).into()),
            ("labels".into(), json!(labels).into()),
        ]);
        part.services.push((names.workload.clone(), Node::map(own)));
        part.guards.extend(guarded.services);
    }
    part.earlier_layers = replicas.earlier_layers();
    Ok(part)
}

/// For a baseline that is no Compose file.
fn stand_in(subject: &Subject<'_>, is_guarded: bool, limits: &mut Limits) -> ComposeService {
    let workload = slug(&subject.name);
    let (net, guard) = (format!("{workload}-net"), format!("{workload}-guard"));
    limits.add(format!(
        "The baseline is not a Compose file, so the service is called {workload} here; give it its real name."
    ));
    if is_guarded {
        limits.add(format!(
            "Move the service's ports, networks, hostname and DNS settings to {net}, which owns its network."
        ));
    }
    let aliases = vec![workload.clone()];
    ComposeService {
        names: GuardNames { workload, net, guard },
        aliases,
        ..ComposeService::default()
    }
}

/// What every replica has.
fn sandbox_keys(
    subject: &Subject<'_>,
    sandbox: &Sandbox<'_>,
    seccomp_path: &str,
    part: &mut Override,
    limits: &mut Limits,
) -> Vec<(String, Node)> {
    let is_over_its_own_file = own_service(subject).is_some();
    let mut keys = vec![("security_opt", security_options(subject, sandbox, seccomp_path))];
    if subject.mode == Mode::Enforce || !is_over_its_own_file {
        let kept = capabilities(subject, sandbox.capabilities).into_iter();
        let kept = kept.map(|(name, reason)| Node::text(name).because_of(reason));
        let privileges = [
            ("privileged", json!(sandbox.is_privileged).into()),
            ("cap_drop", Node::list([Node::text("ALL")]).tagged(REPLACE)),
            ("cap_add", Node::list(kept).tagged(REPLACE)),
        ];
        keys.splice(0..0, privileges);
        keys.push(("read_only", json!(sandbox.is_readonly).into()));
        let user = subject.profile.proposal.baseline.user.written.as_ref();
        keys.extend(user.filter(|_| !is_over_its_own_file).map(|user| ("user", literal(user))));
    }
    keys.extend(mounts::keys(&sandbox.mounts, subject, &mut part.named_volumes, limits));
    if sandbox.network == Network::Cut {
        keys.extend(without_network(subject, sandbox));
    }
    keys.into_iter().map(|(key, node)| (key.to_string(), node)).collect()
}

fn own_service<'a>(subject: &Subject<'a>) -> Option<&'a ComposeService> {
    subject.profile.proposal.baseline.deployment.compose()
}

fn without_network(subject: &Subject<'_>, sandbox: &Sandbox<'_>) -> Vec<(&'static str, Node)> {
    let mut keys =
        vec![("network_mode", Node::text("none")), ("networks", Node::list([]).tagged("!reset"))];
    if let Some((name, is_new)) = sandbox.own_name(subject) {
        let why = "Without a network, Docker leaves the host name out of /etc/hosts.";
        keys.push((
            "extra_hosts",
            Node::list([Node::text(format!("{name}=127.0.0.1"))]).because(why),
        ));
        keys.extend(
            (is_new || own_service(subject).is_none()).then(|| ("hostname", Node::text(name))),
        );
    }
    keys
}

fn security_options(subject: &Subject<'_>, sandbox: &Sandbox<'_>, seccomp_path: &str) -> Node {
    let (profile, is_enforced) = (subject.profile, subject.mode == Mode::Enforce);
    let ours = [
        Node::text(format!("no-new-privileges:{}", sandbox.no_new_privileges))
            .because_of(is_enforced.then(|| reasons::privileges_reason(profile))),
        literal(format!("seccomp={seccomp_path}"))
            .because_of(is_enforced.then(|| reasons::seccomp_reasons(profile))),
    ];
    // A Compose file's own options keep their variables.
    let restate = |option: &String| {
        if own_service(subject).is_some() { Node::text(option) } else { literal(option) }
    };
    let others =
        profile.proposal.baseline.deployment.container().other_security_options.iter().map(restate);
    Node::list(ours.into_iter().chain(others)).tagged(REPLACE)
}
