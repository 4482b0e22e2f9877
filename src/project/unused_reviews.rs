//! Review files that no request uses. Renaming a request would otherwise lose its rejects.

use std::fs;
use std::path::{Path, PathBuf};

use super::Project;
use crate::derive::phrases::short_list;
use crate::input::Error;
use crate::review::Store;

const ENDING: &str = ".review.yaml";

impl Project {
    pub(super) fn unused_reviews(&self) -> Vec<Error> {
        if self.lone().is_some_and(|only| only.location().request.is_none()) {
            return Vec::new();
        }
        let entries = fs::read_dir(Path::new(".").join(&self.folder)).into_iter().flatten();
        let mut stems = Vec::from_iter(entries.flatten().filter_map(|entry| {
            Some(entry.file_name().to_str()?.strip_suffix(ENDING)?.to_string())
        }));
        stems.sort();
        stems.iter().filter_map(|stem| self.unused_review(stem)).collect()
    }

    fn unused_review(&self, stem: &str) -> Option<Error> {
        let path = self.folder.join(format!("{stem}{ENDING}"));
        let has_request = self.members.iter().any(|member| member.name == stem)
            || self.lone().is_some_and(|only| {
                let beside = |ending| self.folder.join(format!("{stem}.{ending}")).exists();
                ["yaml", "yml", "json"].into_iter().any(beside)
                    || same_file::is_same_file(only.review_path(), &path).unwrap_or(false)
            });
        if has_request {
            return None;
        }
        let rejected = rejected_in(path.clone());
        let matters = match self.lone() {
            // Its neighbours may be reviews of other things altogether.
            Some(only) => {
                let mut ids = rejected.iter().filter_map(|id| id.parse().ok());
                ids.any(|id| only.status_of(&id).is_some_and(|status| status.is_granted()))
            }
            None => !rejected.is_empty() || self.exemptions().iter().all(|one| one.name != stem),
        };
        let rejects = match rejected.as_slice() {
            [] => String::new(),
            ids => format!(", and it holds a reject of {}", short_list(ids)),
        };
        let problem = format!("no request uses this review file{rejects}");
        let remedy =
            "if its request was renamed, rename it too; if the workload is gone, remove it";
        matters.then(|| Error::new(problem, remedy).in_file(path.display()))
    }
}

fn rejected_in(path: PathBuf) -> Vec<String> {
    let review = Store::new(path).load().unwrap_or_default();
    let is_rejected = |id: &&str| review.latest_words(id).iter().any(|word| word.rejects());
    let mut ids = Vec::from_iter(review.item_ids().filter(is_rejected).map(String::from));
    ids.sort();
    ids
}
