//! One request with its files: load it, derive its proposal, record verdicts.

pub mod distill;
mod exports;
pub mod guidance;
mod loading;
mod replay;
pub mod samples;
#[cfg(test)]
mod tests;
mod unseen;
mod verdicts;
mod writing;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::baseline::Baseline;
use crate::derive::enforcement::Enforcers;
use crate::derive::{self, Choices, Proposal};
use crate::evidence::Behavior;
use crate::input::Request;
use crate::review::{
    Assessment, Day, Event, Fingerprints, Profile, Review, ReviewerKey, Signer, Store, Terms,
};

pub use self::loading::{Location, Progress, is_named_like_a_request};
pub use self::unseen::{Pruning, UNSEEN};
pub use self::verdicts::{Recorded, Verdict};
pub use self::writing::{real_path, refuse_linked_folders, write_all, write_exactly};

#[derive(Debug)]
pub struct Workspace {
    location: Location,
    request: Request,
    behavior: Behavior,
    baseline: Baseline,
    enforcers: Enforcers,
    store: Store,
    review: Review,
    /// Events that count here but that a failed save kept out of the file.
    unsaved: Vec<Event>,
    /// Those that `proposal` was derived with.
    choices: Choices,
    proposal: Proposal,
    fingerprints: Fingerprints,
    assessment: Assessment,
    /// What others recorded since `take_news` was last called.
    news: Vec<Event>,
    /// The keys that sign events, by reviewer.
    signers: BTreeMap<ReviewerKey, Signer>,
    revision: u64,
}

impl Location {
    /// The request as a next command would name it.
    pub fn as_argument(&self) -> String {
        let quoted = |path: &Path| shell_words::quote(&path.to_string_lossy()).into_owned();
        self.request.as_deref().map_or("[the same flags]".into(), quoted)
    }
}

impl Workspace {
    /// A short name for titles and default file names: the request file's, or else the deployment's.
    pub fn name(&self) -> String {
        let stem = self
            .location
            .request
            .as_deref()
            .and_then(Path::file_stem)
            .map(|stem| stem.to_string_lossy().into_owned());
        stem.filter(|stem| stem != "-")
            .or_else(|| self.baseline.name.clone())
            .unwrap_or_else(|| "workload".into())
    }

    /// Whether a token-shaped value in the request's prose was replaced.
    pub fn request_had_secret(&self) -> bool {
        self.request.had_secret
    }

    pub fn location(&self) -> &Location {
        &self.location
    }

    pub fn request(&self) -> &Request {
        &self.request
    }

    pub fn behavior(&self) -> &Behavior {
        &self.behavior
    }

    pub fn proposal(&self) -> &Proposal {
        &self.proposal
    }

    pub fn review(&self) -> &Review {
        &self.review
    }

    pub fn assessment(&self) -> &Assessment {
        &self.assessment
    }

    /// The profile as reviewed so far. It assembles the posture, so keep it out of a draw loop.
    pub fn profile(&self) -> Profile<'_> {
        Profile::new(&self.proposal, &self.assessment, &self.review)
    }

    pub fn review_path(&self) -> &Path {
        self.store.path()
    }

    /// The request, and each file that it leads to but the review.
    pub fn inputs(&self) -> impl Iterator<Item = PathBuf> {
        let named = self.request.evidence.iter().chain(&self.baseline.files).map(|file| &file.path);
        named.chain(&self.baseline.referred_files).chain(&self.location.request).cloned()
    }

    /// For a workspace that was read again in the place of `old`.
    pub fn take_over_from(&mut self, old: Self) {
        old.unsaved.iter().for_each(|event| self.review.add(event.clone()));
        (self.unsaved, self.revision) = (old.unsaved, old.revision);
        self.reassess();
    }

    /// Grows whenever the proposal or the verdicts change, so that a screen knows when to rebuild its rows.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// The fingerprint of the item at this position; none for the sign-off.
    pub fn fingerprint_at(&self, position: usize) -> Option<&str> {
        self.fingerprints.at(position)
    }

    /// Whether it was signed off under earlier rules, and the present ones have reopened it.
    pub fn is_reopened_by_upgrade(&self) -> bool {
        // Until sign-offs recorded their rules, the request's format chose them.
        let unstamped = if self.request.is_second_format { 2 } else { 1 };
        self.assessment.is_reopened_by_upgrade(&self.review, unstamped)
    }

    /// Judges the verdicts as of this day, in place of the clock's.
    pub fn set_today(&mut self, today: Day) {
        self.set_terms(Terms { today, ..self.assessment.terms.clone() });
    }

    pub fn set_terms(&mut self, terms: Terms) {
        if terms != self.assessment.terms {
            self.assessment.terms = terms;
            self.reassess();
        }
    }

    fn reassess(&mut self) {
        self.review.check_signatures(self.assessment.terms.signers.as_deref());
        let choices = self.review.choices();
        if choices != self.choices {
            self.proposal = derive::derive(
                &self.request,
                &self.behavior,
                &self.baseline,
                &choices,
                self.enforcers,
            );
            self.fingerprints = Fingerprints::new(&self.proposal, &self.behavior);
            self.choices = choices;
        }
        self.assessment = Assessment::under(
            self.assessment.terms.clone(),
            &self.proposal,
            &self.fingerprints,
            &self.review,
        );
        self.revision += 1;
    }
}
