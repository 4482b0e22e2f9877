//! What is routine, and what a precedent changes.

use super::*;

fn attention(scratch: &Scratch, id: &str) -> String {
    scratch.items("security")[id]["attention"].as_str().unwrap().into()
}

fn stack_with_twins() -> Scratch {
    let scratch = Scratch::new();
    scratch
        .write("compose.yaml", "services: {a: {image: app}, b: {image: app}, db: {image: db}}\n");
    scratch.write("security/project.yaml", "version: 1\nbaseline: [../compose.yaml]\n");
    for name in ["a", "b"] {
        let request = format!(
            "workload: {{skill_ref: example/app@1}}\nbaseline: {{files: [../compose.yaml], name: {name}}}\nevidence: [t.strace]\n\
             needs:\n  capabilities: [{{name: CHOWN, reason: r}}]\n  writable_paths: [{{name: /var/log/app, reason: r}}]\n  \
             hosts: [{{name: \"db:5432\", reason: r}}, {{name: \"elsewhere:5432\", reason: r}}]\n"
        );
        scratch.write(&format!("security/{name}.yaml"), request);
    }
    scratch.write("security/t.strace", trace("", &reads("/etc/shadow")));
    scratch
}

#[test]
fn only_a_peer_that_the_deployment_declares_is_routine() {
    let scratch = stack_with_twins();
    assert_eq!(attention(&scratch, "a/host:db:5432/tcp"), "routine");
    assert_eq!(attention(&scratch, "a/host:elsewhere:5432/tcp"), "decide");
}

#[test]
fn a_precedent_names_its_author_and_lowers_only_a_decision() {
    let scratch = stack_with_twins();
    let judge = |id: &str, verdict: &str, flags: &[&str]| {
        let words =
            ["verdict", "security", id, verdict, "--reviewer", "reviewer-a", "--note", "why"];
        scratch.run(&[&words, flags].concat()).exits(0);
    };
    judge("a/capability:CAP_CHOWN", "accept", &["--until", "2999-01-01"]);
    assert_eq!(attention(&scratch, "b/capability:CAP_CHOWN"), "decide");
    judge("a/capability:CAP_CHOWN", "accept", &[]);
    judge("a/alarm:reads-credentials", "accept", &[]);
    judge("a/path:/var/log/app", "reject", &[]);
    let items = scratch.items("security");
    for (id, attention, verdict) in [
        ("b/capability:CAP_CHOWN", "routine", "accept"),
        ("b/alarm:reads-credentials", "look", "accept"),
        ("b/path:/var/log/app", "decide", "reject"),
    ] {
        let precedent = serde_json::json!({"workload": "a", "verdict": verdict, "reviewer": "reviewer-a", "note": "why"});
        assert_eq!([&items[id]["status"], &items[id]["attention"]], ["pending", attention], "{id}");
        assert_eq!(items[id]["precedent"], precedent);
    }
}

#[test]
fn what_another_program_needed_is_no_precedent() {
    const ID: &str = "capability:CAP_CHOWN";
    let scratch = Scratch::new();
    scratch
        .write("compose.yaml", "services: {a: {image: app}, b: {image: app}, c: {image: app}}\n");
    scratch.write("security/project.yaml", "version: 1\nbaseline: [../compose.yaml]\n");
    for (name, program) in [("a", "/bin/chown"), ("b", "/bin/chown"), ("c", "/usr/bin/other")] {
        let acts = runs(program, "\"x\"", "1 chown(\"/data/a\", 33, 33) = 0\n");
        scratch.write(&format!("security/{name}.strace"), trace(&acts, "")).write(
            &format!("security/{name}.yaml"),
            format!("workload: {{skill_ref: example/app@1}}\nbaseline: {{files: [../compose.yaml], name: {name}}}\nevidence: [{name}.strace]\nruntime: {{user: 0}}\n"),
        );
    }
    scratch.verdict("security/a.yaml", ID, "accept", "reviewer-a").exits(0);
    assert_eq!(
        ["b", "c"].map(|name| attention(&scratch, &format!("{name}/{ID}"))),
        ["routine", "decide"]
    );
}
