//! What an empty mount would lose or hide.

use super::*;

const SCRATCH: &str = "creat(\"/own/t\", 0644) = 7\nunlink(\"/own/t\") = 0";

#[test]
fn whatever_it_writes_and_leaves_is_data() {
    let found = r#"mkdir("/own/f", 0777) = -1 EEXIST (File exists)"#;
    for (calls, leaves_files) in [
        (r#"open("/own/app.conf", O_WRONLY|O_CREAT|O_APPEND, 0666) = 3"#, true),
        (r#"open("/own/app.conf", O_WRONLY) = 3"#, true),
        (r#"creat("/own/app.conf", 0666) = 3"#, true),
        (&format!("{found}\ncreat(\"/own/f\", 0666) = 3"), true),
        (r#"symlink("release-2", "/own/current") = 0"#, true),
        (r#"mkdir("/own/d", 0777) = 0"#, false),
        (r#"open("/own", O_RDWR|O_TMPFILE, 0600) = 3"#, false),
        (r#"unlink("/own/app.conf") = 0"#, false),
    ] {
        assert_eq!(listed(calls).writes["/own"].leaves_files, leaves_files, "{calls}");
    }
}

#[test]
fn whatever_it_finds_there_is_shipped() {
    for (call, shipped) in [
        (r#"stat("/own/f", {st_mode=S_IFREG|0644, st_size=0, ...}) = 0"#, "/own/f"),
        (r#"access("/own/f", F_OK) = 0"#, "/own/f"),
        (r#"unlink("/own/f") = 0"#, "/own/f"),
        (r#"readlink("/own/f", "/srv", 99) = 4"#, "/own/f"),
        (r#"creat("/own/f", 0644) = 3<pipe:[5]>"#, "/own/f"),
        (r#"creat("/own/f", 0644) = 3</dev/pts/0<char 136:0>>"#, "/own/f"),
        (r#"stat("/own/f", 0x1) = -1 ENOENT (No such file or directory)"#, ""),
        (r#"unlink("/own/stale.pid") = 0"#, ""),
        ("fchmod(7</own/t (deleted)>, 0400) = 0", ""),
        ("creat(\"/own/f\", 0644) = 3\naccess(\"/own/f\", F_OK) = 0", ""),
        ("symlink(\"/dev/null\", \"/own/f\") = 0\ncreat(\"/own/f\", 0644) = 3</dev/null>", ""),
    ] {
        let behavior = unlisted(&format!("{SCRATCH}\n{call}"));
        assert_eq!(joined(&behavior.writes["/own"].shipped_file), shipped, "{call}");
    }
}

#[test]
fn a_listed_symlink_on_the_way_and_a_file_that_another_user_looks_at_are_shipped() {
    let through_link = listed("mkdir(\"/var/d\", 0777) = 0\nopen(\"/var/run\", O_RDONLY) = 3");
    assert_eq!(joined(&through_link.writes["/var"].shipped_file), "/var/run");
    let looked_at = listed(&format!(
        "setuid(7) = 0\n{SCRATCH}\nstat(\"/own/frozen\", {{st_mode=S_IFREG|0444, ...}}) = 0"
    ));
    assert_eq!(joined(&looked_at.writes["/own"].shipped_file), "/own/frozen");
}

#[test]
fn listed_files_that_it_never_used_are_pointed_out() {
    assert!(notes(&listed(SCRATCH)).contains("which an empty mount on /own would hide"));
    assert!(!notes(&listed(&SCRATCH.replace("/own", "/own/sub"))).contains("empty mount"));
}
