//! From the files and folders named to sources of known kinds, in the order to read them.

pub mod shape;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use self::shape::{Format, Shape, WHAT_IS_EVIDENCE};
use super::compression::without_ending;
use super::stream::Stream;
use super::{CitedFile, readers};
use crate::input::{Error, NamedFile, Result};

/// How much of a file tells its kind.
const HEAD_BYTES: usize = 256 << 10;
const MOST_FOLDER_DEPTH: usize = 8;

pub enum Files {
    /// With its stream, if it cannot be opened a second time or is a summary, which is small.
    One(NamedFile, Option<Stream>),
    /// The files of `strace -ff`, by pid.
    PerTask(BTreeMap<u32, NamedFile>),
}

pub struct Input {
    pub name: String,
    pub shape: Shape,
    pub files: Files,
    /// A file that only lay in a folder may be passed over.
    pub is_named: bool,
}

#[derive(Default)]
pub struct Gathered {
    pub inputs: Vec<Input>,
    pub passed_over: Vec<String>,
    /// None if some input's size is unknown.
    pub bytes: Option<u64>,
    seen: BTreeSet<PathBuf>,
    /// Which input holds the `-ff` files with each prefix.
    groups: BTreeMap<PathBuf, usize>,
}

pub fn cited(file: &NamedFile) -> Arc<CitedFile> {
    Arc::new(CitedFile::new(
        name_of(file),
        (!file.is_stdin() && file.path.is_file()).then(|| file.path.clone()),
    ))
}

fn name_of(file: &NamedFile) -> &str {
    if file.is_stdin() { "standard input" } else { &file.name }
}

pub fn open(file: &NamedFile) -> Result<Stream> {
    let stream = if file.is_stdin() {
        Stream::open(std::io::stdin(), HEAD_BYTES)
    } else {
        let opened =
            File::open(&file.path).map_err(|error| Error::reading(file.path.display(), &error))?;
        Stream::open(opened, HEAD_BYTES)
    };
    stream.map_err(|error| Error::reading(name_of(file), &error))
}

pub fn gather(files: &[NamedFile]) -> Result<Gathered> {
    let mut gathered = Gathered { bytes: Some(0), ..Gathered::default() };
    for file in files {
        if !file.is_stdin() && file.path.is_dir() {
            if gathered.add_folder(file, 0)? == 0 {
                return Err(Error::new("the folder holds no evidence", WHAT_IS_EVIDENCE)
                    .in_file(&file.name));
            }
        } else {
            gathered.add_file(file, true)?;
        }
    }
    for input in &mut gathered.inputs {
        if let Files::PerTask(files) = &mut input.files
            && files.len() == 1
            && let Some((_, file)) = files.pop_first()
        {
            (input.name, input.files) = (file.name.clone(), Files::One(file, None));
        }
    }
    gathered.inputs.sort_by_key(|input| input.shape.format);
    Ok(gathered)
}

impl Gathered {
    /// Returns how many of its files are evidence.
    fn add_folder(&mut self, folder: &NamedFile, depth: usize) -> Result<usize> {
        let entries =
            fs::read_dir(&folder.path).and_then(Iterator::collect::<std::io::Result<Vec<_>>>);
        let mut entries = entries.map_err(|error| Error::reading(&folder.name, &error))?;
        entries.sort_by_cached_key(fs::DirEntry::file_name);
        let mut count = 0;
        for entry in entries {
            let name = entry.file_name().to_string_lossy().into_owned();
            let file = NamedFile {
                name: format!("{}/{name}", folder.name.trim_end_matches(['/', '\\'])),
                path: entry.path(),
            };
            if name.starts_with('.') {
                continue;
            } else if entry.file_type().is_ok_and(|kind| kind.is_dir()) && depth < MOST_FOLDER_DEPTH
            {
                count += self.add_folder(&file, depth + 1)?;
            } else if file.path.is_file() {
                count += usize::from(self.add_file(&file, false)?);
            } else {
                self.passed_over.push(file.name);
            }
        }
        Ok(count)
    }

    /// Returns whether it is evidence of a known kind.
    fn add_file(&mut self, file: &NamedFile, is_named: bool) -> Result<bool> {
        if !self.seen.insert(file.path.canonicalize().unwrap_or_else(|_| file.path.clone())) {
            return Ok(true);
        }
        let stream = open(file)?;
        let head = stream.head.clone();
        let size = fs::metadata(&file.path)
            .ok()
            .filter(|found| found.is_file() && !file.is_stdin())
            .map(|found| found.len());
        let task = task_file(&file.path).filter(|_| size.is_some());
        let shape = match Shape::of(&stream) {
            Ok(shape) => shape,
            // A task that was killed at birth leaves an empty file.
            Err(_)
                if stream.head.is_empty()
                    && task.as_ref().is_some_and(|(prefix, _)| {
                        !is_named || self.groups.contains_key(prefix)
                    }) =>
            {
                Format::Trace.into()
            }
            Err(error) if is_named => return Err(error.in_file(name_of(file))),
            Err(_) => {
                self.passed_over.push(file.name.clone());
                return Ok(false);
            }
        };
        self.bytes = self.bytes.zip(size).map(|(sum, size)| sum + size);
        match task
            .filter(|_| shape.format == Format::Trace && !shape.has_pids && !shape.has_log_prefix)
        {
            Some((prefix, pid)) => self.add_task_file(file, prefix, pid, shape, is_named),
            None => {
                let is_kept = size.is_none() || shape.format == Format::Distilled;
                let files = Files::One(file.clone(), is_kept.then_some(stream));
                self.inputs.push(Input { name: name_of(file).into(), shape, files, is_named });
            }
        }
        Ok(shape.format != Format::Unknown || readers::claim_lines_of(&head))
    }

    fn add_task_file(
        &mut self,
        file: &NamedFile,
        prefix: PathBuf,
        pid: u32,
        shape: Shape,
        is_named: bool,
    ) {
        let index = *self.groups.entry(prefix).or_insert(self.inputs.len());
        if index == self.inputs.len() {
            let stem = without_ending(&file.name).rsplit_once('.').map_or("", |(stem, _)| stem);
            let files = Files::PerTask(BTreeMap::new());
            self.inputs.push(Input { name: format!("{stem}.*"), shape, files, is_named });
        }
        if let Files::PerTask(files) = &mut self.inputs[index].files {
            files.insert(pid, file.clone());
        }
    }
}

/// `trace.1234` or `trace.1234.gz`, as its prefix and pid.
fn task_file(path: &Path) -> Option<(PathBuf, u32)> {
    let name = path.file_name()?.to_str()?;
    let (prefix, pid) = without_ending(name).rsplit_once('.')?;
    Some((path.with_file_name(prefix), pid.parse().ok().filter(|pid| *pid != 0)?))
}
