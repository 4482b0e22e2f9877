//! What a summary leaves out: names that may be secrets, and citations that add nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::evidence::{Behavior, Citation, Writes};
use crate::input::scrub;
use crate::posture::AbsPath;

const MOST_CITATIONS: usize = 8;
/// An item's reason names three files of a directory, and says whether there are more.
const NAMED_FILES: usize = 4;
const MOST_DIRECTORY_LINKS: usize = 200;

/// A long run of letters and digits, or a UUID.
static ID: LazyLock<Regex> =
    LazyLock::new(|| crate::input::fixed_regex("[0-9A-Za-z]{20,}|[0-9A-Fa-f-]{32,}"));

/// Takes out tokens, and ids such as a session's, which a server may use as the name of a file.
pub fn conceal(text: &str) -> String {
    let text = scrub(text);
    let stand_in =
        |found: &Captures<'_>| match found[0].contains(|letter: char| letter.is_ascii_digit()) {
            true => "…".to_string(),
            false => found[0].to_string(),
        };
    ID.replace_all(&text, stand_in).into_owned()
}

/// The first citation of each subject, for the first few subjects.
pub fn telling(citations: &[Citation]) -> impl Iterator<Item = &Citation> {
    let mut subjects = BTreeSet::new();
    citations.iter().filter(move |one| subjects.insert(conceal(&one.subject))).take(MOST_CITATIONS)
}

pub fn prepare(behavior: &mut Behavior) {
    for (directory, writes) in &mut behavior.writes {
        put_distinct_names_first(directory, &mut writes.seen.citations);
        conceal_examples(directory, writes);
        let is_file = |target: &AbsPath| target != directory;
        writes.targets = (writes.targets.iter())
            .map(|target| if is_file(target) { with_scrubbed_name(target) } else { target.clone() })
            .collect();
        // A name that holds an id changes from run to run, so no export may depend on it.
        let is_id = |path: &AbsPath| {
            path.as_str().rsplit('/').next().is_some_and(|name| conceal(name) != name)
        };
        writes.entries.take_if(|entries| entries.keys().any(is_id));
    }
    let life = &mut behavior.life;
    for files in [&mut life.socket_files, &mut life.sockets_reached, &mut life.locked_files] {
        *files = files.iter().map(with_scrubbed_name).collect();
    }
    // Links matter where a request or a mount names a path through one, which is near the top.
    let mut links: Vec<_> = std::mem::take(&mut behavior.directory_links).into_iter().collect();
    links.sort_by_key(|(link, _)| (link.is_within("/usr/share"), link.ancestors().count()));
    behavior.directory_links.extend(links.into_iter().take(MOST_DIRECTORY_LINKS));
}

fn with_scrubbed_name(path: &AbsPath) -> AbsPath {
    let (folder, name) = path.as_str().rsplit_once('/').unwrap_or_default();
    AbsPath::root().join(folder).join(&scrub(name))
}

fn put_distinct_names_first(directory: &AbsPath, citations: &mut [Citation]) {
    let mut firsts = BTreeMap::new();
    for citation in &*citations {
        let inside = citation.subject.strip_prefix(directory.as_str()).unwrap_or_default();
        if let Some(name) = inside.split('/').find(|name| !name.is_empty()) {
            firsts.entry(conceal(name)).or_insert_with(|| citation.clone());
        }
    }
    let named: Vec<_> = firsts.into_values().take(NAMED_FILES).collect();
    citations.sort_by_key(|citation| !named.contains(citation));
}

/// These paths only explain a grant. The part that names the directory is the grant, and stays.
fn conceal_examples(directory: &AbsPath, writes: &mut Writes) {
    let moves = writes.spanning_move.iter_mut().chain(&mut writes.copied_move);
    let files = moves.flat_map(|(from, to)| [from, to]);
    let examples = [&mut writes.shipped_file, &mut writes.loaded_file];
    for path in files.chain(examples.into_iter().flatten()) {
        let start = if path.is_within(directory) { directory.clone() } else { AbsPath::root() };
        *path = start.join(conceal(&path.as_str()[start.as_str().len()..]).trim_start_matches('/'));
    }
}
