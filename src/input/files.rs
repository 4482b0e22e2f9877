//! Small helpers for files: paths between them, replacing one, and hashing.

use std::fs::{File, Metadata};
use std::path::{Component, Path, PathBuf};

use sha2::{Digest, Sha256};

/// By the text alone, as Compose and kustomize join paths.
pub fn relative_by_text(path: &Path, folder: &Path) -> PathBuf {
    pathdiff::diff_paths(normalized(path), normalized(folder)).unwrap_or_else(|| path.into())
}

/// Through links, since `..` starts from a linked folder's real place. A file that is itself a link
/// keeps its name, since Compose names a stack by its folder.
pub fn relative_through_links(path: &Path, folder: &Path) -> PathBuf {
    let real = |path: &Path| Path::new(".").join(path).canonicalize().unwrap_or(normalized(path));
    let path = match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => real(parent).join(name),
        _ => real(path),
    };
    pathdiff::diff_paths(&path, real(folder)).unwrap_or(path)
}

/// Absolute and without `..`.
pub fn normalized(path: &Path) -> PathBuf {
    let absolute = std::path::absolute(Path::new(".").join(path)).unwrap_or_else(|_| path.into());
    absolute.components().fold(PathBuf::new(), |mut so_far, component| {
        match component {
            Component::ParentDir => drop(so_far.pop()),
            _ => so_far.push(component),
        }
        so_far
    })
}

/// Gives `new` the old file's owner, group and mode. False if it cannot have them all, or if the old
/// file has a second name, which a rename would leave with the old text.
pub fn take_the_place_of(new: &File, old: &Metadata) -> bool {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};

        let has_its_owners =
            new.metadata().is_ok_and(|new| (new.uid(), new.gid()) == (old.uid(), old.gid()));
        if old.nlink() > 1
            || !(has_its_owners || fchown(new, Some(old.uid()), Some(old.gid())).is_ok())
        {
            return false;
        }
    }
    new.set_permissions(old.permissions()).is_ok()
}

pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex(&Sha256::digest(bytes))
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
