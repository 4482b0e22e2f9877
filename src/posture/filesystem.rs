//! Where a workload may write.

use std::collections::BTreeSet;

use super::AbsPath;

/// The deepest entry above a path decides, as the deepest mount does.
#[derive(Clone, Debug, PartialEq)]
pub struct Filesystem {
    /// Whether the root is read-only.
    pub readonly: bool,
    pub writable_paths: BTreeSet<AbsPath>,
    /// Read-only mounts; they matter inside a writable path or root.
    pub readonly_paths: BTreeSet<AbsPath>,
}

impl Filesystem {
    pub fn readonly_root() -> Self {
        Self { readonly: true, writable_paths: BTreeSet::new(), readonly_paths: BTreeSet::new() }
    }

    pub fn writable_root() -> Self {
        Self { readonly: false, ..Self::readonly_root() }
    }

    pub fn allows(&self, path: &AbsPath) -> bool {
        let decided = path.ancestors().find_map(|above| {
            if self.readonly_paths.contains(above) {
                Some(false)
            } else {
                self.writable_paths.contains(above).then_some(true)
            }
        });
        decided.unwrap_or(!self.readonly)
    }

    /// Whether everything writable here is writable in `other`.
    pub fn within(&self, other: &Self) -> bool {
        // Writability changes only at listed paths, so checking those of both sides and the root is enough.
        let entries = [self, other]
            .into_iter()
            .flat_map(|side| side.writable_paths.iter().chain(&side.readonly_paths));
        entries.chain([&AbsPath::root()]).all(|path| !self.allows(path) || other.allows(path))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::path;

    #[test]
    fn a_read_only_mount_inside_a_writable_one_counts() {
        let whole =
            Filesystem { writable_paths: [path("/data")].into(), ..Filesystem::readonly_root() };
        let holed = Filesystem { readonly_paths: [path("/data/keys")].into(), ..whole.clone() };
        assert!(holed.allows(&path("/data/x")) && !holed.allows(&path("/data/keys/x")));
        assert!(holed.within(&whole) && !whole.within(&holed));
        assert!(
            whole.within(&Filesystem::writable_root())
                && !Filesystem::writable_root().within(&whole)
        );
    }
}
