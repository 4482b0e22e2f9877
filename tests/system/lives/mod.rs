//! A profile from a light life (start, a few requests, stop) holds for a full one under runc.

mod architectures;
mod faults;
mod image;
mod life;

use self::life::{Evidence, Life};

/// The rig's programs, from which the rules were learnt.
const SHARED: &str = "bind caddy dnsmasq express gunicorn haproxy mariadb memcached mosquitto nginx phpfpm \
                      postfix redis rsyslog sftp supervisor tomcat";

/// One test for each program: `name` alone, or with the folder or host that no light life shows and
/// what the program then says.
macro_rules! lives {
    ($source:path, $check:path: $($name:ident $(lacks $need:literal saying $words:literal)?),*) => {$(
        #[test]
        fn $name() {
            $check(&$source(stringify!($name)), &[$(($need, $words))?]);
        }
    )*};
}

lives!(Life::shared, holds_when_cut_too: caddy, dnsmasq, gunicorn, haproxy, memcached, mosquitto, nginx, rsyslog);
lives!(Life::awaiting_its_log, holds_when_cut_too: phpfpm);
lives!(Life::ours, holds_when_cut_too: apache, beanstalkd, nats, postgres, tinyproxy, unbound);
lives!(Life::shared, holds: mariadb, postfix, sftp, supervisor);
lives!(Life::shared, holds: redis lacks "/etc/redis" saying "Read-only file system");
lives!(Life::shared, holds: bind lacks "/var/lib/bind" saying "SERVFAIL");
lives!(Life::shared, holds: tomcat lacks "/var/lib/tomcat10/webapps" saying "the WAR");
lives!(Life::shared, holds: express lacks "api.shop.test:9000/tcp" saying "fetch failed");
lives!(Life::ours, holds: etcd, puma, squid);
lives!(Life::ours, holds: dovecot lacks "/home/bob" saying "Permission denied");
lives!(Life::ours, holds: prosody lacks "192.0.2.53:53/udp" saying "not permitted");

fn holds(life: &Life, lacks: &[(&str, &str)]) {
    let bare = life.profile("none", Evidence::Listing);
    let mut profile = life.profile("default", Evidence::Listing);
    assert_eq!(profile.capabilities, bare.capabilities);
    let more_calls = &profile.allowed_calls() - &bare.allowed_calls();
    assert_eq!(Vec::from_iter(more_calls.into_iter().filter(is_barred)), [""; 0]);
    assert_eq!(
        Vec::from_iter(
            profile.assumed_paths.iter().filter(|it| PLACES_OF_CODE.contains(&it.as_str()))
        ),
        [""; 0]
    );
    for (need, words) in lacks {
        life.full.is_denied(&profile, &[words]);
        assert!(!need.starts_with('/') || life.coverage().contains(&format!("| {need} |")));
        profile = life.profile_with(need);
    }
    life.full.passes_every_run(&profile);
}

fn holds_when_cut_too(life: &Life, lacks: &[(&str, &str)]) {
    holds(life, lacks);
    let [uncut, cut] =
        [Evidence::Listing, Evidence::Programs].map(|it| life.profile("default", it));
    assert!(cut.allowed_calls().len() < uncut.allowed_calls().len(), "the code did not cut it");
    life.full.passes_every_run(&cut);
}

/// The folders that these programs' users may write, and that they load code or pages from.
const PLACES_OF_CODE: [&str; 4] =
    ["/var/lib/tomcat10/lib", "/var/lib/tomcat10/webapps", "/app", "/app/public"];

/// What opens a socket, changes user, traces, mounts or leaves the sandbox.
fn is_barred(call: &&str) -> bool {
    let barred = "socket bind listen connect capset setgroups ptrace mount umount2 chroot pivot_root \
                  unshare setns clone3 bpf keyctl io_uring_setup memfd_create";
    let changes_id = call.starts_with("set") && ["uid", "gid"].iter().any(|id| call.ends_with(id));
    barred.split(' ').any(|name| name == *call) || (changes_id && *call != "setpgid")
}

#[test]
fn without_the_margin_a_full_life_fails() {
    let life = Life::shared("nginx");
    life.full.is_denied(&life.profile("none", Evidence::Listing), &["not permitted"]);
}

mod soak {
    use super::*;

    /// The figures of docs/tested.md.
    #[test]
    fn most_full_lives_need_the_margin() {
        let (mut passing, mut sizes) = (Vec::new(), [const { Vec::new() }; 2]);
        for name in SHARED.split(' ') {
            let life = Life::shared(name);
            let bare = life.profile("none", Evidence::Listing);
            passing.extend(life.full.survives(&bare).then_some(name));
            sizes[0].push(bare.allowed_calls().len());
            sizes[1].push(life.profile("default", Evidence::Listing).allowed_calls().len());
        }
        let medians = sizes.map(|mut sizes| *sizes.select_nth_unstable(8).1);
        println!(
            "without the margin {passing:?} pass; median calls without and with it: {medians:?}"
        );
        assert!(passing.len() < 9, "{passing:?}");
    }
}
