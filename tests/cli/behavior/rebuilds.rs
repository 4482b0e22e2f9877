//! A sign-off with `--rebuilds`, under a policy that counts only signed verdicts.

use ssh_key::private::Ed25519Keypair;
use ssh_key::{LineEnding, PrivateKey};

use super::*;
use crate::support::Run;

const POLICY: &str = "signers: allowed_signers\n";

fn digest(build: u8) -> String {
    format!("sha256:{}", format!("{build:02x}").repeat(32))
}

fn usual() -> String {
    trace(&writes("/data/a"), "")
}

struct Team(Scratch);

impl Team {
    fn signed_off(image: &str, flags: &[&str]) -> Self {
        let team = Self(Scratch::new());
        let key = PrivateKey::from(Ed25519Keypair::from_seed(&[1; 32]));
        team.0.write("key", key.to_openssh(LineEnding::LF).unwrap());
        team.0.write(
            "allowed_signers",
            format!("reviewer-a {}\n", key.public_key().to_openssh().unwrap()),
        );
        team.0.write("policy.yaml", POLICY).write(".env", "TAG=1\n");
        team.0.write("compose.yaml", format!("services:\n  app:\n    image: {image}\n"));
        team.0.write(
            "security/project.yaml",
            "version: 1\nbaseline: [../compose.yaml]\npolicy: ../policy.yaml\n",
        );
        team.0.write(
            "security/app.yaml",
            "baseline: {files: [../compose.yaml], name: app}\nevidence: [app.evidence.yaml]\n",
        );
        team.record(1, &usual());
        for id in team.0.items("security").keys().filter(|id| !id.contains("signoff")) {
            team.accept(id, &[]).exits(0);
        }
        team.accept("app/signoff:profile", flags).exits(0).says("note: It listens on");
        team
    }

    fn accept(&self, id: &str, flags: &[&str]) -> Run {
        self.0.run(
            &[
                &["verdict", "security", id, "accept", "--reviewer", "reviewer-a", "--key", "key"],
                flags,
            ]
            .concat(),
        )
    }

    /// As the recorder's scripts do.
    fn record(&self, build: u8, trace: &str) -> Run {
        let facts = format!(
            "workload: '{}'\ncwd: /\nusers: {{start: {{user: 1000, group: 1000}}}}\n",
            digest(build)
        );
        self.0.write("raw/app/facts.yaml", facts).write("raw/app/start.strace", trace);
        self.0.run(&["distill", "security", "--recordings", "raw"]).exits(0)
    }

    fn check(&self) -> Run {
        self.0.run(&["check", "security"])
    }
}

#[test]
fn a_rebuild_that_shows_nothing_new_passes_and_the_record_says_so() {
    let team = Team::signed_off("example/app:${TAG}", &["--rebuilds"]);
    let review = team.0.read("security/app.review.yaml");
    for build in [2, 3] {
        team.0.write(".env", format!("TAG={build}\n"));
        // A call of the margin, which the first run happened not to make.
        team.record(build, &trace(&(writes("/data/b") + "1 munmap(0x7f00, 8192) = 0\n"), ""))
            .says("shows nothing new");
        team.check()
            .exits(0)
            .says(&format!("signed {} with its rebuilds", digest(1)))
            .says(&digest(build));
    }
    assert_eq!(team.0.read("security/app.review.yaml"), review);
    team.0.run(&["export", "security", "--output", "hardened"]).exits(0);
    team.0
        .run(&[
            "check",
            "security",
            "--exported",
            "hardened",
            "--name",
            "app",
            "--workload",
            &digest(3),
        ])
        .exits(0);
    let receipt: Value = serde_json::from_str(&team.0.read("hardened/app/receipt.json")).unwrap();
    assert_eq!(receipt["sign_offs"][0]["carried_from"], digest(1));
    assert!(team.0.read("hardened/app/report.md").contains("carried to"));
}

#[test]
fn a_rebuild_with_anything_new_does_not() {
    let news = [
        (runs("/usr/bin/sed", "\"sed\"", ""), "behavior:programs"),
        (socket_to("bind", "0.0.0.0", 9000) + "1 listen(8, 1) = 0\n", "behavior:listeners"),
        (socket_to("connect", "10.0.0.7", 80), "host:10.0.0.7:80/tcp"),
        (reads("/root/.aws/credentials"), "alarm:reads-credentials"),
        (writes("/data/a.sh"), "path:/data"),
    ];
    for (act, id) in news {
        let team = Team::signed_off("example/app", &["--rebuilds"]);
        team.record(2, &trace(&(writes("/data/a") + &act), ""));
        team.check().exits(1).prints(id).prints("only rebuilds that show nothing new");
    }
}

#[test]
fn nor_does_a_build_that_was_not_recorded() {
    let team = Team::signed_off("example/app:1", &["--rebuilds"]);
    team.record(2, &usual());
    team.check().exits(0);
    team.0
        .run(&["check", "security", "--name", "app", "--workload", &digest(3)])
        .exits(1)
        .prints("no recording of this one");
    team.0.edit("compose.yaml", "app:1", "app:3");
    team.check().exits(1).prints("no recording of this one");
    team.record(3, &usual().replace("exit_group(0)", "exit_group(1)").replace("with 0", "with 1"));
    team.check().exits(1);
}

#[test]
fn an_earlier_builds_recording_does_not_stand_for_a_new_tag_or_digest() {
    let team = Team::signed_off("example/app:1", &["--rebuilds"]);
    team.0.edit("compose.yaml", "app:1", "app:2");
    team.record(1, &usual());
    team.check().exits(1).prints("no recording of this one");

    team.record(2, &trace(&writes("/data/b"), ""));
    team.check().exits(0);
    team.0.edit("security/app.yaml", &digest(2), &digest(3));
    let add =
        "distill security/app.yaml --from raw/app/start.strace --add -o security/app.evidence.yaml";
    team.0.run(&Vec::from_iter(add.split(' '))).exits(0);
    team.check().exits(1).prints("no recording of this one");
}

#[test]
fn a_trace_stands_for_one_build_however_often_it_is_distilled() {
    let scratch = Scratch::distilled(&usual());
    scratch.approve(REQUEST);
    scratch
        .run(&[
            "verdict",
            REQUEST,
            "signoff:profile",
            "accept",
            "--rebuilds",
            "--reviewer",
            "reviewer-a",
        ])
        .exits(0);
    let another = usual().replace("0x1000", "0x2000");
    for (from, to, trace, flags, status) in [
        ("@1", "@2", &usual(), &[][..], 1),
        ("@2", "@3", &another, &["--add"], 0),
        ("@3", "@4", &another, &["--add"], 1),
    ] {
        scratch.edit(REQUEST, from, to);
        scratch.record(trace, flags);
        scratch.run(&["check", REQUEST]).exits(status);
    }
}

#[test]
fn another_image_a_plain_sign_off_and_the_policy_each_end_it() {
    let team = Team::signed_off("example/app", &[]);
    team.record(2, &usual());
    team.check().exits(1);

    let team = Team::signed_off("example/app", &["--rebuilds"]);
    team.accept("app/path:/data", &["--rebuilds"]).exits(2).says("only a sign-off");
    team.0.edit("compose.yaml", "example/app", "example/other");
    team.record(2, &usual());
    team.check().exits(1).prints("another image");
    team.0.edit("compose.yaml", "example/other", "example/app");
    team.record(3, &usual());
    team.check().exits(0);
    team.0.write("policy.yaml", format!("{POLICY}rebuilds: false\n"));
    team.check().exits(1).prints("the policy lets no sign-off cover rebuilds");
    team.accept("app/signoff:profile", &["--rebuilds"]).exits(2);
}

#[test]
fn rebuilds_cannot_be_added_to_a_signed_sign_off() {
    let team = Team::signed_off("example/app", &[]);
    let review = team.0.read("security/app.review.yaml");
    let (before, last) = review.rsplit_once("\"order\"").unwrap();
    team.0.write(
        "security/app.review.yaml",
        format!("{before}\"rebuilds\":[\"example/app\"],\"order\"{last}"),
    );
    team.record(2, &usual());
    team.check().exits(1);
}
