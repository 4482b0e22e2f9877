//! The ways to harden a chart: a post-renderer for Helm, and the same patches for a Flux HelmRelease.

use serde_json::json;

use super::finder::Catalog;
use super::transformers::{self, Steps, annotation, beside, objects_of, take_namespace};
use super::{Files, Hardened, component};
use crate::export::yaml_writer::Node;
use crate::input::Result;
use crate::platform::kubernetes::write::json_patch;

pub const SCRIPT: &str = "helm/post-render.sh";
pub const PLUGIN: &str = "sandbox-harden";

pub fn add(pods: &[Hardened<'_>], catalog: &Catalog, files: &mut Files<'_>) -> Result<()> {
    files.bundle.add_text(SCRIPT, include_str!("post-render.sh").into())?;
    let command = json!({"command": "sh", "args": ["${HELM_PLUGIN_DIR}/post-render.sh"]});
    let plugin = json!({
        "apiVersion": "v1", "type": "postrenderer/v1", "name": PLUGIN, "version": "1.0.0",
        "runtime": "subprocess", "runtimeConfig": {"platformCommand": [command]},
    });
    let about = "The post-renderer as a plugin of Helm 4";
    files.own("helm/plugin.yaml", about, &Node::from(plugin).document())?;
    add_for_flux(pods, catalog, files)
}

/// Flux runs no program and takes no Component for a chart. It takes patches, written out in the HelmRelease.
fn add_for_flux(pods: &[Hardened<'_>], catalog: &Catalog, files: &mut Files<'_>) -> Result<()> {
    let patches = pods.iter().filter(|pod| pod.is_patched()).map(|pod| {
        let place = pod.workload().pod.namespace.iter();
        let place = place.map(|name| json_patch::test("/metadata/namespace", json!(name)));
        let changes = pod.parts.patch.operations(pod.workload());
        let operations = Node::list(place.chain(changes.items().to_vec())).value().to_string();
        json!({"target": catalog.target_of(pod.workload()), "patch": operations})
    });
    let renderer = json!({"kustomize": {"patches": Vec::from_iter(patches)}});
    let patch = json!([{"op": "add", "path": "/spec/postRenderers/-", "value": renderer}]);
    let about = "The patches as a post-renderer of a HelmRelease";
    files.shared("flux/release.patch.yaml", about, &Node::from(patch).document())?;
    let about = "What puts the policies and claims in the release's namespace";
    files.shared(&format!("flux/{}", transformers::FILE), about, &placement(pods))?;
    let fields = json!({
        "resources": [format!("../{}", component::objects_folder())],
        "patches": [{"path": "release.patch.yaml", "target": {"kind": "HelmRelease"}}],
        "transformers": [transformers::FILE],
    });
    files.component("flux/", "The hardening of a HelmRelease that has `postRenderers: []`", fields)
}

/// A release goes to its `targetNamespace`, or else to its own. A namespace that the chart states may be neither, so it
/// stays, and the pod's patch tests for it.
fn placement(pods: &[Hardened<'_>]) -> String {
    const TARGET_MARK: &str = "sandbox-harden/target";
    let following = pods.iter().filter(|pod| pod.workload().pod.namespace.is_none());
    let stems = Vec::from_iter(following.map(|pod| pod.stem.as_str()));
    let mut steps = Steps::default();
    if !stems.is_empty() {
        let ours = || objects_of(&stems);
        let copy = |from, to| json!({"source": {"kind": "HelmRelease", "fieldPath": from}, "targets": [beside(ours(), to)]});
        let why = "The build fails unless it holds exactly one HelmRelease.";
        steps.replace(why, vec![copy("metadata", "beside"), copy("spec", "beside.spec")]);
        let target = |path: &str| json!({"op": "copy", "from": "/beside/spec/targetNamespace", "path": path});
        let mark = annotation(TARGET_MARK);
        steps.patch(None, ours(), json!([take_namespace(), target(&mark)]));
        let why = "A patch has no conditions, but it can select by an annotation.";
        let has_target =
            json!({"annotationSelector": format!("{TARGET_MARK},{TARGET_MARK}!=null")});
        steps.patch(Some(why), has_target, json!([target("/metadata/namespace")]));
        steps.patch(None, ours(), json!([{"op": "remove", "path": mark}]));
    }
    steps.finish()
}
