use proptest::prelude::*;

use super::*;

fn understood(text: &str) -> String {
    match read(text, Origin::Unstated, Arch::X86_64) {
        Ok(baseline) => baseline.understood.unwrap(),
        Err(error) => error.problem,
    }
}

#[test]
fn an_axis_left_out_takes_the_named_engines_default_or_is_open() {
    assert_eq!(
        understood("docker default seccomp, all caps, open egress, writable root"),
        "Docker's default seccomp profile; all capabilities; open egress; writable root"
    );
    assert_eq!(
        understood("podman defaults, no network"),
        "Podman's default seccomp profile (Podman's default); 11 capabilities (Podman's default); \
         no egress; writable root (Podman's default)"
    );
    assert_eq!(
        understood("read-only root"),
        "no seccomp filter (not stated); all capabilities (not stated); open egress (not stated); \
         read-only root"
    );
}

#[test]
fn each_way_to_say_it_gives_the_same_meaning() {
    let cases: &[(&str, &[&str])] = &[
        (
            "no egress",
            &[
                "no network",
                "Egress: none.",
                "deny all outbound traffic",
                "--network=none",
                "air-gapped",
                "egress denied by default",
                "egress - none",
                "all caps — no egress | writable root",
                "no egress or ingress",
                "no caps or network",
                "no inbound or outbound network",
            ],
        ),
        (
            "open egress",
            &["no egress restrictions", "unrestricted network access", "all egress allowed"],
        ),
        (
            "egress only to api.x.test:443, 10.0.0.0/8",
            &[
                "egress only to api.x.test:443 and 10.0.0.0/8",
                "no egress except to 10.0.0.0/8, api.x.test:443, read-only",
            ],
        ),
        (
            "no capabilities",
            &[
                "drop all caps",
                "cap-drop=ALL",
                "all capabilities are dropped",
                "capabilities: none",
                "no network or capabilities",
                "PSS restricted, drop ALL",
                "default seccomp / no caps / open egress",
            ],
        ),
        (
            "only the capabilities CHOWN, NET_BIND_SERVICE",
            &[
                "drop all caps except NET_BIND_SERVICE and chown",
                "drop ALL, add CAP_CHOWN, net_bind_service",
                "caps: CHOWN, NET_BIND_SERVICE",
                "no caps but CHOWN and NET_BIND_SERVICE",
                "all caps dropped except CHOWN, NET_BIND_SERVICE",
            ],
        ),
        ("all capabilities but SYS_ADMIN", &["all caps except SYS_ADMIN", "no SYS_ADMIN"]),
        ("15 capabilities", &["docker defaults with NET_ADMIN", "default caps plus net_admin"]),
        ("9 capabilities (CRI-O's default)", &["CRI-O defaults"]),
        (
            "read-only root with /run, /tmp writable",
            &[
                "read-only rootfs with /tmp and /run writable",
                "only /tmp, /run are writable",
                "readonly filesystem except /run and /tmp",
                "root is read-only; tmpfs on /tmp and /run",
                "writable paths: /tmp, /run",
                "read-only root, emptyDir at /tmp, volume at /run",
                "read-only root, writable /tmp (tmpfs), writes to /run",
                "- read-only root\n- writable paths: /tmp, /run",
            ],
        ),
        (
            "writable root",
            &["root isn't read-only", "no read-only root", "readOnlyRootFilesystem: false"],
        ),
        (
            "no seccomp filter",
            &["unconfined", "seccomp=unconfined", "no seccomp", "docker, privileged"],
        ),
        (
            "seccomp allows by default, blocking mount, ptrace",
            &["seccomp blocks ptrace and mount, open egress", "no ptrace or mount"],
        ),
        (
            "Docker's default seccomp profile, blocking ptrace",
            &["docker default seccomp minus ptrace", "Docker's defaults but ptrace is blocked"],
        ),
        ("containerd's default seccomp profile", &["RuntimeDefault seccomp"]),
        (
            "no-new-privileges",
            &[
                "no-new-privileges",
                "allowPrivilegeEscalation: false",
                "no_new_privs",
                "no-new-privileges:true",
            ],
        ),
        (
            "only the capabilities NET_BIND_SERVICE",
            &["Kubernetes restricted pod security standard"],
        ),
        ("13 capabilities", &["docker defaults minus NET_RAW"]),
        ("14 capabilities", &["default seccomp and capabilities", "no caps dropped"]),
        ("writable root (Docker's default)", &["docker defaults, /data writable"]),
        ("writable root (not stated)", &["volume at /data", "no host network or AppArmor"]),
        ("Docker's default seccomp profile, allowing ptrace", &["seccomp allows ptrace"]),
        (
            "egress only to *:53, a.test:443, b.test:80",
            &["egress to a.test, b.test:80 and DNS on port 443"],
        ),
        ("user app", &["runs as user app, privileged"]),
        ("egress only to *:53, a.test", &["egress allowlist [a.test, DNS]"]),
        ("Docker's default seccomp profile", &["deny-by-default seccomp"]),
        (
            "seccomp denies by default, allowing read",
            &["docker, default-deny seccomp, seccomp allows read"],
        ),
        ("user 1000", &["runs as uid 1000", "non-root (uid 1000)"]),
    ];
    for (meaning, ways) in cases {
        for way in *ways {
            let understood = understood(way);
            assert!(understood.split("; ").any(|part| part == *meaning), "{way}: {understood}");
        }
    }
}

#[test]
fn a_clause_that_is_only_partly_known_is_named() {
    for clause in [
        "mostly read-only root",
        "no network on weekends",
        "drop all caps except NET_RAWW",
        "not all caps",
        "egress to the database",
        "read-only root or writable root",
        "custom seccomp",
    ] {
        assert_eq!(
            understood(&format!("docker defaults, {clause}, nnp")),
            format!("the baseline clause \"{clause}\" is not understood")
        );
    }
    assert!(!understood("DB=canary").contains("canary"));
}

#[test]
fn contradictions_are_errors() {
    for text in [
        "no network, open egress",
        "no egress, egress to a.test",
        "all caps, drop all caps",
        "privileged, drop NET_RAW",
        "read-only root and writable root",
        "add NET_RAW, drop NET_RAW",
        "unconfined, default seccomp",
        "non-root, uid 0",
        "docker defaults, podman defaults",
    ] {
        assert!(understood(text).ends_with("contradict each other"), "{text}");
    }
}

proptest! {
    #![proptest_config(crate::testing::seeded(200))]

    #[test]
    fn a_stray_word_is_never_passed_over(before in "(no |caps |or |/a |with |[,.;’—( \
        ]|\\PC){0,6}", after in "(no |network|,| ){0,4}") {
        let text = format!("{before} zzyzx {after}");
        prop_assert!(read(&text, Origin::Unstated, Arch::X86_64).is_err());
    }
}
