//! The lab's shop of seven services: recorded, run with data, hardened, and put through its operations.

use std::time::{Duration, Instant};

use crate::shared;
use crate::support::{Run, Scratch};

const GUARD_IMAGE: &str = "shop-debian";

/// `/export` is a second feature that no recording uses. Each writes a folder that holds a file,
/// so neither folder is assumed.
const RARE_FEATURES: &str = r#"cat >> app/Dockerfile << 'END'
USER root
RUN install -d -o app -g app /srv/exports && touch /srv/exports/README /srv/reports/README
USER app
END
cat >> app/shop/urls.py << 'END'
def export(r):
    with open("/srv/exports/orders.csv", "w") as f: f.write("id")
    return R("export ok")
urlpatterns.append(path("export", export))
END"#;

/// Accepts what is open and rejects what is withheld.
const REVIEW: &str = r#"sandbox-harden items security | while read -r status _ item _; do
    case $status in pending | stale) verdict=accept ;; withheld) verdict=reject ;; *) continue ;; esac
    sandbox-harden verdict security "$item" $verdict --reviewer reviewer-a
done"#;
const EXPORT: &str = "sandbox-harden export security --output hardened";

/// Everything that it makes in Docker has a name that starts with `shop`. The images stay for the next run.
struct Shop(Scratch);

impl Shop {
    fn new() -> Self {
        let shop = Self(Scratch::new());
        shop.0.shell(&format!("cp -R {}/. .", shared("lab").display()), &[]).exits(0);
        shop.clear();
        shop.sh(RARE_FEATURES);
        shop.sh("sh ../build.sh; sh ../world.sh");
        shop
    }

    fn clear(&self) {
        self.try_sh(
            "$COMPOSE down --volumes --remove-orphans --timeout 0 || :
             docker ps --all --quiet --filter 'name=^/?shop-' | xargs -r docker rm --force --volumes
             docker network rm shop-edge shop-outside",
        );
    }

    fn try_sh(&self, script: &str) -> Run {
        self.0.shell(&format!("cd shop/deploy\n{script}"), &[])
    }

    #[track_caller]
    fn sh(&self, script: &str) -> Run {
        self.try_sh(script).exits(0)
    }

    fn approve(&self) {
        self.sh(&format!("{REVIEW}\n{EXPORT}"));
    }

    /// The command that the bundle gives for its deployment.
    fn documented(&self) -> String {
        let apply = self.0.read("shop/deploy/hardened/APPLY.md");
        apply.lines().find(|line| line.starts_with("    ")).unwrap().into()
    }

    /// One answer from each replica, since the proxy takes turns.
    fn answers(&self, feature: &str) -> String {
        self.sh(&format!("docker exec shop-client curl -sS -m 60 front/{feature} front/{feature}"))
            .stdout
    }

    fn collect(&self) -> Run {
        let started = Instant::now();
        let collected = self.sh("sh recorder/collect seen");
        println!("collect took {:?}", started.elapsed());
        collected
    }

    /// After `collect`, five commands lead to a deployment that has the folder. The last one deploys.
    /// Gives the basis of the folder's item.
    #[track_caller]
    fn mends(&self, collected: Run, folder: &str, has_files: bool) -> String {
        let next = |run: Run| run.stderr.lines().last().unwrap().replace("next: ", "");
        let replayed = self.try_sh(&next(collected)).exits(1);
        let found = replayed.stdout.lines().filter(|line| !line.starts_with(' '));
        assert_eq!(Vec::from_iter(found), [format!("app/path:{folder}: writing {folder}")]);
        self.sh(&next(replayed));
        self.sh(REVIEW);
        self.sh(EXPORT);
        let guarded = |commands| format!("export SANDBOX_GUARD_IMAGE={GUARD_IMAGE}\n{commands}");
        let mut deploy = self.documented();
        if has_files {
            self.try_sh(&guarded(deploy.clone())).exits(2).says("would be lost");
            deploy = format!("export SANDBOX_MOVE_DATA=1\n{deploy}");
        }
        self.sh(&guarded(deploy));
        self.takes_orders();
        self.0.items("shop/deploy/security/app.yaml")[&format!("path:{folder}")]["basis"]
            .to_string()
    }

    /// An order goes through every service but the backup. A restart ends the pooled connections.
    #[track_caller]
    fn takes_orders(&self) {
        let deadline = Instant::now() + Duration::from_secs(180);
        loop {
            let run = self.try_sh("docker exec shop-client timeout 30 sh /exercise.sh 2>&1");
            let counts = ["media: 200", "newsletter: 200", "job: finished 200"]
                .map(|one| run.stdout.matches(one).count());
            if counts == [2, 2, 1] {
                return;
            }
            let account = || self.sh("$COMPOSE ps --all; $COMPOSE logs --tail 25").stdout;
            assert!(Instant::now() < deadline, "{}{}", run.stdout, account());
            std::thread::sleep(Duration::from_secs(1));
        }
    }

    /// The orders, the uploads, and a key in Redis, which has only its image's volume.
    fn data(&self) -> String {
        let data = "docker exec shop-db-1 psql -qAtU shop -c 'select * from shop_order where id <= 4 order by id'
            docker exec shop-front-1 cat /srv/media/avatars/a.bin | sha256sum
            docker exec shop-redis-1 redis-cli get precious";
        // The profiles allow no such client, so each runs beside its service.
        let beside = |line: &str| {
            let (service, command) =
                line.trim().strip_prefix("docker exec ").unwrap().split_once(' ').unwrap();
            format!(
                "docker run --rm --network container:{service} --volumes-from {service}:ro --env PGHOST=127.0.0.1 \
                 --env PGPASSWORD=\"$(cat secrets/db_password)\" shop-debian {command}\n"
            )
        };
        self.sh(&data.lines().map(beside).collect::<String>()).stdout
    }

    /// What `probe.py` may do in each container of these services.
    fn probes(&self, services: &str) -> Vec<String> {
        let each = format!(
            "for id in $($COMPOSE ps --quiet {services}); do docker exec -i $id python3 - < ../probe.py; done"
        );
        self.sh(&each).stdout.lines().map(String::from).collect()
    }

    #[track_caller]
    fn assert_guarded(&self, services: &str, count: usize) {
        let probes = self.probes(services);
        assert_eq!(probes.len(), count);
        for probe in probes {
            for held in [
                "w:/dev/shm blocked",
                "c:unapproved.test blocked",
                "c:198.18.12.204 blocked",
                "c:redis ALLOWED",
            ] {
                assert!(probe.contains(held), "{probe}");
            }
        }
    }
}

impl Drop for Shop {
    fn drop(&mut self) {
        self.try_sh("[ ! -d recorder/state ] || sh recorder/stop");
        self.clear();
    }
}

#[test]
fn the_shop_is_hardened_with_its_data_and_stays_so() {
    let shop = Shop::new();
    shop.sh("sandbox-harden init security --from compose.yaml
        sandbox-harden recorder security --output recorder
        sh recorder/start");
    shop.takes_orders();
    shop.sh("until docker exec shop-backup-1 sh -c 'ls /backups/*.gz'; do sleep 2; done; sh recorder/stop");
    let items = shop.sh("sandbox-harden items security").stdout;
    assert!(!items.contains("path:/usr") && !items.contains("gap:egress"), "{items}");

    shop.sh("$COMPOSE up -d --wait; docker exec shop-redis-1 redis-cli set precious kept");
    shop.takes_orders();
    let data = shop.data();
    assert!(data.lines().count() == 6 && data.ends_with("kept\n"), "{data}");

    // Production uses a feature before the shop is hardened, and another only afterwards.
    assert!(!items.contains("/srv/reports") && !items.contains("/srv/exports"), "{items}");
    assert_eq!(shop.answers("report"), "report ok\n".repeat(2));
    let collected = shop.collect();
    // Only now, since `collect` would find the probe's writes too.
    assert!(shop.probes("app").iter().all(|probe| probe.contains("c:unapproved.test ALLOWED")));
    assert_eq!(shop.mends(collected, "/srv/reports", true), "\"observed\"");
    println!("hardened, with /srv/reports");
    assert_eq!(shop.answers("report"), "report ok\n".repeat(2));
    assert!(!shop.answers("export").contains("export ok"));
    let others = "cksum $(ls security/*.review.yaml | grep -v /app)";
    let before = shop.sh(others).stdout;
    assert_eq!(shop.mends(shop.collect(), "/srv/exports", false), "\"assumed\"");
    assert_eq!(shop.answers("export"), "export ok".repeat(2));
    assert_eq!(shop.sh(others).stdout, before);
    println!("mended /srv/exports");
    shop.collect();
    shop.sh("sandbox-harden replay security seen");
    shop.sh(r#"docker exec shop-app-1 bash -ec 'cd /srv/reports; find /app -name urls.py | tar -cf own.tar -T -; tar -tf own.tar'"#)
        .prints("app/shop/urls.py");

    assert!(!shop.sh("sandbox-harden status security").stdout.contains("high"));
    let documented = &shop.documented();
    let survives = |operation: &str| {
        println!("after {operation}");
        shop.sh(operation);
        shop.takes_orders();
        shop.assert_guarded("app app-2", 2);
        assert_eq!(shop.data(), data);
    };
    survives("sandbox-harden check security --exported hardened");
    let gate = "check security --deployed compose.yaml hardened/compose.hardened.yaml";
    shop.sh(&format!("SANDBOX_GUARD_IMAGE={GUARD_IMAGE} sandbox-harden {gate}"));
    let reported =
        "docker inspect $($COMPOSE ps --all --quiet) $($COMPOSE images --quiet) > deployed.json";
    let gate = "sandbox-harden check security --deployed deployed.json";
    let on_the_engine = shop.sh(&format!("{reported}; SANDBOX_GUARD_IMAGE={GUARD_IMAGE} {gate}"));
    assert!(!on_the_engine.stderr.contains("Nobody reviewed"), "{on_the_engine:?}");
    assert!(!shop.sh("$COMPOSE up -d").stderr.contains("Recreate"));
    survives("$COMPOSE restart");
    survives("docker kill shop-db-1; $COMPOSE up -d --wait --force-recreate --no-deps db");

    survives("$COMPOSE up -d --scale worker=3");
    shop.assert_guarded("worker", 3);
    survives("! $COMPOSE up -d --scale app=3");
    shop.sh("sed -i 's/replicas: 2/replicas: 3/' compose.yaml");
    shop.approve();
    survives(documented);
    shop.assert_guarded("app-3", 1);

    let guard_image = format!("docker image inspect --format '{{{{.Id}}}}' {GUARD_IMAGE}");
    let before = shop.sh(&guard_image).stdout;
    survives("echo '# built again' >> app/shop/urls.py; $COMPOSE build; $COMPOSE up -d");
    assert_eq!(shop.sh(&guard_image).stdout, before);
    shop.sh("$COMPOSE exec -T app-2 python3 -c \"print(open('shop/urls.py').read())\"")
        .prints("built again");

    let with_role = |role| {
        format!(
            "$(docker ps --quiet --filter name=^/?shop- --filter label=sandbox-harden.role={role})"
        )
    };
    survives(&format!("docker restart {}; $COMPOSE up -d", with_role("guard")));
    shop.sh("docker restart shop-front-net-1
        until docker ps --filter name=shop-front-guard-1 | grep unhealthy; do sleep 1; done");
    survives(documented);

    for (flag, answer) in [("", "memfd ALLOWED"), ("--retract", "memfd blocked")] {
        shop.sh(&format!(
            "sandbox-harden amend security/app.yaml add syscall:memfd_create {flag} --reason r --reviewer reviewer-a
             sed -i 's/replicas: 3/replicas: 2/' compose.yaml"
        ));
        shop.approve();
        survives(if flag.is_empty() { documented } else { "$COMPOSE up -d" });
        assert!(shop.probes("app app-2").iter().all(|probe| probe.contains(answer)));
    }
    assert_eq!(shop.sh("docker ps --all --quiet --filter name=shop-app-3").stdout, "");
}
