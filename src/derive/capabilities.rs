//! Capabilities: drop all, then keep each one that an act or a stated need calls for.

use std::collections::BTreeMap;

use super::phrases::{sentence, short_list};
use super::{Basis, Conflict, Grant, Inputs, Item, ItemId, Note, NoteId};
use crate::baseline::{Baseline, Setting};
use crate::catalog::{Capability, CapabilitySet};
use crate::evidence::{Behavior, PrivilegedAct, Verb};
use crate::posture::{Axis, RiskLevel};

pub fn items(inputs: &Inputs<'_>, notes: &mut Vec<Note>) -> Vec<Item> {
    let mut by_capability: BTreeMap<Capability, Vec<Need<'_>>> = BTreeMap::new();
    for need in needs(inputs.behavior, inputs.baseline) {
        by_capability.entry(need.capability).or_default().push(need);
    }
    let mut items: BTreeMap<_, _> = by_capability
        .into_iter()
        .map(|(capability, needs)| (capability, observed(capability, needs)))
        .collect();
    if let Some(setuid) = items.get(&Capability::Setuid)
        && let Some(mut item) = signals_its_children(inputs)
    {
        item.seen.age = setuid.seen.age;
        items.entry(Capability::Kill).or_insert(item);
    }
    let mut new_privileges = relies_on_new_privileges(inputs);
    for (id, reason) in inputs.documented {
        match id {
            ItemId::Capability(capability) => {
                items.entry(*capability).or_insert_with(|| blank(*capability)).document(reason)
            }
            ItemId::NewPrivileges => {
                new_privileges.get_or_insert_with(|| blank_new_privileges(inputs)).document(reason)
            }
            _ => {}
        }
    }
    for (capability, item) in &mut items {
        item.conflict = conflict(
            inputs,
            inputs.baseline.posture.capabilities.contains(*capability),
            &Setting::Capability(*capability),
        );
        if *capability == Capability::NetBindService && item.conflict.is_some() {
            let text = "Docker allows low ports without it, unless the container is on the host's network.";
            item.cautions.push(text.into());
        }
    }
    notes.extend(unmet(inputs, items.keys().copied().collect()));
    let user = inputs.behavior.user.or(inputs.request.runtime.user).or(inputs.baseline.user.uid);
    if let Some(uid) = user.filter(|uid| *uid != 0 && !items.is_empty() && new_privileges.is_none())
    {
        let text = format!(
            "The workload starts as uid {uid}. Docker and Kubernetes give such a user \
             a kept capability only through a file capability."
        );
        notes.push(Note::on(NoteId::NonRootCapability, Axis::Capabilities, text));
    }
    if !inputs.is_settled(Axis::Capabilities) {
        let text = "No trace shows the workload's privileged acts. If it changes user or owners, \
            or binds a port below 1024, state that under `needs.capabilities`.";
        notes.push(Note::on(NoteId::CapabilityInDoubt, Axis::Capabilities, text));
    }
    items.into_values().chain(new_privileges).collect()
}

fn conflict(inputs: &Inputs<'_>, baseline_allows: bool, setting: &Setting) -> Option<Conflict> {
    if !baseline_allows {
        return Some(Conflict::Baseline(inputs.baseline.origin(setting).clone()));
    }
    inputs.threat.forbids_capabilities.clone().map(Conflict::Threat)
}

fn blank(capability: Capability) -> Item {
    let risk = match capability {
        _ if capability.leads_out_of_sandbox() => RiskLevel::High,
        Capability::NetBindService => RiskLevel::Low,
        _ => RiskLevel::Medium,
    };
    Item {
        attacker_gain: capability.attacker_gain().into(),
        avoid: "check the stated need against a trace".into(),
        risk,
        ..Item::new(ItemId::Capability(capability), Grant::Plain, Basis::Assumed, "")
    }
}

/// Builds the item from the proven acts, or from the doubtful ones if none is proven.
fn observed(capability: Capability, mut needs: Vec<Need<'_>>) -> Item {
    let is_proven = needs.iter().any(|need| need.act.doubt.is_none());
    let doubtful =
        Vec::from_iter(needs.extract_if(.., |need| is_proven && need.act.doubt.is_some()));
    let mut item = blank(capability);
    let Some(first) = needs.first().map(|need| need.act) else { return item };
    for Need { act, cause, .. } in &needs {
        item.seen.merge(&act.seen);
        item.causes.insert(cause.to_string());
        if item.rules.insert(act.rule) && item.rules.len() > 1 {
            item.cautions.push(sentence(&format!("Also: {}", act.what)));
        }
    }
    for Need { act, .. } in doubtful.iter().filter(|need| !item.rules.contains(need.act.rule)) {
        item.cautions.push(sentence(&format!("Perhaps also: {}", act.what)));
    }
    if needs.iter().all(|need| need.act.capability != capability) {
        item.cautions.push(format!(
            "It stands in for {}, which the kernel would accept as well.",
            first.capability
        ));
    }
    let (basis, condition) = match first.doubt {
        Some(_) => (Basis::Assumed, "either nothing changes, or "),
        None => (Basis::Observed, ""),
    };
    item = Item {
        basis,
        reason: first.what.clone(),
        avoid: first.avoid.clone(),
        doubt: first.doubt.clone(),
        breaks: format!("{condition}{}", capability.symptom()),
        ..item
    };
    item.distrust_mixed_output();
    item
}

/// A server that stays root ends a child of another user only when that hangs, which no short recording shows.
/// With CAP_SETUID it could become that user and send the signal, so this gives no new power.
fn signals_its_children(inputs: &Inputs<'_>) -> Option<Item> {
    let (activity, baseline) = (&inputs.behavior.activity, inputs.baseline);
    let is_allowed = baseline.posture.capabilities.contains(Capability::Kill)
        && inputs.threat.forbids_capabilities.is_none();
    let changes = Vec::from_iter(activity.each().filter(|(actor, act, _)| {
        actor.user == Some(0) && act.verb == Verb::Uses && act.subject == "change-user"
    }));
    // Workers that start before any client are stopped in every recording, which shows what that takes.
    let is_per_client = changes.iter().all(|(actor, ..)| actor.is_serving);
    let (_, _, seen) = changes.first().filter(|_| is_allowed && is_per_client)?;
    Some(Item {
        basis: Basis::Implied,
        reason: "it serves as root with a child of another user for each client, and signals one that hangs".into(),
        avoid: "reject it, if the server never ends a child".into(),
        breaks: "a child that hangs or overruns is not ended, often in silence".into(),
        cautions: vec!["CAP_SETUID can already become any user, and signal as that user.".into()],
        causes: ["children of another user".to_string()].into(),
        seen: (*seen).clone(),
        ..blank(Capability::Kill)
    })
}

fn blank_new_privileges(inputs: &Inputs<'_>) -> Item {
    let calls = Grant::Calls(super::seccomp::early_runtime_calls(inputs));
    Item {
        attacker_gain: "gain privileges through any setuid program or file capability in the image"
            .into(),
        avoid: "start as the user that the program needs, \
                or drop privileges with a program that is not setuid"
            .into(),
        cautions: vec![
            "The runtime then loads the filter earlier, so its own set-up calls are allowed too."
                .into(),
        ],
        risk: RiskLevel::Medium,
        conflict: conflict(inputs, !inputs.baseline.no_new_privileges, &Setting::NoNewPrivileges),
        ..Item::new(ItemId::NewPrivileges, calls, Basis::Assumed, "")
    }
}

fn relies_on_new_privileges(inputs: &Inputs<'_>) -> Option<Item> {
    let gains = &inputs.behavior.privilege_gains;
    if gains.is_empty() {
        return None;
    }
    let programs = short_list(gains.keys());
    let mut item = Item {
        basis: Basis::Observed,
        reason: format!("it runs {programs}, which gains privileges on exec"),
        breaks: format!("{programs} runs without its privileges"),
        causes: gains.keys().map(|program| format!("runs {program}")).collect(),
        ..blank_new_privileges(inputs)
    };
    gains.values().for_each(|seen| item.seen.merge(seen));
    item.distrust_mixed_output();
    Some(item)
}

pub struct Need<'a> {
    pub capability: Capability,
    /// The name of the rule, for review files.
    pub cause: &'static str,
    pub act: &'a PrivilegedAct,
}

/// Which capability each act calls for, counting the baseline's ambient capabilities.
/// If either of two capabilities would do, it prefers one that the workload already has or needs anyway.
pub fn needs<'a>(behavior: &'a Behavior, baseline: &Baseline) -> Vec<Need<'a>> {
    let (allowed, ambient) = (baseline.posture.capabilities, baseline.ambient_capabilities);
    let is_ambient = |act: &&PrivilegedAct| {
        ambient.contains(act.capability)
            || act.substitute().is_some_and(|other| ambient.contains(other))
    };
    // A user other than root holds only its ambient set.
    let is_root = behavior.user.or(baseline.user.uid) == Some(0);
    let held = (behavior.privileged_acts.iter())
        .map(|act| (act, if is_ambient(&act) && !is_root { ambient } else { allowed }));
    let acts: Vec<_> = held
        .chain(behavior.ambient_acts.iter().filter(is_ambient).map(|act| (act, ambient)))
        .collect();
    let proven = acts.iter().filter(|(act, _)| act.doubt.is_none() && act.substitute().is_none());
    let needed_anyway: CapabilitySet = proven.map(|(act, _)| act.capability).collect();
    let need = |(act, available): (&'a PrivilegedAct, CapabilitySet)| {
        let is_better = |other: &Capability| {
            let saves_one =
                needed_anyway.contains(*other) && !needed_anyway.contains(act.capability);
            available.contains(*other) && (saves_one || !available.contains(act.capability))
        };
        let capability = act.substitute().filter(is_better).unwrap_or(act.capability);
        Need { capability, cause: act.cause_of(capability), act }
    };
    acts.into_iter().map(need).collect()
}

/// Notes on capabilities that the workload may need, and that no item grants.
fn unmet(inputs: &Inputs<'_>, proposed: CapabilitySet) -> Vec<Note> {
    let (behavior, baseline) = (inputs.behavior, inputs.baseline);
    let mut notes = Vec::new();
    let mut told = proposed;
    let dropped = baseline.ambient_capabilities.without(told);
    if !dropped.is_empty() {
        let text = format!(
            "The baseline gives the workload {} as ambient, and no recorded act shows the need, so \
             the profile drops that. If it does need one, state it under `needs.capabilities`.",
            short_list(dropped.iter())
        );
        notes.push(Note::on(NoteId::CapabilityInDoubt, Axis::Capabilities, text));
    }
    for act in behavior.ambient_acts.iter().filter(|act| act.doubt.is_none()) {
        if !told.contains(act.capability)
            && act.substitute().is_none_or(|other| !told.contains(other))
        {
            told.insert(act.capability);
            notes.push(about(act, &format!(
                "That user is not known to hold {}, so a group, access list or limit is taken to allow \
                 it. If not, state the capability under `needs.capabilities`.",
                act.capability
            )));
        }
    }
    notes
}

fn about(act: &PrivilegedAct, advice: &str) -> Note {
    const MOST_CITED: usize = 5;
    Note {
        citations: act.seen.citations.iter().take(MOST_CITED).cloned().collect(),
        ..Note::on(
            NoteId::CapabilityInDoubt,
            Axis::Capabilities,
            format!("In the recording, {} {advice}", sentence(&act.what)),
        )
    }
}
