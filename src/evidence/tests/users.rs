//! Who the workload starts as, where the trace is silent or the baseline differs.

use super::*;
use crate::input::RuntimeFacts;

fn notes_for(trace: &str, deployed: Option<u32>) -> String {
    let deployed = RuntimeFacts { user: deployed, ..RuntimeFacts::default() };
    let files = [("t", trace.as_bytes()), ("files", FILES.as_bytes())];
    notes(&read_files(&files, &Context { deployed, ..Context::default() }).unwrap())
}

#[test]
fn root_is_never_assumed_in_silence_where_a_grant_rests_on_it() {
    const ASSUMED: &str = "taken to start as root";
    for (calls, matters) in [
        (r#"creat("/own/f", 0644) = 3"#, true),
        (r#"open("/theirs/secret", O_RDONLY) = 3"#, true),
        (r#"execve("/own/setuid", [], 0x1) = 0"#, true),
        ("setuid(7) = 0", true),
        ("setgroups(0, NULL) = 0\nsetuid(7) = 0", false),
        ("execve(\"/own/setuid\", [], 0x1) = 0\ngetuid() = 0", false),
        (r#"open("/theirs/public", O_RDONLY) = 3"#, false),
    ] {
        let silent = whole(calls).replacen("getuid() = 0", "getpid() = 1", 1);
        assert_eq!(notes_for(&silent, None).contains(ASSUMED), matters, "{calls}");
        assert!(!notes_for(&silent, Some(0)).contains(ASSUMED), "{calls}");
        assert!(!notes_for(&whole(calls), None).contains(ASSUMED), "{calls}");
    }
}

#[test]
fn a_recording_made_as_another_user_than_the_baseline_s_says_so() {
    let says = |uid| notes_for(&whole(""), Some(uid)).contains("was recorded as uid 0");
    assert_eq!([says(7), says(0)], [true, false]);
}

#[test]
fn giving_a_pipe_away_takes_the_capability_too() {
    for (call, expected) in [
        ("fchown(1<pipe:[7]>, 33, -1) = 0", "CHOWN"),
        ("fchown(1, -1, 33) = 0", "CHOWN"),
        ("fchown(1, 0, 0) = 0", ""),
    ] {
        assert_eq!(capabilities(&unlisted(call)), expected, "{call}");
    }
}
