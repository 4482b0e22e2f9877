//! The script `recorder/collect`, with a stand-in for the engine.
#![cfg(unix)]

use std::os::unix::fs::PermissionsExt;

use super::files_in;
use crate::support::{Run, Scratch};

/// It knows `web` and a neighbour, and notes each command that it gets.
const ENGINE: &str = r#"echo "$1 ${2-}" >> asked
case "$1 ${2-}" in
'ps '*) echo 1a 2b ;;
'container inspect')
    for one in '1a /web' '2b /other'; do
        echo "container $one true \"2026-01-01T00:00:00Z\" \"0001-01-01T00:00:00Z\" 0 = = false =none = = =private null"
    done
    printf 'mount\t1a\tvolume\ttrue\t/v\t/data\n' ;;
'container diff') cat "diff.$3" ;;
'cp 1a:/srv/spool') tar -cf - recorder ;;
'cp '*) tar -cf - engine ;;
'logs '*) cat log ;;
*) exit 1 ;;
esac
"#;

fn site() -> Scratch {
    let scratch = Scratch::new();
    let request = "workload: {skill_ref: a@1}\nbaseline: docker run --name web app\n";
    scratch.write("web.yaml", request).write("engine", ENGINE).write("log", "");
    scratch.write("diff.1a", "").write("diff.2b", "A /neighbour\n");
    scratch.run(&["recorder", "web.yaml"]).exits(0);
    scratch
}

fn collect(scratch: &Scratch, arguments: &str) -> Run {
    scratch.shell(&format!("sh recorder/collect {arguments}"), &[("DOCKER", "sh engine".into())])
}

fn lines(scratch: &Scratch, file: &str, words: &[&str]) -> Vec<String> {
    let is_wanted = |line: &&str| words.contains(&line.split(' ').next().unwrap());
    scratch.read(file).lines().filter(is_wanted).map(String::from).collect()
}

#[test]
fn a_diff_is_cut_down_to_the_writes_and_loses_its_secrets() {
    let scratch = site();
    let cache: String = (0..20_000).map(|at| format!("A /var/cache/new/{at}\n")).collect();
    let diff = "C /srv\nC /srv/spool\nC /srv/app\nC /srv/app/my settings\nD /srv/app/old\n\
        C /tmp\nA /tmp/sess_canary0123456789abcdef\nC /var\nC /var/cache\nA /var/cache/new\n";
    scratch.write("diff.1a", format!("{diff}{cache}"));
    collect(&scratch, "seen").exits(0).says("next: sandbox-harden replay web.yaml seen");
    let found = lines(&scratch, "seen/web.collected", &["added", "changed", "unseen"]);
    let first = [
        "changed /srv/spool/",
        "changed /srv/app/my settings",
        "changed /srv/app/old",
        "added /tmp/sess_00000000000000000000000000000000",
        "added /var/cache/new",
    ];
    assert_eq!(found[..5], first);
    assert_eq!(found[55..], ["unseen /data", "unseen /dev/shm"]);

    let asked = scratch.read("asked");
    let only_reads = ["ps", "container inspect", "container diff", "cp 1a:", "logs"];
    assert!(asked.lines().all(|line| only_reads.iter().any(|it| line.starts_with(it))), "{asked}");
}

#[test]
fn of_a_log_only_the_refused_paths_are_kept() {
    let scratch = site();
    let log = r#"password=canary /etc/unrelated
OSError: [Errno 30] Read-only file system: '/a/python file'
/app/run.sh: line 3: /a/shell: Read-only file system
Error: EROFS: read-only file system, open '/a/node'
{"token":"canary","error":"open /a/go: read-only file system"}
java.io.FileNotFoundException: /a/java (Read-only file system)
open() "/a/nginx" failed (30: Read-only file system), request: "GET /canary HTTP/1.1"
PHP Warning: open(/a/php, O_RDWR) failed: Read-only file system (30) in /app/index.php
/app/x.rb:3: Read-only file system @ rb_sysopen - /a/ruby (Errno::EROFS)
mkdir: cannot create directory ‘/a/gnu’: Read-only file system
/app/run.sh: line 4: canary.txt: Read-only file system
/app/main.py:3 OSError: [Errno 30] Read-only file system: 'canary.txt'
"#;
    collect(scratch.write("log", log), "seen").exits(0);
    let names = ["python file", "shell", "node", "go", "java", "nginx", "php", "ruby", "gnu"];
    let mut expected = names.map(|name| format!("refused /a/{name}")).to_vec();
    expected.push("refused ".into());
    assert_eq!(lines(&scratch, "seen/web.collected", &["refused"]), expected);
    assert!(!scratch.read("seen/web.collected").contains("canary"));
}

#[test]
fn its_folder_is_private_and_never_a_users_own() {
    let scratch = site();
    scratch.write("mine/notes", "kept").write("ignored/.gitignore", "*\n");
    for taken in ["mine", "mine/notes", "ignored", "."] {
        collect(&scratch, taken).exits(2).says("collect did not make it");
    }
    collect(&scratch, "'a b'").exits(0).says("replay web.yaml 'a b'");
    collect(&scratch, "'a b'").exits(0);
    assert_eq!(scratch.path("a b").metadata().unwrap().permissions().mode() & 0o777, 0o700);
    let files = files_in(&scratch, "a b");
    assert!(files.len() == 2 && files[".gitignore"].ends_with("\n*\n"));
    collect(scratch.write("a b/web.collected", "mine"), "'a b'").exits(2).says("did not write");
    assert_eq!(scratch.read("a b/web.collected"), "mine");
}

#[test]
fn a_container_is_found_by_its_name_and_a_failure_is_recorded() {
    let scratch = site();
    collect(&scratch, "").exits(2).says("needs a folder");
    collect(&scratch, "seen wbe").exits(2).says("name some of: web");
    collect(&scratch, "seen web=none").exits(2).says("there is no container none");
    assert!(!scratch.path("seen").exists());
    std::fs::remove_file(scratch.path("diff.1a")).unwrap();
    collect(&scratch, "seen web=web web=other").exits(0).says("filesystem is not read in full");
    let found = lines(&scratch, "seen/web.collected", &["replica", "added", "unread"]);
    let unread = "unread filesystem the engine did not list its changes";
    assert_eq!(found, ["replica other", "added /neighbour", "replica web", unread]);
}

#[test]
fn a_kernel_record_goes_only_to_the_replica_that_made_it() {
    let scratch = site();
    scratch.write(
        "replicas",
        "a a 100 - :/a.service/ yes no tag-a sandbox-harden-a\nb b 100 - :/b.service/ yes no - -\n\
         c c 100 - :/c.service/ no yes - -\nd d 100 - :/d.service/ yes no - -\n",
    );
    scratch.write(
        "processes",
        "1 0 1 0::/init.scope/\n10 33 100 0::/a.service/\n11 33 300 0::/a.service/sub/\n\
         20 44 100 0::/b.service/\n30 33 100 0::/c.service/\n",
    );
    let record = |time: u32, pid: u32, uid: u32, call: u32| {
        format!(
            "{time} SECCOMP auid=1 uid={uid} pid={pid} comm=\"x\" exe=\"/x\" sig=0 arch=c000003e \
             syscall={call} compat=0 ip=0x1 code=0x7ffc0000\n"
        )
    };
    let log = [
        record(200, 10, 33, 1),
        record(201, 10, 33, 1),
        record(200, 1, 33, 2),
        // An earlier process had this pid.
        record(200, 11, 44, 3),
        record(50, 99, 33, 4),
        "200 sandbox-harden egress tag-a: IN= SRC=192.0.2.1 DST=192.0.2.2 PROTO=TCP SPT=9 DPT=80\n"
            .into(),
        "200 sandbox-harden egress tag-z: IN= SRC=192.0.2.1 DST=192.0.2.3 PROTO=TCP SPT=9 DPT=80\n"
            .into(),
        "200 AVC apparmor=\"DENIED\" profile=\"sandbox-harden-a//null\" name=\"/a\" pid=5\n".into(),
        "200 AVC apparmor=\"DENIED\" profile=\"docker-default\" name=\"/z\" pid=10\n".into(),
    ];
    scratch.write("log", log.concat());
    scratch.shell("WORK=. awk -f recorder/kernel-records.awk log", &[]).exits(0);
    let call = |number| {
        format!("comm=\"\" exe=\"/x\" sig=0 arch=c000003e syscall={number} code=0x7ffc0000")
    };
    let own = format!(
        "call {}\nkernel sandbox-harden egress tag-a: DST=192.0.2.2 PROTO=TCP DPT=80\n\
         kernel apparmor=\"DENIED\" profile=\"sandbox-harden-a//null\" name=\"/a\"\nwatched seccomp\n",
        call(1)
    );
    assert_eq!(scratch.read("a.kernel"), own);
    assert_eq!(scratch.read("b.kernel"), format!("stray {}\nwatched seccomp\n", call(3)));
    assert!(scratch.read("c.kernel").starts_with("silent seccomp"));
    assert!(scratch.read("d.kernel").contains("unread seccomp its processes are not in sight"));

    for (records, sight) in [(9, "watched seccomp"), (10, "unread seccomp the kernel dropped")] {
        scratch.write("log", format!("limit 10 5\n{}", "200 audit: type=1400 x\n".repeat(records)));
        scratch.shell("WORK=. awk -f recorder/kernel-records.awk log", &[]).exits(0);
        assert!(scratch.read("a.kernel").starts_with(sight));
        assert_eq!(scratch.read("a.kernel").ends_with("\ndropped\n"), records == 10);
    }
}

/// A pod in audit mode, whose image has no find, and whose last container was refused a write.
const KUBECTL: &str = r#"printf '%s\n' "$*" >> asked
case $* in
*'get Pod '*) echo 'stg-a a staging ' ;;
*ownerReferences*) echo 'stg-a|/|2026-01-01T00:00:00Z|||||containerd://0f0f0f0f|operator/a-audit-1a.json||1|r/a@sha256:77|' ;;
*'get pods '*) printf '%s\n' 'pod|stg-a' 'volume|v||{}|' 'container|a' 'mount|v||/data' ;;
*' exec '*) echo '"find": executable file not found in $PATH' >&2; exit 1 ;;
*--previous) echo 'open /srv/out/x: read-only file system' ;;
*' logs '*) printf %s "${LOG-}" ;;
esac"#;

#[test]
fn on_kubernetes_it_only_reads_and_says_what_it_could_not_see() {
    let scratch = Scratch::new();
    let pod = "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: a}]}}";
    let record = "type=SECCOMP msg=audit(1800000000.1:9): uid=0 pid=1 comm=\"a\" exe=\"/a\" sig=0 \
        arch=c000003e syscall=161 code=0x7ffc0000\n";
    scratch.write("pod.yaml", pod).write("kubectl", KUBECTL).write("audit.log", record);
    scratch.write("a.yaml", "workload: {skill_ref: a@1}\nbaseline: pod.yaml\n");
    scratch.run(&["recorder", "a.yaml"]).exits(0);
    let script = "KUBECTL='sh kubectl' NAMESPACE=staging sh recorder/collect seen";
    scratch.shell(script, &[]).exits(0).says("a is Pod/stg-a here").says("set KERNEL_LOG");
    assert_eq!(
        lines(&scratch, "seen/a.collected", &["image", "watched", "unseen", "refused", "stray"]),
        ["image sha256:77", "unseen /data", "unseen /dev/shm", "refused /srv/out/x"]
    );
    assert!(scratch.read("seen/a.collected").contains("silent filesystem its image has no find"));

    let is_unread = || scratch.read("seen/a.collected").contains("does not give its log");
    assert!(!is_unread());
    scratch
        .shell(script, &[("LOG", "unable to retrieve container logs for containerd://0f".into())]);
    assert!(is_unread());

    scratch.shell(script, &[("KERNEL_LOG", "audit.log".into())]).exits(0);
    assert!(lines(&scratch, "seen/a.collected", &["stray"])[0].contains("syscall=161"));
    for asked in scratch.read("asked").lines().filter(|asked| !asked.contains("config view")) {
        let verb = asked.strip_prefix("--namespace staging ").unwrap().split(' ').next().unwrap();
        assert!(["get", "logs", "exec"].contains(&verb), "{asked}");
    }
}
