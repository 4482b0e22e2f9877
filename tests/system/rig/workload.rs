//! A real workload, its measured needs, and running it under a profile.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde::Deserialize;

use super::profile::Profile;
use crate::shared;
use crate::support::{Scratch, project};

/// How often a workload runs under one profile. Some calls come and go, so `.ci/soak` raises it.
fn runs() -> usize {
    std::env::var("RUNS").map_or(1, |runs| runs.parse().unwrap())
}

/// The rig waits only seconds for each step, which a busy machine can miss. But a refused call can
/// also show as a silent wait, so a time-out is forgiven once, and costs this many further runs.
const RUNS_AFTER_A_TIME_OUT: usize = 3;

pub struct Workload {
    name: String,
    collection: PathBuf,
}

/// truth.json.
#[derive(Deserialize)]
pub struct Truth {
    pub syscalls: BTreeSet<String>,
    pub minimal_caps: BTreeSet<String>,
    pub dirs_written: BTreeSet<String>,
    #[serde(default)]
    pub needs_new_privileges: bool,
    /// Each as `tcp 192.0.2.10:443`.
    egress: Vec<String>,
    #[serde(default)]
    egress_names: BTreeMap<String, Vec<String>>,
}

impl Truth {
    /// Each peer as its host (by name, where it has one), port and protocol.
    pub fn peers(&self) -> impl Iterator<Item = (&str, &str, &str)> {
        self.egress.iter().map(|peer| {
            let (protocol, endpoint) = peer.split_once(' ').unwrap();
            let (address, port) = endpoint.rsplit_once(':').unwrap();
            let named = self.egress_names.iter().find(|(_, all)| all.iter().any(|a| a == address));
            (named.map_or(address, |(name, _)| name), port, protocol)
        })
    }
}

impl Workload {
    pub fn new(collection: PathBuf, name: impl Into<String>) -> Self {
        Self { name: name.into(), collection }
    }

    pub fn of_the_rig(name: &str) -> Self {
        Self::new(shared("rig/workloads"), name)
    }

    pub fn ours(name: &str) -> Self {
        Self::new(project("tests/system/workloads"), name)
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.collection.join(&self.name).join(name)
    }

    pub fn recording(&self) -> PathBuf {
        let packed = self.file("trace.strace.gz");
        if packed.exists() { packed } else { self.file("trace.strace") }
    }

    pub fn truth(&self) -> Truth {
        serde_json::from_slice(&fs::read(self.file("truth.json")).unwrap()).unwrap()
    }

    #[track_caller]
    pub fn passes_every_run(&self, profile: &Profile) {
        self.passes_every_run_of(profile, || Command::new(shared("rig/rig.py")));
    }

    /// `rig` gives the command that starts the rig.
    #[track_caller]
    pub fn passes_every_run_of(&self, profile: &Profile, rig: impl Fn() -> Command) {
        if let Err(report) = every_run(runs(), || self.enforce(profile, rig())) {
            panic!("{report}\nunder {profile:?}");
        }
    }

    pub fn survives(&self, profile: &Profile) -> bool {
        every_run(runs(), || self.enforce(profile, Command::new(shared("rig/rig.py")))).is_ok()
    }

    /// It fails, and the rig's account or the workload's log holds all of these words.
    #[track_caller]
    pub fn is_denied(&self, profile: &Profile, words: &[&str]) {
        let report = self.enforce(profile, Command::new(shared("rig/rig.py"))).unwrap_err();
        assert!(words.iter().all(|word| report.contains(word)), "not for {words:?}: {report}");
    }

    /// Writes its trace and its listing into its own folder.
    pub fn record(&self) {
        for (verb, file) in [("record", "trace.strace"), ("files", "files.txt")] {
            let mut rig = Command::new(shared("rig/rig.py"));
            rig.env("RIG_WORKLOADS", &self.collection).args([verb, &self.name]);
            let output = rig.arg(self.file(file)).output().unwrap();
            assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
        }
    }

    /// The error is the rig's account of how the workload failed.
    fn enforce(&self, profile: &Profile, mut rig: Command) -> Result<(), String> {
        let scratch = Scratch::new();
        scratch.write("seccomp.json", profile.seccomp.to_string());
        let joined = |set: &BTreeSet<String>| Vec::from_iter(set.iter().cloned()).join(",");
        let output = (rig.env("RIG_WORKLOADS", &self.collection))
            .args(["enforce", &self.name, "--seccomp"])
            .arg(scratch.path("seccomp.json"))
            .args(["--caps", &joined(&profile.capabilities)])
            .args(["--writable", &joined(&profile.writable_paths)])
            .args(profile.new_privileges.then_some("--allow-new-privs"))
            .output()
            .unwrap();
        let report = String::from_utf8_lossy(&output.stdout).into_owned();
        match (output.status.code(), report.split(' ').next()) {
            (Some(0), Some("PASS")) => Ok(()),
            (Some(1), Some("FAIL")) => Err(report),
            _ => panic!("the rig broke: {report}{}", String::from_utf8_lossy(&output.stderr)),
        }
    }
}

fn every_run(runs: usize, mut run: impl FnMut() -> Result<(), String>) -> Result<(), String> {
    let Some((done, report)) = (1..=runs).find_map(|number| Some((number, run().err()?))) else {
        return Ok(());
    };
    if !is_a_bare_time_out(&report) {
        return Err(report);
    }
    println!("forgiven once: {report}");
    (0..runs - done + RUNS_AFTER_A_TIME_OUT).try_for_each(|_| run())
}

/// The report's first line is the rig's. The rest is what the workload printed and logged.
fn is_a_bare_time_out(report: &str) -> bool {
    let report = report.to_lowercase();
    let why = report.lines().next().unwrap_or_default();
    let denials = [
        "not permitted",
        "denied",
        "read-only",
        "not implemented",
        "eperm",
        "eacces",
        "erofs",
        "enosys",
    ];
    ["timed out", "still running after"].iter().any(|words| why.contains(words))
        && !denials.iter().any(|denial| report.contains(denial))
}

#[test]
fn only_one_time_out_with_no_denial_is_forgiven() {
    let (late, wrong) = (Err("FAIL a: timed out waiting for x"), Err("FAIL a: status 500"));
    let denied = Err("FAIL a: timed out waiting for x\n  | bind: Operation not permitted");
    let passes = |first: &[Result<(), &str>]| {
        let mut outcomes = first.iter().map(|outcome| outcome.map_err(String::from));
        every_run(2, || outcomes.next().unwrap_or(Ok(()))).is_ok()
    };
    assert!(passes(&[]) && passes(&[late]) && passes(&[Ok(()), late]));
    assert!(!passes(&[wrong]) && !passes(&[denied]) && !passes(&[Ok(()), wrong]));
    assert!(!passes(&[late, Ok(()), Ok(()), Ok(()), late]));
}
