//! The Quadlet drop-in and its guard, under Podman's generator and systemd.

use serde_json::json;

use super::{REQUEST, assert_is_approved, command_of};
use crate::containers::site::{Site, transcript};
use crate::lab::Vm;
use crate::support::project;

#[test]
fn the_service_runs_as_approved_and_reaches_nothing_else() {
    let site = Site::new();
    let (scratch, v4, v6) = (&site.scratch, &site.v4, &site.v6);
    let container = format!(
        "[Container]\nImage=localhost/quadlet-image\nExec=/agent work\nUser=1000\nGroup=1000\nRunInit=true\n\
         AddCapability=NET_ADMIN\nVolume=quadlet.volume:/spare\nNetwork=quadlet.network\nIP={v4}10\nDNS={v4}53\n\
         Environment=MODE=fast \"JAVA_OPTS=-a -b\"\nLabel=team=a\nAddHost=old.test:192.0.2.5\nPidsLimit=512\n"
    );
    let network = format!("[Network]\nDisableDNS=true\nSubnet={v4}0/24\nSubnet={v6}/64\n");
    scratch
        .write("units/quadlet-app.container", container)
        .write("units/quadlet.network", network)
        .write("units/quadlet.volume", "[Volume]\n");
    site.approve(json!({"files": ["units/quadlet-app.container"]}));
    let drop_in = "hardened/zz-hardening.container.conf";
    scratch.run(&["export", REQUEST, "--format", "quadlet", "--output", drop_in]).exits(0);
    // The guest's other tests keep their own routes, so nothing may leave this network.
    scratch.edit("units/quadlet.network", "[Network]\n", "[Network]\nInternal=true\n");

    let expected = site.expectations();
    let settings = format!(
        "v4={v4}\nv6={v6}\npeers={}\napply={}\nrequests=({})\n",
        shell_words::quote(&site.peers_script()),
        shell_words::quote(&command_of(scratch, drop_in)),
        shell_words::join(expected.iter().map(|(request, _)| request)),
    );
    scratch.write("settings", settings).run(&["recorder", REQUEST]).exits(0);
    let files =
        ["settings", "image.tar", "units", "hardened", "recorder"].map(|name| scratch.path(name));
    let vm = Vm::debian_13();
    vm.put("quadlet", &[&files[..], &[project("tests/system/kubernetes/quadlet.sh")]].concat());
    vm.run("bash quadlet/quadlet.sh").exits(0);

    let left = |name: &str| std::fs::read_to_string(vm.shared(&format!("quadlet/{name}"))).unwrap();
    assert_eq!(left("answers"), transcript(&expected));
    let collected = site.blocked_in(vm.shared("quadlet/seen").to_str().unwrap());
    assert!(collected.contains(&"lookup:other.test".into()), "{collected:?}");
    assert_eq!(left("without-guard"), "inactive\n");
    scratch.edit("units/quadlet.network", "Internal=true\n", "");
    site.assert_reads_back("inspect.json", &left("inspect"), "");
    scratch.write("image.json", left("image")).write("loosened.json", left("loosened"));
    let gate = |file| {
        scratch.run(&["check", REQUEST, "--deployed", file, "image.json", "hardened/seccomp.json"])
    };
    let untouched = gate("inspect.json").exits(0);
    assert!(!untouched.stderr.contains("Nobody reviewed"), "{untouched:?}");
    gate("loosened.json")
        .exits(1)
        .prints("LD_PRELOAD")
        .prints("mounts[/peek]")
        .prints("group_add (6)");
    let files = ["baseline", "inspect.json", "hardened/seccomp.json", "--format", "json"];
    let read = scratch.run(&files).exits(0).json();
    assert_is_approved(&read, scratch, REQUEST);
}
