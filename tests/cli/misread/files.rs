//! Links, tar archives, and other recorders' views of files.

use serde_json::json;

use super::*;

#[test]
fn a_file_that_resolves_elsewhere_moves_its_folder_only_if_it_is_no_link() {
    for (given, flags, real, expected) in [
        ("/srv/app", "O_RDONLY", "/srv/conf/app", "/srv/app"),
        ("/usr/bin", "O_RDONLY", "/usr/lib/erlang/bin", "/usr/bin"),
        ("/bin", "O_RDONLY", "/opt/tool/bin", "/bin"),
        ("/srv/app", "O_RDONLY|O_NOFOLLOW", "/srv/conf/app", "/srv/conf/app"),
        ("/var/run/app", "O_RDONLY", "/run/app", "/run/app"),
    ] {
        let calls = format!(
            "openat(AT_FDCWD</>, \"{given}/f\", {flags}) = 3<{real}/f>\nmkdir(\"{given}/d\", 0777) = 0"
        );
        assert_eq!(granted(&recorded(&calls, ""), "path"), expected);
    }
}

#[test]
fn a_file_in_a_folder_that_the_workload_made_is_no_link() {
    let calls = r#"mkdir("/srv/work/jobs", 0777) = 0
        creat("/srv/work/jobs/f", 0644) = 3</var/cache/app/jobs/f>"#;
    assert_eq!(granted(&recorded(calls, ""), "path"), "/var/cache/app");
}

/// Of one program, after a file whose size needs padding.
fn image(mut header: tar::Header, records: &[(&str, &[u8])]) -> Scratch {
    let mut builder = tar::Builder::new(Vec::new());
    header.set_mode(0o755);
    header.set_size(4);
    builder.append_data(&mut header, "etc/motd", &b"text"[..]).unwrap();
    builder.append_pax_extensions(records.iter().copied()).unwrap();
    let is_renamed = records.iter().any(|(key, _)| *key == "path");
    let name = if is_renamed { "cut" } else { "app/run" };
    builder.append_data(&mut header, name, &b"code"[..]).unwrap();
    let (run, archive) = (trace("8 getpid() = 8"), builder.into_inner().unwrap());
    given(&[("t", run.as_bytes()), ("image.tar", &archive)], "")
}

#[test]
fn a_newline_among_capability_bits_loses_no_record() {
    for (bits, expected) in [
        (0x0a_u32, "CAP_DAC_OVERRIDE CAP_FOWNER"),
        (0x0a0a, "CAP_DAC_OVERRIDE CAP_FOWNER CAP_LINUX_IMMUTABLE CAP_NET_BROADCAST"),
    ] {
        let value = [0x0200_0001, bits, 0, 0, 0].map(u32::to_le_bytes).concat();
        let records = [("SCHILY.xattr.security.capability", &value[..]), ("path", b"app/run")];
        assert_eq!(granted(&image(tar::Header::new_ustar(), &records), "capability"), expected);
    }
}

#[test]
fn only_a_tar_that_could_hold_file_capabilities_shows_that_there_are_none() {
    let warns = |header, records: &[(&str, &[u8])]| {
        rationale(&image(header, records)).contains("No evidence shows file capabilities")
    };
    let (time, attribute) = (("atime", &b"1.5"[..]), ("SCHILY.xattr.user.a", &b"b"[..]));
    assert!(warns(tar::Header::new_gnu(), &[]));
    assert!(warns(tar::Header::new_ustar(), &[time]));
    assert!(!warns(tar::Header::new_ustar(), &[time, attribute]));
    assert!(!warns(tar::Header::new_ustar(), &[]));
}

fn kubescape(call: &str, written: &str) -> Scratch {
    let profile = json!({
        "apiVersion": "spdx.softwarecomposition.kubescape.io/v1beta1",
        "kind": "ContainerProfile",
        "spec": {"syscalls": ["execve", call], "opens": [{"path": written, "flags": ["O_WRONLY"]}]},
    });
    given(&[("profile.json", profile.to_string().as_bytes())], "")
}

#[test]
fn a_write_that_kubescape_cannot_place_leaves_paths_open() {
    for path in ["/⋯/cache/app/x", "/⋯/⋯", "/*"] {
        assert_stops(&kubescape("openat", path), "whose first directory Kubescape did not keep");
    }
    assert_stops(&kubescape("creat", "/data/x"), "lists the call `creat`");
    for (path, expected) in
        [("/⋯/setgroups", ""), ("/7/task/7/attr/apparmor/exec", ""), ("/2024/out/x", "/2024/out")]
    {
        assert_eq!(granted(&kubescape("openat", path), "path"), expected);
    }
}

#[test]
fn trace_open_adds_paths_and_does_not_settle_them() {
    let event = json!({"fname": "/data/x", "flags": "O_WRONLY", "mntns_id": 1}).to_string();
    let with = |needs| {
        let more = format!("seccomp_base: docker-default\nneeds: {{hosts: []{needs}}}");
        given(&[("opens.json", event.as_bytes())], &more)
    };
    assert_stops(&with(""), "trace_open misses `creat`");
    assert_eq!(granted(&with(", writable_paths: []"), "path"), "/data");
}
