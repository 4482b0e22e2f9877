//! A systemd service with its drop-ins.

mod calls;
mod commands;
mod drop_in_needs;
pub mod firewall;
pub mod helpers;
mod network;
mod paths;
pub mod settings;
pub mod unit;

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use self::unit::Assignment;
use crate::baseline::loader::{Candidate, Loader, beside, file_name};
use crate::baseline::{Baseline, Deployment, Origin, Service, Setting, User};
use crate::catalog::{Capability, CapabilitySet};
use crate::input::document::boolean;
use crate::input::{NamedFile, Result, Text};
use crate::platform::{Role, Shared, Source};
use crate::posture::Axis;

/// Switches that take capabilities out of the bounding set.
const DROPPING: [(&str, &[Capability]); 4] = [
    ("PrivateDevices", &[Capability::Mknod, Capability::SysRawio]),
    ("ProtectKernelModules", &[Capability::SysModule]),
    ("ProtectKernelLogs", &[Capability::Syslog]),
    ("ProtectClock", &[Capability::SysTime, Capability::WakeAlarm]),
];

/// Keys that an empty value resets to their default. For a boolean key, an empty value is invalid.
const RESETTABLE: [&str; 9] = [
    "User",
    "Group",
    "WorkingDirectory",
    "SystemCallErrorNumber",
    "NetworkNamespacePath",
    "RootDirectory",
    "RootImage",
    "PIDFile",
    "KillMode",
];

/// The settings of one service, and the baseline that they are turned into.
struct Settings {
    /// By key in lower case, so that a key in the wrong case can be pointed out.
    settings: HashMap<String, Vec<(usize, Assignment)>>,
    name: Option<String>,
    baseline: Baseline,
    service: Service,
}

/// Services and drop-ins.
#[derive(Default)]
pub struct Units(Vec<(NamedFile, Text)>);

impl Source for Units {
    fn name(&self) -> &'static str {
        "systemd"
    }

    fn take_text(&mut self, file: &NamedFile, text: &Text, _: bool) -> bool {
        let is_own = unit::is_unit(&text.content);
        self.0.extend(is_own.then(|| (file.clone(), text.clone())));
        is_own
    }

    fn role(&self) -> Option<Role> {
        Role::of(&self.0, |(file, _)| file.name.ends_with(".conf"))
    }

    fn read(&self, _: &Shared, loader: &mut Loader) -> Result<Baseline> {
        read(&self.0, loader)
    }
}

fn read(files: &[(NamedFile, Text)], loader: &mut Loader) -> Result<Baseline> {
    let Unit { name, is_a_users, assignments } = gather(files, loader)?;
    let mut service = Settings {
        settings: HashMap::new(),
        name,
        baseline: Baseline::default(),
        service: Service { is_a_users, ..Service::default() },
    };
    service.baseline.settings = settings::TABLE.settle(settings::statements(&assignments));
    let own = assignments.into_iter().filter(|assignment| assignment.is_of_the_service);
    for (order, assignment) in own.enumerate() {
        service
            .settings
            .entry(assignment.key.to_lowercase())
            .or_default()
            .push((order, assignment));
    }
    service.baseline.set_every_axis(&Origin::Default("systemd".into()));
    service.apply_capabilities();
    service.apply_calls(loader.arch);
    service.apply_network();
    service.apply_paths();
    service.apply_identity();
    let rules = service.apply_commands();
    service.apply_fit();
    if let Some((rules, origin)) = rules.filter(|_| service.holds_its_rules()) {
        service.apply_firewall(&rules, &origin);
    }
    let Settings { mut baseline, name, service, .. } = service;
    baseline.deployment = Deployment::Unit(service.into());
    baseline.name = name;
    loader.apply_given_profile(&mut baseline)?;
    Ok(baseline)
}

struct Unit {
    name: Option<String>,
    is_a_users: bool,
    /// Its own, those of the drop-ins beside it, then those given.
    assignments: Vec<Assignment>,
}

/// Whether the file lies where a user's manager looks for units.
fn is_in_a_users_folder(path: &Path) -> bool {
    let path = std::path::absolute(path).unwrap_or_default();
    let folder = path.parent().unwrap_or(&path);
    ["systemd/user", "systemd/user.control"].iter().any(|end| folder.ends_with(end))
}

/// The unit that was chosen.
fn gather(files: &[(NamedFile, Text)], loader: &mut Loader) -> Result<Unit> {
    let (mut units, mut drop_ins) = (Vec::new(), Vec::new());
    for (file, text) in files {
        let assignments = unit::assignments(text)?;
        let starts = assignments.iter().any(|assignment| assignment.key == "ExecStart");
        let is_whole = !file.name.ends_with(".conf")
            && (units.is_empty() || (starts && file.name.ends_with(".service")));
        if is_whole {
            // `systemctl cat` names the file in a comment.
            let header = text
                .content
                .lines()
                .next()
                .and_then(|row| row.strip_prefix("# /"))
                .filter(|path| path.len() < 512);
            let name = [Some(file.name.as_str()), header]
                .into_iter()
                .flatten()
                .find_map(|path| file_name(path).strip_suffix(".service"));
            let names = name
                .map(|name| vec![name.to_string(), format!("{name}.service")])
                .unwrap_or_default();
            let is_a_users = is_in_a_users_folder(header.map_or(&file.path, Path::new));
            units.push(Candidate {
                names,
                workload: (Some(file), name.map(String::from), is_a_users, assignments),
            });
        } else {
            drop_ins.push((file, assignments));
        }
    }
    let folder_of = |file: &NamedFile| {
        Some(file.path.parent()?.file_name()?.to_str()?.strip_suffix(".service.d")?.to_string())
    };
    if units.is_empty() {
        let name = drop_ins.iter().find_map(|(file, _)| folder_of(file));
        units.push(Candidate { names: Vec::new(), workload: (None, name, false, Vec::new()) });
    }
    let others: Vec<_> = units.iter().filter_map(|unit| unit.names.first().cloned()).collect();
    let (file, name, is_a_users, mut assignments) = loader.choose("units", units)?;
    let found = file
        .zip(name.as_deref())
        .map(|(file, name)| drop_ins_beside(file, name, "service"))
        .unwrap_or_default();
    for drop_in in &found {
        if let Some(text) = loader.referred_text(drop_in)? {
            assignments.extend(unit::assignments(&text)?);
        }
    }
    for (file, given) in drop_ins {
        let is_read = found
            .iter()
            .any(|other| same_file::is_same_file(&other.path, &file.path).unwrap_or(false));
        let is_anothers = folder_of(file)
            .is_some_and(|owner| others.contains(&owner) && Some(&owner) != name.as_ref());
        if !is_read && !is_anothers {
            // A new export takes the place of the one that is installed.
            if given.iter().any(Assignment::is_exported) {
                assignments.retain(|assignment| !assignment.is_exported());
            }
            assignments.extend(given);
        }
    }
    Ok(Unit { name, is_a_users, assignments })
}

/// In the order of their names. Of two with one name, the one in the more specific folder counts.
pub fn drop_ins_beside(unit: &NamedFile, name: &str, kind: &str) -> Vec<NamedFile> {
    let prefixes =
        name.match_indices(['-', '@']).map(|(end, _)| format!("{}.{kind}.d", &name[..=end]));
    let mut by_name = BTreeMap::new();
    for folder in
        [format!("{kind}.d")].into_iter().chain(prefixes).chain([format!("{name}.{kind}.d")])
    {
        let entries = std::fs::read_dir(beside(unit, &folder).path).into_iter().flatten().flatten();
        for entry in entries
            .filter_map(|entry| entry.file_name().into_string().ok())
            .filter(|entry| entry.ends_with(".conf"))
        {
            by_name.insert(entry.clone(), beside(unit, &format!("{folder}/{entry}")));
        }
    }
    by_name.into_values().collect()
}

impl Settings {
    /// Every assignment to any of `keys`, in order.
    fn all(&mut self, keys: &[&str]) -> Vec<Assignment> {
        let mut found: Vec<_> = keys
            .iter()
            .filter_map(|key| self.settings.get(&key.to_lowercase()))
            .flatten()
            .cloned()
            .collect();
        found.sort_by_key(|(order, _)| *order);
        let (exact, miscased): (Vec<_>, Vec<_>) =
            found.into_iter().map(|(_, one)| one).partition(|one| keys.contains(&one.key.as_str()));
        for assignment in miscased {
            self.baseline.note_ignored(
                None,
                &assignment.origin,
                "systemd",
                &format!("write the key as {}", keys[0]),
            );
        }
        exact
    }

    /// The last valid value.
    fn last<T>(&mut self, key: &str, read: impl Fn(&str) -> Option<T>) -> Option<(T, Origin)> {
        let mut last = None;
        for Assignment { value, origin, .. } in self.all(&[key]) {
            match read(&value) {
                _ if value.is_empty() && RESETTABLE.contains(&key) => last = None,
                Some(value) => last = Some((value, origin)),
                None => self.ignore(&origin),
            }
        }
        last
    }

    /// Where the switch was turned on, if it is on.
    fn switch(&mut self, key: &str) -> Option<Origin> {
        self.last(key, boolean).and_then(|(is_on, origin)| is_on.then_some(origin))
    }

    /// The words of a list since it was last emptied.
    fn list(&mut self, keys: &[&str]) -> Vec<(String, Origin)> {
        let mut list = Vec::new();
        for Assignment { value, origin, .. } in self.all(keys) {
            match unit::words(&value) {
                _ if value.is_empty() => list.clear(),
                Some(words) => list.extend(words.into_iter().map(|word| (word, origin.clone()))),
                None => self.ignore(&origin),
            }
        }
        list
    }

    fn ignore(&mut self, origin: &Origin) {
        self.baseline.note_ignored(
            None,
            origin,
            "systemd",
            "correct it; a comment cannot follow a value, and `systemd-analyze verify` says more",
        );
    }

    /// Ambient capabilities add up from none, and a first `~` line starts from all.
    fn ambient_capabilities(&mut self) -> CapabilitySet {
        self.all(&["AmbientCapabilities"]).iter().fold(CapabilitySet::NONE, |held, line| {
            let (is_inverted, names) = inverted(&line.value);
            let named: CapabilitySet = names
                .split_whitespace()
                .filter_map(|name| capability_named(name.trim_matches(['"', '\''])))
                .collect();
            let is_fresh = held.is_empty() || named.is_empty();
            match (is_inverted, is_fresh) {
                (true, true) => CapabilitySet::ALL.without(named),
                (true, false) => held.without(named),
                (false, true) => named,
                (false, false) => held.union(named),
            }
        })
    }

    fn apply_capabilities(&mut self) {
        self.baseline.ambient_capabilities = self.ambient_capabilities();
        // None means unset, as after a lone `~`.
        // Unlike a full set, it is replaced by the next line, not added to.
        let mut held: Option<CapabilitySet> = None;
        for Assignment { value, origin, .. } in self.all(&["CapabilityBoundingSet"]) {
            let (is_inverted, names) = inverted(&value);
            let mut named = CapabilitySet::NONE;
            for name in &unit::words(names).unwrap_or_else(|| vec![names.into()]) {
                match capability_named(name) {
                    Some(capability) => {
                        named.insert(capability);
                        self.baseline.set_origin(Setting::Capability(capability), &origin);
                    }
                    None => self.baseline.note_ignored(
                        Axis::Capabilities,
                        &origin,
                        "systemd",
                        "write each capability with CAP_, and a space between them",
                    ),
                }
            }
            held = match (held.filter(|_| !named.is_empty()), is_inverted) {
                (_, true) if named.is_empty() => None,
                (before, true) => Some(before.unwrap_or(CapabilitySet::ALL).without(named)),
                (before, false) => Some(before.unwrap_or(CapabilitySet::NONE).union(named)),
            };
            self.baseline.set_origin(Setting::Axis(Axis::Capabilities), &origin);
        }
        let mut held = held.unwrap_or(CapabilitySet::ALL);
        for (key, dropped) in DROPPING {
            if let Some(origin) = self.switch(key) {
                held = held.without(dropped.iter().copied().collect());
                dropped
                    .iter()
                    .for_each(|one| self.baseline.set_origin(Setting::Capability(*one), &origin));
            }
        }
        self.baseline.posture.capabilities = held;
        if let Some(origin) = self.switch("NoNewPrivileges").or(self.switch("DynamicUser")) {
            self.baseline.forbid_new_privileges(&origin);
        }
    }

    fn apply_identity(&mut self) {
        // It runs as whoever owns the manager, in their home.
        if self.service.is_a_users {
            return;
        }
        let name = self.name.clone();
        let mut text = |key| {
            self.last(key, |value| {
                Some(unit::resolved(value, name.as_deref()).unwrap_or(value.into()))
            })
            .map(|(text, _)| text)
        };
        let (user, group, folder) = (text("User"), text("Group"), text("WorkingDirectory"));
        self.baseline.working_directory =
            folder.as_deref().unwrap_or("/").trim_start_matches('-').parse().ok();
        let unstated = if self.switch("DynamicUser").is_some() {
            name.unwrap_or("dynamic".into())
        } else {
            "root".into()
        };
        let user = user.unwrap_or(unstated);
        self.baseline.user =
            User::written(&group.map_or(user.clone(), |group| format!("{user}:{group}")));
    }
}

/// Whether the list starts with `~`, and the rest of it.
fn inverted(value: &str) -> (bool, &str) {
    value.strip_prefix('~').map_or((false, value), |rest| (true, rest))
}

/// With its `CAP_` prefix, or by number.
fn capability_named(name: &str) -> Option<Capability> {
    Capability::all()
        .find(|one| one.name().eq_ignore_ascii_case(name) || name.parse() == Ok(*one as u8))
}
