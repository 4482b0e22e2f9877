//! A folder as a baseline.

use serde_json::json;

use super::{deployment, policy};
use crate::support::Scratch;

#[test]
fn a_folder_stands_for_the_manifests_under_it() {
    let scratch = Scratch::new();
    let open = policy("open", json!([{}])).to_string();
    scratch
        .write("k8s/app/deployment.json", deployment(json!({})).to_string())
        .write("k8s/policy.yml", policy("deny", json!([])).to_string())
        .write("k8s/values.yaml", "replicas: 2\n")
        .write("k8s/empty.yaml", "# switched off\n")
        .write("k8s/.old/policy.yaml", &open)
        .write("k8s/hardened/APPLY.md", "")
        .write("k8s/hardened/policy.yaml", &open);
    let read = scratch.run(&["baseline", "k8s/", "--format", "json"]).exits(0).json();
    assert_eq!(read["egress"]["mode"], "none");
    assert_eq!(read["inputs"], json!(["k8s/app/deployment.json", "k8s/policy.yml"]));

    scratch.write("k8s/broken.yaml", "kind: [");
    scratch.run(&["baseline", "k8s/"]).exits(2).says("k8s/broken.yaml");
    scratch
        .write("docs/notes.yaml", "a: b")
        .run(&["baseline", "docs/"])
        .exits(2)
        .says("no Kubernetes manifests");
}

#[test]
fn a_patch_is_laid_over_its_base_whichever_comes_first() {
    let open = json!({"readOnlyRootFilesystem": false, "capabilities": {"add": ["NET_ADMIN"]}});
    let base = deployment(json!({"containers": [
        {"name": "app", "image": "app", "securityContext": open}, {"name": "debug", "image": "debug"},
    ]}));
    let closed =
        json!({"readOnlyRootFilesystem": true, "capabilities": {"add": [], "drop": ["ALL"]}});
    // One is as an export writes it, with a selector. The other has an image, and no namespace.
    let first = deployment(json!({"containers": [{"name": "app", "securityContext": closed}]}));
    let containers = json!([{"name": "debug", "image": "debug", "$patch": "delete"}]);
    let second = json!({
        "apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "app"},
        "spec": {"template": {"spec": {"containers": containers}}},
    });
    for name in ["a", "m", "z"] {
        let scratch = Scratch::new();
        let mut files = [format!("k8s/{name}.yaml"), "k8s/b.yaml".into(), "k8s/n.yaml".into()];
        for (file, object) in files.iter().zip([&base, &first, &second]) {
            scratch.write(file, object.to_string());
        }
        files.sort();
        for given in [vec!["k8s/"], files.iter().map(String::as_str).collect()] {
            let arguments = [&["baseline", "--format", "json"], &given[..]].concat();
            let read = scratch.run(&arguments).exits(0).json();
            assert_eq!(read["filesystem"]["readonly"], true, "{name}");
            assert_eq!(read["capabilities"], json!([]), "{name}");
        }
    }
}

#[test]
fn two_whole_definitions_in_a_folder_are_refused_unless_they_agree() {
    let scratch = Scratch::new();
    let (plain, other) = (deployment(json!({})), deployment(json!({"hostPID": true})));
    scratch
        .write("k8s/dev/app.yaml", plain.to_string())
        .write("k8s/prod/app.yaml", plain.to_string());
    scratch.run(&["baseline", "k8s/"]).exits(0);
    scratch.write("k8s/dev/app.yaml", other.to_string());
    let said = "k8s/dev/app.yaml also defines the Deployment app";
    scratch.run(&["baseline", "k8s/"]).exits(2).says("k8s/prod/app.yaml").says(said);
    scratch.run(&["init", "security", "--from", "k8s/"]).exits(2).says(said);
    scratch
        .run(&["baseline", "k8s/dev/app.yaml", "k8s/prod/app.yaml"])
        .exits(0)
        .prints("pid namespace");
}

#[test]
fn a_patch_with_an_image_and_no_namespace_joins_one_base_of_any_kind() {
    for kind in ["Deployment", "Rollout"] {
        let scratch = Scratch::new();
        let mut base = deployment(json!({"hostPID": false}));
        base["kind"] = kind.into();
        let mut patch = base.clone();
        patch["metadata"] = json!({"name": "app"});
        patch["spec"] =
            json!({"template": deployment(json!({"hostPID": true}))["spec"]["template"]});
        scratch.write("k8s/a.yaml", patch.to_string()).write("k8s/b.yaml", base.to_string());
        base["metadata"]["namespace"] = "other".into();
        scratch.write("k8s/c.yaml", base.to_string());
        for (name, is_patched) in [("shop/app", true), ("other/app", false)] {
            let read = scratch.run(&["baseline", "k8s/", "--name", name]).exits(0);
            assert_eq!(read.stdout.contains("pid namespace"), is_patched, "{kind} {name}");
        }
    }
}
