//! An export replaces earlier exports, and nothing else that it was not told to.

use super::*;

const COMPOSE: &str = "services: {app: {image: app}}\n";
const BUNDLE: &str = "export app.yaml --draft --format all -o out";

fn service() -> Scratch {
    deployed_by("compose.yaml", COMPOSE)
}

#[track_caller]
fn keeps(scratch: &Scratch, file: &str, command: &str) -> Run {
    let before = scratch.read(file);
    let run = scratch.line(command).exits(2);
    assert_eq!(scratch.read(file), before);
    run
}

#[test]
fn a_users_file_takes_force_even_if_it_quotes_an_export() {
    let scratch = service();
    for text in [
        "services: {app: {ports: ['80:80']}}\n",
        "We ship runx.hardening.v1 packets, from sandbox-harden.\n# Hardening profile: app\n",
        r#"{"ociVersion": "1.0.2", "process": {}, "annotations": {"sandbox-harden.notes": ""}}"#,
    ] {
        scratch.write("mine.yaml", text);
        keeps(&scratch, "mine.yaml", "export app.yaml --draft -o mine.yaml").says("--force");
        scratch.line("export app.yaml --draft -o mine.yaml --force").exits(0);
        assert!(scratch.read("mine.yaml").contains("hardening_profile:"));
    }
}

#[test]
fn each_format_is_replaced_by_the_next() {
    let scratch = service();
    scratch.write("file", "");
    let formats = "yaml json receipt markdown html seccomp docker compose quadlet oci kubernetes spo \
        cilium systemd apparmor landlock yaml";
    for format in formats.split(' ') {
        scratch.line(&format!("export app.yaml --draft --format {format} -o file")).exits(0);
    }
    let stack = Scratch::with_copy_of("samples/stack");
    for format in ["json", "receipt", "html", "markdown", "yaml", "json"] {
        stack.line(&format!("export security --draft --format {format} -o file")).exits(0);
    }
}

#[test]
fn what_any_review_reads_or_keeps_stays_even_with_force() {
    let scratch = service();
    scratch.line("distill app.yaml -o far/summary.txt").exits(0);
    scratch.verdict(REQUEST, STATE, "accept", "reviewer-a").exits(0);
    scratch
        .write("far/verdicts.txt", scratch.read(REVIEW))
        .write("far/request.json", r#"{"workload": {"class": "cli"}}"#)
        .write("far/policy.yaml", "max_risk: low")
        .write("far/project.yaml", "version: 1\nbaseline: [deployed]")
        .write("far/deployed/pod.yaml", "kind: Pod")
        .write("web.yaml", "baseline: web/compose.yaml\nevidence: [web.strace]")
        .write("web/compose.yaml", COMPOSE)
        .write("web/.env", "TAG=1")
        .write("web.strace", trace(&[]));
    let files = "far/summary.txt far/verdicts.txt far/request.json far/policy.yaml far/project.yaml \
        web.yaml web/compose.yaml web/.env web.strace";
    for file in files.split(' ') {
        keeps(&scratch, file, &format!("export app.yaml --draft --force -o {file}"));
    }
    scratch.write("web.yaml", "baseline: far/deployed");
    let inside = "far/deployed/pod.yaml";
    keeps(&scratch, inside, &format!("export app.yaml --draft --force -o {inside}"));
    scratch.line("export app.yaml --draft -o web.review.yaml").exits(2);
    assert!(!scratch.path("web.review.yaml").exists());

    scratch.line(BUNDLE).exits(0);
    scratch.write("out/profile.yaml", scratch.read(REQUEST));
    keeps(&scratch, "out/profile.yaml", &format!("{BUNDLE} --force")).says("a request");
}

#[test]
fn distill_leaves_another_workloads_summary() {
    let scratch = Scratch::with_copy_of("samples/stack");
    let web = "security/web.evidence.yaml";
    keeps(&scratch, web, &format!("distill security/cache.yaml -o {web}")).says("another workload");
    scratch.line(&format!("distill security/web.yaml -o {web}")).exits(0);
}

#[cfg(unix)]
mod links {
    use std::fs;

    use super::*;

    fn link(scratch: &Scratch, name: &str, target: &str) {
        let _ = fs::remove_file(scratch.path(name));
        std::os::unix::fs::symlink(scratch.path(target), scratch.path(name)).unwrap();
    }

    #[test]
    fn nothing_is_written_through_one_in_a_bundle() {
        let scratch = service();
        scratch.write("notes", "mine").line(BUNDLE).exits(0);
        link(&scratch, "out/APPLY.md", "notes");
        keeps(&scratch, "notes", BUNDLE).says("link");
        scratch.line(&format!("{BUNDLE} --force")).exits(0);
        assert!(!scratch.path("out/APPLY.md").is_symlink());

        fs::remove_file(scratch.path("out/report.md")).unwrap();
        fs::hard_link(scratch.path("notes"), scratch.path("out/report.md")).unwrap();
        scratch.line(BUNDLE).exits(0);
        assert_eq!(scratch.read("notes"), "mine");

        fs::rename(scratch.path("out/guard"), scratch.path("own")).unwrap();
        link(&scratch, "out/guard", "own");
        scratch.write("own/Dockerfile", "FROM mine");
        keeps(&scratch, "own/Dockerfile", &format!("{BUNDLE} --force")).says("link");
        let single = "export app.yaml --draft --force --format docker -o out/run.sh";
        keeps(&scratch, "own/Dockerfile", single).says("link");
    }

    #[test]
    fn nothing_is_removed_through_one() {
        let scratch = service();
        scratch.line(BUNDLE).exits(0);
        fs::rename(scratch.path("out/guard"), scratch.path("own")).unwrap();
        link(&scratch, "out/guard", "own");
        scratch.write("app.strace", trace(&[])).line(BUNDLE).exits(0);
        assert!(!scratch.read("out/manifest.json").contains("guard/Dockerfile"));
        assert!(scratch.path("own/Dockerfile").exists());
    }

    #[test]
    fn one_that_the_user_names_is_followed() {
        let scratch = service();
        scratch.write("real/file", "mine");
        link(&scratch, "file", "real/file");
        keeps(&scratch, "real/file", "export app.yaml --draft -o file").says("--force");
        scratch.line("export app.yaml --draft -o file --force").exits(0);
        scratch.line("export app.yaml --draft --format json -o file").exits(0);
        assert!(scratch.read("real/file").starts_with('{'));
        link(&scratch, "out", "real");
        (0..2).for_each(|_| drop(scratch.line(BUNDLE).exits(0)));
    }

    #[test]
    fn the_recorder_writes_through_none() {
        let scratch = service();
        scratch.write("notes", "mine").line("recorder app.yaml").exits(0);
        link(&scratch, "recorder/start", "notes");
        scratch.line("recorder app.yaml").exits(0);
        assert_eq!(scratch.read("notes"), "mine");
    }
}
