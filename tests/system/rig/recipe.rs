//! The Docker recipe of docs/recording.md, run as it is written, on an image without strace.

use std::fs;

use serde_json::json;

use super::profile::{Profile, REQUEST, write_request};
use crate::docker::Owned;
use crate::support::{Scratch, project};

const BUILD_IMAGE: &str = r#"
    mkdir -p root/bin root/data
    cp /bin/busybox "$(command -v gosu)" root/bin/
    for applet in sh chown sleep; do ln -s busybox "root/bin/$applet"; done
    chown "$DATA_OWNER" root/data"#;

const EXERCISE: &str = r#"
    for _ in $(seq 100); do [ "$(docker logs "$id")" = ready ] && break; sleep 0.1; done"#;

/// The mount keeps the directory's owner, as a volume made from the image does.
const RUN_CONFINED: &str = r#"
    id=$(docker run -d $OPTIONS --security-opt seccomp=seccomp.json --read-only --cap-drop ALL \
      --security-opt no-new-privileges $CAPABILITIES -v "$PWD/root/data:/data" "$IMAGE" $COMMAND)"#;

const SERVE: &str = "trap 'echo stopped >> /data/log; exit' TERM
    echo started > /data/log
    echo ready
    while sleep 0.1; do :; done";

fn blocks_of_the_docker_section() -> Vec<String> {
    let page = fs::read_to_string(project("docs/recording.md")).unwrap();
    let section =
        page.split("\n## ").find(|section| section.starts_with("Docker by hand\n")).unwrap();
    let blocks = section.split("```").filter_map(|block| block.strip_prefix("sh\n"));
    blocks.map(String::from).collect()
}

/// Records, derives, and runs the workload under the result. /data starts as the first user's.
fn profile_from_the_recipe(user: u32, script: &str) -> Profile {
    let mut variables = vec![
        ("DATA_OWNER", format!("{user}:{user}")),
        ("OPTIONS", format!("--network none --user {user}:{user}")),
        ("COMMAND", format!("/bin/sh {script}")),
    ];
    let scratch = Scratch::new();
    scratch.write("root/serve", SERVE);
    scratch.write("root/enter", "chown 1000:1000 /data && exec gosu 1000:1000 sh /serve");
    let [copy_tracer, start, stop_and_list, _list_volume] = &blocks_of_the_docker_section()[..]
    else {
        panic!("the recipe no longer has four blocks");
    };
    scratch.shell(BUILD_IMAGE, &variables).exits(0);
    let image = Owned::image_of_folder(&scratch.path("root"), &[]);
    variables.push(("IMAGE", image.name.clone()));
    scratch.shell(&[copy_tracer, start, EXERCISE, stop_and_list].join("\n"), &variables).exits(0);
    let trace = scratch.read("recording/trace.strace");
    assert!(trace.lines().next().unwrap().contains(r#"execve("/bin/sh""#));

    let evidence = ["recording/trace.strace", "recording/files.txt"];
    let keys = json!({"evidence": evidence, "runtime": {"user": user}});
    write_request(&scratch, keys);
    let profile = Profile::printed_by("derive", &scratch, REQUEST);
    assert_eq!(Vec::from_iter(&profile.writable_paths), ["/data"]);

    scratch.write("seccomp.json", profile.seccomp.to_string());
    let flags = profile.capabilities.iter().map(|name| format!("--cap-add {name} ")).collect();
    variables.push(("CAPABILITIES", flags));
    scratch
        .shell(&[RUN_CONFINED, EXERCISE, r#"docker stop "$id""#].join("\n"), &variables)
        .exits(0);
    assert_eq!(scratch.read("root/data/log"), "started\nstopped\n");
    profile
}

#[test]
fn records_a_workload_that_changes_user() {
    let profile = profile_from_the_recipe(0, "/enter");
    assert_eq!(Vec::from_iter(profile.capabilities), ["CAP_CHOWN", "CAP_SETGID", "CAP_SETUID"]);
}

#[test]
fn records_a_workload_that_never_is_root() {
    let profile = profile_from_the_recipe(1000, "/serve");
    assert!(profile.capabilities.is_empty(), "{:?}", profile.capabilities);
}
