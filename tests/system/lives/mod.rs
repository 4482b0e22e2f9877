//! A profile from a light life (start, a few requests, stop) holds for a full one under runc.

mod architectures;
mod image;
mod life;

use self::life::{Evidence, Life};

/// The rig's programs, from which the margin's rules were learnt.
const SHARED: [&str; 10] = [
    "caddy",
    "dnsmasq",
    "gunicorn",
    "haproxy",
    "memcached",
    "mosquitto",
    "nginx",
    "phpfpm",
    "redis",
    "rsyslog",
];

/// One test for each program: `name` alone, or with the directory that no light life shows and
/// what the program then says.
macro_rules! lives {
    ($source:path: $($name:ident $(lacks $path:literal saying $words:literal)?),*) => {$(
        #[test]
        fn $name() {
            holds(&$source(stringify!($name)), &[$(($path, $words))?]);
        }
    )*};
}

lives!(Life::shared: caddy, dnsmasq, gunicorn, haproxy, memcached, mosquitto, nginx, rsyslog);
lives!(Life::awaiting_its_log: phpfpm lacks "/var/lib/php/sessions" saying "session: lost");
lives!(Life::shared: redis lacks "/etc/redis" saying "Read-only file system");
lives!(Life::ours: apache, beanstalkd, nats, postgres, tinyproxy, unbound);

fn holds(life: &Life, unseen_paths: &[(&str, &str)]) {
    let bare = life.profile("none", Evidence::Listing);
    let [uncut, cut] =
        [Evidence::Listing, Evidence::Programs].map(|it| life.profile("default", it));
    let sizes = [&bare, &uncut, &cut].map(|profile| profile.allowed_calls().len());
    println!("calls without the margin, with it, and with it cut: {sizes:?}");
    assert!(sizes[2] < sizes[1], "the code did not cut the margin");
    for mut profile in [uncut, cut] {
        assert_eq!(profile.capabilities, bare.capabilities);
        assert!(profile.assumed_paths.len() <= 2, "{:?}", profile.assumed_paths);
        let more_calls = &profile.allowed_calls() - &bare.allowed_calls();
        assert_eq!(Vec::from_iter(more_calls.into_iter().filter(is_barred)), [""; 0]);

        for (path, words) in unseen_paths {
            life.full.is_denied(&profile, &[words]);
            profile.writable_paths.insert(path.to_string());
        }
        life.full.passes_every_run(&profile);
    }
}

/// What opens a socket, changes user, makes a device, traces, mounts or leaves the sandbox.
fn is_barred(call: &&str) -> bool {
    let barred = "socket socketpair bind listen connect capset setgroups mknod mknodat ptrace mount \
                  umount2 chroot pivot_root unshare setns clone3 bpf keyctl io_uring_setup";
    let changes_id = call.starts_with("set") && ["uid", "gid"].iter().any(|id| call.ends_with(id));
    barred.split(' ').any(|name| name == *call) || (changes_id && *call != "setpgid")
}

#[test]
fn the_median_list_is_short_and_the_code_shortens_it() {
    let median = |evidence| {
        let mut sizes = SHARED.map(|name| Life::shared(name).count_of_calls(evidence));
        println!("with {evidence:?}: {sizes:?}");
        sizes.sort_unstable();
        (sizes[4] + sizes[5]).div_ceil(2)
    };
    let (uncut, cut) = (median(Evidence::Listing), median(Evidence::Programs));
    assert!(uncut <= 145 && cut <= 115, "{uncut} calls, and {cut} with the programs");
}

#[test]
fn without_the_margin_a_full_life_fails() {
    let life = Life::shared("nginx");
    life.full.is_denied(&life.profile("none", Evidence::Listing), &["not permitted"]);
}

mod soak {
    use super::*;

    /// A figure of docs/whole-life.md.
    #[test]
    fn most_full_lives_need_the_margin() {
        let lives = SHARED.map(Life::shared);
        let profiles = lives.each_ref().map(|life| life.profile("none", Evidence::Listing));
        let sizes = profiles.each_ref().map(|profile| profile.allowed_calls().len());
        let passing = (0..SHARED.len()).filter(|at| lives[*at].full.survives(&profiles[*at]));
        let passing: Vec<_> = passing.map(|at| SHARED[at]).collect();
        println!("without the margin {passing:?} pass, with {sizes:?} calls");
        assert!(passing.len() < SHARED.len() / 2, "{passing:?}");
    }
}
