//! What the readers of one baseline share: the files read so far, and the profiles given.

use std::path::PathBuf;
use std::sync::LazyLock;

use regex::Regex;

use super::trees::Trees;
use crate::catalog::Arch;
use crate::input::document::Node;
use crate::input::{NamedFile, Result, Text, sha256};

/// Files can refer to each other without end.
pub const MOST_FILES: usize = 256;

static COLOUR_CODE: LazyLock<Regex> =
    LazyLock::new(|| crate::input::fixed_regex(r"\x1b\[[0-9;]*[mK]"));

pub struct Loader {
    pub arch: Arch,
    /// The workload asked for.
    pub name: Option<String>,
    pub inputs: Vec<(String, String)>,
    /// The files that those of the request refer to.
    pub referred: Vec<PathBuf>,
    pub profiles: Vec<SeccompFile>,
    pub trees: Trees,
    files_read: usize,
}

impl Loader {
    pub fn new(arch: Arch, name: Option<String>, trees: Trees) -> Self {
        let (inputs, referred, profiles) = Default::default();
        Self { arch, name, inputs, referred, profiles, trees, files_read: 0 }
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
        let input = (text.name.clone(), sha256(&text.content));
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
#[derive(Clone)]
pub struct SeccompFile {
    /// Without folder or `.json`.
    pub name: String,
    pub body: Node,
    pub is_operators: bool,
    /// Whether its file defines no workload. Such a profile is meant for the workload under review.
    pub stands_alone: bool,
}
