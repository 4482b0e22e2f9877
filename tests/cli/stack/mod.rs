//! Projects and the recorder.

mod recorder;
mod setup;

use crate::support::Scratch;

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
