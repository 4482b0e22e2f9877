use super::{REQUEST, Recorded};

const SERVES: &str = "listen(3<TCP:[0.0.0.0:8080]>, 5) = 0\n";
const UPLOAD: &str = r#"open("/tmp/upload", O_RDWR|O_CREAT|O_EXCL, 0600) = 4
    rename("/tmp/upload", "/var/lib/app/kept") = 0"#;

fn stat(path: &str) -> String {
    format!("stat(\"{path}\", {{st_mode=S_IFDIR|0755, ...}}) = 0\n")
}

#[test]
fn a_service_is_offered_tmp_and_the_empty_directories_that_it_checked() {
    let checks = stat("/var/spool/app") + &stat("/usr/lib/plugins") + &stat("/theirs");
    let service = Recorded::as_root(&format!("{SERVES}{checks}"));
    assert_eq!(service.names("path:"), "/tmp /var/spool/app");
    let rationale = service.rationale();
    assert!(rationale.contains("path:/tmp (assumed, scratch"), "{rationale}");
    assert!(rationale.contains("path:/var/spool/app (assumed, data"), "{rationale}");

    assert_eq!(Recorded::as_root(&checks).names("path:"), "");
    let not_its_own = Recorded::new(1000, "docker defaults", &format!("{SERVES}{checks}"));
    assert_eq!(not_its_own.names("path:"), "/tmp");
}

#[test]
fn a_path_is_not_assumed_where_it_would_do_harm() {
    let reads_tmp = format!("{SERVES}open(\"/tmp/settings\", O_RDONLY) = 4");
    for (recorded, why) in [
        (Recorded::as_root(&reads_tmp), "an empty mount would hide /tmp/settings"),
        (Recorded::new(0, "docker run --read-only app", SERVES), "the baseline forbids it"),
    ] {
        assert_eq!(recorded.names("path:"), "");
        assert!(recorded.rationale().contains(why), "{why}");
    }
}

#[test]
fn a_file_renamed_across_the_top_of_the_tree_leaves_the_root_read_only() {
    let upload = Recorded::as_root(UPLOAD);
    assert_eq!(upload.names("path:"), "/tmp /var/lib/app");
    assert!(upload.rationale().contains("that fails with EXDEV"));

    let from_var = Recorded::as_root(&UPLOAD.replace("/tmp", "/var/tmp"));
    assert_eq!(from_var.names("path:"), "/var/lib/app /var/tmp");
    // Nothing copies in place of a hard link.
    assert_eq!(Recorded::as_root(&UPLOAD.replace("rename", "link")).names("path:"), "/");
}

#[test]
fn replay_after_narrowing_cites_only_what_is_refused() {
    let link = UPLOAD.replace("rename", "link");
    let upload = Recorded::as_root(&format!("creat(\"/var/spool/app/log\", 0644) = 3\n{link}"));
    let narrow = |to: &[&str]| {
        let _ = std::fs::remove_file(upload.0.path("app.review.yaml"));
        let who = ["--reviewer", "reviewer-a", "--reason", "it copies"];
        let amended = upload.0.run(&[&["amend", REQUEST, "narrow", "path:/"], to, &who].concat());
        assert!(!amended.exits(0).stderr.contains("writes to /,"));
        upload.0.run(&["replay", REQUEST, "t"])
    };
    narrow(&["/tmp", "/var/lib/app", "/var/spool/app"]).exits(1).prints("across two mounts");
    let refused = narrow(&["/tmp", "/var/lib/app"]).exits(1).stdout;
    assert_eq!(refused, "path:/: writing /var/spool/app\n  t:7 creat /var/spool/app/log\n");
}

#[test]
fn a_file_that_lives_on_without_a_name_is_scratch() {
    let status = "fstat(9, {st_mode=S_IFREG|0600, ...}) = 0\nfchmod(9, 0400) = 0";
    let unlinked = |directory: &str| {
        let file = format!("\"{directory}/beat\"");
        format!("open({file}, O_RDWR|O_CREAT|O_EXCL, 0600) = 9\nunlink({file}) = 0\n{status}")
    };
    let unnamed = format!("open(\"/var/lib/app\", O_RDWR|O_TMPFILE, 0600) = 9\n{status}");
    for calls in [unlinked("/tmp"), unlinked("/var/lib/app"), unnamed] {
        let recorded = Recorded::as_root(&calls);
        let rationale = recorded.rationale();
        assert!(rationale.contains("(observed, scratch"), "{rationale}");
        assert_eq!(recorded.names("capability:"), "");
    }
}

#[test]
fn a_file_mapped_as_code_is_loaded_whatever_its_name() {
    let unpacked = Recorded::as_root(
        "open(\"/tmp/jna1.tmp\", O_RDWR|O_CREAT|O_EXCL, 0600) = 4
        mmap(NULL, 9, PROT_READ|PROT_EXEC, MAP_PRIVATE, 4, 0) = 0x1000",
    );
    assert!(unpacked.rationale().contains("It loads /tmp/jna1.tmp"));
}
