//! One path as seen from another.

use std::path::{Component, Path, PathBuf};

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
