//! The AppArmor and Landlock exports.

use super::{Case, write};
use crate::requests::{CONNECT, REQUEST, batch_job, traced};
use crate::support::{Run, Scratch};

fn draft(scratch: &Scratch, format: &str) -> Run {
    scratch.run(&["export", REQUEST, "--draft", "--format", format])
}

fn rules(scratch: &Scratch, kind: &str) -> Vec<String> {
    let text = draft(scratch, "apparmor").exits(0).stdout;
    let lines = text.lines().map(str::trim).filter(|line| !line.starts_with('#'));
    lines.filter(|line| line.contains(kind)).map(String::from).collect()
}

#[test]
fn apparmor_grants_what_was_seen_and_says_what_it_cannot_hold() {
    let scratch = traced("", &[&write("/srv/a b/{x}*/f"), CONNECT[0], CONNECT[1]]);
    assert_eq!(rules(&scratch, "\" wl"), [r#""/srv/a b/\{x\}\*{,/,/**}" wl,"#]);
    assert_eq!(rules(&scratch, " ix"), ["\"/app/run\" ix,"]);
    assert_eq!(rules(&scratch, "network"), ["network inet,", "network unix,", "deny network alg,"]);
    draft(&scratch, "apparmor")
        .prints("by AppArmor: seccomp none, capabilities full, egress none, filesystem full")
        .prints("deny mount,");
    draft(&traced("", &[]), "apparmor").prints("egress full");
    draft(&batch_job(""), "apparmor").says("ANY program may run");
}

#[test]
fn apparmor_opens_only_the_pid_file_in_the_hosts_run() {
    let case = Case::new("", &[&write("/run/app.pid")]);
    assert_eq!(rules(&case.0, "\" wl"), ["\"/run/app.pid{,/,/**}\" wl,"]);
}

#[test]
fn landlock_lists_paths_and_ports_and_says_what_it_cannot_hold() {
    let local = CONNECT[1].replace("443", "5432").replace("192.0.2.7", "127.0.0.1");
    let scratch =
        traced("", &[&write("/srv/it's $(x)/f"), CONNECT[0], CONNECT[1], CONNECT[0], &local]);
    draft(&scratch, "landlock")
        .exits(0)
        .prints("\nset -- --rw '/srv/it'\\''s $(x)' \"$@\"\n")
        .prints("\nset -- --connect-tcp 443 \"$@\"\nset -- --connect-tcp 5432 ")
        .prints("by Landlock: seccomp none, capabilities none, egress partial, filesystem partial");
    let any_port = traced("needs: {hosts: [{name: api.test, reason: r}]}", &[]);
    draft(&any_port, "landlock").prints("--unrestricted-network").says("Egress is NOT enforced");
}

#[test]
fn landlock_refuses_what_it_cannot_say() {
    draft(&traced("", &[&write("/srv/a,b/f")]), "landlock").exits(2).says("holds a comma");
    let audit = ["export", REQUEST, "--draft", "--format", "landlock", "--mode", "audit"];
    traced("", &[]).run(&audit).exits(2).says("audit");
}

#[test]
fn neither_is_in_a_bundle() {
    let scratch = traced("", &[]);
    scratch.run(&["export", REQUEST, "--draft", "--format", "all", "--output", "out"]).exits(0);
    let holds = |file| scratch.path("out").join(file).exists();
    assert_eq!(
        ["seccomp.json", "apparmor.profile", "landlock-run.sh"].map(holds),
        [true, false, false]
    );
}
