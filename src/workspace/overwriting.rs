//! Which files an export may replace.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::{Workspace, write_all};
use crate::export::bundle::{Bundle, MANIFEST, Manifest};
use crate::input::{Error, Result};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Overwrite {
    #[default]
    EarlierExports,
    /// Any file except an input or a review file.
    Anything,
}

/// Each export of every release holds one of these.
const MARKS: [&str; 7] = [
    ", from sandbox-harden.",
    "runx.hardening.v1",
    "\"hardening_profile\":",
    "sandbox-harden.notes",
    "A seccomp profile holds calls only",
    "# Hardening profile: ",
    "# Applying the profile of ",
];

/// Writes the bundle of these workloads, and removes what an earlier one had and this one lacks.
pub fn write_bundle(
    folder: &Path,
    bundle: &Bundle,
    workspaces: &[&Workspace],
    overwrite: Overwrite,
) -> Result<()> {
    let earlier = Manifest::read(folder).ok().flatten();
    let is_listed = |name: &str| {
        earlier.as_ref().is_some_and(|earlier| name == MANIFEST || earlier.files.contains_key(name))
    };
    let mut files = Vec::new();
    for (name, text) in &bundle.files {
        let path = folder.join(name);
        let is_ours = is_listed(name) || overwrite == Overwrite::Anything;
        let permission = workspaces
            .iter()
            .try_for_each(|workspace| workspace.refuse_to_overwrite_an_input(&path));
        match permission.and_then(|()| refuse_to_replace(&path, text.as_deref(), is_ours)) {
            Ok(()) => files.push((path, text.clone())),
            // Nothing was to be written there, so the user's own file stays.
            Err(_) if text.is_none() => {}
            Err(error) => return Err(error),
        }
    }
    if let Some(earlier) = &earlier {
        let dropped =
            earlier.files.keys().filter(|name| bundle.files.iter().all(|(kept, _)| kept != *name));
        let is_untouched = |name: &&String| {
            head(&folder.join(name)).is_some_and(|text| earlier.vouches_for(name, &text))
        };
        files.extend(dropped.filter(is_untouched).map(|name| (folder.join(name), None)));
    }
    write_all(&files)
}

/// A review file is never replaced, and another file only if it is an earlier export or `is_allowed`.
pub fn refuse_to_replace(path: &Path, new: Option<&str>, is_allowed: bool) -> Result<()> {
    let Some(old) = head(path).filter(|old| !old.trim().is_empty()) else { return Ok(()) };
    let refuse = |problem, remedy| Err(Error::new(problem, remedy).in_file(path.display()));
    if path.to_string_lossy().ends_with(".review.yaml")
        || old.starts_with("# A sandbox-harden review")
    {
        return refuse("this is a review file, and holds verdicts", "export to another path");
    }
    // A header's comment may be wrapped in the middle of a mark.
    let unwrapped = old.replace("\r\n", "\n").replace("\n#   ", " ");
    if is_allowed || new == Some(&old) || MARKS.iter().any(|mark| unwrapped.contains(mark)) {
        return Ok(());
    }
    refuse(
        "this file is not an earlier export, and would be replaced",
        "export to another folder, or add --force",
    )
}

/// Whether a file that a baseline refers to must stay. An installed export is read with the baseline too,
/// and the next one replaces it.
pub fn is_users_own(path: &Path) -> bool {
    refuse_to_replace(path, None, false).is_err()
}

/// None unless it is a regular file.
fn head(path: &Path) -> Option<String> {
    let mut bytes = Vec::new();
    let file = path.is_file().then(|| File::open(path).ok())??;
    file.take(crate::input::MOST_FILE_BYTES).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}
