//! What the readers of one baseline share: the files read so far, and the choice of a workload.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::{Arc, LazyLock};

use regex::Regex;

use super::summary::listed_up_to;
use super::term::Term;
use crate::catalog::{Arch, did_you_mean};
use crate::input::document::{Node, documents};
use crate::input::{Error, NamedFile, Result, Text, sha256};

/// Files can refer to each other without end.
pub const MOST_FILES: usize = 256;

static COLOUR_CODE: LazyLock<Regex> =
    LazyLock::new(|| crate::input::fixed_regex(r"\x1b\[[0-9;]*[mK]"));

pub struct Loader {
    pub arch: Arch,
    /// The workload asked for.
    pub name: Option<String>,
    pub inputs: Inputs,
    /// The files that those of the request refer to.
    pub referred: Vec<PathBuf>,
    pub profiles: Vec<Rc<SeccompFile>>,
    pub trees: Trees,
    /// The folder whose files are being read.
    pub folder: Option<String>,
    files_read: usize,
}

impl Loader {
    pub fn new(arch: Arch, name: Option<String>, trees: Trees) -> Self {
        let (inputs, referred, profiles) = Default::default();
        Self { arch, name, inputs, referred, profiles, trees, folder: None, files_read: 0 }
    }

    pub fn text(&mut self, file: &NamedFile) -> Result<Text> {
        let text =
            if file.path.is_file() { Text::read_even_if_empty(file) } else { Text::read(file) }?;
        self.record(text)
    }

    /// A file that another refers to. None when it is not there, or is a device or a pipe.
    pub fn referred_text(&mut self, file: &NamedFile) -> Result<Option<Text>> {
        if !file.path.is_file() {
            return Ok(None);
        }
        self.referred.push(file.path.clone());
        self.record(Text::read_even_if_empty(file)?).map(Some)
    }

    pub fn referred_document(&mut self, file: &NamedFile) -> Result<Option<Node>> {
        let Some(text) = self.referred_text(file)? else { return Ok(None) };
        let first = self.trees.documents(text.clone())?.into_iter().next();
        first.map(Some).ok_or_else(|| text.error("the file is empty", "check that it was saved"))
    }

    fn record(&mut self, mut text: Text) -> Result<Text> {
        self.files_read += 1;
        if self.files_read > MOST_FILES {
            return Err(text.error(
                format!("the baseline reads over the limit of {MOST_FILES} files"),
                "look for files that refer to each other in a circle",
            ));
        }
        let input = input(&text);
        if !self.inputs.contains(&input) {
            self.inputs.push(input);
        }
        if text.content.contains('\x1b') {
            text.content = COLOUR_CODE.replace_all(&text.content, "").into_owned();
        }
        Ok(text)
    }
}

/// A seccomp file, or the `spec` of a Security Profiles Operator object.
pub struct SeccompFile {
    /// Without folder or `.json`.
    pub name: String,
    pub body: Node,
    pub is_operators: bool,
    /// Whether its file defines no workload. Such a profile is meant for the workload under review.
    pub stands_alone: bool,
}

/// One of several workloads, and the names that it answers to, the most telling first.
pub struct Candidate<T> {
    pub names: Vec<String>,
    pub workload: T,
}

impl Loader {
    /// The one that was asked for, or the only one. `kind` is a plural, such as "services".
    pub fn choose<T>(&self, kind: &str, mut candidates: Vec<Candidate<T>>) -> Result<T> {
        const MOST_LISTED: usize = 50;
        let wanted = self.name.as_deref().map(str::trim);
        let ranks = candidates.iter().map(|candidate| candidate.names.len()).max().unwrap_or(0);
        let answers = |candidate: &Candidate<T>, rank: usize| {
            candidate.names.get(rank).is_some_and(|name| Some(name.as_str()) == wanted)
        };
        let only = (0..ranks).find_map(|rank| {
            let mut found =
                (0..).zip(&candidates).filter(|(_, candidate)| answers(candidate, rank));
            found.next().filter(|_| found.next().is_none()).map(|(index, _)| index)
        });
        // A lone candidate is taken if no name was asked for, or if it has no name to compare.
        let is_alone =
            matches!(candidates.as_slice(), [one] if wanted.is_none() || one.names.is_empty());
        if let Some(index) = only.or(is_alone.then_some(0)) {
            return Ok(candidates.swap_remove(index).workload);
        }
        let labels = || {
            candidates
                .iter()
                .map(|candidate| candidate.names.first().map_or("one with no name", String::as_str))
        };
        let problem = match wanted {
            _ if candidates.is_empty() => {
                return Err(Error::new(
                    format!("the baseline holds no {kind}"),
                    "give the file that defines the workload",
                ));
            }
            None => format!("the baseline holds {} {kind}", candidates.len()),
            Some(name)
                if candidates
                    .iter()
                    .any(|candidate| candidate.names.iter().any(|known| known == name)) =>
            {
                format!("`{name}` fits several of the baseline's {kind}")
            }
            Some(name) => format!(
                "none of the baseline's {kind} is named `{name}`{}",
                did_you_mean(name, labels().take(1000).filter(|label| label.len() < 256))
            ),
        };
        let problem = format!("{problem}: {}", listed_up_to(MOST_LISTED, labels()));
        Err(Error::new(
            problem,
            "pick one with --name, or with `name` under `baseline` in the request",
        ))
    }
}

/// What one pass over a Compose project's services finds, which each of them would otherwise repeat.
#[derive(Default)]
pub struct Roster {
    /// Without the egress guards and the copies that stand for replicas.
    pub services: Vec<Rc<str>>,
    /// For each of them, its `container_name`.
    pub container_names: Vec<Option<String>>,
    /// Both kinds of name in lower case, for every baseline of the stack to share.
    pub names: Arc<BTreeSet<String>>,
    /// By a service's or a container's name: the positions of the services that may take its network or
    /// volumes, or link to it.
    pub dependents: HashMap<String, Vec<usize>>,
    /// The guards that join each service's network.
    pub guards: HashMap<String, Vec<Rc<str>>>,
    /// Each copy, with the service that it is a replica of.
    pub copies: Vec<(Rc<str>, String)>,
}

/// The names and hashes of files. Each workload in a folder of manifests has them all, so they are shared.
pub type Inputs = Vec<Arc<(String, String)>>;

pub fn input(text: &Text) -> Arc<(String, String)> {
    Arc::new((text.name.clone(), sha256(&text.content)))
}

/// A clone shares what the original remembers.
#[derive(Clone, Default)]
pub struct Trees {
    documents: Rc<RefCell<HashMap<Text, Result<Vec<Node>>>>>,
    rosters: Rc<RefCell<HashMap<Inputs, Result<Rc<Roster>>>>>,
}

impl Trees {
    /// For files that are read only once. A roster is as long as its stack, so theirs must not be kept.
    pub fn without_rosters(&self) -> Self {
        Self { documents: self.documents.clone(), rosters: Rc::default() }
    }

    pub fn documents(&self, text: Text) -> Result<Vec<Node>> {
        self.documents.borrow_mut().entry(text).or_insert_with_key(documents).clone()
    }

    pub fn roster(
        &self,
        inputs: Inputs,
        find: impl FnOnce() -> Result<Roster>,
    ) -> Result<Rc<Roster>> {
        self.rosters.borrow_mut().entry(inputs).or_insert_with(|| find().map(Rc::new)).clone()
    }
}

/// The file at `path`, as seen from the folder of `file`.
pub fn beside(file: &NamedFile, path: &str) -> NamedFile {
    let path = path.strip_prefix("./").unwrap_or(path);
    let join = |from: &Path| from.parent().unwrap_or(Path::new("")).join(path);
    NamedFile { name: join(Path::new(&file.name)).display().to_string(), path: join(&file.path) }
}

/// As `beside`, under a name that shows no value of a variable.
pub fn beside_by_term(file: &NamedFile, path: &Term) -> NamedFile {
    NamedFile { name: beside(file, &path.shown()).name, ..beside(file, &path.value()) }
}

pub fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}
