//! Seccomp: one item for the ordinary calls, one for the margin, and one for each sensitive or withheld call.

pub mod limits;
pub mod needs;
pub mod sorter;

use std::collections::BTreeMap;

use self::limits::{describe_arguments, ordinary_filter};
use self::needs::CallNeed;
use self::sorter::{Calls, Sorter};
use super::phrases::{count, list};
use super::{Basis, CallGrant, Conflict, Grant, Inputs, Item, ItemId, Note, margin};
use crate::baseline::Setting;
use crate::catalog::{CallSet, Family, Syscall};
use crate::posture::{RiskLevel, Seccomp};

/// `others` are the items of the other axes. Each gains the calls that only it needs.
pub fn items(inputs: &Inputs<'_>, others: &mut [Item], notes: &mut Vec<Note>) -> Vec<Item> {
    let ordinary = ordinary_filter(inputs.arch);
    let sorter = Sorter::of(inputs, others, &ordinary, notes);
    let others = &*others;
    let separate = sorter.separate.iter().map(|(call, grant)| {
        let conflict = sorter
            .withheld
            .contains(call)
            .then(|| Conflict::Baseline(inputs.baseline.origin(&Setting::Call(*call)).clone()));
        Item { conflict, ..call_item(*call, grant, sorter.has_fallback(*call), &ordinary) }
    });
    let mut items: Vec<_> = separate.collect();
    items.extend(margin::items(inputs, others, &sorter.allowlist, notes));

    items.push(Item { redirected: sorter.redirected, ..allowlist_item(sorter.allowlist, inputs) });
    notes.extend(margin::risky_calls(inputs, items.iter().chain(others)));
    items
}

/// What the runtime calls under the filter when no-new-privileges is off, as far as the baseline allows.
pub fn early_runtime_calls(inputs: &Inputs<'_>) -> Calls {
    let needs = needs::of_set(
        CallSet::RuntimeNewPrivileges,
        Basis::Runtime,
        "runtime",
        inputs,
        &ordinary_filter(inputs.arch),
    );
    let within_floor = |CallNeed { call, grant, .. }| {
        let arguments = grant.arguments.intersect(&inputs.baseline.posture.seccomp.allowed(call));
        // A baseline with no-new-privileges may forbid these calls, but turning it off needs
        // them, so keep them all.
        let arguments =
            if inputs.baseline.no_new_privileges { grant.arguments.clone() } else { arguments };
        (!arguments.is_empty()).then_some((call, CallGrant { arguments, ..grant }))
    };
    needs.into_iter().filter_map(within_floor).collect()
}

fn allowlist_item(calls: Calls, inputs: &Inputs<'_>) -> Item {
    let mut sets: BTreeMap<(Basis, &str), usize> = BTreeMap::new();
    for grant in calls.values() {
        *sets.entry((grant.basis, &grant.set)).or_default() += 1;
    }
    let describe = |((basis, set), size): (&(Basis, &str), &usize)| match basis {
        Basis::Assumed => format!("{size} assumed from the {set} set"),
        Basis::Runtime if *set == "init" => format!("{size} for the init process"),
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
    let reason = format!("{}: {}", count(calls.len(), "call"), list(sets.iter().map(describe)));
    let mut item = Item {
        attacker_gain: format!("attack the kernel through {}", count(calls.len(), "ordinary call")),
        avoid: "a workload cannot run without its calls; a longer recording makes the list more certain".into(),
        breaks: "nothing runs, so the profile cannot be exported".into(),
        doubt: (basis == Basis::Assumed).then(|| format!("a trace of the workload{without_base}")),
        ..Item::new(ItemId::Allowlist, Grant::Plain, basis, reason)
    };
    for grant in calls.values() {
        item.seen.count += grant.seen.count;
        item.seen.citations.extend(grant.seen.citations.first().cloned());
    }
    item.cautions.extend(limits_of(&calls));
    item.seen.citations.sort_by(|a, b| (&a.file.name, a.line).cmp(&(&b.file.name, b.line)));
    Item { grant: Grant::Calls(calls), ..item }
}

/// A sentence for each call that is allowed with some arguments only.
pub fn limits_of(calls: &Calls) -> impl Iterator<Item = String> {
    calls.iter().filter_map(|(call, grant)| {
        Some(format!("{call} is limited: {}.", describe_arguments(*call, &grant.arguments)?))
    })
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
        _ => format!("{name} is refused; the program stops, or carries on in silence without it"),
    };
    let avoid = match call.family() {
        Family::Debugging => "debug and profile from outside the sandbox",
        Family::Mounts | Family::Sandboxing => {
            "let the container runtime set this up before the workload starts"
        }
        _ => "switch off the feature that makes this call",
    };
    let mut item = Item {
        attacker_gain: match call.power() {
            Some(power) => {
                format!("use {name} to {}, and so {}", call.meaning(), power.attacker_gain())
            }
            None => format!("use {name} to {}", call.meaning()),
        },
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
