//! The egress guard: what the exports write, what reads back, and what it cannot hold.

use serde_json::{Value, json};

use super::{baseline, bundle, draft, over, parsed};
use crate::requests::{CONNECT, REQUEST};
use crate::support::{Scratch, strings};

const SERVICE: &str = "services:\n  app: {image: app}\n";
const NEEDS: &str = "needs: {hosts: [{name: 'api.shop.test:443', reason: r}, \
    {name: '[2001:db8::7]:123/udp', reason: r}, {name: '**.cdn.test:80-81', reason: r}]}";
const APPROVED: [&str; 4] = [
    "api.shop.test:443/tcp",
    "**.cdn.test:80-81/tcp",
    "192.0.2.7:443/tcp",
    "[2001:db8::7]:123/udp",
];
const STACK: [&str; 2] = ["compose.yaml", "out/compose.hardened.yaml"];

fn gap(scratch: &Scratch) -> Option<Value> {
    scratch.items(REQUEST).remove("gap:egress")
}

#[test]
fn a_guarded_workload_reads_back_as_its_approved_egress() {
    for (text, files) in [
        (SERVICE, &STACK[..]),
        ("docker run --network shop app", &["out/docker-run.sh"]),
        ("podman run app", &["out/docker-run.sh"]),
    ] {
        let scratch = over(text, NEEDS, &CONNECT);
        assert_eq!(gap(&scratch), None);
        bundle(&scratch, "enforce");
        let read = baseline(&scratch, files);
        assert_eq!(strings(&read["egress"]["destinations"]), APPROVED, "{text}");
        assert!(
            !strings(&read["capabilities"]).contains(&"CAP_NET_ADMIN"),
            "the guard is not the workload"
        );
        assert!(scratch.read("out/guard/Dockerfile").contains("nftables"));

        scratch.edit(files[files.len() - 1], "policy drop", "policy accept");
        let altered = baseline(&scratch, files);
        assert_eq!(altered["egress"]["mode"], "open");
        assert!(altered["unknowns"].to_string().contains("not as an export writes it"));
    }
}

#[test]
fn the_guard_takes_the_workloads_place_on_its_networks() {
    let stack = "services:
  app:
    image: app
    container_name: shop-app
    hostname: till
    restart: always
    ports: ['${PORT:-80}:80', {target: 443, published: '8443'}]
    sysctls: {net.core.somaxconn: 9, kernel.msgmax: 8}
    extra_hosts: {old: 192.0.2.1}
    networks: {front: {aliases: [www], ipv4_address: 192.0.2.9, priority: 5}, back: null}
  app-guard: {image: other, links: ['app:legacy']}
networks: {front: {}, back: {}}
";
    let services = &parsed(&draft(&over(stack, "", &CONNECT), "compose").stdout)["services"];
    let (app, guard) = (&services["app"], &services["app-guard-egress"]);
    assert_eq!(app["network_mode"], "service:app-guard-egress");
    assert_eq!((&app["ports"], &app["sysctls"]), (&json!([]), &json!(["kernel.msgmax=8"])));
    assert_eq!(guard["ports"], json!(["${PORT:-80}:80", {"target": 443, "published": "8443"}]));
    assert_eq!(guard["sysctls"], json!(["net.core.somaxconn=9"]));
    assert_eq!(guard["extra_hosts"], json!(["old=192.0.2.1"]));
    assert_eq!((&guard["hostname"], &guard["restart"]), (&json!("till"), &json!("always")));
    let front = json!({"aliases": ["www", "app", "shop-app", "legacy"], "ipv4_address": "192.0.2.9", "priority": 5});
    assert_eq!(
        guard["networks"],
        json!({"front": front, "back": {"aliases": ["app", "shop-app", "legacy"]}})
    );
    assert_eq!((&guard["cap_add"], &guard["read_only"]), (&json!(["NET_ADMIN"]), &json!(true)));
}

#[test]
fn a_guarded_stack_is_a_baseline_and_gets_no_second_guard() {
    let scratch = over(SERVICE, "", &CONNECT);
    bundle(&scratch, "enforce");
    scratch.edit(REQUEST, "[compose.yaml]", "[compose.yaml, out/compose.hardened.yaml]");
    let services = parsed(&draft(&scratch, "compose").stdout)["services"].take();
    assert_eq!(services.as_object().unwrap().keys().collect::<Vec<_>>(), ["app", "app-guard"]);
    assert_eq!(
        services["app-guard"]["command"],
        json!(["sandbox-guard", "enforce", "192.0.2.7:443/tcp"])
    );
}

#[test]
fn a_peer_on_an_internal_network_is_named_to_the_guard() {
    let stack =
        "services:\n  app: {image: app, networks: [back]}\nnetworks: {back: {internal: true}}\n";
    let calls = [CONNECT[0], &CONNECT[1].replace("192.0.2.7", "10.1.0.7")];
    let services = &parsed(&draft(&over(stack, "", &calls), "compose").stdout)["services"];
    assert_eq!(services["app-guard"]["command"][2], "10.1.0.7:443/tcp");
}

#[test]
fn the_gate_passes_a_guarded_deployment_and_fails_a_wider_one() {
    let internal =
        "services:\n  app: {image: app, networks: [back]}\nnetworks: {back: {internal: true}}\n";
    let calls = [CONNECT[0], &CONNECT[1].replace("192.0.2.7", "10.1.0.7")];
    for (text, files) in
        [(SERVICE, &STACK[..]), (internal, &STACK), ("docker run app", &["out/docker-run.sh"])]
    {
        let scratch = over(text, "", &calls);
        scratch.approve(REQUEST);
        scratch.run(&["export", REQUEST, "--format", "all", "--output", "out"]).exits(0);
        scratch.run(&["check", REQUEST, "--exported", "out"]).exits(0);
        let deployed = [&["check", REQUEST, "--format", "json", "--deployed"], files].concat();
        scratch.run(&deployed).exits(0);
        let file = files[files.len() - 1];
        scratch.write(file, scratch.read(file).replace("10.1.0.7:443/tcp", "10.1.0.7"));
        scratch.run(&deployed).exits(1).prints("deployed-looser");
    }
}

#[test]
fn what_the_guard_cannot_hold_is_a_gap() {
    let keeps = |name| format!("needs: {{capabilities: [{{name: {name}, reason: r}}]}}");
    let hosts = |first, second| {
        format!(
            "needs: {{hosts: [{{name: '{first}', reason: r}}, {{name: '{second}', reason: r}}]}}"
        )
    };
    let with = |keys| format!("services:\n  app: {{image: app, {keys}}}\n");
    let joined = format!("{SERVICE}  shipper: {{image: s, network_mode: 'service:app'}}\n");
    for (text, keys, said) in [
        (with("cap_add: [NET_ADMIN]"), keeps("NET_ADMIN"), Some("remove the guard's rules")),
        (SERVICE.into(), keeps("NET_RAW"), Some("below the guard's rules")),
        (SERVICE.into(), keeps("SETUID"), None),
        (SERVICE.into(), hosts("*.a.test:80", "b.test:80"), Some("**.a.test:80/tcp")),
        (SERVICE.into(), hosts("**.a.test:80", "x.a.test:81"), Some("**.x.a.test:81/tcp")),
        (SERVICE.into(), hosts("**.a.test:80", "a.test:80"), None),
        (with("network_mode: host"), String::new(), Some("host's network")),
        (with("deploy: {replicas: 2}"), String::new(), Some("has replicas")),
        (joined, String::new(), Some("also that of shipper")),
        ("podman run --pod shop app".into(), String::new(), Some("its pod's network")),
        (
            "docker run --network container:vpn app".into(),
            String::new(),
            Some("another container's"),
        ),
    ] {
        let scratch = over(&text, &keys, &CONNECT);
        assert_eq!(gap(&scratch).is_some(), said.is_some(), "{text} {keys}");
        draft(&scratch, if text.starts_with("services") { "compose" } else { "docker" })
            .says(said.unwrap_or(""));
    }
}

#[test]
fn a_workload_without_peers_needs_no_guard() {
    draft(&over(SERVICE, "", &[]), "compose").prints("network_mode: none");
}
