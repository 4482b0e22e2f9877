//! What a verdict is about, as typed facts.
//!
//! Review files and bundles store facts and their hash, so the encoding is frozen: a fact is its kind's name and
//! a list of values. A value is an id, a number, a keyword or the user's own text, and never one of our sentences.

mod deployment;
mod item;
mod sign_off;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr};

use crate::baseline::image::repository;
use crate::derive::ItemId;
use crate::input::sha256;

pub use item::{calls_in, decode_clause, of_item};
pub use sign_off::{of_inputs, of_verdicts, recordings, workload};

/// Raise it when a change to the derivation or to these facts reopens stored sign-offs, so that
/// reviewers are told why. A sign-off records it, outside its fingerprint.
pub const RULES: u32 = 4;
const RULES_KEY: &str = "rules";

pub fn is_stamp(statement: &[String]) -> bool {
    statement.first().is_some_and(|key| key == RULES_KEY)
}

/// In the order in which differences are told. The encoding sorts by name, so this order is free.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, EnumString, IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Kind {
    // Of an item
    Basis,
    Cause,
    /// The rules of a capability's acts, which are finer than its causes.
    Acts,
    ForbiddenBy,
    /// The calls that it allows with any arguments.
    Calls,
    /// A call, then each alternative of its arguments.
    LimitedCall,
    Reaches,
    Storage,
    LoadedFrom,
    /// Of a reject alone: the other items that held this one, or lay in it, at the time.
    Beside,
    /// Of a reject alone: the other ids that named the same address or path at the time.
    Alias,
    // Of a sign-off
    Workload,
    Class,
    Architecture,
    Target,
    /// Egress is held by a guard, or by firewall rules of the unit.
    Guarded,
    /// The addresses that stand for names, on a target that knows no names.
    Pinned,
    Approvals,
    Risk,
    /// An id, its status and its fingerprint.
    Item,
    /// The hashes of all items and of their statuses, where there are too many to list.
    Items,
    /// A key of the request, and the hash of what it says.
    Statement,
    /// The name of one of the deployment's settings, and its values.
    Setting,
    /// A key that the deployment states, what may be shown of its value, and the hash of the rest.
    Stated,
    /// The hash of the baseline's seccomp filter.
    Filter,
    Mount,
    Exposure,
    Command,
    SeenCalls,
    SeenHosts,
    SeenListeners,
    SeenWrites,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "BTreeSet<Vec<String>>", try_from = "BTreeSet<Vec<String>>")]
pub struct Facts(BTreeSet<(Kind, Vec<String>)>);

impl Facts {
    /// Without values there is no fact.
    pub(super) fn add<T: ToString>(&mut self, kind: Kind, values: impl IntoIterator<Item = T>) {
        let values: Vec<_> = values.into_iter().map(|value| value.to_string()).collect();
        if !values.is_empty() {
            self.0.insert((kind, values));
        }
    }

    /// For values whose order means nothing.
    fn add_set<T: ToString>(&mut self, kind: Kind, values: impl IntoIterator<Item = T>) {
        self.add(kind, sorted(values));
    }

    pub fn with_ids<'a>(mut self, kind: Kind, ids: impl IntoIterator<Item = &'a ItemId>) -> Self {
        self.add_set(kind, ids);
        self
    }

    /// For a sign-off, with the number of the rules that derived its items.
    pub fn stamped(mut self) -> Self {
        self.add(Kind::Statement, [RULES_KEY.to_string(), RULES.to_string()]);
        self
    }

    /// None for a sign-off from before they were stamped.
    pub fn rules(&self) -> Option<u32> {
        let mut statements = self.of_kind(Kind::Statement);
        statements.find(|values| is_stamp(values))?.last()?.parse().ok()
    }

    /// Without the deployment's settings that only some releases name, so that an upgrade is not told as
    /// a change to them.
    pub fn in_every_release(&self) -> Self {
        const LASTING: [&str; 12] = [
            "ambient capabilities",
            "capabilities",
            "egress",
            "hosts",
            "image",
            "name",
            "no-new-privileges",
            "platform",
            "read-only paths",
            "read-only root",
            "writable paths",
            "first user",
        ];
        let lasting = self.iter().filter_map(|(kind, values)| match (kind, values) {
            (Kind::Stated, [name, shown, ..]) if name == "image" => {
                Some((Kind::Setting, vec![name.clone(), shown.clone()]))
            }
            (Kind::Setting, [name, ..]) if !LASTING.contains(&name.as_str()) => None,
            (Kind::Stated | Kind::Mount | Kind::Command, _) => None,
            _ => Some((kind, values.to_vec())),
        });
        Self(lasting.collect())
    }

    /// Earlier releases knew only a list of settings.
    pub fn states_settings(&self) -> bool {
        self.of_kind(Kind::Stated).next().is_some()
    }

    pub fn without(&self, is_left_out: impl Fn(Kind, &[String]) -> bool) -> Self {
        Self(self.0.iter().filter(|(kind, values)| !is_left_out(*kind, values)).cloned().collect())
    }

    /// Of a sign-off: the settings that name the image.
    pub fn image(&self) -> Self {
        self.without(|kind, values| {
            !matches!(kind, Kind::Stated | Kind::Setting)
                || values.first().is_none_or(|name| name != "image" && name != "image digest")
        })
    }

    /// Of a sign-off: all that tells one build from another.
    pub fn build(&self) -> Self {
        self.without(|kind, _| kind != Kind::Workload).with(&self.image())
    }

    /// Of a sign-off: the name that all builds of its image have.
    pub fn repository(&self) -> Option<String> {
        self.image().iter().find_map(|(_, values)| Some(repository(values.get(1)?)))
    }

    /// With each stated reason as it is scrubbed today. None if that changes nothing.
    pub fn scrubbed_anew(&self) -> Option<Self> {
        let anew = |cause: &String| match cause.strip_prefix("stated: ") {
            Some(reason) => format!("stated: {}", crate::input::scrub_prose(reason)),
            None => cause.clone(),
        };
        let mut facts = self.without(|kind, _| kind == Kind::Cause);
        facts.add_set(Kind::Cause, self.of_kind(Kind::Cause).flatten().map(anew));
        (facts != *self).then_some(facts)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (Kind, &[String])> {
        self.0.iter().map(|(kind, values)| (*kind, values.as_slice()))
    }

    pub fn of_kind(&self, wanted: Kind) -> impl Iterator<Item = &[String]> {
        self.iter().filter(move |(kind, _)| *kind == wanted).map(|(_, values)| values)
    }

    pub fn with(mut self, other: &Self) -> Self {
        self.0.extend(other.0.iter().cloned());
        self
    }

    /// The hash of these facts about the item with this id.
    pub fn fingerprint(&self, id: &str) -> String {
        short_hash(&serde_json::json!([id, self]).to_string())
    }
}

impl From<Facts> for BTreeSet<Vec<String>> {
    fn from(facts: Facts) -> Self {
        let row =
            |(kind, values): (Kind, _)| [vec![<&str>::from(kind).to_string()], values].concat();
        facts.0.into_iter().map(row).collect()
    }
}

impl TryFrom<BTreeSet<Vec<String>>> for Facts {
    type Error = &'static str;

    fn try_from(rows: BTreeSet<Vec<String>>) -> Result<Self, Self::Error> {
        let fact = |row: Vec<String>| {
            let (kind, values) = row.split_first()?;
            Some((kind.parse().ok()?, values.to_vec()))
        };
        rows.into_iter()
            .map(fact)
            .collect::<Option<_>>()
            .map(Self)
            .ok_or("a fact is of no known kind")
    }
}

fn sorted<T: ToString>(values: impl IntoIterator<Item = T>) -> BTreeSet<String> {
    values.into_iter().map(|value| value.to_string()).collect()
}

pub fn short_hash(text: &str) -> String {
    sha256(text)[..32].to_string()
}
