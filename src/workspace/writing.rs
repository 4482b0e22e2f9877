//! Writes files whole or not at all.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use crate::input::{Error, Result, take_the_place_of};

/// For files that the user named or keeps, so a link is followed.
pub fn write_all(files: &[(PathBuf, Option<String>)]) -> Result<()> {
    write_exactly(&Vec::from_iter(files.iter().map(|(path, text)| (real_path(path), text.clone()))))
}

/// Where `path` leads, if that is a file. A pipe or a device keeps the name that it was given.
pub fn real_path(path: &Path) -> PathBuf {
    path.canonicalize().ok().filter(|real| real.is_file()).unwrap_or_else(|| path.into())
}

/// A link among the folders of `name` would take a write or a removal out of `folder`.
pub fn refuse_linked_folders(folder: &Path, name: &str) -> Result<()> {
    let inner = Path::new(name).ancestors().skip(1).filter(|inner| !inner.as_os_str().is_empty());
    match inner.map(|inner| folder.join(inner)).find(|path| path.is_symlink()) {
        Some(link) => {
            let problem = "this is a link, and what lies behind it would be replaced";
            Err(Error::new(problem, "remove the link, or write elsewhere").in_file(link.display()))
        }
        None => Ok(()),
    }
}

/// Every file is written in full before any replaces its predecessor, so a full disk changes nothing.
/// A link to a file is itself replaced, and a file without text is removed.
pub fn write_exactly(files: &[(PathBuf, Option<String>)]) -> Result<()> {
    let mut staged = Vec::new();
    for (path, text) in files {
        let Some(text) = text else { continue };
        let failed = |error| Error::writing(path.display(), &error);
        // Renaming over a device or a pipe would replace it.
        if fs::metadata(path).is_ok_and(|metadata| !metadata.is_file()) {
            fs::write(path, text).map_err(failed)?;
        } else {
            staged.push((stage(path, text).map_err(failed)?, path));
        }
    }
    for (file, path) in staged {
        file.persist(path).map_err(|error| Error::writing(path.display(), &error.error))?;
    }
    for (path, _) in files.iter().filter(|(path, text)| text.is_none() && path.exists()) {
        fs::remove_file(path).map_err(|error| Error::writing(path.display(), &error))?;
    }
    Ok(())
}

fn stage(path: &Path, text: &str) -> std::io::Result<tempfile::NamedTempFile> {
    let folder =
        path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    // Made like any new file, so the umask decides who reads it.
    let mut options = File::options();
    options.write(true).create_new(true);
    #[cfg(unix)]
    if text.starts_with("#!") {
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o777);
    }
    let mut file = tempfile::Builder::new().make_in(folder, |temporary| options.open(temporary))?;
    if let Ok(old) = fs::symlink_metadata(path)
        && old.is_file()
        && !take_the_place_of(file.as_file(), &old)
    {
        // If the old owner cannot be kept, keep the mode and write anyway.
        // An export can always be made again.
        file.as_file().set_permissions(old.permissions())?;
    }
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    Ok(file)
}
