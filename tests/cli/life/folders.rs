//! The folders that an image keeps for its service are assumed, or else listed.

use super::*;
use crate::requests::{request, trace};

/// Each line of `files` is a mode, an owner and a path.
fn image(user: u32, files: &str, calls: &[&str]) -> Scratch {
    let scratch = request(&format!("evidence: [app.strace, files.txt]\nruntime: {{user: {user}}}"));
    let entry = |line: &str| {
        let (facts, path) = line.trim().rsplit_once(' ').unwrap();
        format!("{facts} 0 2026-01-01 00:00 {path}\n")
    };
    scratch.write("files.txt", String::from_iter(files.lines().map(entry)));
    scratch
        .write("app.strace", trace(calls).replace("geteuid() = 0", &format!("geteuid() = {user}")));
    scratch
}

fn paths(scratch: &Scratch) -> String {
    let ids = scratch.items(REQUEST).into_keys();
    Vec::from_iter(ids.filter_map(|id| Some(id.strip_prefix("path:")?.to_string()))).join(" ")
}

fn listed(scratch: &Scratch) -> String {
    let report = scratch.run(&["derive", REQUEST, "--format", "markdown"]).exits(0).stdout;
    let rows = report.split("| Why it is not assumed |").nth(1).unwrap_or_default();
    let rows = rows.lines().skip(2).take_while(|row| !row.is_empty());
    Vec::from_iter(rows.map(|row| row.split(' ').nth(1).unwrap())).join(" ")
}

const SERVICE: &str = "drwxr-xr-x 1000/1000 app/
    -rw-r--r-- 1000/1000 app/server.js
    drwxr-xr-x 1000/1000 app/uploads/
    drwxr-xr-x 1000/1000 app/store/
    -rw-r--r-- 1000/1000 app/store/first.db
    drwxrwxr-x 0/1000 var/backups/www/
    drwxr-xr-x 0/0 srv/roots/
    drwx------ 42/0 var/cache/apt/archives/partial/
    drwxr-xr-x 1001/1001 srv/others/
    dr-xr-xr-x 1000/1000 srv/sealed/
    drwx-wx-wt 0/0 var/lib/php/sessions/
    drwxrwxrwt 0/0 var/tmp/";

#[test]
fn its_empty_folders_are_assumed_and_the_others_that_it_may_write_are_listed() {
    let scratch = image(1000, SERVICE, &[]);
    for _ in ["from the raw files", "from their summary"] {
        assert_eq!(paths(&scratch), "/app/uploads /var/backups/www");
        assert_eq!(listed(&scratch), "/app /app/store /var/lib/php/sessions");
        scratch.run(&["distill", REQUEST, "--output", "app.evidence.yaml"]).exits(0);
        scratch.write(
            REQUEST,
            scratch.read(REQUEST).replace("app.strace, files.txt", "app.evidence.yaml"),
        );
    }
    assert_eq!(scratch.items(REQUEST)["path:/app/uploads"]["basis"], "assumed");
}

#[test]
fn a_root_that_changes_user_has_the_folders_of_every_ordinary_user() {
    assert_eq!(paths(&image(0, SERVICE, &[])), "");
    let scratch = image(0, SERVICE, &["setuid(1000) = 0", &LISTEN.join("\n7 ")]);
    assert_eq!(paths(&scratch), "/app/uploads /srv/others /tmp /var/backups/www");
}

#[test]
fn no_class_path_plug_in_path_or_web_root_is_assumed() {
    let look = |path: &str| {
        format!(
            "newfstatat(AT_FDCWD, \"{path}\", {{st_mode=S_IFDIR|0755, st_size=40, ...}}, 0) = 0"
        )
    };
    let miss = |path| {
        format!(
            "newfstatat(AT_FDCWD, \"{path}\", 0x7ffc0, 0) = -1 ENOENT (No such file or directory)"
        )
    };
    let cases = [
        ("srv/extra", miss("/srv/extra/org/shop/Main.class")),
        ("srv/extra", miss("/srv/extra/override.yaml")),
        ("srv/extra", miss("/srv/extra/index.html")),
        ("srv/extra", miss("/srv/extra/glibc-hwcaps/x86-64-v3/libz.so.1")),
        ("srv/extra", "execve(\"/srv/extra/gzip\", [\"gzip\"], 0x7ffc0 /* 3 vars */) = -1 ENOENT (No such file or directory)".into()),
        ("srv/extra", "openat(AT_FDCWD, \"/srv/extra\", O_RDONLY|O_DIRECTORY) = 9".into()),
        ("srv/extra", format!("{}\n7 {}", miss("/srv/extra/git"), look("/usr/bin/git"))),
        ("srv/extra", format!("{}\n7 {}", miss("/usr/bin/git"), miss("/srv/extra/git"))),
        ("var/lib/app/lib", look("/var/lib/app/lib")),
        ("var/lib/app/plugins", look("/var/lib/app/plugins")),
        ("var/www/html/uploads", look("/")),
        ("site/pictures", look("/site/pictures")),
        ("etc/app", look("/")),
        ("home/app", look("/")),
    ];
    for (folder, call) in cases {
        let files = format!("drwxr-xr-x 1000/1000 {folder}/\n-rw-r--r-- 0/0 site/index.php");
        let check = look(&format!("/{folder}"));
        let scratch = image(1000, &files, &[&LISTEN[..], &[&check, &call]].concat());
        assert_eq!(
            (paths(&scratch), listed(&scratch)),
            ("/tmp".into(), format!("/{folder}")),
            "{call}"
        );
    }
    let data = image(1000, "drwxr-xr-x 1000/1000 data/", &[&miss("/data/dump.rdb")]);
    assert_eq!(paths(&data), "/data");
}

#[test]
fn a_folder_inside_a_mount_is_not_assumed_and_a_volume_without_a_name_is() {
    let scratch = image(1000, "drwxr-xr-x 1000/1000 srv/reports/", &[]);
    scratch.write("compose.yaml", "services: {app: {image: a, volumes: ['./code:/srv', /data]}}");
    scratch.edit(REQUEST, "evidence", "baseline: compose.yaml\nevidence");
    assert_eq!((paths(&scratch), listed(&scratch)), ("/data".into(), "/srv/reports".into()));
}

#[test]
fn a_folder_that_was_granted_as_data_stays_as_it_fills() {
    let scratch = image(1000, "drwxr-xr-x 1000/1000 srv/uploads/", &[]);
    scratch.approve(REQUEST);
    let upload = "-rw-r--r-- 1000/1000 9 2026-01-01 00:00 srv/uploads/a.png\n";
    scratch.write("files.txt", scratch.read("files.txt") + upload);
    assert_eq!(scratch.items(REQUEST)["path:/srv/uploads"]["status"], "accepted");
}

#[test]
fn a_second_start_is_judged_on_the_data_of_the_first() {
    let run = trace(&[
        "chmod(\"/data\", 0700) = 0",
        "chown(\"/data\", 999, 999) = 0",
        "setuid(999) = 0",
        "creat(\"/data/table\", 0600) = 5",
    ]);
    let scratch = image(0, "drwxr-xr-x 0/0 data/", &[]);
    let has_fowner = || scratch.items(REQUEST).contains_key("capability:CAP_FOWNER");
    scratch.write("app.strace", &run);
    assert!(
        !has_fowner() && line_with(&scratch, "Coverage: ").ends_with("not seen: second start.")
    );
    scratch.write("app.strace", run.repeat(2));
    assert!(has_fowner() && line_with(&scratch, "Coverage: ").ends_with("stop and second start."));
}
