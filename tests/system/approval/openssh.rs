//! Keys from `ssh-keygen`, a real `ssh-agent`, and the manual's recipe for verifying an event.

use std::process::{Child, Command, Output, Stdio};

use super::{REQUEST, REVIEW};
use crate::support::{Scratch, project};

const ACCEPT: [&str; 6] =
    ["verdict", REQUEST, "seccomp:allowlist", "accept", "--reviewer", "reviewer-a"];

fn shell(scratch: &Scratch, script: &str) -> Output {
    let mut command = Command::new("sh");
    command.args(["-ec", script]).current_dir(scratch.path(""));
    command
        .env("HOME", scratch.path(""))
        .env("SSH_AUTH_SOCK", scratch.path("agent"))
        .output()
        .unwrap()
}

/// A key of this kind, which `allowed_signers` gives to reviewer-a.
fn with_key(options: &str) -> Scratch {
    let scratch = Scratch::with_copy_of("samples/batch-job");
    let script = format!(
        "ssh-keygen -q -f key {options}; echo \"reviewer-a $(cat key.pub)\" > allowed_signers"
    );
    assert!(shell(&scratch, &script).status.success());
    scratch
}

/// Whether the manual's recipe accepts the review file's last event.
fn verifies(scratch: &Scratch) -> bool {
    let manual = std::fs::read_to_string(project("docs/approvals.md")).unwrap();
    let mut blocks = manual.split("```").filter_map(|block| block.strip_prefix("sh\n"));
    let recipe = blocks.find(|block| block.contains("ssh-keygen -Y verify")).unwrap();
    shell(scratch.write("app.review.yaml", scratch.read(REVIEW)), recipe).status.success()
}

struct Agent(Child);

impl Agent {
    fn start(scratch: &Scratch) -> Self {
        let mut command = Command::new("ssh-agent");
        let mut agent = command
            .arg("-D")
            .arg("-a")
            .arg(scratch.path("agent"))
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        // It prints its settings once it listens.
        std::io::Read::read_exact(agent.stdout.as_mut().unwrap(), &mut [0]).unwrap();
        Self(agent)
    }
}

impl Drop for Agent {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

fn accept(scratch: &Scratch, flags: &[&str]) -> (bool, String) {
    let output = scratch
        .command(&[&ACCEPT[..], flags].concat())
        .env("SSH_AUTH_SOCK", scratch.path("agent"))
        .output()
        .unwrap();
    (output.status.success(), String::from_utf8(output.stderr).unwrap())
}

#[test]
fn ssh_keygen_verifies_what_each_kind_of_key_signed_from_a_file_and_through_the_agent() {
    for kind in ["ed25519", "ecdsa", "rsa -b 2048"] {
        let scratch = with_key(&format!("-N '' -t {kind}"));
        let _agent = Agent::start(&scratch);
        assert!(
            accept(&scratch, &["--key", "key.pub"]).1.contains("ssh-agent does not hold the key")
        );
        assert!(shell(&scratch, "ssh-add key").status.success());
        for key in ["key", "key.pub"] {
            let (is_recorded, said) =
                accept(&scratch, &["--key", key, "--note", "a \"note\" with \\n, 100% and 日本"]);
            assert!(is_recorded && verifies(&scratch), "{kind}, {key}: {said}");
        }
        let check = scratch.write("policy.yaml", "signers: allowed_signers").run(&[
            "check",
            REQUEST,
            "--policy",
            "policy.yaml",
        ]);
        assert!(!check.exits(1).stdout.contains("the event"));
        assert!(!verifies(scratch.write(REVIEW, scratch.read(REVIEW).replace("100%", "10%"))));
    }
}

#[test]
fn an_encrypted_key_signs_only_through_the_agent() {
    let scratch = with_key("-N '' -t ed25519");
    let agent = Agent::start(&scratch);
    assert!(
        shell(&scratch, "ssh-add key; ssh-keygen -q -p -f key -P '' -N passphrase")
            .status
            .success()
    );
    assert!(accept(&scratch, &["--key", "key"]).0 && verifies(&scratch));
    drop(agent);
    let (before, (is_recorded, said)) = (scratch.read(REVIEW), accept(&scratch, &["--key", "key"]));
    assert!(
        !is_recorded && said.contains("the key is encrypted") && said.contains("ssh-add"),
        "{said}"
    );
    assert_eq!(scratch.read(REVIEW), before);
}

#[test]
fn gits_signing_key_is_the_default_and_never_costs_a_verdict() {
    let scratch = with_key("-N '' -t ed25519");
    scratch.write(".gitconfig", "[gpg]\nformat = ssh\n[user]\nsigningkey = ~/key\n");
    assert!(accept(&scratch, &[]).0 && verifies(&scratch));
    assert!(accept(&scratch, &["--unsigned"]).0 && !verifies(&scratch));
    scratch.edit(".gitconfig", "~/key", "~/key.pub");
    assert!(accept(&scratch, &[]).0 && verifies(&scratch));
    std::fs::remove_file(scratch.path("key")).unwrap();
    let (is_recorded, said) = accept(&scratch, &[]);
    assert!(is_recorded && said.contains("not signing with git's key"), "{said}");
}
