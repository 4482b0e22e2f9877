//! Residual risk: what an attacker in full control could still do with these very grants.

use super::phrases::short_list;
use super::{Basis, Granted, Item, ItemId, Proposal};
use crate::posture::{AbsPath, Decision, Destination, Risk, RiskLevel};

/// The grants by how the reason speaks of them. One pass sorts them, since every verdict comes here.
#[derive(Default)]
struct Sorted<'a> {
    hosts: Vec<&'a Destination>,
    plain_paths: Vec<&'a AbsPath>,
    /// Those that get a clause of their own, the worst first.
    singles: Vec<&'a Item>,
    assumed: Vec<&'a ItemId>,
    relaxed: Vec<&'a ItemId>,
    highest: Option<RiskLevel>,
}

impl<'a> Sorted<'a> {
    fn new(granted: &Granted<'a>) -> Self {
        let mut sorted = Self::default();
        for item in granted.items() {
            match &item.id {
                ItemId::Allowlist => {}
                ItemId::Host(destination) => sorted.hosts.push(destination),
                ItemId::Path(path) if item.risk == RiskLevel::Low => sorted.plain_paths.push(path),
                _ => sorted.singles.push(item),
            }
            sorted.assumed.extend((item.basis == Basis::Assumed).then_some(&item.id));
            sorted.relaxed.extend(item.conflict.as_ref().map(|_| &item.id));
            sorted.highest = sorted.highest.max(Some(item.risk));
        }
        sorted.singles.sort_by_key(|item| std::cmp::Reverse(item.risk));
        sorted
    }
}

pub fn residual_risk(proposal: &Proposal, granted: &Granted<'_>) -> Risk {
    if proposal.decision != Decision::Ready {
        let reason = "No profile was derived, so the workload keeps its present sandbox and its risk is unknown.";
        return Risk { level: RiskLevel::High, reason: reason.into() };
    }
    let exposures = &proposal.baseline.exposures;
    let granted = &Sorted::new(granted);
    let levels = exposures.iter().map(|exposure| exposure.level).chain(granted.highest);
    let unbounded = proposal.unbounded_egress.as_ref().map(|_| RiskLevel::Medium);
    let mut level = levels.chain(unbounded).max().unwrap_or(RiskLevel::Low);

    let mut sentences =
        vec![format!("An attacker in full control could still {}.", abilities(granted).join("; "))];
    if !exposures.is_empty() {
        sentences.push(format!(
            "The deployment {}.",
            short_list(exposures.iter().map(|exposure| &exposure.what))
        ));
    }
    sentences.extend(inabilities(proposal, granted));
    if let Some(why) = &proposal.unbounded_egress {
        sentences.push(format!("The set of hosts is unbounded ({why}): the allowlist holds the known ones, and the remainder is refused."));
    }
    let labels = |ids: &[&ItemId]| short_list(ids.iter().map(|id| id.label()));
    let assumed = labels(&granted.assumed);
    if !assumed.is_empty() {
        sentences.push(format!("Built on assumed behavior: {assumed}."));
    }
    let relaxed = labels(&granted.relaxed);
    if !relaxed.is_empty() {
        level = level.raised();
        sentences
            .push(format!("Raised one level, since reviewers relaxed a control for {relaxed}."));
    }
    Risk { level, reason: sentences.join(" ") }
}

fn abilities(granted: &Sorted<'_>) -> Vec<String> {
    const MOST: usize = 10;
    let singles = &granted.singles;
    let describe = |item: &&Item| match item.id {
        ItemId::Capability(capability) => format!("{} ({capability})", item.attacker_gain),
        _ => item.attacker_gain.clone(),
    };
    let mut abilities: Vec<_> = singles.iter().take(MOST).map(describe).collect();
    if let Some(rest) = singles.get(MOST..).filter(|rest| !rest.is_empty()) {
        abilities.push(format!("misuse {}", short_list(rest.iter().map(|item| item.id.label()))));
    }
    let hosts = short_list(&granted.hosts);
    abilities.extend((!hosts.is_empty()).then(|| format!("send data to {hosts}")));
    let paths = short_list(&granted.plain_paths);
    abilities.extend(
        (!paths.is_empty()).then(|| format!("fill {paths} to the quota and change what is there")),
    );
    abilities.push("read what the workload can read, and consume CPU and memory".into());
    abilities
}

fn inabilities(proposal: &Proposal, granted: &Sorted<'_>) -> Option<String> {
    let has_way_out =
        !proposal.baseline.exposures.is_empty() || granted.highest == Some(RiskLevel::High);
    let is_offline = granted.hosts.is_empty();
    // A sensitive call, such as `unshare` or `ptrace`, is a way to privileges too.
    let holds_privileges = granted.singles.iter().any(|item| match item.id {
        ItemId::Capability(_) | ItemId::NewPrivileges => true,
        ItemId::Call(_) => item.risk > RiskLevel::Low,
        _ => false,
    });
    let network =
        if proposal.takes_inbound { "open a connection of its own" } else { "reach the network" };
    let denied: Vec<_> = [is_offline.then_some(network), (!holds_privileges).then_some("escalate")]
        .into_iter()
        .flatten()
        .collect();
    (!has_way_out && !denied.is_empty()).then(|| format!("It cannot {}.", denied.join(" or ")))
}
