//! Brings a summary that earlier rules made up to date, as it is read.

use crate::evidence::Behavior;

/// The rules by which raw evidence was read. A summary cannot be read again by newer ones.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rules {
    First,
    Second,
}

impl Rules {
    pub const TODAY: Self = Self::Second;
}

/// The rule for an act that needs no capability.
pub const OWN_THREAD: &str = "signal-own-thread";

pub fn upgrade(behavior: &mut Behavior) {
    for acts in [&mut behavior.privileged_acts, &mut behavior.ambient_acts] {
        acts.retain(|act| act.rule != OWN_THREAD);
    }
    if behavior.activity.actors.is_empty() {
        behavior.add_nameless_acts();
    }
    // Stored advice to choose other rules would now change nothing. `Premises` gives today's advice.
    behavior.remarks.retain(|remark| !remark.text.contains("`version: 2`"));
    behavior.gaps.retain(|gap| !gap.remedy.contains("`version: 2`"));
}
