//! The egress guard: what the exports write, what reads back, and what it cannot hold.

use serde_json::{Value, json};

use super::{baseline, bundle, draft, over, parsed};
use crate::requests::{CONNECT, LISTEN, REQUEST};
use crate::support::{Run, Scratch, strings};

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

        let script = if files == STACK { "out/guard/guard.env" } else { files[0] };
        scratch.edit(script, "policy drop", "policy accept");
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
  app-net: {image: other, links: ['app:legacy']}
networks: {front: {}, back: {}}
";
    let services = &parsed(&draft(&over(stack, "", &CONNECT), "compose").stdout)["services"];
    let (app, guard) = (&services["app"], &services["app-net-egress"]);
    assert_eq!(app["network_mode"], "service:app-net-egress");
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
    assert_eq!(services["app-guard"]["network_mode"], app["network_mode"]);
}

#[test]
fn a_guarded_stack_is_a_baseline_and_gets_no_second_guard() {
    let scratch = over(SERVICE, "", &CONNECT);
    bundle(&scratch, "enforce");
    scratch.edit(REQUEST, "[compose.yaml]", "[compose.yaml, out/compose.hardened.yaml]");
    let services = parsed(&draft(&scratch, "compose").stdout)["services"].take();
    assert_eq!(
        services.as_object().unwrap().keys().collect::<Vec<_>>(),
        ["app", "app-net", "app-guard"]
    );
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
        (with("deploy: {replicas: 2}"), String::new(), None),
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

/// An approved stack and its bundle, and the gate on both.
fn deployed(stack: &str, calls: &[&str]) -> (Scratch, impl Fn(&Scratch) -> Run + use<>) {
    let scratch = over(stack, "", calls);
    scratch.approve(REQUEST);
    scratch.run(&["export", REQUEST, "--format", "all", "--output", "out"]).exits(0);
    let check = |scratch: &Scratch| {
        scratch.run(&[&["check", REQUEST, "--deployed"], &STACK[..], &["later.yaml"]].concat())
    };
    check(scratch.write("later.yaml", "services: {}")).exits(0);
    (scratch, check)
}

#[test]
fn the_gate_covers_the_guards_image_and_its_own_sandbox() {
    let (scratch, check) = deployed(SERVICE, &CONNECT);
    for (service, keys, said) in [
        ("app-guard", "image: other", "the guard runs another image, other"),
        ("app-net", "image: 'registry.test/sandbox-guard-app:1'", "the guard runs another image"),
        ("app-net", "build: {context: ., dockerfile_inline: FROM other}", "may reach any host"),
        ("app-guard", "cap_add: [SYS_ADMIN]", "may reach any host"),
        ("app-net", "privileged: true", "may reach any host"),
        ("app-guard", "volumes: ['./nft:/usr/sbin/nft']", "may reach any host"),
        ("app-guard", "healthcheck: {test: [CMD, nft, flush ruleset]}", "may reach any host"),
        ("app-guard", "environment: {SANDBOX_GUARD_SCRIPT: sleep 9}", "may reach any host"),
        ("app-guard", "command: [sandbox-guard, enforce, 'lookup:*']", "may look up *"),
        ("app", "tmpfs: !override []", "may write to /dev/shm"),
    ] {
        let later = format!("services: {{{service}: {{{keys}}}}}");
        check(scratch.write("later.yaml", later)).exits(1).prints(said);
    }
    scratch.write("later.yaml", "services: {app-guard: {image: ours}, app-net: {image: ours}}");
    let gate = format!("SANDBOX_GUARD_IMAGE=ours sandbox-harden check {REQUEST} --deployed");
    scratch.shell(&format!("{gate} {} later.yaml", STACK.join(" ")), &[]).exits(0);
}

#[test]
fn the_guards_image_is_pinned_and_its_script_is_a_file() {
    let (scratch, _) = deployed(SERVICE, &CONNECT);
    assert!(scratch.read("out/guard/Dockerfile").contains("-slim@sha256:"));
    assert!(!scratch.read(STACK[1]).contains("dnsmasq --"));
    let bases = &parsed(&scratch.read("out/guard/services.yaml"))["services"];
    let builds = ["net", "net-ready", "guard"].map(|name| bases[name].get("build").is_some());
    assert_eq!(builds, [true, false, false]);
}

#[test]
fn each_replica_that_listens_gets_a_guard_and_the_gate_checks_each() {
    let stack = "services:\n  app: {build: ., deploy: {replicas: 3}}\n";
    let (scratch, check) = deployed(stack, &[&LISTEN[..], &CONNECT].concat());
    let services = &parsed(&scratch.read(STACK[1]))["services"];
    assert_eq!(services.as_object().unwrap().len(), 9);
    assert_eq!(services["app"]["container_name"], "${COMPOSE_PROJECT_NAME}-app-1");
    assert_eq!(services["app-3"]["extends"], json!({"file": "compose.yaml", "service": "app"}));
    assert_eq!(services["app-3"]["image"], "${COMPOSE_PROJECT_NAME}-app");
    assert_eq!(services["app-3"]["network_mode"], "service:app-3-net");
    let aliases = &services["app-3-net"]["networks"]["default"]["aliases"];
    assert_eq!(strings(aliases), ["app", "${COMPOSE_PROJECT_NAME}-app-3"]);
    check(scratch.write("later.yaml", "services: {app-3: {cap_add: [KILL]}}"))
        .exits(1)
        .prints("CAP_KILL");
}

#[test]
fn a_service_that_names_a_copy_as_its_first_replica_is_a_workload_of_its_own() {
    let stack = "services:\n  app: {image: app, deploy: {replicas: 2}}\n";
    let (scratch, _) = deployed(stack, &[&LISTEN[..], &CONNECT].concat());
    let extra = "services: {extra: {image: x, labels: [sandbox-harden.replica-of=app-2]}}";
    let init = [&["init", "project", "--from"], &STACK[..], &["later.yaml"]].concat();
    scratch.write("later.yaml", extra).run(&init).exits(0);
    let has_request = |name| scratch.path(&format!("project/{name}.yaml")).exists();
    assert_eq!(["app", "app-2", "extra"].map(has_request), [true, false, true]);
}

#[test]
fn replicas_that_do_not_listen_share_a_guard() {
    let stack = "services:\n  app: {image: app, deploy: {replicas: 3}}\n";
    let services = &parsed(&draft(&over(stack, "", &CONNECT), "compose").stdout)["services"];
    assert_eq!(services.as_object().unwrap().len(), 3);
    assert!(["scale", "deploy", "container_name"].iter().all(|key| services["app"][key].is_null()));
}

#[test]
fn a_replica_extends_every_file_that_defines_it_or_else_is_a_gap() {
    let scratch = over("services:\n  app: {image: app, scale: 2}\n", "", &LISTEN);
    scratch.edit(REQUEST, "[compose.yaml]", "[compose.yaml, prod.yaml]");
    scratch.write("prod.yaml", "services: {app: {user: '7', ports: !override ['80']}}");
    bundle(&scratch, "enforce");
    let copy = baseline(&scratch, &["compose.yaml", "prod.yaml", STACK[1], "--name", "app-2"]);
    assert_eq!((&copy["user"]["uid"], &copy["egress"]["mode"]), (&json!(7), &json!("none")));
    assert_eq!(gap(&scratch), None);
    for (later, why) in [
        ("environment: !override {A: b}", "cannot repeat its `!reset` or `!override`"),
        ("scale: '${UNSET}'", "do not say how many"),
    ] {
        scratch.write("prod.yaml", format!("services: {{app: {{{later}}}}}"));
        assert!(gap(&scratch).is_some());
        draft(&scratch, "compose").says(why);
    }
}

#[test]
fn a_proxy_that_reads_the_engine_finds_an_address_and_a_port() {
    let exported = |keys: &str| {
        let scratch = over(&format!("services:\n  app: {{image: app, {keys}}}\n"), "", &LISTEN);
        parsed(&draft(&scratch, "compose").stdout)["services"].take()
    };
    let holder =
        &exported("environment: {VIRTUAL_HOST: '${SITE}', VIRTUAL_ENV: /v, TOKEN: t}")["app-net"];
    assert_eq!(strings(&holder["environment"]), ["VIRTUAL_HOST=${SITE}"]);
    assert_eq!(strings(&holder["expose"]), ["8080"]);
    for (labels, added) in [
        ("traefik.enable=true", Some("traefik.http.services.app-${COMPOSE_PROJECT_NAME}")),
        ("traefik.http.services.www.loadbalancer.sticky=true", Some("traefik.http.services.www")),
        ("traefik.http.services.www.loadbalancer.server.port=81", None),
    ] {
        let services = exported(&format!("labels: ['{labels}']"));
        let added = added.map(|service| format!("{service}.loadbalancer.server.port=8080"));
        assert_eq!(services["app"]["labels"][1].as_str(), added.as_deref());
    }
}

#[test]
fn a_changed_filter_changes_the_service() {
    let labels = |keys| {
        parsed(&draft(&over(SERVICE, keys, &[]), "compose").stdout)["services"]["app"]["labels"]
            .take()
    };
    assert_ne!(labels(""), labels("needs: {syscalls: [{name: shmget, reason: r}]}"));
    assert_eq!(labels(""), labels("needs: {writable_paths: []}"));
}

#[test]
fn a_guard_that_no_workload_joins_is_a_workload_itself() {
    let scratch = crate::requests::traced("baseline: units/app.container", &CONNECT);
    scratch.write("units/app.container", "[Container]\nImage=app\n").approve(REQUEST);
    scratch.run(&["export", REQUEST, "--format", "quadlet", "--output", "out/zz.conf"]).exits(0);
    scratch.write("units/app-guard.container", scratch.read("out/app-guard.container"));
    let has_a_request = |project: &str| {
        let files = ["units/app.container", "units/app-guard.container"];
        scratch.run(&[&["init", project, "--from"][..], &files].concat()).exits(0);
        scratch.path(&format!("{project}/app-guard.yaml")).exists()
    };
    assert!(has_a_request("apart"));
    scratch.write("units/app.container.d/zz.conf", "[Container]\nNetwork=app-guard.container\n");
    assert!(!has_a_request("joined"));
}
