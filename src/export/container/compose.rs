//! A Compose override. Lists are appended across files, so those that grant something are replaced by tag.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::engine::{self, Network};
use crate::baseline::{MountKind, Platform};
use crate::derive::ItemId;
use crate::export::common::mounts::{self, ExistingMount, MountPlan, NewMount};
use crate::export::common::notes::{self, Limits};
use crate::export::common::yaml_writer::Node;
use crate::export::{Format, Rendered, Subject};
use crate::input::Result;
use crate::review::Profile;

const REPLACE: &str = "!override";

pub fn render(subject: &Subject<'_>) -> Result<Rendered> {
    let (profile, mut limits) = (subject.profile, Limits::default());
    let (baseline, seccomp_file) = (&profile.proposal.baseline, Format::Seccomp.file_name());
    let is_over_its_own_file = baseline.deployment.platform == Platform::Compose;
    let kept = notes::capabilities(profile)
        .into_iter()
        .map(|(capability, reason)| Node::text(capability).because(reason));
    let mut service = vec![
        ("privileged", json!(false).into()),
        ("cap_drop", Node::list([Node::text("ALL")]).tagged(REPLACE)),
        ("cap_add", Node::list(kept).tagged(REPLACE)),
        ("security_opt", security_options(profile).tagged(REPLACE)),
        ("read_only", json!(profile.posture.filesystem.readonly).into()),
    ];
    service.extend(
        baseline
            .user
            .written
            .iter()
            .filter(|_| !is_over_its_own_file)
            .map(|user| ("user", literal(user))),
    );
    if engine::network(profile, &mut limits) == Network::Cut {
        service.push(("network_mode", Node::text("none")));
        service.push(("networks", Node::list([]).tagged("!reset")));
    }
    let plan = mounts::plan(profile, &mut limits)?;
    let (mounts, named_volumes) = mount_keys(&plan, subject, is_over_its_own_file, &mut limits);
    service.extend(mounts);
    engine::standing_limits(profile, &plan, &mut limits);
    limits.add(format!("Compose looks for {seccomp_file} beside the first file: export `--format seccomp` there, or link it. It takes Compose 2.24.4 or later."));
    let name = if is_over_its_own_file {
        subject.name.clone()
    } else {
        crate::export::common::text::slug(&subject.name)
    };
    if !is_over_its_own_file {
        limits.add(format!("The baseline is not a Compose file, so the service is called {name} here; give it its real name."));
    }

    let hosts = notes::reasons(profile, |id| matches!(id, ItemId::Host(_))).join(" ");
    let service =
        if hosts.is_empty() { Node::map(service) } else { Node::map(service).because(hosts) };
    let mut top = vec![("services", Node::map([(name, service)]))];
    top.extend((!named_volumes.is_empty()).then(|| {
        ("volumes", Node::map(named_volumes.into_iter().map(|name| (name, json!({}).into()))))
    }));
    Ok(limits.above(&Node::map(top).document(), subject, &how_to_apply(subject)))
}

/// Text that Compose must not expand.
fn literal(text: impl ToString) -> Node {
    Node::text(text.to_string().replace('$', "$$"))
}

fn security_options(profile: &Profile<'_>) -> Node {
    let privileges = format!("no-new-privileges:{}", profile.granted.no_new_privileges());
    let ours = [
        Node::text(privileges).because(notes::privileges_reason(profile)),
        Node::text(format!("seccomp=./{}", Format::Seccomp.file_name()))
            .because(notes::seccomp_reasons(profile)),
    ];
    // A Compose file's own options keep their variables.
    let is_own = profile.proposal.baseline.deployment.platform == Platform::Compose;
    let others = profile.proposal.baseline.deployment.other_security_options.iter();
    Node::list(
        ours.into_iter()
            .chain(others.map(|option| if is_own { Node::text(option) } else { literal(option) })),
    )
}

/// The `tmpfs` and `volumes` keys, and the named volumes to declare.
fn mount_keys(
    plan: &MountPlan<'_>,
    subject: &Subject<'_>,
    is_over_its_own_file: bool,
    limits: &mut Limits,
) -> (Vec<(&'static str, Node)>, BTreeSet<String>) {
    // A tmpfs may stand under either key, so changing one means stating both lists in full.
    let replaces = plan.existing.iter().any(|existing| {
        existing.changes()
            && (existing.mount.kind == MountKind::Tmpfs || existing.mount.source.is_none())
    });
    if replaces || !is_over_its_own_file {
        mounts::declare_unknown(&subject.profile.proposal.baseline, limits);
    }
    let restates = |existing: &&ExistingMount<'_>| {
        existing.mount.kind != MountKind::Config
            && (replaces || !is_over_its_own_file || existing.changes())
    };
    let mut lists = MountLists::default();
    for existing in plan.existing.iter().filter(restates) {
        lists.restate(existing, is_over_its_own_file, limits);
    }
    plan.new.iter().for_each(|new| lists.add(new, subject));
    let mut keys = Vec::new();
    for (key, entries) in [("tmpfs", lists.tmpfs), ("volumes", lists.volumes)] {
        if replaces {
            keys.push((key, Node::list(entries).tagged(REPLACE)));
        } else if !entries.is_empty() {
            keys.push((key, Node::list(entries)));
        }
    }
    (keys, lists.named_volumes)
}

#[derive(Default)]
struct MountLists {
    tmpfs: Vec<Node>,
    volumes: Vec<Node>,
    named_volumes: BTreeSet<String>,
}

impl MountLists {
    fn restate(
        &mut self,
        existing: &ExistingMount<'_>,
        is_over_its_own_file: bool,
        limits: &mut Limits,
    ) {
        let (mount, target) = (existing.mount, &existing.mount.target);
        match (mount.kind, &mount.source) {
            (MountKind::Tmpfs, _) if !target.as_str().contains(':') => {
                let entry = literal(format!("{target}:{}", existing.tmpfs_options().join(",")));
                self.tmpfs.push(entry.because(&existing.comment));
            }
            (MountKind::Bind, None) => {
                let access = existing.access();
                limits.add(format!("The baseline's mount at {target} has no source that Compose can take; add it yourself, {access}."));
            }
            // The engine has no read-only anonymous volume, and without one the image's own files show.
            (MountKind::Volume, None) if existing.readonly => {}
            (kind, source) => {
                if kind == MountKind::Volume && !is_over_its_own_file {
                    self.named_volumes.extend(source.clone());
                }
                let entry = Node::from(existing_volume(existing, is_over_its_own_file));
                self.volumes.push(entry.because(&existing.comment));
            }
        }
    }

    fn add(&mut self, new: &NewMount<'_>, subject: &Subject<'_>) {
        if new.is_scratch() && !new.path.as_str().contains(':') {
            let entry = literal(format!("{}:{}", new.path, new.tmpfs_options().join(",")));
            self.tmpfs.push(entry.because(&new.comment));
        } else {
            self.named_volumes.extend((!new.is_scratch()).then(|| new.volume_name(&subject.name)));
            self.volumes.push(Node::from(new_volume(new, subject)).because(&new.comment));
        }
    }
}

fn existing_volume(existing: &ExistingMount<'_>, is_over_its_own_file: bool) -> Value {
    let mount = existing.mount;
    let mut volume = json!({"type": mount.kind.to_string()});
    if let Some(source) = mount.source.as_ref().filter(|_| mount.kind != MountKind::Tmpfs) {
        // A Compose file's own source keeps its variables.
        volume["source"] =
            if is_over_its_own_file { source.clone() } else { source.replace('$', "$$") }.into();
    }
    volume["target"] = mount.target.as_str().replace('$', "$$").into();
    volume["read_only"] = existing.readonly.into();
    if mount.kind == MountKind::Bind {
        volume["bind"]["create_host_path"] = true.into();
    }
    for option in &mount.options {
        match (mount.kind, option.split_once('=')) {
            (MountKind::Volume, Some(("subpath" | "subPath" | "volume-subpath", path))) => {
                volume["volume"]["subpath"] = path.into()
            }
            (MountKind::Volume, None) if option.ends_with("nocopy") => {
                volume["volume"]["nocopy"] = true.into()
            }
            (MountKind::Bind, None) if option.eq_ignore_ascii_case("z") => {
                volume["bind"]["selinux"] = option.as_str().into()
            }
            (MountKind::Bind, None) if mounts::is_propagation(option) => {
                volume["bind"]["propagation"] = option.as_str().into()
            }
            (MountKind::Tmpfs, Some(("size", size))) => volume["tmpfs"]["size"] = size.into(),
            _ => {}
        }
    }
    volume
}

fn new_volume(new: &NewMount<'_>, subject: &Subject<'_>) -> Value {
    let target = new.path.as_str().replace('$', "$$");
    if new.is_scratch() {
        json!({"type": "tmpfs", "target": target, "tmpfs": {"mode": 0o1777}})
    } else {
        json!({"type": "volume", "source": new.volume_name(&subject.name), "target": target})
    }
}

pub fn how_to_apply(_subject: &Subject<'_>) -> String {
    let file = Format::Compose.file_name();
    format!("docker compose -f compose.yaml -f {file} up -d")
}
