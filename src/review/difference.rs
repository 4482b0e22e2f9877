//! How two sets of facts differ, in words. Hashes are compared and never shown.

use std::collections::BTreeMap;

use super::facts::{Facts, Kind, decode_clause, is_stamp};
use crate::catalog::Syscall;
use crate::derive::phrases::list;
use crate::derive::{ItemId, describe_arguments};
use crate::posture::ArgumentSet;

pub(super) const FEWER_FACTS: &str =
    "an earlier release recorded it, with fewer facts than a sign-off now covers";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Difference {
    pub added: Vec<Thing>,
    pub removed: Vec<Thing>,
    /// Each a clause, such as "the risk was low and is medium".
    pub changed: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Thing {
    /// Such as "call fsync".
    pub words: String,
    /// Set when the thing is a whole item.
    pub item: Option<ItemId>,
}

/// Each thing that facts speak of, with what they say of it.
type Things = BTreeMap<String, State>;

#[derive(Default, PartialEq)]
struct State {
    shown: String,
    hash: String,
    is_item: bool,
}

impl Difference {
    pub fn between(before: &Facts, now: &Facts) -> Self {
        let (before, now) = (&things(before), &things(now));
        let only_in = |these: &Things, those: &Things| {
            let own = these.iter().filter(|(name, _)| !those.contains_key(*name));
            let tell = |(name, State { shown, is_item, .. }): (&String, &State)| Thing {
                words: if shown.is_empty() { name.clone() } else { format!("{name} ({shown})") },
                item: name.parse().ok().filter(|_| *is_item),
            };
            own.map(tell).collect()
        };
        let change = |(name, is): (&String, &State)| match before
            .get(name)
            .filter(|was| *was != is)?
        {
            was if was.shown == is.shown => Some(format!("{name} changed")),
            was => Some(format!("{name} was {} and is {}", or_any(&was.shown), or_any(&is.shown))),
        };
        Self {
            added: only_in(now, before),
            removed: only_in(before, now),
            changed: now.iter().filter_map(change).collect(),
        }
    }

    /// For a sign-off that was given under earlier rules, which knew other facts of a deployment.
    pub fn across_releases(before: &Facts, now: &Facts) -> Self {
        let mut difference = Self::between(&before.in_every_release(), &now.in_every_release());
        difference.changed.insert(0, FEWER_FACTS.into());
        difference
    }

    pub(super) fn of_one_change(change: String) -> Self {
        Self { changed: vec![change], ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// All of it, as clauses. Long lists are cut short.
    pub fn clauses(&self) -> Vec<String> {
        self.clauses_of_at_most(12)
    }

    pub fn every_clause(&self) -> Vec<String> {
        self.clauses_of_at_most(usize::MAX)
    }

    fn clauses_of_at_most(&self, most: usize) -> Vec<String> {
        let cut = |all: &[String]| {
            let more = all.len().saturating_sub(most);
            all.iter()
                .take(most)
                .cloned()
                .chain((more > 0).then(|| format!("{more} more")))
                .collect::<Vec<_>>()
        };
        let words =
            |things: &[Thing]| Vec::from_iter(things.iter().map(|thing| thing.words.clone()));
        let labelled = [("new", words(&self.added)), ("gone", words(&self.removed))];
        let lists = labelled.into_iter().filter(|(_, things)| !things.is_empty());
        cut(&self.changed)
            .into_iter()
            .chain(lists.map(|(label, things)| format!("{label}: {}", list(cut(&things)))))
            .collect()
    }
}

fn things(facts: &Facts) -> Things {
    let mut things = Things::new();
    for (kind, values) in facts.iter() {
        let (first, rest) =
            values.split_first().map_or(("", &[][..]), |(first, rest)| (first.as_str(), rest));
        let mut put = |name: String, shown: String, hash: &[String]| {
            things.insert(name, State { shown, hash: hash.concat(), is_item: kind == Kind::Item })
        };
        let mut each = |noun: &str| {
            values.iter().for_each(|value| drop(put(format!("{noun} {value}"), String::new(), &[])))
        };
        match kind {
            Kind::Beside | Kind::Alias => {}
            Kind::Statement if is_stamp(values) => {}
            Kind::Pinned => each("a name's address"),
            Kind::Guarded => {
                drop(put("the firewall that enforces egress".into(), String::new(), &[]))
            }
            Kind::Cause => each("cause"),
            Kind::Acts => each("an act under the rule"),
            Kind::Calls => each("call"),
            Kind::Reaches => each("reach to"),
            Kind::SeenCalls => each("recorded call"),
            Kind::SeenHosts => each("recorded contact with"),
            Kind::SeenListeners => each("recorded listener on"),
            Kind::SeenWrites => each("recorded write in"),
            Kind::ForbiddenBy => {
                drop(put(format!("a ban by the {}", first.replace('_', " ")), String::new(), &[]))
            }
            Kind::LoadedFrom => {
                drop(put("code or configuration loaded from it".into(), String::new(), &[]))
            }
            Kind::LimitedCall => drop(put(format!("call {first}"), limits(first, rest), rest)),
            Kind::Item => drop(put(first.into(), rest.first().cloned().unwrap_or_default(), rest)),
            Kind::Items => drop(put("an item or its status".into(), String::new(), values)),
            Kind::Statement => {
                drop(put(format!("the {}", first.replace(['_', '-'], " ")), String::new(), rest))
            }
            Kind::Filter => {
                drop(put("the baseline's seccomp filter".into(), String::new(), values))
            }
            Kind::Setting => drop(put(format!("the baseline's {first}"), rest.join(" "), rest)),
            Kind::Stated => drop(put(
                format!("the setting {first}"),
                rest.first().cloned().unwrap_or_default(),
                rest,
            )),
            Kind::Mount => {
                drop(put(format!("the mount at {first}"), rest.join(" ").replace("  ", " "), rest))
            }
            Kind::Exposure => drop(put(
                format!("host access ({})", values.join(" ").trim_end()),
                String::new(),
                &[],
            )),
            Kind::Command => {
                drop(put(format!("the command {}", values.join(": ")), String::new(), &[]))
            }
            Kind::Approvals => drop(put("the number of approvals".into(), first.into(), &[])),
            Kind::Basis
            | Kind::Storage
            | Kind::Workload
            | Kind::Class
            | Kind::Architecture
            | Kind::Target
            | Kind::Risk => {
                put(format!("the {}", <&str>::from(kind)), first.into(), &[]);
            }
        }
    }
    things
}

/// An empty value means a call with no argument limits.
fn or_any(shown: &str) -> &str {
    if shown.is_empty() { "unlimited" } else { shown }
}

fn limits(call: &str, clauses: &[String]) -> String {
    let decoded: Option<ArgumentSet> = clauses.iter().map(|clause| decode_clause(clause)).collect();
    // The first format holds them in words.
    let Some(arguments) = decoded else { return clauses.join(", ") };
    Syscall::named(call).and_then(|call| describe_arguments(call, &arguments)).unwrap_or_default()
}
