//! Other projects' deployment files, against model-labelled postures.

use serde_json::{Value, json};

use crate::shared;
use crate::support::{Scratch, strings};

fn posture(files: &[&str], name: &str) -> Value {
    let paths: Vec<_> = files.iter().map(|file| shared(file).display().to_string()).collect();
    let mut arguments = vec!["baseline", "--format", "json"];
    arguments.extend(paths.iter().map(String::as_str));
    arguments.extend(if name.is_empty() { vec![] } else { vec!["--name", name] });
    Scratch::new().run(&arguments).exits(0).json()
}

/// Calls allowed, capabilities kept, egress, the root, writable paths and no-new-privileges.
fn outline(posture: &Value) -> String {
    let calls = match posture["seccomp"]["default"] == "allow" {
        true => "unconfined".into(),
        false => strings(&posture["seccomp"]["allowed_syscalls"]).len().to_string(),
    };
    let capabilities = strings(&posture["capabilities"]);
    let capabilities =
        if capabilities.len() == 14 { "default".into() } else { capabilities.join(",") };
    let root = if posture["filesystem"]["readonly"] == true { "ro" } else { "rw" };
    let paths = strings(&posture["filesystem"]["writable_paths"]).join(",");
    let last = if posture["no_new_privileges"] == true { " nnp" } else { "" };
    format!(
        "{calls} [{capabilities}] {} {root} [{paths}]{last}",
        posture["egress"]["mode"].as_str().unwrap()
    )
}

#[test]
fn each_workload_has_its_labelled_posture() {
    let plain = "309 [default] open rw [] nnp";
    for (file, name, expected) in [
        ("compose/refarch.yml", "postgres", plain),
        ("compose/refarch.yml", "keycloak", plain),
        ("compose/refarch.yml", "refarch-gateway", plain),
        ("compose/refarch.yml", "pg-admin", "309 [default] open rw [/tmp/data] nnp"),
        ("compose/refarch.yml", "init-keycloak", "309 [default] open rw [/migration] nnp"),
        (
            "compose/refarch.yml",
            "appswitcher-server",
            "309 [default] open rw [/workspace/config/application.yml,/workspace/static] nnp",
        ),
        ("compose/jitsi-jibri.yml", "", "309 [default] open ro [/config,/run,/storage,/tmp]"),
        ("kubernetes/cartservice.yaml", "cartservice", "unconfined [] open ro [] nnp"),
        ("kubernetes/cartservice.yaml", "redis-cart", "unconfined [] open ro [/data] nnp"),
        ("kubernetes/descheduler-cronjob.yaml", "", "unconfined [] open ro [] nnp"),
        (
            "kubernetes/node-exporter-daemonset.yaml",
            "node-exporter",
            "unconfined [CAP_SYS_TIME] open ro [] nnp",
        ),
        ("kubernetes/node-exporter-daemonset.yaml", "kube-rbac-proxy", "311 [] open ro [] nnp"),
        // The filter alone allows 277 of our calls; RestrictNamespaces= takes clone3 and setns.
        (
            "systemd/redis-server.service",
            "",
            "275 [] open ro [/etc/redis,/run/redis,/tmp,/var/lib/redis,/var/log/redis,/var/run/redis,/var/tmp] nnp",
        ),
        ("seccomp/moby-old-format.json", "", "269 [default] open rw []"),
        (
            "oci/config.json",
            "",
            "unconfined [CAP_AUDIT_WRITE,CAP_KILL,CAP_NET_BIND_SERVICE] open rw [] nnp",
        ),
    ] {
        assert_eq!(outline(&posture(&[&format!("wild/{file}")], name)), expected, "{file} {name}");
    }
}

#[test]
fn policies_give_their_labelled_egress() {
    let shop = ["wild/kubernetes/cartservice.yaml", "wild/kubernetes/cartservice-netpol.yaml"];
    for (name, decided_by) in
        [("cartservice", "cartservice-netpol.yaml"), ("redis-cart", "default")]
    {
        let read = posture(&shop, name);
        assert!(
            read["egress"]["mode"] == "open"
                && read["origins"]["egress"].as_str().unwrap().contains(decided_by)
        );
    }
    let reached = |file| posture(&[file], "")["egress"]["destinations"].take();
    assert_eq!(
        reached("wild/kubernetes/argocd-redis-netpol.yaml"),
        json!(["*:53/tcp", "*:53/udp"])
    );
    assert_eq!(
        reached("wild/kubernetes/cilium-fqdn.yaml"),
        json!(["api.twitter.com", "pods k8s-app=kube-dns in kube-system:53"])
    );
}

#[test]
fn operator_profiles_are_read_by_their_default_action() {
    let allowed = |name| {
        strings(&posture(&["wild/kubernetes/spo-seccompprofiles.yaml"], name)["seccomp"]["allowed_syscalls"]).len()
    };
    let every = allowed("profile-allow-unsafe");
    assert_eq!((allowed("profile-block-all"), allowed("profile-complain-unsafe")), (0, every));
    // Four of its 50 names are not calls of x86_64.
    assert_eq!(every - allowed("profile-complain-block-high-risk"), 46);
}

#[test]
fn our_engine_tables_equal_the_engines_own_profiles() {
    for (engine, file) in
        [("docker", "moby-default.json"), ("podman", "containers-common-seccomp.json")]
    {
        let profile = shared(&format!("reference/seccomp/{file}"));
        for (flags, arch) in [
            ("", "x86_64"),
            ("", "aarch64"),
            ("--cap-drop ALL", "x86_64"),
            ("--cap-add ALL", "x86_64"),
        ] {
            let calls = |option: &str| {
                let command = format!("{engine} run {flags} {option} --rm app");
                let mut read = Scratch::new()
                    .run(&["baseline", &command, "--arch", arch, "--format", "json"])
                    .exits(0)
                    .json();
                (
                    read["seccomp"]["allowed_syscalls"].take(),
                    read["seccomp"]["default_action"].take(),
                )
            };
            assert_eq!(
                calls(""),
                calls(&format!("--security-opt 'seccomp={}'", profile.display())),
                "{engine} {flags}"
            );
        }
    }
}
