//! The AppArmor and Landlock exports, on Debian 13.

use std::process::Command;

use super::Bench;
use crate::lab::{self, Vm};
use crate::support::project;

const APPARMOR: [&str; 2] = ["--format", "apparmor"];

/// With the recordings of Debian's units that `bench` holds.
pub fn stock_units_live_under_apparmor(bench: &Bench) {
    for unit in ["nginx", "redis-server"] {
        let approved = bench.approve(unit, &format!("{unit}.service"));
        bench.export(&approved, &APPARMOR, &format!("{unit}.profile"));
    }
    bench.run("stock.sh", ". ./host.sh\ncheck_apparmor");
}

#[test]
fn a_job_runs_under_landlock_and_under_apparmor_in_audit_mode() {
    let bench = Bench::new(Vm::debian_13(), "host-job");
    let tools = lab::state().join("tools");
    let fetched = Command::new(project("tests/lab/fetch-landrun")).arg(&tools).status();
    assert!(fetched.unwrap().success());
    std::fs::copy(tools.join("landrun"), bench.path("landrun")).unwrap();

    bench.run("host.sh", "record_job");
    let approved = bench.approve("", "docker run --cap-drop NET_RAW job");
    bench.export(&approved, &["--format", "landlock"], "landlock-run.sh");
    bench.export(&approved, &[&APPARMOR[..], &["--mode", "audit"]].concat(), "audit.profile");
    bench.export(&approved, &APPARMOR, "job.profile");
    bench.run("host.sh", "check_landlock\ncheck_apparmor_lock\ncheck_apparmor_audit");

    let log = bench.path("apparmor.log");
    approved.run(&["replay", "app.yaml", log.to_str().unwrap()]).exits(1).prints("/srv");
}
