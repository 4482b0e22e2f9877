//! Grants that the newest recording lacks.

use super::{COMPOSE, record, stack};
use crate::requests::{CONNECT, WRITE_STATE, trace, traced};
use crate::support::{DIGEST, Run, Scratch};

const WEB: &str = "security/web.yaml";
const HOST: &str = "host:192.0.2.7:443/tcp";
const PID_FILE: &str = "creat(\"/run/app.pid\", 0644) = 5";
const NEW_VOLUME: &str = "drwxr-xr-x 0/0 var/lib/app/";

fn unseen(scratch: &Scratch, request: &str) -> Vec<String> {
    let items = scratch.items(request).into_iter();
    items.filter(|(_, item)| item["unseen"] == true).map(|(id, _)| id).collect()
}

fn approved() -> Scratch {
    let scratch = stack();
    record(&scratch, "db", DIGEST, &[], &[]);
    record(&scratch, "web", DIGEST, &[&CONNECT[..], &[WRITE_STATE, PID_FILE]].concat(), &[]);
    super::shipping::approve(&scratch);
    scratch
}

#[test]
fn they_are_marked_without_reopening_anything_until_a_recording_shows_them_again() {
    let scratch = approved();
    scratch.run(&["export", "security", "--output", "hardened"]).exits(0);
    assert_eq!(unseen(&scratch, WEB), [""; 0]);
    record(&scratch, "web", DIGEST, &[PID_FILE], &[]).says("only in earlier recordings: host:");
    assert_eq!(unseen(&scratch, WEB), [HOST, "path:/var/lib/app"]);
    scratch.run(&["items", WEB]).prints("NOT IN THE NEWEST RECORDING");
    scratch.run(&["check", "security", "--exported", "hardened"]).exits(0);
    record(&scratch, "web", DIGEST, &[WRITE_STATE, PID_FILE], &[]);
    assert_eq!(unseen(&scratch, WEB), [HOST]);
}

fn prune(scratch: &Scratch) -> Run {
    scratch.run(&["prune", "security", "--reviewer", "reviewer-a"]).exits(0)
}

/// Records `web` with listings, as the recorder does. `volumes` has the mode, owner and path of each file.
fn record_on(scratch: &Scratch, declared: &str, volumes: &[&str], calls: &[&str]) -> Run {
    let listing = |files: &[&str]| {
        let line = |file: &&str| {
            let (inode, path) = file.rsplit_once(' ').unwrap();
            format!("{inode} 0 2026-01-01 00:00 {path}\n")
        };
        String::from_iter(files.iter().map(line))
    };
    let users = "users: {start: {user: 0, group: 0}}";
    scratch
        .write(
            "raw/web/facts.yaml",
            format!("workload: {DIGEST}\ncwd: /\nvolumes: [{declared}]\n{users}"),
        )
        .write("raw/web/files.txt", listing(&["drwxr-xr-x 0/0 run/", NEW_VOLUME]))
        .write("raw/web/volumes.txt", listing(volumes))
        .write("raw/web/start.strace", trace(calls));
    scratch.run(&["distill", "security", "--recordings", "raw"]).exits(0)
}

#[test]
fn one_command_drops_them_and_leaves_a_volume_alone() {
    let scratch = approved();
    record_on(&scratch, "", &[], &[]).says("`sandbox-harden prune security` drops them");
    prune(&scratch)
        .prints("dropped web/path:/run")
        .says("kept web/path:/var/lib/app")
        .says("Rejected 2 grants");
    let items = scratch.items(WEB);
    let statuses = [HOST, "path:/run"].map(|id| items[id]["status"].clone());
    assert_eq!(statuses, ["rejected", "rejected"]);
    assert_ne!(items["path:/var/lib/app"]["status"], "rejected");
    prune(&scratch).says("Nothing was dropped");
    record_on(&scratch, "", &[], &CONNECT).says(&format!("pruned, and needed again: {HOST}"));
}

#[test]
fn what_a_first_start_may_need_goes_only_after_a_recording_on_new_volumes() {
    let set_up = ["chown(\"/var/lib/app\", 100, 100) = 0", WRITE_STATE, PID_FILE];
    let mounted = COMPOSE.replace("  db:", "    volumes: [state:/var/lib/app]\n  db:")
        + "volumes: {state: {}}\n";
    for (compose, declared) in [(COMPOSE, "/var/lib/app"), (&mounted, "")] {
        let scratch = stack();
        scratch.write("compose.yaml", compose);
        record(&scratch, "db", DIGEST, &[], &[]);
        record_on(&scratch, declared, &[NEW_VOLUME], &[&set_up[..], &CONNECT].concat());
        scratch.approve(WEB);
        let with_data = [NEW_VOLUME, "-rw-r--r-- 0/0 var/lib/app/state"];
        let (given_away, unlisted) = (["drwxr-xr-x 100/100 var/lib/app/"], []);
        for used in [&with_data[..], &given_away, &unlisted] {
            let stop = record_on(&scratch, declared, used, &[WRITE_STATE])
                .says("a first start may need it");
            assert!(!stop.stderr.contains("prune"), "{}", stop.stderr);
            prune(&scratch)
                .says("kept web/capability:CAP_CHOWN: a first start may need it")
                .says(&format!("kept web/{HOST}"))
                .says("Nothing was dropped");
            // This must not vouch for the next recording.
            record_on(&scratch, declared, &[NEW_VOLUME], &set_up).says("drops them");
        }
        prune(&scratch).prints(&format!("dropped web/{HOST}")).says("Rejected 1 grant");
    }
}

#[test]
fn a_run_that_died_on_new_volumes_does_not_vouch_for_an_earlier_one() {
    let scratch = approved();
    record_on(&scratch, "/var/lib/app", &[], &[WRITE_STATE]);
    let dies = ["exit_group(1) = ?", "+++ exited with 1 +++"];
    record_on(&scratch, "/var/lib/app", &[NEW_VOLUME], &dies).says("a run died");
    prune(&scratch).says("Nothing was dropped");
}

#[test]
fn a_stated_need_is_never_marked() {
    let scratch = approved();
    scratch
        .run(&["amend", WEB, "add", HOST, "--reviewer", "reviewer-a", "--reason", "nightly"])
        .exits(0);
    record(&scratch, "web", DIGEST, &[WRITE_STATE, PID_FILE], &[]);
    assert_eq!(unseen(&scratch, WEB), [""; 0]);
}

#[test]
fn nor_is_the_call_of_a_stated_capability() {
    let scratch = stack();
    record(&scratch, "web", DIGEST, &["chroot(\"/jail\") = 0"], &[]);
    record(&scratch, "web", DIGEST, &[], &[]);
    assert_eq!(unseen(&scratch, WEB), ["capability:CAP_SYS_CHROOT", "syscall:chroot"]);
    let add = ["add", "capability:CAP_SYS_CHROOT", "--reviewer", "reviewer-a", "--reason", "jail"];
    scratch.run(&[&["amend", WEB], &add[..]].concat()).exits(0);
    assert_eq!(unseen(&scratch, WEB), [""; 0]);
}

#[test]
fn a_run_that_died_marks_nothing() {
    let scratch = stack();
    record(&scratch, "db", DIGEST, &CONNECT, &[]);
    let dead = trace(&[]).replace("exit_group(0)", "exit_group(1)").replace("with 0", "with 1");
    scratch
        .write("next/db/start.strace", dead)
        .write("next/db/facts.yaml", scratch.read("raw/db/facts.yaml"));
    scratch.run(&["distill", "security", "--recordings", "next"]).exits(0).says("a run died");
    assert_eq!(unseen(&scratch, "security/db.yaml"), [""; 0]);
}

#[test]
fn what_production_uses_is_never_marked() {
    let scratch = approved();
    scratch.write("seen/web.collected", "sandbox-harden collected 1\nscript r/collect\nreplica web-1\nwatched filesystem\nadded /run/app.pid\nend\n");
    scratch.run(&["distill", "security", "--recordings", "seen"]).exits(0).says("kept web.");
    scratch.run(&["check", "security"]).exits(0);
    record(&scratch, "web", DIGEST, &[WRITE_STATE], &[]);
    assert_eq!(unseen(&scratch, WEB), [HOST]);
}

#[test]
fn only_a_whole_run_of_the_main_program_is_a_newest_recording() {
    let scratch = traced("", &CONNECT);
    scratch.run(&["distill", "app.yaml", "--output", "app.evidence.yaml"]).exits(0);
    scratch.edit("app.yaml", "app.strace", "app.evidence.yaml");
    for (program, marked) in [("/usr/bin/backup", &[][..]), ("/app/run", &[HOST][..])] {
        scratch.write("new.strace", trace(&[]).replace("/app/run", program));
        let add =
            ["distill", "app.yaml", "--from", "new.strace", "--add", "-o", "app.evidence.yaml"];
        scratch.run(&add).exits(0);
        assert_eq!(unseen(&scratch, "app.yaml"), marked, "{program}");
    }
}

#[test]
fn a_recording_ends_with_what_it_saw_and_what_is_still_unseen() {
    record(&stack(), "web", DIGEST, &[&CONNECT[..], &[WRITE_STATE]].concat(), &[])
        .says("seen: start, work and stop, with 1 program, 0 clients, 1 destination and 1 written folder")
        .says("not seen: second start");
}

#[test]
fn it_says_so_when_a_worker_may_only_have_idled() {
    let stopped = "--- SIGTERM {si_signo=SIGTERM, si_code=SI_USER, si_pid=0, si_uid=0} ---";
    record(&stack(), "web", DIGEST, &[stopped], &[]).says("no sign of work: it serves no clients");
}
