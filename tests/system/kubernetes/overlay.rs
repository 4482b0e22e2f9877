//! A project's kustomize overlay, applied as it lies.

use serde_json::json;

use super::round_trip::workload;
use super::{ApiServer, REQUEST, assert_is_approved, command_of, redis};

#[test]
fn an_overlay_hardens_each_workload_over_its_own_manifest() {
    let scratch = redis(json!(null), json!({}));
    let mut request: serde_json::Value = serde_json::from_str(&scratch.read(REQUEST)).unwrap();
    let kinds = [("web", "apps/v1", "Deployment"), ("canary", "argoproj.io/v1alpha1", "Rollout")];
    for (name, api_version, kind) in kinds {
        let mut object = workload(api_version, kind, "overlay");
        object["metadata"]["name"] = name.into();
        scratch.write(&format!("k8s/{name}.json"), object.to_string());
    }
    scratch.run(&["init", "security", "--from", "k8s"]).exits(0);
    for (name, _, _) in kinds {
        request["baseline"] = json!({"files": ["../k8s"], "name": format!("{name}/app")});
        let file = format!("security/{name}.yaml");
        scratch.write(&file, request.to_string()).approve(&file);
    }
    scratch.run(&["export", "security", "--output", "hardened"]).exits(0);
    scratch.run(&["check", "security", "--exported", "hardened"]).exits(0);

    let apply = command_of(&scratch, "hardened/kustomization.yaml");
    let script = format!(
        "kubectl create namespace overlay && (cd hardened && {apply})
         kubectl get -n overlay -o yaml deployment,rollout,networkpolicy,seccompprofile > deployed.yaml"
    );
    ApiServer::shared().shell(&scratch, &script).exits(0);
    for (name, _, _) in kinds {
        let read = scratch.run(&["baseline", "deployed.yaml", "--name", name, "--format", "json"]);
        let (read, request) = (read.exits(0).json(), format!("security/{name}.yaml"));
        assert_is_approved(&read, &scratch, &request);
        assert_eq!(read["egress"]["mode"], "none");
        scratch.run(&["check", &request, "--deployed", "deployed.yaml"]).exits(0);
    }
}
