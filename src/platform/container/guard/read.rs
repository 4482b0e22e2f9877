//! A workload behind an egress guard, read as one container with the guard's network and its list.

use super::Guard;
use crate::baseline::term::Term;
use crate::baseline::{Baseline, Origin, Setting};
use crate::platform::container::read::{Container, Flag};
use crate::posture::{Axis, Egress};

/// Takes the guards out of the list, and gives each to the containers that join it.
pub fn join_guards(containers: &mut Vec<Container>) {
    let (guards, others): (Vec<_>, _) = std::mem::take(containers)
        .into_iter()
        .partition(|container| container.as_guard().is_some());
    *containers = others;
    for container in containers.iter_mut() {
        let joined = container.last(Flag::Network).and_then(|mode| mode.split_once(':'));
        let Some((_, owner)) = joined.filter(|(kind, _)| kind.value() == "container") else {
            continue;
        };
        let Some(guard) = guards.iter().find(|guard| guard.answers_to(&owner)) else { continue };
        let is_of_the_network = |(flag, _): &(Flag, Term)| {
            matches!(flag, Flag::Network | Flag::Publish | Flag::Hostname)
        };
        container.flags.retain(|flag| !is_of_the_network(flag));
        container.flags.extend(guard.flags.iter().filter(|flag| is_of_the_network(flag)).cloned());
        container.guard = guard.as_guard();
    }
}

/// With the place of its list.
pub fn of_command(words: &[Term]) -> Option<(Guard, Origin)> {
    let values: Vec<_> = words.iter().map(Term::value).collect();
    let guard = Guard::of_command(&values)?;
    // A variable in the host list can change and must not be shown, so such a guard counts as altered.
    let is_fixed = words.iter().skip(3).all(|word| word.variables().next().is_none());
    Some((if is_fixed { guard } else { Guard::Altered }, words.last()?.origin.clone()))
}

impl Container {
    fn as_guard(&self) -> Option<(Guard, Origin)> {
        let entrypoint = self.last(Flag::Entrypoint).into_iter();
        of_command(&entrypoint.chain(&self.arguments).cloned().collect::<Vec<_>>())
    }

    fn answers_to(&self, name: &Term) -> bool {
        self.last(Flag::Name).into_iter().chain(&self.id).any(|own| own.written() == name.written())
    }

    pub fn apply_guard(&self, baseline: &mut Baseline) {
        let Some((guard, origin)) = &self.guard else { return };
        if *guard == Guard::Altered {
            let what = format!(
                "The egress guard at {origin} is not as an export writes it; it is taken to limit nothing."
            );
            baseline.cannot_tell(Axis::Egress, what, "export the profile again, and deploy that");
        }
        if let Some(egress) = guard.egress().filter(|_| baseline.posture.egress != Egress::None) {
            baseline.posture.egress = egress;
            baseline.set_origin(Setting::Axis(Axis::Egress), origin);
        }
    }
}
