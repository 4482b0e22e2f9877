//! `check --deployed` on what Docker says of containers that were started from the export.

use std::process::Command;

use crate::docker::{Owned, docker, stdout_of};
use crate::support::Scratch;

const REQUEST: &str = "app.yaml";

/// Starts a container by the export with these further flags, and gives the rules that its `docker inspect` breaks.
fn broken_rules(
    scratch: &Scratch,
    guard_image: &Owned,
    flags: &[&str],
    image: &Owned,
) -> Vec<String> {
    let container = Owned::container();
    let guard = container.its_guard();
    let mut start = Command::new("sh");
    start
        .arg(scratch.path("out/docker-run.sh"))
        .args(["--detach", "--name", &container.name])
        .args(flags);
    stdout_of(
        start
            .args([&image.name, "/bin/sleep", "600"])
            .env("SANDBOX_GUARD_IMAGE", &guard_image.name)
            .output()
            .unwrap(),
    );
    let report_on = |names: &[&str]| {
        scratch.write("inspect.json", docker(&[&["inspect"], names].concat()).stdout);
        let check = format!("sandbox-harden check {REQUEST} --deployed inspect.json --format json");
        scratch.shell(&check, &[("SANDBOX_GUARD_IMAGE", guard_image.name.clone())]).json()
    };
    let report = report_on(&[&container.name, &container.its_net(), &guard.name]);
    let without_holder = report_on(&[&container.name, &guard.name]);
    assert!(without_holder.to_string().contains("networks and ports are not known"));
    let count = |report: &serde_json::Value| report["failures"].as_array().unwrap().len();
    assert_eq!(count(&without_holder), count(&report));
    assert!(report_on(&[&container.name, &container.its_net()]).to_string().contains("any host"));
    let failures = report["failures"].as_array().unwrap().iter();
    failures
        .map(|failure| {
            format!(
                "{}: {}",
                failure["rule"].as_str().unwrap(),
                failure["message"].as_str().unwrap()
            )
        })
        .collect()
}

#[test]
fn a_container_from_the_export_passes_and_each_loosening_fails() {
    let (image, other) = (
        Owned::image_of_programs(&["/bin/sleep"]),
        Owned::image_of_programs(&["/bin/sleep", "/bin/true"]),
    );
    let (guard_image, network) = (Owned::guard_image(), Owned::internal_network());
    let digest = stdout_of(docker(&["inspect", "--format", "{{.Id}}", &image.name]));
    let scratch = Scratch::new();
    let mut record = Command::new("strace");
    record
        .args(["-f", "-yy", "-o", "app.strace", "/bin/sleep", "0.01"])
        .env_clear()
        .current_dir(scratch.path(""));
    stdout_of(record.output().unwrap());
    let keys = format!(
        "workload: {digest}baseline: docker defaults\nevidence: \
             app.strace\nruntime: {{user: 0}}\n\
             needs: {{hosts: [{{name: '192.0.2.7:443', reason: x}}], writable_paths: [{{name: /tmp, reason: x}}]}}\n"
    );
    scratch
        .write(REQUEST, keys)
        .run(&["amend", REQUEST, "scratch", "/tmp", "--reviewer", "reviewer-a", "--reason", "x"])
        .exits(0);
    scratch.approve(REQUEST);
    scratch.run(&["export", REQUEST, "--format", "all", "--output", "out"]).exits(0);
    let check = |flags: &[&str], image| {
        broken_rules(
            &scratch,
            &guard_image,
            &[&["--network", &network.name], flags].concat(),
            image,
        )
    };
    assert_eq!(check(&[], &image), [""; 0]);
    for (flags, image, failure) in [
        (
            &["--cap-add", "NET_RAW"][..],
            &image,
            "deployed-looser: the deployment holds CAP_NET_RAW",
        ),
        (&["--volume", "/data"], &image, "deployed-looser: the deployment may write to /data"),
        (
            &["--security-opt", "seccomp=unconfined"],
            &image,
            "deployed-looser: the deployment allows calls",
        ),
        (&[], &other, "other-image: "),
    ] {
        let broken = check(flags, image);
        assert!(broken.iter().any(|found| found.starts_with(failure)), "{flags:?}: {broken:?}");
    }
}
