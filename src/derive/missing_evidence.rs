//! Stops a derivation that has too little evidence.

use super::{Granted, Inputs, Item, ItemId, Obstacle, dead_runs};
use crate::catalog::WorkloadClass;
use crate::evidence::{Gap, Source};
use crate::posture::{Axis, Relation};

const RECORD: &str = "record the workload with `strace -f -yy -s 4096 -o workload.strace COMMAND` \
                      and list the file under `evidence`";

pub fn missing_evidence(inputs: &Inputs<'_>, items: &[Item]) -> Vec<Obstacle> {
    let of_gap = |gap: &Gap| Obstacle { what: gap.what.clone(), remedy: gap.remedy.clone() };
    if inputs.behavior.sources.iter().any(Source::is_damaged) {
        return inputs.behavior.gaps.iter().map(of_gap).collect();
    }
    let mut obstacles = Vec::from_iter(dead_runs::obstacle(inputs));
    obstacles.extend(other_architecture(inputs));
    for axis in [Axis::Seccomp, Axis::Egress, Axis::Filesystem] {
        if inputs.is_settled(axis) || is_stated(inputs, axis) || can_be_assumed(inputs, axis) {
            continue;
        }
        let gaps = inputs.behavior.gaps.iter().filter(|gap| gap.unsettles.contains(&axis));
        let mut found: Vec<_> = gaps.map(of_gap).collect();
        if found.is_empty() {
            found.push(unknown(inputs, axis));
        }
        found.retain(|obstacle| !obstacles.contains(obstacle));
        obstacles.extend(found);
    }
    if obstacles.is_empty() && !inputs.has_recording() && is_no_tighter(inputs, items) {
        let what =
            "The result would be no tighter than the baseline, and no evidence stands behind it."
                .into();
        obstacles.push(Obstacle { what, remedy: RECORD.into() });
    }
    obstacles
}

fn other_architecture(inputs: &Inputs<'_>) -> Option<Obstacle> {
    let (recorded, wanted) = (inputs.behavior.arch?, inputs.arch);
    let what = format!("The evidence is from {recorded} and the profile is for {wanted}");
    match wanted.each().find(|one| !recorded.covers(*one)) {
        Some(missing) => Some(Obstacle {
            what: format!("{what}; {missing} has other calls."),
            remedy: format!("on an {missing} machine, {RECORD}"),
        }),
        None => (recorded != wanted).then(|| Obstacle {
            what: format!("{what} alone."),
            remedy: format!("remove `runtime.arch`, or list only the evidence from {wanted}"),
        }),
    }
}

/// Whether the request or a reviewer says what the axis needs, be it nothing.
pub fn is_stated(inputs: &Inputs<'_>, axis: Axis) -> bool {
    let (needs, threat) = (&inputs.request.needs, inputs.threat);
    match axis {
        Axis::Seccomp => inputs.request.seccomp_base.is_some(),
        Axis::Capabilities => true,
        Axis::Egress => needs.hosts.is_some() || threat.forbids_egress.is_some(),
        Axis::Filesystem => needs.writable_paths.is_some() || threat.forbids_writes.is_some(),
    }
}

/// Whether the workload's class may supply this axis. It may only when there is no recording at all.
fn can_be_assumed(inputs: &Inputs<'_>, axis: Axis) -> bool {
    let Some(class) = inputs.request.workload.class.filter(|_| !inputs.has_recording()) else {
        return false;
    };
    let is_self_contained = matches!(class, WorkloadClass::BatchJob | WorkloadClass::Cli)
        && inputs.request.threat.is_some();
    let threat = inputs.threat;
    match axis {
        Axis::Seccomp | Axis::Capabilities => true,
        Axis::Egress => {
            is_self_contained && threat.needs_egress.is_none() && threat.unbounded_egress.is_none()
        }
        Axis::Filesystem => is_self_contained && threat.needs_writes.is_none(),
    }
}

fn unknown(inputs: &Inputs<'_>, axis: Axis) -> Obstacle {
    let (subject, statement) = match axis {
        Axis::Egress => {
            ("which hosts it contacts", "state them under `needs.hosts` (`[]` for none)")
        }
        Axis::Filesystem => {
            ("where it writes", "state the paths under `needs.writable_paths` (`[]` for none)")
        }
        _ if inputs.has_recording() => {
            ("all the system calls it makes", "set `seccomp_base: docker-default`")
        }
        _ => ("which system calls it makes", "set `workload.class`"),
    };
    let is_short_of_a_threat = axis != Axis::Seccomp
        && inputs.request.threat.is_none()
        && !inputs.has_recording()
        && matches!(
            inputs.request.workload.class,
            Some(WorkloadClass::BatchJob | WorkloadClass::Cli)
        );
    let or_threat = if is_short_of_a_threat { ", or give a `threat_context`" } else { "" };
    Obstacle {
        what: format!("Nothing shows {subject}, so {axis} would be a guess."),
        remedy: format!("{RECORD}, or {statement}{or_threat}"),
    }
}

fn is_no_tighter(inputs: &Inputs<'_>, items: &[Item]) -> bool {
    let draft = items.iter().filter(|item| item.conflict.is_none() && item.id != ItemId::SignOff);
    let posture = Granted::new(draft.collect()).posture(inputs.baseline, inputs.arch);
    let floor = &inputs.baseline.posture;
    // Compare calls by name only.
    // Every profile limits clone and refuses clone3, so that does not count as tighter.
    let drops_a_call = floor
        .seccomp
        .allowed_calls(inputs.arch)
        .any(|call| call.name() != "clone3" && posture.seccomp.allowed(call).is_empty());
    let is_stricter =
        |axis: &Axis| posture.relation(floor, *axis, inputs.arch) == Relation::Stricter;
    !drops_a_call && ![Axis::Capabilities, Axis::Egress, Axis::Filesystem].iter().any(is_stricter)
}
