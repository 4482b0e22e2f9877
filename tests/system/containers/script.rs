//! `docker-run.sh` with its guard, on Docker's engine.

use std::process::Command;

use serde_json::json;

use super::site::{REQUEST, Site, assert_published, network_for_clients};
use super::{eventually, log_of, on_docker, succeed};
use crate::docker::Owned;

fn script(site: &Site, flags: &[&str]) -> Command {
    let mut command = Command::new("sh");
    command.arg("hardened/docker-run.sh").args(flags).args([&site.image.name, "/agent"]);
    command.current_dir(site.scratch.path("")).env("SANDBOX_GUARD_IMAGE", &site.image.name);
    command
}

fn approved_site() -> Site {
    let site = Site::new();
    let (network, image) = (&site.network.name, &site.image.name);
    let flags = format!("--user 1000:1000 --network {network} --dns {}", site.nameserver());
    site.approve(json!(format!("docker run {flags} {image}")));
    site
}

/// The workload and its guard.
fn start(site: &Site, seconds: &str) -> (Owned, Owned) {
    let workload = Owned::container();
    let guard = workload.its_guard();
    let flags = ["-d", "--name", &workload.name, "--dns", &site.nameserver()];
    succeed(script(site, &flags).arg("work").env("SANDBOX_GUARD_SECONDS", seconds));
    (workload, guard)
}

#[test]
fn a_container_reaches_only_what_was_approved() {
    let site = approved_site();
    let (workload, guard) = start(&site, "600");
    let expectations = site.expectations();
    site.expect(&workload.name, &expectations);
    let net = workload.its_net();
    site.assert_reads_back(
        "inspect.json",
        &on_docker(&["inspect", &workload.name, &guard.name, &net]),
        &site.image.name,
    );

    // Docker's own resolver asks as root from this namespace, and root gets no further than it does.
    let joined = format!("container:{net}");
    let resolver = format!("{}:/etc/resolv.conf", site.scratch.path("resolv.conf").display());
    site.scratch.write("resolv.conf", format!("nameserver {}\n", site.nameserver()));
    let as_root = [
        "run",
        "--rm",
        "--network",
        &joined,
        "--volume",
        &resolver,
        &site.image.name,
        "/agent",
        "try",
    ];
    for (request, answer) in [("tcp api.test 9000", "open\n"), ("tcp other.test 9000", "unknown\n")]
    {
        assert_eq!(on_docker(&[&as_root[..], &[request]].concat()), answer);
    }

    let again = script(&site, &["-d", "--name", &workload.name]).output().unwrap();
    assert!(
        String::from_utf8_lossy(&again.stderr).contains("still uses"),
        "a second start leaves the first alone"
    );
    let crash = "for task in /proc/[0-9]*; do read -r name < $task/comm; \
                 [ $name != dnsmasq ] || kill -KILL ${task#/proc/}; done 2> /dev/null; :";
    on_docker(&["exec", &guard.name, "sh", "-c", crash]);
    let ask = ["exec", &site.peers.name, "/agent", "ask", &workload.name, "tcp api.test 9000"];
    eventually("the resolver to be back", || on_docker(&ask).ends_with("open\n"));

    on_docker(&["restart", &guard.name]);
    eventually("the guard", || {
        log_of(&guard.name).matches("ready").count() >= 2 && is_ready(&guard.name)
    });
    // An address that it had looked up before is still open.
    site.expect(&workload.name, &[(format!("tcp {}30 9000", site.v4), "open")]);
    site.expect(&workload.name, &expectations);

    // Without its holder the workload has no network, which the guard notices and one command repairs.
    on_docker(&["restart", &net]);
    site.expect_from(&workload.name, "127.0.0.1", &site.nothing_gets_out());
    eventually("the guard to notice", || !is_ready(&guard.name));
    let rejoin = site.scratch.path("hardened/guard/sandbox-guard-rejoin");
    succeed(Command::new("sh").arg(rejoin).args([&workload.name, &guard.name, &net]));
    site.expect(&workload.name, &expectations);

    // The rules outlast the guard.
    on_docker(&["stop", &guard.name]);
    site.expect(&workload.name, &site.by_address());
}

fn is_ready(guard: &str) -> bool {
    crate::docker::docker(&["exec", guard, "nft", "list chain inet sandbox_guard ready"])
        .status
        .success()
}

#[test]
fn an_address_expires_unless_its_name_still_has_it() {
    let site = approved_site();
    let (workload, _guard) = start(&site, "4");
    let looked_up = [("tcp api.test 9000".into(), "open"), ("tcp a.cdn.test 9001".into(), "open")];
    site.expect(&workload.name, &looked_up);
    // Nobody can look up a pattern again.
    let by_address = format!("tcp {}21 9001", site.v6);
    let ask = ["exec", &site.peers.name, "/agent", "ask", &workload.name, &by_address];
    eventually("the address to expire", || on_docker(&ask).ends_with("shut\n"));
    site.expect(&workload.name, &[(format!("tcp {}30 9000", site.v4), "open")]);
}

#[test]
fn in_audit_mode_everything_answers_and_replay_names_it() {
    let site = approved_site();
    site.export("audit");
    let (workload, guard) = start(&site, "600");
    let requests = ["tcp other.test 9000".into(), format!("tcp {}21 9000", site.v6)];
    site.expect(&workload.name, &requests.map(|request| (request, "open")));
    let logged = site.replay_log_of(&guard.name);
    assert_eq!(
        logged,
        ["host:other.test:9000/tcp".into(), format!("host:[{}21]:9000/tcp", site.v6)]
    );

    // Audit mode logs no write, and `collect` finds it all the same.
    on_docker(&["exec", "--user", "0", &workload.name, "sh", "-c", ": > /bin/note"]);
    let collect = format!(
        "sandbox-harden recorder {REQUEST}; sh recorder/collect seen app={}",
        workload.name
    );
    site.scratch.shell(&collect, &[]).exits(0);
    let mut collected = site.blocked_in("seen");
    collected.retain(|id| !id.starts_with("syscall:"));
    assert_eq!(collected, [&logged[..], &["path:/bin".into()]].concat());
}

#[test]
fn the_guard_publishes_the_ports_and_goes_with_its_workload() {
    let (site, front) = (Site::new(), network_for_clients());
    site.approve(json!("docker run --user 1000:1000 app"));
    let workload = Owned::container();
    let guard = workload.its_guard();
    let flags = ["--rm", "--name", &workload.name, "--network", &front.name, "-p127.0.0.1::8000"];
    let mut foreground = script(&site, &flags).arg("work").spawn().unwrap();
    let exists = |name: &str| {
        !on_docker(&["ps", "--all", "--quiet", "--filter", &format!("name=^/{name}$")]).is_empty()
    };
    eventually("the workload", || exists(&workload.name));
    assert_published(&workload.its_net());
    // The container ends under this client, whatever it would have printed.
    crate::docker::docker(&["exec", &workload.name, "/agent", "ask", "127.0.0.1", "quit"]);
    assert!(foreground.wait().unwrap().success());
    assert!(!exists(&guard.name) && !exists(&workload.its_net()));
}

#[test]
fn a_guard_is_not_started_in_a_namespace_that_is_anothers() {
    let site = Site::new();
    site.approve(json!("docker run --user 1000:1000 app"));
    let workload = Owned::container();
    for network in ["host", "container:another"] {
        let flags = ["-d", "--name", &workload.name, "--network", network];
        let output = script(&site, &flags).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(said.contains("would limit all who share"), "{said}");
    }
}
