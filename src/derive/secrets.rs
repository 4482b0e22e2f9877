//! A file's name can hold a token, and prose and citations repeat file names.

use std::borrow::Cow;

use super::{Blocked, Grant, Item, Proposal};
use crate::evidence::Citation;
use crate::input::scrub;

/// Ids and causes stay as they are, since verdicts are tied to them.
pub fn hide(proposal: &mut Proposal) {
    proposal.items.iter_mut().for_each(hide_in_item);
    for note in &mut proposal.notes {
        hide_in(&mut note.text);
        hide_in_subjects(&mut note.citations);
    }
    for phase in &mut proposal.coverage.phases {
        hide_in(&mut phase.what);
        hide_in_subjects(&mut phase.citations);
    }
}

pub fn hide_in_blocked(blocked: &mut Blocked) {
    hide_in(&mut blocked.what);
    hide_in_subjects(&mut blocked.seen.citations);
}

fn hide_in_item(item: &mut Item) {
    let prose = [&mut item.reason, &mut item.attacker_gain, &mut item.avoid, &mut item.breaks];
    prose.into_iter().chain(&mut item.doubt).chain(&mut item.cautions).for_each(hide_in);
    hide_in_subjects(&mut item.seen.citations);
    for part in &mut item.parts {
        hide_in_subjects(&mut part.seen.citations);
    }
    if let Grant::Calls(calls) = &mut item.grant {
        calls.values_mut().for_each(|grant| hide_in_subjects(&mut grant.seen.citations));
    }
}

fn hide_in_subjects(citations: &mut [Citation]) {
    citations.iter_mut().for_each(|citation| hide_in(&mut citation.subject));
}

fn hide_in(text: &mut String) {
    if let Cow::Owned(scrubbed) = scrub(text) {
        *text = scrubbed;
    }
}
