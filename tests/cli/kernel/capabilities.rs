use super::{REQUEST, Recorded};

const READ: &str = r#"open("/theirs/table", O_RDONLY) = 3"#;
const MARK: &str = "setsockopt(3, SOL_SOCKET, SO_MARK, [1], 4) = 0";

fn kept(recorded: &Recorded) -> String {
    recorded.names("capability:CAP_")
}

fn unit(lines: &str) -> String {
    format!("[Service]\nExecStart=/usr/bin/app\n{lines}\n")
}

#[test]
fn a_test_of_access_needs_what_the_access_does() {
    let tested = Recorded::as_root(r#"access("/theirs", W_OK) = 0"#);
    assert_eq!(kept(&tested), "DAC_OVERRIDE");
    tested.0.verdict(REQUEST, "capability:CAP_DAC_OVERRIDE", "reject", "reviewer-a").exits(0);
    tested.0.run(&["replay", REQUEST, "t"]).exits(1).prints("tested its access to /theirs");
}

#[test]
fn a_packet_mark_takes_the_lesser_capability_unless_the_greater_is_needed_anyway() {
    let marked = Recorded::as_root(MARK);
    assert_eq!(kept(&marked), "NET_RAW");
    let configured = format!("{MARK}\nioctl(3, SIOCSIFMTU, {{ifr_mtu=9}}) = 0");
    assert_eq!(kept(&Recorded::new(0, "no sandbox", &configured)), "NET_ADMIN");
}

#[test]
fn a_read_keeps_the_capability_that_the_baseline_gives() {
    let bounded = Recorded::new(0, &unit("CapabilityBoundingSet=CAP_DAC_READ_SEARCH"), READ);
    assert_eq!(kept(&bounded), "DAC_READ_SEARCH");
    bounded.0.run(&["replay", REQUEST, "t"]).exits(0);
    assert_eq!(kept(&Recorded::new(0, "no sandbox", READ)), "DAC_OVERRIDE");

    let backup = unit("User=990\nAmbientCapabilities=CAP_DAC_READ_SEARCH CAP_NET_RAW");
    let ambient = Recorded::new(990, &backup, READ);
    assert_eq!(kept(&ambient), "DAC_READ_SEARCH");
    assert!(ambient.rationale().contains("gives the workload CAP_NET_RAW as ambient"));
}

#[test]
fn another_user_without_the_capability_gets_a_note_and_no_grant() {
    let grouped = Recorded::new(990, &unit("User=990"), READ);
    assert_eq!(kept(&grouped), "");
    assert!(grouped.rationale().contains("a group, access list or limit is taken to allow it"));
}

#[test]
fn threads_that_change_user_one_by_one_may_signal_each_other() {
    let calls = "clone(flags=CLONE_THREAD) = 2\n2 setuid(7) = 0\n2 tgkill(1, 1, SIGRT_1) = 0";
    let go = Recorded::as_root(calls);
    assert_eq!(kept(&go), "SETUID");
}

#[test]
fn a_folder_that_root_lists_and_then_closes_to_itself_is_listed_again_at_the_next_start() {
    let list = r#"open("/var/lib/app", O_RDONLY|O_DIRECTORY) = 3"#;
    for (first, mode, needed) in [
        (list, "0700", "CHOWN DAC_OVERRIDE"),
        (list, "0755", "CHOWN"),
        ("getpid() = 7", "0700", "CHOWN"),
    ] {
        let calls = format!(
            "{first}\nchmod(\"/var/lib/app\", {mode}) = 0\nchown(\"/var/lib/app\", 101, 101) = 0"
        );
        assert_eq!(kept(&Recorded::as_root(&calls)), needed, "{calls}");
    }
}
