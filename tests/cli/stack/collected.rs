//! `replay` and `distill` on what `recorder/collect` writes.

use super::shipping::approve;
use super::{files_in, record, recorded_stack, stack};
use crate::requests::WRITE_STATE;
use crate::support::{DIGEST, Run, Scratch};

const WATCHED: &str = "watched filesystem\nwatched egress\nwatched seccomp\n";
const PTRACE: &str = "comm=\"\" exe=\"/bin/tar\" sig=0 arch=c000003e syscall=101 code=0x7ffc0000";

fn collected(scratch: &Scratch, name: &str, facts: &str) {
    let text = format!("sandbox-harden collected 1\nscript r/collect\nreplica one\n{facts}end\n");
    scratch.write(&format!("seen/{name}.collected"), text);
}

/// An approved stack, whose `db` did nothing new.
fn in_production(facts_of_web: &str) -> Scratch {
    let scratch = recorded_stack();
    approve(&scratch);
    collected(&scratch, "db", &format!("{WATCHED}added /var/lib/app/log\n"));
    collected(&scratch, "web", facts_of_web);
    scratch
}

fn replay(scratch: &Scratch) -> Run {
    scratch.run(&["replay", "security", "seen"])
}

fn distill(scratch: &Scratch) -> Run {
    scratch.run(&["distill", "security", "--recordings", "seen"])
}

fn blocked(scratch: &Scratch) -> Vec<String> {
    let found = scratch.run(&["replay", "security", "seen", "--format", "json"]).json();
    let text = |value: &serde_json::Value| value.as_str().unwrap().to_string();
    let id = |one: &serde_json::Value| format!("{}/{}", text(&one["workload"]), text(&one["id"]));
    found.as_array().unwrap().iter().map(id).collect()
}

#[track_caller]
fn ends_with(run: Run, command: &str) {
    assert_eq!(run.stderr.lines().last(), Some(format!("next: {command}").as_str()), "{run:?}");
}

#[test]
fn what_production_did_becomes_items_and_the_rollout_ends_clean() {
    let scratch = in_production(&format!(
        "{WATCHED}added /srv/reports/may\nadded /srv/reports/may/a.csv\ncall {PTRACE}\n\
         guard sandbox-guard: logged tcp 192.0.2.9 443\n"
    ));
    let ids = ["web/syscall:ptrace", "web/host:192.0.2.9:443/tcp", "web/path:/srv/reports"];
    assert_eq!(blocked(&scratch), ids);
    let run = replay(&scratch).exits(1).prints("web/path:/srv/reports: writing");
    ends_with(run, "sandbox-harden distill security --recordings seen");

    let mut before = files_in(&scratch, "security");
    distill(&scratch).exits(0).says("kept db.evidence.yaml").says("added to web.evidence.yaml");
    let mut after = files_in(&scratch, "security");
    let builds = |files: &mut std::collections::BTreeMap<String, String>| {
        let summary = files.remove("web.evidence.yaml").unwrap();
        serde_yaml::from_str::<serde_yaml::Value>(&summary).unwrap()["builds"].clone()
    };
    let kept = builds(&mut before);
    assert!(!kept.is_null() && kept == builds(&mut after));
    let [old, new] = [&mut before, &mut after].map(|it| it.remove("db.evidence.yaml").unwrap());
    assert!(!old.contains("ok-collected") && new.contains("ok-collected"));
    assert_eq!(before, after);
    scratch.run(&["check", "security/db.yaml"]).exits(0);
    let items = scratch.items("security/web.yaml");
    assert_eq!(items["path:/srv/reports"]["basis"], "observed");
    assert_eq!(items["path:/var/lib/app"]["status"], "accepted");

    approve(&scratch);
    collected(&scratch, "web", &format!("{WATCHED}added /srv/reports/june\n"));
    let run = replay(&scratch)
        .exits(0)
        .says("web: The profile blocks nothing on seccomp, egress and filesystem.")
        .says("leaves capabilities unjudged");
    ends_with(run, "sandbox-harden export security --output hardened");
}

#[test]
fn what_the_engine_made_and_what_a_runtime_does_without_is_no_write() {
    let scratch = in_production(
        "mount /var/run/app/config\nmount /data/a/b\nworkdir /work\n\
         added /run/app\nadded /run/app/config\nadded /data\nadded /data/a\nadded /data/a/b\n\
         added /work\nadded /usr/sbin/docker-init\nadded /run/secrets\nadded /run/secrets/key\n\
         call comm=\"\" exe=\"/\" sig=0 arch=c000003e syscall=126 code=0x7ffc0000\n\
         changed /etc/\nadded /app/__pycache__\nadded /app/__pycache__/a.pyc\n\
         added /data/own\nchanged /var/spool/app/\nchanged /opt/app/settings\n\
         added /home/x/ syscall=1 type=1326 sandbox_harden_evidence sandbox-guard: refused lookup a.test\n",
    );
    let paths = ["/data", "/home/x", "/opt/app", "/var/spool/app"];
    assert_eq!(blocked(&scratch), paths.map(|path| format!("web/path:{path}")));
}

#[test]
fn a_path_from_the_workloads_own_log_is_assumed_and_never_the_root() {
    let scratch = in_production("refused /srv/out/a.csv\nrefused /pid\nrefused /srv/../x\n");
    assert_eq!(blocked(&scratch), ["web/path:/srv/out"]);
    replay(&scratch).exits(1).says("could not write /pid");
    distill(&scratch).exits(0);
    let items = scratch.items("security/web.yaml");
    assert!(items["path:/srv/out"]["basis"] == "assumed" && !items.contains_key("path:/"));
}

#[test]
fn a_rejected_write_reopens_nothing_when_it_is_collected_again() {
    let scratch = in_production("added /srv/out/a\n");
    distill(&scratch).exits(0);
    scratch.verdict("security/web.yaml", "path:/srv/out", "reject", "reviewer-a").exits(0);
    approve(&scratch);
    collected(&scratch, "web", "added /srv/out/b\n");
    distill(&scratch).exits(0).says("kept web.evidence.yaml");
    ends_with(replay(&scratch).exits(1), "sandbox-harden review security");
}

#[test]
fn a_grant_that_production_uses_is_not_pruned() {
    let scratch = in_production("added /var/lib/app/state\n");
    record(&scratch, "web", DIGEST, &[], &[]);
    let is_marked = || scratch.read("security/web.evidence.yaml").contains("earlier");
    assert!(is_marked());
    distill(&scratch).exits(0).says("kept web.evidence.yaml");
    assert!(!is_marked());
}

#[test]
fn nothing_is_called_clear_that_nobody_saw() {
    let scratch = in_production("silent seccomp no log\nwatched egress\nunseen /dev/shm\n");
    replay(&scratch).exits(0).says(
        "web: The profile blocks nothing on egress. This evidence leaves seccomp, capabilities, \
         filesystem and writes in /dev/shm unjudged.",
    );
    // One replica's log does not speak for another's.
    collected(&scratch, "web", "watched seccomp\nreplica two\nunread seccomp it is not root\n");
    let run =
        replay(&scratch).exits(1).says("web: seccomp is not seen in full, since it is not root");
    assert!(!run.stderr.contains("web: The profile blocks nothing"));
    ends_with(run, "sh r/collect seen");

    scratch.write("seen/web.collected", "sandbox-harden collected 1\nabsent\nend\n");
    replay(&scratch).exits(1).says("web: This evidence holds no record of the workload");
    distill(&scratch).exits(0).says("skipped web");
    std::fs::remove_file(scratch.path("seen/web.collected")).unwrap();
    replay(&scratch).exits(1).says("web: This evidence holds no record of the workload");
    scratch.run(&["replay", "security/db.yaml", "seen"]).exits(0);
}

#[test]
fn dropped_records_take_more_than_collecting_again() {
    let scratch = in_production("unread seccomp in any words\ndropped\n");
    ends_with(
        replay(&scratch).exits(1),
        "start auditd on the host, restart the workloads and use them, then run `sh r/collect seen`",
    );
}

#[test]
fn files_that_a_new_volume_would_lack_are_noted() {
    let scratch = in_production("");
    for (fact, is_noted) in [
        ("added /var/lib/app/a b/month.csv", true),
        ("changed /var/lib/app/state", true),
        ("added /var/lib/app", false),
        ("mount /var/lib/app\nwrote /var/lib/app/state", false),
        ("mount /var/lib/app/config\nadded /var/lib/app/config", false),
    ] {
        collected(&scratch, "web", &format!("{WATCHED}{fact}\n"));
        let run = scratch.run(&["replay", "security/web.yaml", "seen"]);
        assert_eq!(run.stderr.contains("[data-left-behind]"), is_noted, "{fact}: {run:?}");
    }
}

#[test]
fn a_log_speaks_only_for_its_own_axis_and_only_if_it_holds_the_workload() {
    let scratch = recorded_stack();
    let replay = |log: &str| scratch.run_with_input(&["replay", "security/web.yaml", "-"], log);
    let record = |comm: &str, call: u32| {
        format!(
            "type=SECCOMP msg=audit(1700000000.1:7): uid=0 pid=7 comm=\"{comm}\" exe=\"/app/run\" \
             sig=0 arch=c000003e syscall={call} compat=0 ip=0x7f00 code=0x7ffc0000\n"
        )
    };
    let run = replay(&record("runc:[2:INIT]", 0)).exits(1).says("no record of the workload");
    assert!(!run.stderr.contains("blocks nothing"));
    replay(&record("run", 0)).exits(0).says("blocks nothing on seccomp. ");
    replay("sandbox-guard: ready\n").exits(0).says("blocks nothing on egress. ");
    // The profile allows `clone` only with some flags, and a record has none.
    let stated = ["amend", "security/web.yaml", "add", "syscall:clone", "--reason", "r"];
    scratch.run(&[&stated[..], &["--reviewer", "reviewer-a"]].concat()).exits(0);
    replay(&record("run", 56)).exits(1).says("only a trace shows");
}

#[test]
fn the_call_of_a_process_that_has_ended_is_shown_and_never_granted() {
    let scratch = in_production(&format!("{WATCHED}stray {PTRACE}\n"));
    assert_eq!(blocked(&scratch), [""; 0]);
    ends_with(
        replay(&scratch).exits(1).says("the call ptrace by /bin/tar"),
        "sandbox-harden amend security/web.yaml add syscall:ptrace --reviewer NAME --reason TEXT",
    );
    distill(&scratch).exits(0).says("kept web.evidence.yaml");
}

#[test]
fn it_settles_no_axis_and_drops_no_recording() {
    let scratch = stack();
    let request = scratch.read("security/web.yaml");
    collected(&scratch, "web", &format!("{WATCHED}added /srv/out/a\n"));
    distill(&scratch).exits(0).says("wrote web.evidence.yaml");
    assert_eq!(scratch.read("security/web.yaml"), request);
    let stopped = scratch.run(&["derive", "security/web.yaml", "--workload", DIGEST]).exits(1);
    stopped.says("seccomp would be a guess").says("filesystem would be a guess");

    record(&scratch, "web", DIGEST, &[WRITE_STATE], &[]);
    scratch
        .run(&["distill", "security", "--recordings", "seen", "--fresh"])
        .exits(2)
        .says("--fresh");
    let items = scratch.items("security/web.yaml");
    assert!(items.contains_key("path:/srv/out") && items.contains_key("path:/var/lib/app"));
}

#[test]
fn a_damaged_file_is_named_with_its_line() {
    let scratch = in_production("watched everything\n");
    replay(&scratch).exits(2).says("web.collected:4").says("db: The profile blocks nothing");
    scratch.write("seen/web.collected", "sandbox-harden collected 1\nreplica one\n");
    distill(&scratch).exits(2).says("cut short");
}

#[test]
fn blank_lines_change_nothing() {
    let scratch = in_production("added /srv/reports/may\n \n");
    scratch.write("seen/web.collected", scratch.read("seen/web.collected") + "\n\n");
    assert_eq!(blocked(&scratch), ["web/path:/srv/reports"]);
}
