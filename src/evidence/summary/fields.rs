//! The keys and names of the summary's format. Users commit these files: add to them, never rename.

use std::collections::BTreeMap;
use std::net::IpAddr;

use serde_json::{Value as Json, json};
use strum::IntoEnumIterator;

use super::Premises;
use super::codec::{Loader, Stored, Writer, names, record, texts, word};
use super::earlier::{OWN_THREAD, Rules};
use crate::catalog::socket_family::{family_name, family_number};
use crate::catalog::{Arch, Capability, Syscall};
use crate::evidence::rules::Rule;
use crate::evidence::{
    Act, Activity, Actor, Age, Behavior, CheckedDirectory, Citation, Code, CodeFile, Contact,
    Contents, Ending, Entry, Exit, Folder, Gap, Life, Optional, Ownership, PrivilegedAct, Remark,
    Sightings, Signal, SocketKind, Source, SourceKind, Unreadable, Verbatim, Writes, readers,
};
use crate::input::document::Node;
use crate::input::{Result, scrub};
use crate::posture::{AbsPath, Axis, Destination, Host};

texts!(AbsPath, Arch, Axis, Capability, Destination, Host, IpAddr, Signal, Syscall);

record!(Premises { rules: "versions", users: "users", directories: "working_directories" });

record!(Behavior {
    sources: "sources",
    arch: "architecture",
    user: "user",
    group: "group",
    settled: "settled",
    calls: "calls",
    padded_calls: "padded_calls",
    powerful_uses: "powerful_uses",
    sockets: "sockets",
    namespace_clones: "namespace_clones",
    personalities: "personalities",
    privileged_acts: "privileged_acts",
    ambient_acts: "ambient_acts",
    privilege_gains: "privilege_gains",
    egress: "egress",
    lookups: "lookups",
    search_domains: "search_domains",
    recorded_as: "recorded_as",
    unbounded_egress: "unbounded_egress",
    listeners: "listeners",
    writes: "writes",
    life: "life",
    activity: "activity",
    builds: "builds",
    gaps: "gaps",
    remarks: "remarks",
    directory_links: "directory_links",
    code: "code",
} without sight);

record!(PrivilegedAct {
    capability: "capability",
    rule: "rule",
    what: "what",
    avoid: "avoid",
    doubt: "doubt",
    seen: "result",
});

record!(Contact {
    addresses: "addresses",
    is_resolver: "resolver",
    behind: "behind",
    seen: "result"
});

record!(Writes {
    seen: "result",
    targets: "targets",
    entries: "entries",
    leaves_files: "leaves_files",
    shipped_file: "shipped_file",
    loaded_file: "loaded_file",
    spanning_move: "spanning_move",
    only_spans: "only_spans",
    copied_move: "copied_move",
    looks_optional: "optional",
    writers: "writers",
    ownership: "ownership",
});

record!(Life {
    programs: "programs",
    code_files: "code_files",
    has_unlisted_code: "unlisted_code",
    idle_programs: "idle_programs",
    signals_handled: "signals_handled",
    signals_received: "signals_received",
    threads_started: "threads_started",
    processes_started: "processes_started",
    listened: "listened",
    clients: "clients",
    socket_files: "socket_files",
    sockets_reached: "sockets_reached",
    reaches_abstract_sockets: "abstract_sockets",
    locked_files: "locked_files",
    loopback_ports: "loopback_ports",
    own_name_lookups: "own_name_lookups",
    endings: "endings",
    restarts: "restarts",
    reruns: "reruns",
    new_volumes: "new_volumes",
    folders: "folders",
    checked_directories: "checked_directories",
    found_in_tmp: "found_in_tmp",
});

record!(Ending {
    program: "program",
    has_start: "from_start",
    exit: "exit",
    stop_signal: "stop_signal",
    is_in_loader: "in_loader",
    citation: "place",
});

record!(CheckedDirectory { seen: "result", ownership: "ownership" });
record!(Folder { ownership: "ownership", holds: "holds", is_another_users: "another_user" });
record!(Gap { what: "what", remedy: "remedy", unsettles: "leaves_open" });

names!(Rules { First: "1", Second: "2" });
names!(Entry { InPlace: "in-place", Directory: "directory", Other: "other" });
names!(Contents { Nothing: "nothing", Files: "files", Code: "code" });
names!(Optional { PidFiles: "pid-files", Cache: "cache" });
names!(Unreadable {
    Missing: "missing",
    LacksLibrary: "lacks-library",
    Static: "static",
    Packed: "packed",
    Damaged: "damaged",
    Foreign: "foreign",
    TooLarge: "too-large",
});

/// One actor with its acts, or else the mark that some are missing.
#[derive(Default)]
struct ActivityRow {
    programs: Vec<String>,
    user: Option<u32>,
    is_serving: bool,
    acts: BTreeMap<Act, Sightings>,
    is_partial: bool,
}

record!(ActivityRow {
    programs: "programs",
    user: "user",
    is_serving: "serving",
    acts: "acts",
    is_partial: "partial",
});

impl Stored for Activity {
    fn store(&self, to: &mut Writer) -> Json {
        let rows = self.actors.clone().into_iter().map(|(actor, acts)| {
            let Actor { programs, user, is_serving } = actor;
            ActivityRow { programs, user, is_serving, acts, is_partial: false }
        });
        let mark = self.is_partial.then(|| ActivityRow { is_partial: true, ..Default::default() });
        Vec::from_iter(rows.chain(mark)).store(to)
    }

    fn load(node: &Node, from: &mut Loader) -> Result<Self> {
        let mut activity = Self::default();
        for ActivityRow { programs, user, is_serving, acts, is_partial } in Vec::load(node, from)? {
            let actor = Actor { programs, user, is_serving };
            acts.into_iter().for_each(|(act, seen)| activity.add(actor.clone(), act, seen));
            activity.is_partial |= is_partial;
        }
        Ok(activity)
    }

    fn is_blank(&self) -> bool {
        self.actors.is_empty() && !self.is_partial
    }
}

impl Stored for Act {
    fn store(&self, _: &mut Writer) -> Json {
        format!("{} {}", self.verb, self.subject).into()
    }

    fn load(node: &Node, _: &mut Loader) -> Result<Self> {
        word(node, |text| {
            let (verb, subject) = text.split_once(' ')?;
            Some(Self { verb: verb.parse().ok()?, subject: subject.into() })
        })
    }
}

impl Stored for Verbatim {
    fn store(&self, _: &mut Writer) -> Json {
        self.0.as_str().into()
    }

    fn load(node: &Node, _: &mut Loader) -> Result<Self> {
        Ok(Self(node.text()?.into()))
    }
}

const AGES: [(Age, &str); 2] = [(Age::Earlier, "-earlier"), (Age::Collected, "-collected")];

impl Stored for Sightings {
    fn store(&self, to: &mut Writer) -> Json {
        let Self { count, citations, succeeded, trusted, age } = self;
        to.cite(*count, citations);
        let result = if *succeeded { "ok" } else { "failed" };
        let doubt = if *trusted { "" } else { "-unsure" };
        let ending = AGES.iter().find(|(known, _)| known == age).map_or("", |(_, ending)| ending);
        format!("{result}{doubt}{ending}").into()
    }

    fn load(node: &Node, from: &mut Loader) -> Result<Self> {
        if node.is_null() {
            return Ok(Self::default());
        }
        let has = |ending: &str| node.as_text().is_some_and(|text| text.ends_with(ending));
        let (age, ending) = AGES.into_iter().find(|(_, ending)| has(ending)).unwrap_or_default();
        let (succeeded, trusted) = word(node, |text| match &text[..text.len() - ending.len()] {
            "ok" => Some((true, true)),
            "failed" => Some((false, true)),
            "ok-unsure" => Some((true, false)),
            "failed-unsure" => Some((false, false)),
            _ => None,
        })?;
        let (count, citations) = from.cited()?;
        Ok(Self { count, citations, succeeded, trusted, age })
    }

    fn is_blank(&self) -> bool {
        self.count == 0
    }
}

impl Stored for Citation {
    fn store(&self, to: &mut Writer) -> Json {
        to.cite(1, std::slice::from_ref(self));
        Json::Null
    }

    fn load(node: &Node, from: &mut Loader) -> Result<Self> {
        from.cited()?.1.pop().ok_or_else(|| node.expected("a citation"))
    }
}

impl Stored for Remark {
    fn store(&self, to: &mut Writer) -> Json {
        let Self { axis, text, citations } = self;
        if !citations.is_empty() {
            to.cite(citations.len() as u64, citations);
        }
        match axis {
            Some(axis) => json!({"axis": axis.store(to), "text": text.store(to)}),
            None => json!({"text": text.store(to)}),
        }
    }

    fn load(node: &Node, from: &mut Loader) -> Result<Self> {
        let (axis, text) =
            (Stored::load(&node.get("axis"), from)?, node.get("text").text()?.into());
        Ok(Self { axis, text, citations: from.cited()?.1 })
    }
}

/// The name of a capability's rule.
impl Stored for &'static str {
    fn store(&self, _: &mut Writer) -> Json {
        (*self).into()
    }

    fn load(node: &Node, _: &mut Loader) -> Result<Self> {
        word(node, |name| {
            Rule::iter()
                .map(Rule::name)
                .chain([readers::RULE, OWN_THREAD])
                .find(|known| *known == name)
        })
    }
}

impl Stored for Source {
    fn store(&self, _: &mut Writer) -> Json {
        let Self { name, kind, sha256, lines, unread_lines } = self;
        json!({"name": scrub(name), "kind": kind.id(), "sha256": sha256, "lines": lines, "unread": unread_lines})
    }

    fn load(node: &Node, from: &mut Loader) -> Result<Self> {
        let own = [SourceKind::Trace, SourceKind::Summary, SourceKind::Audit, SourceKind::Listing];
        let mut kinds = own.into_iter().chain(readers::kinds());
        Ok(Self {
            name: node.get("name").text()?.into(),
            kind: word(&node.get("kind"), |id| kinds.find(|kind| kind.id() == id))?,
            sha256: node.get("sha256").text()?.into(),
            lines: Stored::load(&node.get("lines"), from)?,
            unread_lines: Stored::load(&node.get("unread"), from)?,
        })
    }
}

impl Stored for SocketKind {
    fn store(&self, _: &mut Writer) -> Json {
        let Self { family, raw } = *self;
        let family = family_name(family).unwrap_or_else(|| family.to_string());
        if raw { format!("{family}-raw").into() } else { family.into() }
    }

    fn load(node: &Node, _: &mut Loader) -> Result<Self> {
        word(node, |text| {
            let family = text.trim_end_matches("-raw");
            Some(Self {
                family: family_number(family).or(family.parse().ok())?,
                raw: family != text,
            })
        })
    }
}

/// `UID:GID:MODE`, with the mode in octal.
impl Stored for Ownership {
    fn store(&self, _: &mut Writer) -> Json {
        let Self { uid, gid, mode } = self;
        format!("{uid}:{gid}:{mode:o}").into()
    }

    fn load(node: &Node, _: &mut Loader) -> Result<Self> {
        word(node, |text| {
            let [uid, gid, mode] = text.split(':').collect::<Vec<_>>().try_into().ok()?;
            let mode = u32::from_str_radix(mode, 8).ok()?;
            Some(Self { uid: uid.parse().ok()?, gid: gid.parse().ok()?, mode })
        })
    }
}

impl Stored for Exit {
    fn store(&self, to: &mut Writer) -> Json {
        match self {
            Self::Status(status) => (*status).into(),
            Self::Killed(signal) => signal.store(to),
            Self::Unseen => "unseen".into(),
        }
    }

    fn load(node: &Node, _: &mut Loader) -> Result<Self> {
        word(node, |text| match text {
            "unseen" => Some(Self::Unseen),
            _ => text.parse().map(Self::Status).ok().or(text.parse().map(Self::Killed).ok()),
        })
    }
}

impl Stored for Code {
    fn store(&self, to: &mut Writer) -> Json {
        let Self { files } = self;
        files.store(to)
    }

    fn load(node: &Node, from: &mut Loader) -> Result<Self> {
        Ok(Self { files: Stored::load(node, from)? })
    }

    fn is_blank(&self) -> bool {
        self.files.is_empty()
    }
}

impl Stored for CodeFile {
    fn store(&self, to: &mut Writer) -> Json {
        let Self { soname, functions } = self;
        let content = match functions {
            Ok(names) => {
                ("functions", names.iter().map(String::as_str).collect::<Vec<_>>().join(" ").into())
            }
            Err(reason) => ("unreadable", reason.store(to)),
        };
        soname
            .iter()
            .map(|soname| ("soname", Json::from(soname.as_str())))
            .chain([content])
            .collect()
    }

    fn load(node: &Node, from: &mut Loader) -> Result<Self> {
        let names = node.get("functions").text()?.split_whitespace().map(String::from).collect();
        let reason: Option<Unreadable> = Stored::load(&node.get("unreadable"), from)?;
        Ok(Self {
            soname: node.get("soname").optional_text()?,
            functions: reason.map_or(Ok(names), Err),
        })
    }
}
