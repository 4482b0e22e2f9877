//! The settings of a deployment that an approval covers: all of them, less a short table of harmless ones.
//!
//! A reader collects `Statements` without asking what they mean, and its platform's `Table` makes `Settings`
//! of them. A key that the table lacks is a fact, is named as not judged, and its value is never shown.

mod secrets;
mod statements;
mod table;
mod variables;
mod word;

use std::collections::{BTreeMap, BTreeSet};

pub use self::statements::{Statements, Syntax, named};
pub use self::table::Table;
pub use self::word::{Giver, Word};

#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// The text of the table that settled them; none for a description or a packet.
    vocabulary: Option<&'static str>,
    entries: BTreeMap<String, Setting>,
    parts: BTreeSet<String>,
    pub sight: Sight,
    /// The starts of the names that something adds after the review, such as an injector of sidecars.
    pub added_later: &'static [&'static str],
}

#[derive(Clone, Debug)]
struct Setting {
    words: Vec<Word>,
    /// What it is a setting of, if not of the workload.
    part: Option<String>,
    is_judged: bool,
    is_usual: bool,
}

/// Which settings some files would show if the deployment had them, by the starts of their names.
#[derive(Clone, Copy, Debug, Default)]
pub enum Sight {
    #[default]
    All,
    Only(&'static [&'static str]),
    AllBut(&'static [&'static str]),
}

impl Sight {
    fn takes_in(self, name: &str) -> bool {
        let has = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
        match self {
            Self::All => true,
            Self::Only(starts) => has(starts),
            Self::AllBut(starts) => !has(starts),
        }
    }
}

/// The settings in which a deployment departs from what was approved, as each side has them.
#[derive(Default)]
pub struct Departures {
    pub approved: Settings,
    pub found: Settings,
    /// Those that nobody reviewed, and that may be the image's or the engine's.
    pub unsure: Vec<String>,
    /// Those that nobody reviewed, because the review saw no deployment of this kind.
    pub unseen: Vec<String>,
}

impl Settings {
    pub fn is_unread(&self) -> bool {
        self.vocabulary.is_none()
    }

    pub fn is_like(&self, other: &Self) -> bool {
        self.vocabulary.is_some() && self.vocabulary == other.vocabulary
    }

    pub fn get(&self, name: &str) -> Option<&Word> {
        self.entries.get(name)?.words.first()
    }

    /// Each one's name, what may be shown of it, and what is signed where that says more.
    pub fn each(&self) -> impl Iterator<Item = (&str, String, Option<String>)> {
        self.entries.iter().map(|(name, setting)| {
            let sorted = |part: fn(&Word) -> &str| {
                Vec::from_iter(BTreeSet::from_iter(setting.words.iter().map(part))).join(", ")
            };
            let (shown, signed) = (sorted(|word| &word.shown), sorted(|word| &word.masked));
            let signed = (signed != shown).then_some(signed);
            (name.as_str(), shown, signed)
        })
    }

    /// The names of those that the deployment states and no rule of ours rates.
    pub fn not_judged(&self) -> impl Iterator<Item = &str> {
        let is_stated = |word: &Word| word.giver != Giver::Other;
        let open = self
            .entries
            .iter()
            .filter(move |(_, setting)| !setting.is_judged && setting.words.iter().any(is_stated));
        open.map(|(name, _)| name.as_str())
    }

    /// Adds the settings of what runs beside the workload, where another table has settled them.
    pub fn add_part(&mut self, part: &str, other: Self) {
        for (name, setting) in other.entries {
            let setting = Setting { part: Some(part.into()), ..setting };
            self.entries.insert(format!("{name} of {part}"), setting);
        }
        self.parts.insert(part.into());
    }

    /// Lets each value pass for any of `approved` that `is_same`, which is given the key and the two values.
    pub fn respell_as(&mut self, approved: &Self, is_same: impl Fn(&str, &str, &Word) -> bool) {
        for (name, Setting { words, part, .. }) in &mut self.entries {
            let of_part = part.as_ref().and_then(|part| name.strip_suffix(&format!(" of {part}")));
            let known = approved.entries.get(name).map_or(&[][..], |setting| &setting.words);
            for word in words {
                let key = of_part.unwrap_or(name);
                let own = known.iter().find(|own| is_same(key, word.value(), own));
                *word = std::mem::take(word).also(|_| Some(own?.value().into()));
            }
        }
    }

    /// With what an export adds that restates only a part of the deployment. Either one's value will do.
    pub fn beside(mut self, export: &Self) -> Self {
        for (name, setting) in &export.entries {
            match self.entries.get_mut(name) {
                Some(own) => {
                    let is_exact = |word: &&Word| !word.resolved.contains(secrets::ANY);
                    let restated = setting.words.iter().filter(is_exact).cloned();
                    own.words.extend(restated.map(Word::optional));
                }
                None => drop(self.entries.insert(name.clone(), setting.clone())),
            }
        }
        self.parts.extend(export.parts.iter().cloned());
        self
    }

    /// How `found` departs from these. `is_reviewed` says whether the review saw a deployment of its kind.
    /// The caller compares the setting `apart` itself.
    pub fn departures(&self, found: &Self, is_reviewed: bool, apart: &str) -> Departures {
        let mut departures = Departures::default();
        let names = BTreeSet::from_iter(self.entries.keys().chain(found.entries.keys()));
        for name in names.into_iter().filter(|name| *name != apart) {
            let (was, is) = (self.entries.get(name), found.entries.get(name));
            let [approved, deployed] = [was, is].map(|side| side.map_or(&[][..], |one| &one.words));
            let is_new = |word: &&Word| !approved.iter().any(|known| known.accepts(word));
            let has_new = |giver| deployed.iter().filter(is_new).any(|word| word.giver == giver);
            let is_missed =
                |known: &Word| !known.may_lack && !deployed.iter().any(|word| known.accepts(word));
            let part = was.or(is).and_then(|setting| setting.part.as_ref());
            let would_show =
                found.sight.takes_in(name) && part.is_none_or(|part| found.parts.contains(part));
            let is_added_later = was.is_none()
                && part.is_none_or(|part| !self.parts.contains(part))
                && self.added_later.iter().any(|start| part.unwrap_or(name).starts_with(start));
            let lacks = (is.is_some() || would_show) && approved.iter().any(is_missed);
            let is_usual = !is_reviewed && part.is_none() && is.is_some_and(|one| one.is_usual);
            if lacks || (has_new(Giver::Deployment) && !is_usual && !is_added_later) {
                departures.approved.entries.extend(was.map(|one| (name.clone(), one.clone())));
                departures.found.entries.extend(is.map(|one| (name.clone(), one.clone())));
            } else if has_new(Giver::Deployment) {
                departures.unseen.push(name.clone());
            } else if has_new(Giver::Unsure) {
                departures.unsure.push(name.clone());
            }
        }
        departures
    }
}
