//! A pod's settings that a sign-off covers.

use crate::baseline::{PlatformFacts, Pod};

pub fn of(pod: &Pod) -> PlatformFacts {
    let mut facts = PlatformFacts::default();
    facts.set("kind", [&pod.kind]);
    facts.set("namespace", &pod.namespace);
    facts.set("container", [&pod.container]);
    facts.set("other containers", &pod.other_containers);
    facts.set("selector", [&pod.selector]);
    facts.set("sidecar injectors", &pod.injectors);
    facts.switch("runAsNonRoot", pod.runs_as_non_root);
    facts
}
