//! From the files and folders named to sources of known kinds, in the order to read them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::strace::line::{Body, Line};
use super::strace::summary;
use super::stream::{self, Stream};
use super::{CitedFile, audit, listing, log_prefix};
use crate::catalog::Syscall;
use crate::input::{Error, NamedFile, Result};

/// How much of a file tells its kind.
const HEAD_BYTES: usize = 256 << 10;
const ENOUGH_LINES: usize = 50;
const MOST_FOLDER_DEPTH: usize = 8;
pub const WHAT_IS_EVIDENCE: &str = "give strace output (`strace -f -yy -s 256 -o app.strace COMMAND`), audit SECCOMP records, or a listing from `tar -tv` or `getcap -r /`";

/// In the order of reading: an archive has the names of owners, and traces need the listings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Format {
    Archive,
    Listing,
    Capabilities,
    Trace,
    Summary,
    Audit,
    /// Text with nothing known in its head. Audit records may still come later.
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shape {
    pub format: Format,
    pub has_log_prefix: bool,
    has_pids: bool,
}

pub enum Files {
    /// With its stream, if it cannot be opened a second time.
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
        let size = fs::metadata(&file.path)
            .ok()
            .filter(|found| found.is_file() && !file.is_stdin())
            .map(|found| found.len());
        let task = task_file(&file.path).filter(|_| size.is_some());
        let shape = match shape(&stream) {
            Ok(shape) => shape,
            // A task that was killed at birth leaves an empty file.
            Err(_)
                if stream.head.is_empty()
                    && task.as_ref().is_some_and(|(prefix, _)| {
                        !is_named || self.groups.contains_key(prefix)
                    }) =>
            {
                Shape { format: Format::Trace, has_log_prefix: false, has_pids: false }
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
                let files = Files::One(file.clone(), size.is_none().then_some(stream));
                self.inputs.push(Input { name: name_of(file).into(), shape, files, is_named });
            }
        }
        Ok(shape.format != Format::Unknown)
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
            let stem =
                file.name.trim_end_matches(".gz").rsplit_once('.').map_or("", |(stem, _)| stem);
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
    let (prefix, pid) = name.trim_end_matches(".gz").rsplit_once('.')?;
    Some((path.with_file_name(prefix), pid.parse().ok().filter(|pid| *pid != 0)?))
}

pub fn shape(stream: &Stream) -> Result<Shape> {
    let plain = |format| Shape { format, has_log_prefix: false, has_pids: false };
    if stream.is_tar() {
        return Ok(plain(Format::Archive));
    }
    let mut head = stream.head.to_vec();
    let length = stream::tidy(&mut head);
    let head = log_prefix::without_mark(&head[..length]);
    if head.trim_ascii().is_empty() {
        return Err(Error::new(
            "the file is empty",
            "check that the recording worked, or leave the file out",
        ));
    }
    let mut votes = BTreeMap::<(Format, bool), usize>::new();
    let mut has_pids = false;
    for line in stream::lines(head).map(<[u8]>::trim_ascii_end) {
        let found = line_format(line).map(|format| (format, false));
        let found =
            found.or_else(|| line_format(&log_prefix::strip(line)).map(|format| (format, true)));
        has_pids |= Line::parse(line).is_some_and(|line| line.pid.is_some());
        let count = found
            .map_or(0, |found| *votes.entry(found).and_modify(|count| *count += 1).or_insert(1));
        if count >= ENOUGH_LINES && found.is_some_and(|(format, _)| format != Format::Capabilities)
        {
            break;
        }
    }
    // `strace -C` ends a trace with a summary, and a listing may have `getcap` lines added.
    let has = |format| votes.keys().any(|(found, _)| *found == format);
    let is_outranked = |format| {
        (format == Format::Summary && has(Format::Trace))
            || (format == Format::Capabilities && has(Format::Listing))
    };
    match votes
        .iter()
        .filter(|((format, _), _)| !is_outranked(*format))
        .max_by_key(|(_, count)| **count)
    {
        Some((&(format, has_log_prefix), _)) => Ok(Shape { format, has_log_prefix, has_pids }),
        None if head.contains(&0) => Err(binary(head)),
        None => Ok(plain(Format::Unknown)),
    }
}

fn line_format(line: &[u8]) -> Option<Format> {
    let line = line.trim_ascii_end();
    match Line::parse(line).map(|line| line.body) {
        Some(Body::Call { name, rest } | Body::Resumed { name, rest }) => {
            let is_like_strace =
                rest.ends_with(b"...>") || memchr::memmem::find(rest, b" = ").is_some();
            (Syscall::named(name).is_some() && is_like_strace).then_some(Format::Trace)
        }
        Some(_) => Some(Format::Trace),
        None if audit::is_record(line) => Some(Format::Audit),
        None if listing::is_entry_line(line) => Some(Format::Listing),
        None if listing::is_capability_line(line) => Some(Format::Capabilities),
        None => summary::is_heading(line).then_some(Format::Summary),
    }
}

fn binary(head: &[u8]) -> Error {
    let packers: [(&[u8], _); 4] = [
        (b"PK\x03\x04", "unzip"),
        (b"\xfd7zXZ", "unxz"),
        (b"\x28\xb5\x2f\xfd", "unzstd"),
        (b"BZh", "bunzip2"),
    ];
    match packers.iter().find(|(magic, _)| head.starts_with(magic)) {
        Some((_, tool)) => Error::new(
            "the file is compressed, and not with gzip",
            format!("unpack it with {tool} first"),
        ),
        None => Error::new("this is a binary file, not evidence", WHAT_IS_EVIDENCE),
    }
}
