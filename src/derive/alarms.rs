//! Puts each alarm on the grant that its act needs, or on an item of its own where there is none.

use std::collections::BTreeMap;

use indexmap::{IndexMap, IndexSet};

use super::causes::Grants;
use super::phrases::{short_list, with_id};
use super::{Basis, BehaviorPart, Cause, Grant, Item, ItemId};
use crate::evidence::alarms::{AlarmRule, broken_by, rules};
use crate::evidence::{Act, Behavior, Verb, program_name};
use crate::posture::RiskLevel;

const TOO_MANY_ACTS: &str = "too-many-acts";

#[derive(Clone, Debug)]
pub struct Alarm {
    pub rule: &'static AlarmRule,
    /// Empty only where acts were too many to keep.
    pub acts: Vec<Cause>,
}

impl Alarm {
    /// "it reads credentials: gunicorn reads /etc/shadow [reads-credentials]".
    pub fn summary(&self) -> String {
        let text = match self.deeds() {
            none if none.is_empty() => format!("it {}", self.rule.title),
            deeds => format!("it {}: {deeds}", self.rule.title),
        };
        with_id(&text, &self.rule.id)
    }

    pub fn deeds(&self) -> String {
        short_list(IndexSet::<_>::from_iter(self.acts.iter().map(Cause::to_string)))
    }
}

/// `items` are in id order. Gives the alarms' own items.
pub fn raise(items: &mut [Item], behavior: &Behavior) -> Vec<Item> {
    let (grants, activity) = (Grants::of(items), &behavior.activity);
    // By the position of the grant, or else by the rule.
    let mut found = BTreeMap::<Result<usize, &str>, IndexMap<&str, Alarm>>::new();
    let mut add = |place: Option<usize>, rule: &'static AlarmRule, cause: Option<Cause>| {
        let alarms = found.entry(place.ok_or(rule.id.as_str())).or_default();
        alarms.entry(&rule.id).or_insert(Alarm { rule, acts: Vec::new() }).acts.extend(cause);
    };
    for (actor, act, seen) in activity.each() {
        // Starting what it wrote is one act, with one alarm.
        let is_own =
            || activity.actors[actor].contains_key(&Act { verb: Verb::RunsOwn, ..act.clone() });
        let Some(rule) = broken_by(actor, act, activity) else { continue };
        // Nobody should accept in bulk a list that holds this program or port.
        let list = BehaviorPart::listing(act.verb).map(ItemId::Behavior);
        if let Some(Ok(at)) = list.map(|id| items.binary_search_by(|item| item.id.cmp(&id))) {
            items[at].risk = RiskLevel::Medium;
        }
        if act.verb == Verb::Starts && is_own() {
            continue;
        }
        let positions = grants.needed_by(act, items);
        // Another recording may have named the address.
        let is_named = |at: &usize| {
            items[*at].has_name() && !behavior.egress.keys().any(|to| to.to_string() == act.subject)
        };
        if rule.is_about_bare_addresses() && positions.iter().any(is_named) {
            continue;
        }
        let grant =
            positions.first().copied().filter(|_| seen.succeeded || act.verb == Verb::Reaches);
        add(grant, rule, Some(Cause::new(actor, act, seen)));
    }
    for rule in rules().iter().filter(|rule| activity.is_partial && rule.id == TOO_MANY_ACTS) {
        add(None, rule, None);
    }
    let mut own = Vec::new();
    for (place, alarms) in found {
        match place {
            Ok(position) => carry(&mut items[position], alarms.into_values().collect()),
            Err(_) => own.extend(alarms.into_values().map(item)),
        }
    }
    own
}

fn item(alarm: Alarm) -> Item {
    let mut item = Item {
        avoid: "change the workload, and record it again with --fresh".into(),
        cautions: vec!["No grant stands behind this act, so no export stops it.".into()],
        ..Item::new(ItemId::Alarm(alarm.rule.id.clone()), Grant::Plain, Basis::Observed, "")
    };
    item.seen.citations.extend(alarm.acts.iter().filter_map(|cause| cause.citation.clone()));
    item.seen.count = item.seen.citations.len() as u64;
    item.attacker_gain.clone_from(&alarm.rule.gain);
    carry(&mut item, vec![alarm]);
    item
}

fn carry(item: &mut Item, alarms: Vec<Alarm>) {
    for alarm in &alarms {
        let causes = alarm.acts.iter().map(|Cause { actor, act, .. }| {
            let program = actor.program().map_or("?", program_name);
            let when = if actor.is_serving { " serving" } else { "" };
            format!("alarm {}: {} {} by {program}{when}", alarm.rule.id, act.verb, act.subject)
        });
        item.causes.extend(causes);
    }
    // What raised the alarm comes first, and says more than the same program's plain need.
    let mut by = Vec::from_iter(alarms.iter().flat_map(|alarm| alarm.acts.iter().cloned()));
    item.by.retain(|plain| by.iter().all(|cause| cause.citation != plain.citation));
    by.append(&mut item.by);
    let told = alarms.iter().map(|alarm| format!("ALARM, {}", alarm.summary()));
    let rest = Some(std::mem::take(&mut item.reason)).filter(|reason| !reason.is_empty());
    item.reason = Vec::from_iter(told.chain(rest)).join("; ");
    (item.by, item.alarms, item.risk) = (by, alarms, item.risk.max(RiskLevel::Medium));
}
