//! Writes files whole or not at all.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use crate::input::{Error, Result, take_the_place_of};

/// Every file is written in full before any replaces its predecessor, so a full disk changes nothing.
/// A file without text is one that an earlier bundle may have left.
pub fn write_all(files: &[(PathBuf, Option<String>)]) -> Result<()> {
    let mut staged = Vec::new();
    for (path, text) in files {
        let Some(text) = text else { continue };
        let failed = |error| Error::writing(path.display(), &error);
        // Renaming over a device or a pipe would replace it.
        if fs::metadata(path).is_ok_and(|metadata| !metadata.is_file()) {
            fs::write(path, text).map_err(failed)?;
        } else {
            let real_path = fs::canonicalize(path).unwrap_or_else(|_| path.clone());
            staged.push((stage(&real_path, text).map_err(failed)?, real_path));
        }
    }
    for (file, path) in staged {
        file.persist(&path).map_err(|error| Error::writing(path.display(), &error.error))?;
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
    let mut file =
        tempfile::Builder::new().make_in(folder, |temporary| fs::File::create_new(temporary))?;
    if let Ok(old) = fs::metadata(path)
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
