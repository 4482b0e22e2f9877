//! The names of files that a baseline refers to.

use std::path::Path;

use crate::input::NamedFile;

/// The file at `path`, as seen from the folder of `file`.
pub fn beside(file: &NamedFile, path: &str) -> NamedFile {
    let path = path.strip_prefix("./").unwrap_or(path);
    let join = |from: &Path| from.parent().unwrap_or(Path::new("")).join(path);
    NamedFile { name: join(Path::new(&file.name)).display().to_string(), path: join(&file.path) }
}

pub fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}
