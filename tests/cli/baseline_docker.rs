//! `baseline` on command lines, `inspect` output and Compose.

use serde_json::json;

use crate::baseline::{allows, fixtures, mentions, posture, posture_of, refuses, writable};
use crate::support::{DIGEST, Scratch, strings};

#[test]
fn each_engine_settles_capability_flags_its_own_way() {
    for (command, count) in [
        ("docker run x", 14),
        ("podman run x", 11),
        (
            "sudo docker --context prod container run -dit --cap-drop NET_RAW --cap-add net_raw x",
            14,
        ),
        ("docker run --cap-add ALL --cap-drop ALL x", 41),
        ("docker run --cap-add=all --cap-drop CAP_MKNOD x", 40),
        ("docker run --privileged --cap-drop ALL x", 41),
        ("docker run --privileged=false x --privileged", 14),
        ("podman run --cap-drop all --cap-add chown,kill x", 2),
    ] {
        assert_eq!(strings(&posture_of(command)["capabilities"]).len(), count, "{command}");
    }
    refuses("podman run --cap-add KILL --cap-drop KILL x", "which Podman refuses");
    refuses(
        "docker run \\\n --cap-add NET_RAWW x",
        "given.txt:2: `NET_RAWW` is not a Linux capability",
    );
}

#[test]
fn a_flag_that_would_be_misread_is_refused() {
    refuses("docker run --readonly x", "did you mean `read-only`");
    refuses("docker run –read-only x", "typographic dash");
    refuses("docker run x\n  --read-only", "come after the image");
    refuses("docker run -v /a:/b:readonly x", "an option that the engine does not know");
    refuses("docker run --security-opt no-new-privs x", "no security option");
}

#[test]
fn mounts_are_read_in_each_spelling() {
    let read = posture_of(
        r#"podman run --read-only `# a remark` -v/a -v C:\\data:/b -v "$(pwd)"/x:/c:z,ro --tmpfs /tmp:ro \
           --mount 'type=tmpfs,"dst=/d,""e"' --mount type=bind,src=/var/run/docker.sock,dst=/s,ro=true \
           --mount target=/f,readonly=false --tmpfs '/$g' --tmpfs /dev/shm "$IMAGE""#,
    );
    assert_eq!(writable(&read), ["/$g", "/a", "/b", "/d,\"e", "/f", "/run", "/var/tmp"]);
    assert!(mentions(&read["exposures"], "engine's socket"));
}

#[test]
fn privileged_drops_the_default_filter_and_counts_as_an_exposure() {
    let read = posture_of(
        "docker run --privileged --pid host --network host --device /dev/sda:/dev/disk x",
    );
    assert_eq!(read["seccomp"]["default"], "allow");
    for what in ["privileged", "pid namespace", "network namespace", "device /dev/sda"] {
        assert!(mentions(&read["exposures"], what), "{what}");
    }
    assert!(allows(&posture_of("docker run --cap-add SYS_ADMIN x"), "mount"));
}

#[test]
fn what_a_script_leaves_open_is_reported() {
    let read = posture_of(
        "docker run $OPTIONS --network back --security-opt seccomp=gone.json --read-only x",
    );
    assert_eq!(read["filesystem"]["readonly"], true);
    for what in ["do not set OPTIONS", "network back leads outside", "gone.json"] {
        assert!(mentions(&read["unknowns"], what), "{what}");
    }
}

#[test]
fn later_flags_add_to_a_container_and_a_later_command_replaces_it() {
    let scratch = fixtures();
    scratch.write("flags.txt", "# Approved.\n--network none\n# Scratch.\n--tmpfs '/a b'\n");
    let added = posture(&scratch, &["run.sh", "flags.txt"]);
    assert_eq!(
        (writable(&added), &added["egress"]["mode"]),
        (vec!["/a b", "/tmp", "/var/lib/web"], &json!("none"))
    );
    scratch.write("new.sh", "docker run --read-only IMAGE");
    assert_eq!(writable(&posture(&scratch, &["run.sh", "new.sh"])), [""; 0]);
    scratch.write("other.sh", "docker run --name db db");
    scratch.run(&["baseline", "run.sh", "other.sh"]).exits(2).says("2 containers: web, db");
}

#[test]
fn podmans_bounding_set_is_taken_as_it_is() {
    let read = posture_of(
        &json!([{
            "HostConfig": {"CapDrop": ["CAP_KILL"]},
            "BoundingCaps": ["CAP_BPF"],
            "ImageDigest": DIGEST,
        }])
        .to_string(),
    );
    assert_eq!(
        json!([read["capabilities"], read["seccomp"]["default_action"], read["image_digest"]]),
        json!([["CAP_BPF"], "ENOSYS", DIGEST])
    );
}

#[test]
fn an_internal_network_reaches_only_its_peers() {
    let read = posture(&fixtures(), &["compose.yaml", "--name", "web"]);
    assert_eq!(strings(&read["egress"]["hosts"]), ["containers on the network back", "db"]);
    assert_eq!(
        json!([read["inputs"], read["image_digest"]]),
        json!([["compose.yaml", ".env", "profile.json"], DIGEST])
    );
    let mixed = posture_of(
        "services: {a: {networks: [back, default]}}\nnetworks: {back: {internal: true}}",
    );
    assert_eq!(mixed["egress"]["mode"], "open");
}

#[test]
fn an_override_appends_unless_it_is_tagged() {
    let scratch = fixtures();
    let over = |keys: &str| {
        posture(
            scratch.write("over.yaml", format!("services:\n  web:\n    {keys}\n")),
            &["compose.yaml", "over.yaml", "--name", "web"],
        )
    };
    assert_eq!(
        strings(&over("cap_add: [KILL]")["capabilities"]),
        ["CAP_KILL", "CAP_NET_BIND_SERVICE"]
    );
    assert_eq!(strings(&over("cap_add: !override [KILL]")["capabilities"]), ["CAP_KILL"]);
    assert_eq!(over("cap_add: !reset []")["capabilities"], json!([]));
    assert_eq!(
        writable(&over("volumes: ['data:/var/lib/web/:ro', {type: tmpfs, target: /$$a}]")),
        ["/$a", "/tmp"]
    );
    assert_eq!(over("network_mode: none\n    networks: !reset []")["egress"]["mode"], "none");
    refuses(
        "services: {a: {network_mode: none, networks: [b]}}",
        "both `network_mode` and `networks`",
    );
    refuses("services:\n  a:\n    cap-drop: [ALL]", "given.txt:3: unknown key `cap-drop`");
}

#[test]
fn extends_and_include_bring_in_other_files() {
    let scratch = Scratch::new();
    scratch.write(
        "compose.yaml",
        "include: [part/compose.yaml]\nservices:\n  side: \
        {network_mode: 'service:job', volumes_from: [job]}",
    );
    scratch.write("compose.override.yml", "services: {}");
    scratch.write(
        "part/compose.yaml",
        "services: {job: {extends: {file: base.yaml, service: \
        base}, cap_add: [KILL], volumes: [/out]}}",
    );
    scratch.write("part/base.yaml", "services: {base: {cap_drop: [ALL], network_mode: '${MODE}'}}");
    scratch.write("part/.env", "MODE=none # no network");
    let job = posture(&scratch, &["compose.yaml", "--name", "job"]);
    assert_eq!(json!([job["capabilities"], job["egress"]["mode"]]), json!([["CAP_KILL"], "none"]));
    assert!(mentions(&job["unknowns"], "compose.override.yml"));
    let side = posture(&scratch, &["compose.yaml", "--name", "side"]);
    assert_eq!(json!([writable(&side), side["egress"]["mode"]]), json!([["/out"], "none"]));
    refuses("services: {a: {extends: a}}", "in a circle");
    refuses("include: [given.txt]", "limit of 256 files");
}

#[test]
fn a_default_is_expanded_before_the_volume_is_split() {
    let read = posture_of(
        "services: {a: {volumes: ['${DATA:-./data}:${AT:-/data}', '${SPEC:-/a:/b:ro}', 'x:${UNSET}']}}",
    );
    assert_eq!(
        json!([writable(&read), read["filesystem"]["readonly_paths"]]),
        json!([["/data"], ["/b"]])
    );
    assert_eq!(read["mounts"][1]["source"], "${DATA:-./data}");
    assert!(
        mentions(&read["unknowns"], "AT; its default is assumed")
            && mentions(&read["unknowns"], "SPEC; its default")
            && mentions(&read["unknowns"], "UNSET")
    );
}

#[test]
fn a_scripts_flags_are_followed_through_arrays_and_redirections() {
    for script in [
        "A=(\n  --read-only # why\n  --tmpfs '/tmp'\n)\nA+=(--net none)\ndocker run \"${A[@]}\" app",
        "declare -x A=--read-only\nA+=' --net none'\ndocker run $A --tmpfs /tmp app",
        "docker \\\n run 2>&1 > log --read-only --tmpfs /tmp --net none app",
        "run:\n\t@docker run --read-only --tmpfs /tmp --net none app",
    ] {
        let read = posture_of(script);
        assert_eq!(
            json!([
                read["filesystem"]["readonly"],
                writable(&read),
                read["egress"]["mode"],
                read["unknowns"]
            ]),
            json!([true, ["/tmp"], "none", []]),
            "{script}"
        );
    }
    refuses(
        &format!("A=(a)\n{}docker run app", "A+=(${A[@]})\n".repeat(64)),
        "over the limit of 16 MiB",
    );
}

#[test]
fn a_value_set_under_a_condition_is_reported_and_not_taken() {
    for script in [
        "A=none\nif [ $1 ]; then A=host; fi\ndocker run --net $A app",
        "A='--net none'\n[ $1 ] && A+=' --net host'\ndocker run $A app",
        "A=(--net none)\ncase $1 in\n  a) A+=(--net host) ;;\nesac\ndocker run \"${A[@]}\" app",
    ] {
        let read = posture_of(script);
        assert!(
            read["egress"]["mode"] == "none" && mentions(&read["unknowns"], "puts in A"),
            "{script}"
        );
    }
}

#[test]
fn a_volume_that_binds_a_host_folder_is_an_exposure() {
    for content in [
        "docker run --mount dst=/a,volume-opt=o=bind,volume-opt=device=/etc,canary app",
        "services: {a: {volumes: ['v:/a']}}\nvolumes: {v: {driver_opts: {o: bind, device: /etc}}}",
    ] {
        let read = posture_of(content);
        assert!(mentions(&read["exposures"], "the host's /etc writable"), "{content}");
        assert_eq!(read["mounts"][0]["options"], json!([]));
    }
}

#[test]
fn only_a_variable_named_as_an_image_ends_the_flags() {
    let read = posture_of("docker run $LIMITS --read-only --mount dst=/day=1 $IMG --net none");
    assert_eq!(
        json!([read["filesystem"]["readonly"], writable(&read), read["egress"]["mode"]]),
        json!([true, ["/day=1"], "open"])
    );
}
