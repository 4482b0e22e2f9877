//! Records containers that a command starts.

use crate::baseline::Baseline;
use crate::input::{NamedFile, Result, Text};
use crate::platform::container::{CHANGES_SCRIPT, COLLECT_SCRIPT, MOUNTS_SCRIPT, VOLUME_SCRIPT};
use crate::recorder::Runner;

pub const DOCKER: Runner = Runner {
    scripts: &[VOLUME_SCRIPT, MOUNTS_SCRIPT, ("stand-in.sh", include_str!("stand-in.sh"))],
    collector: &[("collector.sh", include_str!("collector.sh")), COLLECT_SCRIPT, CHANGES_SCRIPT],
    flag_for: bare_if_a_script,
    settings: |_, baseline| {
        let container = baseline.deployment.quadlet().map(|one| one.container_name.clone());
        let names = [("subject", baseline.name.clone()), ("container", container)];
        names.map(|(key, name)| (key, name.unwrap_or_default())).into()
    },
    start: "sh {} [docker run --detach FLAGS IMAGE]",
    ..Runner::new("Docker", include_str!("container.sh"))
};

pub const PODMAN: Runner = Runner {
    name: "Podman",
    engine: "podman",
    start: "sh {} [podman run --detach FLAGS IMAGE]",
    ..DOCKER
};

fn bare_if_a_script(file: &NamedFile, _: &Baseline) -> Result<Option<&'static str>> {
    let is_script = file.name.ends_with(".sh") || Text::read(file)?.content.starts_with("#!");
    Ok(is_script.then_some(""))
}
