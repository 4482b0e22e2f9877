//! Traces that two writers or lost bytes have damaged, and honest ones that look a little like them.

use super::*;

const SPLICED: &str = r#"8 openat(AT_FDCWD</>, "/lib/a.so", O_RDONLY|O_CLOEXEC7     fstat(3</lib>, {st_mode=S_IFDIR|0755, ...}) = 0
) = 3</lib/a.so>"#;
const WRITE: &str = "8 mkdir(\"/data/d\", 0777) = 0\n";

#[test]
fn each_kind_of_damage_stops_at_its_line() {
    for lines in [
        SPLICED,
        "8 setuid(37 <... read resumed>\"x\", 1) = 1",
        "8 futex(0x1, FUTEX_W7 mkdir(\"/a/b\", 0777) = 0",
        "8 read(3</usr/li7 mkdirat(AT_FDCWD</>, \"/a/b\", 0777) = 0",
        "8 read(3, \"ab7 mkdir(\"/a/b\", 0777) = 0",
        "8 mkdir(\"/a/b\", 07",
        "8 mkdir(\"/a/b\", 0777) = -1",
        "ir(\"/a/b\", 0777) = 0",
        "RONLY) = 3",
        "8 mkdir(\"/a/\0\0\0b\", 0777) = 0",
        &format!("{}8 getpid() = 8", "\0".repeat(4096)),
        &"not a call\n".repeat(2000),
    ] {
        let text = trace(&format!("{}\n{WRITE}", lines.trim_end()));
        let scratch = given(&[("t", text.as_bytes())], "");
        assert_stops(&scratch, "t is damaged at line 6");
        assert_stops(&scratch, "a file of its own for each strace");
    }
}

#[test]
fn a_task_makes_one_call_at_a_time() {
    let text = trace(
        "8 openat(AT_FDCWD</>, \"/etc/passwd\", O_RDONLY <unfinished ...>\n\
         8 openat(AT_FDCWD</>, \"/tmp/o\", O_WRONLY|O_CREAT, 0666 <unfinished ...>\n\
         8 <... openat resumed>) = 3</etc/passwd>",
    );
    assert_stops(&given(&[("t", text.as_bytes())], ""), "t is damaged at line 7");
}

#[test]
fn nothing_else_makes_up_for_a_damaged_trace() {
    let (damaged, good) = (trace(SPLICED), trace(WRITE));
    let stated = "seccomp_base: docker-default\nneeds: {hosts: [], writable_paths: []}";
    let scratch = given(&[("good", good.as_bytes()), ("t", damaged.as_bytes())], stated);
    assert_stops(&scratch, "t is damaged at line 6");
    let run = scratch.run(&["distill", "r.yaml", "--output", "s.yaml"]).says("t is damaged");
    assert!(run.code != 0 && !scratch.path("s.yaml").exists());
}

#[test]
fn output_that_breaks_into_an_open_adds_no_flag() {
    let lines = "8 openat(AT_FDCWD, \"/lib/a.so\", O_RDONLY|O_CLOEXEC3|1|O_RDWR|\n) = 3";
    let on_stderr = trace(lines).replace("8 ", "");
    assert_eq!(granted(&given(&[("t", on_stderr.as_bytes())], ""), "path"), "");
}

#[test]
fn a_cut_last_line_grants_nothing() {
    let cut = format!("{START}8 mkdir(\"/etc/d\", 0777) = -1");
    let scratch = given(&[("good", trace(WRITE).as_bytes()), ("t", cut.as_bytes())], "");
    assert_eq!(granted(&scratch, "path"), "/data");
}

#[test]
fn runs_that_follow_each_other_in_a_file_are_no_damage() {
    let next = trace(WRITE).replace("8 ", "21    ");
    for first in [trace("8 getpid() = 8"), format!("{START}8 epoll_wait(4, ")] {
        let scratch = given(&[("t", format!("{first}{next}{next}").as_bytes())], "");
        assert_eq!(granted(&scratch, "path"), "/data");
    }
}

#[test]
fn data_that_looks_like_a_trace_is_no_damage() {
    let scratch = recorded(
        r#"read(3</in/1 link(2).txt>, "7 mkdir(\"/a/b\", 0777) = 0\n\0\0", 99) = 29
        mkdir("/data/7 close(3) = 0", 0777) = 0"#,
        "",
    );
    assert_eq!(granted(&scratch, "path"), "/data");
}
