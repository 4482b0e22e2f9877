//! Seccomp: one item for the ordinary calls, and one for each sensitive or withheld call.

use std::collections::{BTreeMap, BTreeSet};

use super::call_limits::{describe_arguments, ordinary_filter};
use super::call_needs::{self, CallNeed};
use super::phrases::{count, list, short_list};
use super::{Basis, CallGrant, Conflict, Finding, Grant, Inputs, Item, ItemId};
use crate::baseline::Setting;
use crate::catalog::{
    CallSet, Family, Syscall, Tier, always_falls_back, enosys_fallbacks, implied_calls,
};
use crate::posture::{ArgumentSet, Axis, RiskLevel, Seccomp};

/// Precautions are added only while the allowlist is at most this many calls beyond those traced.
const MOST_UNTRACED_CALLS: usize = 25;

type Calls = BTreeMap<Syscall, CallGrant>;

/// Sorts needs into the allowlist, items of their own, and calls that are left out.
struct Sorter<'a> {
    floor: &'a Seccomp,
    ordinary: &'a Seccomp,
    fallbacks: BTreeMap<Syscall, Vec<Syscall>>,
    allowlist: Calls,
    separate: Calls,
    withheld: BTreeSet<Syscall>,
    /// The workload's own calls, which are what implies others.
    used: BTreeSet<Syscall>,
    /// Needed, but answered with ENOSYS.
    redirected: BTreeSet<Syscall>,
    /// Wanted on a weak basis and forbidden by the baseline.
    left_out: BTreeSet<Syscall>,
}

pub fn items(inputs: &Inputs<'_>, others: &[Item], findings: &mut Vec<Finding>) -> Vec<Item> {
    let ordinary = ordinary_filter(inputs.arch);
    let mut sorter = Sorter {
        floor: &inputs.baseline.posture.seccomp,
        ordinary: &ordinary,
        fallbacks: enosys_fallbacks(inputs.arch).collect(),
        allowlist: Calls::new(),
        separate: Calls::new(),
        withheld: BTreeSet::new(),
        used: BTreeSet::new(),
        redirected: BTreeSet::new(),
        left_out: BTreeSet::new(),
    };
    let needs = (call_needs::observed(inputs.behavior, &ordinary).into_iter())
        .chain(call_needs::stated(inputs, others, &ordinary))
        .chain(call_needs::of_set(CallSet::Runtime, Basis::Runtime, "runtime", inputs, &ordinary))
        .chain(call_needs::assumed(inputs, &ordinary));
    for need in needs {
        if need.call.exists_on(inputs.arch) {
            sorter.used.extend((need.grant.basis != Basis::Runtime).then_some(need.call));
            sorter.sort(need);
        } else {
            findings.push(Finding::on(
                Axis::Seccomp,
                format!("{} does not exist on {}, so it is left out.", need.call, inputs.arch),
            ));
        }
    }
    sorter.add_implied(inputs, others);
    sorter.keep_sensitive_uses_apart();
    findings.extend(sorter.findings());

    let separate = sorter.separate.iter().map(|(call, grant)| {
        let conflict = sorter
            .withheld
            .contains(call)
            .then(|| Conflict::Baseline(inputs.baseline.origin(&Setting::Call(*call)).clone()));
        Item { conflict, ..call_item(*call, grant, sorter.fallbacks.contains_key(call), &ordinary) }
    });
    let mut items: Vec<_> = separate.collect();
    items.push(Item { redirected: sorter.redirected, ..allowlist_item(sorter.allowlist, inputs) });
    items
}

/// What the runtime calls under the filter when no-new-privileges is off, as far as the baseline allows.
pub fn early_runtime_calls(inputs: &Inputs<'_>) -> Calls {
    let needs = call_needs::of_set(
        CallSet::RuntimeNewPrivileges,
        Basis::Runtime,
        "runtime",
        inputs,
        &ordinary_filter(inputs.arch),
    );
    let within_floor = |CallNeed { call, grant, .. }| {
        let arguments = grant.arguments.intersect(&inputs.baseline.posture.seccomp.allowed(call));
        // A baseline that sets no-new-privileges may lack these; relaxing that must bring them in.
        let arguments =
            if inputs.baseline.no_new_privileges { grant.arguments.clone() } else { arguments };
        (!arguments.is_empty()).then_some((call, CallGrant { arguments, ..grant }))
    };
    needs.into_iter().filter_map(within_floor).collect()
}

impl Sorter<'_> {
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
                let reason = format!("used in place of {call} when that answers ENOSYS");
                self.sort(CallNeed::usual(
                    fallback,
                    Basis::Implied,
                    "implied",
                    &reason,
                    self.ordinary,
                ));
            }
        }
    }

    fn add_implied(&mut self, inputs: &Inputs<'_>, others: &[Item]) {
        let early_runtime = others.iter().find(|item| item.id == ItemId::NewPrivileges);
        let has_room = |sorter: &Self| {
            let granted = sorter
                .allowlist
                .iter()
                .map(|(call, grant)| (*call, grant))
                .chain(early_runtime.into_iter().flat_map(Item::calls));
            let is_untraced = |call: &Syscall, grant: &CallGrant| {
                matches!(grant.basis, Basis::Implied | Basis::Runtime)
                    && !sorter.used.contains(call)
            };
            let untraced: BTreeSet<_> = granted
                .filter(|(call, grant)| is_untraced(call, grant))
                .map(|(call, _)| call)
                .collect();
            !inputs.is_settled(Axis::Seccomp) || untraced.len() < MOST_UNTRACED_CALLS
        };
        for tier in [Tier::Required, Tier::Precaution] {
            for row in implied_calls(inputs.arch).filter(|row| row.tier == tier) {
                let applies = row.comes_with.is_empty()
                    || row.comes_with.iter().any(|call| self.used.contains(call));
                if applies
                    && !self.allowlist.contains_key(&row.call)
                    && (tier == Tier::Required || has_room(self))
                {
                    self.sort(CallNeed::usual(
                        row.call,
                        Basis::Implied,
                        "implied",
                        row.reason,
                        self.ordinary,
                    ));
                }
            }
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

    fn findings(&self) -> Vec<Finding> {
        let mut findings = Vec::new();
        if !self.redirected.is_empty() {
            let text = format!(
                "ENOSYS is the answer to {}; programs then use the older calls, which are allowed.",
                list(&self.redirected)
            );
            findings.push(Finding::on(Axis::Seccomp, text));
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
            findings.push(Finding::on(Axis::Seccomp, text));
        }
        findings
    }
}

/// Needs arrive strongest first, and the first one explains the call.
fn merge(calls: &mut Calls, call: Syscall, grant: CallGrant) {
    match calls.get_mut(&call) {
        None => drop(calls.insert(call, grant)),
        Some(known) => {
            let arguments = if grant.arguments.within(&known.arguments) {
                known.arguments.clone()
            } else {
                known.arguments.union(&grant.arguments)
            };
            known.seen.merge(&grant.seen);
            *known = if grant.basis < known.basis {
                CallGrant { arguments, seen: known.seen.clone(), ..grant }
            } else {
                CallGrant { arguments, ..known.clone() }
            };
        }
    }
}

fn allowlist_item(calls: Calls, inputs: &Inputs<'_>) -> Item {
    let mut sets: BTreeMap<(Basis, &str), usize> = BTreeMap::new();
    for grant in calls.values() {
        *sets.entry((grant.basis, &grant.set)).or_default() += 1;
    }
    let describe = |((basis, set), size): (&(Basis, &str), &usize)| match basis {
        Basis::Assumed => format!("{size} assumed from the {set} set"),
        Basis::Runtime => format!("{size} for the container runtime"),
        Basis::Implied if *set != "implied" => format!("{size} for a {set}"),
        _ => format!("{size} {set}"),
    };
    let has = |wanted: Basis| sets.keys().any(|(basis, _)| *basis == wanted);
    let basis = [Basis::Assumed, Basis::Observed]
        .into_iter()
        .find(|basis| has(*basis))
        .unwrap_or(Basis::Documented);
    let without_base =
        if inputs.request.seccomp_base.is_some() { ", without `seccomp_base`" } else { "" };
    let mut item = Item {
        attacker_gain: format!("attack the kernel through {}", count(calls.len(), "ordinary call")),
        avoid: "a workload cannot run without its calls; a longer recording makes the list more certain".into(),
        breaks: "nothing runs, so the profile cannot be exported".into(),
        doubt: (basis == Basis::Assumed).then(|| format!("a trace of the workload{without_base}")),
        ..Item::new(ItemId::Allowlist, Grant::Plain, basis, format!("{}: {}", count(calls.len(), "call"), list(sets.iter().map(describe))))
    };
    for (call, grant) in &calls {
        item.seen.count += grant.seen.count;
        item.seen.citations.extend(grant.seen.citations.first().cloned());
        item.cautions.extend(
            describe_arguments(*call, &grant.arguments)
                .map(|limits| format!("{call} is limited: {limits}.")),
        );
    }
    item.seen.citations.sort_by(|a, b| (&a.file.name, a.line).cmp(&(&b.file.name, b.line)));
    Item { grant: Grant::Calls(calls), ..item }
}

fn call_item(call: Syscall, grant: &CallGrant, falls_back: bool, ordinary: &Seccomp) -> Item {
    let name = describe_arguments(call, &grant.arguments)
        .map_or(call.to_string(), |limits| format!("{call} ({limits})"));
    let is_raw = call.name() == "socket" && (name.contains("raw") || name.contains("AF_PACKET"));
    let is_sensitive =
        call.is_sensitive() || is_raw || !grant.arguments.within(&ordinary.allowed(call));
    let breaks = match grant.basis {
        _ if falls_back => {
            format!("{name} answers ENOSYS; many programs then do without it, and the others fail")
        }
        Basis::Runtime => "the container runtime may fail to start the workload".into(),
        Basis::Observed if !grant.seen.succeeded => format!(
            "{name} is refused; it only ever failed in the trace, so this may change nothing"
        ),
        Basis::Assumed => format!("{name} is refused; nothing shows that the workload uses it"),
        _ => format!("{name} is refused, so the workload cannot {}", call.meaning()),
    };
    let avoid = match call.family() {
        Family::Debugging => "debug and profile from outside the sandbox",
        Family::Mounts | Family::Sandboxing => {
            "let the container runtime set this up before the workload starts"
        }
        _ => "switch off the feature that makes this call",
    };
    let mut item = Item {
        attacker_gain: format!("use {name} to {}", call.meaning()),
        avoid: avoid.into(),
        breaks,
        doubt: (grant.basis == Basis::Assumed).then(|| "a trace that shows the call".to_string()),
        risk: if is_sensitive { RiskLevel::Medium } else { RiskLevel::Low },
        seen: grant.seen.clone(),
        causes: (grant.basis == Basis::Documented)
            .then(|| format!("stated: {}", grant.reason))
            .into_iter()
            .collect(),
        ..Item::new(
            ItemId::Call(call),
            Grant::Calls(Calls::from([(call, grant.clone())])),
            grant.basis,
            format!("{name}: {}", grant.reason),
        )
    };
    item.distrust_mixed_output();
    item
}
