//! What a deployment opens to its host, and how much risk each opening is.

use super::{Baseline, Exposure, ExposureKind, Origin};
use crate::posture::{AbsPath, RiskLevel};

const ENGINE_SOCKETS: [&str; 6] = [
    "docker.sock",
    "podman.sock",
    "containerd.sock",
    "crio.sock",
    "cri-dockerd.sock",
    "dockershim.sock",
];

/// Host folders that hold an engine's socket.
const SOCKET_FOLDERS: [&str; 3] = ["/run/containerd", "/run/podman", "/run/crio"];

/// The names that such a folder has anywhere under /run, as with k3s or a rootless engine.
const ENGINE_FOLDER_NAMES: [&str; 5] = ["containerd", "podman", "crio", "docker", "k3s"];

/// Whoever can write under one of these on the host can take the host.
const HOST_SYSTEM: [&str; 13] = [
    "/bin",
    "/boot",
    "/dev",
    "/etc",
    "/lib",
    "/proc",
    "/root",
    "/sbin",
    "/sys",
    "/usr",
    "/var/lib/docker",
    "/var/lib/kubelet",
    "/var/spool/cron",
];

/// A part of the engine's confinement that a deployment can switch off.
#[derive(Clone, Copy)]
pub enum Lifted {
    AllMasks,
    SomeMasks,
    AppArmor,
    SeLinux,
    ReadOnlyCgroups,
}

impl Baseline {
    /// `source` decides how grave it is, and `shown` is what outputs call it.
    pub fn expose_host_path(
        &mut self,
        source: &str,
        shown: &str,
        target: &str,
        readonly: bool,
        origin: &Origin,
    ) {
        let path =
            source.strip_prefix("/var").filter(|rest| rest.starts_with("/run")).unwrap_or(source);
        let path = path.parse::<AbsPath>().ok();
        let is =
            |folders: &[&str]| path.as_ref().is_some_and(|path| folders.contains(&path.as_str()));
        // A socket can be used through a read-only mount too.
        if ENGINE_SOCKETS.iter().any(|name| source.ends_with(name))
            || is(&SOCKET_FOLDERS)
            || is(&["/run"])
        {
            return self.expose_engine_socket(origin);
        }
        let is_system = is(&["/", "/var", "/var/lib", "/home"]) || is(&HOST_SYSTEM);
        let is_in_system = path
            .as_ref()
            .is_some_and(|path| HOST_SYSTEM.iter().any(|folder| path.is_within(folder)));
        let level = match readonly {
            false if is_system || is_in_system => RiskLevel::High,
            true if is(&["/"]) => RiskLevel::High,
            true if !is_system => RiskLevel::Low,
            _ => RiskLevel::Medium,
        };
        let mode = if readonly { "read-only" } else { "writable" };
        self.expose(
            ExposureKind::HostMount,
            format!("mounts the host's {shown} {mode}"),
            level,
            origin,
        );
        self.name_exposure(format!("{shown}:{}", if readonly { "ro" } else { "rw" }));
        self.rate_as_socket(source, target, shown);
    }

    /// Rates the mount just exposed anew. A mount is taken for the engine's
    /// socket if it comes from an engine's folder, or lies where a client looks for the engine.
    fn rate_as_socket(&mut self, source: &str, target: &str, shown_source: &str) {
        let is_engine_folder = |path: &str| {
            let inside = path.strip_prefix("/var").unwrap_or(path).strip_prefix("/run/");
            let name = inside.and_then(|rest| rest.trim_end_matches('/').rsplit('/').next());
            name.is_some_and(|name| ENGINE_FOLDER_NAMES.contains(&name))
        };
        let is_socket = ENGINE_SOCKETS.iter().any(|name| target.ends_with(name))
            || [source, target].into_iter().any(is_engine_folder);
        let mount = self.exposures.last_mut().filter(|last| last.kind == ExposureKind::HostMount);
        if let Some(exposure) = mount.filter(|_| is_socket) {
            (exposure.kind, exposure.level) = (ExposureKind::EngineSocket, RiskLevel::High);
            exposure.what = format!(
                "mounts {shown_source} as the container engine's socket, which gives control of the host"
            );
        }
    }

    pub fn expose_engine_socket(&mut self, origin: &Origin) {
        let what = "hands over the container engine's socket, which gives control of the host";
        self.expose(ExposureKind::EngineSocket, what.into(), RiskLevel::High, origin);
    }

    pub fn expose_privileged(&mut self, origin: &Origin) {
        let what = "runs privileged, with the host's devices and a writable /sys";
        self.expose(ExposureKind::Privileged, what.into(), RiskLevel::High, origin);
    }

    pub fn expose_namespace(&mut self, namespace: &str, origin: &Origin) {
        let level = match namespace {
            "pid" | "mount" => RiskLevel::High,
            "network" | "ipc" => RiskLevel::Medium,
            _ => RiskLevel::Low,
        };
        let kind = match namespace {
            "network" => ExposureKind::HostNetwork,
            _ => ExposureKind::HostNamespace,
        };
        self.expose(kind, format!("shares the host's {namespace} namespace"), level, origin);
        self.name_exposure(namespace);
    }

    pub fn expose_device(&mut self, device: &str, origin: &Origin) {
        const RAW: [&str; 8] = [
            "/dev/mem",
            "/dev/kmem",
            "/dev/port",
            "/dev/sd",
            "/dev/vd",
            "/dev/xvd",
            "/dev/nvme",
            "/dev/mapper",
        ];
        let is_raw = device == "/dev" || RAW.iter().any(|prefix| device.starts_with(prefix));
        let level = if is_raw { RiskLevel::High } else { RiskLevel::Medium };
        self.expose(
            ExposureKind::HostDevice,
            format!("passes in the host's device {device}"),
            level,
            origin,
        );
        self.name_exposure(device);
    }

    pub fn expose(&mut self, kind: ExposureKind, what: String, level: RiskLevel, origin: &Origin) {
        let (subject, origin) = (String::new(), origin.clone());
        self.exposures.push(Exposure { kind, subject, what, level, origin });
    }

    pub fn expose_lifted(&mut self, lifted: Lifted, subject: &str, origin: &Origin) {
        let (what, level) = match lifted {
            Lifted::AllMasks => {
                ("leaves the kernel's files under /proc and /sys open", RiskLevel::High)
            }
            Lifted::SomeMasks => {
                ("opens some of the kernel's files that the engine hides", RiskLevel::Medium)
            }
            Lifted::AppArmor => ("switches AppArmor off", RiskLevel::Medium),
            Lifted::SeLinux => ("switches SELinux's confinement off", RiskLevel::Medium),
            Lifted::ReadOnlyCgroups => ("may write its own cgroups", RiskLevel::Medium),
        };
        self.expose(ExposureKind::Unconfined, what.into(), level, origin);
        self.name_exposure(subject);
    }

    /// Says what the exposure just recorded is about.
    pub fn name_exposure(&mut self, subject: impl Into<String>) {
        if let Some(exposure) = self.exposures.last_mut() {
            exposure.subject = subject.into();
        }
    }
}
