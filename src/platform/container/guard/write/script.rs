//! The guard in a script: its holder starts first, and takes the flags that concern the network.

use crate::baseline::run_switches;
use crate::catalog::Engine;
use crate::export::Subject;
use crate::export::limits::Limits;
use crate::export::text::{slug, unique_name};
use crate::export::yaml_writer::comment;
use crate::platform::container::docker::write::script::Script;
use crate::platform::container::guard::{self, HEALTH_CHECK, PROGRAM, USER};
use crate::platform::container::write::program;

const LAUNCHER: &str = include_str!("launch.sh");

/// The script's body. `holder` has the flags that join the baseline's networks.
pub fn around(
    mut workload: Script,
    mut holder: Script,
    has_named_network: bool,
    (subject, engine): (&Subject<'_>, Engine),
    limits: &mut Limits,
) -> String {
    let (program, name) = (program(engine), slug(unique_name(subject)));
    limits.add(
        "Two more containers run beside the workload. NAME-net takes your flags for ports, networks, DNS and the \
         host name, and NAME-guard filters that network. Remove them with a detached workload.",
    );
    let mut guard = Script::default();
    for (script, role) in [(&mut holder, "net"), (&mut guard, "guard")] {
        script.code(format!("--detach --name \"${role}\" --label sandbox-harden.role={role}"));
        script.code(format!(
            "--user {USER} --cap-drop ALL --cap-add NET_ADMIN --security-opt no-new-privileges --read-only"
        ));
        // Rootless Podman may have no cgroup in which to set limits.
        script.code(match engine {
            Engine::Podman => "--read-only-tmpfs=false --entrypoint sh",
            _ => "--pids-limit 256 --memory 128m --entrypoint sh",
        });
        script.after_arguments.push("\"$guard_image\" -c \"$guard_script\"".into());
    }
    holder.code("--no-healthcheck");
    if let Some(setting) =
        super::low_ports_setting(subject, [].into_iter()).filter(|_| engine == Engine::Podman)
    {
        holder.flag("--sysctl", &setting);
    }
    [PROGRAM, "hold"].into_iter().for_each(|word| holder.argument(word));
    guard.code("--network \"container:$net\" --env SANDBOX_GUARD_SECONDS");
    guard.flag("--health-cmd", HEALTH_CHECK);
    for (word, reason) in super::arguments(subject, limits) {
        guard.argument(&word);
        guard.reasons.extend(reason);
    }
    workload.code("--network \"container:$net\" --label \"sandbox-harden.guard=$guard\"");

    let switches: Vec<_> = run_switches().map(|name| format!("--{name}")).collect();
    let switches: Vec<_> = switches.chunks(8).map(|row| row.join(" ")).collect();
    let launcher = LAUNCHER.split_once('\n').map_or(LAUNCHER, |(_for_the_linter, code)| code);
    let has_aliases = if has_named_network { "yes" } else { "\"\"" };
    [
        format!(
            "engine={program} workload={name} has_aliases={has_aliases}\nguard_image={}\n",
            super::image(&subject.name)
        ),
        format!("# shellcheck disable=SC2016\nguard_script='{}'\n", guard::script()),
        format!("switches=\"{}\"\n", switches.join(" \\\n  ")),
        launcher.into(),
        function("start_net", &holder.text(program)),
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
