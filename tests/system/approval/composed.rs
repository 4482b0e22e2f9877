//! `check --deployed` on what Docker says of a Compose stack that was made from the bundle, and then loosened.

use serde_json::json;

use crate::docker::{GUARD_PROGRAMS, Owned};
use crate::support::{Run, Scratch};

/// The stack is made in a copy of the project, as on another machine, and reported as the manual says.
const GATE: &str = r#"
there=$(mktemp -d) && cp -R . "$there"
compose() { (cd "$there" && $COMPOSE -p "$NAME" -f compose.yaml -f hardened/compose.hardened.yaml -f later.yaml "$@"); }
trap 'compose down --volumes --timeout 0 > /dev/null 2>&1; rm -rf "$there"' EXIT
compose create > made.log 2>&1 || { cat made.log >&2; exit 9; }
docker inspect $(compose ps --all --quiet) $(compose images --quiet) \
    $(docker volume ls --quiet --filter "label=com.docker.compose.project=$NAME") > deployed.json
sandbox-harden check app.yaml --deployed deployed.json
"#;

#[test]
fn the_untouched_stack_passes_and_each_loosening_fails() {
    let image = Owned::image_of_programs(&[&GUARD_PROGRAMS[..], &["/bin/cat"]].concat());
    let (other, project) = (Owned::image_of_programs(&GUARD_PROGRAMS), Owned::container());
    let app = json!({
        "image": image.name, "command": "cat '/run/secrets/key' -", "user": "1000", "init": true,
        "volumes": ["./etc:/cfg:ro", "out:/data"], "secrets": ["key"], "ports": ["127.0.0.1::8000-8001"],
        "environment": {"JAVA_OPTS": "-Xmx1g", "MODE": "fast"}, "env_file": "app.env", "labels": {"team": "a"},
        "extra_hosts": {"db.test": "192.0.2.5"}, "sysctls": ["net.core.somaxconn=512"], "links": ["db:orders"],
        "healthcheck": {"test": "cat /cfg/ok || exit 1"}, "mem_limit": "64m", "ulimits": {"nofile": 1024},
    });
    let stack = json!({
        "services": {"app": app, "db": {"image": image.name, "command": "cat", "ipc": "shareable"}},
        "volumes": {"out": {}, "db": {}}, "secrets": {"key": {"file": "./key"}},
    });
    let trace = "1 execve(\"/bin/cat\", [\"cat\"], 0x1 /* 1 var */) = 0\n1 brk(NULL) = 0x1000\n1 exit_group(0) = ?\n";
    let request = "workload: a/b@1\nevidence: t\nruntime: {user: 1000}\nbaseline: {files: [compose.yaml], name: app}\n\
         needs: {hosts: [{name: 'api.test:443', reason: r}], writable_paths: [{name: /data, reason: r}]}\n";
    let scratch = Scratch::new();
    scratch
        .write("t", trace)
        .write("key", "k")
        .write("etc/ok", "")
        .write("app.env", "NODE_PATH='/a b'\n");
    scratch.write("compose.yaml", stack.to_string()).write("app.yaml", request).approve("app.yaml");
    scratch.run(&["export", "app.yaml", "--format", "all", "--output", "hardened"]).exits(0);
    let gate = |later: &str| -> Run {
        let variables =
            [("NAME", project.name.clone()), ("SANDBOX_GUARD_IMAGE", image.name.clone())];
        scratch.write("later.yaml", later).shell(GATE, &variables)
    };

    let untouched =
        gate("services: {app: {restart: always, mem_limit: 99m, environment: {MODE: slow}}}");
    assert!(!untouched.exits(0).stderr.contains("Nobody reviewed"));
    let of = |service: &str, keys: &str| format!("services: {{{service}: {{{keys}}}}}");
    for (later, said) in [
        (of("app", "volumes: ['/etc:/cfg:ro']"), "was ./etc and is /etc"),
        (of("app", "volumes: ['db:/peek:ro']"), "mounts[/peek]"),
        (of("app", "user: '1000:0'"), "is 1000:0"),
        (of("app", "entrypoint: [/bin/sh]"), "entrypoint (/bin/sh)"),
        (of("app", "command: [/bin/sh]"), "is /bin/sh"),
        (of("app", "environment: [LD_PRELOAD=/x.so]"), "environment[LD_PRELOAD]"),
        (of("app", "ipc: 'service:db'"), "the setting ipc"),
        (of("app", "runtime: io.containerd.runc.v2"), "the setting runtime"),
        (of("app", "secrets: [{source: key, target: more}]"), "mounts[/run/secrets/more]"),
        (of("app", &format!("image: {}", other.name)), "another image"),
        (of("app-net", "extra_hosts: ['api.test:203.0.113.9']"), "api.test=203.0.113.9"),
        (of("app-net", "hostname: db"), "hostname (db)"),
        (of("app", "cgroup_parent: other.slice"), "cgroup_parent"),
        (of("app-net", "dns: [203.0.113.9]"), "dns (203.0.113.9)"),
        (of("app-net", "links: ['db:api.test']"), "api.test"),
        (of("app-net", "ports: ['127.0.0.1::9000']"), "9000"),
        (of("app-net", "sysctls: [net.ipv4.ip_forward=1]"), "ip_forward"),
        (of("app-guard", "volumes: ['/bin/true:/usr/sbin/nft:ro']"), "may reach any host"),
        (of("app-guard", "privileged: true, pid: host"), "may reach any host"),
        (of("app-guard", "environment: [LD_PRELOAD=/x.so]"), "of the guard"),
        (of("app-guard", &format!("image: {}", other.name)), "the guard runs another image"),
        ("secrets: {key: {file: /etc/hostname}}".into(), "was ./key and is /etc/hostname"),
        ("volumes: {out: {driver_opts: {type: tmpfs, device: tmpfs}}}".into(), "driver_opts[type]"),
    ] {
        println!("{later}");
        gate(&later).exits(1).prints(said);
    }
}
