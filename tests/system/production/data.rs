//! Data in an image's `VOLUME`, a container's own layer or a volume of an earlier release, through a hardened deploy.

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
        let programs =
            ["/bin/sh", "/bin/cat", "/bin/sleep", "/bin/strace", "/bin/stat", "/bin/install"];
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
        self.try_sh("$COMPOSE down --volumes --remove-orphans --timeout 0");
    }
}

#[test]
fn files_in_a_containers_own_layer_are_never_lost_unasked() {
    const FOLDER: &str = "/srv/it's new";
    // With named volumes, and with unnamed ones.
    for knows_volumes in [true, false] {
        let store = Store::new();
        // What these mounts hold is neither copied nor written over.
        let mounts =
            ["trace", "kept", "kept/inner"].map(|name| format!("./{name}:{FOLDER}/in/{name}:ro"));
        store.sh("mkdir -p kept/inner; touch kept/mounted");
        let keys = format!(r#""volumes":{},"scale":2,"network_mode""#, json!(mounts));
        store.scratch.edit("compose.yaml", r#""network_mode""#, &keys);
        if knows_volumes {
            store.state_volumes("/data");
        }
        store.sh(&format!(
            r#"sandbox-harden amend store.yaml add "path:{FOLDER}" --reason r --reviewer reviewer-a
            sandbox-harden amend store.yaml add path:/tmp/scratch --reason r --reviewer reviewer-a"#
        ));
        store.export();
        let each = |command: &str| {
            store.sh(&format!(
                r#"for n in 1 2; do $COMPOSE exec -T --index $n store {command}; done"#
            ))
        };
        let fill = || {
            store.sh("$COMPOSE down --volumes --timeout 0; $COMPOSE -f compose.yaml up -d");
            each(&format!(r#"install -D -o 12 -g 34 -m 640 /data/log "{FOLDER}/a b/$n""#));
        };
        fill();
        let before = store.sh("$COMPOSE ps --all --quiet").stdout;
        store.sh(&format!("docker stop {}-store-2", store.project.name));
        store.try_sh("sh hardened/compose-up.sh").exits(2).says("would be lost");
        assert_eq!(store.sh("test ! -e .env; $COMPOSE ps --all --quiet").stdout, before);
        store.sh("SANDBOX_MOVE_DATA=1 sh hardened/compose-up.sh --wait");
        let archived = store.sh("for archive in saved.*/*; do tar -tf $archive; done").stdout;
        assert!(archived.contains("a b/2") && !archived.contains("mounted"), "{archived}");
        let kept = each(&format!(r#"stat -c '%u %g %a %s' "{FOLDER}/a b/$n""#)).stdout;
        assert_eq!(kept.matches("12 34 640 ").count(), 2, "{kept}");
        assert!(!kept.contains(" 0\n"), "{kept}");
        store.sh("sh hardened/compose-up.sh");

        // A move that breaks off must not be followed by a start without the files.
        fill();
        store.scratch.write("engine", r#"[ "$2" != -a=false ] && exec docker "$@""#);
        store.try_sh("DOCKER='sh engine' SANDBOX_MOVE_DATA=1 sh hardened/compose-up.sh").exits(1);
        store.try_sh("sh hardened/compose-up.sh").exits(2).says("did not put them back");
        store.sh("rm saved.*/unfinished");

        fill();
        store.sh("SANDBOX_LEAVE_DATA=1 sh hardened/compose-up.sh");

        // Scratch, a folder beside the path, a mount point and a one-off container hold nothing to save.
        store.sh(&format!(
            r#"$COMPOSE down --volumes --timeout 0; $COMPOSE -f compose.yaml up -d
            $COMPOSE -f compose.yaml run -T store install /bin/sh "{FOLDER}/a""#
        ));
        each("install -D /data/log /tmp/scratch/a");
        each(&format!(r#"install -D /data/log "{FOLDER}er/a""#));
        store.sh("sh hardened/compose-up.sh --remove-orphans");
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
