//! Approvals and the gate.

mod bundles;
mod deployed;
mod one_set_of_rules;
mod policy;
mod record;
#[cfg(unix)]
mod review_files;
mod settings;
mod sign_off;
mod signatures;
mod stances;
mod stored;

use crate::requests::*;
use crate::support::{Run, Scratch};

const REVIEW: &str = "app.review.yaml";
const SIGN_OFF: &str = "signoff:profile";
const STATE: &str = "path:/var/lib/app";
const HOST: &str = "host:192.0.2.7:443/tcp";
const COMPOSE: &str = "services:\n  web: {image: 'web:1', volumes: ['./conf:/etc/web:ro']}\n  \
    billing: {image: 'web:1'}\n";

/// A workload that reaches one host and writes one folder.
fn service(keys: &str) -> Scratch {
    let scratch =
        traced(&format!("runtime: {{user: 0}}\n{keys}"), &[CONNECT[0], CONNECT[1], WRITE_STATE]);
    scratch.write("compose.yaml", COMPOSE);
    scratch
}

fn on_compose(keys: &str) -> Scratch {
    service(&format!("baseline: {{files: [compose.yaml], name: web}}\n{keys}"))
}

impl Scratch {
    /// A command on the request, its further words split as a shell would.
    fn on_request(&self, command: &str, words: &str) -> Run {
        let words = shell_words::split(words).unwrap();
        self.run(
            &[command, REQUEST]
                .into_iter()
                .chain(words.iter().map(String::as_str))
                .collect::<Vec<_>>(),
        )
    }

    /// Each of them accepts each open item, the sign-off last. A name may have flags after it.
    fn all_accept(&self, reviewers: &[&str]) -> &Self {
        let items = self.items(REQUEST);
        let is_open = |id: &&String| {
            *id != SIGN_OFF
                && !["accepted", "rejected"].contains(&items[*id]["status"].as_str().unwrap())
        };
        for id in items.keys().filter(is_open).map(String::as_str).chain([SIGN_OFF]) {
            for reviewer in reviewers {
                self.on_request("verdict", &format!("{id} accept --reviewer {reviewer}"));
            }
        }
        self
    }

    fn status_of(&self, item: &str) -> String {
        self.items(REQUEST)[item]["status"].as_str().unwrap().into()
    }

    /// The rules that `check` fails on, each once.
    fn broken_rules(&self, flags: &str) -> String {
        let run = self.on_request("check", &format!("{flags} --format json"));
        let report = run.json();
        let rules = report["failures"]
            .as_array()
            .unwrap()
            .iter()
            .map(|failure| failure["rule"].as_str().unwrap());
        let rules = Vec::from_iter(rules.collect::<std::collections::BTreeSet<_>>()).join(" ");
        run.exits(i32::from(!rules.is_empty()));
        rules
    }
}
