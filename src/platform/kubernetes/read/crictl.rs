//! The output of `crictl inspect`: a pod's container, as its runtime's config.

use crate::baseline::loader::{Candidate, Loader};
use crate::baseline::settings::Giver;
use crate::baseline::{
    Baseline, Deployment, Exposure, ExposureKind, Mount, MountKind, MountOption, OptionKind,
    Origin, Platform, Setting, has_option,
};
use crate::input::document::{Node, Value};
use crate::input::{NamedFile, Result};
use crate::platform::container::oci::read as oci;
use crate::platform::{Listed, Role, Shared, Source};
use crate::posture::Axis;

/// The kubelet and the runtime bind these into every container.
const PLUMBING: [&str; 6] = [
    "/etc/hosts",
    "/etc/hostname",
    "/etc/resolv.conf",
    "/dev/shm",
    "/dev/termination-log",
    "/run/.containerenv",
];

/// The kubelet binds each `subPath` here, whatever the volume's kind.
const SUBPATHS: &str = "/volume-subpaths/";

const CONFIG_PLUGINS: [&str; 4] = ["configmap", "secret", "projected", "downward-api"];

#[derive(Clone, Default)]
pub struct Inspected(Vec<Node>);

impl Source for Inspected {
    fn name(&self) -> &'static str {
        "`crictl inspect` output"
    }

    fn fork(&self, _: Option<&str>) -> Box<dyn Source> {
        Box::new(self.clone())
    }

    fn take_documents(
        &mut self,
        _: &NamedFile,
        roots: &mut Vec<Node>,
        _: &mut Loader,
    ) -> Result<()> {
        self.0.extend(roots.extract_if(.., |root| is_inspected(root)));
        Ok(())
    }

    fn role(&self) -> Option<Role> {
        (!self.0.is_empty()).then_some(Role::Whole)
    }

    fn list(&self, _: &Shared, _: &mut Loader) -> Result<Vec<Listed>> {
        Ok(list(&self.0))
    }

    fn read(&self, _: &Shared, loader: &mut Loader) -> Result<Baseline> {
        read(&self.0, loader)
    }
}

fn is_inspected(root: &Node) -> bool {
    root.get("status").has("id") || root.get("info").has("runtimeSpec") || root.has("runtimeSpec")
}

fn info(root: &Node) -> Node {
    if root.has("runtimeSpec") { root.clone() } else { root.get("info") }
}

fn name(root: &Node) -> Option<String> {
    let names = [root.at("status.metadata.name"), info(root).at("config.metadata.name")];
    names.iter().find_map(|name| name.as_text().map(String::from))
}

fn list(inspected: &[Node]) -> Vec<Listed> {
    inspected.iter().map(|root| Listed::picked_by(name(root).into_iter().collect())).collect()
}

fn read(inspected: &[Node], loader: &mut Loader) -> Result<Baseline> {
    let candidates = inspected
        .iter()
        .map(|root| Candidate { names: name(root).into_iter().collect(), workload: root });
    let root = loader.choose("containers", candidates.collect())?;
    let config = info(root).get("runtimeSpec");
    if root.at("status.state").text()?.starts_with("SANDBOX_") {
        return Err(root.error(
            "this is `crictl inspectp` output, which describes a pod's pause container",
            "run `crictl inspect` on the workload's container",
        ));
    } else if root.get("status").has("repoTags") {
        let problem = "this describes an image, which has no sandbox";
        return Err(root.error(problem, "run `crictl inspect` on the container"));
    } else if !config.is_map() {
        return Err(root.error(
            "this `crictl inspect` output has no info.runtimeSpec, which holds the sandbox",
            "run it without --quiet, and give all that it prints",
        ));
    }
    let (own, of_the_kubelet) = split_mounts(&config)?;
    let mut baseline = oci::read(&[own], Giver::Other, loader)?;
    for (mount, origin) in of_the_kubelet {
        if has_option(&mount.options, OptionKind::SubPath) {
            let what = format!(
                "The mount at {} is a subPath, and the file does not show of what; it may be a path of the host.",
                mount.target
            );
            baseline.cannot_tell(None, what, "give the pod's manifest in its place");
        }
        baseline.mount(mount, &origin);
    }
    let privileged =
        [info(root).get("privileged"), info(root).at("config.linux.security_context.privileged")];
    if let Some(switch) = privileged.iter().find(|switch| switch.as_text() == Some("true")) {
        // The runtime lists each of the host's devices.
        baseline.exposures.retain(|Exposure { kind, .. }| *kind != ExposureKind::HostDevice);
        baseline.expose_privileged(&switch.into());
    }
    baseline.unknowns.retain(|unknown| unknown.axis != Some(Axis::Egress));
    let what =
        "A container's config does not show the pod's network policies; egress is assumed open.";
    baseline.cannot_tell(
        Axis::Egress,
        what,
        "give the pod's manifest and its policies in its place",
    );
    baseline.set_origin(Setting::Axis(Axis::Egress), &Origin::Default("Kubernetes".into()));
    // Without a repository in front, a hash is the image's id and not its digest.
    let (reference, image) = (root.at("status.imageRef"), root.at("status.image.image"));
    let names = [reference.text()?, image.text()?];
    baseline.pin_image(names.into_iter().find(|name| name.contains('/')).unwrap_or_default());
    baseline
        .image_ids
        .extend(names.into_iter().filter(|name| name.starts_with("sha256:")).map(String::from));
    baseline.deployment = Deployment::Plain(Platform::KUBERNETES);
    baseline.name = name(root);
    Ok(baseline)
}

/// Whether the source is one of the pod's volumes, or a file that the runtime made for this container.
fn is_managed(source: &str, target: &str) -> bool {
    let of_a_pod = source.split_once("/pods/").and_then(|(_, rest)| rest.split_once('/'));
    let is_a_volume = of_a_pod.is_some_and(|(_, inside)| {
        ["volumes/kubernetes.io~", &SUBPATHS[1..]].iter().any(|start| inside.starts_with(start))
    });
    let folders = ["/pods/", "/sandboxes/", "/overlay-containers/", "/io.containerd."];
    // containerd and CRI-O keep an image's `VOLUME` with the container.
    let is_an_images = ["/containers/", "/userdata/"].iter().any(|own| source.contains(own))
        && source.contains("/volumes/");
    let is_its_own = (PLUMBING.contains(&target) || is_an_images)
        && folders.iter().any(|folder| source.contains(folder));
    (is_a_volume || is_its_own) && !source.starts_with("/var/log/")
}

/// The runtime lists every pod volume as a host bind.
/// Returns the config with only the real host binds, and the pod's volumes separately.
fn split_mounts(config: &Node) -> Result<(Node, Vec<(Mount, Origin)>)> {
    let (mut own, mut volumes) = (Vec::new(), Vec::new());
    for listed in config.get("mounts").items()? {
        let (destination, source) = (listed.get("destination"), listed.get("source"));
        let (target, source) = (destination.text()?, source.text()?);
        if !is_managed(source, target) {
            own.push(listed.clone());
        } else if let (false, Ok(target)) = (PLUMBING.contains(&target), target.parse()) {
            let plugin = source.split_once("/volumes/kubernetes.io~").map_or("", |(_, rest)| rest);
            let (plugin, name) = plugin.split_once('/').unwrap_or_default();
            let kind = match plugin {
                "empty-dir" => MountKind::Tmpfs,
                plugin if CONFIG_PLUGINS.contains(&plugin) => MountKind::Config,
                _ => MountKind::Volume,
            };
            let mount = Mount {
                source: name.split('/').next().filter(|name| !name.is_empty()).map(String::from),
                readonly: listed
                    .get("options")
                    .texts()?
                    .iter()
                    .any(|mode| mode == "ro" || mode == "rro"),
                options: Vec::from_iter(
                    source.contains(SUBPATHS).then(|| MountOption::new("subPath")),
                ),
                ..Mount::new(target, kind)
            };
            volumes.push((mount, (&destination).into()));
        }
    }
    let Value::Map(entries) = &config.value else { return Ok((config.clone(), volumes)) };
    let mut entries = (**entries).clone();
    entries.insert("mounts".into(), config.get("mounts").with(Value::List(own.into())));
    Ok((config.with(Value::Map(entries.into())), volumes))
}
