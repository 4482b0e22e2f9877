//! The recorder on Compose.

use super::{FROM_COMPOSE, Shop};

#[test]
fn replicas_secrets_long_answers_and_commands_are_recorded() {
    let shop = Shop::of_the_recorder();
    shop.sh(
        "mv life.yaml compose.yaml; echo word-4711 > secret; chown 1:1 secret; chmod 600 secret",
    )
    .exits(0);
    shop.sh(FROM_COMPOSE).exits(0);
    let readers = ["copied-secret", "file-config", "file-mount", "file-secret"];
    shop.sh(&format!("sh recorder/start app lookup open-secret {}", readers.join(" "))).exits(0);

    let backup = "sh -c 'cat > /backups/dump; cat /backups/dump; id -u; echo late >&2; exit 7'";
    let run = shop.sh(&format!("echo rows | sh recorder/run --user daemon app {backup}")).exits(7);
    assert_eq!((run.stdout.as_str(), run.stderr.as_str()), ("rows\n1\n", "late\n"));
    shop.sh("sh recorder/run app sleep 1 & sh recorder/run app sleep 1; wait $!").exits(0);
    shop.sh("sh recorder/run lookup id").exits(2).says("no container of lookup is running");
    shop.sh("sh recorder/run resolver id").exits(2).says("resolver is not being recorded");
    shop.sh("sh recorder/run --user nobody app id").exits(2).says("does not know its user nobody");

    let stop = shop.sh("sh recorder/stop").exits(0);
    assert!(!stop.stderr.contains("warning"), "{stop:?}");
    assert_eq!(shop.on_engine("ps --all --quiet"), [""; 0]);
    for trace in ["start", "start.2", "pre_stop.1", "pre_stop.1.2"] {
        assert_eq!(shop.runs_in(&format!("1/app/{trace}")), 2, "{trace}");
    }
    assert!(shop.runs_in("1/app/healthcheck") > 2 && shop.runs_in("1/app/healthcheck.2") > 2);
    assert_eq!([1, 2, 3].map(|at| shop.runs_in(&format!("1/app/command-{at}"))), [1; 3]);
    let facts = shop.scratch.read("recorder/raw/1/app/facts.yaml");
    for trace in ["command-1", "pre_stop.1", "pre_stop.1.2"] {
        assert!(facts.contains(&format!("  {trace}: {{user: 1, group: 1}}\n")), "{facts}");
    }

    shop.sh("grep -r word-4711 recorder/raw/1/*/volumes.txt security").exits(1);
    shop.sh("rm security/resolver.yaml").exits(0);
    shop.assert_has(&["app/path:/backups", "lookup/host:login.idp.test:443/tcp"]);
    let mut ids = shop.item_ids();
    ids.retain(|id| id.contains("capability:CAP_DAC"));
    assert_eq!(ids, readers.map(|name| format!("{name}/capability:CAP_DAC_OVERRIDE")));
}

#[test]
fn a_second_start_that_fails_or_hangs_leaves_the_first() {
    let shop = Shop::of_the_recorder();
    shop.sh("mv unwilling.yaml compose.yaml").exits(0);
    shop.sh(FROM_COMPOSE).exits(0);
    shop.sh("sh recorder/start").exits(0);
    let has_dropped =
        r#"until docker top "$STACK-killed-1" | grep -q '[0-9] *sleep 600'; do sleep 0.2; done"#;
    shop.sh(&format!(r#"{has_dropped}; docker restart "$STACK-killed-1"; {has_dropped}"#)).exits(0);
    shop.sh("TIMEOUT=soon sh recorder/stop").exits(2).says("TIMEOUT is no length of time");

    let stop = shop.sh("TIMEOUT=8s sh recorder/stop").exits(0);
    for name in ["fails", "hangs", "waits"] {
        assert!(stop.stderr.contains(&format!("{name} did not come up a second time")), "{stop:?}");
        assert_eq!(shop.runs_in(&format!("1/{name}/start")), 1);
    }
    assert_eq!(shop.runs_in("1/killed/start"), 3);
    shop.assert_has(&["fails/path:/mnt", "hangs/path:/mnt", "killed/capability:CAP_SETUID"]);
    assert_eq!(shop.on_engine("ps --all --quiet"), [""; 0]);
    assert_eq!(shop.on_engine("volume ls --quiet"), [format!("{}_data", shop.network.name)]);
}
