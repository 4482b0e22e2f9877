//! Each export against its target's schema or verifier, with awkward text in it.

use std::process::Command;

use serde_json::{Value, json};

use super::{REQUEST, request_for, succeed};
use crate::shared;
use crate::support::{Scratch, project};

const WITH_SCHEMAS: [&str; 5] =
    ["kubernetes.yaml", "cilium.yaml", "spo.yaml", "compose.hardened.yaml", "oci.json"];
const AWKWARD_PATHS: [&str; 3] = ["/srv/it's \"a\" $HOME, 100%n", "/tmp/a b#c;d$(x)%", "/srv/yes"];
const AWKWARD_NOTE: &str = "yes: it's \"$HOME\", 100%\nUser=root\n`x` \\";

fn validator(scratch: &Scratch, files: &[&str]) -> Command {
    let mut command = Command::new("/usr/bin/python3");
    command
        .arg(project("tests/system/exports/validate.py"))
        .arg(shared("reference"))
        .args(files)
        .current_dir(scratch.path(""));
    command
}

fn bundle(workload: &str, baseline: Value, paths: &[&str]) -> Scratch {
    let scratch = request_for(workload, baseline);
    let ids = paths
        .iter()
        .map(|path| format!("path:{path}"))
        .chain(["host:yes:443", "host:[2001:db8::/32]:80-90/udp"].map(String::from));
    for id in ids {
        scratch
            .run(&[
                "amend",
                REQUEST,
                "add",
                &id,
                "--reviewer",
                "reviewer-a",
                "--reason",
                AWKWARD_NOTE,
            ])
            .exits(0);
    }
    for (id, _) in scratch.items(REQUEST).iter().filter(|(_, item)| item["status"] == "withheld") {
        scratch
            .run(&[
                "verdict",
                REQUEST,
                id,
                "relax",
                "--reviewer",
                "reviewer-a",
                "--note",
                AWKWARD_NOTE,
            ])
            .exits(0);
    }
    scratch.approve(REQUEST);
    scratch.run(&["export", REQUEST, "--format", "all", "--output", "."]).exits(0);
    scratch
}

fn verify_drop_in(scratch: &Scratch) -> String {
    scratch
        .write("app.service", "[Service]\nExecStart=/bin/true\n")
        .write("app.service.d/zz-hardening.conf", scratch.read("zz-hardening.conf"));
    let verify = |level| {
        succeed(
            Command::new("systemd-analyze")
                .args(["verify", "./app.service"])
                .env("SYSTEMD_LOG_LEVEL", level)
                .current_dir(scratch.path("")),
        )
    };
    assert_eq!(verify("info"), "");
    // At this level it prints the unit as it understood it.
    verify("debug")
}

#[test]
fn every_export_passes_its_schema_over_every_kind_of_baseline() {
    let wild = |file: &str, name: Option<&str>| json!({"files": [shared(&format!("wild/{file}"))], "name": name});
    for (workload, baseline) in [
        ("client", json!("docker defaults")),
        ("nginx", wild("compose/jitsi-jibri.yml", None)),
        ("redis", wild("systemd/redis-server.service", None)),
        ("pybatch", wild("kubernetes/descheduler-cronjob.yaml", None)),
        ("redis", wild("kubernetes/cartservice.yaml", Some("redis-cart"))),
        ("client", wild("oci/config.json", None)),
    ] {
        let scratch = bundle(workload, baseline, &[]);
        succeed(&mut validator(&scratch, &WITH_SCHEMAS));
        verify_drop_in(&scratch);
    }
}

#[test]
fn the_schemas_refuse_an_unknown_key() {
    let scratch = bundle("client", json!("docker defaults"), &[]);
    for (file, key) in WITH_SCHEMAS.into_iter().zip([
        "readOnlyRootFilesystem",
        "toPorts",
        "errnoRet",
        "read_only",
        "defaultErrnoRet",
    ]) {
        scratch.edit(
            file,
            &format!("{key}{}", if file.ends_with("json") { "\"" } else { ":" }),
            if file.ends_with("json") { "misspelt\"" } else { "misspelt:" },
        );
        let output = validator(&scratch, &[file]).output().unwrap();
        assert!(
            !output.status.success()
                && String::from_utf8_lossy(&output.stderr).contains("misspelt"),
            "{file}"
        );
    }
}

#[test]
fn awkward_text_reaches_each_target_as_it_was() {
    let scratch = bundle("pybatch", json!("docker defaults"), &AWKWARD_PATHS);
    let [data, temporary, _] = AWKWARD_PATHS;
    let documents =
        succeed(&mut validator(&scratch, &["kubernetes.yaml", "cilium.yaml", "oci.json"]));
    assert!(
        AWKWARD_PATHS
            .iter()
            .all(|path| documents.contains(&format!("\"mountPath\": {}", json!(path)))
                && documents.contains(&format!("\"destination\": {}", json!(path))))
    );
    assert!(documents.contains("\"matchName\": \"yes\""));

    let unit = verify_drop_in(&scratch);
    assert!(
        unit.contains(data) && unit.contains(&format!("TemporaryFileSystem: {temporary}:")),
        "{unit}"
    );
    assert!(!unit.contains("User: root"));

    // A function stands in for the engine, and prints each argument that the shell gives its `run`.
    let arguments = succeed(
        Command::new("sh")
            .args([
                "-c",
                r#"docker() { [ "$1" != run ] || printf '%s\n' "$@"; }; . ./docker-run.sh"#,
            ])
            .current_dir(scratch.path("")),
    );
    assert!(
        arguments.starts_with("run\n") && arguments.contains(&format!("\n{temporary}:rw,")),
        "{arguments}"
    );
    assert!(
        arguments.contains(&format!(",\"target={}\"\n", data.replace('"', "\"\""))),
        "{arguments}"
    );

    scratch.write("compose.yaml", "services: {app: {image: app}}");
    let mut compose =
        Command::new(std::env::var("COMPOSE").expect("COMPOSE names the Compose 2 program"));
    compose.args([
        "-p",
        "app",
        "-f",
        "compose.yaml",
        "-f",
        "compose.hardened.yaml",
        "config",
        "--format",
        "json",
    ]);
    // Compose writes a literal dollar doubled again.
    let merged = succeed(compose.current_dir(scratch.path(""))).replace("$$", "$");
    assert!(merged.contains(&json!(data).to_string()) && merged.contains(temporary), "{merged}");
}

#[test]
fn the_oci_recipe_merges_the_export_into_a_real_config() {
    let config = shared("wild/oci/config.json");
    let scratch = bundle("nginx", json!({"files": [config]}), &[]);
    let before: Value = serde_json::from_slice(&std::fs::read(config).unwrap()).unwrap();
    let export: Value = serde_json::from_str(&scratch.read("oci.json")).unwrap();
    scratch.write("config.json", before.to_string());
    succeed(
        Command::new("sh")
            .args(["-ec", export["annotations"]["sandbox-harden.apply"].as_str().unwrap()])
            .current_dir(scratch.path("")),
    );
    let after: Value = serde_json::from_str(&scratch.read("config.json")).unwrap();
    assert_eq!(
        (&after["process"]["args"], &after["root"]["path"], &after["mounts"][0]),
        (&before["process"]["args"], &before["root"]["path"], &before["mounts"][0])
    );
    let posture = scratch.run(&["baseline", "config.json", "--format", "json"]).exits(0).json();
    let approved =
        scratch.run(&["export", REQUEST, "--format", "json"]).json()["hardening_profile"].take();
    assert_eq!(posture["filesystem"]["writable_paths"], approved["filesystem"]["writable_paths"]);
    assert_eq!(posture["seccomp"]["allowed_syscalls"], approved["seccomp"]["allowed_syscalls"]);
}
