//! How every reader records a setting, a mount or an unknown.

use strum::IntoEnumIterator;

use super::{Baseline, Mount, MountKind, Origin, Setting, Unknown, User};
use crate::catalog::{Capability, Engine};
use crate::input::document::Node;
use crate::input::{Error, scrub, states_a_secret};
use crate::posture::{AbsPath, Axis};

/// Every engine mounts these writable, so they are no grant of the deployment's.
const ENGINE_MOUNTS: [&str; 4] = ["/dev", "/dev/shm", "/dev/mqueue", "/dev/pts"];

impl From<&Node> for Origin {
    fn from(node: &Node) -> Self {
        Self::Line { file: node.file.to_string(), line: node.line }
    }
}

impl Origin {
    pub fn error(&self, problem: impl Into<String>, remedy: impl Into<String>) -> Error {
        match self {
            Self::Line { file, line } => Error::new(problem, remedy).in_file(file).at_line(*line),
            Self::File(file) => Error::new(problem, remedy).in_file(file),
            Self::Default(_) | Self::Unstated => Error::new(problem, remedy),
        }
    }
}

impl User {
    pub fn numbered(uid: Option<u32>, gid: Option<u32>) -> Self {
        let written = uid.map(|uid| gid.map_or(uid.to_string(), |gid| format!("{uid}:{gid}")));
        Self { uid, gid, written }
    }

    /// From `name`, `uid` or `uid:gid`.
    pub fn written(text: &str) -> Self {
        let id = |part: &str| if part == "root" { Some(0) } else { part.parse().ok() };
        let (user, group) = text.split_once(':').unwrap_or((text, ""));
        Self { uid: id(user), gid: id(group), written: (!text.is_empty()).then(|| text.into()) }
    }
}

impl Mount {
    pub fn new(target: AbsPath, kind: MountKind) -> Self {
        Self { target, kind, source: None, readonly: false, options: Vec::new() }
    }
}

impl Baseline {
    pub fn set_origin(&mut self, setting: Setting, origin: &Origin) {
        self.origins.insert(setting, origin.clone());
    }

    pub fn set_every_axis(&mut self, origin: &Origin) {
        Axis::iter().for_each(|axis| self.set_origin(Setting::Axis(axis), origin));
    }

    /// Gives it the engine's capabilities, and the engine as the origin of whatever has none.
    pub fn start_from(&mut self, engine: Engine) {
        self.posture.capabilities = engine.default_capabilities();
        for axis in Axis::iter() {
            self.origins
                .entry(Setting::Axis(axis))
                .or_insert_with(|| Origin::Default(engine.to_string()));
        }
    }

    pub fn grant(&mut self, capability: Capability, origin: &Origin) {
        self.posture.capabilities.insert(capability);
        self.set_origin(Setting::Capability(capability), origin);
    }

    pub fn forbid_new_privileges(&mut self, origin: &Origin) {
        self.no_new_privileges = true;
        self.set_origin(Setting::NoNewPrivileges, origin);
    }

    /// Keeps `image`, and its digest if it has one.
    pub fn pin_image(&mut self, image: &str) {
        let is_digest = |text: &&str| {
            text.strip_prefix("sha256:").is_some_and(|hex| {
                hex.len() == 64 && hex.bytes().all(|byte| byte.is_ascii_hexdigit())
            })
        };
        self.image = Some(scrub(image).into_owned()).filter(|image| !image.is_empty());
        self.image_digest = image.rsplit('@').next().filter(is_digest).map(String::from);
    }

    /// Reports a value that `by` ignores, although its author probably expected it to take effect.
    pub fn note_ignored(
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

    pub fn note_no_workload(&mut self) {
        let what = "The files hold no workload, so the axes that they leave out take the engine's defaults.";
        self.cannot_tell(None, what, "add the file that deploys the workload");
    }

    /// Callers give each target once.
    pub fn mount(&mut self, mut mount: Mount, origin: &Origin) {
        // Exports repeat these. A driver's options are not among them, and no other needs a secret.
        mount.options.retain(|option| !states_a_secret(option.as_str()));
        self.set_path(&mount.target, !mount.readonly, origin);
        self.mounts.push(mount);
    }

    pub fn set_path(&mut self, path: &AbsPath, is_writable: bool, origin: &Origin) {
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

    pub fn cannot_tell(
        &mut self,
        axis: impl Into<Option<Axis>>,
        what: impl Into<String>,
        remedy: impl Into<String>,
    ) {
        self.unknowns.push(Unknown { axis: axis.into(), what: what.into(), remedy: remedy.into() });
    }
}
