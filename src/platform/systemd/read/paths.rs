//! Where a unit may write.

use std::collections::{BTreeMap, BTreeSet};

use super::{Settings, unit};
use crate::baseline::{Mount, MountKind, MountOption, Origin};
use crate::catalog::SYSTEMD_HOMES;
use crate::input::document::boolean;
use crate::posture::{AbsPath, Axis};

/// Folders that systemd makes for the service, and where.
pub(super) const MANAGED: [(&str, &str); 5] = [
    ("RuntimeDirectory", "/run"),
    ("StateDirectory", "/var/lib"),
    ("CacheDirectory", "/var/cache"),
    ("LogsDirectory", "/var/log"),
    ("ConfigurationDirectory", "/etc"),
];

/// The later entry for a path counts.
type Mounts = BTreeMap<AbsPath, (Mount, Origin)>;

/// A switch that also takes words, as `yes`, `no` or that word.
fn level(value: &str, words: &[&'static str]) -> Option<&'static str> {
    let switch = boolean(value).map(|is_on| if is_on { "yes" } else { "no" });
    switch.or_else(|| words.iter().find(|word| **word == value).copied())
}

fn folders(list: &str) -> impl Iterator<Item = AbsPath> {
    list.split_whitespace().map(|path| AbsPath::root().join(path))
}

fn add(mounts: &mut Mounts, mount: Mount, origin: &Origin) {
    mounts.insert(mount.target.clone(), (mount, origin.clone()));
}

impl Settings {
    pub(super) fn apply_paths(&mut self) {
        let mut hidden = BTreeSet::from_iter(self.apply_protections());
        let mut mounts = Mounts::new();
        let private = self
            .last("PrivateTmp", |value| level(value, &["disconnected"]))
            .filter(|(level, _)| *level != "no");
        if let Some(origin) = private.map(|(_, origin)| origin).or(self.switch("DynamicUser")) {
            for path in ["/tmp", "/var/tmp"] {
                add(&mut mounts, Mount::new(AbsPath::root().join(path), MountKind::Tmpfs), &origin);
            }
        }
        for (word, origin) in self.list(&["ReadWritePaths", "ReadWriteDirectories"]) {
            if let Some(path) = self.path(&word, &origin).filter(|path| !mounts.contains_key(path))
            {
                add(
                    &mut mounts,
                    Mount { source: Some(path.to_string()), ..Mount::new(path, MountKind::Bind) },
                    &origin,
                );
            }
        }
        for (key, parent) in MANAGED {
            for (word, origin) in self.list(&[key]) {
                let fields: Vec<_> = word.split(':').collect();
                if self.service.is_a_users {
                    self.leave_out(&origin, "write the path out under ReadWritePaths=");
                } else if fields[0].starts_with('/') {
                    self.ignore(&origin);
                } else if let Some(path) = self.path(&format!("{parent}/{}", fields[0]), &origin) {
                    add(
                        &mut mounts,
                        Mount {
                            readonly: fields.get(2) == Some(&"ro"),
                            ..Mount::new(path, MountKind::Volume)
                        },
                        &origin,
                    );
                }
            }
        }
        self.add_temporary(&mut mounts);
        self.add_binds(&mut mounts);
        self.close(&["ReadOnlyPaths", "ReadOnlyDirectories"], &mut mounts);
        hidden.extend(self.close(&["InaccessiblePaths", "InaccessibleDirectories"], &mut mounts));
        // systemd mounts nothing below a folder that it hides.
        mounts.retain(|path, _| !path.ancestors().skip(1).any(|above| hidden.contains(above)));
        mounts.into_values().for_each(|(mount, origin)| self.baseline.mount(mount, &origin));
    }

    /// Makes the paths under `keys` read-only, and gives them.
    fn close(&mut self, keys: &[&str], mounts: &mut Mounts) -> Vec<AbsPath> {
        let mut closed = Vec::new();
        for (word, origin) in self.list(keys) {
            let Some(path) = self.path(&word, &origin) else { continue };
            match mounts.get_mut(&path) {
                Some((mount, place)) => (mount.readonly, *place) = (true, origin),
                None => self.baseline.set_path(&path, false, &origin),
            }
            closed.push(path);
        }
        closed
    }

    /// Gives the folders that it hides altogether.
    fn apply_protections(&mut self) -> Vec<AbsPath> {
        let dynamic = self.switch("DynamicUser");
        let system = self.last("ProtectSystem", |value| level(value, &["full", "strict"]));
        let system = dynamic.clone().map(|origin| ("strict", origin)).or(system);
        if let Some((level, origin)) = &system {
            let closed = match *level {
                "strict" => "/",
                "full" => "/usr /boot /efi /etc",
                "yes" => "/usr /boot /efi",
                _ => "",
            };
            folders(closed).for_each(|path| self.baseline.set_path(&path, false, origin));
        }
        let home = self
            .last("ProtectHome", |value| level(value, &["read-only", "tmpfs"]))
            .filter(|(level, _)| *level != "no")
            .or(dynamic.map(|origin| ("read-only", origin)));
        let homes = SYSTEMD_HOMES.map(|folder| AbsPath::root().join(folder));
        // Even `strict` leaves the home folders to ProtectHome=.
        let strict = system.filter(|(level, _)| *level == "strict");
        if let Some((_, origin)) = home.as_ref().or(strict.as_ref()) {
            homes.iter().for_each(|path| self.baseline.set_path(path, home.is_none(), origin));
        }
        if matches!(home, Some(("yes", _))) { homes.into() } else { Vec::new() }
    }

    fn add_temporary(&mut self, mounts: &mut Mounts) {
        for (word, origin) in self.list(&["TemporaryFileSystem"]) {
            let (path, options) = split_unescaped(&word);
            let Some(target) = self.path(&path, &origin) else { continue };
            let (modes, options): (Vec<_>, Vec<_>) = options
                .split(',')
                .filter(|option| !option.is_empty())
                .partition(|option| ["ro", "rw"].contains(option));
            let readonly = modes.last() == Some(&"ro");
            let options = options.into_iter().map(MountOption::new).collect();
            add(
                mounts,
                Mount { readonly, options, ..Mount::new(target, MountKind::Tmpfs) },
                &origin,
            );
        }
    }

    /// An empty value of either key empties both lists.
    fn add_binds(&mut self, mounts: &mut Mounts) {
        let lines = self.all(&["BindPaths", "BindReadOnlyPaths"]);
        for line in lines.rsplit(|line| line.value.is_empty()).next().unwrap_or_default() {
            let readonly = line.key == "BindReadOnlyPaths";
            for word in unit::words(&line.value).unwrap_or_default() {
                let mut fields = word.split(':');
                let Some(source) = fields.next().and_then(|source| self.path(source, &line.origin))
                else {
                    continue;
                };
                let Some(target) = fields
                    .next()
                    .map_or(Some(source.clone()), |target| self.path(target, &line.origin))
                else {
                    continue;
                };
                self.baseline.expose_host_path(
                    source.as_str(),
                    source.as_str(),
                    target.as_str(),
                    readonly,
                    &line.origin,
                );
                self.service.bound_paths.extend((!readonly).then(|| target.clone()));
                add(
                    mounts,
                    Mount {
                        source: Some(source.to_string()),
                        readonly,
                        ..Mount::new(target, MountKind::Bind)
                    },
                    &line.origin,
                );
            }
        }
    }

    fn leave_out(&mut self, origin: &Origin, remedy: &str) {
        let what = format!(
            "A path at {origin} depends on a value that the files do not give; it is left out."
        );
        self.baseline.cannot_tell(Axis::Filesystem, what, remedy);
    }

    fn path(&mut self, word: &str, origin: &Origin) -> Option<AbsPath> {
        let text = unit::resolved(word.trim_start_matches(['-', '+']), self.name.as_deref());
        // A user's manager has other folders behind these specifiers.
        let is_the_users =
            ["%h", "%t", "%S", "%C", "%L", "%E"].iter().any(|one| word.contains(one));
        let Some(text) = text.filter(|_| !(self.service.is_a_users && is_the_users)) else {
            self.leave_out(
                origin,
                "name the file after the instance, as in app@one.service, or write the path out",
            );
            return None;
        };
        let path = text.parse().ok().filter(|_| !text.split('/').any(|part| part == ".."));
        if path.is_none() {
            self.ignore(origin);
        }
        path
    }
}

/// At the first colon that no backslash precedes; systemd unescapes this path a second time.
fn split_unescaped(word: &str) -> (String, &str) {
    let mut path = String::new();
    let mut characters = word.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => path.extend(characters.next()),
            ':' => break,
            _ => path.push(character),
        }
    }
    (path, characters.as_str())
}
