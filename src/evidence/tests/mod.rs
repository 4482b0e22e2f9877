//! Small inline traces, read as a user's files are.

mod bounds;
mod capabilities;
mod coverage;
mod forms;
mod life;
mod listings;
mod network;
mod paths;
mod robustness;
mod storage;
mod users;

use super::{Behavior, Context, read};
use crate::input::{NamedFile, Result};

/// Enough of a start-up for a trace to count as whole, and as root's.
const START: &str = r#"1 execve("/usr/bin/app", ["app"], 0x1 /* 1 var */) = 0
1 brk(NULL) = 0x1000
1 getcwd("/", 99) = 2
1 getuid() = 0
"#;
const END: &str = "1 close(9) = 0\n1 exit_group(0) = ?\n1 +++ exited with 0 +++\n";

const FILES: &str = "\
drwxr-xr-x 0/0 0 2026-01-01 00:00 ./
drwxr-xr-x 0/0 0 2026-01-01 00:00 ./run/
drwxr-xr-x 0/0 0 2026-01-01 00:00 ./var/
lrwxrwxrwx 0/0 0 2026-01-01 00:00 ./var/run -> ../run
drwxr-xr-x 0/0 0 2026-01-01 00:00 ./own/
-rw-r--r-- 0/0 0 2026-01-01 00:00 ./own/app.conf
-r--r--r-- 0/0 0 2026-01-01 00:00 ./own/frozen
-rwsr-xr-x 0/0 0 2026-01-01 00:00 ./own/setuid
drwxr-xr-x 0/0 0 2026-01-01 00:00 ./own/sub/
prw-rw-rw- 0/0 0 2026-01-01 00:00 ./own/fifo
drwxr-xr-x 7/7 0 2026-01-01 00:00 ./theirs/
-rw-r--r-- 7/7 0 2026-01-01 00:00 ./theirs/public
-rwx------ 7/7 0 2026-01-01 00:00 ./theirs/secret
-rw-rw---- 7/0 0 2026-01-01 00:00 ./theirs/grouped
drwx------ 7/7 0 2026-01-01 00:00 ./closed/
-rw-r--r-- 0/0 0 2026-01-01 00:00 ./closed/inside
drwxrwxrwt 7/7 0 2026-01-01 00:00 ./sticky/
-rw-rw-rw- 7/7 0 2026-01-01 00:00 ./sticky/file
";

fn read_files(files: &[(&str, &[u8])], context: &Context) -> Result<Behavior> {
    let folder = tempfile::tempdir().unwrap();
    let named = files.iter().map(|(name, content)| {
        std::fs::write(folder.path().join(name), content).unwrap();
        NamedFile::new(folder.path(), name)
    });
    read(&named.collect::<Vec<_>>(), context, &mut |_, _| {})
}

fn read_text(text: &str) -> Behavior {
    read_files(&[("t", text.as_bytes())], &Context::default()).unwrap()
}

/// A whole trace around these calls. A line without a pid is the first process's.
fn whole(calls: &str) -> String {
    let numbered = calls.lines().map(str::trim).map(|line| {
        let pid = if line.starts_with(|first: char| first.is_ascii_digit()) { "" } else { "1 " };
        format!("{pid}{line}\n")
    });
    format!("{START}{}{END}", numbered.collect::<String>())
}

fn unlisted(calls: &str) -> Behavior {
    read_text(&whole(calls))
}

fn listed(calls: &str) -> Behavior {
    let trace = whole(calls);
    read_files(&[("t", trace.as_bytes()), ("files", FILES.as_bytes())], &Context::default())
        .unwrap()
}

/// As `CHOWN KILL?`, where `?` marks a doubt.
fn capabilities(behavior: &Behavior) -> String {
    let mut names: Vec<_> = behavior
        .privileged_acts
        .iter()
        .map(|act| {
            format!("{}{}", act.capability.short_name(), if act.doubt.is_some() { "?" } else { "" })
        })
        .collect();
    names.dedup_by(|later, kept| {
        let is_same = later.trim_end_matches('?') == kept.trim_end_matches('?');
        if is_same && later.len() < kept.len() {
            std::mem::swap(later, kept);
        }
        is_same
    });
    names.join(" ")
}

fn joined(values: impl IntoIterator<Item = impl ToString>) -> String {
    values.into_iter().map(|value| value.to_string()).collect::<Vec<_>>().join(" ")
}

fn notes(behavior: &Behavior) -> String {
    let gaps = behavior.gaps.iter().map(|gap| format!("{} {}", gap.what, gap.remedy));
    joined(gaps.chain(behavior.remarks.iter().map(|remark| remark.text.clone())))
}
