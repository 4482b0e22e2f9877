//! The three ways to write a mount: `--volume`, `--tmpfs` and `--mount`.

use super::settings::Scope;
use crate::baseline::settings::{Giver, Statements, Word, named};
use crate::baseline::term::Term;
use crate::baseline::{Baseline, ContainerSetup, Mount, MountKind, MountOption, OptionKind};
use crate::catalog::Engine;
use crate::input::{Result, scrub};
use crate::posture::{AbsPath, Axis};

#[derive(Clone)]
pub struct MountFlag {
    pub kind: MountKind,
    pub source: Option<Term>,
    pub target: Term,
    /// With `ro` and `rw`, of which the last counts.
    pub options: Vec<Term>,
    /// It has settings that are not kept, such as a volume driver's.
    pub has_other_settings: bool,
    /// The mount itself says what makes its volume.
    pub has_driver: bool,
    /// The host's file, folder or disk behind a volume or a secret.
    pub device: Option<Term>,
    /// The engine refuses a missing source, and does not create it.
    pub is_strict: bool,
    /// Its further settings, and those of its volume. `source` among them stands for the one above.
    pub stated: Statements,
}

/// Options of `--volume`, and those of `--mount` that stand without a value.
const OPTIONS: &str = "ro rw z Z U O nocopy copy consistent cached delegated shared slave private \
    rshared rslave rprivate unbindable runbindable bind rbind exec noexec suid nosuid dev nodev idmap \
    upperdir workdir subpath no-dereference volume-nocopy bind-nonrecursive tmpcopyup notmpcopyup \
    noswap noatime relatime nosymfollow";

pub fn is_option(name: &str) -> bool {
    OPTIONS.split(' ').any(|known| known == name)
}

impl MountFlag {
    pub fn new(kind: MountKind, source: Option<Term>, target: Term) -> Self {
        Self {
            kind,
            source: source.filter(|source| !source.written().is_empty()),
            target,
            options: Vec::new(),
            has_other_settings: false,
            has_driver: false,
            device: None,
            is_strict: false,
            stated: Statements::default(),
        }
    }

    pub fn add_option(&mut self, option: impl Into<String>) {
        self.options.push(Term::literal(option, self.target.origin.clone()));
    }

    /// Makes it read-only if `switch` is true.
    pub fn set_readonly(&mut self, switch: &Term) -> Result<()> {
        let mut option = switch.clone();
        option.pieces.iter_mut().for_each(|piece| piece.text.clear());
        if switch.is_true()? { "ro" } else { "rw" }.chars().for_each(|letter| option.push(letter));
        self.options.push(option);
        Ok(())
    }

    /// `[source:]target[:options]`.
    pub fn volume(written: &Term) -> Result<Self> {
        let mut parts = written.split(':');
        let starts = |index: usize, with: &[char]| {
            parts.get(index).is_some_and(|part| part.value().starts_with(with))
        };
        let has_drive = parts[0].value().len() == 1 && starts(1, &['\\', '/']) && starts(2, &['/']);
        if has_drive {
            let rest = parts.remove(1);
            parts[0].push(':');
            parts[0].pieces.extend(rest.pieces);
        }
        let is_options = |part: &Term| part.is_known() && !part.value().contains('/');
        let (source, target, options) = match parts.as_slice() {
            [target] => (None, target, None),
            [target, options] if target.value().starts_with('/') && is_options(options) => {
                (None, target, Some(options))
            }
            [source, target] => (Some(source), target, None),
            [source, target, options] => (Some(source), target, Some(options)),
            _ => {
                return Err(
                    written.error("the volume has too many colons", "write source:target:options")
                );
            }
        };
        let is_path = |source: &Term| {
            !source.is_known()
                || source.value().starts_with(['.', '~'])
                || source.value().contains(['/', '\\'])
        };
        let kind = if source.is_some_and(is_path) { MountKind::Bind } else { MountKind::Volume };
        let options = options.map(|options| options.split(',')).unwrap_or_default();
        let is_known = |option: &Term| {
            let option = option.value();
            option.is_empty() || option.trim().split('=').next().is_some_and(is_option)
        };
        if !options.iter().all(is_known) {
            return Err(written.error(
                "the volume has an option that the engine does not know",
                "write source:target:ro or source:target:rw",
            ));
        }
        Ok(Self { options, ..Self::new(kind, source.cloned(), target.clone()) })
    }

    /// `target[:options]`.
    pub fn tmpfs(written: &Term) -> Self {
        let (target, options) =
            written.split_once(':').map_or((written.clone(), Vec::new()), |(target, options)| {
                (target, options.split(','))
            });
        Self { options, ..Self::new(MountKind::Tmpfs, None, target) }
    }

    /// Docker forbids running programs from a tmpfs unless told otherwise. Podman does not.
    pub fn add_tmpfs_defaults(&mut self, engine: Engine) {
        let is_stated =
            self.options.iter().any(|option| ["exec", "noexec"].contains(&option.value().as_str()));
        if self.kind == MountKind::Tmpfs && !is_stated && engine != Engine::Podman {
            self.add_option("noexec");
        }
    }

    /// `type=bind,source=…,target=…,readonly`.
    pub fn long(written: &Term) -> Result<Self> {
        let blank = Term::literal("", written.origin.clone());
        let mut mount = Self::new(MountKind::Volume, None, blank);
        let mut driver_options = Vec::new();
        for field in csv_fields(written) {
            let (key, value) = field.split_once('=').unzip();
            let key = key.as_ref().unwrap_or(&field).value().trim().to_lowercase();
            let is_local = value.as_ref().is_some_and(|driver| driver.value() == "local");
            mount.has_driver |= key == "volume-opt" || (key == "volume-driver" && !is_local);
            // A driver's options may hold a password, which a lost comma would leave in a path.
            if ["volume-opt", "volume-label"].contains(&key.as_str()) {
                mount.has_other_settings |= key == "volume-opt";
                let pairs = if key == "volume-opt" { "driver_opts" } else { "labels" };
                value.iter().for_each(|pair| mount.stated.set_pair(pairs, pair));
                driver_options.extend(value.and_then(|option| option.split_once('=')));
                continue;
            }
            if value.as_ref().is_some_and(runs_on) && key != "idmap" {
                return Err(written.error(
                    "a field of the mount runs on into the next",
                    "put a comma between them",
                ));
            }
            match (key.as_str(), value) {
                ("type", Some(kind)) => mount.kind = kind_named(&kind)?,
                ("source" | "src", Some(source)) => mount.source = Some(source),
                ("target" | "dst" | "dest" | "destination", Some(target)) => mount.target = target,
                ("readonly" | "ro", None) => mount.add_option("ro"),
                ("readonly" | "ro", Some(switch)) => mount.set_readonly(&switch)?,
                ("rw", Some(switch)) => {
                    mount.add_option(if switch.is_true()? { "rw" } else { "ro" })
                }
                ("tmpfs-size", Some(size)) => mount.add_option(format!("size={}", size.shown())),
                ("tmpfs-mode", Some(mode)) => mount.add_option(format!("mode={}", mode.shown())),
                ("read-only" | "read_only", _) => {
                    return Err(written.error(
                        "the mount has a key that the engine does not know",
                        "write `readonly`",
                    ));
                }
                (_, None) if is_option(field.value().trim()) => mount.options.push(field),
                ("bind-propagation", Some(propagation)) => mount.options.push(propagation),
                (
                    "volume-subpath" | "subpath" | "relabel" | "bind-recursive"
                    | "bind-nonrecursive",
                    _,
                ) => mount.options.push(field),
                ("u" | "chown", Some(switch)) if switch.is_true()? => mount.add_option("U"),
                ("" | "consistency", _) => {}
                (key, value) => {
                    mount.has_other_settings |=
                        ["volume-driver", "idmap", "tmpfs-options"].contains(&key);
                    let value = value.as_ref().map_or("true".into(), Word::from);
                    mount.stated.set(key.trim_start_matches("volume-"), value);
                }
            }
        }
        let option = |name| {
            driver_options.iter().rfind(|(key, _)| key.value() == name).map(|(_, value)| value)
        };
        mount.set_driver_options(option("o"), option("device"));
        mount.is_strict = true;
        Ok(mount)
    }

    /// With `o=bind`, a volume of the local driver is the host's folder `device`. One under /dev is a disk.
    pub fn set_driver_options(&mut self, flags: Option<&Term>, device: Option<&Term>) {
        let binds =
            |flags: &Term| flags.value().split(',').any(|flag| flag.trim().ends_with("bind"));
        let is_path = |device: &&Term| !device.value().contains('=');
        let is_the_hosts = |device: &&Term| flags.is_some_and(binds) || is_a_disk(device);
        self.device = device.filter(is_path).filter(is_the_hosts).cloned();
    }

    /// Whether it is writable is left to the axis.
    pub fn state(&self, scope: &Scope, all: &mut Statements) {
        let mut stated = self.stated.clone();
        let is_made_up = |name: &Term| {
            name.value().len() == 64 && name.value().bytes().all(|byte| byte.is_ascii_hexdigit())
        };
        let source = match (self.kind, self.source.as_ref().filter(|name| !is_made_up(name))) {
            (MountKind::Bind, Some(path)) => scope.path(path.into()),
            (MountKind::Volume | MountKind::Config, Some(name)) => scope.by_engine(name.into()),
            // It starts empty, or with the image's own files.
            (kind, _) => Word::from(format!("a new {kind}").as_str()).given_by(Giver::Other),
        };
        let mut source = stated.take("source").get("").first().cloned().unwrap_or(source);
        let mut may_run_programs = self.kind == MountKind::Tmpfs;
        for option in &self.options {
            let (word, option) = (Word::from(option), MountOption::new(option.value().trim()));
            match (option.kind, option.as_str()) {
                (_, "" | "ro" | "rw" | "private" | "rprivate") | (OptionKind::Size, _) => {}
                (OptionKind::Exec, _) => may_run_programs = true,
                (OptionKind::SubPath, _) => {
                    source = source.map(|whole| format!("{whole}, under {}", option.value()))
                }
                (OptionKind::Propagation | OptionKind::UpperDir | OptionKind::WorkDir, _)
                | (_, "suid" | "dev" | "U" | "idmap") => stated.add("options", word),
                (kind, _) => {
                    may_run_programs &= kind != OptionKind::NoExec;
                    stated.add("flags", word);
                }
            }
        }
        if may_run_programs {
            stated.add("options", "exec");
        }
        stated.set("source", source);
        let place = self.target.public().map(|target| AbsPath::root().join(&target).to_string());
        all.graft(&named("mounts", &place.unwrap_or_else(|| self.target.written())), stated);
    }

    pub fn apply(self, baseline: &mut Baseline, setup: &mut ContainerSetup) -> Result<()> {
        let origin = &self.target.origin;
        self.source
            .iter()
            .chain([&self.target])
            .chain(&self.options)
            .for_each(|term| baseline.doubt(term));
        let is_mode = |option: &&Term| ["ro", "rw", ""].contains(&option.value().trim());
        let last_mode =
            self.options.iter().filter(is_mode).map(Term::value).rfind(|mode| !mode.is_empty());
        let readonly =
            self.kind == MountKind::Config || last_mode.is_some_and(|mode| mode.trim() == "ro");
        let bound = self.source.as_ref().filter(|_| self.kind == MountKind::Bind);
        if let Some(disk) = self.device.as_ref().filter(|device| is_a_disk(device)) {
            baseline.expose_device(&disk.shown(), origin);
        } else if let Some(source) = bound.or(self.device.as_ref()) {
            let path = if source.is_known() { source.value() } else { source.written() };
            baseline.expose_host_path(
                &path,
                &source.shown(),
                &self.target.value(),
                readonly,
                origin,
            );
        }
        let Some(target) = self.target.public() else {
            if self.target.is_known() {
                let what = format!(
                    "The mount at {} takes its path from an environment value, which is never shown; it is left out.",
                    self.target.written()
                );
                baseline.cannot_tell(
                    Axis::Filesystem,
                    what,
                    format!("write the path in place at {origin}"),
                );
            }
            return Ok(());
        };
        let target: AbsPath = target.parse().map_err(|_| {
            origin.error(
                "the mount has no absolute path in the container",
                "give it a target that starts with /",
            )
        })?;
        // An export would take a literal dollar sign in the source for a variable's.
        let mut pieces = self.source.iter().flat_map(|source| &source.pieces);
        if self.has_other_settings
            || pieces.any(|piece| piece.variable.is_none() && piece.text.contains('$'))
        {
            let what = format!(
                "The mount at {target} has driver settings or a dollar sign that an export does \
                 not repeat as written."
            );
            baseline.cannot_tell(
                Axis::Filesystem,
                what,
                format!("compare the exported mount with {origin}"),
            );
        }
        let options = self
            .options
            .iter()
            .filter(|option| !is_mode(option))
            .map(|option| MountOption::new(option.shown()))
            .collect();
        let source = self.source.as_ref().map(Term::written);
        if self.is_strict && self.kind == MountKind::Bind {
            setup.strict_binds.insert(target.clone());
        }
        if self.has_driver && self.kind == MountKind::Volume {
            setup.driven_volumes.insert(target.clone());
        }
        baseline.mount(Mount { target, kind: self.kind, source, readonly, options }, origin);
        Ok(())
    }
}

fn is_a_disk(device: &Term) -> bool {
    device.value().starts_with("/dev/") && !device.value().starts_with("/dev/shm")
}

pub fn kind_named(kind: &Term) -> Result<MountKind> {
    match kind.value().to_lowercase().as_str() {
        "bind" | "npipe" | "glob" => Ok(MountKind::Bind),
        "volume" | "cluster" | "" => Ok(MountKind::Volume),
        "tmpfs" | "ramfs" | "devpts" => Ok(MountKind::Tmpfs),
        "image" | "artifact" => Ok(MountKind::Config),
        _ => Err(kind.error("the mount's type is not known", "write bind, volume or tmpfs")),
    }
}

/// Whether a field's value holds another field, and is not just a path such as `/day=1`.
fn runs_on(value: &Term) -> bool {
    let value = value.value();
    let Some((before, after)) = value.split_once('=') else { return false };
    before.contains("volume-") || after.contains('=') || scrub(&value) != value
}

/// A field in double quotes may hold commas, and doubled quotes.
fn csv_fields(written: &Term) -> Vec<Term> {
    let mut fields: Vec<Term> = Vec::new();
    let mut is_open = false;
    for part in written.split(',') {
        let (value, was_open) = (part.value(), is_open);
        is_open = (was_open || value.starts_with('"'))
            && was_open != (value.matches('"').count() % 2 == 1);
        match fields.last_mut().filter(|_| was_open) {
            Some(field) => {
                field.push(',');
                field.pieces.extend(part.pieces);
            }
            None => fields.push(part),
        }
    }
    for field in fields.iter_mut().filter(|field| field.value().starts_with('"')) {
        let mut quotes = 0;
        for piece in &mut field.pieces {
            // The first quote opens; after it, the second of each pair is text.
            piece.text.retain(|character| {
                quotes += usize::from(character == '"');
                character != '"' || (quotes > 1 && quotes % 2 == 1)
            });
        }
    }
    fields
}
