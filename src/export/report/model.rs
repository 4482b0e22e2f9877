//! What a report says of one workload. Markdown and HTML only lay it out.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexSet;
use strum::IntoEnumIterator;

use super::highlights::Highlights;

use crate::catalog::Arch;
use crate::derive::enforcement::{Enforcement, Level};
use crate::derive::phrases::{count, list, sentence};
use crate::derive::{
    Basis, Conflict, Grouped, Item, ItemId, MarginPart, Note, NoteId, Process, Showing,
    UnwrittenFolder, describe_arguments, whose,
};
use crate::evidence::Citation;
use crate::export::{Mode, Subject};
use crate::posture::{Axis, Egress, Posture, Relation, RiskLevel};
use crate::review::{Entry, Event, Profile, Status};

pub const AUDIT_WARNING: &str =
    "AUDIT MODE: this export only logs. The report shows what an enforcing one will refuse.";

pub struct Report<'a> {
    pub warning: Option<&'a str>,
    pub is_audit: bool,
    pub facts: Vec<(&'static str, String)>,
    pub highlights: Highlights,
    /// What it runs and listens on, and the alarms that ride on no grant.
    pub behavior: Vec<ItemRow>,
    pub processes: &'a [Process],
    /// None after a stop.
    pub grants: Option<Grants>,
    pub phases: Vec<PhaseRow>,
    pub folders: &'a [UnwrittenFolder],
    /// The commands that the baseline declares and no recording shows.
    pub unrecorded: Vec<ItemRow>,
    /// Sentences under a heading each.
    remarks: [(&'static str, Vec<String>); 2],
    notes: Vec<&'a Note>,
    /// The ids of its notes that a project's report gives once, for several workloads.
    shared_notes: IndexSet<NoteId>,
    /// Oldest first.
    pub record: Vec<Entry<'a>>,
}

/// The notes that the same several workloads have.
pub struct SharedNotes {
    pub heading: String,
    /// A sentence, where the heading leaves in doubt which workloads they are.
    pub every_name: Option<String>,
    pub notes: Vec<String>,
}

pub struct Grants {
    pub target: &'static str,
    pub risk: RiskLevel,
    pub why_risk: String,
    pub axes: Vec<AxisReport>,
}

pub struct AxisReport {
    pub axis: Axis,
    pub level: Level,
    pub shortfalls: Vec<String>,
    /// None where nothing enforces the profile's side.
    pub relation: Option<Relation>,
    pub baseline: Side,
    pub profile: Side,
    pub items: Vec<ItemRow>,
    pub call_sets: Vec<CallSetRow>,
    pub margin: Option<Vec<MarginRow>>,
    pub note: Option<&'static str>,
    /// What the baseline allows and the target will refuse.
    pub cut: Vec<ItemId>,
    /// What the baseline allows and the target still will, although it is not granted.
    pub left_open: Vec<ItemId>,
    pub lets_more_through: bool,
}

/// How much a posture allows on one axis.
pub struct Side {
    /// None where it allows anything.
    pub size: Option<usize>,
    pub words: String,
}

pub struct ItemRow {
    pub id: ItemId,
    pub basis: Basis,
    pub status: Status,
    /// None where there is no baseline, or the item grants nothing.
    pub baseline_allows: Option<bool>,
    /// It is not granted, and the target lets it through.
    pub is_unenforced: bool,
    /// It may be the user's own words.
    pub reason: String,
    /// Further sentences of ours.
    pub why: Vec<String>,
    /// Each program that needs it, with its parents and its user.
    pub by: Vec<String>,
    pub attacker_gain: Option<String>,
    pub seen: String,
    pub judgement: String,
}

pub struct CallSetRow {
    pub name: String,
    pub basis: Basis,
    pub calls: String,
}

pub struct MarginRow {
    pub name: &'static str,
    pub why: String,
    pub seen: String,
    pub calls: String,
    pub not_in_the_code: String,
}

pub const UNWRITTEN_FOLDERS: &str =
    "The workload may write these folders today. No recording did, so they become read-only.";

pub struct PhaseRow {
    pub name: String,
    pub showing: Showing,
    pub what: String,
    pub seen: String,
    pub remedy: Option<String>,
}

#[derive(strum::Display)]
pub enum Signature {
    #[strum(to_string = "{0}")]
    Key(String),
    #[strum(to_string = "does not fit")]
    Bad,
    #[strum(to_string = "unsigned")]
    None,
}

impl Signature {
    pub fn of(event: &Event) -> Self {
        let unfit = if event.signature.is_some() { Self::Bad } else { Self::None };
        event.signing_key().map_or(unfit, Self::Key)
    }
}

impl<'a> Report<'a> {
    pub fn of(subject: &Subject<'a>) -> Self {
        let (profile, proposal) = (subject.profile, subject.profile.proposal);
        let (enforcement, has_profile) = (profile.enforcement(), proposal.obstacles.is_empty());
        let grants = has_profile.then(|| Grants {
            target: enforcement.target.name,
            risk: profile.assessment.risk.level,
            why_risk: profile.assessment.risk.reason.clone(),
            axes: Axis::iter().map(|axis| AxisReport::of(profile, &enforcement, axis)).collect(),
        });
        let phases = proposal.coverage.phases.iter().map(|phase| PhaseRow {
            name: phase.phase.to_string(),
            showing: phase.showing,
            what: sentence(&phase.what),
            seen: first_place(&phase.citations),
            remedy: phase.remedy.as_deref().map(sentence),
        });
        let obstacles = (proposal.obstacles.iter())
            .map(|one| format!("{} To resolve it: {}", one.what, sentence(&one.remedy)));
        let highlights = Highlights::of(profile);
        Self {
            folders: &proposal.coverage.folders,
            warning: profile.warning().filter(|_| has_profile),
            is_audit: subject.mode == Mode::Audit,
            facts: facts(profile, &highlights),
            highlights,
            behavior: item_rows(profile, &enforcement, |id| {
                matches!(id, ItemId::Behavior(_) | ItemId::Alarm(_))
            }),
            processes: if has_profile { &proposal.processes } else { &[] },
            grants,
            phases: phases.filter(|_| has_profile).collect(),
            unrecorded: item_rows(profile, &enforcement, |id| matches!(id, ItemId::Unrecorded(_))),
            remarks: [
                ("What to do next", obstacles.collect()),
                ("Conflicts", proposal.conflicts.clone()),
            ],
            notes: proposal.notes.iter().chain(&profile.assessment.notes).collect(),
            shared_notes: IndexSet::new(),
            record: profile.record(),
        }
    }

    /// A report for each workload of a project, less the notes that several share; and those.
    pub fn of_each(subjects: &[Subject<'a>]) -> (Vec<Self>, Vec<SharedNotes>) {
        let mut reports = Vec::from_iter(subjects.iter().map(Self::of));
        let each = subjects.iter().zip(&reports);
        let notes = Grouped::from_iter(
            each.map(|(one, report)| (Some(one.name.as_str()), report.notes.clone())),
        );
        for report in &mut reports {
            let shared = report.notes.iter().filter(|note| notes.is_shared(note));
            report.shared_notes = shared.map(|note| note.id).collect();
            report.notes.retain(|note| !notes.is_shared(note));
        }
        let shared = notes.shared().into_iter().map(|(names, notes)| SharedNotes {
            heading: format!("Notes for {}", whose(names)),
            every_name: Some(list(names))
                .filter(|all| names.len() < subjects.len() && *all != whose(names))
                .map(|all| format!("They are {all}.")),
            notes: notes.iter().map(ToString::to_string).collect(),
        });
        (reports, shared.collect())
    }

    /// Each heading that has sentences, with them.
    pub fn remarks(&self) -> impl Iterator<Item = (&'static str, Vec<String>)> {
        let shared = (!self.shared_notes.is_empty()).then(|| {
            format!("Above, with the other workloads that have them: {}.", list(&self.shared_notes))
        });
        let notes = self.notes.iter().map(ToString::to_string).chain(shared).collect();
        self.remarks
            .clone()
            .into_iter()
            .chain([("Notes", notes)])
            .filter(|(_, all)| !all.is_empty())
    }
}

fn facts(profile: &Profile<'_>, highlights: &Highlights) -> Vec<(&'static str, String)> {
    let proposal = profile.proposal;
    let evidence = proposal.sources.iter().map(|one| format!("{} ({})", one.name, one.kind));
    let rows = [
        ("Decision", Some(proposal.decision.to_string())),
        ("Workload", proposal.workload.reference.as_ref().map(ToString::to_string)),
        ("Image", proposal.baseline.image.clone()),
        ("Date", Some(highlights.date())),
        ("Class", proposal.workload.class.map(|class| class.to_string())),
        ("Architecture", Some(proposal.arch.to_string())),
        ("Evidence", Some(list(evidence))),
        ("Baseline", proposal.baseline.understood.clone()),
        ("Settings not judged", Some(list(proposal.baseline.settings.not_judged()))),
        ("Threat context", proposal.threat.as_ref().map(|threat| threat.text.clone())),
        ("Target", Some(proposal.target.to_string())),
        ("Approval takes", Some(count(profile.assessment.approvals, "reviewer"))),
        ("Reviewers", Some(list(profile.reviewers()))),
        ("Sign-off", proposal.item(&ItemId::SignOff).map(|item| profile.judgement(item))),
    ];
    let stated = |value: Option<String>| value.filter(|value| !value.is_empty());
    let carried = profile.carried().into_iter().map(|carried| ("Rebuild", carried));
    rows.into_iter()
        .map(|(name, value)| (name, stated(value).unwrap_or("none".into())))
        .chain(carried)
        .collect()
}

impl AxisReport {
    fn of(profile: &Profile<'_>, enforcement: &Enforcement, axis: Axis) -> Self {
        let (proposal, level) = (profile.proposal, enforcement.level(axis));
        let (floor, arch) = (&proposal.baseline.posture, proposal.arch);
        let today = members(floor, axis, arch);
        // Hosts count as they were judged, not as they are pinned.
        let granted = match axis {
            Axis::Egress => {
                Some(profile.granted.hosts().map(|(to, _)| ItemId::Host(to.clone())).collect())
            }
            _ => members(&profile.posture, axis, arch),
        };
        let dropped = today.iter().zip(&granted).flat_map(|(today, granted)| today - granted);
        let (cut, left_open) = dropped.partition(|id| enforcement.blocks(id));
        let side = |members: &Option<BTreeSet<_>>, posture| Side {
            size: members.as_ref().map(BTreeSet::len),
            words: size_in_words(posture, axis, arch),
        };
        let of_calls = |id| proposal.item(id).filter(|_| axis == Axis::Seccomp);
        let sets_no_new_privileges =
            axis == Axis::Capabilities && profile.granted.no_new_privileges();
        Self {
            axis,
            level,
            shortfalls: enforcement.on(axis).map(|shortfall| shortfall.what.clone()).collect(),
            relation: (level != Level::None).then(|| profile.posture.relation(floor, axis, arch)),
            baseline: side(&today, floor),
            profile: side(&granted, &profile.posture),
            items: item_rows(profile, enforcement, |id| id.axis() == Some(axis)),
            call_sets: of_calls(&ItemId::Allowlist).map(call_sets).unwrap_or_default(),
            margin: of_calls(&ItemId::Margin)
                .map(|item| item.parts.iter().map(margin_row).collect()),
            note: sets_no_new_privileges.then_some("No-new-privileges must be set."),
            cut,
            left_open,
            lets_more_through: enforcement.on(axis).any(|shortfall| !shortfall.open.is_empty()),
        }
    }

    /// Its heading, and what to say where it has no item.
    pub fn words(&self) -> (&'static str, &'static str) {
        match self.axis {
            Axis::Seccomp => ("Seccomp", "No call is allowed."),
            Axis::Capabilities => ("Capabilities", "Every capability is dropped."),
            Axis::Egress => ("Egress", "No egress."),
            Axis::Filesystem => ("Filesystem", "Nothing is writable."),
        }
    }
}

/// What a posture allows on an axis, each named as an item would be; none where it allows anything.
fn members(posture: &Posture, axis: Axis, arch: Arch) -> Option<BTreeSet<ItemId>> {
    let Posture { seccomp, capabilities, egress, filesystem } = posture;
    match axis {
        Axis::Seccomp => Some(seccomp.allowed_calls(arch).map(ItemId::Call).collect()),
        Axis::Capabilities => Some(capabilities.iter().map(ItemId::Capability).collect()),
        Axis::Egress => (*egress != Egress::Open)
            .then(|| egress.destinations().cloned().map(ItemId::Host).collect()),
        Axis::Filesystem => (filesystem.readonly)
            .then(|| filesystem.writable_paths.iter().cloned().map(ItemId::Path).collect()),
    }
}

fn size_in_words(posture: &Posture, axis: Axis, arch: Arch) -> String {
    match axis {
        Axis::Seccomp => count(posture.seccomp.allowed_calls(arch).count(), "call"),
        Axis::Capabilities => count(posture.capabilities.len(), "capability"),
        Axis::Egress => match posture.egress.destinations().count() {
            0 => posture.egress.mode().into(),
            destinations => count(destinations, "destination"),
        },
        Axis::Filesystem if !posture.filesystem.readonly => "writable root".into(),
        Axis::Filesystem => format!(
            "read-only root, {}",
            count(posture.filesystem.writable_paths.len(), "writable path")
        ),
    }
}

fn item_rows(
    profile: &Profile<'_>,
    enforcement: &Enforcement,
    is_wanted: impl Fn(&ItemId) -> bool,
) -> Vec<ItemRow> {
    let wanted = profile.statuses().filter(|(item, _)| is_wanted(&item.id));
    let rows = wanted.map(|(item, status)| {
        let is_grant = item.id.is_grant();
        let is_forbidden = matches!(item.conflict, Some(Conflict::Baseline(_)));
        let has_baseline = profile.proposal.baseline.understood.is_some();
        let storage = item.path().filter(|_| status.is_granted()).map(|(_, grant)| grant.storage);
        let mut why = Vec::new();
        why.extend(storage.map(|storage| format!("Kept as {storage}.")));
        why.extend(item.cautions.iter().cloned());
        why.extend(
            item.doubt.iter().map(|doubt| sentence(&format!("What would settle it: {doubt}"))),
        );
        why.extend(item.conflict.iter().map(|conflict| format!("Conflict: {conflict}.")));
        why.extend(
            (!status.is_granted()).then(|| sentence(&profile.consequence(item).as_outcome())),
        );
        ItemRow {
            id: item.id.clone(),
            basis: item.basis,
            status,
            baseline_allows: (is_forbidden || (is_grant && has_baseline)).then_some(!is_forbidden),
            is_unenforced: is_grant && !status.is_granted() && !enforcement.blocks(&item.id),
            reason: sentence(&item.reason),
            why,
            by: match item.id {
                // The process tree says it better.
                ItemId::Allowlist | ItemId::Behavior(_) => Vec::new(),
                _ => IndexSet::<_>::from_iter(item.by.iter().map(|cause| cause.actor.to_string()))
                    .into_iter()
                    .collect(),
            },
            attacker_gain: (status.is_granted() && !item.attacker_gain.is_empty()).then(|| {
                format!("Risk {}: an attacker could {}", item.risk, sentence(&item.attacker_gain))
            }),
            seen: first_place(&item.seen.citations),
            judgement: profile.judgement(item),
        }
    });
    rows.collect()
}

fn call_sets(allowlist: &Item) -> Vec<CallSetRow> {
    let mut sets: BTreeMap<_, Vec<String>> = BTreeMap::new();
    for (call, grant) in allowlist.calls() {
        let name = describe_arguments(call, &grant.arguments)
            .map_or(call.to_string(), |limits| format!("{call} ({limits})"));
        sets.entry((grant.basis, grant.set.clone())).or_default().push(name);
    }
    let row =
        |((basis, name), calls): (_, Vec<_>)| CallSetRow { name, basis, calls: calls.join(", ") };
    sets.into_iter().map(row).collect()
}

fn margin_row(part: &MarginPart) -> MarginRow {
    MarginRow {
        name: part.name,
        why: sentence(&part.reason),
        seen: first_place(&part.seen.citations),
        calls: match &part.dropped {
            Some(reason) => format!("none, since it was dropped: {reason}"),
            None => list(&part.calls),
        },
        not_in_the_code: list(&part.cut),
    }
}

fn first_place(citations: &[Citation]) -> String {
    citations
        .first()
        .map(|citation| format!("{}:{}", citation.file.name, citation.line))
        .unwrap_or_default()
}
