//! The receipt: what was approved, from which inputs and by whom.

use indexmap::IndexSet;
use serde_json::{Value, json};
use strum::IntoEnumIterator;

use super::packet;
use crate::baseline::{Baseline, Deployment};
use crate::derive::enforcement::Level;
use crate::export::text::pretty_json;
use crate::input::sha256;
use crate::posture::{Axis, PACKET_SCHEMA};
use crate::review::{Event, Facts, Manner, Profile};

const QUALITY_PROFILE: &str = include_str!("texts/quality.txt");
const VOICE_PROFILE: &str = include_str!("texts/voice.txt");

pub fn render(profile: &Profile<'_>) -> String {
    let (proposal, body) = (profile.proposal, profile.packet().hardening_profile);
    // A file's own hash would change with a comment or another service, and could give a secret away.
    let meaning = sha256(json!(Facts::of_baseline(&proposal.baseline, proposal.arch)).to_string());
    let is_a_command = matches!(proposal.baseline.deployment, Deployment::Container(_));
    let request = proposal.statements.iter().map(|(key, text)| {
        let hash = if *key == "baseline" && is_a_command { meaning.clone() } else { sha256(text) };
        json!({"kind": "request", "name": key, "sha256": hash})
    });
    let baseline = baseline_names(&proposal.baseline)
        .map(|name| json!({"kind": "baseline", "name": name, "sha256": meaning}));
    let evidence = proposal
        .sources
        .iter()
        .map(|source| json!({"kind": "evidence", "name": source.name, "sha256": source.sha256}));
    // A checkout on Windows may have changed the built-in texts' line ends.
    let hash_of_text = |text: &str| sha256(text.replace('\r', ""));
    pretty_json(&json!({
        "packet": PACKET_SCHEMA,
        "decision": body.decision,
        "status": profile.approval.to_string(),
        "workload": body.workload,
        "seccomp": body.seccomp,
        "dropped_caps": body.dropped_caps,
        "egress": body.egress,
        "filesystem": body.filesystem,
        "residual_risk": {"level": body.residual_risk.level},
        "quality_profile_sha256": hash_of_text(QUALITY_PROFILE),
        "voice_profile_sha256": hash_of_text(VOICE_PROFILE),
        "inputs": request.chain(baseline).chain(evidence).collect::<Vec<_>>(),
        "packet_sha256": sha256(packet::yaml(profile)),
        "approvals": profile.assessment.approvals,
        "reviewers": profile.reviewers(),
        "sign_offs": profile.sign_offs().into_iter().map(|event| sign_off(event, profile)).collect::<Vec<_>>(),
        "target": proposal.target.to_string(),
        "enforcement": enforcement(profile),
    }))
}

/// A folder stands for its files, so that another workload's new manifest changes no receipt.
fn baseline_names(baseline: &Baseline) -> impl Iterator<Item = &str> {
    let named = |input: &str| {
        let mut named = baseline.files.iter().map(|file| file.name.as_str());
        named.find(|folder| {
            input
                .strip_prefix(folder.trim_end_matches('/'))
                .is_some_and(|rest| rest.starts_with('/'))
        })
    };
    let names = baseline.inputs.iter().map(|input| named(&input.0).unwrap_or(&input.0));
    IndexSet::<_>::from_iter(names).into_iter()
}

fn sign_off(event: &Event, profile: &Profile<'_>) -> Value {
    json!({
        "reviewer": event.reviewer,
        "time": event.time(),
        "key": event.signing_key(),
        "rebuilds": event.manner() == Manner::WithRebuilds,
        "carried_from": profile.assessment.carried_from(event),
    })
}

/// How much of each axis the target enforces. After a stop there is nothing to enforce.
pub fn enforcement(profile: &Profile<'_>) -> Value {
    let enforcement = profile.enforcement();
    let level = |axis| {
        if profile.proposal.items.is_empty() { Level::None } else { enforcement.level(axis) }
    };
    Axis::iter().map(|axis| (axis.to_string(), level(axis).to_string())).collect()
}
