//! The `tmpfs` and `volumes` keys of the `compose` format.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::baseline::{ContainerSetup, MountKind, OptionKind as Kind, Submounts};
use crate::derive::Storage;
use crate::export::Subject;
use crate::export::limits::Limits;
use crate::export::mounts::{self, ExistingMount, MountPlan, NewMount};
use crate::export::yaml_writer::Node;

/// Text that Compose must not expand.
pub fn literal(text: impl ToString) -> Node {
    Node::text(escaped(&text.to_string()))
}

fn escaped(text: &str) -> String {
    text.replace('$', "$$")
}

/// Adds the volumes that the file has to declare to `named_volumes`.
pub fn keys(
    plan: &MountPlan<'_>,
    subject: &Subject<'_>,
    named_volumes: &mut BTreeSet<String>,
    limits: &mut Limits,
) -> Vec<(&'static str, Node)> {
    let baseline = &subject.profile.proposal.baseline;
    let setup = baseline.deployment.container();
    // A tmpfs may stand under either key, so changing one means stating both lists in full.
    let replaces = plan.existing.iter().any(|existing| {
        existing.changes()
            && (existing.mount.kind == MountKind::Tmpfs || existing.mount.source.is_none())
    });
    let states_all = replaces || baseline.deployment.compose().is_none();
    if plan.new.iter().any(|new| new.grant.has_unnamed_volume) {
        limits.add(
            "A volume without a name takes over the one that the container has at that path. `up` keeps it, and \
             `down` leaves it behind; for data that must outlast that, mount a named volume there.",
        );
    }
    if states_all {
        mounts::declare_unknown(baseline, limits);
    }
    let mut lists = Lists { setup, tmpfs: Vec::new(), volumes: Vec::new(), named_volumes };
    for existing in plan.existing.iter().filter(|existing| states_all || existing.changes()) {
        lists.restate(existing, subject, limits);
    }
    plan.new.iter().for_each(|new| lists.add(new, subject));
    if plan.closes_shared_memory {
        let entry = mounts::closed_shared_memory();
        lists.tmpfs.push(Node::text(entry).because(mounts::CLOSED_SHARED_MEMORY));
    }
    let stated = [("tmpfs", lists.tmpfs), ("volumes", lists.volumes)].into_iter();
    let key = |(key, entries): (_, Vec<_>)| match replaces {
        true => Some((key, Node::list(entries).tagged("!override"))),
        false => (!entries.is_empty()).then(|| (key, Node::list(entries))),
    };
    stated.filter_map(key).collect()
}

struct Lists<'a> {
    setup: &'a ContainerSetup,
    tmpfs: Vec<Node>,
    volumes: Vec<Node>,
    named_volumes: &'a mut BTreeSet<String>,
}

impl Lists<'_> {
    fn restate(
        &mut self,
        existing: &ExistingMount<'_>,
        subject: &Subject<'_>,
        limits: &mut Limits,
    ) {
        let (mount, target) = (existing.mount, &existing.mount.target);
        let own = self.setup.compose();
        let entry = match (
            mount.kind,
            &mount.source,
            own.and_then(|service| service.long_volumes.get(target)),
        ) {
            (MountKind::Tmpfs, _, _) if !target.as_str().contains(':') => {
                let entry = literal(format!("{target}:{}", existing.tmpfs_options().join(",")));
                return self.tmpfs.push(entry.because(&existing.comment));
            }
            (MountKind::Volume, None, _) if existing.readonly => {
                // Without the volume, the image's own files show.
                let Some(name) = existing.closing_volume(&subject.name) else { return };
                self.named_volumes.insert(name.clone());
                json!({"type": "volume", "source": name, "target": escaped(target.as_str()), "read_only": true})
            }
            (_, _, Some(written)) => {
                let mut entry = written.clone();
                entry["read_only"] = existing.readonly.into();
                entry
            }
            // Secrets and configs have keys of their own.
            (MountKind::Config, _, _) if own.is_some() => return,
            (MountKind::Config, _, _) | (MountKind::Bind, None, _) => {
                return existing.declare_left_out("no source that Compose can take", limits);
            }
            (kind, source, None) => {
                self.named_volumes
                    .extend(source.clone().filter(|_| kind == MountKind::Volume && own.is_none()));
                self.long_form(existing, limits)
            }
        };
        self.volumes.push(Node::from(entry).because(&existing.comment));
    }

    fn long_form(&self, existing: &ExistingMount<'_>, limits: &mut Limits) -> Value {
        let mount = existing.mount;
        let mut volume = json!({"type": mount.kind.to_string()});
        if let Some(source) = mount.source.as_ref().filter(|_| mount.kind != MountKind::Tmpfs) {
            // A Compose file's own source keeps its variables.
            volume["source"] =
                if self.setup.compose().is_some() { source.clone() } else { escaped(source) }
                    .into();
        }
        volume["target"] = escaped(mount.target.as_str()).into();
        volume["read_only"] = existing.readonly.into();
        if mount.kind == MountKind::Bind {
            volume["bind"]["create_host_path"] =
                (!self.setup.strict_binds.contains(&mount.target)).into();
        }
        for option in &existing.options {
            let (written, value) = (option.as_str(), option.value());
            match (mount.kind, option.kind) {
                (MountKind::Volume, Kind::SubPath) => volume["volume"]["subpath"] = value.into(),
                (MountKind::Volume, Kind::NoCopy) => volume["volume"]["nocopy"] = true.into(),
                (MountKind::Bind, Kind::Relabel) => volume["bind"]["selinux"] = written.into(),
                (MountKind::Bind, Kind::Submounts(submounts)) => {
                    let how = match submounts {
                        Submounts::LeftOut => "disabled",
                        Submounts::Included => "enabled",
                        Submounts::Writable => "writable",
                        Submounts::ReadOnly => "readonly",
                    };
                    volume["bind"]["recursive"] = how.into();
                }
                (MountKind::Bind, Kind::Propagation) => volume["bind"]["propagation"] = written.into(),
                (MountKind::Tmpfs, Kind::Size) => volume["tmpfs"]["size"] = value.into(),
                (_, Kind::Consistency) => volume["consistency"] = written.into(),
                (_, Kind::Bind) | (MountKind::Tmpfs, Kind::NoExec | Kind::NoSpecialFiles) => {}
                _ => limits.add(format!(
                    "Compose cannot give the mount at {} its option `{option}`, so that is NOT kept.",
                    mount.target
                )),
            }
        }
        volume
    }

    fn add(&mut self, new: &NewMount<'_>, subject: &Subject<'_>) {
        let target = escaped(new.path.as_str());
        let entry = if new.grant.has_unnamed_volume {
            json!({"type": "volume", "target": target})
        } else if !new.is_scratch() {
            // Compose puts the project's name in front, so the service's tells it apart.
            let name = new.volume_name(&subject.name);
            self.named_volumes.insert(name.clone());
            json!({"type": "volume", "source": name, "target": target})
        } else if target.contains(':') {
            json!({"type": "tmpfs", "target": target, "tmpfs": {"mode": 0o1777}})
        } else {
            let entry = literal(format!("{}:{}", new.path, new.tmpfs_options().join(",")));
            return self.tmpfs.push(entry.because(&new.comment));
        };
        self.volumes.push(Node::from(entry).because(&new.comment));
    }
}

/// The mounts that would hide a volume which the service has there today, as `Override::new_mounts` lists them.
pub fn replacing(plan: &MountPlan<'_>, subject: &Subject<'_>, service: &str) -> Vec<[String; 3]> {
    let entry = |new: &NewMount<'_>| {
        let volume = match new.grant.storage {
            Storage::Scratch => String::new(),
            // It takes over whatever volume is at that very path.
            Storage::Data if new.grant.has_unnamed_volume => "*".into(),
            Storage::Data => new.volume_name(&subject.name),
        };
        [service.into(), new.path.to_string(), volume]
    };
    plan.new.iter().filter(|new| new.grant.mount.is_none()).map(entry).collect()
}
