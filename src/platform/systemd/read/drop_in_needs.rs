//! The settings that decide how an exported drop-in must fit the unit.

use std::collections::BTreeSet;

use super::Settings;
use super::helpers::{FAILING_SIGNAL, OWN_SLICE};
use super::paths::MANAGED;
use super::unit::{self, Assignment};
use crate::baseline::{DROP_IN, InstancePath, MountKind};
use crate::input::document::boolean;
use crate::posture::{AbsPath, Axis};

/// The keys by which a drop-in can undo what an earlier one holds on each axis.
const UNDOING: [(Axis, &str); 4] = [
    (
        Axis::Seccomp,
        "SystemCallFilter SystemCallArchitectures RestrictAddressFamilies RestrictNamespaces",
    ),
    (Axis::Capabilities, "CapabilityBoundingSet AmbientCapabilities NoNewPrivileges"),
    (Axis::Egress, "IPAddressAllow IPAddressDeny"),
    (
        Axis::Filesystem,
        "ProtectSystem ProtectKernelTunables ProtectControlGroups ReadWritePaths \
         ReadWriteDirectories ReadOnlyPaths ReadOnlyDirectories TemporaryFileSystem",
    ),
];

impl Settings {
    /// After the paths are read.
    pub(super) fn apply_fit(&mut self) {
        let mut text = |key| self.last(key, |value| Some(value.to_string())).map(|(text, _)| text);
        let has_root =
            ["RootDirectory", "RootImage"].map(&mut text).into_iter().flatten().count() > 0;
        let (pid_file, kill_mode) = (text("PIDFile"), text("KillMode"));
        let (delegate, devices) = (text("Delegate"), text("DevicePolicy"));
        let (kind, watchdog) = (text("Type"), text("WatchdogSec"));
        self.service.must_notify = matches!(kind.as_deref(), Some("notify" | "notify-reload"))
            || watchdog.is_some_and(|time| time.contains(|digit| ('1'..='9').contains(&digit)));
        let hides_programs = self.baseline.mounts.iter().any(|mount| {
            mount.kind == MountKind::Tmpfs && ["/", "/usr"].contains(&mount.target.as_str())
        });
        self.service.has_own_root = has_root || hides_programs;
        self.service.pid_file = pid_file
            .and_then(|path| unit::resolved(&path, self.name.as_deref()))
            .map(|path| AbsPath::root().join("/run").join(&path));
        self.service.leaves_processes = matches!(kill_mode.as_deref(), Some("process" | "none"))
            || self.last("SendSIGKILL", boolean).is_some_and(|(sends, _)| !sends);
        self.service.manages_its_cgroup =
            delegate.is_some_and(|controllers| boolean(&controllers) != Some(false));
        self.service.hides_devices = self.switch("PrivateDevices").is_some()
            || matches!(devices.as_deref(), Some("closed" | "strict"));
        let protections = self.all(&["ProtectControlGroups"]);
        let own = protections.iter().rfind(|line| !line.is_exported());
        self.service.protects_cgroups = own.is_some_and(|line| {
            boolean(&line.value).unwrap_or(["private", "strict"].contains(&line.value.as_str()))
        });
        self.service.steering_paths = self.steering_paths();
        self.service.changes_cgroup = self.switch("RemainAfterExit").is_some();
        self.service.slice = self
            .last("Slice", |name| Some(name.strip_suffix(".slice")?.to_string()))
            .map(|(name, _)| name);
        let statuses = self.list(&["SuccessExitStatus"]);
        self.service.forgives_the_loader =
            statuses.iter().any(|(word, _)| word.ends_with(FAILING_SIGNAL));
        self.service.instance_paths = self.instance_paths();
        self.note_other_drop_ins();
    }

    /// Whether the rules of an exported drop-in bind each of the unit's commands.
    pub(super) fn holds_its_rules(&self) -> bool {
        let service = &self.service;
        let has_own_slice = service.slice.as_ref().is_some_and(|name| name.contains(OWN_SLICE));
        !service.is_a_users
            && !service.forgives_the_loader
            && (has_own_slice || !service.changes_cgroup)
    }

    /// From any setting, since a command's arguments tell as much as `ReadWritePaths=` does.
    fn instance_paths(&self) -> Vec<InstancePath> {
        let Some(name) = self.name.as_deref().filter(|name| name.ends_with('@')) else {
            return Vec::new();
        };
        let mut lines: Vec<_> = self.settings.values().flatten().collect();
        lines.sort_by_key(|(order, _)| *order);
        let mut found = Vec::new();
        for (_, line) in lines {
            let parent = MANAGED.iter().find(|(key, _)| *key == line.key).map(|(_, parent)| parent);
            let is_writable = parent.is_some() || line.key.starts_with("ReadWrite");
            for word in line.value.split(|one: char| one.is_whitespace() || "=:\"'".contains(one)) {
                let word = parent.map_or(word.trim_start_matches(['-', '+']).into(), |parent| {
                    format!("{parent}/{word}")
                });
                let form = ['i', 'I'].into_iter().find_map(|specifier| {
                    let (before, after) = word.split_once(&format!("%{specifier}"))?;
                    let before =
                        unit::resolved(before, Some(name)).filter(|path| path.starts_with('/'))?;
                    Some(InstancePath {
                        before,
                        specifier,
                        after: unit::resolved(after, Some(name))?,
                        is_writable,
                    })
                });
                found.extend(form);
            }
        }
        found
    }

    fn steering_paths(&mut self) -> BTreeSet<AbsPath> {
        let files = self.all(&["EnvironmentFile"]).into_iter().map(|line| line.value);
        let lines = self.all(&["Environment"]).into_iter();
        let variables = lines.flat_map(|line| unit::words(&line.value).unwrap_or_default());
        let for_the_loader =
            variables.filter(|variable| variable.starts_with("LD_")).flat_map(|variable| {
                variable.split(['=', ':', ' ']).map(String::from).collect::<Vec<_>>()
            });
        let paths = files.chain(for_the_loader);
        paths.filter_map(|word| self.quiet_path(&word)).collect()
    }

    fn quiet_path(&self, word: &str) -> Option<AbsPath> {
        unit::resolved(word.trim_start_matches(['-', '+']), self.name.as_deref())?.parse().ok()
    }

    fn note_other_drop_ins(&mut self) {
        let lines: Vec<_> = self.settings.values().flatten().map(|(_, line)| line).collect();
        if lines.iter().any(|line| line.is_exported()) {
            let closing = lines.iter().filter(|line| {
                line.is_exported() && ["ReadOnlyPaths", "TemporaryFileSystem"].contains(&&*line.key)
            });
            let words = closing.flat_map(|line| unit::words(&line.value).unwrap_or_default());
            let paths = words.filter_map(|word| self.quiet_path(word.split(':').next()?));
            self.service.earlier_export = Some(paths.collect());
        }
        for line in lines {
            if let Some(name) = line.drop_in.as_ref().filter(|name| name.as_str() > DROP_IN) {
                self.service.later_drop_ins.entry(name.clone()).or_default().extend(undone(line));
            }
        }
    }
}

fn undone(line: &Assignment) -> Option<Axis> {
    if line.key == "ExecCondition" && line.value.is_empty() {
        return Some(Axis::Egress);
    }
    let found = UNDOING.iter().find(|(_, keys)| keys.split(' ').any(|key| key == line.key));
    found.map(|(axis, _)| *axis)
}
