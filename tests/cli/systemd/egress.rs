//! Egress rules on a unit's cgroup.

use serde_json::json;

use super::{Case, write};
use crate::requests::REQUEST;

const LISTEN: [&str; 3] = [
    "socket(AF_INET, SOCK_STREAM, IPPROTO_TCP) = 4",
    "bind(4, {sa_family=AF_INET, sin_port=htons(8080), sin_addr=inet_addr(\"0.0.0.0\")}, 16) = 0",
    "listen(4, 5) = 0",
];

fn needing(hosts: &[&str], settings: &str, calls: &[&str]) -> Case {
    let hosts: Vec<_> = hosts.iter().map(|host| json!({"name": host, "reason": "r"})).collect();
    Case::with_keys(&format!("needs: {}", json!({"hosts": hosts})), settings, calls)
}

#[test]
fn a_listening_unit_reads_back_as_the_approved_hosts() {
    let hosts = ["api.test:443/tcp", "192.0.2.0/24:80-90/tcp", "[2001:db8::1]:123/udp"];
    let case = needing(&hosts, "", &LISTEN);
    let read = case.read_back();
    assert_eq!(json!([read["egress"]["destinations"], read["exposures"]]), json!([hosts, []]));
    assert!(case.values("IPAddressDeny").is_empty());
    assert_eq!(case.level("egress"), "partial");

    let by_address = needing(&hosts[1..], "", &LISTEN);
    assert_eq!(by_address.level("egress"), "full");
    assert!(!by_address.0.items(REQUEST).contains_key("gap:egress"));
    assert_eq!(needing(&[], "", &LISTEN).read_back()["egress"]["mode"], "none");
}

#[test]
fn a_job_is_held_by_address_lists_too() {
    let case = needing(&["192.0.2.9:443"], "", &[]);
    assert_eq!(case.values("IPAddressAllow"), ["", "localhost", "192.0.2.9/32"]);
    assert_eq!(case.read_back()["egress"]["destinations"], json!(["192.0.2.9:443/tcp"]));
}

#[test]
fn a_later_reset_reads_back_as_open() {
    let case = needing(&["192.0.2.9:443"], "", &LISTEN);
    let undone = case.drop_in().stdout + "ExecCondition=\n";
    assert_eq!(case.read_with(&undone)["egress"]["mode"], "open");
}

#[test]
fn what_the_rules_cannot_hold_is_a_gap() {
    let raw = "socket(AF_PACKET, SOCK_RAW, 768) = 7";
    for (host, settings, call, says) in [
        ("*.api.test:443", "", LISTEN[0], "lets through *:443/tcp"),
        ("192.0.2.53:53", "", LISTEN[0], "Any name can be looked up"),
        ("192.0.2.9:443", "", raw, "CAP_NET_RAW"),
        ("192.0.2.9:443", "KillMode=process", LISTEN[0], "live on"),
        ("192.0.2.9:443", "Delegate=yes", LISTEN[0], "leave the cgroup"),
        ("192.0.2.9:443", "RootDirectory=/srv/jail", LISTEN[0], "no rules are loaded"),
        ("192.0.2.9:443", "EnvironmentFile=-/srv/app/env", &write("/srv/app/x"), "could steer"),
        (
            "192.0.2.9:443",
            "Environment=LD_LIBRARY_PATH=/srv/app/lib",
            &write("/srv/app/x"),
            "could steer",
        ),
    ] {
        let case = needing(&[host], settings, &[&LISTEN[..], &[call]].concat());
        case.drop_in().says(says);
        assert!(case.0.items(REQUEST).contains_key("gap:egress"), "{says}");
    }
}
