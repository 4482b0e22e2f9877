//! Redis under `--mode audit` on Docker: a strict profile from its light life, and then its full life.

use std::process::Command;

use serde_json::json;

use super::{eventually, on_docker, succeed};
use crate::docker::Owned;
use crate::shared;
use crate::support::{Scratch, project};

const REQUEST: &str = "redis.json";
const DATA: &str = "/var/lib/redis";

fn blocked_calls(scratch: &Scratch, evidence: &str) -> Vec<String> {
    let replay = scratch.run(&["replay", REQUEST, evidence, "--format", "json"]);
    let blocked =
        serde_json::from_str::<Vec<serde_json::Value>>(&replay.stdout).unwrap_or_default();
    blocked
        .iter()
        .filter_map(|entry| Some(entry["id"].as_str()?.strip_prefix("syscall:")?.into()))
        .collect()
}

fn kernel_log() -> String {
    succeed(&mut Command::new("dmesg"))
}

#[test]
fn the_full_life_passes_and_the_kernels_log_names_what_the_profile_lacked() {
    let (light, full) = (shared("rig/lives/redis-light"), shared("rig/lives/redis-full"));
    let scratch = Scratch::new();
    let mut build = Command::new("sh");
    build
        .arg(project("tests/system/exports/image.sh"))
        .arg(&full)
        .arg(project("tests/system/containers/calls.c"));
    succeed(build.args(["/usr/bin/redis-server", "/usr/bin/chown"]).current_dir(scratch.path("")));
    let changes = ["USER 999:999", "ENV PATH=/usr/sbin:/usr/bin"];
    let (image, guard_image) =
        (Owned::image_of_folder(&scratch.path("root"), &changes), Owned::guard_image());
    let (network, data) = (Owned::internal_network(), scratch.path("data").display().to_string());
    let request = json!({
        "margin": "none",
        "workload": {"skill_ref": "shop/redis@1"},
        "baseline": format!("docker run --network {} --volume {data}:{DATA} redis", network.name),
        "evidence": [light.join("trace.strace.gz"), light.join("files.txt")],
        "runtime": {"user": 999, "cwd": "/"},
        "audit": {"exe": "/usr/bin/redis-server"},
    });
    scratch.write(REQUEST, request.to_string()).approve(REQUEST);
    scratch
        .run(&["export", REQUEST, "--format", "all", "--mode", "audit", "--output", "audit"])
        .exits(0);
    let start = |flags: &[&str], command: &[&str]| {
        let mut script = Command::new("sh");
        script.arg(scratch.path("audit/docker-run.sh")).args(flags).arg(&image.name).args(command);
        succeed(script.env("SANDBOX_GUARD_IMAGE", &guard_image.name))
    };

    // Without an audit daemon the kernel prints ten records in five seconds, and other tests have some.
    let earlier = kernel_log();
    let mut named = Vec::new();
    eventually("the kernel's log to name wait4", || {
        succeed(Command::new("sh").args([
            "-ec",
            "rm -rf \"$0\"; install -d -o 999 -g 999 \"$0\"",
            &data,
        ]));
        let redis = Owned::container();
        let _guard = redis.its_guard();
        start(&["-d", "--name", &redis.name], &["/usr/bin/redis-server", "/etc/redis/redis.conf"]);
        // The runtime's own calls have just used up those ten.
        std::thread::sleep(std::time::Duration::from_secs(6));
        let pid = on_docker(&["inspect", "--format", "{{.State.Pid}}", &redis.name]);
        let mut life = Command::new("nsenter");
        life.args(["--net", "--target", pid.trim(), "/usr/bin/python3", "-B"]);
        life.arg(project("tests/system/containers/life.py")).arg(full.join("check.py"));
        succeed(life.args([&redis.name, pid.trim(), &format!("{DATA}={data}")]));

        let log = kernel_log();
        let new_lines = log.lines().filter(|line| !earlier.contains(line));
        scratch.write("kernel.log", new_lines.map(|line| format!("{line}\n")).collect::<String>());
        named = blocked_calls(&scratch, "kernel.log");
        named.iter().any(|call| call == "wait4")
    });
    let lacking = blocked_calls(&scratch, full.join("trace.strace.gz").to_str().unwrap());
    assert!(
        named.iter().all(|call| lacking.contains(call)),
        "the log names {named:?}, the trace {lacking:?}"
    );
    println!("the kernel's log names {named:?}; the full life's trace, {lacking:?}");

    let allowed_today = "getsid=0\nnetlink=0\npersonality_query=0\n";
    let refused_today = "unshare=1\nvsock=1\npersonality_no_aslr=1\n";
    assert_eq!(start(&["--rm"], &["/probe"]), [allowed_today, refused_today].concat());
}
