//! Paths that a service will need later in its life, though the recording never wrote them.

use std::collections::{BTreeMap, BTreeSet};

use super::placement::is_installed;
use super::{blank, symptom};
use crate::baseline::MountKind;
use crate::derive::{Grant, Inputs, Item, Note, NoteId};
use crate::evidence::{
    CheckedDirectory, Contents, Folder, Ownership, Sightings, is_named_for_code,
};
use crate::posture::{AbsPath, Axis};

const SHARED_BY_ALL: Ownership = Ownership { uid: 0, gid: 0, mode: 0o1777 };
const TEMPORARY_GIB: u32 = 1;
const OTHERS_MAY_WRITE: u32 = 0o022;

/// A volume without a name cannot be made read-only, so without a grant it would go, with what it holds.
pub fn add_unnamed_volumes(items: &mut BTreeMap<AbsPath, Item>, inputs: &Inputs<'_>) {
    // Only Compose hands such a volume from one container to the next.
    let is_compose = inputs.baseline.deployment.compose().is_some();
    for mount in &inputs.baseline.mounts {
        let is_unnamed =
            mount.kind == MountKind::Volume && mount.source.is_none() && !mount.readonly;
        let path = mount.target.through(inputs.directory_links);
        let origin = match inputs.image_volumes.contains(&mount.target) {
            true => format!("the image declares {path} as a VOLUME"),
            false if is_unnamed && is_compose => {
                format!("it has a volume without a name at {path}")
            }
            false => continue,
        };
        if items.keys().all(|known| !known.is_within(&path) && !path.is_within(known)) {
            let item = Item {
                reason: format!("{origin}; nothing was written there yet"),
                breaks: symptom("the volume that it has today is no longer mounted"),
                causes: BTreeSet::from(["image volume".into()]),
                ..assumed(&path, None, &Sightings::default())
            };
            items.insert(path, item);
        }
    }
}

pub fn add(items: &mut BTreeMap<AbsPath, Item>, inputs: &Inputs<'_>, notes: &mut Vec<Note>) {
    let life = &inputs.behavior.life;
    let tmp = AbsPath::root().join("/tmp").through(inputs.directory_links);
    // One that was granted as data fills with time, and must keep its volume.
    let made = own_folders(inputs).filter(|(path, folder)| {
        (is_made_for_it(path, folder) && !is_inside_a_mount(path, inputs))
            || inputs.volumes.contains(*path)
    });
    let mut foreseen =
        BTreeMap::from_iter(made.map(|(path, folder)| (path.clone(), made_for_it(path, folder))));
    if life.serves_clients() {
        let holds_code = |path: &AbsPath| {
            is_named_for_code(path)
                || life.folders.get(path).is_some_and(|it| it.holds == Contents::Code)
        };
        let checked = (life.checked_directories.iter())
            .filter(|(path, checked)| could_write(inputs, checked) && !holds_code(path))
            .map(|(path, checked)| (path.clone(), checked_directory(path, checked)));
        foreseen.extend(checked);
        foreseen.insert(tmp.clone(), temporary_files(&tmp, inputs));
    }
    foreseen.retain(|path, _| !path.ancestors().any(|above| items.contains_key(above)));
    let mut tell =
        |text: String| notes.push(Note::on(NoteId::PathNotProposed, Axis::Filesystem, text));
    let holders: BTreeSet<_> =
        items.keys().flat_map(AbsPath::ancestors).map(String::from).collect();
    for (path, item) in foreseen {
        let obstacle = match life.found_in_tmp.as_ref().filter(|_| path == tmp) {
            _ if !inputs.baseline.posture.filesystem.allows(&path) => {
                "the baseline forbids it".into()
            }
            _ if inputs.threat.forbids_writes.is_some() => "the threat context forbids it".into(),
            Some(file) => format!("an empty mount would hide {file}, which it uses"),
            None if holders.contains(path.as_str()) => "it would hide a granted path".into(),
            None => {
                items.insert(path, item);
                continue;
            }
        };
        tell(format!(
            "Later in its life it may write {path}. That is not proposed, as {obstacle}."
        ));
    }
}

/// The folders that its users may write today. On a host, another user's are another service's.
pub fn own_folders<'a>(inputs: &Inputs<'a>) -> impl Iterator<Item = (&'a AbsPath, &'a Folder)> {
    let (baseline, folders) = (inputs.baseline, &inputs.behavior.life.folders);
    let is_on_a_host = baseline.deployment.unit().is_some();
    folders.iter().filter(move |(path, folder)| {
        baseline.posture.filesystem.allows(path) && !(is_on_a_host && folder.is_another_users)
    })
}

/// Packages install code under /usr and settings under /etc, whoever owns the folder.
pub fn contents(path: &AbsPath, folder: &Folder) -> Contents {
    if is_named_for_code(path) || is_installed(path) { Contents::Code } else { folder.holds }
}

fn is_made_for_it(path: &AbsPath, folder: &Folder) -> bool {
    let Ownership { uid, gid, .. } = folder.ownership;
    contents(path, folder) == Contents::Nothing && (uid, gid) != (0, 0)
}

/// The mount may hide it, and a grant inside one leaves all of that mount writable.
fn is_inside_a_mount(path: &AbsPath, inputs: &Inputs<'_>) -> bool {
    let mut targets =
        inputs.baseline.mounts.iter().map(|it| it.target.through(inputs.directory_links));
    targets.any(|target| *path != target && path.is_within(&target))
}

fn made_for_it(path: &AbsPath, folder: &Folder) -> Item {
    let owner = match folder.ownership {
        Ownership { uid: 0, gid, .. } => format!("group {gid}"),
        Ownership { uid, .. } => format!("uid {uid}"),
    };
    let mut item = Item {
        reason: format!("the image has {path} for {owner}, and no recording wrote there yet"),
        breaks: symptom("a feature that no recording used fails, such as an upload or a backup"),
        doubt: Some(
            "a recording of the feature that uses it, or `recorder/collect` in production".into(),
        ),
        causes: BTreeSet::from(["made for it".into()]),
        ..assumed(path, Some(folder.ownership), &Sightings::default())
    };
    if let Grant::Path(grant) = &mut item.grant {
        grant.is_loaded_from = folder.holds == Contents::Code;
    }
    item
}

/// Whether the workload might be able to write the directory.
/// Its groups are unknown, so only a directory that clearly belongs to another user is ruled out.
fn could_write(inputs: &Inputs<'_>, checked: &CheckedDirectory) -> bool {
    let user = inputs.behavior.user.or(inputs.baseline.user.uid).filter(|uid| *uid != 0);
    let owned = user.zip(checked.ownership);
    owned.is_none_or(|(uid, owner)| owner.uid == uid || owner.mode & OTHERS_MAY_WRITE != 0)
}

fn temporary_files(path: &AbsPath, inputs: &Inputs<'_>) -> Item {
    let life = &inputs.behavior.life;
    let seen = if life.listened.count > 0 { &life.listened } else { &life.clients };
    let mut item = Item {
        reason: "it serves clients, and libraries put a large request in a temporary file".into(),
        breaks: symptom("large uploads and other rare work may fail"),
        causes: BTreeSet::from(["serves clients".into()]),
        ..assumed(path, Some(SHARED_BY_ALL), seen)
    };
    if let Grant::Path(grant) = &mut item.grant {
        grant.most_gib = Some(TEMPORARY_GIB);
    }
    item
}

fn checked_directory(path: &AbsPath, checked: &CheckedDirectory) -> Item {
    Item {
        reason: format!(
            "it checked {path}, which is empty in the listing, and wrote nothing there yet"
        ),
        breaks: symptom("a queue, cache or snapshot may be lost without a word"),
        causes: BTreeSet::from(["checked".into()]),
        ..assumed(path, checked.ownership, &checked.seen)
    }
}

fn assumed(path: &AbsPath, ownership: Option<Ownership>, seen: &Sightings) -> Item {
    let mut item = Item {
        avoid: "reject it, if the workload never writes there".into(),
        doubt: Some("a recording under load, with large requests and a peer that is down".into()),
        seen: seen.clone(),
        ..blank(path)
    };
    if let Grant::Path(grant) = &mut item.grant {
        grant.ownership = ownership;
    }
    item
}
