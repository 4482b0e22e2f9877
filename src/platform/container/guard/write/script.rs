//! The guard in a script: it starts first, and takes the flags that concern the network.

use crate::baseline::run_switches;
use crate::catalog::Engine;
use crate::export::Subject;
use crate::export::limits::Limits;
use crate::export::text::{slug, unique_name};
use crate::export::yaml_writer::comment;
use crate::platform::container::docker::write::script::Script;
use crate::platform::container::guard::Guard;
use crate::platform::container::write::program;

const LAUNCHER: &str = include_str!("launch.sh");

/// The script's body. `guard` holds the flags that join the baseline's networks.
pub fn around(
    mut workload: Script,
    mut guard: Script,
    has_named_network: bool,
    (subject, engine): (&Subject<'_>, Engine),
    limits: &mut Limits,
) -> String {
    let (program, name) = (program(engine), slug(unique_name(subject)));
    limits.add(
        "The guard is a second container, NAME-guard, and takes your flags for ports, networks, DNS and the host \
         name. The workload has no network while it is down, and needs a restart after it has had one. Remove it \
         with a detached workload.",
    );
    guard.code(
        "--detach --name \"$guard\" --label sandbox-harden.role=guard --env SANDBOX_GUARD_SECONDS",
    );
    guard.code(
        "--user 0 --cap-drop ALL --cap-add NET_ADMIN --security-opt no-new-privileges --read-only",
    );
    // Rootless Podman may have no cgroup in which to set limits.
    guard.code(if engine == Engine::Podman {
        "--read-only-tmpfs=false"
    } else {
        "--pids-limit 128 --memory 128m"
    });
    guard.code("--no-healthcheck --entrypoint sh");
    guard.after_arguments.push("\"$guard_image\" -c \"$guard_script\"".into());
    for (word, reason) in super::arguments(subject, limits) {
        guard.argument(&word);
        guard.reasons.extend(reason);
    }
    workload.code("--network \"container:$guard\" --label \"sandbox-harden.guard=$guard\"");

    let switches: Vec<_> = run_switches().map(|name| format!("--{name}")).collect();
    let switches: Vec<_> = switches.chunks(8).map(|row| row.join(" ")).collect();
    let launcher = LAUNCHER.split_once('\n').map_or(LAUNCHER, |(_for_the_linter, code)| code);
    let has_aliases = if has_named_network { "yes" } else { "\"\"" };
    [
        format!(
            "engine={program} workload={name} has_aliases={has_aliases}\nguard_image={}\n",
            super::image(subject)
        ),
        format!("# shellcheck disable=SC2016\nguard_script='{}'\n", Guard::script()),
        format!("switches=\"{}\"\n", switches.join(" \\\n  ")),
        launcher.into(),
        function("start_guard", &guard.text(program)),
        function("start_workload", &workload.text(program)),
        comment("Starts the guard, waits for its rules, and starts the workload.", "")
            + "launch \"$@\"\n",
    ]
    .join("\n")
}

fn function(name: &str, body: &str) -> String {
    let body: String = body.lines().map(|line| format!("  {line}\n")).collect();
    format!("{name}() {{\n{body}}}\n")
}
