//! Recorded units under their drop-ins, on systemd 252 and 257.

use super::{Bench, host};
use crate::lab::Vm;

const SYSTEMD: [&str; 2] = ["--format", "systemd"];

fn stock_units_live_under_both_versions(vm: &'static Vm) -> Bench {
    let bench = Bench::new(vm, "systemd-stock");
    bench.run("stock.sh", "record_both");
    for version in [1, 2] {
        for unit in ["nginx", "redis-server"] {
            let approved = bench.approve(unit, version, &format!("{unit}.service"));
            bench.export(&approved, &SYSTEMD, &format!("{unit}-{version}/zz-hardening.conf"));
        }
        bench.run(
            "stock.sh",
            &format!("check_nginx nginx-{version}\ncheck_redis redis-server-{version}"),
        );
    }
    bench
}

fn a_listening_service_reaches_only_what_is_approved(vm: &'static Vm) {
    let bench = Bench::new(vm, "systemd-probe");
    bench.run("probe.sh", "record_probe");
    let [first, second] = [1, 2].map(|version| bench.approve("", version, "probe.service"));
    bench.export(&first, &SYSTEMD, "first/zz-hardening.conf");
    bench.export(&second, &SYSTEMD, "second/zz-hardening.conf");
    bench.export(&second, &["--format", "systemd", "--mode", "audit"], "audit/zz-hardening.conf");
    // Version 1 leaves egress open, which also shows that the peers answer.
    bench.run("probe.sh", "check_life first\nanswers yes \"${UNAPPROVED[@]}\"");
    bench.run(
        "probe.sh",
        "check_life second\ncheck_egress\ncheck_fails_closed second\ncheck_audit audit",
    );

    let log = bench.path("audit.log");
    let replayed = second.run(&["replay", "app.yaml", log.to_str().unwrap()]).exits(1);
    replayed
        .prints("192.0.2.21:8000/tcp")
        .prints("[2001:db8:5::21]:8001/udp")
        .prints("getpriority");
}

#[test]
fn nginx_and_redis_live_on_systemd_257_and_under_apparmor() {
    let bench = stock_units_live_under_both_versions(Vm::debian_13());
    host::stock_units_live_under_apparmor(&bench);
}

#[test]
fn nginx_and_redis_live_on_systemd_252() {
    stock_units_live_under_both_versions(Vm::debian_12());
}

#[test]
fn egress_is_held_on_systemd_257() {
    a_listening_service_reaches_only_what_is_approved(Vm::debian_13());
}

#[test]
fn egress_is_held_on_systemd_252() {
    a_listening_service_reaches_only_what_is_approved(Vm::debian_12());
}
