//! Quadlet files as a baseline, and the drop-in that hardens one.

use serde_json::{Value, json};

use super::{connect, draft, write};
use crate::requests::{REQUEST, traced};
use crate::support::{Scratch, strings};

fn read(scratch: &Scratch, files: &[&str]) -> Value {
    scratch.run(&[&["baseline", "--format", "json"], files].concat()).exits(0).json()
}

fn with_keys(keys: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch
        .write("app.container", format!("[Unit]\nDescription=a\n[Container]\nImage=app\n{keys}\n"));
    scratch
}

#[test]
fn each_key_means_what_its_flag_does() {
    for (keys, flags) in [
        ("DropCapability=ALL\nAddCapability=CAP_KILL chown", "--cap-drop all --cap-add KILL,CHOWN"),
        ("AddCapability=SYS_ADMIN\nAddCapability=\nAddCapability=NET_RAW", "--cap-add NET_RAW"),
        (
            "ReadOnly=yes\nTmpfs=/a b:size=1m\nVolume=v:/data:Z",
            "--read-only --tmpfs '/a b:size=1m' -v v:/data:Z",
        ),
        ("ReadOnly=true\nReadOnlyTmpfs=false", "--read-only --read-only-tmpfs=false"),
        (
            "VolatileTmp=true\nNoNewPrivileges=true\nNoNewPrivileges=false",
            "--tmpfs /tmp:rw,size=512M,mode=1777",
        ),
        ("Mount=type=bind,source=/srv,target=/a,ro", "--mount type=bind,source=/srv,target=/a,ro"),
        ("Volume=%t/podman/podman.sock:/s", "-v /run/podman/podman.sock:/s"),
        ("Volume=%h/100%%:/a$$b", "-v '~/100%:/a$b'"),
        (
            "User=7\nGroup=8\nNetwork=none\nNoNewPrivileges=on",
            "-u 7:8 --network none --security-opt no-new-privileges",
        ),
        (
            "PodmanArgs=--privileged \\\n  --pid host\nAddDevice=-/dev/fuse",
            "--device /dev/fuse --privileged --pid host",
        ),
        (
            "SeccompProfile=unconfined\nNetwork=host",
            "--security-opt seccomp=unconfined --network host",
        ),
    ] {
        let scratch = with_keys(keys);
        scratch.write("run.sh", format!("podman run {flags} app"));
        let [quadlet, command] = ["app.container", "run.sh"].map(|file| read(&scratch, &[file]));
        for part in [
            "seccomp",
            "capabilities",
            "no_new_privileges",
            "egress",
            "filesystem",
            "mounts",
            "user",
        ] {
            assert_eq!(quadlet[part], command[part], "{part} of {keys}");
        }
        let exposed = |read: &Value| {
            read["exposures"]
                .as_array()
                .unwrap()
                .iter()
                .map(|one| one["what"].clone())
                .collect::<Vec<_>>()
        };
        assert_eq!(exposed(&quadlet), exposed(&command), "{keys}");
    }
}

#[test]
fn the_files_that_it_names_and_its_drop_ins_are_followed() {
    let scratch = with_keys(
        "Pod=shop.pod\nVolume=data.volume:/data\nVolume=gone.volume:/gone\nAddCapability=SYS_ADMIN",
    );
    scratch
        .write("shop.pod", "[Pod]\nNetwork=inside.network\nVolume=shared:/shared:ro\n")
        .write("inside.network", "[Network]\nNetworkName=back\nInternal=true\n")
        .write("data.volume", "[Volume]\nDevice=/etc\nOptions=bind\n")
        .write("app.container.d/10.conf", "[Container]\nAddCapability=\nDropCapability=all\n")
        .write("container.d/20.conf", "[Container]\nAddCapability=KILL\n");
    let read = read(&scratch, &["app.container"]);
    assert_eq!((&read["name"], &read["capabilities"]), (&json!("app"), &json!(["CAP_KILL"])));
    assert_eq!(read["origins"]["capability:CAP_KILL"], "container.d/20.conf:2");
    assert_eq!(strings(&read["egress"]["destinations"]), ["containers on the network back"]);
    assert_eq!(strings(&read["filesystem"]["readonly_paths"]), ["/shared"]);
    assert_eq!(
        (&read["mounts"][0]["source"], &read["exposures"][0]["level"]),
        (&json!("systemd-data"), &json!("high"))
    );
    assert!(read["unknowns"].to_string().contains("gone.volume is not among the files"));
}

#[test]
fn a_variable_decides_and_is_never_shown() {
    let keys = "Environment=TOKEN=hunter2\nExec=--password hunter2\nPodmanArgs=-e KEY=hunter2\nVolume=${DATA}:/data\n\
        [Service]\nEnvironment=DATA=/etc/hunter2";
    let read = read(&with_keys(keys), &["app.container"]);
    assert_eq!(read["exposures"][0]["level"], "high");
    assert!(!read.to_string().contains("hunter2"), "{read}");
}

#[test]
fn a_bad_file_names_its_line_and_a_remedy() {
    for (keys, remedy) in [
        ("Readonly=true", "did you mean `ReadOnly`"),
        ("AddCapability=FLY", "correct the name"),
        ("PodmanArgs=--cap-add \"KILL", "close it"),
        ("PodmanArgs=--no-such-flag", "correct it"),
    ] {
        with_keys(keys)
            .run(&["baseline", "app.container"])
            .exits(2)
            .says("app.container:5")
            .says(remedy);
    }
    let scratch = with_keys("Network=app.container");
    scratch.run(&["baseline", "app.container"]).exits(0);
    scratch
        .write("app.kube", "[Kube]\nYaml=app.yaml\n")
        .run(&["baseline", "app.kube"])
        .exits(2)
        .says("Yaml=");
}

fn hardened(request_keys: &str, keys: &str, calls: &[String]) -> Scratch {
    let calls: Vec<_> = calls.iter().map(String::as_str).collect();
    let scratch = traced(&format!("baseline: app.container\n{request_keys}"), &calls);
    scratch.write("app.container", format!("[Container]\nImage=app\n{keys}\n"));
    scratch
}

#[test]
fn a_mount_keeps_its_own_words_and_changes_only_its_access() {
    let keys = "Volume=data.volume:/data:Z,rw\nVolume=%h/logs:/logs:U\nTmpfs=/cache:size=1m\n\
        Mount=type=bind,source=/srv,target=/srv,bind-nonrecursive,rw=true";
    draft(&hardened("", keys, &[write("/logs/a"), write("/srv2/100% $a/b")]), "quadlet")
        .prints("\nVolume=data.volume:/data:Z,ro\n")
        .prints("\nVolume=%h/logs:/logs:U\n")
        .prints("\nTmpfs=/cache:size=1m,ro\n")
        .prints("\nMount=type=bind,source=/srv,target=/srv,bind-nonrecursive,ro\n")
        .prints(":/srv2/100%% $$a\n");
}

#[test]
fn what_a_drop_in_cannot_take_back_is_refused() {
    for (keys, remedy) in [
        ("PodmanArgs=--cap-add=SYS_ADMIN", "AddCapability="),
        ("PodmanArgs=-v /srv:/srv", "Volume="),
        ("PodmanArgs=--network host", "Network="),
    ] {
        hardened("", keys, &[])
            .run(&["derive", REQUEST, "--format", "quadlet"])
            .exits(2)
            .says(remedy);
    }
    let scratch = hardened(
        "",
        "PodmanArgs=--privileged --security-opt seccomp=unconfined --read-only=false",
        &[],
    );
    for (format, file) in [("quadlet", "out.conf"), ("seccomp", "seccomp.json")] {
        scratch.write(file, draft(&scratch, format).stdout);
    }
    let read = read(&scratch, &["app.container", "out.conf"]);
    assert!(
        read["exposures"] == json!([])
            && !strings(&read["capabilities"]).contains(&"CAP_SYS_ADMIN")
    );
    assert_eq!(
        (&read["seccomp"]["default"], &read["filesystem"]["readonly"]),
        (&json!("deny"), &json!(true))
    );
}

#[test]
fn the_guard_takes_the_network_and_reads_back_as_the_approved_egress() {
    let keys = "ContainerName=web\nNetwork=front.network\nPublishPort=8080:80\n\
        Sysctl=net.core.somaxconn=9 kernel.msgmax=9";
    let scratch = hardened("", keys, &[connect("192.0.2.9", 443)]);
    let export = |mode| {
        let arguments = [
            "export",
            REQUEST,
            "--draft",
            "--mode",
            mode,
            "--format",
            "quadlet",
            "--output",
            "out/a.conf",
        ];
        scratch.run(&arguments).exits(0);
        read(&scratch, &["app.container", "out/a.conf"])["egress"].take()
    };
    assert_eq!(strings(&export("enforce")["destinations"]), ["192.0.2.9:443/tcp"]);
    let (drop_in, guard) = (scratch.read("out/a.conf"), scratch.read("out/app-guard.container"));
    for line in [
        "Network=front.network",
        "PublishPort=8080:80",
        "NetworkAlias=web",
        "Sysctl=net.core.somaxconn=9",
    ] {
        assert!(guard.contains(line) && !drop_in.contains(line), "{line}");
    }
    assert!(drop_in.contains("\nPublishPort=\n") && drop_in.contains("\nSysctl=kernel.msgmax=9\n"));
    scratch.edit("out/app-guard.container", "set -efu", "exit");
    assert_eq!(read(&scratch, &["app.container", "out/a.conf"])["egress"]["mode"], "open");
    assert_eq!(export("audit")["mode"], "open");
}

#[test]
fn a_network_that_another_quadlet_joins_is_not_cut() {
    let keys = "baseline: {files: [app.container, other.container], name: app}";
    let scratch = traced(keys, &[]);
    scratch.write("app.container", "[Container]\nImage=a\n");
    scratch.write("other.container", "[Container]\nImage=b\nNetwork=app.container\n");
    assert!(!draft(&scratch, "quadlet").says("also that of other").stdout.contains("Network=none"));
}
