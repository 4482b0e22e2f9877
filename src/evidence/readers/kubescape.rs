//! Kubescape's ApplicationProfile, NetworkNeighborhood and ContainerProfile.
//!
//! Programs' arguments and environments, and the HTTP endpoints, may hold secrets and are never read.

use super::document::Document;
use super::observed::Check;
use super::{Claims, Observed, Reader, Tool};
use crate::evidence::gaps::EVERY_AXIS;
use crate::evidence::ledger::Place;
use crate::input::Result;
use crate::input::document::Node;
use crate::posture::{Axis, DNS_PORT, Host, Protocol};

pub const TOOL: Tool = Tool {
    id: "kubescape",
    name: "Kubescape profile",
    claims: Claims::File(|head| {
        head.contains("softwarecomposition.kubescape.io")
            || head.contains("kubescape.io/completion")
    }),
    records_capabilities: true,
    start: || Box::<Profiles>::default(),
};

const RESTART: &str =
    "Restart the workload, and save the profile once `kubescape.io/status` is `completed`.";

const STATE_PATHS: &str =
    "State where it writes under `needs.writable_paths`, or add a trace: RECORD.";
const PROCESS_SETTINGS: &str =
    "gid_map loginuid oom_adj oom_score_adj projid_map setgroups timens_offsets uid_map";

#[derive(Default)]
struct Profiles(Document);

impl Reader for Profiles {
    fn read_line(&mut self, line: &str, place: Place<'_>, _: &mut Observed<'_>) -> Result<()> {
        self.0.add_line(line, place)
    }

    fn finish(self: Box<Self>, seen: &mut Observed<'_>) -> Result<()> {
        for object in self.0.objects()? {
            let spec = field(&object, "spec");
            let (shows_acts, shows_traffic) = match object.get("kind").text()? {
                "ApplicationProfile" => (true, false),
                "NetworkNeighborhood" | "NetworkNeighbors" => (false, true),
                "ContainerProfile" => (true, true),
                // Kubescape's own storage writes no kind.
                "" => (true, has_field(&spec, "egress")),
                _ => continue,
            };
            let metadata = if object.has("metadata") { object.get("metadata") } else { object };
            for (name, container) in containers(&spec, &metadata)? {
                if !seen.picks(&name) {
                    continue;
                }
                note_progress(&metadata.get("annotations"), seen);
                if let [arch] = &field(&spec, "architectures").texts()?[..] {
                    arch.parse().into_iter().for_each(|arch| seen.architecture(arch));
                }
                if shows_acts {
                    self.add_acts(&container, seen)?;
                }
                if shows_traffic {
                    self.add_traffic(&container, seen)?;
                }
            }
        }
        Ok(())
    }
}

impl Profiles {
    fn add_acts(&self, container: &Node, seen: &mut Observed<'_>) -> Result<()> {
        let calls = field(container, "syscalls").items()?;
        for call in &calls {
            seen.call(call.text()?, false, self.0.place(call));
        }
        for capability in field(container, "capabilities").items()? {
            seen.capability(capability.text()?, Check::Asked, self.0.place(&capability));
        }
        for program in field(container, "execs").items()? {
            let path = field(&program, "path");
            seen.ran(path.text()?, self.0.place(&path));
        }
        let opens = field(container, "opens").items()?;
        for open in &opens {
            let (path, flags) = (field(open, "path"), field(open, "flags").texts()?);
            match flags.iter().any(|flag| Observed::is_writing_flag(flag)) {
                true => add_write(path.text()?, self.0.place(&path), seen),
                false => seen.read(path.text()?, self.0.place(&path)),
            }
        }
        // Each kind of event can be turned off, and every program makes calls and opens files.
        if !calls.is_empty() {
            seen.covers(Axis::Seccomp);
            seen.covers(Axis::Capabilities);
        }
        if !opens.is_empty() {
            seen.covers_opens();
        }
        if calls.iter().any(|call| call.as_text() == Some("creat")) {
            let what = "lists the call `creat`, whose files Kubescape does not record";
            seen.gap(what, STATE_PATHS, &[Axis::Filesystem]);
        }
        Ok(())
    }

    fn add_traffic(&self, container: &Node, seen: &mut Observed<'_>) -> Result<()> {
        for caller in field(container, "ingress").items()? {
            for (port, protocol) in ports(&caller)? {
                seen.served(port, protocol, self.0.place(&caller));
            }
        }
        for peer in field(container, "egress").items()? {
            let place = self.0.place(&peer);
            let hosts = hosts(&peer, place, seen)?;
            let ports = Some(ports(&peer)?).filter(|ports| !ports.is_empty());
            for (port, protocol) in ports.unwrap_or(vec![(0, None)]) {
                hosts.iter().for_each(|host| seen.contact(host.clone(), port, protocol, place));
                if hosts.is_empty() {
                    note_pods(&peer, port, place, seen)?;
                }
            }
        }
        seen.covers(Axis::Egress);
        Ok(())
    }
}

/// Kubescape's own storage writes its keys with capitals.
fn field(node: &Node, key: &str) -> Node {
    let entries = node.entries().unwrap_or_default();
    entries
        .into_iter()
        .find(|entry| entry.key.eq_ignore_ascii_case(key))
        .unwrap_or_else(|| node.get(key))
}

fn has_field(node: &Node, key: &str) -> bool {
    node.has(&field(node, key).key)
}

/// Each with its name. A ContainerProfile is its one container.
fn containers(spec: &Node, metadata: &Node) -> Result<Vec<(String, Node)>> {
    let mut found = Vec::new();
    for list in ["containers", "initContainers", "ephemeralContainers"] {
        for container in field(spec, list).items()? {
            found.push((field(&container, "name").text()?.to_string(), container));
        }
    }
    if ["syscalls", "opens", "egress"].iter().any(|key| has_field(spec, key)) {
        let name = metadata.get("labels").get("kubescape.io/workload-container-name");
        found.push((name.text()?.to_string(), spec.clone()));
    }
    Ok(found)
}

fn note_progress(annotations: &Node, seen: &mut Observed<'_>) {
    if annotations.get("kubescape.io/completion").as_text() == Some("partial") {
        seen.gap(
            "is a partial profile: Kubescape began to watch after the workload started",
            RESTART,
            EVERY_AXIS,
        );
    }
    match annotations.get("kubescape.io/status").as_text() {
        None | Some("completed") => {}
        Some("ready") => seen.gap("was saved while Kubescape was still learning", RESTART, &[]),
        Some(_) => seen.gap(
            "is a profile that Kubescape did not finish, or cut short",
            RESTART,
            EVERY_AXIS,
        ),
    }
}

/// `⋯` and `*` stand for names that varied, so the directory above them is the one written.
fn add_write(path: &str, place: Place<'_>, seen: &mut Observed<'_>) {
    let varies = |name: &&str| *name == "⋯" || *name == "*";
    let is_pid = |name: &&str| varies(name) || name.parse::<u32>().is_ok();
    let names: Vec<_> = path.split('/').collect();
    match &names[..] {
        // The runtime writes in a /proc that is mounted nowhere, whose paths start at the pid.
        ["", pid, file @ ..] if is_pid(pid) && is_set_by_a_runtime(file) => {
            let why = "these are left out, as they look like the runtime's writes in /proc";
            seen.note(Axis::Filesystem, path, why, place);
        }
        ["", "*"] | ["", "⋯" | "*", _, ..] => {
            let what =
                format!("has a write to {path}, whose first directory Kubescape did not keep");
            seen.gap(&what, STATE_PATHS, &[Axis::Filesystem]);
        }
        _ => {
            let end = names.iter().position(varies).map_or(names.len(), |first| first + 1);
            seen.wrote(&names[..end].join("/"), place);
        }
    }
}

/// For the names below /proc/PID.
fn is_set_by_a_runtime(names: &[&str]) -> bool {
    let within_task = if let ["task", _, rest @ ..] = names { rest } else { names };
    match within_task {
        ["attr", .., "current" | "exec" | "fscreate" | "keycreate" | "sockcreate"] => true,
        ["fd", number] => *number == "⋯" || number.parse::<u32>().is_ok(),
        [file] => PROCESS_SETTINGS.split(' ').any(|setting| setting == *file),
        _ => false,
    }
}

/// A peer's addresses, which take on its names later, or else those names.
fn hosts(peer: &Node, place: Place<'_>, seen: &mut Observed<'_>) -> Result<Vec<Host>> {
    let listed = |keys: [&str; 2]| -> Result<Vec<Host>> {
        let mut hosts = Vec::new();
        for key in keys {
            for node in
                field(peer, key).one_or_more()?.iter().filter(|node| node.as_text() != Some(""))
            {
                hosts.extend(
                    node.scalar("a host's name or address", |text| text.parse::<Host>().ok())?,
                );
            }
        }
        hosts.sort();
        hosts.dedup();
        Ok(hosts)
    };
    let (names, addresses) = (listed(["dnsNames", "dns"])?, listed(["ipAddresses", "ipAddress"])?);
    for address in addresses.iter().filter_map(Host::single_address) {
        names.iter().for_each(|name| seen.answer(&name.to_string(), address, place));
    }
    let is_by_address =
        !addresses.is_empty() && names.iter().all(|name| matches!(name, Host::Name(_)));
    Ok(if is_by_address { addresses } else { names })
}

fn ports(peer: &Node) -> Result<Vec<(u16, Option<Protocol>)>> {
    let port = |entry: &Node| {
        let protocol =
            field(entry, "protocol").scalar("TCP, UDP or SCTP", |text| text.parse().ok())?;
        Ok((field(entry, "port").number()?.unwrap_or(0), protocol.or(Some(Protocol::Tcp))))
    };
    field(peer, "ports").items()?.iter().map(port).collect()
}

/// A peer in the cluster is given by its labels, and a grant takes a name or an address.
fn note_pods(peer: &Node, port: u16, place: Place<'_>, seen: &mut Observed<'_>) -> Result<()> {
    let labels = field(&field(peer, "podSelector"), "matchLabels").entries()?;
    let labels: Vec<_> = labels
        .iter()
        .map(|label| format!("{}={}", label.key, label.as_text().unwrap_or_default()))
        .collect();
    let pods = format!("port {port} of the pods with {}", labels.join(","));
    if port == DNS_PORT {
        seen.note(
            Axis::Egress,
            &pods,
            "that is the cluster's DNS, which is granted with any host's name",
            place,
        );
    } else {
        let remedy = "State that Service's name and port under `needs.hosts`.";
        seen.gap(&format!("gives no name or address for {pods}"), remedy, &[Axis::Egress]);
    }
    Ok(())
}
