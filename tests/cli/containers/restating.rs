//! An export keeps all that the baseline said of what it restates, in a form that its engine takes.

use serde_json::{Value, json};

use super::{baseline, bundle, draft, over, parsed, write};
use crate::requests::{REQUEST, traced};
use crate::support::Scratch;

fn volumes(scratch: &Scratch) -> Value {
    parsed(&draft(scratch, "compose").stdout)["services"]["app"]["volumes"].take()
}

#[test]
fn a_bundle_names_its_own_files_and_each_of_the_baselines() {
    let scratch =
        traced("baseline: {files: [stack/compose.yaml, stack/prod.yaml, stack/prod.env]}", &[]);
    scratch
        .write("stack/compose.yaml", "services: {app: {image: app}}")
        .write("stack/prod.env", "A=b\n");
    scratch.write("stack/prod.yaml", "services: {app: {user: '7'}}");
    bundle(&scratch, "enforce");
    let text = scratch.read("out/compose.hardened.yaml");
    let command = "compose --env-file prod.env -f compose.yaml -f prod.yaml -f ../out/compose.hardened.yaml up";
    assert!(text.contains(command) && text.contains("seccomp=../out/seccomp.json"), "{text}");
    let read = baseline(&scratch, &["stack/compose.yaml", "out/compose.hardened.yaml"]);
    assert_eq!(
        read["seccomp"]["allowed_syscalls"],
        scratch.derive(REQUEST)["seccomp"]["allowed_syscalls"]
    );
}

#[test]
fn a_bind_keeps_its_settings() {
    let bind = "{type: bind, source: /srv/in, target: /in, consistency: cached, \
        bind: {recursive: disabled, create_host_path: false}}";
    let scratch = over(&format!("services:\n  app: {{image: app, volumes: [{bind}]}}\n"), "", &[]);
    let settings = json!({"recursive": "disabled", "create_host_path": false});
    let restated = &volumes(&scratch)[0];
    assert_eq!((&restated["bind"], &restated["consistency"]), (&settings, &json!("cached")));
    assert_eq!(restated["read_only"], true);
    draft(&scratch, "docker")
        .prints("--mount type=bind,source=/srv/in,target=/in,readonly,bind-recursive=disabled");
    assert_eq!(draft(&scratch, "oci").json()["mounts"][1]["options"], json!(["bind", "ro"]));

    let flags = over(
        "docker run --mount type=bind,src=/srv/in,dst=/in,bind-recursive=disabled app",
        "",
        &[],
    );
    let service = parsed(&draft(&flags, "compose").stdout)["services"]["app"].take();
    assert_eq!(service["volumes"][0]["bind"], settings);
}

#[test]
fn a_source_in_another_folders_file_starts_from_the_project() {
    for top in [
        "services:\n  app: {extends: {file: job/base.yaml, service: app}}\n",
        "services: {}\ninclude: [job/base.yaml]\n",
    ] {
        let scratch = over(top, "", &[]);
        let mounts =
            "['./conf:/a', {type: bind, source: ../up, target: /b}, '/abs:/c', 'named:/d']";
        scratch.write(
            "job/base.yaml",
            format!("services:\n  app: {{image: app, volumes: {mounts}}}\n"),
        );
        let sources: Vec<_> =
            volumes(&scratch).as_array().unwrap().iter().map(|one| one["source"].clone()).collect();
        assert_eq!(sources, ["./job/conf", "./job/../up", "/abs", "named"]);
    }
}

#[test]
fn a_network_that_others_share_is_not_cut() {
    for (other, own, said) in [
        ("network_mode: 'service:app'", "", "also that of other"),
        ("", "network_mode: 'service:other'", "another container's"),
    ] {
        let stack =
            format!("services:\n  app: {{image: a, {own}}}\n  other: {{image: b, {other}}}\n");
        assert!(
            !draft(&over(&stack, "", &[]), "compose")
                .says(said)
                .stdout
                .contains("network_mode: none")
        );
    }
}

#[test]
fn a_secret_that_compose_copies_in_keeps_the_root_writable_and_is_a_gap() {
    let stack = |secret| {
        format!(
            "services:\n  app: {{image: app, secrets: [token]}}\nsecrets: {{token: {{{secret}}}}}\n"
        )
    };
    let copied = over(&stack("environment: TOKEN"), "", &[]);
    draft(&copied, "compose")
        .prints("read_only: false")
        .says("root stays WRITABLE: Compose copies secrets.token");
    assert!(copied.items(REQUEST).contains_key("gap:filesystem"));
    draft(&over(&stack("file: ./token"), "", &[]), "compose").prints("read_only: true");
}

#[test]
fn a_device_is_declared_whatever_it_is_called() {
    draft(&over("docker run --device /dev/network_latency app", "", &[]), "docker")
        .says("/dev/network_latency; pass");
}

#[test]
fn a_workload_without_a_network_still_finds_its_own_name() {
    let lookup = [
        r#"uname({sysname="Linux", nodename="4b1d", ...}) = 0"#,
        r#"openat(AT_FDCWD, "/etc/hosts", O_RDONLY) = 3"#,
    ];
    let scratch = over("docker run --name app app", "", &lookup);
    draft(&scratch, "docker").prints("--hostname app").prints("--add-host app:127.0.0.1");
    let named = over("services:\n  app: {image: app, hostname: till}\n", "", &[]);
    draft(&named, "compose").prints("till=127.0.0.1");
    assert!(!draft(&over("docker run app", "", &[]), "docker").stdout.contains("--hostname"));
}

#[test]
fn a_user_holds_under_each_engine_what_it_held_before() {
    let needs = |name| format!("needs: {{capabilities: [{{name: {name}, reason: r}}]}}");
    let helper = over("podman run --user 1000 app", &needs("SETUID"), &[]);
    bundle(&helper, "enforce");
    assert!(!helper.read("out/docker-run.sh").contains("--cap-add"));
    assert_eq!(baseline(&helper, &["out/docker-run.sh"])["capabilities"], json!(["CAP_SETUID"]));
    draft(&over("podman run --user 1000 --cap-add NET_RAW app", &needs("NET_RAW"), &[]), "docker")
        .prints("--cap-drop ALL \\\n  --cap-add NET_RAW");
    draft(
        &over("docker run --user 1000 app", &format!("target: podman\n{}", needs("NET_RAW")), &[]),
        "docker",
    )
    .says("every process holds CAP_NET_RAW");

    let unit =
        over("[Service]\nUser=998\nAmbientCapabilities=CAP_NET_RAW\n", &needs("NET_RAW"), &[]);
    for format in ["docker", "compose"] {
        draft(&unit, format)
            .says("does NOT hold an added capability, so the workload lacks CAP_NET_RAW");
    }
}

#[test]
fn podmans_mounts_keep_their_meaning() {
    let text = "podman run -v /srv/seed:/seed:O -v /srv/idle:/idle:O --tmpfs /work:U app";
    let scratch = over(text, "", &[&write("/seed/a"), &write("/work/a")]);
    draft(&scratch, "docker")
        .prints("--volume /srv/seed:/seed:O \\")
        .prints("--volume /srv/idle:/idle:ro \\")
        .prints("--tmpfs /work:rw,U \\");
    draft(&scratch, "compose").prints("/work:rw,exec").says("mount at /seed is read-only here");
    draft(&over("docker run --tmpfs /work app", "target: podman", &[&write("/work/a")]), "docker")
        .prints("--tmpfs /work:rw,noexec")
        .prints("podman run");
}

#[test]
fn a_closed_path_inside_a_grant_stays_closed_or_is_named() {
    let unit = "[Service]\nProtectSystem=strict\nReadWritePaths=/data/out\nInaccessiblePaths=/data/out/secret\n";
    let pod = "apiVersion: v1\nkind: Pod\nmetadata: {name: app}\nspec:\n  volumes: [{name: c, \
        configMap: {name: c}}]\n  \
        containers: [{name: app, volumeMounts: [{name: c, mountPath: /data/out/secret}]}]\n";
    for text in [unit, pod, "docker defaults, /data/out/secret read-only"] {
        let scratch = over(text, "", &[&write("/data/out/a")]);
        for format in ["docker", "compose"] {
            draft(&scratch, format)
                .says("keeps /data/out/secret read-only or hidden, and here it is WRITABLE");
        }
        assert_eq!(
            draft(&scratch, "oci").json()["linux"]["readonlyPaths"],
            json!(["/data/out/secret"])
        );
    }
    let mounted = over("docker run -v keys:/data/out/secret:ro app", "", &[&write("/data/out/a")]);
    assert!(
        !draft(&mounted, "docker").prints("keys:/data/out/secret:ro").stderr.contains("WRITABLE")
    );
}

#[test]
fn two_workloads_get_two_volumes_or_a_warning() {
    let export = |version: u8, reference: &str| {
        let scratch = traced("", &[&write("/data/out/a")]);
        let keys = format!(
            "version: {version}\nworkload: {{skill_ref: {reference}}}\nevidence: [app.strace]\n"
        );
        draft(scratch.write(REQUEST, keys), "docker")
    };
    export(2, "shop/billing@1").prints("source=shop-billing-data-out,");
    export(2, "shop/billing@2").prints("source=shop-billing-data-out,");
    export(2, "blog/uploader@7").prints("source=blog-uploader-data-out,");
    export(1, "shop/billing@1").prints("source=app-data-out,").says("must be unique");
}

#[test]
fn a_control_character_never_reaches_a_script() {
    for keys in [
        r#"volumes: [{type: bind, source: "/srv/a\e[31m\u202Eb", target: /a}]"#,
        r#"security_opt: ["apparmor=a\eb"]"#,
    ] {
        let scratch = over(&format!("services:\n  app: {{image: app, {keys}}}\n"), "", &[]);
        let refusal = scratch
            .run(&["export", REQUEST, "--draft", "--format", "docker"])
            .exits(2)
            .says("control character");
        let escaped = draft(&scratch, "compose");
        assert!(
            ![refusal.stderr, escaped.stdout, escaped.stderr]
                .concat()
                .contains(['\x1b', '\u{202e}'])
        );
    }
}

#[test]
fn a_variable_that_only_an_included_file_sets_never_falls_back_to_its_default() {
    let scratch =
        over("services: {}\ninclude: [sub/compose.yaml]\n", "", &crate::requests::CONNECT);
    let service = r#"{image: a, ports: ["${BIND:-0.0.0.0}:80:80"], volumes: ["./${PART}/z:/z"]}"#;
    scratch.write("sub/compose.yaml", format!("services: {{app: {service}}}\n"));
    scratch.write("sub/.env", "BIND=127.0.0.9\n");
    let text = draft(&scratch, "compose").prints("${BIND?").prints("./sub/${PART}/z").stdout;
    assert!(!text.contains("BIND:-") && !text.contains("127.0.0.9"), "{text}");
    scratch.write(".env", "BIND=127.0.0.9\n");
    draft(&scratch, "compose").prints("${BIND:-0.0.0.0}:80:80");
}

#[test]
fn the_command_names_a_file_of_variables_whatever_it_is_called() {
    let scratch = over("services:\n  app: {image: a}\n", "", &[]);
    scratch.write("prod", "U=1000\n").edit(REQUEST, "[compose.yaml]", "[compose.yaml, prod]");
    draft(&scratch, "compose").prints("docker compose --env-file prod -f compose.yaml");
}

#[test]
fn volumes_that_another_container_takes_are_not_closed_under_it() {
    let compose = |mode| {
        let app = "app: {image: a, volumes: [data:/data]}";
        format!("services:\n  {app}\n  other: {{image: b, volumes_from: [\"app{mode}\"]}}\n")
    };
    let script =
        "docker run --name app -v data:/data a\ndocker run --name other --volumes-from app b\n";
    for (baseline, format) in [(compose(""), "compose"), (script.into(), "docker")] {
        let scratch = over(&baseline, "", &[]);
        draft(&scratch, format).prints("filesystem partial").says("passes it on to other");
    }
    draft(&over(&compose(":ro"), "", &[]), "compose").prints("filesystem full");
}

#[test]
fn a_network_that_another_container_joins_is_not_cut() {
    let script = "docker run --name app a\ndocker run --name other --network container:app b\n";
    let run = draft(&over(script, "", &[]), "docker").says("also that of other");
    assert!(!run.prints("egress none").stdout.contains("--network none"));
}

#[test]
fn a_volume_named_after_a_compose_service_comes_with_a_warning_on_docker() {
    let scratch = over("services:\n  app: {image: a}\n", "", &[&write("/data/out/a")]);
    draft(&scratch, "docker").says("must be unique on the host");
}
