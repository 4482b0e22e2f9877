//! What a reader may say that it saw. The rules that turn that into `Behavior` are here, once.

use std::collections::{BTreeMap, BTreeSet};
use std::net::{IpAddr, Ipv4Addr};

use super::Answers;
use crate::catalog::{Arch, Capability, Syscall};
use crate::evidence::audit::Record;
use crate::evidence::egress::destination;
use crate::evidence::gaps::{self, RECORD, gap};
use crate::evidence::ledger::{Place, bounded_entry};
use crate::evidence::tree::{Inode, Kind, Mark, NodeId, Origin, Tree, Zone};
use crate::evidence::unread::Unread;
use crate::evidence::writes::{Write, WriteLog, lasting_directory};
use crate::evidence::{
    Behavior, BlindSpot, Citation, Context, PrivilegedAct, Remark, Sight, Sightings, SocketKind,
    Verb, Writes,
};
use crate::input::{AuditFilter, Error, Result};
use crate::posture::{AbsPath, Axis, DNS_PORT, Host, Protocol};

const MOST_NAMED: usize = 16;
const MOST_GAPS: usize = 64;

pub struct Observed<'a> {
    pub name: &'a str,
    pub filter: &'a AuditFilter,
    pub unread: Unread,
    /// Whether the file is a recording, even an empty one.
    pub is_recording: bool,
    /// Whether the file is a log that holds SECCOMP records too.
    pub is_audit_log: bool,
    /// Whether `collect` wrote the file, which then holds only the workload's records.
    pub is_collected: bool,
    pub given_files: &'a [AbsPath],
    /// What the sources before this one show.
    earlier: &'a Behavior,
    tree: &'a mut Tree,
    answers: &'a mut Answers,
    behavior: Behavior,
    writes: WriteLog,
    /// Those that may not be the workload's, or that only its own output tells of.
    unsure_writes: WriteLog,
    /// Each with whether it is the workload's.
    containers: BTreeMap<String, bool>,
    /// By axis and explanation, the things to report and the first citation.
    notes: BTreeMap<(Axis, &'static str), Noted>,
}

type Noted = (BTreeSet<String>, Option<Citation>);

impl<'a> Observed<'a> {
    pub fn new(
        name: &'a str,
        context: &'a Context,
        earlier: &'a Behavior,
        tree: &'a mut Tree,
        answers: &'a mut Answers,
    ) -> Self {
        Self {
            name,
            filter: &context.audit,
            is_collected: false,
            given_files: &context.given_files,
            earlier,
            unsure_writes: WriteLog::default(),
            unread: Unread::default(),
            is_recording: false,
            is_audit_log: false,
            tree,
            answers,
            behavior: Behavior::default(),
            writes: WriteLog::default(),
            containers: BTreeMap::new(),
            notes: BTreeMap::new(),
        }
    }

    /// Whether a container's part of the file is the workload's. A part without a name is.
    pub fn picks(&mut self, container: &str) -> bool {
        let wanted = &self.filter.container;
        let is_picked = wanted.is_empty()
            || container.is_empty()
            || wanted.iter().any(|name| name == container);
        if self.containers.len() < MOST_NAMED || (is_picked && !wanted.is_empty()) {
            self.containers.insert(container.into(), is_picked);
        }
        self.is_recording = true;
        is_picked
    }

    /// The file settles this axis, unless a gap says otherwise.
    pub fn covers(&mut self, axis: Axis) {
        self.behavior.settled.insert(axis);
    }

    pub fn sight(&mut self) -> &mut Sight {
        &mut self.behavior.sight
    }

    /// `what` follows the file's name. `RECORD` in the remedy stands for the strace command.
    pub fn gap(&mut self, what: &str, remedy: &str, unsettles: &[Axis]) {
        let gap =
            gap(format!("{} {what}.", self.name), remedy.replace("RECORD", RECORD), unsettles);
        let gaps = &mut self.behavior.gaps;
        let is_told =
            gaps.len() >= MOST_GAPS && gaps.iter().any(|known| known.unsettles == gap.unsettles);
        if !is_told && !gaps.contains(&gap) {
            gaps.push(gap);
        }
    }

    /// Adds to the finding "FILE has THINGS: `why`."
    pub fn note(&mut self, axis: Axis, thing: &str, why: &'static str, place: Place<'_>) {
        let (things, first) = self.notes.entry((axis, why)).or_default();
        first.get_or_insert_with(|| place.cite(None, thing.into()));
        things.extend((things.len() <= MOST_NAMED).then(|| thing.to_string()));
    }

    pub fn remark(&mut self, text: String) {
        self.behavior.remarks.push(Remark { axis: None, text, citations: Vec::new() });
    }

    pub fn architecture(&mut self, arch: Arch) {
        self.behavior.arch = Some(arch);
    }

    pub fn finish(self) -> Result<Behavior> {
        self.check_the_choice()?;
        let mut behavior = self.behavior;
        behavior.settled = &behavior.settled & &gaps::settled(&behavior.gaps);
        self.unsure_writes.finish(self.tree, &mut behavior);
        behavior.writes.values_mut().for_each(|writes| writes.seen.trusted = false);
        self.writes.finish(self.tree, &mut behavior);
        self.tree.end_run();
        behavior.add_nameless_acts();
        behavior.remarks.extend(self.notes.into_iter().map(|((axis, why), (things, first))| {
            let more = (things.len() > MOST_NAMED).then(|| "and more".to_string());
            let things: Vec<_> = things.into_iter().take(MOST_NAMED).chain(more).collect();
            let text = format!("{} has {}: {why}.", self.name, things.join(", "));
            Remark { axis: Some(axis), text, citations: first.into_iter().collect() }
        }));
        behavior.remarks.extend(self.unread.remark(self.name));
        Ok(behavior)
    }

    /// Fails if `audit.container` matches no container, or if it is missing and the file holds several.
    fn check_the_choice(&self) -> Result<()> {
        let picked = self.containers.values().filter(|is_picked| **is_picked).count();
        let problem = match picked {
            0 if !self.containers.is_empty() => {
                "no container matches the request's `audit.container`"
            }
            2.. if self.filter.container.is_empty() => {
                "it holds the recordings of several containers"
            }
            _ => return Ok(()),
        };
        let names: Vec<_> = self.containers.keys().map(String::as_str).collect();
        let remedy = format!(
            "put `audit: {{container: NAME}}` in the request, with one of: {}",
            names.join(", ")
        );
        Err(Error::new(problem, remedy))
    }
}

const WRITING_FLAGS: [&str; 4] = ["O_WRONLY", "O_RDWR", "O_CREAT", "O_TRUNC"];

impl Observed<'_> {
    pub fn is_writing_flag(flag: &str) -> bool {
        WRITING_FLAGS.contains(&flag)
    }

    /// For a recorder that sees every `open`, and no other call on files.
    pub fn covers_opens(&mut self) {
        self.covers(Axis::Filesystem);
        let what =
            "shows the files that were opened, but no directory made and no file moved or removed";
        self.gap(
            what,
            "State such paths under `needs.writable_paths`, or add a trace: RECORD.",
            &[],
        );
    }

    pub fn ran(&mut self, path: &str, place: Place<'_>) {
        let Ok(program) = path.parse() else { return };
        let node = self.tree.locate(path.as_bytes());
        self.tree.mark(node, Mark::Run);
        self.behavior.life.has_unlisted_code = true;
        if let Some(seen) = bounded_entry(&mut self.behavior.life.programs, program) {
            seen.note(true, || place.cite(None, path.into()));
        }
    }

    pub fn read(&mut self, path: &str, place: Place<'_>) {
        if path.starts_with('/') {
            self.behavior
                .activity
                .note_if_watched(Verb::Reads, path, || place.cite(None, path.into()));
            let node = self.tree.locate(path.as_bytes());
            self.tree.mark(node, Mark::Read);
            if !self.tree.is_marked(node, Mark::Written) {
                self.tree.mark(node, Mark::Used);
            }
        }
    }

    /// The file was made, changed or removed.
    pub fn wrote(&mut self, path: &str, place: Place<'_>) {
        self.note_write(path, true, place);
    }

    fn note_write(&mut self, path: &str, is_sure: bool, place: Place<'_>) {
        if !path.starts_with('/') {
            let remedy =
                "State its directory under `needs.writable_paths`, or add a trace: RECORD.";
            return self.gap(
                "has a write to a file whose full path it does not give",
                remedy,
                &[Axis::Filesystem],
            );
        }
        let file = self.tree.locate(path.as_bytes());
        if is_sure && self.tree.zone(file) != Zone::Cache {
            self.behavior
                .activity
                .note_if_watched(Verb::Changes, path, || place.cite(None, path.into()));
        }
        if self.takes_a_grant(file) && !(self.is_collected && self.is_known_write(file)) {
            // No recorder says whether the file was still there at the end, or how it was made.
            [Mark::Written, Mark::Left, Mark::Relinked]
                .into_iter()
                .for_each(|mark| self.tree.mark(file, mark));
            let write = write_in(lasting_directory(self.tree, self.tree.parent(file)), file);
            let log = if is_sure { &mut self.writes } else { &mut self.unsure_writes };
            log.add(self.tree, &write, || place.cite(None, self.tree.describe(file)));
        }
    }

    /// A trace knows how a folder is written, and a list of changed files must not blur that.
    fn is_known_write(&self, file: NodeId) -> bool {
        let file = self.tree.path(file);
        let known = file.ancestors().filter_map(|above| self.earlier.writes.get(above));
        let stands = |writes: &&Writes| !writes.only_spans && writes.seen.trusted;
        known.filter(stands).flat_map(|writes| &writes.targets).any(|at| file.is_within(at))
    }

    /// A file that has changed since the start, or with a slash at its end a folder in which one has.
    pub fn found_changed(&mut self, path: &str, is_sure: bool, place: Place<'_>) {
        // No profile can spell a name that is not UTF-8.
        let path = match path.split_once(char::REPLACEMENT_CHARACTER) {
            Some((start, _)) => start.trim_end_matches(|letter| letter != '/'),
            None => path,
        };
        let any = if path.ends_with('/') { "*" } else { "" };
        self.note_write(&format!("{path}{any}"), is_sure, place);
    }

    /// A file or folder that was not there at the start.
    pub fn found_new(&mut self, path: &str, place: Place<'_>) {
        match path.contains(char::REPLACEMENT_CHARACTER) {
            true => self.found_changed(path, true, place),
            false => self.made_directory(path, place),
        }
    }

    /// With the symlinks followed that any evidence shows.
    pub fn resolve(&mut self, path: &str) -> AbsPath {
        let node = self.tree.glance(NodeId::ROOT, NodeId::ROOT, path.as_bytes(), true);
        self.tree.path(node)
    }

    pub fn made_directory(&mut self, path: &str, place: Place<'_>) {
        self.wrote(path, place);
        let node = self.tree.locate(path.as_bytes());
        if self.tree.inode(node).origin == Origin::Unknown {
            self.tree.set(
                node,
                Inode { origin: Origin::Made, kind: Kind::Directory, ..Inode::default() },
            );
        }
    }

    /// A rename or link works only within one mount.
    pub fn moved(&mut self, from: &str, to: &str, place: Place<'_>) {
        let [from, to] = [from, to].map(|path| self.tree.locate(path.as_bytes()));
        let tree = &*self.tree;
        let [start, end] = [from, to].map(|file| lasting_directory(tree, tree.parent(file)));
        let common = tree.ancestors(start).find(|above| tree.ancestors(end).any(|id| id == *above));
        if let Some(parent) =
            common.filter(|_| start != end && self.takes_a_grant(from) && self.takes_a_grant(to))
        {
            self.writes.add_move(tree, &write_in(parent, to), from, || {
                place.cite(None, tree.describe(to))
            });
        }
    }

    /// A recorder that resolves a link to a pipe, as a log's to stdout, may give `/` for it.
    fn takes_a_grant(&self, file: NodeId) -> bool {
        file != NodeId::ROOT
            && matches!(self.tree.zone(file), Zone::Ordinary | Zone::System)
            && self.tree.inode(file).kind != Kind::Special
    }
}

fn write_in(directory: NodeId, file: NodeId) -> Write {
    Write { directory, is_sure: true, target: directory, file, writer: None }
}

impl Observed<'_> {
    /// A DNS answer, which names the address in every file.
    pub fn answer(&mut self, name: &str, address: IpAddr, place: Place<'_>) {
        if let Some(name) = self.lookup(name, place) {
            self.answers.add(name, address);
        }
    }

    /// Gives the name, if it is one.
    pub fn lookup(&mut self, name: &str, place: Place<'_>) -> Option<Host> {
        let name: Host = name.parse().ok().filter(|host| matches!(host, Host::Name(_)))?;
        match bounded_entry(&mut self.behavior.lookups, name.clone()) {
            Some(seen) => seen.note(true, || place.cite(None, name.to_string())),
            None => {
                self.behavior.unbounded_egress =
                    Some("it looked up more names than are kept".into())
            }
        }
        Some(name)
    }

    /// Port 0 means that it is not known, which puts the contact in doubt.
    pub fn contact(&mut self, host: Host, port: u16, protocol: Option<Protocol>, place: Place<'_>) {
        let address = host.single_address();
        if port != DNS_PORT
            && address.is_some_and(|address| address.is_loopback() || address.is_unspecified())
        {
            return;
        }
        let peer = destination(host, port, protocol);
        if peer.check_is_bounded().is_err() {
            self.behavior.unbounded_egress = Some(format!("{} lets it reach any host", self.name));
            return;
        }
        let Some(contact) = bounded_entry(&mut self.behavior.egress, peer.clone()) else {
            self.behavior.unbounded_egress =
                Some("it contacted more destinations than are kept".into());
            return;
        };
        contact.addresses.extend(address);
        contact.is_resolver = port == DNS_PORT;
        contact.seen.note(true, || place.cite(None, peer.to_string()));
        contact.seen.trusted = peer.ports.is_some() || protocol == Some(Protocol::Icmp);
    }

    pub fn served(&mut self, port: u16, protocol: Option<Protocol>, place: Place<'_>) {
        let local = destination(Host::address(Ipv4Addr::UNSPECIFIED.into()), port, protocol);
        let citation = || place.cite(None, local.to_string());
        self.behavior.life.clients.note(true, citation);
        if let Some(seen) = bounded_entry(&mut self.behavior.listeners, local.clone()) {
            seen.note(true, citation);
        }
    }
}

/// The rule of a capability that a recorder saw the kernel check. Review files hold this name.
pub const RULE: &str = "recorded-check";

/// With these a runtime builds the container, and recorders attach before it has finished.
const SET_UP_CALLS: &str = "mount umount2 pivot_root setns unshare keyctl sethostname setdomainname \
    mount_setattr move_mount open_tree fsopen fsconfig fsmount bpf";
/// The kernel asks for these in passing, as on `mmap` and `fork`, and a runtime uses them to set up.
const NOISY_CAPABILITIES: [Capability; 6] = [
    Capability::SysAdmin,
    Capability::NetAdmin,
    Capability::SysResource,
    Capability::SysPtrace,
    Capability::SysModule,
    Capability::Setpcap,
];

/// What a recorder knows of a capability check.
#[derive(Clone, Copy, PartialEq)]
pub enum Check {
    /// The workload held the capability, and the kernel's answer decided the call.
    Used,
    /// Only that the kernel asked, of the workload or of its runtime.
    Asked,
    Refused,
}

impl Observed<'_> {
    /// `is_padding` if the recorder lists the call whether or not it saw it.
    pub fn call(&mut self, name: &str, is_padding: bool, place: Place<'_>) {
        let Some(call) = Syscall::named(name) else {
            let why = "this release knows no such calls, and the profile will deny them";
            return self.note(Axis::Seccomp, name, why, place);
        };
        if SET_UP_CALLS.split_whitespace().any(|known| known == name) {
            let why = "these are left out as the container runtime's own; if the workload makes one, \
                state it under `needs.syscalls`";
            return self.note(Axis::Seccomp, name, why, place);
        }
        let calls =
            if is_padding { &mut self.behavior.padded_calls } else { &mut self.behavior.calls };
        calls.entry(call).or_default().note(true, || place.cite(Some(call), String::new()));
        // Which programs and libraries made the calls is not known.
        self.behavior.life.has_unlisted_code = true;
    }

    /// `is_own` unless the process has ended, so that nothing tells whose it was.
    pub fn logged_call(&mut self, record: Record, is_own: bool, place: Place<'_>) {
        if record.is_from_runtime() {
            return;
        }
        let Some((call, arch)) = record.native_call() else {
            let why = "the kernel logged a 32-bit or unknown call, which no profile allows".into();
            self.sight().blind_spots.insert(BlindSpot {
                axis: Axis::Seccomp,
                is_unread: true,
                why,
            });
            return;
        };
        let Behavior { calls, sight, .. } = &mut self.behavior;
        let calls = if is_own { calls } else { &mut sight.stray_calls };
        calls.entry(call).or_default().note(true, || place.cite(Some(call), record.exe));
        self.behavior.arch = self.behavior.arch.or(is_own.then_some(arch));
    }

    pub fn socket(&mut self, kind: SocketKind, place: Place<'_>) {
        self.call("socket", false, place);
        let citation = || place.cite(Syscall::named("socket"), String::new());
        self.behavior.sockets.entry(kind).or_default().note(true, citation);
    }

    pub fn capability(&mut self, name: &str, check: Check, place: Place<'_>) {
        let capability = match name.parse() {
            // The kernel asks for it first, and takes DAC_OVERRIDE instead, which cannot reach host files.
            Ok(Capability::DacReadSearch) => Capability::DacOverride,
            Ok(capability) => capability,
            Err(_) => return self.unread.note(place, false),
        };
        let is_noisy = NOISY_CAPABILITIES.contains(&capability);
        let left_out = match check {
            Check::Refused => Some(
                "the workload did not hold these when the kernel asked, so they are not granted",
            ),
            Check::Asked if is_noisy => Some(
                "the kernel asks for these in passing and runtimes use them, so they are left out; \
                if the workload needs one, state it under `needs.capabilities`",
            ),
            _ => None,
        };
        if let Some(why) = left_out {
            return self.note(Axis::Capabilities, capability.name(), why, place);
        }
        // Nothing but binding a low port makes the kernel ask for that one.
        let is_proven =
            capability == Capability::NetBindService || (check == Check::Used && !is_noisy);
        let acts = &mut self.behavior.privileged_acts;
        let known = acts
            .iter()
            .position(|act| (act.capability, act.doubt.is_none()) == (capability, is_proven));
        let index = known.unwrap_or(acts.len());
        acts.extend(
            known.is_none().then(|| PrivilegedAct {
                capability,
                rule: RULE,
                what: format!("it did something for which the kernel checked {capability}"),
                avoid: "find the act in a trace, which names it".into(),
                doubt: (!is_proven)
                    .then(|| format!("a trace, as a check is no proof of a need: {RECORD}")),
                seen: Sightings::default(),
            }),
        );
        acts[index].seen.note(true, || place.cite(None, capability.to_string()));
    }
}
