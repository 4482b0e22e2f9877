//! A Compose override. Lists are appended across files, so those that grant something are replaced by tag.

pub mod mounts;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::json;

use self::mounts::literal;
use crate::baseline::ComposeService;
use crate::derive::ItemId;
use crate::derive::enforcement::Enforcer;
use crate::export::limits::Limits;
use crate::export::text::slug;
use crate::export::yaml_writer::{Node, comment};
use crate::export::{Format, Mode, Rendered, Subject, reasons, seccomp};
use crate::input::files::relative_by_text;
use crate::input::{Error, NamedFile, Result, visible};
use crate::platform::container::enforce::Network;
use crate::platform::container::guard::write as guard;
use crate::platform::container::guard::write::GuardService;
use crate::platform::container::write::{Sandbox, capabilities};

const REPLACE: &str = "!override";

/// One workload's part of the file.
struct Override {
    service: (String, Node),
    guard: Option<GuardService>,
    named_volumes: BTreeSet<String>,
}

pub fn render(subject: &Subject<'_>) -> Result<Rendered> {
    let (mut limits, seccomp_file) =
        (Limits::on(Enforcer::COMPOSE, subject), Format::SECCOMP.file_name);
    let part = override_of(subject, seccomp_file, &mut limits)?;
    let place =
        if subject.folder.is_some() { "beside this file" } else { "beside the first Compose file" };
    limits.add(format!(
        "The seccomp profile is a file of its own: export `--format seccomp` as \
        {seccomp_file} {place}."
    ));
    let companions = part.guard.iter().map(|_| guard::dockerfile()).collect();
    Ok(Rendered {
        companions,
        ..limits.above(&document(vec![part]), subject, &how_to_apply(subject))
    })
}

/// One override for several services of a stack, with each one's seccomp profile as a companion.
pub fn render_all(subjects: &[Subject<'_>]) -> Result<Rendered> {
    let first = subjects
        .first()
        .ok_or_else(|| Error::new("there is no service to export", "add a request"))?;
    let (mut parts, mut companions, mut sentences) = (Vec::new(), Vec::new(), Vec::new());
    let mut header = comment("Hardening for this stack, from sandbox-harden.", "");
    for subject in subjects {
        let (mut limits, profile) = (Limits::on(Enforcer::COMPOSE, subject), subject.profile);
        let seccomp_file = format!("{}.{}", file_stem(&subject.name), Format::SECCOMP.file_name);
        parts.push(override_of(subject, &seccomp_file, &mut limits)?);
        companions.push((seccomp_file, seccomp::file(subject).text));
        let risk = format!("Residual risk: {}.", profile.assessment.risk.level);
        let facts =
            [profile.warning().map(String::from), Some(risk), limits.enforcement_line(subject)];
        let facts: Vec<_> = facts.into_iter().flatten().collect();
        header += &comment(&format!("- {}: {}", subject.name, facts.join(" ")), "");
        sentences.push((&subject.name, limits.sentences()));
    }
    companions.extend(parts.iter().any(|part| part.guard.is_some()).then(guard::dockerfile));
    let limits = shared_ones_once(&sentences);
    header += &format!("#\n# To apply:\n#   {}\n#\n# Limits:\n", how_to_apply(first));
    header.extend(limits.iter().map(|limit| comment(&format!("- {limit}"), "")));
    Ok(Rendered { companions, ..Rendered::new(format!("{header}\n{}", document(parts)), limits) })
}

/// Compose allows a service no other characters, and a name from elsewhere must not leave the folder.
fn file_stem(service: &str) -> String {
    let is_plain =
        service.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
    if is_plain { service.into() } else { slug(service) }
}

fn shared_ones_once(sentences: &[(&String, Vec<String>)]) -> Vec<String> {
    let of_first = sentences.first().into_iter().flat_map(|(_, own)| own);
    let shared: Vec<_> =
        of_first.filter(|text| sentences.iter().all(|(_, own)| own.contains(text))).collect();
    let own = sentences.iter().flat_map(|(name, own)| {
        own.iter().filter(|text| !shared.contains(text)).map(move |text| format!("{name}: {text}"))
    });
    own.chain(shared.iter().map(|text| text.to_string())).collect()
}

fn document(parts: Vec<Override>) -> String {
    let (mut services, mut guards, mut volumes) = (Vec::new(), Vec::new(), BTreeSet::new());
    for part in parts {
        services.push(part.service);
        guards.extend(part.guard.map(|guard| guard.entry(guards.is_empty())));
        volumes.extend(part.named_volumes);
    }
    let mut top = vec![("services", Node::map(services.into_iter().chain(guards)))];
    if !volumes.is_empty() {
        top.push(("volumes", Node::map(volumes.into_iter().map(|name| (name, json!({}).into())))));
    }
    Node::map(top).document()
}

fn override_of(subject: &Subject<'_>, seccomp_file: &str, limits: &mut Limits) -> Result<Override> {
    let sandbox = Sandbox::new(subject, Enforcer::COMPOSE, limits)?;
    let (profile, folder) = (subject.profile, bundle_folder(subject));
    let is_over_its_own_file = own_service(subject).is_some();
    let name = if is_over_its_own_file { subject.name.clone() } else { slug(&subject.name) };
    limits.add("This takes Compose 2.24.4 or later.");
    if !is_over_its_own_file {
        limits.add(format!(
            "The baseline is not a Compose file, so the service is called {name} here; give it its real name."
        ));
    }
    let options = security_options(subject, &sandbox, &format!("{folder}/{seccomp_file}"));
    let (mut keys, mut named_volumes) = (Vec::new(), BTreeSet::new());
    if subject.mode == Mode::Audit && is_over_its_own_file {
        keys.push(("security_opt", options));
    } else {
        let kept = capabilities(subject, sandbox.capabilities).into_iter();
        keys.extend([
            ("privileged", json!(sandbox.is_privileged).into()),
            ("cap_drop", Node::list([Node::text("ALL")]).tagged(REPLACE)),
            (
                "cap_add",
                Node::list(kept.map(|(name, reason)| Node::text(name).because_of(reason)))
                    .tagged(REPLACE),
            ),
            ("security_opt", options),
            ("read_only", json!(sandbox.is_readonly).into()),
        ]);
        let user =
            profile.proposal.baseline.user.written.as_ref().filter(|_| !is_over_its_own_file);
        keys.extend(user.map(|user| ("user", literal(user))));
        keys.extend(mounts::keys(&sandbox.mounts, subject, &mut named_volumes, limits));
    }
    if sandbox.network == Network::Cut {
        keys.extend(without_network(subject, &sandbox));
    }
    let mut keys: Vec<_> = keys.into_iter().map(|(key, node)| (key.to_string(), node)).collect();
    let mut guard = (sandbox.network == Network::Guarded)
        .then(|| guard::service(subject, &name, &folder, limits));
    keys.extend(guard.iter_mut().flat_map(|guard| std::mem::take(&mut guard.workload_keys)));
    let hosts = reasons::reasons(profile, |id| matches!(id, ItemId::Host(_))).join(" ");
    let service =
        Node::map(keys).because_of((guard.is_none() && !hosts.is_empty()).then_some(hosts));
    Ok(Override { service: (name, service), guard, named_volumes })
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

/// Where the export lies, as a path in it has to say that: from the folder of the first Compose file.
fn bundle_folder(subject: &Subject<'_>) -> String {
    let way = subject
        .folder
        .as_deref()
        .map(|folder| seen_from_the_project(subject, folder))
        .unwrap_or_default();
    let way = if way.starts_with("..") { way } else { Path::new(".").join(way) };
    way.display().to_string().trim_end_matches('/').into()
}

fn seen_from_the_project(subject: &Subject<'_>, path: &Path) -> PathBuf {
    let first = own_service(subject).and_then(|service| service.files.first());
    let home = first.and_then(|file| file.path.parent()).unwrap_or(Path::new(""));
    relative_by_text(path, home)
}

/// To be run in the folder of the first Compose file. Compose reads only the files that it is given.
pub fn how_to_apply(subject: &Subject<'_>) -> String {
    let flag = |flag: &str, path: &Path| {
        format!(" {flag} {}", shell_words::quote(&visible(&path.display().to_string())))
    };
    let named =
        |name: &str, file: &NamedFile| flag(name, &seen_from_the_project(subject, &file.path));
    let own = own_service(subject).map_or(&[][..], |service| &service.files);
    let mut flags: String =
        own.iter().filter(|file| !file.is_stdin()).map(|file| named("-f", file)).collect();
    if flags.is_empty() {
        flags = flag("-f", Path::new("compose.yaml"));
    }
    let variables = own_service(subject).into_iter().flat_map(|service| &service.variable_files);
    let variables: String = variables.map(|file| named("--env-file", file)).collect();
    let folder = subject
        .folder
        .as_deref()
        .map(|folder| seen_from_the_project(subject, folder))
        .unwrap_or_default();
    format!(
        "docker compose{variables}{flags}{} up -d",
        flag("-f", &folder.join(Format::COMPOSE.file_name))
    )
}
