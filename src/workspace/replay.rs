//! A profile against evidence that it was not made from.

use super::loading::{evidence_context, read_evidence};
use super::{Progress, Workspace};
use crate::derive::{self, Blocked, ItemId, Proposal, Replay};
use crate::evidence::{self, Behavior, Context, SourceKind};
use crate::input::{Error, NamedFile, Result};
use crate::review::Fingerprints;

impl Workspace {
    /// What the profile, as reviewed so far, would block in other evidence; and that evidence.
    pub fn replay(
        &self,
        files: &[NamedFile],
        progress: Progress<'_>,
    ) -> Result<(Replay, Behavior)> {
        if files.is_empty() {
            return Ok(Default::default());
        }
        // The request's listings describe the image, so they hold for any recording of it.
        let is_listing = |file: &&NamedFile| {
            self.behavior
                .sources
                .iter()
                .any(|source| source.kind == SourceKind::Listing && source.name == file.name)
        };
        let listings =
            self.request.evidence.iter().filter(is_listing).filter(|file| !file.is_stdin());
        let files: Vec<_> = files.iter().chain(listings).cloned().collect();
        // A summary's listing is not at hand, but it keeps the image's links.
        let directory_links = self.behavior.directory_links.clone();
        let context =
            Context { directory_links, ..evidence_context(&self.request, &self.baseline) };
        let behavior = evidence::read(&files, &context, progress)?;
        if behavior.sources.iter().all(|source| source.kind == SourceKind::Listing) {
            return Err(Error::new(
                "a file listing shows no calls to replay",
                "give a trace or an audit log",
            ));
        }
        if let Some(arch) = behavior.arch.filter(|arch| !self.proposal.arch.covers(*arch)) {
            let problem = format!(
                "this evidence is from {arch} and the profile is for {}",
                self.proposal.arch
            );
            return Err(Error::new(problem, "list a recording from each under `evidence`"));
        }
        Ok((
            derive::replay(&behavior, &self.proposal, &self.assessment.granted(&self.proposal)),
            behavior,
        ))
    }

    /// Whether a further recording would change anything that a reviewer judged or was told, other than
    /// the list of calls within what the profile allows.
    pub fn would_learn_from(
        &self,
        recording: &[NamedFile],
        progress: Progress<'_>,
    ) -> Result<bool> {
        let (replay, new) = self.replay(recording, progress)?;
        let (_, is_same) = self.proposal_with(recording, progress)?;
        let old = &self.behavior;
        Ok(!replay.blocked.is_empty()
            || !is_same
            || !new
                .life
                .signals_received
                .keys()
                .all(|one| old.life.signals_received.contains_key(one))
            || (new.life.restarts.count > 0 && old.life.restarts.count == 0)
            || (new.life.reruns.count > 0 && old.life.reruns.count == 0)
            || (!new.life.folders.is_empty() && old.life.folders.is_empty())
            || (new.life.serves_clients() && !old.life.serves_clients())
            || (new.activity.names_programs() && !old.activity.names_programs()))
    }

    /// Whether what was collected raises an item, or shows a refusal that no reviewer has judged.
    /// The use of a grant is no news, even if that was only assumed.
    pub fn would_reopen_for(
        &self,
        collected: &NamedFile,
        blocked: &[Blocked],
        progress: Progress<'_>,
    ) -> Result<bool> {
        let (proposal, is_same) = self.proposal_with(std::slice::from_ref(collected), progress)?;
        let is_news = |one: &Blocked| match one.id {
            ItemId::Call(call) => !self.behavior.calls.contains_key(&call),
            _ => !is_same,
        };
        let is_raised = |id: &ItemId| {
            !matches!(id, ItemId::Path(_) | ItemId::Host(_) | ItemId::Lookup(_))
                && self.proposal.item(id).is_none()
        };
        Ok(blocked.iter().filter(|one| one.is_certain).any(is_news)
            || proposal.items.iter().any(|item| is_raised(&item.id)))
    }

    /// The proposal with more evidence, and whether it is as today's but for its ordinary calls.
    fn proposal_with(
        &self,
        more: &[NamedFile],
        progress: Progress<'_>,
    ) -> Result<(Proposal, bool)> {
        let files = [self.location.recorded_evidence(&self.request), more.into()].concat();
        let both = read_evidence(&files, &self.request, &self.baseline, progress)?;
        let proposal =
            derive::derive(&self.request, &both, &self.baseline, &self.choices, self.enforcers);
        let is_same = self.fingerprints.match_but_for_calls(&Fingerprints::new(&proposal, &both));
        Ok((proposal, is_same))
    }
}
