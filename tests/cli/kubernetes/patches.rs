//! The patch: its mounts, claims and user, the command that applies it, and audit mode.

use serde_json::{Value, json};

use super::{cluster, connect, deployment, documents, draft, policy_spec, write};
use crate::requests::{REQUEST, traced};
use crate::support::{Run, Scratch};

fn pod_spec(run: &Run) -> Value {
    documents(run)[0]["spec"]["template"]["spec"].take()
}

fn as_user(keys: &str, objects: &[Value], calls: &[String]) -> Scratch {
    let scratch = cluster(&format!("runtime: {{user: 999}}\n{keys}"), objects, calls);
    scratch.edit("app.strace", "geteuid() = 0", "geteuid() = 999");
    scratch
}

#[test]
fn replicas_never_share_a_claim() {
    let scaler = json!({
        "kind": "HorizontalPodAutoscaler",
        "spec": {"scaleTargetRef": {"kind": "Deployment", "name": "app"}},
    });
    for (kind, replicas, others, said) in [
        ("StatefulSet", 3, vec![], "Each of the 3 replicas"),
        ("Deployment", 2, vec![], "Each of the 2 replicas"),
        ("Deployment", 1, vec![scaler], "Each replica"),
        ("DaemonSet", 0, vec![], "on each node"),
    ] {
        let mut workload = deployment(json!({}));
        (workload["kind"], workload["spec"]["replicas"]) = (kind.into(), replicas.into());
        let scratch =
            cluster("", &[vec![workload], others].concat(), &[write("/var/lib/app/state")]);
        let run = draft(&scratch, "kubernetes").says(said).says("volumeClaimTemplates");
        assert!(pod_spec(&run)["volumes"][0]["ephemeral"]["volumeClaimTemplate"].is_object());
        assert!(documents(&run).iter().all(|object| object["kind"] != "PersistentVolumeClaim"));
    }
    let alone = as_user("", &[deployment(json!({}))], &[write("/var/lib/app/state")]);
    let run = draft(&alone, "kubernetes");
    assert_eq!(documents(&run)[1]["metadata"]["name"], "app-var-lib-app");
    assert_eq!(pod_spec(&run)["securityContext"], json!({"fsGroup": 999}));
}

#[test]
fn an_empty_dir_in_place_of_a_sticky_folder_is_warned_of() {
    let says_sticky = |file| {
        let scratch = cluster("", &[deployment(json!({}))], &[write(file)]);
        draft(&scratch, "kubernetes").prints("emptyDir").stderr.contains("sticky bit")
    };
    assert!(says_sticky("/tmp/a") && !says_sticky("/run/app/a.pid"));
}

#[test]
fn a_mount_gives_up_what_only_a_privileged_container_may_have() {
    let mount = json!({"name": "m", "mountPath": "/pool", "mountPropagation": "Bidirectional"});
    let container =
        json!({"name": "app", "securityContext": {"privileged": true}, "volumeMounts": [mount]});
    let pod = json!({"containers": [container], "volumes": [{"name": "m", "hostPath": {"path": "/mnt/pool"}}]});
    for calls in [vec![], vec![write("/pool/a")]] {
        let run = draft(&cluster("", &[deployment(pod.clone())], &calls), "kubernetes")
            .says("Bidirectional");
        assert_eq!(
            pod_spec(&run)["containers"][0]["volumeMounts"][0]["mountPropagation"],
            "HostToContainer"
        );
    }
}

#[test]
fn a_known_user_meets_restricted_and_what_is_missing_is_named() {
    let run = draft(&as_user("", &[deployment(json!({}))], &[]), "kubernetes")
        .says("pod meets Pod Security");
    let context = pod_spec(&run)["containers"][0]["securityContext"].take();
    assert_eq!((&context["runAsNonRoot"], &context["runAsUser"]), (&json!(true), &json!(999)));

    let pod = json!({"hostPID": true, "initContainers": [{"name": "setup"}], "volumes": [{"name": "v", "nfs": {}}]});
    let needs = "needs: {capabilities: [{name: CHOWN, reason: r}]}";
    let run = draft(&cluster(needs, &[deployment(pod)], &[]), "kubernetes").says("does NOT meet");
    for fault in
        ["hostPID", "the nfs volume v", "the container setup's", "running as root", "CAP_CHOWN"]
    {
        assert!(run.stderr.contains(fault), "{fault}: {}", run.stderr);
    }
    assert!(pod_spec(&run)["containers"][0]["securityContext"]["runAsNonRoot"].is_null());
}

#[test]
fn a_capability_that_the_user_would_not_hold_is_declared() {
    let needs = "needs: {capabilities: [{name: NET_RAW, reason: r}]}";
    let over_a_unit = traced(&format!("baseline: app.service\n{needs}"), &[]);
    over_a_unit.write("app.service", "[Service]\nUser=998\nAmbientCapabilities=CAP_NET_RAW\n");
    over_a_unit.edit("app.strace", "geteuid() = 0", "geteuid() = 998");
    draft(&over_a_unit, "kubernetes").says("does NOT hold the added CAP_NET_RAW");
    let as_root = draft(&cluster(needs, &[deployment(json!({}))], &[]), "kubernetes");
    assert!(!as_root.stderr.contains("does NOT hold"));
}

#[test]
fn a_closed_path_inside_a_new_volume_is_declared() {
    let keys = "target: kubernetes\nbaseline: docker defaults, /data/out/conf read-only";
    let scratch = traced(keys, &[&write("/data/out/a")]);
    draft(&scratch, "kubernetes")
        .says("keeps /data/out/conf read-only")
        .prints("filesystem partial");
    assert!(scratch.items(REQUEST).contains_key("gap:filesystem"));
}

#[test]
fn a_custom_kind_is_named_with_its_group_and_patched_by_position() {
    for (version, kind, resource) in [
        ("argoproj.io/v1alpha1", "Rollout", "rollout.argoproj.io/app"),
        ("serving.knative.dev/v1", "Service", "service.serving.knative.dev/app"),
        ("apps.kruise.io/v1beta1", "StatefulSet", "statefulset.apps.kruise.io/app"),
    ] {
        let mut workload = deployment(json!({}));
        (workload["apiVersion"], workload["kind"]) = (version.into(), kind.into());
        let run = draft(&cluster("", &[workload], &[]), "kubernetes")
            .says("merge the first document by hand")
            .prints(&format!("kubectl patch {resource} -n shop --type json -p '[{{"));
        assert!(!run.stdout.contains("--patch-file"));
    }
}

#[test]
fn the_cilium_target_has_one_policy() {
    let scratch = cluster("target: cilium", &[deployment(json!({}))], &[connect("192.0.2.9", 443)]);
    let run = draft(&scratch, "kubernetes")
        .says("--format cilium")
        .prints("#   kubectl patch deployment/app");
    assert_eq!(documents(&run).len(), 1);
}

#[test]
fn audit_mode_refuses_only_what_the_baseline_does() {
    let container =
        json!({"name": "app", "securityContext": {"seccompProfile": {"type": "RuntimeDefault"}}});
    let calls = [connect("192.0.2.9", 443), write("/tmp/a")];
    let scratch = cluster("", &[deployment(json!({"containers": [container]}))], &calls);
    let [patch, profile, policy] = ["kubernetes", "spo", "cilium"].map(|format| {
        let run =
            scratch.run(&["export", REQUEST, "--draft", "--mode", "audit", "--format", format]);
        scratch.write(&format!("{format}.yaml"), &run.stdout);
        run.exits(0).prints("AUDIT MODE")
    });
    let name = documents(&profile.prints("SCMP_ACT_LOG"))[0]["metadata"]["name"].take();
    assert_ne!(name, documents(&draft(&scratch, "spo"))[0]["metadata"]["name"]);
    let filter = json!({"type": "Localhost", "localhostProfile": format!("operator/{}.json", name.as_str().unwrap())});
    assert_eq!(
        pod_spec(&patch),
        json!({"containers": [{"name": "app", "securityContext": {"seccompProfile": filter}}]})
    );
    assert_eq!(policy_spec(&policy)["enableDefaultDeny"], json!({"egress": false}));

    let read =
        |files: &[&str]| scratch.run(&[&["baseline", "--format", "json"], files].concat()).json();
    let (before, after) =
        (read(&["all.json"]), read(&["all.json", "kubernetes.yaml", "spo.yaml", "cilium.yaml"]));
    for part in ["/seccomp/allowed_syscalls", "/capabilities", "/egress", "/filesystem"] {
        assert_eq!(before.pointer(part).unwrap(), after.pointer(part).unwrap(), "{part}");
    }
}

#[test]
fn an_exec_probe_or_hook_that_no_recording_holds_is_an_item() {
    let run = |program: &str| json!({"exec": {"command": [program, "--token", "hunter2"]}});
    let container = json!({
        "name": "app", "livenessProbe": run("/bin/live"), "readinessProbe": {"httpGet": {"port": 80}},
        "startupProbe": run("/bin/started"), "lifecycle": {"preStop": run("/bin/drain")},
    });
    let scratch = cluster("", &[deployment(json!({"containers": [container]}))], &[]);
    let items = scratch.items(REQUEST);
    let unrecorded: Vec<_> = items.keys().filter_map(|id| id.strip_prefix("unrecorded:")).collect();
    assert_eq!(unrecorded, ["livenessProbe", "preStop", "startupProbe"]);
    assert!(!json!(items).to_string().contains("hunter2"));
}
