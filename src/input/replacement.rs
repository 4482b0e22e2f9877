//! What a new file must inherit before it is renamed over an old one.

use std::fs::{File, Metadata};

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
