//! A bundle's manifest: which files it holds, and the facts of the approval that they came from.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::{Component, Path};

use serde::{Deserialize, Serialize};

use super::bundle::Bundle;
use super::{Mode, Subject};
use crate::derive::ItemId;
use crate::input::{Error, Result, Text, sha256, yaml};
use crate::review::{Approval, Difference, Facts, Profile};

pub const MANIFEST: &str = "manifest.json";
const MOST_BYTES: u64 = 128 << 20;
const VERSION: u32 = 1;
const RELEASE: &str = env!("CARGO_PKG_VERSION");

#[derive(Debug, Serialize, Deserialize)]
pub struct Manifest {
    version: u32,
    /// The release that wrote the bundle.
    #[serde(default)]
    release: String,
    mode: String,
    /// Each file's SHA-256, by its path in the bundle.
    files: BTreeMap<String, String>,
    /// The files that serve several workloads, and what each is. They have no hash, which two branches
    /// that change different workloads would both write.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    shared: BTreeMap<String, String>,
    pub workloads: BTreeMap<String, Exported>,
}

/// One workload, as it stood when the bundle was written.
#[derive(Debug, Serialize, Deserialize)]
pub struct Exported {
    approved: bool,
    /// The name of each claim that was made for it, by its path.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    claims: BTreeMap<String, String>,
    /// The facts of each item by its id, the sign-off among them.
    items: BTreeMap<String, Facts>,
}

#[derive(Deserialize)]
struct Versioned {
    version: u32,
}

impl Manifest {
    pub fn new(subjects: &[Subject<'_>], bundle: &Bundle) -> Self {
        let own = bundle.files.iter().filter(|(name, _)| !bundle.shared.contains_key(*name));
        let hashed = own.filter_map(|(name, text)| Some((name.clone(), file_hash(text.as_ref()?))));
        Self {
            version: VERSION,
            release: RELEASE.into(),
            mode: subjects.first().map_or(Mode::Enforce, |subject| subject.mode).to_string(),
            files: hashed.collect(),
            shared: bundle.shared.clone(),
            workloads: subjects
                .iter()
                .map(|subject| (subject.name.clone(), Exported::of(subject, bundle)))
                .collect(),
        }
    }

    /// None where the folder has none, as the first release's bundles do not.
    pub fn read(folder: &Path) -> Result<Option<Self>> {
        let path = folder.join(MANIFEST);
        if !path.is_file() {
            return Ok(None);
        }
        // A large project's manifest is past the limit for files that people write.
        let name = path.display().to_string();
        let mut content = String::new();
        let read =
            File::open(&path).and_then(|file| file.take(MOST_BYTES).read_to_string(&mut content));
        read.map_err(|error| Error::reading(&name, &error))?;
        let text = Text { name, content: content.trim_start_matches('\u{feff}').into() };
        let damaged = || text.error("this is not a bundle's manifest", "export the bundle again");
        let version =
            serde_json::from_str::<Versioned>(&text.content).map_err(|_| damaged())?.version;
        if version > VERSION {
            let problem =
                format!("the manifest has version {version}, from a newer sandbox-harden");
            return Err(Error::new(problem, "upgrade sandbox-harden").in_file(&text.name));
        }
        let manifest: Self = serde_json::from_str(&text.content).map_err(|_| damaged())?;
        let stays_inside = |name: &String| {
            Path::new(name).components().all(|part| matches!(part, Component::Normal(_)))
        };
        if manifest.names().all(stays_inside) { Ok(Some(manifest)) } else { Err(damaged()) }
    }

    /// A claim's name follows from its container's place in the pod, and replicas get none. Either change would
    /// leave the data behind.
    pub fn require_the_same_claims(&self, next: &Bundle) -> Result<()> {
        let claims =
            next.claims.iter().flat_map(|(name, own)| own.iter().map(move |one| (name, one)));
        for (name, (path, new)) in claims {
            let old = self.workloads.get(name).and_then(|exported| exported.claims.get(path));
            if let Some(old) = old.filter(|old| Some(*old) != new.as_ref()) {
                let new = new.as_deref().unwrap_or("one for each pod");
                return Err(Error::new(
                    format!(
                        "{path} of {name} would move from the claim {old} to {new}, without its data"
                    ),
                    format!("mount {old} there in the manifest; or copy the data, and add --force"),
                ));
            }
        }
        Ok(())
    }

    pub fn is_of_this_release(&self) -> bool {
        self.release == RELEASE
    }

    pub fn mode(&self) -> Mode {
        self.mode.parse().unwrap_or(Mode::Audit)
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.files.keys().chain(self.shared.keys())
    }

    pub fn lists(&self, name: &str) -> bool {
        self.files.contains_key(name) || self.shared.contains_key(name)
    }

    /// Whether it lists the file with this very text. None where it has no hash for it.
    pub fn vouches_for(&self, name: &str, text: &str) -> Option<bool> {
        self.files.get(name).map(|hash| *hash == file_hash(text))
    }

    /// JSON with a line for each file and each item, so that a change is a short diff. Git cannot merge
    /// changes to lines that touch, so a blank one parts the files, and the workloads.
    pub fn text(&self) -> String {
        fn lines(value: &serde_json::Value, depth: usize) -> String {
            let Some(entries) = value.as_object().filter(|entries| !entries.is_empty()) else {
                return yaml::flow(value);
            };
            let indent = "  ".repeat(depth);
            let entry = |(key, value): (&String, _)| {
                format!(
                    "{indent}  {}: {}",
                    yaml::flow(&key.as_str().into()),
                    lines(value, depth + 1)
                )
            };
            let between = if depth == 1 { ",\n\n" } else { ",\n" };
            format!(
                "{{\n{}\n{indent}}}",
                entries.iter().map(entry).collect::<Vec<_>>().join(between)
            )
        }
        lines(&serde_json::json!(self), 0) + "\n"
    }
}

/// Git may change the line ends.
fn file_hash(text: &str) -> String {
    sha256(text.replace("\r\n", "\n"))
}

impl Exported {
    fn of(subject: &Subject<'_>, bundle: &Bundle) -> Self {
        let profile = subject.profile;
        let lasting = bundle.claims.get(&subject.name).into_iter().flatten();
        let items = profile
            .proposal
            .items
            .iter()
            .map(|item| (item.id.to_string(), profile.assessment.facts(item)));
        Self {
            approved: profile.approval == Approval::Approved,
            claims: lasting
                .filter_map(|(path, claim)| Some((path.clone(), claim.clone()?)))
                .collect(),
            items: items.collect(),
        }
    }

    pub fn is_approved(&self) -> bool {
        self.approved
    }

    /// How the profile now differs, by the id of each item that does. The sign-off's entry tells which
    /// items came, went or have another status, and what changed in the inputs.
    pub fn changes(&self, profile: &Profile<'_>) -> Vec<(ItemId, Difference)> {
        let change = |item: &crate::derive::Item| {
            let (before, now) =
                (self.items.get(&item.id.to_string())?, profile.assessment.facts(item));
            let difference = match now.states_settings() && !before.states_settings() {
                true => Difference::across_releases(before, &now),
                false => Difference::between(before, &now),
            };
            (!difference.is_empty()).then(|| (item.id.clone(), difference))
        };
        profile.proposal.items.iter().filter_map(change).collect()
    }

    /// Whether it was written from this very profile, for this very workload.
    pub fn is_of(&self, profile: &Profile<'_>) -> bool {
        let now =
            profile.proposal.item(&ItemId::SignOff).map(|item| profile.assessment.facts(item));
        self.items.get(&ItemId::SignOff.to_string()) == now.as_ref()
    }
}
