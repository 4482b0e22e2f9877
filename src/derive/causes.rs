//! Who needs each item: the programs whose acts brought it about.

use std::collections::BTreeMap;
use std::fmt;

use super::{BehaviorPart, Item, ItemId};
use crate::evidence::{Act, Activity, Actor, Citation, Sightings, Verb, program_name};
use crate::posture::{AbsPath, Destination};

/// One act of one program.
#[derive(Clone, Debug)]
pub struct Cause {
    pub actor: Actor,
    pub act: Act,
    pub succeeded: bool,
    /// Its subject ends in the call's flags.
    pub citation: Option<Citation>,
}

impl Cause {
    pub fn new(actor: &Actor, act: &Act, seen: &Sightings) -> Self {
        let citation = seen.citations.first().cloned();
        Self { actor: actor.clone(), act: act.clone(), succeeded: seen.succeeded, citation }
    }

    /// What the evidence shows of it.
    pub fn line(&self) -> String {
        self.citation.as_ref().map(Citation::gist).unwrap_or_default()
    }

    /// Completes "it …".
    pub fn deed(&self) -> String {
        let subject = &self.act.subject;
        let (does, to_do, end) = match self.act.verb {
            Verb::Starts => ("starts", "start", ""),
            Verb::StartsOnSocket => ("starts", "start", " on a network connection"),
            Verb::RunsOwn => ("runs", "run", ", which the workload wrote"),
            Verb::Listens => ("listens on", "listen on", ""),
            Verb::Reaches => ("reaches", "reach", ""),
            Verb::LooksUp => ("looks up", "look up", ""),
            Verb::Connects => ("connects to", "connect to", ""),
            Verb::Writes => ("writes in", "write in", ""),
            Verb::Changes => ("writes", "write", ""),
            Verb::Replaces => ("rewrites", "rewrite", ", which it had run"),
            Verb::Erases => ("erases", "erase", ""),
            Verb::MakesSetuid => ("makes", "make", " setuid"),
            Verb::Reads => ("reads", "read", ""),
            Verb::Uses => ("acts under the rule", "act under the rule", ""),
            Verb::Calls => ("calls", "call", ""),
        };
        match self.succeeded {
            true => format!("{does} {subject}{end}"),
            false => format!("tries to {to_do} {subject}{end}"),
        }
    }

    /// A start is its parent's doing.
    pub fn doer(&self) -> Option<&str> {
        match self.act.verb {
            Verb::Starts | Verb::StartsOnSocket | Verb::RunsOwn if self.is_about_itself() => {
                self.actor.parents().last().map(String::as_str)
            }
            _ => self.actor.program(),
        }
    }

    fn is_about_itself(&self) -> bool {
        self.actor.program() == Some(&self.act.subject)
    }
}

/// "gunicorn reads /etc/shadow".
impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.doer().map_or("it", program_name), self.deed())
    }
}

/// Finds the grants that an act needs, by their positions.
pub struct Grants(BTreeMap<ItemId, Vec<usize>>);

impl Grants {
    pub fn of(items: &[Item]) -> Self {
        let mut all = BTreeMap::<_, Vec<_>>::new();
        for (position, item) in items.iter().enumerate() {
            let addresses = item.addresses().map(ItemId::Host).filter(|id| *id != item.id);
            addresses.for_each(|id| all.entry(id).or_default().push(position));
            all.entry(item.id.clone()).or_default().insert(0, position);
        }
        Self(all)
    }

    pub fn needed_by(&self, act: &Act, items: &[Item]) -> Vec<usize> {
        let with =
            |id: Option<ItemId>| id.and_then(|id| self.0.get(&id)).cloned().unwrap_or_default();
        let subject = act.subject.as_str();
        match act.verb {
            Verb::Reaches => with(subject.parse::<Destination>().ok().map(ItemId::Host)),
            Verb::LooksUp => with(subject.parse().ok().map(ItemId::Lookup)),
            Verb::Calls => with(subject.parse().ok().map(ItemId::Call)),
            Verb::Uses => {
                let capabilities = items
                    .iter()
                    .enumerate()
                    .take_while(|(_, item)| item.id < ItemId::NewPrivileges);
                capabilities
                    .filter(|(_, item)| item.rules.contains(subject))
                    .map(|(at, _)| at)
                    .collect()
            }
            Verb::Writes
            | Verb::Changes
            | Verb::Replaces
            | Verb::Erases
            | Verb::RunsOwn
            | Verb::MakesSetuid => {
                // No mount of ours holds the kernel's own files, or a file in memory.
                let is_kernels = |path: &AbsPath| {
                    ["/proc", "/sys", "/dev"].iter().any(|top| path.is_within(top))
                        && !path.is_within(super::SHARED_MEMORY)
                };
                let path = subject.parse::<AbsPath>().ok().filter(|path| !is_kernels(path));
                let holders = path.iter().flat_map(AbsPath::ancestors);
                let mut found = holders.map(|above| with(above.parse().ok().map(ItemId::Path)));
                found.find(|positions| !positions.is_empty()).unwrap_or_default()
            }
            Verb::Starts | Verb::StartsOnSocket | Verb::Listens | Verb::Connects | Verb::Reads => {
                Vec::new()
            }
        }
    }
}

/// `items` are in id order.
pub fn attribute(items: &mut [Item], activity: &Activity) {
    let grants = Grants::of(items);
    let position = |id: ItemId| items.binary_search_by(|item| item.id.cmp(&id)).ok();
    let [allowlist, gains, programs, listeners] = [
        ItemId::Allowlist,
        ItemId::NewPrivileges,
        ItemId::Behavior(BehaviorPart::Programs),
        ItemId::Behavior(BehaviorPart::Listeners),
    ]
    .map(position);
    for (actor, act, seen) in activity.each().filter(|(actor, ..)| !actor.programs.is_empty()) {
        let positions = match act.verb {
            Verb::Starts => {
                let is_gainer = |at: &usize| {
                    items[*at]
                        .causes
                        .iter()
                        .any(|cause| program_name(cause) == program_name(&act.subject))
                };
                [allowlist, programs, gains.filter(is_gainer)].into_iter().flatten().collect()
            }
            Verb::Listens => Vec::from_iter(listeners),
            Verb::Reaches | Verb::LooksUp | Verb::Calls | Verb::Uses | Verb::Writes => {
                grants.needed_by(act, items)
            }
            _ => Vec::new(),
        };
        positions.into_iter().for_each(|at| items[at].by.push(Cause::new(actor, act, seen)));
    }
    // Ordinary calls are not kept by program. Where there is only one, there is no doubt.
    let mut lines = activity.actors.keys().map(|actor| &actor.programs);
    let first =
        lines.next().filter(|first| !first.is_empty() && lines.all(|other| other == *first));
    for item in items.iter_mut().filter(|item| item.by.is_empty() && item.seen.count > 0) {
        if let (ItemId::Call(call), Some(programs)) = (&item.id, first) {
            let actor = Actor { programs: programs.clone(), ..Actor::default() };
            item.by.push(Cause::new(&actor, &Act::new(Verb::Calls, call.name()), &item.seen));
        }
    }
}
