//! Signed verdicts under a policy with signers. The system suite tries OpenSSH's own tools.

use ssh_key::private::Ed25519Keypair;
use ssh_key::{LineEnding, PrivateKey};

use super::*;

const POLICY: &str = "--policy ci/policy.yaml";
const A: &str = "reviewer-a --key a";
const B: &str = "reviewer-b --key b";

pub fn write_keys(scratch: &Scratch) {
    for (seed, name) in (1..).zip(["a", "b", "c"]) {
        let key = PrivateKey::from(Ed25519Keypair::from_seed(&[seed; 32]));
        scratch.write(name, key.to_openssh(LineEnding::LF).unwrap().as_bytes());
        scratch.write(&format!("{name}.pub"), key.public_key().to_openssh().unwrap());
    }
}

/// Keys a, b and c, of which the policy knows two.
fn with_keys() -> Scratch {
    let scratch = service("review: {approvals: 2}");
    write_keys(&scratch);
    let signers = format!(
        "# reviewers\nReviewer-A {}\nx,reviewer-b namespaces=\"git,sandbox-*\" {}\n",
        scratch.read("a.pub"),
        scratch.read("b.pub")
    );
    scratch.write("ci/signers", signers).write("ci/policy.yaml", "signers: signers");
    scratch
}

#[test]
fn an_unsigned_edited_wrongly_signed_or_removed_event_fails_the_gate() {
    let scratch = with_keys();
    scratch
        .on_request("verdict", &format!("{HOST} note --reviewer {B} --note 'ask the owner'"))
        .exits(0);
    let good = scratch.all_accept(&[A, B]).read(REVIEW);
    assert_eq!(scratch.broken_rules(POLICY), "");
    let fails = |text: &str| {
        assert_eq!(
            (scratch.broken_rules("").as_str(), scratch.broken_rules(POLICY).as_str()),
            ("", "unsigned")
        );
        scratch.on_request("check", POLICY).prints(text);
        scratch.write(REVIEW, &good);
    };
    for (reviewer, text) in [
        ("reviewer-b", "is not signed"),
        ("reviewer-b --key a", "which the allowed signers do not give"),
        ("reviewer-c --key c", "signed with the key SHA256:"),
    ] {
        scratch.on_request("verdict", &format!("{STATE} accept --reviewer {reviewer}")).exits(0);
        fails(text);
    }
    scratch.edit(REVIEW, "ask the owner", "fine by me");
    fails("so it was edited");
    let without_the_note = good.lines().filter(|line| !line.contains("ask the owner"));
    scratch.write(REVIEW, without_the_note.collect::<Vec<_>>().join("\n"));
    fails("no longer holds");
}

#[test]
fn unsigned_history_may_stay_once_nothing_rests_on_it() {
    let scratch = with_keys();
    scratch.on_request("verdict", &format!("{HOST} reject --reviewer {B}")).exits(0);
    scratch.verdict(REQUEST, HOST, "withdraw", "reviewer-b").exits(0);
    scratch.all_accept(&["reviewer-a", "reviewer-c"]).all_accept(&[A, B]);
    assert_eq!(scratch.broken_rules(POLICY), "unsigned");
    for item in scratch.items(REQUEST).into_keys() {
        [A, B].iter().for_each(|who| {
            drop(scratch.on_request("verdict", &format!("{item} accept --reviewer {who}")).exits(0))
        });
    }
    assert_eq!(scratch.broken_rules(POLICY), "");
    scratch.on_request("amend", "scratch /var/lib/app --reviewer reviewer-a --reason x").exits(0);
    scratch
        .all_accept(&[A, B])
        .on_request("check", POLICY)
        .exits(1)
        .prints("marked /var/lib/app as scratch");
}

#[test]
fn one_key_is_one_reviewer_and_only_within_its_dates() {
    let scratch = with_keys();
    let key = scratch.all_accept(&[A, "reviewer-b --key a"]).read("a.pub");
    scratch
        .write("ci/signers", format!("reviewer-* {key}"))
        .on_request("check", POLICY)
        .exits(1)
        .prints("one key is one reviewer");
    let (a, b) = (key, scratch.write(REVIEW, "").all_accept(&[A, B]).read("b.pub"));
    for (options, broken) in [
        ("valid-after=\"20200101\"", ""),
        ("valid-before=\"20200101Z\"", "unsigned"),
        ("namespaces=\"git\"", "unsigned"),
    ] {
        assert_eq!(
            scratch
                .write("ci/signers", format!("reviewer-a {a}\nreviewer-b {options} {b}"))
                .broken_rules(POLICY),
            broken
        );
    }
}

#[test]
fn a_key_that_cannot_sign_is_an_error_before_anything_is_written() {
    let scratch = with_keys();
    for (key, said) in [
        ("a.pub", "ssh-agent cannot be reached"),
        ("compose.yaml", "not an SSH key"),
        ("absent", "cannot read it"),
    ] {
        let words = format!("{STATE} accept --reviewer reviewer-a --key {key}");
        scratch.on_request("verdict", &words).exits(2).says(said).says("remedy");
    }
    assert!(!scratch.path(REVIEW).exists());
}

#[test]
fn a_signers_file_that_is_shared_with_git_works_whatever_else_it_holds() {
    let scratch = with_keys();
    let key = scratch.all_accept(&[A, B]).read("c.pub");
    let others = format!(
        "*@example.com cert-authority {key}\nreviewer-c next-option=\"x\" {key}\n\
         old ssh-future AAAA\nreviewer-c namespaces=\"git\" {key}\n"
    );
    scratch.write("ci/signers", others + &scratch.read("ci/signers"));
    assert_eq!(scratch.broken_rules(POLICY), "");
    scratch.on_request("verdict", &format!("{STATE} accept --reviewer reviewer-c --key c"));
    assert_eq!(scratch.broken_rules(POLICY), "unsigned");
}
