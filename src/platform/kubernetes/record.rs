//! Records a pod's container through a patch.

use crate::baseline::Baseline;
use crate::recorder::Runner;

pub const KUBERNETES: Runner = Runner {
    settings,
    may_be_process_1: false,
    start: "TRACER_IMAGE=IMAGE sh {}",
    ..Runner::new("Kubernetes", include_str!("kubernetes.sh"))
};

fn settings(_: &str, baseline: &Baseline) -> Vec<(&'static str, String)> {
    let mut settings = vec![("subject", baseline.name.clone().unwrap_or_default())];
    if let Some(pod) = baseline.deployment.pod() {
        settings.extend([
            ("kind", pod.kind.clone()),
            ("namespace", pod.namespace.clone().unwrap_or_default()),
            ("container", pod.container.clone()),
            ("container_list", pod.container_list.clone()),
        ]);
    }
    settings
}
