//! How fast the workbench answers: `cargo bench --bench workbench`.
//!
//! It drives the real binary on a pseudo-terminal, and times from the write of a key to the last
//! byte of the frame that answers it. It fails when a median misses its target.
//! After `--`, `request`, `50` or `500` runs only that part.
#![allow(clippy::unwrap_used, reason = "a benchmark that cannot run should stop")]

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../tests/cli/terminal_driver.rs"]
mod terminal_driver;

use std::fs;
use std::path::Path;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use terminal_driver::{OnTerminal, command};

const ITEMS: usize = 10_000;
const SIZE: (u16, u16) = (160, 48);
const KEYS_TIMED: usize = 200;
const FIRST_FRAME: Duration = Duration::from_millis(100);
const FIRST_FRAME_OF_A_PROJECT: Duration = Duration::from_millis(200);
const KEY_TO_FRAME: Duration = Duration::from_millis(5);

fn main() -> ExitCode {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let folder = folder.path();
    println!("{:<52}{:>10}{:>10}{:>10}", "", "median", "p95", "target");
    let named: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let is_wanted = |part: &str| named.is_empty() || named.iter().any(|name| name == part);
    let mut is_met = !is_wanted("request") || request(folder);
    // Ten times the workloads may take ten times as long.
    for (size, factor) in [(50, 1), (500, 10)] {
        is_met &= !is_wanted(&size.to_string()) || project(folder, size, factor);
    }
    if is_met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// Says whether every target is met, as `project` does.
fn request(folder: &Path) -> bool {
    let first_frames = (0..20).map(|_| open(folder, &["demo", "nginx"]).1).collect();
    let mut results = vec![report("first frame, nginx", first_frames, Some(FIRST_FRAME))];

    fs::write(folder.join("large.yaml"), large_request()).unwrap();
    let (mut workbench, first_frame) = open(folder, &["review", "large.yaml"]);
    report("first frame, 10,000 items", vec![first_frame], None);
    let mut measure = |name, before, keys, after, target| {
        press_each(&mut workbench, before);
        let times = press_each(&mut workbench, &str::repeat(keys, KEYS_TIMED / keys.len()));
        press_each(&mut workbench, after);
        results.push(report(name, times, target));
    };
    let target = Some(KEY_TO_FRAME);
    measure("verdict in the queue, saved", "g", "au", "", None);
    measure("move", "4", "j", "", target);
    measure("next open item", "", "]", "", target);
    measure("change view", "", "\t", "", target);
    measure("filter", "4/", "777\x7f\x7f\x7f", "\r", target);
    measure("verdict, saved", "4", "au", "", target);
    measure("verdict, saved, with all 10,000 judged", "5AGy4", "wu", "", target);
    workbench.shows(&format!("{ITEMS}/{} settled", ITEMS + 2));
    report_idle(&mut workbench);
    !results.contains(&false)
}

/// All of the items are paths, so that one view lists them all.
fn large_request() -> String {
    let paths: String = (0..ITEMS)
        .map(|n| format!("    - {{name: /srv/tenants/{n}/cache, reason: thumbnails}}\n"))
        .collect();
    format!(
        "workload: {{skill_ref: example/large@1, class: batch job}}\n\
         threat_context: processes untrusted uploads\n\
         baseline: docker defaults\n\
         needs:\n  writable_paths:\n{paths}"
    )
}

fn project(folder: &Path, size: usize, factor: u32) -> bool {
    let folder = &folder.join(format!("project-{size}"));
    write_project(folder, size);
    let arguments = ["review", ".", "--reviewer", "reviewer-a"];
    let name = |what: &str| format!("{size} workloads: {what}");
    let first_frames = (0..10).map(|_| open(folder, &arguments).1).collect();
    let mut is_met =
        report(&name("first frame"), first_frames, Some(FIRST_FRAME_OF_A_PROJECT * factor));
    let (mut workbench, _) = open(folder, &arguments);
    workbench.shows(&format!("{size} workloads"));
    let mut measure = |what, before, keys: &str, target| {
        press_each(&mut workbench, before);
        let times = press_each(&mut workbench, &keys.repeat(KEYS_TIMED / keys.len()));
        is_met &= report(&name(what), times, target);
    };
    let target = Some(KEY_TO_FRAME * factor);
    measure("move in the table", "t", "jjjjkkkk", target);
    measure("next in the queue", "i", "]", target);
    measure("to the sign-off's row and back", "", "Gk", target);
    measure("next through the workloads", "go", "]", target);
    measure("switch workload", "", ">", target);
    measure("verdict on one workload, saved", "i/path:/srv/own\r", "au", target);
    // It writes a review file for each workload, so the disk sets its time.
    measure("verdict on two fifths of them, saved", "/\x15NET_BIND\r", "au", None);
    is_met
}

/// Copies of the sample stack's services in one Compose file. Each has a path of its own as well.
fn write_project(folder: &Path, size: usize) {
    const KINDS: [&str; 5] = ["balancer", "cache", "feeds", "shop", "web"];
    let sample = Path::new(env!("CARGO_MANIFEST_DIR")).join("samples/stack");
    let read = |file: String| fs::read_to_string(sample.join(file)).unwrap();
    let write = |file: String, text: String| fs::write(folder.join(file), text).unwrap();
    let mut compose: Value = serde_yaml::from_str(&read("compose.yaml".into())).unwrap();
    let kinds = std::mem::take(&mut compose["services"]);
    fs::create_dir_all(folder).unwrap();
    for (number, kind) in KINDS.iter().cycle().take(size).enumerate() {
        let name = format!("{kind}-{number}");
        compose["services"][&name] = kinds[kind].clone();
        let mut request: Value =
            serde_yaml::from_str(&read(format!("security/{kind}.yaml"))).unwrap();
        request["baseline"] = json!({"files": ["compose.yml"], "name": name});
        request["evidence"] = json!([format!("{name}.evidence.yaml")]);
        request["needs"] =
            json!({"writable_paths": [{"name": format!("/srv/own/{name}"), "reason": "its data"}]});
        write(format!("{name}.yaml"), serde_yaml::to_string(&request).unwrap());
        write(format!("{name}.evidence.yaml"), read(format!("security/{kind}.evidence.yaml")));
    }
    write("compose.yml".into(), serde_yaml::to_string(&compose).unwrap());
    write("project.yaml".into(), "version: 1\nbaseline: [compose.yml]\n".into());
}

fn open(folder: &Path, arguments: &[&str]) -> (OnTerminal, Duration) {
    let started = Instant::now();
    let mut workbench = OnTerminal::start(command(folder, arguments), SIZE);
    let time = workbench.end_of_frame() - started;
    workbench.shows("settled");
    (workbench, time)
}

fn press_each(workbench: &mut OnTerminal, keys: &str) -> Vec<Duration> {
    let press = |key: char| {
        while workbench.read(Duration::from_millis(10)).is_some() {}
        let pressed = Instant::now();
        workbench.press(&key.to_string()).end_of_frame() - pressed
    };
    keys.chars().map(press).collect()
}

/// Says whether the target is met.
fn report(name: &str, mut times: Vec<Duration>, target: Option<Duration>) -> bool {
    times.sort();
    let (median, high) = (times[times.len() / 2], times[times.len() * 95 / 100]);
    let is_met = target.is_none_or(|target| median <= target);
    let target = target.map(|target| format!("{target:?}")).unwrap_or_default();
    println!(
        "{name:<52}{median:>10.1?}{high:>10.1?}{target:>10}{}",
        if is_met { "" } else { "  MISSED" }
    );
    is_met
}

/// Linux tells each thread's time on a processor, in nanoseconds.
fn report_idle(workbench: &mut OnTerminal) {
    const WATCH: Duration = Duration::from_secs(5);
    let threads = format!("/proc/{}/task", workbench.child.process_id().unwrap());
    let used = || -> Option<Duration> {
        let of_thread = |thread: std::io::Result<fs::DirEntry>| {
            let figures = fs::read_to_string(thread.ok()?.path().join("schedstat")).ok()?;
            figures.split(' ').next()?.parse().ok().map(Duration::from_nanos)
        };
        fs::read_dir(&threads).ok()?.map(of_thread).sum()
    };
    while workbench.read(Duration::from_millis(500)).is_some() {}
    let before = used();
    assert!(workbench.read(WATCH).is_none(), "it drew while idle");
    match before.zip(used()) {
        Some((before, after)) => {
            println!(
                "idle: {:.3}% of a core over {WATCH:?}",
                (after - before).div_duration_f64(WATCH) * 100.0
            );
        }
        None => println!("idle: this system does not tell a process's time"),
    }
}
