//! A request's version, which says by whose rules its grants are derived.

/// An approval hashes the grants, so a better derivation takes a new edition.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Edition {
    /// `version: 1`, no version, or flags alone.
    First,
    #[default]
    Second,
}

impl Edition {
    /// None for a version from a newer release.
    pub fn of_version(version: u32) -> Option<Self> {
        match version {
            0 | 1 => Some(Self::First),
            2 => Some(Self::Second),
            _ => None,
        }
    }
}
