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
