//! Where each reviewer is, told through a file beside the review for as long as their workbench is open.
//!
//! It is a courtesy, so a folder that cannot be written only means that nobody sees this reviewer.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

const FOLDER: &str = ".sandbox-harden-reviewers";
const IGNORE: &str = ".gitignore";
const HEARTBEAT: Duration = Duration::from_secs(5);
/// After this long without a heartbeat, its workbench has been killed.
const GONE_AFTER: Duration = Duration::from_secs(20);
const MOST_BYTES: u64 = 8192;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Whereabouts {
    pub reviewer: String,
    /// Empty on a screen that is about all of them.
    pub workload: String,
    pub place: String,
}

pub struct Presence {
    folder: PathBuf,
    file: Option<NamedTempFile>,
    told: Option<(Whereabouts, Instant)>,
}

impl Presence {
    pub fn beside(review: &Path) -> Self {
        Self { folder: review.with_file_name(FOLDER), file: None, told: None }
    }

    pub fn tell(&mut self, own: Whereabouts) {
        if self.told.as_ref().is_none_or(|(told, at)| *told != own || at.elapsed() > HEARTBEAT) {
            // A new file each time, so that no reader sees half of one.
            self.file = self.write(&own).ok();
            self.told = Some((own, Instant::now()));
        }
    }

    fn write(&self, own: &Whereabouts) -> std::io::Result<NamedTempFile> {
        if fs::create_dir(&self.folder).is_ok() {
            fs::write(self.folder.join(IGNORE), "*\n")?;
        }
        let mut file =
            tempfile::Builder::new().make_in(&self.folder, |path| File::create_new(path))?;
        file.write_all(&serde_json::to_vec(own)?)?;
        Ok(file)
    }

    /// Each other reviewer once, in order of name.
    pub fn others(&self) -> Vec<Whereabouts> {
        let read = |entry: fs::DirEntry| {
            let age =
                entry.metadata().ok().filter(fs::Metadata::is_file)?.modified().ok()?.elapsed();
            let file =
                (age.unwrap_or_default() < GONE_AFTER).then(|| File::open(entry.path()).ok())??;
            serde_json::from_reader::<_, Whereabouts>(std::io::BufReader::new(
                file.take(MOST_BYTES),
            ))
            .ok()
        };
        let mut all = Vec::from_iter(
            fs::read_dir(&self.folder).into_iter().flatten().flatten().filter_map(read),
        );
        all.retain(|other| {
            self.told.as_ref().is_none_or(|(own, _)| own.reviewer != other.reviewer)
        });
        all.sort();
        all.dedup_by(|a, b| a.reviewer == b.reviewer);
        all
    }
}

/// The last to leave takes the folder away.
impl Drop for Presence {
    fn drop(&mut self) {
        let was_here = self.file.take().is_some();
        if was_here
            && !self.folder.is_symlink()
            && fs::read_dir(&self.folder).is_ok_and(|left| left.count() <= 1)
        {
            let _ = fs::remove_file(self.folder.join(IGNORE));
            let _ = fs::remove_dir(&self.folder);
        }
    }
}
