//! What the egress guard costs, beside the same stack without one. It needs root, Docker and `COMPOSE`, so
//! only `cargo bench --bench guard` runs it.
#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    reason = "it shares the tests' helpers"
)]

#[allow(dead_code, reason = "it uses a part of it")]
#[path = "../tests/system/docker.rs"]
mod docker;
#[path = "../tests/system/production/load.rs"]
mod load;
#[path = "../tests/support/mod.rs"]
mod support;

use load::{Load, Mix};

const ROUNDS: usize = 5;
const CASES: [(Mix, &str, u64); 5] = [
    (Mix::Lookups, "peer", 5000),
    (Mix::Lookups, "api.load.test", 5000),
    (Mix::Connections, "peer", 50_000),
    (Mix::Both, "peer", 20_000),
    (Mix::Both, "api.load.test", 20_000),
];

fn main() {
    let load = Load::recorded();
    // By case, then without and with the guard. The rounds alternate, so that both meet the same machine.
    let mut seconds = CASES.map(|_| [Vec::new(), Vec::new()]);
    for is_guarded in [false, true].repeat(ROUNDS) {
        load.deploy(is_guarded);
        for ((mix, name, count), times) in CASES.into_iter().zip(&mut seconds) {
            let figures = load.run(mix, name, count, false);
            assert_eq!(figures.lost, 0);
            times[usize::from(is_guarded)].push(figures.seconds / figures.done as f64);
        }
    }
    for ((mix, name, _), times) in CASES.into_iter().zip(seconds) {
        let [plain, guarded] = times.map(|mut times| {
            times.sort_by(f64::total_cmp);
            times[ROUNDS / 2]
        });
        match mix {
            Mix::Lookups => println!(
                "a lookup of {name}: {:.3} ms plain, {:.3} ms guarded",
                plain * 1e3,
                guarded * 1e3
            ),
            _ => println!(
                "{mix:?} to {name}: {:.0}/s plain, {:.0}/s guarded, {:.0}%",
                1.0 / plain,
                1.0 / guarded,
                100.0 * plain / guarded
            ),
        }
    }
}
