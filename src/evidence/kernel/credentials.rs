//! A task's ids and capabilities, and how the kernel changes them (capabilities(7)).

use crate::catalog::{Capability, CapabilitySet};

/// Membership of further groups is forgotten, which errs toward keeping a capability.
const MOST_GROUPS: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ids {
    pub real: u32,
    pub effective: u32,
    pub saved: u32,
    pub filesystem: u32,
}

impl Ids {
    pub fn all(id: u32) -> Self {
        Self { real: id, effective: id, saved: id, filesystem: id }
    }

    /// Whether it can take this id without privilege.
    pub fn includes(self, id: u32) -> bool {
        [self.real, self.effective, self.saved].contains(&id)
    }

    pub fn with_effective(self, id: u32) -> Self {
        Self { effective: id, filesystem: id, ..self }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Credentials {
    pub user: Ids,
    pub group: Ids,
    pub is_group_known: bool,
    groups: [u32; MOST_GROUPS],
    group_count: u8,
    /// The effective set, supposing that the sandbox took nothing away.
    pub held: CapabilitySet,
    pub ambient: CapabilitySet,
    /// What `capget` last told it.
    pub reported: Option<CapabilitySet>,
    pub no_new_privileges: bool,
    /// It has made a user namespace, where it holds every capability without a grant.
    pub has_own_users: bool,
    /// That namespace lies inside another that it made.
    pub has_nested_users: bool,
}

impl Credentials {
    pub fn new(uid: u32, gid: Option<u32>) -> Self {
        Self {
            user: Ids::all(uid),
            group: Ids::all(gid.unwrap_or(uid)),
            is_group_known: gid.is_some(),
            groups: [0; MOST_GROUPS],
            group_count: 0,
            held: if uid == 0 { CapabilitySet::ALL } else { CapabilitySet::NONE },
            ambient: CapabilitySet::NONE,
            reported: None,
            no_new_privileges: false,
            has_own_users: false,
            has_nested_users: false,
        }
    }

    pub fn enter_user_namespace(&mut self) {
        self.has_nested_users = std::mem::replace(&mut self.has_own_users, true);
    }

    /// Whether every id of `other` is this one's real id, as `ptrace` and `prlimit` demand.
    pub fn has_all_ids_of(&self, other: &Self) -> bool {
        let matches = |own: Ids, ids: Ids| [ids.real, ids.effective, ids.saved] == [own.real; 3];
        let are_groups_known = self.is_group_known || other.is_group_known;
        matches(self.user, other.user) && (!are_groups_known || matches(self.group, other.group))
    }

    pub fn holds(&self, capability: Capability) -> bool {
        self.held.contains(capability) && !self.has_own_users
    }

    pub fn is_in_group(&self, gid: u32) -> bool {
        gid == self.group.filesystem || self.groups[..self.group_count.into()].contains(&gid)
    }

    pub fn set_groups(&mut self, groups: impl Iterator<Item = u32>) {
        self.group_count = 0;
        for (slot, gid) in self.groups.iter_mut().zip(groups) {
            *slot = gid;
            self.group_count += 1;
        }
    }

    pub fn set_user(&mut self, user: Ids) {
        use Capability::{
            Chown, DacOverride, DacReadSearch, Fowner, Fsetid, LinuxImmutable, Mknod,
        };
        let old = std::mem::replace(&mut self.user, user);
        let over_files = CapabilitySet::from_iter([
            Chown,
            DacOverride,
            DacReadSearch,
            Fowner,
            Fsetid,
            LinuxImmutable,
            Mknod,
        ]);
        for (was, is, affected) in [
            (old.effective, user.effective, CapabilitySet::ALL),
            (old.filesystem, user.filesystem, over_files),
        ] {
            match (was == 0, is == 0) {
                (true, false) => self.held = self.held.without(affected),
                (false, true) => self.held = self.held.union(affected),
                _ => {}
            }
        }
    }

    pub fn exec(&mut self, from_file: CapabilitySet) {
        (self.user.saved, self.group.saved) = (self.user.effective, self.group.effective);
        self.reported = None;
        self.held = if self.user.effective == 0 {
            CapabilitySet::ALL
        } else {
            self.ambient.union(from_file)
        };
    }
}
