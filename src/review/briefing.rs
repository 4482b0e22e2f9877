//! What a reviewer must be shown before a sign-off: what has changed, and the notes that are new.

use std::collections::BTreeSet;

use super::facts::{self, short_hash};
use super::rebuilds::of_any_build;
use super::{Assessment, Difference, Review, ReviewerKey, VerdictKind};
use crate::derive::phrases::{list, with_id};
use crate::derive::{ItemId, NoteId, Proposal};

/// Enough to tell one workload's notes apart.
const HASH_DIGITS: usize = 12;

#[derive(Clone, Debug, Default)]
pub struct Briefing {
    /// Since the last approval, each a clause. None before the first.
    pub changes: Option<Vec<String>>,
    /// Each a sentence; ours end in their id.
    pub notes: Vec<String>,
}

/// Who a note is from.
#[derive(PartialEq)]
enum Source<'a> {
    Ours(NoteId),
    Reviewer(&'a ReviewerKey),
}

impl Assessment {
    pub fn briefing(
        &self,
        reviewer: &ReviewerKey,
        proposal: &Proposal,
        review: &Review,
    ) -> Briefing {
        let Some(item) = proposal.item(&ItemId::SignOff) else { return Briefing::default() };
        let stances = self.weigh(item, review);
        // A partner who has just signed has not read them for both.
        let is_partners = |id: &str| {
            stances.grants.iter().any(|grant| grant.id == id && grant.author != *reviewer)
        };
        let earlier = review.upheld_sign_offs().filter(|sign_off| {
            !is_partners(&sign_off.id) && review.distrust_of(sign_off).is_none()
        });
        let seen =
            BTreeSet::from_iter(earlier.filter_map(|one| one.judged()).flat_map(|one| &one.notes));
        let notes = self.all_notes(proposal, review).into_iter();
        let unseen = notes.filter(|(source, note)| {
            *source != Source::Reviewer(reviewer) && !seen.contains(&hash(note))
        });
        let unseen = unseen.map(|(source, note)| match source {
            Source::Ours(id) => with_id(&note, id),
            Source::Reviewer(_) => note,
        });

        let last = review.upheld_sign_offs().rfind(|sign_off| !is_partners(&sign_off.id));
        let changes = last.and_then(|last| {
            let (before, now) = (&last.judged()?.facts, self.facts(item));
            if before.rules() != Some(facts::RULES) {
                return Some(self.difference(item, review).unwrap_or_default().every_clause());
            }
            let is_rebuilt = before.build() != now.build();
            let rest =
                Difference::between(&of_any_build(before), &of_any_build(&now)).every_clause();
            let image = Difference::between(&before.image(), &now.image()).every_clause();
            let image = image.into_iter().filter(|_| before.repository() != now.repository());
            let build = match self.has_old_evidence() {
                true => "a new build, of which nothing was recorded",
                false => "a new build",
            };
            Some(
                is_rebuilt
                    .then(|| build.to_string())
                    .into_iter()
                    .chain(image)
                    .chain(rest)
                    .collect(),
            )
        });
        Briefing { changes, notes: unseen.collect() }
    }

    /// What a sign-off keeps of the notes, so that the next one can leave them out.
    pub(super) fn note_hashes(&self, proposal: &Proposal, review: &Review) -> BTreeSet<String> {
        self.all_notes(proposal, review).iter().map(|(_, note)| hash(note)).collect()
    }

    /// The tool's own, and then the reviewers' that still stand. Sign-offs store hashes of these texts.
    fn all_notes<'a>(&self, proposal: &Proposal, review: &'a Review) -> Vec<(Source<'a>, String)> {
        let unjudged =
            Some(list(proposal.baseline.settings.not_judged())).filter(|names| !names.is_empty());
        let unjudged = unjudged.map(|names| {
            format!("These settings are approved too, and no rule judges them: {names}.")
        });
        let conflicts =
            proposal.conflicts.iter().map(|text| (NoteId::ThreatConflict, text.clone()));
        let own = conflicts.chain(unjudged.map(|text| (NoteId::UnjudgedSettings, text))).chain(
            self.notes.iter().chain(&proposal.notes).map(|note| (note.id, note.text.clone())),
        );
        let mut notes = Vec::from_iter(own.map(|(id, text)| (Source::Ours(id), text)));
        for item in &proposal.items {
            let thread = review.thread(&item.id.to_string());
            let mut worded =
                thread.iter().filter(|event| event.note.is_some() || event.rejects()).peekable();
            if worded.peek().is_none() {
                continue;
            }
            let stances = self.stances(item, review);
            let stands = worded.filter(|event| {
                event.verdict_kind() == Some(VerdictKind::Note) || stances.contains(event)
            });
            notes.extend(stands.map(|event| {
                let note = event.note.as_ref().map_or(".".into(), |note| format!(": \"{note}\""));
                (
                    Source::Reviewer(&event.author),
                    format!("On {}, {} {}{note}", item.id, event.reviewer, event.describe()),
                )
            }));
        }
        notes
    }
}

fn hash(note: &str) -> String {
    short_hash(note)[..HASH_DIGITS].into()
}
