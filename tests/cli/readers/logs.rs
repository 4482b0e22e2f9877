//! The kernel's log and the egress guard's: SECCOMP, AppArmor and refused traffic.

use super::{NO_HOSTS_OR_PATHS, TRACE, allowed, granted, rationale, request};
use crate::support::Scratch;

fn interpreted(arch: &str, calls: &str) -> String {
    let record = |call| {
        format!(
            "type=SECCOMP msg=audit(01/01/26 00:00:00.000:1) : uid=root pid=10 comm=app exe=/usr/bin/app \
            sig=SIG0 arch={arch} syscall={call} compat=0 ip=0x7f00 code=log\n"
        )
    };
    format!("brk mmap openat read set_tid_address {calls}").split(' ').map(record).collect()
}

#[test]
fn ausearch_s_own_names_for_calls_are_read() {
    let scratch = Scratch::new();
    for arch in ["x86_64", "aarch64"] {
        scratch.write("log", interpreted(arch, "pread pwrite newfstat"));
        request(&scratch, "log", &format!("margin: none\n{NO_HOSTS_OR_PATHS}"));
        assert!(allowed(&scratch, "pread64") && allowed(&scratch, "pwrite64"));
        assert!(!rationale(&scratch).contains("could not be read"));
    }
}

fn apparmor(profile: &str, records: &str) -> String {
    let line = |record: &str| {
        let (operation, rest) = record.split_once(' ').unwrap();
        format!(
            "[ 5.3] audit: type=1400 audit(1.0:1): apparmor=\"ALLOWED\" operation=\"{operation}\" \
            profile=\"{profile}\" pid=7 comm=\"app\" {rest}\n"
        )
    };
    records.lines().map(line).collect()
}

const RECORDS: &str = r#"capable capability=0  capname="chown"
open name="/etc/app.conf" requested_mask="r" fsuid=0 ouid=0
mkdir name="/var/cache/app/07/" requested_mask="c" fsuid=0 ouid=0
mknod name="/var/cache/app/07/page" requested_mask="c" fsuid=0 ouid=0
open name=2F7372762F6D792066696C65732F61 requested_mask="wc" fsuid=0 ouid=0
rename_src name="/data/new/a" requested_mask="wrd" fsuid=0 ouid=0
rename_dest name="/data/done/a" requested_mask="wc" fsuid=0 ouid=0
connect name="/run/db/socket" requested_mask="wr" fsuid=0 ouid=0
sendmsg laddr=10.0.0.2 lport=46314 faddr=192.0.2.7 fport=443 family="inet" sock_type="stream" protocol=6
sendmsg laddr=10.0.0.2 lport=80 faddr=192.0.2.9 fport=51000 family="inet" sock_type="stream" protocol=6"#;

#[test]
fn apparmor_s_records_add_needs_and_settle_nothing() {
    let scratch = Scratch::new();
    scratch.write("t", TRACE).write("log", apparmor("app//null-/usr/bin/tool", RECORDS));
    request(&scratch, "t, log", "");
    assert_eq!(granted(&scratch, "capability"), ["CAP_CHOWN"]);
    assert_eq!(granted(&scratch, "path"), ["/data", "/srv/my files", "/tmp?", "/var/cache/app"]);
    assert_eq!(granted(&scratch, "host"), ["192.0.2.7:443/tcp"]);
    request(&scratch, "log", "");
    scratch.run(&["derive", "app.yaml"]).exits(1).says("where it writes");
}

#[test]
fn another_program_s_apparmor_records_are_never_taken_for_the_workload_s() {
    let (scratch, cups) =
        (Scratch::new(), apparmor("cupsd", r#"capable capability=5  capname="kill""#));
    scratch.write("t", TRACE).write("log", apparmor("app", RECORDS) + &cups);
    request(&scratch, "t, log", "");
    scratch.run(&["derive", "app.yaml"]).exits(2).says("one of: app, cupsd");
    request(&scratch, "t, log", "audit: {profile: app}");
    assert_eq!(granted(&scratch, "capability"), ["CAP_CHOWN"]);

    scratch.write("log", cups + &interpreted("x86_64", "close"));
    request(&scratch, "t, log", "");
    assert!(!granted(&scratch, "capability").contains(&"CAP_KILL".to_string()));
    assert!(rationale(&scratch).contains("The AppArmor records in log are left out"));
}

#[test]
fn replay_names_the_traffic_that_the_egress_rules_refused() {
    let scratch = Scratch::new();
    scratch.write("t", TRACE);
    request(&scratch, "t", "");
    let replay = |log: &str| {
        let found = scratch
            .write("log", log)
            .run(&["replay", "app.yaml", "log", "--format", "json"])
            .json();
        found
            .as_array()
            .unwrap()
            .iter()
            .map(|one| one["id"].as_str().unwrap().to_string())
            .collect::<Vec<_>>()
    };
    assert!(replay("sandbox-guard: ready\n").is_empty());
    let guard = "guard-1  | sandbox-guard: refused tcp 198.51.100.21 9000
guard-1  | sandbox-guard: refused lookup other.test
guard-1  | sandbox-guard: refused lookup 7.2.0.192.in-addr.arpa
guard-1  | sandbox-guard: resolved api.test 2001:db8::21
guard-1  | sandbox-guard: logged udp 2001:db8::21 8125\n";
    assert_eq!(
        replay(guard),
        ["host:api.test:8125/udp", "host:198.51.100.21:9000/tcp", "lookup:other.test"]
    );
    let kernel = "Jan  5 10:00:00 host kernel: sandbox-harden egress app: IN= OUT=eth0 SRC=192.0.2.1 \
        DST=192.0.2.21 LEN=60 TTL=64 ID=1 DF PROTO=TCP SPT=40000 DPT=8000 WINDOW=64240 SYN URGP=0
[  9.1] sandbox-harden lookup app: IN= OUT=eth0 SRC=192.0.2.1 DST=192.0.2.53 PROTO=UDP SPT=40001 DPT=53
[  9.2] [UFW BLOCK] IN= OUT=eth0 SRC=192.0.2.1 DST=192.0.2.99 PROTO=TCP SPT=40002 DPT=25\n";
    assert_eq!(replay(kernel), ["host:192.0.2.21:8000/tcp"]);

    scratch.write("log", guard);
    request(&scratch, "t, log", "");
    assert!(granted(&scratch, "lookup").contains(&"other.test".to_string()));
}

#[test]
fn a_link_is_a_write_whatever_its_mask_and_so_is_an_open_with_numbered_flags() {
    let link = r#"link name="/srv/app/new" requested_mask="k" fsuid=0 target="/srv/app/old""#;
    let open = r#"{"comm":"app","err":0,"flags":577,"fname":"/srv/app/db","mntns_id":1}"#;
    for evidence in [apparmor("app", link), format!("{open}\n")] {
        let scratch = Scratch::new();
        scratch.write("log", evidence).write("app.strace", TRACE);
        request(&scratch, "app.strace, log", "");
        assert_eq!(granted(&scratch, "path"), ["/srv/app"]);
    }
}
