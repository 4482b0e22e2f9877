//! Names that only resolve, and hosts behind a forward proxy.

use super::{draft, over, parsed};
use crate::requests::{CONNECT, REQUEST, lookup, trace};
use crate::support::{Scratch, strings};

const SERVICE: &str = "services:\n  app: {image: app}\n";
const RESOLVER: [&str; 2] = ["192.0.2.53:53/tcp", "192.0.2.53:53/udp"];
const ADDRESS: u8 = 1;
const SERVICE_RECORD: u8 = 33;

fn recorded(calls: &[Vec<String>]) -> Scratch {
    over(SERVICE, "", &calls.iter().flatten().map(String::as_str).collect::<Vec<_>>())
}

fn connect() -> Vec<String> {
    CONNECT.map(String::from).into()
}

fn guards_list(scratch: &Scratch) -> Vec<String> {
    let services = &parsed(&draft(scratch, "compose").stdout)["services"];
    strings(&services["app-guard"]["command"])[2..].iter().map(ToString::to_string).collect()
}

#[test]
fn a_name_that_was_only_answered_resolves_and_opens_no_port() {
    let srv = "_db._tcp.shop.test";
    let scratch = recorded(&[
        lookup("api.shop.test", ADDRESS),
        connect(),
        lookup("spare.shop.test", ADDRESS),
        lookup(srv, SERVICE_RECORD),
    ]);
    let lookups = [format!("lookup:{srv}"), "lookup:spare.shop.test".into()];
    let found = |scratch: &Scratch| {
        Vec::from_iter(scratch.items(REQUEST).into_keys().filter(|id| id.starts_with("lookup:")))
    };
    assert_eq!(found(&scratch), lookups);
    let list = ["api.shop.test:443/tcp", RESOLVER[0], RESOLVER[1], &lookups[0], &lookups[1]];
    assert_eq!(guards_list(&scratch), list);
    draft(&scratch, "systemd")
        .prints("the lookup of spare.shop.test")
        .prints("# api.shop.test 192.0.2.7");

    scratch.run(&["distill", REQUEST, "--output", "app.evidence.yaml"]).exits(0);
    scratch.edit(REQUEST, "app.strace", "app.evidence.yaml");
    assert_eq!(found(&scratch), lookups);
}

#[test]
fn replay_names_a_lookup_that_would_be_refused() {
    let scratch = recorded(&[lookup("api.shop.test", ADDRESS), connect()]);
    let later =
        [lookup("api.shop.test", SERVICE_RECORD), lookup("new.shop.test", ADDRESS)].concat();
    scratch.write("later.strace", trace(&later.iter().map(String::as_str).collect::<Vec<_>>()));
    let blocked =
        scratch.run(&["replay", REQUEST, "later.strace", "--format", "json"]).exits(1).json();
    assert_eq!(
        (blocked.as_array().unwrap().len(), &blocked[0]["id"]),
        (1, &"lookup:new.shop.test".into())
    );
    let add = [
        "amend",
        REQUEST,
        "add",
        "lookup:new.shop.test",
        "--reason",
        "r",
        "--reviewer",
        "reviewer-a",
    ];
    scratch.run(&add).exits(0);
    scratch.run(&["replay", REQUEST, "later.strace"]).exits(0);
}

#[test]
fn a_resolver_answers_every_name_only_where_none_is_known() {
    let scratch = recorded(&[lookup("spare.shop.test", ADDRESS)]);
    scratch.verdict(REQUEST, "lookup:spare.shop.test", "reject", "reviewer-a").exits(0);
    assert_eq!(guards_list(&scratch), RESOLVER);
    draft(&scratch, "systemd").prints("jump lookups");

    let stated = over(SERVICE, "needs: {hosts: [{name: '192.0.2.53:53', reason: r}]}", &[]);
    assert_eq!(guards_list(&stated), ["192.0.2.53:53", "lookup:*"]);
    draft(&stated, "markdown").prints("lookups of any name");
}

#[test]
fn a_forward_proxy_is_shown_with_what_lies_behind_it() {
    let asks = |host: &str| {
        [connect(), vec![format!("write(4, \"CONNECT {host} HTTP/1.1\\r\\n\", 40) = 40")]].concat()
    };
    let scratch = recorded(&[asks("api.shop.test:443")]);
    let id = "host:192.0.2.7:443/tcp";
    let reason = "it reaches api.shop.test:443/tcp through the forward proxy 192.0.2.7:443/tcp";
    assert_eq!(scratch.items(REQUEST)[id]["reason"], reason);
    draft(&scratch, "yaml").prints("whatever the forward proxy");

    scratch.approve(REQUEST);
    let both = [asks("api.shop.test:443"), asks("other.test:443")].concat();
    scratch.write("app.strace", trace(&both.iter().map(String::as_str).collect::<Vec<_>>()));
    assert_eq!(scratch.items(REQUEST)[id]["status"], "stale");
}
