//! Whose word counts.

use super::*;

#[test]
fn a_rejected_sign_off_stands_until_a_quorum_overrules_it_with_a_reason() {
    let scratch = service("review: {approvals: 2}");
    scratch
        .on_request("verdict", "signoff:profile reject --reviewer reviewer-c --note 'do not ship'")
        .exits(0);
    scratch.all_accept(&["reviewer-a", "reviewer-b"]);
    scratch
        .on_request("check", "")
        .exits(1)
        .prints("signoff:profile is disputed: reviewer-c rejected it on ")
        .prints("do not ship");
    scratch
        .on_request("verdict", "signoff:profile overrule --reviewer reviewer-a")
        .exits(2)
        .says("takes a reason");
    scratch
        .on_request(
            "verdict",
            "signoff:profile overrule --reviewer reviewer-a --note 'fixed in 1.2'",
        )
        .exits(0)
        .says("is disputed");
    scratch
        .on_request("verdict", "signoff:profile overrule --reviewer reviewer-b --note agreed")
        .exits(0)
        .says("is accepted");
    let report = scratch.on_request("export", "--format markdown").exits(0);
    report
        .prints("| reviewer-c | signoff:profile | rejected | do not ship | overruled |")
        .prints("fixed in 1.2");
    // The overrule was of that profile, so the reject stands against the next.
    scratch.edit(REQUEST, "sha256:0123", "sha256:ffff");
    assert_eq!(scratch.status_of(SIGN_OFF), "rejected");
}

#[test]
fn no_amendment_sheds_a_reject() {
    for (rejected, change, heir) in [
        (STATE, "scratch /var/lib/app", STATE),
        (STATE, "narrow /var/lib/app /var/lib/app/x", "path:/var/lib/app/x"),
        (STATE, "add path:/var/lib", "path:/var/lib"),
        (HOST, "add host:192.0.2.0/24", "host:192.0.2.0/24"),
        (HOST, "name 192.0.2.7:443/tcp api.example.com", "host:api.example.com:443/tcp"),
    ] {
        let scratch = service("");
        scratch.verdict(REQUEST, rejected, "reject", "reviewer-b").exits(0);
        scratch.on_request("amend", &format!("{change} --reviewer reviewer-a --reason x")).exits(0);
        scratch
            .verdict(REQUEST, heir, "accept", "reviewer-a")
            .exits(0)
            .says("is disputed")
            .says("reviewer-b rejected");
        scratch.verdict(REQUEST, heir, "accept", "reviewer-b").exits(0).says("is accepted");
    }
}

#[test]
fn one_person_cannot_bring_an_old_sign_off_back() {
    let (scratch, pair) = (service("review: {approvals: 2}"), ["reviewer-a", "reviewer-b"]);
    let narrow = "narrow /var/lib/app /var/lib/app/x --reason 'too wide' --reviewer reviewer-c";
    for signs_the_narrow_one in [true, false] {
        scratch.all_accept(&pair).on_request("amend", narrow).exits(0);
        if signs_the_narrow_one {
            assert_eq!(scratch.all_accept(&pair).broken_rules(""), "");
        }
        scratch.on_request("amend", &format!("{narrow} --retract")).exits(0);
        scratch.on_request("check", "").exits(1).prints("signoff:profile is stale");
    }
}

#[test]
fn putting_the_evidence_back_revives_no_sign_off() {
    for (reviewer, verdict, status) in
        [("reviewer-a", "reject", "rejected"), ("reviewer-b", "accept", "stale")]
    {
        let scratch = service("");
        let first = scratch.all_accept(&["reviewer-a"]).read("app.strace");
        scratch.edit("app.strace", "geteuid() = 0", "geteuid() = 0\n7 getpid() = 7");
        scratch.verdict(REQUEST, SIGN_OFF, verdict, reviewer).exits(0);
        assert_eq!(scratch.write("app.strace", first).status_of(SIGN_OFF), status);
    }
}

#[test]
fn two_spellings_of_a_name_are_one_approval() {
    let scratch = service("review: {approvals: 2}");
    assert_eq!(scratch.all_accept(&["caf\u{e9}", "cafe\u{301}"]).status_of(STATE), "pending");
}

#[test]
fn an_amendment_follows_those_that_its_author_saw_whatever_the_clocks_say() {
    let scratch = service("");
    let fast = concat!(
        r#"- {"version":1,"time":"2999-01-01T00:00:00Z","reviewer":"reviewer-a""#,
        r#","action":"amend","item":"path:/var/lib/app","note":"x","change":{"kind":"narrow""#,
        r#","to":["/var/lib/app/x"]}}"#,
    );
    scratch
        .write(REVIEW, fast)
        .on_request(
            "amend",
            "narrow /var/lib/app/x /var/lib/app/x/y --reviewer reviewer-b --reason y",
        )
        .exits(0);
    assert_eq!(scratch.derive(REQUEST)["filesystem"]["writable_paths"][0], "/var/lib/app/x/y");
    let retract = "narrow /var/lib/app /var/lib/app/x --retract --reviewer reviewer-a";
    scratch.on_request("amend", retract).exits(0).says("An amendment by reviewer-b has no effect");
}

#[test]
fn of_a_reviewers_words_on_two_branches_the_reject_counts() {
    let scratch = service("");
    scratch.verdict(REQUEST, STATE, "reject", "reviewer-a").exits(0);
    let theirs = scratch.read(REVIEW);
    let ours = scratch.write(REVIEW, "").all_accept(&["reviewer-a"]).read(REVIEW);
    assert_eq!(scratch.write(REVIEW, theirs + &ours).status_of(STATE), "rejected");
}

#[test]
fn a_grant_with_an_end_date_reopens_after_that_day() {
    let scratch = service("");
    scratch
        .on_request("verdict", &format!("{STATE} accept --reviewer reviewer-a --until 2999-02-28"))
        .exits(0);
    assert_eq!(scratch.all_accept(&["reviewer-a"]).broken_rules("--today 2999-02-28"), "");
    assert!(scratch.broken_rules("--today 2999-03-01").contains("expired"));
    scratch.on_request("check", "--today 2999-03-01").prints("granted only until 2999-02-28");
    scratch
        .on_request("verdict", &format!("{STATE} reject --reviewer reviewer-a --until 2999-01-01"))
        .exits(2)
        .says("no end date");
    scratch.on_request("check", "--today 2999-02-30").exits(2).says("YYYY-MM-DD");
}

#[test]
fn a_reject_passes_to_an_overlapping_grant_from_the_request_or_the_evidence() {
    let reject =
        |scratch: &Scratch, item| scratch.verdict(REQUEST, item, "reject", "reviewer-b").exits(0);
    for (rejected, needs, heir) in [
        (HOST, "hosts: [{name: '192.0.2.0/24:443', reason: r}]", "host:192.0.2.0/24:443/tcp"),
        (STATE, "writable_paths: [{name: /var/lib, reason: r}]", "path:/var/lib"),
    ] {
        let scratch = service("");
        reject(&scratch, rejected);
        scratch.write(REQUEST, format!("{}needs: {{{needs}}}\n", scratch.read(REQUEST)));
        scratch.verdict(REQUEST, heir, "accept", "reviewer-a");
        assert_eq!(scratch.status_of(heir), "disputed");

        // What was there to be rejected, and was not, is judged by itself.
        let scratch = service(&format!("needs: {{{needs}}}"));
        reject(&scratch, rejected);
        assert_eq!(scratch.status_of(heir), "pending");
    }
    let scratch = service("");
    reject(&scratch, STATE);
    scratch.edit("app.strace", "/app/state", "/app/inner/state");
    assert_eq!(scratch.status_of("path:/var/lib/app/inner"), "rejected");
}
