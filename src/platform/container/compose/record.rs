//! Records a stack's services through an override.

use crate::baseline::Baseline;
use crate::input::{NamedFile, Result};
use crate::platform::container::{CHANGES_SCRIPT, COLLECT_SCRIPT, MOUNTS_SCRIPT, VOLUME_SCRIPT};
use crate::recorder::Runner;

pub const COMPOSE: Runner = Runner {
    scripts: &[VOLUME_SCRIPT, MOUNTS_SCRIPT, ("override.sh", include_str!("override.sh"))],
    collector: &[("collector.sh", include_str!("collector.sh")), COLLECT_SCRIPT, CHANGES_SCRIPT],
    flag_for,
    is_one_stack: true,
    ..Runner::new("Compose", include_str!("compose.sh"))
};

/// A baseline may also hold seccomp profiles and what `docker network inspect` printed.
fn flag_for(file: &NamedFile, baseline: &Baseline) -> Result<Option<&'static str>> {
    let Some(service) = baseline.deployment.compose() else { return Ok(None) };
    let kinds = [(&service.files, "--file "), (&service.variable_files, "--env-file ")];
    Ok(kinds.into_iter().find_map(|(files, flag)| files.contains(file).then_some(flag)))
}
