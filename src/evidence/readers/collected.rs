//! What `recorder/collect` read of one running workload: a word and a value on each line.
//! The script has left out what is not the workload's. It adds needs, and settles no axis.

use std::collections::BTreeSet;

use super::{Claims, Observed, Reader, Readers, Tool};
use crate::evidence::audit::Record;
use crate::evidence::ledger::Place;
use crate::evidence::{BlindSpot, SourceKind};
use crate::input::{Error, Result};
use crate::posture::{AbsPath, Axis};

pub const TOOL: Tool = Tool {
    id: "collected",
    name: "collected in production",
    claims: Claims::File(|head| is_collected(head.as_bytes())),
    records_capabilities: false,
    start: || Box::new(Facts { logs: Readers::of_log(), ..Facts::default() }),
};
pub const COLLECTED: SourceKind = SourceKind::Tool { id: TOOL.id, name: TOOL.name };

const HEADING: &str = "sandbox-harden collected";
const FORMAT: &str = "collected 1";
const AGAIN: &str = "run `sandbox-harden recorder` and its `collect` again";
const MOST_FILES: usize = 100_000;

/// What an engine puts into any container. A second spelling serves where no listing shows the links.
const ENGINES_OWN: [&str; 14] = [
    "/.dockerenv",
    "/dev",
    "/etc/hostname",
    "/etc/hosts",
    "/etc/mtab",
    "/etc/resolv.conf",
    "/proc",
    "/run/.containerenv",
    "/run/podman-init",
    "/run/secrets",
    "/sys",
    "/sbin/docker-init",
    "/usr/sbin/docker-init",
    "/run/notify",
];

/// A file's name in it could pass for a line of any other evidence, so the heading alone decides.
pub fn is_collected(head: &[u8]) -> bool {
    head.starts_with(HEADING.as_bytes())
}

#[derive(Default)]
struct Facts {
    /// For the lines of the guard and the kernel.
    logs: Readers,
    /// The replica's mount points, which the engine made.
    mounts: BTreeSet<AbsPath>,
    /// Those and the folders above them, which it makes if the image lacks them.
    engines_folders: BTreeSet<AbsPath>,
    /// It makes this too.
    working_directory: Option<AbsPath>,
    has_ended: bool,
}

impl Reader for Facts {
    fn read_line(&mut self, line: &str, place: Place<'_>, seen: &mut Observed<'_>) -> Result<()> {
        (seen.is_recording, seen.is_collected) = (true, true);
        if line.trim().is_empty() {
            return Ok(());
        }
        let (word, value) = line.split_once(' ').unwrap_or((line, ""));
        if word == "guard" || word == "kernel" {
            return self.logs.read_line(value.as_bytes(), place, seen);
        }
        self.read_fact(word, value, place, seen).ok_or_else(|| Error {
            line: Some(place.line as _),
            ..Error::new("this line is not as this release's `collect` writes it", AGAIN)
        })
    }

    fn finish(self: Box<Self>, seen: &mut Observed<'_>) -> Result<()> {
        if !self.has_ended {
            return Err(Error::new("the collected file is cut short", "copy or collect it again"));
        }
        self.logs.finish(seen).map(drop)
    }
}

impl Facts {
    fn read_fact(
        &mut self,
        word: &str,
        value: &str,
        place: Place<'_>,
        seen: &mut Observed<'_>,
    ) -> Option<()> {
        self.has_ended = word == "end";
        match word {
            "sandbox-harden" if value == FORMAT => {}
            "absent" | "end" => {}
            "script" => seen.sight().collector = Some(value.into()),
            "replica" => self.begin_replica(seen),
            "image" => drop(seen.sight().images.insert(value.into())),
            "mount" => self.add_mount(value, seen),
            "workdir" => self.working_directory = Some(seen.resolve(value)),
            "added" if self.working_directory.as_ref().is_some_and(|it| it.is_within(value)) => {}
            "added" | "changed" if self.is_the_engines(value) => {}
            "added" | "changed" => {
                match word {
                    "added" => seen.found_new(absolute(value)?, place),
                    _ => seen.found_changed(absolute(value)?, true, place),
                }
                let files = &mut seen.sight().layer_files;
                files.extend((files.len() < MOST_FILES).then(|| AbsPath::root().join(value)));
            }
            "wrote" => seen.found_changed(absolute(value)?, true, place),
            "owned" => seen.found_changed(absolute(value)?, false, place),
            "refused" => read_refusal(value, place, seen),
            "call" | "stray" => {
                let record = Record::parse(format!(" {value}").as_bytes())?;
                seen.logged_call(record, word == "call", place);
            }
            "unseen" => {
                let mount = seen.resolve(absolute(value)?);
                seen.sight().unseen_mounts.insert(mount);
            }
            "dropped" => seen.sight().has_dropped_records = true,
            "watched" => drop(seen.sight().watched.insert(value.parse().ok()?)),
            "silent" | "unread" => {
                let (axis, why) = value.split_once(' ')?;
                let (axis, is_unread) = (axis.parse().ok()?, word == "unread");
                seen.sight().blind_spots.insert(BlindSpot { axis, is_unread, why: why.into() });
            }
            _ => return None,
        }
        Some(())
    }

    fn begin_replica(&mut self, seen: &mut Observed<'_>) {
        seen.sight().has_replica = true;
        self.working_directory = None;
        self.mounts.clear();
        self.engines_folders.clear();
        let given = seen.given_files.iter().map(AbsPath::as_str);
        given.chain(ENGINES_OWN).for_each(|path| self.add_mount(path, seen));
    }

    /// An engine lists a change under its real path, and a mount as it was asked for.
    fn add_mount(&mut self, path: &str, seen: &mut Observed<'_>) {
        let usual = path.strip_prefix("/var").filter(|rest| rest.starts_with("/run/"));
        for point in [AbsPath::root().join(usual.unwrap_or(path)), seen.resolve(path)] {
            self.engines_folders.extend(point.ancestors().map(|above| point.join(above)));
            self.mounts.extend((!point.is_root()).then_some(point));
        }
    }

    /// Podman lists a folder as changed and hides the mount point that it made there.
    fn is_the_engines(&self, path: &str) -> bool {
        let path = AbsPath::root().join(path);
        self.engines_folders.contains(&path)
            || path.ancestors().any(|above| self.mounts.contains(above))
    }
}

fn absolute(path: &str) -> Option<&str> {
    path.starts_with('/').then_some(path)
}

/// A line of the workload's own log is never reason enough to open the root.
fn read_refusal(path: &str, place: Place<'_>, seen: &mut Observed<'_>) {
    let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
    if absolute(folder).is_some() && !seen.resolve(folder).is_root() {
        return seen.found_changed(path, false, place);
    }
    let to = if path.is_empty() { "a file whose full path it does not give" } else { path };
    let why = format!("its log says that it could not write {to}: grant that folder with `amend`");
    seen.sight().blind_spots.insert(BlindSpot { axis: Axis::Filesystem, is_unread: true, why });
}
