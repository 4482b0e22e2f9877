//! `baseline`: what holds for every format, and how files combine.

use serde_json::{Value, json};

use crate::support::{Scratch, strings};

/// One deployment, written for each platform.
const DEPLOYMENTS: [&[&str]; 6] = [
    &["compose.yaml", "--name", "web"],
    &["run.sh"],
    &["inspect.json"],
    &["config.json"],
    &["manifests.yaml"],
    &["app.service"],
];

pub fn fixtures() -> Scratch {
    Scratch::with_copy_of("tests/fixtures/baseline")
}

#[track_caller]
pub fn posture(scratch: &Scratch, arguments: &[&str]) -> Value {
    scratch.run(&[&["baseline", "--format", "json"], arguments].concat()).exits(0).json()
}

#[track_caller]
pub fn posture_of(content: &str) -> Value {
    posture(Scratch::new().write("given.txt", content), &["given.txt"])
}

#[track_caller]
pub fn refuses(content: &str, message: &str) {
    Scratch::new()
        .write("given.txt", content)
        .run(&["baseline", "given.txt"])
        .exits(2)
        .says(message);
}

pub fn writable(posture: &Value) -> Vec<&str> {
    strings(&posture["filesystem"]["writable_paths"])
}

pub fn allows(posture: &Value, call: &str) -> bool {
    strings(&posture["seccomp"]["allowed_syscalls"]).contains(&call)
}

/// Whether any entry of `unknowns` or `exposures` holds the text.
pub fn mentions(list: &Value, text: &str) -> bool {
    list.as_array().unwrap().iter().any(|entry| entry["what"].as_str().unwrap().contains(text))
}

#[test]
fn one_deployment_means_the_same_in_every_format() {
    let scratch = fixtures();
    for files in DEPLOYMENTS {
        let read = posture(&scratch, files);
        let seen = json!([
            read["seccomp"]["allowed_syscalls"],
            read["capabilities"],
            read["filesystem"],
            read["no_new_privileges"],
            read["user"]["uid"],
            read["user"]["gid"]
        ]);
        let filesystem = json!({
            "readonly": true,
            "writable_paths": ["/tmp", "/var/lib/web"],
            "readonly_paths": ["/srv/static"],
        });
        assert_eq!(
            seen,
            json!([
                ["exit_group", "read", "socket", "write"],
                ["CAP_NET_BIND_SERVICE"],
                filesystem,
                true,
                1000,
                2000
            ]),
            "{files:?}"
        );
    }
}

#[test]
fn the_text_form_says_which_line_set_each_row() {
    let run = fixtures().run(&["baseline", "compose.yaml", "--name", "web"]).exits(0);
    let rows: Vec<_> = run
        .stdout
        .lines()
        .map(|row| row.split_whitespace().collect::<Vec<_>>().join(" "))
        .collect();
    for row in [
        "socket, for some arguments only profile.json:6",
        "CAP_NET_BIND_SERVICE compose.yaml:13",
        "no-new-privileges compose.yaml:5",
        "Filesystem: read-only root compose.yaml:2",
        "/tmp writable compose.yaml:22",
    ] {
        assert!(rows.contains(&row.to_string()), "{row}\n{}", run.stdout);
    }
    run.prints("low: mounts the host's ${HOST_FOLDER}/static read-only");
}

#[test]
fn no_environment_value_reaches_any_output() {
    let scratch = fixtures();
    let request = [
        "--workload",
        crate::support::DIGEST,
        "--class",
        "batch job",
        "--threat",
        "no inbound network",
    ];
    for files in DEPLOYMENTS {
        let derive = |format| {
            [&["derive", "--format", format], &request[..], &["--baseline"], files].concat()
        };
        for arguments in [
            [&["baseline"], files].concat(),
            [&["baseline", "--format", "json"], files].concat(),
            derive("markdown"),
            derive("receipt"),
            derive("yaml"),
        ] {
            let run = scratch.run(&arguments);
            assert!(
                !run.stdout.is_empty() && !(run.stdout + &run.stderr).contains("canary"),
                "{arguments:?}"
            );
        }
    }
}

#[test]
fn a_value_from_the_environment_is_not_shown_in_a_field_or_an_error() {
    let scratch = Scratch::new();
    scratch.write(".env", "V=canary\nP=/canary\nSPEC=/canary:/canary:canary\n");
    for field in [
        "volumes: ['$P:$P']",
        "volumes: ['$SPEC']",
        "volumes: ['$V:/a']",
        "volumes: ['/a:/b:$V']",
        "tmpfs: ['/a:size=$V', '/b/${NONE:-$V}']",
        "volumes: ['${SECRET_PATH:-/canary}:/${SECRET_PATH:-canary}']",
        "volumes: ['${A:-${DB_PW:-/canary}}:/a']",
        "user: ${A:-ghp_canary0123456789}",
        "cap_add: [A=canary]",
        "networks: [A=canary]",
        "volumes: ['URL=http://canary/a']",
        "cap_add: [$V]",
        "read_only: $V",
        "user: $V",
        "working_dir: $P",
        "network_mode: $V",
        "networks: [$V]",
        "devices: [$P]",
        "security_opt: ['seccomp=$P']",
        "security_opt: ['apparmor=$V']",
        "volumes_from: [$V]",
        "container_name: $V",
        "secrets: [$V]",
        "extends: $V",
        "extends: {file: $P, service: a}",
        "environment: {A: *canary}",
        "environment: [A=canary: ]]",
    ] {
        scratch.write("c.yaml", format!("services:\n  a:\n    {field}\n"));
        let run = scratch.run(&["baseline", "c.yaml", "--format", "json"]);
        assert!(run.code != 1 && !(run.stdout + &run.stderr).contains("canary"), "{field}");
    }
    for content in [
        "FROM x\nENV A canary",
        "A: canary",
        "A=canary",
        "A=canary\ndocker run --$A x",
        "A=canary\ndocker run --cap-add $A -u $A x",
        "docker run -e A='canary",
        "docker run --name -e A=canary x",
        "docker run --mount target=/avolume-opt=o=password=canary x",
        "docker run --name 'web -e A=canary' x",
    ] {
        let run = scratch.write("other.txt", content).run(&["baseline", "other.txt"]).exits(2);
        assert!(!run.stderr.contains("canary"), "{}", run.stderr);
    }
}

#[test]
fn a_folder_keeps_its_default_for_an_export_to_repeat() {
    for source in ["${KEYS:-./keys}", "${AUTH_DIR:-/srv/auth}", "${A:-${B:-/srv}}"] {
        let read = posture_of(&format!("services:\n  a:\n    volumes: ['{source}:/a']"));
        assert_eq!(read["mounts"][0]["source"], source);
    }
}

#[test]
fn our_own_environment_is_never_read() {
    let scratch = Scratch::new();
    scratch.write("c.yaml", "services: {a: {volumes: ['$HOME/a:/a']}}");
    assert!(mentions(&posture(&scratch, &["c.yaml"])["unknowns"], "do not set HOME"));
}

#[test]
fn files_mean_the_same_however_they_were_saved() {
    let utf16 =
        |text: &str| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let coloured = |text: &str| {
        text.lines().map(|row| format!("\x1b[32m{row}\x1b[0m\n")).collect::<String>().into()
    };
    type Saving<'a> = &'a dyn Fn(&str) -> Vec<u8>;
    let ways: [Saving<'_>; 4] =
        [&utf16, &coloured, &|text| text.replace('\n', " \r\n").into(), &|text| {
            format!("\u{feff}{}", text.trim_end()).into()
        }];
    let scratch = fixtures();
    for files in DEPLOYMENTS {
        let (text, expected) = (scratch.read(files[0]), posture(&scratch, files));
        for way in ways {
            assert_eq!(posture(scratch.write(files[0], way(&text)), files), expected, "{files:?}");
        }
    }
}

#[test]
fn json_escapes_give_their_characters() {
    let read = posture_of(
        r#"{"ociVersion": "1", "mounts": [{"destination": "/\ud83d\ude00\\ud800", "type": "TMPFS"}]}"#,
    );
    assert_eq!(
        json!([writable(&read), read["mounts"][0]["kind"]]),
        json!([["/😀\\ud800"], "tmpfs"])
    );
}

#[test]
fn a_bad_file_gets_its_cause_and_a_remedy() {
    refuses("", "given.txt: the file is empty");
    refuses("\0\x01\x02", "given.txt");
    refuses(&"#".repeat(9 << 20), "over the limit of 8 MiB");
    refuses("services:\n\ta: {}\n", "given.txt:2: the line is indented with a tab");
    refuses(
        "services:\n\u{a0}\u{a0}a: {}\n",
        "given.txt:2: the line is indented with a no-break space",
    );
    refuses("kind: Pod\nspec:\n  {{- toYaml .Values | nindent 2 }}\n", "helm template");
    refuses("{\"name\": 1}", "no kind of baseline");
    refuses("[]", "the list is empty");
    refuses("kind: GlobalNetworkPolicy\nspec: {types: [Egress]}", "it may limit egress");
    fixtures().run(&["baseline", "app.service.d"]).exits(2).says("name a file inside it");
    fixtures()
        .run(&["baseline", "compose.yaml", "app.service"])
        .exits(2)
        .says("Compose and systemd");
}

#[test]
fn several_workloads_need_a_name() {
    fixtures().run(&["baseline", "compose.yaml"]).exits(2).says("2 services: web, db");
    fixtures().run(&["baseline", "compose.yaml", "--name", "wbe"]).exits(2).says("web, db");
}

#[test]
fn seccomp_rules_load_as_the_runtime_loads_them() {
    let profile = |default: &str, rules: Value| {
        posture_of(&json!({"defaultAction": default, "syscalls": rules}).to_string())
    };
    let not = |family: u8| json!({"index": 0, "value": family, "op": "SCMP_CMP_NE"});
    let split = profile(
        "SCMP_ACT_ERRNO",
        json!([{"names": ["socket"], "action": "SCMP_ACT_ALLOW", "args": [not(38), not(40)]}]),
    );
    assert_eq!(split["seccomp"]["conditions"]["socket"], "arg0 != 38 or arg0 != 40");
    let read = profile(
        "SCMP_ACT_ERRNO",
        json!([
            {"names": ["read"], "action": "SCMP_ACT_ERRNO"},
            {"names": ["read", "wrte", "mmap2"], "action": "SCMP_ACT_LOG"},
            {"names": ["mount"], "action": "SCMP_ACT_ALLOW", "includes": {"caps": ["CAP_CHOWN", "CAP_SYS_ADMIN"]}},
            {"names": ["bpf"], "action": "SCMP_ACT_ALLOW", "excludes": {"caps": ["CAP_CHOWN", "CAP_SYS_ADMIN"]}},
            {"names": ["kill"], "action": "SCMP_ACT_ALLOW", "includes": {"arches": ["arm64"]}},
        ]),
    );
    assert_eq!(strings(&read["seccomp"]["allowed_syscalls"]), ["read"]);
    assert!(mentions(&read["unknowns"], "names wrte, which"));
    assert_eq!(posture_of("{}")["seccomp"]["default"], "allow");
    refuses(r#"{"defaultAction": "ERRNO"}"#, "write an action such as");
    refuses(r#"{"defaultAction": "SCMP_ACT_ALLOW", "syscall": []}"#, "did you mean `syscalls`");
}

#[test]
fn a_seccomp_file_stands_beside_anything() {
    let scratch = fixtures();
    scratch.write("words.txt", "docker defaults,\nno network");
    assert!(allows(&posture(&scratch, &["words.txt", "profile.json"]), "chroot"));
    let read = posture(&scratch, &["inspect.json", "profile.json"]);
    assert!(!allows(&read, "chroot") && read["seccomp"]["conditions"]["socket"] == "arg0 == 2");
}

#[test]
fn a_partial_oci_config_replaces_values_and_adds_mounts() {
    let scratch = fixtures();
    let partial = json!({
        "ociVersion": "1.2.0",
        "process": {"capabilities": {"bounding": []}},
        "mounts": [{"destination": "/tmp", "type": "tmpfs", "options": ["ro"]}],
    });
    let read = posture(
        scratch.write("partial.json", partial.to_string()),
        &["config.json", "partial.json"],
    );
    assert_eq!((writable(&read), strings(&read["capabilities"])), (vec!["/var/lib/web"], vec![]));
    assert_eq!(posture(&scratch, &["partial.json"])["exposures"], json!([]));
    let bare = posture_of(r#"{"ociVersion": "1", "process": {"args": ["sh"]}}"#);
    assert!(
        strings(&bare["capabilities"]).len() == 41
            && mentions(&bare["exposures"], "network namespace")
    );
}

#[test]
fn a_packet_is_a_floor_only_when_it_is_ready() {
    let scratch = fixtures();
    let alone = posture(&scratch, &["packet.yaml"]);
    assert_eq!(
        (writable(&alone), strings(&alone["capabilities"]).len()),
        (vec!["/tmp/work", "/var/cache"], 39)
    );
    let both = posture(&scratch, &["manifests.yaml", "packet.yaml"]);
    assert_eq!(
        json!([
            both["seccomp"]["allowed_syscalls"],
            both["capabilities"],
            both["egress"]["destinations"],
            writable(&both)
        ]),
        json!([["exit_group", "read", "write"], [], ["api.shop.test:443/tcp"], ["/tmp/work"]])
    );
    scratch.edit("packet.yaml", "ready", "needs_agent");
    scratch
        .run(&["baseline", "packet.yaml"])
        .exits(2)
        .says("packet.yaml:2: the packet's decision is not `ready`");
}

#[test]
fn a_request_may_hold_a_command_line_and_its_errors_name_the_line() {
    let scratch = fixtures();
    let read =
        posture(&scratch, &["docker run --rm --security-opt seccomp=profile.json --net=none app"]);
    assert_eq!(json!([read["inputs"], read["egress"]["mode"]]), json!([["profile.json"], "none"]));
    scratch.write("request.yaml", "threat_context: offline\nbaseline: no network, fairly strict\n");
    scratch
        .run(&["derive", "request.yaml"])
        .exits(2)
        .says("request.yaml:2: the baseline clause \"fairly strict\"");
}

#[test]
fn a_receipt_names_a_folder_once_and_hashes_no_secret() {
    let scratch = fixtures();
    let inputs = |baseline: &str| {
        let request = format!(
            "workload: {{skill_ref: app@1, class: batch job}}\nthreat_context: none\nbaseline: {baseline}"
        );
        let run =
            scratch.write("app.yaml", request).run(&["derive", "app.yaml", "--format", "receipt"]);
        run.json()["inputs"].as_array().unwrap().clone()
    };
    let of_command = |flags: &str| inputs(&format!("docker run {flags} app"));
    assert_eq!(of_command("-e PASSWORD=one"), of_command("-e PASSWORD=two"));
    assert_ne!(of_command("--read-only"), of_command("--privileged"));

    scratch.write("k8s/app.yaml", scratch.read("manifests.yaml"));
    let before = inputs("k8s/");
    assert!(before.iter().any(|input| input["kind"] == "baseline" && input["name"] == "k8s/"));
    scratch.write("k8s/other.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: other}}");
    assert_eq!(inputs("k8s/"), before);
}
