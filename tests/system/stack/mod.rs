//! Whole stacks, from their deployment files through the recorder to a deployed bundle, on real engines.

mod cluster;
mod compose;
mod containers;
mod guest;
mod recorder;

use crate::docker::Owned;
use crate::support::{Run, Scratch};

/// A secret that a client sends while the recorder runs.
const TOKEN: &str = "token-in-a-request-4711";

/// Accepts every open item of the project in `security`, and signs each workload off.
const APPROVE: &str = r#"
    sandbox-harden items security | awk '$1 == "pending" || $1 == "stale" {print $3}' | while read -r item; do
        sandbox-harden verdict security "$item" accept --reviewer reviewer-a
    done"#;

/// The shop's files and images, and a network with no way out. All of it goes when this is dropped.
struct Shop {
    scratch: Scratch,
    /// Its name begins that of everything else on the engine.
    network: Owned,
    variables: Vec<(&'static str, String)>,
}

impl Shop {
    fn new() -> Self {
        let shop = Self::without_images();
        shop.sh(r#"sh images.sh "$STACK""#).exits(0);
        shop
    }

    fn without_images() -> Self {
        let (scratch, network) =
            (Scratch::with_copy_of("tests/system/stack/shop"), Owned::internal_network());
        let name = &network.name;
        scratch.write(".env", format!("STACK={name}\nCOMPOSE_PROJECT_NAME={name}\n"));
        Self { variables: vec![("STACK", name.clone())], scratch, network }
    }

    fn sh(&self, script: &str) -> Run {
        self.scratch.shell(script, &self.variables)
    }

    /// A host outside the stack, which takes connections on port 6379.
    fn start_peer(&self, host: &str) {
        let flags = format!(r#"--detach --pull never --network "$STACK" --network-alias {host}"#);
        self.sh(&format!(
            r#"docker run {flags} --name "$STACK-{host}" "$STACK-cache" redis-server"#
        ))
        .exits(0);
    }

    /// Whatever the engine has of this shop's, or of its recordings.
    fn on_engine(&self, listing: &str) -> Vec<String> {
        let names = self.sh(&format!(
            r#"docker {listing} --filter "name=$STACK-" --filter "name=${{STACK}}_""#
        ));
        names.stdout.lines().map(String::from).collect()
    }
}

impl Drop for Shop {
    fn drop(&mut self) {
        self.sh("[ ! -d recorder/state ] || sh recorder/stop");
    }
}
