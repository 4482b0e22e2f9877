//! A guarded stack on the guest's own Docker, through restarts of that engine.

use serde_json::json;

use crate::containers::site::{Site, transcript};
use crate::lab::Vm;
use crate::support::project;

/// `.ci/soak` asks for ten.
fn restarts() -> usize {
    std::env::var("RUNS").map_or(2, |runs| runs.parse().unwrap())
}

#[test]
fn a_guarded_stack_is_back_and_guarded_after_each_restart_of_the_engine() {
    let site = Site::new();
    let (v4, v6) = (&site.v4, &site.v6);
    let service = json!({
        "image": "engine-image", "command": ["/agent", "work"], "user": "1000:1000", "dns": [site.nameserver()],
        "restart": "unless-stopped", "stop_grace_period": "0s", "deploy": {"replicas": 2},
    });
    let networks = json!({"default": {"name": "engine", "external": true}});
    let stack = json!({"name": "engine", "services": {"app": service}, "networks": networks});
    site.scratch.write("compose.yaml", stack.to_string());
    site.approve(json!("compose.yaml"));
    // The guest has no registry, so the guard's image is built on another base.
    site.scratch.edit("hardened/guard/Dockerfile", "FROM $BASE", "FROM engine-image");

    let expected = site.expectations();
    let settings = format!(
        "v4={v4}\nv6={v6}\npeers={}\nrestarts={}\nrequests=({})\n",
        shell_words::quote(&site.peers_script()),
        restarts(),
        shell_words::join(expected.iter().map(|(request, _)| request)),
    );
    site.scratch.write("settings", settings);
    let files =
        ["settings", "image.tar", "compose.yaml", "hardened"].map(|name| site.scratch.path(name));
    let vm = Vm::debian_13();
    vm.put("engine", &[&files[..], &[project("tests/system/production/engine.sh")]].concat());
    println!("{}", vm.run("bash engine/engine.sh").exits(0).stdout);
    let answers = std::fs::read_to_string(vm.shared("engine/answers")).unwrap();
    assert_eq!(answers, transcript(&expected).repeat(2 * (restarts() + 1)));
}
