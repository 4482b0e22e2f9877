//! What the readers of containers find beside the four axes.

use super::{baseline, over};
use crate::requests::REQUEST;
use crate::support::Scratch;

fn service(keys: &str) -> String {
    format!("services:\n  app: {{image: app, {keys}}}\n")
}

fn risk(text: &str) -> String {
    over(text, "", &[]).derive(REQUEST)["residual_risk"]["level"].as_str().unwrap().into()
}

#[test]
fn an_exposure_is_listed_and_raises_the_risk() {
    let inspected = r#"[{"Name": "/app", "HostConfig": {"MaskedPaths": []}}]"#;
    for (text, what, level) in [
        (
            service("post_start: [{command: ./setup, privileged: true}]"),
            "post_start hook privileged",
            "high",
        ),
        (service("device_cgroup_rules: ['b *:* rwm']"), "devices `b *:* rwm`", "high"),
        (service("security_opt: [systempaths=unconfined]"), "/proc and /sys open", "high"),
        (service("volumes: ['${ENGINE}:/var/run/docker.sock:ro']"), "engine's socket", "high"),
        (service("security_opt: ['label:disable']"), "SELinux", "medium"),
        (service("gpus: all"), "GPUs", "medium"),
        (
            "docker run --device-cgroup-rule 'c 188:* rw' app".into(),
            "devices `c 188:* rw`",
            "medium",
        ),
        ("docker run --security-opt apparmor=unconfined app".into(), "AppArmor off", "medium"),
        ("docker run --pid container:db app".into(), "processes of another", "medium"),
        ("podman run --security-opt unmask=ALL app".into(), "/proc and /sys open", "high"),
        (inspected.into(), "/proc and /sys open", "high"),
    ] {
        let scratch = Scratch::new();
        let exposure = &baseline(scratch.write("today.txt", &text), &["today.txt"])["exposures"][0];
        assert!(exposure["what"].as_str().unwrap().contains(what), "{text}: {exposure}");
        assert_eq!(exposure["level"], level, "{text}");
        assert_eq!(risk(&text), level, "{text}");
    }
}

#[test]
fn health_checks_and_hooks_are_declared_commands() {
    let inspected = r#"[{"Name": "/app", "HostConfig": {}, "Config": {"Healthcheck": {"Test": ["CMD", "probe"]}}}]"#;
    for (text, expected) in [
        (service("healthcheck: {test: 'probe --token=canary'}"), &["healthcheck"][..]),
        (service("healthcheck: {test: [CMD, /app/run]}"), &[]),
        (service("healthcheck: {test: [NONE]}"), &[]),
        (service("healthcheck: {test: [CMD, probe], disable: true}"), &[]),
        (
            service("post_start: [{command: 'setup a'}], pre_stop: [{command: [drain]}]"),
            &["post_start", "pre_stop"],
        ),
        ("docker run --health-cmd 'probe -e --token=canary' app".into(), &["healthcheck"]),
        ("docker run --health-cmd probe --no-healthcheck app".into(), &[]),
        (r#"podman run --health-startup-cmd '["probe"]' app"#.into(), &["startup-healthcheck"]),
        (inspected.into(), &["healthcheck"]),
    ] {
        let items = over(&text, "", &[]).items(REQUEST);
        let names: Vec<_> = items.keys().filter_map(|id| id.strip_prefix("unrecorded:")).collect();
        assert_eq!(names, expected, "{text}");
        assert!(!format!("{items:?}").contains("canary"));
    }
}

#[test]
fn a_long_chain_of_extends_is_not_called_a_circle() {
    let chain: String = (1..=33).map(|n| format!("  s{n}: {{extends: s{}}}\n", n - 1)).collect();
    let scratch = Scratch::new();
    scratch.write(
        "c.yaml",
        format!("services:\n  s0: {{image: x}}\n{chain}  a: {{extends: b}}\n  b: {{extends: a}}\n"),
    );
    scratch.run(&["baseline", "c.yaml", "--name", "s32"]).exits(0);
    scratch
        .run(&["baseline", "c.yaml", "--name", "s33"])
        .exits(2)
        .says("deeper than the limit of 32");
    scratch.run(&["baseline", "c.yaml", "--name", "a"]).exits(2).says("round in a circle");
}
