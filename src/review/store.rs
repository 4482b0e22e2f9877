//! The review file on disk: read as others write it, and added to in one step under a lock.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use same_file::Handle;

use super::{Event, file_format};
use crate::input::{Error, Result, Text, take_the_place_of};

const LONGEST_WAIT_FOR_LOCK: Duration = Duration::from_secs(10);

#[derive(Debug)]
pub struct Store {
    path: PathBuf,
    /// The text as last read or written, so that only what others added is parsed again.
    known: String,
    stamp: Option<(u64, SystemTime)>,
}

/// What others did to the file since it was last read.
#[derive(Debug)]
pub enum News {
    Added(Vec<Event>),
    /// It was edited, merged or checked out; these are all its events.
    Replaced(Vec<Event>),
}

impl Store {
    pub fn new(path: PathBuf) -> Self {
        Self { path, known: String::new(), stamp: None }
    }

    /// All of the events, for a store that has not been polled yet.
    pub fn load(&mut self) -> Result<super::Review> {
        Ok(match self.poll()? {
            Some(News::Added(events) | News::Replaced(events)) => events.into_iter().collect(),
            None => Default::default(),
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Costs one `stat` when nothing changed. A missing file is an empty review.
    pub fn poll(&mut self) -> Result<Option<News>> {
        let stamp = self.read_stamp();
        if stamp == self.stamp && stamp.is_some() {
            return Ok(None);
        }
        self.require_regular_file()?;
        let text = match File::open(&self.path) {
            Ok(file) if self.is_as_known(&file) => {
                self.stamp = stamp;
                return Ok(None);
            }
            Ok(file) => self.read(&file)?,
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                Text { name: self.name(), content: String::new() }
            }
            Err(error) => return Err(Error::reading(self.name(), &error)),
        };
        let news = self.news_in(&text)?;
        (self.known, self.stamp) = (text.content, stamp);
        Ok(news)
    }

    /// Adds the events after whatever others wrote, and tells what that was.
    pub fn append(&mut self, events: &[Event]) -> Result<Option<News>> {
        let name = self.name();
        let failed = |error: io::Error| Error::writing(&name, &error);
        self.require_regular_file()?;
        let (locked, real_path) = self.lock().map_err(failed)?;
        let is_untouched = self.stamp.is_some() && self.stamp == self.read_stamp();
        let changed = if is_untouched || self.is_as_known(&locked) {
            None
        } else {
            Some(self.read(&locked)?)
        };
        let news = changed.as_ref().map(|text| self.news_in(text)).transpose()?.flatten();

        let old = changed.as_ref().map_or(&self.known, |text| &text.content);
        let mut added = match old {
            _ if old.trim().is_empty() => file_format::HEADER.to_string(),
            _ if old.ends_with('\n') => String::new(),
            _ => "\n".to_string(),
        };
        added.extend(events.iter().map(file_format::to_line));
        // Text that was decoded on the way in, such as UTF-16, cannot be added to as it lies.
        let is_plain = changed.is_none()
            && !old.is_empty()
            && locked.metadata().is_ok_and(|file| file.len() == old.len() as u64);
        self.stamp = None;
        let is_cheap = is_plain && stays_in_one_page(old.len(), added.len());
        if is_cheap || !replace(&real_path, &locked, [old, &added]).map_err(failed)? {
            let (start, text) =
                if is_plain { (old.len(), added.clone()) } else { (0, format!("{old}{added}")) };
            write_in_place(&locked, start as u64, &text).map_err(failed)?;
            // The lock is still held, so this stamp is of our own write. Replacing the file loses the lock,
            // so in that case the stamp stays unset and the next poll reads the file.
            self.stamp = self.read_stamp();
        }
        if let Some(text) = changed {
            self.known = text.content;
        }
        self.known.push_str(&added);
        Ok(news)
    }

    /// Whether the file holds the known text byte for byte, which is far cheaper to tell than to decode it.
    fn is_as_known(&self, file: &File) -> bool {
        let mut reader = BufReader::with_capacity(1 << 16, file);
        let mut rest = self.known.as_bytes();
        while let Ok(bytes) = reader.fill_buf() {
            let size = bytes.len();
            match rest.strip_prefix(bytes) {
                Some(after) if size > 0 => rest = after,
                _ => return size == 0 && rest.is_empty(),
            }
            reader.consume(size);
        }
        false
    }

    /// A review only grows, so any limit would one day lock its reviewers out.
    fn read(&self, mut file: &File) -> Result<Text> {
        let mut bytes = Vec::new();
        let read = file.rewind().and_then(|()| file.read_to_end(&mut bytes));
        read.map_err(|error| Error::reading(self.name(), &error))?;
        Text::from_bytes(&self.name(), &bytes)
    }

    /// A device or a pipe would be replaced by a save, or never end.
    fn require_regular_file(&self) -> Result<()> {
        if fs::metadata(&self.path).is_ok_and(|found| !found.is_file()) {
            return Err(Error::new(
                "a review file must be a regular file",
                "name one with --review-file",
            )
            .in_file(self.name()));
        }
        Ok(())
    }

    fn name(&self) -> String {
        self.path.display().to_string()
    }

    fn read_stamp(&self) -> Option<(u64, SystemTime)> {
        let metadata = fs::metadata(&self.path).ok()?;
        Some((metadata.len(), metadata.modified().ok()?))
    }

    fn news_in(&self, text: &Text) -> Result<Option<News>> {
        match text.content.strip_prefix(&self.known) {
            Some("") => Ok(None),
            Some(added) if self.known.ends_with('\n') => {
                let added = Text { name: text.name.clone(), content: added.to_string() };
                Ok(Some(News::Added(file_format::parse(
                    &added,
                    self.known.lines().count() as u64 + 1,
                )?)))
            }
            _ => Ok(Some(News::Replaced(file_format::parse(text, 1)?))),
        }
    }

    /// Locks the file itself, so no lock file is left about. A writer replaces the file, so a
    /// lock counts only if the path still leads to the file that it is on.
    fn lock(&self) -> io::Result<(File, PathBuf)> {
        let started = Instant::now();
        loop {
            let file = OpenOptions::new()
                .read(true)
                .write(true)
                .create(true)
                .truncate(false)
                .open(&self.path)?;
            match file.try_lock() {
                Ok(())
                    if Handle::from_file(file.try_clone()?)? == Handle::from_path(&self.path)? =>
                {
                    return Ok((file, fs::canonicalize(&self.path)?));
                }
                Ok(()) => {}
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(2)),
                Err(TryLockError::Error(error)) => return Err(error),
            }
            if started.elapsed() > LONGEST_WAIT_FOR_LOCK {
                return Err(io::Error::other("another process keeps it locked"));
            }
        }
    }
}

/// A kill can cut a write short only between pages, so such a write lands whole or not at all.
fn stays_in_one_page(offset: usize, size: usize) -> bool {
    const SMALLEST_PAGE: usize = 4096;
    offset % SMALLEST_PAGE + size <= SMALLEST_PAGE
}

/// Spares a verdict the cost of writing a long review anew, and keeps the file the same file.
fn write_in_place(mut file: &File, start: u64, text: &str) -> io::Result<()> {
    let old_end = file.metadata()?.len();
    file.seek(SeekFrom::Start(start))?;
    let written =
        file.write_all(text.as_bytes()).and_then(|()| file.set_len(start + text.len() as u64));
    written.and_then(|()| file.sync_data()).inspect_err(|_| drop(file.set_len(old_end)))
}

/// False, with nothing changed, where no new file can take the old one's place in full.
/// The temporary name is fixed: the lock makes it ours, and one left by a killed writer is reused.
fn replace(path: &Path, old: &File, parts: [&str; 2]) -> io::Result<bool> {
    let temporary =
        path.with_file_name(format!(".{}.tmp", path.file_name().unwrap_or_default().display()));
    let _ = fs::remove_file(&temporary);
    let write = || {
        let mut file = match File::create_new(&temporary) {
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => return Ok(false),
            created => created?,
        };
        if !take_the_place_of(&file, &old.metadata()?) {
            return Ok(false);
        }
        parts.iter().try_for_each(|part| file.write_all(part.as_bytes()))?;
        file.sync_all()?;
        fs::rename(&temporary, path).map(|()| true)
    };
    let outcome = write();
    if !matches!(outcome, Ok(true)) {
        let _ = fs::remove_file(&temporary);
    }
    // Makes the rename survive a power cut; not every system can open a folder.
    let _ = path.parent().map(|folder| File::open(folder).and_then(|folder| folder.sync_all()));
    outcome
}
