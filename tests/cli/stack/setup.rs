//! `init --from`, project.yaml and `status`.

use serde_json::Value;

use super::{COMPOSE, files_in, stack};
use crate::support::Scratch;

fn deployment(name: &str) -> String {
    format!(
        "apiVersion: apps/v1\nkind: Deployment\nmetadata: {{name: {name}}}\n\
         spec: {{template: {{spec: {{containers: [{{name: app, image: a}}]}}}}}}\n"
    )
}

fn names(status: &Value) -> Vec<&str> {
    status.as_array().unwrap().iter().map(|row| row["name"].as_str().unwrap()).collect()
}

fn status(scratch: &Scratch) -> crate::support::Run {
    scratch.run(&["status", "security", "--format", "json"])
}

#[test]
fn a_second_init_adds_what_is_new_and_changes_nothing_else() {
    let scratch = stack();
    scratch.edit("security/web.yaml", "# class", "class");
    std::fs::rename(scratch.path("security/db.yaml"), scratch.path("security/store.yaml")).unwrap();
    scratch.edit("security/store.yaml", "db.evidence", "store.evidence");
    let before = files_in(&scratch, "security");
    assert!(before.values().all(|text| !text.contains("canary")));
    scratch.run(&["init", "security", "--from", "./compose.yaml"]).exits(0).says("nothing is new");

    scratch.write("compose.yaml", format!("{COMPOSE}  project: {{image: a}}\n"));
    status(&scratch).exits(0).says("uncovered: workload-project");
    scratch.run(&["init", "security"]).exits(0).says("1 request in");
    let mut after = files_in(&scratch, "security");
    assert!(after.remove("workload-project.yaml").unwrap().contains("version: 2"));
    assert_eq!(after, before);
}

#[test]
fn a_bad_manifest_is_named_and_hides_no_other() {
    let scratch = Scratch::new();
    scratch.write("k8s/a.yaml", deployment("a")).write("k8s/deep/b.yaml", "kind: [");
    scratch.run(&["init", "security", "--from", "k8s"]).exits(2).says("k8s/deep/b.yaml");
    assert_eq!(names(&status(&scratch).exits(2).says("b.yaml").json()), ["a"]);

    scratch.write("k8s/deep/b.yaml", deployment("b"));
    scratch.run(&["init", "security", "--from", "k8s"]).exits(0).says("1 request in");
    assert_eq!(names(&status(&scratch).exits(0).json()), ["a", "b"]);
}

#[test]
fn each_unit_of_a_folder_gets_a_request_that_works_alone() {
    let scratch = Scratch::new();
    for unit in ["one", "two"] {
        scratch.write(
            &format!("units/{unit}.service"),
            "[Service]\nExecStart=/app/run --key canary\n",
        );
    }
    scratch.run(&["init", "security", "--from", "units", "--threat", "serves staff"]).exits(0);
    assert!(scratch.read("security/two.yaml").contains("threat_context: \"serves staff\""));
    scratch.run(&["derive", "security/two.yaml"]).exits(1).says("needs_more_evidence");
}

#[test]
fn a_bad_request_is_named_and_hides_no_other() {
    let scratch = stack();
    scratch.write("security/db.yaml", "{{{").write("security/policy.yaml", "approvals: 2\n");
    let rows = status(&scratch).exits(2).says("workload db").says("not recorded yet: web").json();
    assert_eq!(names(&rows), ["db", "web"]);
    assert_eq!([&rows[0]["decision"], &rows[1]["decision"]], ["error", "needs_agent"]);
}

#[test]
fn a_file_that_a_request_does_not_read_leaves_its_workload_uncovered() {
    let scratch = stack();
    scratch.write("prod.yaml", "services: {web: {privileged: true}, db: {restart: always}}\n");
    let init = scratch.run(&["init", "security", "--from", "prod.yaml"]).exits(2).says("web.yaml");
    assert!(!init.stderr.contains("db.yaml"), "{}", init.stderr);
    status(&scratch).says("uncovered: web\n");
}

#[test]
fn project_yaml_is_strict() {
    let scratch = stack();
    for (text, problem) in [
        ("version: 2\nother: 1", "from a newer sandbox-harden"),
        ("version: 1\nbaseline: [../compose.yaml]\nexemt: []", "did you mean `exempt`"),
        (
            "version: 1\nbaseline: [../compose.yaml]\nexempt: [{name: a, reason: ' '}]",
            "has no reason",
        ),
        ("version: 1\nbaseline: []", "names no file"),
        ("version: 1\nbaseline: [../gone.yaml]", "gone.yaml"),
    ] {
        status(scratch.write("security/project.yaml", text)).exits(2).says(problem);
    }
    scratch.run(&["status", "."]).exits(2).says("no project.yaml");
    scratch.run(&["init", "other", "--from", "gone.yaml"]).exits(2).says("gone.yaml");
    assert!(!scratch.path("other").exists());
}
