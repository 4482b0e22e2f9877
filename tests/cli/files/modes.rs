//! A mode under a name like a secret's is a fact, and a secret is not.

use super::*;

fn stack(arguments: &str) -> String {
    format!("services: {{app: {{image: app, command: 'serve {arguments}'}}}}")
}

#[test]
fn a_changed_mode_reopens_the_sign_off_and_a_new_secret_does_not() {
    let words = "--auth=required --auth-x basic --token=on --authentication=${AUTH} --keyspace=nobody \
        --auth-backend=ours --masterauth swordfish --password=basic";
    let scratch = deployed_by("compose.yaml", &stack(words));
    scratch.write(".env", "AUTH=ldap").approve(REQUEST);
    for (from, to, code) in [
        ("=required", "=none", 1),
        ("=required", "=other", 1),
        ("x basic", "x trust", 1),
        ("=on", "=off", 1),
        ("nobody", "everybody", 1),
        ("ours", "theirs", 1),
        ("swordfish", "none", 1),
        ("swordfish", "marlin", 0),
        ("password=basic", "password=marlin", 0),
    ] {
        scratch
            .write("compose.yaml", stack(&words.replace(from, to)))
            .line("check app.yaml")
            .exits(code);
    }
    scratch.write(".env", "AUTH=none").line("check app.yaml").exits(1);
}

#[test]
fn a_deployment_with_another_mode_fails() {
    let words = "--auth=required --masterauth swordfish";
    let scratch = deployed_by("compose.yaml", &stack(words));
    scratch.approve(REQUEST);
    scratch.line("export app.yaml --format all -o out").exits(0);
    for (from, to, code) in
        [("swordfish", "marlin", 0), ("required", "none", 1), ("swordfish", "none", 1)]
    {
        scratch.write("live.yaml", stack(&words.replace(from, to)));
        scratch.line("check app.yaml --deployed live.yaml out/compose.hardened.yaml").exits(code);
    }
}
