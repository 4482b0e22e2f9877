use super::Recorded;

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
    assert_eq!(service.names(2, "path:"), "/tmp /var/spool/app");
    let rationale = service.rationale(2);
    assert!(rationale.contains("path:/tmp (assumed, scratch"), "{rationale}");
    assert!(rationale.contains("path:/var/spool/app (assumed, data"), "{rationale}");
    assert_eq!(service.names(1, "path:"), "");
    assert!(service.rationale(1).contains("/var/spool/app, which `version: 2` proposes"));

    assert_eq!(Recorded::as_root(&checks).names(2, "path:"), "");
    let not_its_own = Recorded::new(1000, "docker defaults", &format!("{SERVES}{checks}"));
    assert_eq!(not_its_own.names(2, "path:"), "/tmp");
}

#[test]
fn a_path_is_not_assumed_where_it_would_do_harm() {
    let reads_tmp = format!("{SERVES}open(\"/tmp/settings\", O_RDONLY) = 4");
    for (recorded, why) in [
        (Recorded::as_root(&reads_tmp), "an empty mount would hide /tmp/settings"),
        (Recorded::new(0, "docker run --read-only app", SERVES), "the baseline forbids it"),
    ] {
        assert_eq!(recorded.names(2, "path:"), "");
        assert!(recorded.rationale(2).contains(why), "{why}");
    }
}

#[test]
fn a_file_renamed_across_the_top_of_the_tree_leaves_the_root_read_only() {
    let upload = Recorded::as_root(UPLOAD);
    assert_eq!(upload.names(2, "path:"), "/tmp /var/lib/app");
    assert!(upload.rationale(2).contains("that fails with EXDEV"));
    assert_eq!(upload.names(1, "path:"), "/");
    let first = upload.rationale(1);
    assert!(first.contains("as `version: 2` would") && !first.contains("directly under /"));

    let from_var = Recorded::as_root(&UPLOAD.replace("/tmp", "/var/tmp"));
    assert_eq!([1, 2].map(|v| from_var.names(v, "path:")), ["/var", "/var/lib/app /var/tmp"]);
    // Nothing copies in place of a hard link.
    assert_eq!(Recorded::as_root(&UPLOAD.replace("rename", "link")).names(2, "path:"), "/");
}

#[test]
fn replay_after_narrowing_cites_only_what_is_refused() {
    let upload = Recorded::as_root(&format!("creat(\"/var/spool/app/log\", 0644) = 3\n{UPLOAD}"));
    let narrow = |to: &[&str]| {
        let _ = std::fs::remove_file(upload.0.path("1.review.yaml"));
        let who = ["--reviewer", "reviewer-a", "--reason", "it copies"];
        let amended = upload.0.run(&[&["amend", "1.yaml", "narrow", "path:/"], to, &who].concat());
        assert!(!amended.exits(0).stderr.contains("writes to /,"));
        upload.0.run(&["replay", "1.yaml", "t"])
    };
    narrow(&["/tmp", "/var/lib/app", "/var/spool/app"]).exits(0).says("fails with EXDEV");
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
        let [first, second] = [1, 2].map(|version| recorded.rationale(version));
        assert!(second.contains("(observed, scratch"), "{second}");
        assert_eq!(recorded.names(2, "capability:"), "");
        assert!(first.contains("(observed, data") && first.contains("set `version: 2`"), "{first}");
        assert!(!first.contains("was there before"), "{first}");
    }
}

#[test]
fn a_file_mapped_as_code_is_loaded_whatever_its_name() {
    let unpacked = Recorded::as_root(
        "open(\"/tmp/jna1.tmp\", O_RDWR|O_CREAT|O_EXCL, 0600) = 4
        mmap(NULL, 9, PROT_READ|PROT_EXEC, MAP_PRIVATE, 4, 0) = 0x1000",
    );
    assert!(unpacked.rationale(2).contains("It loads /tmp/jna1.tmp"));
    assert!(!unpacked.rationale(1).contains("It loads"));
}
