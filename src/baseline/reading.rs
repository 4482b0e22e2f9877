//! What the readers of one baseline share: the files read so far, and the profiles given.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::profiles::Profile;
use super::summary::listed_up_to;
use crate::catalog::{Arch, did_you_mean};
use crate::input::document::{Node, documents};
use crate::input::{Error, NamedFile, Result, Text, sha256};

/// Files can refer to each other without end.
pub const MOST_FILES: usize = 256;

static COLOUR_CODE: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"\x1b\[[0-9;]*[mK]").ok());

pub struct Reading {
    pub arch: Arch,
    /// The workload asked for.
    pub name: Option<String>,
    pub inputs: Vec<(String, String)>,
    pub profiles: Vec<Profile>,
    files_read: usize,
}

/// One of several workloads, and the names that it answers to, the most telling first.
pub struct Candidate<T> {
    pub names: Vec<String>,
    pub workload: T,
}

impl Reading {
    pub fn new(arch: Arch, name: Option<String>) -> Self {
        Self { arch, name, inputs: Vec::new(), profiles: Vec::new(), files_read: 0 }
    }

    pub fn text(&mut self, file: &NamedFile) -> Result<Text> {
        let text = Text::read(file)?;
        self.record(text)
    }

    /// A file that another refers to. None when it is not there, or is a device or a pipe.
    pub fn referred_text(&mut self, file: &NamedFile) -> Result<Option<Text>> {
        if !file.path.is_file() {
            return Ok(None);
        }
        let opened =
            std::fs::File::open(&file.path).map_err(|error| Error::reading(&file.name, &error))?;
        self.record(Text::from_reader(&file.name, opened)?).map(Some)
    }

    pub fn referred_document(&mut self, file: &NamedFile) -> Result<Option<Node>> {
        let Some(text) = self.referred_text(file)? else { return Ok(None) };
        let first = documents(&text)?.into_iter().next();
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
        let input = (text.name.clone(), sha256(&text.content));
        if !self.inputs.contains(&input) {
            self.inputs.push(input);
        }
        if let Some(code) = COLOUR_CODE.as_ref().filter(|_| text.content.contains('\x1b')) {
            text.content = code.replace_all(&text.content, "").into_owned();
        }
        Ok(text)
    }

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

/// The file at `path`, as seen from the folder of `file`.
pub fn beside(file: &NamedFile, path: &str) -> NamedFile {
    let path = path.strip_prefix("./").unwrap_or(path);
    let join = |from: &Path| from.parent().unwrap_or(Path::new("")).join(path);
    NamedFile { name: join(Path::new(&file.name)).display().to_string(), path: join(&file.path) }
}

pub fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}
