//! A generated deployment, written as each platform's files.

use serde_json::{Value, json};

use super::cases::Deployment;

/// The profile that a command line or a Compose file names, and that a request therefore does not.
pub const REFERRED_PROFILE: &str = "old-seccomp.json";

type Files = Vec<(&'static str, String)>;

pub fn of(deployment: &Deployment) -> Files {
    let profile = (REFERRED_PROFILE, deployment.seccomp.to_string());
    match deployment.format.name {
        "docker" => vec![("run.sh", command_line(deployment)), profile],
        "compose" => vec![("compose.yaml", compose(deployment).to_string()), profile],
        "oci" => vec![("config.json", oci(deployment).to_string())],
        "systemd" => vec![("app.service", unit(deployment))],
        "quadlet" => vec![("app.container", quadlet(deployment)), profile],
        _ => kubernetes(deployment),
    }
}

fn access(readonly: bool) -> &'static str {
    if readonly { "ro" } else { "rw" }
}

fn has_no_egress(deployment: &Deployment) -> bool {
    deployment.egress.as_ref().is_some_and(Vec::is_empty)
}

/// The engines' short forms: the tmpfs entries, then the volumes.
fn engine_mounts(deployment: &Deployment) -> (Vec<String>, Vec<String>) {
    let (mut tmpfs, mut volumes) = (Vec::new(), Vec::new());
    for (number, (target, (is_tmpfs, readonly))) in deployment.mounts.iter().enumerate() {
        if *is_tmpfs {
            tmpfs.push(format!("{target}:{},size=8m", access(*readonly)));
        } else {
            volumes.push(format!("v{number}:{target}:{}", access(*readonly)));
        }
    }
    (tmpfs, volumes)
}

fn command_line(deployment: &Deployment) -> String {
    let (tmpfs, volumes) = engine_mounts(deployment);
    let mut words = vec![
        "docker run --cap-drop ALL".to_string(),
        format!("--security-opt seccomp={REFERRED_PROFILE}"),
    ];
    words.extend(deployment.capabilities.iter().map(|name| format!("--cap-add {name}")));
    words.extend(tmpfs.iter().map(|mount| format!("--tmpfs {}", shell_words::quote(mount))));
    words.extend(volumes.iter().map(|mount| format!("-v {}", shell_words::quote(mount))));
    words.extend(deployment.readonly.then(|| "--read-only".into()));
    words.extend(has_no_egress(deployment).then(|| "--network none".into()));
    words.join(" ") + " app\n"
}

fn quadlet(deployment: &Deployment) -> String {
    let (tmpfs, volumes) = engine_mounts(deployment);
    let literal = |mount: &String| mount.replace('$', "$$").replace('%', "%%");
    let mut lines = vec![
        format!("[Container]\nImage=app\nDropCapability=all\nSeccompProfile={REFERRED_PROFILE}"),
        format!("ReadOnly={}", deployment.readonly),
    ];
    lines.extend(deployment.capabilities.iter().map(|name| format!("AddCapability={name}")));
    lines.extend(tmpfs.iter().map(|mount| format!("Tmpfs={}", literal(mount))));
    lines.extend(volumes.iter().map(|mount| format!("Volume={}", literal(mount))));
    lines.extend(has_no_egress(deployment).then(|| "Network=none".into()));
    lines.join("\n") + "\n"
}

fn compose(deployment: &Deployment) -> Value {
    let (tmpfs, volumes) = engine_mounts(deployment);
    let literal = |mounts: Vec<String>| {
        mounts.iter().map(|mount| mount.replace('$', "$$")).collect::<Vec<_>>()
    };
    let mut service = json!({
        "image": "app", "cap_drop": ["ALL"], "cap_add": deployment.capabilities, "read_only": deployment.readonly,
        "security_opt": [format!("seccomp={REFERRED_PROFILE}")], "tmpfs": literal(tmpfs), "volumes": literal(volumes),
    });
    if has_no_egress(deployment) {
        service["network_mode"] = "none".into();
    }
    json!({"services": {"app": service}, "volumes": {"v0": {}, "v1": {}, "v2": {}}})
}

fn oci(deployment: &Deployment) -> Value {
    let mounts = deployment.mounts.iter().map(|(target, (is_tmpfs, readonly))| {
        let (kind, source) = if *is_tmpfs { ("tmpfs", "tmpfs") } else { ("bind", "volumes/app") };
        json!({"destination": target, "type": kind, "source": source, "options": [access(*readonly)]})
    });
    let bounding: Vec<_> =
        deployment.capabilities.iter().map(|name| format!("CAP_{name}")).collect();
    let namespaces = ["pid", "network", "ipc", "uts", "mount"].map(|kind| json!({"type": kind}));
    json!({
        "ociVersion": "1.1.0", "process": {"cwd": "/", "capabilities": {"bounding": bounding}},
        "root": {"path": "rootfs", "readonly": deployment.readonly}, "mounts": mounts.collect::<Vec<_>>(),
        "linux": {"seccomp": deployment.seccomp, "namespaces": namespaces},
    })
}

fn unit(deployment: &Deployment) -> String {
    let mut lines = vec!["[Service]\nExecStart=/app/run\nCapabilityBoundingSet=".to_string()];
    lines.extend(
        deployment.capabilities.iter().map(|name| format!("CapabilityBoundingSet=CAP_{name}")),
    );
    let rules = deployment.seccomp["syscalls"].as_array().unwrap().iter();
    lines.extend(
        rules
            .filter(|rule| rule["action"] == "SCMP_ACT_ERRNO")
            .map(|rule| format!("SystemCallFilter=~{}", rule["names"][0].as_str().unwrap())),
    );
    lines.extend(deployment.readonly.then(|| "ProtectSystem=strict".into()));
    for (target, (_, readonly)) in &deployment.mounts {
        lines.push(format!(
            "{}=\"{}\"",
            if *readonly { "ReadOnlyPaths" } else { "ReadWritePaths" },
            target.replace('%', "%%")
        ));
    }
    if let Some(blocks) = &deployment.egress {
        lines.push("IPAddressDeny=any".into());
        lines.extend(blocks.iter().map(|(block, _)| format!("IPAddressAllow={block}")));
    }
    lines.join("\n") + "\n"
}

fn kubernetes(deployment: &Deployment) -> Files {
    let numbered = || deployment.mounts.iter().enumerate();
    let mounts: Vec<_> = numbered()
        .map(|(n, (target, (_, readonly)))| {
            json!({"name": format!("v{n}"), "mountPath": target, "readOnly": readonly})
        })
        .collect();
    let volumes: Vec<_> = numbered()
        .map(|(n, (_, (is_tmpfs, _)))| {
            if *is_tmpfs {
                json!({"name": format!("v{n}"), "emptyDir": {}})
            } else {
                json!({"name": format!("v{n}"), "persistentVolumeClaim": {"claimName": "c"}})
            }
        })
        .collect();
    let context = json!({
        "capabilities": {"drop": ["ALL"], "add": deployment.capabilities},
        "readOnlyRootFilesystem": deployment.readonly, "seccompProfile": {"type": "RuntimeDefault"},
    });
    let labels = json!({"app": "yes"});
    let container =
        json!({"name": "main", "image": "app", "securityContext": context, "volumeMounts": mounts});
    let pod = json!({"containers": [container], "volumes": volumes});
    let workload = json!({
        "apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "app", "namespace": "shop"},
        "spec": {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}},
    });
    let policy = deployment.egress.as_ref().map(|blocks| {
        let rule = |(block, port): &(&str, u16)| {
            json!({"to": [{"ipBlock": {"cidr": block}}], "ports": [{"port": port}]})
        };
        let rules: Vec<_> = blocks.iter().map(rule).collect();
        let policy = json!({
            "apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy",
            "metadata": {"name": "old", "namespace": "shop"},
            "spec": {"podSelector": {}, "policyTypes": ["Egress"], "egress": rules},
        });
        ("policy.json", policy.to_string())
    });
    [("deployment.json", workload.to_string())].into_iter().chain(policy).collect()
}
