//! A container's capabilities, security options and openings to its host.

use super::{Container, Flag};
use crate::baseline::exposures::Lifted;
use crate::baseline::loader::{Loader, beside};
use crate::baseline::profiles::Wanted;
use crate::baseline::term::Term;
use crate::baseline::{Baseline, ContainerSetup, ExposureKind, Origin, Setting};
use crate::catalog::{Capability, CapabilitySet, Engine};
use crate::input::document::documents;
use crate::input::{NamedFile, Result, Text};
use crate::platform::container::docker::read::shell;
use crate::posture::{Axis, RiskLevel};

impl Container {
    pub(super) fn apply_capabilities(&self, baseline: &mut Baseline) -> Result<()> {
        let (adds_all, added) = self.capabilities(Flag::CapAdd, baseline)?;
        let (drops_all, dropped) = self.capabilities(Flag::CapDrop, baseline)?;
        let disputed = added.without(added.without(dropped));
        if self.engine == Engine::Podman
            && (!disputed.is_empty() || (adds_all.is_some() && drops_all.is_some()))
        {
            let place = self.last(Flag::CapAdd).map_or(&Origin::Unstated, |term| &term.origin);
            return Err(place.error(
                "a capability is both added and dropped, which Podman refuses",
                "keep one of the two flags",
            ));
        }
        let privileged = self.switch(Flag::Privileged)?;
        baseline.posture.capabilities = match (privileged, adds_all, drops_all) {
            (Some(_), _, _) => CapabilitySet::ALL,
            (None, Some(_), _) => CapabilitySet::ALL.without(dropped),
            (None, None, Some(_)) => added,
            (None, None, None) => self.engine.default_capabilities().without(dropped).union(added),
        };
        // Podman hands what is added to a user other than root, too.
        if self.engine == Engine::Podman {
            let handed = if adds_all.is_some() { baseline.posture.capabilities } else { added };
            baseline.ambient_capabilities = self.effective_capabilities.unwrap_or(handed);
        }
        if let Some(origin) = privileged {
            baseline.origins.retain(|setting, _| !matches!(setting, Setting::Capability(_)));
            baseline.expose_privileged(origin);
        }
        for term in self.all(Flag::CapAdd).filter(|_| privileged.is_none()) {
            if let Ok(capability) = term.value().parse() {
                baseline.set_origin(Setting::Capability(capability), &term.origin);
            }
        }
        if let Some(origin) = privileged.or(adds_all).or(drops_all) {
            baseline.set_origin(Setting::Axis(Axis::Capabilities), origin);
        }
        Ok(())
    }

    /// Where the flag says `ALL`, if it does, and the capabilities that it names.
    fn capabilities(
        &self,
        flag: Flag,
        baseline: &mut Baseline,
    ) -> Result<(Option<&Origin>, CapabilitySet)> {
        let (mut all, mut named) = (None, CapabilitySet::NONE);
        for term in self.all(flag).filter(|term| term.is_known()) {
            for name in term.value().split(',').map(str::trim).filter(|name| !name.is_empty()) {
                if name.eq_ignore_ascii_case("all") {
                    all = Some(&term.origin);
                    continue;
                }
                let capability = name.parse::<Capability>().map_err(|invalid| {
                    let problem = term
                        .public()
                        .map_or(format!("{} is not a Linux capability", term.written()), |_| {
                            invalid.problem
                        });
                    term.error(problem, "correct the name; the engine refuses it too")
                })?;
                named.insert(capability);
                baseline.set_origin(Setting::Capability(capability), &term.origin);
            }
        }
        Ok((all, named))
    }
}

impl Container {
    pub(super) fn apply_security_options(
        &self,
        loader: &mut Loader,
        baseline: &mut Baseline,
        setup: &mut ContainerSetup,
    ) -> Result<()> {
        let mut profile = None;
        for option in self.all(Flag::SecurityOpt) {
            let (key, value) = option.split_once('=').or_else(|| option.split_once(':')).unzip();
            match (key.as_ref().unwrap_or(option).value().trim(), value) {
                ("seccomp", Some(value)) => profile = Some(value),
                ("no-new-privileges", value) => {
                    baseline.no_new_privileges = value.map_or(Ok(true), |value| value.is_true())?;
                    baseline.set_origin(Setting::NoNewPrivileges, &option.origin);
                }
                (
                    "apparmor" | "label" | "disable" | "systempaths" | "writable-cgroups"
                    | "credentialspec" | "mask" | "unmask" | "proc-opts",
                    _,
                ) => {
                    setup.other_security_options.push(option.written());
                }
                _ if !option.is_known() => {}
                _ => {
                    return Err(option.error(
                        "this is no security option that the engine knows",
                        "write seccomp=…, apparmor=…, label=… or no-new-privileges",
                    ));
                }
            }
        }
        let (wanted, origin) = match (profile, self.switch(Flag::Privileged)?) {
            (Some(profile), _) => (self.wanted_profile(&profile)?, profile.origin),
            (None, Some(origin)) => (Wanted::Unconfined, origin.clone()),
            (None, None) => (Wanted::EngineDefault, Origin::Default(self.engine.to_string())),
        };
        loader.apply_filter(wanted, &origin, self.engine, baseline)
    }

    fn wanted_profile(&self, profile: &Term) -> Result<Wanted> {
        let value = profile.value();
        Ok(match (value.trim(), &profile.origin) {
            ("unconfined", _) => Wanted::Unconfined,
            ("builtin" | "default", _) => Wanted::EngineDefault,
            (json, Origin::Line { file, line }) if json.starts_with('{') => {
                // Pad with blank lines, so that the profile's rules get the line number of this option.
                let content =
                    "\n".repeat(line.saturating_sub(1) as usize) + &json.replace('\n', " ");
                documents(&Text { name: file.clone(), content })?
                    .pop()
                    .map_or(Wanted::Unconfined, Wanted::Inline)
            }
            (path, _) => {
                let is_from_here =
                    profile.variables().all(|variable| shell::is_current_folder(&variable.name));
                let file = match profile.public() {
                    Some(_) => Some(beside(&self.file, path)),
                    None if profile.is_known() => {
                        Some(NamedFile { name: profile.written(), ..beside(&self.file, path) })
                    }
                    None => is_from_here.then(|| beside(&self.file, path.trim_start_matches('/'))),
                };
                Wanted::Named { name: profile.shown(), file }
            }
        })
    }
}

impl Container {
    pub(super) fn apply_exposures(&self, baseline: &mut Baseline) -> Result<()> {
        for (flag, namespace) in [
            (Flag::Pid, "pid"),
            (Flag::Ipc, "ipc"),
            (Flag::Uts, "uts"),
            (Flag::Userns, "user"),
            (Flag::Cgroupns, "cgroup"),
        ] {
            if let Some(mode) = self.last(flag).filter(|mode| mode.value() == "host") {
                baseline.expose_namespace(namespace, &mode.origin);
            }
        }
        for device in self.all(Flag::Device) {
            let on_host = device.split_once(':').map_or(device.clone(), |(on_host, _)| on_host);
            baseline.expose_device(&on_host.shown(), &device.origin);
        }
        if let Some(origin) = self.switch(Flag::UseApiSocket)? {
            baseline.expose_engine_socket(origin);
        }
        self.expose_further_devices(baseline);
        self.expose_lifted_confinement(baseline);
        Ok(())
    }

    fn expose_further_devices(&self, baseline: &mut Baseline) {
        for rule in self.all(Flag::DeviceCgroupRule) {
            // Disks are block devices, and memory is the character major 1.
            let value = rule.value();
            let mut fields = value.split([' ', ':']).filter(|field| !field.is_empty());
            let is_narrow =
                fields.next() == Some("c") && !matches!(fields.next(), Some("*" | "1") | None);
            let level = if is_narrow { RiskLevel::Medium } else { RiskLevel::High };
            let what = format!("may open the host's devices `{}`", rule.shown());
            baseline.expose(ExposureKind::HostDevice, what, level, &rule.origin);
            baseline.name_exposure(rule.shown());
        }
        if let Some(request) = self.last(Flag::Gpus) {
            let what = "passes in the host's GPUs or other reserved devices".into();
            baseline.expose(ExposureKind::HostDevice, what, RiskLevel::Medium, &request.origin);
            baseline.name_exposure("gpus");
        }
    }

    fn expose_lifted_confinement(&self, baseline: &mut Baseline) {
        for option in self.all(Flag::SecurityOpt) {
            let text = option.value();
            let (key, value) = text.split_once(['=', ':']).unwrap_or((&text, ""));
            let lifted = match (key.trim(), value.trim()) {
                ("systempaths", "unconfined") | ("unmask", "ALL" | "all") => Lifted::AllMasks,
                ("unmask", _) => Lifted::SomeMasks,
                ("apparmor", "unconfined") => Lifted::AppArmor,
                ("label", "disable" | "type:spc_t" | "type:unconfined_t") | ("disable", _) => {
                    Lifted::SeLinux
                }
                ("writable-cgroups", "true" | "") => Lifted::ReadOnlyCgroups,
                _ => continue,
            };
            baseline.expose_lifted(lifted, key.trim(), &option.origin);
        }
        if let Some(mode) = self.last(Flag::Pid).filter(|mode| mode.value().contains(':')) {
            let what = "sees the processes of another container".into();
            baseline.expose(ExposureKind::HostNamespace, what, RiskLevel::Medium, &mode.origin);
            baseline.name_exposure("pid of another container");
        }
    }
}
