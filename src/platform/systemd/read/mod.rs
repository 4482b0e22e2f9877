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

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;
use std::rc::Rc;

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
#[derive(Clone, Default)]
pub struct Units(Vec<Rc<Given>>);

/// It is parsed once, however many of the units beside it are asked for.
struct Given {
    file: NamedFile,
    /// The path that `systemctl cat` names in a comment.
    header: Option<String>,
    assignments: Result<Vec<Assignment>>,
    starts_a_program: bool,
}

impl Given {
    fn new(file: &NamedFile, text: &Text) -> Self {
        let header = text.content.lines().next().and_then(|row| row.strip_prefix("# /"));
        let assignments = unit::assignments(text);
        Self {
            file: file.clone(),
            header: header.filter(|path| path.len() < 512).map(String::from),
            starts_a_program: assignments.iter().flatten().any(|one| one.key == "ExecStart"),
            assignments,
        }
    }

    fn unit_name(&self) -> Option<&str> {
        let mut paths = [&self.file.name].into_iter().chain(&self.header);
        paths.find_map(|path| file_name(path).strip_suffix(".service"))
    }

    /// The unit in whose folder of drop-ins it lies.
    fn owner(&self) -> Option<&str> {
        self.file.path.parent()?.file_name()?.to_str()?.strip_suffix(".service.d")
    }
}

impl Source for Units {
    fn name(&self) -> &'static str {
        "systemd"
    }

    fn fork(&self, _: Option<&str>) -> Box<dyn Source> {
        Box::new(self.clone())
    }

    fn take_text(&mut self, file: &NamedFile, text: &Text, _: bool) -> bool {
        let is_own = unit::is_unit(&text.content);
        self.0.extend(is_own.then(|| Given::new(file, text).into()));
        is_own
    }

    fn role(&self) -> Option<Role> {
        Role::of(&self.0, |given| given.file.name.ends_with(".conf"))
    }

    fn read(&self, _: &Shared, loader: &mut Loader) -> Result<Baseline> {
        read(&self.0, loader)
    }
}

fn read(files: &[Rc<Given>], loader: &mut Loader) -> Result<Baseline> {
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
fn gather<'a>(files: &'a [Rc<Given>], loader: &mut Loader) -> Result<Unit> {
    let (mut units, mut drop_ins) = (Vec::new(), Vec::new());
    for given in files {
        let (file, assignments) = (&given.file, given.assignments.as_ref().map_err(Clone::clone)?);
        let is_whole = !file.name.ends_with(".conf")
            && (units.is_empty() || (given.starts_a_program && file.name.ends_with(".service")));
        if is_whole { &mut units } else { &mut drop_ins }.push((given, assignments));
    }
    let others: HashSet<_> = units.iter().filter_map(|(given, _)| given.unit_name()).collect();
    let candidate = |unit @ (given, _): (&'a Rc<Given>, _)| {
        let names = given.unit_name().map(|name| vec![name.into(), format!("{name}.service")]);
        Candidate { names: names.unwrap_or_default(), workload: unit }
    };
    let chosen = (!units.is_empty())
        .then(|| loader.choose("units", units.into_iter().map(candidate).collect()))
        .transpose()?;
    let (name, is_a_users, mut assignments) = match chosen {
        Some((given, own)) => {
            let path = given.header.as_ref().map_or(given.file.path.as_path(), Path::new);
            (given.unit_name(), is_in_a_users_folder(path), Vec::clone(own))
        }
        None => (drop_ins.iter().find_map(|(given, _)| given.owner()), false, Vec::new()),
    };
    let found = chosen
        .zip(name)
        .map(|((given, _), name)| drop_ins_beside(&given.file, name, "service"))
        .unwrap_or_default();
    for drop_in in &found {
        if let Some(text) = loader.referred_text(drop_in)? {
            assignments.extend(unit::assignments(&text)?);
        }
    }
    for (given, more) in drop_ins {
        let is_anothers =
            given.owner().is_some_and(|owner| others.contains(owner) && Some(owner) != name);
        let is_it = |other: &NamedFile| {
            same_file::is_same_file(&other.path, &given.file.path).unwrap_or(false)
        };
        if !is_anothers && !found.iter().any(is_it) {
            // A new export takes the place of the one that is installed.
            if more.iter().any(Assignment::is_exported) {
                assignments.retain(|assignment| !assignment.is_exported());
            }
            assignments.extend_from_slice(more);
        }
    }
    Ok(Unit { name: name.map(String::from), is_a_users, assignments })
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
