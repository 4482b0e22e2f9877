//! Data in an image's `VOLUME`, and in a volume that an earlier release named, through a hardened deploy.

use serde_json::json;

use crate::docker::{Owned, tar_of_programs};
use crate::support::{Run, Scratch};

const KEEP: &str =
    "trap 'exit 0' TERM; echo started >> /data/log; cat /data/log; while :; do sleep 1; done";

struct Store {
    project: Owned,
    image: Owned,
    scratch: Scratch,
}

impl Store {
    /// Recorded by hand, so that the request does not know the image's volumes.
    fn new() -> Self {
        let scratch = Scratch::new();
        let programs = ["/bin/sh", "/bin/cat", "/bin/sleep", "/bin/strace"];
        let mut tar = tar_of_programs(&programs);
        crate::docker::succeed(tar.arg("-f").arg(scratch.path("image.tar")));
        let store = Self { project: Owned::container(), image: Owned::container(), scratch };
        let service = json!({
            "image": format!("{}-store", store.image.name), "command": ["sh", "-c", KEEP], "network_mode": "none",
        });
        let stack = json!({"name": store.project.name, "services": {"store": service}});
        let request =
            "workload: {skill_ref: lab/store@1}\nbaseline: compose.yaml\nevidence: [trace]\n";
        store.scratch.write("compose.yaml", stack.to_string()).write("store.yaml", request);
        store.sh(r#"docker import --change 'VOLUME /data' image.tar "$IMAGE-store"
            docker run --rm --network none --volume "$PWD:/out" "$IMAGE-store" \
                strace -f -yy -s 256 -o /out/trace sh -c "$(echo "$KEEP" | sed 's/while :; do \(.*\); done/\1/')""#);
        store
    }

    fn try_sh(&self, script: &str) -> Run {
        self.scratch.shell(script, &[("IMAGE", self.image.name.clone()), ("KEEP", KEEP.into())])
    }

    #[track_caller]
    fn sh(&self, script: &str) -> Run {
        self.try_sh(script).exits(0)
    }

    fn state_volumes(&self, paths: &str) {
        let request = self.scratch.read("store.yaml");
        let others = request.split("runtime:").next().unwrap();
        self.scratch.write("store.yaml", format!("{others}runtime: {{volumes: [{paths}]}}\n"));
    }

    fn export(&self) {
        self.scratch.approve("store.yaml");
        self.sh("sandbox-harden export store.yaml --format all --output hardened");
    }

    fn put(&self) {
        self.sh("$COMPOSE exec -T store sh -c 'echo precious > /data/key'");
    }

    #[track_caller]
    fn assert_kept(&self) {
        self.sh("$COMPOSE exec -T store cat /data/key").prints("precious");
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        self.try_sh("$COMPOSE down --volumes --timeout 0");
    }
}

#[test]
fn data_in_a_volume_of_the_image_stays_whether_or_not_that_is_known() {
    let store = Store::new();
    store.sh("$COMPOSE up -d");
    store.put();
    for is_known in [false, true] {
        if is_known {
            store.state_volumes("/data");
        }
        store.export();
        store.sh("sh hardened/compose-up.sh; $COMPOSE up -d --force-recreate");
        store.assert_kept();
        store.try_sh("$COMPOSE exec -T store sh -c ': > /dev/shm/a'").exits(2).says("Read-only");
    }
    store.scratch.verdict("store.yaml", "path:/data", "reject", "reviewer-a").exits(0);
    store.export();
    store.sh("sh hardened/compose-up.sh");
    store.try_sh("$COMPOSE exec -T store sh -c ': > /data/a'").exits(2).says("Read-only");
}

#[test]
fn a_volume_that_an_export_named_stays_and_never_hides_another() {
    // Release 0.2.0 named a volume here, as this one does where it is told that the image has none.
    let store = Store::new();
    store.state_volumes("");
    store.export();
    store.sh("$COMPOSE up -d");
    store.put();
    store.try_sh("sh hardened/compose-up.sh").exits(2).says("would hide what that holds");
    store.assert_kept();

    store.sh("$COMPOSE down --volumes --timeout 0; sh hardened/compose-up.sh");
    store.put();
    store.state_volumes("/data");
    store.export();
    store.sh("sh hardened/compose-up.sh; $COMPOSE down --timeout 0; $COMPOSE up -d");
    store.assert_kept();
}
