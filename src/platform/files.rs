//! Tells each file's kind from its content, and hands the files to the reader of their platform.

use std::collections::HashSet;
use std::rc::Rc;

use super::{Instance, Listed, PLATFORMS, Role, Shared, Source};
use crate::baseline::loader::{Loader, SeccompFile};
use crate::baseline::profiles::profile_name;
use crate::baseline::variables::{Variables, assignment};
use crate::baseline::{Baseline, Origin, packet, prose};
use crate::input::document::{Node, only_document};
use crate::input::{Error, NamedFile, Result, Text};

const KINDS: &str = "give a Compose file, Kubernetes manifests, a systemd unit, a Quadlet file, a \
    seccomp profile, an OCI config.json, `docker inspect` or `crictl inspect` output, a `docker run` \
    command, a packet, or a description in known phrases";

/// Keys that start a line in a packet or a seccomp profile.
const TOP_KEYS: [&str; 2] = ["hardening_profile", "defaultAction"];

/// Whose some files are. Supporting files, such as a seccomp profile or variables, have no kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Kind {
    pub source: &'static str,
    pub role: Role,
}

pub struct Files {
    /// In the order in which they are asked.
    sources: Vec<Box<dyn Source>>,
    shared: Shared,
    descriptions: Vec<Text>,
    packets: Vec<Node>,
    /// Why the first file that says nothing cannot be all that there is.
    blank: Option<Error>,
}

impl Default for Files {
    fn default() -> Self {
        let sources = PLATFORMS.iter().flat_map(|parts| parts.sources).rev();
        Self::with(sources.map(|new| new()).collect())
    }
}

impl Files {
    pub fn with(sources: Vec<Box<dyn Source>>) -> Self {
        let (shared, descriptions, packets, blank) = Default::default();
        Self { sources, shared, descriptions, packets, blank }
    }

    /// A copy that more files can be added to, for reading the workload `name` alone.
    pub fn fork(&self, name: Option<&str>) -> Self {
        Self {
            sources: self.sources.iter().map(|source| source.fork(name)).collect(),
            shared: self.shared.clone(),
            descriptions: self.descriptions.clone(),
            packets: self.packets.clone(),
            blank: self.blank.clone(),
        }
    }

    pub fn add(&mut self, file: &NamedFile, text: Text, loader: &mut Loader) -> Result<()> {
        let text = text.without_fences();
        if is_blank(&text) {
            self.sources.iter_mut().for_each(|source| source.take_blank(file, &text));
            self.blank.get_or_insert_with(|| says_nothing(&text));
            return Ok(());
        }
        let mut rows = text
            .content
            .lines()
            .filter(|row| !["", "---"].contains(&row.trim()) && !row.trim_start().starts_with('#'));
        let Some(first) = rows.clone().next() else {
            return Err(says_nothing(&text));
        };
        let has_top_key = |row: &str| {
            let Some((key, _)) = row.split_once(':') else { return false };
            let key = key.trim_start_matches("- ").trim().trim_matches(['"', '\'']);
            TOP_KEYS.contains(&key) || PLATFORMS.iter().any(|parts| parts.top_keys.contains(&key))
        };
        let opens_json =
            ["{", "[", "//", "/*"].iter().any(|start| first.trim_start().starts_with(start));
        let is_document = !text.content.starts_with("#!") && (opens_json || rows.any(has_top_key));
        if self.sources.iter_mut().any(|source| source.take_text(file, &text, is_document)) {
            return Ok(());
        }
        if is_document {
            self.add_documents(file, loader.trees.documents(text)?, loader)?;
        } else if assignment(first)
            .is_some_and(|(name, _)| name == name.to_uppercase() || file.name.ends_with("env"))
        {
            Variables::default().read(&text)?;
            self.shared.assignments.push((file.clone(), text));
        } else {
            self.descriptions.push(text);
        }
        Ok(())
    }

    pub fn add_documents(
        &mut self,
        file: &NamedFile,
        documents: Vec<Node>,
        loader: &mut Loader,
    ) -> Result<()> {
        let mut roots = Vec::new();
        for document in documents {
            let listed = document.items().unwrap_or_else(|_| vec![document.clone()]);
            if listed.is_empty() {
                return Err(document.error(
                    "the list is empty",
                    "`docker inspect` prints that for a name it does not know; check the name",
                ));
            }
            roots.extend(listed);
        }
        for source in &mut self.sources {
            source.take_documents(file, &mut roots, loader)?;
        }
        roots.into_iter().try_for_each(|root| self.add_supporting(file, root, loader))
    }

    fn add_supporting(&mut self, file: &NamedFile, root: Node, loader: &mut Loader) -> Result<()> {
        let has_any = |keys: &[&str]| keys.iter().any(|key| root.has(key));
        if root.has("hardening_profile") {
            self.packets.push(root);
        } else if has_any(&["Internal", "internal"]) {
            let field = |key: &str| {
                if root.has(key) { root.get(key) } else { root.get(&key.to_lowercase()) }
            };
            self.shared.networks.insert(field("Name").text()?.into(), field("Internal").is_true()?);
        } else if has_any(&["defaultAction", "syscalls"])
            || (root.is_map() && root.entries()?.is_empty())
        {
            loader.profiles.push(Rc::new(SeccompFile {
                name: profile_name(&file.name),
                body: root,
                is_operators: false,
                stands_alone: true,
            }));
        } else if root.has("RepoTags") {
            return Err(root.error(
                "this describes an image, which has no sandbox",
                "run `docker inspect` on the container",
            ));
        } else {
            return Err(root.error("this is no kind of baseline that can be read", KINDS));
        }
        Ok(())
    }

    /// The sources that have files.
    fn given(&self) -> impl Iterator<Item = (&dyn Source, Role)> {
        self.sources.iter().rev().filter_map(|source| Some((source.as_ref(), source.role()?)))
    }

    /// What the files are, if they are all of one kind.
    pub fn kind(&self) -> Option<Kind> {
        self.given().next().map(|(source, role)| Kind { source: source.name(), role })
    }

    /// The source that claims any of these documents, which were found in a folder.
    pub fn claimant(&self, file: &NamedFile, roots: &[Node]) -> Option<Kind> {
        self.sources.iter().find_map(|source| {
            let role = roots.iter().find_map(|root| source.role_in_a_folder(file, root))?;
            Some(Kind { source: source.name(), role })
        })
    }

    /// Checks that each file taken for a prose description really parses as one.
    pub fn check_descriptions(&self, loader: &Loader) -> Result<()> {
        self.descriptions.iter().try_for_each(|text| described(text, loader).map(drop))
    }

    pub fn list(&self, loader: &mut Loader) -> Result<Vec<Listed>> {
        let source = self.given().find(|(_, role)| *role != Role::Part);
        source.map_or(Ok(Vec::new()), |(source, _)| source.list(&self.shared, loader))
    }

    pub fn unread(&self) -> Vec<Error> {
        self.given().flat_map(|(source, _)| source.unread()).collect()
    }

    pub fn instances(
        &self,
        name: &str,
        reviewed: &Baseline,
        taken: &HashSet<String>,
    ) -> Vec<Instance> {
        self.given().flat_map(|(source, _)| source.instances(name, reviewed, taken)).collect()
    }

    pub fn baseline(&self, loader: &mut Loader) -> Result<Baseline> {
        let mut floors = self.packets.iter().map(packet::read).collect::<Result<Vec<_>>>()?;
        let deployment = self.deployment(loader)?;
        if let (None, Some(blank)) = (&deployment, &self.blank) {
            return Err(blank.clone());
        }
        let mut baseline = match deployment {
            Some(baseline) => baseline,
            None => match floors.pop() {
                Some(baseline) => with_given_profile(baseline, loader)?,
                None if loader.profiles.is_empty() => {
                    return Err(Error::new("the baseline's files hold no workload", KINDS));
                }
                None => {
                    let mut baseline = Baseline::default();
                    loader.apply_lone_profile(&mut baseline)?;
                    baseline.note_no_workload();
                    baseline
                }
            },
        };
        for floor in floors {
            baseline.narrow_to(floor, loader.arch);
            baseline.understood = None;
        }
        Ok(baseline)
    }

    fn deployment(&self, loader: &mut Loader) -> Result<Option<Baseline>> {
        let mut given: Vec<_> = self.given().map(|(source, _)| source.name()).collect();
        given.extend(self.descriptions.first().map(|_| "a description in words"));
        if let Some(text) = self.descriptions.first() {
            let described = described(text, loader)?;
            if given.len() == 1 && self.descriptions.len() == 1 {
                return with_given_profile(described, loader).map(Some);
            }
        }
        if given.len() > 1 || self.descriptions.len() > 1 {
            let problem = format!(
                "the baseline mixes files that no engine combines: {}",
                given.join(" and ")
            );
            return Err(Error::new(
                problem,
                "give the files of one deployment; a seccomp profile or a packet may stand beside any",
            ));
        }
        let Some((source, _)) = self.given().next() else { return Ok(None) };
        source.read(&self.shared, loader).map(Some)
    }
}

/// Whether it is an override, a manifest or a drop-in that sets nothing. JSON or a unit that is empty was cut short.
fn is_blank(text: &Text) -> bool {
    let has_ending = |endings: [&str; 2]| endings.iter().any(|ending| text.name.ends_with(ending));
    let mut rows = text.content.lines().map(str::trim_end).filter(|row| !row.trim().is_empty());
    if has_ending([".conf", ".env"]) {
        return rows.all(|row| row.trim_start().starts_with(['#', ';']));
    }
    let is_idle = |key: &str| key == "version" || key.starts_with("x-");
    // Spares nearly every file a second parse.
    let may_be_blank = |row: &str| {
        let key = row.split_once(':').map(|(key, _)| key);
        !row.starts_with(char::is_alphabetic) || key.is_none_or(is_idle)
    };
    let entries = || only_document(text).and_then(|root| root.entries());
    has_ending([".yaml", ".yml"])
        && rows.all(may_be_blank)
        && entries().is_ok_and(|entries| entries.iter().all(|entry| is_idle(&entry.key)))
}

/// As `is_blank`, for a file that is yet to be read.
pub fn is_blank_file(file: &NamedFile) -> bool {
    file.path.is_file() && Text::read_even_if_empty(file).is_ok_and(|text| is_blank(&text))
}

fn says_nothing(text: &Text) -> Error {
    text.error("the file is empty, or sets nothing", KINDS)
}

/// Reads a file as prose. Any unrecognized file ends up here and may hold secrets, so errors never quote it.
fn described(text: &Text, loader: &Loader) -> Result<Baseline> {
    let rows =
        text.content.lines().map(|row| if row.trim_start().starts_with('#') { "" } else { row });
    let origin = Origin::Line { file: text.name.clone(), line: 1 };
    let problem = "this is no kind of baseline that can be read, and this line is no known phrase";
    let in_this_file = |error: Error| match error.line {
        Some(line) => text.error(problem, KINDS).at_line(line),
        None => error.in_file(&text.name),
    };
    prose::read(&rows.collect::<Vec<_>>().join("\n"), origin, loader.arch).map_err(in_this_file)
}

fn with_given_profile(mut baseline: Baseline, loader: &mut Loader) -> Result<Baseline> {
    if loader.apply_given_profile(&mut baseline)? {
        baseline.understood = None;
    }
    Ok(baseline)
}
