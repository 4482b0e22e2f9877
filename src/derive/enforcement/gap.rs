//! Puts each axis that the target does not enforce in full before the reviewers.

use strum::IntoEnumIterator;

use super::{Enforcement, Level, Shortfall};
use crate::derive::{Basis, Grant, Granted, Item, ItemId, Proposal};
use crate::posture::{Axis, RiskLevel};

pub fn add_gaps(proposal: &mut Proposal) {
    let Some((_sign_off, grants)) = proposal.items.split_last() else { return };
    let enforcement_of = |items| Enforcement::new(proposal.target, proposal, &Granted::new(items));
    let as_proposed =
        enforcement_of(grants.iter().filter(|item| item.conflict.is_none()).collect());
    // Items are made before any verdict, so also include gaps that would appear only if a
    // withheld item is relaxed.
    let has_withheld = grants.iter().any(|item| item.conflict.is_some());
    let if_relaxed = has_withheld.then(|| enforcement_of(grants.iter().collect()));
    let gaps: Vec<_> = Axis::iter()
        .filter_map(|axis| {
            let present: Vec<_> = as_proposed.on(axis).collect();
            let is_new = |later: &&Shortfall| present.iter().all(|now| now.cause != later.cause);
            let later: Vec<_> =
                if_relaxed.iter().flat_map(|relaxed| relaxed.on(axis)).filter(is_new).collect();
            item(axis, &present, &later, proposal)
        })
        .collect();
    proposal.items.extend(gaps);
    proposal.items.sort_by(|a, b| a.id.cmp(&b.id));
}

fn extent(level: Level) -> &'static str {
    if level == Level::None { "does not enforce" } else { "enforces only part of" }
}

fn item(
    axis: Axis,
    present: &[&Shortfall],
    if_relaxed: &[&Shortfall],
    proposal: &Proposal,
) -> Option<Item> {
    let all = || present.iter().chain(if_relaxed);
    let level = all().map(|shortfall| shortfall.level).max()?;
    let condition = if present.is_empty() { "once a withheld item is relaxed, " } else { "" };
    let reason = format!("{condition}the target, {}, {} {axis}", proposal.target, extent(level));
    let mut item = Item::new(ItemId::Gap(axis), Grant::Plain, Basis::Runtime, reason);
    item.attacker_gain = attacker_gain(axis, level).into();
    item.avoid = "change the deployment as the cautions say, or choose another `target`".into();
    item.breaks =
        "the profile cannot be exported: a reject does not make the target enforce it".into();
    item.risk =
        present.iter().map(|shortfall| shortfall.risk(proposal)).max().unwrap_or(RiskLevel::Low);
    item.cautions.extend(present.iter().map(|shortfall| shortfall.what.clone()));
    item.cautions
        .extend(if_relaxed.iter().map(|shortfall| format!("After a relax: {}", shortfall.what)));
    item.causes.insert(format!("{} {level}", proposal.target));
    for shortfall in all() {
        item.causes.insert(shortfall.cause.into());
        item.causes.extend(shortfall.open.iter().map(|open| format!("open {open}")));
    }
    Some(item)
}

fn attacker_gain(axis: Axis, level: Level) -> &'static str {
    match (axis, level) {
        (Axis::Seccomp, _) => "make calls that the profile leaves out",
        (Axis::Capabilities, _) => "use capabilities that the profile drops",
        (Axis::Egress, Level::None) => "send data to any host that the deployment reaches today",
        (Axis::Egress, _) => "reach more than the approved hosts",
        (Axis::Filesystem, _) => "write outside the approved paths",
    }
}
