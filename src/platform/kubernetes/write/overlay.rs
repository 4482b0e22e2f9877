//! A kustomize overlay that hardens several workloads over their own manifests.

use std::path::Path;

use indexmap::IndexSet;
use serde_json::{Value, json};

use super::manifest::{self, Parts};
use super::{cilium, spo};
use crate::baseline::Manifest;
use crate::derive::enforcement::Enforcer;
use crate::export::text::slug;
use crate::export::yaml_writer::{Node, comment};
use crate::export::{Rendered, Subject};
use crate::input::files::relative_by_text;
use crate::input::{Error, Result, visible};

pub const FILE_NAME: &str = "kustomization.yaml";

/// The manifests lie outside the overlay's folder, which kustomize reads only when told to.
pub fn how_to_apply(folder: Option<&Path>) -> String {
    let folder = folder.map_or(".".into(), |folder| visible(&folder.to_string_lossy()).to_string());
    format!(
        "kubectl kustomize --load-restrictor LoadRestrictionsNone {} | kubectl apply -f -",
        shell_words::quote(&folder)
    )
}

#[derive(Default)]
struct Overlay {
    resources: IndexSet<String>,
    /// The baseline's own, which go first.
    earlier_patches: IndexSet<String>,
    patches: Vec<Value>,
    files: Vec<(String, String)>,
    stems: IndexSet<String>,
    limits: Vec<String>,
    own_limits: Vec<Vec<String>>,
}

/// The text is the kustomization; each workload's patch and objects are its companions.
/// Also gives each one's limits.
pub fn render(subjects: &[Subject<'_>]) -> Result<(Rendered, Vec<Vec<String>>)> {
    let mut overlay = Overlay::default();
    subjects.iter().try_for_each(|subject| overlay.add(subject))?;
    let Overlay { resources, earlier_patches, patches, files, limits, own_limits, .. } = overlay;
    let patches: Vec<_> =
        earlier_patches.iter().map(|path| json!({"path": path})).chain(patches).collect();
    let body = json!({
        "apiVersion": "kustomize.config.k8s.io/v1beta1",
        "kind": "Kustomization",
        "resources": Vec::from_iter(resources),
        "patches": patches,
    });
    let warning = subjects.iter().find_map(|subject| subject.profile.warning());
    let title =
        "An overlay, from sandbox-harden. Each workload's limits are at the top of its patch.";
    let header: String = warning.into_iter().chain([title]).map(|line| comment(line, "")).collect();
    let text = format!(
        "{header}#\n# To apply, in this folder:\n#   {}\n\n{}",
        how_to_apply(None),
        Node::from(body).document()
    );
    Ok((Rendered { companions: files, ..Rendered::new(text, limits) }, own_limits))
}

impl Overlay {
    fn add(&mut self, subject: &Subject<'_>) -> Result<()> {
        let Parts { workload, patch, mut objects, mut limits } = Parts::new(subject)?;
        if workload.is_placeholder {
            return Err(Error::new(
                format!("the baseline of {} is no Kubernetes workload", subject.name),
                "give its manifest as the baseline, or export that request by itself",
            ));
        }
        for Manifest { file, is_patch } in workload.pod.manifests.iter() {
            let list = if *is_patch { &mut self.earlier_patches } else { &mut self.resources };
            list.insert(seen_from(subject.folder.as_deref(), &file.path)?);
        }
        if manifest::target(subject) == Enforcer::CILIUM {
            objects.push(cilium::document(subject.profile, subject.mode, &workload, &mut limits));
        }
        objects.push(spo::document(subject, &mut limits)?);
        limits.add("The cluster needs the Security Profiles Operator, which installs the profile.");

        let pod = &workload.pod;
        let stem = self.unused_stem(&slug(&format!("{}-{}", workload.name, pod.container)));
        let (patch_file, objects_file) = (format!("{stem}.patch.yaml"), format!("{stem}.yaml"));
        let mut entry = json!({"path": patch_file});
        let body = if workload.is_built_in() {
            patch.document(&workload)
        } else {
            entry["target"] = workload.metadata(&workload.name);
            entry["target"]["group"] = workload.group().into();
            entry["target"]["kind"] = pod.kind.as_str().into();
            Node::from(patch.operations(&workload)?).document()
        };
        let rendered = limits.above(&body, subject, &how_to_apply(None));
        self.limits.extend(rendered.limits.iter().map(|limit| format!("{stem}: {limit}")));
        self.own_limits.push(rendered.limits);
        self.patches.push(entry);
        self.resources.insert(objects_file.clone());
        let title = "# What the patch beside it needs, from sandbox-harden.\n";
        let objects = title.to_string() + &objects.join("---\n");
        self.files.extend([(patch_file, rendered.text), (objects_file, objects)]);
        Ok(())
    }

    fn unused_stem(&mut self, wanted: &str) -> String {
        let numbered = (2..).map(|number| format!("{wanted}-{number}"));
        let mut stems = [wanted.to_string()].into_iter().chain(numbered);
        stems.find(|stem| self.stems.insert(stem.clone())).unwrap_or_default()
    }
}

fn seen_from(folder: Option<&Path>, file: &Path) -> Result<String> {
    let relative = relative_by_text(file, folder.unwrap_or(Path::new(".")));
    relative.to_str().map(|path| path.replace('\\', "/")).ok_or_else(|| {
        Error::new("an overlay cannot refer to this file", "give it a path in UTF-8")
            .in_file(file.display())
    })
}
