//! A Compose stack of three services, through the seven commands and then a new release.

use super::{APPROVE, Shop, TOKEN};
use crate::docker::Owned;

const RECORDER: &str = "
    sandbox-harden init security --from compose.yaml
    sandbox-harden recorder security --output recorder";

const SHIP: &str = "
    sandbox-harden export security --output hardened
    sandbox-harden check security --exported hardened";

const HARDENED: &str =
    "${COMPOSE:-docker compose} -f compose.yaml -f hardened/compose.hardened.yaml";

impl Shop {
    fn order(&self) {
        let client = r#"docker run --rm --pull never --network "$STACK" "$STACK-web" curl -fsS --max-time 60"#;
        self.sh(&format!("{client} -H 'Authorization: {TOKEN}' 'http://web/order?key={TOKEN}'"))
            .exits(0)
            .prints("ordered");
    }

    fn record(&self) {
        self.sh("sh recorder/start").exits(0).says("Recording: api cache web");
        self.order();
        self.sh(r#"docker kill --signal HUP "$STACK-web-1""#).exits(0);
        self.await_a_reload("${COMPOSE:-docker compose}");
        self.order();
    }

    /// In the hardened stack, where `web` runs and needs the api, and the api needs `cache`, which is stopped.
    fn record_only_the_api(&self) {
        self.sh(&format!(
            "{HARDENED} up --detach --wait && {HARDENED} stop cache cache-guard cache-net"
        ))
        .exits(0);
        let states = |service: &str, fields: &str| {
            let containers =
                format!("$({HARDENED} ps --all --quiet {service} {service}-guard {service}-net)");
            self.sh(&format!("docker inspect -f '{{{{.Id}}}} {fields}' {containers} | sort"))
                .exits(0)
                .stdout
        };
        let others = || {
            states("web", "{{.State.Status}} {{.State.StartedAt}}")
                + &states("cache", "{{.State.Status}}")
        };
        let before = others();
        assert_eq!((before.matches("running").count(), before.matches("exited").count()), (3, 3));
        self.sh("COMPOSE_REMOVE_ORPHANS=true sh recorder/start api")
            .exits(0)
            .says("Recording: api.");
        assert_eq!(others(), before.replace("exited", "running"));
        let stop = self.sh("sh recorder/stop").exits(0);
        assert!(!stop.stderr.contains("warning"), "{stop:?}");
        assert_eq!(others(), before);
    }

    fn await_a_reload(&self, compose: &str) {
        let has_reloaded = format!("{compose} logs web | grep -q 'exited with code 0'");
        self.sh(&format!(
            "for _ in $(seq 120); do {has_reloaded} && exit; sleep 0.5; done; exit 1"
        ))
        .exits(0);
    }

    fn api_reaches(&self, host: &str) -> bool {
        self.sh(&format!("{HARDENED} exec -T api /api {host} 6379")).code == 0
    }

    fn open_items(&self) -> Vec<String> {
        let items = self.scratch.items("security");
        let is_open = |status: &str| !["accepted", "rejected"].contains(&status);
        items
            .into_iter()
            .filter(|(_, item)| is_open(item["status"].as_str().unwrap()))
            .map(|(id, _)| id)
            .collect()
    }
}

#[test]
fn a_stack_is_recorded_signed_off_deployed_and_released_again() {
    let guard = Owned::guard_image();
    let mut shop = Shop::new();
    shop.variables.push(("SANDBOX_GUARD_IMAGE", guard.name.clone()));
    shop.start_peer("rates.test");
    shop.start_peer("ledger.test");

    shop.sh(RECORDER).exits(0);
    shop.record();
    shop.sh("sh recorder/stop").exits(0);
    let open = shop.open_items();
    assert!(open.iter().all(|id| !id.contains("unrecorded:")), "{open:?}");
    assert!(open.contains(&"web/capability:CAP_SETUID".into()), "{open:?}");
    shop.sh(APPROVE).exits(0);
    shop.sh(SHIP).exits(0).prints("passed");

    // The raw traces hold each secret, and nothing that git would take does.
    shop.sh("git init --quiet . && git add security recorder hardened 2> /dev/null || git add security hardened");
    shop.sh("git ls-files recorder security | grep -c -e ^recorder -e evidence").prints("3\n");
    for secret in [TOKEN, "word-4711"] {
        shop.sh(&format!("grep -rqF {secret} recorder/raw")).exits(0);
    }
    shop.sh("git grep --cached -l -e -4711").exits(1);

    shop.sh(&format!("{HARDENED} up --detach --wait")).exits(0);
    shop.order();
    shop.sh(&format!("{HARDENED} kill --signal HUP web")).exits(0);
    shop.await_a_reload(HARDENED);
    shop.order();
    assert!(shop.api_reaches("rates.test") && !shop.api_reaches("ledger.test"));
    let address = r#"docker inspect -f '{{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}' \
        "$STACK-ledger.test""#;
    assert!(!shop.api_reaches(shop.sh(address).exits(0).stdout.trim()));
    let endings = format!(
        "{HARDENED} stop && {HARDENED} ps --all --format '{{{{.ExitCode}}}}' web api cache"
    );
    assert_eq!(shop.sh(&endings).exits(0).stdout, "0\n0\n0\n");

    shop.record_only_the_api();

    // The hardened stack is running when its next release is recorded.
    shop.sh(&format!("{HARDENED} up --detach --wait")).exits(0);
    shop.sh(r#"docker tag "$STACK-api" "$STACK-earlier" && sh images.sh "$STACK" next"#).exits(0);
    shop.record();
    shop.sh("sh recorder/stop").exits(0);
    // The earlier recording goes, and with it the earlier release's image.
    assert_eq!(shop.sh("ls recorder/raw; ls recorder/raw/images | wc -l").stdout, "3\nimages\n3\n");
    assert_eq!(
        shop.open_items(),
        ["api/host:ledger.test:6379/tcp", "api/path:/var/spool/api", "api/signoff:profile"]
    );
    shop.sh("sandbox-harden check security --exported hardened").exits(1);
    let diff = shop.sh("sandbox-harden diff security --exported hardened").exits(1);
    let diff = diff.prints("ledger.test").prints("/var/spool/api").stdout;
    assert!(diff.lines().count() < 30 && !diff.contains("web"), "{diff}");

    shop.sh(APPROVE).exits(0);
    shop.sh(SHIP).exits(0);
    shop.sh("sandbox-harden diff security --exported hardened").exits(0);
    shop.sh(&format!("{HARDENED} up --detach --wait")).exits(0);
    shop.order();
}

#[test]
fn a_recording_that_cannot_start_says_why_and_leaves_nothing() {
    let shop = Shop::new();
    shop.scratch.edit("compose.yaml", "--protected-mode", "--no-such-option");
    shop.sh(RECORDER).exits(0);
    shop.sh("DOCKER_HOST=unix://$PWD/no-engine sh recorder/start")
        .exits(2)
        .says("the engine does not answer");
    shop.sh("COMPOSE=./no-compose sh recorder/start").exits(2).says("does not run");
    assert_eq!(shop.on_engine("volume ls --quiet"), [""; 0]);

    // Only the engine's client is watched, to learn the names of the recorder's volumes.
    shop.scratch.write("client", "echo \"$*\" >> calls\nexec docker \"$@\"\n");
    shop.sh("DOCKER='sh client' sh recorder/start")
        .exits(2)
        .says("did not come up")
        .says("no-such-option");
    assert_eq!(shop.on_engine("ps --all --quiet"), [""; 0]);
    let volumes = shop.sh("grep -o '[0-9a-f]*:/.recording ' calls | cut -d: -f1 | sort -u").stdout;
    assert_eq!(volumes.lines().count(), 3);
    volumes
        .lines()
        .for_each(|volume| drop(shop.sh(&format!("docker volume inspect {volume}")).exits(1)));
    shop.sh("sh recorder/stop").exits(2).says("nothing was recorded");
}
