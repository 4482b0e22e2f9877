//! A container's settings in one vocabulary, Compose's, so that files, commands and reports compare.

use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use super::{Container, Flag};
use crate::baseline::image::bare;
use crate::baseline::loader::{Loader, beside_by_term};
use crate::baseline::settings::{Giver, Statements, Table, Word, named};
use crate::baseline::term::Term;
use crate::baseline::variables::Variables;
use crate::input::NamedFile;

pub static TABLE: LazyLock<Table> = LazyLock::new(|| Table::new(include_str!("settings.tsv")));

/// The keys that hold `NAME=VALUE` entries.
pub const NAMED: [&str; 7] =
    ["environment", "labels", "annotations", "sysctls", "driver_opts", "args", "ulimits"];

/// The keys of which a flag's last value counts.
const SINGLE: [&str; 12] = [
    "cgroup",
    "container_name",
    "entrypoint",
    "healthcheck.test",
    "hostname",
    "init",
    "ipc",
    "pid",
    "runtime",
    "user",
    "userns_mode",
    "working_dir",
];

/// What the owner of a network namespace has for all that join it.
const OF_THE_NETWORK: [&str; 12] = [
    "dns",
    "dns_opt",
    "dns_search",
    "domainname",
    "expose",
    "extra_hosts",
    "hostname",
    "links",
    "mac_address",
    "networks",
    "ports",
    "sysctls",
];

/// What tells a guard from an altered one already, and what names the bundle's own files.
const OF_A_GUARD: [&str; 8] = [
    "build",
    "command",
    "container_name",
    "entrypoint",
    "env_file",
    "healthcheck",
    "image",
    "pull_policy",
];

/// More than any deployment publishes one by one.
const LONGEST_PORT_RANGE: u16 = 1024;

/// What a deployment's own names start from.
#[derive(Clone, Default)]
pub struct Scope {
    /// Absolute. None where a report does not say.
    folder: Option<PathBuf>,
    /// Compose puts it before the names of its volumes and networks.
    pub project: Option<String>,
}

fn tidy(path: &Path) -> PathBuf {
    let mut tidied = PathBuf::new();
    for part in path.components().filter(|part| *part != Component::CurDir) {
        if part == Component::ParentDir && tidied.file_name().is_some() {
            tidied.pop();
        } else {
            tidied.push(part);
        }
    }
    tidied
}

impl Scope {
    pub fn of_file(file: &NamedFile) -> Self {
        let path = std::path::absolute(&file.path).unwrap_or_default();
        Self::of_folder(path.parent().unwrap_or(&path))
    }

    /// From the root, every path of the host would pass for the project's own.
    pub fn of_folder(folder: &Path) -> Self {
        let folder =
            Some(tidy(folder)).filter(|path| path.is_absolute() && path.parent().is_some());
        Self { folder, project: None }
    }

    /// A path of the host. One that starts from the project's folder is the same wherever that lies.
    pub fn path(&self, path: Word) -> Word {
        let spelt = |path: &Path| {
            let lead = if path.is_absolute() || path.starts_with("..") { "" } else { "./" };
            format!("{lead}{}", tidy(path).display())
        };
        if let Some(rest) = path.value().strip_prefix('~').map(String::from) {
            return path.also_around("/home/", &rest).also(|_| Some(format!("/root{rest}")));
        }
        let is_plain =
            |text: &str| text.starts_with(['/', '.']) || text.starts_with(char::is_alphanumeric);
        let path =
            path.map(|text| if is_plain(text) { spelt(Path::new(text)) } else { text.into() });
        path.also(|text| {
            let (folder, path) = (self.folder.as_ref()?, Path::new(text));
            match text.chars().next()? {
                '/' => Some(spelt(&pathdiff::diff_paths(path, folder)?)),
                '.' => Some(spelt(&folder.join(path))),
                _ => None,
            }
        })
    }

    /// A volume or network by the engine's name for it.
    pub fn by_engine(&self, name: Word) -> Word {
        name.also(|name| {
            let own = name.strip_prefix(self.project.as_ref()?)?.strip_prefix('_')?;
            Some(format!("{own} of the project"))
        })
    }

    /// A volume or network that Compose names after the project.
    pub fn by_project(&self, name: &Word) -> Word {
        let by_engine = self.project.as_ref().map(|project| format!("{project}_{}", name.value()));
        name.clone().map(|name| format!("{name} of the project")).also(|_| by_engine)
    }
}

impl Container {
    /// Keeps a flag of `run` as a setting.
    pub fn state(&mut self, flag: &str, value: &Term) {
        let name = flag.replace('-', "_");
        match TABLE.spelling(&name) {
            "net" | "network" | "security_opt" => {}
            "env_file" => self.add_file("env_file", value, &self.file.clone()),
            "label_file" => self.add_file("label_file", value, &self.file.clone()),
            key if NAMED.contains(&key) => self.stated.set_pair(key, value),
            key if SINGLE.contains(&key) => self.stated.set(key, value),
            key => self.stated.add(key, value),
        }
    }

    /// A file of variables or labels, whose path starts from the folder of `home`.
    pub fn add_file(&mut self, key: &'static str, path: &Term, home: &NamedFile) {
        self.stated.add(key, self.scope.path(path.into()));
        let file = beside_by_term(home, path);
        self.listing_files.push((if key == "env_file" { "environment" } else { "labels" }, file));
    }

    /// All but its mounts, with those of its guard.
    pub fn statements(&self, loader: &mut Loader) -> Statements {
        let mut stated = self.own_statements(loader);
        // Behind a guard, the host name is the holder's.
        stated.retain(|key, _| key != "hostname" || self.guard.is_none());
        for (role, container) in self.guard.iter().flat_map(|guard| &guard.containers) {
            let mut part = container.statements_with_mounts(loader);
            OF_A_GUARD.into_iter().for_each(|key| drop(part.take(key)));
            // The container's own flags already name the holder's networks.
            part.retain(|key, _| key != "networks");
            if container.joined().is_some() {
                part.take("hostname");
            } else {
                OF_THE_NETWORK.into_iter().for_each(|key| stated.graft(key, part.take(key)));
            }
            stated.add_part(role, part);
        }
        // The holder answers to the workload's own name.
        let name = self.last(Flag::Name).map(Term::value);
        stated.retain(|key, alias| {
            key != "networks.aliases" || Some(alias.value()) != name.as_deref()
        });
        // A deployment's replicas are compared one by one.
        for (name, copy) in &self.copies {
            stated.add_part(name, copy.clone().map(|_, word| word.unchecked()));
        }
        stated
    }

    /// For a container that runs beside the workload.
    pub fn statements_with_mounts(&self, loader: &mut Loader) -> Statements {
        let mut stated = self.own_statements(loader);
        self.mounts.iter().for_each(|mount| mount.state(&self.scope, &mut stated));
        stated
    }

    fn own_statements(&self, loader: &mut Loader) -> Statements {
        let mut stated = self.listed_in_files(loader);
        stated.overlay(self.stated.clone());
        if let Some(image) = &self.image {
            stated.set("image", Word::from(image).also(|name| Some(bare(name))));
        }
        if stated.get("command").is_empty() && !self.is_reported {
            self.arguments.iter().for_each(|word| stated.add("command", word));
        }
        if stated.get("networks").is_empty() {
            let names = self.all(Flag::Network).map(|name| self.scope.by_engine(name.into()));
            names.for_each(|name| stated.add("networks", name));
        }
        self.security_options().for_each(|option| stated.add("security_opt", option));
        if stated.take("healthcheck.disable").get("").iter().any(|word| word.value() == "true") {
            stated.set("healthcheck.test", "NONE");
        }
        for key in ["entrypoint", "healthcheck.test", "startup_healthcheck.test"] {
            stated
                .respell(key, |word| Some(word.map(as_words)).filter(|word| word.value() != "CMD"));
        }
        for key in ["ipc", "pid", "networks"] {
            stated.respell(key, |mode| [mode.also(of_another_container)]);
        }
        // A report names the container that is linked, and a file its service.
        for key in ["links", "external_links"] {
            let by_alias = |link: &str| Some(format!("a link as {}", link.split_once(':')?.1));
            stated
                .take(key)
                .get("")
                .iter()
                .for_each(|link| stated.add("links", link.clone().also(by_alias).optional()));
        }
        stated.respell("ports", |port| port.expand(published));
        stated.respell("ports", |port| [with_any_chosen(port)]);
        stated.respell("expose", |port| port.expand(exposed));
        stated.respell("extra_hosts", |host| [host.map(host_entry)]);
        stated.respell("devices", |device| [device.map(device_entry)]);
        stated
    }

    /// The engine reads these files as it starts the container. One that is not here holds nothing known.
    fn listed_in_files(&self, loader: &mut Loader) -> Statements {
        let mut stated = Statements::default();
        for (key, file) in &self.listing_files {
            let Ok(Some(text)) = loader.referred_text(file) else { continue };
            let mut note = |name: &str, value: Word| stated.set(&named(key, name), value);
            // Only Compose knows quotes there, and it refuses a file that it cannot read.
            if self.is_composed && *key == "environment" {
                Variables::default().read_each(&text, |name, value| note(name, value.into())).ok();
                continue;
            }
            let lines = text.content.lines().map(str::trim_start);
            let pairs = lines.filter_map(|line| line.split_once('='));
            let is_a_name = |name: &str| !name.contains(['#', '$', ' ']);
            pairs
                .filter(|(name, _)| is_a_name(name))
                .for_each(|(name, text)| note(name, text.into()));
        }
        stated
    }

    /// Those that no axis holds.
    fn security_options(&self) -> impl Iterator<Item = Word> {
        let with_equals = |option: &str| match option.contains('=') {
            true => option.to_string(),
            false => option.replacen(':', "=", 1),
        };
        let options = self.all(Flag::SecurityOpt).map(move |one| Word::from(one).map(with_equals));
        let is_own = |option: &Word| {
            !["seccomp", "no-new-privileges"].iter().any(|start| option.value().starts_with(start))
        };
        // Docker adds these for a container that is privileged, or shares a namespace with the host.
        let may_be_added = |option: &Word| {
            self.is_reported
                && ["label=disable", "systempaths=unconfined"].contains(&option.value())
        };
        options.filter(is_own).map(move |option| match may_be_added(&option) {
            true => option.given_by(Giver::Other),
            false => option,
        })
    }
}

/// A command without the forms that only say how it is split: Podman's JSON, and a health check's keyword.
fn as_words(command: &str) -> String {
    let listed = serde_json::from_str::<Vec<String>>(command).map(|words| words.join(" "));
    let command = listed.as_deref().unwrap_or(command);
    let rest = ["CMD-SHELL ", "CMD "].iter().find_map(|keyword| command.strip_prefix(keyword));
    match rest.unwrap_or(command) {
        "CMD-SHELL" => "CMD".into(),
        "none" => "NONE".into(),
        rest => rest.into(),
    }
}

/// A report knows another container by its id, and may not hold that container.
pub const SOME_CONTAINER: &str = "container:(not reported)";

fn of_another_container(mode: &str) -> Option<String> {
    let is_by_id = mode.len() == "container:".len() + 64;
    let is_named =
        ["container:", "service:"].iter().any(|kind| mode.starts_with(kind)) && !is_by_id;
    is_named.then(|| SOME_CONTAINER.into())
}

fn each_port(range: &str) -> Vec<String> {
    let ends = range
        .split_once('-')
        .and_then(|(first, last)| Some((first.parse::<u16>().ok()?, last.parse::<u16>().ok()?)));
    match ends.filter(|(first, last)| first <= last && last - first < LONGEST_PORT_RANGE) {
        Some((first, last)) => (first..=last).map(|port| port.to_string()).collect(),
        None => vec![range.into()],
    }
}

fn with_protocol(entry: &str) -> (&str, String) {
    match entry.split_once('/') {
        Some((ports, protocol)) if !protocol.eq_ignore_ascii_case("tcp") => {
            (ports, format!("/{}", protocol.to_lowercase()))
        }
        Some((ports, _)) => (ports, String::new()),
        None => (entry, String::new()),
    }
}

fn exposed(entry: &str) -> Vec<String> {
    let (ports, protocol) = with_protocol(entry);
    each_port(ports).into_iter().map(|port| port + &protocol).collect()
}

/// `[ADDRESS:][PUBLISHED:]PORT[/PROTOCOL]` for each port, without what is the default.
fn published(entry: &str) -> Vec<String> {
    let (ports, protocol) = with_protocol(entry);
    let mut parts = ports.rsplitn(3, ':');
    let mut next = || parts.next().unwrap_or_default();
    let (inside, outside, address) = (each_port(next()), next(), next().trim_matches(['[', ']']));
    let address = Some(address).filter(|one| !["", "0.0.0.0"].contains(one));
    let address = match address {
        Some(address) if address.contains(':') => format!("[{address}]:"),
        Some(address) => format!("{address}:"),
        None => String::new(),
    };
    let outsides = Some(each_port(outside)).filter(|ports| ports.len() == inside.len());
    let one = |(index, port): (usize, &String)| {
        let outside = outsides.as_ref().map_or(outside, |ports| &ports[index]);
        format!("{address}{outside}:{port}{protocol}").trim_start_matches(':').to_string()
    };
    inside.iter().enumerate().map(one).collect()
}

/// Where the engine is left to choose the host's port, Podman reports the one that it chose.
fn with_any_chosen(port: Word) -> Word {
    let entry = port.value().to_string();
    match entry.rsplit_once(':') {
        None => port.also_around("", &format!(":{entry}")),
        Some((address, inside)) if address.ends_with(':') => {
            port.also_around(address, &format!(":{inside}"))
        }
        Some(_) => port,
    }
}

fn host_entry(entry: &str) -> String {
    let (name, address) = entry.split_once(['=', ':']).unwrap_or((entry, ""));
    format!("{name}={}", address.trim_matches(['[', ']']))
}

/// `HOST[:INSIDE][:ACCESS]`, without what is the default.
fn device_entry(entry: &str) -> String {
    let mut parts: Vec<_> = entry.split(':').filter(|part| !["", "rwm"].contains(part)).collect();
    parts.dedup();
    parts.join(":")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_has_one_spelling() {
        for (written, ports) in [
            ("80", "80"),
            ("0.0.0.0:8080:80/tcp", "8080:80"),
            ("::80/tcp", "80"),
            ("[::1]:53:53/UDP", "[::1]:53:53/udp"),
            ("127.0.0.1::80", "127.0.0.1::80"),
            ("8080-8081:80-81", "8080:80 8081:81"),
            ("8080-8081:80", "8080-8081:80"),
        ] {
            assert_eq!(published(written).join(" "), ports);
        }
    }
}
