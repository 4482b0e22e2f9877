//! Our reading of `docker run` flags and of `docker inspect`, against what the kernel says inside.

use std::collections::BTreeSet;
use std::process::Command;

use serde_json::{Value, json};

use crate::docker::{Owned, docker, stdout_of};
use crate::support::{Scratch, strings};

/// No row asks for SYS_RESOURCE, as `--privileged` would: an engine inside a sandbox may not hold it.
const FLAGS: [&str; 20] = [
    "",
    "--cap-drop ALL",
    "--cap-drop all --cap-add net_bind_service --cap-add CAP_CHOWN",
    "--cap-drop NET_RAW --cap-drop mknod",
    "--cap-add ALL --cap-drop SYS_ADMIN --cap-drop SYS_RESOURCE",
    "--cap-add NET_RAW --cap-drop NET_RAW",
    "--cap-add ALL --cap-drop ALL --cap-drop SYS_RESOURCE",
    "--cap-add SYS_ADMIN --user 1000:2000",
    "--privileged=false --cap-drop ALL",
    "--read-only --security-opt seccomp=profile.json",
    "--security-opt seccomp=unconfined --security-opt no-new-privileges",
    "--security-opt seccomp:profile.json --security-opt no-new-privileges:true",
    "--security-opt no-new-privileges --security-opt no-new-privileges=false -u1000",
    "--read-only",
    "--read-only=false --tmpfs /a:ro",
    "--read-only --tmpfs /tmp --tmpfs /run/a:rw,exec,size=1m -v /data",
    "--read-only -v SHARED:/a -v SHARED/inner:/a/inner:ro",
    "--read-only --mount type=bind,src=SHARED,dst=/a,readonly --mount type=tmpfs,target=/b",
    "--mount type=bind,source=SHARED,target=/a,ro=false --mount type=volume,dst=/b/",
    "--network INTERNAL",
];

const PROBE: &str = "cat /proc/self/status /proc/self/mounts /proc/net/dev";

/// In the kernel's order.
fn capability_names() -> Vec<String> {
    let header = std::fs::read_to_string("/usr/include/linux/capability.h").unwrap();
    let defined = header.lines().filter_map(|row| {
        let mut words = row.strip_prefix("#define ")?.split_whitespace();
        let name = words.next().filter(|name| name.starts_with("CAP_"))?;
        Some((words.next()?.parse::<u8>().ok()?, name.to_string()))
    });
    defined.collect::<std::collections::BTreeMap<_, _>>().into_values().collect()
}

/// Docker 20.10 leaves the three newest out of `ALL`; later engines do not.
fn is_compared(capability: &str) -> bool {
    !["CAP_BPF", "CAP_PERFMON", "CAP_CHECKPOINT_RESTORE"].contains(&capability)
}

fn status<'a>(report: &'a str, key: &str) -> &'a str {
    let row = report.lines().find_map(|row| row.strip_prefix(key)?.strip_prefix(':'));
    row.unwrap().split_whitespace().next().unwrap()
}

fn measured(report: &str) -> Value {
    let bits = u64::from_str_radix(status(report, "CapBnd"), 16).unwrap();
    let capabilities: BTreeSet<_> = (0..)
        .zip(capability_names())
        .filter(|(bit, _)| bits >> bit & 1 == 1)
        .map(|(_, name)| name)
        .filter(|name| is_compared(name))
        .collect();
    let is_engines = |path: &str| {
        ["/proc", "/sys", "/dev", "/etc/host", "/etc/resolv.conf"]
            .iter()
            .any(|start| path.starts_with(start))
    };
    let mounts: Vec<_> = report
        .lines()
        .filter(|row| row.ends_with(" 0 0"))
        .map(|row| row.split(' ').collect::<Vec<_>>())
        .collect();
    let paths = |mode: &str| -> BTreeSet<_> {
        mounts
            .iter()
            .filter(|row| row[3].starts_with(mode) && !is_engines(row[1]))
            .map(|row| row[1])
            .collect()
    };
    let (mut writable, mut readonly) = (paths("rw"), paths("ro"));
    writable.remove("/");
    json!({
        "capabilities": capabilities,
        "filtered": status(report, "Seccomp") == "2",
        "no_new_privileges": status(report, "NoNewPrivs") == "1",
        "uid": status(report, "Uid").parse::<u32>().unwrap(),
        "filesystem": {"readonly": readonly.remove("/"), "writable_paths": writable, "readonly_paths": readonly},
        "has_peers": report.contains("eth0:"),
    })
}

fn claimed(posture: &Value) -> Value {
    let mut capabilities = strings(&posture["capabilities"]);
    capabilities.retain(|name| is_compared(name));
    json!({
        "capabilities": capabilities,
        "filtered": strings(&posture["seccomp"]["allowed_syscalls"]).iter().all(|call| *call != "swapon"),
        "no_new_privileges": posture["no_new_privileges"],
        "uid": posture["user"]["uid"].as_u64().unwrap_or(0),
        "filesystem": posture["filesystem"],
        "has_peers": posture["egress"]["mode"] != "none",
    })
}

#[test]
fn flags_and_inspect_output_agree_with_the_running_container() {
    let (image, network) = (Owned::image_of_programs(&["/bin/cat"]), Owned::internal_network());
    let scratch = Scratch::new();
    scratch.write("shared/inner/file", "");
    scratch.write(
        "profile.json",
        concat!(
            r#"{"defaultAction": "SCMP_ACT_ALLOW", "syscalls": [{"names": ["swapon"]"#,
            r#", "action": "SCMP_ACT_ERRNO"}]}"#,
        ),
    );
    scratch.write("network.json", stdout_of(docker(&["network", "inspect", &network.name])));
    let start = |flags: &str| {
        let container = Owned::container();
        let flags = flags
            .replace("SHARED", scratch.path("shared").to_str().unwrap())
            .replace("INTERNAL", &network.name);
        let isolated = if flags.contains("--network") { "" } else { "--network none" };
        scratch.write(
            "run.sh",
            format!(
                "docker run --name {} {isolated} {flags} {} {PROBE}\n",
                container.name, image.name
            ),
        );
        let report = stdout_of(
            Command::new("sh").arg("run.sh").current_dir(scratch.path("")).output().unwrap(),
        );
        scratch.write("inspect.json", stdout_of(docker(&["inspect", &container.name])));
        measured(&report)
    };
    for flags in FLAGS {
        let inside = start(flags);
        for file in ["run.sh", "inspect.json"] {
            let posture = scratch
                .run(&["baseline", file, "network.json", "--format", "json"])
                .exits(0)
                .json();
            assert_eq!(claimed(&posture), inside, "{file} for `{flags}`");
        }
    }
}
