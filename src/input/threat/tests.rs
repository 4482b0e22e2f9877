use proptest::prelude::*;

use super::ThreatContext;

const UNTRUSTED: &str = "handles untrusted input";
const INBOUND: &str = "takes inbound connections";
const NO_INBOUND: &str = "no inbound connections";
const EGRESS: &str = "makes outbound connections";
const NO_EGRESS: &str = "no outbound connections";

#[test]
fn phrases_are_read_with_their_negation() {
    let cases: &[(&str, &[&str])] = &[
        ("processes untrusted user uploads, no inbound network", &[UNTRUSTED, NO_INBOUND]),
        ("serves the public internet", &[UNTRUSTED, INBOUND]),
        ("no inbound or outbound network", &[NO_INBOUND, NO_EGRESS]),
        ("No inbound and outbound traffic.", &[NO_INBOUND, NO_EGRESS]),
        ("neither ingress nor egress", &[NO_INBOUND, NO_EGRESS]),
        ("inbound and outbound traffic is blocked", &[NO_INBOUND, NO_EGRESS]),
        ("no inbound/outbound network", &[NO_INBOUND, NO_EGRESS]),
        ("accepts requests from any host", &[INBOUND]),
        ("air-gapped", &[NO_INBOUND, NO_EGRESS]),
        ("runs untrusted code with no network access", &[UNTRUSTED, NO_INBOUND, NO_EGRESS]),
        ("no listeners, egress or disk writes", &[NO_INBOUND, NO_EGRESS, "no writes"]),
        ("never listens, writes files, or calls out", &[NO_INBOUND, "no writes", NO_EGRESS]),
        ("doesn't need outbound network; needs no privileges", &[NO_EGRESS, "no capabilities"]),
        ("no inbound network but calls the payments API", &[NO_INBOUND, EGRESS]),
        ("no egress, except to the database", &[EGRESS]),
        ("no outbound network other than DNS", &[EGRESS]),
        ("fetches arbitrary URLs", &[EGRESS, "calls hosts that no list can name"]),
        ("stores results on disk", &["writes results or state"]),
    ];
    for (prose, expected) in cases {
        let context = ThreatContext::read(prose);
        assert_eq!(context.understood, *expected, "{prose}");
        assert_eq!(context.not_understood, [""; 0], "{prose}");
    }
}

#[test]
fn a_clause_that_is_only_partly_known_is_kept_and_claims_nothing() {
    for prose in [
        "PCI scope",
        "no untrusted input",
        "not internet-facing",
        "no network policy",
        "no egress filtering",
        "no network on weekends",
        "not offline",
        "makes many system calls",
        "writes to stdout",
    ] {
        let context = ThreatContext::read(prose);
        assert_eq!((context.understood.len(), context.not_understood), (0, vec![prose.into()]));
    }
}

#[test]
fn each_field_quotes_its_clause() {
    let context = ThreatContext::read("Parses untrusted PDFs. No egress");
    assert_eq!(context.untrusted_input.as_deref(), Some("Parses untrusted PDFs"));
    assert_eq!(context.forbids_egress.as_deref(), Some("No egress"));
}

proptest! {
    #![proptest_config(crate::testing::seeded(200))]

    #[test]
    fn a_quoted_clause_comes_from_the_prose(prose in "(no |or |egress|inbound |[,.;'’—( ]|\\PC){0,12}") {
        for clause in ThreatContext::read(&prose).not_understood {
            prop_assert!(clause.split(" … ").all(|part| prose.contains(part)));
        }
    }
}
