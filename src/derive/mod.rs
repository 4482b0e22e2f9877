//! Request, behavior, baseline and amendments to a `Proposal`. Pure: no files, clock or terminal.

mod alarms;
mod amendment;
mod assemble;
mod attention;
mod baseline_view;
mod behavior;
mod capabilities;
mod causes;
mod command_programs;
mod coverage;
mod dead_runs;
mod egress;
pub mod enforcement;
mod grouped;
mod identity;
mod input_notes;
mod item;
mod item_id;
mod lookups;
mod margin;
mod missing_evidence;
mod note;
mod paths;
pub mod phrases;
mod proposal;
pub mod recorded_cluster;
mod replay;
mod risk;
mod seccomp;
mod secrets;
mod unrecorded;
mod without_lines;

use std::collections::{BTreeMap, BTreeSet};

use self::baseline_view::BaselineView;
use self::enforcement::{Enforcer, Enforcers};
use crate::baseline::Baseline;
use crate::catalog::Arch;
use crate::evidence::{Behavior, SourceKind};
use crate::input::{BaselineSource, Cluster, Request, RuntimeFacts, ThreatContext};
use crate::posture::{AbsPath, Axis, Decision};

pub use self::alarms::Alarm;
pub use self::amendment::{Amendment, Change, Choices};
pub use self::assemble::Granted;
pub use self::attention::{Attention, joint_act};
pub use self::baseline_view::SHARED_MEMORY;
pub use self::behavior::Process;
pub use self::causes::Cause;
pub use self::coverage::{Coverage, Phase, PhaseCoverage, Showing, UnwrittenFolder};
pub use self::grouped::{Grouped, whose};
pub use self::item::{
    Basis, CallGrant, Conflict, Grant, HostGrant, Item, MarginPart, PathGrant, SIGN_OFF_MEANING,
    Storage,
};
pub use self::item_id::{BehaviorPart, ItemId};
pub use self::note::{Note, NoteId};
pub use self::paths::mounted_files::is_engines_file;
pub use self::paths::placement::UNNAMED_VOLUME;
pub use self::proposal::{Obstacle, Proposal};
pub use self::replay::{Blocked, Replay, replay};
pub use self::risk::{residual_risk, risk_of_a_stop};
pub use self::seccomp::limits::describe_arguments;

/// Everything that the rules of each axis read.
struct Inputs<'a> {
    request: &'a Request,
    behavior: &'a Behavior,
    baseline: &'a Baseline,
    cluster: &'a Cluster,
    amendments: &'a [Amendment],
    volumes: &'a BTreeSet<AbsPath>,
    is_volume_named: &'a BTreeMap<AbsPath, bool>,
    /// The image's `VOLUME` paths for which the engine makes a volume of its own.
    image_volumes: &'a BTreeSet<AbsPath>,
    /// The grants that the request and the reviewers state, each with its reason.
    documented: &'a [(ItemId, String)],
    directory_links: &'a BTreeMap<AbsPath, AbsPath>,
    threat: &'a ThreatContext,
    arch: Arch,
    target: Enforcer,
    today: Enforcer,
}

impl Inputs<'_> {
    /// Whether anything recorded the workload at work; a file listing does not.
    fn has_recording(&self) -> bool {
        self.behavior.sources.iter().any(|source| source.kind != SourceKind::Listing)
    }

    /// What an engine reports of a running container has its volumes, and a deployment's files do not.
    fn knows_image_volumes(&self) -> bool {
        self.request.runtime.volumes.is_some() || !self.baseline.image_ids.is_empty()
    }

    fn is_settled(&self, axis: Axis) -> bool {
        self.behavior.settled.contains(&axis)
    }
}

fn documented(request: &Request, amendments: &[Amendment]) -> Vec<(ItemId, String)> {
    let needs = &request.needs;
    let mut stated = Vec::new();
    let mut add = |id: ItemId, reason: &str| stated.push((id, reason.to_string()));
    for need in &needs.syscalls {
        add(ItemId::Call(need.name), &need.reason);
    }
    for need in &needs.capabilities {
        add(ItemId::Capability(need.name), &need.reason);
    }
    for need in needs.hosts.iter().flatten() {
        add(ItemId::Host(need.name.clone()), &need.reason);
    }
    for need in needs.writable_paths.iter().flatten() {
        add(ItemId::Path(need.name.clone()), &need.reason);
    }
    for amendment in amendments {
        if let Change::Add(id) = &amendment.change {
            add(id.clone(), &amendment.attributed_reason());
        }
    }
    stated
}

/// The architecture that the profile is for.
pub fn architecture(request: &Request, behavior: &Behavior) -> Arch {
    request.runtime.arch.or(behavior.arch).unwrap_or_default()
}

pub fn derive(
    request: &Request,
    behavior: &Behavior,
    baseline: &Baseline,
    Choices { amendments, volumes, is_volume_named }: &Choices,
    Enforcers { target, today }: Enforcers,
) -> Proposal {
    let documented = documented(request, amendments);
    let BaselineView { baseline, directory_links, image_volumes, instance } =
        baseline_view::of(baseline, behavior, &documented, request);
    let threat = request.threat.clone().unwrap_or_default();
    let arch = architecture(request, behavior);
    let cluster = recorded_cluster::complete(&request.cluster, &baseline, behavior);
    let inputs = Inputs {
        cluster: &cluster,
        target,
        today,
        request,
        behavior,
        baseline: &baseline,
        amendments,
        volumes,
        is_volume_named,
        image_volumes: &image_volumes,
        documented: &documented,
        directory_links: &directory_links,
        threat: &threat,
        arch,
    };

    let mut notes = Vec::new();
    let identity = identity::identify(&inputs, &mut notes);
    let mut items = capabilities::items(&inputs, &mut notes);
    items.extend(egress::items(&inputs, &mut notes));
    items.extend(lookups::items(&inputs, &items));
    lookups::caution_of_open_resolvers(&mut items, target);
    items.extend(paths::items(&inputs, &mut notes));
    let calls = seccomp::items(&inputs, &mut items, &mut notes);
    items.extend(calls);
    items.extend(unrecorded::items(&inputs, &mut notes));
    items.extend(behavior::items(&inputs, &mut notes));
    items.sort_by(|a, b| a.id.cmp(&b.id));
    attention::mark_declared_peers(&mut items, &inputs);
    causes::attribute(&mut items, &behavior.activity);
    let mut own_alarms = alarms::raise(&mut items, behavior);
    items.append(&mut own_alarms);
    items.push(Item::sign_off(inputs.baseline));

    let (decision, obstacles) = match identity.obstacle {
        Some(obstacle) => (Decision::NeedsAgent, vec![obstacle]),
        None => match missing_evidence::missing_evidence(&inputs, &items) {
            none if none.is_empty() => (Decision::Ready, none),
            obstacles => (Decision::NeedsMoreEvidence, obstacles),
        },
    };
    if decision != Decision::Ready {
        items.clear();
        // Drop the notes about single axes, since no grants are proposed.
        notes.retain(|note| note.axis.is_none());
    }
    notes.extend(dead_runs::notes(&inputs));
    notes.extend(input_notes::of_inputs(&inputs));
    let coverage = Coverage::of(&inputs, &items);
    let mut proposal = Proposal {
        target,
        cluster: cluster.clone(),
        decision,
        obstacles,
        workload: identity.workload,
        shared_name: (request.shared_name().map(String::from)).filter(|_| baseline.name.is_none()),
        arch,
        items,
        notes,
        conflicts: input_notes::conflicts(&inputs),
        takes_inbound: egress::takes_inbound(&inputs),
        listeners: behavior.listeners.keys().cloned().collect(),
        unbounded_egress: egress::unbounded(&inputs),
        sources: behavior.sources.clone(),
        coverage,
        life: behavior.life.clone(),
        processes: behavior::tree(&behavior.activity),
        unrecorded: unrecorded::commands(&inputs).cloned().collect(),
        user: behavior.user.or(request.runtime.user).or(baseline.user.uid),
        group: behavior.group.or(request.runtime.group).or(baseline.user.gid),
        approvals: request.approvals.unwrap_or(1),
        threat: request.threat.clone(),
        knows_image_volumes: inputs.knows_image_volumes(),
        baseline,
        directory_links,
        image_volumes,
        instance,
        statements: statements(request),
    };
    enforcement::add_gaps(&mut proposal);
    secrets::hide(&mut proposal);
    proposal
}

fn statements(request: &Request) -> Vec<(&'static str, String)> {
    let RuntimeFacts { user, group, cwd, volumes, arch: _ } = &request.runtime;
    let prose = request.baseline.as_ref().and_then(|source| {
        if let BaselineSource::Prose { text, .. } = source { Some(text.clone()) } else { None }
    });
    let stated = [
        ("baseline", prose),
        ("threat_context", request.threat_statement.clone()),
        ("runtime.user", user.map(|uid| uid.to_string())),
        ("runtime.group", group.map(|gid| gid.to_string())),
        ("runtime.cwd", cwd.as_ref().map(ToString::to_string)),
        ("runtime.volumes", volumes.iter().map(phrases::list).find(|paths| !paths.is_empty())),
        ("cluster", request.cluster.statement()),
    ];
    stated.into_iter().filter_map(|(key, text)| Some((key, text?))).collect()
}
