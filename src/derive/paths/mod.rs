//! Filesystem: a read-only root, and the directories that were written or are stated.

pub mod foreseen;
pub mod mounted_files;
pub mod placement;

use std::collections::{BTreeMap, BTreeSet};

use self::placement::is_system;
use super::baseline_view::SHARED_MEMORY;
use super::phrases::{list, short_list};
use super::{
    Amendment, Basis, Change, Grant, Inputs, Item, ItemId, Note, NoteId, PathGrant, Storage,
    missing_evidence,
};
use crate::baseline::Baseline;
use crate::catalog::{Syscall, WorkloadClass};
use crate::evidence::{Contents, Optional, Sightings, Writes};
use crate::posture::{AbsPath, Axis};

/// A cause of a grant, so its spelling is frozen.
const SPANNING_MOVE: &str = "spanning move";

const BATCH_SCRATCH: &str = "/tmp/work";

/// By convention nothing in these outlives a restart.
const TEMPORARY: [&str; 6] = ["/tmp", "/var/tmp", "/run", "/var/run", "/var/lock", SHARED_MEMORY];

pub fn items(inputs: &Inputs<'_>, notes: &mut Vec<Note>) -> Vec<Item> {
    let mut items = BTreeMap::new();
    for (directory, writes) in &inputs.behavior.writes {
        for (path, targets) in split_at_mounts(directory, writes, inputs.baseline) {
            items.insert(path.clone(), observed(&path, targets, writes, path == *directory));
        }
    }
    if assumes_scratch(inputs) {
        let path = AbsPath::root().join(BATCH_SCRATCH);
        items.insert(path.clone(), assumed_scratch(&path));
    }
    for (id, reason) in inputs.documented {
        if let ItemId::Path(path) = id {
            // The trace's and the baseline's paths have their symlinks followed too.
            let path = path.through(&inputs.behavior.directory_links);
            let item = items.entry(path.clone()).or_insert_with(|| blank(&path));
            item.document(reason);
            let folder = inputs.behavior.life.folders.get(&path).filter(|_| item.seen.count == 0);
            // A stated need is for the whole directory, whatever the recording wrote in it.
            if let Grant::Path(grant) = &mut item.grant {
                (grant.entries, grant.holds_only_pid_files) = (None, false);
                grant.ownership = grant.ownership.or(folder.map(|folder| folder.ownership));
                grant.is_loaded_from |= folder.is_some_and(|it| it.holds == Contents::Code);
            }
        }
    }
    foreseen::add_unnamed_volumes(&mut items, inputs);
    foreseen::add(&mut items, inputs, notes);
    for amendment in inputs.amendments {
        if let Change::Narrow { path, to } = &amendment.change {
            narrow(&mut items, path, to, amendment, inputs, notes);
        }
    }
    placement::place(&mut items, inputs);
    if items.contains_key("/") {
        notes.push(Note::on(NoteId::WritableRoot, Axis::Filesystem, why_root_is_writable(inputs)));
    }
    notes.extend(unknown_volumes(inputs));
    notes.extend(copied_moves(inputs, &items));
    items.into_values().collect()
}

fn unknown_volumes(inputs: &Inputs<'_>) -> Option<Note> {
    let text = "The image's VOLUME paths are not known, so no export closes one, and a new mount may hide \
        what one holds. The recorder finds them; or state them as `runtime: {volumes: [PATH]}`, or `[]`.";
    let has_image = inputs.baseline.image.is_some() || inputs.baseline.platform().is_on_an_engine();
    (has_image && !inputs.knows_image_volumes())
        .then(|| Note::on(NoteId::UnknownVolumes, Axis::Filesystem, text))
}

fn why_root_is_writable(inputs: &Inputs<'_>) -> String {
    let root = inputs.behavior.writes.get("/").filter(|writes| writes.only_spans);
    match root.and_then(|writes| writes.spanning_move.as_ref()) {
        Some((from, to)) => format!(
            "The root is writable only because the workload moves or links {from} to {to}, which \
             works within one mount alone. Have it keep both in one directory."
        ),
        None => {
            "The workload writes directly under /, so the root cannot be read-only. Move those \
                 files into a directory."
                .into()
        }
    }
}

/// For each file that a program may have to copy, as it is renamed across the top of the tree.
fn copied_moves(inputs: &Inputs<'_>, items: &BTreeMap<AbsPath, Item>) -> Vec<Note> {
    let granted = inputs.behavior.writes.iter().filter(|(path, _)| items.contains_key(*path));
    let note = |(directory, writes): (&AbsPath, &Writes)| {
        let (from, to) =
            writes.copied_move.as_ref().filter(|(from, _)| !from.is_within(directory))?;
        Some(Note {
            citations: moves_to(to, &writes.seen).citations,
            ..Note::on(NoteId::MoveBetweenMounts, Axis::Filesystem, copying_caution(from, to))
        })
    };
    granted.filter_map(note).collect()
}

fn copying_caution(from: &AbsPath, to: &AbsPath) -> String {
    format!(
        "It renames {from} to {to}. These become two mounts, so that fails with EXDEV, and only a \
         program that then copies the file goes on. If this one does not, have it make the file \
         where it belongs."
    )
}

/// A baseline mount inside the directory decides for the writes under it, so they get an item of their own.
fn split_at_mounts(
    directory: &AbsPath,
    writes: &Writes,
    baseline: &Baseline,
) -> BTreeMap<AbsPath, BTreeSet<AbsPath>> {
    let floor = &baseline.posture.filesystem;
    let mut parts: BTreeMap<AbsPath, BTreeSet<AbsPath>> = BTreeMap::new();
    for target in &mounted_files::targets(directory, writes, baseline) {
        let mount = target
            .ancestors()
            .find_map(|above| floor.readonly_paths.get(above).or(floor.writable_paths.get(above)));
        let mount = mounted_files::is_mounted(target, baseline).then_some(target).or(mount);
        let owner = mount.filter(|mount| mount.is_within(directory)).unwrap_or(directory);
        parts.entry(owner.clone()).or_default().insert(target.clone());
    }
    if parts.is_empty() {
        parts.insert(directory.clone(), BTreeSet::new());
    }
    parts
}

fn assumes_scratch(inputs: &Inputs<'_>) -> bool {
    inputs.request.workload.class == Some(WorkloadClass::BatchJob)
        && !inputs.has_recording()
        && !missing_evidence::is_stated(inputs, Axis::Filesystem)
}

fn is_temporary(path: &AbsPath) -> bool {
    TEMPORARY.iter().any(|directory| path.is_within(directory))
}

fn blank(path: &AbsPath) -> Item {
    let grant = PathGrant {
        storage: if is_temporary(path) { Storage::Scratch } else { Storage::Data },
        ..PathGrant::default()
    };
    Item {
        avoid: "check the stated need against a trace".into(),
        ..Item::new(ItemId::Path(path.clone()), Grant::Path(grant), Basis::Assumed, "")
    }
}

fn assumed_scratch(path: &AbsPath) -> Item {
    Item {
        reason: "a batch job needs scratch space for what it processes".into(),
        avoid: "state `needs.writable_paths: []` if the job writes nothing".into(),
        breaks: "the job has nowhere to put temporary files".into(),
        doubt: Some("a trace, or the job's paths under `needs.writable_paths`".into()),
        causes: BTreeSet::from(["class".to_string()]),
        ..blank(path)
    }
}

fn observed(path: &AbsPath, targets: BTreeSet<AbsPath>, writes: &Writes, is_whole: bool) -> Item {
    let inside = |file: &Option<AbsPath>| file.clone().filter(|file| file.is_within(path));
    let (shipped, loaded) = (inside(&writes.shipped_file), inside(&writes.loaded_file));
    let seen = if is_whole { writes.seen.clone() } else { sightings_under(path, &writes.seen) };
    let written = written_under(path, &seen);
    let mut item = Item {
        basis: Basis::Observed,
        reason: format!("it writes {written}"),
        avoid: "configure the workload to write these elsewhere, such as to stdout or a directory \
            that is granted anyway"
            .into(),
        seen,
        ..blank(path)
    };
    if let Some((from, to)) = writes.spanning_move.as_ref().filter(|_| is_whole) {
        item.cautions.push(format!(
            "It moves or links {from} to {to}. That fails across two \
            mounts, so their common parent is granted."
        ));
        item.causes.insert(SPANNING_MOVE.into());
    }
    if let Some((from, to)) = &writes.copied_move
        && writes.spanning_move.is_none()
        && to.is_within(path)
        && !from.is_within(path)
    {
        item.cautions.push(copying_caution(from, to));
        item.causes.insert("copied move".into());
    }
    item.cautions.extend(shipped.as_ref().map(|file| {
        format!("It uses {file}, which was there before; an empty mount would hide it.")
    }));
    item.cautions.extend(loaded.as_ref().map(|file| format!("It loads {file} from here.")));
    item.cautions.extend(writes.looks_optional.map(|why| match why {
        Optional::PidFiles => "Looks optional: it holds only a pid file.".into(),
        Optional::Cache => "Looks optional: its name says that it is a cache.".into(),
    }));
    let keeps_contents = shipped.is_some() || (writes.leaves_files && !is_temporary(path));
    item.breaks = symptom(match writes.looks_optional {
        Some(_) => "the workload probably carries on",
        None if keeps_contents => "what it should keep is lost, or it stops",
        None => "whatever needs a working file fails",
    });
    item.grant = Grant::Path(PathGrant {
        storage: if keeps_contents { Storage::Data } else { Storage::Scratch },
        targets,
        writers: writes.writers.clone(),
        ownership: writes.ownership.filter(|_| is_whole),
        is_loaded_from: loaded.is_some(),
        entries: writes.entries.clone().filter(|_| is_whole),
        holds_only_pid_files: writes.looks_optional == Some(Optional::PidFiles),
        ..PathGrant::default()
    });
    if !item.seen.trusted && writes.seen.citations.iter().all(|cited| cited.call.is_none()) {
        item.reason = format!("its own log, or a file of its user, suggests that {}", item.reason);
        (item.basis, item.doubt) = (Basis::Assumed, Some("a trace of that write".into()));
    } else if is_system(path) {
        item.distrust_mixed_output();
    }
    item
}

fn symptom(outcome: &str) -> String {
    format!("writes there fail with EROFS (\"Read-only file system\"), and {outcome}")
}

/// "access.log and error.log in /var/log/nginx".
fn written_under(path: &AbsPath, seen: &Sightings) -> String {
    const MOST_NAMED: usize = 3;
    let inside =
        seen.citations.iter().filter_map(|citation| citation.subject.strip_prefix(path.as_str()));
    let names: BTreeSet<_> =
        inside.filter_map(|rest| rest.split('/').find(|name| !name.is_empty())).collect();
    let named =
        names.iter().copied().take(MOST_NAMED).chain((names.len() > MOST_NAMED).then_some("more"));
    if seen.citations.iter().all(|citation| citation.subject == path.as_str()) && seen.count > 0 {
        path.to_string()
    } else if names.is_empty() {
        format!("files in {path}")
    } else {
        format!("{} in {path}", list(named))
    }
}

fn sightings_under(path: &AbsPath, seen: &Sightings) -> Sightings {
    seen.only(|citation| citation.path().is_some_and(|file| file.is_within(path)))
}

/// The renames and links that end at `file`.
pub(super) fn moves_to(file: &AbsPath, seen: &Sightings) -> Sightings {
    let is_move =
        |call: Syscall| call.name().starts_with("rename") || call.name().starts_with("link");
    let mut moves = seen
        .only(|citation| citation.subject == file.as_str() && citation.call.is_some_and(is_move));
    moves.citations.dedup();
    Sightings { count: moves.citations.len() as u64, ..moves }
}

fn narrow(
    items: &mut BTreeMap<AbsPath, Item>,
    path: &AbsPath,
    to: &[AbsPath],
    amendment: &Amendment,
    inputs: &Inputs<'_>,
    notes: &mut Vec<Note>,
) {
    let Some(wide) = items.remove(path) else { return };
    let Grant::Path(grant) = &wide.grant else { return };
    let only_spans = inputs.behavior.writes.get(path).is_some_and(|writes| writes.only_spans);
    let left_out: Vec<_> =
        grant.left_out_by(to).filter(|target| !only_spans || *target != path).collect();
    let mut warnings = Vec::new();
    if !left_out.is_empty() {
        warnings.push(format!(
            "Narrowing {path} to {} leaves out writes to {}, which will fail.",
            list(to),
            short_list(&left_out)
        ));
    }
    if to.len() > 1 && wide.causes.contains(SPANNING_MOVE) {
        warnings.push(format!(
            "The workload moves files within {path}; a move between two of its \
            parts will fail with EXDEV."
        ));
    }
    for inner in to {
        let targets: BTreeSet<_> =
            grant.targets.iter().filter(|target| target.is_within(inner)).cloned().collect();
        let seen = sightings_under(inner, &wide.seen);
        let mut item = Item {
            id: ItemId::Path(inner.clone()),
            basis: Basis::Documented,
            doubt: None,
            reason: format!("narrowed from {path}: {}", amendment.attributed_reason()),
            seen,
            cautions: warnings.clone(),
            grant: Grant::Path(PathGrant {
                targets,
                ownership: None,
                entries: None,
                ..grant.clone()
            }),
            ..wide.clone()
        };
        // A later trace that writes outside the narrowed paths must come before a reviewer.
        item.causes.extend(left_out.iter().map(|target| format!("leaves out {target}")));
        items.entry(inner.clone()).or_insert(item);
    }
    notes.extend(
        warnings
            .into_iter()
            .map(|warning| Note::on(NoteId::NarrowedTooFar, Axis::Filesystem, warning)),
    );
}
