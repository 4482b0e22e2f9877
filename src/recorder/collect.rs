//! The scripts of `collect`, which reads a running deployment.

use super::Runner;

const NOT_HERE: &str = "#!/bin/sh
echo 'error: collect does not read this platform; it reads Docker, Compose, Podman and systemd' >&2
echo '  remedy: give the audit log of a node to `sandbox-harden replay`' >&2
exit 2
";

pub fn scripts(runner: Runner) -> Vec<(&'static str, &'static str)> {
    if runner.collector.is_empty() {
        return vec![("collect", NOT_HERE)];
    }
    let shared = [
        ("collect", include_str!("scripts/collect.sh")),
        ("kernel-records.awk", include_str!("scripts/kernel-records.awk")),
        ("refused-paths.awk", include_str!("scripts/refused-paths.awk")),
    ];
    [&shared, runner.collector].concat()
}
