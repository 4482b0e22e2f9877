//! Where an item stands in the review.

use strum::{Display, IntoStaticStr};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Status {
    Pending,
    /// Pending, and it was granted before it changed or ran out.
    Stale,
    /// The baseline or the threat context forbids it, and too few have a stance.
    Withheld,
    Disputed,
    Accepted,
    Relaxed,
    Rejected,
}

impl Status {
    pub fn is_open(self) -> bool {
        matches!(self, Self::Pending | Self::Stale | Self::Withheld | Self::Disputed)
    }

    /// Pending and stale items are granted too, since only a draft can have them.
    pub fn is_granted(self) -> bool {
        matches!(self, Self::Pending | Self::Stale | Self::Accepted | Self::Relaxed)
    }
}
