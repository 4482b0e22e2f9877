//! What a request's edition makes of the evidence. Nothing else asks for the version.

use crate::input::Edition;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Policy {
    /// Rules from a later edition give a finding, and leave the items as they were.
    edition: Edition,
    /// Whether to propose calls for situations that no recording covers.
    pub has_margin: bool,
    /// Whether the allowlist holds every implied call, and those of newer runtimes.
    pub completes_calls: bool,
    /// Whether the derivation stops when every recorded run died.
    pub stops_on_dead_runs: bool,
    /// Whether to propose paths for situations that no recording covers.
    pub assumes_paths: bool,
    /// Whether exports add a guard or firewall rules where the engine has no allowlist.
    pub enforces_egress: bool,
    /// Whether what is unrecorded or unenforced is an item, and counts in the risk.
    pub judges_gaps: bool,
}

impl Policy {
    pub fn of(edition: Edition) -> Self {
        let is_second = edition >= Edition::Second;
        Self {
            edition,
            has_margin: is_second,
            completes_calls: is_second,
            stops_on_dead_runs: is_second,
            assumes_paths: is_second,
            enforces_egress: is_second,
            judges_gaps: is_second,
        }
    }

    /// Whether a rule that came with this edition may change items and grants.
    pub fn applies(self, since: Edition) -> bool {
        self.edition >= since
    }
}
