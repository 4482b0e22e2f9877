//! Hardened workloads through what production does to them: data, load, restarts and redeploys.

mod data;
mod engine;
mod faults;
mod load;
mod shop;

use load::{Load, Mix};

#[test]
fn the_guard_loses_no_lookup_under_load_and_lets_no_other_name_out() {
    let load = Load::recorded();
    load.deploy(true);
    let figures = load.run(Mix::Both, "api.load.test", 100_000, true);
    assert_eq!((figures.done, figures.lost), (100_000, 0));
    assert!(figures.intrusions > 1000, "{figures:?}");
    assert_eq!(load.other_names_at_the_resolver(), 0);

    // The same intruder gets through where there is no guard.
    load.deploy(false);
    load.run(Mix::Both, "api.load.test", 800, true);
    assert!(load.other_names_at_the_resolver() > 0);
}
