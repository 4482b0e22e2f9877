//! A file that sets nothing, among others that do.

use super::*;

const BLANKS: [&str; 6] =
    ["", "# Yours.\n", "---\n", "--- # Yours.\n...\n", "{}\n", "version: '3'\nx-team: a\n"];
const COMPOSE: &str = "services: {app: {image: app, cap_drop: [ALL]}}\n";
const POD: &str =
    "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: a}]}}";

fn posture(scratch: &Scratch, files: &str) -> String {
    scratch.line(&format!("baseline {files}")).exits(0).stdout
}

#[test]
fn it_changes_nothing() {
    for (file, text, other, blanks) in [
        ("compose.yaml", COMPOSE, "compose.override.yaml", &BLANKS[..]),
        ("compose.yaml", COMPOSE, "stack.env", &BLANKS[..2]),
        ("pod.yaml", POD, "off.yml", &BLANKS[..]),
        ("a.service", "[Service]\nExecStart=/a\n", "a.service.d/own.conf", &["", "; Yours.\n"]),
        ("a.container", "[Container]\nImage=a\n", "a.container.d/own.conf", &BLANKS[..2]),
    ] {
        let scratch = Scratch::new();
        let alone = posture(scratch.write(file, text), file);
        for blank in blanks {
            scratch.write(other, blank);
            for files in [file, &format!("{file} {other}"), &format!("{other} {file}")] {
                assert_eq!(posture(&scratch, files), alone, "{files} with {blank:?}");
            }
        }
    }
}

#[test]
fn it_may_be_included() {
    let scratch = Scratch::new();
    scratch
        .write("compose.yaml", format!("{COMPOSE}include: [own.yaml]"))
        .write("own.yaml", "# Yours.");
    assert!(posture(&scratch, "compose.yaml").contains("app"));
}

#[test]
fn an_override_keeps_its_place_in_a_project() {
    let scratch = Scratch::new();
    scratch
        .write("compose.yaml", COMPOSE)
        .write("own.yaml", "# Yours.")
        .write("last.yaml", COMPOSE);
    scratch.line("init security --from compose.yaml own.yaml last.yaml").exits(0);
    assert!(scratch.read("security/app.yaml").contains(r#"own.yaml", "../last.yaml"#));
    scratch.line("status security").exits(0).prints("app");
}

#[test]
fn it_stands_for_no_deployment() {
    let scratch = Scratch::new();
    scratch.write("compose.yaml", COMPOSE).write("own.yaml", "").write("inspect.json", "");
    scratch.write("seccomp.json", r#"{"defaultAction": "SCMP_ACT_ALLOW"}"#);
    for files in ["own.yaml", "own.yaml seccomp.json", "compose.yaml inspect.json"] {
        scratch.line(&format!("baseline {files}")).exits(2).says("the file is empty");
    }
}

#[test]
fn the_gate_takes_no_failed_dump_for_one() {
    let scratch = deployed_by("pod.yaml", POD);
    scratch.approve(REQUEST);
    scratch.line("export app.yaml --format all -o out").exits(0);
    let gate = "check app.yaml --deployed pod.yaml out/kubernetes.yaml out/spo.yaml pods.yaml";
    scratch.write("pods.yaml", "# Switched off.").line(gate).exits(0);
    scratch.write("pods.yaml", "").line(gate).exits(2).says("pods.yaml: the file is empty");
}
