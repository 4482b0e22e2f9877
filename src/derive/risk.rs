//! Residual risk: what an attacker in full control could still do with these very grants.

use std::collections::HashSet;

use super::enforcement::{Enforcement, Shortfall};
use super::phrases::short_list;
use super::{Basis, Granted, Item, ItemId, Proposal};
use crate::posture::{AbsPath, Axis, Destination, Host, Risk, RiskLevel};

/// The grants, grouped as the risk's explanation mentions them.
/// Built in one pass, since it runs after every verdict.
#[derive(Default)]
struct Sorted<'a> {
    hosts: Vec<&'a Destination>,
    lookups: Vec<&'a Host>,
    plain_paths: Vec<&'a AbsPath>,
    /// Those that get a clause of their own, the worst first.
    singles: Vec<&'a Item>,
    assumed: Vec<&'a ItemId>,
    relaxed: Vec<&'a ItemId>,
    has_egress: bool,
    highest: Option<RiskLevel>,
}

impl<'a> Sorted<'a> {
    fn new(granted: &Granted<'a>) -> Self {
        let mut sorted = Self::default();
        // A gap counts by what the verdicts leave open, not by what was proposed.
        for item in granted.items().filter(|item| !matches!(item.id, ItemId::Gap(_))) {
            match &item.id {
                ItemId::Allowlist
                | ItemId::Margin
                | ItemId::Unrecorded(_)
                | ItemId::Behavior(_) => {}
                ItemId::Host(_) if item.host().is_some_and(|(_, grant)| grant.leads_further) => {
                    sorted.singles.push(item)
                }
                ItemId::Host(destination) => sorted.hosts.push(destination),
                ItemId::Lookup(name) => sorted.lookups.push(name),
                ItemId::Path(path) if item.risk == RiskLevel::Low => sorted.plain_paths.push(path),
                _ => sorted.singles.push(item),
            }
            sorted.has_egress |= item.id.axis() == Some(Axis::Egress);
            sorted.assumed.extend((item.basis == Basis::Assumed).then_some(&item.id));
            sorted.relaxed.extend(item.conflict.as_ref().map(|_| &item.id));
            sorted.highest = sorted.highest.max(Some(item.risk));
        }
        sorted.singles.sort_by_key(|item| std::cmp::Reverse(item.risk));
        sorted
    }
}

pub fn risk_of_a_stop() -> Risk {
    let reason = "No profile was derived, so the workload keeps its present sandbox and its risk is unknown.";
    Risk { level: RiskLevel::High, reason: reason.into() }
}

pub fn residual_risk(
    proposal: &Proposal,
    granted: &Granted<'_>,
    enforcement: &Enforcement,
) -> Risk {
    let exposures = &proposal.baseline.exposures;
    let granted = &Sorted::new(granted);
    let levels = exposures.iter().map(|exposure| exposure.level).chain(granted.highest);
    let unbounded = proposal.unbounded_egress.as_ref().map(|_| RiskLevel::Medium);
    let gaps = enforcement.shortfalls.iter().map(|shortfall| shortfall.risk(proposal));
    let mut level = levels.chain(unbounded).chain(gaps).max().unwrap_or(RiskLevel::Low);

    let is_egress_open = enforcement.shortfalls.iter().any(|gap| gap.leaves_any_host(proposal));
    let abilities = abilities(granted, is_egress_open).join("; ");
    let mut sentences = vec![format!("An attacker in full control could still {abilities}.")];
    sentences.extend(left_open(enforcement));
    if !exposures.is_empty() {
        sentences.push(format!(
            "The deployment {}.",
            short_list(exposures.iter().map(|exposure| &exposure.what))
        ));
    }
    sentences.extend(inabilities(proposal, granted, enforcement));
    if let Some(why) = &proposal.unbounded_egress {
        let remainder = if is_egress_open { "is not approved" } else { "is refused" };
        sentences.push(format!(
            "The set of hosts is unbounded ({why}): the allowlist holds the known ones, and the \
             remainder {remainder}."
        ));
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

/// The first shortfall of each kind; the report and the exports list them all.
fn left_open(enforcement: &Enforcement) -> Vec<String> {
    let mut seen = HashSet::new();
    let firsts = enforcement.shortfalls.iter().filter(|gap| seen.insert((gap.axis, gap.cause)));
    let levels = format!("Enforcement on {}: {enforcement}.", enforcement.target);
    let told: Vec<_> = firsts.map(|Shortfall { what, .. }| what.clone()).collect();
    if told.is_empty() { told } else { [vec![levels], told].concat() }
}

fn abilities(granted: &Sorted<'_>, is_egress_open: bool) -> Vec<String> {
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
    let hosts = if is_egress_open { "any host".into() } else { short_list(&granted.hosts) };
    abilities.extend((!hosts.is_empty()).then(|| format!("send data to {hosts}")));
    let names = short_list(&granted.lookups);
    abilities.extend((!names.is_empty()).then(|| format!("look up {names}")));
    let paths = short_list(&granted.plain_paths);
    abilities.extend((!paths.is_empty()).then(|| {
        format!("fill {paths} as far as the host's disk or memory allows, and change what is there")
    }));
    abilities.push("read what the workload can read, and consume CPU and memory".into());
    abilities
}

fn inabilities(
    proposal: &Proposal,
    granted: &Sorted<'_>,
    enforcement: &Enforcement,
) -> Option<String> {
    let has_way_out =
        !proposal.baseline.exposures.is_empty() || granted.highest == Some(RiskLevel::High);
    let is_held = |axis| enforcement.on(axis).all(|shortfall| shortfall.open.is_empty());
    let is_offline = !granted.has_egress && is_held(Axis::Egress);
    // A sensitive call, such as `unshare` or `ptrace`, is a way to privileges too.
    let holds_privileges = !is_held(Axis::Capabilities)
        || granted.singles.iter().any(|item| match item.id {
            ItemId::Capability(_) | ItemId::NewPrivileges => true,
            ItemId::Call(_) => item.risk > RiskLevel::Low,
            _ => false,
        });
    let network =
        if proposal.takes_inbound { "open a connection of its own" } else { "reach the network" };
    let is_on_the_host = proposal.baseline.deployment.unit().is_some();
    let aside = if is_on_the_host { " (but through the host's own services)" } else { "" };
    let network = format!("{network}{aside}");
    let denied: Vec<_> =
        [is_offline.then_some(network.as_str()), (!holds_privileges).then_some("escalate")]
            .into_iter()
            .flatten()
            .collect();
    (!has_way_out && !denied.is_empty()).then(|| format!("It cannot {}.", denied.join(" or ")))
}
