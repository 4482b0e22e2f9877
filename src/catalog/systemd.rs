//! systemd's groups of system calls.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use super::Syscall;

/// What ProtectHome= covers, and ProtectSystem=strict leaves to it.
pub const SYSTEMD_HOMES: [&str; 3] = ["/home", "/root", "/run/user"];

const TABLE: &str = include_str!("data/systemd_groups.tsv");

static GROUPS: LazyLock<BTreeMap<&str, Vec<Syscall>>> = LazyLock::new(|| {
    let listed = super::rows(TABLE).map(|[name, _]| (name, members(name).into_iter().collect()));
    listed.chain([("@known", Syscall::all().collect())]).collect()
});

fn members(name: &str) -> BTreeSet<Syscall> {
    match super::rows(TABLE).find(|[group, _]| *group == name) {
        Some([_, listed]) => listed.split(' ').flat_map(members).collect(),
        None => Syscall::named(name).into_iter().collect(),
    }
}

/// The calls of a systemd group, in name order. systemd adds the group `@default` to every allowlist.
pub fn systemd_group(name: &str) -> Option<&'static [Syscall]> {
    GROUPS.get(name).map(Vec::as_slice)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_member_is_a_call_or_a_group_and_groups_nest() {
        for name in crate::catalog::rows(TABLE).flat_map(|[_, listed]| listed.split(' ')) {
            assert!(!members(name).is_empty(), "{name}");
        }
        let holds =
            |group, call| systemd_group(group).unwrap().contains(&Syscall::named(call).unwrap());
        assert!(holds("@system-service", "execve") && !holds("@system-service", "mount"));
    }
}
