//! Users' files: what is replaced, what is read, and which secrets stay out of ours.

mod at_once;
mod blanks;
mod long_reviews;
mod modes;
mod notes;
mod padding;
mod replacing;
mod restating;

use crate::requests::*;
use crate::support::{Run, Scratch};

const REVIEW: &str = "app.review.yaml";
const STATE: &str = "path:/var/lib/app";

impl Scratch {
    /// A command line, split as a shell would.
    fn line(&self, words: &str) -> Run {
        let words = shell_words::split(words).unwrap();
        self.run(&Vec::from_iter(words.iter().map(String::as_str)))
    }
}

/// A workload that reaches one host and writes one folder, deployed by this file.
fn deployed_by(file: &str, text: &str) -> Scratch {
    let keys = format!("runtime: {{user: 0}}\nbaseline: {file}");
    let scratch = traced(&keys, &[CONNECT[0], CONNECT[1], WRITE_STATE]);
    scratch.write(file, text);
    scratch
}
