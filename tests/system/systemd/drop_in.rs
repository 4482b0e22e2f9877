//! Recorded units under their drop-ins, on systemd 252 and 257.

use super::{Bench, host};
use crate::lab::Vm;

const SYSTEMD: [&str; 2] = ["--format", "systemd"];

fn stock_units_live(vm: &'static Vm) -> Bench {
    let bench = Bench::new(vm, "systemd-stock");
    bench.run("stock.sh", "record_both");
    let approved = ["nginx", "redis-server"].map(|unit| {
        let approved = bench.approve(unit, &format!("{unit}.service"));
        bench.export(&approved, &SYSTEMD, &format!("{unit}-export/zz-hardening.conf"));
        (unit, approved)
    });
    bench.run("stock.sh", "check_nginx nginx-export\ncheck_redis redis-server-export");
    for (unit, approved) in approved {
        bench.run("stock.sh", &format!("show_loosened {unit}"));
        let gate = |name: &str| {
            let shown = bench.path(&format!("{unit}.{name}"));
            approved.run(&["check", "app.yaml", "--deployed", shown.to_str().unwrap()])
        };
        gate("deployed").exits(0);
        let loosened = gate("loosened").exits(1);
        loosened.prints("LD_PRELOAD").prints("BindReadOnlyPaths").prints("SupplementaryGroups");
    }
    bench
}

fn a_listening_service_reaches_only_what_is_approved(vm: &'static Vm) {
    let bench = Bench::new(vm, "systemd-probe");
    bench.run("probe.sh", "record_probe");
    let approved = bench.approve("", "probe.service");
    bench.export(&approved, &SYSTEMD, "enforce/zz-hardening.conf");
    bench.export(&approved, &["--format", "systemd", "--mode", "audit"], "audit/zz-hardening.conf");
    let recorder = bench.path("recorder");
    approved.run(&["recorder", "app.yaml", "--output", recorder.to_str().unwrap()]).exits(0);
    bench.run(
        "probe.sh",
        "check_unconfined\ncheck_life enforce\ncheck_egress\ncheck_fails_closed enforce\ncheck_audit audit",
    );

    let replay =
        |evidence| approved.run(&["replay", "app.yaml", bench.path(evidence).to_str().unwrap()]);
    for evidence in ["audit.log", "seen"] {
        replay(evidence)
            .exits(1)
            .prints("192.0.2.21:8000/tcp")
            .prints("[2001:db8:5::21]:8001/udp")
            .prints("memfd_create");
    }
    let seen = replay("seen").prints("path:/var/spool/probe:");
    assert_eq!(seen.stdout.matches("path:").count(), 1, "{seen:?}");
    replay("clean").exits(0).says("blocks nothing on seccomp and egress.");
}

#[test]
fn nginx_and_redis_live_on_systemd_257_and_under_apparmor() {
    let bench = stock_units_live(Vm::debian_13());
    host::stock_units_live_under_apparmor(&bench);
}

#[test]
fn egress_is_held_on_systemd_257() {
    a_listening_service_reaches_only_what_is_approved(Vm::debian_13());
}

#[test]
fn a_template_in_its_own_namespace_is_held_even_after_its_exit() {
    let bench = Bench::new(Vm::debian_13(), "systemd-template");
    bench.run("shapes.sh", "record_template");
    let needs = "needs: {hosts: [{name: 'shapes.test:8000', reason: r}]}";
    let approved = bench.approve("", &format!("shapes@.service\n{needs}"));
    // The name is in /etc/hosts, so the recording shows only its address. The rules must follow the name.
    approved.verdict("app.yaml", "host:198.51.100.20:8000/tcp", "reject", "reviewer-a").exits(0);
    approved.approve("app.yaml");
    bench.export(&approved, &SYSTEMD, "template/zz-hardening.conf");
    bench.run("shapes.sh", "check_template\ncheck_resolved");
}

#[test]
fn a_users_manager_loads_the_drop_in() {
    let bench = Bench::new(Vm::debian_13(), "systemd-user");
    bench.run("shapes.sh", "record_users_unit");
    let approved = bench.approve("", "systemd/user/shapes.service\nmargin: none");
    bench.export(&approved, &SYSTEMD, "user/zz-hardening.conf");
    bench.run("shapes.sh", "check_users_unit");
}

/// The same again on the older systemd, which takes a guest of its own.
mod soak {
    use super::*;

    #[test]
    fn nginx_and_redis_live_on_systemd_252() {
        stock_units_live(Vm::debian_12());
    }

    #[test]
    fn egress_is_held_on_systemd_252() {
        a_listening_service_reaches_only_what_is_approved(Vm::debian_12());
    }
}
