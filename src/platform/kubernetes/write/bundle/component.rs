//! The kustomize Component: a patch for each pod, and the policies and claims that go with it.

use serde_json::json;

use super::finder::Catalog;
use super::{Files, Hardened, transformers, wiring};
use crate::export::yaml_writer::comment;
use crate::input::Result;

pub const FOLDER: &str = "component/";
const OBJECTS: &str = "objects/";

pub fn add(pods: &[Hardened<'_>], catalog: &Catalog, files: &mut Files<'_>) -> Result<()> {
    let (mut patches, mut resources) = (Vec::new(), Vec::new());
    for pod in pods {
        let (workload, patch) = (pod.workload(), &pod.parts.patch);
        let whose = format!("the {} {}", workload.pod.kind, workload.name);
        if pod.is_patched() {
            let path = format!("{}.patch.yaml", pod.stem);
            let body = enforcement(pod) + &patch.operations(workload).document();
            files.own(&format!("{FOLDER}{path}"), &format!("The patch of {whose}"), &body)?;
            patches.push(json!({"path": path, "target": catalog.target_of(workload)}));
        } else {
            let about = format!("The settings to copy into the owner of {whose}");
            files.own(
                &for_the_owner(pod),
                &about,
                &(enforcement(pod) + &patch.document(workload)),
            )?;
        }
        let marked = pod.parts.objects().map(|object| transformers::marked(object, pod).document());
        let objects = Vec::from_iter(marked).join("---\n");
        if !objects.is_empty() {
            let (path, about) = (format!("{}.yaml", pod.stem), format!("What {whose} is given"));
            files.own(&format!("{FOLDER}{OBJECTS}{path}"), &about, &objects)?;
            resources.push(path);
        }
    }
    let about = "The policies and claims, under their reviewed names";
    files.kustomization(&objects_folder(), about, json!({"resources": resources}))?;
    let about = "What fits the policies and claims to each workload as it is built";
    files.shared(
        &format!("{FOLDER}{}", transformers::FILE),
        about,
        &wiring::text(pods, catalog),
    )?;
    let fields =
        json!({"resources": [OBJECTS], "patches": patches, "transformers": [transformers::FILE]});
    files.component(FOLDER, "The hardening of every pod", fields)
}

pub fn objects_folder() -> String {
    format!("{FOLDER}{OBJECTS}")
}

/// The file with the settings of a pod that is not patched.
pub fn for_the_owner(pod: &Hardened<'_>) -> String {
    format!("for-owners/{}.yaml", pod.stem)
}

/// A comment for each container.
fn enforcement(pod: &Hardened<'_>) -> String {
    let containers = pod.names.iter().zip(&pod.parts.unit.containers);
    let lines = containers.filter_map(|(name, one)| {
        let risk = one.subject.profile.assessment.risk.level;
        let enforcement = one.limits.enforcement_line(&one.subject)?;
        Some(comment(&format!("{name}: {enforcement} Residual risk: {risk}."), ""))
    });
    String::from_iter(lines) + "# APPLY.md has the limits.\n\n"
}
