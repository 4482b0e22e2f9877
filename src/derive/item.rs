//! One grant that a reviewer judges, with everything needed to judge it.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::sync::Arc;

use strum::{Display, EnumString};

use super::phrases::list;
use super::{Alarm, Cause, ItemId};
use crate::baseline::{Baseline, Mount, Origin};
use crate::catalog::Syscall;
use crate::evidence::{Age, Entry, Ownership, Sightings, Verb};
use crate::posture::{AbsPath, ArgumentSet, Destination, Host, RiskLevel};

pub const SIGN_OFF_MEANING: &str = "approves the profile as a whole: this workload, these inputs, every grant \
    and the residual risk";

/// From the strongest to the weakest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display)]
#[strum(serialize_all = "lowercase")]
pub enum Basis {
    Observed,
    Documented,
    Implied,
    Runtime,
    Assumed,
}

#[derive(Clone, Debug)]
pub struct Item {
    pub id: ItemId,
    pub grant: Grant,
    pub basis: Basis,
    /// Why the workload needs it.
    pub reason: String,
    /// Completes "an attacker could …".
    pub attacker_gain: String,
    /// How the workload could do without it.
    pub avoid: String,
    /// What stops working if it is not granted.
    pub breaks: String,
    /// For an assumed grant, the observation that would settle it.
    pub doubt: Option<String>,
    /// Further things to weigh, each a sentence.
    pub cautions: Vec<String>,
    /// The least residual risk of a profile that grants it.
    pub risk: RiskLevel,
    pub seen: Sightings,
    /// Set when the item is withheld.
    pub conflict: Option<Conflict>,
    /// Short names for what brings the need about. They are stored in review files, so they
    /// hold no line numbers, process ids or prose that a later release might reword.
    pub causes: BTreeSet<String>,
    /// For a capability, the rule of each act that needs it. Several may share one cause.
    pub rules: BTreeSet<&'static str>,
    /// The programs that need it. Empty where the evidence does not say.
    pub by: Vec<Cause>,
    pub alarms: Vec<Alarm>,
    /// For a host or a name, whether the deployment sets it beside the workload.
    pub is_declared_peer: bool,
    /// For the allowlist: calls that the workload makes and that get ENOSYS, so that it falls back.
    pub redirected: BTreeSet<Syscall>,
    /// For a host or a capability: the calls that it needs beyond the allowlist.
    pub own_calls: Arc<BTreeMap<Syscall, CallGrant>>,
    /// For the margin: its sets in order, dropped ones too.
    pub parts: Vec<MarginPart>,
}

#[derive(Clone, Debug)]
pub enum Grant {
    /// The allowlist, the margin, one sensitive call, or the runtime's further calls without no-new-privileges.
    Calls(BTreeMap<Syscall, CallGrant>),
    Host(HostGrant),
    Path(PathGrant),
    /// A capability or the sign-off: the id says it all.
    Plain,
}

#[derive(Clone, Debug)]
pub struct CallGrant {
    pub arguments: ArgumentSet,
    pub basis: Basis,
    /// The named set that brings it in, such as "traced", "runtime" or "batch job".
    pub set: String,
    pub reason: String,
    pub seen: Sightings,
}

#[derive(Clone, Debug)]
pub struct HostGrant {
    /// What enforcement lets through. It differs from the id where the baseline can only be
    /// kept by naming addresses or peers, and for a resolver, which falls back on TCP.
    pub reach: BTreeSet<Destination>,
    pub addresses: BTreeSet<IpAddr>,
    pub is_resolver: bool,
    /// Whether data gets beyond it, as through a forward proxy or a resolver that answers any name.
    pub leads_further: bool,
}

#[derive(Clone, Debug, Default)]
pub struct PathGrant {
    pub storage: Storage,
    /// Whether Compose keeps it as data in a volume without a name, which it hands from one container to the next.
    pub has_unnamed_volume: bool,
    /// The baseline's mount that holds the path today.
    pub mount: Option<Mount>,
    /// What was written under it.
    pub targets: BTreeSet<AbsPath>,
    pub writers: BTreeSet<u32>,
    pub ownership: Option<Ownership>,
    /// Whether the workload loads code or configuration from it.
    pub is_loaded_from: bool,
    /// The direct children that were written at or under; none where they are many or not known.
    pub entries: Option<BTreeMap<AbsPath, Entry>>,
    pub holds_only_pid_files: bool,
    /// The most that it may hold as scratch, in GiB. Set where no recording shows a use of it.
    pub most_gib: Option<u32>,
}

impl PathGrant {
    /// What was written, and would be read-only if only `parts` were granted.
    pub fn left_out_by<'a>(&'a self, parts: &'a [AbsPath]) -> impl Iterator<Item = &'a AbsPath> {
        self.targets.iter().filter(|target| !parts.iter().any(|part| target.is_within(part)))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display, EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Storage {
    /// Starts empty on every run: a tmpfs or an emptyDir.
    #[default]
    Scratch,
    /// Keeps its contents: a volume.
    Data,
}

/// What forbids a withheld item.
#[derive(Clone, Debug, PartialEq)]
pub enum Conflict {
    Baseline(Origin),
    /// With the clause that says so.
    Threat(String),
}

impl std::fmt::Display for Conflict {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Baseline(Origin::Unstated) => f.write_str("the baseline forbids it"),
            Self::Baseline(origin) => write!(f, "the baseline forbids it ({origin})"),
            Self::Threat(clause) => write!(f, "the threat context forbids it (\"{clause}\")"),
        }
    }
}

impl Item {
    pub(super) fn new(id: ItemId, grant: Grant, basis: Basis, reason: impl Into<String>) -> Self {
        Self {
            id,
            grant,
            basis,
            reason: reason.into(),
            attacker_gain: String::new(),
            avoid: String::new(),
            breaks: String::new(),
            doubt: None,
            cautions: Vec::new(),
            risk: RiskLevel::Low,
            seen: Sightings::default(),
            conflict: None,
            causes: BTreeSet::new(),
            rules: BTreeSet::new(),
            by: Vec::new(),
            alarms: Vec::new(),
            is_declared_peer: false,
            redirected: BTreeSet::new(),
            own_calls: Arc::default(),
            parts: Vec::new(),
        }
    }

    pub(super) fn sign_off(baseline: &Baseline) -> Self {
        let reason = match list(baseline.settings.not_judged()) {
            none if none.is_empty() => SIGN_OFF_MEANING.into(),
            names => {
                format!(
                    "{SIGN_OFF_MEANING}. It also approves these settings, which are not judged: {names}"
                )
            }
        };
        Self {
            breaks: "the profile cannot be exported".into(),
            ..Self::new(ItemId::SignOff, Grant::Plain, Basis::Documented, reason)
        }
    }

    /// Adds a stated reason and clears any doubt. An observed item keeps its stronger basis.
    pub(super) fn document(&mut self, reason: &str) {
        if self.reason.is_empty() {
            self.reason = reason.to_string();
            self.breaks = "the workload is refused what its owners say it needs; \
                           no recording shows how it copes"
                .into();
        } else {
            self.reason = format!("{}; stated need: {reason}", self.reason);
        }
        self.basis = self.basis.min(Basis::Documented);
        (self.doubt, self.seen.age) = (None, Age::Newest);
        self.causes.insert(format!("stated: {reason}"));
    }

    /// A line of the workload's own output can imitate a call, so such a sighting proves nothing.
    pub(super) fn distrust_mixed_output(&mut self) {
        if self.basis == Basis::Observed && !self.seen.trusted {
            self.basis = Basis::Assumed;
            self.doubt = Some(
                "a trace written with `strace -o FILE`, apart from the workload's own output"
                    .into(),
            );
        }
    }

    /// A verdict on a host or a capability is about that grant, whatever calls it then needs.
    pub fn judged_calls(&self) -> impl Iterator<Item = (Syscall, &CallGrant)> {
        self.calls().filter(|_| matches!(self.grant, Grant::Calls(_)))
    }

    pub fn calls(&self) -> impl Iterator<Item = (Syscall, &CallGrant)> {
        let calls = if let Grant::Calls(calls) = &self.grant { calls } else { &self.own_calls };
        calls.iter().map(|(call, grant)| (*call, grant))
    }

    /// Whether only earlier recordings show the need for it.
    pub fn is_unseen(&self) -> bool {
        self.id.is_grant() && self.seen.age == Age::Earlier
    }

    pub fn host(&self) -> Option<(&Destination, &HostGrant)> {
        if let (ItemId::Host(destination), Grant::Host(grant)) = (&self.id, &self.grant) {
            Some((destination, grant))
        } else {
            None
        }
    }

    /// A host's recorded addresses, each with its ports.
    pub fn addresses(&self) -> impl Iterator<Item = Destination> {
        self.host().into_iter().flat_map(|(host, grant)| {
            grant.addresses.iter().map(|address| host.with_host(Host::address(*address)))
        })
    }

    /// Whether it lets a name, or those of a pattern, resolve.
    pub fn has_name(&self) -> bool {
        matches!(
            self.id,
            ItemId::Lookup(_)
                | ItemId::Host(Destination { host: Host::Name(_) | Host::Pattern(_), .. })
        )
    }

    /// The folders inside a path that the workload was seen to write in, none within another.
    pub fn folders_written(&self) -> Vec<AbsPath> {
        let Some((path, grant)) = self.path() else { return Vec::new() };
        let entries = || grant.entries.iter().flatten();
        let is_file = |target: &AbsPath| {
            entries().any(|(file, entry)| file == target && *entry != Entry::Directory)
        };
        let made =
            entries().filter(|(_, entry)| **entry == Entry::Directory).map(|(folder, _)| folder);
        // A target may be a file that was changed in place, and the acts name only folders.
        let acts = self.by.iter().filter(|cause| cause.act.verb == Verb::Writes);
        let mut seen =
            BTreeSet::from_iter(acts.filter_map(|cause| cause.act.subject.parse::<AbsPath>().ok()));
        if seen.is_empty() {
            seen.extend(grant.targets.iter().filter(|target| !is_file(target)).cloned());
        }
        let unseen = Vec::from_iter(
            made.filter(|folder| !seen.iter().any(|one| one.is_within(folder))).cloned(),
        );
        seen.extend(unseen);
        seen.retain(|folder| folder != path && folder.is_within(path));
        let is_outermost = |folder: &&AbsPath| {
            !folder.ancestors().any(|above| above != folder.as_str() && seen.contains(above))
        };
        seen.iter().filter(is_outermost).cloned().collect()
    }

    pub fn path(&self) -> Option<(&AbsPath, &PathGrant)> {
        if let (ItemId::Path(path), Grant::Path(grant)) = (&self.id, &self.grant) {
            Some((path, grant))
        } else {
            None
        }
    }
}

/// One set as it applies to this workload.
#[derive(Clone, Debug)]
pub struct MarginPart {
    /// What `amend drop` takes, and each call's `CallGrant::set`.
    pub name: &'static str,
    /// "it maps memory, so it will also resize and release it"
    pub reason: String,
    /// Where the evidence shows that behavior. It cites nothing for a path that is only stated.
    pub seen: Sightings,
    /// What it adds to the allowlist, or would add if it were not dropped.
    pub calls: Vec<Syscall>,
    /// Left out, since none of the code that ran can make them.
    pub cut: Vec<Syscall>,
    /// The reviewer's reason, if one dropped it.
    pub dropped: Option<String>,
}
