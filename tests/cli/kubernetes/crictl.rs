//! `crictl inspect` as a baseline.

use serde_json::{Value, json};

use crate::support::{DIGEST, Scratch, strings};

fn inspected() -> Value {
    let bind = |target: &str, source: &str, mode: &str| {
        json!({
            "destination": target, "type": "bind", "source": source, "options": ["rbind", mode],
        })
    };
    let of_pod = |rest: &str| format!("/var/lib/kubelet/pods/7f/{rest}");
    let mounts = [
        bind("/etc/hosts", &of_pod("etc-hosts"), "rw"),
        bind("/dev/shm", "/run/containerd/io.containerd.grpc.v1.cri/sandboxes/3e/shm", "rw"),
        bind("/conf", &of_pod("volumes/kubernetes.io~configmap/settings"), "ro"),
        bind("/tmp", &of_pod("volumes/kubernetes.io~empty-dir/scratch"), "rw"),
        bind("/data", &of_pod("volumes/kubernetes.io~csi/pvc-1/mount"), "rw"),
        bind("/host", "/etc", "rw"),
    ];
    let namespaces = ["pid", "ipc", "uts", "mount", "network"].map(|kind| json!({"type": kind}));
    let config = json!({
        "ociVersion": "1.1.0", "root": {"readonly": true}, "mounts": mounts, "linux": {"namespaces": namespaces},
        "process": {"env": ["TOKEN=hunter2"], "args": ["app", "hunter2"], "capabilities": {"bounding": ["CAP_KILL"]}},
    });
    let status = json!({
        "id": "ab", "metadata": {"name": "app"}, "state": "CONTAINER_RUNNING",
        "imageRef": format!("shop/app@{DIGEST}"),
    });
    json!({"status": status, "info": {"runtimeSpec": config}})
}

fn run(inspected: &Value) -> crate::support::Run {
    Scratch::new()
        .write("a.json", inspected.to_string())
        .run(&["baseline", "a.json", "--format", "json"])
}

#[test]
fn a_pods_volumes_are_no_mounts_of_the_host() {
    let read = run(&inspected()).exits(0).json();
    assert_eq!((&read["name"], &read["image_digest"]), (&json!("app"), &json!(DIGEST)));
    assert_eq!(read["capabilities"], json!(["CAP_KILL"]));
    assert_eq!(strings(&read["filesystem"]["writable_paths"]), ["/data", "/host", "/tmp"]);
    let column = |list: &str, key: &str| {
        read[list].as_array().unwrap().iter().map(|row| row[key].clone()).collect::<Value>()
    };
    assert_eq!(column("mounts", "kind"), json!(["bind", "config", "tmpfs", "volume"]));
    assert_eq!(column("exposures", "what"), json!(["mounts the host's /etc writable"]));
    assert!(!read.to_string().contains("hunter2"));
}

#[test]
fn an_images_id_is_not_taken_for_its_digest() {
    let mut by_id = inspected();
    by_id["status"]["imageRef"] = DIGEST.into();
    by_id["info"]["privileged"] = true.into();
    let read = run(&by_id).exits(0).prints("runs privileged").json();
    assert!(read["image_digest"].is_null());
}

#[test]
fn output_without_a_containers_config_says_what_to_run() {
    let (mut quiet, mut of_a_pod) = (inspected(), inspected());
    quiet["info"].take();
    run(&quiet).exits(2).says("without --quiet");
    of_a_pod["status"]["state"] = "SANDBOX_READY".into();
    run(&of_a_pod).exits(2).says("crictl inspectp");
}
