//! `baseline` on Kubernetes objects.

use serde_json::{Value, json};

use crate::baseline::{fixtures, mentions, posture, posture_of, refuses, writable};
use crate::support::strings;

fn pod(context: Value) -> Value {
    let container = json!({"name": "a", "securityContext": context});
    json!({
        "kind": "Pod", "metadata": {"name": "a", "namespace": "shop", "labels": {"app": "a"}},
        "spec": {"containers": [container]},
    })
}

fn egress_under(kind: &str, namespace: &str, spec: Value) -> Value {
    let policy =
        json!({"kind": kind, "metadata": {"name": "p", "namespace": namespace}, "spec": spec});
    let egress = posture_of(
        &json!({"kind": "List", "items": [pod(json!({})), policy]}).to_string(),
    )["egress"]
        .take();
    if egress["mode"] == "allowlist" {
        egress["destinations"].clone()
    } else {
        egress["mode"].clone()
    }
}

#[test]
fn capabilities_follow_containerd() {
    for (capabilities, count) in [
        (json!({"add": ["KILL"], "drop": ["kill"]}), 13),
        (json!({"add": ["ALL"], "drop": ["ALL"]}), 0),
        (json!({"add": ["ALL"], "drop": ["KILL"]}), 40),
        (json!({"drop": ["CAP_NET_RAW"]}), 14),
    ] {
        let read = posture_of(&pod(json!({"capabilities": capabilities})).to_string());
        assert_eq!(strings(&read["capabilities"]).len(), count, "{capabilities}");
        assert_eq!(mentions(&read["unknowns"], "passes over"), count == 14);
    }
    let privileged = posture_of(
        &pod(json!({"privileged": true, "seccompProfile": {"type": "RuntimeDefault"}})).to_string(),
    );
    assert_eq!(privileged["seccomp"]["default"], "allow");
    refuses(
        &pod(json!({"readOnlyRootFileSystem": true})).to_string(),
        "did you mean `readOnlyRootFilesystem`",
    );
}

#[test]
fn policies_add_up() {
    let read = posture(&fixtures(), &["manifests.yaml"]);
    assert_eq!(
        strings(&read["egress"]["destinations"]),
        ["*.shop.test:443/tcp", "192.0.2.0/25:5432/tcp", "pods app=db in its namespace:5432/tcp"]
    );
}

#[test]
fn a_network_policy_binds_only_the_pods_that_it_selects_for_egress() {
    let under = |spec| egress_under("NetworkPolicy", "shop", spec);
    assert_eq!(under(json!({"podSelector": {}, "policyTypes": ["Egress"]})), "none");
    assert_eq!(under(json!({"podSelector": {}, "egress": []})), "open");
    assert_eq!(under(json!({"policyTypes": ["Egress"], "egress": [{}]})), "open");
    assert_eq!(
        under(json!({"podSelector": {"matchLabels": {"app": "b"}}, "policyTypes": ["Egress"]})),
        "open"
    );
    assert_eq!(
        under(
            json!({"egress": [{"to": [], "ports": [{"port": 80, "endPort": 90, "protocol": "UDP"}]}]})
        ),
        json!(["*:80-90/udp"])
    );
    assert_eq!(egress_under("NetworkPolicy", "other", json!({"policyTypes": ["Egress"]})), "open");
}

#[test]
fn cilium_reads_an_empty_rule_the_other_way_round() {
    let under = |spec| egress_under("CiliumNetworkPolicy", "shop", spec);
    assert_eq!(under(json!({"egress": [{}]})), "none");
    assert_eq!(under(json!({"egress": []})), "open");
    assert_eq!(under(json!({"egress": [{}], "enableDefaultDeny": {"egress": false}})), "open");
    assert_eq!(
        under(
            json!({"egress": [{"toCIDR": ["192.0.2.0/24"]}], "egressDeny": [{"toCIDR": ["192.0.2.0/25"]}]})
        ),
        json!(["192.0.2.128/25"])
    );
}

#[test]
fn a_patch_merges_by_name_and_can_replace_and_delete() {
    let scratch = fixtures();
    let patched = |container: Value| {
        let patch = json!({
            "kind": "Deployment", "metadata": {"name": "web"},
            "spec": {"template": {"spec": {"containers": [container]}}},
        });
        posture(scratch.write("patch.json", patch.to_string()), &["manifests.yaml", "patch.json"])
    };
    let merged = patched(json!({
        "name": "app", "securityContext": {"runAsUser": null, "capabilities": {"add": []}},
        "volumeMounts": [{"mountPath": "/tmp", "$patch": "delete"}],
    }));
    assert_eq!(
        json!([merged["user"]["uid"], merged["capabilities"], writable(&merged)]),
        json!([5, [], ["/var/lib/web"]])
    );
    let replaced = patched(json!({
        "name": "app", "securityContext": {"$patch": "replace"},
        "volumeMounts": [{"$patch": "replace"}, {"name": "data", "mountPath": "/x"}],
    }));
    assert_eq!(
        json!([replaced["filesystem"]["readonly"], writable(&replaced)]),
        json!([false, ["/x"]])
    );
    assert_eq!(writable(&posture(&scratch, &["patch.json"])), ["/x"]);
}

#[test]
fn a_container_is_named_by_its_workload_or_by_itself() {
    let scratch = fixtures();
    for (name, uid) in
        [("web", 1000), ("app", 1000), ("deployment/web", 1000), ("web/migrate", 5), ("migrate", 5)]
    {
        assert_eq!(
            posture(&scratch, &["manifests.yaml", "--name", name])["user"]["uid"],
            uid,
            "{name}"
        );
    }
}

#[test]
fn a_profile_on_the_node_is_unknown_until_it_is_given() {
    let scratch = fixtures();
    scratch.edit("manifests.yaml", "operator/web.json", "profiles/profile.json");
    assert!(mentions(&posture(&scratch, &["manifests.yaml"])["unknowns"], "profiles/profile.json"));
    let given = posture(&scratch, &["manifests.yaml", "profile.json"]);
    assert_eq!(
        strings(&given["seccomp"]["allowed_syscalls"]),
        ["exit_group", "read", "socket", "write"]
    );
    assert!(mentions(&given["unknowns"], "containerd and runc ignore"));
}
