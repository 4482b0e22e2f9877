//! `check --policy`.

use super::*;

#[test]
fn each_key_fails_what_it_forbids_and_nothing_else() {
    let scratch =
        service("baseline: docker defaults\nneeds: {capabilities: [{name: KILL, reason: x}]}");
    scratch.all_accept(&["reviewer-a"]);
    for (policy, broken) in [
        ("{}", ""),
        ("# nothing yet", ""),
        ("approvals: 1\nmax_risk: medium\nmax_age: 2d\nenforced: [seccomp]", ""),
        (
            "never: [capability:CAP_SYS_ADMIN, 'path:/etc*', 'host:*.example.com', 'host:192.0.2.7:25', path:/]",
            "",
        ),
        ("approvals: 2", "policy"),
        ("max_risk: low", "risk-too-high"),
        ("enforced: [egress]", ""),
        ("never: [capability:kill]", "policy"),
        ("never: ['capability:K*']", "policy"),
        ("never: [syscall:connect]", "policy"),
        ("never: ['path:/var/*']", "policy"),
        ("never: ['path:/var/lib/app/keys*']", "policy"),
        ("never: [host:192.0.2.0/24]", "policy"),
        ("never: ['host:*:443']", "policy"),
        ("never: ['host:192.0.2.*:443']", "policy"),
        ("never: ['host:*:25', 'host:*:443/udp', 'path:*/.ssh']", ""),
        ("never: ['path:*/app/state']", "policy"),
        ("never: ['path:/v*/lib']", "policy"),
    ] {
        assert_eq!(
            scratch.write("ci/policy.yaml", policy).broken_rules("--policy ci/policy.yaml"),
            broken,
            "{policy}"
        );
    }
    assert_eq!(
        scratch
            .write("policy.yaml", "max_age: 365d")
            .broken_rules("--policy policy.yaml --today 2999-01-01"),
        "expired"
    );
    assert_eq!(
        scratch
            .write("policy.yaml", "max_risk: low")
            .broken_rules("--policy policy.yaml --max-risk high"),
        "risk-too-high"
    );
    let open = service("target: oci");
    open.all_accept(&["reviewer-a"]).write("policy.yaml", "enforced: [egress]");
    assert_eq!(open.broken_rules("--policy policy.yaml"), "policy");
}

#[test]
fn a_slip_in_the_policy_is_an_error_and_switches_nothing_off() {
    let scratch = service("");
    for (policy, said) in [
        ("approvals: 1\naprovals: 2", "policy.yaml:2: unknown key `aprovals`"),
        ("never: [CAP_SYS_ADMIN]", "policy.yaml:1"),
        ("never: ['capability:SYS_ADMN*']", "matches no capability"),
        ("max_age: soon", "policy.yaml:1"),
        ("max_risk:", "policy.yaml:1"),
        ("enforced: [network]", "policy.yaml:1"),
        ("signers:", "policy.yaml"),
        ("signers: absent", "absent: cannot read it"),
        ("signers: policy.yaml", "policy.yaml:1: this line is not an allowed signer"),
    ] {
        scratch
            .write("policy.yaml", policy)
            .on_request("check", "--policy policy.yaml")
            .exits(2)
            .says(said)
            .says("remedy");
    }
}

#[test]
fn a_key_without_its_value_or_with_a_negative_one_is_refused() {
    let scratch = service("");
    for (policy, said) in [
        ("never:", "`never` has no value"),
        ("enforced:", "`enforced` has no value"),
        ("approvals: -1", "a whole number"),
    ] {
        scratch
            .write("policy.yaml", policy)
            .on_request("check", "--policy policy.yaml")
            .exits(2)
            .says(said);
    }
}
