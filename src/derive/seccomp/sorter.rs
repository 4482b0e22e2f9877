//! Sorts needs into the allowlist, items of their own, and calls that are left out.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::needs;
use super::needs::CallNeed;
use crate::catalog::{Capability, Syscall, always_falls_back, enosys_fallbacks, implied_calls};
use crate::derive::phrases::{list, short_list};
use crate::derive::{Basis, CallGrant, Inputs, Item, ItemId, Note, NoteId};
use crate::evidence::Age;
use crate::posture::{ArgumentSet, Axis, Seccomp};

pub type Calls = BTreeMap<Syscall, CallGrant>;

pub struct Sorter<'a> {
    floor: &'a Seccomp,
    ordinary: &'a Seccomp,
    fallbacks: BTreeMap<Syscall, Vec<Syscall>>,
    pub allowlist: Calls,
    pub separate: Calls,
    pub withheld: BTreeSet<Syscall>,
    /// The workload's own calls, which are what implies others.
    used: BTreeSet<Syscall>,
    /// Needed, but answered with ENOSYS.
    pub redirected: BTreeSet<Syscall>,
    /// Wanted on a weak basis and forbidden by the baseline.
    left_out: BTreeSet<Syscall>,
}

impl<'a> Sorter<'a> {
    /// With every need of these inputs sorted. `others` are the items of the other axes.
    pub fn of(
        inputs: &Inputs<'a>,
        others: &mut [Item],
        ordinary: &'a Seccomp,
        notes: &mut Vec<Note>,
    ) -> Self {
        let mut sorter = Self::new(inputs, ordinary);
        let needs = (needs::observed(inputs.behavior, ordinary).into_iter())
            .chain(needs::stated(inputs, ordinary))
            .chain(needs::of_runtime(inputs, ordinary))
            .chain(needs::padded(inputs.behavior, ordinary))
            .chain(needs::assumed(inputs, ordinary));
        for need in needs {
            if need.call.exists_on(inputs.arch) {
                sorter.add(need);
            } else {
                notes.push(Note::on(
                    NoteId::CallLeftOut,
                    Axis::Seccomp,
                    format!("{} does not exist on {}, so it is left out.", need.call, inputs.arch),
                ));
            }
        }
        sorter.add_all_implied(inputs);
        sorter.keep_sensitive_uses_apart();
        sorter.give_own_calls(others, inputs);
        notes.extend(sorter.notes());
        sorter
    }

    /// A host or a capability holds the calls that only it needs, so that they come and go with it.
    fn give_own_calls(&mut self, items: &mut [Item], inputs: &Inputs<'_>) {
        let known_clients = needs::known_clients(inputs.behavior);
        let mut client = None;
        for item in items {
            item.own_calls = match item.host() {
                Some(_) if item.seen.count > 0 => continue,
                Some((to, _)) if known_clients.contains(&needs::client_kind(to)) => continue,
                Some(_) => client
                    .get_or_insert_with(|| self.missing(needs::of_a_client(inputs, self.ordinary)))
                    .clone(),
                None if matches!(item.id, ItemId::Capability(_)) => {
                    self.missing(of_capability(item, inputs, self.ordinary))
                }
                None => continue,
            };
            if !item.own_calls.is_empty() {
                let calls = list(item.own_calls.keys());
                item.cautions.push(format!("It also allows the calls that it needs: {calls}."));
            }
        }
    }

    /// Those of the needs that no other item holds, as far as the baseline allows them.
    fn missing(&mut self, needs: Vec<CallNeed>) -> Arc<Calls> {
        let mut calls = Calls::new();
        for CallNeed { call, mut grant, is_sensitive } in needs {
            grant.arguments = grant.arguments.intersect(&self.floor.allowed(call));
            // A recorded sensitive use, such as a raw socket, is for its own item to grant.
            if let Some(sensitive) = self.separate.get_mut(&call) {
                grant.arguments = grant.arguments.minus(&sensitive.arguments);
                if is_sensitive {
                    sensitive.seen.age = Age::Newest;
                }
            }
            let known = self.allowlist.get(&call);
            if grant.arguments.is_empty() {
                self.left_out.insert(call);
            } else if known.is_none_or(|known| !grant.arguments.within(&known.arguments)) {
                merge(&mut calls, call, grant);
            }
        }
        calls.into()
    }

    fn new(inputs: &Inputs<'a>, ordinary: &'a Seccomp) -> Self {
        Self {
            floor: &inputs.baseline.posture.seccomp,
            ordinary,
            fallbacks: enosys_fallbacks(inputs.arch).collect(),
            allowlist: Calls::new(),
            separate: Calls::new(),
            withheld: BTreeSet::new(),
            used: BTreeSet::new(),
            redirected: BTreeSet::new(),
            left_out: BTreeSet::new(),
        }
    }

    fn add(&mut self, need: CallNeed) {
        if need.grant.basis != Basis::Runtime {
            self.used.insert(need.call);
        }
        self.sort(need);
    }

    pub fn has_fallback(&self, call: Syscall) -> bool {
        self.fallbacks.contains_key(&call)
    }

    fn imply(&mut self, call: Syscall, reason: &str) {
        self.sort(CallNeed::usual(call, Basis::Implied, "implied", reason, self.ordinary));
    }

    fn sort(&mut self, CallNeed { call, mut grant, is_sensitive }: CallNeed) {
        let permitted = grant.arguments.intersect(&self.floor.allowed(call));
        if self.gets_enosys(call, &grant, &permitted) {
            self.redirected.insert(call);
            self.add_fallbacks(call, grant.basis);
        } else if !permitted.is_empty() {
            let basis = grant.basis;
            grant.arguments = permitted;
            merge(if is_sensitive { &mut self.separate } else { &mut self.allowlist }, call, grant);
            if is_sensitive {
                // A reviewer may reject it, and the workload then falls back.
                self.add_fallbacks(call, basis);
            }
        } else if matches!(grant.basis, Basis::Implied | Basis::Assumed) {
            self.left_out.insert(call);
        } else {
            self.withheld.insert(call);
            self.add_fallbacks(call, grant.basis);
            merge(&mut self.separate, call, grant);
        }
    }

    fn gets_enosys(&self, call: Syscall, grant: &CallGrant, permitted: &ArgumentSet) -> bool {
        let basis = grant.basis;
        let Some(fallbacks) = self.fallbacks.get(&call) else { return false };
        if call.name() != "clone3" {
            // A program that got an error in the trace has shown that it copes.
            let copes = always_falls_back(call) || !grant.seen.succeeded;
            return permitted.is_empty() && basis != Basis::Documented && copes;
        }
        // Allowing clone3 would undo the limits on clone, so it is kept only when there is no other way.
        let can_fall_back =
            fallbacks.iter().all(|fallback| !self.floor.allowed(*fallback).is_empty());
        permitted.is_empty() || (basis != Basis::Documented && can_fall_back)
    }

    fn add_fallbacks(&mut self, call: Syscall, basis: Basis) {
        if basis == Basis::Runtime {
            return;
        }
        for fallback in self.fallbacks.get(&call).cloned().unwrap_or_default() {
            if !self.redirected.contains(&fallback) && !fallback.is_sensitive() {
                self.imply(fallback, &format!("used in place of {call} when that answers ENOSYS"));
            }
        }
    }

    /// An implied call counts as the workload's own, and so implies further ones.
    fn add_all_implied(&mut self, inputs: &Inputs<'_>) {
        // glibc and Go start a process through clone, which also starts threads.
        if inputs.behavior.life.processes_started.count > 0 {
            self.used.extend(Syscall::named("fork"));
        }
        let mut waiting: Vec<_> = implied_calls(inputs.arch).collect();
        while let Some(next) = waiting.iter().position(|row| row.applies(&self.used)) {
            let row = waiting.remove(next);
            if !self.allowlist.contains_key(&row.call) {
                self.imply(row.call, row.reason);
            }
            self.used.insert(row.call);
        }
    }

    /// Rejecting raw sockets must take them away, although the allowlist has their family.
    fn keep_sensitive_uses_apart(&mut self) {
        for (call, sensitive) in &self.separate {
            if let Some(ordinary) = self.allowlist.get_mut(call) {
                let overlaps = !ordinary.arguments.intersect(&sensitive.arguments).is_empty();
                if overlaps {
                    ordinary.arguments = ordinary.arguments.minus(&sensitive.arguments);
                }
            }
        }
        self.allowlist.retain(|_, grant| !grant.arguments.is_empty());
    }

    fn notes(&self) -> Vec<Note> {
        let mut notes = Vec::new();
        if !self.redirected.is_empty() {
            let text = format!(
                "ENOSYS is the answer to {}; programs then use the older calls, which are allowed.",
                list(&self.redirected)
            );
            notes.push(Note::on(NoteId::CallRedirected, Axis::Seccomp, text));
        }
        let left_out: Vec<_> = self
            .left_out
            .iter()
            .filter(|call| !self.allowlist.contains_key(call) && !self.separate.contains_key(call))
            .collect();
        if !left_out.is_empty() {
            let text = format!(
                "The baseline is tighter than the model and is kept: it forbids {}, for which there is no sighting.",
                short_list(left_out)
            );
            notes.push(Note::on(NoteId::CallLeftOut, Axis::Seccomp, text));
        }
        notes
    }
}

fn of_capability(item: &Item, inputs: &Inputs<'_>, ordinary: &Seccomp) -> Vec<CallNeed> {
    match item.id {
        // A program changes user in several ways, and a recording shows only some.
        ItemId::Capability(capability @ (Capability::Setuid | Capability::Setgid)) => {
            needs::of_capability(capability, inputs, ordinary)
        }
        ItemId::Capability(capability)
            if inputs.documented.iter().any(|(id, _)| *id == item.id) =>
        {
            needs::of_capability(capability, inputs, ordinary)
        }
        _ => Vec::new(),
    }
}

/// Needs arrive strongest first, and the first one explains the call.
fn merge(calls: &mut Calls, call: Syscall, grant: CallGrant) {
    let Some(known) = calls.get_mut(&call) else {
        calls.insert(call, grant);
        return;
    };
    if !grant.arguments.within(&known.arguments) {
        known.arguments = known.arguments.union(&grant.arguments);
    }
    known.seen.merge(&grant.seen);
    if grant.basis == Basis::Documented {
        known.seen.age = Age::Newest;
    }
    if grant.basis < known.basis {
        (known.basis, known.set, known.reason) = (grant.basis, grant.set, grant.reason);
    }
}
