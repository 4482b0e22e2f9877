//! A project's bundle, as far as it shows without kustomize: the pod as its unit, its profiles and its steps.

use serde_json::{Value, json};

use super::{cluster, connect, deployment, documents, draft, write};
use crate::requests::{REQUEST, trace};
use crate::support::{DIGEST, Scratch};

/// An approved and exported project on these objects. Each request comes with its container and its calls.
fn exported(objects: &[Value], requests: &[(&str, &str, Vec<String>)]) -> Scratch {
    let scratch = Scratch::new();
    scratch.write(
        "all.json",
        json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string(),
    );
    scratch.write("security/project.yaml", "version: 1\nbaseline: [../all.json]\n");
    for (name, container, calls) in requests {
        let calls = Vec::from_iter(calls.iter().map(String::as_str));
        scratch.write(
            &format!("{name}.strace"),
            trace(&calls).replace("geteuid() = 0", "geteuid() = 999"),
        );
        let request = json!({
            "workload": {"image_digest": DIGEST}, "runtime": {"user": 999},
            "baseline": {"files": ["../all.json"], "name": container},
            "evidence": [format!("../{name}.strace")],
        });
        let file = format!("security/{name}.yaml");
        scratch.write(&file, request.to_string()).approve(&file);
    }
    scratch.run(&["export", "security", "--output", "hardened"]).exits(0);
    scratch
}

fn read(scratch: &Scratch, file: &str) -> Value {
    serde_yaml::from_str(&scratch.read(&format!("hardened/{file}"))).unwrap()
}

fn pod_of_two() -> Scratch {
    let pod = deployment(json!({"initContainers": [{"name": "seed", "image": "app"}]}));
    let requests = [
        ("app", "app/app", vec![connect("192.0.2.9", 443), write("/tmp/a")]),
        ("app-seed", "app/seed", vec![connect("192.0.2.8", 22), write("/tmp/a")]),
    ];
    exported(&[pod], &requests)
}

#[test]
fn a_pod_has_one_patch_one_policy_and_one_verdict_on_restricted() {
    let scratch = pod_of_two();
    assert_eq!(
        read(&scratch, "component/kustomization.yaml")["patches"].as_array().unwrap().len(),
        1
    );
    let policy = read(&scratch, "component/objects/app.yaml");
    assert_eq!(policy["metadata"]["name"], "app-hardened-egress");
    let rules = policy["spec"]["egress"].as_array().unwrap().iter();
    let blocks =
        Vec::from_iter(rules.map(|rule| rule["to"][0]["ipBlock"]["cidr"].as_str().unwrap()));
    assert_eq!(blocks, ["192.0.2.9/32", "192.0.2.8/32"]);

    let steps = scratch.read("hardened/APPLY.md");
    for once in ["`restricted`", "pod meets", "cannot be noexec", "share one network"] {
        assert_eq!(steps.matches(once).count(), 1, "{once}: {steps}");
    }
    assert!(!steps.contains("also cuts the egress"), "{steps}");
    assert!(steps.find("profiles/daemonset").unwrap() < steps.find("--post-renderer").unwrap());
}

#[test]
fn containers_that_share_egress_have_a_gap() {
    let scratch = pod_of_two();
    let items = scratch.items("security");
    for name in ["app", "app-seed"] {
        assert!(items.contains_key(&format!("{name}/gap:egress")));
        assert!(scratch.read(&format!("hardened/{name}/report.md")).contains("share one network"));
    }
    assert!(!scratch.read("hardened/component/app.patch.yaml").contains("egress full"));
    assert!(!cluster("", &[deployment(json!({}))], &[]).items(REQUEST).contains_key("gap:egress"));
}

#[test]
fn the_bundle_holds_each_profile_at_the_path_that_its_container_names() {
    let scratch = pod_of_two();
    let patch = read(&scratch, "component/app.patch.yaml");
    let paths = patch.as_array().unwrap().iter();
    let paths = paths.filter_map(|one| one["value"]["seccompProfile"]["localhostProfile"].as_str());
    let paths = Vec::from_iter(paths);
    assert_eq!(paths.len(), 2);
    for (path, request) in paths.into_iter().zip(["app", "app-seed"]) {
        let name = path.strip_prefix("operator/").unwrap().strip_suffix(".json").unwrap();
        assert_eq!(name.rsplit_once('-').unwrap().0, request);
        let mut approved =
            scratch.run(&["export", "security", "--name", request, "--format", "seccomp"]).json();
        approved["syscalls"][0].as_object_mut().unwrap().remove("comment");
        assert_eq!(read(&scratch, &format!("profiles/daemonset/seccomp/{path}")), approved);
        assert_eq!(
            read(&scratch, &format!("profiles/operator/{name}.yaml"))["metadata"]["name"],
            name
        );
    }
}

#[test]
fn the_steps_name_what_does_not_roll_by_itself() {
    let of_kind = |name: &str, api_version: &str, kind: &str| {
        let mut object = deployment(json!({}));
        (object["apiVersion"], object["kind"]) = (api_version.into(), kind.into());
        object["metadata"]["name"] = name.into();
        object["spec"]["selector"]["matchLabels"]["app"] = name.into();
        object["spec"]["template"]["metadata"]["labels"]["app"] = name.into();
        object
    };
    let mut waiting = of_kind("db", "apps/v1", "StatefulSet");
    waiting["spec"]["updateStrategy"] = json!({"type": "OnDelete"});
    let objects =
        [of_kind("migrate", "batch/v1", "Job"), waiting, of_kind("web", "apps/v1", "Deployment")];
    let requests = ["migrate", "db", "web"].map(|name| (name, name, Vec::new()));
    let steps = exported(&objects, &requests).read("hardened/APPLY.md");
    let at = |text: &str| steps.find(text).unwrap_or_else(|| panic!("{text}: {steps}"));
    assert!(at("kubectl delete --ignore-not-found job/migrate -n shop") < at("kubectl kustomize"));
    assert!(at("kubectl kustomize") < at("kubectl get pods -l 'app=db' -n shop"));
    assert_eq!(steps.matches("kubectl delete").count(), 1);
}

#[test]
fn what_an_operator_owns_is_changed_in_its_owner() {
    let mut owned = deployment(json!({}));
    owned["metadata"]["ownerReferences"] = json!([
        {"apiVersion": "db.example.com/v1", "kind": "DatabaseCluster", "name": "store", "controller": true},
    ]);
    let edit = "kubectl edit databasecluster.db.example.com/store -n shop";
    let alone = cluster("", std::slice::from_ref(&owned), &[]);
    let run = draft(&alone, "kubernetes").prints(edit).says("DatabaseCluster store controls");
    assert!(!run.stdout.contains("kubectl patch") && !run.stdout.contains("seccomp full"));
    assert!(alone.items(REQUEST).contains_key("gap:capabilities"));

    let scratch = exported(&[owned], &[("app", "app", Vec::new())]);
    assert!(scratch.read("hardened/APPLY.md").contains(edit));
    assert_eq!(read(&scratch, "component/kustomization.yaml")["patches"], json!([]));
    assert_eq!(read(&scratch, "for-owners/app.yaml")["kind"], "Deployment");
    assert_eq!(read(&scratch, "component/objects/app.yaml")["kind"], "NetworkPolicy");
}

#[test]
fn a_helm_hook_is_a_gap_and_waits_for_no_claim() {
    let mut hook = deployment(json!({}));
    hook["metadata"]["annotations"] = json!({"helm.sh/hook": "pre-install"});
    let scratch = cluster("", &[hook], &[write("/var/lib/app/state")]);
    let run = draft(&scratch, "kubernetes").says("Helm 3 and Flux hand no hook");
    assert!(documents(&run).iter().all(|object| object["kind"] != "PersistentVolumeClaim"));
    assert!(scratch.items(REQUEST).contains_key("gap:seccomp"));
}

#[test]
fn a_rule_that_takes_a_later_cilium_says_so() {
    let export = |host: &str| {
        let keys =
            format!("target: cilium\nneeds: {{hosts: [{{name: \"{host}:443\", reason: r}}]}}");
        draft(&cluster(&keys, &[deployment(json!({}))], &[]), "cilium").stderr
    };
    assert!(export("**.shop.test").contains("Cilium 1.19"));
    assert!(!export("*.shop.test").contains("Cilium 1.19"));
}

#[test]
fn two_requests_for_one_container_are_refused() {
    let scratch = pod_of_two();
    scratch.write("security/again.yaml", scratch.read("security/app.yaml"));
    let export = scratch.run(&["export", "security", "--draft", "--output", "hardened"]);
    export.exits(2).says("again and app are requests for the same container");
}

#[test]
fn the_overlay_takes_a_patch_for_one_even_where_it_is_listed_first() {
    let service = json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "app"}});
    let scratch =
        exported(&[deployment(json!({})), service.clone()], &[("app", "app/app", vec![])]);
    let patch = deployment(json!({"containers": [{"name": "app", "stdin": true}]}));
    scratch.write("a.json", json!([patch, service]).to_string());
    scratch.edit("security/app.yaml", "\"../all.json\"", "\"../a.json\", \"../all.json\"");
    scratch.run(&["export", "security", "--output", "hardened"]).exits(0);
    let plain = read(&scratch, "overlay/plain/kustomization.yaml");
    assert_eq!(plain["resources"], json!(["../../../all.json"]));
    assert_eq!(plain["patches"][0]["path"], "../../../a.json");
}

#[test]
fn a_claim_is_neither_renamed_nor_shared() {
    let data = || vec![write("/var/lib/app/state")];
    let scratch = exported(&[deployment(json!({}))], &[("app", "app/app", data())]);
    let export =
        || scratch.run(&["export", "security", "--draft", "--output", "hardened"]).exits(2);
    scratch.run(&["export", "security", "--mode", "audit", "--output", "hardened"]).exits(0);
    assert_eq!(read(&scratch, "component/objects/app.yaml")["metadata"]["name"], "app-var-lib-app");
    let patch = scratch.read("hardened/component/app.patch.yaml");
    assert!(patch.contains("claimName: app-var-lib-app") && !patch.contains("readOnly"), "{patch}");

    let mut scaled = deployment(json!({}));
    scaled["spec"]["replicas"] = 2.into();
    scratch.write("all.json", scaled.to_string());
    export().says("would move from the claim app-var-lib-app to one for each pod");

    let containers = json!([{"name": "proxy"}, {"name": "app", "image": "app"}]);
    scratch.write("all.json", deployment(json!({"containers": containers})).to_string());
    export().says(
        "/var/lib/app of app would move from the claim app-var-lib-app to app-app-var-lib-app",
    );

    let mut other = deployment(json!({}));
    other["metadata"]["name"] = "app-app".into();
    scratch.write("all.json", format!("{}\n---\n{other}", scratch.read("all.json")));
    scratch.write(
        "security/other.yaml",
        scratch.read("security/app.yaml").replace("app/app", "app-app/app"),
    );
    export().says("app and other would share the claim app-app-var-lib-app");
}

#[test]
fn namesakes_in_one_file_are_two_workloads_even_where_one_has_no_namespace() {
    let (scratch, placed, mut bare) =
        (Scratch::new(), deployment(json!({})), deployment(json!({})));
    bare["metadata"] = json!({"name": "app"});
    scratch.write("all.yaml", format!("{bare}\n---\n{placed}"));
    scratch.run(&["init", "security", "--from", "all.yaml"]).exits(0).says("2 requests");

    let mut patch = bare;
    patch["spec"] = json!({"template": {"spec": {"hostPID": true}}});
    scratch.write("patch.yaml", patch.to_string());
    for (namespace, is_patched) in [("default", true), ("shop", false)] {
        let name = format!("{namespace}/app");
        let read = scratch.run(&["baseline", "all.yaml", "patch.yaml", "--name", &name]).exits(0);
        assert_eq!(read.stdout.contains("pid namespace"), is_patched);
    }
}
