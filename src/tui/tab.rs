//! The workbench's views, in the order of their tabs.

use strum::IntoEnumIterator;

use crate::derive::ItemId;
use crate::posture::Axis;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum View {
    Axis(Axis),
    Overview,
    Coverage,
    Behavior,
}

impl View {
    pub const ALL: [Self; 7] = [
        Self::Axis(Axis::Seccomp),
        Self::Axis(Axis::Capabilities),
        Self::Axis(Axis::Egress),
        Self::Axis(Axis::Filesystem),
        Self::Overview,
        Self::Coverage,
        Self::Behavior,
    ];

    /// The order in which they are reviewed, which ends on the sign-off.
    pub fn in_turn() -> impl Iterator<Item = Self> {
        Axis::iter().map(Self::Axis).chain([Self::Behavior, Self::Coverage, Self::Overview])
    }

    pub fn of(id: &ItemId) -> Self {
        match id {
            ItemId::Unrecorded(_) => Self::Coverage,
            ItemId::Behavior(_) | ItemId::Alarm(_) => Self::Behavior,
            _ => id.axis().map_or(Self::Overview, Self::Axis),
        }
    }

    pub fn place(self) -> usize {
        match self {
            Self::Axis(axis) => axis as usize,
            Self::Overview => 4,
            Self::Coverage => 5,
            Self::Behavior => 6,
        }
    }

    /// The view so many places on, going round.
    pub fn after(self, places: usize) -> Self {
        Self::ALL[(self.place() + places) % Self::ALL.len()]
    }

    pub fn title(self) -> &'static str {
        ["Seccomp", "Capabilities", "Egress", "Filesystem", "Overview", "Coverage", "Behavior"]
            [self.place()]
    }
}
