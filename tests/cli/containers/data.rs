//! Hardening moves no data, and leaves nothing writable that an engine opens by itself.

use serde_json::{Value, json};

use super::{draft, over, parsed, write};
use crate::requests::REQUEST;
use crate::support::Scratch;

const SERVICE: &str = "services:\n  app: {image: app}\n";
const DECLARED: &str = "runtime: {volumes: [/data]}";

fn service(scratch: &Scratch, mode: &str) -> Value {
    let flags = ["export", REQUEST, "--draft", "--format", "compose", "--mode", mode];
    parsed(&scratch.run(&flags).exits(0).stdout)["services"]["app"].take()
}

fn volumes(scratch: &Scratch) -> Value {
    service(scratch, "enforce")["volumes"].take()
}

fn paths(scratch: &Scratch) -> Vec<String> {
    scratch.items(REQUEST).into_keys().filter(|id| id.starts_with("path:")).collect()
}

#[test]
fn nothing_is_mounted_over_or_in_a_volume_of_the_image() {
    let passing = [write("/data/a"), "unlink(\"/data/a\") = 0".into()];
    for calls in [&[write("/data/a")][..], &[write("/data/db/a")], &passing, &[]] {
        let scratch =
            over(SERVICE, DECLARED, &calls.iter().map(String::as_str).collect::<Vec<_>>());
        let exported = service(&scratch, "enforce");
        assert_eq!(paths(&scratch).len(), 1, "{calls:?}");
        assert!(!exported.to_string().contains("/data"), "{exported}");
    }
}

#[test]
fn a_volume_of_the_image_is_closed_unless_it_is_approved() {
    for (baseline, format, mount) in [
        (
            SERVICE,
            "compose",
            "source: app-data-closed\n        target: /data\n        read_only: true",
        ),
        ("docker run --name app app", "docker", "source=app-data-closed,target=/data,readonly"),
        ("podman run --name app app", "quadlet", "Volume=app-data-closed:/data:ro"),
    ] {
        let scratch = over(baseline, DECLARED, &[]);
        assert_eq!(scratch.items(REQUEST)["path:/data"]["basis"], "assumed");
        scratch.verdict(REQUEST, "path:/data", "reject", "reviewer-a").exits(0);
        draft(&scratch, format).prints(mount).prints("filesystem full");
    }
}

#[test]
fn a_volume_keeps_the_name_that_it_was_granted_with_or_its_lack_of_one() {
    let named = json!([{"type": "volume", "source": "app-data", "target": "/data"}]);
    let scratch = over(SERVICE, "runtime: {volumes: []}", &[&write("/data/a")]);
    scratch.approve(REQUEST);
    assert_eq!(
        (volumes(&scratch), &service(&scratch, "audit")["volumes"]),
        (named.clone(), &named)
    );
    scratch.edit(REQUEST, "volumes: []", "volumes: [/data]");
    assert_eq!(volumes(&scratch), named);

    // Where the image is not known, a volume without a name takes over whatever is there.
    let unnamed = json!([{"type": "volume", "target": "/data"}]);
    let scratch = over(SERVICE, "", &[&write("/data/a")]);
    scratch.approve(REQUEST);
    assert_eq!(volumes(&scratch), unnamed);
    scratch.edit(REQUEST, "evidence:", "runtime: {volumes: []}\nevidence:");
    assert_eq!(volumes(&scratch), unnamed);
}

#[test]
fn an_export_with_a_new_volume_says_what_it_lacks() {
    for (baseline, format) in [
        (SERVICE, "compose"),
        (SERVICE, "kubernetes"),
        ("docker run --name app app", "docker"),
        ("podman run --name app app", "quadlet"),
    ] {
        let scratch = over(baseline, "", &[&write("/data/a")]);
        for mode in ["enforce", "audit"] {
            let flags = ["export", REQUEST, "--draft", "--format", format, "--mode", mode];
            scratch.run(&flags).exits(0).prints("LOST");
        }
    }
}

#[test]
fn shared_memory_is_closed_unless_it_is_approved() {
    let formats = ["compose", "docker", "oci", "kubernetes", "systemd"];
    let scratch = over(SERVICE, "", &[&write("/dev/shm/a")]);
    let closes = |format: &str| {
        let text = draft(&scratch, format).stdout;
        let closings =
            ["/dev/shm:ro", "\"/dev/shm\"", "mountPath: /dev/shm", "ReadOnlyPaths=-/dev/shm"];
        closings.iter().any(|closing| text.contains(closing))
    };
    assert_eq!(formats.map(closes), [false; 5]);
    scratch.verdict(REQUEST, "path:/dev/shm", "reject", "reviewer-a").exits(0);
    assert_eq!(formats.map(closes), [true; 5]);
}

#[test]
fn a_file_that_is_a_mount_is_written_without_its_folder() {
    for root in ["", ", read_only: true"] {
        let stack = format!(
            "services:\n  app: {{image: app, volumes: ['./acme.json:/acme.json']{root}}}\n"
        );
        let scratch = over(&stack, "", &[&write("/acme.json")]);
        assert_eq!(paths(&scratch), ["path:/acme.json"]);
        let exported = service(&scratch, "enforce");
        assert_eq!((&exported["read_only"], &exported["volumes"]), (&json!(true), &Value::Null));
        scratch.run(&["replay", REQUEST, "app.strace"]).exits(0);
    }
    let stack = "services:\n  app: {image: app, volumes: ['./a:/srv/a']}\n";
    assert_eq!(
        paths(&over(stack, "", &[&write("/srv/a"), &write("/srv/b")])),
        ["path:/srv", "path:/srv/a"]
    );
}

#[test]
fn a_write_to_a_file_of_the_engine_keeps_working_as_a_gap() {
    let scratch = over(SERVICE, "", &[&write("/etc/hosts")]);
    assert_eq!(paths(&scratch), ["path:/etc/hosts"]);
    draft(&scratch, "compose")
        .prints("read_only: false")
        .prints("filesystem none")
        .says("`extra_hosts`");
    scratch.verdict(REQUEST, "path:/etc/hosts", "reject", "reviewer-a").exits(0);
    draft(&scratch, "compose").prints("read_only: true").prints("filesystem full");
}
