//! A mount and its options.

use std::fmt;

use crate::posture::AbsPath;

#[derive(Clone, Debug, PartialEq)]
pub struct Mount {
    pub target: AbsPath,
    pub kind: MountKind,
    /// The volume's name or the host's path; none when anonymous or unknown. Variables stay unexpanded.
    pub source: Option<String>,
    pub readonly: bool,
    /// Other options, such as `noexec`, `size=64m` or `z`.
    pub options: Vec<MountOption>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum MountKind {
    /// A tmpfs, an emptyDir or a private /tmp.
    Tmpfs,
    Volume,
    /// A path of the host.
    Bind,
    /// A config map, a secret or the like.
    Config,
}

/// What an option means, with its spelling, which exports and sign-offs repeat.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MountOption {
    pub kind: OptionKind,
    written: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OptionKind {
    Exec,
    NoExec,
    /// `nosuid` or `nodev`.
    NoSpecialFiles,
    Size,
    Mode,
    /// `uid=` or `gid=`.
    Owner,
    SubPath,
    /// An empty volume is not filled from the image.
    NoCopy,
    /// SELinux's `z` or `Z`.
    Relabel,
    Consistency,
    Propagation,
    /// `bind` or `rbind`, which an engine adds by itself.
    Bind,
    /// What becomes of the mounts under a bind's source.
    Submounts(Submounts),
    /// Podman's `O`: writes go to a layer that the host never sees.
    Overlay,
    UpperDir,
    WorkDir,
    /// Any other that only Podman has, such as `U`.
    PodmanOnly,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Submounts {
    LeftOut,
    Included,
    /// Even under a read-only bind.
    Writable,
    ReadOnly,
}

impl MountOption {
    pub fn new(written: impl Into<String>) -> Self {
        use OptionKind as Kind;
        let written = written.into();
        let kind = match written.split_once('=').unwrap_or((&written, "")) {
            ("exec", "") => Kind::Exec,
            ("noexec", "") => Kind::NoExec,
            ("nosuid" | "nodev", _) => Kind::NoSpecialFiles,
            ("size", _) => Kind::Size,
            ("mode", _) => Kind::Mode,
            ("uid" | "gid", _) => Kind::Owner,
            ("subpath" | "subPath" | "volume-subpath", _) => Kind::SubPath,
            ("nocopy" | "volume-nocopy", _) => Kind::NoCopy,
            ("z" | "Z", "") => Kind::Relabel,
            ("consistent" | "cached" | "delegated", "") => Kind::Consistency,
            ("shared" | "slave" | "private" | "rshared" | "rslave" | "rprivate", "") => {
                Kind::Propagation
            }
            ("bind" | "rbind", "") => Kind::Bind,
            ("bind-recursive", "disabled") | ("bind-nonrecursive", "" | "true") => {
                Kind::Submounts(Submounts::LeftOut)
            }
            ("bind-recursive", "enabled") | ("bind-nonrecursive", "false") => {
                Kind::Submounts(Submounts::Included)
            }
            ("bind-recursive", "writable") => Kind::Submounts(Submounts::Writable),
            ("bind-recursive", "readonly") => Kind::Submounts(Submounts::ReadOnly),
            ("O", "") => Kind::Overlay,
            ("upperdir", _) => Kind::UpperDir,
            ("workdir", _) => Kind::WorkDir,
            ("U" | "tmpcopyup" | "notmpcopyup" | "noswap" | "idmap", _) => Kind::PodmanOnly,
            _ => Kind::Other,
        };
        Self { kind, written }
    }

    pub fn as_str(&self) -> &str {
        &self.written
    }

    pub fn is_of_an_overlay(&self) -> bool {
        matches!(self.kind, OptionKind::Overlay | OptionKind::UpperDir | OptionKind::WorkDir)
    }

    pub fn key(&self) -> &str {
        self.written.split('=').next().unwrap_or_default()
    }

    /// What follows its `=`, if anything does.
    pub fn value(&self) -> &str {
        self.written.split_once('=').map_or("", |(_, value)| value)
    }
}

impl fmt::Display for MountOption {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.written)
    }
}

pub fn has_option(options: &[MountOption], kind: OptionKind) -> bool {
    options.iter().any(|option| option.kind == kind)
}
