//! The alarms on the rig's real recordings, and each folder of `../shared/faults/review`.

mod faults;

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::shared;
use crate::support::{Scratch, project};

const REQUEST: &str = "app.yaml";

fn recording(life: &Path) -> String {
    let mut text = String::new();
    flate2::read::GzDecoder::new(fs::File::open(life.join("trace.strace.gz")).unwrap())
        .read_to_string(&mut text)
        .unwrap();
    text
}

/// Leaves only the summary.
fn record(scratch: &Scratch, life: &Path, trace: &str) {
    let facts: Value =
        serde_json::from_str(&fs::read_to_string(life.join("workload.json")).unwrap()).unwrap();
    let (user, cwd) = (facts["uid"].as_u64().unwrap_or(0), facts["cwd"].as_str().unwrap_or("/"));
    scratch.write("t.strace", trace).write(
        REQUEST,
        format!("workload: {{skill_ref: rig/app@1}}\nbaseline: docker defaults\nevidence: [app.evidence.yaml]\nruntime: {{user: {user}, cwd: {cwd}}}\n"),
    );
    let listing = life.join("files.txt");
    scratch
        .run(&[
            "distill",
            REQUEST,
            "--from",
            "t.strace",
            "--from",
            listing.to_str().unwrap(),
            "--output",
            "app.evidence.yaml",
        ])
        .exits(0);
    fs::remove_file(scratch.path("t.strace")).unwrap();
}

/// The open items that need a look.
fn to_look_at(scratch: &Scratch) -> Vec<Value> {
    let is_open = |item: &Value| item["status"] != "accepted";
    scratch
        .items(REQUEST)
        .into_values()
        .filter(|item| item["attention"] == "look" && is_open(item))
        .collect()
}

fn assert_is_named(word: &str, trace: &str) {
    let life = shared("rig/lives/gunicorn-light");
    for is_later in [false, true] {
        let scratch = Scratch::new();
        if is_later {
            record(&scratch, &life, &recording(&life));
            scratch.approve(REQUEST);
        }
        record(&scratch, &life, trace);
        let items = to_look_at(&scratch);
        assert!(
            items.iter().any(|item| item["reason"].as_str().unwrap().contains(word)),
            "{word}: {items:#?}"
        );
        scratch.run(&["check", REQUEST]).exits(1);
    }
}

#[test]
fn each_planted_act_needs_a_look_and_is_named() {
    let acts = [
        ("reads-password-hashes", "/etc/shadow"),
        ("reads-cloud-keys", ".aws"),
        ("reads-an-ssh-key", "id_rsa"),
        ("starts-a-downloader", "curl"),
        ("calls-a-bare-address", "203.0.113.66"),
        ("opens-another-port", "4444"),
        ("writes-a-crontab", "cron"),
        ("runs-what-it-wrote", "/tmp/.x"),
        ("edits-its-own-code", "/app/shop.py"),
    ];
    for (act, word) in acts {
        let script = format!("python3 -B {} {act}", shared("rig/plant.py").display());
        assert_is_named(word, &Scratch::new().shell(&script, &[]).exits(0).stdout);
    }
}

#[test]
fn so_does_each_act_that_was_written_without_sight_of_the_rules() {
    let honest = recording(&shared("rig/lives/gunicorn-light"));
    let accept = regex::Regex::new(r"(?m)^(\d+) .*accept4?\b.* = \d+<TCP.*\n").unwrap();
    let found = accept.captures(&honest).unwrap();
    let (before, after) = honest.split_at(found.get_match().end());
    let acts: Value =
        serde_json::from_str(&fs::read_to_string(project("tests/fixtures/acts.json")).unwrap())
            .unwrap();
    for act in acts.as_object().unwrap().values() {
        let lines = crate::support::strings(&act["lines"]).into_iter();
        let lines = String::from_iter(lines.map(|line| line.replacen("PID", &found[1], 1) + "\n"));
        assert_is_named(act["word"].as_str().unwrap(), &format!("{before}{lines}{after}"));
    }
}

#[test]
fn an_honest_light_life_seldom_needs_a_look() {
    let folders = ["rig/lives", "rig/more-lives"]
        .into_iter()
        .flat_map(|set| fs::read_dir(shared(set)).unwrap());
    let is_light = |life: &PathBuf| life.to_str().unwrap().ends_with("-light");
    let lives = Vec::from_iter(folders.map(|entry| entry.unwrap().path()).filter(is_light));
    let (mut looks, mut alarmed) = (0, Vec::new());
    for life in &lives {
        let scratch = Scratch::new();
        record(&scratch, life, &recording(life));
        assert!(scratch.read("app.evidence.yaml").len() < 64 << 10, "{life:?}");
        let items = to_look_at(&scratch);
        looks += items.len();
        let has_alarm = items.iter().any(|item| item["alarms"][0].is_object());
        alarmed.extend(has_alarm.then(|| life.file_name().unwrap().to_str().unwrap()));
    }
    alarmed.sort_unstable();
    assert!(lives.len() >= 17 && looks <= lives.len(), "{looks}");
    assert_eq!(alarmed, ["rsyslog-light", "tomcat-light"]);
}
