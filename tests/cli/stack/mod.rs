//! Projects and the recorder.

mod collect;
mod collected;
mod gate;
mod notes;
mod one_path;
mod recorder;
mod recordings;
mod setup;
mod shipping;
mod shrinking;

use crate::requests::{WRITE_STATE, trace};
use crate::support::{DIGEST, Run, Scratch};

const COMPOSE: &str = "services:
  web:
    image: shop/web:1
    command: [serve, --password, canary]
    environment: {KEY: canary}
    healthcheck: {test: [CMD, /app/run, canary]}
  db:
    image: shop/db:1
";

/// A Compose stack of `db` and `web`, with its project in `security`.
fn stack() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("compose.yaml", COMPOSE);
    scratch.run(&["init", "security", "--from", "compose.yaml"]).exits(0).says("2 requests");
    scratch
}

/// Each file in the folder, with its text.
fn files_in(scratch: &Scratch, folder: &str) -> std::collections::BTreeMap<String, String> {
    let entries = std::fs::read_dir(scratch.path(folder)).unwrap().map(Result::unwrap);
    let names = entries
        .filter(|entry| entry.path().is_file())
        .map(|entry| entry.file_name().into_string().unwrap());
    names.map(|name| (name.clone(), scratch.read(&format!("{folder}/{name}")))).collect()
}

/// Distills a recording of one workload, which makes these calls.
fn record(scratch: &Scratch, name: &str, digest: &str, calls: &[&str], flags: &[&str]) -> Run {
    let _ = std::fs::remove_dir_all(scratch.path("raw"));
    let facts = format!("workload: {digest}\ncwd: /srv\nusers:\n  start: {{user: 0, group: 0}}\n");
    scratch
        .write(&format!("raw/{name}/facts.yaml"), facts)
        .write(&format!("raw/{name}/start.strace"), trace(calls));
    scratch.run(&[&["distill", "security", "--recordings", "raw"], flags].concat()).exits(0)
}

fn recorded_stack() -> Scratch {
    let scratch = stack();
    record(&scratch, "db", DIGEST, &[WRITE_STATE], &[]);
    record(&scratch, "web", DIGEST, &[WRITE_STATE], &[]);
    scratch
}
