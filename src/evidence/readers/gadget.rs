//! Inspektor Gadget's JSON events: trace_open, trace_tcp, trace_dns, trace_capabilities and trace_exec.
//!
//! Image-based gadgets and the older built-in ones name some fields differently; both are read.

use std::net::IpAddr;

use serde_json::Value;

use super::observed::Check;
use super::{Claims, Observed, Reader, Tool};
use crate::evidence::blocks::MOST_LINE_BYTES;
use crate::evidence::gaps::EVERY_AXIS;
use crate::evidence::ledger::Place;
use crate::input::Result;
use crate::posture::{Axis, DNS_PORT, Host, Protocol};

pub const TOOL: Tool = Tool {
    id: "inspektor-gadget",
    name: "Inspektor Gadget events",
    claims: Claims::File(|head| {
        let has = |key: &str| head.contains(&format!("\"{key}\":"));
        let is_json = head.lines().any(|line| line.starts_with(['{', '[']));
        let is_enriched = has("containerName") && (has("runtime") || has("k8s"));
        is_json && (is_enriched || ["mntns_id", "mountnsid", "netnsid"].into_iter().any(has))
    }),
    records_capabilities: true,
    start: || Box::<Events>::default(),
};

/// `O_WRONLY`, `O_RDWR`, `O_CREAT` and `O_TRUNC`.
const WRITING_BITS: u64 = 0o1103;
/// On these the kernel asks for SYS_ADMIN or SYS_RESOURCE only to choose a limit.
const ACCOUNTING_CALLS: &str = "brk clone clone3 execve fork mmap mprotect mremap vfork";
const STOP_FIRST: &str = "Stop the gadget before you copy its file.";

#[derive(Default)]
struct Events {
    /// An event that is spread over lines, as `-o jsonpretty` writes it.
    unfinished: String,
    has_files: bool,
    has_connections: bool,
}

impl Reader for Events {
    fn read_line(&mut self, line: &str, place: Place<'_>, seen: &mut Observed<'_>) -> Result<()> {
        let text = match line {
            "{" | "[" if self.unfinished.is_empty() => {
                self.unfinished = line.into();
                return Ok(());
            }
            "}" | "]" => std::mem::take(&mut self.unfinished) + line,
            _ if (1..MOST_LINE_BYTES).contains(&self.unfinished.len()) => {
                self.unfinished.push_str(line);
                return Ok(());
            }
            _ => line.into(),
        };
        match serde_json::from_str(&text) {
            Ok(Value::Array(events)) => {
                events.iter().for_each(|event| self.add(Event(event), place, seen))
            }
            Ok(event @ Value::Object(_)) => self.add(Event(&event), place, seen),
            _ if text.is_empty() || note_losses(&text, seen) => {}
            _ => {
                seen.unread.note(place, false);
                if text.contains("\":") {
                    seen.gap("has an event that is cut short or damaged", STOP_FIRST, EVERY_AXIS);
                }
            }
        }
        Ok(())
    }

    fn finish(self: Box<Self>, seen: &mut Observed<'_>) -> Result<()> {
        if !self.unfinished.is_empty() {
            seen.gap("ends in the middle of an event", STOP_FIRST, EVERY_AXIS);
        }
        if self.has_files {
            let what = "shows only the files that were opened: trace_open misses `creat`, `mkdir`, \
                `rename`, `unlink` and, in some releases, `openat2`";
            let remedy = "State any other path that it writes under `needs.writable_paths` (`[]` \
                for none), or add a trace: RECORD.";
            seen.gap(what, remedy, &[Axis::Filesystem]);
        }
        if self.has_connections {
            seen.covers(Axis::Egress);
            let remedy = "State any UDP peer under `needs.hosts`, and add trace_dns for names.";
            seen.gap("shows TCP connections, and no other traffic", remedy, &[]);
        }
        let what = "does not say whether the gadget ran for the workload's whole life";
        seen.gap(what, "Start the gadget before the workload, and stop it after.", &[]);
        Ok(())
    }
}

impl Events {
    fn add(&mut self, event: Event<'_>, place: Place<'_>, seen: &mut Observed<'_>) {
        if note_losses(event.text("/message"), seen) {
            return;
        }
        let add = if event.has("/fname") || (event.has("/path") && event.has("/flags")) {
            Self::add_open
        } else if event.has("/qr") {
            Self::add_lookup
        } else if event.has("/cap") {
            Self::add_check
        } else if event.has("/args") {
            Self::add_program
        } else if event.has("/dst/addr")
            && matches!(event.text("/operation /type"), "connect" | "accept" | "close")
        {
            Self::add_connection
        } else {
            return seen.unread.note(place, false);
        };
        let container = event.text("/k8s/containerName /runtime/containerName /container");
        let program = event.text("/proc/comm /comm");
        let is_runtime = program.starts_with("runc:[") || matches!(program, "runc" | "crun");
        if !is_runtime && seen.picks(if container.is_empty() { "(host)" } else { container }) {
            add(self, event, place, seen);
        }
    }

    fn add_open(&mut self, event: Event<'_>, place: Place<'_>, seen: &mut Observed<'_>) {
        self.has_files = true;
        // The resolved path of a pipe or socket is not absolute.
        let resolved = Some(event.text("/fpath /fullPath")).filter(|path| path.starts_with('/'));
        let (path, flags) = (resolved.unwrap_or(event.text("/fname /path")), event.words("/flags"));
        let writes = event.number("/flags_raw /flagsRaw /flags") & WRITING_BITS != 0
            || flags.into_iter().any(Observed::is_writing_flag);
        match (event.has_failed(), writes) {
            (true, _) => {}
            (false, true) => seen.wrote(path, place),
            (false, false) => seen.read(path, place),
        }
    }

    fn add_connection(&mut self, event: Event<'_>, place: Place<'_>, seen: &mut Observed<'_>) {
        self.has_connections = true;
        let tcp = Some(Protocol::Tcp);
        match (event.text("/operation /type"), event.address("/dst/addr")) {
            ("accept", _) => seen.served(event.port("/src/port"), tcp, place),
            ("connect", peer @ Some(_)) if peer == event.address("/src/addr") => {}
            ("connect", Some(peer)) => {
                seen.contact(Host::address(peer), event.port("/dst/port"), tcp, place)
            }
            ("connect", None) => seen.unread.note(place, false),
            _ => {}
        }
    }

    fn add_lookup(&mut self, event: Event<'_>, place: Place<'_>, seen: &mut Observed<'_>) {
        for address in event.words("/addresses").iter().filter_map(|address| address.parse().ok()) {
            seen.answer(event.text("/name"), address, place);
        }
        // A question that came in, or an answer that went out, is that of a DNS server.
        let end = match (event.text("/qr"), event.text("/pkt_type /pktType")) {
            ("Q", "OUTGOING" | "") => "/dst/addr",
            ("R", "HOST" | "") => "/src/addr",
            ("", _) => return seen.unread.note(place, false),
            _ => return,
        };
        if let Some(resolver) = event.address("/nameserver/addr /nameserver").or(event.address(end))
        {
            let protocol = event.text("/dst/proto /protocol").parse().unwrap_or(Protocol::Udp);
            seen.contact(Host::address(resolver), DNS_PORT, Some(protocol), place);
        }
    }

    fn add_check(&mut self, event: Event<'_>, place: Place<'_>, seen: &mut Observed<'_>) {
        seen.covers(Axis::Capabilities);
        let (name, call) = (event.text("/cap /capName"), event.text("/syscall").to_lowercase());
        let is_accounting = (name.ends_with("SYS_ADMIN") || name.ends_with("SYS_RESOURCE"))
            && ACCOUNTING_CALLS.split(' ').any(|known| known == call.trim_start_matches("sys_"));
        let is_held = event.0["capable"] == true || event.text("/verdict") == "Allow";
        // Without `audit` the kernel was only asking, and goes on either way.
        if !is_accounting && (event.number("/audit") != 0 || event.0["audit"] == true) {
            seen.capability(name, if is_held { Check::Used } else { Check::Refused }, place);
        }
    }

    /// Only the program: its arguments may be secrets.
    fn add_program(&mut self, event: Event<'_>, place: Place<'_>, seen: &mut Observed<'_>) {
        if !event.has_failed() {
            // For a script, these are the script and its interpreter.
            seen.ran(event.text("/file"), place);
            seen.ran(event.text("/exepath"), place);
        }
    }
}

/// A lost event might have been the one that mattered. Returns whether the message tells of any.
fn note_losses(message: &str, seen: &mut Observed<'_>) -> bool {
    let has_lost =
        message.contains("lost ") && (message.contains(" samples") || message.contains(" events"));
    if has_lost {
        seen.gap(
            "says that events were lost",
            "Trace only the workload's container, and record again.",
            EVERY_AXIS,
        );
    }
    has_lost
}

/// Each method takes the JSON pointers under which one field may stand, with spaces between them.
#[derive(Clone, Copy)]
struct Event<'a>(&'a Value);

impl<'a> Event<'a> {
    fn values(self, pointers: &str) -> impl Iterator<Item = &'a Value> {
        pointers.split(' ').filter_map(move |pointer| self.0.pointer(pointer))
    }

    fn has(self, pointers: &str) -> bool {
        self.values(pointers).next().is_some()
    }

    /// Empty if there is none.
    fn text(self, pointers: &str) -> &'a str {
        self.values(pointers)
            .filter_map(Value::as_str)
            .find(|text| !text.is_empty())
            .unwrap_or_default()
    }

    /// From a list, or from text with commas or bars.
    fn words(self, pointers: &str) -> Vec<&'a str> {
        let listed =
            self.values(pointers).filter_map(Value::as_array).flatten().filter_map(Value::as_str);
        listed.chain(self.text(pointers).split([',', '|']).map(str::trim)).collect()
    }

    /// Zero if there is none.
    fn number(self, pointers: &str) -> u64 {
        let number = |value: &Value| value.as_f64().or_else(|| value.as_str()?.parse().ok());
        self.values(pointers).find_map(number).map_or(0, |number| number.abs() as u64)
    }

    fn port(self, pointers: &str) -> u16 {
        self.number(pointers).try_into().unwrap_or(0)
    }

    fn address(self, pointers: &str) -> Option<IpAddr> {
        self.text(pointers).parse().ok()
    }

    fn has_failed(self) -> bool {
        self.number("/error_raw /err") != 0 || !self.text("/error").is_empty()
    }
}
