use proptest::prelude::*;

use super::ThreatContext;

const UNTRUSTED: &str = "handles untrusted input";
const INBOUND: &str = "takes inbound connections";
const NO_INBOUND: &str = "no inbound connections";
const EGRESS: &str = "makes outbound connections";
const WRITES: &str = "writes results or state";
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
        ("stores results on disk", &[WRITES]),
        ("logs to /var/log/app", &[WRITES]),
        ("writes to a local database", &[WRITES]),
        ("stores non-sensitive data on disk", &[WRITES]),
        ("must not write outside /tmp", &[WRITES]),
        ("reads from S3 and writes to Postgres", &[EGRESS]),
        ("consumes messages from RabbitMQ", &[EGRESS]),
        ("listens to a queue", &[EGRESS]),
        ("needs access to api.stripe.com", &[EGRESS]),
        ("makes HTTP requests", &[EGRESS]),
        ("the pipeline downloads from a mirror", &[EGRESS]),
        ("the backend queries the ledger", &[EGRESS]),
        ("calls a non-public API", &[EGRESS]),
        ("no outbound network; only DNS", &[EGRESS]),
        ("no egress. Exception: the licence server", &[EGRESS]),
        ("no egress, but DNS is allowed", &[EGRESS]),
        ("inbound: no, outbound: no", &[NO_INBOUND, NO_EGRESS]),
        ("untrusted input — no egress", &[UNTRUSTED, NO_EGRESS]),
        ("egress - none", &[NO_EGRESS]),
        ("no internet access", &[NO_EGRESS]),
        ("handles untrusted input without validation", &[UNTRUSTED]),
        ("processes untrusted downloads", &[UNTRUSTED]),
        ("calls ffmpeg on untrusted video", &[UNTRUSTED]),
        ("validates user-supplied URLs", &[UNTRUSTED]),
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
        "writes logs to stdout",
        "sends results to stdout",
        "converts reports to PDF",
        "caches results in memory",
        "scans downloads for malware",
        "transcribes phone calls",
        "imports contacts from a CSV file",
        "any host can connect",
    ] {
        let context = ThreatContext::read(prose);
        assert_eq!((context.understood.len(), context.not_understood), (0, vec![prose.into()]));
    }
}

#[test]
fn a_prohibition_is_not_read_into_its_neighbours() {
    let cases: &[(&str, &[&str])] = &[
        ("no internet access, talks to the internal Postgres", &[EGRESS]),
        ("no inbound network, downloads from S3 or GCS", &[NO_INBOUND, EGRESS]),
        ("no auth, serves HTTP or gRPC", &[INBOUND]),
        ("no network, only reads standard input", &[NO_INBOUND, NO_EGRESS]),
        ("air-gapped, serves internal users", &[INBOUND]),
        ("no inbound network, only internal traffic", &[INBOUND]),
        ("runs online or offline", &[]),
        ("works with or without network", &[]),
        ("not trusted, calls out or writes files", &[]),
    ];
    for (prose, expected) in cases {
        assert_eq!(ThreatContext::read(prose).understood, *expected, "{prose}");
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
