//! What an export needs to know of a systemd service.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::Origin;
use crate::posture::{AbsPath, Axis};

/// Drop-ins apply in the order of their names, and ours must come after override.conf.
pub const DROP_IN: &str = "zz-hardening.conf";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Service {
    /// Every `Exec…=` line in force, apart from the helpers of an exported drop-in.
    pub commands: Vec<UnitCommand>,
    /// Whether a prefix on `ExecStart=` starts the service as root, whatever `User=` says.
    pub skips_user: bool,
    pub pid_file: Option<AbsPath>,
    /// Whether its commands see other programs than the host's, even with a `+` prefix.
    pub has_own_root: bool,
    /// The targets of `BindPaths=`, which stay writable whatever `ReadWritePaths=` lists.
    pub bound_paths: BTreeSet<AbsPath>,
    /// Environment files and loader paths. Whoever writes one controls each of the unit's commands.
    pub steering_paths: BTreeSet<AbsPath>,
    /// Whether processes may live on after the unit has stopped.
    pub leaves_processes: bool,
    /// Whether systemd waits for its messages: `Type=notify`, or a watchdog.
    pub must_notify: bool,
    pub manages_its_cgroup: bool,
    /// Whether a setting of its own keeps it from writing the host's cgroups.
    pub protects_cgroups: bool,
    /// Whether the host's disks and other devices are out of its reach.
    pub hides_devices: bool,
    /// Whether a user's own manager runs it, which has no privileges.
    pub is_a_users: bool,
    /// Whether systemd removes its cgroup and makes another for a later command, as with `RemainAfterExit=`.
    pub changes_cgroup: bool,
    /// Without `.slice`.
    pub slice: Option<String>,
    /// Whether `SuccessExitStatus=` holds the signal by which the rules' loader fails the unit.
    pub forgives_the_loader: bool,
    /// For a template, the paths that its settings name by instance.
    pub instance_paths: Vec<InstancePath>,
    /// Set where an exported drop-in is installed, which the next one replaces: the paths that it names.
    pub earlier_export: Option<BTreeSet<AbsPath>>,
    /// The drop-ins that apply after an exported one, with the axes on which each has a say.
    pub later_drop_ins: BTreeMap<String, BTreeSet<Axis>>,
}

/// A path such as `/srv/%i.d/out`, around its specifier.
#[derive(Clone, Debug, PartialEq)]
pub struct InstancePath {
    pub before: String,
    /// `i`, or `I` for the name unescaped.
    pub specifier: char,
    pub after: String,
    pub is_writable: bool,
}

impl InstancePath {
    /// The instance to which `path` belongs, if it lies in such a folder or is such a file.
    pub fn instance_in<'a>(&self, path: &'a AbsPath) -> Option<&'a str> {
        let name = path.as_str().strip_prefix(&self.before)?.split('/').next()?;
        name.strip_suffix(self.after.split('/').next()?).filter(|instance| !instance.is_empty())
    }
}

impl Service {
    /// The instance that wrote these paths, as far as the template's own paths tell.
    pub fn instance_of<'a>(&self, paths: &[&'a AbsPath]) -> Option<&'a str> {
        let (writable, others): (Vec<_>, Vec<_>) =
            self.instance_paths.iter().partition(|form| form.is_writable);
        let mut forms = writable.into_iter().chain(others);
        forms.find_map(|form| paths.iter().find_map(|path| form.instance_in(path)))
    }

    /// `path` around the name of `instance`, if the template names it by that.
    pub fn per_instance(&self, path: &AbsPath, instance: &str) -> Option<InstancePath> {
        let form =
            self.instance_paths.iter().find(|form| form.instance_in(path) == Some(instance))?;
        let after = path.as_str()[form.before.len() + instance.len()..].into();
        Some(InstancePath { after, ..form.clone() })
    }

    /// The file names of the programs that only ever start as root, inside the sandbox.
    pub fn root_programs(&self) -> BTreeSet<String> {
        let names = |as_root: bool| -> BTreeSet<String> {
            let confined = self.commands.iter().filter(|command| command.is_confined);
            let programs = confined
                .filter(|one| one.skips_user() == as_root)
                .filter_map(|one| one.words.first());
            programs.filter_map(|program| program.rsplit('/').next()).map(String::from).collect()
        };
        &names(true) - &names(false)
    }
}

#[derive(Clone, PartialEq)]
pub struct UnitCommand {
    /// Such as `ExecStop`.
    pub key: &'static str,
    /// Those of `@-:+!` that stand before the program.
    pub prefixes: String,
    /// The rest, as written. It may hold secrets.
    pub line: String,
    pub words: Vec<String>,
    /// Whether the unit's limits apply to it.
    pub is_confined: bool,
    /// Whether an exported drop-in repeats this command to run it outside the sandbox.
    pub is_repeated: bool,
    pub origin: Origin,
}

/// Without its words, which may be secrets.
impl fmt::Debug for UnitCommand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={} at {}", self.key, self.prefixes, self.origin)
    }
}

/// Whom a command signals, when that is all that it does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signalled {
    /// The one that systemd names.
    MainProcess,
    /// The one that a file names, which the service may have written.
    PidFile,
}

impl UnitCommand {
    /// Whether it runs as root whatever `User=` says. `!!` acts only on kernels without ambient capabilities.
    pub fn skips_user(&self) -> bool {
        self.prefixes.contains('+') || self.prefixes.matches('!').count() == 1
    }

    pub fn signalled(&self) -> Option<Signalled> {
        let words: Vec<_> = self.words.iter().map(String::as_str).collect();
        let (program, arguments) = words.split_first().filter(|_| !self.prefixes.contains('@'))?;
        let folders = ["/usr/bin/", "/usr/sbin/", "/bin/", "/sbin/", ""];
        match (folders.iter().find_map(|folder| program.strip_prefix(folder))?, arguments) {
            ("kill", [options @ .., "$MAINPID" | "${MAINPID}"]) => {
                let names_a_signal = match options {
                    [] => true,
                    ["-s" | "--signal", signal] => is_signal(signal),
                    [option] => option.strip_prefix('-').is_some_and(is_signal),
                    _ => false,
                };
                names_a_signal.then_some(Signalled::MainProcess)
            }
            ("start-stop-daemon", options) => only_stops(options).then_some(Signalled::PidFile),
            _ => None,
        }
    }
}

/// `HUP`, `SIGUSR1`, `9`, or a schedule such as `TERM/30/KILL/5`.
fn is_signal(word: &str) -> bool {
    let is_part = |part: &str| {
        (1..=12).contains(&part.len()) && part.bytes().all(|b| b.is_ascii_alphanumeric())
    };
    word.split('/').all(is_part)
}

fn only_stops(options: &[&str]) -> bool {
    let mut words = options.iter().flat_map(|option| option.splitn(2, '='));
    let (mut stops, mut has_file) = (false, false);
    while let Some(word) = words.next() {
        match word {
            "--stop" | "-K" => stops = true,
            "--quiet" | "-q" | "--oknodo" | "-o" => {}
            "--retry" | "-R" | "--signal" | "-s" if words.next().is_some_and(is_signal) => {}
            "--pidfile" | "-p" | "--exec" | "-x" => {
                has_file |= word.contains('p');
                if !words.next().is_some_and(|path| path.starts_with('/')) {
                    return false;
                }
            }
            _ => return false,
        }
    }
    stops && has_file
}
