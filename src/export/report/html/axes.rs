//! Each axis beside the baseline: what is granted and why, and what is cut.

use std::collections::{BTreeMap, BTreeSet};

use maud::{Markup, html};
use strum::IntoEnumIterator;

use super::marks::{self, Tone, badge, table};
use crate::catalog::Arch;
use crate::derive::enforcement::{Enforcement, Level};
use crate::derive::phrases::{list, sentence};
use crate::derive::{Conflict, Item, ItemId, describe_arguments};
use crate::posture::{Axis, Egress, Posture};
use crate::review::{Profile, Status};

fn title(axis: Axis) -> &'static str {
    match axis {
        Axis::Seccomp => "System calls",
        Axis::Capabilities => "Capabilities",
        Axis::Egress => "Egress",
        Axis::Filesystem => "Writable paths",
    }
}

/// What a posture allows on an axis, each named as an item would be; none where it allows anything.
fn members(posture: &Posture, axis: Axis, arch: Arch) -> Option<BTreeSet<ItemId>> {
    let Posture { seccomp, capabilities, egress, filesystem } = posture;
    match axis {
        Axis::Seccomp => Some(seccomp.allowed_calls(arch).map(ItemId::Call).collect()),
        Axis::Capabilities => Some(capabilities.iter().map(ItemId::Capability).collect()),
        Axis::Egress => (*egress != Egress::Open)
            .then(|| egress.destinations().cloned().map(ItemId::Host).collect()),
        Axis::Filesystem => (filesystem.readonly)
            .then(|| filesystem.writable_paths.iter().cloned().map(ItemId::Path).collect()),
    }
}

/// The baseline's side, then the profile's. Hosts count as they were judged, not as they are pinned.
fn sides(profile: &Profile<'_>, axis: Axis) -> [Option<BTreeSet<ItemId>>; 2] {
    let proposal = profile.proposal;
    let granted = match axis {
        Axis::Egress => {
            Some(profile.granted.hosts().map(|(to, _)| ItemId::Host(to.clone())).collect())
        }
        _ => members(&profile.posture, axis, proposal.arch),
    };
    [members(&proposal.baseline.posture, axis, proposal.arch), granted]
}

fn size(side: &Option<BTreeSet<ItemId>>) -> String {
    side.as_ref().map_or("any".into(), |members| members.len().to_string())
}

/// "14 → 5".
pub fn sizes(profile: &Profile<'_>, axis: Axis) -> Markup {
    let [today, granted] = sides(profile, axis);
    html! { span.whole { span.aside { (size(&today)) " → " } b { (size(&granted)) } } }
}

pub fn comparison(profile: &Profile<'_>, enforcement: &Enforcement) -> Markup {
    let (baseline, arch) = (&profile.proposal.baseline.posture, profile.proposal.arch);
    let rows = html! {
        @for axis in Axis::iter() {
            @let [today, granted] = sides(profile, axis);
            @let level = enforcement.level(axis);
            tr {
                th.whole scope="row" { (title(axis)) }
                td { (size(&today)) }
                td { b { (size(&granted)) } }
                @if level == Level::None {
                    td colspan="2" { "only on paper" }
                } @else {
                    td { meter value=(share(&today, &granted)) {} }
                    td { (profile.posture.relation(baseline, axis, arch)) }
                }
                td {
                    (marks::enforcement(level))
                    @for shortfall in enforcement.on(axis) { p { (shortfall.what) } }
                }
            }
        }
    };
    let on_target = format!("On {}", enforcement.target);
    table(&["Axis", "Baseline", "Profile", "Kept", "Relation", &on_target], &rows)
}

/// How much of the baseline the profile keeps, from 0 to 1.
fn share(today: &Option<BTreeSet<ItemId>>, granted: &Option<BTreeSet<ItemId>>) -> String {
    /// A few named hosts or paths out of all that there are.
    const SLIVER: f64 = 0.02;
    let share = match [today, granted].map(|side| side.as_ref().map(BTreeSet::len)) {
        [_, Some(0)] => 0.0,
        [None, Some(_)] => SLIVER,
        [Some(before), Some(after)] if after < before => after as f64 / before as f64,
        _ => 1.0,
    };
    format!("{share:.2}")
}

pub fn section(profile: &Profile<'_>, enforcement: &Enforcement, axis: Axis) -> Markup {
    let items = || profile.statuses().filter(|(item, _)| item.id.axis() == Some(axis));
    html! {
        section {
            h2 { (title(axis)) " " (marks::enforcement(enforcement.level(axis))) }
            @if items().next().is_some() {
                (item_table(profile, enforcement, items()))
            } @else {
                p { "Nothing is granted." }
            }
            @if axis == Axis::Seccomp { (call_sets(profile)) }
            @if axis == Axis::Capabilities && profile.granted.no_new_privileges() {
                p { "No-new-privileges is set." }
            }
            (cuts(profile, enforcement, axis))
        }
    }
}

pub fn item_table<'a>(
    profile: &Profile<'_>,
    enforcement: &Enforcement,
    items: impl Iterator<Item = (&'a Item, Status)>,
) -> Markup {
    let rows = html! {
        @for (item, status) in items {
            @let is_grant = !matches!(item.id, ItemId::Gap(_) | ItemId::Unrecorded(_));
            tr {
                th.item scope="row" { code { (item.id) } }
                td {
                    @if matches!(item.conflict, Some(Conflict::Baseline(_))) {
                        (badge(Tone::Danger, "forbidden"))
                    } @else if is_grant && profile.proposal.baseline.understood.is_some() {
                        "allowed"
                    }
                }
                td {
                    (marks::status(status))
                    @if is_grant && !status.is_granted() && !enforcement.blocks(&item.id) {
                        br; (marks::enforcement(Level::None))
                    }
                }
                td { (item.basis) }
                td.wide { (case(profile, item, status)) }
            }
        }
    };
    table(&["Item", "Baseline", "Profile", "Basis", "Why"], &rows)
}

fn case(profile: &Profile<'_>, item: &Item, status: Status) -> Markup {
    html! {
        p {
            (sentence(&item.reason))
            @if let Some((_, grant)) = item.path() { " Kept as " (grant.storage) "." }
            @if let Some(first) = item.seen.citations.first() {
                " " span.aside { "(" (first.file.name) ":" (first.line) ")" }
            }
        }
        @if let Some(conflict) = &item.conflict { p { "Conflict: " (conflict) "." } }
        @if !status.is_granted() {
            p { (sentence(&profile.assessment.consequence(item, profile.proposal).as_outcome())) }
        } @else if !item.attacker_gain.is_empty() {
            p.aside { "Risk " (item.risk) ": an attacker could " (sentence(&item.attacker_gain)) }
        }
        @if let Some(doubt) = &item.doubt { p.aside { "What would settle it: " (sentence(doubt)) } }
        @for caution in &item.cautions { p.aside { (caution) } }
    }
}

/// Every granted call, under the set that brings it in.
fn call_sets(profile: &Profile<'_>) -> Markup {
    let mut sets: BTreeMap<_, Vec<String>> = BTreeMap::new();
    for item in profile.granted.items() {
        for (call, grant) in item.calls() {
            let limits = describe_arguments(call, &grant.arguments);
            let name = limits.map_or(call.to_string(), |limits| format!("{call} ({limits})"));
            sets.entry((item.id == ItemId::Margin, grant.basis, &grant.set))
                .or_default()
                .push(name);
        }
    }
    let parts = profile.proposal.item(&ItemId::Margin).map_or(&[][..], |margin| &margin.parts);
    let rows = html! {
        @for ((is_margin, basis, set), calls) in sets {
            tr {
                th.name scope="row" { @if is_margin { "margin: " } (set) }
                td { (basis) }
                td.calls {
                    @if let Some(part) = parts.iter().find(|part| is_margin && part.name == set) {
                        p.aside { (sentence(&part.reason)) }
                    }
                    code { (calls.join(", ")) }
                }
            }
        }
    };
    table(&["Set of calls", "Basis", "Calls"], &rows)
}

/// What the baseline allows and the profile does not. Only what the target refuses counts as cut.
fn cuts(profile: &Profile<'_>, enforcement: &Enforcement, axis: Axis) -> Markup {
    let [today, Some(granted)] = sides(profile, axis) else { return Markup::default() };
    let Some(today) = today else {
        let fate = match enforcement.on(axis).any(|shortfall| !shortfall.open.is_empty()) {
            true => "The profile grants nothing else, but the target lets more through.",
            false => "The profile grants nothing else, and the target refuses the rest.",
        };
        return html! { p { "The baseline sets no limit. " (fate) } };
    };
    let (cut, open): (Vec<_>, Vec<_>) =
        today.difference(&granted).partition(|id| enforcement.blocks(id));
    let groups =
        [("Cut from the baseline, or narrowed", cut), ("Not granted, yet not enforced", open)];
    html! {
        @for (heading, ids) in groups.iter().filter(|(_, ids)| !ids.is_empty()) {
            p.cuts { b { (heading) " (" (ids.len()) "): " } (list(ids.iter().map(|id| id.label()))) "." }
        }
    }
}
