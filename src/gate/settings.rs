//! Compares a deployment's settings with those that were signed off, as the export leaves them.

use super::image;
use crate::baseline::Baseline;
use crate::baseline::loader::file_name;
use crate::baseline::settings::{Departures, Settings};
use crate::derive::Proposal;
use crate::derive::phrases::short_list;
use crate::review::{Difference, Facts};

/// An export, read as a deployment.
pub struct Export {
    /// The workload first. Empty if the formats cannot say it.
    pub replicas: Vec<Baseline>,
    /// Whether it was read over the baseline's files, and so has all that they say.
    pub is_laid_over: bool,
}

impl Export {
    /// What a deployment like `found` should have: one for each replica.
    fn expected(&self, baseline: &Settings, found: &Settings) -> Vec<Settings> {
        let reviewed = if baseline.is_like(found) { baseline.clone() } else { Settings::default() };
        let alike = self.replicas.iter().map(|one| &one.settings).filter(|one| one.is_like(found));
        let whole = |exported: &Settings| match self.is_laid_over {
            true => exported.clone(),
            false => reviewed.clone().beside(exported),
        };
        let all: Vec<_> = alike.map(whole).collect();
        if all.is_empty() { vec![reviewed] } else { all }
    }
}

/// The failures and the notes, each a sentence.
pub fn compare(
    proposal: &Proposal,
    export: &Export,
    found: &Baseline,
) -> (Vec<String>, Vec<String>) {
    let (baseline, settings) = (&proposal.baseline.settings, &found.settings);
    let told = |expected: Settings| {
        let departures = expected.departures(settings, baseline.is_like(settings), image::SETTING);
        let [approved, deployed] =
            [&departures.approved, &departures.found].map(Facts::of_settings);
        (Difference::between(&approved, &deployed), departures)
    };
    let each = export.expected(baseline, settings).into_iter().map(told);
    let size = |one: &Difference| one.added.len() + one.removed.len() + one.changed.len();
    let (difference, Departures { unsure, unseen, .. }) =
        each.min_by_key(|(difference, _)| size(difference)).unwrap_or_default();
    let clauses = difference.clauses().into_iter();
    let mut failures: Vec<_> =
        clauses.map(|clause| format!("the deployment is not as approved: {clause}")).collect();
    let has_unsure_command =
        unsure.iter().any(|name| ["command", "entrypoint"].contains(&name.as_str()));
    failures.extend(
        unrecorded_program(proposal, found)
            .filter(|_| has_unsure_command)
            .map(|program| format!("the deployment starts {program}, which no recording starts")),
    );
    let mut notes = Vec::new();
    if !unsure.is_empty() {
        let remedy = match found.platform().is_on_an_engine() {
            true => " To settle it: give the image to `inspect` too.",
            false => "",
        };
        notes.push(format!(
            "Nobody reviewed these settings of the deployment, which may be its image's or its engine's: {}.{remedy}",
            short_list(unsure)
        ));
    }
    if !unseen.is_empty() {
        notes.push(format!(
            "The baseline does not show these settings of the deployment, so nobody reviewed them: {}.",
            short_list(unseen)
        ));
    }
    (failures, notes)
}

/// Where no file says what the image starts, the recordings do.
fn unrecorded_program<'a>(proposal: &Proposal, found: &'a Baseline) -> Option<&'a str> {
    let program = file_name(found.deployment.container().program.as_ref()?);
    let mut recorded =
        proposal.life.programs.keys().map(|path| file_name(path.as_str())).peekable();
    recorded.peek()?;
    (!recorded.any(|one| one == program)).then_some(program)
}
