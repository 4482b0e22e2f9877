//! What a report opens with: when it was approved, and whatever was alarming or exceptional, with the reasons.

use crate::derive::phrases::sentence;
use crate::derive::{Item, ItemId};
use crate::posture::RiskLevel;
use crate::review::{Day, Profile, Status, VerdictKind};

pub struct Highlight {
    pub id: ItemId,
    pub status: Status,
    pub what: String,
    /// Who judged it, with their words.
    pub judgement: String,
}

pub struct Highlights {
    /// Of the last sign-off that counts.
    pub signed_on: Option<Day>,
    /// Of the last event of any kind.
    pub reviewed_on: Option<Day>,
    pub alarms: Vec<Highlight>,
    pub exceptions: Vec<Highlight>,
}

impl Highlights {
    pub fn of(profile: &Profile<'_>) -> Self {
        let (mut alarms, mut exceptions) = (Vec::new(), Vec::new());
        for (item, status) in profile.statuses() {
            let highlight = |what: String| Highlight {
                id: item.id.clone(),
                status,
                what: sentence(&what),
                judgement: profile.judgement(item),
            };
            alarms.extend(item.alarms.iter().map(|alarm| highlight(alarm.summary())));
            let kind = exception(profile, item, status)
                .filter(|_| item.alarms.is_empty() || item.conflict.is_some());
            exceptions.extend(kind.map(|kind| highlight(format!("{kind}: {}", item.reason))));
        }
        Self {
            signed_on: profile.sign_offs().iter().map(|event| event.day()).max(),
            reviewed_on: profile.review.events().iter().map(|event| event.day()).max(),
            alarms,
            exceptions,
        }
    }

    pub fn date(&self) -> String {
        match (self.signed_on, self.reviewed_on) {
            (Some(day), _) => format!("signed off on {day}"),
            (None, Some(day)) => format!("not signed off; last reviewed on {day}"),
            (None, None) => "not reviewed yet".into(),
        }
    }
}

/// How the item departs from a plain grant, if it does.
fn exception(profile: &Profile<'_>, item: &Item, status: Status) -> Option<&'static str> {
    let stances = profile.assessment.stances(item, profile.review);
    Some(match &item.id {
        _ if status == Status::Relaxed => "Granted although it is forbidden today",
        _ if status == Status::Disputed => "Disputed",
        _ if status == Status::Rejected && item.id.is_grant() => {
            "Left out although it is asked for"
        }
        _ if status == Status::Rejected => "Rejected",
        _ if stances.iter().any(|stance| stance.verdict_kind() == Some(VerdictKind::Overrule)) => {
            "Granted over a reject"
        }
        _ if stances.iter().any(|stance| stance.until().is_some()) => "Granted for a time",
        ItemId::Gap(_) => "Not enforced",
        ItemId::Unrecorded(_) => "Not recorded",
        _ if item.risk == RiskLevel::High => "A high risk",
        _ => return None,
    })
}
