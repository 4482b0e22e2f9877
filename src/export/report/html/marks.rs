//! The small parts of the page. Each state has a word, so that it survives a grey print.

use maud::{Markup, html};

use crate::derive::Showing;
use crate::derive::enforcement::Level;
use crate::export::report::markup::parts;
use crate::posture::RiskLevel;
use crate::review::{Approval, Profile, Status};

/// A class of the style sheet.
#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Tone {
    Good,
    Warning,
    Danger,
    Plain,
}

pub fn badge(tone: Tone, word: impl ToString) -> Markup {
    html! { span class={ "badge " (tone) } { (word.to_string()) } }
}

pub fn approval(profile: &Profile<'_>) -> Markup {
    match profile.approval {
        _ if !profile.proposal.obstacles.is_empty() => {
            badge(Tone::Danger, profile.proposal.decision)
        }
        Approval::Approved => badge(Tone::Good, profile.approval),
        Approval::Draft | Approval::Unreviewed => badge(Tone::Warning, profile.approval),
    }
}

pub fn risk(level: RiskLevel) -> Markup {
    let tone = match level {
        RiskLevel::Low => Tone::Good,
        RiskLevel::Medium => Tone::Warning,
        RiskLevel::High => Tone::Danger,
    };
    badge(tone, level)
}

pub fn enforcement(level: Level) -> Markup {
    match level {
        Level::Full => badge(Tone::Good, "enforced"),
        Level::Partial => badge(Tone::Warning, "enforced in part"),
        Level::None => badge(Tone::Danger, "not enforced"),
    }
}

pub fn status(status: Status) -> Markup {
    let tone = match status {
        Status::Accepted => Tone::Good,
        Status::Rejected => Tone::Plain,
        Status::Relaxed | Status::Disputed => Tone::Danger,
        _ => Tone::Warning,
    };
    badge(tone, status)
}

pub fn showing(showing: Showing) -> Markup {
    let tone = match showing {
        Showing::Seen => Tone::Good,
        Showing::NotSeen => Tone::Warning,
        Showing::NoSign => Tone::Plain,
    };
    badge(tone, showing)
}

/// One of our own sentences, with its commands as code.
pub fn prose(sentence: &str) -> Markup {
    html! { @for (text, is_code) in parts(sentence) { @if is_code { code { (text) } } @else { (text) } } }
}

pub fn table(heads: &[&str], rows: &Markup) -> Markup {
    html! {
        table {
            thead { tr { @for head in heads { th scope="col" { (head) } } } }
            tbody { (rows) }
        }
    }
}
