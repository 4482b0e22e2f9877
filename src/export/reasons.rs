//! Each grant's reason, as the comments of an export give it.

use crate::derive::phrases::sentence;
use crate::derive::{Item, ItemId};
use crate::review::Profile;

/// Why the item is granted, and who said so.
pub fn reason(profile: &Profile<'_>, item: &Item) -> String {
    let judgement = Some(profile.judgement(item)).filter(|judgement| !judgement.is_empty());
    let judgement = judgement
        .map(|judgement| format!(" {}", sentence(&format!("Review: {judgement}"))))
        .unwrap_or_default();
    format!("{} ({}): {}{judgement}", item.id.label(), item.basis, sentence(&item.reason))
}

/// The reasons of the granted items that `wanted` picks.
pub fn reasons(profile: &Profile<'_>, wanted: impl Fn(&ItemId) -> bool) -> Vec<String> {
    profile
        .granted
        .items()
        .filter(|item| wanted(&item.id))
        .map(|item| reason(profile, item))
        .collect()
}

pub fn seccomp_reasons(profile: &Profile<'_>) -> String {
    reasons(profile, |id| matches!(id, ItemId::Allowlist | ItemId::Margin | ItemId::Call(_)))
        .join(" ")
}

pub fn privileges_reason(profile: &Profile<'_>) -> String {
    let granted = reasons(profile, |id| *id == ItemId::NewPrivileges).pop();
    granted.unwrap_or_else(|| "No-new-privileges: the seccomp profile relies on it.".into())
}
