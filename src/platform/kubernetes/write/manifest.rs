//! The `kubernetes` format: a patch for one container, the claims for its data, and its NetworkPolicy.

use super::network_policy;
use super::patch::Patch;
use super::pod::{Controller, MANAGER, MANAGER_LABEL, how_to_apply};
use crate::derive::enforcement::Enforcer;
use crate::export::limits::Limits;
use crate::export::{Format, Mode, Rendered, Subject};
use crate::input::{Result, visible, yaml};

/// Which of the two kinds of policy holds egress. With both, the pod would get what either allows.
pub fn target(subject: &Subject<'_>) -> Enforcer {
    let has_cilium = subject.profile.proposal.target == Enforcer::CILIUM;
    if has_cilium { Enforcer::CILIUM } else { Enforcer::KUBERNETES }
}

/// All that the format holds.
pub struct Parts {
    pub workload: Controller,
    pub patch: Patch,
    /// The documents of the objects that it creates.
    pub objects: Vec<String>,
    pub limits: Limits,
}

impl Parts {
    pub fn new(subject: &Subject<'_>) -> Result<Self> {
        let mut limits = Limits::on(target(subject), subject);
        let workload = Controller::new(subject, &mut limits);
        let patch = Patch::new(subject, &workload, &mut limits)?;
        let mut objects = patch.claims.clone();
        if target(subject) == Enforcer::KUBERNETES && subject.mode == Mode::Enforce {
            objects.push(network_policy::document(subject.profile, &workload, &mut limits));
        }
        Ok(Self { workload, patch, objects, limits })
    }

    /// `patch` reads the first document alone, and the label keeps `apply` off it. Applying a part
    /// of an object, even on the server's side, can remove the fields that it leaves out.
    fn commands(&self) -> Result<String> {
        let (workload, file) = (&self.workload, Format::KUBERNETES.file_name);
        let word = |text: &str| shell_words::quote(&visible(text)).into_owned();
        let namespace = workload.pod.namespace.as_ref();
        let namespace = namespace.map(|name| format!(" -n {}", word(name))).unwrap_or_default();
        let how = if workload.is_built_in() {
            format!("--patch-file {file}")
        } else {
            let operations = yaml::escape_hidden(&self.patch.operations(workload)?.to_string());
            format!("--type json -p {}", shell_words::quote(&operations))
        };
        let patch = format!("kubectl patch {}{namespace} {how}", word(&self.resource()));
        // With nothing to apply, `apply` fails.
        Ok(if self.objects.is_empty() {
            patch
        } else {
            format!("{} -l {MANAGER_LABEL}={MANAGER} && {patch}", how_to_apply(file))
        })
    }

    /// A custom kind goes with its group: Knative's `service` is not the core one.
    fn resource(&self) -> String {
        let workload = &self.workload;
        let group =
            if workload.is_built_in() { String::new() } else { format!(".{}", workload.group()) };
        format!("{}{group}/{}", workload.pod.kind.to_lowercase(), workload.name)
    }
}

pub fn render(subject: &Subject<'_>) -> Result<Rendered> {
    let parts = Parts::new(subject)?;
    let (commands, resource) = (parts.commands()?, parts.resource());
    let Parts { workload, patch, objects, mut limits } = parts;
    if !workload.is_built_in() {
        limits.add(format!(
            "kubectl cannot merge a patch into a custom kind, and `--type merge` would delete the \
             image. The command changes {resource} by position, once, as the baseline has it; in \
             its manifest, merge the first document by hand."
        ));
    } else if matches!(workload.pod.kind.as_str(), "Pod" | "Job") {
        limits.add(format!(
            "A running {} cannot be changed; merge the first document into its manifest (`kubectl \
             patch --local -f MANIFEST --patch-file {} -o yaml`) and create it again.",
            workload.pod.kind,
            Format::KUBERNETES.file_name
        ));
    }
    if target(subject) == Enforcer::CILIUM {
        limits.holds_only(
            "capabilities and writable paths",
            &["calls", "egress (`--format cilium`)"],
        );
    }
    limits.add(
        "The seccomp profile is an object of its own: apply `--format spo` first, or put \
         `--format seccomp` on every node at the localhostProfile path.",
    );
    let documents = [vec![patch.document(&workload)], objects].concat();
    Ok(limits.above(&documents.join("---\n"), subject, &commands))
}

pub fn commands(subject: &Subject<'_>) -> Option<String> {
    Parts::new(subject).and_then(|parts| parts.commands()).ok()
}
