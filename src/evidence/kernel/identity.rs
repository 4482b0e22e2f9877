//! Calls that change or reveal a task's ids and capabilities.

use super::Step;
use super::credentials::Ids;
use super::task::edit;
use crate::catalog::{Capability, CapabilitySet};
use crate::evidence::rules::Rule;
use crate::evidence::strace::value::Value;

impl Step<'_, '_> {
    pub(super) fn identity(&mut self) {
        let (name, result) = (self.name(), self.call.result().and_then(Value::id));
        let first_member = |value: Value<'_>| value.members().next().and_then(Value::id);
        match name {
            "getuid" => self.observe_user(result, None),
            "geteuid" => self.observe_user(None, result),
            "getresuid" => {
                self.observe_user(first_member(self.argument(0)), first_member(self.argument(1)))
            }
            "getgid" | "getegid" => self.observe_group(result),
            "getgroups" | "setgroups" => self.groups(),
            "capget" => self.observe_capabilities(),
            "capset" => self.set_capabilities(),
            "prctl" => self.control(),
            _ => self.set_ids(&name["set".len()..name.len() - "uid".len()], name.ends_with("uid")),
        }
    }

    fn observe_user(&mut self, real: Option<u32>, effective: Option<u32>) {
        let Some(seen) = real.or(effective) else { return };
        if self.task.credentials.get().has_own_users || self.task.is_set_up.get() {
            return;
        }
        self.machine.learn_first_user(seen);
        self.machine.run.is_root_assumed &= real != Some(0);
        let mut credentials = self.task.credentials.get();
        let old = credentials.user;
        let new = effective
            .filter(|uid| *uid != old.effective)
            .map_or(old, |uid| Ids { saved: uid, ..old.with_effective(uid) });
        let new = Ids { real: real.unwrap_or(old.real), ..new };
        // If the trace's first uid query shows another user than the request states, the stated user wins.
        let run = &mut self.machine.run;
        let is_overruled = self.machine.context.stated.user.is_some()
            && *run.is_recorded_as_another.get_or_insert(
                new != old && !run.has_changed_ids && (real.is_some() || run.programs_run < 2),
            );
        if new == old || is_overruled {
            return;
        }
        credentials.set_user(new);
        self.task.credentials.set(credentials);
        // Without a traced call, only a setuid program can make the real and effective ids differ.
        if new.real != new.effective
            && let Some(program) = self.task.process.program.get()
        {
            self.note_gain(program);
        }
    }

    fn observe_group(&mut self, gid: Option<u32>) {
        let mut credentials = self.task.credentials.get();
        let is_open = !credentials.is_group_known || !self.machine.run.has_changed_ids;
        if let Some(gid) = gid.filter(|_| {
            is_open && self.machine.context.stated.group.is_none() && !credentials.has_own_users
        }) {
            (credentials.group, credentials.is_group_known) = (Ids::all(gid), true);
            self.task.credentials.set(credentials);
            if !self.machine.run.has_changed_ids && !self.task.is_set_up.get() {
                self.machine.ledger.behavior.group.get_or_insert(gid);
            }
        }
    }

    fn groups(&mut self) {
        let list = self.argument(1);
        if self.name() == "setgroups" {
            self.need_plainly(Rule::SetGroups, None);
        } else if !list.0.starts_with(b"[") {
            return;
        }
        if self.call.succeeded() {
            edit(&self.task.credentials, |credentials| {
                credentials.set_groups(list.members().filter_map(Value::id))
            });
        }
    }

    /// `form` is what stands between `set` and `uid` or `gid`.
    fn set_ids(&mut self, form: &str, is_user: bool) {
        let asked = [0, 1, 2].map(|index| self.argument(index).id());
        let Some(wanted) = asked.into_iter().flatten().next() else { return };
        self.settle_before_change(wanted, is_user);
        let mut credentials = self.task.credentials.get();
        let is_root = credentials.user.effective == 0;
        if !is_user && !credentials.is_group_known && !is_root {
            credentials.group = Ids::all(wanted);
        }
        let old = if is_user { credentials.user } else { credentials.group };
        let (new, is_free) = changed_ids(old, form, asked, is_root);
        // setfsuid reports no failure, so only a process that could have done it counts.
        let rule = if is_user { Rule::ChangeUser } else { Rule::ChangeGroup };
        if form == "fs"
            && !is_free
            && !rule.capability().is_some_and(|needed| credentials.holds(needed))
        {
            return;
        }
        if !is_free {
            let id = asked.into_iter().flatten().find(|id| !old.includes(*id)).unwrap_or(wanted);
            let kind = if is_user { "uid" } else { "gid" };
            self.need(rule, None, |_| (format!("{kind} {id}"), format!("changed to {kind} {id}")));
        }
        if self.call.succeeded() {
            if is_user {
                credentials.set_user(new);
            } else {
                (credentials.group, credentials.is_group_known) = (new, true);
            }
            self.task.credentials.set(credentials);
            self.machine.run.has_changed_ids |= new != old;
            if (new.effective, new.filesystem) != (old.effective, old.filesystem) {
                self.task.process.is_undumpable.set(true);
            }
        }
    }

    /// Decides a still unknown first user before an id change.
    /// It is root, unless the call only sets the id that the baseline already gives it.
    fn settle_before_change(&mut self, wanted: u32, is_user: bool) {
        let deployed = &self.machine.context.deployed;
        let own = if is_user { deployed.user } else { deployed.group.or(deployed.user) };
        if !self.call.succeeded() {
            return;
        }
        if deployed.user.is_none() || own == Some(wanted) {
            self.machine.assume_first_user();
        } else {
            self.machine.settle_first_user(0);
        }
    }

    fn observe_capabilities(&mut self) {
        let permitted = self.argument(1).field("permitted");
        if self.call.succeeded() && !permitted.0.is_empty() {
            edit(&self.task.credentials, |credentials| {
                credentials.reported = Some(capability_set(permitted))
            });
        }
    }

    /// `capset` fails if it names a capability that the process lacks.
    fn set_capabilities(&mut self) {
        let sets = self.argument(1);
        if !self.call.succeeded() || sets.is_pointer() {
            return;
        }
        let kept = capability_set(sets.field("permitted"));
        let reported = self.task.credentials.get().reported;
        // A program that keeps most of what `capget` reported would work with any set, so that shows no need.
        if reported.is_none_or(|reported| kept.len() * 2 <= reported.len()) {
            let doubt =
                reported.map(|_| "a run without it: the program may ask only for what it has");
            kept.iter().for_each(|capability| self.keep(capability, doubt));
        }
        edit(&self.task.credentials, |credentials| {
            credentials.held = capability_set(sets.field("effective"))
        });
    }

    fn keep(&mut self, capability: Capability, doubt: super::Doubt) {
        self.need_capability(capability, Rule::KeepCapability, doubt, |_| {
            (capability.to_string(), format!("asked to keep {capability}, which fails without it"))
        });
    }

    fn control(&mut self) {
        let (option, succeeded) = (self.argument(0), self.call.succeeded());
        if option.is_any(&["PR_CAPBSET_DROP", "PR_SET_SECUREBITS"]) {
            self.need_plainly(Rule::ChangeCapabilityBounds, None);
        } else if option.is_any(&["PR_SET_MM", "PR_SET_IO_FLUSHER"]) {
            self.need_plainly(Rule::ExceedQuota, None);
        } else if option.is("PR_SET_DUMPABLE") && succeeded {
            self.task.process.is_undumpable.set(self.argument(1).is("SUID_DUMP_DISABLE"));
        } else if option.is("PR_SET_NO_NEW_PRIVS") && succeeded {
            edit(&self.task.credentials, |credentials| credentials.no_new_privileges = true);
        } else if option.is("PR_CAP_AMBIENT")
            && self.argument(1).is("PR_CAP_AMBIENT_RAISE")
            && succeeded
        {
            for capability in named_capability(self.argument(2)).iter() {
                self.keep(capability, None);
                edit(&self.task.credentials, |credentials| credentials.ambient.insert(capability));
            }
        }
    }
}

/// The ids after a `set*id` call, and whether any process could have made it.
fn changed_ids(old: Ids, form: &str, asked: [Option<u32>; 3], is_root: bool) -> (Ids, bool) {
    let (real, effective) = (asked[0].unwrap_or(old.real), asked[1].unwrap_or(old.effective));
    match form {
        "" => {
            let is_free = real == old.real || real == old.saved;
            (if is_root || !is_free { Ids::all(real) } else { old.with_effective(real) }, is_free)
        }
        "re" => {
            let moves_saved = asked[0].is_some() || asked[1].is_some_and(|id| id != old.real);
            let saved = if moves_saved { effective } else { old.saved };
            let is_free = (real == old.real || real == old.effective) && old.includes(effective);
            (Ids { real, saved, ..old.with_effective(effective) }, is_free)
        }
        "res" => {
            let saved = asked[2].unwrap_or(old.saved);
            let is_free = [real, effective, saved].into_iter().all(|id| old.includes(id));
            (Ids { real, saved, ..old.with_effective(effective) }, is_free)
        }
        _ => (Ids { filesystem: real, ..old }, old.includes(real) || real == old.filesystem),
    }
}

/// `1<<CAP_CHOWN|1<<CAP_KILL`, or a mask.
fn capability_set(value: Value<'_>) -> CapabilitySet {
    value.flags().fold(CapabilitySet::NONE, |set, flag| {
        set.union(match flag.0.strip_prefix(b"1<<") {
            Some(name) => named_capability(Value(name)),
            None => CapabilitySet::from_bits(flag.number().unwrap_or(0) as u64),
        })
    })
}

fn named_capability(value: Value<'_>) -> CapabilitySet {
    match value.id() {
        Some(bit) => CapabilitySet::from_bits(1_u64.checked_shl(bit).unwrap_or(0)),
        None => {
            str::from_utf8(value.0).ok().and_then(|name| name.parse().ok()).into_iter().collect()
        }
    }
}
