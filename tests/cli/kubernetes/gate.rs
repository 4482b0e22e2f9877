//! `check --deployed` on what a cluster returns: pods, other namespaces and releases, and the installer.

use serde_json::{Value, json};

use super::{call, cluster, documents, write};
use crate::requests::REQUEST;
use crate::support::{DIGEST, Run, Scratch};

/// What a chart renders for a release.
fn chart(release: &str, namespace: &str) -> [Value; 2] {
    let name = |part: &str| format!("{release}-{part}");
    let metadata = |part| json!({"name": name(part), "namespace": namespace});
    let labels = |part| json!({"app": part, "app.kubernetes.io/instance": release});
    let args = [
        format!("--db={}.{namespace}.svc:5432", name("db")),
        "--mode=old-fast https://old-db.example".into(),
    ];
    let pod = json!({
        "serviceAccountName": name("app"),
        "initContainers": [{"name": "migrate", "image": "tool"}, {"name": "fetch", "image": "tool"}],
        "containers": [{"name": "app", "image": "app:1", "args": args, "volumeMounts": [{"name": "conf", "mountPath": "/conf"}]}],
        "volumes": [{"name": "conf", "secret": {"secretName": name("conf"), "defaultMode": "0440"}}],
    });
    let template = json!({"metadata": {"labels": labels("app")}, "spec": pod});
    [
        json!({
            "apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata("app"),
            "spec": {"selector": {"matchLabels": labels("app")}, "template": template},
        }),
        json!({
            "apiVersion": "v1", "kind": "Service", "metadata": metadata("db"),
            "spec": {"selector": labels("db"), "ports": [{"port": 5432}]},
        }),
    ]
}

/// A strategic merge patch, for lists whose entries have names.
fn merge(base: &mut Value, patch: &Value) {
    match (base, patch) {
        (Value::Object(base), Value::Object(patch)) => {
            for (key, value) in patch.iter().filter(|(key, _)| !key.starts_with('$')) {
                merge(base.entry(key).or_insert(Value::Null), value);
            }
        }
        (Value::Array(base), Value::Array(patch)) => {
            for entry in patch {
                match base.iter_mut().find(|known| known["name"] == entry["name"]) {
                    Some(known) => merge(known, entry),
                    None => base.push(entry.clone()),
                }
            }
        }
        (base, patch) => *base = patch.clone(),
    }
}

/// The release `old` in `shop`, approved, and its objects as the export leaves them.
struct Approved {
    scratch: Scratch,
    workload: Value,
    others: Vec<Value>,
}

impl Approved {
    fn new() -> Self {
        let objects = chart("old", "shop");
        let database = call("10.96.0.10", "old-db.shop.svc.cluster.local", "10.96.4.4", 5432);
        let scratch = cluster("", &objects, &[database, write("/var/lib/app/state")]);
        scratch.edit(REQUEST, "app/app", "old-app/app");
        scratch.approve(REQUEST);
        let mut others =
            documents(&scratch.run(&["export", REQUEST, "--format", "kubernetes"]).exits(0));
        let [mut workload, service] = objects;
        merge(&mut workload, &others.remove(0));
        workload["spec"]["template"]["spec"]["volumes"][0]["secret"]["defaultMode"] = 0o440.into();
        others.push(service);
        let mut approved = Self { scratch, workload, others };
        let profile = approved.scratch.run(&["export", REQUEST, "--format", "seccomp"]).exits(0);
        let installed = approved.installed(&profile.stdout);
        approved.others.push(installed);
        approved
    }

    fn with(&self, more: &[Value]) -> Vec<Value> {
        [&self.others, more].concat()
    }

    /// The same objects of another release, in another namespace.
    fn released_as(&self, prefix: &str, objects: &[Value]) -> Vec<Value> {
        let text = json!(objects).to_string().replace("\"old-", &format!("\"{prefix}-"));
        let text =
            text.replace("\"old\"", &format!("\"{prefix}\"")).replace("\"shop\"", "\"prod\"");
        let text = text.replace("=old-db.shop.", &format!("={prefix}-db.prod."));
        let renamed: Vec<Value> = serde_json::from_str(&text).unwrap();
        // Every release has the same profiles.
        let each = renamed.into_iter().zip(objects);
        each.map(|(new, old)| if old["kind"] == "ConfigMap" { old.clone() } else { new }).collect()
    }

    fn check(&self, objects: &[Value]) -> Run {
        let list = json!({"apiVersion": "v1", "kind": "List", "items": objects});
        let mut run = self.scratch.write("live.json", list.to_string()).run(&[
            "check",
            REQUEST,
            "--deployed",
            "live.json",
        ]);
        run.stdout += &run.stderr;
        run
    }

    /// The installer's config map with this profile, under the name that the pod asks for.
    fn installed(&self, profile: &str) -> Value {
        let context =
            &self.workload["spec"]["template"]["spec"]["containers"][0]["securityContext"];
        let path = context["seccompProfile"]["localhostProfile"].as_str().unwrap();
        let labels = json!({"app.kubernetes.io/managed-by": "sandbox-harden"});
        json!({
            "apiVersion": "v1", "kind": "ConfigMap", "data": {path.rsplit('/').next().unwrap(): profile},
            "metadata": {"name": "profile", "namespace": "sandbox-harden", "labels": labels},
        })
    }
}

/// A pod of the Deployment, as it runs.
fn pod_of(workload: &Value, suffix: &str, digest: &str) -> Value {
    let (mut pod, name) =
        (workload["spec"]["template"].clone(), workload["metadata"]["name"].as_str().unwrap());
    let owner = json!({"kind": "ReplicaSet", "name": format!("{name}-5d8f"), "controller": true});
    let status = json!({"name": "app", "imageID": format!("docker.io/library/app@{digest}")});
    let running = json!({
        "apiVersion": "v1", "kind": "Pod",
        "metadata": {
            "name": format!("{name}-5d8f-{suffix}"), "namespace": workload["metadata"]["namespace"], "uid": suffix,
            "labels": {"pod-template-hash": "5d8f"}, "ownerReferences": [owner],
        },
        "spec": {"nodeName": "node-1", "dnsPolicy": "ClusterFirst", "priority": 0},
        "status": {"phase": "Running", "containerStatuses": [status]},
    });
    merge(&mut pod, &running);
    pod
}

#[test]
fn each_running_pod_is_judged_with_its_image_with_or_without_its_workload() {
    let approved = Approved::new();
    let good = pod_of(&approved.workload, "good", DIGEST);
    let old = pod_of(&chart("old", "shop")[0], "old", DIGEST);
    let rebuilt = pod_of(&approved.workload, "rebuilt", &DIGEST.replace('0', "f"));
    let mut stray = old.clone();
    stray["metadata"]["ownerReferences"] = json!([]);
    let mut ended = old.clone();
    ended["status"]["phase"] = "Failed".into();
    let mut of_a_job = old.clone();
    of_a_job["metadata"]["ownerReferences"][0]["kind"] = "Job".into();
    of_a_job["metadata"]["labels"]["component"] = "backup".into();
    let mut adopted = old.clone();
    adopted["metadata"]["ownerReferences"][0]["name"] = "legacy-7c9".into();
    let mut stuck = pod_of(&approved.workload, "stuck", DIGEST);
    stuck["status"]["containerStatuses"][0]["state"] =
        json!({"waiting": {"reason": "CreateContainerError"}});
    for definition in [vec![approved.workload.clone()], vec![]] {
        let check = |pod: &Value| {
            approved
                .check(&approved.with(&[&definition[..], &[good.clone(), pod.clone()]].concat()))
        };
        assert!(!check(&ended).exits(0).stdout.contains("No digest shows"));
        check(&of_a_job).exits(0);
        for pod in [&old, &stray, &adopted] {
            check(pod).exits(1).prints("holds CAP_NET_RAW, in the pod old-app-5d8f-old");
        }
        check(&rebuilt).exits(1).prints("runs another image, sha256:f123");
        check(&stuck).exits(1).prints("cannot start its container: CreateContainerError");
    }
}

#[test]
fn an_unfinished_rollout_fails_without_its_pods() {
    let approved = Approved::new();
    let late =
        json!({"conditions": [{"type": "Progressing", "reason": "ProgressDeadlineExceeded"}]});
    for (status, said) in [
        (json!({"replicas": 2, "updatedReplicas": 2}), None),
        (json!({"replicas": 2, "updatedReplicas": 1}), Some("pods of an earlier template")),
        (late, Some("stuck in a rollout")),
    ] {
        let mut workload = approved.workload.clone();
        workload["status"] = status;
        approved
            .check(&approved.with(&[workload]))
            .exits(said.is_some().into())
            .prints(said.unwrap_or("passed"));
    }
}

#[test]
fn another_order_of_init_containers_fails() {
    let approved = Approved::new();
    let mut workload = approved.workload.clone();
    workload["spec"]["template"]["spec"]["initContainers"].as_array_mut().unwrap().reverse();
    approved
        .check(&approved.with(&[workload]))
        .exits(1)
        .prints("in the order fetch, migrate, not migrate, fetch");
}

#[test]
fn another_release_or_namespace_passes_under_its_names_and_any_other_change_fails() {
    let approved = Approved::new();
    let objects =
        approved.with(&[approved.workload.clone(), pod_of(&approved.workload, "a", DIGEST)]);
    for release in ["old", "new", "eu-west"] {
        let moved = approved.released_as(release, &objects);
        let found = format!("deployed as the Deployment {release}-app in the namespace prod");
        approved.check(&moved).exits(0).prints(&found);
    }
    let text = json!(approved.released_as("new", &objects)).to_string();
    for (from, to, said) in [
        ("\"serviceAccountName\":\"new-app\"", "\"serviceAccountName\":\"new-admin\"", "new-admin"),
        ("=new-db.", "=new-vault.", "args"),
        (".prod.svc", ".billing.svc", "args"),
        ("--mode=old-fast", "--mode=new-fast", "args"),
        ("//old-db.example", "//new-db.example", "args"),
        ("\"new-conf\"", "\"other-conf\"", "other-conf"),
        ("\"app\":\"db\"", "\"app\":\"vault\"", "may reach pods app=vault"),
        ("\"readOnlyRootFilesystem\":true", "\"readOnlyRootFilesystem\":false", "may write to /"),
        ("\"NetworkPolicy\"", "\"Note\"", "may reach any host"),
    ] {
        assert!(text.contains(from), "{from}");
        let changed: Vec<Value> = serde_json::from_str(&text.replace(from, to)).unwrap();
        approved.check(&changed).exits(1).prints(said);
    }
    let stranger: Vec<Value> =
        serde_json::from_str(&text.replace("new-app", "new-worker")).unwrap();
    approved.check(&stranger).exits(2).prints("is named `old-app/app`");
}

#[test]
fn a_profile_is_read_from_the_installer_and_counts_only_where_it_is_named() {
    let mut approved = Approved::new();
    approved.others.pop();
    let profile = approved.scratch.run(&["export", REQUEST, "--format", "seccomp"]).exits(0).stdout;
    let check = |workload: &Value, profile: &str| {
        approved.check(&approved.with(&[workload.clone(), approved.installed(profile)]))
    };
    let unread = "whose content is not among the files";
    approved
        .check(&approved.with(std::slice::from_ref(&approved.workload)))
        .exits(1)
        .prints(unread);
    assert!(!check(&approved.workload, &profile).exits(0).stdout.contains(unread));
    check(&approved.workload, r#"{"defaultAction": "SCMP_ACT_ALLOW"}"#)
        .exits(1)
        .prints("allows calls");
    check(&approved.workload, "{").exits(2).prints("is no seccomp profile");

    let earlier =
        json!([approved.workload, approved.installed(r#"{"defaultAction": "SCMP_ACT_ERRNO"}"#)]);
    let earlier = earlier.to_string().replace(".json", "-earlier.json");
    approved
        .check(&approved.with(&serde_json::from_str::<Vec<_>>(&earlier).unwrap()))
        .exits(0)
        .prints("-earlier.json, and not the approved");

    approved.scratch.write("seccomp.json", &profile);
    for (named, said) in [
        (json!({"type": "RuntimeDefault"}), "does not name the approved seccomp profile"),
        (
            json!({"type": "Localhost", "localhostProfile": "operator/earlier.json"}),
            "operator/earlier.json",
        ),
    ] {
        let mut workload = approved.workload.clone();
        workload["spec"]["template"]["spec"]["containers"][0]["securityContext"]["seccompProfile"] =
            named;
        check(&workload, &profile).exits(1);
        approved
            .scratch
            .run(&["check", REQUEST, "--deployed", "live.json", "seccomp.json"])
            .exits(1)
            .prints(said);
    }
}

#[test]
fn neither_the_installer_nor_a_renamed_workload_is_unreviewed() {
    let approved = Approved::new();
    let scratch = &approved.scratch;
    scratch.write("project.yaml", "version: 1\nbaseline: [all.json]\nexempt: [{name: old-app-migrate, reason: r}, {name: old-app-fetch, reason: r}]");
    let daemon_set = |name: &str, namespace: &str| {
        let labels = json!({"app.kubernetes.io/managed-by": "sandbox-harden"});
        json!({
            "apiVersion": "apps/v1", "kind": "DaemonSet",
            "metadata": {"name": name, "namespace": namespace, "labels": labels},
            "spec": {"template": {"spec": {"containers": [{"name": "copy", "image": "copy"}]}}},
        })
    };
    let mut objects =
        approved.released_as("new", &approved.with(std::slice::from_ref(&approved.workload)));
    objects.extend([daemon_set("installer", "sandbox-harden"), daemon_set("agent", "prod")]);
    approved.check(&objects).exits(0);
    let run = scratch.run(&["check", ".", "--deployed", "live.json"]).exits(0);
    assert!((run.stdout + &run.stderr).contains("also holds agent, which no request covers"));
}

#[test]
fn a_hook_that_has_run_and_gone_is_a_note_and_any_other_absence_fails() {
    for (annotations, status) in [(json!({"helm.sh/hook": "pre-upgrade"}), 0), (json!({}), 2)] {
        let mut job = super::deployment(json!({}));
        (job["kind"], job["metadata"]["annotations"]) = ("Job".into(), annotations);
        let scratch = cluster("", &[job], &[]);
        scratch.approve(REQUEST);
        let check = |text: &str| {
            scratch.write("live.json", text).run(&["check", REQUEST, "--deployed", "live.json"])
        };
        let run = check(&chart("old", "shop")[1].to_string()).exits(status);
        assert_eq!(run.stderr.contains("so it is not judged"), status == 0);
        check("{\"kind\": ").exits(2);
    }
}

#[test]
fn another_order_of_init_containers_reopens_the_sign_off() {
    let scratch = Approved::new().scratch;
    let text = scratch.read("all.json").replace("migrate", "X").replace("fetch", "migrate");
    scratch.write("all.json", text.replace('X', "fetch"));
    assert_eq!(scratch.items(REQUEST)["signoff:profile"]["status"], "stale");
}

#[test]
fn a_suffix_passes_as_a_prefix_does() {
    let approved = Approved::new();
    let mut text = json!(approved.with(std::slice::from_ref(&approved.workload))).to_string();
    for name in ["old-app", "old-conf", "old-db"] {
        text = text.replace(&format!("\"{name}\""), &format!("\"{name}-v2\""));
    }
    let check = |text: &str| approved.check(&serde_json::from_str::<Vec<_>>(text).unwrap());
    check(&text).exits(0).prints("deployed as the Deployment old-app-v2");
    check(&text.replace("old-conf-v2", "old-conf-v3")).exits(1).prints("old-conf-v3");
}

#[test]
fn another_part_of_the_product_does_not_stand_in_for_a_missing_one() {
    let named = |name: &str| {
        let text = super::deployment(json!({})).to_string();
        let mut workload: Value =
            serde_json::from_str(&text.replace("\"app\":\"app\"", &format!("\"app\":\"{name}\"")))
                .unwrap();
        workload["metadata"]["name"] = name.into();
        workload
    };
    let scratch = cluster("", &[named("shop-web")], &[]);
    scratch.edit(REQUEST, "app/app", "shop-web/app");
    scratch.approve(REQUEST);
    scratch.write("live.yaml", format!("{}\n---\n{}", named("shop-admin"), named("other")));
    scratch
        .run(&["check", REQUEST, "--deployed", "live.yaml"])
        .exits(2)
        .says("is named `shop-web/app`");
}

#[test]
fn a_claim_is_neither_replaced_by_scratch_space_nor_shared_by_replicas() {
    let approved = Approved::new();
    let mut workload = approved.workload.clone();
    let volume = &mut workload["spec"]["template"]["spec"]["volumes"][1];
    assert!(volume["persistentVolumeClaim"].is_object());
    *volume = json!({"name": volume["name"], "emptyDir": {}});
    for object in [pod_of(&workload, "a", DIGEST), workload] {
        let said = "has scratch space in place of the volume at /var/lib/app";
        approved.check(&approved.with(&[object])).exits(1).prints(said);
    }

    let shared = "has several replicas share /var/lib/app";
    for (replicas, status, said) in [(0, 0, "passed"), (1, 0, "passed"), (3, 1, shared)] {
        let mut workload = approved.workload.clone();
        workload["spec"]["replicas"] = replicas.into();
        approved.check(&approved.with(&[workload])).exits(status).prints(said);
    }
    let [first, mut second] = ["a", "b"].map(|name| pod_of(&approved.workload, name, DIGEST));
    approved.check(&approved.with(&[first.clone(), second.clone()])).exits(1).prints(shared);
    second["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z".into();
    approved.check(&approved.with(&[first, second])).exits(0);

    let mut scaler = json!({
        "apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": {"name": "app"},
        "spec": {"scaleTargetRef": {"kind": "Deployment", "name": "old-app"}},
    });
    for (most, status, said) in [(1, 0, "passed"), (2, 1, shared)] {
        scaler["spec"]["maxReplicas"] = most.into();
        let objects = approved.with(&[approved.workload.clone(), scaler.clone()]);
        approved.check(&objects).exits(status).prints(said);
    }
}
