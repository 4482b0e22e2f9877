//! How every reader records a setting, a mount, an exposure or an unknown.

use strum::IntoEnumIterator;

use super::{Baseline, Exposure, ExposureKind, Mount, MountKind, Origin, Setting, Unknown, User};
use crate::catalog::{Capability, Engine};
use crate::input::document::Node;
use crate::input::{Error, scrub};
use crate::posture::{AbsPath, Axis, RiskLevel};

/// Every engine mounts these writable, so they are no grant of the deployment's.
const ENGINE_MOUNTS: [&str; 4] = ["/dev", "/dev/shm", "/dev/mqueue", "/dev/pts"];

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

impl From<&Node> for Origin {
    fn from(node: &Node) -> Self {
        Self::Line { file: node.file.to_string(), line: node.line }
    }
}

impl Origin {
    pub(super) fn error(&self, problem: impl Into<String>, remedy: impl Into<String>) -> Error {
        match self {
            Self::Line { file, line } => Error::new(problem, remedy).in_file(file).at_line(*line),
            Self::Default(_) | Self::Unstated => Error::new(problem, remedy),
        }
    }
}

impl User {
    pub(super) fn numbered(uid: Option<u32>, gid: Option<u32>) -> Self {
        let written = uid.map(|uid| gid.map_or(uid.to_string(), |gid| format!("{uid}:{gid}")));
        Self { uid, gid, written }
    }

    /// From `name`, `uid` or `uid:gid`.
    pub(super) fn written(text: &str) -> Self {
        let id = |part: &str| if part == "root" { Some(0) } else { part.parse().ok() };
        let (user, group) = text.split_once(':').unwrap_or((text, ""));
        Self { uid: id(user), gid: id(group), written: (!text.is_empty()).then(|| text.into()) }
    }
}

impl Mount {
    pub(super) fn new(target: AbsPath, kind: MountKind) -> Self {
        Self { target, kind, source: None, readonly: false, options: Vec::new() }
    }
}

impl Baseline {
    pub(super) fn set_origin(&mut self, setting: Setting, origin: &Origin) {
        self.origins.insert(setting, origin.clone());
    }

    pub(super) fn set_every_axis(&mut self, origin: &Origin) {
        Axis::iter().for_each(|axis| self.set_origin(Setting::Axis(axis), origin));
    }

    /// Gives it the engine's capabilities, and the engine as the origin of whatever has none.
    pub(super) fn start_from(&mut self, engine: Engine) {
        self.posture.capabilities = engine.default_capabilities();
        for axis in Axis::iter() {
            self.origins
                .entry(Setting::Axis(axis))
                .or_insert_with(|| Origin::Default(engine.to_string()));
        }
    }

    pub(super) fn grant(&mut self, capability: Capability, origin: &Origin) {
        self.posture.capabilities.insert(capability);
        self.set_origin(Setting::Capability(capability), origin);
    }

    pub(super) fn forbid_new_privileges(&mut self, origin: &Origin) {
        self.no_new_privileges = true;
        self.set_origin(Setting::NoNewPrivileges, origin);
    }

    /// Keeps `image`, and its digest if it has one.
    pub(super) fn pin_image(&mut self, image: &str) {
        let is_digest = |text: &&str| {
            text.strip_prefix("sha256:").is_some_and(|hex| {
                hex.len() == 64 && hex.bytes().all(|byte| byte.is_ascii_hexdigit())
            })
        };
        self.image = Some(scrub(image).into_owned()).filter(|image| !image.is_empty());
        self.image_digest = image.rsplit('@').next().filter(is_digest).map(String::from);
    }

    /// Reports a value that `by` ignores, although its author probably expected it to take effect.
    pub(super) fn note_ignored(
        &mut self,
        axis: impl Into<Option<Axis>>,
        origin: &Origin,
        by: &str,
        remedy: &str,
    ) {
        let what = format!(
            "The value at {origin} is one that {by} passes over; it is read as having no effect."
        );
        self.cannot_tell(axis, what, remedy);
    }

    pub(super) fn note_no_workload(&mut self) {
        let what = "The files hold no workload, so the axes that they leave out take the engine's defaults.";
        self.cannot_tell(None, what, "add the file that deploys the workload");
    }

    /// Callers give each target once.
    pub(super) fn mount(&mut self, mount: Mount, origin: &Origin) {
        self.set_path(&mount.target, !mount.readonly, origin);
        self.mounts.push(mount);
    }

    pub(super) fn set_path(&mut self, path: &AbsPath, is_writable: bool, origin: &Origin) {
        let filesystem = &mut self.posture.filesystem;
        filesystem.writable_paths.remove(path);
        filesystem.readonly_paths.remove(path);
        if path.is_root() {
            filesystem.readonly = !is_writable;
            return self.set_origin(Setting::Axis(Axis::Filesystem), origin);
        }
        if !is_writable {
            filesystem.readonly_paths.insert(path.clone());
        } else if !ENGINE_MOUNTS.contains(&path.as_str()) {
            filesystem.writable_paths.insert(path.clone());
        }
        self.set_origin(Setting::Path(path.clone()), origin);
    }

    /// `source` decides how grave it is, and `shown` is what outputs call it.
    pub(super) fn expose_host_path(
        &mut self,
        source: &str,
        shown: &str,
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
    }

    /// Call it after `expose_host_path`. What is mounted where a client looks for the engine is taken
    /// to be the engine's socket, whatever its source is called.
    pub(super) fn rate_by_target(&mut self, target: &str, shown_source: &str) {
        let is_socket = ENGINE_SOCKETS.iter().any(|name| target.ends_with(name));
        let mount = self.exposures.last_mut().filter(|last| last.kind == ExposureKind::HostMount);
        if let Some(exposure) = mount.filter(|_| is_socket) {
            (exposure.kind, exposure.level) = (ExposureKind::EngineSocket, RiskLevel::High);
            exposure.what = format!(
                "mounts {shown_source} as the container engine's socket, which gives control of the host"
            );
        }
    }

    pub(super) fn expose_engine_socket(&mut self, origin: &Origin) {
        let what = "hands over the container engine's socket, which gives control of the host";
        self.expose(ExposureKind::EngineSocket, what.into(), RiskLevel::High, origin);
    }

    pub(super) fn expose_privileged(&mut self, origin: &Origin) {
        let what = "runs privileged, with the host's devices and a writable /sys";
        self.expose(ExposureKind::Privileged, what.into(), RiskLevel::High, origin);
    }

    pub(super) fn expose_namespace(&mut self, namespace: &str, origin: &Origin) {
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

    pub(super) fn expose_device(&mut self, device: &str, origin: &Origin) {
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

    pub(super) fn expose(
        &mut self,
        kind: ExposureKind,
        what: String,
        level: RiskLevel,
        origin: &Origin,
    ) {
        let (released_level, origin) = (Some(level), origin.clone());
        self.exposures.push(Exposure {
            kind,
            subject: String::new(),
            what,
            level,
            released_level,
            origin,
        });
    }

    /// An exposure that the rules of version 1 do not see.
    pub(super) fn expose_newly(
        &mut self,
        kind: ExposureKind,
        what: String,
        level: RiskLevel,
        origin: &Origin,
    ) {
        let (subject, origin) = (String::new(), origin.clone());
        self.exposures.push(Exposure { kind, subject, what, level, released_level: None, origin });
    }

    /// Says what the exposure just recorded is about.
    pub(super) fn name_exposure(&mut self, subject: impl Into<String>) {
        if let Some(exposure) = self.exposures.last_mut() {
            exposure.subject = subject.into();
        }
    }

    pub(super) fn cannot_tell(
        &mut self,
        axis: impl Into<Option<Axis>>,
        what: impl Into<String>,
        remedy: impl Into<String>,
    ) {
        self.unknowns.push(Unknown { axis: axis.into(), what: what.into(), remedy: remedy.into() });
    }
}
