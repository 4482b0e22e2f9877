//! An export keeps what its baseline has, or says what it loses.

use crate::requests::*;
use crate::support::Run;

/// The draft of a workload that makes these calls, over a baseline with this text.
fn export(baseline: &str, calls: &[&str], format: &str) -> Run {
    let name = if baseline.starts_with("[Service]") { "app.service" } else { "baseline.txt" };
    let scratch = traced(&format!("baseline: {{files: [{name}]}}"), calls);
    scratch.write(name, baseline).run(&["export", REQUEST, "--draft", "--format", format]).exits(0)
}

fn write(file: &str) -> String {
    format!("openat(AT_FDCWD, \"{file}\", O_WRONLY|O_CREAT, 0644) = 5")
}

fn pod(container: &str, volumes: &str) -> String {
    format!(
        "apiVersion: v1\nkind: Pod\nmetadata: {{name: app, labels: {{a: b}}}}\nspec:\n  \
         containers: [{{name: app, {container}}}]\n  volumes: [{volumes}]\n"
    )
}

#[test]
fn a_volume_that_cannot_be_read_only_stays_and_is_declared() {
    export("docker run -v /srv/app:/app -v /app/vendor app", &[], "docker")
        .prints("--volume /srv/app:/app:ro")
        .prints("--mount type=volume,target=/app/vendor")
        .says("mount at /app/vendor stays writable")
        .says("must already hold the mount point of /app/vendor");
    export("docker run -v outer:/data -v inner:/data/cache app", &[], "docker")
        .prints("--volume outer:/data:rw")
        .prints("--volume inner:/data/cache:ro")
        .says("mount at /data stays writable");
    let mounts = "volumeMounts: [{name: a, mountPath: /conf}, {name: b, mountPath: /conf/key, subPath: key}]";
    let patch = export(
        &pod(mounts, "{name: a, emptyDir: {}}, {name: b, secret: {secretName: s}}"),
        &[],
        "kubernetes",
    );
    let patch = patch.says("mount at /conf stays writable").stdout;
    assert_eq!(patch.matches("readOnly: true").count(), 1, "only /dev/shm is closed");
}

#[test]
fn mount_options_are_spelled_as_their_new_flag_takes_them() {
    let flags = "--mount type=tmpfs,target=/a,tmpfs-size=64MB --mount type=tmpfs,target=/b,tmpfs-size=1.5k \
        --mount source=v,target=/c,volume-nocopy -v \"$PWD/site:/d:z\"";
    export(&format!("docker run {flags} app"), &[], "docker")
        .prints("--tmpfs /a:ro,size=64M,noexec")
        .prints("--tmpfs /b:ro,size=1536,noexec")
        .prints("--mount type=volume,source=v,target=/c,readonly,volume-nocopy")
        .prints("--volume \"${PWD:?}\"/site:/d:ro,z");
    let service = "services:\n  app:\n    image: app\n    volumes: [{type: tmpfs, target: /a, \
        tmpfs: {size: 64mb, mode: 0o1777}}]\n";
    export(service, &[], "compose").prints("/a:ro,size=64m,mode=1777,noexec");
}

#[test]
fn podman_gets_no_owner_on_a_tmpfs_and_keeps_its_shared_memory() {
    export("podman run app", &[&write("/tmp/a"), &write("/dev/shm/a")], "docker")
        .prints("--tmpfs /tmp:rw,nosuid,nodev,noexec,mode=1777 \\")
        .prints("--tmpfs /dev/shm:rw");
}

#[test]
fn the_script_says_what_it_leaves_out_of_the_command_line() {
    export(
        "docker run --privileged --pids-limit 9 --device /dev/fuse --volumes-from other app",
        &[],
        "docker",
    )
    .says("other settings are NOT repeated")
    .says("/dev/fuse")
    .says("Privileged mode is off")
    .says("mounts taken from other");
}

#[test]
fn the_script_never_trades_a_closed_network_for_the_default_one() {
    let service = "services:\n  app: {image: app, networks: [inside], ports: [80]}\n  \
        probe: {image: probe, network_mode: 'service:app'}\n\
        networks:\n  inside: {internal: true}\n";
    let scratch = traced("baseline: {files: [compose.yaml], name: app}", &[]);
    scratch
        .write("compose.yaml", service)
        .run(&["export", REQUEST, "--draft", "--format", "docker"])
        .exits(0)
        .prints("--network \"${NETWORK:?");
}

#[test]
fn the_hosts_loopback_is_not_cut_off() {
    let calls = [CONNECT[0], &CONNECT[1].replace("192.0.2.7", "127.0.0.1")];
    export("docker run --network host app", &calls, "docker").prints("--network host");
    export("docker run --network host app", &[], "docker").prints("--network none");
}

#[test]
fn the_user_reaches_every_platform() {
    let numbered = "docker run --user 7:8 --security-opt apparmor=strict app";
    for (format, user) in
        [("kubernetes", "runAsUser: 7"), ("oci", "\"uid\": 7"), ("systemd", "\nUser=7\nGroup=8\n")]
    {
        export(numbered, &[], format).prints(user).says("NOT keep the baseline's apparmor=strict");
        export("docker run --user app app", &[], format)
            .says("runs as app, which this does NOT set");
    }
}

#[test]
fn a_drop_in_restates_no_path_that_the_unit_covers_with_a_tmpfs() {
    let unit = "[Service]\nProtectHome=tmpfs\nTemporaryFileSystem=/var/cache/app /srv/app/old:ro\n";
    let text = export(unit, &[&write("/var/cache/app/a"), &write("/srv/app/a")], "systemd").stdout;
    let paths: Vec<_> = text.lines().filter(|line| line.starts_with("Read")).collect();
    assert_eq!(
        paths,
        [
            "ReadOnlyPaths=-/run",
            "ReadOnlyPaths=-/dev/shm",
            "ReadWritePaths=",
            "ReadWritePaths=-/srv/app"
        ]
    );
}

#[test]
fn a_dynamic_users_state_is_within_its_unit() {
    let scratch = traced(
        "baseline: app.service",
        &[&write("/var/lib/private/app/a"), &write("/var/lib/private/other/a")],
    );
    let items = scratch
        .write("app.service", "[Service]\nDynamicUser=yes\nStateDirectory=app\n")
        .items(REQUEST);
    assert_eq!(items["path:/var/lib/private/app"]["status"], "pending");
    assert_eq!(items["path:/var/lib/private/other"]["status"], "withheld");
}

#[test]
fn a_stated_path_meets_the_baseline_as_a_traced_one_does() {
    let shared = batch_job(
        "baseline: docker run --read-only app\nneeds: {writable_paths: [{name: /dev/shm, reason: r}]}",
    );
    assert_eq!(shared.items(REQUEST)["path:/dev/shm"]["status"], "pending");
    let linked = batch_job(
        "baseline: docker run -v keys:/var/run/keys:ro app\nevidence: [files.txt]\nneeds: \
         {writable_paths: [{name: /var/run/keys, reason: r}]}",
    );
    linked.write(
        "files.txt",
        "drwxr-xr-x 0/0 0 2026-01-01 00:00 run/\ndrwxr-xr-x 0/0 0 \
        2026-01-01 00:00 var/\nlrwxrwxrwx 0/0 0 2026-01-01 00:00 var/run -> ../run\n",
    );
    assert_eq!(linked.items(REQUEST)["path:/run/keys"]["status"], "withheld");
}

#[test]
fn a_policy_keeps_dns_or_says_that_it_does_not() {
    for (peer, keeps_dns) in [("", true), ("to: [{podSelector: {}}],", false)] {
        let rules = format!(
            "[{{{peer} ports: [{{port: 53, protocol: UDP}}, {{port: 53}}]}}, {{ports: [{{port: 443}}]}}]"
        );
        let policy = format!(
            "apiVersion: networking.k8s.io/v1\nkind: NetworkPolicy\nmetadata: {{name: \
             app-egress}}\nspec: {{podSelector: {{}}, egress: {rules}}}\n"
        );
        let scratch = batch_job(
            "baseline: pod.yaml\nneeds: {hosts: [{name: 'api.shop.test:443', reason: r}]}",
        );
        scratch.write("pod.yaml", format!("{}---\n{policy}", pod("image: app", "")));
        let run = scratch
            .run(&["derive", REQUEST, "--format", "kubernetes"])
            .exits(0)
            .says("NetworkPolicy app-egress");
        assert_eq!(run.stdout.contains("port: 53"), keeps_dns);
        assert_eq!(run.stderr.contains("NOT let the workload look up names"), !keeps_dns);
    }
}

#[test]
fn a_verdict_that_an_export_cannot_carry_out_is_declared() {
    let service = "services:\n  app: {image: app, networks: [inside]}\nnetworks:\n  inside: {internal: true}\n";
    let config = r#"{"ociVersion": "1.1.0", "process": {"cwd": "/"}, "linux": {"readonlyPaths": ["/srv/a"]}}"#;
    let nested = "docker run -v inner:/srv/a/b app";
    for (baseline, item, verdict, format, limit) in [
        (
            service,
            "host:192.0.2.7:443/tcp",
            "relax",
            "compose",
            "does not lead to 192.0.2.7:443/tcp",
        ),
        (config, "path:/srv/a", "relax", "oci", "still closes /srv/a"),
        (
            nested,
            "path:/srv/a/b",
            "reject",
            "docker",
            "holds /srv/a/b, which therefore stays writable",
        ),
    ] {
        let calls = [CONNECT[0], CONNECT[1], &write("/srv/a/file"), &write("/srv/a/b/file")];
        let scratch = traced("baseline: {files: [baseline.txt]}", &calls);
        scratch.write("baseline.txt", baseline);
        scratch
            .run(&["verdict", REQUEST, item, verdict, "--reviewer", "reviewer-a", "--note", "why"])
            .exits(0);
        scratch.run(&["export", REQUEST, "--draft", "--format", format]).exits(0).says(limit);
    }
}
