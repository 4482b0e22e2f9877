//! Every recording of the rig gives the same review through its summary.

use std::fs;
use std::path::PathBuf;

use serde_json::Value;

use super::request;
use crate::shared;
use crate::support::{Scratch, project};

const MOST_BYTES: usize = 64 << 10;

/// The packet and the items, without the citations and the prose that a summary shortens.
fn review(scratch: &Scratch) -> (Value, Vec<Value>) {
    let mut packet = scratch.derive("app.yaml");
    packet["rationale"].take();
    let mut items: Vec<_> = scratch.items("app.yaml").into_values().collect();
    for item in &mut items {
        let is_cited = item["citations"].as_array().is_some_and(|all| !all.is_empty());
        let holds_an_id = item["id"].as_str().unwrap().starts_with("path:");
        item["citations"] = is_cited.into();
        item.as_object_mut().unwrap().retain(|key, _| {
            !holds_an_id || !["reason", "breaks", "cautions"].contains(&key.as_str())
        });
    }
    (packet, items)
}

fn recordings() -> Vec<[PathBuf; 2]> {
    let folders = [shared("rig/lives"), shared("rig/workloads"), project("tests/system/workloads")];
    let entries = folders.iter().flat_map(|folder| fs::read_dir(folder).unwrap());
    let pair = |folder: PathBuf| {
        let trace = ["trace.strace.gz", "trace.strace"]
            .map(|name| folder.join(name))
            .into_iter()
            .find(|path| path.exists())?;
        Some([trace, folder.join("files.txt")])
    };
    entries.filter_map(|entry| pair(entry.unwrap().path())).collect()
}

#[test]
fn each_summary_is_small_and_gives_the_items_and_grants_of_its_raw_files() {
    let recordings = recordings();
    assert!(recordings.len() >= 30, "only {} recordings were found", recordings.len());
    for files in &recordings {
        let (scratch, raw) = (Scratch::new(), files.each_ref().map(|path| path.to_str().unwrap()));
        request(&scratch, &raw);
        let expected = review(&scratch);
        assert_eq!(expected.0["decision"], "ready", "{}", raw[0]);
        scratch.run(&["distill", "app.yaml", "--output", "app.evidence.yaml"]).exits(0);
        let size = scratch.read("app.evidence.yaml").len();
        println!("{size} bytes: {}", raw[0]);
        assert!(size <= MOST_BYTES, "{}: {size} bytes", raw[0]);
        request(&scratch, &["app.evidence.yaml"]);
        assert_eq!(review(&scratch), expected, "{}", raw[0]);
    }
}
