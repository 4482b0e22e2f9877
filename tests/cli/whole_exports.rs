//! Every export of the stored approvals, whole, so that a change to any line is seen.

use std::fs;
use std::path::Path;

use crate::support::Scratch;

const PLATFORMS: [&str; 4] = ["compose", "kubernetes", "systemd", "quadlet"];
/// The formats that a request's bundle lacks, unless its target takes them.
const ON_REQUEST: [&str; 4] = ["html", "quadlet", "apparmor", "landlock"];

/// With all that an upgrade reopens accepted, at a fixed time.
fn stored(folder: &str) -> Scratch {
    let scratch = Scratch::with_copy_of(&format!("tests/fixtures/stored/{folder}"));
    let request = if scratch.path("app.yaml").exists() { "app.yaml" } else { "security" };
    let last_time = regex::Regex::new(r#""time":"[^"]*"(.*\n)$"#).unwrap();
    let items = scratch.items(request);
    let is_open =
        |item: &serde_json::Value| item["status"] == "stale" || item["status"] == "pending";
    // In the order of their ids, a workload's sign-off comes after its behavior.
    for (id, _) in items.iter().filter(|(_, item)| is_open(item)) {
        let review =
            id.split_once('/').map_or("app".into(), |(name, _)| format!("security/{name}"));
        let review = format!("{review}.review.yaml");
        for reviewer in ["reviewer-a", "reviewer-b"] {
            scratch.verdict(request, id, "accept", reviewer).exits(0);
            let fixed = r#""time":"2027-01-02T00:00:00Z"$1"#;
            scratch.write(&review, last_time.replace(&scratch.read(&review), fixed).as_bytes());
        }
    }
    scratch
}

/// Each file under its name, in order of name.
fn listing(folder: &Path, prefix: &str) -> String {
    let mut entries: Vec<_> = fs::read_dir(folder).unwrap().map(Result::unwrap).collect();
    entries.sort_by_key(fs::DirEntry::file_name);
    let show = |entry: &fs::DirEntry| {
        let name = format!("{prefix}{}", entry.file_name().display());
        if entry.path().is_dir() {
            return listing(&entry.path(), &format!("{name}/"));
        }
        format!("==> {name} <==\n{}\n", fs::read_to_string(entry.path()).unwrap())
    };
    entries.iter().map(show).collect()
}

fn bundle(scratch: &Scratch, arguments: &[&str]) -> String {
    scratch.run(&[&["export", "--format", "all", "--output", "new"], arguments].concat()).exits(0);
    without_the_guards_script(&listing(&scratch.path("new"), ""))
}

/// It is a source file, whose changes show there.
fn without_the_guards_script(text: &str) -> String {
    let script = regex::Regex::new("(?s)set -efu.*?expire_addresses; fi").unwrap();
    script.replace_all(text, "[guard.sh]").into()
}

#[test]
fn a_projects_bundle_for_each_platform_and_mode() {
    for platform in PLATFORMS {
        for mode in ["enforce", "audit"] {
            let scratch = stored(&format!("0.2.0-projects/{platform}"));
            let files = bundle(&scratch, &["security", "--mode", mode]);
            insta::assert_snapshot!(format!("{platform}_{mode}"), files);
        }
    }
}

#[test]
fn a_projects_page() {
    let page = stored("0.2.0-projects/compose").run(&["export", "security", "--format", "html"]);
    insta::assert_snapshot!("compose_page", page.exits(0).stdout);
}

#[test]
fn a_request_in_every_format() {
    for request in ["skill-volume-2", "merge-key-2"] {
        let scratch = stored(&format!("0.2.0-requests/{request}"));
        let mut files = bundle(&scratch, &["app.yaml"]);
        for format in ON_REQUEST {
            let run = scratch.run(&["export", "app.yaml", "--format", format]);
            files += &format!("==> {format} <==\n{}{}\n", run.stdout, run.stderr);
        }
        insta::assert_snapshot!(request, without_the_guards_script(&files));
    }
}
