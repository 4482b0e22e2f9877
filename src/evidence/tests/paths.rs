use super::*;
use crate::testing::path;

fn written(behavior: &Behavior) -> String {
    joined(behavior.writes.keys())
}

#[test]
fn each_change_needs_its_narrowest_directory() {
    for (calls, expected) in [
        (r#"open("/own/app.conf", O_RDONLY|O_CREAT, 0644) = 3"#, ""),
        (r#"open("/own/fifo", O_WRONLY) = 3"#, ""),
        (
            r#"openat2(AT_FDCWD, "/own/sub/f", {flags=O_WRONLY|O_CREAT, mode=0600}, 24) = 3"#,
            "/own/sub",
        ),
        (r#"open("/own/sub", O_RDWR|O_TMPFILE, 0600) = 3</own/sub/#77>(deleted)"#, "/own/sub"),
        (r#"truncate("/own/app.conf", 0) = 0"#, "/own"),
        (r#"symlinkat("/etc/x", 3</own/sub>, "l") = 0"#, "/own/sub"),
        (r#"bind(3, {sa_family=AF_UNIX, sun_path="/var/run/app.sock"}, 20) = 0"#, "/run"),
        (r#"bind(3, {sa_family=AF_UNIX, sun_path=@"/own/abstract"}, 20) = 0"#, ""),
        (r#"chmod("/own/sub", 0700) = 0"#, "/own/sub"),
        (r#"rmdir("/own/sub") = 0"#, "/own"),
        (r#"mkdir("/own/sub", 0777) = -1 EEXIST (File exists)"#, ""),
        (r#"removexattr("/own/app.conf", "user.x") = 0"#, "/own"),
        (
            "open(\"/own/app.conf\", O_RDONLY) = 3\nfcntl(3, F_DUPFD, 10) = 10\nclose(3) = 0\nfchmod(10, 0600) = 0",
            "/own",
        ),
        ("open(\"/own/sub\", O_PATH) = 3\nchmod(\"/proc/self/fd/3\", 0700) = 0", "/own/sub"),
        (
            "mkdir(\"/own/a\", 0777) = 0\nmkdir(\"/own/a/b\", 0777) = 0\ncreat(\"/own/a/b/c\", 0644) = 3",
            "/own",
        ),
        ("creat(\"/own/sub/a\", 0644) = 3\ncreat(\"/own/b\", 0644) = 4", "/own"),
        ("chroot(\"/own\") = 0\ncreat(\"/../sub/f\", 0644) = 3", "/own/sub"),
        ("open(\"/own\", O_RDONLY) = 3\nfchdir(3) = 0\nmkdir(\"sub/d\", 0777) = 0", "/own/sub"),
        ("symlink(\"/own/sub\", \"/run/l\") = 0\ncreat(\"/run/l/f\", 0644) = 3", "/own/sub /run"),
        (r#"creat("/own/tmp.Xk3fj2LqPz/f", 0644) = 3"#, "/own"),
        (r#"creat("/own/caf\351/f", 0644) = 3"#, "/own"),
        ("creat(\"/dev/null\", 0666) = 3\nopen(\"/proc/self/comm\", O_WRONLY) = 4", ""),
        (r#"creat("/dev/stdout", 0666) = 3</own/recorder.log>"#, ""),
        (r#"creat("/own/link-to-stderr", 0666) = 3<pipe:[5]>"#, ""),
        (r#"symlink("/proc/self/fd", "/dev/fd") = 0"#, ""),
        ("chdir(\"/own\") = 0\ncreat(\"/proc/self/cwd/sub/f\", 0644) = 3", "/own/sub"),
        (r#"creat("/proc/self/root/own/f", 0644) = 3"#, "/own"),
        (r#"creat("/dev/shm/x", 0600) = 3"#, "/dev/shm"),
        (r#"mkdir("/own/__pycache__", 0777) = 0"#, ""),
    ] {
        assert_eq!(written(&listed(calls)), expected, "{calls}");
    }
}

#[test]
fn a_descriptor_is_forgotten_on_exec_if_it_says_so() {
    let after_exec = |flags| {
        let calls = format!(
            "open(\"/own\", {flags}) = 3\nexecve(\"/usr/bin/x\", [], 0x1) = 0\nmkdirat(3, \"d\", 0777) = 0"
        );
        written(&listed(&calls))
    };
    assert_eq!([after_exec("O_RDONLY"), after_exec("O_RDONLY|O_CLOEXEC")], ["/own", ""]);
}

#[test]
fn a_move_takes_the_common_parent() {
    let behavior = unlisted(r#"rename("/srv/in/a", "/srv/out/a") = 0"#);
    assert_eq!(written(&behavior), "/srv");
    assert_eq!(
        behavior.writes["/srv"].spanning_move,
        Some((path("/srv/in/a"), path("/srv/out/a")))
    );
    assert_eq!(written(&unlisted(r#"link("/srv/in/a", "/srv/out/a") = 0"#)), "/srv");
}

#[test]
fn only_mv_is_known_to_copy_what_it_cannot_rename() {
    let moved_by = |program| {
        unlisted(&format!(
            "creat(\"/tmp/a\", 0644) = 3\nexecve(\"/usr/bin/{program}\", [], 0x1) = 0\n\
             rename(\"/tmp/a\", \"/srv/out/a\") = 0"
        ))
    };
    assert_eq!([written(&moved_by("mv")), written(&moved_by("app"))], ["/srv/out /tmp"; 2]);
    assert!(notes(&moved_by("mv")).contains("where it will copy"));
    assert!(!notes(&moved_by("app")).contains("where it will copy"));
}

#[test]
fn a_symlink_that_the_trace_reveals_counts_for_earlier_writes_too() {
    let calls =
        "mkdir(\"/var/run/app/d\", 0777) = 0\ncreat(\"/var/run/app/f\", 0644) = 3</run/app/f>";
    assert_eq!(written(&unlisted(calls)), "/run/app");
    let replaced = r#"open("/app/ln/t", O_RDWR|O_CREAT|O_EXCL, 0600) = 3</srv/real/t>
        rename("/app/ln/t", "/app/ln/f") = 0"#;
    assert_eq!(written(&unlisted(replaced)), "/srv/real");
    assert_eq!(listed("").directory_links, [(path("/var/run"), path("/run"))].into());
}

#[test]
fn what_a_directory_holds_is_reported() {
    let writes = |calls: &str| listed(calls).writes.remove("/own").unwrap();
    let pid_file = writes(r#"creat("/own/app.pid", 0644) = 3"#);
    assert!(
        pid_file.looks_optional.is_some()
            && !pid_file.leaves_files
            && pid_file.shipped_file.is_none()
    );
    assert_eq!(pid_file.ownership.map(|owner| owner.mode), Some(0o755));
    let scratch = writes(
        "creat(\"/own/t\", 0644) = 3\nopen(\"/own/t\", O_RDONLY) = 4\nunlink(\"/own/t\") = 0",
    );
    assert!(
        scratch.looks_optional.is_none() && !scratch.leaves_files && scratch.shipped_file.is_none()
    );
    let data = writes(
        "open(\"/own/app.conf\", O_RDONLY) = 3\ncreat(\"/own/t\", 0644) = 4\nrename(\"/own/t\", \"/own/u\") = 0",
    );
    assert!(data.leaves_files);
    assert_eq!(
        [data.shipped_file, data.loaded_file],
        [(); 2].map(|()| Some(path("/own/app.conf")))
    );
}

#[test]
fn a_refused_write_is_a_remark() {
    let behavior = listed(r#"creat("/own/f", 0644) = -1 EROFS (Read-only file system)"#);
    assert_eq!(written(&behavior), "");
    assert!(notes(&behavior).contains("A write in /own only ever failed (EROFS)"));
}

#[test]
fn crowded_directories_fold_and_leave_the_others_alone() {
    let many: String =
        (0..2000).map(|n| format!("creat(\"/srv/store/{n}/f\", 0644) = 3\n")).collect();
    let behavior = unlisted(&format!("creat(\"/var/log/app/deep/f\", 0644) = 3\n{many}"));
    assert_eq!(written(&behavior), "/srv/store /var/log/app/deep");
    assert_eq!(behavior.writes["/srv/store"].seen.count, 2000);
}

#[test]
fn each_trace_starts_from_the_listing_and_each_run_on_what_the_last_left() {
    let first = whole(r#"chmod("/theirs/public", 0666) = 0"#);
    let second = whole(r#"open("/theirs/public", O_WRONLY) = 3"#);
    let needs = |one: &str, other: &str| {
        let files = [("a", one.as_bytes()), ("b", other.as_bytes()), ("f", FILES.as_bytes())];
        capabilities(&read_files(&files, &Context::default()).unwrap())
    };
    assert_eq!(needs(&first, &second), "DAC_OVERRIDE FOWNER");
    assert_eq!(needs(&(first + &second), &whole("")), "FOWNER");
}

#[test]
fn a_change_of_mode_needs_the_parent_only_of_what_never_shows_as_a_directory() {
    let chmod = r#"chmod("/srv/data", 0700) = 0"#;
    assert_eq!(written(&unlisted(chmod)), "/srv");
    let then_written = format!("{chmod}\ncreat(\"/srv/data/f\", 0644) = 3");
    assert_eq!(written(&unlisted(&then_written)), "/srv/data");
}

#[test]
fn a_call_that_a_read_only_root_would_answer_otherwise_is_a_remark() {
    for (call, words) in [
        (r#"faccessat2(AT_FDCWD, "/own", R_OK|W_OK, 0) = 0"#, "checks that /own is writable"),
        (r#"unlink("/own/x") = -1 ENOENT (No such file or directory)"#, "missing file from /own"),
    ] {
        assert!(notes(&listed(call)).contains(words), "{call}");
        let also_written = format!("{call}\ncreat(\"/own/f\", 0644) = 3");
        assert!(!notes(&listed(&also_written)).contains(words), "{call}");
    }
}

#[test]
fn the_names_written_in_a_directory_say_how() {
    let entries = |calls: &str| {
        let entries = listed(calls).writes.remove("/own").unwrap().entries?;
        Some(joined(entries.iter().map(|(path, entry)| format!("{path}:{entry}"))))
    };
    let calls = r#"creat("/own/a.pid", 0644) = 3
        unlink("/own/a.pid") = 0
        creat("/own/sub/f", 0644) = 3
        open("/own/lock", O_WRONLY|O_CREAT|O_EXCL, 0644) = 3"#;
    assert_eq!(entries(calls).unwrap(), "/own/a.pid:in-place /own/lock:other /own/sub:directory");
    let many: String = (0..17).map(|n| format!("creat(\"/own/{n}\", 0644) = 3\n")).collect();
    assert_eq!(entries(&many), None);
    assert_eq!(entries(r#"creat("/own/tmp.Xk3fj2LqPz", 0644) = 3"#), None);
    assert_eq!(entries(r#"creat("/own/sess_q7v0h2k9m4n8p1r5t3w6", 0644) = 3"#), None);
}

#[test]
fn a_path_that_was_used_before_follows_a_symlink_as_it_is_now() {
    let calls = r#"symlink("/srv/one", "/run/now") = 0
        creat("/run/now/f", 0644) = 3
        symlink("/srv/two", "/run/next") = 0
        rename("/run/next", "/run/now") = 0
        creat("/run/now/f", 0644) = 3"#;
    let (first, second) = (whole(calls), whole(r#"creat("/run/now/g", 0644) = 3"#));
    let files = [("a", first.as_bytes()), ("b", second.as_bytes())];
    let behavior = read_files(&files, &Context::default()).unwrap();
    assert_eq!(written(&behavior), "/run /srv/one /srv/two");
    assert_eq!(behavior.writes["/srv/two"].seen.count, 1);
}
