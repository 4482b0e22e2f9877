//! Records verdicts and amendments, and takes in what other reviewers recorded.

use std::borrow::Cow;
use std::time::SystemTime;

use super::Workspace;
use crate::catalog::did_you_mean;
use crate::derive::{Change, Item, ItemId};
use crate::input::{Error, Result, scrub_prose};
use crate::posture::Decision;
use crate::review::{
    Act, Day, Event, Manner, NewEvent, News, Refusal, ReviewerKey, Signer, VerdictKind,
    check_verdict, new_event, reviewer_name,
};

const LONGEST_NOTE: usize = 10_000;

#[derive(Clone, Debug, PartialEq)]
pub struct Verdict {
    pub item: ItemId,
    pub kind: VerdictKind,
    pub note: Option<String>,
    pub manner: Manner,
}

impl Verdict {
    pub fn new(item: ItemId, kind: VerdictKind, note: Option<String>) -> Self {
        Self { item, kind, note, manner: Manner::Plain }
    }
}

/// The events count from now on, whether or not they reached the file.
#[derive(Clone, Debug)]
#[must_use]
pub struct Recorded {
    /// A token-shaped value in a note was replaced.
    pub had_secret: bool,
    /// They stay in memory and go out with the next save.
    pub save_error: Option<Error>,
}

impl Workspace {
    /// Signs this reviewer's events from now on. Whoever else takes the keyboard does not get the key.
    pub fn sign_as(&mut self, reviewer: &str, signer: Signer) {
        self.signers.insert(ReviewerKey::of(reviewer), signer);
    }

    /// All of the verdicts, in one write, or none. Each is tied to its item as this workspace shows it.
    pub fn record(
        &mut self,
        reviewer: &str,
        verdicts: &[Verdict],
        until: Option<Day>,
        now: SystemTime,
    ) -> Result<Recorded, Refusal> {
        let reviewer = reviewer_name(reviewer)?;
        let (mut new_events, mut had_secret) = (Vec::new(), false);
        for Verdict { item, kind, note, manner } in verdicts {
            let item = self.find(item)?;
            let note = clean_note(note.as_deref(), &mut had_secret)?;
            check_verdict(
                item,
                (&reviewer, *kind, *manner),
                note.is_some(),
                &self.proposal,
                (&self.assessment, &self.review),
            )?;
            if until.is_some() && !kind.grants() {
                return Err(Error::new(
                    format!("a {kind} has no end date"),
                    "give one only to accept, relax or overrule",
                )
                .into());
            }
            let act = self.assessment.verdict(
                item,
                (*kind, *manner),
                until,
                (&self.proposal, &self.review),
            );
            new_events.push(NewEvent {
                at: now,
                reviewer: reviewer.clone(),
                item: item.id.to_string(),
                act,
                note,
            });
        }
        Ok(self.commit(new_events, had_secret)?)
    }

    pub fn amend(
        &mut self,
        reviewer: &str,
        change: Change,
        reason: &str,
        now: SystemTime,
    ) -> Result<Recorded, Refusal> {
        self.require_ready()?;
        if !matches!(change, Change::Add(_)) {
            self.find(&change.subject())?;
        }
        change.check().map_err(Error::from)?;
        let mut had_secret = false;
        let note = clean_note(Some(reason), &mut had_secret)?
            .ok_or_else(|| Error::new("an amendment takes a reason", "say why"))?;
        let new = NewEvent {
            at: now,
            reviewer: reviewer_name(reviewer)?,
            item: change.subject().to_string(),
            act: Act::Amend(change),
            note: Some(note),
        };
        Ok(self.commit(vec![new], had_secret)?)
    }

    /// Takes an amendment back.
    pub fn retract(
        &mut self,
        reviewer: &str,
        change: Change,
        now: SystemTime,
    ) -> Result<Recorded, Refusal> {
        if !self.choices.amendments.iter().any(|amendment| amendment.change == change) {
            return Err(
                Error::new(format!("no amendment has {change}"), "name it as it was made").into()
            );
        }
        let new = NewEvent {
            at: now,
            reviewer: reviewer_name(reviewer)?,
            item: change.subject().to_string(),
            act: Act::Retract(change),
            note: None,
        };
        Ok(self.commit(vec![new], false)?)
    }

    /// Takes in what others wrote, and says whether there was any. Cheap enough to call several times a second.
    pub fn refresh(&mut self) -> Result<bool> {
        let news = self.store.poll()?;
        let has_news = news.is_some();
        self.take_in(news);
        Ok(has_news)
    }

    /// What others recorded since the last call.
    pub fn take_news(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.news)
    }

    /// How many events a failed save has kept out of the file.
    pub fn unsaved(&self) -> usize {
        self.unsaved.len()
    }

    /// Tries again to save them.
    pub fn save(&mut self) -> Result<()> {
        if self.unsaved.is_empty() {
            return Ok(());
        }
        // A verdict that the agent fails to sign stays in `unsaved` for the next try.
        let mut signed_late = false;
        for event in self.unsaved.iter_mut().filter(|event| event.signature.is_none()) {
            if let Some(signer) = self.signers.get(&event.author) {
                signer.sign(event)?;
                self.review.add(event.clone());
                signed_late = true;
            }
        }
        if signed_late {
            self.reassess();
        }
        let news = self.store.append(&self.unsaved)?;
        self.take_in(news);
        self.unsaved.clear();
        Ok(())
    }

    pub fn require_ready(&self) -> Result<(), Refusal> {
        match self.proposal.obstacles.first() {
            Some(obstacle) if self.proposal.decision != Decision::Ready => {
                Err(Refusal::Gate(Error::new(
                    format!("{}: {}", self.proposal.decision, obstacle.what),
                    &obstacle.remedy,
                )))
            }
            _ => Ok(()),
        }
    }

    fn find(&self, id: &ItemId) -> Result<&Item, Refusal> {
        self.require_ready()?;
        self.proposal.item(id).ok_or_else(|| {
            let has_it = |item: &&Item| item.calls().any(|(call, _)| ItemId::Call(call) == *id);
            if let Some(holder) = self.proposal.items.iter().find(has_it) {
                let problem = format!("{id} is no item of its own, but a part of {}", holder.id);
                return Error::new(problem, format!("give the verdict on {}", holder.id)).into();
            }
            let ids: Vec<_> = self.proposal.items.iter().map(|item| item.id.to_string()).collect();
            let hint = did_you_mean(&id.to_string(), ids.iter().map(String::as_str));
            Error::new(
                format!("there is no item {id}{hint}"),
                "`sandbox-harden items` lists them, and `amend` adds one",
            )
            .into()
        })
    }

    fn commit(&mut self, new_events: Vec<NewEvent>, had_secret: bool) -> Result<Recorded> {
        let (mut events, mut is_signing) = (Vec::new(), true);
        for new in new_events {
            let links = self.assessment.links(&new, &self.proposal, &self.review);
            let mut event = new_event(new, links)?;
            // If the agent fails now, saving tries again and tells why.
            if let Some(signer) = self.signers.get(&event.author).filter(|_| is_signing) {
                is_signing = signer.sign(&mut event).is_ok();
            }
            self.review.add(event.clone());
            events.push(event);
        }
        self.reassess_after(&events);
        self.unsaved.append(&mut events);
        Ok(Recorded { had_secret, save_error: self.save().err() })
    }

    fn take_in(&mut self, news: Option<News>) {
        if let Some(News::Added(events) | News::Replaced(events)) = &news {
            let unknown = events.iter().filter(|event| {
                self.review.thread(&event.item).iter().all(|known| known.id != event.id)
            });
            self.news.extend(unknown.cloned());
        }
        match news {
            Some(News::Added(events)) => {
                events.iter().for_each(|event| self.review.add(event.clone()));
                self.reassess_after(&events);
            }
            Some(News::Replaced(events)) => {
                self.review = events.into_iter().chain(self.unsaved.iter().cloned()).collect();
                self.reassess();
            }
            None => {}
        }
    }

    /// A verdict on one of ten thousand items should not cost a look at them all.
    fn reassess_after(&mut self, events: &[Event]) {
        self.review.check_signatures(self.assessment.terms.signers.as_deref());
        if self.assessment.follow(events, &self.proposal, &self.fingerprints, &self.review) {
            self.revision += 1;
        } else {
            self.reassess();
        }
    }
}

fn clean_note(note: Option<&str>, had_secret: &mut bool) -> Result<Option<String>> {
    let note = note.unwrap_or_default().trim().replace("\r\n", "\n");
    if note.chars().count() > LONGEST_NOTE {
        return Err(Error::new(
            format!("the note is over the limit of {LONGEST_NOTE} characters"),
            "shorten it, or link to the long text",
        ));
    }
    let scrubbed = scrub_prose(&note);
    *had_secret |= matches!(scrubbed, Cow::Owned(_));
    Ok(Some(scrubbed.into_owned()).filter(|note| !note.is_empty()))
}
