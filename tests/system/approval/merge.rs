//! Two branches that change different workloads, merged by git.

use crate::support::Scratch;

const TRACE: &str = "1 execve(\"/app\", [\"app\"], 0x1 /* 1 var */) = 0\n1 brk(NULL) = 0x1000\n1 exit_group(0) = ?\n";

fn merges(files: &[(&str, String)]) {
    let scratch = Scratch::new();
    for (name, text) in files {
        scratch.write(name, text);
    }
    let baseline = Vec::from_iter(files.iter().map(|(name, _)| format!("../{name}"))).join(", ");
    scratch.write("security/project.yaml", format!("version: 1\nbaseline: [{baseline}]\n"));
    for name in ["db", "web"] {
        let request = format!(
            "workload: a/{name}@1\nevidence: ../t\nruntime: {{user: 7}}\nbaseline: {{files: [{baseline}], name: {name}}}\n"
        );
        let path = format!("security/{name}.yaml");
        scratch.write("t", TRACE).write(&path, request).approve(&path);
    }
    let git = |script: &str| {
        let git = "git() { command git -c user.name=a -c user.email=a@example.com \"$@\"; }";
        scratch.shell(&format!("{git}\n{script}"), &[]).exits(0);
    };
    let export =
        "sandbox-harden export security --output hardened && git add . && git commit -qm approved";
    git(&format!("git init -q -b main && {export}"));
    for (name, host) in [("web", "host:192.0.2.8:443"), ("db", "host:192.0.2.9:443")] {
        git(&format!("git checkout -qb {name} main"));
        let request = format!("security/{name}.yaml");
        for grant in [host, "path:/srv/new"] {
            scratch
                .run(&[
                    "amend",
                    &request,
                    "add",
                    grant,
                    "--reason",
                    "r",
                    "--reviewer",
                    "reviewer-a",
                ])
                .exits(0);
        }
        scratch.approve(&request);
        git(export);
    }
    git("git merge -q web -m merged && sandbox-harden check security --exported hardened");
}

#[test]
fn on_compose() {
    merges(&[("compose.yaml", "services:\n  db: {image: db}\n  web: {image: web}\n".into())]);
}

#[test]
fn on_kubernetes() {
    let deployment = |name| {
        format!(
            "{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: {name}}}, spec: {{selector: {{matchLabels: {{app: {name}}}}}, \
             template: {{metadata: {{labels: {{app: {name}}}}}, spec: {{containers: [{{name: {name}, image: {name}}}]}}}}}}}}"
        )
    };
    merges(&[("db.yaml", deployment("db")), ("web.yaml", deployment("web"))]);
}

#[test]
fn on_systemd() {
    merges(&["db.service", "web.service"].map(|name| (name, "[Service]\nExecStart=/app\n".into())));
}
