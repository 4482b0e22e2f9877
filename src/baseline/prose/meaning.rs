//! The baseline that the stated facts make, with defaults for what they leave out.

use super::phrases::Fact;
use super::stated::{Choices, Start, Stated, StatedEgress};
use crate::baseline::summary::listed;
use crate::baseline::{Baseline, Deployment, Mount, MountKind, Origin, Platform, Setting, User};
use crate::catalog::{Arch, Capability, CapabilitySet, Engine};
use crate::posture::{Action, Axis, Egress, FilterRule, Seccomp, engine_filter};

impl Stated {
    /// The engine whose defaults fill what the prose leaves out.
    fn named_engine(&self) -> Option<Engine> {
        let implied = if self.on_kubernetes {
            Some(Engine::Containerd)
        } else {
            self.wants_defaults.then_some(Engine::Docker)
        };
        self.engine.get().or(implied)
    }

    pub fn into_baseline(self, origin: &Origin, arch: Arch) -> Baseline {
        let mut baseline = Baseline::default();
        let capabilities = self.apply_capabilities(&mut baseline);
        let filter = self.apply_filter(&mut baseline, arch);
        self.apply_rest(&mut baseline, origin);
        let left_out = match self.named_engine() {
            Some(_) if self.on_kubernetes => Origin::Default("Kubernetes".into()),
            Some(engine) => Origin::Default(engine.to_string()),
            None => Origin::Unstated,
        };
        let is_privileged = self.privileged.get() == Some(true);
        let axes = [
            (
                Axis::Seccomp,
                filter,
                self.filter.get().is_some()
                    || self.denies_by_default.get().is_some()
                    || !self.calls.is_empty()
                    || is_privileged,
            ),
            (
                Axis::Capabilities,
                capabilities,
                self.capability_start.get().is_some()
                    || !self.capabilities.is_empty()
                    || self.is_restricted,
            ),
            (Axis::Egress, baseline.egress_in_words(), self.egress.get().is_some()),
            (
                Axis::Filesystem,
                baseline.filesystem_in_words(),
                self.readonly.get().is_some() || self.implies_readonly_root(),
            ),
        ];
        let mut parts = Vec::new();
        for (axis, words, is_stated) in axes {
            parts.push(if is_stated { words } else { format!("{words} ({left_out})") });
            baseline.set_origin(Setting::Axis(axis), if is_stated { origin } else { &left_out });
        }
        parts.extend(baseline.extras_in_words());
        if self.is_root.get() == Some(false) && baseline.user.written.is_none() {
            parts.push("a user other than root".into());
        }
        baseline.understood = Some(parts.join("; "));
        baseline
    }

    fn apply_capabilities(&self, baseline: &mut Baseline) -> String {
        let engine = self.named_engine();
        let unstated = match engine {
            _ if self.keeps_capabilities => Start::Nothing,
            Some(_) => Start::EngineDefault,
            None => Start::Everything,
        };
        let start = match self.capability_start.get().unwrap_or(unstated) {
            Start::Everything => CapabilitySet::ALL,
            // The most that the standard admits.
            Start::EngineDefault if self.is_restricted => {
                [Capability::NetBindService].into_iter().collect()
            }
            Start::EngineDefault => engine.unwrap_or(Engine::Docker).default_capabilities(),
            Start::Nothing => CapabilitySet::NONE,
        };
        let named = |granted| chosen(&self.capabilities, granted).copied().collect();
        baseline.posture.capabilities = start.union(named(true)).without(named(false));
        baseline.capabilities_in_words()
    }

    fn apply_filter(&self, baseline: &mut Baseline, arch: Arch) -> String {
        let engine = self.named_engine();
        let has_default =
            engine.is_some() && !self.on_kubernetes && self.privileged.get() != Some(true);
        let blocks_none = !self.calls.is_empty() && chosen(&self.calls, false).next().is_none();
        // "Allows ptrace" adds a call to an existing profile, while "allows read, write"
        // lists a whole profile.
        let only_allows = blocks_none && self.calls.keys().any(|call| !call.is_sensitive());
        let denies_by_default =
            self.denies_by_default.get() == Some(true) || (blocks_none && !has_default);
        let unstated = match has_default {
            _ if only_allows && (denies_by_default || !has_default) => Start::Nothing,
            false if denies_by_default => Start::EngineDefault,
            true => Start::EngineDefault,
            false => Start::Everything,
        };
        let engine = engine.unwrap_or(Engine::Docker);
        if denies_by_default && self.filter.get().is_none() && !only_allows {
            let what = format!(
                "The baseline does not say which calls its seccomp profile allows; {engine}'s default is assumed."
            );
            baseline.cannot_tell(Axis::Seccomp, what, "give the profile's file as the baseline");
        }
        let (mut filter, mut words) = match self.filter.get().unwrap_or(unstated) {
            Start::Everything if self.calls.is_empty() => {
                (Seccomp::new(Action::Allow), "no seccomp filter".into())
            }
            Start::Everything => (Seccomp::new(Action::Allow), "seccomp allows by default".into()),
            Start::EngineDefault => (
                engine_filter(engine, baseline.posture.capabilities, arch),
                format!("{engine}'s default seccomp profile"),
            ),
            Start::Nothing => (Seccomp::new(Action::EPERM), "seccomp denies by default".into()),
        };
        for (granted, action, verb) in
            [(true, Action::Allow, "allowing"), (false, Action::EPERM, "blocking")]
        {
            let calls: Vec<_> = chosen(&self.calls, granted).collect();
            for call in &calls {
                filter.clear(**call);
                if filter.default.lets_run() != granted {
                    filter.add(**call, FilterRule::always(action));
                }
            }
            if !calls.is_empty() {
                words += &format!(", {verb} {}", listed(calls));
            }
        }
        baseline.posture.seccomp = filter;
        words
    }

    fn implies_readonly_root(&self) -> bool {
        self.lists_writable_paths
            && self.readonly.get().is_none()
            && !self.wants_defaults
            && chosen(&self.paths, false).next().is_none()
    }

    fn apply_rest(&self, baseline: &mut Baseline, origin: &Origin) {
        if matches!(self.egress.get(), Some(StatedEgress::Listed | StatedEgress::Nowhere)) {
            baseline.posture.egress = Egress::only(self.hosts.iter().cloned());
        }
        if self.implies_readonly_root() {
            let what = "The baseline lists writable paths and says nothing of the root; it is assumed read-only.";
            baseline.cannot_tell(
                Axis::Filesystem,
                what,
                "add \"read-only root\" or \"writable root\"",
            );
        }
        let filesystem = &mut baseline.posture.filesystem;
        filesystem.readonly = self.readonly.get().unwrap_or(self.implies_readonly_root());
        filesystem.writable_paths.extend(chosen(&self.paths, true).cloned());
        filesystem.readonly_paths.extend(chosen(&self.paths, false).cloned());
        for target in &self.tmpfs {
            baseline.mount(Mount::new(target.clone(), MountKind::Tmpfs), origin);
        }
        baseline.no_new_privileges = self.no_new_privileges.get().unwrap_or(false);
        baseline.user = match (self.user.get(), self.is_root.get()) {
            (Some(user), _) => User::written(&user),
            (None, Some(true)) => User::written("root"),
            (None, _) => User::default(),
        };
        baseline.deployment = match self.engine.get() {
            _ if self.on_kubernetes => Deployment::Plain(Platform::KUBERNETES),
            Some(Engine::Docker) => Deployment::Plain(Platform::DOCKER),
            Some(Engine::Podman) => Deployment::Plain(Platform::PODMAN),
            _ => Deployment::Unstated,
        };
        if self.privileged.get() == Some(true) {
            baseline.expose_privileged(origin);
        }
        for fact in &self.exposures {
            match fact {
                Fact::HostNetwork => baseline.expose_namespace("network", origin),
                Fact::HostProcesses => baseline.expose_namespace("pid", origin),
                _ => baseline.expose_engine_socket(origin),
            }
        }
    }
}

fn chosen<T>(choices: &Choices<T>, granted: bool) -> impl Iterator<Item = &T> {
    choices.iter().filter(move |(_, choice)| choice.get() == Some(granted)).map(|(value, _)| value)
}
