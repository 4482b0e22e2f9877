//! `docker-run.sh` on Podman with crun, as root, rootless and in a user namespace, with Podman's own init and tmpfs.

use serde_json::json;

use super::site::{REQUEST, Site, transcript};
use crate::lab::Vm;
use crate::support::project;

#[test]
fn a_container_reaches_only_what_was_approved() {
    let site = Site::new();
    let network = format!("--network containers --dns {}53 --publish 127.0.0.1::8000", site.v4);
    site.approve(json!(format!("podman run --init --user 1000:1000 {network} containers-image")));
    let low_ports =
        ["amend", REQUEST, "add", "capability:CAP_NET_BIND_SERVICE", "--reason", "port 80"];
    site.scratch.run(&[&low_ports[..], &["--reviewer", "reviewer-a"]].concat()).exits(0);
    site.scratch.approve(REQUEST);
    site.export("enforce");
    let more = format!(
        "sandbox-harden export {REQUEST} --format all --mode audit --output audit
         sandbox-harden recorder {REQUEST}"
    );
    site.scratch.shell(&more, &[]).exits(0);
    let (running, stopped) = (site.expectations(), site.by_address());
    let requests = |expected: &[(String, &str)]| {
        shell_words::join(expected.iter().map(|(request, _)| request))
    };
    let settings = format!(
        "v4={}\nv6={}\npeers={}\nwhile_running=({})\nwhile_stopped=({})\n",
        site.v4,
        site.v6,
        shell_words::quote(&site.peers_script()),
        requests(&running),
        requests(&stopped),
    );
    let files = ["settings", "image.tar", "hardened", "audit", "recorder"]
        .map(|name| site.scratch.path(name));
    site.scratch.write("settings", settings);
    let vm = Vm::debian_13();
    vm.put("containers", &[&files[..], &[project("tests/system/containers/podman.sh")]].concat());
    for user in ["root", "rootless"] {
        vm.run(&format!("bash containers/podman.sh {user}")).exits(0);
        let left = |name: &str| {
            std::fs::read_to_string(vm.shared(&format!("containers/{user}.{name}"))).unwrap()
        };
        assert_eq!(left("running"), transcript(&running), "{user}");
        assert_eq!(left("stopped"), transcript(&stopped), "{user}");
        assert_eq!(left("apart"), "open\nunknown\nlistens\n", "{user}");
        let collected =
            site.blocked_in(vm.shared(&format!("containers/{user}.seen")).to_str().unwrap());
        let paths = collected.iter().filter(|id| id.starts_with("path:"));
        assert_eq!(Vec::from_iter(paths), ["path:/bin"], "{user}");
        assert!(collected.contains(&format!("host:{}21:9000/tcp", site.v4)), "{collected:?}");
        site.assert_reads_back("inspect.json", &left("inspect"), "containers-image");
    }
}
