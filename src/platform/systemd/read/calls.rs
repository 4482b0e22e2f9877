//! `SystemCallFilter=`, and the other settings that install a seccomp filter.

use std::collections::BTreeSet;

use super::unit::Assignment;
use super::{Settings, inverted};
use crate::baseline::seccomp::errno_named;
use crate::baseline::{Origin, Setting};
use crate::catalog::{Arch, Syscall, family_number, family_numbers, systemd_group};
use crate::input::document::boolean;
use crate::posture::{Action, ArgumentSet, Axis, Clause, FilterRule, Seccomp, Test};

/// Switches that refuse whole calls.
const REFUSING: [(&str, &str); 6] = [
    ("PrivateDevices", "@raw-io"),
    ("ProtectKernelModules", "@module"),
    ("ProtectKernelLogs", "syslog"),
    ("ProtectKernelTunables", "_sysctl"),
    ("ProtectClock", "@clock"),
    ("ProtectHostname", "sethostname setdomainname"),
];

/// Switches that limit arguments in ways that no evidence is compared with.
const UNCOMPARED: [&str; 4] =
    ["MemoryDenyWriteExecute", "LockPersonality", "RestrictRealtime", "RestrictSUIDSGID"];

const NAMESPACES: [(&str, u64); 7] = [
    ("mnt", 0x2_0000),
    ("cgroup", 0x200_0000),
    ("uts", 0x400_0000),
    ("ipc", 0x800_0000),
    ("user", 0x1000_0000),
    ("pid", 0x2000_0000),
    ("net", 0x4000_0000),
];

const EAFNOSUPPORT: Action = Action::Errno(97);

fn calls_named(name: &str) -> Option<Vec<Syscall>> {
    systemd_group(name).map(<[_]>::to_vec).or_else(|| Some(vec![Syscall::named(name)?]))
}

fn refusal(name: &str) -> Option<Action> {
    if name == "kill" { Some(Action::KillProcess) } else { errno_named(name).map(Action::Errno) }
}

impl Settings {
    pub(super) fn apply_calls(&mut self, arch: Arch) {
        self.apply_call_filter(arch);
        for (key, names) in REFUSING {
            if let Some(origin) = self.switch(key) {
                for call in names.split(' ').filter_map(calls_named).flatten() {
                    self.limit(call, &ArgumentSet::default(), Action::EPERM, &origin);
                }
            }
        }
        self.apply_families();
        self.apply_namespaces();
        let uncompared: Vec<_> =
            UNCOMPARED.into_iter().filter(|key| self.switch(key).is_some()).collect();
        if !uncompared.is_empty() {
            let what = format!(
                "The limits that {} put on arguments are not compared; those calls count as allowed.",
                uncompared.join(", ")
            );
            self.baseline.cannot_tell(Axis::Seccomp, what, "keep those settings in the unit");
        }
    }

    fn apply_call_filter(&mut self, arch: Arch) {
        let refused = self
            .last("SystemCallErrorNumber", refusal)
            .map_or(Action::KillProcess, |(action, _)| action);
        let lines = self.all(&["SystemCallFilter"]);
        let lines = lines.rsplit(|line| line.value.is_empty()).next().unwrap_or_default();
        let Some(first) = lines.first() else { return };
        let is_allowlist = !inverted(&first.value).0;
        let mut actions: Vec<Option<(Action, &Origin)>> = vec![None; Syscall::all().count()];
        for call in systemd_group("@default").filter(|_| is_allowlist).unwrap_or_default() {
            actions[call.index()] = Some((Action::Allow, &first.origin));
        }
        for Assignment { value, origin, .. } in lines {
            let (is_inverted, words) = inverted(value);
            for word in words.split_whitespace() {
                let (name, action) = match word.split_once(':') {
                    None => (word, Some(if is_inverted { refused } else { Action::Allow })),
                    Some((name, errno)) => (name, refusal(errno).filter(|_| is_inverted)),
                };
                match (calls_named(name), action) {
                    (Some(calls), Some(action)) => {
                        calls.iter().for_each(|call| actions[call.index()] = Some((action, origin)))
                    }
                    // A plain name may be a call of another architecture.
                    (None, Some(_))
                        if name.bytes().all(|byte| {
                            byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'_'
                        }) => {}
                    _ => self.ignore(origin),
                }
            }
        }
        let mut filter = Seccomp::new(if is_allowlist { refused } else { Action::Allow });
        self.baseline.set_origin(Setting::Axis(Axis::Seccomp), &first.origin);
        for call in Syscall::on(arch) {
            let Some((action, origin)) = actions[call.index()] else { continue };
            self.baseline.set_origin(Setting::Call(call), origin);
            if action != filter.default {
                filter.add(call, FilterRule::always(action));
            }
        }
        self.baseline.posture.seccomp = filter;
    }

    /// Stacks a filter that lets `call` run only with `allowed`.
    fn limit(&mut self, call: Syscall, allowed: &ArgumentSet, refusal: Action, origin: &Origin) {
        let filter = &mut self.baseline.posture.seccomp;
        if filter.allowed(call).is_empty() {
            return;
        }
        filter.clear(call);
        if allowed.is_empty() {
            filter.add(call, FilterRule::always(refusal));
        } else if filter.default.lets_run() {
            let refused = ArgumentSet::any().minus(allowed);
            refused
                .clauses()
                .iter()
                .for_each(|when| filter.add(call, FilterRule { action: refusal, when: *when }));
        } else {
            filter.allow(call, allowed);
        }
        self.baseline.set_origin(Setting::Call(call), origin);
    }

    fn limit_named(
        &mut self,
        name: &str,
        allowed: impl IntoIterator<Item = Clause>,
        refusal: Action,
        origin: &Origin,
    ) {
        if let Some(call) = Syscall::named(name) {
            self.limit(call, &allowed.into_iter().collect(), refusal, origin);
        }
    }

    /// The address families that `socket` may be called with, if they are limited.
    pub(super) fn families(&mut self) -> Option<(BTreeSet<u64>, Origin)> {
        let mut limit: Option<(BTreeSet<u64>, Origin)> = None;
        for Assignment { value, origin, .. } in self.all(&["RestrictAddressFamilies"]) {
            if value.is_empty() || value == "none" {
                limit = (value == "none").then(|| (BTreeSet::new(), origin));
                continue;
            }
            let (is_inverted, names) = inverted(&value);
            let every = family_numbers().filter(|_| is_inverted);
            let (allowed, _) = limit.get_or_insert_with(|| (every.collect(), origin.clone()));
            for name in names.split_whitespace() {
                match family_number(name.trim_matches('"')) {
                    Some(family) if is_inverted => drop(allowed.remove(&family)),
                    Some(family) => drop(allowed.insert(family)),
                    None => self.ignore(&origin),
                }
            }
        }
        limit
    }

    fn apply_families(&mut self) {
        if let Some((families, origin)) = self.families() {
            self.limit_named(
                "socket",
                families.into_iter().map(|family| Clause::on(0, Test::Eq(family))),
                EAFNOSUPPORT,
                &origin,
            );
        }
    }

    fn apply_namespaces(&mut self) {
        let every = crate::posture::NAMESPACE_FLAGS;
        let mut limit: Option<(u64, Origin)> = None;
        for Assignment { value, origin, .. } in self.all(&["RestrictNamespaces"]) {
            let (is_inverted, names) = inverted(&value);
            let flag = |name| {
                NAMESPACES
                    .iter()
                    .find(|(known, _)| *known == name)
                    .map(|(_, flag)| *flag)
                    .or((name == "time").then_some(0))
            };
            let named =
                names.split_whitespace().try_fold(0, |flags, name| Some(flags | flag(name)?));
            let before = limit.as_ref().map(|(forbidden, _)| *forbidden);
            match (boolean(&value), named) {
                _ if value.is_empty() => limit = None,
                (Some(restricts), _) => limit = Some((if restricts { every } else { 0 }, origin)),
                (None, Some(named)) if is_inverted => {
                    limit = Some((before.unwrap_or(0) | named, origin))
                }
                (None, Some(named)) => limit = Some((before.unwrap_or(every) & !named, origin)),
                (None, None) => self.ignore(&origin),
            }
        }
        let Some((mask, origin)) = limit.filter(|(forbidden, _)| *forbidden != 0) else { return };
        let without_flags = |index| Clause::on(index, Test::Masked { mask, value: 0 });
        self.limit_named("clone", [without_flags(0)], Action::EPERM, &origin);
        self.limit_named("unshare", [without_flags(0)], Action::EPERM, &origin);
        self.limit_named(
            "setns",
            (mask != every).then(|| without_flags(1)),
            Action::EPERM,
            &origin,
        );
        self.limit_named("clone3", None, Action::ENOSYS, &origin);
    }
}
