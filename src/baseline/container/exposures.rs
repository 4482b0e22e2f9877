//! The ways out of a container that the four axes do not describe.

use super::{Container, Flag};
use crate::baseline::exposures::Lifted;
use crate::baseline::{Baseline, ExposureKind};
use crate::input::Result;
use crate::posture::RiskLevel;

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
