//! What a sign-off covers.

use super::*;
use crate::support::DIGEST;

#[test]
fn what_changes_no_meaning_leaves_it_current() {
    let scratch = on_compose("threat_context: processes untrusted uploads");
    let edited =
        COMPOSE.replace("billing: {", "billing: {privileged: true, ").replace('\n', "\r\n")
            + "  third: {image: x}\n# comment\n";
    scratch.all_accept(&["reviewer-a"]).write("compose.yaml", edited);
    scratch.edit("app.strace", "geteuid() = 0", "geteuid() = 0\n7 brk(NULL) = 0x55d000");
    scratch.edit(REQUEST, "untrusted uploads", "untrusted\n  uploads");
    assert_eq!(scratch.broken_rules(&format!("--workload example/web@{DIGEST}")), "");
}

#[test]
fn what_changes_the_meaning_is_told_in_words() {
    let scratch = on_compose("");
    scratch.all_accept(&["reviewer-a"]);
    for (file, from, to, told) in [
        (REQUEST, "name: web", "name: billing", "the baseline's name was web and is billing"),
        (REQUEST, "evidence:", "target: podman\nevidence:", "the target was compose and is podman"),
        (
            REQUEST,
            "evidence:",
            "review: {approvals: 2}\nevidence:",
            "the number of approvals was 1 and is 2",
        ),
        (REQUEST, "evidence:", "threat_context: it is fine\nevidence:", "new: the threat context"),
        (
            "compose.yaml",
            "web: {",
            "web: {security_opt: [apparmor=unconfined], ",
            "the setting security_opt (apparmor=unconfined)",
        ),
        ("compose.yaml", "web: {", "web: {pid: host, ", "host access (host-namespace"),
        ("compose.yaml", "web:1", "web:2", "the setting image was web:1 and is web:2"),
        (
            "compose.yaml",
            "./conf:",
            "./keys:",
            "the setting mounts[/etc/web].source was ./conf and is ./keys",
        ),
        (
            "app.strace",
            "geteuid() = 0",
            "geteuid() = 0\n7 getppid() = 1",
            "seccomp:allowlist is stale: new: call getppid",
        ),
    ] {
        let before = scratch.read(file);
        scratch.edit(file, from, to);
        let said = scratch
            .on_request("check", "")
            .exits(1)
            .prints("signoff:profile is stale")
            .prints(told)
            .stdout;
        assert!(
            !said
                .split(|character: char| !character.is_ascii_hexdigit())
                .any(|digits| digits.len() >= 16),
            "{said}"
        );
        scratch.write(file, before);
    }
    assert_eq!(scratch.broken_rules(""), "");
}

#[test]
fn another_image_fails_the_gate() {
    let (scratch, other) = (on_compose(""), format!("sha256:{}", "c".repeat(64)));
    assert_eq!(
        scratch.all_accept(&["reviewer-a"]).broken_rules(&format!("--workload {other}")),
        "open-item other-image"
    );
    scratch.edit("compose.yaml", "web:1", &format!("web@{other}"));
    assert_eq!(scratch.all_accept(&["reviewer-a"]).broken_rules(""), "other-image");
    scratch.edit("compose.yaml", &other, DIGEST);
    assert_eq!(scratch.all_accept(&["reviewer-a"]).broken_rules(""), "");
}

#[test]
fn signing_again_does_not_hide_that_the_evidence_is_the_old_images() {
    let scratch = service("");
    scratch.all_accept(&["reviewer-a"]).edit(REQUEST, "sha256:0123", "sha256:ffff");
    scratch
        .all_accept(&["reviewer-a"])
        .on_request("check", "")
        .exits(0)
        .says("the evidence is the old image's");
    scratch.on_request("export", "--format markdown").prints("the evidence is the old image's");
    scratch.edit("app.strace", "0x55d000", "0x66d000");
    assert!(!scratch.on_request("check", "").exits(0).stderr.contains("old image"));
}

#[test]
fn the_gate_tells_of_an_override_file_that_it_did_not_read() {
    let scratch = on_compose("");
    scratch
        .all_accept(&["reviewer-a"])
        .write("compose.override.yaml", "services: {web: {privileged: true}}");
    scratch.on_request("check", "").says("Compose also reads compose.override.yaml");
}

#[test]
fn who_runs_what_and_with_which_data_is_signed_too() {
    let compose = |web: &str, volume: &str| {
        format!(
            "services: {{web: {{volumes: ['data:/data'], {web}}}}}\nvolumes: {{data: {{{volume}}}}}"
        )
    };
    let unit = |line: &str| format!("[Service]\nExecStart=/app/run\n{line}\n");
    let pod = |spec: &str| {
        format!(
            "{{apiVersion: v1, kind: Pod, metadata: {{name: web}}, spec: {{containers: [{{name: web}}], {spec}}}}}"
        )
    };
    for (file, after, said) in [
        ("compose.yaml", compose("group_add: [docker]", ""), "group_add (docker)"),
        ("compose.yaml", compose("entrypoint: [/bin/other, x]", ""), "entrypoint (/bin/other …)"),
        ("compose.yaml", compose("ipc: 'container:db'", ""), "ipc (container:db)"),
        ("compose.yaml", compose("runtime: other", ""), "runtime"),
        (
            "compose.yaml",
            compose("", "external: true, name: billing"),
            "was data of the project and is billing",
        ),
        ("web.service", unit("SupplementaryGroups=disk"), "SupplementaryGroups (disk)"),
        (
            "web.service",
            unit("ExecStart=\nExecStart=/bin/other"),
            "was /app/run and is /app/run; nothing; /bin/other",
        ),
        ("pod.yaml", pod("serviceAccountName: admin"), "pod.serviceAccountName (admin)"),
    ] {
        let scratch = service(&format!("baseline: {{files: [{file}], name: web}}"));
        scratch
            .write("compose.yaml", compose("", ""))
            .write("web.service", unit(""))
            .write("pod.yaml", pod(""));
        scratch.all_accept(&["reviewer-a"]).on_request("check", "").exits(0);
        scratch.write(file, after).on_request("check", "").exits(1).prints(said);
    }
}

#[test]
fn where_a_name_is_held_by_address_another_address_reopens_it() {
    let answer = concat!(
        r#"read(4<UDP:[10.0.0.2:9->10.0.0.1:53]>"#,
        r#", "\1\2\201\200\0\1\0\1\0\0\0\0\3api\4test\0\0\1\0\1\300\f\0\1\0\1\0\0\0<\0\4\300\0\2\7", 512) = 4"#,
        r#"2"#,
    );
    for (target, exit) in [("kubernetes", 1), ("cilium", 0)] {
        let scratch = traced(&format!("target: {target}"), &[answer, CONNECT[0], CONNECT[1]]);
        scratch.all_accept(&["reviewer-a"]).on_request("check", "").exits(0);
        scratch.edit("app.strace", r"\2\7", r"\2\6");
        scratch.edit("app.strace", "192.0.2.7", "192.0.2.6");
        scratch.on_request("check", "").exits(exit);
    }
}
