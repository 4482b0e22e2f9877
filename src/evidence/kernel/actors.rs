//! Says who made a call: the line of programs that led to the process, and whether it serves.

use std::net::SocketAddr;
use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::{FxHashMap, FxHashSet};

use super::descriptor_table::Opened;
use super::effects::Change;
use super::operation::Naming;
use super::socket::Transport;
use super::{Machine, Step, Task};
use crate::catalog::Syscall;
use crate::evidence::alarms::{self, Watch};
use crate::evidence::ledger::Place;
use crate::evidence::strace::value::Value;
use crate::evidence::summary::conceal;
use crate::evidence::tree::{Kind, Mark, NodeId, Origin, Tree, Zone};
use crate::evidence::writes::{is_code, lasting_directory};
use crate::evidence::{Act, Actor, Citation, Verb, program_name};

/// A longer line keeps its eldest and its youngest.
const LONGEST_LINE: usize = 6;
const MOST_LINES: usize = 2000;
const MOST_REMEMBERED: usize = 1 << 16;
const INTERPRETERS: [&str; 7] = ["python", "perl", "ruby", "php", "node", "lua", "awk"];

/// Each distinct line of descent, by number. The first is that of a process whose program is unknown.
pub struct Lines {
    programs: Vec<Vec<String>>,
    numbers: FxHashMap<Vec<String>, u32>,
    /// What `after` has answered, since a script starts the same few programs all day.
    starts: FxHashMap<(u32, String), u32>,
}

/// Spares an act that repeats from being put into words again.
pub type Noted = FxHashSet<(Who, Verb, Key, bool)>;

/// Paths that were not there, and that no alarm names. Each start of a program misses the same ones.
#[derive(Default)]
pub struct HarmlessMisses {
    paths: FxHashSet<Box<[u8]>>,
    bytes: usize,
}

impl HarmlessMisses {
    fn holds(&self, path: &[u8]) -> bool {
        self.paths.contains(path)
    }

    fn add(&mut self, path: &[u8]) {
        const MOST_BYTES: usize = 2 << 20;
        if self.bytes > MOST_BYTES {
            *self = Self::default();
        }
        self.bytes += path.len() + 2 * size_of::<Box<[u8]>>();
        self.paths.insert(path.into());
    }
}

/// The line, the user and whether it serves.
type Who = (u32, Option<u32>, bool);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Key {
    File(NodeId),
    Address(SocketAddr),
    Name(&'static str),
    /// The last of the actor's line.
    OwnProgram,
    /// Too rare to be worth remembering.
    None,
}

impl Default for Lines {
    fn default() -> Self {
        Self {
            programs: vec![Vec::new()],
            numbers: FxHashMap::default(),
            starts: FxHashMap::default(),
        }
    }
}

impl Lines {
    /// The line of a process that starts this program. None once there are too many.
    fn after(&mut self, parent: u32, program: &str) -> Option<u32> {
        let start = (parent, program.to_string());
        if let Some(line) = self.starts.get(&start) {
            return Some(*line);
        }
        let line = self.number_of(parent, conceal(program))?;
        if self.starts.len() < MOST_LINES {
            self.starts.insert(start, line);
        }
        Some(line)
    }

    fn number_of(&mut self, parent: u32, program: String) -> Option<u32> {
        let mut line = self.programs[parent as usize].clone();
        if line.last() == Some(&program) {
            return Some(parent);
        }
        line.push(program);
        if line.len() > LONGEST_LINE {
            line.remove(1);
        }
        if !self.numbers.contains_key(&line) && self.programs.len() < MOST_LINES {
            self.numbers.insert(line.clone(), self.programs.len() as u32);
            self.programs.push(line.clone());
        }
        self.numbers.get(&line).copied()
    }
}

impl Machine<'_> {
    fn who(&self, task: &Task) -> Who {
        let line = task.process.line.get();
        let user = self.run.is_first_user_known.then(|| task.credentials.get().user.effective);
        (line, user, task.process.is_servers_child.get() || self.run.servers.contains(&line))
    }

    /// `describe` gives the act's subject and its citation.
    fn note_act(
        &mut self,
        task: &Task,
        (verb, key, succeeded): (Verb, Key, bool),
        describe: impl FnOnce(&Tree) -> (String, Citation),
    ) {
        if self.ledger.behavior.activity.is_flooded(verb) {
            return;
        }
        let who @ (line, user, is_serving) = self.who(task);
        let noted = &mut self.ledger.noted_acts;
        if noted.len() >= MOST_REMEMBERED {
            noted.clear();
        }
        if !task.is_set_up.get() && (key == Key::None || noted.insert((who, verb, key, succeeded)))
        {
            let actor =
                Actor { programs: self.lines.programs[line as usize].clone(), user, is_serving };
            let (subject, citation) = describe(&self.image.tree);
            self.ledger.behavior.activity.note(
                actor,
                Act::new(verb, &subject),
                succeeded,
                citation,
            );
        }
    }

    pub fn note_caller(&mut self, task: &Task, call: Syscall, place: Place<'_>) {
        let describe = |_: &Tree| (call.name().into(), place.cite(Some(call), String::new()));
        self.note_act(task, (Verb::Calls, Key::Name(call.name()), true), describe);
    }
}

impl Step<'_, '_> {
    /// `describe` gives the act's subject, and the very file or address that the line names.
    pub(super) fn note_act(
        &mut self,
        verb: Verb,
        key: Key,
        describe: impl FnOnce(&Tree) -> (String, String),
    ) {
        let (call, place) = (self.call, self.place);
        let errno = call.errno().filter(|errno| *errno != "EINPROGRESS");
        self.machine.note_act(self.task, (verb, key, errno.is_none()), |tree| {
            let (subject, named) = describe(tree);
            // Only flags, so that no payload can get into a summary.
            let flags = (1..4).map(|index| call.argument(index)).filter(is_flags);
            let flags = flags.map(|flags| String::from_utf8_lossy(flags.0).into_owned());
            let words = [conceal(&named)].into_iter().chain(flags).chain(errno.map(String::from));
            (subject, place.cite(Some(call.syscall), Vec::from_iter(words).join(" ").trim().into()))
        });
    }

    /// Of an act that succeeded.
    pub(super) fn has_noted(&self, verb: Verb, key: Key) -> bool {
        self.machine.ledger.noted_acts.contains(&(self.machine.who(self.task), verb, key, true))
    }

    pub(super) fn note_named_act(
        &mut self,
        verb: Verb,
        key: Key,
        subject: impl FnOnce() -> String,
    ) {
        self.note_act(verb, key, |_| {
            let subject = subject();
            (subject.clone(), subject)
        });
    }

    pub(super) fn note_file_act(&mut self, verb: Verb, file: NodeId) {
        self.note_act(verb, Key::File(file), |tree| {
            (lasting_name(tree, file), tree.describe(file))
        });
    }

    pub(super) fn note_server(&mut self) {
        self.machine.run.servers.insert(self.task.process.line.get());
    }

    /// `named` is the file as the call names it, and `file` what that leads to.
    pub(super) fn note_start(
        &mut self,
        naming: Naming,
        named: Option<NodeId>,
        file: Option<NodeId>,
    ) {
        let mut arguments = self.argument(naming.next()).members().filter_map(|one| one.string());
        let (first, second) = (arguments.next(), arguments.next());
        let tree = &self.machine.image.tree;
        let given = self.argument(naming.next() - 1).string().unwrap_or_default();
        let on_disk =
            named.filter(|named| !matches!(tree.zone(*named), Zone::Proc | Zone::Devices));
        let mut program = match on_disk {
            Some(named) => lasting_name(tree, named),
            None if given.is_empty() || given.windows(4).any(|part| part == b"/fd/") => {
                IN_MEMORY.into()
            }
            None => String::from_utf8_lossy(&given).into_owned(),
        };
        // One program under many names is told which to be by its first argument, or else its second.
        let is_many = program_name(&program) == "busybox" || is_own_program(&given);
        let mut names = [first, second.clone()].into_iter().flatten().map(|word| applet(&word));
        let name = names.by_ref().take(1).flatten().find(|name| name != program_name(&program));
        let name = name.or_else(|| names.next()?.filter(|_| program_name(&program) == "busybox"));
        program.extend(name.filter(|_| is_many).map(|name| format!(" {name}")));

        let process = &self.task.process;
        let (parent, _, is_serving) = self.machine.who(self.task);
        let line = self.machine.lines.after(parent, &program);
        self.machine.ledger.behavior.activity.is_partial |= line.is_none();
        process.line.set(line.unwrap_or(parent));
        process.is_servers_child.set(is_serving);
        if line != Some(parent) {
            self.note_named_act(Verb::Starts, Key::OwnProgram, || program.clone());
        }
        if let Some(Opened::Socket(input)) = self.task.opened(0)
            && matches!(input.get().transport, Transport::Stream(_))
        {
            self.note_named_act(Verb::StartsOnSocket, Key::None, || program.clone());
        }
        if program == IN_MEMORY {
            self.note_named_act(Verb::RunsOwn, Key::None, || program.clone());
        }
        let interprets = alarms::is_shell(&program)
            || INTERPRETERS.iter().any(|name| program_name(&program).starts_with(name));
        let script = self.argument(naming.next()).members().nth(1).filter(|_| interprets);
        let script = script.and_then(|script| self.glance(script, true)).map(|script| script.node);
        [named, file, script].into_iter().flatten().for_each(|file| self.note_run(file));
    }

    /// A program or a library that is about to run.
    pub(super) fn note_run(&mut self, file: NodeId) {
        if is_written(&self.machine.image.tree, file) {
            self.note_file_act(Verb::RunsOwn, file);
        }
    }

    /// Also for an attempt that was refused, and for a file that gets a second name.
    pub(super) fn note_read(&mut self, file: NodeId) {
        let tree = &mut self.machine.image.tree;
        if !tree.is_marked(file, Mark::Rated) {
            let is_watched =
                alarms::watch(Verb::Reads, &watched_name(tree, file, self.pid)) != Watch::No;
            // Whose /proc folder it is depends on who asks.
            if tree.zone(file) != Zone::Proc {
                tree.mark(file, Mark::Rated);
            }
            if !is_watched {
                return;
            }
            tree.mark(file, Mark::Watched);
        }
        if tree.is_marked(file, Mark::Watched) && !is_written(tree, file) {
            let pid = self.pid;
            self.note_act(Verb::Reads, Key::File(file), |tree| {
                (watched_name(tree, file, pid), tree.describe(file))
            });
        }
    }

    /// A recording host seldom has the keys that production has, so a look in their place counts too.
    /// Libraries look for files such as `.netrc` by habit, so a name alone does not.
    pub(super) fn note_missing(&mut self, naming: Naming) {
        let path = self.argument(naming.next() - 1).string().unwrap_or_default();
        if path.starts_with(b"/proc/") || self.machine.harmless_misses.holds(&path) {
            return;
        }
        let name = String::from_utf8_lossy(&path);
        match alarms::watch(Verb::Reads, &name) {
            Watch::ByPlace => self.note_named_act(Verb::Reads, Key::None, || name.into_owned()),
            Watch::No | Watch::ByName => self.machine.harmless_misses.add(&path),
        }
    }

    pub(super) fn note_erasure(&mut self, file: NodeId) {
        let (_, _, is_serving) = self.machine.who(self.task);
        if is_serving
            && alarms::watch(Verb::Erases, &self.machine.image.tree.describe(file)) != Watch::No
        {
            self.note_file_act(Verb::Erases, file);
        }
    }

    /// An interpreter loads code by reading it.
    pub(super) fn note_load(&mut self, file: NodeId) {
        let tree = &self.machine.image.tree;
        if is_written(tree, file) && is_code(tree.name(file)) && tree.zone(file) != Zone::Cache {
            self.note_act(Verb::RunsOwn, Key::File(file), |tree| {
                (with_its_like(tree, file), tree.describe(file))
            });
        }
    }

    /// Also for an attempt that was refused.
    pub(super) fn note_change(&mut self, file: NodeId, change: Change) {
        let (tree, pid) = (&mut self.machine.image.tree, self.pid);
        if change == Change::Metadata
            || tree.is_marked(file, Mark::Unwatched)
            || tree.zone(file) == Zone::Cache
        {
            return;
        }
        let is_new = tree.inode(file).origin == Origin::Made;
        match alarms::watch(Verb::Changes, &watched_name(tree, file, pid)) {
            Watch::No
                if tree.is_marked(file, Mark::Run) && !tree.is_marked(file, Mark::Written) =>
            {
                self.note_file_act(Verb::Replaces, file);
            }
            Watch::No if tree.zone(file) == Zone::Proc => {}
            // A later run of this file is an act of its own.
            Watch::No => tree.mark(file, Mark::Unwatched),
            watch => self.note_act(Verb::Changes, Key::File(file), |tree| {
                let is_one_of_many = watch == Watch::ByName && is_new && is_code(tree.name(file));
                let name = if is_one_of_many {
                    with_its_like(tree, file)
                } else {
                    watched_name(tree, file, pid)
                };
                (name, tree.describe(file))
            }),
        }
    }

    /// The program itself, where the call names it as `/proc/self/exe`.
    pub(super) fn own_program(&self, naming: Naming) -> Option<NodeId> {
        let given = self.argument(naming.next() - 1).string()?;
        self.task.process.program.get().filter(|_| is_own_program(&given))
    }
}

const IN_MEMORY: &str = "(a file in memory)";

fn is_own_program(path: &[u8]) -> bool {
    matches!(path, b"/proc/self/exe" | b"/proc/thread-self/exe")
}

/// An argument may hold anything, so only a short, plain word counts as a name.
fn applet(argument: &[u8]) -> Option<String> {
    let name = str::from_utf8(argument).ok()?.rsplit('/').next()?;
    let is_plain =
        name.bytes().all(|byte| byte.is_ascii_lowercase() || b"0123456789-_".contains(&byte));
    let is_word = name.starts_with(|first: char| first.is_ascii_lowercase()) && name != "exe";
    (is_plain && is_word && name.len() <= 16).then(|| name.into())
}

fn is_flags(value: &Value<'_>) -> bool {
    let is_flag_byte = |byte: &u8| byte.is_ascii_uppercase() || b"_|".contains(byte);
    value.0.contains(&b'_')
        && value.0.len() < 100
        && value.0.iter().all(is_flag_byte)
        && !value.is("AT_FDCWD")
}

fn is_written(tree: &Tree, file: NodeId) -> bool {
    tree.is_marked(file, Mark::Written)
        && !tree.is_folded(file)
        && tree.inode(file).kind != Kind::Directory
}

/// With a star for each long number in what the workload made, which differs from run to run.
fn lasting_name(tree: &Tree, file: NodeId) -> String {
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| crate::input::fixed_regex("[0-9]{4,}"));
    let path = tree.describe(file);
    if is_written(tree, file) { NUMBER.replace_all(&path, "*").into_owned() } else { path }
}

/// `/var/www/*.php` for any such file that it made there, since an installer makes thousands.
fn with_its_like(tree: &Tree, file: NodeId) -> String {
    let name = String::from_utf8_lossy(tree.name(file));
    let folder = tree.describe(lasting_directory(tree, tree.parent(file)));
    format!("{}/*.{}", folder.trim_end_matches('/'), name.rsplit('.').next().unwrap_or_default())
}

/// With a process's own folder in /proc as `self`, and any other's as a star.
fn watched_name(tree: &Tree, file: NodeId, pid: u32) -> String {
    let path = lasting_name(tree, file);
    let Some(rest) = path.strip_prefix("/proc/") else { return path };
    let (process, rest) = rest.split_once('/').unwrap_or((rest, ""));
    match process.parse::<u32>() {
        Ok(number) if number != pid => format!("/proc/*/{rest}"),
        Err(_) if process != "thread-self" => path,
        _ => format!("/proc/self/{rest}"),
    }
}
