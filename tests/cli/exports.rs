//! What the deployable formats make of mounts, networks and awkward text.

use crate::requests::*;
use crate::support::Scratch;

fn draft(scratch: &Scratch, request: &str, format: &str) -> crate::support::Run {
    scratch.run(&["export", request, "--draft", "--format", format])
}

#[test]
fn logs_keep_their_contents_and_temporary_files_get_a_tmpfs() {
    let flags = draft(&nginx(), NGINX, "docker").exits(0);
    flags
        .prints("--mount type=volume,source=nginx-var-log-nginx,target=/var/log/nginx")
        .prints("--tmpfs /var/lib/nginx:rw,nosuid,nodev,noexec,mode=755,uid=0,gid=0");
}

#[test]
fn a_mount_behind_a_symlink_is_kept_under_the_name_that_the_baseline_gave_it() {
    let scratch = nginx();
    let run = scratch.run(&[
        "export",
        NGINX,
        "--draft",
        "--format",
        "docker",
        "--baseline",
        "docker run -v pids:/var/run -v spare:/spare app",
    ]);
    let flags =
        run.exits(0).prints("--volume pids:/var/run:rw").prints("--volume spare:/spare:ro").stdout;
    assert!(!flags.contains("--tmpfs /run"), "{flags}");
}

#[test]
fn a_patch_repeats_the_mount_path_as_written_and_labels_a_bare_pod() {
    let scratch = batch_job("baseline: pod.yaml");
    scratch.write(
        "pod.yaml",
        "apiVersion: v1\nkind: Pod\nmetadata: {name: job}\nspec:\n  \
        containers: [{name: main, volumeMounts: [{name: v, mountPath: /data/}]}]\n  volumes: \
        [{name: v, emptyDir: {}}]\n",
    );
    let text = draft(&scratch, REQUEST, "kubernetes")
        .exits(0)
        .prints("mountPath: /data/\n")
        .prints("kubectl patch pod/job")
        .stdout;
    assert_eq!(text.matches("sandbox-harden/workload: job").count(), 2, "{text}");
}

#[test]
fn open_egress_is_never_passed_off_as_the_allowlist() {
    draft(&nginx(), NGINX, "oci")
        .exits(0)
        .prints("Egress is NOT enforced")
        .says("Egress is NOT enforced and stays open");
    let by_name = batch_job("needs: {hosts: [{name: 'api.shop.test:443', reason: orders}]}");
    let policy = draft(&by_name, REQUEST, "kubernetes")
        .exits(0)
        .says("does NOT let the workload reach it")
        .stdout;
    assert!(!policy.contains("port: 443") && policy.contains("port: 53"), "{policy}");
    draft(&by_name, REQUEST, "cilium")
        .exits(0)
        .prints("matchName: api.shop.test")
        .prints("matchPattern: \"*\"");
}

#[test]
fn a_listener_is_not_cut_off_unless_the_threat_context_asks() {
    let listen = [
        CONNECT[0],
        "bind(4, {sa_family=AF_INET, sin_port=htons(8080), sin_addr=inet_addr(\"0.0.0.0\")}, 16) = 0",
        "listen(4, 5) = 0",
    ];
    for (keys, is_cut) in [("", false), ("threat_context: no inbound network", true)] {
        let scratch = traced(keys, &listen);
        for (format, control) in [
            ("docker", "--network none"),
            ("compose", "network_mode: none"),
            ("systemd", "IPAddressDeny=any"),
        ] {
            assert_eq!(
                draft(&scratch, REQUEST, format).exits(0).stdout.contains(control),
                is_cut,
                "{format}: {keys}"
            );
        }
    }
}

#[test]
fn a_baseline_that_kills_still_kills() {
    let scratch = traced("baseline: app.service", &[]);
    scratch.write("app.service", "[Service]\nSystemCallFilter=@system-service\n");
    assert_eq!(
        draft(&scratch, REQUEST, "seccomp").json()["defaultAction"],
        "SCMP_ACT_KILL_PROCESS"
    );
    draft(&scratch, REQUEST, "systemd").prints("\nSystemCallFilter=~@known:kill\n");
}

#[test]
fn a_drop_in_hands_no_new_ambient_capability_to_a_units_user() {
    let scratch = batch_job(
        "baseline: app.service\nneeds: {capabilities: [{name: CHOWN, reason: r}, {name: KILL, reason: r}]}",
    );
    scratch.write("app.service", "[Service]\nUser=app\nAmbientCapabilities=CAP_KILL CAP_NET_RAW\n");
    draft(&scratch, REQUEST, "systemd")
        .prints("\nAmbientCapabilities=\nAmbientCapabilities=CAP_KILL\n")
        .says("does not hold CAP_CHOWN today");
}

#[test]
fn a_path_that_a_target_cannot_say_is_refused_and_left_out_of_the_bundle() {
    let scratch = batch_job("needs: {writable_paths: [{name: \"/srv/a\\nb\", reason: r}]}");
    for format in ["docker", "compose", "kubernetes", "systemd"] {
        assert_eq!(
            draft(&scratch, REQUEST, format)
                .exits(2)
                .says("cannot name the path /srv/a\\nb")
                .stdout,
            ""
        );
    }
    scratch
        .write("out/docker-run.sh", "# Hardening for an earlier app, from sandbox-harden.")
        .run(&["export", REQUEST, "--draft", "--format", "all", "--output", "out"])
        .exits(0)
        .says("docker-run.sh: Not written");
    assert!(
        !scratch.path("out/docker-run.sh").exists() && scratch.path("out/profile.yaml").exists()
    );

    let with_colon = batch_job("needs: {writable_paths: [{name: '/tmp/a:b,c', reason: r}]}");
    draft(&with_colon, REQUEST, "docker")
        .exits(0)
        .prints("--mount 'type=tmpfs,\"target=/tmp/a:b,c\",tmpfs-mode=1777'");
    draft(&with_colon, REQUEST, "systemd").exits(0).prints("ReadWritePaths=-/tmp/a:b,c\n");
    draft(&with_colon, REQUEST, "kubernetes").exits(2).says("holds a colon");
}

#[test]
fn a_note_cannot_add_markup_to_the_report() {
    let scratch = batch_job("");
    scratch
        .run(&[
            "verdict",
            REQUEST,
            "path:/tmp/work",
            "note",
            "--reviewer",
            "reviewer-a",
            "--note",
            "a | b\n# c <img> [d](e) `f` *g*",
        ])
        .exits(0);
    draft(&scratch, REQUEST, "markdown").prints(r"a \| b\\n\# c &lt;img&gt; \[d\](e) \`f\` \*g\*");
}

#[test]
fn no_environment_value_of_a_baseline_reaches_the_bundle() {
    let compose = "services:\n  app:\n    image: app\n    environment: {KEY: canary-one}\n    \
        volumes: ['${FOLDER}:/data']\n    user: ${WHO}\n    security_opt: ['apparmor=${PROFILE}']\n";
    let pod = "apiVersion: v1\nkind: Pod\nmetadata: {name: app}\nspec:\n  containers: [{name: \
        app, env: [{name: KEY, value: canary-one}]}]\n";
    let oci = r#"{"ociVersion": "1.1.0", "process": {"cwd": "/", "env": ["KEY=canary-one"]}}"#;
    for (name, text) in [
        ("compose.yaml", compose),
        ("pod.yaml", pod),
        ("config.json", oci),
        ("app.service", "[Service]\nEnvironment=KEY=canary-one\n"),
        ("run.sh", "docker run -e KEY=canary-one app\n"),
    ] {
        let scratch = batch_job(&format!("baseline: {name}"));
        scratch
            .write(name, text)
            .write(".env", "FOLDER=/srv/canary-two\nWHO=canary-three\nPROFILE=canary-four\n")
            .approve(REQUEST);
        let run = scratch.run(&["export", REQUEST, "--format", "all", "--output", "out"]).exits(0);
        let files = std::fs::read_dir(scratch.path("out"))
            .unwrap()
            .map(|entry| std::fs::read_to_string(entry.unwrap().path()).unwrap());
        for output in files.chain([run.stderr, scratch.read("app.review.yaml")]) {
            assert!(!output.contains("canary"), "{name}: {output}");
        }
    }
}

/// The engine would take an escaped variable for a profile's name.
#[test]
fn a_compose_override_keeps_the_variables_of_its_base() {
    let scratch = batch_job("baseline: compose.yaml");
    scratch.write(
        "compose.yaml",
        "services:\n  app:\n    image: app\n    volumes: \
        ['${FOLDER}/a:/data']\n    security_opt: ['apparmor=${PROFILE}']\n",
    );
    scratch.write(".env", "FOLDER=/srv\nPROFILE=strict\n");
    draft(&scratch, REQUEST, "compose")
        .exits(0)
        .prints("source: \"${FOLDER}/a\"")
        .prints("\"apparmor=${PROFILE}\"");
}

#[test]
fn a_restated_mount_keeps_its_mode_or_says_what_it_cannot_keep() {
    let scratch = batch_job("baseline: compose.yaml");
    let volumes = "[{type: tmpfs, target: /a, tmpfs: {mode: 1023}}, {type: tmpfs, target: /b, \
        tmpfs: {mode: 0o750}}, '/srv/$$c:/c']";
    scratch.write("compose.yaml", format!("services: {{app: {{image: app, volumes: {volumes}}}}}"));
    draft(&scratch, REQUEST, "compose").exits(0).prints("/a:ro,mode=1777").prints("/b:ro,mode=750");
    draft(&scratch, REQUEST, "yaml").prints("The mount at /c has driver settings or a dollar sign");
    let nfs = batch_job("baseline: docker run --mount src=v,dst=/d,volume-opt=type=nfs app");
    draft(&nfs, REQUEST, "yaml").prints("The mount at /d has driver settings");
}
