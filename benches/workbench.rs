//! How fast the workbench answers: `cargo bench --bench workbench`.
//!
//! It drives the real binary on a pseudo-terminal, and times from the write of a key to the last
//! byte of the frame that answers it. It fails when a median misses its target.
#![allow(clippy::unwrap_used, reason = "a benchmark that cannot run should stop")]

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../tests/cli/terminal_driver.rs"]
mod terminal_driver;

use std::fs;
use std::path::Path;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use terminal_driver::{OnTerminal, PATIENCE, command};

const ITEMS: usize = 10_000;
const SIZE: (u16, u16) = (160, 48);
const KEYS_TIMED: usize = 200;
const FIRST_FRAME: Duration = Duration::from_millis(100);
const KEY_TO_FRAME: Duration = Duration::from_millis(5);

fn main() -> ExitCode {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let folder = folder.path();
    println!("{:<44}{:>10}{:>10}{:>10}", "", "median", "p95", "target");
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
    measure("move", "4", "j", "", target);
    measure("next open item", "", "]", "", target);
    measure("change view", "", "\t", "", target);
    measure("filter", "4/", "777\x7f\x7f\x7f", "\r", target);
    measure("verdict, saved", "4", "ar", "", target);
    measure("verdict, saved, with all 10,000 judged", "5Ay4", "ra", "", target);
    workbench.shows(&format!("{ITEMS}/{} settled", ITEMS + 2));
    report_idle(&mut workbench);
    if results.contains(&false) { ExitCode::FAILURE } else { ExitCode::SUCCESS }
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

fn open(folder: &Path, arguments: &[&str]) -> (OnTerminal, Duration) {
    let started = Instant::now();
    let mut workbench = OnTerminal::start(command(folder, arguments), SIZE);
    let time = end_of_frame(&mut workbench) - started;
    workbench.shows("settled");
    (workbench, time)
}

/// Every frame ends by hiding or showing the cursor.
fn end_of_frame(workbench: &mut OnTerminal) -> Instant {
    let mut frame = Vec::new();
    loop {
        let (at, bytes) = workbench.read(PATIENCE).unwrap();
        frame.extend(bytes);
        if frame.windows(5).any(|part| part == b"\x1b[?25") {
            return at;
        }
    }
}

fn press_each(workbench: &mut OnTerminal, keys: &str) -> Vec<Duration> {
    let press = |key: char| {
        while workbench.read(Duration::from_millis(10)).is_some() {}
        let pressed = Instant::now();
        end_of_frame(workbench.press(&key.to_string())) - pressed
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
        "{name:<44}{median:>10.1?}{high:>10.1?}{target:>10}{}",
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
